//! The files of a folder, each once however many links lead to it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::code::{Body, Code, twin};
use crate::container::{sniff, stray};
use crate::problem::{Fault, ProblemKind, Wrapper};

/// What the walk over one folder covers.
#[derive(Default)]
pub(crate) struct Folder {
    /// The folder and those that links lead to. These paths are canonical.
    folders: HashSet<PathBuf>,
    /// The files that were reached through a link.
    linked_files: HashSet<PathBuf>,
    /// The code objects that `-save-temps` left, by their folder and size.
    saved: HashMap<(PathBuf, u64), Vec<PathBuf>>,
}

impl Folder {
    /// Calls `found` for each file, and with a fault for what cannot be opened, until it returns
    /// `false`.
    pub fn list(root: &Path, mut found: impl FnMut(PathBuf, Option<Fault>) -> bool) -> Self {
        let top = root.canonicalize().unwrap_or_else(|_| root.into());
        let mut folder = Self { folders: [top.clone()].into(), ..Self::default() };
        let mut roots = vec![root.to_owned()];
        let mut is_linked_root = false;
        while let Some(root) = roots.pop() {
            // Siblings differ in their last component only, and comparing bytes is cheaper.
            let entries =
                WalkDir::new(&root).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
            for entry in entries {
                let (path, is_wanted) = match entry {
                    Err(error) => {
                        let reason =
                            error.io_error().map_or(error.to_string(), io::Error::to_string);
                        let fault = Fault::new(ProblemKind::Unreadable, reason);
                        (error.path().unwrap_or(&root).into(), Err(fault))
                    }
                    Ok(entry) => {
                        let is_wanted = match entry.path_is_symlink() {
                            true => folder.follow(entry.path(), &top, &mut roots),
                            false => Ok(folder.takes(&entry, is_linked_root)),
                        };
                        (entry.into_path(), is_wanted)
                    }
                };
                if is_wanted != Ok(false) && !found(path, is_wanted.err()) {
                    return folder;
                }
            }
            is_linked_root = true;
        }
        folder
    }

    /// Whether an entry that is no link is a file that has not been seen.
    fn takes(&mut self, entry: &DirEntry, is_in_linked_folder: bool) -> bool {
        let path = entry.path();
        let is_new = entry.file_type().is_file()
            && (!is_in_linked_folder
                || path.canonicalize().is_ok_and(|target| self.linked_files.insert(target)));
        if is_new
            && twin::is_saved_code_object(path)
            && let (Some(parent), Ok(metadata)) = (path.parent(), entry.metadata())
        {
            self.saved.entry((parent.into(), metadata.len())).or_default().push(path.into());
        }
        is_new
    }

    /// Whether `link` leads to a file that is not read otherwise. A new folder joins `roots`.
    fn follow(&mut self, link: &Path, top: &Path, roots: &mut Vec<PathBuf>) -> Result<bool, Fault> {
        let target = match link.canonicalize() {
            Ok(target) => target,
            Err(error) => {
                let written = link.read_link().unwrap_or_default();
                if !stray::may_hold_code(link) && !stray::may_hold_code(&written) {
                    return Ok(false);
                }
                let reason = format!("passed over: it is a link to {}: {error}", written.display());
                return Err(Fault::new(ProblemKind::PassedOver, reason));
            }
        };
        // Libraries come with two or three links to each file, which would count their kernels again.
        let is_inside = self.contains(&target);
        if !target.is_dir() {
            // Under its own name, such a file is not tried as assembly.
            let is_disguised = sniff::is_assembly_name(link) && !sniff::is_assembly_name(&target);
            let is_new = target.is_file() && (!is_inside || is_disguised);
            return Ok(is_new && self.linked_files.insert(target));
        }
        // A link to a folder above would bring in the files of this one again.
        if !is_inside && !top.starts_with(&target) {
            roots.push(link.into());
            self.folders.insert(target);
        }
        Ok(false)
    }

    fn contains(&self, canonical: &Path) -> bool {
        canonical.ancestors().any(|folder| self.folders.contains(folder))
    }

    /// Whether the walk comes to this file.
    pub fn covers(&self, canonical: &Path) -> bool {
        self.contains(canonical) || self.linked_files.contains(canonical)
    }

    /// Whether `code` was bundled from a file that `-save-temps` left beside it, byte for byte.
    pub fn has_original_of(&self, code: &Code) -> bool {
        let Body::Elf(bytes) = &code.body else { return false };
        if self.saved.is_empty() || code.place.wrapper == Wrapper::None {
            return false;
        }
        let parent = Path::new(&*code.place.file).parent().unwrap_or(Path::new(""));
        let mut alike = self.saved.get(&(parent.into(), bytes.len() as u64)).into_iter().flatten();
        alike.any(|path| std::fs::read(path).is_ok_and(|original| original == *bytes))
    }
}

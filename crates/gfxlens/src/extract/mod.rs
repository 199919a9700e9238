//! `extract`: writes the code objects of any container to files of their own.

mod names;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxlens_object::Kernel;
use serde::Serialize;

use crate::notice::{Completeness, Omission};
use crate::read::{Input, ReadOptions};
use crate::scan::{ModuleScan, ScanOptions, ScanSummary, scan_modules};
use names::{Names, Proposal};

/// What to extract.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExtractOptions {
    /// How to read the inputs. Its GPU selects the code objects that would load there.
    pub read: ReadOptions,
    /// Only code objects with a kernel that one of these selects, as in [`ScanOptions::kernels`].
    pub kernels: Vec<String>,
    /// Whether files that are already there may be replaced, unless they are inputs or read-only.
    pub force: bool,
}

/// A code object or listing that was written, byte for byte as its container holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExtractedFile {
    /// The new file, starting with the folder that was given.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its size.
    pub size_bytes: u64,
    /// The file that it came from.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// Which bundle of the file or member, counted from 0.
    pub bundle: u32,
    /// The target ID that it was built for.
    pub target: Arc<str>,
    /// How many kernels it holds, selected or not.
    pub kernels: usize,
}

/// Serde refuses a path that is not UTF-8.
fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// What was written.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExtractReport {
    /// In the order of the inputs.
    pub files: Vec<ExtractedFile>,
    /// What was read, and what could not be.
    #[serde(flatten)]
    pub summary: ScanSummary,
}

impl Completeness for ExtractReport {
    fn omissions(&self) -> Vec<Omission> {
        // A code object without a kernel is worth extracting too.
        if self.files.is_empty() {
            self.summary.omissions()
        } else {
            self.summary.notices.omissions()
        }
    }
}

/// Why the files were not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// A file is in the way. Nothing was written.
    #[error("{}: it is already there, so nothing was written", .0.display())]
    Exists(PathBuf),
    /// The system refused.
    #[error("{}: cannot write it: {source}", path.display())]
    Unwritable {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> ExtractError {
    move |source| ExtractError::Unwritable { path: path.into(), source }
}

fn refusal(path: &Path, kind: io::ErrorKind, cause: &str) -> ExtractError {
    unwritable(path)(io::Error::new(kind, cause))
}

fn canonical(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Writes each selected code object and listing of `inputs` into `folder`, which is made if there is
/// something to write. What cannot be read is named in the summary, and the rest is still written.
///
/// # Errors
/// If a file is in the way, or cannot be written. The files get their names only after all are
/// written, so that none is left incomplete.
pub fn extract(
    inputs: &[Input],
    folder: impl AsRef<Path>,
    options: &ExtractOptions,
) -> Result<ExtractReport, ExtractError> {
    let folder = folder.as_ref();
    let scan = ScanOptions {
        read: options.read.clone(),
        kernels: options.kernels.clone(),
        ..ScanOptions::default()
    };
    let select = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| {
        let count = kernels.len();
        let selected = kernels.into_iter().filter_map(|kernel| module.record_with(kernel, false));
        let is_wanted = selected.count() > 0 || options.kernels.is_empty();
        let found = is_wanted.then(|| (module.code.clone(), module.target.clone(), count));
        (module.code.place.file.clone(), found)
    };
    let (mut report, mut names, mut staged) = (ExtractReport::default(), Names::default(), vec![]);
    let mut read = BTreeSet::from_iter(inputs.iter().map(|input| Arc::from(input.name())));
    scan_modules(inputs, &scan, &mut report.summary, select, |(file, found)| {
        read.insert(file);
        let Some((code, target, kernels)) = found else { return Ok(()) };
        let path = folder.join(names.assign(&Proposal::new(&code, &target)));
        match path.symlink_metadata() {
            Ok(old) if old.is_dir() => Err(unwritable(&path)(io::ErrorKind::IsADirectory.into())),
            Ok(_) if !options.force => Err(ExtractError::Exists(path.clone())),
            Ok(old) if old.permissions().readonly() => {
                Err(refusal(&path, io::ErrorKind::PermissionDenied, "it is read-only"))
            }
            _ => std::fs::create_dir_all(folder).map_err(unwritable(folder)),
        }?;
        let bytes = code.body.bytes();
        staged.push(stage(folder, bytes).map_err(unwritable(&path))?);
        let place = code.place;
        report.files.push(ExtractedFile {
            path,
            size_bytes: bytes.len() as u64,
            file: place.file,
            member: place.member,
            bundle: place.bundle,
            target,
            kernels,
        });
        Ok(())
    })?;
    if options.read.is_stopped() {
        return Err(refusal(folder, io::ErrorKind::Interrupted, crate::read::STOPPED));
    }
    let read: BTreeSet<_> = read.iter().filter_map(|file| canonical(Path::new(&**file))).collect();
    let is_input = |path: &&PathBuf| {
        !path.is_symlink() && canonical(path).is_some_and(|path| read.contains(&path))
    };
    if let Some(path) = report.files.iter().map(|file| &file.path).find(is_input) {
        return Err(refusal(path, io::ErrorKind::InvalidInput, "it is an input"));
    }
    for (temporary, ExtractedFile { path, .. }) in staged.into_iter().zip(&report.files) {
        // Renaming replaces a link itself, never the file that it points to.
        let renamed =
            if options.force { temporary.persist(path) } else { temporary.persist_noclobber(path) };
        renamed.map_err(|failure| unwritable(path)(failure.error))?;
    }
    Ok(report)
}

/// A temporary file with `bytes`, which is deleted unless it is given a name.
fn stage(folder: &Path, bytes: &[u8]) -> io::Result<tempfile::TempPath> {
    // Unlike the default of `tempfile`, this heeds the umask.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".gfxlens-").make_in(folder, create)?;
    io::Write::write_all(&mut file, bytes)?;
    Ok(file.into_temp_path())
}

//! The text of source lines, where the files are still as they were compiled.
//!
//! Line information can name any file, and a report is passed on to others. So a file is quoted only
//! if it has the MD5 that the compiler recorded or, without one, the name of a source file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use gfxlens_object::{Md5, Place};
use md5::Digest;

use crate::Location;
use crate::notice::{Notice, NoticeKind};

/// Anything larger is no source file.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

const SOURCE_EXTENSIONS: &str = "c cc cp cpp cxx c++ cppm h hh hp hpp hxx h++ inc inl ipp tpp tcc def \
    cu cuh hip cl clh clcpp f f77 f90 f95 f03 f08 for fpp py jl rs zig mojo d chpl \
    ll mlir ttir ttgir llir s asm amdgcn hlsl glsl comp slang";

const HAS_CHANGED: &str = "it has changed since the code was built, so its text is left out";
const IS_NO_SOURCE: &str =
    "the line information names it, but it is no source file and is not quoted";

/// The lines of a file, of which a missing one has none, or why they are left out.
type Lines = Result<Vec<String>, &'static str>;

pub(crate) struct SourceText {
    is_wanted: bool,
    /// Two builds among the inputs can be of two versions of a file.
    files: BTreeMap<(Arc<str>, Option<Md5>), Lines>,
}

impl SourceText {
    /// If the text is not wanted, no file is opened.
    pub fn new(is_wanted: bool) -> Self {
        Self { is_wanted, files: BTreeMap::new() }
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// Without its indentation.
    pub fn line(&mut self, location: &Location) -> Option<String> {
        let text = self.as_written(location, location.source_line?)?;
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Any line of the file that `location` lies in.
    pub fn as_written(&mut self, location: &Location, line: u32) -> Option<&str> {
        let file = location.source_file.clone().filter(|_| self.is_wanted)?;
        let entry = self.files.entry((file, location.source_md5));
        let lines = entry.or_insert_with_key(|(file, md5)| read(Path::new(&**file), *md5));
        let index = usize::try_from(line).ok()?.checked_sub(1)?;
        lines.as_ref().ok()?.get(index).map(String::as_str)
    }

    /// A warning for each file that is there and was not quoted.
    pub fn warnings(&self) -> Vec<Notice> {
        let refused = self.files.iter().filter_map(|((file, _), lines)| {
            let cause = lines.as_ref().err()?;
            Some(Notice::new(&Place::new(0, file), NoticeKind::Mismatch, (*cause).into()))
        });
        let mut warnings: Vec<_> = refused.collect();
        warnings.dedup();
        warnings
    }
}

fn read(path: &Path, md5: Option<Md5>) -> Lines {
    let is_there =
        path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES);
    if !is_there {
        return Ok(Vec::new());
    }
    // The name of a link says nothing of what it leads to.
    if md5.is_none() && !path.canonicalize().is_ok_and(|path| has_name_of_source(&path)) {
        return Err(IS_NO_SOURCE);
    }
    let Ok(bytes) = std::fs::read(path) else { return Ok(Vec::new()) };
    if md5.is_some_and(|md5| md5::Md5::digest(&bytes)[..] != md5) {
        return Err(HAS_CHANGED);
    }
    let text = gfxlens_object::text(&bytes);
    if text.contains('\0') {
        return Err(IS_NO_SOURCE);
    }
    Ok(text.lines().map(String::from).collect())
}

fn has_name_of_source(path: &Path) -> bool {
    match path.extension() {
        Some(extension) => {
            SOURCE_EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
        }
        // The headers of the C++ library have none.
        None => {
            path.iter().any(|folder| folder == "include")
                && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
        }
    }
}

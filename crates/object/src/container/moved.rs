//! Libraries whose GPU code was moved to kpack archives (`loader.cpp` of ROCm/rocm-kpack).

use std::path::{Path, PathBuf};

use crate::field;
use crate::msgpack::Cursor;
use crate::problem::{Fault, Place, Problem, ProblemKind};

/// In a search path, this stands for a GPU.
const PLACEHOLDER: &str = "@GFXARCH@";

/// What such a library says in place of its code.
pub(crate) struct Moved {
    pub place: Place,
    /// What the archives, which several libraries share, call this one.
    pub library: Option<String>,
    /// Relative to the library.
    search_paths: Vec<String>,
}

impl Moved {
    pub(super) fn read(place: &Place, marker: &[u8]) -> Result<Self, Fault> {
        let mut moved = Self { place: place.clone(), library: None, search_paths: Vec::new() };
        let text = |bytes| field::text(bytes).into_owned();
        let read = Cursor::new(marker).map(|cursor, key| match key {
            b"kernel_name" => cursor.string().map(|name| moved.library = Some(text(name))),
            b"kpack_search_paths" => cursor
                .array(|cursor| cursor.string().map(|path| moved.search_paths.push(text(path)))),
            _ => cursor.skip(),
        });
        read.map(|()| moved).map_err(|fault| {
            fault.within("its GPU code was moved to a kpack archive, whose name is damaged")
        })
    }

    /// The files that the search paths of the library at `path` stand for, each once.
    pub fn archives(&self, path: &Path) -> Vec<PathBuf> {
        let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
        let folder = target.as_deref().unwrap_or(path).parent().unwrap_or(Path::new(""));
        let mut seen = std::collections::HashSet::new();
        let all = self.search_paths.iter().flat_map(|pattern| expand(folder, pattern));
        all.filter(|path| path.is_file() && path.canonicalize().is_ok_and(|path| seen.insert(path)))
            .collect()
    }

    /// `cause` says why its code was not read.
    pub fn problem(&self, cause: &str) -> Problem {
        let paths = self.search_paths.join(" or ").replace(PLACEHOLDER, "*");
        let reason = format!("its GPU code was moved to {paths} (relative to it); {cause}");
        Fault::new(ProblemKind::MovedToKpack, reason).at(&self.place)
    }
}

fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((before, after)) = pattern.split_once(PLACEHOLDER) else {
        return vec![base.join(pattern)];
    };
    let (folder, prefix) = before.split_at(before.rfind('/').map_or(0, |at| at + 1));
    let suffix = after.split('/').next().unwrap_or_default();
    let entries = base.join(folder).join(".").read_dir().into_iter().flatten().flatten();
    let fill = |entry: std::fs::DirEntry| {
        let name = entry.file_name();
        let gpu = name.to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?;
        gpu.starts_with("gfx").then(|| base.join(format!("{before}{gpu}{after}")))
    };
    let mut paths: Vec<_> = entries.filter_map(fill).collect();
    paths.sort();
    paths
}

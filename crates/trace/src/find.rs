//! Which traces a file or folder holds.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::file::{self, Problem, ProblemKind};
use crate::table::Header;
use crate::waves;

pub(crate) const CODE: &str = "code.json";
pub(crate) const INDEX: &str = "filenames.json";

/// What rocprofv3 puts before the name of a dispatch's folder to name its totals.
const STATS_PREFIX: &str = "stats_";
const FOLDER_PREFIX: &str = "ui_output";
const CODE_OBJECT_INFIX: &str = "_code_object_id_";

/// Where one trace is.
#[derive(Clone, Debug)]
pub enum Source {
    /// The folder of one dispatch, with `code.json`.
    Folder(PathBuf),
    /// A CSV, or a `code.json` on its own.
    File(PathBuf),
    /// The content of such a file, with its name.
    Bytes(String, Arc<[u8]>),
}

impl Source {
    /// `None` if `bytes` are no trace.
    pub fn of_bytes(name: &str, bytes: &[u8]) -> Option<Self> {
        starts_as_trace(bytes).then(|| Self::Bytes(name.into(), bytes.into()))
    }

    /// The file that has its totals.
    pub fn totals_file(&self) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(CODE),
            _ => self.path().into(),
        }
    }

    /// What it is reported under.
    pub fn path(&self) -> &Path {
        match self {
            Self::Folder(path) | Self::File(path) => path,
            Self::Bytes(name, _) => name.as_ref(),
        }
    }
}

/// What a path holds.
#[derive(Debug, Default)]
pub struct Found {
    /// In the order of their paths.
    pub traces: Vec<Source>,
    /// The traces in formats that are not read.
    pub refused: Vec<Problem>,
}

impl Found {
    /// Whether there is no trace of any kind.
    pub fn is_empty(&self) -> bool {
        self.traces.is_empty() && self.refused.is_empty()
    }

    /// Keeps each dispatch once, although a shell's `*` names its folder, its totals and its raw trace.
    pub fn deduplicate(&mut self) {
        let whole = self
            .traces
            .iter()
            .filter(|each| matches!(each, Source::Folder(_)) && each.totals_file().exists());
        let whole: BTreeSet<PathBuf> = whole.map(|folder| folder.path().into()).collect();
        let has_folder = |file: &Path| {
            let stem = file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix(STATS_PREFIX));
            stem.is_some_and(|stem| whole.contains(&file.with_file_name(stem)))
        };
        let mut seen = BTreeSet::new();
        self.traces.retain(|source| match source {
            Source::Bytes(..) => true,
            Source::Folder(path) | Source::File(path) => {
                !has_folder(path) && seen.insert(path.clone())
            }
        });
        let is_decoded =
            |raw: &Path| self.traces.iter().any(|each| each.path().parent() == raw.parent());
        self.refused.retain(|each| !has_extension(&each.file, "att") || !is_decoded(&each.file));
    }
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn starts_as_trace(bytes: impl Read) -> bool {
    let head = file::head(file::decoded(bytes)).unwrap_or_default();
    let dense: String = String::from_utf8_lossy(&head).split_whitespace().collect();
    match dense.starts_with('{') {
        true => dense.contains(r#""code":[[""#) || dense.starts_with(r#"{"code":null,"header""#),
        false => !head.contains(&0) && Header::find(&head).is_some(),
    }
}

/// A damaged file can be told only by its name.
fn is_trace_file(path: &Path) -> bool {
    let own = name(path);
    let is_named_so =
        own.strip_prefix(STATS_PREFIX).is_some_and(|rest| rest.starts_with(FOLDER_PREFIX))
            || ["pc_sampling_host_trap.csv", "pc_sampling_stochastic.csv"]
                .iter()
                .any(|end| own.ends_with(end));
    (is_named_so && has_extension(path, "csv")) || file::open(path).is_ok_and(starts_as_trace)
}

fn is_of_rocprofv2(folder: &Path) -> bool {
    name(folder).ends_with("_v0_ui") || folder.join("se0_info.json").exists()
}

/// Whether `path` shows that its folder is that of a dispatch.
fn marks_its_folder(path: &Path) -> bool {
    let folder = folder_of(path);
    let is_named_so = || name(folder).starts_with(FOLDER_PREFIX) || is_of_rocprofv2(folder);
    match name(path) {
        CODE => is_named_so() || folder.join(INDEX).exists() || is_trace_file(path),
        INDEX => is_named_so(),
        other => waves::parse_name(other).is_some(),
    }
}

/// The traces in the file or folder `path`. Any file of a dispatch's folder stands for the folder.
/// Raw traces count only where there is nothing else.
pub fn find(path: &Path) -> Found {
    let (mut folders, mut files, mut raw) = (BTreeSet::new(), Vec::new(), None);
    if path.is_dir() {
        // What cannot be listed is named by the walk over the same folder for code.
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().flatten() {
            let path = entry.path();
            if name(path).starts_with("ui_output_agent_") && path.is_dir() {
                folders.insert(path.to_owned());
            } else if has_extension(path, "csv") && is_trace_file(path) {
                files.push(path.to_owned());
            } else if has_extension(path, "att") && name(path).contains("_shader_engine_") {
                raw.get_or_insert_with(|| path.to_owned());
            } else if !folders.contains(folder_of(path)) && marks_its_folder(path) {
                folders.insert(folder_of(path).to_owned());
            }
        }
    } else if path.is_file() {
        let folder = folder_of(path);
        let is_alone =
            name(path) == CODE && !folder.join(INDEX).exists() && !is_of_rocprofv2(folder);
        if has_extension(path, "att") {
            raw = Some(path.to_owned());
        } else if !is_alone && marks_its_folder(path) {
            folders.insert(folder.to_owned());
        } else if is_alone || is_trace_file(path) {
            files.push(path.to_owned());
        }
    }
    let (old, folders): (Vec<_>, Vec<_>) =
        folders.into_iter().partition(|each| is_of_rocprofv2(each));
    let refuse = |path: &Path, reason| Problem::new(path, ProblemKind::Unsupported, reason);
    let is_old = "a trace of rocprofv2 is not read; record it again with rocprofv3 --att";
    let is_raw = "a raw thread trace is not read. Install AMD's rocprof-trace-decoder, and run rocprofv3 \
                  --att again with --att-library-path naming its folder. Then give the ui_output_* folder \
                  that it writes";
    let mut found = Found {
        refused: old.iter().map(|folder| refuse(folder, is_old)).collect(),
        traces: folders
            .into_iter()
            .map(Source::Folder)
            .chain(files.into_iter().map(Source::File))
            .collect(),
    };
    found.traces.sort_by(|a, b| a.path().cmp(b.path()));
    found.refused.extend(raw.filter(|_| found.is_empty()).map(|raw| refuse(&raw, is_raw)));
    found
}

fn code_object_number(path: &Path) -> Option<u64> {
    name(path).strip_suffix(".out")?.rsplit_once(CODE_OBJECT_INFIX)?.1.parse().ok()
}

/// Whether `path` is named as the code objects that rocprofv3 saves: all that the process loaded.
pub fn is_saved_code_object(path: &Path) -> bool {
    code_object_number(path).is_some()
}

/// The saved code objects beside `source` and in the folders beside it, with their numbers. The nearest
/// come first.
pub fn code_objects_near(source: &Source) -> Vec<(u64, PathBuf)> {
    let above = match source {
        Source::Folder(folder) if folder.file_name().is_none() => folder.join(".."),
        Source::Folder(path) | Source::File(path) => folder_of(path).to_owned(),
        Source::Bytes(..) => return Vec::new(),
    };
    // The folders of other dispatches hold thousands of files, and none of these.
    let is_other = |path: &Path| name(path).starts_with(FOLDER_PREFIX) && path != source.path();
    let entries = WalkDir::new(above).max_depth(2).into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() != 1 || !is_other(entry.path()));
    let mut found: Vec<_> = (entries.flatten())
        .filter_map(|entry| {
            Some((entry.depth(), code_object_number(entry.path())?, entry.into_path()))
        })
        .collect();
    found.sort();
    found.into_iter().map(|(_, number, path)| (number, path)).collect()
}

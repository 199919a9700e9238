//! From a file to its text, and what can go wrong with one.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

/// A JSON file is held whole. A wave that fills the largest trace buffer stays far below this.
const MAX_JSON_BYTES: u64 = 1 << 30;

/// Enough for a header, also under a title.
const HEAD_BYTES: u64 = 4096;

/// The largest count or sum of clocks: half an hour of one instruction. Sums of these cannot overflow.
pub(crate) const MAX_COUNT: u64 = 1 << 42;

/// Why a file was not read, or deserves a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// The system could not read it.
    Unreadable,
    /// It breaks its format, is cut short or is empty.
    Damaged,
    /// It is past a limit on size.
    OverLimit,
    /// It is a trace in a format that is not read.
    Unsupported,
    /// It does not fit the other files, which still give sound figures.
    Mismatch,
}

/// What is wrong with a file of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The file or folder.
    pub file: PathBuf,
    /// Its kind.
    pub kind: ProblemKind,
    /// The place and the cause.
    pub reason: String,
}

impl Problem {
    /// A problem of `file`.
    pub fn new(file: &Path, kind: ProblemKind, reason: impl Display) -> Self {
        Self { file: file.into(), kind, reason: reason.to_string() }
    }

    pub(crate) fn damaged(file: &Path, reason: impl Display) -> Self {
        Self::new(file, ProblemKind::Damaged, reason)
    }

    pub(crate) fn unreadable(file: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::damaged(file, "this file of the trace is missing"),
            _ => Self::new(file, ProblemKind::Unreadable, error),
        }
    }

    fn too_large(file: &Path) -> Self {
        let reason = format!("it is over the limit of {} GiB", MAX_JSON_BYTES >> 30);
        Self::new(file, ProblemKind::OverLimit, reason)
    }
}

pub(crate) fn open(path: &Path) -> Result<File, Problem> {
    let metadata = path.metadata().map_err(|error| Problem::unreadable(path, &error))?;
    // Opening a pipe could wait for ever.
    if !metadata.is_file() {
        return Err(Problem::damaged(path, "it is not a file"));
    }
    if metadata.len() > MAX_JSON_BYTES && path.extension().is_some_and(|each| each == "json") {
        return Err(Problem::too_large(path));
    }
    File::open(path).map_err(|error| Problem::unreadable(path, &error))
}

/// UTF-8, or what a byte order mark says.
pub(crate) fn decoded(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(crate) fn head(text: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    text.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

pub(crate) fn json<T: DeserializeOwned>(path: &Path, bytes: impl Read) -> Result<T, Problem> {
    let mut text = Vec::new();
    let read = decoded(bytes).take(MAX_JSON_BYTES + 1).read_to_end(&mut text);
    if read.map_err(|error| Problem::unreadable(path, &error))? as u64 > MAX_JSON_BYTES {
        return Err(Problem::too_large(path));
    }
    serde_json::from_slice(&text).map_err(|error| match error.is_eof() {
        true if text.trim_ascii().is_empty() => Problem::damaged(path, "it is empty"),
        true => Problem::damaged(path, format!("it is cut short after {} bytes", text.len())),
        false => Problem::damaged(path, error),
    })
}

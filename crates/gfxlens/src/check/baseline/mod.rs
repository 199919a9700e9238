//! The errors that a project knows of, so that only new ones fail.
//!
//! This is a stored format. It names no address, line or Triton hash, and of a path only what tells two
//! kernels of one name apart. It knows findings only, so any command that has them can use a [`Gate`].

mod gate;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use gate::Gate;

/// The newest that this release reads.
const VERSION: u32 = 1;

/// The key by which a file is known for a baseline, and its value.
const MARK: (&str, &str) = ("gfxlens_baseline", "findings");

/// How far into a file the mark is looked for before the file is replaced.
const HEAD_BYTES: u64 = 4096;

/// The errors of an earlier check. See [`CheckOptions::baseline`](super::CheckOptions::baseline).
#[derive(Clone, Debug, Default)]
pub struct Baseline(Arc<Functions>);

/// By target and name. Several functions can share both.
type Functions = BTreeMap<(String, String), Vec<Known>>;

/// The errors of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Known {
    /// The last parts of its path, the very last first.
    path: Vec<String>,
    /// By rule and pattern. A rule is a name, since it may be that of another release.
    places: BTreeMap<(String, String), Vec<Place>>,
}

/// One error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// What the distance falls short by. An error that lacks more is not this one.
    missing: u8,
    /// A hash of its instructions' text. It only helps to tell which of several errors is the new one.
    mark: u16,
}

/// A baseline that cannot be read or written. It prints as its file and cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct BaselineError {
    file: PathBuf,
    cause: String,
}

#[derive(Deserialize)]
struct Header {
    gfxlens_baseline: Option<String>,
    version: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Document {
    known: Vec<Entry>,
}

/// A line of the file.
#[derive(Serialize, Deserialize)]
struct Entry {
    target: String,
    name: String,
    /// Which of the functions of that name.
    #[serde(default, skip_serializing_if = "is_zero")]
    copy: usize,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    path: String,
    rule: String,
    pattern: String,
    count: usize,
    places: String,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.missing {
            0 => write!(f, "{:04x}", self.mark),
            missing => write!(f, "{:04x}-{missing}", self.mark),
        }
    }
}

impl Place {
    fn parse(text: &str) -> Option<Self> {
        let (mark, missing) = text.split_once('-').unwrap_or((text, "0"));
        Some(Self { missing: missing.parse().ok()?, mark: u16::from_str_radix(mark, 16).ok()? })
    }
}

impl BaselineError {
    fn new(file: &Path, cause: impl ToString) -> Self {
        Self { file: file.into(), cause: cause.to_string() }
    }
}

impl Baseline {
    /// Opens what [`Self::save`] has written.
    ///
    /// # Errors
    /// If the file cannot be read, is no baseline, or is that of a later release.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, BaselineError> {
        let path = path.as_ref();
        let bytes = crate::read::read_whole(path).map_err(|e| BaselineError::new(path, e))?;
        Self::parse(&gfxlens_object::text(&bytes)).map_err(|e| BaselineError::new(path, e))
    }

    fn parse(text: &str) -> Result<Self, String> {
        const OTHER: &str = "it is no baseline of findings; `check --save-baseline` writes one";
        let damaged = |error: serde_json::Error| match text.contains(MARK.0) {
            true => format!("the baseline is damaged: {error}"),
            false => OTHER.into(),
        };
        let header: Header = serde_json::from_str(text).map_err(damaged)?;
        if header.gfxlens_baseline.as_deref() != Some(MARK.1) {
            return Err(OTHER.into());
        }
        let version = header.version.unwrap_or_default();
        if version != VERSION {
            return Err(format!("its version is {version}, and this release reads {VERSION}"));
        }
        let document: Document = serde_json::from_str(text).map_err(damaged)?;
        let mut copies: BTreeMap<_, Known> = BTreeMap::new();
        for (number, entry) in (1..).zip(document.known) {
            let Entry { target, name, copy, path, rule, pattern, count, places } = entry;
            let fault = |what| format!("the baseline is damaged: entry {number} {what}");
            let places: Option<Vec<_>> = places.split_whitespace().map(Place::parse).collect();
            let places = places.filter(|places| places.len() == count);
            let places = places.ok_or_else(|| fault("has other places than its count says"))?;
            let known = copies.entry((target, name, copy)).or_default();
            known.path = path.rsplit('/').filter(|part| !part.is_empty()).map(Into::into).collect();
            // To add them up, as after a merge, would accept twice as many.
            if known.places.insert((rule, pattern), places).is_some() {
                return Err(fault("repeats an earlier one"));
            }
        }
        let mut functions = Functions::new();
        for ((target, name, _), known) in copies {
            functions.entry((target, name)).or_default().push(known);
        }
        Ok(Self(functions.into()))
    }

    /// Writes it whole or not at all. It replaces no file but an empty one or a baseline, and so no input.
    ///
    /// # Errors
    /// If another file is in the way, and those of the system. The file is then as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), BaselineError> {
        let path = path.as_ref();
        Self::require_replaceable(path)?;
        gfxlens_rewrite::save(path, self.text().as_bytes())
            .map_err(|error| BaselineError::new(path, format!("cannot write it: {error}")))
    }

    pub(crate) fn require_replaceable(path: &Path) -> Result<(), BaselineError> {
        let mut head = Vec::new();
        if path.is_file() {
            std::fs::File::open(path)
                .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head))
                .map_err(|error| BaselineError::new(path, error))?;
        }
        let head: String = gfxlens_object::text(&head).split_whitespace().collect();
        // The second start is that of a conflict which a merge has left.
        let is_baseline = head.starts_with(['{', '<'])
            && head.contains(&format!("\"{}\":\"{}\"", MARK.0, MARK.1));
        match is_baseline || head.is_empty() {
            true => Ok(()),
            false => Err(BaselineError::new(path, "it is no baseline, so it is not replaced")),
        }
    }

    /// Sorted, with one entry on a line, so that a change can be read.
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for ((target, name), copies) in self.0.iter() {
            for (copy, known) in copies.iter().enumerate() {
                let path: Vec<_> = known.path.iter().rev().map(String::as_str).collect();
                for ((rule, pattern), places) in &known.places {
                    let entry = Entry {
                        target: target.clone(),
                        name: name.clone(),
                        copy,
                        path: path.join("/"),
                        rule: rule.clone(),
                        pattern: pattern.clone(),
                        count: places.len(),
                        places: Vec::from_iter(places.iter().map(Place::to_string)).join(" "),
                    };
                    // Strings and numbers cannot fail.
                    lines.extend(serde_json::to_string(&entry).map(|line| format!("\n{line}")));
                }
            }
        }
        let escape = |c: char| match c != '\n' && crate::words::text::is_unprintable(c) {
            true => format!("\\u{:04x}", u32::from(c)),
            false => c.into(),
        };
        let known: String = lines.join(",").chars().map(escape).collect();
        format!("{{\"{}\":\"{}\",\"version\":{VERSION},\"known\":[{known}\n]}}\n", MARK.0, MARK.1)
    }
}

//! The texts that a program was read from.

use std::sync::{Arc, OnceLock};

use bytestring::ByteString;

use crate::lexer;

/// The index of the listing itself among a program's files.
pub(crate) const LISTING: u32 = 0;

/// A line that says which line of another file those behind it were made from.
#[derive(Clone, Debug)]
pub(crate) struct LineMarker {
    /// The line that it stands on.
    pub at: u32,
    pub file: Arc<str>,
    pub line: u32,
    /// The C preprocessor's lines count on. A disassembler's marker holds for all of them.
    pub counts_on: bool,
}

#[derive(Debug)]
pub(crate) struct File {
    pub name: Arc<str>,
    pub text: ByteString,
    /// In the order of their lines.
    pub markers: Vec<LineMarker>,
    line_starts: OnceLock<Vec<u32>>,
}

impl File {
    pub fn new(name: &str, text: ByteString) -> Self {
        let (markers, line_starts) = (line_markers(&text), OnceLock::new());
        Self { name: name.into(), text, markers, line_starts }
    }

    /// With its terminator. Empty if there is no such line.
    pub fn line(&self, number: usize) -> &str {
        let starts = self.line_starts.get_or_init(|| {
            let lengths = lexer::lines(&self.text).map(|line| line.len() as u32);
            let ends = lengths.scan(0, |end, length| {
                *end += length;
                Some(*end)
            });
            [0].into_iter().chain(ends).collect()
        });
        match starts.get(number.wrapping_sub(1)..).unwrap_or_default() {
            [start, end, ..] => &self.text[*start as usize..*end as usize],
            _ => "",
        }
    }

    /// The file and line that a marker gives to `line`.
    pub fn marked(&self, line: u32) -> Option<(&str, u32)> {
        let marker = self.markers[..self.markers.partition_point(|each| each.at < line)].last()?;
        let further = if marker.counts_on { line - marker.at - 1 } else { 0 };
        // Line 0 is how a disassembler says that there is none.
        Some((&*marker.file, marker.line.saturating_add(further))).filter(|place| place.1 > 0)
    }
}

/// Each `# 12 "file"` that the C preprocessor has left.
fn line_markers(text: &str) -> Vec<LineMarker> {
    let marker = |(at, line): (u32, &str)| {
        let rest = line.strip_prefix('#')?;
        let (number, rest) =
            rest.strip_prefix("line").unwrap_or(rest).trim_start().split_once(' ')?;
        let line = number.parse().ok().filter(|_| rest.starts_with('"'))?;
        let file = lexer::strings(rest).into_iter().next()?.into();
        Some(LineMarker { at, file, line, counts_on: true })
    };
    (1..).zip(lexer::lines(text)).filter_map(marker).collect()
}

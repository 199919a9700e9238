//! The text of source lines, where the files are still there.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use super::console::Console;
use super::place::place;
use super::text::{PAGE_COLUMNS, elide, printable};
use crate::Location;

/// Anything larger is no source file.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct SourceText(HashMap<Arc<str>, Vec<String>>);

impl SourceText {
    /// In an annotated listing, the comment that stands before the instructions of a source line.
    pub fn print_if_new(
        &mut self,
        console: &mut Console<'_>,
        indent: usize,
        previous: Option<&Location>,
        location: &Location,
    ) -> io::Result<()> {
        let line_of = |at: &Location| at.source_file.clone().zip(at.source_line);
        if location.source_line.is_none() || previous.map(line_of) == Some(line_of(location)) {
            return Ok(());
        }
        let text = format!(
            "{:indent$}; {} {}",
            "",
            place(location),
            self.line(location).unwrap_or_default()
        );
        writeln!(console.out, "{}", elide(printable(&text).trim_end(), PAGE_COLUMNS, PAGE_COLUMNS))
    }

    /// Without its indentation.
    pub fn line(&mut self, location: &Location) -> Option<String> {
        let text = self.as_written(location.source_file.as_ref()?, location.source_line?)?;
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn as_written(&mut self, file: &Arc<str>, line: u32) -> Option<&str> {
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            let is_source = std::fs::metadata(&**file)
                .is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES);
            let bytes =
                is_source.then(|| std::fs::read(&**file).ok()).flatten().unwrap_or_default();
            gfxlens_object::text(&bytes).lines().map(String::from).collect()
        });
        lines.get(usize::try_from(line).ok()?.checked_sub(1)?).map(String::as_str)
    }
}

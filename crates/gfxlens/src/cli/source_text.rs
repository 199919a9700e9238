//! Source lines in an annotated listing.

use std::io::{self, Write};

use super::console::Console;
use super::text::{PAGE_COLUMNS, elide, printable};
use crate::Location;
use crate::words::place::place;
pub(super) use crate::words::source_text::SourceText;

impl SourceText {
    /// In an annotated listing, the comment that stands before the instructions of a source line.
    pub(super) fn print_if_new(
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
}

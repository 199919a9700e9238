//! The text of source lines in the terminal.

use std::io::{self, Write};

use clap::Args;

use super::console::Console;
use super::text::{PAGE_COLUMNS, elide, printable};
use crate::words::place::place;
pub(super) use crate::words::source_text::SourceText;
use crate::{Location, Notices};

#[derive(Args, Clone, Copy)]
pub(super) struct SourceArguments {
    /// Show no text from the source files, only their names and line numbers
    #[arg(long)]
    pub no_source: bool,
}

impl SourceArguments {
    pub fn text(self) -> SourceText {
        SourceText::new(!self.no_source)
    }
}

impl SourceText {
    /// Names the files that were not quoted.
    pub(super) fn warn(&self, console: &mut Console<'_>) {
        console.notices(&Notices { warnings: self.warnings(), ..Notices::default() });
    }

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

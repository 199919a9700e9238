//! Prints facts, each behind its label.

use std::io;

use super::console::Console;
pub(super) use crate::words::Facts;
pub(super) use crate::words::occupancy::*;

/// Prints an indented label with its text.
pub(super) fn field(console: &mut Console<'_>, label: &str, text: &str) -> io::Result<()> {
    console.paragraph(13, &format!("  {label:<10} {text}"))
}

pub(super) fn fields(console: &mut Console<'_>, facts: &Facts) -> io::Result<()> {
    facts.iter().try_for_each(|(label, text)| field(console, label, text))
}

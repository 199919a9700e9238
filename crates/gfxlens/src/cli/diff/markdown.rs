//! A diff for a pull request.

use std::io::{self, Write};

use super::words::{Page, TITLES};
use crate::cli::text::printable;

/// CommonMark lets a backslash escape any punctuation. Those that are left can start nothing.
fn escaped(text: &str) -> String {
    let is_markup = |c: char| c.is_ascii_punctuation() && !",;()'\"/%=".contains(c);
    printable(text)
        .chars()
        .flat_map(|c| is_markup(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

pub(super) fn print(out: &mut impl Write, page: &Page) -> io::Result<()> {
    writeln!(
        out,
        "### gfxlens diff\n\n**{}**\n\n{}\n",
        escaped(&page.verdict),
        escaped(&page.counts)
    )?;
    if !page.rows.is_empty() {
        writeln!(out, "| {} |\n|---|---|--:|--:|--:|---|", TITLES.join(" | "))?;
        for (is_bad, row) in &page.rows {
            let mut cells = row.each_ref().map(|cell| escaped(cell));
            if *is_bad {
                cells[5] = format!("**{}**", cells[5]);
            }
            writeln!(out, "| {} |", cells.join(" | "))?;
        }
        writeln!(out)?;
    }
    page.rest.iter().try_for_each(|rest| writeln!(out, "{}\n", escaped(rest)))?;
    for (title, lines) in &page.details {
        writeln!(out, "#### {}\n", escaped(title))?;
        lines.iter().try_for_each(|line| writeln!(out, "- {}", escaped(line.trim())))?;
        writeln!(out)?;
    }
    Ok(())
}

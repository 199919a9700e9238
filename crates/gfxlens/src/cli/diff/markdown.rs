//! A diff for a pull request.

use std::io::{self, Write};

use super::MAX_GAPS_SHOWN;
use crate::cli::text::printable;
use crate::words::diff::{Page, TITLES};

/// Whether `c` could start or end markup between `before` and `after`. No more than that is escaped,
/// since the text is also read as it is, in logs.
fn is_markup(before: &str, c: char, after: &str) -> bool {
    let is_in_word =
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
    match c {
        '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '@' | '#' => true,
        '_' => !is_in_word,
        // Bare addresses become links.
        ':' => after.starts_with('/'),
        '.' if before.ends_with("www") => true,
        // The marks of lists and quotations.
        '.' | ')' => !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit()),
        '-' | '+' | '>' => before.is_empty(),
        _ => false,
    }
}

fn escaped(text: &str) -> String {
    let text = printable(text);
    let spell = |(at, c): (usize, char)| match c {
        '<' => "&lt;".into(),
        '&' => "&amp;".into(),
        _ if is_markup(&text[..at], c, &text[at + c.len_utf8()..]) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.char_indices().map(spell).collect()
}

/// `gaps` is what could not be read or compared. The reader of a pull request sees no standard error.
pub(super) fn print(
    out: &mut impl Write,
    page: &Page,
    gaps: &[String],
    warnings: &[String],
) -> io::Result<()> {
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
    for remark in [&page.rest, &page.launch].into_iter().flatten().chain(&page.remarks) {
        writeln!(out, "{}\n", escaped(remark))?;
    }
    let more = gaps.len().saturating_sub(MAX_GAPS_SHOWN);
    let gaps =
        gaps.iter().take(MAX_GAPS_SHOWN).cloned().chain((more > 0).then(|| format!("{more} more")));
    let remarks = [("Not compared".into(), gaps.collect()), ("Warnings".into(), warnings.to_vec())];
    for (title, lines) in remarks.iter().chain(&page.details).filter(|part| !part.1.is_empty()) {
        writeln!(out, "#### {}\n", escaped(title))?;
        lines.iter().try_for_each(|line| writeln!(out, "- {}", escaped(line.trim())))?;
        writeln!(out)?;
    }
    Ok(())
}

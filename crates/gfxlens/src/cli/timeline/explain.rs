//! One loop's timeline, explained.

use std::io;

use crate::cli::console::Console;
use crate::cli::phrases;
use crate::cli::source_text::SourceText;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, elide, printable};
use crate::sources::Location;
use crate::timeline::{LineCycles, LineStalls, LoopRecord, Stalls};
use crate::words::label::label;
use crate::words::place::{NO_LINES, place, position};
use crate::words::timing::{causes, facts, meaning, title};

const MAX_LINE_ROWS: usize = 6;
const MAX_ADVICE: usize = 4;
const SOURCE_COLUMNS: usize = 36;

pub(super) fn print(
    console: &mut Console<'_>,
    sources: &mut SourceText,
    record: &LoopRecord,
    lists_all: bool,
) -> io::Result<()> {
    let kernel = &record.kernel;
    let name = label(kernel, PAGE_COLUMNS / 2, false);
    console.heading(&format!("{name}  {}  {}", kernel.target, title(record)))?;
    phrases::fields(console, &facts(record))?;
    console.blank_line()?;
    print_causes(console, record)?;
    print_lines(console, sources, record, lists_all)?;
    print_advice(console, record, lists_all)
}

fn print_causes(console: &mut Console<'_>, record: &LoopRecord) -> io::Result<()> {
    let (Some(stalls), Some(issue_cycles)) = (record.stalls, record.issue_cycles) else {
        return Ok(());
    };
    let stalls = stalls.ranked().into_iter().map(|(cause, cycles)| (cycles, cause, meaning(cause)));
    let rows = [(issue_cycles, "issue", "an instruction issues")].into_iter().chain(stalls);
    let rows: Vec<Vec<Cell>> =
        rows.map(|(cycles, cause, text)| vec![cycles.into(), cause.into(), text.into()]).collect();
    let header = [("CYCLES", Align::Right), ("CAUSE", Align::Left), ("", Align::Left)];
    Table::print(console, &header, &rows)?;
    let (cycles, stalled) = (record.cycles.unwrap_or(0), record.stall_cycles.unwrap_or(0));
    console.paragraph(8, &format!("{cycles:>6}  in all, {stalled} of them stalls"))?;
    console.blank_line()
}

fn print_lines(
    console: &mut Console<'_>,
    sources: &mut SourceText,
    record: &LoopRecord,
    lists_all: bool,
) -> io::Result<()> {
    let has_lines = record.cycles_by_line.iter().any(|line| line.location.source_line.is_some());
    let mut describe = |location: &Location, stalls: Stalls, instruction: &str| -> [Cell; 3] {
        let text = sources.line(location).unwrap_or_else(|| instruction.into());
        let at = if has_lines && location.source_line.is_none() {
            "no line".into()
        } else {
            place(location)
        };
        [
            at.into(),
            causes(stalls, if has_lines { 1 } else { 2 }).into(),
            elide(&printable(&text), SOURCE_COLUMNS, SOURCE_COLUMNS).into(),
        ]
    };
    // Without lines, the instructions that stall say more than one row for them all.
    let (titles, lines): (&[&str], Vec<_>) = if has_lines {
        let row = |line: &LineCycles| {
            (
                vec![line.issue_cycles, line.stall_cycles],
                describe(&line.location, line.stalls, line.instruction),
            )
        };
        (&["ISSUE", "STALLS"], record.cycles_by_line.iter().map(row).collect())
    } else {
        let row = |line: &LineStalls| {
            (vec![line.stall_cycles], describe(&line.location, line.stalls, line.instruction))
        };
        (&["STALLS"], record.stalls_by_line.iter().map(row).collect())
    };
    if lines.is_empty() {
        return Ok(());
    }
    // Folding a single row would save nothing.
    let count =
        if lists_all || lines.len() <= MAX_LINE_ROWS + 1 { lines.len() } else { MAX_LINE_ROWS };
    let rest = &lines[count..];
    let sums =
        (0..titles.len()).map(|column| rest.iter().map(|line| line.0[column]).sum::<u64>().into());
    let folded = (!rest.is_empty())
        .then(|| sums.chain([format!("{} more (--all)", rest.len()).into()]).collect());
    let shown = lines.into_iter().take(count);
    let rows =
        shown.map(|(cycles, texts)| cycles.into_iter().map(Cell::from).chain(texts).collect());
    let header: Vec<_> = (titles.iter().map(|&title| (title, Align::Right)))
        .chain(["AT", "CAUSES", "SOURCE OR LONGEST STALL"].map(|title| (title, Align::Left)))
        .collect();
    Table::print(console, &header, &rows.chain(folded).collect::<Vec<Vec<Cell>>>())?;
    if record.location.source_line.is_none() && record.kernel.vgprs.is_some() {
        console.paragraph(0, NO_LINES)?;
    }
    console.blank_line()
}

fn print_advice(console: &mut Console<'_>, record: &LoopRecord, lists_all: bool) -> io::Result<()> {
    if record.advice.is_empty() {
        return Ok(());
    }
    console.heading("What to try, with the cycles at stake")?;
    let count = if lists_all { record.advice.len() } else { MAX_ADVICE.min(record.advice.len()) };
    let (shown, rest) = record.advice.split_at(count);
    for advice in shown {
        let location = &advice.location;
        let line =
            location.source_line.map(|_| format!(", {}", place(location))).unwrap_or_default();
        let cycles = advice.cycles.map_or("?".into(), |cycles| cycles.to_string());
        let example = if advice.instructions > 1 { "For one, see" } else { "See" };
        console.paragraph(
            8,
            &format!("{cycles:>6}  {}. {example} {}{line}", advice.message, position(location)),
        )?;
    }
    if !rest.is_empty() {
        console.paragraph(8, &format!("{:8}{} more (--all)", "", rest.len()))?;
    }
    console.blank_line()
}

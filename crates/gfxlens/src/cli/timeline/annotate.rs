//! A loop's instructions on the timeline.

use std::io::{self, Write};

use crate::LoopRecord;
use crate::cli::console::{Console, HEADING};
use crate::cli::source_text::SourceText;
use crate::cli::text::printable;
use crate::words::place::position;

/// Where the instructions start.
const INDENT_COLUMNS: usize = 46;

pub(super) fn print(
    console: &mut Console<'_>,
    sources: &mut SourceText,
    record: &LoopRecord,
) -> io::Result<()> {
    let Some(annotation) = &record.annotation else { return Ok(()) };
    console.heading("     PLACE  CYCLE  STAGE  STALL               INSTRUCTION")?;
    let mut previous = None;
    for timed in annotation {
        let location = &timed.location;
        sources.print_if_new(console, INDENT_COLUMNS, previous.replace(location), location)?;
        let cycle = timed.cycle.map(|cycle| cycle.to_string()).unwrap_or_default();
        let stage =
            timed.stage.zip(timed.stage_kind).map(|(number, letter)| format!("{number} {letter}"));
        let stalls = timed.stalls.map(|stalls| stalls.ranked()).unwrap_or_default();
        let stalls: Vec<_> =
            stalls.iter().map(|(cause, cycles)| format!("{cycles} {cause}")).collect();
        let matrix = timed
            .matrix_cycles
            .map(|cycles| format!("  ; {cycles} cycles {}", timed.window.unwrap_or("")));
        let style = if matrix.is_some() { console.style(HEADING) } else { Default::default() };
        // An instruction is not cut to the page: its operands are the point.
        writeln!(
            console.out,
            "{:>10}  {cycle:>5}  {:>5}  {:<19} {style}{}{style:#}{}",
            position(location),
            stage.unwrap_or_default(),
            stalls.join(", "),
            printable(&timed.text.replace('\t', " ")),
            matrix.unwrap_or_default().trim_end()
        )?;
    }
    console.blank_line()
}

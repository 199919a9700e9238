//! A row for each loop.

use std::io;

use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::or_unknown;
use crate::timeline::LoopRecord;
use crate::words::timing::percent;
use crate::words::units::{busiest, least_cycles, short_name, waves_per_simd};
use crate::words::variants::Variants;

fn row(record: &LoopRecord, variants: &Variants) -> Vec<Cell> {
    let kernel = &record.kernel;
    let cycles = match (record.cycles, record.cycles_slow_memory) {
        (Some(cycles), Some(slow)) if record.depends_on_memory == Some(true) => {
            Some(format!("{cycles}-{slow}"))
        }
        (Some(cycles), _) => Some(cycles.to_string()),
        _ => least_cycles(record).map(|least| format!(">={least}")),
    };
    let limit = busiest(record).map(|(unit, work)| match record.cycles {
        Some(cycles) => {
            format!("{} {}", short_name(unit), percent(work as f64 / cycles.max(1) as f64))
        }
        None => short_name(unit).into(),
    });
    let stalls = record.stalls.map(|stalls| stalls.ranked()).unwrap_or_default();
    let worst = stalls.iter().find(|(cause, _)| !matches!(*cause, "xdl" | "other_waves"));
    vec![
        (&kernel.target).into(),
        variants.label(kernel, Table::room_after(&kernel.target), true).into(),
        (&record.label).into(),
        or_unknown(record.modelled_waves_per_simd.map(waves_per_simd)).into(),
        or_unknown(record.matrix_cycles).into(),
        or_unknown(cycles).into(),
        limit.unwrap_or_default().into(),
        worst.map(|(cause, cycles)| format!("{cycles} {cause}")).unwrap_or_default().into(),
    ]
}

/// `records` are the first of `of` loops.
pub(super) fn print(
    console: &mut Console<'_>,
    records: &[LoopRecord],
    variants: &Variants,
    of: usize,
) -> io::Result<()> {
    let header = [
        ("TARGET", Align::Left),
        ("KERNEL", Align::Flexible),
        ("LOOP", Align::Left),
        ("WAVES", Align::Right),
        ("MATRIX", Align::Right),
        ("CYCLES", Align::Right),
        ("BUSIEST", Align::Left),
        ("WORST STALL", Align::Left),
    ];
    let rows: Vec<_> = records.iter().map(|record| row(record, variants)).collect();
    Table::print(console, &header, &rows)?;
    console.blank_line()?;
    let which = match records.len() {
        shown if shown < of => format!("The first {shown} of {of} loops"),
        _ => "The loops".into(),
    };
    console.paragraph(
        2,
        &format!(
            "{which}, by one wave's matrix cycles in an iteration. In CYCLES, each of a SIMD's WAVES does \
             an iteration; a range means that it depends on memory, and >= that the GPU has no timeline. \
             -k with a name or ID explains one kernel, and --all each loop."
        ),
    )
}

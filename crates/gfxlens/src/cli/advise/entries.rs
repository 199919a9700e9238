//! The advice on one kernel, for people.

use std::io::{self, Write};

use crate::advise::{AdviceRecord, AdvisedKernel};
use crate::cli::console::{Console, DOUBTFUL};
use crate::cli::source_text::SourceText;
use crate::cli::text::{PAGE_COLUMNS, and_list, elide, printable};
use crate::words::label::label_of;
use crate::words::launches::{duration, share};
use crate::words::place::place;

/// A kernel's list is this short, unless all is asked for.
const MAX_ENTRIES: usize = 5;

/// What weighs less is only counted, unless there is nothing else.
const MIN_WEIGHT: f64 = 0.01;

const NAME_COLUMNS: usize = 72;

pub(super) fn results(change: Option<&str>) -> String {
    change.map_or("the same".into(), |change| format!("change: {change}"))
}

pub(super) fn print_heading(console: &mut Console<'_>, kernel: &AdvisedKernel) -> io::Result<()> {
    let name = label_of(&kernel.name, kernel.triton_hash.as_deref(), NAME_COLUMNS, false);
    console.heading(&format!("{name}, {}", kernel.target))?;
    let time = (kernel.measured_time_ns.zip(kernel.measured_time_share))
        .map(|(ns, part)| format!("; measured {}, {} of the trace", duration(ns), share(part)));
    let file = crate::read::origin(&kernel.file, kernel.member.as_deref());
    console.paragraph(
        2,
        &format!("  in {}{}", elide(&file, 20, PAGE_COLUMNS - 6), time.unwrap_or_default()),
    )
}

/// `records` are those of one kernel, at least one, the weightiest first.
pub(super) fn print(
    console: &mut Console<'_>,
    sources: &mut SourceText,
    records: &[&AdviceRecord],
    shows_all: bool,
) -> io::Result<()> {
    let weighty = records.iter().take(MAX_ENTRIES).filter(|record| record.weight >= MIN_WEIGHT);
    let (shown, rest) =
        records.split_at(if shows_all { records.len() } else { weighty.count().max(1) });
    shown.iter().try_for_each(|record| print_entry(console, sources, record))?;
    if !rest.is_empty() {
        let mut kinds: Vec<_> = rest.iter().map(|record| record.kind.to_string()).collect();
        kinds.sort_unstable();
        kinds.dedup();
        console.blank_line()?;
        console.paragraph(
            2,
            &format!("{} more of less weight (--all): {}.", rest.len(), and_list(&kinds)),
        )?;
    }
    console.blank_line()
}

fn print_entry(
    console: &mut Console<'_>,
    sources: &mut SourceText,
    record: &AdviceRecord,
) -> io::Result<()> {
    console.blank_line()?;
    let word = if record.waiver.is_some() { "waived" } else { "advice" };
    console.tagged(&format!("{word}[{}]", record.kind), DOUBTFUL, &record.message)?;
    let inlined = [("inlined from", &record.inlined_from), ("called at", &record.inlined_at)];
    let inlined: String = (inlined.iter())
        .filter_map(|(words, location)| Some(format!(", {words} {}", place(location.as_ref()?))))
        .collect();
    console.paragraph(6, &format!("  --> {}{inlined}", place(&record.location)))?;
    if let Some(text) = sources.line(&record.location) {
        writeln!(console.out, "   |  {}", elide(&printable(&text), 70, PAGE_COLUMNS - 6))?;
    }
    let notes = [
        ("at stake", Some(&record.at_stake)),
        ("help", Some(&record.cure)),
        ("results", Some(&results(record.change))),
        ("reason", record.waiver.as_ref()),
    ];
    for (label, text) in notes.iter().filter_map(|&(label, text)| Some((label, text?))) {
        console.paragraph(8, &format!("   =  {label}: {text}"))?;
    }
    Ok(())
}

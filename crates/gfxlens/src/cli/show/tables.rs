//! The tables of `show`: kernels to choose from, arguments, and instructions by class.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{or_unknown, plural};
use crate::show::{Argument, InstructionMix, LineMix, ShowRecord};
use crate::words::label::{label, label_of};
use crate::words::place::place;
use crate::{KernelRecord, Location};

pub(super) const MAX_ROWS: usize = 20;
const MAX_SOURCE_LINES: usize = 10;

/// The `first` of `count` kernels.
pub(super) fn choice(
    console: &mut Console<'_>,
    first: &[KernelRecord],
    count: usize,
) -> io::Result<()> {
    console.paragraph(
        2,
        &format!("{count} kernels. -k with a name or ID and --gpu choose among them; --all shows every one."),
    )?;
    let row = |record: &KernelRecord| -> Vec<Cell> {
        let name = label(record, Table::room_after(&record.target) - 10, true);
        vec![(&record.target).into(), name.into(), record.bundle.into()]
    };
    let mut rows: Vec<_> = first.iter().map(row).collect();
    if count > rows.len() {
        rows.push(vec![
            Cell::default(),
            format!("and {} more; scan lists them", count - rows.len()).into(),
        ]);
    }
    console.blank_line()?;
    let header = [("TARGET", Align::Left), ("KERNEL", Align::Flexible), ("BUNDLE", Align::Right)];
    Table::print(console, &header, &rows)
}

/// The functions that have code at one address.
pub(super) fn hits(console: &mut Console<'_>, records: &[ShowRecord]) -> io::Result<()> {
    console.paragraph(
        2,
        &format!(
            "{} functions have code there, since each code object has its own addresses. -k with a name or \
             ID and --gpu choose among them; --all shows every one.",
            records.len()
        ),
    )?;
    let row = |record: &ShowRecord| -> Vec<Cell> {
        let room = Table::room_after(&record.target);
        let name = label_of(&record.name, record.triton_hash.as_deref(), room, true);
        let text = record.at.as_ref().map_or("", |spot| &spot.instruction.text);
        vec![(&record.target).into(), name.into(), record.bundle.into(), text.into()]
    };
    let mut rows: Vec<_> = records.iter().take(MAX_ROWS).map(row).collect();
    if records.len() > MAX_ROWS {
        rows.push(vec![Cell::default(), format!("and {} more", records.len() - MAX_ROWS).into()]);
    }
    let header = [
        ("TARGET", Align::Left),
        ("KERNEL", Align::Flexible),
        ("BUNDLE", Align::Right),
        ("INSTRUCTION", Align::Left),
    ];
    console.blank_line()?;
    Table::print(console, &header, &rows)
}

pub(super) fn arguments(
    console: &mut Console<'_>,
    arguments: Option<&[Argument]>,
) -> io::Result<()> {
    let arguments = match arguments {
        None => {
            return console.paragraph(0, "Its arguments are unknown: no metadata describes it.");
        }
        Some([]) => return console.paragraph(0, "Its metadata lists no arguments."),
        Some(arguments) => arguments,
    };
    let joined = |parts: [&Option<String>; 2]| {
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ")
    };
    let row = |(position, argument): (usize, &Argument)| -> Vec<Cell> {
        vec![
            position.into(),
            or_unknown(argument.offset_bytes.map(|offset| format!("{offset:#x}"))).into(),
            or_unknown(argument.size_bytes).into(),
            or_unknown(argument.value_kind.as_ref()).into(),
            joined([&argument.address_space, &argument.access]).into(),
            joined([&argument.type_name, &argument.name]).into(),
        ]
    };
    let header = [
        ("ARG", Align::Right),
        ("OFFSET", Align::Right),
        ("BYTES", Align::Right),
        ("KIND", Align::Left),
        ("POINTS TO", Align::Left),
        ("DECLARED AS", Align::Left),
    ];
    Table::print(console, &header, &arguments.iter().enumerate().map(row).collect::<Vec<_>>())
}

/// Such as `64 matrix, 12 LDS`, the commonest first.
fn classes(counts: &BTreeMap<&'static str, usize>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let words = counts.iter().map(|(class, count)| format!("{count} {}", class.replace('_', " ")));
    words.collect::<Vec<_>>().join(", ")
}

pub(super) fn mix(
    console: &mut Console<'_>,
    title: &str,
    mix: &InstructionMix,
    lists_all_lines: bool,
) -> io::Result<()> {
    console.blank_line()?;
    console.paragraph(2, &format!("{title}: {}", classes(&mix.classes)))?;
    if mix.lines.iter().all(|line| line.source_line.is_none()) {
        return Ok(());
    }
    let row = |line: &LineMix| -> Vec<Cell> {
        let (source_file, source_line) = (line.source_file.clone(), line.source_line);
        let at = place(&Location { source_file, source_line, ..Location::default() });
        let at = if at.is_empty() { "no line".into() } else { at };
        vec![line.instructions.into(), at.into(), classes(&line.classes).into()]
    };
    let limit =
        if lists_all_lines { mix.lines.len() } else { MAX_SOURCE_LINES.min(mix.lines.len()) };
    let (shown, rest) = mix.lines.split_at(limit);
    let mut rows: Vec<_> = shown.iter().map(row).collect();
    if !rest.is_empty() {
        let count: usize = rest.iter().map(|line| line.instructions).sum();
        rows.push(vec![
            count.into(),
            plural(rest.len(), "other line").into(),
            "--all lists them".into(),
        ]);
    }
    Table::print(
        console,
        &[("COUNT", Align::Right), ("AT", Align::Left), ("CLASSES", Align::Left)],
        &rows,
    )
}

//! The answers to `--at`, `--args` and `--mix`, for one function after another.

use std::io::{self, Write};
use std::sync::Mutex;

use super::listing::{excerpt, heading, loop_facts};
use super::tables;
use crate::cli::console::Console;
use crate::cli::source_text::SourceText;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::plural;
use crate::show::{OperandWriters, ShowOptions, ShowRecord, Spot, Writer};
use crate::words::place::{NO_LINES, place, position};

/// Of the writers of one register. `--all` lists the rest.
const MAX_WRITERS: usize = 6;

pub(super) struct Printer<'a> {
    options: &'a ShowOptions,
    shows_all: bool,
    sources: &'a Mutex<SourceText>,
    count: usize,
    has_source_lines: bool,
}

impl<'a> Printer<'a> {
    pub fn new(options: &'a ShowOptions, shows_all: bool, sources: &'a Mutex<SourceText>) -> Self {
        Self { options, shows_all, sources, count: 0, has_source_lines: false }
    }

    pub fn print(&mut self, console: &mut Console<'_>, record: &ShowRecord) -> io::Result<()> {
        if self.count > 0 {
            console.blank_line()?;
        }
        self.count += 1;
        console.out.write_all(heading(record).as_bytes())?;
        if let Some(spot) = &record.at {
            self.has_source_lines |= spot.instruction.location.source_line.is_some();
            console.paragraph(4, &format!("  {}", whereabouts(record, spot)))?;
            console.blank_line()?;
            console.out.write_all(&excerpt(record, spot, self.sources))?;
            self.print_writers(console, &spot.operands)?;
        }
        if self.options.arguments && !record.is_function {
            console.blank_line()?;
            tables::arguments(console, record.arguments.as_deref())?;
        }
        if let Some(mix) = &record.mix {
            self.has_source_lines |= mix.lines.iter().any(|line| line.source_line.is_some());
            tables::mix(console, "In all", mix, self.shows_all)?;
        }
        for (found, mix) in record.loops.iter().filter_map(|each| Some((each, each.mix.as_ref()?)))
        {
            let title = format!("Loop {}, of {}", found.label, loop_facts(found));
            tables::mix(console, &title, mix, self.shows_all)?;
        }
        Ok(())
    }

    /// The remarks that hold for all functions.
    pub fn finish(self, console: &mut Console<'_>) -> io::Result<()> {
        let (has_address, has_mix) = (self.options.at.is_some(), self.options.mix);
        let remarks = [
            (
                has_address && self.count > 1,
                "Each code object has its own addresses; --gpu and -k say which one you mean.",
            ),
            (
                has_address,
                "Writers are computed over all paths. Lanes that were inactive keep an older value.",
            ),
            (
                has_mix,
                "Each instruction counts once, however often it runs. A loop includes those inside it.",
            ),
            (has_mix && !self.has_source_lines, NO_LINES),
        ];
        let mut remarks = remarks.iter().filter(|remark| remark.0 && self.count > 0).peekable();
        if remarks.peek().is_some() {
            console.blank_line()?;
        }
        remarks.try_for_each(|remark| console.paragraph(2, remark.1))
    }

    fn print_writers(
        &self,
        console: &mut Console<'_>,
        operands: &[OperandWriters],
    ) -> io::Result<()> {
        let has_lines = operands
            .iter()
            .flat_map(|each| &each.writers)
            .any(|w| w.location.source_line.is_some());
        let cells = |at: String, source: String, text: String| {
            let source = has_lines.then_some(source);
            [at].into_iter().chain(source).chain([text]).map(Cell::from).collect::<Vec<_>>()
        };
        let written = |Writer { location, text, is_certain }: &Writer| {
            let source = location.source_line.map(|_| place(location)).unwrap_or_default();
            let text = if *is_certain { text.clone() } else { format!("perhaps {text}") };
            cells(position(location), source, text)
        };
        let mut rows = Vec::new();
        for OperandWriters { register, writers, from_entry } in operands {
            let limit = if self.shows_all { usize::MAX } else { MAX_WRITERS };
            let mut own: Vec<_> = writers.iter().take(limit).map(written).collect();
            if writers.len() > limit {
                let more = format!("and {} (--all)", plural(writers.len() - limit, "other writer"));
                own.push(cells(String::new(), String::new(), more));
            }
            if *from_entry {
                own.insert(
                    0,
                    cells("entry".into(), String::new(), "as it was at the start".into()),
                );
            }
            for (index, mut row) in own.into_iter().enumerate() {
                row.insert(0, if index == 0 { register.into() } else { Cell::default() });
                rows.push(row);
            }
        }
        if rows.is_empty() {
            return Ok(());
        }
        let mut header = vec![("READS", Align::Left), ("LAST WRITTEN AT", Align::Left)];
        header.extend(has_lines.then_some(("SOURCE", Align::Left)));
        header.push(("BY", Align::Left));
        console.blank_line()?;
        Table::print(console, &header, &rows)
    }
}

/// Such as `0x1a28 is +0x128, at a.hip:19, in the loop .L1a20 of depth 1, 40 instructions`.
fn whereabouts(record: &ShowRecord, spot: &Spot) -> String {
    let location = &spot.instruction.location;
    let offset = location.address.zip(record.address).map(|(at, start)| at.wrapping_sub(start));
    let around = match spot.instruction.innermost_loop.map(|index| &record.loops[index]) {
        Some(found) => format!("in the loop {} of {}", found.label, loop_facts(found)),
        None if spot.instruction.is_reached => "in no loop".into(),
        None => "on no path from the entry".into(),
    };
    let facts = [
        offset.map(|offset| format!("at +{offset:#x}")),
        location.source_line.map(|_| format!("from {}", place(location))),
        Some(around),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    let inside = match spot.inside_bytes {
        0 => String::new(),
        bytes => format!(
            ". The address is {} into it, so it is no program counter",
            plural(bytes, "byte")
        ),
    };
    format!("{} is {}{inside}", position(location), facts.join(", "))
}

//! One kernel's register pressure, explained.

use std::io::{self, Write};

use crate::cli::console::{BAD, Console};
use crate::cli::phrases;
use crate::cli::source_text::SourceText;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, columns, elide, plural, printable};
use crate::words::label::label;
use crate::words::place::{NO_LINES, position};
use crate::words::pressure::{facts, kinds, origin, span};
use crate::{Holder, LiveInstruction, RegsRecord, Span};

const MAX_HOLDER_ROWS: usize = 10;

pub(super) struct Explainer {
    lists_all: bool,
    pub sources: SourceText,
}

impl Explainer {
    pub fn new(lists_all: bool, sources: SourceText) -> Self {
        Self { lists_all, sources }
    }

    pub fn print(&mut self, console: &mut Console<'_>, record: &RegsRecord) -> io::Result<()> {
        let kernel = &record.kernel;
        console.heading(&format!(
            "{}  {}",
            label(kernel, PAGE_COLUMNS - 26, false),
            kernel.target
        ))?;
        phrases::fields(console, &facts(record))?;
        console.blank_line()?;
        self.print_holders(console, record)?;
        self.print_spills(console, record)?;
        self.print_lds(console, record)?;
        print_regions(console, record)?;
        match &record.annotation {
            Some(annotation) => self.print_annotation(console, record, annotation),
            None => Ok(()),
        }
    }

    /// The rows to show, and those to sum up in one.
    pub fn fold<'a, T>(&self, rows: &'a [T]) -> (&'a [T], &'a [T]) {
        // Folding a single row would save nothing.
        let shows_all = self.lists_all || rows.len() <= MAX_HOLDER_ROWS + 1;
        rows.split_at(if shows_all { rows.len() } else { MAX_HOLDER_ROWS })
    }

    fn print_holders(&mut self, console: &mut Console<'_>, record: &RegsRecord) -> io::Result<()> {
        let holders = &record.holders;
        if holders.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.fold(holders);
        let mut rows: Vec<[String; 4]> = Vec::new();
        let mut has_text = false;
        for holder in shown {
            let text = self.sources.line(&holder.location);
            has_text |= text.is_some();
            rows.push([
                holder.vgprs.to_string(),
                origin(holder),
                kinds(std::slice::from_ref(holder)),
                text.unwrap_or_else(|| holder.registers.join(" ")),
            ]);
        }
        let sum = |holders: &[Holder], name: String| {
            [
                holders.iter().map(|h| h.vgprs).sum::<u32>().to_string(),
                name,
                kinds(holders),
                String::new(),
            ]
        };
        rows.extend((!rest.is_empty()).then(|| sum(rest, format!("{} more (--all)", rest.len()))));

        let widest =
            |column: usize| rows.iter().map(|row| columns(&row[column])).max().unwrap_or(0);
        let room = PAGE_COLUMNS.saturating_sub(widest(1).max(7) + widest(2).max(4) + 11).max(22);
        let cells = |[count, origin, kinds, text]: [String; 4]| {
            vec![
                count.into(),
                origin.into(),
                kinds.into(),
                elide(&printable(&text), room, room).into(),
            ]
        };
        let header = [
            ("VGPRS", Align::Right),
            ("MADE AT", Align::Left),
            ("KIND", Align::Left),
            (if has_text { "SOURCE" } else { "REGISTERS" }, Align::Left),
        ];
        Table::print(console, &header, &rows.into_iter().map(cells).collect::<Vec<Vec<Cell>>>())?;
        console.paragraph(
            7,
            &format!("{:>5}  in all: {}", record.peak_live_vgprs.unwrap_or(0), kinds(holders)),
        )?;
        if shown.iter().any(|holder| holder.is_line_of_use) {
            console.paragraph(
                2,
                "* The line of the first use: the instructions that made these have none.",
            )?;
        }
        if holders.iter().all(|holder| holder.location.source_line.is_none()) {
            console.paragraph(0, NO_LINES)?;
        }
        console.blank_line()
    }

    fn print_annotation(
        &mut self,
        console: &mut Console<'_>,
        record: &RegsRecord,
        annotation: &[LiveInstruction],
    ) -> io::Result<()> {
        console.heading("     PLACE  VGPRS  SGPRS  LOOP  INSTRUCTION (counts after it; ! over the budget, * the peak)")?;
        let mut previous = None;
        for instruction in annotation {
            let location = &instruction.location;
            self.sources.print_if_new(console, 32, previous.replace(location), location)?;
            let live = instruction.live_vgprs;
            let is_over = record.budget_vgprs.is_some_and(|budget| live > budget);
            let mark = if Some(live) == record.peak_live_vgprs {
                '*'
            } else if is_over {
                '!'
            } else {
                ' '
            };
            let style = if is_over { console.style(BAD) } else { Default::default() };
            let depth = if instruction.loop_depth > 0 {
                instruction.loop_depth.to_string()
            } else {
                String::new()
            };
            // An instruction is not cut to the page: its operands are the point.
            let text = instruction.text.replace('\t', " ");
            writeln!(
                console.out,
                "{:>10}  {style}{live:>5}{mark}{style:#} {:>5}  {depth:>4}  {}",
                position(location),
                instruction.live_sgprs,
                printable(&text)
            )?;
        }
        console.blank_line()
    }
}

fn print_regions(console: &mut Console<'_>, record: &RegsRecord) -> io::Result<()> {
    let Some(budget) = record.budget_vgprs.filter(|_| !record.regions_over_budget.is_empty())
    else {
        return Ok(());
    };
    console.heading(&format!(
        "Over the budget of {budget} in {}; each must come down",
        plural(record.regions_over_budget.len(), "region")
    ))?;
    let row = |region: &Span| -> Vec<Cell> {
        let around = if region.loop_depth > 0 { "in a loop" } else { "outside loops" };
        let lines = region.location.source_line.map(|_| span(region)).unwrap_or_default();
        vec![
            region.peak_live_vgprs.into(),
            region.instructions.into(),
            position(&region.location).into(),
            around.into(),
            lines.into(),
        ]
    };
    let header = [
        ("VGPRS", Align::Right),
        ("INSTRUCTIONS", Align::Right),
        ("FROM", Align::Left),
        ("WHERE", Align::Left),
        ("SOURCE", Align::Left),
    ];
    Table::print(
        console,
        &header,
        &record.regions_over_budget.iter().map(row).collect::<Vec<_>>(),
    )?;
    console.blank_line()
}

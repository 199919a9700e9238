//! Traces as text: measured beside modelled.

use std::io::{self, Write};

use super::options::Arguments;
use super::{annotate, explain};
use crate::cli::console::Console;
use crate::cli::phrases;
use crate::cli::source_text::SourceText;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, columns, elide, or_unknown, plural};
use crate::timeline::{LoopRecord, Measured, MeasuredWait, TraceRecord};
use crate::words::measured::{self as words, CAVEAT, CHARGED};
use crate::words::place::NO_LINES;
use crate::words::sheets::{self, Rows, Sheet};
use crate::words::timing;

/// More traces than this get a row each.
const MAX_EXPLAINED_TRACES: usize = 2;
const MAX_EXPLAINED_LOOPS: usize = 3;
/// A loop with less of the trace is explained only if it is the first.
const MIN_SHARE: f64 = 0.05;
const MAX_ROWS: usize = 8;
const MAX_WAITS: usize = 4;
const MIN_TEXT_COLUMNS: usize = 22;

/// `loops` are those of `traces`, in their order.
pub(super) fn print(
    arguments: &Arguments,
    console: &mut Console<'_>,
    traces: &[TraceRecord],
    mut loops: &[LoopRecord],
) -> io::Result<()> {
    let with_loops = traces.iter().map(|trace| {
        let count = loops.iter().take_while(|record| record.kernel.file == trace.file).count();
        (trace, loops.split_off(..count).unwrap_or_default())
    });
    let traces: Vec<_> = with_loops.collect();
    if traces.len() > MAX_EXPLAINED_TRACES && !arguments.all && !arguments.annotate {
        print_overview(console, &traces)?;
    } else {
        let mut printer = Printer { arguments, console, sources: arguments.source.text() };
        traces.iter().try_for_each(|(trace, loops)| printer.trace(trace, loops))?;
        printer.sources.warn(printer.console);
        if traces.iter().any(|(trace, _)| !trace.waits.is_empty()) {
            console.paragraph(2, CHARGED)?;
        }
    }
    console.paragraph(2, CAVEAT)
}

fn print_overview(
    console: &mut Console<'_>,
    traces: &[(&TraceRecord, &[LoopRecord])],
) -> io::Result<()> {
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for (trace, loops) in traces {
        let hottest = loops.first();
        let measured = hottest.and_then(|record| words::typical_cycles(record.measured.as_ref()?));
        rows.push(vec![
            elide(&trace.file, 0, PAGE_COLUMNS).into(),
            words::target(trace).unwrap_or_default().into(),
            hottest.map_or("none", |record| &record.label).into(),
            or_unknown(measured.map(f64::round)).into(),
            or_unknown(hottest.and_then(|record| record.cycles)).into(),
            hottest.and_then(words::difference).unwrap_or_default().into(),
            words::name(trace).unwrap_or_default().into(),
        ]);
    }
    let header = [
        ("TRACE", Align::Flexible),
        ("TARGET", Align::Left),
        ("LOOP", Align::Left),
        ("MEASURED", Align::Right),
        ("MODELLED", Align::Right),
        ("ERROR", Align::Right),
        ("KERNEL", Align::Left),
    ];
    Table::print(console, &header, &rows)?;
    console.blank_line()?;
    console.paragraph(
        2,
        "The cycles of an iteration of each trace's costliest loop. Give one trace to have it explained, or --all \
         for each. --gpu names a GPU that is assumed.",
    )
}

struct Printer<'a, 'c> {
    arguments: &'a Arguments,
    console: &'a mut Console<'c>,
    sources: SourceText,
}

impl Printer<'_, '_> {
    fn trace(&mut self, trace: &TraceRecord, loops: &[LoopRecord]) -> io::Result<()> {
        self.console.heading(&words::title(trace))?;
        phrases::fields(self.console, &words::facts(trace))?;
        self.console.blank_line()?;
        let lists_all = self.arguments.all || !self.arguments.loops.is_empty();
        let mut folded = 0;
        for (at, record) in loops.iter().enumerate() {
            let Some(measured) = &record.measured else { continue };
            let matters =
                at < MAX_EXPLAINED_LOOPS && measured.share.is_none_or(|share| share >= MIN_SHARE);
            match lists_all || at == 0 || matters {
                true => self.one_loop(record, measured)?,
                false => folded += 1usize,
            }
        }
        if folded > 0 {
            let text =
                format!("{} with less of the trace not shown (--all).", plural(folded, "loop"));
            self.console.paragraph(2, &text)?;
            self.console.blank_line()?;
        }
        if self.arguments.loops.is_empty() { self.whole(trace, loops.is_empty()) } else { Ok(()) }
    }

    fn one_loop(&mut self, record: &LoopRecord, measured: &Measured) -> io::Result<()> {
        self.console.heading(&format!("Measured and modelled: {}", timing::title(record)))?;
        phrases::fields(self.console, &words::loop_facts(record, measured))?;
        self.console.blank_line()?;
        let sheet = match measured.lines.iter().any(|line| line.location.source_line.is_some()) {
            true => sheets::costs(
                record,
                measured,
                &measured.lines,
                Rows::Lines(&mut |at| self.sources.line(at)),
            ),
            false => sheets::costs(record, measured, &measured.hottest, Rows::Instructions),
        };
        self.table(&sheet, MAX_ROWS)?;
        self.waits(&measured.waits)?;
        if let Some(annotation) = &measured.annotation {
            self.listing(&sheets::costs(record, measured, annotation, Rows::Instructions))?;
        }
        if record.lower_bounds.is_some() {
            explain::print(self.console, &mut self.sources, record, self.arguments.all)?;
            annotate::print(self.console, &mut self.sources, record)?;
        }
        Ok(())
    }

    fn whole(&mut self, trace: &TraceRecord, is_all_there_is: bool) -> io::Result<()> {
        self.console.heading("Measured: the whole trace, over all waves")?;
        let has_lines = trace.lines.iter().any(|line| line.location.source_line.is_some());
        if has_lines {
            let sheet =
                sheets::totals(trace, &trace.lines, Rows::Lines(&mut |at| self.sources.line(at)));
            self.table(&sheet, MAX_ROWS)?;
        }
        if let Some(annotation) = &trace.annotation {
            self.listing(&sheets::totals(trace, annotation, Rows::Instructions))?;
        } else if !has_lines || is_all_there_is {
            self.table(&sheets::totals(trace, &trace.hottest, Rows::Instructions), MAX_ROWS)?;
        }
        if is_all_there_is {
            self.waits(&trace.waits)?;
        }
        if has_lines { Ok(()) } else { self.console.paragraph(2, NO_LINES) }
    }

    fn waits(&mut self, waits: &[MeasuredWait]) -> io::Result<()> {
        self.table(&sheets::waits(waits), MAX_WAITS)
    }

    fn table(&mut self, sheet: &Sheet, max_rows: usize) -> io::Result<()> {
        // Folding a single row would save nothing.
        let is_whole = self.arguments.all || sheet.rows.len() <= max_rows + 1;
        let (shown, rest) = sheet.rows.split_at(if is_whole { sheet.rows.len() } else { max_rows });
        if shown.is_empty() {
            return Ok(());
        }
        self.rows(sheet, shown, PAGE_COLUMNS)?;
        if !rest.is_empty() {
            self.console.paragraph(0, &format!("{} more (--all)", rest.len()))?;
        }
        self.console.blank_line()
    }

    /// An instruction is not cut to the page: its operands are the point.
    fn listing(&mut self, sheet: &Sheet) -> io::Result<()> {
        self.rows(sheet, &sheet.rows, usize::MAX)?;
        self.console.blank_line()
    }

    /// One line for each row, with its last cell cut to what is left of `page_columns`.
    fn rows(&mut self, sheet: &Sheet, rows: &[Vec<String>], page_columns: usize) -> io::Result<()> {
        let titles: Vec<_> =
            sheet.figures.iter().chain(&sheet.texts).map(|title| title.to_uppercase()).collect();
        let widest = |at: usize| {
            rows.iter().chain([&titles]).map(|row| columns(&row[at])).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..titles.len() - 1).map(widest).collect();
        let taken: usize = widths.iter().map(|width| width + 2).sum();
        let room = page_columns.saturating_sub(taken).max(MIN_TEXT_COLUMNS);
        let line = |row: &[String]| {
            let padded = row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| {
                let padding = " ".repeat(width - columns(cell));
                if at < sheet.figures.len() {
                    format!("{padding}{cell}  ")
                } else {
                    format!("{cell}{padding}  ")
                }
            });
            (padded.collect::<String>() + &elide(&row[widths.len()], room, room))
                .trim_end()
                .to_owned()
        };
        let style = self.console.style(crate::cli::console::HEADING);
        writeln!(self.console.out, "{style}{}{style:#}", line(&titles))?;
        rows.iter().try_for_each(|row| writeln!(self.console.out, "{}", line(row)))
    }
}

//! The traces among the inputs, as the page draws them.

use std::collections::BTreeSet;
use std::io;

use serde::Serialize;

use super::ReportOptions;
use super::html::packed;
use crate::sources::Location;
use crate::timeline::{LoopRecord, Measured, Sorted, TimelineOptions, TraceRecord, Traces};
use crate::words::place::place;
use crate::words::sheets::{self, Rows, Sheet};
use crate::words::source_text::SourceText;
use crate::words::text::printable;
use crate::words::{Facts, measured, timing};

const MAX_LOOPS: usize = 8;
const MAX_SHEET_ROWS: usize = 20_000;

#[derive(Serialize)]
pub(super) struct List {
    /// The first traces.
    pub items: Vec<Item>,
    pub count: usize,
    remarks: [&'static str; 2],
}

#[derive(Serialize)]
pub(super) struct Item {
    title: String,
    file: String,
    /// A [`Page`].
    packed: String,
}

#[derive(Serialize)]
struct Page {
    facts: Facts,
    loops: Vec<Section>,
    loop_count: usize,
    whole: Section,
}

/// A loop, or all of a trace.
#[derive(Default, Serialize)]
struct Section {
    title: String,
    facts: Facts,
    /// `None` without line information.
    lines: Option<Sheet>,
    hottest: Sheet,
    waits: Sheet,
    /// `None` if there are too many.
    instructions: Option<Sheet>,
    model: Facts,
    advice: Sheet,
}

/// Reads the traces, and packs each at once, so that only one is ever held.
pub(super) fn gather(
    inputs: &Sorted,
    options: &ReportOptions,
    sources: &mut SourceText,
    quoted_files: &mut BTreeSet<String>,
) -> io::Result<(List, Traces)> {
    let (scan, frames) = (options.check.scan.clone(), options.check.frames);
    let timeline = TimelineOptions { scan, frames, annotate: true, ..TimelineOptions::default() };
    let mut source = |at: &Location| {
        let text = sources.line(at)?;
        quoted_files.extend(at.source_file.as_deref().map(|file| printable(file).into()));
        Some(text)
    };
    let (mut items, mut count) = (Vec::new(), 0);
    let traces = Traces::read(inputs, &timeline, |trace, loops| {
        count += 1;
        if items.len() < options.max_kernels_with_code.max(1) {
            items.push(item(&trace, &loops, &mut source));
        }
    });
    let items = items.into_iter().collect::<io::Result<_>>()?;
    Ok((List { items, count, remarks: [measured::CHARGED, measured::CAVEAT] }, traces))
}

type Source<'a> = &'a mut dyn FnMut(&Location) -> Option<String>;

fn shown(facts: Facts) -> Facts {
    facts.into_iter().map(|(label, text)| (label, printable(&text).into())).collect()
}

fn fitting<T>(annotation: &Option<Vec<T>>) -> Option<&[T]> {
    annotation.as_deref().filter(|all| all.len() <= MAX_SHEET_ROWS)
}

fn item(trace: &TraceRecord, loops: &[LoopRecord], source: Source<'_>) -> io::Result<Item> {
    let has_lines = trace.lines.iter().any(|line| line.location.source_line.is_some());
    let whole = Section {
        lines: has_lines.then(|| sheets::totals(trace, &trace.lines, Rows::Lines(source))),
        hottest: sheets::totals(trace, &trace.hottest, Rows::Instructions),
        waits: sheets::waits(&trace.waits),
        instructions: fitting(&trace.annotation)
            .map(|all| sheets::totals(trace, all, Rows::Instructions)),
        ..Section::default()
    };
    let section = |record: &LoopRecord| Some(of_loop(record, record.measured.as_ref()?, source));
    let page = Page {
        facts: shown(measured::facts(trace)),
        loops: loops.iter().take(MAX_LOOPS).filter_map(section).collect(),
        loop_count: loops.len(),
        whole,
    };
    Ok(Item {
        title: measured::title(trace),
        file: printable(&trace.file).into(),
        packed: packed(&page)?,
    })
}

fn of_loop(record: &LoopRecord, measured: &Measured, source: Source<'_>) -> Section {
    let has_lines = measured.lines.iter().any(|line| line.location.source_line.is_some());
    let advice = record.advice.iter().map(|advice| {
        let cycles = advice.cycles.map(|cycles| cycles.to_string()).unwrap_or_default();
        vec![cycles, place(&advice.location), advice.message.clone()]
    });
    Section {
        title: timing::title(record),
        facts: shown(measured::loop_facts(record, measured)),
        lines: has_lines
            .then(|| sheets::costs(record, measured, &measured.lines, Rows::Lines(source))),
        hottest: sheets::costs(record, measured, &measured.hottest, Rows::Instructions),
        waits: sheets::waits(&measured.waits),
        instructions: fitting(&measured.annotation)
            .map(|all| sheets::costs(record, measured, all, Rows::Instructions)),
        model: if record.lower_bounds.is_some() {
            shown(timing::facts(record))
        } else {
            Facts::new()
        },
        advice: Sheet {
            figures: vec!["At stake"],
            texts: vec!["At", "What to try"],
            rows: advice.collect(),
        },
    }
}

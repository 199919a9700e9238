//! The traces among the inputs, as the page draws them.

use std::collections::BTreeSet;
use std::io;

use gfxlens_target::{Gpu, TargetId};
use serde::Serialize;

use super::ReportOptions;
use super::html::packed;
use crate::name::TracedNames;
use crate::scan::KernelRecord;
use crate::sources::Location;
use crate::timeline::{
    GpuSource, LoopRecord, Measured, Sorted, TimelineOptions, TraceRecord, Traces,
};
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
    /// The rows of the table whose kernels have its name and GPU.
    rows: Vec<usize>,
    loops: Vec<Comparison>,
    /// A [`Page`].
    packed: String,
    #[serde(skip)]
    name: Option<String>,
    /// `None` if the trace does not say.
    #[serde(skip)]
    gpu: Option<&'static Gpu>,
}

/// The cycles of one iteration of a loop, for the page of its kernel.
#[derive(Serialize)]
struct Comparison {
    title: String,
    measured: Option<f64>,
    modelled: Option<u64>,
    difference: Option<String>,
}

impl List {
    /// Finds the kernels of each trace among `kernels`, which are the rows of the table.
    pub fn link<'a>(&mut self, kernels: impl Iterator<Item = &'a KernelRecord>) {
        if self.items.is_empty() {
            return;
        }
        let names = self.items.iter().map(|item| item.name.as_deref().unwrap_or_default());
        let names = TracedNames::new(names);
        for (row, kernel) in kernels.enumerate() {
            for at in names.of(&kernel.name) {
                let item = &mut self.items[at];
                if item.gpu.is_none_or(|gpu| kernel.modelled_gpu == Some(gpu)) {
                    item.rows.push(row);
                }
            }
        }
    }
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
    let comparison = |record: &LoopRecord| {
        Some(Comparison {
            title: printable(&timing::title(record)).into(),
            measured: measured::typical_cycles(record.measured.as_ref()?).map(f64::round),
            modelled: record.cycles,
            difference: measured::difference(record),
        })
    };
    let own = loops.iter().filter(|record| Some(&*record.kernel.name) == trace.name.as_deref());
    let target = trace.target.as_deref().filter(|_| trace.gpu_source != Some(GpuSource::Assumed));
    Ok(Item {
        rows: Vec::new(),
        loops: own.take(MAX_LOOPS).filter_map(comparison).collect(),
        name: trace.name.clone(),
        gpu: target
            .and_then(|target| TargetId::from_user_input(target).ok())
            .map(|target| target.gpu()),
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

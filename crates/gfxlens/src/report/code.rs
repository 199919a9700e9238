//! The code of a kernel for the report: its pressure, its source lines and its loops.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::findings;
use super::html::packed;
use super::kernels::key;
use crate::timeline::timeline_with;
use crate::words::Facts;
use crate::words::place::{NO_LINES, place, position};
use crate::words::pressure;
use crate::words::source_text::SourceText;
use crate::words::text::{elide, printable};
use crate::words::timing;
use crate::{
    CheckOptions, Input, KernelRecord, Location, LoopRecord, Notices, RegsOptions, RegsRecord,
    ScanOptions, TimelineOptions,
};

/// Of the packed code, for each kernel that was asked for. One long kernel may use the share of many.
const BYTES_FOR_A_KERNEL: usize = 50_000;
const MIN_BYTES: usize = 5_000_000;
const MAX_INSTRUCTIONS: usize = 100_000;
const MAX_LOOPS: usize = 8;
/// A gap of this many lines between two that have code is shown too.
const MAX_GAP_LINES: u32 = 6;
const MAX_TEXT_COLUMNS: usize = 300;

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Code {
    Held { packed: String, matrix_efficiency: Option<f64>, matrix_percent: Option<String> },
    Absent { reason: String },
}

/// Instructions and lines are referred to by their places in the lists.
#[derive(Serialize)]
struct Detail {
    facts: Facts,
    budget_vgprs: Option<u32>,
    peak: Option<usize>,
    /// The position, text, live VGPRs, AGPRs and SGPRs, loop depth and line.
    instructions: Vec<(String, String, [u32; 4], Option<usize>)>,
    /// The file, number and text.
    lines: Vec<(String, u32, Option<String>)>,
    remark: Option<&'static str>,
    looks_for_source: bool,
    holders: Vec<Holder>,
    loops: Vec<Loop>,
    loop_count: usize,
    has_timing_model: bool,
    findings: Vec<findings::Item>,
}

/// The VGPRs; their origin, kinds and names; the instruction and the line that made them.
type Holder = (u32, [String; 3], Option<usize>, Option<usize>);

#[derive(Serialize)]
struct Loop {
    title: String,
    facts: Facts,
    cycles: Option<u64>,
    clocks_per_step: Option<u32>,
    /// The cause, its cycles and its meaning.
    causes: Vec<(&'static str, u64, &'static str)>,
    /// Cycles, two texts, and the instruction.
    stalls_by_line: Vec<(u64, [String; 2], Option<usize>)>,
    advice: Vec<(Option<u64>, [String; 2], Option<usize>)>,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Event {
    instruction: Option<usize>,
    cycle: Option<u64>,
    stalls: Vec<(&'static str, u64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix_cycles: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<&'static str>,
}

fn text(text: &str) -> String {
    elide(&printable(&text.replace('\t', "    ")), MAX_TEXT_COLUMNS, MAX_TEXT_COLUMNS).into()
}

/// The code of those of `wanted` that fit, the first ones first, and what the readings met.
pub(super) fn gather(
    inputs: &[Input],
    wanted: Vec<&KernelRecord>,
    options: &CheckOptions,
    has_source: bool,
) -> io::Result<(HashMap<u64, Code>, Vec<Notices>)> {
    if wanted.is_empty() {
        return Ok(Default::default());
    }
    let absent = |reason: &str| Code::Absent { reason: reason.into() };
    let keys: Vec<u64> = wanted.iter().map(|kernel| key(kernel.identity())).collect();
    let mut loops: HashMap<u64, (Vec<LoopRecord>, bool)> =
        keys.iter().map(|&key| (key, Default::default())).collect();
    let only = wanted.iter().map(|kernel| (kernel.target.clone(), kernel.name.clone())).collect();
    let (scan, frames) = (ScanOptions { only, ..options.scan.clone() }, options.frames);

    let timed =
        TimelineOptions { scan: scan.clone(), frames, annotate: true, ..Default::default() };
    let timed = timeline_with(inputs, &timed, crate::functions::Walk::Kernels, |found, earlier| {
        earlier.clear();
        if let Some(own) = loops.get_mut(&key(found.kernel.identity())) {
            *own = (found.loops.clone(), found.unmodelled_gpu.is_none());
            crate::timeline::sort(&mut own.0);
        }
    });

    let mut findings =
        findings::by_kernel(inputs, &CheckOptions { scan: scan.clone(), ..options.clone() });
    let (mut codes, mut sources) = (HashMap::default(), SourceText::default());
    let read = crate::regs(inputs, &RegsOptions { scan, frames, annotate: true }, |record| {
        let key = key(record.kernel.identity());
        let Some((loops, has_timing_model)) = loops.remove(&key) else { return Ok(()) };
        let code = if record.peak_live_vgprs.is_none() {
            absent("Not all of its code could be read; see what was skipped.")
        } else if record.instructions > Some(MAX_INSTRUCTIONS) {
            absent(&format!("It has more than {MAX_INSTRUCTIONS} instructions."))
        } else {
            let sources = has_source.then_some(&mut sources);
            let mut detail = Detail::new(&record, &loops, has_timing_model, sources);
            detail.findings = findings.remove(&key).unwrap_or_default();
            let hottest = loops.first().filter(|each| each.matrix_instructions > 0);
            let matrix_efficiency = hottest.and_then(|each| each.matrix_efficiency);
            let matrix_percent = matrix_efficiency.map(timing::percent);
            Code::Held { packed: packed(&detail)?, matrix_efficiency, matrix_percent }
        };
        codes.insert(key, code);
        io::Result::Ok(())
    })?;

    let mut room_bytes = MIN_BYTES.max(BYTES_FOR_A_KERNEL * keys.len());
    for key in keys {
        let code = codes.entry(key).or_insert_with(|| absent("Its code could not be read."));
        if let Code::Held { packed, .. } = code {
            match room_bytes.checked_sub(packed.len()) {
                Some(left) => room_bytes = left,
                None => *code = absent("The code of other kernels has filled the page."),
            }
        }
    }
    Ok((codes, vec![timed.summary.scan.notices, read.notices]))
}

type Line = (Arc<str>, u32);

fn line_of(location: &Location) -> Option<Line> {
    location.source_file.clone().zip(location.source_line)
}

/// The lines to show, those of the file with the most instructions first.
fn shown_lines<'a>(locations: impl Iterator<Item = &'a Location>) -> Vec<Line> {
    let mut files: BTreeMap<Arc<str>, (usize, BTreeSet<u32>)> = BTreeMap::new();
    for (file, line) in locations.filter_map(line_of) {
        let (count, lines) = files.entry(file).or_default();
        *count += 1;
        lines.insert(line);
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
    let mut shown = Vec::new();
    for (file, (_, lines)) in files {
        let mut previous = None;
        for line in lines {
            let near = previous.replace(line).filter(|above| line - above <= MAX_GAP_LINES + 1);
            shown
                .extend((near.map_or(line, |above| above + 1)..=line).map(|at| (file.clone(), at)));
        }
    }
    shown
}

impl Detail {
    fn new(
        record: &RegsRecord,
        loops: &[LoopRecord],
        has_timing_model: bool,
        mut sources: Option<&mut SourceText>,
    ) -> Self {
        let annotation = record.annotation.as_deref().unwrap_or_default();
        let spots: HashMap<_, usize> =
            annotation.iter().map(|each| each.location.spot()).zip(0..).collect();
        let instruction = |location: &Location| spots.get(&location.spot()).copied();
        let lines = shown_lines(annotation.iter().map(|each| &each.location));
        let places: HashMap<&Line, usize> = lines.iter().zip(0..).collect();
        let line = |location: &Location| places.get(&line_of(location)?).copied();

        let instructions = annotation.iter().map(|each| {
            let counts = [each.live_vgprs, each.live_agprs, each.live_sgprs, each.loop_depth];
            let spelling = text(&each.text.replace('\t', " "));
            (position(&each.location), spelling, counts, line(&each.location))
        });
        let holders = record.holders.iter().map(|holder| {
            let kinds = pressure::kinds(std::slice::from_ref(holder));
            let texts = [pressure::origin(holder), kinds, holder.registers.join(" ")];
            (holder.vgprs, texts, instruction(&holder.location), line(&holder.location))
        });
        let looks_for_source = sources.is_some();
        let with_text = |(file, line): &Line| {
            let written = sources.as_mut().and_then(|sources| sources.as_written(file, *line));
            (text(file), *line, written.map(text))
        };
        Self {
            facts: pressure::facts(record),
            budget_vgprs: record.budget_vgprs,
            peak: record.peak.as_ref().and_then(instruction),
            instructions: instructions.collect(),
            holders: holders.collect(),
            lines: lines.iter().map(with_text).collect(),
            looks_for_source,
            remark: lines.is_empty().then_some(NO_LINES),
            loops: loops.iter().take(MAX_LOOPS).map(|each| Loop::new(each, &instruction)).collect(),
            loop_count: loops.len(),
            has_timing_model,
            findings: Vec::new(),
        }
    }
}

impl Loop {
    fn new(record: &LoopRecord, instruction: &dyn Fn(&Location) -> Option<usize>) -> Self {
        let stalls = record.stalls.unwrap_or_default().ranked().into_iter();
        let stalls_by_line = record.stalls_by_line.iter().map(|line| {
            let texts = [place(&line.location), timing::causes(line.stalls, usize::MAX)];
            (line.stall_cycles, texts, instruction(&line.location))
        });
        let advice = record.advice.iter().map(|advice| {
            let texts = [place(&advice.location), advice.message.clone()];
            (advice.cycles, texts, instruction(&advice.location))
        });
        let events = record.annotation.iter().flatten().map(|timed| Event {
            instruction: instruction(&timed.location),
            cycle: timed.cycle,
            stalls: timed.stalls.unwrap_or_default().ranked(),
            matrix_cycles: timed.matrix_cycles,
            window: timed.window,
        });
        Self {
            title: text(&timing::title(record)),
            facts: timing::facts(record),
            cycles: record.cycles,
            clocks_per_step: record.clocks_per_step,
            causes: stalls.map(|(cause, cycles)| (cause, cycles, timing::meaning(cause))).collect(),
            stalls_by_line: stalls_by_line.collect(),
            advice: advice.collect(),
            events: events.collect(),
        }
    }
}

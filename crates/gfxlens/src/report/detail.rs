//! The code of one kernel, as the page draws it: its pressure, its source lines and its loops.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use serde::Serialize;

use super::findings;
use super::html::as_list;
use crate::regs::RegsRecord;
use crate::sources::Location;
use crate::timeline::{LoopRecord, Stalls, UnitCycles};
use crate::words::place::{NO_LINES, place, position};
use crate::words::source_text::SourceText;
use crate::words::text::{elide, is_plain_ascii, printable};
use crate::words::{Facts, pressure, timing, units};

const MAX_LOOPS: usize = 8;
/// A gap of this many lines between two that have code is shown too.
const MAX_GAP_LINES: u32 = 6;
const MAX_TEXT_COLUMNS: usize = 300;

/// Instructions and lines are referred to by their places in the lists.
#[derive(Serialize)]
pub(super) struct Detail<'a> {
    facts: Facts,
    budget_vgprs: Option<u32>,
    peak: Option<usize>,
    /// Such as `line 12` or `0x1a00`. The others follow from their steps, which pack far better.
    first_position: Option<String>,
    instructions: Vec<Instruction<'a>>,
    lines: Vec<Line>,
    remark: Option<&'static str>,
    looks_for_source: bool,
    holders: Vec<Holder>,
    loops: Vec<Loop>,
    loop_count: usize,
    has_timing_model: bool,
    findings: Vec<findings::Item>,
    #[serde(flatten)]
    pub guidance: super::advice::Guidance,
}

#[derive(Serialize)]
struct Loop {
    /// Each unit with its cycles of work.
    busy: Vec<(&'static str, u64)>,
    limit: Option<String>,
    /// It names the loop in a link.
    label: String,
    title: String,
    facts: Facts,
    cycles: Option<u64>,
    clocks_per_step: Option<u32>,
    waves_per_simd: Option<f64>,
    causes: Vec<Cause>,
    stalls_by_line: Vec<Cost>,
    advice: Vec<Cost>,
    events: Vec<Event>,
    /// What the waves of one SIMD issue in the time of an iteration. Empty if it has only one.
    issued: Vec<Issued>,
}

as_list! {
    struct Issued {
        wave: usize,
        /// Its place among the loop's events.
        event: usize,
        /// Those since the one before it in the list.
        cycles_later: u64,
        issue_cycles: u64,
        stall_cause: Option<&'static str>,
    }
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

as_list! {
    struct Instruction<'a> {
        /// Lines or bytes since the instruction before it.
        step: u64,
        text: Cow<'a, str>,
        live: Live,
        line: Option<usize>,
    }
}

as_list! {
    /// After an instruction.
    struct Live {
        vgprs: u32,
        agprs: u32,
        sgprs: u32,
        loop_depth: u32,
    }
}

as_list! {
    struct Line {
        file: String,
        number: u32,
        text: Option<String>,
    }
}

as_list! {
    /// The instruction and the line are those that made its registers.
    struct Holder {
        vgprs: u32,
        texts: HolderTexts,
        instruction: Option<usize>,
        line: Option<usize>,
    }
}

as_list! {
    struct HolderTexts {
        origin: String,
        kinds: String,
        registers: String,
    }
}

as_list! {
    struct Cause {
        name: &'static str,
        cycles: u64,
        meaning: &'static str,
    }
}

as_list! {
    /// A row of the stalls or of the advice.
    struct Cost {
        cycles: Option<u64>,
        texts: CostTexts,
        instruction: Option<usize>,
    }
}

as_list! {
    struct CostTexts {
        place: String,
        remark: String,
    }
}

/// `text` as one bounded line, with `tab` for each tab.
fn shown<'a>(text: &'a str, tab: &str) -> Cow<'a, str> {
    if text.len() <= MAX_TEXT_COLUMNS && is_plain_ascii(text) {
        return text.into();
    }
    let text = text.replace('\t', tab);
    elide(&printable(&text), MAX_TEXT_COLUMNS, MAX_TEXT_COLUMNS).into_owned().into()
}

fn text(text: &str) -> String {
    shown(text, "    ").into()
}

/// The line in a listing, or the address. It rises along a function.
fn offset(location: &Location) -> Option<u64> {
    location.address.or(location.listing_line.map(|line| line as u64))
}

type SourceLine = (Arc<str>, u32);

fn line_of(location: &Location) -> Option<SourceLine> {
    location.source_file.clone().zip(location.source_line)
}

/// The lines to show, those of the file with the most instructions first.
fn shown_lines<'a>(locations: impl Iterator<Item = &'a Location>) -> Vec<SourceLine> {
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

impl<'a> Detail<'a> {
    pub fn new(
        record: &'a RegsRecord,
        loops: &[LoopRecord],
        has_timing_model: bool,
        findings: Vec<findings::Item>,
        sources: &Mutex<SourceText>,
    ) -> Self {
        let annotation = record.annotation.as_deref().unwrap_or_default();
        debug_assert!(annotation.is_sorted_by_key(|each| offset(&each.location)));
        let instruction = |location: &Location| {
            annotation.binary_search_by_key(&offset(location), |each| offset(&each.location)).ok()
        };
        let lines = shown_lines(annotation.iter().map(|each| &each.location));
        let places: HashMap<&SourceLine, usize> = lines.iter().zip(0..).collect();
        let line = |location: &Location| places.get(&line_of(location)?).copied();

        let mut previous = None;
        let mut step = |location: &Location| {
            let offset = offset(location).unwrap_or(0);
            offset.wrapping_sub(previous.replace(offset).unwrap_or(offset))
        };
        let instructions = annotation.iter().map(|each| Instruction {
            step: step(&each.location),
            text: shown(&each.text, " "),
            live: Live {
                vgprs: each.live_vgprs,
                agprs: each.live_agprs,
                sgprs: each.live_sgprs,
                loop_depth: each.loop_depth,
            },
            line: line(&each.location),
        });
        let holders = record.holders.iter().map(|holder| Holder {
            vgprs: holder.vgprs,
            texts: HolderTexts {
                origin: pressure::origin(holder),
                kinds: pressure::kinds(std::slice::from_ref(holder)),
                registers: holder.registers.join(" "),
            },
            instruction: instruction(&holder.location),
            line: line(&holder.location),
        });
        let lock = || sources.lock().unwrap_or_else(PoisonError::into_inner);
        let looks_for_source = lock().is_wanted();
        let files: HashMap<_, _> = (annotation.iter().map(|each| &each.location))
            .filter_map(|location| Some((location.source_file.as_ref()?, location)))
            .collect();
        let with_text = |(file, number): &SourceLine| {
            let written = files.get(file).and_then(|at| lock().as_written(at, *number).map(text));
            Line { file: text(file), number: *number, text: written }
        };
        Self {
            facts: pressure::facts(record),
            budget_vgprs: record.budget_vgprs,
            peak: record.peak.as_ref().and_then(instruction),
            first_position: annotation.first().map(|first| position(&first.location)),
            instructions: instructions.collect(),
            holders: holders.collect(),
            lines: lines.iter().map(with_text).collect(),
            looks_for_source,
            remark: lines.is_empty().then_some(NO_LINES),
            loops: loops.iter().take(MAX_LOOPS).map(|each| Loop::new(each, &instruction)).collect(),
            loop_count: loops.len(),
            has_timing_model,
            findings,
            guidance: Default::default(),
        }
    }

    /// The source files of which it has text.
    pub fn quoted_files(&self) -> BTreeSet<String> {
        self.lines.iter().filter(|line| line.text.is_some()).map(|line| line.file.clone()).collect()
    }
}

impl Loop {
    fn new(record: &LoopRecord, instruction: &dyn Fn(&Location) -> Option<usize>) -> Self {
        let stalls = record.stalls.unwrap_or_default().ranked().into_iter();
        let cost = |cycles, location: &Location, remark| Cost {
            cycles,
            texts: CostTexts { place: place(location), remark },
            instruction: instruction(location),
        };
        let stalls_by_line = record.stalls_by_line.iter().map(|line| {
            cost(Some(line.stall_cycles), &line.location, timing::causes(line.stalls, usize::MAX))
        });
        let advice = (record.advice.iter())
            .map(|advice| cost(advice.cycles, &advice.location, advice.message.clone()));
        let events = record.annotation.iter().flatten().map(|timed| Event {
            instruction: instruction(&timed.location),
            cycle: timed.cycle,
            stalls: timed.stalls.unwrap_or_default().ranked(),
            matrix_cycles: timed.matrix_cycles,
            window: timed.window,
        });
        let mut previous = 0;
        let issued = record.issued.iter().map(|each| Issued {
            wave: each.wave,
            event: each.at,
            cycles_later: each.clock - std::mem::replace(&mut previous, each.clock),
            issue_cycles: each.clocks,
            stall_cause: each.cause.map(Stalls::name_of),
        });
        Self {
            issued: issued.collect(),
            busy: (record.unit_cycles.iter().flat_map(UnitCycles::ranked))
                .map(|(unit, cycles)| (units::short_name(unit), cycles))
                .collect(),
            limit: units::limit(record),
            label: text(&record.label),
            title: text(&timing::title(record)),
            facts: timing::facts(record),
            cycles: record.cycles,
            clocks_per_step: record.clocks_per_step,
            waves_per_simd: record.modelled_waves_per_simd,
            causes: stalls
                .map(|(name, cycles)| Cause { name, cycles, meaning: timing::meaning(name) })
                .collect(),
            stalls_by_line: stalls_by_line.collect(),
            advice: advice.collect(),
            events: events.collect(),
        }
    }
}

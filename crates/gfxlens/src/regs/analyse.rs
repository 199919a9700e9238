//! From a kernel's liveness to its record.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gfxlens_analysis::liveness::{self, Counts, HolderKind, Liveness};

use gfxlens_isa::{File, Flow, Frame, Function, IdVec, Ids, InstId, LoopId, Reader, Register};
use gfxlens_target::{AgprFile, Gpu};

use super::{Holder, LiveInstruction, RegsOptions, RegsRecord, Span, SpillCode, Spills};
use crate::functions::{self, Refusal};
use crate::sources::Sources;

/// Pressure swings around a budget, so stretches with no more than this between them are one.
const MAX_GAP_INSTRUCTIONS: usize = 32;

/// Fills in `record`, or says why not.
pub(crate) fn analyse(
    reader: &Reader<'_>,
    function: &Function,
    gpu: &Gpu,
    options: &RegsOptions,
    record: &mut RegsRecord,
) -> Result<(), Refusal> {
    record.instructions = Some(function.instructions.len());
    record.undecoded = Some(function.gaps.len());
    functions::require_whole(&function.gaps)?;

    let liveness = Liveness::new(function);
    let counts = liveness.counts();
    let is_separate = gpu.agpr_file() == AgprFile::Separate;

    let mut depths: IdVec<LoopId, u32> = IdVec::default();
    for found in &function.loops {
        let depth = found.parent.map_or(0, |parent| depths[parent]) + 1;
        depths.push(depth);
    }
    let mut loop_of = IdVec::filled(None, function.instructions.len());
    for block in &function.blocks {
        loop_of[block.instructions.start..block.instructions.end].fill(block.innermost_loop);
    }
    let sources = Sources::new(reader, function, options.frames);
    let pressure = Pressure {
        function,
        live: counts.iter().map(|&live| total(live, is_separate)).collect(),
        loop_of,
        depths,
        sources,
    };

    let peak = pressure.peak(counts.ids());
    record.peak_live_vgprs = Some(peak.map_or(0, |at| pressure.live[at]));
    record.agprs_at_peak = Some(peak.map_or(0, |at| counts[at].agprs.into()));
    record.peak_live_sgprs = Some(counts.iter().map(|live| live.sgprs.into()).max().unwrap_or(0));
    record.has_calls = Some(function.flows.contains(&Flow::Call));
    if let Some(at) = peak {
        let mut holders = liveness.holders(at);
        // With two files, the fuller one decides.
        let fuller = if counts[at].agprs > counts[at].vgprs { File::Agpr } else { File::Vgpr };
        holders.retain(|holder| !is_separate || holder.register.file == fuller);
        record.holders = pressure.group(&holders);
        record.peak = Some(pressure.sources.location(at, pressure.nearest_frame(at)));
        record.peak_loop = function.loop_of(at).map(LoopId::index);
    }
    record.regions_over_budget =
        record.budget_vgprs.map(|budget| pressure.regions_over(budget)).unwrap_or_default();
    record.loops = pressure.loops();
    count_spill_code(&pressure, record);
    record.spills = Spills::of(function, &record.kernel, &pressure.sources);
    record.annotation = options.annotate.then(|| {
        let annotated = |(at, live): (InstId, &Counts)| LiveInstruction {
            location: pressure.sources.location(at, pressure.sources.frame(at)),
            text: reader.spelling(function, at).into_owned(),
            live_vgprs: pressure.live[at],
            live_agprs: live.agprs.into(),
            live_sgprs: live.sgprs.into(),
            loop_depth: pressure.depth(at),
        };
        counts.entries().map(annotated).collect()
    });
    pressure.sources.finish()
}

/// The VGPRs and AGPRs together. If they are two files, the fuller one counts.
pub(super) fn total(live: Counts, is_separate: bool) -> u32 {
    u32::from(if is_separate { live.vgprs.max(live.agprs) } else { live.vgprs + live.agprs })
}

/// The most VGPRs that are live at once in a function without gaps.
pub(crate) fn peak_live_vgprs(function: &Function, gpu: &Gpu) -> u32 {
    let is_separate = gpu.agpr_file() == AgprFile::Separate;
    Liveness::new(function).counts().iter().map(|&live| total(live, is_separate)).max().unwrap_or(0)
}

struct Pressure<'a> {
    function: &'a Function,
    live: IdVec<InstId, u32>,
    /// The innermost loop. The function would search its blocks for each instruction.
    loop_of: IdVec<InstId, Option<LoopId>>,
    depths: IdVec<LoopId, u32>,
    sources: Sources<'a>,
}

impl Pressure<'_> {
    fn depth(&self, at: InstId) -> u32 {
        self.loop_of[at].map_or(0, |index| self.depths[index])
    }

    /// Of equal peaks, the first in the deepest loop.
    fn peak(&self, instructions: impl Iterator<Item = InstId> + Clone) -> Option<InstId> {
        let most = instructions.clone().map(|at| self.live[at]).max()?;
        instructions
            .filter(|&at| self.live[at] == most)
            .max_by_key(|&at| (self.depth(at), Reverse(at)))
    }

    /// The line of an instruction or, since moves often have none, of one close before it.
    fn nearest_frame(&self, at: InstId) -> Option<Frame> {
        at.saturating_sub(MAX_GAP_INSTRUCTIONS)
            .until(at + 1)
            .rev()
            .find_map(|at| self.sources.frame(at))
    }

    fn span(&self, instructions: impl Iterator<Item = InstId> + Clone) -> Option<Span> {
        let peak = self.peak(instructions.clone())?;
        let (first, last_source_line) = self.sources.line_range(instructions.clone()).unzip();
        Some(Span {
            location: self.sources.location(instructions.clone().next()?, first),
            last_source_line,
            instructions: instructions.count(),
            peak_live_vgprs: self.live[peak],
            loop_depth: self.depth(peak),
        })
    }

    fn loops(&self) -> Vec<Span> {
        let mut bodies: IdVec<LoopId, Vec<Ids<InstId>>> =
            IdVec::filled(Vec::new(), self.function.loops.len());
        for block in &self.function.blocks {
            let around = std::iter::successors(block.innermost_loop, |&index| {
                self.function.loops[index].parent
            });
            around.for_each(|index| bodies[index].push(block.instructions.clone()));
        }
        let span = |(body, &loop_depth): (&Vec<_>, _)| {
            Some(Span { loop_depth, ..self.span(body.iter().cloned().flatten())? })
        };
        bodies.iter().zip(&self.depths).filter_map(span).collect()
    }

    fn regions_over(&self, budget: u32) -> Vec<Span> {
        let mut regions: Vec<Ids<InstId>> = Vec::new();
        let in_same_loop = |a: InstId, b: InstId| self.loop_of[a] == self.loop_of[b];
        for at in self.live.ids().filter(|&at| self.live[at] > budget) {
            match regions.last_mut() {
                Some(last)
                    if at - last.end <= MAX_GAP_INSTRUCTIONS && in_same_loop(at, last.start) =>
                {
                    last.end = at + 1
                }
                _ => regions.push(at.until(at + 1)),
            }
        }
        regions.into_iter().filter_map(|region| self.span(region)).collect()
    }

    /// Groups by source line and, where there is none, by mnemonic.
    fn group(&self, holders: &[liveness::Holder]) -> Vec<Holder> {
        let mnemonic = |holder: &liveness::Holder| {
            holder.writer.map(|at| self.function.instructions[at].opcode.stem())
        };
        let mut groups: BTreeMap<_, Vec<&liveness::Holder>> = BTreeMap::new();
        for holder in holders {
            let made_at = holder.writer.and_then(|at| self.sources.frame(at));
            let used_at = || holder.writer.and(holder.reader).and_then(|at| self.sources.frame(at));
            let key = match made_at
                .map(|frame| (frame, false))
                .or_else(|| used_at().map(|frame| (frame, true)))
            {
                Some((frame, is_line_of_use)) => (Some(frame), is_line_of_use, None),
                None => (None, false, mnemonic(holder)),
            };
            groups.entry(key).or_default().push(holder);
        }
        let row = |((frame, is_line_of_use, _), members): ((_, _, _), Vec<&liveness::Holder>)| {
            let count = |kind| members.iter().filter(|holder| holder.kind == kind).count() as u32;
            let mut mnemonics: Vec<_> =
                members.iter().filter_map(|holder| mnemonic(holder)).collect();
            mnemonics.sort_unstable();
            let first_writer = members.iter().filter_map(|holder| holder.writer).min();
            Holder {
                location: first_writer
                    .map(|at| self.sources.location(at, frame))
                    .unwrap_or_default(),
                is_line_of_use,
                instruction: mnemonics
                    .chunk_by(|a, b| a == b)
                    .max_by_key(|run| run.len())
                    .map(|run| run[0]),
                vgprs: members.len() as u32,
                loop_invariants: count(HolderKind::LoopInvariant),
                accumulators: count(HolderKind::Accumulator),
                loads_in_flight: count(HolderKind::LoadInFlight),
                others: count(HolderKind::Other),
                registers: runs(members.iter().map(|holder| holder.register).collect()),
            }
        };
        let mut rows: Vec<Holder> = groups.into_iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.vgprs));
        rows
    }
}

/// `v4 v5 v9` as `v[4:5] v9`.
fn runs(registers: Vec<Register>) -> Vec<String> {
    let neighbours = registers.chunk_by(|a, b| a.file == b.file && a.first + 1 == b.first);
    let name =
        |run: &[Register]| Register::new(run[0].file, run[0].first, run.len() as u8).to_string();
    neighbours.flat_map(|run| run.chunks(u8::MAX.into())).map(name).collect()
}

fn count_spill_code(pressure: &Pressure<'_>, record: &mut RegsRecord) {
    let (mut inside, mut outside) = (SpillCode::default(), SpillCode::default());
    for (at, kind) in functions::spill_code(pressure.function, &record.kernel) {
        let code = if pressure.loop_of[at].is_some() { &mut inside } else { &mut outside };
        code.count(kind);
    }
    (record.in_loops, record.outside_loops) = (Some(inside), Some(outside));
}

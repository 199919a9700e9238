//! `timeline`: how long does each loop take, which unit limits it, and why?

mod advice;
mod analyse;
mod options;
mod record;
mod stalls;
mod timed;
mod trace;
mod units;
mod waves;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

pub(crate) use gfxlens_analysis::timeline::unit::Cache;
use gfxlens_machine::{Machine, Silicon};

use gfxlens_object::Kernel;
use gfxlens_target::Gpu;
use serde::Serialize;

use crate::functions::{Walk, analyse_each};
use crate::memory::{self, LazySurvey};
use crate::notice::{Completeness, Notice, NoticeKind, Omission};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanSummary, scan_modules};
pub(crate) use analyse::{Subject, analyse, analyse_paths, clocks_among, cycles};
pub use options::{Counters, MAX_STAGGER, MemoryConstants, MemorySet, TimelineOptions};
pub use record::{
    Advice, AdviceKind, BlockOnPath, LineCycles, LineStalls, LoopRecord, LowerBounds, MatrixGap,
    Slots, Stalls, TimedInstruction,
};
pub use trace::{Basis, GpuSource, Measured, MeasuredCost, MeasuredWait, TraceRecord, TraceTotals};
pub(crate) use trace::{Sorted, Traces};
pub use units::{Evidence, ExecutionUnit, UnitCycles};
pub(crate) use waves::all_residents;
pub use waves::{ModelledWaves, WavesSource};

/// What every output says of itself.
const CAVEAT: &str = "a model of a compute unit, not a measurement";

/// The same, if no loop was modelled with more than one wave.
pub(crate) const CAVEAT_FOR_ONE_WAVE: &str = "a model of one wave, not a measurement";

/// The loops of the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimelineReport {
    /// Those of traces, the costliest of each first. Then the others: the most matrix cycles first, then
    /// the most cycles.
    pub loops: Vec<LoopRecord>,
    /// What was met besides.
    #[serde(flatten)]
    pub summary: TimelineSummary,
}

/// What a timeline met besides its loops.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimelineSummary {
    /// The kind of figure: a model, not a measurement.
    pub model: &'static str,
    /// The kernels whose loops were looked for.
    pub kernels_analysed: usize,
    /// The matrix instructions of those and of their callees that lie in no loop, and so on no timeline.
    pub matrix_instructions_outside_loops: usize,
    /// What the traces among the inputs measured, inside loops and outside.
    pub traces: Vec<TraceRecord>,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub scan: ScanSummary,
    #[serde(skip)]
    pub(crate) seen: Seen,
}

/// What is known of all loops, those that a caller has dropped included.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen {
    pub loops: usize,
    pub matrix_loops: usize,
    /// The loops and the kernels of traces. The other counts here leave them out.
    pub traced_loops: usize,
    pub traced_kernels: usize,
    /// The place and the cause for each loop with a call or another instruction of unknown time.
    pub refusals: Vec<String>,
    pub unmodelled_gpus: BTreeSet<&'static str>,
    asks_for_labels: bool,
}

impl TimelineSummary {
    fn count(&mut self, found: &KernelLoops) {
        self.kernels_analysed += usize::from(found.is_analysed && !found.is_callee);
        self.matrix_instructions_outside_loops += found.matrix_instructions_outside_loops;
        let seen = &mut self.seen;
        seen.unmodelled_gpus.extend(found.unmodelled_gpu.map(Gpu::name));
        for record in &found.loops {
            seen.loops += 1;
            if record.modelled_waves.is_some_and(|waves| waves.count > 1) {
                self.model = CAVEAT;
            }
            seen.matrix_loops += usize::from(record.matrix_instructions > 0);
            if record.lower_bounds.is_none() {
                let LoopRecord { kernel, label, not_modelled, .. } = record;
                let cause = not_modelled.as_deref().unwrap_or_default();
                seen.refusals.push(format!("{}: {}, {label}: {cause}", kernel.file, kernel.name));
            }
        }
    }
}

impl Completeness for TimelineSummary {
    fn omissions(&self) -> Vec<Omission> {
        let (mut omissions, seen) = (self.scan.omissions(), &self.seen);
        if self.kernels_analysed == 0 {
            if self.scan.kernels_selected > 0 {
                omissions.push(Omission::NoModel(seen.unmodelled_gpus.iter().copied().collect()));
            }
        } else if seen.loops + seen.traced_loops == 0 && seen.asks_for_labels {
            omissions.push(Omission::NoSuchLoop);
        } else if seen.refusals.len() == seen.loops {
            omissions.extend(seen.refusals.iter().cloned().map(Omission::LoopNotModelled));
        }
        omissions
    }
}

/// Models each innermost loop of `inputs`, and each outer one with matrix instructions of its own, in
/// kernels and callees. One whose code is not wholly understood, or whose GPU has no model, is named in the summary.
///
/// Of a trace of rocprofv3 it takes each loop that ran, and fills in [`LoopRecord::measured`].
pub fn timeline(inputs: &[Input], options: &TimelineOptions) -> TimelineReport {
    timeline_with(inputs, options, |_, _| {})
}

/// `on_kernel` sees each function and the loops before it, and may drop some of those.
pub(crate) fn timeline_with(
    inputs: &[Input],
    options: &TimelineOptions,
    mut on_kernel: impl FnMut(&KernelLoops, &mut Vec<LoopRecord>),
) -> TimelineReport {
    let mut loops = Vec::new();
    let mut summary = TimelineSummary { model: CAVEAT_FOR_ONE_WAVE, ..TimelineSummary::default() };
    summary.seen.asks_for_labels = !options.loops.is_empty();
    let mut scan = ScanSummary::default();
    let (inputs, cache) = (Sorted::new(inputs), Cache::default());
    let read = |module: &mut ModuleScan<'_>, kernels| {
        let is_left_to_trace = inputs.is_saved_with_trace(&module.code.place);
        if is_left_to_trace { Vec::new() } else { read_module(module, kernels, options, &cache) }
    };
    let Ok(()) = scan_modules(&inputs.code, &options.scan, &mut scan, read, |kernels| {
        for mut kernel in kernels {
            on_kernel(&kernel, &mut loops);
            summary.count(&kernel);
            loops.append(&mut kernel.loops);
        }
        Ok::<(), Infallible>(())
    });
    sort(&mut loops);

    let mut traced = Vec::new();
    let traces = Traces::read(&inputs, options, |trace, loops| {
        summary.traces.push(trace);
        traced.extend(loops);
    });
    if traced.iter().any(|record| record.modelled_waves.is_some_and(|waves| waves.count > 1)) {
        summary.model = CAVEAT;
    }
    traces.count_in(&inputs, &mut scan);
    summary.kernels_analysed += traces.kernels_selected;
    (summary.seen.traced_loops, summary.seen.traced_kernels) =
        (traced.len(), traces.kernels_selected);
    loops.splice(..0, traced);
    TimelineReport { loops, summary: TimelineSummary { scan, ..summary } }
}

/// A loop with matrix instructions whose cycles are not known comes before those without any.
pub(crate) fn sort(loops: &mut [LoopRecord]) {
    let matrix_cycles = |record: &LoopRecord| record.matrix_cycles.unwrap_or(1);
    loops
        .sort_by_key(|record| Reverse((matrix_cycles(record), record.cycles, record.instructions)));
}

/// The loops of one kernel or callee.
#[derive(Default)]
pub(crate) struct KernelLoops {
    lds_cycles: memory::LdsCycles,
    /// Whether each loop gets [`LoopRecord::issued`].
    pub follows_waves: bool,
    pub kernel: Arc<KernelRecord>,
    pub loops: Vec<LoopRecord>,
    /// Its GPU, if that has no model.
    pub unmodelled_gpu: Option<&'static Gpu>,
    /// Whether it is not among the selected kernels.
    pub is_callee: bool,
    is_analysed: bool,
    matrix_instructions_outside_loops: usize,
}

impl KernelLoops {
    /// Lets the loops feel the bank conflicts that the addresses show, unless the options name some. AMD's
    /// simulator has no banks.
    pub fn find_lds_conflicts(
        &mut self,
        gpu: &Gpu,
        survey: &LazySurvey<'_>,
        options: &TimelineOptions,
    ) {
        let timing = Machine::of(gpu, Silicon::B0).timing;
        if timing.is_some_and(|timing| timing.sharing.is_some())
            && options.lds_conflict_ways.is_none()
        {
            self.lds_cycles = survey.lds_cycles();
        }
    }

    pub fn new(kernel: Arc<KernelRecord>) -> Self {
        Self { kernel, ..Self::default() }
    }
}

fn read_module(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    options: &TimelineOptions,
    cache: &Cache,
) -> Vec<KernelLoops> {
    let gpu = module.runs_on.filter(|gpu| has_model(gpu));
    let unmodelled_gpu = module.runs_on.filter(|_| gpu.is_none());
    let analysed = analyse_each(module, kernels, Walk::WithCallees, |visit| {
        let mut found = KernelLoops::new(visit.record.clone());
        if let Some(gpu) = gpu
            && let Some((reader, decoded)) = visit.decode()
        {
            let addresses = || memory::Subject::of(visit, reader, &decoded).ok();
            found.find_lds_conflicts(
                gpu,
                &LazySurvey::for_cycles(&decoded.function, &addresses),
                options,
            );
            let (function, wave_size) = (&decoded.function, decoded.wave_size);
            let subject =
                Subject { reader, function, entrance: visit.entry.entrance, wave_size, gpu };
            visit.note(analyse(subject, options, cache, &mut found));
        }
        KernelLoops { unmodelled_gpu, ..found }
    });
    let mut found = analysed.kernels;
    if let Some(gpu) = unmodelled_gpu.filter(|_| !found.is_empty()) {
        let reason = format!("{gpu} has no timing model");
        module.notices.push(Notice::new(&module.code.place, NoticeKind::NoModel, reason));
    }
    let callees = analysed.callees.into_iter().filter(|callee| callee.is_analysed);
    found.extend(callees.map(|callee| KernelLoops { is_callee: true, ..callee }));
    found
}

/// Whether the GPU's loops get at least bounds on their time.
pub(crate) fn has_model(gpu: &Gpu) -> bool {
    Machine::of(gpu, Silicon::B0).has_bounds()
}

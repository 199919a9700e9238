//! `timeline`: how busy is the matrix unit in each loop, and why not more?

mod advice;
mod analyse;
mod options;
mod record;
mod stalls;

use std::cmp::Reverse;
use std::convert::Infallible;
use std::sync::Arc;

use gfxlens_analysis::timeline::Machine;
use gfxlens_object::Kernel;
use gfxlens_target::Gpu;
use serde::Serialize;

use crate::functions::analyse_each;
use crate::notice::{Notice, NoticeKind};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanSummary, scan_modules};
pub use options::{Counters, MemoryConstants, MemorySet, TimelineOptions};
pub use record::{
    Advice, AdviceKind, BlockOnPath, LineStalls, LoopRecord, LowerBounds, MatrixGap, Slots, Stalls,
    TimedInstruction,
};

/// What every output says of itself.
pub(crate) const CAVEAT: &str = "a model of one wave, not a measurement";

/// The loops of the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TimelineReport {
    /// The most matrix cycles first, then the most cycles.
    pub loops: Vec<LoopRecord>,
    /// What was met besides.
    #[serde(flatten)]
    pub summary: TimelineSummary,
}

/// What a timeline met besides its loops.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TimelineSummary {
    /// The kind of figure: a model of one wave, not a measurement.
    pub model: &'static str,
    /// The kernels whose loops were looked for.
    pub kernels_analysed: usize,
    /// Their matrix instructions that lie in no loop, and so on no timeline.
    pub matrix_instructions_outside_loops: usize,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub scan: ScanSummary,
}

/// Models each innermost loop of `inputs`, and each outer one with matrix instructions of its own. A
/// kernel whose code is not wholly understood, or whose GPU has no model, is named in the summary.
pub fn timeline(inputs: &[Input], options: &TimelineOptions) -> TimelineReport {
    timeline_with(inputs, options, |_, _| {})
}

/// `on_kernel` sees each kernel and the loops before it, and may drop some of those.
pub(crate) fn timeline_with(
    inputs: &[Input],
    options: &TimelineOptions,
    mut on_kernel: impl FnMut(&KernelLoops, &mut Vec<LoopRecord>),
) -> TimelineReport {
    let mut loops = Vec::new();
    let mut summary = TimelineSummary { model: CAVEAT, ..TimelineSummary::default() };
    let read = |module: &mut ModuleScan<'_>, kernels| read_module(module, kernels, options);
    let Ok(()) = scan_modules(inputs, &options.scan, &mut summary.scan, read, |kernels| {
        for mut kernel in kernels {
            on_kernel(&kernel, &mut loops);
            loops.append(&mut kernel.loops);
            summary.kernels_analysed += usize::from(kernel.is_analysed);
            summary.matrix_instructions_outside_loops += kernel.matrix_instructions_outside_loops;
        }
        Ok::<(), Infallible>(())
    });
    sort(&mut loops);
    TimelineReport { loops, summary }
}

/// A loop with matrix instructions whose cycles are not known comes before those without any.
pub(crate) fn sort(loops: &mut [LoopRecord]) {
    let matrix_cycles = |record: &LoopRecord| record.matrix_cycles.unwrap_or(1);
    loops
        .sort_by_key(|record| Reverse((matrix_cycles(record), record.cycles, record.instructions)));
}

#[derive(Default)]
pub(crate) struct KernelLoops {
    pub kernel: Arc<KernelRecord>,
    pub loops: Vec<LoopRecord>,
    /// Its GPU, if that has no model.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub unmodelled_gpu: Option<&'static Gpu>,
    is_analysed: bool,
    matrix_instructions_outside_loops: usize,
}

fn read_module(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    options: &TimelineOptions,
) -> Vec<KernelLoops> {
    let machine = module.runs_on.and_then(Machine::of);
    let unmodelled_gpu = module.runs_on.filter(|_| machine.is_none());
    let start =
        |record| KernelLoops { kernel: Arc::new(record), unmodelled_gpu, ..KernelLoops::default() };
    let found = analyse_each(module, kernels, start, |reader, kernel, _, found| match machine {
        Some(machine) => analyse::kernel(reader, kernel, machine, options, found),
        None => Ok(()),
    });
    if let Some(gpu) = unmodelled_gpu.filter(|_| !found.is_empty()) {
        let reason = format!("{gpu} has no timing model");
        module.notices.push(Notice::new(&module.code.place, NoticeKind::NoModel, reason));
    }
    found
}

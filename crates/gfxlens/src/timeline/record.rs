//! The timeline of one loop. All cycles are clocks, on every GPU.

use std::sync::Arc;

use gfxlens_analysis::timeline::Cause;
use gfxlens_analysis::timeline::unit::Issued;
use serde::Serialize;

use super::{
    Counters, Evidence, ExecutionUnit, Measured, MemoryConstants, ModelledWaves, UnitCycles,
};
use crate::scan::KernelRecord;
use crate::sources::Location;

/// Stall cycles by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stalls {
    /// A matrix instruction waits for the matrix unit. This is no waste.
    pub xdl: u64,
    /// The open window does not admit the instruction yet.
    pub slot: u64,
    /// Another unit is busy.
    pub unit: u64,
    /// An ALU result is not ready.
    pub dep: u64,
    /// A scalar instruction waits for a vector one that names an SGPR.
    pub ssrc: u64,
    /// An `s_set_vgpr_msb` is not hidden by the instruction before it.
    pub msb: u64,
    /// A wait for a memory counter.
    pub wait: u64,
    /// A memory queue is full.
    pub queue: u64,
    /// A wait for `va_vdst`.
    pub va_vdst: u64,
    /// An `s_nop` lasts beyond its issue.
    pub nop: u64,
    /// A fixed distance from an earlier instruction of the wave, such as that behind a taken branch.
    pub gap: u64,
    /// The other waves of the workgroup have not reached the barrier.
    pub barrier: u64,
    /// Another wave of the SIMD issues. This is no waste.
    pub other_waves: u64,
    /// Several of its sources lie in one register bank. On gfx1250 only.
    pub bank: u64,
}

impl Stalls {
    pub(super) fn new(clocks: [u64; Cause::ALL.len()]) -> Self {
        let [
            xdl,
            slot,
            unit,
            dep,
            ssrc,
            msb,
            wait,
            queue,
            va_vdst,
            nop,
            gap,
            barrier,
            other_waves,
            bank,
        ] = clocks;
        Self {
            xdl,
            slot,
            unit,
            dep,
            ssrc,
            msb,
            wait,
            queue,
            va_vdst,
            nop,
            gap,
            barrier,
            other_waves,
            bank,
        }
    }

    /// The name of its field.
    pub(crate) fn name_of(cause: Cause) -> &'static str {
        let one_cycle = Self::new(Cause::ALL.map(|each| (each == cause).into()));
        one_cycle.ranked().first().map_or("", |&(name, _)| name)
    }

    /// The causes that have cycles, by their field names, the most cycles first.
    pub fn ranked(&self) -> Vec<(&'static str, u64)> {
        let Self {
            xdl,
            slot,
            unit,
            dep,
            ssrc,
            msb,
            wait,
            queue,
            va_vdst,
            nop,
            gap,
            barrier,
            other_waves,
            bank,
        } = *self;
        #[rustfmt::skip]
        let mut causes = vec![
            ("xdl", xdl), ("slot", slot), ("unit", unit), ("dep", dep), ("ssrc", ssrc), ("msb", msb),
            ("wait", wait), ("queue", queue), ("va_vdst", va_vdst), ("nop", nop), ("gap", gap),
            ("barrier", barrier), ("other_waves", other_waves), ("bank", bank),
        ];
        causes.retain(|&(_, cycles)| cycles > 0);
        causes.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        causes
    }
}

/// The stalls of one source line or, where there is none, of one instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LineStalls {
    /// The line, with the place of its instruction that stalls longest.
    #[serde(flatten)]
    pub location: Location,
    /// The mnemonic of that instruction.
    pub instruction: &'static str,
    /// The sum of `stalls`.
    pub stall_cycles: u64,
    /// The stall cycles by cause.
    pub stalls: Stalls,
}

/// The cycles of one source line, or of all instructions that have none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LineCycles {
    /// The line, with the place of its instruction that takes longest.
    #[serde(flatten)]
    pub location: Location,
    /// The mnemonic of that instruction.
    pub instruction: &'static str,
    /// Its instructions on the path.
    pub instructions: usize,
    /// What issuing them takes.
    pub issue_cycles: u64,
    /// What they stall: the sum of `stalls`.
    pub stall_cycles: u64,
    /// The stall cycles by cause.
    pub stalls: Stalls,
}

/// The stages of the windows that admit a vector instruction, by what issues in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Slots {
    /// Vector work. A TRANS can take two.
    pub vector: u64,
    /// `v_nop`.
    pub v_nop: u64,
    /// Scalar and memory instructions, which would also fit other stages.
    pub other: u64,
    /// Nothing.
    pub empty: u64,
}

/// Cycles that no order of the same instructions can beat in the model, for a wave alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LowerBounds {
    /// From the matrix unit.
    pub matrix_cycles: u64,
    /// From issuing one instruction at a time, and from vector work that no window can hide.
    pub issue_cycles: u64,
    /// From the memory queues.
    pub queue_cycles: Option<u64>,
    /// From a chain of ALU results that each iteration hands to the next.
    pub dependence_cycles: Option<u64>,
}

impl LowerBounds {
    /// The highest of them.
    pub fn highest(&self) -> u64 {
        let optional = self.queue_cycles.max(self.dependence_cycles).unwrap_or(0);
        optional.max(self.matrix_cycles).max(self.issue_cycles)
    }
}

/// The longest run of instructions without a matrix instruction. It may wrap around the loop's end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MatrixGap {
    /// The place of its first instruction, with the lowest of its source lines.
    #[serde(flatten)]
    pub location: Location,
    /// The highest of its source lines in that file.
    pub last_source_line: Option<u32>,
    /// Its instructions.
    pub instructions: usize,
    /// The cycles that they take.
    pub cycles: u64,
}

/// A block on the path that was modelled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BlockOnPath {
    /// Its label, or else its line or address.
    pub label: String,
    /// Its length.
    pub instructions: usize,
}

/// What a piece of advice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AdviceKind {
    /// Spill code in the loop.
    Spills,
    /// Copies to, from and between AGPRs in the loop.
    AgprCopies,
    /// A wait for 0 that also waits for data which is not needed yet.
    DrainedPrefetch,
    /// Memory latency that nothing hides.
    MemoryLatency,
    /// Memory instructions that wait for vector results to be written.
    VaVdst,
    /// A full memory queue.
    FullQueue,
    /// Vector instructions that no window admits.
    MultiCycleValu,
    /// Instructions that wait for ALU results.
    Dependences,
    /// Nops.
    Nops,
    /// Packed f32 instructions that wait for the matrix unit.
    PackedF32,
    /// Loads and stores that are spread between vector instructions, on a GPU that wants them grouped.
    ScatteredLoads,
    /// Instructions that read too many VGPRs of one bank.
    RegisterBanks,
    /// A unit that is always busy.
    LimitingUnit,
    /// The LDS limits, and CU mode would give each CU its own.
    WgpMode,
}

/// Something to try.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// What it is about.
    pub kind: AdviceKind,
    /// The costliest of the instructions that it is about.
    #[serde(flatten)]
    pub location: Location,
    /// How many instructions it is about.
    pub instructions: usize,
    /// The cycles at stake. Removing one cause can uncover another, so this is no promise.
    pub cycles: Option<u64>,
    /// What was found and what to try, in words.
    pub message: String,
}

/// An instruction on the timeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimedInstruction {
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// As the listing has it, or as it was decoded.
    pub text: String,
    /// When it issues, from the start of the iteration.
    pub cycle: Option<u64>,
    /// What issuing it takes. With its stalls, that is its share of the iteration.
    pub issue_cycles: Option<u64>,
    /// The stage of the window that is open then, counted from 0.
    pub stage: Option<u8>,
    /// That stage's letter.
    pub stage_kind: Option<char>,
    /// Why it issues no sooner. Only `nop` follows the issue.
    pub stalls: Option<Stalls>,
    /// For a matrix instruction, for how long it keeps the matrix unit.
    pub matrix_cycles: Option<u32>,
    /// For a matrix instruction, the letters of the window that it opens.
    pub window: Option<&'static str>,
}

/// One iteration of a loop for one of the modelled waves. What the GPU's model cannot give is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoopRecord {
    /// What [`scan`](crate::scan()) says of its kernel. It serialises into this record.
    #[serde(flatten)]
    pub kernel: Arc<KernelRecord>,
    /// Whether it lies in a callable function. `kernel` then has only that function's place and name.
    pub is_function: bool,
    /// The label of its header, or else its line or address.
    pub label: String,
    /// The place of its header, with the lowest of its source lines.
    #[serde(flatten)]
    pub location: Location,
    /// The highest of its source lines in that file.
    pub last_source_line: Option<u32>,
    /// Whether the input is a bare run of instructions that was taken as a loop's body.
    pub is_whole_input: bool,
    /// The blocks that were modelled, in the order in which they run.
    pub path: Vec<BlockOnPath>,
    /// The blocks of the loop, those off the path included.
    pub blocks: usize,
    /// The loops inside it. The path passes through each at most once.
    pub inner_loops: usize,
    /// The instructions on the path.
    pub instructions: usize,
    /// The matrix instructions among them.
    pub matrix_instructions: usize,
    /// For how long they keep the matrix unit, for one wave.
    pub matrix_cycles: Option<u64>,
    /// Why there are no `cycles`.
    pub not_modelled: Option<String>,

    /// From one start of an iteration to the next, for one wave: `issue_cycles` plus `stall_cycles`. The
    /// other modelled waves do an iteration in that time too.
    pub cycles: Option<u64>,
    /// `cycles` with a global latency of 1,500.
    pub cycles_slow_memory: Option<u64>,
    /// Whether that is more than a tenth above `cycles`. The two are then a range, and neither is an answer.
    pub depends_on_memory: Option<bool>,
    /// On RDNA from four waves on a SIMD: `cycles` from the units' work alone, with no timeline.
    pub cycles_estimate: Option<u64>,
    /// The waves on each SIMD that has any; may be fractional.
    pub modelled_waves_per_simd: Option<f64>,
    /// More about them.
    pub modelled_waves: Option<ModelledWaves>,
    /// The work of each unit for all those waves.
    pub unit_cycles: Option<UnitCycles>,
    /// The busiest unit. If it is far from always busy, the stalls say more.
    pub limiting_unit: Option<ExecutionUnit>,
    /// On RDNA3 and later in wave32: the share of the VALU's operations that are in VOPD pairs.
    pub dual_issue_share: Option<f64>,
    /// What the model was judged against.
    pub evidence: Option<Evidence>,
    /// `cycles` under the "fast memory" constants.
    pub cycles_fast_memory: Option<u64>,
    /// `cycles` with [`Counters::Isa`].
    pub cycles_isa_counters: Option<u64>,
    /// `cycles` with [`Counters::Simulator`], on the GPUs that AMD's simulator models.
    pub cycles_simulator_counters: Option<u64>,
    /// The busy share of a SIMD's matrix unit: `matrix_cycles` for all its waves, over `cycles`.
    pub matrix_efficiency: Option<f64>,
    /// Above 1 if the iterations differ, so that the figures are their mean.
    pub iterations_averaged: Option<usize>,
    /// The cycles in which an instruction issues.
    pub issue_cycles: Option<u64>,
    /// The others: the sum of `stalls`, and of `stalls_by_line`.
    pub stall_cycles: Option<u64>,
    /// The stall cycles by cause.
    pub stalls: Option<Stalls>,
    /// The most cycles first.
    pub stalls_by_line: Vec<LineStalls>,
    /// The issue cycles and the stalls, the most cycles first. They add up to `cycles`.
    pub cycles_by_line: Vec<LineCycles>,
    /// How the co-execution slots are used.
    pub slots: Option<Slots>,
    /// What no order can beat.
    pub lower_bounds: Option<LowerBounds>,
    /// The longest run without a matrix instruction, if the loop has any.
    pub longest_matrix_gap: Option<MatrixGap>,
    /// The most cycles first.
    pub advice: Vec<Advice>,

    /// The basis of the cycles and stalls.
    pub counters: Option<Counters>,
    /// The constants that were used.
    pub memory: Option<MemoryConstants>,
    /// The clocks for which each letter of a window stands.
    pub clocks_per_step: Option<u32>,
    /// The mnemonics in it whose windows are assumed.
    pub assumed_windows: Vec<&'static str>,
    /// Its DS instructions whose addresses are known, so that their bank conflicts are modelled.
    pub lds_accesses_resolved: usize,
    /// The cycles of LDS that those conflicts add, for one wave and iteration.
    pub lds_extra_cycles: u64,
    /// Its barriers.
    pub barriers: usize,
    /// On gfx1250, whether the kernel turns on expert scheduling. If not, the hardware adds waits that
    /// the model lacks.
    pub expert_scheduling: Option<bool>,
    /// On gfx1250, whether the kernel may set `DISABLE_XDL_ARB_STALL`. The model is the same either way.
    pub sets_xdl_arbitration: Option<bool>,
    /// What a trace measured of it, if it comes from one.
    pub measured: Option<Measured>,
    /// Every instruction on the path, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotation: Option<Vec<TimedInstruction>>,
    /// For the report: what the waves of one SIMD issue in an iteration's time.
    #[serde(skip)]
    pub(crate) issued: Vec<Issued>,
}

impl LoopRecord {
    /// Whether bank conflicts cost more than one cycle for each access to LDS.
    pub(crate) fn has_costly_conflicts(&self) -> bool {
        self.lds_extra_cycles > self.lds_accesses_resolved as u64
    }
}

//! A loop as the arbiter sees it, whatever the rules.

use gfxlens_isa::Instruction;
use gfxlens_machine::sequences::{is_workgroup_barrier, new_priority};
use gfxlens_machine::sharing::Port;
use gfxlens_machine::{Alu, Barrier, Op};

use crate::timeline::Body;
use crate::timeline::op::members;

/// What an instruction means for the order of the waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::timeline) enum Control {
    None,
    /// Its wave arrives at the workgroup's barrier.
    Signal,
    /// It waits until all have arrived.
    Wait,
    SignalAndWait,
    Priority(u8),
}

impl Control {
    pub fn of(instruction: &Instruction, op: Op) -> Self {
        match op {
            Op::Barrier(Barrier::Whole) => Self::SignalAndWait,
            Op::Barrier(Barrier::Signal) if is_workgroup_barrier(instruction) => Self::Signal,
            Op::Barrier(Barrier::Wait) if is_workgroup_barrier(instruction) => Self::Wait,
            Op::Scalar(scalar) if scalar.alu == Alu::SetPriority => {
                Self::Priority(new_priority(instruction))
            }
            _ => Self::None,
        }
    }
}

/// An instruction that takes a step of its wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Turn {
    /// Its place in the body.
    pub at: u32,
    pub port: Port,
    pub control: Control,
    pub issue_clocks: u16,
    /// What an `s_nop` lasts beyond its issue.
    pub nop_clocks: u16,
    /// For how long it keeps the vector port or the matrix unit.
    pub vector_clocks: u16,
    pub is_v_nop: bool,
    /// For a matrix instruction, the letters of its window.
    pub window: Option<&'static str>,
}

/// The turns of one iteration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Script {
    pub turns: Vec<Turn>,
    /// Those of the body, with hints and others that take no turn.
    pub instructions: usize,
    pub step_clocks: u64,
    /// From the last arrival at a barrier to the instruction behind it.
    pub barrier_clocks: u64,
    /// The most iterations that lie between an access and the wait for it.
    pub prefetch_iterations: usize,
}

impl Script {
    pub fn new(body: &Body, turns: Vec<Turn>, barrier_clocks: u64) -> Self {
        let mut accesses = [0_usize; gfxlens_machine::counters::Counter::ALL.len()];
        body.ops.iter().flat_map(|op| members(op.counters)).for_each(|at| accesses[at] += 1);
        let waits = body.ops.iter().flat_map(|op| op.waits());
        let distances =
            waits.filter_map(|(counter, count)| usize::from(count).checked_div(accesses[counter]));
        Self {
            turns,
            instructions: body.ops.len(),
            step_clocks: body.pipeline.clocks_per_step.into(),
            barrier_clocks,
            prefetch_iterations: distances.max().unwrap_or(0),
        }
    }
}

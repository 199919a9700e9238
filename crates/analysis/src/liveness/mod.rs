//! Which registers hold a value that is still needed, after each instruction.
//!
//! It is a backward data flow that follows the lanes. A write ends a live range in the active lanes
//! only; what parked lanes will need stays live beside it (see [`exec`]). So a write under a narrower
//! EXEC keeps the old value alive, unless the other side of the branch overwrites it too. A partial
//! write ends no live range, and a register counts only once something may have written it.
//!
//! The counts are estimates around calls. They are upper bounds around indexed registers, and
//! where an instruction names a tuple of which it needs only a part. The registers of callees are not counted.

mod accumulators;
mod effects;
mod exec;
mod flow;
mod holders;
mod set;
mod touches;

use gfxlens_isa::{BlockId, Function, IdVec, InstId, Register};

use flow::Solution;
pub use holders::{Holder, HolderKind};
pub use set::Counts;
use set::{NARROW_WORDS, WIDE_WORDS};
use touches::Touches;

/// The live registers of a function.
pub struct Liveness<'a>(Width<'a>);

/// The VGPRs and AGPRs whose values may still be read.
#[derive(Clone, Debug, Default)]
pub struct Needed {
    /// Those of the active lanes.
    pub active: Vec<Register>,
    /// Those of the lanes that EXEC has parked.
    pub parked: Vec<Register>,
}

enum Width<'a> {
    Narrow(Solution<'a, NARROW_WORDS>),
    Wide(Solution<'a, WIDE_WORDS>),
}

impl<'a> Liveness<'a> {
    /// Runs the analysis. Its result means nothing for a function with gaps.
    pub fn new(function: &'a Function) -> Self {
        let touches = Touches::new(function);
        Self(match touches.are_narrow() {
            true => Width::Narrow(Solution::new(function, touches)),
            false => Width::Wide(Solution::new(function, touches)),
        })
    }

    /// For each instruction, what is live after it.
    pub fn counts(&self) -> IdVec<InstId, Counts> {
        match &self.0 {
            Width::Narrow(solution) => solution.counts(),
            Width::Wide(solution) => solution.counts(),
        }
    }

    /// What is needed in `block` when `done` of its instructions have run, written or not.
    pub fn needed(&self, block: BlockId, done: usize) -> Needed {
        match &self.0 {
            Width::Narrow(solution) => solution.needed(block, done),
            Width::Wide(solution) => solution.needed(block, done),
        }
    }

    /// Each VGPR and AGPR that is live after an instruction, with where its value comes from.
    pub fn holders(&self, instruction: InstId) -> Vec<Holder> {
        match &self.0 {
            Width::Narrow(solution) => solution.holders(instruction),
            Width::Wide(solution) => solution.holders(instruction),
        }
    }
}

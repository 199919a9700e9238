//! A function with what each of its instructions does on one GPU.

use gfxlens_isa::{BlockId, Flow, Function, IdVec, Ids, InstId};
use gfxlens_machine::{Described, Effects, Kinds, Machine, Op};

/// A function with the effects of its instructions, which are worked out once.
pub struct Code<'a> {
    /// The function.
    pub function: &'a Function,
    /// The GPU that it runs on.
    pub machine: &'static Machine,
    effects: IdVec<InstId, Effects>,
}

impl<'a> Code<'a> {
    /// Describes each instruction.
    pub fn new(function: &'a Function, machine: &'static Machine) -> Self {
        let effects = function.instructions.iter().map(|each| machine.describe(each)).collect();
        Self { function, machine, effects }
    }

    /// An instruction with its effects.
    #[inline]
    pub fn at(&self, at: InstId) -> Described<'_> {
        Described { instruction: &self.function.instructions[at], effects: &self.effects[at] }
    }

    /// What the hazard rules select an instruction by.
    #[inline]
    pub fn kinds(&self, at: InstId) -> Kinds {
        self.effects[at].kinds
    }

    /// The kind of an instruction.
    #[inline]
    pub fn op(&self, at: InstId) -> Op {
        self.effects[at].op
    }

    /// All instructions.
    pub fn ids(&self) -> Ids<InstId> {
        self.effects.ids()
    }

    /// Those of a block.
    pub fn ids_in(&self, block: BlockId) -> Ids<InstId> {
        self.function.blocks[block].instructions.clone()
    }

    /// Whether it calls or returns, so that code which is not there to see comes next.
    pub fn leaves(&self, at: InstId) -> bool {
        matches!(self.function.flows[at], Flow::Call | Flow::Exit) && self.op(at) != Op::End
    }

    /// Whether the wave may go on from it to behind the last instruction. So it is in a bare run of
    /// instructions that was cut from other code.
    pub fn is_open_end(&self, at: InstId) -> bool {
        let is_last = at + 1 == self.effects.end();
        match self.function.flows[at] {
            // A branch to the very end has no successor for that.
            Flow::Next => is_last || matches!(self.op(at), Op::Branch(_)),
            Flow::Branch(_) => is_last,
            _ => false,
        }
    }
}

//! Where in a function an idiom matters, and how much.

use gfxlens_isa::{Block, BlockId, Function, IdVec, InstId, LoopId};
use gfxlens_machine::Op;

/// Trip counts are not known, so each level of loops is assumed to run this much more often.
const TRIPS_PER_LEVEL: f64 = 4.0;

/// Deeper loops count as this deep. They mostly have few trips.
const MAX_LEVELS: i32 = 3;

/// The loops of the program: not those that a waterfall or an atomic makes, nor those before a trap.
#[derive(Clone, Debug)]
pub struct Scope {
    loops: IdVec<InstId, Option<LoopId>>,
    leads_to_trap: IdVec<InstId, bool>,
    /// For each loop, those of its nest that compute something.
    instructions: IdVec<LoopId, usize>,
    total_instructions: usize,
    /// For each loop, its own instructions times its assumed trips.
    work: IdVec<LoopId, f64>,
    most_work: f64,
}

impl Scope {
    pub(crate) fn new(function: &Function) -> Self {
        let doomed = blocks_before_traps(function);
        let mut loops = IdVec::filled(None, function.instructions.len());
        let mut leads_to_trap = IdVec::filled(false, function.instructions.len());
        for (id, block) in function.blocks.entries() {
            let instructions = block.instructions.start..block.instructions.end;
            loops[instructions.clone()].fill(block.innermost_loop.filter(|_| !doomed[id]));
            leads_to_trap[instructions].fill(doomed[id]);
        }
        let (instructions, work) = Default::default();
        Self { loops, leads_to_trap, instructions, total_instructions: 0, work, most_work: 0.0 }
    }

    /// Gives the loops around `anchors` to their parents, and weighs those that are left.
    pub(crate) fn pass_over(&mut self, function: &Function, anchors: impl Iterator<Item = InstId>) {
        let mut is_passed = IdVec::filled(false, function.loops.len());
        anchors.filter_map(|at| self.loops[at]).for_each(|index| is_passed[index] = true);
        let mut kept: IdVec<LoopId, (Option<LoopId>, i32)> = IdVec::default();
        for (index, each) in function.loops.entries() {
            let (outer, levels) = each.parent.map_or((None, 0), |parent| kept[parent]);
            kept.push(if is_passed[index] { (outer, levels) } else { (Some(index), levels + 1) });
        }
        self.instructions = IdVec::filled(0, function.loops.len());
        for (at, instruction) in function.instructions.entries() {
            self.loops[at] = self.loops[at].and_then(|index| kept[index].0);
            if !self.leads_to_trap[at] && !Op::of(instruction).is_filler() {
                self.total_instructions += 1;
                self.loops[at].into_iter().for_each(|index| self.instructions[index] += 1);
            }
        }
        let trips = kept.iter().map(|&(_, levels)| TRIPS_PER_LEVEL.powi(levels.min(MAX_LEVELS)));
        self.work = trips.zip(&self.instructions).map(|(trips, &own)| trips * own as f64).collect();
        self.most_work = self.work.iter().copied().fold(0.0, f64::max);
        for (index, each) in function.loops.entries().rev() {
            let inner = self.instructions[index];
            each.parent.into_iter().for_each(|parent| self.instructions[parent] += inner);
        }
    }

    /// The innermost loop of the program around an instruction.
    pub fn loop_of(&self, at: InstId) -> Option<LoopId> {
        self.loops[at]
    }

    /// Whether every path from an instruction ends in a trap, as those of a failed `assert` do.
    pub fn leads_to_trap(&self, at: InstId) -> bool {
        self.leads_to_trap[at]
    }

    /// Whether the program has any loop.
    pub fn has_loops(&self) -> bool {
        self.most_work > 0.0
    }

    /// Whether an instruction lies in a loop, or in a function that has none.
    pub fn is_hot(&self, at: InstId) -> bool {
        !self.leads_to_trap[at] && (self.loops[at].is_some() || !self.has_loops())
    }

    /// Those of a loop and the loops inside it or, for `None`, of the function. Waits, nops and paths to
    /// a trap are not counted.
    pub fn instructions(&self, in_loop: Option<LoopId>) -> usize {
        in_loop.map_or(self.total_instructions, |index| self.instructions[index])
    }

    /// From 0 to 1: a guess at the time in a loop, or outside all, beside that in the busiest loop.
    pub fn importance(&self, in_loop: Option<LoopId>) -> f64 {
        let work = in_loop.map_or(self.total_instructions as f64, |index| self.work[index]);
        if self.has_loops() { (work / self.most_work).min(1.0) } else { 1.0 }
    }
}

/// For each block, whether it can reach a trap, and no end without one.
fn blocks_before_traps(function: &Function) -> IdVec<BlockId, bool> {
    let has = |block: &Block, is_meant: fn(Op) -> bool| {
        function.instructions[block.instructions.clone()].iter().map(Op::of).any(is_meant)
    };
    // Behind a call of what never returns, the compiler puts no end.
    let stops_in_call = |block: &Block| {
        block.successors.is_empty()
            && has(block, |op| op == Op::Call)
            && !has(block, Op::is_terminator)
    };
    let traps = |block| has(block, |op| op == Op::Trap) || stops_in_call(block);
    let traps: IdVec<BlockId, bool> = function.blocks.iter().map(traps).collect();
    let reaching = |is_goal: &dyn Fn(BlockId) -> bool| {
        let mut reaches: IdVec<BlockId, bool> = function.blocks.ids().map(is_goal).collect();
        let mut open: Vec<_> = function.blocks.ids().filter(|&block| reaches[block]).collect();
        while let Some(block) = open.pop() {
            for &earlier in &function.blocks[block].predecessors {
                if !traps[earlier] && !std::mem::replace(&mut reaches[earlier], true) {
                    open.push(earlier);
                }
            }
        }
        reaches
    };
    let ends = reaching(&|block| !traps[block] && function.blocks[block].successors.is_empty());
    let may_trap = reaching(&|block| traps[block]);
    function.blocks.ids().map(|block| may_trap[block] && !ends[block]).collect()
}

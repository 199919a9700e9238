//! Which registers hold a value that is still needed, after each instruction.
//!
//! It is a backward data flow that follows the lanes. A write ends a live range in the active lanes
//! only; what parked lanes will need stays live beside it (see [`exec`]). So a write under a narrower
//! EXEC keeps the old value alive, unless the other side of the branch overwrites it too. A partial
//! write ends no live range, and a register counts only once something may have written it.
//!
//! The counts are estimates around calls. They are upper bounds around indexed registers, and
//! where an instruction names a tuple of which it needs only a part. The registers of callees are not counted.

mod effects;
mod exec;
mod holders;
mod set;

use std::collections::BTreeSet;

use gfxlens_isa::{Access, BlockId, File, Function, IdVec, InstId, Instruction, LoopId, Register};

use effects::{for_each_access, for_each_possible_read};
use exec::{Change, Nesting};
pub use holders::{Holder, HolderKind};
pub use set::Counts;
use set::RegisterSet;

/// The most SGPRs that a launch can preload.
const LAUNCH_SGPRS: Register = Register::new(File::Sgpr, 0, 37);

/// The live registers of a function.
pub struct Liveness<'a> {
    function: &'a Function,
    nesting: Nesting,
    /// For each block.
    needed_at_exit: IdVec<BlockId, Needs>,
    held_by_loops: IdVec<BlockId, RegisterSet>,
    written_at_entry: IdVec<BlockId, RegisterSet>,
}

/// What the lanes will still read.
#[derive(Clone, Default, PartialEq, Eq)]
struct Needs {
    /// With the SGPRs, which belong to no lane.
    active: RegisterSet,
    /// By level; one that is missing needs nothing.
    parked: Vec<RegisterSet>,
}

impl Needs {
    fn level(&mut self, level: u8) -> &mut RegisterSet {
        let level = usize::from(level);
        self.parked.resize(self.parked.len().max(level + 1), RegisterSet::default());
        &mut self.parked[level]
    }

    fn all(&self) -> RegisterSet {
        let mut all = self.active;
        self.parked.iter().for_each(|level| all |= level);
        all
    }

    /// From after the instruction to before it, where there are `depth` levels.
    fn step_back(&mut self, instruction: &Instruction, change: Change, depth: u8) {
        let mut rejoined = 0..0;
        match change {
            Change::None => {}
            Change::Shared(level) => {
                step_back(self.level(level), instruction);
                *self.level(level) = self.level(level).vectors();
            }
            Change::Park(level) => {
                let parked = *self.level(level);
                self.active |= &parked;
            }
            Change::Resume(level) => rejoined = level..depth,
            Change::Swap(level) => {
                let (active, mut parked) = (self.active, *self.level(level));
                parked |= &active.scalars();
                (self.active, *self.level(level)) = (parked, active.vectors());
            }
            Change::Replace => (self.active, rejoined) = (self.all(), 0..depth),
        }
        self.parked.truncate(depth.into());
        for level in rejoined {
            *self.level(level) = self.active.vectors();
        }
        step_back(&mut self.active, instruction);
    }
}

fn step_back(live: &mut RegisterSet, instruction: &Instruction) {
    for_each_access(instruction, |register, access| {
        if access == Access::Write {
            live.remove(register);
        }
    });
    for_each_access(instruction, |register, access| {
        if access.reads() {
            live.insert(register);
        }
    });
    for_each_possible_read(instruction, |register| live.insert(register));
}

fn step_forward(written: &mut RegisterSet, instruction: &Instruction) {
    for_each_access(instruction, |register, access| {
        if access.writes() {
            written.insert(register);
        }
    });
}

impl<'a> Liveness<'a> {
    /// Runs the analysis. Its result means nothing for a function with gaps.
    pub fn new(function: &'a Function) -> Self {
        let blocks = function.blocks.len();
        let mut liveness = Self {
            function,
            nesting: exec::analyse(function),
            needed_at_exit: IdVec::filled(Needs::default(), blocks),
            held_by_loops: IdVec::filled(RegisterSet::default(), blocks),
            written_at_entry: written_at_entry(function),
        };
        liveness.find_needs();
        liveness.find_held_by_loops();
        liveness
    }

    /// For each instruction, what is live after it.
    pub fn counts(&self) -> IdVec<InstId, Counts> {
        let mut counts = IdVec::filled(Counts::default(), self.function.instructions.len());
        self.function
            .blocks
            .ids()
            .for_each(|block| self.walk(block, |at, live| counts[at] = live.counts()));
        counts
    }

    /// Each VGPR and AGPR that is live after an instruction, with where its value comes from.
    pub fn holders(&self, instruction: InstId) -> Vec<Holder> {
        let mut found = RegisterSet::default();
        self.walk(self.function.block_of(instruction), |at, live| {
            if at == instruction {
                found = *live;
            }
        });
        holders::trace(self.function, instruction, found.vector_registers().collect())
    }

    /// Calls `visit` with each instruction of a block and what is live after it, from the last on.
    fn walk(&self, block: BlockId, mut visit: impl FnMut(InstId, &RegisterSet)) {
        let range = self.function.blocks[block].instructions.clone();
        let instructions = &self.function.instructions;
        // Few instructions write a register for the first time, so only those get a set.
        let mut written = vec![(InstId::FIRST, self.written_at_entry[block])];
        let mut current = self.written_at_entry[block];
        for at in range.clone() {
            let before = current;
            step_forward(&mut current, &instructions[at]);
            written.extend((current != before).then_some((at, current)));
        }
        let mut needs = self.needed_at_exit[block].clone();
        for at in range.rev() {
            written.pop_if(|(since, _)| *since > at);
            let mut live = needs.all();
            live |= &self.held_by_loops[block];
            visit(at, &(live & written.last().map_or(&current, |(_, set)| set)));
            needs.step_back(&instructions[at], self.nesting.changes[at], self.nesting.depths[at]);
        }
    }

    fn find_needs(&mut self) {
        let function = self.function;
        let rank = function.ranks();
        // The last block first, and a loop settles before the code above it is looked at.
        let mut pending: BTreeSet<usize> = (0..function.order.len()).collect();
        while let Some(block) = pending.pop_last().map(|position| function.order[position]) {
            let mut needs = self.needed_at_exit[block].clone();
            for at in function.blocks[block].instructions.clone().rev() {
                needs.step_back(
                    &function.instructions[at],
                    self.nesting.changes[at],
                    self.nesting.depths[at],
                );
            }
            for &predecessor in &function.blocks[block].predecessors {
                let known = &mut self.needed_at_exit[predecessor];
                let before = known.clone();
                known.active |= &if has_no_lanes(function, predecessor, block) {
                    needs.active.scalars()
                } else {
                    needs.active
                };
                for (parked, level) in
                    needs.parked.iter().zip(0..self.nesting.exit_depths[predecessor])
                {
                    *known.level(level) |= parked;
                }
                pending.extend((*known != before).then_some(rank[predecessor]));
            }
        }
    }

    /// Lanes that have left a divergent loop keep their results while the others go on.
    fn find_held_by_loops(&mut self) {
        let function = self.function;
        let mut held: IdVec<LoopId, RegisterSet> = IdVec::default();
        for found in &function.loops {
            let mut set = found.parent.map(|parent| held[parent]).unwrap_or_default();
            let depth = self.nesting.depths[function.blocks[found.header].instructions.start];
            let levels = found
                .latches
                .iter()
                .flat_map(|&latch| self.needed_at_exit[latch].parked.iter().skip(depth.into()));
            levels.for_each(|level| set |= level);
            held.push(set);
        }
        for (set, block) in self.held_by_loops.iter_mut().zip(&function.blocks) {
            *set = block.innermost_loop.map(|index| held[index]).unwrap_or_default();
        }
    }
}

/// Whether the edge is taken only when EXEC is 0.
fn has_no_lanes(function: &Function, from: BlockId, to: BlockId) -> bool {
    let block = &function.blocks[from];
    match (function.instructions[block.last()].mnemonic(), block.successors.as_slice()) {
        ("s_cbranch_execz", &[_, taken]) => to == taken,
        ("s_cbranch_execnz", &[next, _]) => to == next,
        _ => false,
    }
}

/// For each block, what may have been written before it.
fn written_at_entry(function: &Function) -> IdVec<BlockId, RegisterSet> {
    let mut at_entry = IdVec::filled(RegisterSet::default(), function.blocks.len());
    let mut written_in = at_entry.clone();
    for (set, block) in written_in.iter_mut().zip(&function.blocks) {
        function.instructions[block.instructions.clone()]
            .iter()
            .for_each(|instruction| step_forward(set, instruction));
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &function.order {
            let mut at_exit = at_entry[block];
            at_exit |= &written_in[block];
            for &next in &function.blocks[block].successors {
                let before = at_entry[next];
                at_entry[next] |= &at_exit;
                has_changed |= at_entry[next] != before;
            }
        }
    }

    // An operand of which nothing was written comes from the launch or, in a fragment, from outside.
    let mut inputs = RegisterSet::default();
    inputs.insert(LAUNCH_SGPRS);
    inputs.insert(Register::new(File::Vgpr, 0, function.launch_vgprs));
    for (block, mut written) in function.blocks.iter().zip(at_entry.iter().copied()) {
        for instruction in &function.instructions[block.instructions.clone()] {
            for_each_access(instruction, |register, access| {
                if access.reads() && !written.intersects(register) {
                    inputs.insert(register);
                }
            });
            step_forward(&mut written, instruction);
        }
    }
    at_entry.iter_mut().for_each(|set| *set |= &inputs);
    at_entry
}

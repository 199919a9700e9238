//! The data flow, over sets of as many words as the function needs.

use gfxlens_isa::{BlockId, File, Function, IdVec, InstId, LoopId, Register, Worklist};
use gfxlens_machine::{Branch, Op};

use super::Needed;
use super::exec::{self, Change, Nesting};
use super::holders::{self, Holder};
use super::set::{CountedSet, Counts, RegisterSet};
use super::touches::{Touch, Touches};

/// The most SGPRs that a launch can preload.
const LAUNCH_SGPRS: Register = Register::new(File::Sgpr, 0, 37);

pub(super) struct Solution<'a, const WORDS: usize> {
    function: &'a Function,
    touches: Touches,
    nesting: Nesting,
    needed_at_exit: IdVec<BlockId, Needs<WORDS>>,
    held_by_loops: IdVec<LoopId, RegisterSet<WORDS>>,
    written_at_entry: IdVec<BlockId, RegisterSet<WORDS>>,
}

/// What the lanes will still read.
#[derive(Clone, Default)]
struct Needs<const WORDS: usize> {
    /// With the SGPRs, which belong to no lane.
    active: RegisterSet<WORDS>,
    /// By level; one that is missing needs nothing.
    parked: Vec<RegisterSet<WORDS>>,
}

impl<const WORDS: usize> Needs<WORDS> {
    /// Unlike `clone`, it keeps the allocation.
    fn copy_from(&mut self, other: &Self) {
        self.active = other.active;
        self.parked.clone_from(&other.parked);
    }

    fn level(&mut self, level: u8) -> &mut RegisterSet<WORDS> {
        let level = usize::from(level);
        if self.parked.len() <= level {
            self.parked.resize(level + 1, RegisterSet::default());
        }
        &mut self.parked[level]
    }

    /// `set` with what all parked lanes need.
    fn parked_and(&self, mut set: RegisterSet<WORDS>) -> RegisterSet<WORDS> {
        self.parked.iter().for_each(|level| set |= level);
        set
    }

    /// From after an instruction to before it, where there are `depth` levels. Says whether more may
    /// have changed than the words that it touches in the active lanes.
    #[inline(always)]
    fn step_back(&mut self, touches: &[Touch], change: Change, depth: u8) -> bool {
        let moves_lanes = change != Change::None || self.parked.len() > depth.into();
        if moves_lanes {
            self.move_lanes_back(touches, change, depth);
        }
        step_back(&mut self.active, touches);
        moves_lanes
    }

    fn move_lanes_back(&mut self, touches: &[Touch], change: Change, depth: u8) {
        let mut rejoined = 0..0;
        match change {
            Change::None => {}
            Change::Shared(level) => {
                step_back(self.level(level), touches);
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
            Change::Replace => (self.active, rejoined) = (self.parked_and(self.active), 0..depth),
        }
        self.parked.truncate(depth.into());
        for level in rejoined {
            *self.level(level) = self.active.vectors();
        }
    }
}

#[inline]
fn step_back<const WORDS: usize>(live: &mut RegisterSet<WORDS>, touches: &[Touch]) {
    touches.iter().for_each(|touch| live.0[touch.word()] &= !touch.killed());
    touches.iter().for_each(|touch| live.0[touch.word()] |= touch.needed());
}

#[inline]
fn step_forward<const WORDS: usize>(written: &mut RegisterSet<WORDS>, touches: &[Touch]) {
    touches.iter().for_each(|touch| written.0[touch.word()] |= touch.written());
}

/// What a walk through a block keeps for the next one, so that it allocates nothing.
#[derive(Default)]
struct Scratch<const WORDS: usize> {
    needs: Needs<WORDS>,
    /// For each touch in the block, the bits that nothing before it may have written.
    first_writes: Vec<u64>,
    live: CountedSet<WORDS>,
}

impl<'a, const WORDS: usize> Solution<'a, WORDS> {
    pub fn new(function: &'a Function, touches: Touches) -> Self {
        let mut solution = Self {
            function,
            nesting: exec::analyse(function),
            needed_at_exit: IdVec::filled(Needs::default(), function.blocks.len()),
            held_by_loops: IdVec::default(),
            written_at_entry: written_at_entry(function, &touches),
            touches,
        };
        solution.find_needs();
        solution.find_held_by_loops();
        solution
    }

    pub fn counts(&self) -> IdVec<InstId, Counts> {
        let mut counts = IdVec::filled(Counts::default(), self.function.instructions.len());
        let mut scratch = Scratch::default();
        for block in self.function.blocks.ids() {
            self.walk(block, &mut scratch, |at, live| counts[at] = live.counts());
        }
        counts
    }

    pub fn holders(&self, instruction: InstId) -> Vec<Holder> {
        let mut found = RegisterSet::default();
        self.walk(self.function.block_of(instruction), &mut Scratch::default(), |at, live| {
            if at == instruction {
                found = live.set().vectors();
            }
        });
        holders::trace(self.function, &self.touches, instruction, found)
    }

    pub fn needed(&self, block: BlockId, done: usize) -> Needed {
        let mut needs = self.needed_at_exit[block].clone();
        let range = &self.function.blocks[block].instructions;
        for at in (range.start + done).until(range.end).rev() {
            needs.step_back(self.touches.of(at), self.nesting.changes[at], self.nesting.depths[at]);
        }
        let innermost_loop = self.function.blocks[block].innermost_loop;
        let held = innermost_loop.map(|index| self.held_by_loops[index]).unwrap_or_default();
        Needed {
            active: needs.active.vector_registers().collect(),
            parked: needs.parked_and(held).vector_registers().collect(),
        }
    }

    /// Calls `visit` with each instruction of a block and what is live after it, from the last on.
    fn walk(
        &self,
        block: BlockId,
        scratch: &mut Scratch<WORDS>,
        mut visit: impl FnMut(InstId, &CountedSet<WORDS>),
    ) {
        let Scratch { needs, first_writes, live } = scratch;
        let range = self.function.blocks[block].instructions.clone();
        let mut written = self.written_at_entry[block];
        first_writes.clear();
        first_writes.extend(self.touches.of_run(&range).iter().map(|touch| {
            let first = touch.written() & !written.0[touch.word()];
            written.0[touch.word()] |= first;
            first
        }));

        let innermost_loop = self.function.blocks[block].innermost_loop;
        let held = innermost_loop.map(|index| self.held_by_loops[index]).unwrap_or_default();
        needs.copy_from(&self.needed_at_exit[block]);
        let (mut inactive, mut have_lanes_moved) = (held, true);
        for at in range.rev() {
            if have_lanes_moved {
                inactive = needs.parked_and(held);
                for word in 0..WORDS {
                    live.replace_word(
                        word,
                        (needs.active.0[word] | inactive.0[word]) & written.0[word],
                    );
                }
            }
            visit(at, live);
            let touches = self.touches.of(at);
            have_lanes_moved =
                needs.step_back(touches, self.nesting.changes[at], self.nesting.depths[at]);
            for word in touches.iter().rev().map(|touch| touch.word()) {
                written.0[word] &= !first_writes.pop().unwrap_or(0);
                live.replace_word(
                    word,
                    (needs.active.0[word] | inactive.0[word]) & written.0[word],
                );
            }
        }
        debug_assert_eq!(written, self.written_at_entry[block]);
    }

    fn find_needs(&mut self) {
        let function = self.function;
        let (mut needs, mut worklist) = (Needs::default(), Worklist::backward(function));
        while let Some(block) = worklist.pop() {
            needs.copy_from(&self.needed_at_exit[block]);
            for at in function.blocks[block].instructions.clone().rev() {
                needs.step_back(
                    self.touches.of(at),
                    self.nesting.changes[at],
                    self.nesting.depths[at],
                );
            }
            for &predecessor in &function.blocks[block].predecessors {
                let known = &mut self.needed_at_exit[predecessor];
                let mut has_grown = match has_no_lanes(function, predecessor, block) {
                    true => known.active.absorb(&needs.active.scalars()),
                    false => known.active.absorb(&needs.active),
                };
                for (parked, level) in
                    needs.parked.iter().zip(0..self.nesting.exit_depths[predecessor])
                {
                    has_grown |= known.level(level).absorb(parked);
                }
                if has_grown {
                    worklist.push(predecessor);
                }
            }
        }
    }

    /// Lanes that have left a divergent loop keep their results while the others go on.
    fn find_held_by_loops(&mut self) {
        let function = self.function;
        for found in &function.loops {
            let mut set = found.parent.map(|parent| self.held_by_loops[parent]).unwrap_or_default();
            let depth = self.nesting.depths[function.blocks[found.header].instructions.start];
            for &latch in &found.latches {
                let levels = self.needed_at_exit[latch].parked.iter().skip(depth.into());
                levels.for_each(|level| set |= level);
            }
            self.held_by_loops.push(set);
        }
    }
}

/// Whether the edge is taken only when EXEC is 0.
fn has_no_lanes(function: &Function, from: BlockId, to: BlockId) -> bool {
    let block = &function.blocks[from];
    match (Op::of(&function.instructions[block.last()]), block.successors.as_slice()) {
        (Op::Branch(Branch::IfExec(false)), &[_, taken]) => to == taken,
        (Op::Branch(Branch::IfExec(true)), &[next, _]) => to == next,
        _ => false,
    }
}

/// For each block, what may have been written before it.
fn written_at_entry<const WORDS: usize>(
    function: &Function,
    touches: &Touches,
) -> IdVec<BlockId, RegisterSet<WORDS>> {
    let mut written_in: IdVec<BlockId, _> =
        IdVec::filled(RegisterSet::default(), function.blocks.len());
    for (set, block) in written_in.iter_mut().zip(&function.blocks) {
        step_forward(set, touches.of_run(&block.instructions));
    }
    let pass = |block, written: &mut RegisterSet<WORDS>| *written |= &written_in[block];
    let mut at_entry = function.solve_forward(RegisterSet::default(), pass, RegisterSet::absorb);

    // An operand of which nothing was written comes from the launch or, in a fragment, from outside.
    let mut inputs = RegisterSet::default();
    inputs.insert(LAUNCH_SGPRS);
    inputs.insert(Register::new(File::Vgpr, 0, function.launch_vgprs));
    for (block, mut written) in function.blocks.iter().zip(at_entry.iter().copied()) {
        for touches in block.instructions.clone().map(|at| touches.of(at)) {
            if touches.iter().any(|touch| touch.read() & !written.0[touch.word()] != 0) {
                for operand in touches.chunk_by(|_, next| next.continues) {
                    if operand.iter().all(|touch| touch.read() & written.0[touch.word()] == 0) {
                        operand.iter().for_each(|touch| inputs.0[touch.word()] |= touch.read());
                    }
                }
            }
            step_forward(&mut written, touches);
        }
    }
    at_entry.iter_mut().for_each(|set| *set |= &inputs);
    at_entry
}

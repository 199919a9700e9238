//! Where the value in each live register was made, and what kind of value it is.

use std::collections::VecDeque;

use foldhash::HashMap;
use gfxlens_isa::{
    BlockId, File, Flags, Function, IdVec, Ids, InstId, Instruction, Name, Register,
};

use super::accumulators;
use super::set::{RegisterSet, registers_in};
use super::touches::Touches;

/// Why a register is occupied. The first that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HolderKind {
    /// Made before the innermost loop around the instruction, and not written in it. What a loop further
    /// out accumulates or prefetches is none.
    LoopInvariant,
    /// The result of a matrix instruction, or next read as one's accumulator; or a value that a loop
    /// updates from itself by arithmetic.
    Accumulator,
    /// Loaded, and not read yet.
    LoadInFlight,
    /// Anything else.
    Other,
}

/// One live VGPR or AGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holder {
    /// The register, or the half of it that is live.
    pub register: Register,
    /// The nearest instruction that wrote it, in the same loop if there is one. `None` for a value
    /// from the launch.
    pub writer: Option<InstId>,
    /// The nearest instruction that reads it next.
    pub reader: Option<InstId>,
    /// Why it is occupied.
    pub kind: HolderKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Backward,
    Forward,
}

/// Traces the vector registers that are `live` after the instruction `at`.
pub(super) fn trace<const WORDS: usize>(
    function: &Function,
    touches: &Touches,
    at: InstId,
    live: RegisterSet<WORDS>,
) -> Vec<Holder> {
    let new = |register| Holder { register, writer: None, reader: None, kind: HolderKind::Other };
    let mut holders: Vec<Holder> = live.vector_registers().map(new).collect();
    let (mut unwritten, mut read_since_written) = (live, RegisterSet::<WORDS>::default());
    visit_nearest_first(function, at, Direction::Backward, |run| {
        for index in run.rev() {
            for touch in touches.of(index) {
                let explain = |holder: &mut Holder| holder.writer = Some(index);
                settle(&mut holders, &mut unwritten, touch.word(), touch.written(), explain);
            }
            for touch in touches.of(index) {
                read_since_written.0[touch.word()] |= touch.read() & unwritten.0[touch.word()];
            }
        }
        unwritten.is_empty()
    });
    let mut unread = live;
    visit_nearest_first(function, at, Direction::Forward, |run| {
        for index in run {
            for touch in touches.of(index) {
                let explain = |holder: &mut Holder| holder.reader = Some(index);
                settle(&mut holders, &mut unread, touch.word(), touch.read(), explain);
            }
        }
        unread.is_empty()
    });

    let around = function.loop_of(at);
    let outermost = std::iter::successors(around, |&index| function.loops[index].parent).last();
    let mut sums = HashMap::default();
    for holder in &mut holders {
        let is_sum = holder.writer.is_some_and(|writer| {
            function.loop_of(writer).is_some_and(|index| {
                let found =
                    sums.entry(index).or_insert_with(|| accumulators::find(function, index));
                found.contains(&(
                    writer,
                    Register::new(holder.register.file, holder.register.first, 1),
                ))
            })
        });
        let instruction = |index: Option<InstId>| index.map(|index| &function.instructions[index]);
        let (writer, reader) = (instruction(holder.writer), instruction(holder.reader));
        let is_inside = |index| {
            holder
                .writer
                .is_some_and(|writer| function.is_in_loop(function.block_of(writer), index))
        };
        let is_unread_load = writer.is_some_and(|writer| writer.is(Flags::LOAD))
            && !read_since_written.intersects(holder.register);
        let judging_loop = if is_sum || is_unread_load { outermost } else { around };
        holder.kind = if judging_loop.is_some_and(|index| !is_inside(index)) {
            HolderKind::LoopInvariant
        } else if is_sum
            || writer.is_some_and(|writer| writer.opcode.is_matrix())
            || reader.is_some_and(|reader| accumulates(reader, holder.register))
        {
            HolderKind::Accumulator
        } else if is_unread_load {
            HolderKind::LoadInFlight
        } else {
            HolderKind::Other
        };
    }
    holders
}

/// Takes the holders that `bits` of a word have a part in out of `open`, and hands each to `explain`.
#[inline(always)]
fn settle<const WORDS: usize>(
    holders: &mut [Holder],
    open: &mut RegisterSet<WORDS>,
    word: usize,
    bits: u64,
    explain: impl Fn(&mut Holder),
) {
    if open.0[word] & bits == 0 {
        return;
    }
    let order = |register: Register| (register.file == File::Agpr, register.first);
    for register in registers_in(word, open.0[word] & bits) {
        let found = holders.binary_search_by_key(&order(register), |holder| order(holder.register));
        debug_assert!(found.is_ok(), "each open register has a holder");
        if let Ok(index) = found {
            open.remove(holders[index].register);
            explain(&mut holders[index]);
        }
    }
}

fn accumulates(instruction: &Instruction, register: Register) -> bool {
    instruction
        .register(Name::Accumulator)
        .is_some_and(|accumulator| accumulator.overlaps(register))
}

/// Visits the runs of instructions that can come before or after the end of `at`, until `visit` says
/// that it is done. Each loop around `at` comes before what lies outside that loop, and otherwise nearer
/// blocks come first.
fn visit_nearest_first(
    function: &Function,
    at: InstId,
    direction: Direction,
    mut visit: impl FnMut(Ids<InstId>) -> bool,
) {
    let add_neighbours = |queue: &mut VecDeque<BlockId>, block: BlockId| match direction {
        Direction::Backward => queue.extend(function.blocks[block].predecessors.iter().rev()),
        Direction::Forward => queue.extend(function.blocks[block].successors.iter()),
    };
    let start = function.block_of(at);
    let range = &function.blocks[start].instructions;
    let rest_of_block = match direction {
        Direction::Backward => range.start.until(at + 1),
        Direction::Forward => (at + 1).until(range.end),
    };
    if visit(rest_of_block) {
        return;
    }

    let mut is_seen = IdVec::filled(false, function.blocks.len());
    let (mut near, mut far) = (VecDeque::new(), VecDeque::new());
    add_neighbours(&mut near, start);
    let mut around = function.blocks[start].innermost_loop;
    loop {
        while let Some(block) = near.pop_front() {
            if around.is_some_and(|index| !function.is_in_loop(block, index)) {
                far.push_back(block);
            } else if !std::mem::replace(&mut is_seen[block], true) {
                if visit(function.blocks[block].instructions.clone()) {
                    return;
                }
                add_neighbours(&mut near, block);
            }
        }
        let Some(index) = around else { return };
        around = function.loops[index].parent;
        std::mem::swap(&mut near, &mut far);
    }
}

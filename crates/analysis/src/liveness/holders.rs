//! Where the value in each live register was made, and what kind of value it is.

use std::collections::VecDeque;

use gfxlens_isa::{
    BlockId, File, Flags, Function, Half, IdVec, Ids, InstId, Instruction, Register,
};

use super::effects::for_each_access;
use super::set::RegisterSet;

/// Why a register is occupied. The first that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HolderKind {
    /// Made before the innermost loop around the instruction, and not written in it.
    LoopInvariant,
    /// The result of a matrix instruction, or next read as one's accumulator.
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

/// Traces `registers`, which are live after the instruction `at` and are sorted.
pub(super) fn trace(function: &Function, at: InstId, registers: Vec<Register>) -> Vec<Holder> {
    let new = |register| Holder { register, writer: None, reader: None, kind: HolderKind::Other };
    let mut holders: Vec<Holder> = registers.into_iter().map(new).collect();
    let mut read_since_written = RegisterSet::default();
    visit_nearest_first(function, at, Direction::Backward, |index| {
        let instruction = &function.instructions[index];
        for_each_access(instruction, |register, access| {
            let unexplained =
                overlapping(&mut holders, register).filter(|holder| holder.writer.is_none());
            unexplained.filter(|_| access.writes()).for_each(|holder| holder.writer = Some(index));
        });
        for_each_access(instruction, |register, access| {
            let unexplained =
                overlapping(&mut holders, register).filter(|holder| holder.writer.is_none());
            unexplained
                .filter(|_| access.reads())
                .for_each(|holder| read_since_written.insert(holder.register));
        });
    });
    visit_nearest_first(function, at, Direction::Forward, |index| {
        for_each_access(&function.instructions[index], |register, access| {
            let unread =
                overlapping(&mut holders, register).filter(|holder| holder.reader.is_none());
            unread.filter(|_| access.reads()).for_each(|holder| holder.reader = Some(index));
        });
    });

    let around = function.loop_of(at);
    for holder in &mut holders {
        let instruction = |index: Option<InstId>| index.map(|index| &function.instructions[index]);
        let (writer, reader) = (instruction(holder.writer), instruction(holder.reader));
        let is_inside = |index| {
            holder
                .writer
                .is_some_and(|writer| function.is_in_loop(function.block_of(writer), index))
        };
        holder.kind = if around.is_some_and(|index| !is_inside(index)) {
            HolderKind::LoopInvariant
        } else if writer.is_some_and(|writer| writer.opcode.is_matrix())
            || reader.is_some_and(|reader| accumulates(reader, holder.register))
        {
            HolderKind::Accumulator
        } else if writer.is_some_and(|writer| writer.is(Flags::LOAD))
            && !read_since_written.intersects(holder.register)
        {
            HolderKind::LoadInFlight
        } else {
            HolderKind::Other
        };
    }
    holders
}

fn overlapping(holders: &mut [Holder], register: Register) -> impl Iterator<Item = &mut Holder> {
    let start = holders.partition_point(|holder| {
        (holder.register.file, holder.register.first) < (register.file, register.first)
    });
    let shares_half = move |holder: &&mut Holder| {
        let halves = [holder.register.half, register.half];
        register.file != File::Vgpr || halves.contains(&Half::Both) || halves[0] == halves[1]
    };
    holders[start..]
        .iter_mut()
        .take_while(move |holder| holder.register.overlaps(register))
        .filter(shares_half)
}

/// The accumulator is C or, for the sparse forms, the result itself.
fn accumulates(instruction: &Instruction, register: Register) -> bool {
    let is_sparse = instruction.operands.first().is_some_and(|result| result.access.reads());
    let accumulator = instruction.register(if is_sparse { 0 } else { 3 });
    instruction.opcode.is_matrix()
        && accumulator.is_some_and(|accumulator| accumulator.overlaps(register))
}

/// Visits the instructions that can run before or after the end of `at`. Each loop around it comes
/// before what lies outside that loop, and otherwise nearer blocks come first.
fn visit_nearest_first(
    function: &Function,
    at: InstId,
    direction: Direction,
    mut visit: impl FnMut(InstId),
) {
    let mut visit_all = |range: Ids<InstId>| match direction {
        Direction::Backward => range.rev().for_each(&mut visit),
        Direction::Forward => range.for_each(&mut visit),
    };
    let neighbours = |block: BlockId| match direction {
        Direction::Backward => {
            function.blocks[block].predecessors.iter().rev().copied().collect::<Vec<_>>()
        }
        Direction::Forward => function.blocks[block].successors.to_vec(),
    };
    let start = function.block_of(at);
    let range = function.blocks[start].instructions.clone();
    visit_all(if direction == Direction::Backward {
        range.start.until(at + 1)
    } else {
        (at + 1).until(range.end)
    });

    let mut is_seen = IdVec::filled(false, function.blocks.len());
    let (mut near, mut far): (VecDeque<BlockId>, VecDeque<BlockId>) =
        (neighbours(start).into(), VecDeque::new());
    let mut around = function.blocks[start].innermost_loop;
    loop {
        while let Some(block) = near.pop_front() {
            if around.is_some_and(|index| !function.is_in_loop(block, index)) {
                far.push_back(block);
            } else if !std::mem::replace(&mut is_seen[block], true) {
                visit_all(function.blocks[block].instructions.clone());
                near.extend(neighbours(block));
            }
        }
        let Some(index) = around else { return };
        around = function.loops[index].parent;
        std::mem::swap(&mut near, &mut far);
    }
}

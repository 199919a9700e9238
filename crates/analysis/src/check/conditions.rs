//! The paths that cannot run because two branches test the same unchanged condition.
//!
//! Each block gets a copy for each set of outcomes that can be known on reaching it. A branch whose outcome
//! is known has one successor there. The rules then run on the copies as on any blocks, so a finding that
//! remains lies on a path that these conditions allow.

use foldhash::HashMap;
use gfxlens_isa::{
    Block, BlockId, Flags, Flow, Function, IdVec, InstId, Instruction, Register, Worklist,
};
use gfxlens_machine::{Branch, Comparison, Kinds, Op, Span};
use smallvec::SmallVec;

use crate::Code;

/// A bit for each condition that is followed.
type Set = u64;

/// The copies of all blocks may be so many times the blocks, which keeps the time linear.
const MAX_COPIES_PER_BLOCK: usize = 6;
const SPARE_COPIES: usize = 256;

#[derive(PartialEq, Eq, Hash)]
enum Condition<'a> {
    /// SCC, VCC or EXEC is not 0.
    Register(Register),
    Comparison(Comparison),
    /// The instruction leaves that register not 0.
    Result(&'a Instruction, Register),
}

/// A condition with the branches that test it.
#[derive(Default)]
struct Tested {
    reads: SmallVec<[Register; 4]>,
    /// Each with whether it is taken if the condition holds.
    branches: Vec<(BlockId, bool)>,
}

/// What a block does with the conditions.
#[derive(Clone, Copy, Default)]
struct Effect {
    changes: Set,
    tests: Set,
    /// Those of `tests` that hold if its branch is taken.
    when_taken: Set,
    /// Those that can be tested from its start on before they change.
    live: Set,
}

/// The outcomes that are known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Known {
    conditions: Set,
    holding: Set,
}

/// A function that has only blocks and their order: the copies. `None` if every path can run. If there are
/// too many conditions, those nearest to the instructions `near` are followed.
pub(super) fn split(code: &Code<'_>, near: &[InstId]) -> Option<Function> {
    let function = code.function;
    let mut tested = tested_conditions(code);
    let distance = |&(block, _): &(BlockId, bool)| {
        let at = function.blocks[block].last();
        let after = near.partition_point(|&other| other < at);
        near[after.saturating_sub(1)..near.len().min(after + 1)]
            .iter()
            .map(|other| other.index().abs_diff(at.index()))
            .min()
    };
    tested.sort_by_cached_key(|each| {
        (each.branches.iter().filter_map(distance).min(), each.branches[0].0)
    });
    tested.truncate(Set::BITS as usize);
    if tested.is_empty() {
        return None;
    }
    let effects = effects(code, &tested);
    let copy = |followed| copy_blocks(function, &effects, followed);
    let useful = effects.iter().fold(0, |all, effect| all | effect.tests & effect.live);
    // Each that rules something out is added, the nearest first, if there is room.
    let greedily = || {
        let (mut followed, mut best) = (0, None);
        for bit in (0..Set::BITS).map(|index| 1 << index).filter(|bit| useful & bit != 0) {
            if copy(bit).is_some_and(|(_, has_dropped)| has_dropped)
                && let Some(copied) = copy(followed | bit)
            {
                (followed, best) = (followed | bit, Some(copied));
            }
        }
        best
    };
    let (blocks, _) = copy(useful).or_else(greedily).filter(|&(_, has_dropped)| has_dropped)?;

    let (ranks, mut split) = (function.ranks(), Function::default());
    split.order = blocks.ids().collect();
    split
        .order
        .sort_by_cached_key(|&copy| ranks[function.block_of(blocks[copy].instructions.start)]);
    split.blocks = blocks;
    Some(split)
}

/// Those that can be tested twice: by two branches, or by one in a loop.
#[expect(
    clippy::mutable_key_type,
    reason = "an instruction's hash uses none of its opcode's caches"
)]
fn tested_conditions(code: &Code<'_>) -> Vec<Tested> {
    let function = code.function;
    let mut all: HashMap<Condition<'_>, Tested> = HashMap::default();
    for (index, block) in function.blocks.entries().filter(|(_, block)| block.successors.len() == 2)
    {
        let Op::Branch(Branch::IfScc(if_set) | Branch::IfVcc(if_set) | Branch::IfExec(if_set)) =
            code.op(block.last())
        else {
            continue;
        };
        let Some((register, _)) = function.instructions[block.last()].implicit_accesses().next()
        else {
            continue;
        };
        let mut add = |condition, reads, is_taken| {
            all.entry(condition)
                .or_insert_with(|| Tested { reads, branches: Vec::new() })
                .branches
                .push((index, is_taken));
        };
        add(Condition::Register(register), SmallVec::from_iter([register]), if_set);
        if let Some((writer, reads)) = writer_of(code, block, register) {
            match Comparison::of(writer) {
                Some((comparison, scc)) => {
                    add(Condition::Comparison(comparison), reads, scc == if_set)
                }
                None => add(Condition::Result(writer, register), reads, if_set),
            }
        }
    }
    let is_repeated = |tested: &Tested| {
        tested.branches.len() > 1 || function.blocks[tested.branches[0].0].innermost_loop.is_some()
    };
    all.into_values().filter(is_repeated).collect()
}

/// The instruction of `block` that sets `register` for its branch, with its sources. `None` unless those
/// decide the result and still have their values at the branch.
fn writer_of<'a>(
    code: &Code<'a>,
    block: &Block,
    register: Register,
) -> Option<(&'a Instruction, SmallVec<[Register; 4]>)> {
    let instructions = &code.function.instructions;
    let changes = |at: InstId, register| instructions[at].writes(register) || changes_any(code, at);
    let at = block.instructions.clone().rfind(|&at| changes(at, register))?;
    let writer = &instructions[at];
    let writes_all = writer.accesses().any(|(own, access)| {
        access.writes() && own.overlaps(register) && own.count >= register.count
    });
    let is_pure = code.op(at).alu().is_some()
        && !code.kinds(at).contains(Kinds::HIDDEN_EFFECTS)
        && !writer.is_symbolic();
    let reads: SmallVec<_> =
        writer.accesses().filter(|(_, access)| access.reads()).map(|(read, _)| read).collect();
    let is_kept = |&read: &Register| !at.until(block.last()).any(|later| changes(later, read));
    (writes_all && is_pure && reads.iter().all(is_kept)).then_some((writer, reads))
}

/// Whether it may write registers that it does not name.
fn changes_any(code: &Code<'_>, at: InstId) -> bool {
    code.kinds(at).contains(Kinds::OPAQUE) || code.function.instructions[at].is(Flags::INDEXED)
}

fn effects(code: &Code<'_>, tested: &[Tested]) -> IdVec<BlockId, Effect> {
    let function = code.function;
    let mut effects = IdVec::filled(Effect::default(), function.blocks.len());
    let mut readers: Vec<Set> = vec![0; Span::COUNT];
    for (condition, bit) in tested.iter().zip((0..).map(|index| 1 << index)) {
        condition
            .reads
            .iter()
            .flat_map(|&read| Span::of(read).halves())
            .for_each(|half| readers[half] |= bit);
        for &(block, is_taken) in &condition.branches {
            effects[block].tests |= bit;
            effects[block].when_taken |= if is_taken { bit } else { 0 };
        }
    }
    for (index, block) in function.blocks.entries() {
        for at in block.instructions.clone() {
            let written =
                function.instructions[at].accesses().filter(|(_, access)| access.writes());
            let halves = written.flat_map(|(register, _)| &readers[Span::of(register).halves()]);
            effects[index].changes |=
                halves.fold(if changes_any(code, at) { Set::MAX } else { 0 }, |all, set| all | set);
        }
    }
    let mut worklist = Worklist::backward(function);
    while let Some(index) = worklist.pop() {
        let (block, effect) = (&function.blocks[index], effects[index]);
        let live =
            block.successors.iter().fold(effect.tests, |all, &next| all | effects[next].live)
                & !effect.changes;
        if std::mem::replace(&mut effects[index].live, live) != live {
            block.predecessors.iter().for_each(|&earlier| worklist.push(earlier));
        }
    }
    effects
}

/// The copies, and whether any has lost a successor. `None` if they would be too many.
fn copy_blocks(
    function: &Function,
    effects: &IdVec<BlockId, Effect>,
    followed: Set,
) -> Option<(IdVec<BlockId, Block>, bool)> {
    let mut waiting = vec![(BlockId::FIRST, Known::default())];
    let mut numbers = HashMap::from_iter([(waiting[0], BlockId::FIRST)]);
    let (mut copies, mut has_dropped) = (IdVec::<BlockId, Block>::default(), false);
    while let Some(&(index, known)) = waiting.get(copies.len()) {
        let (block, effect) = (&function.blocks[index], effects[index]);
        let (kept, tests) = (known.conditions & !effect.changes, effect.tests & followed);
        let mut successors = SmallVec::new();
        for &next in &block.successors {
            let is_taken = function.flows[block.last()]
                == Flow::Branch(function.blocks[next].instructions.start);
            let holding = if is_taken { effect.when_taken } else { !effect.when_taken };
            if (known.holding ^ holding) & kept & tests != 0 {
                has_dropped = true;
                continue;
            }
            let conditions = (kept | tests) & effects[next].live;
            let key = (
                next,
                Known {
                    conditions,
                    holding: (known.holding & !tests | holding & tests) & conditions,
                },
            );
            successors.push(*numbers.entry(key).or_insert_with(|| {
                waiting.push(key);
                BlockId::new(waiting.len() - 1)
            }));
        }
        if waiting.len() > MAX_COPIES_PER_BLOCK * function.blocks.len() + SPARE_COPIES {
            return None;
        }
        copies.push(Block { successors, predecessors: SmallVec::new(), ..block.clone() });
    }
    Some((copies, has_dropped))
}

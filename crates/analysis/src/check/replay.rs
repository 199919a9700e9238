//! Where no vector access is left to translate.
//!
//! On gfx1250 a page fault replays a group of accesses. An atomic, an atomic store or a volatile access must
//! happen once, so LLVM drains `xcnt` before each (llvm/llvm-project#168852). An atomic store of workgroup
//! scope looks like any other store. So whoever reorders code keeps every drain that a store has.

use gfxlens_isa::{BlockId, Flags, IdVec, InstId};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Direction, Kinds, Mobility, Queue};

use super::Entrance;
use crate::Code;

/// Whether loads, and whether stores, may be untranslated.
type Pending = [bool; 2];

/// For one function that runs with replay.
pub struct Translated {
    before: IdVec<InstId, bool>,
    at_end: IdVec<BlockId, bool>,
}

impl Translated {
    /// Follows all paths.
    pub fn new(code: &Code<'_>, entrance: Entrance) -> Self {
        // A call drains. What a bare run of instructions was cut from is not known.
        let start = [entrance == Entrance::Unknown; 2];
        let pass = |block, pending: &mut Pending| {
            code.ids_in(block).for_each(|at| step(code, at, pending))
        };
        let at_entry = code.function.solve_forward(start, pass, |known, other| {
            let joined = [known[0] | other[0], known[1] | other[1]];
            std::mem::replace(known, joined) != joined
        });
        let (mut before, mut at_end) = (Vec::new(), Vec::new());
        for (block, mut pending) in code.function.blocks.ids().zip(at_entry) {
            for at in code.ids_in(block) {
                before.push(pending == [false; 2]);
                step(code, at, &mut pending);
            }
            at_end.push(pending == [false; 2]);
        }
        Self { before: before.into(), at_end: at_end.into() }
    }

    /// Whether nothing is left to translate before an instruction.
    pub fn holds_before(&self, at: InstId) -> bool {
        self.before[at]
    }

    /// The same behind the last instruction of a block.
    pub fn holds_at_end(&self, block: BlockId) -> bool {
        self.at_end[block]
    }

    /// Whether an instruction has a drain that it may need.
    pub fn guards(&self, code: &Code<'_>, at: InstId) -> bool {
        let described = code.at(at);
        let is_store = described.op.memory().is_some_and(|it| it.direction == Direction::Store);
        self.before[at]
            && described.instruction.is(Flags::VM_CNT)
            && (is_store || code.machine.mobility(described) == Mobility::Fence)
    }
}

fn step(code: &Code<'_>, at: InstId, pending: &mut Pending) {
    let described = code.at(at);
    let counters = [Counter::Load, Counter::Store];
    let waits = code.machine.waits(described);
    // Only one of the two kinds of address is being translated at a time.
    if described.kinds.intersects(Kinds::DRAINS_XCNT | Kinds::OPAQUE)
        || described.events.address == Some(Queue::ScalarAddresses)
        || waits.contains(&(Counter::X, 0))
    {
        *pending = [false; 2];
    }
    for (is_pending, counter) in pending.iter_mut().zip(counters) {
        *is_pending &= !waits.contains(&(counter, 0));
        *is_pending |= described.events.address == Some(Queue::VectorAddresses)
            && described.events.completions().any(|queue| queue.counter() == Some(counter));
    }
}

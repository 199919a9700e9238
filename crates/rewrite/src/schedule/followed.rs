//! The part of the machine's queues and requirements that a new order has to be fitted to.
//!
//! The rest holds by itself: the waits for copies keep their places, and what has a rule about its very
//! neighbours, or about EXEC, is pinned.

use gfxlens_analysis::Code;
use gfxlens_isa::{File, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::{Modes, Reason, Requirement};
use gfxlens_machine::{Described, Kinds, Queue, VectorAge};
use smallvec::SmallVec;

/// The age that no entry reaches.
pub(super) const ONLY_BY_WAIT: i32 = i32::MAX;

/// LLVM counts `va_vdst` in one queue for all pipes. Its waits are kept beside those of each pipe.
pub(super) const ALL_PIPES: Queue = Queue::ValuSlotsWithoutNops;

/// For one function.
#[derive(Clone, Copy)]
pub(super) struct Followed<'a> {
    pub code: &'a Code<'a>,
    pub modes: Modes,
}

impl Followed<'_> {
    /// Whether the scheduler makes the waits for `queue`.
    pub fn is_awaited(&self, queue: Queue) -> bool {
        !matches!(queue.counter(), None | Some(Counter::Async | Counter::Tensor))
            && queue.exists_in(self.code.machine.counters)
    }

    /// The queues that an instruction enters, each with the entries that it makes.
    pub fn queues(&self, described: Described<'_>) -> SmallVec<[(Queue, i32); 4]> {
        let slots = (Queue::ValuSlots, described.length(Queue::ValuSlots, true));
        let awaited = self.modes.queues(described.events).filter(|&queue| self.is_awaited(queue));
        let entries = if described.kinds.intersects(Kinds::VECTOR) {
            VectorAge::operations(described.kinds, true)
        } else {
            1
        };
        let in_all_pipes =
            described.events.pipe.filter(|_| self.modes.is_expert).map(|_| ALL_PIPES);
        let all =
            [slots].into_iter().chain(awaited.chain(in_all_pipes).map(|queue| (queue, entries)));
        all.filter(|&(_, entries)| entries > 0)
            .map(|(queue, entries)| (queue, entries.into()))
            .collect()
    }

    /// What an instruction asks of later ones.
    pub fn requirements(&self, described: Described<'_>) -> Vec<Requirement> {
        let mut all = self.code.machine.reach(described, self.modes);
        all.retain(|&Requirement { register, queue, reason, .. }| match reason {
            Reason::Spacing(_) => {
                queue == Queue::ValuSlots
                    && (register.file != File::Special || register.overlaps(Register::VCC))
            }
            Reason::Counted(_) => self.is_awaited(queue),
        });
        all
    }
}

/// No age is enough in a counter: LLVM waits however many operations have followed.
pub(super) fn enough(queue: Queue, age: u8) -> i32 {
    if queue.counter().is_some() { ONLY_BY_WAIT } else { age.into() }
}

//! The part of the machine's queues and requirements that a new order has to be fitted to.
//!
//! The rest holds by itself: the waits for copies keep their places, and what has a rule about its very
//! neighbours, or about EXEC, is pinned.

use gfxlens_analysis::Code;
use gfxlens_isa::{File, InstId, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::{Modes, Reason, Requirement};
use gfxlens_machine::{Kinds, Queue, VectorAge};
use smallvec::SmallVec;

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
    pub fn queues(&self, at: InstId) -> SmallVec<[(Queue, i32); 4]> {
        let described = self.code.at(at);
        let slots = (Queue::ValuSlots, described.length(Queue::ValuSlots, true));
        let awaited = self.modes.queues(described.events).filter(|&queue| self.is_awaited(queue));
        let entries = if described.kinds.intersects(Kinds::VECTOR) {
            VectorAge::operations(described.kinds, true)
        } else {
            1
        };
        let all = [slots].into_iter().chain(awaited.map(|queue| (queue, entries)));
        all.filter(|&(_, entries)| entries > 0)
            .map(|(queue, entries)| (queue, entries.into()))
            .collect()
    }

    /// What an instruction asks of later ones.
    pub fn requirements(&self, at: InstId) -> Vec<Requirement> {
        let mut all = self.code.machine.reach(self.code.at(at), self.modes);
        all.retain(|&Requirement { register, queue, reason, .. }| match reason {
            Reason::Spacing(_) => {
                queue == Queue::ValuSlots
                    && (register.file != File::Special || register.overlaps(Register::VCC))
            }
            Reason::Counted(_) => self.is_awaited(queue),
        });
        all
    }

    /// The age at which an entry of `queue` is retired without a wait.
    pub fn capacity(&self, queue: Queue) -> i32 {
        enough(queue, self.code.machine.capacity(queue))
    }
}

/// No age is enough in a queue that keeps no order.
pub(super) fn enough(queue: Queue, age: u8) -> i32 {
    if queue.is_in_order() { age.into() } else { i32::MAX }
}

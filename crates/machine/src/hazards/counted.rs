//! The rules about registers that an operation in a counter may still write or read.

use gfxlens_isa::{Access, Register};
use smallvec::SmallVec;

use super::{Reason, Requirement, Rule};
use crate::counters::Counter;
use crate::effects::{Described, Events};
use crate::kinds::Kinds;
use crate::machine::Machine;
use crate::queue::Queue;

/// The modes that leave more waits to the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// It must wait for `va_vdst` and `vm_vsrc`.
    pub is_expert: bool,
    /// It must wait for `xcnt`.
    pub replays: bool,
}

impl Modes {
    /// Those of `events` that the program must wait for, its completions first.
    pub fn queues(self, events: Events) -> impl Iterator<Item = Queue> {
        let address = events.address.filter(|_| self.replays);
        let expert =
            [events.sources, events.pipe].into_iter().flatten().filter(move |_| self.is_expert);
        events.completions().chain(address).chain(expert)
    }
}

/// What an operation does with a register until it leaves a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It writes it.
    Result,
    /// It reads it.
    Source,
}

impl Use {
    /// The registers that `producer` uses for as long as it is in `queue`.
    pub fn all(producer: Described<'_>, queue: Queue) -> SmallVec<[(Register, Self); 8]> {
        let sources = producer.instruction.accesses().filter(|(_, access)| access.reads());
        let sources = sources.map(|(register, _)| (register, Self::Source));
        match queue.counter() {
            Some(Counter::X) => sources.collect(),
            Some(Counter::VmVsrc) => sources.filter(|(register, _)| register.is_vector()).collect(),
            Some(Counter::VaVdst) => {
                let vectors = producer
                    .instruction
                    .named_accesses()
                    .filter(|(register, _)| register.is_vector());
                vectors
                    .map(|(register, access)| {
                        (register, if access.writes() { Self::Result } else { Self::Source })
                    })
                    .collect()
            }
            _ => producer.late_results().map(|register| (register, Self::Result)).collect(),
        }
    }

    /// The rule that an instruction of `kinds` breaks by this access while the operation is in `queue`.
    #[inline]
    pub fn rule(self, queue: Queue, kinds: Kinds, access: Access) -> Option<Rule> {
        let is_memory = kinds.intersects(Kinds::VMEM | Kinds::DS);
        match (queue.counter()?, self) {
            (Counter::VaVdst, Self::Result) => is_memory.then_some(Rule::ExpertValuResult),
            (Counter::VaVdst, Self::Source) => {
                (is_memory && access.writes()).then_some(Rule::ExpertValuSource)
            }
            // Vector addresses are translated in order.
            (Counter::X, _) => (access.writes() && !kinds.contains(Kinds::VMEM))
                .then_some(Rule::ReplaySourceOverwritten),
            (Counter::VmVsrc, _) => access.writes().then_some(Rule::ExpertMemorySource),
            _ if access.reads() => Some(Rule::LoadResultRead),
            _ => Some(Rule::LoadResultOverwritten),
        }
    }
}

impl Machine {
    /// The requirement for one such use.
    pub fn counted(&self, register: Register, used: Use, queue: Queue) -> Requirement {
        Requirement { register, queue, age: self.capacity(queue), reason: Reason::Counted(used) }
    }

    /// The age at which the counter of `queue` cannot hold an entry any more. No entry reaches it where
    /// there is no such age.
    #[inline]
    pub fn capacity(&self, queue: Queue) -> u8 {
        let counter = queue.counter().filter(|_| queue.is_in_order());
        counter.map_or(u8::MAX, |counter| self.counters.largest(counter))
    }
}

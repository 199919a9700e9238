//! What must lie between a producer and a consumer: a distance, or a wait.
//!
//! [`Machine::reach`] gives all that a producer asks of later instructions, and
//! [`Requirement::applies_to`] says whether one of those is meant. `check` reports what is not met, the
//! scheduler meets it, and `verify` follows it to the places where the code ends.

mod counted;
mod cure;
mod lone;
mod operands;
mod pace;
mod rules;
mod spacing;

use gfxlens_isa::{Access, Register};

use crate::effects::Described;
use crate::machine::Machine;
use crate::queue::Queue;
pub use counted::{Modes, Use};
pub use cure::Cure;
pub use lone::{Allocation, Breach, LoneRule, Surroundings};
pub(crate) use lone::{Singled, lone};
pub(crate) use operands::sources_of_one_parity;
pub use operands::{Operands, SCRATCH_BASE_SGPRS, is_real};
pub use pace::Pace;
pub use rules::{About, Rule, RuleSet, Severity};
pub use spacing::{MAX_WAIT_STATES, Passed, SpacingRule, Unmet};
pub(crate) use spacing::{Needed, Pair, other_half, slots, states, until};

/// Some uses of a register must wait until its instruction has an age in a queue.
#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    /// The producer's register. A rule that is about none has one for which [`is_real`] is false.
    pub register: Register,
    /// What is counted.
    pub queue: Queue,
    /// The most that a consumer can need. In a counter that is its capacity, but a wait also serves.
    pub age: u8,
    /// Who asks for it.
    pub reason: Reason,
}

/// The rule behind a requirement.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// A row of a GPU's table.
    Spacing(&'static SpacingRule),
    /// The register is still being written or read.
    Counted(Use),
}

impl Requirement {
    /// Whether it holds `consumer` back for the sake of an access to `register`, which overlaps its own.
    #[inline]
    pub fn applies_to(&self, consumer: Described<'_>, register: Register, access: Access) -> bool {
        match self.reason {
            Reason::Spacing(rule) => {
                rule.has_consumer(consumer.kinds)
                    && rule.touches.find(consumer, |touched| touched.overlaps(register)).is_some()
            }
            Reason::Counted(used) => used.rule(self.queue, consumer.kinds, access).is_some(),
        }
    }
}

impl Machine {
    /// The most that any consumer could need of `producer`, in distances and in counters.
    pub fn reach(&self, producer: Described<'_>, modes: Modes) -> Vec<Requirement> {
        let mut all = Vec::new();
        for rule in self.spacing_rules().filter(|rule| producer.kinds.intersects(rule.producer)) {
            rule.for_each_requirement(rule.reach(self, producer), producer, |requirement| {
                all.push(requirement)
            });
        }
        for queue in modes.queues(producer.events) {
            let each = Use::all(producer, queue)
                .into_iter()
                .map(|(register, used)| self.counted(register, used, queue));
            all.extend(each);
        }
        all
    }
}

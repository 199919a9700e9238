//! What a check finds.

use gfxlens_isa::{InstId, Register};
use gfxlens_machine::Queue;
use gfxlens_machine::hazards::{Cure, Rule, Severity};
use smallvec::SmallVec;

/// What lies between a producer and its consumer on the shortest path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    /// What there is.
    pub found: u8,
    /// What there must be.
    pub needed: u8,
    /// What both count.
    pub queue: Queue,
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The rule that is broken.
    pub rule: Rule,
    /// The rule's own, or that of one of its exceptions.
    pub severity: Severity,
    /// The instruction that comes too early.
    pub consumer: InstId,
    /// What it comes too early for.
    pub producer: Option<InstId>,
    /// The first register that the two share.
    pub register: Option<Register>,
    /// For a rule of spacing.
    pub distance: Option<Distance>,
    /// Empty if inserting instructions is no cure.
    pub fixes: SmallVec<[Cure; 2]>,
    /// The branches that are taken between the producer and the consumer, if [`Options::follows_paths`] asks
    /// for them. `None` if the search for them gave up.
    ///
    /// [`Options::follows_paths`]: super::Options::follows_paths
    pub branches: Option<Vec<InstId>>,
}

impl Finding {
    pub(super) fn new(rule: Rule, consumer: InstId, fix: Option<Cure>) -> Self {
        let (severity, fixes) = (rule.about().severity, fix.into_iter().collect());
        Self {
            rule,
            severity,
            consumer,
            producer: None,
            register: None,
            distance: None,
            fixes,
            branches: Some(Vec::new()),
        }
    }

    /// For a rule of spacing, what is missing of the distance.
    pub fn shortfall(&self) -> Option<u8> {
        self.distance.map(|distance| distance.needed - distance.found)
    }

    /// Whether its nops would also cure `other`, which has the same producer and consumer.
    pub fn serves(&self, other: &Self) -> bool {
        let shortfall = |distance: Distance| (distance.queue, distance.needed - distance.found);
        let shortfalls = self.distance.map(shortfall).zip(other.distance.map(shortfall));
        (self.consumer, self.producer) == (other.consumer, other.producer)
            && shortfalls.is_some_and(|(own, others)| own.0 == others.0 && own.1 >= others.1)
    }

    /// Adds the cures of `other`. Of two waits on one counter, the lower count stays.
    pub(super) fn add_fixes(&mut self, other: &Self) {
        for &new in &other.fixes {
            let is_alike = |own: &&mut Cure| match (**own, new) {
                (Cure::Wait(own, _), Cure::Wait(counter, _)) => own == counter,
                (own, _) => own == new,
            };
            match (self.fixes.iter_mut().find(is_alike), new) {
                (Some(Cure::Wait(_, own)), Cure::Wait(_, count)) => *own = count.min(*own),
                (Some(_), _) => {}
                (None, _) => self.fixes.push(new),
            }
        }
    }

    pub(super) fn after(self, producer: InstId, register: Register) -> Self {
        Self { producer: Some(producer), register: Some(register), ..self }
    }
}

//! What a check finds.

use gfxlens_isa::{InstId, Instruction, Name, Register};
use smallvec::SmallVec;

use super::rules::{Rule, Severity};
use crate::counters::{Counter, Scheme, SgprWaits};

/// LLVM never emits a longer one.
const MAX_S_NOP_WAIT_STATES: u8 = 8;

/// What a distance counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Each instruction is one, and `s_nop N` is N+1.
    WaitStates,
    /// Each vector instruction is one.
    ValuSlots,
    /// The same without `v_nop`.
    ValuSlotsWithoutNops,
    /// Each ALU instruction that writes an SGPR is one.
    SgprWrites,
}

/// What lies between a producer and its consumer on the shortest path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    /// What there is.
    pub found: u8,
    /// What there must be.
    pub needed: u8,
    /// Of both.
    pub unit: Unit,
}

/// What to insert before the consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fix {
    /// This many wait states of `s_nop`.
    SNop(u8),
    /// This many `v_nop`s.
    VNop(u8),
    /// A wait until at most this many are left.
    Wait(Counter, u8),
    /// A wait for SGPR writes.
    SgprWait(SgprWaits),
    /// `s_wait_alu 0`.
    AluIdle,
    /// A move of a VGPR to itself, by its number in the text.
    Move(u8),
    /// A vector instruction that changes nothing.
    Compare,
}

impl Fix {
    /// A move of the first source of `consumer`, which must be ready anyway. If its result lies in
    /// another 256 VGPRs, the same text would copy between the two.
    pub(super) fn move_before(consumer: &Instruction) -> Self {
        match consumer.register(Name::Dst).zip(consumer.register(Name::Src0)) {
            Some((result, source)) if result.first >> 8 == source.first >> 8 => {
                Self::Move(source.first as u8)
            }
            _ => Self::Compare,
        }
    }

    /// Its instructions.
    pub fn spell(self, scheme: Scheme) -> Vec<String> {
        match self {
            Self::SNop(wait_states) => (0..wait_states)
                .step_by(MAX_S_NOP_WAIT_STATES.into())
                .map(|done| {
                    format!("s_nop {}", (wait_states - done).min(MAX_S_NOP_WAIT_STATES) - 1)
                })
                .collect(),
            Self::VNop(count) => vec!["v_nop".into(); count.into()],
            Self::Wait(counter, count) => vec![scheme.spell_wait(counter, count)],
            Self::SgprWait(fields) => vec![scheme.spell_sgpr_wait(fields)],
            Self::AluIdle => vec!["s_wait_alu 0".into()],
            Self::Move(number) => vec![format!("v_mov_b32 v{number}, v{number}")],
            Self::Compare => vec!["v_cmp_eq_u32_e64 null, 0, 0".into()],
        }
    }
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Which.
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
    pub fixes: SmallVec<[Fix; 2]>,
}

impl Finding {
    pub(super) fn new(rule: Rule, consumer: InstId, fix: Option<Fix>) -> Self {
        let (severity, fixes) = (rule.about().severity, fix.into_iter().collect());
        Self { rule, severity, consumer, producer: None, register: None, distance: None, fixes }
    }

    /// Whether its nops would also cure `other`, which has the same producer and consumer.
    pub fn serves(&self, other: &Self) -> bool {
        let shortfall = |distance: Distance| (distance.unit, distance.needed - distance.found);
        let shortfalls = self.distance.map(shortfall).zip(other.distance.map(shortfall));
        (self.consumer, self.producer) == (other.consumer, other.producer)
            && shortfalls.is_some_and(|(own, others)| own.0 == others.0 && own.1 >= others.1)
    }

    pub(super) fn after(self, producer: InstId, register: Register) -> Self {
        Self { producer: Some(producer), register: Some(register), ..self }
    }
}

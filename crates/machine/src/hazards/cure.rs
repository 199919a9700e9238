//! What to insert before a consumer.

use gfxlens_isa::{Instruction, Name};

use crate::counters::{AluWait, Counter, Scheme};

/// LLVM never emits a longer one.
const MAX_S_NOP_WAIT_STATES: u8 = 8;

/// What to insert before the consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    /// This many wait states of `s_nop`.
    SNop(u8),
    /// This many `v_nop`s.
    VNop(u8),
    /// A wait until at most this many are left.
    Wait(Counter, u8),
    /// A wait for SGPR writes.
    SgprWait(AluWait),
    /// `s_wait_alu 0`.
    AluIdle,
    /// A move of a VGPR to itself, by its number in the text.
    Move(u8),
    /// A vector instruction that changes nothing.
    Compare,
    /// A scalar instruction that changes nothing.
    ScalarMove,
    /// A move of all of VCC to itself.
    RewriteVcc,
}

impl Cure {
    /// A move of the first source of `consumer`, which must be ready anyway. If its result lies in
    /// another 256 VGPRs, the same text would copy between the two.
    pub(crate) fn move_before(consumer: &Instruction) -> Self {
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
            Self::SgprWait(fields) => vec![scheme.spell_alu_wait(fields)],
            Self::AluIdle => vec!["s_wait_alu 0".into()],
            Self::Move(number) => vec![format!("v_mov_b32 v{number}, v{number}")],
            Self::ScalarMove => vec!["s_mov_b32 null, 0".into()],
            Self::RewriteVcc => vec!["s_mov_b64 vcc, vcc".into()],
            Self::Compare => vec!["v_cmp_eq_u32_e64 null, 0, 0".into()],
        }
    }
}

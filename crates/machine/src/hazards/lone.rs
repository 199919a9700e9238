//! Rules that one instruction breaks by itself: the forms that some GPU executes wrongly.

use gfxlens_isa::{Opcode, Register};

use super::{Cure, Rule, Severity};
use crate::effects::Described;
use crate::kinds::Kinds;

/// The opcodes that some rule names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Singled {
    Shift64,
    Mad64,
    Fp8ConversionVop1,
    SetVskip,
    ReturnFromTrap,
    DenormMode,
    InstPrefetch,
}

impl Singled {
    pub fn of(opcode: &Opcode) -> Option<Self> {
        Some(match opcode.mnemonic {
            "v_lshlrev_b64" | "v_lshrrev_b64" | "v_ashrrev_i64" => Self::Shift64,
            "v_mad_u64_u32" | "v_mad_i64_i32" => Self::Mad64,
            "v_cvt_f32_fp8_e32" | "v_cvt_f32_bf8_e32" => Self::Fp8ConversionVop1,
            "s_setvskip" => Self::SetVskip,
            "s_rfe_b64" | "s_rfe_restore_b64" => Self::ReturnFromTrap,
            "s_denorm_mode" => Self::DenormMode,
            "s_inst_prefetch" => Self::InstPrefetch,
            _ => return None,
        })
    }

    pub fn is(self, described: Described<'_>) -> bool {
        Self::of(described.instruction.opcode) == Some(self)
    }
}

/// The VGPRs that a descriptor gives a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// AGPRs included, where they share the file.
    pub vgprs: u32,
    /// The place of the first AGPR there.
    pub accum_offset: Option<u32>,
}

/// What such a rule may need to know besides the instruction.
pub struct Surroundings<'a> {
    /// The instruction that comes just before on every path, if one does.
    pub previous: &'a dyn Fn() -> Option<Described<'a>>,
    /// The instruction that stands so many behind it in the code, from 1 on.
    pub following: &'a dyn Fn(usize) -> Option<Described<'a>>,
    /// `None` for a function or a bare run of instructions.
    pub allocation: Option<Allocation>,
    /// Whether the function names the VGPR of this number.
    pub names_vgpr: &'a dyn Fn(u16) -> bool,
}

/// How an instruction breaks a rule.
#[derive(Clone, Copy, Debug, Default)]
pub struct Breach {
    /// The register that it is about.
    pub register: Option<Register>,
    /// `None` for the rule's own.
    pub severity: Option<Severity>,
    /// What to insert before it, if that helps.
    pub cure: Option<Cure>,
}

impl Breach {
    pub(crate) fn of(register: Register) -> Self {
        Self { register: Some(register), ..Self::default() }
    }
}

/// A row of a GPU's table.
#[derive(Clone, Copy, Debug)]
pub struct LoneRule {
    /// The rule that it is.
    pub rule: Rule,
    /// The instructions that can break it.
    pub kinds: Kinds,
    /// `None` if one of those does not.
    pub judge: fn(Described<'_>, &Surroundings<'_>) -> Option<Breach>,
}

pub(crate) const fn lone(
    rule: Rule,
    kinds: Kinds,
    judge: fn(Described<'_>, &Surroundings<'_>) -> Option<Breach>,
) -> LoneRule {
    LoneRule { rule, kinds, judge }
}

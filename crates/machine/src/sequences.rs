//! Instructions that are about those around them: nops, clauses, hints and the entry prologue.

use gfxlens_isa::syntax::{DELAY_CAUSES, DELAY_FIELDS, DELAY_SKIPS};
use gfxlens_isa::{Function, InstId, Instruction, Name};

use crate::effects::{Described, immediate};
use crate::op::{Op, Wait};

/// The longest entry prologue of gfx1250, that of LLVM 24 in expert mode.
pub const MAX_PROLOGUE_INSTRUCTIONS: usize = 5;

/// The highest priority of a wave.
pub const MAX_PRIORITY: u8 = 3;

/// The most instructions that an `s_clause` can cover.
pub const MAX_CLAUSE_INSTRUCTIONS: usize = 63;

/// How far behind the first instruction of an `s_delay_alu` its second may stand.
pub const MAX_HINT_SKIP: u8 = DELAY_SKIPS.len() as u8 - 1;

/// This many `ds_nop`s in a row make the VALU forget the SGPRs that it has read, in wave32. It takes twice
/// as many in wave64 (LLVM's `AMDGPUWaitSGPRHazards`).
pub const FLUSHING_DS_NOPS: usize = 4;

/// Of an `s_nop`, whose field has four bits.
#[inline]
pub fn nop_wait_states(nop: &Instruction) -> u8 {
    1 + (nop.integer(Name::Immediate).unwrap_or(0) & 15) as u8
}

/// The instructions that an `s_clause` with this immediate covers.
pub fn clause_length(immediate: i64) -> usize {
    1 + (immediate & 63) as usize
}

/// The `s_clause` that covers `length` instructions.
pub fn spell_clause(length: usize) -> String {
    debug_assert!((2..=MAX_CLAUSE_INSTRUCTIONS).contains(&length));
    format!("s_clause {:#x}", length - 1)
}

/// Whether the switches of `function` have the fields before them in their high byte, as from LLVM 23 on. One that
/// never leaves other fields than 0 cannot show that, and is taken to.
pub fn states_previous_msb(function: &Function) -> bool {
    let is_switch = |&at: &InstId| Op::of(&function.instructions[at]) == Op::SetVgprMsb;
    let switches = || function.instructions.ids().filter(is_switch);
    switches().next().is_none()
        || switches().any(|at| old_vgpr_msb(&function.instructions[at]) != 0)
        || {
            let states = function.msb_states();
            switches().all(|at| states[at][0] == Some(0))
        }
}

/// The `s_set_vgpr_msb` that goes from the fields `old` to `new`.
pub fn spell_vgpr_msb(old: u8, new: u8) -> String {
    format!("s_set_vgpr_msb {:#x}", u16::from_be_bytes([old, new]))
}

/// The fields that an `s_set_vgpr_msb` says it goes from.
pub fn old_vgpr_msb(set: &Instruction) -> u8 {
    immediate(set).to_be_bytes()[0]
}

/// Whether an instruction among the first of a kernel is taken for the last of its prologue.
pub fn ends_prologue(described: Described<'_>) -> bool {
    may_end_prologue(described.instruction.mnemonic())
}

/// Whether the mnemonic is one that LLVM's entry prologue of gfx1250 may end with.
pub fn may_end_prologue(mnemonic: &str) -> bool {
    matches!(mnemonic, "global_prefetch_b8" | "global_wb")
        || Op::named(mnemonic) == Some(Op::SetReg)
}

/// Whether the mnemonic is that of an instruction whose rules are about the very next one.
pub fn binds_successor(mnemonic: &str) -> bool {
    let starts = ["ds_gws", "v_perm_pk16", ASYNC_BARRIER_ARRIVE];
    starts.iter().any(|start| mnemonic.starts_with(start))
        || matches!(Op::named(mnemonic), Some(Op::DelayAlu | Op::MatrixScale))
}

/// Whether the mnemonic is that of an instruction whose rules ask for fillers right before it.
pub fn binds_fillers(mnemonic: &str) -> bool {
    mnemonic == ASYNC_BARRIER_ARRIVE || matches!(Op::named(mnemonic), Some(Op::GetReg | Op::SetReg))
}

/// Whether it is one of the fillers that those rules ask for, or allow in between.
pub fn is_bound_filler(op: Op) -> bool {
    matches!(op, Op::Wait(Wait::Alu) | Op::VNop | Op::SetVgprMsb)
}

const ASYNC_BARRIER_ARRIVE: &str = "ds_atomic_async_barrier_arrive_b64";

/// The priority that an `s_setprio` gives its wave, from 0 to [`MAX_PRIORITY`].
pub fn new_priority(setprio: &Instruction) -> u8 {
    immediate(setprio) as u8 & MAX_PRIORITY
}

/// Whether an `s_barrier_signal` or `s_barrier_wait` is about the workgroup's own barrier, and not that
/// of a cluster or a named one.
pub fn is_workgroup_barrier(instruction: &Instruction) -> bool {
    let number = instruction.integer(Name::Src0).or(instruction.integer(Name::Immediate));
    number.is_some_and(|number| number as i16 == -1)
}

/// Whether `instskip` counts it.
pub fn counts_for_hints(op: Op) -> bool {
    !matches!(op, Op::SetVgprMsb | Op::Wait(Wait::Alu))
}

/// What an `s_delay_alu` makes an instruction wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// The result of the VALU instruction that is this many back, from 1 on.
    Valu(usize),
    /// The same among transcendentals and WMMAs.
    Trans(usize),
    /// One cycle, for a scalar result.
    Scalar,
}

impl Delay {
    /// The furthest VALU instruction that a hint can name.
    pub const MAX_VALU: usize = 4;
    /// The furthest transcendental that a hint can name.
    pub const MAX_TRANS: usize = 3;

    /// That of the first instruction behind `hint`. `None` if it is none of these.
    pub fn first_of(hint: &Instruction) -> Option<Self> {
        Self::from_field(DELAY_FIELDS[0].extract(hint.integer(Name::Immediate)? as u16))
    }

    /// The second of `hint`, and how far behind the first instruction the one that it is for stands.
    pub fn second_of(hint: &Instruction) -> Option<(usize, Self)> {
        let bits = hint.integer(Name::Immediate)? as u16;
        let delay = Self::from_field(DELAY_FIELDS[2].extract(bits))?;
        Some((DELAY_FIELDS[1].extract(bits).into(), delay))
    }

    fn from_field(code: u16) -> Option<Self> {
        let code = usize::from(code);
        match code.checked_sub(Self::MAX_VALU) {
            None | Some(0) => (code > 0).then_some(Self::Valu(code)),
            Some(back) => (back <= Self::MAX_TRANS).then_some(Self::Trans(back)),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Valu(back) => DELAY_CAUSES[back.min(Self::MAX_VALU)],
            Self::Trans(back) => DELAY_CAUSES[Self::MAX_VALU + back.min(Self::MAX_TRANS)],
            Self::Scalar => "SALU_CYCLE_1",
        }
    }

    /// The hint for the next instruction and, if given, for one that is so many behind that.
    pub fn spell(self, second: Option<(usize, Self)>) -> String {
        let first = format!("s_delay_alu instid0({})", self.name());
        match second.and_then(|(skip, delay)| Some((DELAY_SKIPS.get(skip)?, delay))) {
            Some((skip, delay)) => {
                format!("{first} | instskip({skip}) | instid1({})", delay.name())
            }
            None => first,
        }
    }
}

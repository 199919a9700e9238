//! The kind of an instruction. It is the same on every GPU.

use gfxlens_isa::{Flags, Instruction, Opcode};

use crate::alu::AluOp;
use crate::counters::Counter;
use crate::memory::MemoryAccess;

/// What a wait waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// `s_waitcnt`, with a field for each counter.
    Fields,
    /// One counter, as from gfx12 on.
    One(Counter),
    /// One counter, with an SGPR that is added to the count, as on gfx10 and gfx11.
    OnePlusSgpr(Counter),
    /// This counter and `dscnt`.
    WithDs(Counter),
    /// `s_wait_alu`, which before gfx12 is `s_waitcnt_depctr`.
    Alu,
    /// `s_wait_idle`.
    Idle,
    /// What is not followed, such as exports, samples or an event.
    Other,
}

/// A part of a workgroup barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// `s_barrier`, which signals and waits.
    Whole,
    /// `s_barrier_signal`, also in the form that sets SCC.
    Signal,
    /// `s_barrier_wait`.
    Wait,
    /// What sets up, joins or leaves a barrier.
    Other,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// `s_branch`.
    Always,
    /// If SCC is set, or with `false` if it is not.
    IfScc(bool),
    /// If VCC has a bit set, or with `false` if it has none.
    IfVcc(bool),
    /// If a lane is active, or with `false` if none is.
    IfExec(bool),
    /// On another condition, such as that of a debugger.
    IfOther,
    /// Always, to a computed place, or into a subroutine.
    Computed,
}

/// The kind of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// An operation of the scalar ALU.
    Scalar(AluOp),
    /// An operation of the vector ALU that is no matrix instruction.
    Vector(AluOp),
    /// An MFMA, SMFMAC, WMMA or SWMMAC.
    Matrix,
    /// A load of the scales of the next matrix instruction, on its own.
    MatrixScale,
    /// A memory instruction.
    Memory(MemoryAccess),
    /// A wait.
    Wait(Wait),
    /// `s_nop`.
    SNop,
    /// `v_nop`.
    VNop,
    /// `s_delay_alu`.
    DelayAlu,
    /// `s_clause`.
    Clause,
    /// `s_set_vgpr_msb`.
    SetVgprMsb,
    /// A barrier.
    Barrier(Barrier),
    /// A branch or return.
    Branch(Branch),
    /// A call of another function.
    Call,
    /// `s_endpgm`.
    End,
    /// A trap, a halt or a return from an exception, after which the wave may not go on.
    Trap,
    /// `s_getpc_b64`.
    GetPc,
    /// `s_getreg_b32`.
    GetReg,
    /// `s_setreg_b32`, also with a constant.
    SetReg,
    /// `s_sendmsg` and its kin.
    Message,
    /// `s_set_gpr_idx_on`, or with `false` `s_set_gpr_idx_off`.
    GprIndexing(bool),
    /// `s_alloc_vgpr`.
    AllocVgprs,
    /// Anything else, and what could not be read.
    Other,
}

impl Op {
    /// That of `instruction`, or of the first half of a VOPD pair.
    #[inline]
    pub fn of(instruction: &Instruction) -> Self {
        crate::opcodes::facts(instruction.opcode).op.in_place(instruction)
    }

    #[inline]
    pub(crate) fn in_place(self, instruction: &Instruction) -> Self {
        let enters_subroutine = matches!(self, Self::Call) && !instruction.is(Flags::CALL);
        if enters_subroutine { Self::Branch(Branch::Computed) } else { self }
    }

    pub(crate) fn of_opcode(opcode: &Opcode) -> Self {
        let is = |flags| opcode.flags.intersects(flags);
        Self::named(opcode.stem())
            .or_else(|| MemoryAccess::of(opcode).map(Self::Memory))
            .unwrap_or_else(|| {
                if opcode.is_matrix() {
                    Self::Matrix
                } else if is(Flags::VALU) && opcode.stem() != "v_pipeflush" && !is(Flags::EXP) {
                    Self::Vector(AluOp::of(opcode.stem()))
                } else if is(Flags::SALU) {
                    Self::Scalar(AluOp::of(opcode.stem()))
                } else {
                    Self::Other
                }
            })
    }

    /// For text that is not decoded: the kinds that the name alone tells, on any GPU. `None` for ALU,
    /// matrix and memory instructions.
    pub fn named(mnemonic: &str) -> Option<Self> {
        let starts = |prefix| mnemonic.starts_with(prefix);
        Some(match mnemonic {
            "s_nop" => Self::SNop,
            "v_nop" => Self::VNop,
            "s_delay_alu" => Self::DelayAlu,
            "s_clause" => Self::Clause,
            "s_set_vgpr_msb" => Self::SetVgprMsb,
            "s_barrier" => Self::Barrier(Barrier::Whole),
            "s_barrier_signal" | "s_barrier_signal_isfirst" => Self::Barrier(Barrier::Signal),
            "s_barrier_wait" => Self::Barrier(Barrier::Wait),
            "s_branch" => Self::Branch(Branch::Always),
            "s_cbranch_scc0" | "s_cbranch_scc1" => {
                Self::Branch(Branch::IfScc(mnemonic.ends_with('1')))
            }
            "s_cbranch_vccz" | "s_cbranch_vccnz" => {
                Self::Branch(Branch::IfVcc(mnemonic.ends_with("nz")))
            }
            "s_cbranch_execz" | "s_cbranch_execnz" => {
                Self::Branch(Branch::IfExec(mnemonic.ends_with("nz")))
            }
            "s_setpc_b64" | "s_set_pc_i64" | "s_add_pc_i64" => Self::Branch(Branch::Computed),
            "s_call_b64" | "s_call_i64" | "s_swappc_b64" | "s_swap_pc_i64" => Self::Call,
            "s_getpc_b64" | "s_get_pc_i64" => Self::GetPc,
            "s_getreg_b32" => Self::GetReg,
            "s_setreg_b32" | "s_setreg_imm32_b32" => Self::SetReg,
            "s_set_gpr_idx_on" | "s_set_gpr_idx_off" => Self::GprIndexing(mnemonic.ends_with("on")),
            "s_alloc_vgpr" => Self::AllocVgprs,
            "s_trap" | "s_sethalt" => Self::Trap,
            _ if starts("s_rfe") => Self::Trap,
            _ if starts("s_endpgm") => Self::End,
            _ if starts("s_cbranch") => Self::Branch(Branch::IfOther),
            _ if starts("s_barrier") => Self::Barrier(Barrier::Other),
            _ if starts("s_sendmsg") => Self::Message,
            _ if starts("v_wmma_ld_scale") || starts("v_mfma_ld_scale") => Self::MatrixScale,
            _ => Self::Wait(Wait::named(mnemonic.strip_prefix("s_wait")?)),
        })
    }

    /// Whether it is a nop, a wait, a clause or a hint: what computes nothing, and depends on the order.
    pub fn is_filler(self) -> bool {
        matches!(
            self,
            Self::Wait(_)
                | Self::SNop
                | Self::VNop
                | Self::DelayAlu
                | Self::Clause
                | Self::SetVgprMsb
        )
    }

    /// Whether what stands behind it may never run.
    pub fn is_terminator(self) -> bool {
        matches!(self, Self::Branch(_) | Self::End | Self::Trap)
    }

    /// What it computes, if it is an ALU operation.
    #[inline]
    pub fn alu(self) -> Option<AluOp> {
        match self {
            Self::Scalar(alu) | Self::Vector(alu) => Some(alu),
            _ => None,
        }
    }

    /// What it accesses, if it is a memory instruction.
    #[inline]
    pub fn memory(self) -> Option<MemoryAccess> {
        match self {
            Self::Memory(access) => Some(access),
            _ => None,
        }
    }
}

impl Wait {
    /// By what follows `s_wait`.
    fn named(rest: &str) -> Self {
        match rest {
            "cnt" => Self::Fields,
            "_loadcnt" => Self::One(Counter::Load),
            "_storecnt" => Self::One(Counter::Store),
            "_dscnt" => Self::One(Counter::Ds),
            "_kmcnt" => Self::One(Counter::Km),
            "_asynccnt" => Self::One(Counter::Async),
            "_tensorcnt" => Self::One(Counter::Tensor),
            "_xcnt" => Self::One(Counter::X),
            "cnt_vmcnt" => Self::OnePlusSgpr(Counter::Load),
            "cnt_vscnt" => Self::OnePlusSgpr(Counter::Store),
            "cnt_lgkmcnt" => Self::OnePlusSgpr(Counter::Ds),
            "_loadcnt_dscnt" => Self::WithDs(Counter::Load),
            "_storecnt_dscnt" => Self::WithDs(Counter::Store),
            "_alu" | "cnt_depctr" => Self::Alu,
            "_idle" => Self::Idle,
            _ => Self::Other,
        }
    }
}

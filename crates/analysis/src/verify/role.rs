//! What each instruction means for order, beyond its registers.

use gfxlens_isa::{Flags, Flow, IdVec, InstId, Instruction, Modifier, Name, Register};
use gfxlens_target::Gpu;

use super::Side;
use crate::counters::{Scheme, SgprWaits};

/// The bits of the cache policy that make an access coherent: `scope` from gfx12 on, and before that
/// `glc`, `dlc` and `sc1`.
const SCOPE_BITS: u16 = 0b1_1000;
const COHERENCE_BITS: u16 = 0b1_0101;

/// The kinds of memory that an access may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spaces {
    pub lds: bool,
    pub memory: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A nop, wait or hint, which may come and go.
    Filler,
    Alu,
    /// A plain load, or a permute, which touches no memory.
    Load(Spaces),
    /// A plain store or a copy, with what it writes.
    Store(Spaces),
    /// No access may cross it.
    Fence,
    /// Nothing may cross it.
    Immovable,
}

/// The fields of `s_wait_alu` that `check` has no rule for: `hold_cnt` and `va_ssrc`.
const UNCHECKED_ALU_WAIT_BITS: i64 = 0x180;

pub(super) fn of_all(side: Side<'_>, scheme: Scheme, gpu: &Gpu) -> IdVec<InstId, Role> {
    let function = side.function;
    let instructions = &function.instructions;
    let mut roles: IdVec<InstId, Role> = instructions
        .iter()
        .zip(&function.flows)
        .map(|(each, &flow)| of(each, flow, scheme))
        .collect();
    // Some nops and waits serve a purpose that `check` does not know, so they count as instructions.
    for (at, instruction) in instructions.entries() {
        let name = instruction.mnemonic();
        let is_unchecked = matches!(name, "s_wait_alu" | "s_waitcnt_depctr")
            && (instruction
                .integer(Name::Immediate)
                .is_some_and(|bits| !bits & UNCHECKED_ALU_WAIT_BITS != 0)
                || (matches!(gpu.isa_version(), (12, 5, _))
                    && !SgprWaits::of(instruction).is_empty()));
        if roles[at] == Role::Filler && (is_unchecked || (side.is_inline_asm)(at)) {
            roles[at] = Role::Immovable;
        }
        let is_prologue = at.index() < crate::check::MAX_PROLOGUE_INSTRUCTIONS;
        let kept: &[&str] = match function.flows[at] {
            Flow::Call | Flow::Exit if name != "s_endpgm" => &["s_wait_alu", "s_waitcnt_depctr"],
            _ if name.starts_with("s_sendmsg") => &["s_nop"],
            _ if is_prologue && (name == "global_prefetch_b8" || name.starts_with("s_setreg")) => {
                roles[..at + 1].fill(Role::Immovable);
                continue;
            }
            _ => continue,
        };
        let fillers = roles[..at].iter().rev().take_while(|&&role| role == Role::Filler).count();
        for earlier in (at - fillers).until(at) {
            if kept.contains(&instructions[earlier].mnemonic()) {
                roles[earlier] = Role::Immovable;
            }
        }
    }
    roles
}

fn of(instruction: &Instruction, flow: Flow, scheme: Scheme) -> Role {
    let (name, is) = (instruction.opcode.stem(), |flags| instruction.is(flags));
    match name {
        "v_nop" | "s_nop" | "s_delay_alu" | "s_clause" | "s_set_vgpr_msb" => Role::Filler,
        "s_waitcnt" | "s_waitcnt_vscnt" | "s_waitcnt_depctr" | "s_wait_alu" | "s_wait_xcnt" => {
            Role::Filler
        }
        "s_wait_loadcnt" | "s_wait_storecnt" | "s_wait_dscnt" | "s_wait_kmcnt" => Role::Filler,
        "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => Role::Filler,
        _ if flow != Flow::Next || is(Flags::INDEXED) => Role::Immovable,
        _ if name.starts_with("s_wait") || name.starts_with("s_barrier") => Role::Fence,
        "s_memtime" | "s_memrealtime" => Role::Immovable,
        _ if is(Flags::DS | Flags::FLAT | Flags::VM_CNT | Flags::SMEM | Flags::TENSOR_CNT) => {
            of_access(instruction, scheme)
        }
        // LLVM marks these as having side effects, but their operands tell all.
        _ if name == "s_mov_b32" || name.contains("exec_b") => Role::Alu,
        _ if is(Flags::SIDEFX | Flags::PINNED | Flags::LOAD | Flags::STORE | Flags::TRAP) => {
            Role::Immovable
        }
        _ if name.contains("_ld_scale") || name == "v_pipeflush" => Role::Immovable,
        _ if is(Flags::VALU | Flags::SALU) && !instruction.writes(Register::MODE) => Role::Alu,
        _ => Role::Immovable,
    }
}

fn of_access(instruction: &Instruction, scheme: Scheme) -> Role {
    let (name, is) = (instruction.mnemonic(), |flags| instruction.is(flags));
    let bits = if scheme == Scheme::Gfx12 { SCOPE_BITS } else { COHERENCE_BITS };
    let is_coherent = instruction.modifiers[Modifier::CachePolicy] & bits != 0;
    let is_generic = is(Flags::FLAT) && !is(Flags::GLOBAL | Flags::SCRATCH);
    let spaces = Spaces { lds: is(Flags::DS) || is_generic, memory: !is(Flags::DS) };
    // A copy has the flag of the VALU.
    match (is(Flags::LOAD), is(Flags::STORE), is(Flags::VALU)) {
        _ if is_coherent || is(Flags::SIDEFX | Flags::GWS) || name.contains("monitor") => {
            Role::Fence
        }
        (_, true, true) => {
            Role::Store(Spaces { lds: !name.contains("store"), memory: name.contains("store") })
        }
        (true, false, _) => Role::Load(spaces),
        (false, true, _) => Role::Store(spaces),
        (false, false, _) if is(Flags::DS) => Role::Load(Spaces { lds: false, memory: false }),
        _ => Role::Fence,
    }
}

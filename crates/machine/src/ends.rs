//! The instructions behind which a function may stop without an end.

use gfxlens_isa::Instruction;

/// Where the trap handler cannot be relied on, LLVM halts the wave instead.
pub fn is_trap(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "s_trap" | "s_sethalt")
}

/// What fills the room between functions.
pub fn is_padding(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "s_nop" | "s_code_end")
}

/// What LLVM also puts into a function without a body, and behind a call.
pub fn is_idle(instruction: &Instruction) -> bool {
    let name = instruction.mnemonic();
    is_padding(instruction)
        || name.starts_with("s_wait")
        || matches!(name, "s_setreg_imm32_b32" | "s_set_vgpr_msb" | "s_delay_alu")
}

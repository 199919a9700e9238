//! What an instruction does to values, where that is more or less than its operands say.

use gfxlens_isa::{Access, File, Flags, Instruction, Modifier, Operand, Register};

/// The registers in which LLVM's calling convention passes arguments and results.
const ARGUMENT_VGPRS: Register = Register::new(File::Vgpr, 0, 32);
const ARGUMENT_SGPRS: Register = Register::new(File::Sgpr, 0, 30);

/// Calls `visit` with each register that the instruction certainly touches.
pub(super) fn for_each_access(instruction: &Instruction, mut visit: impl FnMut(Register, Access)) {
    for operand in &instruction.operands {
        if let Some(register) = operand.register() {
            let is_indexed_write = instruction.is_indexed && operand.access == Access::Write;
            let access = if is_indexed_write { Access::PartialWrite } else { operand.access };
            visit(selected_dwords(instruction, operand, register), access);
        }
    }
}

/// Calls `visit` with registers that a callee or an index may touch. Those that hold a value count
/// as live, so the result is an upper bound.
pub(super) fn for_each_possible_read(instruction: &Instruction, mut visit: impl FnMut(Register)) {
    if instruction.is(Flags::CALL) {
        visit(ARGUMENT_VGPRS);
        visit(ARGUMENT_SGPRS);
    }
    if instruction.is_indexed {
        // The longest array that LLVM indexes in registers is a tuple of 32.
        let bases = instruction
            .operands
            .iter()
            .filter(|operand| operand.access.reads())
            .filter_map(Operand::register);
        bases.for_each(|base| visit(Register::new(base.file, base.first, 32)));
    }
}

/// Packed FP32 names a pair even where `op_sel` and `op_sel_hi` both pick the same dword of it.
fn selected_dwords(instruction: &Instruction, operand: &Operand, register: Register) -> Register {
    if !instruction.is(Flags::OP_SEL_HI) || register.count != 2 || operand.access != Access::Read {
        return register;
    }
    let source = operand.piece.saturating_sub(1);
    let bit = |modifier| instruction.modifiers[modifier] >> source & 1;
    // This one takes its low result from the first source and its high one from the second.
    let is_single =
        bit(Modifier::OpSel) == bit(Modifier::OpSelHi) || instruction.mnemonic() == "v_pk_mov_b32";
    if is_single {
        Register::new(register.file, register.first + bit(Modifier::OpSel), 1)
    } else {
        register
    }
}

//! What an instruction does to values, where that is more or less than its operands say.

use gfxlens_isa::{Access, File, Flags, Instruction, Operand, Register};
use gfxlens_machine::selected_dwords;

/// What LLVM's calling convention may pass beside the VGPRs from v0 on.
const WORKITEM_IDS: Register = Register::new(File::Vgpr, 31, 1);
const ARGUMENT_SGPRS: Register = Register::new(File::Sgpr, 0, 30);

/// Calls `visit` with each register that the instruction certainly touches.
#[inline]
pub(super) fn for_each_access(instruction: &Instruction, mut visit: impl FnMut(Register, Access)) {
    if instruction.result_vgprs > 0 {
        visit(Register::new(File::Vgpr, 0, instruction.result_vgprs), Access::Write);
    }
    for operand in &instruction.operands {
        if let Some(register) = operand.register() {
            let is_indexed_write =
                instruction.is(Flags::INDEXED) && operand.access == Access::Write;
            let access = if is_indexed_write { Access::PartialWrite } else { operand.access };
            visit(selected_dwords(instruction, operand, register), access);
        }
    }
}

/// Calls `visit` with registers that a callee or an index may touch. Those that hold a value count
/// as live.
#[inline]
pub(super) fn for_each_possible_read(instruction: &Instruction, mut visit: impl FnMut(Register)) {
    if instruction.is(Flags::CALL) {
        visit(Register::new(File::Vgpr, 0, instruction.argument_vgprs));
        visit(WORKITEM_IDS);
        visit(ARGUMENT_SGPRS);
    }
    if instruction.is(Flags::INDEXED) {
        // The longest array that LLVM indexes in registers is a tuple of 32.
        let bases = instruction
            .operands
            .iter()
            .filter(|operand| operand.access.reads())
            .filter_map(Operand::register);
        bases.for_each(|base| visit(Register::new(base.file, base.first, 32)));
    }
}

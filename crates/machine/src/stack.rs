//! The stack of callable functions, by LLVM's calling convention.

use gfxlens_isa::{File, Instruction, Name, Register};
use gfxlens_target::{Gpu, WaveSize};

use crate::op::Op;

/// What HIP gives each work-item of a kernel with a dynamic stack, unless `hipLimitStackSize` is raised.
pub const DEFAULT_STACK_BYTES: u32 = 1024;

const STACK_POINTER: Register = Register::new(File::Sgpr, 32, 1);

/// The least size of a function's frame for each work-item. One that calls nothing does not move the stack
/// pointer, so only its fixed offsets show.
pub fn least_frame_bytes<'a>(
    code: impl Iterator<Item = &'a Instruction>,
    gpu: &Gpu,
    wave_size: WaveSize,
) -> u32 {
    // Where buffer instructions reach the stack, its pointer counts the bytes of a whole wave.
    let (major, minor, _) = gpu.isa_version();
    let lanes = if major >= 11 || (major == 9 && minor >= 4) { 1 } else { wave_size.lanes() };
    let shown = |instruction: &Instruction| {
        if Op::of(instruction).memory().is_some() {
            let is_on_stack = [Name::ScalarOffset, Name::ScalarAddress]
                .map(|name| instruction.register(name))
                .contains(&Some(STACK_POINTER));
            return u32::try_from(instruction.modifiers.offset_bytes).ok().filter(|_| is_on_stack);
        }
        let is_add = instruction.mnemonic().starts_with("s_add")
            && instruction.register(Name::Dst) == Some(STACK_POINTER);
        let bytes = match is_add.then(|| instruction.operands.last())??.value {
            gfxlens_isa::Value::Integer(bytes) if instruction.mnemonic().starts_with("s_addk") => {
                (bytes as i16).into()
            }
            gfxlens_isa::Value::Integer(bytes) => bytes,
            _ => return None,
        };
        Some(u32::try_from(bytes).ok()? / lanes)
    };
    code.filter_map(shown).max().unwrap_or(0)
}

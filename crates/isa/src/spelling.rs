//! Decoded instructions for people, with the immediates that matter to a reader spelled out.

use crate::function::{Flow, Function};
use crate::opcode::Flags;
use crate::text::spell_fields;

/// `major` is that of the GPU's ISA version.
pub(crate) fn spell(function: &Function, at: usize, major: u8) -> String {
    let instruction = &function.instructions[at];
    let mnemonic = instruction.mnemonic();
    if let (Flow::Jump(target) | Flow::Branch(target), false) =
        (function.flows[at], instruction.is(Flags::INDIRECT))
    {
        return format!("{mnemonic} {}", function.positions[target]);
    }
    if let Some(fields) =
        instruction.integer(0).and_then(|bits| spell_fields(mnemonic, bits, major))
    {
        return format!("{mnemonic} {fields}");
    }
    // Only a modifier tells such a load from one whose first operand is its result.
    let is_to_lds =
        instruction.is(Flags::VALU) && instruction.is(Flags::VM_CNT) && !mnemonic.contains("lds");
    format!("{instruction}{}", if is_to_lds { " lds" } else { "" })
}

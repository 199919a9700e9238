//! What the modifiers say about the operands. Both readers end with this, which is why they agree.

use crate::instruction::{Instruction, Value};
use crate::modifier::Modifier;
use crate::opcode::{Access, Flags, Width};
use crate::register::{File, Half};

/// The bit of the result in `op_sel`.
const RESULT: usize = 3;

const SDWA_DWORD: u16 = 6;
const SDWA_PRESERVE: u16 = 2;

pub(crate) fn refine(instruction: &mut Instruction) {
    // An atomic's returning form is an opcode of its own, so the decoder sees no field for this.
    instruction.modifiers[Modifier::CachePolicy] |= u16::from(instruction.opcode.returns);
    if instruction.dual.is_some() {
        return;
    }
    let has_halves =
        instruction.opcode.pieces.iter().any(|piece| piece.width != Width::Fixed(Half::Both));
    if has_halves {
        select_halves(instruction);
    }
    // `null offset:8` and a plain `8` are the same bits.
    if instruction.is(Flags::SMEM)
        && let Some(offset) =
            instruction.operands.last_mut().filter(|last| last.value == Value::Null)
    {
        offset.value =
            Value::Integer(std::mem::take(&mut instruction.modifiers.offset_bytes).into());
    }
    if instruction.is(Flags::SDWA) {
        select_sdwa_parts(instruction);
    }
    if writes_every_active_lane(instruction)
        && let Some(result) =
            instruction.operands.first_mut().filter(|result| result.access == Access::PartialWrite)
    {
        result.access = Access::Write;
    }
}

fn select_halves(instruction: &mut Instruction) {
    let opcode = instruction.opcode;
    for operand in &mut instruction.operands {
        let (Value::Register(register), Some(piece)) =
            (&mut operand.value, opcode.pieces.get(usize::from(operand.piece)))
        else {
            continue;
        };
        if register.file != File::Vgpr || register.count != 1 {
            continue;
        }
        register.half = match piece.width {
            Width::Fixed(half) => half,
            Width::SelectedHalf => {
                let index = opcode.source_index(operand.piece.into());
                // The accumulator of `v_fmac_f16` is both the result and the third source.
                let bits = 1 << index
                    | u16::from(operand.access == Access::ReadWrite && index == RESULT) << 2;
                let op_sel = &mut instruction.modifiers[Modifier::OpSel];
                let is_high = register.half == Half::High || *op_sel & 1 << index != 0;
                *op_sel &= !bits;
                if is_high { Half::High } else { Half::Low }
            }
        };
    }
}

fn select_sdwa_parts(instruction: &mut Instruction) {
    let (opcode, modifiers) = (instruction.opcode, instruction.modifiers);
    let preserves = modifiers[Modifier::DstUnused] == SDWA_PRESERVE;
    for operand in &mut instruction.operands {
        let Value::Register(register) = &mut operand.value else { continue };
        let select = match opcode.source_index(operand.piece.into()) {
            0 => modifiers[Modifier::Src0Sel],
            1 => modifiers[Modifier::Src1Sel],
            RESULT if preserves => modifiers[Modifier::DstSel],
            _ => continue,
        };
        if register.file == File::Vgpr && select < SDWA_DWORD {
            register.half = if matches!(select, 0 | 1 | 4) { Half::Low } else { Half::High };
            if operand.access == Access::Write && select < 4 {
                operand.access = Access::PartialWrite;
            }
        }
    }
}

/// A DPP or permlane result keeps its old value only in lanes that are masked or have no source.
fn writes_every_active_lane(instruction: &Instruction) -> bool {
    let modifiers = &instruction.modifiers;
    if instruction.is(Flags::DPP) {
        let is_unmasked =
            modifiers[Modifier::RowMask] == 0xf && modifiers[Modifier::BankMask] == 0xf;
        return is_unmasked
            && modifiers[Modifier::BoundCtrl] != 0
            && !instruction.mnemonic().starts_with("v_cvt_sr_");
    }
    // Here `op_sel` holds "fetch inactive lanes" and the bound control.
    modifiers[Modifier::OpSel] & 3 != 0 && instruction.mnemonic().starts_with("v_permlane")
}

//! What the modifiers say about the operands. Both readers end with this, which is why they agree.

use crate::instruction::Instruction;
use crate::modifier::{Modifier, cache_policy};
use crate::opcode::{Flags, Width};
use crate::operand::{Access, Name, Value};
use crate::register::{File, Half};
use crate::syntax::{SDWA_DWORD, SDWA_PRESERVE};

#[inline]
pub(crate) fn refine(instruction: &mut Instruction) {
    let opcode = instruction.opcode;
    // An atomic's returning form is an opcode of its own, so the decoder sees no field for this.
    if opcode.returns {
        instruction.modifiers.add_bits(Modifier::CachePolicy, cache_policy::GLC);
    }
    if instruction.dual.is_some() {
        return;
    }
    if opcode.has_halves {
        select_halves(instruction);
    }
    // `null offset:8` and a plain `8` are the same bits.
    if instruction.is(Flags::SMEM)
        && let Some(offset) =
            instruction.operands.iter_mut().find(|each| each.name == Name::ScalarOffset)
        && offset.value == Value::Null
    {
        offset.value =
            Value::Integer(std::mem::take(&mut instruction.modifiers.offset_bytes).into());
        instruction.modifiers.set(Modifier::HasOffset, 0);
    }
    if instruction.is(Flags::SDWA) {
        select_sdwa_parts(instruction);
    }
    let is_partial =
        instruction.operands.first().is_some_and(|result| result.access == Access::PartialWrite);
    if is_partial && writes_every_active_lane(instruction) {
        instruction.operands[0].access = Access::Write;
    }
}

fn select_halves(instruction: &mut Instruction) {
    let Instruction { opcode, operands, modifiers, .. } = instruction;
    for operand in operands {
        let (Value::Register(register), Some(spec)) =
            (&mut operand.value, opcode.operands.get(usize::from(operand.place)))
        else {
            continue;
        };
        if register.file != File::Vgpr || register.count != 1 {
            continue;
        }
        register.half = match spec.width {
            Width::Fixed(half) => half,
            Width::SelectedHalf | Width::NamedHalf => {
                let own = spec.name.modifier_bit().map_or(0, |bit| 1 << bit);
                // The accumulator of `v_fmac_f16` is both the result and the third source.
                let third =
                    u16::from(operand.access == Access::ReadWrite && spec.name == Name::Dst) << 2;
                let op_sel = modifiers[Modifier::OpSel];
                modifiers.set(Modifier::OpSel, op_sel & !(own | third));
                if register.half == Half::High || op_sel & own != 0 {
                    Half::High
                } else {
                    Half::Low
                }
            }
        };
    }
}

fn select_sdwa_parts(instruction: &mut Instruction) {
    let Instruction { operands, modifiers, .. } = instruction;
    let preserves = modifiers[Modifier::DstUnused] == SDWA_PRESERVE;
    for operand in operands {
        let Value::Register(register) = &mut operand.value else { continue };
        let select = match operand.name {
            Name::Src0 => modifiers[Modifier::Src0Sel],
            Name::Src1 => modifiers[Modifier::Src1Sel],
            Name::Dst if preserves => modifiers[Modifier::DstSel],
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

//! What the assembler asks of several operands together, from the `validate` functions of LLVM's
//! `AMDGPUAsmParser.cpp`.

use smallvec::SmallVec;

use crate::constant::LDS_DIRECT;
use crate::dialect::Dialect;
use crate::instruction::Instruction;
use crate::modifier::Modifier;
use crate::opcode::Flags;
use crate::operand::{Access, Form, Name, Operand, Value};
use crate::register::{File, Register};

pub(crate) fn check(dialect: &Dialect, instruction: &Instruction) -> Result<(), String> {
    let name = || instruction.opcode.stem();
    let mut literals = instruction.operands.iter().filter(|each| each.form.literal_bytes() > 0);
    let literal = literals.next();
    if literals.any(|other| {
        other.value == Value::Symbolic || Some(other.value) != literal.map(|first| first.value)
    }) {
        return Err(format!("{} has room for only one literal", name()));
    }
    if !instruction.is(Flags::VALU) || instruction.is(Flags::LOAD | Flags::STORE | Flags::DS) {
        return Ok(());
    }
    let scalars = scalar_sources(instruction) + usize::from(literal.is_some());
    if scalars > 1 {
        let is_wide_shift = matches!(name(), "v_lshlrev_b64" | "v_lshrrev_b64" | "v_ashrrev_i64");
        let limit = if dialect.major < 10 || is_wide_shift { 1 } else { 2 };
        if scalars > limit {
            return Err(format!(
                "{} reads {scalars} SGPRs and literals, and the constant bus carries {limit}",
                name()
            ));
        }
    }
    if instruction.dual.is_some() && !is_short_pair(dialect, instruction) {
        if !dialect.has_long_encodings {
            return Err(format!(
                "{} cannot be paired with this instruction or these VGPRs",
                name()
            ));
        } else if literal.is_some() {
            return Err(format!(
                "this pair of {} needs 96 bits, which leave no room for a literal",
                name()
            ));
        }
    }
    if instruction.is(Flags::MATRIX) && instruction.mnemonic().contains("f8f6f4") {
        return check_formats(instruction);
    }
    Ok(())
}

/// How many different ones a vector instruction reads.
fn scalar_sources(instruction: &Instruction) -> usize {
    let is_scalar = |operand: &&Operand| match operand.value {
        Value::Register(register) => operand.access == Access::Read && !register.is_vector(),
        Value::Source(code) => code != LDS_DIRECT,
        _ => false,
    };
    let mut found = SmallVec::<[(Value, Form); 4]>::new();
    for operand in instruction.operands.iter().filter(is_scalar) {
        // The lane that is written may come from M0 beside an SGPR.
        let is_lane = operand.value == Value::Register(Register::M0)
            && instruction.mnemonic().starts_with("v_writelane");
        if !is_lane && !found.contains(&(operand.value, operand.form)) {
            found.push((operand.value, operand.form));
        }
    }
    let is_unnamed = |(implied, access): (Register, Access)| {
        let names = |each: &(Value, Form)| matches!(each, (Value::Register(named), Form::Direct) if named.first == implied.first && named.file == File::Special);
        access == Access::Read
            && (implied.overlaps(Register::VCC) || implied == Register::M0)
            && !found.iter().any(names)
    };
    found.len() + usize::from(instruction.implicit_accesses().any(is_unnamed))
}

/// Whether a VOPD pair has an encoding of 64 bits, a literal aside: see "Dual Issue VALU" in AMD's ISA
/// manual of RDNA 3.
pub(crate) fn is_short_pair(dialect: &Dialect, pair: &Instruction) -> bool {
    // From gfx1170 on, both halves may read the same VGPR, and the second of two moves reads by another port.
    let moves = dialect.has_freer_pairs
        && pair.dual.is_some_and(|second| second.mnemonic == "v_dual_mov_b32")
        && pair.mnemonic() == "v_dual_mov_b32";
    let shares_bank = |name, banks| match (vgpr(pair, 0, name), vgpr(pair, 1, name)) {
        (Some(x), Some(y)) => {
            x % banks == y % banks && (x != y || name == Name::Dst || !dialect.has_freer_pairs)
        }
        _ => false,
    };
    // The last source of `v_dual_fmamk_f32` is an addend, in the third place.
    let has_addend = |mnemonic: &str| mnemonic == "v_dual_fmamk_f32";
    let is_second_source = !has_addend(pair.mnemonic())
        && !pair.dual.is_some_and(|second| has_addend(second.mnemonic));
    pair.is(Flags::VOPD_X)
        && pair.dual.is_some_and(|second| second.flags.contains(Flags::VOPD_Y))
        && pair.modifiers[Modifier::Neg] == 0
        && !shares_bank(Name::Dst, 2)
        && (moves || !shares_bank(Name::Src0, 4))
        && !(is_second_source && shares_bank(Name::Src1, 4))
}

fn vgpr(pair: &Instruction, half: u8, name: Name) -> Option<u16> {
    let operand = pair.operands.iter().find(|each| (each.vopd_half, each.name) == (half, name));
    operand?.register().filter(|register| register.is_vector()).map(|register| register.first)
}

/// The formats of A and B decide their widths.
fn check_formats(instruction: &Instruction) -> Result<(), String> {
    let dwords_for_8_bits = if instruction.is(Flags::WMMA) { 16 } else { 8 };
    for (name, letter) in [(Name::MatrixA, 'A'), (Name::MatrixB, 'B')] {
        let dwords = dwords_for_8_bits * instruction.modifiers.bits_per_element(name) / 8;
        if let Some(register) = instruction.register(name).filter(|each| each.count != dwords) {
            let mnemonic = instruction.mnemonic();
            return Err(format!(
                "in its format, {letter} of {mnemonic} has {dwords} registers, not '{register}'"
            ));
        }
    }
    Ok(())
}

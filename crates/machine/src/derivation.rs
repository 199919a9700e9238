//! From which vector registers each result of an instruction is made.

use gfxlens_isa::{Access, Flags, Instruction, Modifier, Name, Operand, Register};
use smallvec::SmallVec;

use crate::kinds::Kinds;
use crate::mix::Mix;
use crate::opcodes;
use crate::{Alu, Op};

/// How a dword of a result follows from the sources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Derivation {
    /// It is a copy of this VGPR or AGPR.
    Copy(Register),
    /// It is floating-point arithmetic or a dot product on these. The likeliest addend is first.
    Arithmetic(SmallVec<[Register; 3]>),
    /// The same, but it only multiplies them.
    Product(SmallVec<[Register; 3]>),
    /// In any other way.
    Other,
}

/// Each VGPR and AGPR that `instruction` writes, wholly or in part. All sources are read before any
/// result is written.
pub fn derivations(instruction: &Instruction) -> SmallVec<[(Register, Derivation); 4]> {
    let mut found = SmallVec::new();
    for result in instruction.operands.iter().filter(|operand| operand.access.writes()) {
        let Some(register) = result.register().filter(|each| each.is_vector()) else { continue };
        for dword in 0..register.count {
            found.push((dword_of(register, dword), derive(instruction, result, dword)));
        }
    }
    found
}

/// A source that is narrower than the result serves all of it.
/// A source that is narrower than the result gives its first dword to all of that.
fn dword_of(register: Register, dword: u8) -> Register {
    register.dword(if dword < register.count { dword.into() } else { 0 })
}

fn derive(instruction: &Instruction, result: &Operand, dword: u8) -> Derivation {
    let opcode = instruction.dual.filter(|_| result.vopd_half == 1).unwrap_or(instruction.opcode);
    let facts = opcodes::facts(opcode);
    let Op::Vector(vector) = facts.op else { return Derivation::Other };
    let source = |name: Name| {
        let is_meant = |each: &&Operand| each.name == name && each.vopd_half == result.vopd_half;
        instruction.operands.iter().find(is_meant)?.register().filter(|each| each.is_vector())
    };
    let is_plain = result.access == Access::Write
        && !instruction.is(Flags::DPP | Flags::SDWA | Flags::INDEXED);
    let copied = match vector.alu {
        _ if !is_plain => None,
        Alu::PackedMov => {
            let selected = (instruction.modifiers[Modifier::OpSel] >> dword & 1) as u8;
            let name = if dword == 0 { Name::Src0 } else { Name::Src1 };
            source(name).map(|each| dword_of(each, selected))
        }
        alu if matches!(alu, Alu::Mov | Alu::AgprMov) || opcode.stem() == "v_dual_mov_b32" => {
            source(Name::Src0).map(|each| dword_of(each, dword))
        }
        _ => None,
    };
    if let Some(register) = copied {
        return Derivation::Copy(register);
    }
    if facts.mix != Mix::Float && !facts.kinds.contains(Kinds::DOT) {
        return Derivation::Other;
    }
    let tied = result.register().filter(|_| result.access == Access::ReadWrite);
    let sources =
        tied.into_iter().chain([Name::Src2, Name::Src1, Name::Src0].into_iter().filter_map(source));
    let sources = sources.map(|each| dword_of(each, dword)).collect();
    match opcode.mnemonic.contains("_mul_") {
        true => Derivation::Product(sources),
        false => Derivation::Arithmetic(sources),
    }
}

/// What a scalar move or addition leaves in its result: a constant, and the register that it is added to.
pub fn scalar_sum(instruction: &Instruction) -> Option<(Option<Register>, i64)> {
    let constant = [Name::Src0, Name::Src1, Name::Immediate]
        .into_iter()
        .find_map(|name| instruction.integer(name))?;
    match instruction.opcode.stem() {
        "s_mov_b32" => Some((None, constant)),
        "s_movk_i32" => Some((None, (constant as i16).into())),
        "s_add_i32" | "s_add_u32" | "s_add_co_i32" | "s_add_co_u32" => {
            Some((instruction.register(Name::Src0).or(instruction.register(Name::Src1)), constant))
        }
        _ => None,
    }
}

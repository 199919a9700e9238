//! The reader of machine code.

mod decoder;
mod encoding;
#[cfg(test)]
pub(crate) mod tests;

use gfxlens_object::FunctionBytes;

use crate::flow::{self, Draft, Target};
use crate::function::{Function, Gap, GapKind, Position};
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::{Name, Value};
use crate::register::Register;
use crate::table::Isa;
pub(crate) use decoder::Decoder;

/// An instruction in machine code, or a word that is none.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// Where it stands.
    pub address: u64,
    /// For a word that is no instruction 4, or less at the very end.
    pub size_bytes: u8,
    /// Its VGPRs are those of its fields, whatever `s_set_vgpr_msb` has said.
    pub instruction: Option<Instruction>,
    /// For a branch or call with an offset, where it goes.
    pub target: Option<u64>,
}

impl Isa {
    /// Each instruction of `bytes`, which start at `address`, whether or not it can run.
    pub fn disassemble(
        &'static self,
        mut bytes: &[u8],
        mut address: u64,
    ) -> impl Iterator<Item = Decoded> {
        let decoder = self.decoder();
        std::iter::from_fn(move || {
            let mut slot = Instruction::unknown();
            let size =
                if bytes.is_empty() { return None } else { decoder.decode(bytes, &mut slot) };
            let length = size.unwrap_or(bytes.len().min(4));
            let next = address.wrapping_add(length as u64);
            bytes = &bytes[length..];
            Some(Decoded {
                address: std::mem::replace(&mut address, next),
                size_bytes: length as u8,
                target: label_distance_bytes(&slot).map(|bytes| next.wrapping_add_signed(bytes)),
                instruction: size.map(|_| slot),
            })
        })
    }
}

impl Instruction {
    /// Where a branch or call with an offset goes, if it stands at `address` in machine code.
    pub fn target_from(&self, address: u64) -> Option<u64> {
        let next = address.wrapping_add(self.size_bytes.into());
        Some(next.wrapping_add_signed(label_distance_bytes(self)?))
    }
}

/// For a branch or call that names a label, how far that lies behind the instruction's end.
fn label_distance_bytes(branch: &Instruction) -> Option<i64> {
    let dwords = branch.is(Flags::BRANCH | Flags::CALL).then(|| branch.integer(Name::Target))??;
    Some(4 * i64::from(dwords as i16))
}

pub(crate) fn read(isa: &'static Isa, code: FunctionBytes<'_>) -> Function {
    let decoder = isa.decoder();
    // No instruction is shorter than a dword, and room that is never touched costs less than a move.
    let mut draft = Draft::with_capacity(code.bytes.len().div_ceil(4));
    let mut offsets = Vec::with_capacity(code.bytes.len().div_ceil(4) + 1);
    let mut offset = 0;
    while let Some(rest) = code.bytes.get(offset..).filter(|rest| !rest.is_empty()) {
        let position = Position::Address(code.address.wrapping_add(offset as u64));
        draft.instructions.push(Instruction::unknown());
        let size = draft
            .instructions
            .last_mut()
            .and_then(|slot| decoder.decode(rest, slot))
            .unwrap_or_else(|| {
                // What follows may be its operands, so the gap spoils the whole function.
                let cause = unknown_word(isa, rest);
                draft.gaps.push((offsets.len(), Gap::new(position, GapKind::Undecoded, cause)));
                4
            });
        draft.positions.push(position);
        offsets.push(offset as i64);
        offset += size;
    }
    offsets.push(code.bytes.len() as i64);

    for (at, instruction) in draft.instructions.iter().enumerate() {
        if instruction.is(Flags::BRANCH | Flags::CALL) {
            let target =
                target_offset(&draft.instructions, |at| offsets[at + 1], at).map(|offset| {
                    match offsets.binary_search(&offset) {
                        Ok(index) => Target::Inside(index),
                        Err(index) if index == 0 || index == offsets.len() => Target::Outside,
                        Err(_) => Target::Between,
                    }
                });
            draft.targets.push((at, target.unwrap_or(Target::Unknown)));
        }
    }
    let dwarf_offset = code.dwarf_address.wrapping_sub(code.address);
    Function { dwarf_offset, ..draft.finish(isa) }
}

pub(crate) fn unknown_word(isa: &Isa, bytes: &[u8]) -> String {
    let word = bytes.iter().take(4).rev().fold(0u32, |word, &byte| word << 8 | u32::from(byte));
    // Bits 31:26 of MIMG, and of gfx12's VIMAGE and VSAMPLE, from AMD's ISA manuals.
    let is_image = matches!((word >> 26, isa.dialect.major), (0x3c, ..12) | (0x34 | 0x39, 12..));
    match is_image {
        true => format!(
            "the word {word:#010x} looks like an image instruction, which is read from listings only"
        ),
        false => format!("the word {word:#010x} is no instruction that gfxlens knows for this GPU"),
    }
}

/// Where the branch or call at `at` goes, counted from the start of the function. `end` gives the offset
/// behind an instruction.
pub(crate) fn target_offset(
    instructions: &[Instruction],
    end: impl Fn(usize) -> i64,
    at: usize,
) -> Option<i64> {
    let (branch, next) = (&instructions[at], end(at));
    if let Some(bytes) = label_distance_bytes(branch) {
        return Some(next + bytes);
    }
    match branch.operands.last()?.value {
        Value::Integer(bytes) if branch.mnemonic() == "s_add_pc_i64" => next.checked_add(bytes),
        Value::Register(address) => {
            let start = flow::get_pc_before(instructions, at)?;
            let pc = end(start);
            // Before linking, the distance to another function is still 0.
            low_dword(&instructions[start..at], pc, address)
                .map(i64::from)
                .filter(|&target| target != pc)
        }
        _ => None,
    }
}

/// Runs the arithmetic of a long branch, from its `s_getpc`. A function is far shorter than 4 GiB,
/// so the low dwords decide.
fn low_dword(sequence: &[Instruction], pc: i64, address: Register) -> Option<i32> {
    let mut known: Vec<(Register, i32)> = Vec::new();
    let low = |register: Register| Register { count: 1, ..register };
    for instruction in sequence {
        let source = |name| match instruction.operand(name)? {
            Value::Integer(value) => Some(value as i32),
            Value::Register(register) => {
                known.iter().find(|(other, _)| *other == low(register)).map(|&(_, value)| value)
            }
            _ => None,
        };
        let both = || source(Name::Src0).zip(source(Name::Src1));
        let result = match instruction.mnemonic() {
            _ if instruction.is(Flags::GET_PC) => Some(pc as i32),
            "s_mov_b32" | "s_mov_b64" => source(Name::Src0),
            "s_abs_i32" if flow::splits_by_sign(sequence) => {
                return Some(pc.wrapping_add(source(Name::Src0)?.into()) as i32);
            }
            "s_abs_i32" => source(Name::Src0).map(i32::wrapping_abs),
            name if name.starts_with("s_add_") => both().map(|(a, b)| a.wrapping_add(b)),
            name if name.starts_with("s_sub_") => both().map(|(a, b)| a.wrapping_sub(b)),
            _ => None,
        };
        known.retain(|&(register, _)| !instruction.writes(register));
        known.extend(instruction.register(Name::Dst).map(low).zip(result));
    }
    known.iter().find(|(register, _)| *register == low(address)).map(|&(_, value)| value)
}

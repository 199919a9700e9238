//! The reader of machine code.

mod decoder;
mod encoding;
#[cfg(test)]
mod tests;

use gfxlens_object::FunctionBytes;

use crate::flow::{self, Draft, Target};
use crate::function::{Function, Gap, GapKind, Position};
use crate::instruction::{Instruction, Value};
use crate::opcode::{Flags, Role};
use crate::register::Register;
use crate::table::Isa;
pub(crate) use decoder::Decoder;

pub(crate) fn read(isa: &'static Isa, code: FunctionBytes<'_>) -> Function {
    let decoder = isa.decoder();
    let mut draft = Draft::with_capacity(code.bytes.len() / 6);
    let mut offsets = Vec::with_capacity(code.bytes.len() / 6 + 1);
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
                draft.gaps.push((offsets.len(), Gap { position, kind: GapKind::Undecoded, cause }));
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
                target_offset(&draft.instructions, &offsets, at).map(|offset| {
                    match offsets.binary_search(&offset) {
                        Ok(index) => Target::Inside(index),
                        Err(index) if index == 0 || index == offsets.len() => Target::Outside,
                        Err(_) => Target::Unknown,
                    }
                });
            draft.targets.push((at, target.unwrap_or(Target::Unknown)));
        }
    }
    let dwarf_offset = code.dwarf_address.wrapping_sub(code.address);
    Function { dwarf_offset, ..draft.finish(isa) }
}

fn unknown_word(isa: &Isa, bytes: &[u8]) -> String {
    let word = bytes.iter().take(4).rev().fold(0u32, |word, &byte| word << 8 | u32::from(byte));
    // Bits 31:26 of MIMG, and of gfx12's VIMAGE and VSAMPLE, from AMD's ISA manuals.
    let is_image = matches!((word >> 26, isa.major), (0x3c, ..12) | (0x34 | 0x39, 12..));
    match is_image {
        true => format!(
            "the word {word:#010x} looks like an image instruction, which is read from listings only"
        ),
        false => format!("the word {word:#010x} is no instruction that gfxlens knows for this GPU"),
    }
}

/// Where the branch or call at `at` goes, counted from the start of the function.
fn target_offset(instructions: &[Instruction], offsets: &[i64], at: usize) -> Option<i64> {
    let (branch, next) = (&instructions[at], offsets[at + 1]);
    let last = branch.operands.last()?;
    match (branch.piece_of(last)?.role, last.value) {
        (Role::Label, Value::Integer(dwords)) => Some(next + 4 * i64::from(dwords as i16)),
        (_, Value::Integer(bytes)) if branch.mnemonic() == "s_add_pc_i64" => {
            next.checked_add(bytes)
        }
        (_, Value::Register(address)) => {
            let start = flow::get_pc_before(instructions, at)?;
            let pc = offsets[start + 1];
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
        let source = |piece| match instruction.operand(piece)? {
            Value::Integer(value) => Some(value as i32),
            Value::Register(register) => {
                known.iter().find(|(other, _)| *other == low(register)).map(|&(_, value)| value)
            }
            _ => None,
        };
        let both = || source(1).zip(source(2));
        let result = match instruction.mnemonic() {
            "s_getpc_b64" | "s_get_pc_i64" => Some(pc as i32),
            "s_mov_b32" | "s_mov_b64" => source(1),
            "s_abs_i32" => source(1).map(i32::wrapping_abs),
            name if name.starts_with("s_add_") => both().map(|(a, b)| a.wrapping_add(b)),
            name if name.starts_with("s_sub_") => both().map(|(a, b)| a.wrapping_sub(b)),
            _ => None,
        };
        known.retain(|&(register, _)| !instruction.writes(register));
        known.extend(instruction.register(0).map(low).zip(result));
    }
    known.iter().find(|(register, _)| *register == low(address)).map(|&(_, value)| value)
}

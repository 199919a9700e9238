//! What makes an instruction itself, wherever it stands.
//!
//! An [`Instruction`] leaves out what no analysis reads, such as DPP lane patterns. An identity adds
//! that from the text or the bytes, so identities can be compared only between two of a kind.

use std::io::Write;

use gfxlens_object::{Fault, MachineCode};

use crate::function::{Function, Position};
use crate::id::{IdVec, InstId};
use crate::instruction::{Instruction, Value};
use crate::opcode::{Flags, Role};
use crate::table::Isa;
use crate::text::Text;

/// An address is computed within this many instructions of its `s_getpc`.
const MAX_PC_ARITHMETIC: usize = 4;

/// The mnemonics and true registers.
fn resolved(instruction: &Instruction) -> Vec<u8> {
    let mut identity = Vec::from(instruction.mnemonic());
    identity.extend(instruction.dual.iter().flat_map(|dual| dual.mnemonic.bytes()));
    for (register, _) in instruction.accesses() {
        identity.extend([register.file as u8, register.count, register.half as u8]);
        identity.extend(register.first.to_le_bytes());
    }
    identity
}

/// Where a branch goes is a matter of the blocks.
fn is_direct_branch(instruction: &Instruction) -> bool {
    let has_label = instruction.opcode.pieces.iter().any(|piece| piece.role == Role::Label);
    instruction.is(Flags::BRANCH) && (has_label || instruction.mnemonic() == "s_add_pc_i64")
}

fn get_pc_before(function: &Function, at: InstId) -> Option<InstId> {
    let is_get_pc = |&earlier: &InstId| {
        matches!(function.instructions[earlier].mnemonic(), "s_getpc_b64" | "s_get_pc_i64")
    };
    at.saturating_sub(MAX_PC_ARITHMETIC).until(at).rfind(is_get_pc)
}

pub(crate) fn of_text(text: &Text<'_>, function: &Function, at: InstId) -> Vec<u8> {
    let line = |at: InstId| match function.positions[at] {
        Position::Line(line) => line,
        Position::Address(_) => 0,
    };
    let (instruction, arguments) = (&function.instructions[at], text.arguments(line(at)));
    let mut identity = resolved(instruction);
    // The operand of `s_add_pc_i64` is arithmetic, which can lead out of the function.
    if is_direct_branch(instruction) && instruction.mnemonic() != "s_add_pc_i64" {
        return identity;
    }
    // Writing to memory cannot fail.
    let _ = write!(identity, " {instruction} ");
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    for piece in arguments.split_inclusive(|c| !is_word(c)) {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        match gfxlens_asm::integer(word) {
            Some(number) => identity.extend(number.to_string().bytes()),
            None => identity.extend(word.bytes()),
        }
        identity.extend(mark.trim().bytes());
    }
    // The addend of a relocation states its distance from the `s_getpc`.
    let is_symbolic = instruction.operands.iter().any(|operand| operand.value == Value::Symbolic);
    let get_pc = get_pc_before(function, at).filter(|_| is_symbolic);
    let between = &function.instructions[get_pc.unwrap_or(at)..at];
    identity.extend(between.iter().flat_map(|each| each.mnemonic().bytes()));
    identity.extend(text.context(line(at), get_pc.map(line)).bytes());
    identity
}

/// For each instruction of the function `name`.
pub(crate) fn of_binary(
    code: &MachineCode<'_>,
    name: &str,
    function: &Function,
    isa: &'static Isa,
) -> Result<IdVec<InstId, Vec<u8>>, Fault> {
    let (bytes, relocations) = (code.function(name)?, code.relocations(name)?);
    let address = |at: InstId| match function.positions[at] {
        Position::Address(address) => address,
        Position::Line(_) => 0,
    };
    let identity = |(at, instruction): (InstId, &Instruction)| {
        let mut identity = resolved(instruction);
        let offset = address(at).wrapping_sub(bytes.address) as usize;
        let rest = bytes.bytes.get(offset..).unwrap_or_default();
        let size = isa.decoder().decode(rest, &mut Instruction::unknown()).unwrap_or(0);
        let get_pc = get_pc_before(function, at);
        let own: Vec<_> = relocations.range(address(at)..address(at) + size as u64).collect();
        let literal = instruction.integer(2).filter(|_| size > 4 && own.is_empty());
        let low = |get_pc: InstId| function.instructions[get_pc].register(0).map(|pc| pc.first);
        match get_pc.zip(literal) {
            _ if is_direct_branch(instruction) => {}
            // Once linked, the distance to a symbol changes with any instruction in between.
            Some((get_pc, distance))
                if instruction.mnemonic().starts_with("s_add_")
                    && instruction.register(1).map(|source| source.first) == low(get_pc)
                    && !instruction.mnemonic().contains("_ci_") =>
            {
                let target = address(get_pc).wrapping_add(4).wrapping_add_signed(distance);
                identity.extend(code.describe(target, name).bytes());
            }
            _ => identity.extend(&rest[..size]),
        }
        for (place, relocation) in own {
            let distance = get_pc.map(|get_pc| place.wrapping_sub(address(get_pc)));
            let _ = write!(identity, " {relocation} {distance:?}");
        }
        identity
    };
    Ok(function.instructions.entries().map(identity).collect())
}

//! Who last wrote a register: a search backwards from its reader, over every path.
//!
//! It follows the control flow of the wave, not its lanes. A write ends the search although lanes that
//! are inactive there keep their older value.

use std::collections::BTreeMap;

use gfxlens_isa::{
    Access, Flags, Flow, Function, Half, IdVec, InstId, Instruction, Position, Register,
};

/// Two bits for each register of a tuple, one for each half. The widest tuple has 32 registers.
type Halves = u64;

pub(super) struct Writers {
    /// Each with whether it is certain to write the register.
    pub instructions: BTreeMap<Position, (InstId, bool)>,
    pub from_entry: bool,
}

/// The registers that `instruction` computes with, each once.
pub(super) fn registers_read(instruction: &Instruction) -> Vec<Register> {
    let mut registers = Vec::new();
    for (register, access) in instruction.accesses() {
        // Nearly all floating-point instructions read the mode, which tells a reader nothing.
        if access.reads() && register != Register::MODE && !registers.contains(&register) {
            registers.push(register);
        }
    }
    registers
}

/// The halves of `wanted` that `other` covers.
fn overlap(wanted: Register, other: Register) -> Halves {
    let halves = |half| match half {
        Half::Both => 0b11,
        Half::Low => 0b01,
        Half::High => 0b10,
    };
    let both: Halves = halves(wanted.half) & halves(other.half);
    let covers =
        |&(number, _): &(u16, u32)| wanted.file == other.file && other.numbers().contains(&number);
    wanted.numbers().zip(0..Halves::BITS / 2).filter(covers).map(|(_, at)| both << (2 * at)).sum()
}

/// `readers` are the copies of one instruction, of which only a subroutine has several.
pub(super) fn find(
    function: &Function,
    readers: &[InstId],
    register: Register,
    is_decoded: impl Fn(InstId) -> bool,
) -> Writers {
    let mut found = Writers { instructions: BTreeMap::new(), from_entry: false };
    // For each block, the halves that have already been looked for from its end.
    let mut searched = IdVec::filled(0, function.blocks.len());
    let start = |&reader: &InstId| (function.block_of(reader), reader, overlap(register, register));
    let mut starts: Vec<_> = readers.iter().map(start).collect();
    while let Some((block, end, mut wanted)) = starts.pop() {
        let start = function.blocks[block].instructions.start;
        for at in start.until(end).rev() {
            let instruction = &function.instructions[at];
            let may_write = !is_decoded(at)
                || function.flows[at] == Flow::Call
                || instruction.is(Flags::INDEXED)
                    && instruction
                        .accesses()
                        .any(|(r, how)| how.writes() && r.file == register.file);
            if may_write {
                found.instructions.entry(function.positions[at]).or_insert((at, false));
            }
            let before = wanted;
            for (written, access) in instruction.accesses() {
                if access.writes()
                    && !instruction.is(Flags::INDEXED)
                    && overlap(register, written) & before != 0
                {
                    found.instructions.insert(function.positions[at], (at, true));
                    if access != Access::PartialWrite {
                        wanted &= !overlap(register, written);
                    }
                }
            }
            if wanted == 0 {
                break;
            }
        }
        found.from_entry |= wanted != 0 && start == InstId::FIRST;
        for &earlier in &function.blocks[block].predecessors {
            let new: Halves = wanted & !searched[earlier];
            if new != 0 {
                searched[earlier] |= new;
                starts.push((earlier, function.blocks[earlier].instructions.end, new));
            }
        }
    }
    found
}

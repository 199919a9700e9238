//! What a function's instructions say of its wave size and of the registers that it needs.

use std::ops::Range;

use gfxlens_isa::{File, Flags, Function, InstId, Register};
use gfxlens_machine::{Alu, ExecForm, Op};
use gfxlens_target::WaveSize;

/// The wave size that the code was written for, and an instruction that shows it. `None` if it shows
/// none, or both.
///
/// Only the SALU's work on EXEC tells: a lane mask of the VALU has the same bits in both sizes.
pub fn wave_size(function: &Function) -> Option<(WaveSize, InstId)> {
    let (mut narrow, mut wide, mut touches_high_half) = (None, None, false);
    for (at, instruction) in function.instructions.entries().filter(|(_, it)| it.is(Flags::SALU)) {
        let Op::Scalar(op) = Op::of(instruction) else { continue };
        let named = instruction
            .operands
            .iter()
            .filter_map(|operand| operand.register())
            .filter(|register| register.overlaps(Register::EXEC));
        let (is_saveexec, mut names_exec) = (op.exec != ExecForm::Plain, false);
        for register in named {
            names_exec = true;
            touches_high_half |= register.numbers().end == Register::EXEC.numbers().end;
        }
        // A plain move may set all 64 bits in either size.
        if is_saveexec || (names_exec && !(op.alu == Alu::Mov && op.is_64_bits)) {
            if op.is_64_bits { &mut wide } else { &mut narrow }.get_or_insert(at);
        }
    }
    match (narrow, wide) {
        (Some(at), None) if !touches_high_half => Some((WaveSize::Wave32, at)),
        (None, Some(at)) => Some((WaveSize::Wave64, at)),
        _ => None,
    }
}

/// The instructions that name a register of `file` in `numbers`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uses {
    /// The first such instruction.
    pub first: InstId,
    /// How many there are.
    pub instructions: usize,
    /// The highest of those registers.
    pub highest: Register,
}

/// For each of `ranges`, its uses if there are any.
pub fn uses(function: &Function, ranges: &[(File, Range<u32>)]) -> Vec<Option<Uses>> {
    let mut found: Vec<Option<Uses>> = vec![None; ranges.len()];
    // For each file, the lowest register that is in some range.
    let mut lowest = [u32::MAX; File::Special as usize + 1];
    for (file, numbers) in ranges {
        lowest[*file as usize] = lowest[*file as usize].min(numbers.start);
    }
    for (at, instruction) in function.instructions.entries() {
        let named = || instruction.operands.iter().filter_map(|operand| operand.register());
        if named()
            .all(|register| u32::from(register.numbers().end) <= lowest[register.file as usize])
        {
            continue;
        }
        for ((file, numbers), uses) in ranges.iter().zip(&mut found) {
            let inside = named().filter(|register| {
                register.file == *file && u32::from(register.first) < numbers.end
            });
            let ends = inside.map(|register| u32::from(register.numbers().end).min(numbers.end));
            if let Some(end) = ends.max().filter(|&end| end > numbers.start) {
                let highest = Register::new(*file, end as u16 - 1, 1);
                let uses = uses.get_or_insert(Uses { first: at, instructions: 0, highest });
                uses.instructions += 1;
                uses.highest.first = uses.highest.first.max(highest.first);
            }
        }
    }
    found
}

//! What the values do not show: whether the hardware can run an operation with its new registers, and the
//! bits of its encoding that no operand has.

use gfxlens_isa::{Flags, Instruction, Register};

use super::operations::Operation;
use super::{Classified, Difference};

pub(super) fn compare(
    [before, after]: [&Classified<'_>; 2],
    old: &Operation<'_>,
    new: &Operation<'_>,
) -> Result<(), Difference> {
    let (was, now) = (&before.function.instructions[old.at], &after.function.instructions[new.at]);
    if was == now {
        return match before.identities[old.at] == after.identities[new.at] {
            true => Ok(()),
            false => Err(Difference::Instruction { before: Some(old.at), after: Some(new.at) }),
        };
    }
    if before.identities[old.at].differs_in_unused_bits(&after.identities[new.at]) {
        return Err(Difference::Instruction { before: Some(old.at), after: Some(new.at) });
    }
    // These write a part of their result before they have read all their sources.
    let writes_early = now.is(Flags::EARLY | Flags::MATRIX)
        || (now.dual.is_some()
            && now.named_accesses().any(|(it, _)| it.is_vector() && it.count > 1));
    let is_new = |overlap: &Overlap| {
        was.dual.is_some() != now.dual.is_some() || !overlaps(was).any(|it| it == *overlap)
    };
    if now.has_legal_registers() && !(writes_early && overlaps(now).any(|it| is_new(&it))) {
        return Ok(());
    }
    Err(Difference::IllegalRegisters { before: old.at, after: new.at })
}

/// The places of a result and of a source that share a register, and how far apart they start.
type Overlap = (usize, usize, i32);

/// Without an accumulator that is the result, and without a VOPD half's own sources.
fn overlaps(instruction: &Instruction) -> impl Iterator<Item = Overlap> {
    let operands = || {
        let all = instruction.operands.iter().enumerate();
        all.filter_map(|(place, operand)| Some((place, operand, operand.register()?)))
    };
    let results = operands().filter(|(_, operand, _)| operand.access.writes());
    results.flat_map(move |(result_place, result, written): (_, _, Register)| {
        operands().filter_map(move |(place, source, read)| {
            let is_in_place = source.name == gfxlens_isa::Name::Accumulator && read == written;
            let is_own = instruction.dual.is_some() && source.vopd_half == result.vopd_half;
            let counts = place != result_place && read.overlaps(written) && !is_in_place && !is_own;
            counts.then(|| (result_place, place, i32::from(read.first) - i32::from(written.first)))
        })
    })
}

//! Conflicts of register banks. The rule is rough: it serves for a warning and a mean, and does not say
//! which instruction stalls.

use gfxlens_isa::{File, Instruction, Name};
use gfxlens_machine::sharing::RegisterBanks;
use smallvec::SmallVec;

/// The VGPRs that an instruction reads, each with the position of its operand.
fn sources(instruction: &Instruction) -> SmallVec<[(Name, u16); 8]> {
    let mut found = SmallVec::new();
    for operand in instruction.operands.iter().filter(|operand| operand.access.reads()) {
        // An accumulating instruction reads its result as its third source.
        let position = if operand.name == Name::Dst { Name::Src2 } else { operand.name };
        if let Some(register) = operand.register().filter(|register| register.file == File::Vgpr) {
            found.extend(register.numbers().map(|number| (position, number)));
        }
    }
    found
}

/// The clocks that each of a loop's VALU instructions loses. Each comes with its time on the port.
pub(super) fn lost_clocks(banks: RegisterBanks, valu: &[(&Instruction, u16)]) -> Vec<u16> {
    let sources: Vec<_> = valu.iter().map(|&(instruction, _)| sources(instruction)).collect();
    let mut lost = vec![0; valu.len()];
    let (mut free_at, mut now) = (vec![0_u64; banks.count], 0_u64);
    // The second pass starts with what the first has left.
    for at in (0..valu.len()).chain(0..valu.len()) {
        let (instruction, port_clocks) = valu[at];
        // What the instruction before had in the same position is still at hand.
        let at_hand = &sources[at.checked_sub(1).unwrap_or(valu.len() - 1)];
        let new = sources[at].iter().filter(|source| !at_hand.contains(source));
        let mut numbers: SmallVec<[u16; 8]> = new.map(|&(_, number)| number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let bank = |number: &u16| usize::from(*number) % banks.count;
        for bank in numbers.iter().map(bank) {
            free_at[bank] = free_at[bank].max(now.saturating_sub(banks.lead_clocks.into())) + 1;
        }
        let all_read = free_at.iter().copied().max().unwrap_or(0);
        let is_triple = instruction.dual.is_none()
            && matches!(&numbers[..], [a, b, c] if bank(a) == bank(b) && bank(b) == bank(c));
        lost[at] = match is_triple {
            true => banks.triple_clocks,
            false => all_read.saturating_sub(now + u64::from(port_clocks)) as u16,
        };
        now += u64::from(port_clocks + lost[at]);
    }
    lost
}

//! The functions whose addresses a function computes.

use gfxlens_object::MachineCode;

use crate::flow::MAX_PC_SEQUENCE_INSTRUCTIONS;
use crate::{Flags, Function, InstId, Instruction, PcRelative};

/// In a listing: each `s_getpc_b64` with the symbol that is added to it, as in `s_add_u32 s4, s4, f@rel32@lo+4`.
pub(crate) fn of_text(
    function: &Function,
    spell: impl Fn(InstId) -> String,
) -> Vec<(InstId, String)> {
    let reads = function.instructions.entries().filter(|(_, each)| each.is(Flags::GET_PC));
    let with_symbol = |(at, read): (InstId, &Instruction)| {
        let counter = read.register(crate::Name::Dst)?;
        let mut behind = at.until(function.instructions.end()).take(MAX_PC_SEQUENCE_INSTRUCTIONS);
        let adds = |each: &Instruction| each.is_symbolic() && each.writes(counter);
        let text = spell(behind.find(|&next| adds(&function.instructions[next]))?);
        Some((at, text.rsplit(',').next()?.split_once('@')?.0.trim().trim_matches('"').into()))
    };
    reads.filter_map(with_symbol).collect()
}

/// The same in machine code, by the sum or else by the relocation of the literal.
pub(crate) fn of_binary(
    code: &MachineCode<'_>,
    name: &str,
    function: &Function,
) -> Vec<(InstId, String)> {
    let placed = function
        .instructions
        .entries()
        .filter_map(|(at, each)| Some((function.positions[at].address()?, each)));
    let sums: foldhash::HashMap<_, _> = PcRelative::find(placed)
        .into_iter()
        .filter_map(|each| Some((each.address, each.sum?)))
        .collect();
    let relocations = code.relocations(name).unwrap_or_default();
    let with_symbol = |at: InstId| {
        let (carrier, sum) = *sums.get(&function.positions[at].address()?)?;
        let symbol = match relocations.get(&carrier.wrapping_add(4)) {
            // Its kind, its symbol and its addend.
            Some(relocation) => relocation.split(' ').nth(1)?.into(),
            None => code.describe(sum, name).rsplit_once('+')?.0.into(),
        };
        Some((at, symbol))
    };
    function.instructions.ids().filter_map(with_symbol).collect()
}

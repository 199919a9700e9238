//! The distances at the edges of the code: its start, calls, returns, and the open end of a bare run of
//! instructions.

use std::collections::BTreeSet;

use gfxlens_isa::InstId;
use gfxlens_machine::hazards::MAX_WAIT_STATES;
use gfxlens_machine::{Op, Queue};

use super::Difference;
use super::pairing::Pairing;
use crate::Code;
use crate::check::{Fillers, Options, Shortfall, shortfalls_at_exits};

/// Behind an `s_nop` that is `kept` for earlier code, any instruction in reach may be the consumer, so none
/// may come nearer to it. That matters where the results of matrix instructions take wait states.
pub(super) fn behind_kept_nops(
    old: &Code<'_>,
    new: &Code<'_>,
    pairing: &Pairing,
    kept: &BTreeSet<InstId>,
) -> Result<(), Difference> {
    if !old
        .machine
        .spacing_rules()
        .any(|rule| rule.queue == Queue::WaitStates && rule.is_on_matrix_result())
    {
        return Ok(());
    }
    // The instructions in reach of a nop, each with the wait states before it.
    let in_reach = |code: &Code<'_>, nop: InstId| {
        let mut passed = 0;
        let later = nop.until(code.ids_in(code.function.block_of(nop)).end).map_while(|at| {
            let before = passed;
            passed += code.at(at).length(Queue::WaitStates, true);
            (before < MAX_WAIT_STATES).then_some((at, before))
        });
        later.collect::<Vec<_>>()
    };
    for &nop in kept.iter().filter(|&&at| old.op(at) == Op::SNop) {
        let Some(twin) = pairing.to_after[nop] else { continue };
        let was = in_reach(old, nop);
        for (after, now) in in_reach(new, twin) {
            let Some(before) = pairing.to_before[after] else { continue };
            if was.iter().find(|each| each.0 == before).is_none_or(|&(_, was)| now < was) {
                return Err(Difference::Padding { before, after });
            }
        }
    }
    Ok(())
}

/// No producer that nops or waits kept away from such a place may come nearer to it, as far as any rule
/// reaches. At a call or return, nor may any matrix instruction or transcendental.
pub(super) fn at_exits(
    old: &Code<'_>,
    new: &Code<'_>,
    options: &Options,
) -> Result<(), Difference> {
    if !old.ids().any(|at| old.leaves(at) || old.is_open_end(at)) {
        return Ok(());
    }
    let was = shortfalls_at_exits(old, options, Fillers::Count);
    let unpadded = shortfalls_at_exits(old, options, Fillers::Ignore);
    let now = shortfalls_at_exits(new, options, Fillers::Count);
    debug_assert_eq!(was.len(), now.len(), "the blocks and their instructions are paired");
    for (((before, was), (_, unpadded)), (after, now)) in was.into_iter().zip(unpadded).zip(now) {
        for shortfall in now {
            let has_grown = |number: u16| {
                let missing = |all: &[Shortfall]| {
                    let is_same = |other: &&Shortfall| {
                        (other.row, other.register.file) == (shortfall.row, shortfall.register.file)
                            && other.register.numbers().contains(&number)
                    };
                    all.iter().filter(is_same).map(|other| other.missing).max().unwrap_or(0)
                };
                shortfall.missing > missing(&was)
                    && ((old.leaves(before) && shortfall.is_of_slow_unit)
                        || missing(&unpadded) > missing(&was))
            };
            if shortfall.register.numbers().any(has_grown) {
                return Err(Difference::Padding { before, after });
            }
        }
    }
    Ok(())
}

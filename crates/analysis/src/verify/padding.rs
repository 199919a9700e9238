//! Nops for the sake of code that is not there to see: a caller, a callee, or what a bare run of
//! instructions was cut from.

use gfxlens_isa::{BlockId, InstId};
use gfxlens_machine::{Op, Queue, Wait};

use super::Difference;
use crate::Code;
use crate::check::{Entrance, Fillers, Options, Shortfall, shortfalls_at_exits};

/// A function or a bare run keeps the nops and ALU waits that it starts with, unless they serve its own loop.
pub(super) fn at_entrance(
    old: &Code<'_>,
    new: &Code<'_>,
    entrance: Entrance,
) -> Result<(), Difference> {
    if entrance == Entrance::Launch || old.function.blocks[BlockId::FIRST].innermost_loop.is_some()
    {
        return Ok(());
    }
    // What passes before the first instruction that could be a consumer.
    let leading = |code: &Code<'_>, queue: Queue| {
        let counted = code
            .ids_in(BlockId::FIRST)
            .map(|at| code.at(at))
            .filter(|each| each.length(queue, true) > 0);
        let fillers = counted.take_while(|each| each.op.is_filler());
        let (length, has_nop) = fillers.fold((0, false), |(length, has_nop), each| {
            (
                length + usize::from(each.length(queue, true)),
                has_nop || matches!(each.op, Op::SNop | Op::VNop),
            )
        });
        (length, has_nop)
    };
    let has_shrunk = |queue| {
        let (length, has_nop) = leading(old, queue);
        has_nop && leading(new, queue).0 < length
    };
    let alu_waits = |code: &Code<'_>| {
        let fillers = code.ids_in(BlockId::FIRST).take_while(|&at| code.op(at).is_filler());
        fillers
            .filter(|&at| code.op(at) == Op::Wait(Wait::Alu))
            .map(|at| code.at(at).instruction.clone())
            .collect::<Vec<_>>()
    };
    let kept = alu_waits(new);
    if has_shrunk(Queue::WaitStates)
        || has_shrunk(Queue::ValuSlots)
        || !alu_waits(old).iter().all(|wait| kept.contains(wait))
    {
        return Err(Difference::Padding { before: InstId::FIRST, after: InstId::FIRST });
    }
    Ok(())
}

/// At a call or return, no producer may be nearer than it was, as far as any rule reaches. At an open end
/// the same holds for each producer that nops or waits kept away, since only they show that a consumer
/// follows.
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
                    && (old.leaves(before) || missing(&unpadded) > missing(&was))
            };
            if shortfall.register.numbers().any(has_grown) {
                return Err(Difference::Padding { before, after });
            }
        }
    }
    Ok(())
}

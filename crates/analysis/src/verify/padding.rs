//! The distances at the places where the code ends: calls, returns, and the open end of a bare run of
//! instructions.

use super::Difference;
use crate::Code;
use crate::check::{Fillers, Options, Shortfall, shortfalls_at_exits};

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

//! Whether a function can only end in a trap.

use gfxlens_isa::{BlockId, Flow, Function, IdVec};
use gfxlens_machine::ends::is_trap;

use crate::check::overrun;

/// How all paths of a function end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// In a trap.
    Trap,
    /// In a trap, or in a call behind which the function has no code.
    Call,
    /// Some path ends the wave or returns.
    Exit,
    /// None does, and none traps; or the code is not understood.
    Other,
}

/// That of `function`.
pub fn ending(function: &Function) -> Ending {
    if function.blocks.is_empty() || !function.gaps.is_empty() || overrun(function).is_some() {
        return Ending::Other;
    }
    let (mut traps, mut calls) = (false, false);
    let mut is_seen = IdVec::filled(false, function.blocks.len());
    let mut waiting = vec![BlockId::FIRST];
    while let Some(block) = waiting.pop() {
        if std::mem::replace(&mut is_seen[block], true) {
            continue;
        }
        let body = &function.blocks[block];
        if function.instructions[body.instructions.clone()].iter().any(is_trap) {
            traps = true;
        } else if function.open_ends.contains(&body.last()) {
            calls |= function.flows[body.instructions.clone()].contains(&Flow::Call);
            waiting.extend(&body.successors);
        } else if body.successors.is_empty() {
            return Ending::Exit;
        } else {
            waiting.extend(&body.successors);
        }
    }
    match (calls, traps) {
        (true, _) => Ending::Call,
        (false, true) => Ending::Trap,
        (false, false) => Ending::Other,
    }
}

//! Whether a path runs off the end of its function.
//!
//! For code that it knows to be unreachable, LLVM emits nothing. So its functions can stop behind a trap,
//! behind a call that does not return, or before they have done anything.

use gfxlens_isa::{BlockId, Flags, Flow, Function, IdVec, InstId};
use gfxlens_machine::ends::{is_idle, is_padding, is_trap};

/// How a path reaches the end of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overrun {
    /// It falls off the end behind this instruction, padding aside.
    Falls(InstId),
    /// This branch goes there.
    Branches(InstId),
}

/// The last that no trap or call excuses.
pub fn overrun(function: &Function) -> Option<Overrun> {
    if function.open_ends.is_empty() {
        return None;
    }
    let works = working_behind(function);
    let end = function.open_ends.iter().copied().rfind(|&end| works[end] == Some(true))?;
    let instruction = &function.instructions[end];
    // A conditional branch that stands last reaches the end either way.
    let falls = end + 1 == function.instructions.end() && !instruction.is(Flags::BARRIER);
    let is_code = |&at: &InstId| !is_padding(&function.instructions[at]);
    Some(match falls {
        true => Overrun::Falls(function.instructions.ids().rfind(is_code).unwrap_or(end)),
        false => Overrun::Branches(end),
    })
}

/// For each instruction, whether a path that leaves it has done something since the entry or its last
/// call. `None` if each such path has passed a trap.
fn working_behind(function: &Function) -> IdVec<InstId, Option<bool>> {
    let mut states = IdVec::filled(None, function.instructions.len());
    let mut waiting = vec![(BlockId::FIRST, false)];
    'paths: while let Some((block, mut works)) = waiting.pop() {
        for at in function.blocks[block].instructions.clone() {
            let instruction = &function.instructions[at];
            works = function.flows[at] != Flow::Call && (works || !is_idle(instruction));
            if is_trap(instruction) || states[at] >= Some(works) {
                continue 'paths;
            }
            states[at] = Some(works);
        }
        waiting.extend(function.blocks[block].successors.iter().map(|&next| (next, works)));
    }
    states
}

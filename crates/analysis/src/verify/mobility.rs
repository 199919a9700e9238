//! What may move, and which fillers may come and go.
//!
//! The machine answers that for an instruction on its own. Some nops and waits serve a purpose that only
//! their place shows, so here they count as instructions.

use gfxlens_isa::{Flow, IdVec, InstId};
use gfxlens_machine::counters::{AluWait, Scheme};
use gfxlens_machine::sequences::{MAX_PROLOGUE_INSTRUCTIONS, ends_prologue};
use gfxlens_machine::{Mobility, Op, Wait};

use crate::Code;

pub(super) fn of_all(
    code: &Code<'_>,
    is_inline_asm: &dyn Fn(InstId) -> bool,
) -> IdVec<InstId, Mobility> {
    let own = |at| match code.machine.mobility(code.at(at)) {
        Mobility::Filler if is_inline_asm(at) => Mobility::Immovable,
        // A wait for other waves orders memory as any fence does.
        Mobility::Barrier => Mobility::Fence,
        other => other,
    };
    let mut all: IdVec<InstId, Mobility> = code.ids().map(own).collect();
    if let Some(last) =
        code.ids().take(MAX_PROLOGUE_INSTRUCTIONS).rfind(|&at| ends_prologue(code.at(at)))
    {
        all[..last + 1].fill(Mobility::Immovable);
    }
    let is_alu_wait = |at: InstId| code.op(at) == Op::Wait(Wait::Alu);
    for at in code.ids() {
        if code.leaves(at) {
            keep_fillers_before(&mut all, at, is_alu_wait);
        } else if code.op(at) == Op::Message {
            keep_fillers_before(&mut all, at, |filler| code.op(filler) == Op::SNop);
        } else if code.is_open_end(at) && code.function.flows[at] == Flow::Next {
            // A nop behind an access may end a soft clause.
            let follows_access =
                |filler: InstId| filler > InstId::FIRST && code.op(filler - 1).memory().is_some();
            keep_fillers_before(&mut all, at + 1, |filler| {
                is_alu_wait(filler) || (code.op(filler) == Op::SNop && follows_access(filler))
            });
        } else if code.is_open_end(at) {
            // From gfx12 on, a count before the branch of a loop serves expert mode in the loop itself.
            let is_for_later_code = |filler| {
                code.machine.counters < Scheme::Gfx12 || !AluWait::of(code.at(filler)).is_empty()
            };
            keep_fillers_before(&mut all, at, |filler| {
                is_alu_wait(filler) && is_for_later_code(filler)
            });
        }
    }
    all
}

/// Among the fillers right before `end`.
fn keep_fillers_before(
    all: &mut IdVec<InstId, Mobility>,
    end: InstId,
    is_kept: impl Fn(InstId) -> bool,
) {
    let fillers = all[..end].iter().rev().take_while(|&&each| each == Mobility::Filler).count();
    (end - fillers)
        .until(end)
        .filter(|&at| is_kept(at))
        .for_each(|at| all[at] = Mobility::Immovable);
}

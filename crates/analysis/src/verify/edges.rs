//! The nops and waits that may serve code which is not there to see: a caller, a callee, or what a bare run
//! of instructions was cut from. Only their place shows that, so they count as instructions.

use std::collections::BTreeSet;

use foldhash::HashSet;
use gfxlens_isa::{Flags, Flow, InstId, Modifier};
use gfxlens_machine::counters::{Counter, Scheme};
use gfxlens_machine::{Kinds, Mobility, Op, Wait};

use crate::Code;
use crate::check::{Entrance, Options, findings_without_padding};

/// The fillers that a reordering has to keep, with nothing crossing them.
pub fn kept_fillers(code: &Code<'_>, entrance: Entrance, options: &Options) -> BTreeSet<InstId> {
    let mut kept = leading(code, entrance, options);
    let exits: Vec<InstId> =
        code.ids().filter(|&at| code.leaves(at) || code.is_open_end(at)).collect();
    // A wait is for later code if nothing that could need it stands before the exit.
    let is_memory = |at| code.kinds(at).intersects(Kinds::MEMORY);
    walk_back(code, &exits, |at| {
        kept.extend(is_hazard_wait(code.op(at)).then_some(at));
        !is_memory(at) && !is_vector_work(code, at)
    });
    // Only an access needs the wait for vector results.
    walk_back(code, &exits, |at| {
        let waits_for_results =
            code.machine.waits(code.at(at)).iter().any(|wait| wait.0 == Counter::VaVdst);
        kept.extend(
            (code.op(at) == Op::Wait(Wait::Alu)
                && waits_for_results
                && code.machine.counters == Scheme::Gfx12)
                .then_some(at),
        );
        !is_memory(at)
    });
    for at in code.ids() {
        // A nop stands before a message, and behind an access it may end a soft clause.
        let fillers =
            InstId::FIRST.until(at + 1).rev().skip(usize::from(code.op(at) == Op::Message));
        let fillers = fillers.take_while(|&each| code.op(each).is_filler());
        let follows_access =
            |nop: InstId| nop > InstId::FIRST && code.op(nop - 1).memory().is_some();
        if code.op(at) == Op::Message {
            kept.extend(fillers.filter(|&each| code.op(each) == Op::SNop));
        } else if code.is_open_end(at) {
            kept.extend(fillers.filter(|&each| code.op(each) == Op::SNop && follows_access(each)));
        }
    }
    let has_exports = entrance == Entrance::Call
        || code.ids().any(|at| {
            let instruction = code.at(at).instruction;
            instruction.is(Flags::GRAPHICS | Flags::GWS)
                || instruction.modifiers[Modifier::Gds] != 0
        });
    let awaits_exports = |at| has_exports && code.at(at).waits_for_exports(code.machine.counters);
    kept.extend(code.ids().filter(|&at| awaits_exports(at) || may_release(code, at)));
    kept
}

/// Whether it is a wait for `vm_vsrc` that may release stores, since no load is the next access behind it.
fn may_release(code: &Code<'_>, at: InstId) -> bool {
    let waits_for_sources = code.machine.releases_by_vm_vsrc()
        && code.op(at) == Op::Wait(Wait::Alu)
        && code.machine.waits(code.at(at)).iter().any(|wait| wait.0 == Counter::VmVsrc);
    waits_for_sources && {
        let later = (at + 1).until(code.ids_in(code.function.block_of(at)).end);
        let mut mobilities = later.map(|later| code.machine.mobility(code.at(later)));
        let next =
            mobilities.find(|mobility| !matches!(mobility, Mobility::Filler | Mobility::Alu));
        !matches!(next, Some(Mobility::Load(_)))
    }
}

/// Whether it waits for the ALUs or for addresses. What the other waits complete is compared anyway.
fn is_hazard_wait(op: Op) -> bool {
    matches!(op, Op::Wait(Wait::Alu | Wait::One(Counter::X)))
}

fn is_vector_work(code: &Code<'_>, at: InstId) -> bool {
    code.kinds(at).intersects(Kinds::VECTOR) && code.op(at) != Op::VNop
}

/// Those between the start, or the return from a call, and the first vector instruction on any path.
fn leading(code: &Code<'_>, entrance: Entrance, options: &Options) -> BTreeSet<InstId> {
    let function = code.function;
    let returns = code
        .ids()
        .filter(|&at| function.flows[at] == Flow::Call)
        .flat_map(|at| successors(code, at));
    let start = code.ids().next().filter(|_| entrance != Entrance::Launch);
    // Each with whether an access has passed, which then explains a wait.
    let mut ways: Vec<(InstId, bool)> =
        start.into_iter().chain(returns).map(|at| (at, false)).collect();
    let (mut seen, mut kept, mut consumers) = (HashSet::default(), BTreeSet::new(), None);
    while let Some((at, follows_access)) = ways.pop() {
        if is_vector_work(code, at) || !seen.insert((at, follows_access)) {
            continue;
        }
        let is_in_loop = function.loop_of(at).is_some();
        let is_kept = match code.op(at) {
            // In a loop it may serve a producer of the iteration before.
            Op::SNop | Op::VNop if is_in_loop => {
                let consumers = consumers.get_or_insert_with(|| {
                    let findings = findings_without_padding(code, options).into_iter();
                    findings.map(|finding| finding.consumer).collect::<HashSet<_>>()
                });
                let next = at.until(code.ids().end).find(|&next| !code.op(next).is_filler());
                next.is_none_or(|next| !consumers.contains(&next))
            }
            Op::SNop | Op::VNop => true,
            op => is_hazard_wait(op) && !is_in_loop && !follows_access,
        };
        kept.extend(is_kept.then_some(at));
        ways.extend(
            successors(code, at)
                .into_iter()
                .map(|next| (next, follows_access || code.op(at).memory().is_some())),
        );
    }
    kept
}

fn successors(code: &Code<'_>, at: InstId) -> Vec<InstId> {
    let block = &code.function.blocks[code.function.block_of(at)];
    if at < block.last() {
        return vec![at + 1];
    }
    block.successors.iter().map(|&next| code.ids_in(next).start).collect()
}

/// Visits what can run before `exits`, and those themselves. A path ends where `visit` returns false.
fn walk_back(code: &Code<'_>, exits: &[InstId], mut visit: impl FnMut(InstId) -> bool) {
    let function = code.function;
    let (mut ways, mut seen) = (exits.to_vec(), HashSet::default());
    while let Some(at) = ways.pop() {
        if !seen.insert(at) || !visit(at) {
            continue;
        }
        let block = &function.blocks[function.block_of(at)];
        if at > block.instructions.start {
            ways.push(at - 1);
        } else {
            ways.extend(block.predecessors.iter().map(|&earlier| function.blocks[earlier].last()));
        }
    }
}

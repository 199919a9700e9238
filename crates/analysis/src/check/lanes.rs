//! Vector work at a place where EXEC is 0 on every path.

use gfxlens_isa::{BlockId, Flow, IdVec, InstId, Register};
use gfxlens_machine::{Branch, Described, Direction, Kinds, Op};

use super::Rule;
use super::finding::Finding;
use crate::Code;

/// Whether all that it does, it does in the active lanes. A comparison also clears the bits of the others.
fn needs_lanes(described: Described<'_>) -> bool {
    use Direction::{Atomic, FromLds, Load, Store, ToLds};
    match described.op {
        Op::Vector(_) => {
            !described.kinds.intersects(Kinds::WRITES_SGPR | Kinds::READLANE | Kinds::WRITELANE)
        }
        Op::Memory(access) => {
            described.kinds.intersects(Kinds::VMEM | Kinds::DS)
                && !described.kinds.contains(Kinds::TENSOR)
                && !access.has_side_effects
                && matches!(access.direction, Load | Store | Atomic | ToLds | FromLds)
        }
        _ => false,
    }
}

/// Reports the first such instruction behind each branch that has shown EXEC to be 0. To set it to 0 is
/// taken to be meant: hand-written code does so to keep its counts of loads the same on all paths.
pub(super) fn check(code: &Code<'_>, findings: &mut Vec<Finding>) {
    let function = code.function;
    // For each block, the branch that shows EXEC to be 0 at its end.
    let mut shown_at_end: IdVec<BlockId, Option<InstId>> =
        IdVec::filled(None, function.blocks.len());
    for &index in function.order.iter().skip(1) {
        let block = &function.blocks[index];
        let shown_by = |&earlier: &BlockId| {
            let (last, successors) =
                (function.blocks[earlier].last(), &function.blocks[earlier].successors);
            let is_taken = function.flows[last] == Flow::Branch(block.instructions.start);
            match code.op(last) {
                Op::Branch(Branch::IfExec(if_active)) if successors.len() == 2 => {
                    // Compilers lead the active lanes to a trap with such a branch, and keep the dead code behind it.
                    let traps = |&next: &BlockId| {
                        next != index
                            && code.op(function.blocks[next].instructions.start) == Op::Trap
                    };
                    (is_taken != if_active && !successors.iter().any(traps)).then_some(last)
                }
                _ => shown_at_end[earlier],
            }
        };
        let mut shown = block.predecessors.iter().map(shown_by);
        let Some(branch) = shown.next().flatten().filter(|_| shown.all(|each| each.is_some()))
        else {
            continue;
        };
        let changes_exec = |at: InstId| {
            code.kinds(at).contains(Kinds::OPAQUE)
                || function.instructions[at].writes(Register::EXEC)
        };
        match block.instructions.clone().find(|&at| changes_exec(at) || needs_lanes(code.at(at))) {
            None => shown_at_end[index] = Some(branch),
            Some(at) if changes_exec(at) => {}
            Some(at) => findings.push(Finding {
                producer: Some(branch),
                ..Finding::new(Rule::NoActiveLane, at, None)
            }),
        }
    }
}

//! Nops for the sake of code that is not there to see: a caller, a callee, or what a bare run of
//! instructions was cut from.

use gfxlens_isa::{BlockId, Flags, Flow, Function, InstId, Instruction};

use super::pairing::Pairing;
use super::{Classified, Difference};
use crate::check::{Entrance, Options};
use crate::matrix::Forms;

/// No distance is longer.
const MAX_SLOTS: usize = 18;

fn is_v_nop(instruction: &Instruction) -> bool {
    instruction.opcode.stem() == "v_nop"
}

fn vectors(instructions: &[Instruction]) -> impl Iterator<Item = &Instruction> {
    let is_vector = |each: &&Instruction| {
        each.is(Flags::VALU) && !each.is(Flags::FLAT | Flags::VM_CNT | Flags::TENSOR_CNT)
    };
    instructions.iter().filter(is_vector)
}

/// A bare run keeps the nops that it starts with, unless they serve its own loop.
pub(super) fn at_entrance(
    old: &Function,
    new: &Function,
    entrance: Entrance,
) -> Result<(), Difference> {
    let leading = |function: &Function| {
        let first = &function.instructions[function.blocks[BlockId::FIRST].instructions.clone()];
        vectors(first).take_while(|each| is_v_nop(each)).count()
    };
    let is_open =
        entrance == Entrance::Unknown && old.blocks[BlockId::FIRST].innermost_loop.is_none();
    match is_open && leading(new) < leading(old) {
        true => Err(Difference::Padding { before: InstId::FIRST, after: InstId::FIRST }),
        false => Ok(()),
    }
}

/// A WMMA or TRANS that was padded before a call, a return or the end keeps its distance from that.
pub(super) fn at_exits(
    before: &Classified<'_>,
    after: &Classified<'_>,
    pairing: &Pairing,
    block: BlockId,
    options: &Options,
) -> Result<(), Difference> {
    let (old, new) = (before.function, after.function);
    let needed = |each: &Instruction| {
        let form = Forms::of(options.gpu()).filter(|_| each.is(Flags::XDL))?.form(each)?;
        Some(usize::from(if options.is_a0 { form.hazard_slots_a0 } else { form.hazard_slots }) + 1)
    };
    let range = old.blocks[block].instructions.clone();
    let leaves = |&at: &InstId| {
        matches!(old.flows[at], Flow::Call | Flow::Exit)
            && old.instructions[at].mnemonic() != "s_endpgm"
    };
    let exits = range.clone().filter(leaves).filter_map(|at| Some((at, pairing.to_after[at]?)));
    let runs_off = range.end == old.flows.end() && old.flows[range.end - 1] == Flow::Next;
    for (exit, new_exit) in exits.chain(runs_off.then_some((range.end, new.flows.end()))) {
        let is_near = |&at: &InstId| vectors(&old.instructions[at + 1..exit]).count() < MAX_SLOTS;
        for producer in range.start.until(exit).rev().take_while(is_near) {
            let (instruction, between) =
                (&old.instructions[producer], &old.instructions[producer + 1..exit]);
            let needed = needed(instruction).unwrap_or(instruction.is(Flags::TRANS).into());
            let Some(now) = pairing.to_after[producer] else { continue };
            let slots = vectors(&new.instructions[now + 1..new_exit]).count();
            if between.iter().any(is_v_nop) && slots < needed.min(vectors(between).count()) {
                let (before, after) = (exit.min(range.end - 1), new_exit.min(new.flows.end() - 1));
                return Err(Difference::Padding { before, after });
            }
        }
    }
    Ok(())
}

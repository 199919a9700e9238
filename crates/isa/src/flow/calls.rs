//! Which VGPRs a call takes and returns. The code does not say, so it is read from the caller.
//!
//! LLVM's calling convention passes both from v0 on. A caller may also keep values there, if it
//! knows that the callee leaves them alone.

use crate::function::{Flow, Function};
use crate::id::InstId;
use crate::instruction::Instruction;
use crate::register::File;

/// v31 holds the work-item IDs.
const MAX_ARGUMENT_VGPRS: u16 = 31;
const MAX_RESULT_VGPRS: u16 = 32;

pub(super) fn mark(function: &mut Function) {
    let Function { instructions, flows, .. } = function;
    for at in flows.ids().filter(|&at| flows[at] == Flow::Call) {
        let is_plain = |&index: &InstId| flows[index] != Flow::Call;
        // The last argument is the highest register that was written and not read since.
        let (mut seen, mut fresh) = (0, 0);
        for index in InstId::FIRST.until(at).rev().take_while(is_plain) {
            let (read, written) = touched(&instructions[index], MAX_ARGUMENT_VGPRS);
            fresh |= written & !seen;
            seen |= read | written;
        }
        // The results are the run of registers that are read before they are written.
        let (mut seen, mut wanted) = (0, 0);
        for index in (at + 1).until(flows.end()).take_while(is_plain) {
            let (read, written) = touched(&instructions[index], MAX_RESULT_VGPRS);
            wanted |= read & !seen;
            seen |= read | written;
        }
        instructions[at].argument_vgprs = (u32::BITS - fresh.leading_zeros()).max(1) as u8;
        instructions[at].result_vgprs = wanted.trailing_ones() as u8;
    }
}

/// Masks of the first `count` VGPRs: those that are read, and those that are written.
fn touched(instruction: &Instruction, count: u16) -> (u32, u32) {
    let (mut read, mut written) = (0, 0);
    for (register, access) in
        instruction.accesses().filter(|(register, _)| register.file == File::Vgpr)
    {
        let mask: u32 =
            register.numbers().filter(|&number| number < count).map(|number| 1 << number).sum();
        read |= if access.reads() { mask } else { 0 };
        written |= if access.writes() { mask } else { 0 };
    }
    (read, written)
}

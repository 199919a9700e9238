//! Whether the branches still reach their targets once a block has grown.

use gfxlens_isa::{BlockId, Flow, Function, InstId, Instruction};

/// The offset of a branch is a signed 16-bit number of dwords.
const MAX_OFFSET_DWORDS: usize = i16::MAX as usize;

/// A symbol may turn out to need a literal of 64 bits.
fn max_dwords(instruction: &Instruction) -> usize {
    usize::from(instruction.size_bytes) / 4 + usize::from(instruction.is_symbolic())
}

/// A branch of `new` that spans more instructions than in `old`, and may now be out of range.
/// The two have the same blocks, and differ in fillers of one dword.
pub(super) fn overstretched(old: &Function, new: &Function) -> Option<InstId> {
    let span = |function: &Function, block: BlockId| {
        let at = function.blocks[block].instructions.end - 1;
        match function.flows[at] {
            Flow::Jump(target) | Flow::Branch(target) => {
                Some((at, at.min(target).until(at.max(target))))
            }
            _ => None,
        }
    };
    new.blocks.ids().find_map(|block| {
        let ((_, was), (at, now)) = span(old, block).zip(span(new, block))?;
        let has_grown = now.len() > was.len();
        let dwords = || new.instructions[now].iter().map(max_dwords).sum::<usize>();
        (has_grown && dwords() >= MAX_OFFSET_DWORDS).then_some(at)
    })
}

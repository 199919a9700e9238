//! Whether the branches still reach their targets once a block has grown.

use gfxlens_isa::{BlockId, Flow, Function, InstId, Instruction};

/// The offset of a branch is a signed 16-bit number of dwords.
const MAX_OFFSET_DWORDS: usize = i16::MAX as usize;

/// A symbol may turn out to need a literal of 64 bits.
fn max_dwords(instruction: &Instruction) -> usize {
    usize::from(instruction.size_bytes) / 4 + usize::from(instruction.is_symbolic())
}

/// For each block that ends in a branch, that and the dwords which it spans at most.
fn spans(function: &Function) -> impl Iterator<Item = Option<(InstId, usize)>> {
    let mut offsets = vec![0];
    for instruction in &function.instructions {
        offsets.push(offsets[offsets.len() - 1] + max_dwords(instruction));
    }
    function.blocks.ids().map(move |block: BlockId| {
        let at = function.blocks[block].last();
        match function.flows[at] {
            Flow::Jump(target) | Flow::Branch(target) => {
                Some((at, offsets[at.index()].abs_diff(offsets[target.index()])))
            }
            _ => None,
        }
    })
}

/// A branch of `new` that spans more than in `old`, and may now be out of range. The two have the same blocks.
pub(super) fn overstretched(old: &Function, new: &Function) -> Option<InstId> {
    spans(old).zip(spans(new)).find_map(|(was, now)| {
        let ((_, was), (at, now)) = was.zip(now)?;
        (now > was && now >= MAX_OFFSET_DWORDS).then_some(at)
    })
}

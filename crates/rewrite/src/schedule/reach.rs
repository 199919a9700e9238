//! Whether the branches still reach their targets once a block has grown.

use gfxlens_isa::{BlockId, Flags, Flow, Function, InstId, Instruction, Value};

/// The offset of a branch is a signed 16-bit number of dwords.
const MAX_OFFSET_DWORDS: usize = i16::MAX as usize;

/// A listing does not say which encoding the assembler takes, so this is the longest.
fn max_dwords(instruction: &Instruction) -> usize {
    let is_literal = |value| match value {
        Value::Integer(number) => !(-16..=64).contains(&number),
        other => matches!(other, Value::Float(_) | Value::Symbolic),
    };
    let has_literal = instruction.operands.iter().any(|operand| is_literal(operand.value));
    let is_short = instruction.is(Flags::SALU) || instruction.mnemonic().ends_with("_e32");
    match () {
        () if instruction.opcode.is_matrix() => 4,
        () if is_short && !has_literal => 1,
        () => 3,
    }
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

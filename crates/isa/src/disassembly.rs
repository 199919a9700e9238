//! The reader of a disassembly: instructions as text, each at its address, as a profiler lists them.

use gfxlens_asm::without_comments;
use gfxlens_object::Frame;

use crate::binary::target_offset;
use crate::flow::{Draft, Target};
use crate::function::{Function, Gap, GapKind, Position};
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::Name;
use crate::table::Isa;
use crate::text::Parser;

/// An instruction of a disassembly.
#[derive(Clone, Debug)]
pub struct Disassembled<'a> {
    /// Where it stands.
    pub address: u64,
    /// As LLVM prints it. A branch has its offset, and no label.
    pub text: &'a str,
    /// Its source lines, the innermost first.
    pub frames: Vec<Frame>,
}

pub(crate) fn find<'a>(
    lines: &'a [Disassembled<'a>],
    position: Position,
) -> Option<&'a Disassembled<'a>> {
    lines.get(lines.binary_search_by_key(&position.address()?, |line| line.address).ok()?)
}

/// Code that never ran may be left out of `lines`, so a branch to a missing address leaves the function.
pub(crate) fn read(isa: &'static Isa, lines: &[Disassembled<'_>]) -> Function {
    let evaluate = |text: &str| {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        let value = gfxlens_asm::integer(digits).map(|value| value.wrapping_mul(sign));
        value.ok_or_else(|| format!("'{text}' is no number"))
    };
    let parser = Parser { isa, evaluate: &evaluate };
    let mut draft = Draft::with_capacity(lines.len());
    for (at, line) in lines.iter().enumerate() {
        let position = Position::Address(line.address);
        // On gfx1250, LLVM adds the true number of a high VGPR as a comment.
        let text = without_comments(line.text);
        let text = text.trim();
        let (mnemonic, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        draft.instructions.push(parser.disassembled(mnemonic, arguments).unwrap_or_else(|cause| {
            draft.gaps.push((at, Gap::new(position, GapKind::Undecoded, cause)));
            Instruction::unknown()
        }));
        draft.positions.push(position);
    }

    let start = lines.first().map_or(0, |first| first.address);
    let offset = |line: &Disassembled<'_>| line.address.wrapping_sub(start).min(1 << 62) as i64;
    let offsets: Vec<i64> = lines.iter().map(offset).collect();
    for (at, instruction) in draft.instructions.iter().enumerate() {
        if instruction.is(Flags::BRANCH | Flags::CALL) {
            let end = |at: usize| offsets[at] + i64::from(draft.instructions[at].size_bytes);
            // The parser leaves a branch's operand to whoever knows the labels.
            let text = without_comments(lines[at].text);
            let last_word = text.trim().rsplit([' ', '\t', ',']).next().unwrap_or_default();
            let dwords = evaluate(last_word).ok().filter(|_| instruction.opcode.has(Name::Target));
            let target = dwords.map(|dwords| end(at) + 4 * i64::from(dwords as i16));
            let target =
                target.or_else(|| target_offset(&draft.instructions, end, at)).map(|offset| {
                    Target::Inside(offsets.binary_search(&offset).unwrap_or(lines.len()))
                });
            draft.targets.push((at, target.unwrap_or(Target::Unknown)));
        }
    }
    Function { open_ends: Vec::new(), ..draft.finish(isa) }
}

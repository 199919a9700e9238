//! What ties machine code to its place: addresses that are computed from the program counter, and the
//! padding between functions.

use crate::flow::MAX_PC_SEQUENCE_INSTRUCTIONS;
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::{Form, Name, Value};
use crate::register::Register;
use crate::table::Isa;

/// Zeros, `s_nop 0` and `s_code_end`, with which assemblers and linkers fill the room behind a function.
const PADDING_WORDS: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

/// An instruction that reads the program counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcRelative {
    /// Where it stands.
    pub address: u64,
    /// The value that it reads, which is the address of the next instruction.
    pub base: u64,
    /// If a literal is added to that and nothing else: the address of the instruction that has the
    /// literal as its last operand, and the sum.
    pub sum: Option<(u64, u64)>,
}

impl PcRelative {
    /// Those among `instructions`, which come with their addresses and in the order of the code.
    /// A read that only serves to prefetch code is left out, since it is right wherever it stands.
    pub fn find<'a>(
        instructions: impl Iterator<Item = (u64, &'a Instruction)> + Clone,
    ) -> Vec<Self> {
        let (mut rest, mut found) = (instructions, Vec::new());
        while let Some((address, instruction)) = rest.next() {
            let base = address.wrapping_add(instruction.size_bytes.into());
            let distance = if instruction.is(Flags::GET_PC) {
                let counter = instruction.register(Name::Dst);
                if counter.is_some_and(|counter| is_only_prefetched(counter, rest.clone())) {
                    continue;
                }
                counter.and_then(|counter| added_to(counter, rest.clone()))
            } else if instruction.is(Flags::BRANCH) && instruction.mnemonic() == "s_add_pc_i64" {
                literal(instruction, Form::Literal64).map(|distance| (address, distance))
            } else {
                continue;
            };
            let sum =
                distance.map(|(carrier, distance)| (carrier, base.wrapping_add_signed(distance)));
            found.push(Self { address, base, sum });
        }
        found
    }
}

/// The last operand, if it is a literal of the size that the assembler gives an expression there.
fn literal(instruction: &Instruction, form: Form) -> Option<i64> {
    match instruction.operands.last().filter(|operand| operand.form == form)?.value {
        Value::Integer(value) => Some(value),
        _ => None,
    }
}

/// Whether prefetches, and nothing else, read `counter` before the next instruction that overwrites it.
pub(crate) fn is_only_prefetched<'a>(
    counter: Register,
    following: impl Iterator<Item = (u64, &'a Instruction)>,
) -> bool {
    let mut is_prefetched = false;
    for (_, instruction) in following {
        if instruction.accesses().any(|(other, access)| access.reads() && other.overlaps(counter)) {
            if instruction.mnemonic() != "s_prefetch_inst" {
                return false;
            }
            is_prefetched = true;
        } else if instruction.writes(counter) {
            break;
        }
    }
    is_prefetched
}

/// The first use of `counter`, if that adds a literal to it. Code objects are far smaller than 2 GiB, so
/// the low dword decides.
fn added_to<'a>(
    counter: Register,
    following: impl Iterator<Item = (u64, &'a Instruction)>,
) -> Option<(u64, i64)> {
    let low = Register { count: 1, ..counter };
    let (address, first_use) = following
        .take(MAX_PC_SEQUENCE_INSTRUCTIONS)
        .take_while(|(_, instruction)| !instruction.is(Flags::BRANCH | Flags::CALL | Flags::RETURN))
        .find(|(_, instruction)| instruction.accesses().any(|(other, _)| other.overlaps(low)))?;
    let (operand, form) = match first_use.mnemonic() {
        "s_add_u32" | "s_add_co_u32" => (low, Form::Literal),
        "s_add_nc_u64" => (counter, Form::Literal64),
        _ => return None,
    };
    let is_in_place =
        [Name::Dst, Name::Src0].iter().all(|&name| first_use.register(name) == Some(operand));
    Some((address, literal(first_use, form).filter(|_| is_in_place)?))
}

impl Isa {
    /// The offset from which `code` has only words that serve as padding. The last instruction may end
    /// behind that, with such a word as its literal.
    pub fn padding_start(&self, code: &[u8]) -> usize {
        padding_start(code)
    }
}

pub(crate) fn padding_start(code: &[u8]) -> usize {
    let (words, rest) = code.as_chunks::<4>();
    if !rest.is_empty() {
        return code.len();
    }
    let is_code = |&word: &[u8; 4]| !PADDING_WORDS.contains(&u32::from_le_bytes(word));
    words.iter().rposition(is_code).map_or(0, |last| 4 * (last + 1))
}

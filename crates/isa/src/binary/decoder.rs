//! From bytes to one instruction.

use std::cmp::Reverse;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::encoding::{Encoding, Encodings, Field, Kind, Row};
use crate::constant::{FIRST_INLINE_FLOAT, INLINE_FLOATS, LDS_DIRECT, LITERAL, LITERAL_64};
use crate::instruction::Instruction;
use crate::modifier::Modifier;
use crate::opcode::Flags;
use crate::operand::{Form, Name, Value};
use crate::refine::refine;
use crate::register::{File, Half, Register};
use crate::table::Isa;

// The scalar codes of `vccz` and `execz`.
const VCCZ: u8 = 251;
const EXECZ: u8 = 252;

const EXEC_HI: Register = Register::new(File::Special, Register::EXEC.first + 1, 1);

/// A split is a plain table, so it looks at no more adjacent bits than this.
const MAX_SPLIT_BITS: u32 = 9;

enum Node {
    /// On bits of the first dword: `dword >> shift & mask` is the child.
    Split { shift: u32, mask: u32, children: Box<[Option<Box<Subtree>>]> },
    /// Indices of rows; the most specific comes first.
    Leaf(SmallVec<[u16; 8]>),
}

/// A kernel uses few kinds of encoding, so a node is built when a word first reaches it.
struct Subtree {
    rows: Vec<u16>,
    /// The bits that the splits above have looked at.
    done: u32,
    node: OnceLock<Node>,
}

pub(crate) struct Decoder {
    isa: &'static Isa,
    encodings: Encodings,
    root: Node,
}

impl Node {
    fn new(rows: &[Row], candidates: &[u16], done: u32) -> Self {
        let row = |index: u16| &rows[usize::from(index)];
        let common = candidates.iter().fold(!done, |bits, &index| bits & row(index).mask as u32);
        if common == 0 || candidates.len() <= 2 {
            let mut sorted: SmallVec<_> = candidates.into();
            sorted.sort_by_key(|&index| Reverse(row(index).mask.count_ones()));
            return Self::Leaf(sorted);
        }
        let shift = common.ilog2().saturating_sub(MAX_SPLIT_BITS - 1).max(common.trailing_zeros());
        Self::split(rows, candidates, done, shift, common >> shift)
    }

    /// A row goes to each child that its fixed bits allow.
    fn split(rows: &[Row], candidates: &[u16], done: u32, shift: u32, mask: u32) -> Self {
        let mut children: Box<[Option<Box<Subtree>>]> = (0..=mask).map(|_| None).collect();
        let empty = || {
            Box::new(Subtree {
                rows: Vec::new(),
                done: done | mask << shift,
                node: OnceLock::new(),
            })
        };
        for &index in candidates {
            let row = &rows[usize::from(index)];
            let free = !row.mask as u32 >> shift & mask;
            let fixed = row.base as u32 >> shift & mask & !free;
            let subsets =
                std::iter::successors(Some(free), |bits| Some(bits.checked_sub(1)? & free));
            for bits in subsets {
                children[(fixed | bits) as usize].get_or_insert_with(empty).rows.push(index);
            }
        }
        Self::Split { shift, mask, children }
    }
}

impl Decoder {
    pub fn load(isa: &'static Isa) -> Self {
        let encodings = Encodings::load(isa);
        let all: Vec<u16> = (0..).take(encodings.rows.len()).collect();
        // Few bits are fixed in all encodings, but the top ones tell them apart in one step.
        let (shift, mask) = (u32::BITS - MAX_SPLIT_BITS, (1 << MAX_SPLIT_BITS) - 1);
        let root = Node::split(&encodings.rows, &all, 0, shift, mask);
        Self { isa, encodings, root }
    }

    /// Each with the mask of its fixed bits.
    #[cfg(test)]
    pub fn encodings(&self) -> impl Iterator<Item = (&Encoding, u128)> {
        self.encodings.rows.iter().filter_map(|row| Some((self.encodings.get(row)?, row.mask)))
    }

    /// All bits must match but those of fields, used or not: a near match could have another length.
    fn matches(&self, word: u128) -> impl Iterator<Item = &Encoding> {
        let mut node = &self.root;
        let candidates: &[u16] = loop {
            match node {
                Node::Split { shift, mask, children } => {
                    let Some(child) = &children[(word as u32 >> shift & mask) as usize] else {
                        break &[];
                    };
                    node = child
                        .node
                        .get_or_init(|| Node::new(&self.encodings.rows, &child.rows, child.done));
                }
                Node::Leaf(candidates) => break candidates,
            }
        };
        let rows = candidates.iter().map(|&index| &self.encodings.rows[usize::from(index)]);
        rows.filter(move |row| (word ^ row.base) & row.mask == 0)
            .filter_map(|row| self.encodings.get(row))
    }

    /// The bits of an instruction that belong to no operand. `None` unless `bytes` are one of `opcode`.
    pub fn without_operands(&self, bytes: &[u8], opcode: &crate::Opcode) -> Option<u128> {
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
        let encoding = self.matches(word).find(|each| each.opcode.number == opcode.number);
        let operands = &encoding.filter(|_| !bytes.is_empty())?.layout.operands;
        Some(operands.iter().fold(word, |rest, (.., field)| rest & !field.mask))
    }

    /// Decodes the start of `bytes` into `slot`, which is unknown before and after a failure, and
    /// returns the length. An instruction is large, so it is built where it will stay.
    pub fn decode(&self, bytes: &[u8], slot: &mut Instruction) -> Option<usize> {
        let word = u128::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        }));
        for encoding in self.matches(word) {
            if let Some(size) = self.decode_as(encoding, word, bytes, slot) {
                return Some(size);
            }
            *slot = Instruction::unknown();
        }
        None
    }

    #[inline]
    fn decode_as(
        &self,
        encoding: &Encoding,
        word: u128,
        bytes: &[u8],
        instruction: &mut Instruction,
    ) -> Option<usize> {
        let bits = word ^ encoding.base;
        let is_flat = encoding.opcode.flags.contains(Flags::FLAT);
        (instruction.opcode, instruction.dual) = (encoding.opcode, encoding.dual);
        instruction.flags = encoding.opcode.flags;
        let mut size = usize::from(encoding.size_bytes);
        let literal_at = match encoding.has_constant {
            true if encoding.dual.is_none() => 4,
            true => size - 4,
            false => size,
        };
        for (index, slot) in encoding.slots.iter().enumerate() {
            if let Some(register) = slot.plain_register(bits as u64) {
                instruction.operands.push(slot.with(Value::Register(register), Form::Direct));
                continue;
            }
            let (.., field) = encoding.layout.operands.get(index)?;
            let (mut value, mut form) = self.value(field, bits)?;
            if slot.name == Name::Constant {
                form = if field.is_64_bits() { Form::Literal64 } else { Form::Literal };
            }
            if let Value::Source(code @ (LITERAL | LITERAL_64)) = value {
                // The 96-bit form of VOPD takes no literal.
                if encoding.dual.is_some() && literal_at > 8 {
                    return None;
                }
                form = if code == LITERAL { Form::Literal } else { Form::Literal64 };
                let width = usize::from(form.literal_bytes());
                let mut literal = [0; 8];
                literal[..width].copy_from_slice(bytes.get(literal_at..literal_at + width)?);
                // An operand of 32 bits takes the low half.
                let is_wide = form == Form::Literal64 && field.dwords > 1;
                let number = i64::from_le_bytes(literal);
                value = Value::Integer(if is_wide { number } else { (number as i32).into() });
                size = size.max(literal_at + width);
            }
            // As the scalar address of a flat instruction, `null` or the code of `exec_hi` means "off".
            if is_flat && matches!(value, Value::Null | Value::Register(EXEC_HI)) {
                return None;
            }
            // A short VOPD stores no low bit for its second result: it is the opposite of the first's.
            if let (1, 0, Value::Register(second), false) =
                (slot.vopd_half, slot.place, &mut value, field.has_bit_0())
            {
                second.first |=
                    !instruction.register(Name::Dst)?.first & 1 & u16::from(second.count == 1);
            }
            instruction.operands.push(slot.with(value, form));
        }
        if encoding.modifier_bits.is_none_or(|modifier_bits| bits & modifier_bits != 0) {
            read_modifiers(encoding, bits, instruction);
        }
        refine(instruction);
        instruction.size_bytes = size as u8;
        (size <= bytes.len()).then_some(size)
    }

    #[inline]
    fn value(&self, field: &Field, bits: u128) -> Option<(Value, Form)> {
        let number = field.read(bits) as u16;
        let register = |file, half| {
            let register = Register { half, ..Register::new(file, number, field.dwords) };
            Some((Value::Register(register), Form::Direct))
        };
        match field.kind {
            Kind::Unsigned if field.is_64_bits() => {
                Some((Value::Integer(field.read_number(bits)), Form::Direct))
            }
            Kind::Signed | Kind::Unsigned => {
                Some((Value::integer(field.read_number(bits)), Form::Direct))
            }
            _ if field.kind == Kind::Scalar || bits & field.to_scalar != 0 => {
                let code =
                    number as u8 | field.fixed_code | u8::from(bits & field.code_bit_7 != 0) << 7;
                let form = if matches!(code, VCCZ | EXECZ) { Form::IsZero } else { Form::Direct };
                Some((self.scalar(code, field.dwords)?, form))
            }
            _ if field.kind == Kind::Agpr || bits & field.to_agpr != 0 => {
                register(File::Agpr, Half::Both)
            }
            Kind::VgprHalf if bits & field.to_high_half != 0 => register(File::Vgpr, Half::High),
            _ => register(File::Vgpr, Half::Both),
        }
    }

    fn scalar(&self, code: u8, dwords: u8) -> Option<Value> {
        let major = self.isa.dialect.major;
        let run = |file, first: u8| Value::Register(Register::new(file, first.into(), dwords));
        let special = |base: Register, from: u8| run(File::Special, base.first as u8 + code - from);
        Some(match code {
            102 | 103 if major < 10 => special(Register::FLAT_SCRATCH, 102),
            104 | 105 if major < 10 => special(Register::XNACK_MASK, 104),
            0..=105 => run(File::Sgpr, code),
            106 | 107 => special(Register::VCC, 106),
            108..=111 if major == 8 => special(Register::TBA_TMA, 108),
            108..=123 => run(File::Ttmp, code - if major == 8 { 112 } else { 108 }),
            // gfx11 exchanged the two.
            124 | 125 if (code == 124) == (major < 11) => Value::Register(Register::M0),
            124 | 125 => Value::Null,
            126 | 127 => special(Register::EXEC, 126),
            128..=192 => Value::Integer(i64::from(code) - 128),
            193..=208 => Value::Integer(192 - i64::from(code)),
            FIRST_INLINE_FLOAT..=248 => {
                Value::Float(INLINE_FLOATS[usize::from(code - FIRST_INLINE_FLOAT)])
            }
            VCCZ => Value::Register(Register { count: self.isa.mask_dwords, ..Register::VCC }),
            EXECZ => Value::Register(Register { count: self.isa.mask_dwords, ..Register::EXEC }),
            253 => Value::Register(Register::SCC),
            // Before 64-bit literals, this was `lds_direct`.
            LITERAL_64 if !self.isa.dialect.has_long_encodings => Value::Source(LDS_DIRECT),
            230 | 231 | 235..=239 | LITERAL_64 | LITERAL => Value::Source(code),
            _ => return None,
        })
    }
}

fn read_modifiers(encoding: &Encoding, bits: u128, instruction: &mut Instruction) {
    let modifiers = &mut instruction.modifiers;
    let is_present =
        |(modifier, field): &&(Modifier, Field)| field.is_set(bits) || *modifier == Modifier::Dpp8;
    for (modifier, field) in encoding.layout.modifiers.iter().filter(is_present) {
        let value = field.read_number(bits);
        match modifier {
            Modifier::Offset => modifiers.offset_bytes = value as i32,
            Modifier::Dpp8 => modifiers.set_dpp8(value as u32),
            _ => modifiers.set(*modifier, value as u16),
        }
    }
    if encoding.has_formats {
        for operand in instruction.operands.iter_mut().skip(1).take(2) {
            // The layout has the width for 8-bit elements.
            let bits_per_element = modifiers.bits_per_element(operand.name);
            if let Value::Register(register) = &mut operand.value {
                register.count = register.count * bits_per_element / 8;
            }
        }
    }
}

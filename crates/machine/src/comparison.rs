//! Scalar comparisons in one form, so that two spellings of the same test are equal.

use gfxlens_isa::{Instruction, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Relation {
    Equal,
    LessSigned,
    LessUnsigned,
    HasBit,
}

/// A test of two integers, which sets SCC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    relation: Relation,
    operands: [Value; 2],
    is_64_bits: bool,
}

impl Comparison {
    /// The test of `instruction`, and what SCC becomes if it holds.
    pub fn of(instruction: &Instruction) -> Option<(Self, bool)> {
        let (name, number_type) = instruction.opcode.stem().rsplit_once('_')?;
        let [first, second] = &instruction.operands[..] else { return None };
        let is_64_bits = number_type.ends_with("64");
        let less = match number_type {
            "i32" => Relation::LessSigned,
            "u32" | "u64" | "b32" | "b64" => Relation::LessUnsigned,
            _ => return None,
        };
        let short = name.strip_prefix("s_cmpk_");
        let extend = |value| match value {
            Value::Integer(bits) if short.is_some() && number_type == "i32" => {
                Value::Integer((bits as i16).into())
            }
            Value::Integer(bits) if !is_64_bits => Value::Integer((bits as i32).into()),
            other => other,
        };
        let (a, b) = (extend(first.value), extend(second.value));
        let constant_last = if matches!(a, Value::Integer(_)) { [b, a] } else { [a, b] };
        let (relation, operands, scc) = match short.or(name.strip_prefix("s_cmp_")).unwrap_or(name)
        {
            "eq" => (Relation::Equal, constant_last, true),
            "lg" => (Relation::Equal, constant_last, false),
            "lt" => (less, [a, b], true),
            "ge" => (less, [a, b], false),
            "gt" => (less, [b, a], true),
            "le" => (less, [b, a], false),
            "s_bitcmp1" => (Relation::HasBit, [a, b], true),
            "s_bitcmp0" => (Relation::HasBit, [a, b], false),
            _ => return None,
        };
        Some((Self { relation, operands, is_64_bits }, scc))
    }
}

//! Registers and constants in text.

use gfxlens_asm::{RegisterPrefix, register_names};

use super::Parser;
use crate::instruction::Value;
use crate::register::{File, Half, Register};

/// Our code for `lds_direct`, whose own now means a 64-bit literal. It is unused on every GPU.
pub(crate) const LDS_DIRECT: u8 = 229;

/// Read-only sources with their scalar codes. The assembler also takes them without `src_`.
const SOURCES: [(&str, u8); 8] = [
    ("lds_direct", LDS_DIRECT),
    ("flat_scratch_base_lo", 230),
    ("flat_scratch_base_hi", 231),
    ("shared_base", 235),
    ("shared_limit", 236),
    ("private_base", 237),
    ("private_limit", 238),
    ("pops_exiting_wave_id", 239),
];

/// An operand field has eight bits; a tuple can reach past them by its length.
const MAX_FIRST_REGISTER: i64 = 255;
const MAX_TUPLE_DWORDS: i64 = 32;

#[derive(Default)]
pub(super) struct Parsed {
    /// `None` for `off`.
    pub value: Option<Value>,
    /// The further registers of an image instruction's `[v1, v5, v9]`.
    pub more: Vec<Register>,
    pub is_negated: bool,
    pub is_absolute: bool,
}

impl Parser<'_> {
    pub(super) fn operand(&self, mut text: &str) -> Result<Parsed, String> {
        let mut parsed = Parsed::default();
        loop {
            let inside = |open: &str, close: char| text.strip_prefix(open)?.strip_suffix(close);
            // The minus of a number is part of it.
            let negated = text.strip_prefix('-').filter(|rest| {
                rest.starts_with(['|', 'a'])
                    || self.named(rest).is_some()
                    || register_names(rest).next().is_some()
            });
            if let Some(inner) = negated.or(inside("neg(", ')')) {
                (text, parsed.is_negated) = (inner.trim(), true);
            } else if let Some(inner) = inside("|", '|').or(inside("abs(", ')')) {
                (text, parsed.is_absolute) = (inner.trim(), true);
            } else if let Some(inner) =
                inside("sext(", ')').or(inside("lit(", ')')).or(inside("lit64(", ')'))
            {
                text = inner.trim();
            } else {
                break;
            }
        }
        let mut registers = self.registers_in(text)?.into_iter();
        parsed.value = match registers.next() {
            Some(first) => Some(Value::Register(first)),
            None if text == "off" => None,
            None => Some(self.named(text).map_or_else(|| self.constant(text), Ok)?),
        };
        parsed.more = registers.collect();
        Ok(parsed)
    }

    pub(super) fn registers_in(&self, text: &str) -> Result<Vec<Register>, String> {
        let register = |name: gfxlens_asm::RegisterName<'_>| {
            let number = |text: &str| text.parse().or_else(|_| (self.evaluate)(text));
            let (first, last): (i64, i64) = (number(name.first)?, number(name.last)?);
            if !(0..=MAX_FIRST_REGISTER).contains(&first)
                || !(first..first + MAX_TUPLE_DWORDS).contains(&last)
            {
                return Err(format!("'{text}' names registers that no operand can"));
            }
            let file = match name.prefix {
                RegisterPrefix::Vgpr => File::Vgpr,
                RegisterPrefix::Agpr => File::Agpr,
                RegisterPrefix::Sgpr => File::Sgpr,
                RegisterPrefix::Ttmp => File::Ttmp,
            };
            let half = if name.half == "h" { Half::High } else { Half::Both };
            Ok(Register { half, ..Register::new(file, first as u16, (last - first + 1) as u8) })
        };
        let mut registers: Vec<Register> =
            register_names(text).map(register).collect::<Result<_, _>>()?;
        // `[s4, s5]` is another spelling of `s[4:5]`.
        registers.dedup_by(|next, run| {
            let continues =
                (next.file, next.first) == (run.file, run.numbers().end) && run.count < 128;
            run.count += if continues { next.count } else { 0 };
            continues
        });
        Ok(registers)
    }

    fn named(&self, text: &str) -> Option<Value> {
        let mask = |register| Value::Register(Register { count: self.isa.mask_dwords, ..register });
        match text.strip_prefix("src_").unwrap_or(text) {
            "null" => Some(Value::Null),
            "vccz" => Some(mask(Register::VCC)),
            "execz" => Some(mask(Register::EXEC)),
            // These are ours, and in a listing only symbols.
            "mode" | "asynccnt" | "tensorcnt" => None,
            name => {
                let source = SOURCES
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map(|&(_, code)| Value::Source(code));
                source.or_else(|| Register::special(name).map(Value::Register))
            }
        }
    }

    fn constant(&self, text: &str) -> Result<Value, String> {
        let is_decimal = text.contains(['.', 'e'])
            && text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        if let Some(value) = text.parse().ok().filter(|_| is_decimal) {
            return Ok(Value::Float(value));
        }
        match (self.evaluate)(text) {
            Ok(value) => Ok(Value::integer(value)),
            // A `#define` can stand for a register.
            Err(cause) if cause.contains("#define") || cause.contains("#include") => Err(cause),
            Err(_) => Ok(Value::Symbolic),
        }
    }
}

//! Registers and constants in text.

use gfxlens_asm::{RegisterPrefix, register_names};

use super::Parser;
use crate::constant::{NumberFormat, SOURCES};
use crate::operand::{Form, Value};
use crate::register::{File, Half, Register};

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
    pub is_sign_extended: bool,
    pub form: Form,
}

impl Parser<'_> {
    pub(super) fn operand(&self, mut text: &str, format: NumberFormat) -> Result<Parsed, String> {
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
            } else if let Some(inner) = inside("sext(", ')') {
                (text, parsed.is_sign_extended) = (inner.trim(), true);
            } else if let Some(inner) = inside("lit(", ')') {
                (text, parsed.form) = (inner.trim(), Form::Literal);
            } else if let Some(inner) = inside("lit64(", ')') {
                (text, parsed.form) = (inner.trim(), Form::Literal64);
            } else {
                break;
            }
        }
        let mut registers = self.registers_in(text)?.into_iter();
        parsed.value = match registers.next() {
            Some(first) => Some(Value::Register(first)),
            None if text == "off" => None,
            None => {
                let value;
                (value, parsed.form) = self
                    .named(text)
                    .map_or_else(|| self.constant(text, format, parsed.form), Ok)?;
                Some(value)
            }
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

    fn named(&self, text: &str) -> Option<(Value, Form)> {
        let is_zero = |register| {
            Some((
                Value::Register(Register { count: self.isa.mask_dwords, ..register }),
                Form::IsZero,
            ))
        };
        let value = match text.strip_prefix("src_").unwrap_or(text) {
            "null" => Value::Null,
            "vccz" => return is_zero(Register::VCC),
            "execz" => return is_zero(Register::EXEC),
            // These are ours, and in a listing only symbols.
            "mode" | "asynccnt" | "tensorcnt" => return None,
            name => match SOURCES.iter().find(|(known, _)| *known == name) {
                Some(&(_, code)) => Value::Source(code),
                None => Value::Register(Register::special(name)?),
            },
        };
        Some((value, Form::Direct))
    }

    /// `forced` is the form that `lit()` or the opcode demands, if it is a literal.
    pub(super) fn constant(
        &self,
        text: &str,
        format: NumberFormat,
        forced: Form,
    ) -> Result<(Value, Form), String> {
        let has_literal_64 = self.isa.dialect.has_long_encodings;
        let is_decimal = text.contains(['.', 'e'])
            && text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        if let Some(number) = text.parse().ok().filter(|_| is_decimal) {
            return Ok(match forced {
                Form::Literal | Form::Literal64 => (format.float_literal(number, forced), forced),
                _ => format.encode_float(number, has_literal_64),
            });
        }
        match ((self.evaluate)(text), forced) {
            (Ok(bits), Form::Literal64) if format.is_wide() => Ok((Value::Integer(bits), forced)),
            (Ok(bits), Form::Literal | Form::Literal64) => Ok((Value::integer(bits), forced)),
            (Ok(bits), _) => Ok(format.encode_integer(bits, has_literal_64)),
            // A `#define` can stand for a register.
            (Err(cause), _) if (self.may_be_preprocessed)(text) => Err(cause),
            (Err(_), _) if has_literal_64 && format.is_wide() => {
                Ok((Value::Symbolic, Form::Literal64))
            }
            (Err(_), _) => Ok((Value::Symbolic, Form::Literal)),
        }
    }
}

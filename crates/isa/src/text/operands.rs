//! One operand in text, whatever opcode it is for.

use std::cell::OnceCell;

use super::Parser;
use super::registers::{Registers, named};
use super::words::real;
use crate::constant::NumberFormat;
use crate::operand::{Form, Value};
use crate::signature::Takes;

/// What may follow a symbol's `@`, from LLVM's `AMDGPUMCAsmInfo.cpp`.
#[rustfmt::skip]
const RELOCATIONS: [&str; 9] = [
    "gotpcrel", "gotpcrel32@lo", "gotpcrel32@hi", "rel32@lo", "rel32@hi", "rel64", "abs32@lo", "abs32@hi",
    "abs64",
];

pub(super) struct Argument<'a> {
    /// All of it.
    pub text: &'a str,
    /// Without what is written around it.
    pub inner: &'a str,
    pub body: Body,
    /// Which of `NEG`, `ABS` and `SEXT` it has.
    pub signs: Takes,
    /// The form that `lit()` demands, if it is a literal.
    pub forced: Form,
    number: OnceCell<Result<Number, String>>,
}

impl Argument<'_> {
    pub fn is_expression(&self) -> bool {
        matches!(self.body, Body::Expression)
    }
}

pub(super) enum Body {
    Registers(Registers),
    Named(Value, Form),
    Off,
    /// A number, a label, or such as `hwreg(1)`. Only the opcode tells which.
    Expression,
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i64),
    Real(f64),
    /// What only the layout or the linker can work out.
    Address,
}

impl Parser<'_> {
    pub(super) fn argument<'t>(&self, text: &'t str) -> Result<Argument<'t>, String> {
        let (mut inner, mut signs, mut forced) = (text, Takes::empty(), Form::Direct);
        if text.starts_with(['-', '|']) || text.ends_with(')') {
            // The minus of a number is part of it.
            let negated = text.strip_prefix('-').map(str::trim_start).filter(|rest| {
                rest.starts_with('|')
                    || unwrapped(rest, "abs").is_some()
                    || named(rest).is_some()
                    || !matches!(self.registers(rest), Ok(None))
            });
            let mut unwrap = |sign, find: &dyn Fn(&'t str) -> Option<&'t str>| {
                if let Some(found) = find(inner).filter(|_| !signs.contains(Takes::SEXT)) {
                    (inner, signs) = (found.trim(), signs | sign);
                }
            };
            let between_bars = |text: &'t str| text.strip_prefix('|')?.strip_suffix('|');
            unwrap(Takes::SEXT, &|text| unwrapped(text, "sext"));
            unwrap(Takes::NEG, &|text| negated.or_else(|| unwrapped(text, "neg")));
            unwrap(Takes::ABS, &|text| between_bars(text).or_else(|| unwrapped(text, "abs")));
            for (name, form) in [("lit", Form::Literal), ("lit64", Form::Literal64)] {
                if let Some(found) = unwrapped(inner, name) {
                    (inner, forced) = (found.trim(), form);
                }
            }
        }
        let body = match self.registers(inner)? {
            Some(registers) => Body::Registers(registers),
            None if inner == "off" => Body::Off,
            None => named(inner).map_or(Body::Expression, |(value, form)| Body::Named(value, form)),
        };
        if forced != Form::Direct && !matches!(body, Body::Expression) {
            return Err("only a number can be a literal".into());
        }
        Ok(Argument { text, inner, body, signs, forced, number: OnceCell::new() })
    }

    pub(super) fn number(&self, text: &str) -> Result<i64, String> {
        gfxlens_asm::integer(text).map_or_else(|| (self.evaluate)(text), Ok)
    }

    /// The value of an expression. It is worked out once, however many opcodes are tried.
    pub(super) fn value_of<'t>(&self, argument: &'t Argument<'_>) -> Result<Number, &'t str> {
        let found = argument.number.get_or_init(|| self.expression(argument.inner));
        found.as_ref().copied().map_err(String::as_str)
    }

    fn expression(&self, text: &str) -> Result<Number, String> {
        let (sign, digits) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
        if let Some(number) = real(digits.trim_start()) {
            return Ok(Number::Real(sign * number));
        }
        if text.starts_with('%') || text.starts_with('$') && self.number(text).is_err() {
            return Err("it is a placeholder of inline assembly; check the compiled code".into());
        }
        match self.number(text) {
            Ok(number) => Ok(Number::Integer(number)),
            Err(cause) if self.is_address(text, &cause) => Ok(Number::Address),
            Err(_) if !matches!(self.registers(&text.to_ascii_lowercase()), Ok(None)) => {
                Err("the names of registers are in lower case".into())
            }
            Err(cause) => Err(cause),
        }
    }

    /// The assembler would leave a bare word that is never defined to the linker too. But that is far more
    /// often a register's name whose definition is missing.
    fn is_address(&self, text: &str, cause: &str) -> bool {
        if let Some((_, rest)) = text.split_once('@') {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '@');
            let relocation = &rest[..end.unwrap_or(rest.len())];
            return RELOCATIONS.iter().any(|known| known.eq_ignore_ascii_case(relocation));
        }
        let is_local_label = |name: &str| {
            let number = name.strip_suffix(['b', 'f']).unwrap_or_default();
            name == "." || !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
        };
        let is_outside_plus_offset = || {
            let name = gfxlens_asm::names(text).next()?;
            let offset = text.strip_prefix(name)?.trim_start().strip_prefix(['+', '-'])?;
            let is_offset = self.number(offset).err().is_none_or(|why| why.contains(IS_ADDRESS));
            Some(is_offset && cause.contains(IS_UNDEFINED) && self.number(name).is_err())
        };
        cause.contains(IS_ADDRESS)
            || gfxlens_asm::names(text).any(is_local_label)
            || is_outside_plus_offset() == Some(true)
    }

    /// `forced` is the form that `lit()` or the opcode demands, if it is a literal.
    pub(super) fn constant(
        &self,
        number: Number,
        format: NumberFormat,
        forced: Form,
    ) -> (Value, Form) {
        let has_literal_64 = self.isa.dialect.has_long_encodings;
        let is_forced = forced != Form::Direct;
        match number {
            Number::Real(real) if is_forced => (format.float_literal(real, forced), forced),
            Number::Real(real) => format.encode_float(real, has_literal_64),
            Number::Integer(bits) if forced == Form::Literal64 && format.is_wide() => {
                (Value::Integer(bits), forced)
            }
            Number::Integer(bits) if is_forced => (Value::integer(bits), forced),
            Number::Integer(bits) => format.encode_integer(bits, has_literal_64),
            Number::Address if has_literal_64 && format.is_wide() => {
                (Value::Symbolic, Form::Literal64)
            }
            Number::Address => (Value::Symbolic, Form::Literal),
        }
    }
}

/// The words by which [`Parser::evaluate`] tells why it has no number.
const IS_ADDRESS: &str = "is an address";
const IS_UNDEFINED: &str = "is not defined";

/// The `x` of `name(x)`.
pub(super) fn unwrapped<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.strip_prefix(name)?.trim_start().strip_prefix('(')?.strip_suffix(')')
}

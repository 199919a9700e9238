//! Integer expressions, with the precedence of GNU as rather than that of C.

use gfxlens_target::Gpu;

use crate::lexer::split_name;

/// Bounds the recursion through parentheses, operators and the symbols that they name.
const MAX_DEPTH: usize = 256;

/// What an expression can refer to.
pub(crate) trait Scope {
    fn symbol(&self, name: &str, depth: usize) -> Result<i64, String>;
    fn gpu(&self) -> Option<&'static Gpu>;
}

/// Longer spellings first. Higher numbers bind more tightly (LLVM's `getGNUBinOpPrecedence`).
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 20] = [
    ("||", 1), ("&&", 2),
    ("<<", 6), (">>", 6),
    ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("+", 4), ("-", 4),
    ("|", 5), ("&", 5), ("^", 5), ("!", 5),
    ("*", 6), ("/", 6), ("%", 6),
];

/// Those of LLVM's `AMDGPUMCExpr`. [`call`] knows the ones that resource counts use.
const FUNCTIONS: [&str; 8] =
    ["max", "min", "or", "alignto", "totalnumvgprs", "extrasgprs", "occupancy", "instprefsize"];

pub(crate) fn evaluate(text: &str, scope: &dyn Scope, depth: usize) -> Result<i64, String> {
    let mut parser = Parser { rest: text, scope };
    let value = parser.binary(0, depth)?;
    match parser.rest.trim() {
        "" => Ok(value),
        rest => Err(format!("unexpected '{rest}' in an expression")),
    }
}

/// The value of the longest expression that `text` starts with, and the rest.
pub(crate) fn evaluate_start<'t>(
    text: &'t str,
    scope: &dyn Scope,
) -> Result<(i64, &'t str), String> {
    let mut parser = Parser { rest: text, scope };
    Ok((parser.binary(0, 0)?, &text[text.len() - parser.rest.len()..]))
}

struct Parser<'a> {
    rest: &'a str,
    scope: &'a dyn Scope,
}

impl Parser<'_> {
    fn eat(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn close(&mut self, bracket: char) -> Result<(), String> {
        if self.eat(bracket) { Ok(()) } else { Err(format!("a '{bracket}' is missing")) }
    }

    /// `'a'` or `'\n'`.
    fn character(&mut self) -> Option<i64> {
        let (value, length) = match *self.rest.as_bytes() {
            [b'\'', b'\\', letter, b'\'', ..] => {
                let escapes = [(b't', 9), (b'n', 10), (b'b', 8), (b'f', 12), (b'r', 13)];
                (
                    escapes
                        .iter()
                        .find(|escape| escape.0 == letter)
                        .map_or(letter, |escape| escape.1),
                    4,
                )
            }
            [b'\'', letter, b'\'', ..] => (letter, 3),
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(value.into())
    }

    /// Reads operands joined by operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8, depth: usize) -> Result<i64, String> {
        let mut left = self.operand(depth + 1)?;
        loop {
            let rest = self.rest.trim_start();
            let starts = |operator: &str| {
                operator.bytes().next() == rest.bytes().next() && rest.starts_with(operator)
            };
            let next = if rest.is_empty() {
                None
            } else {
                OPERATORS.iter().find(|(operator, _)| starts(operator))
            };
            let Some(&(operator, precedence)) = next.filter(|next| next.1 > floor) else {
                return Ok(left);
            };
            self.rest = &rest[operator.len()..];
            left = apply(operator, left, self.binary(precedence, depth)?)?;
        }
    }

    fn operand(&mut self, depth: usize) -> Result<i64, String> {
        if depth > MAX_DEPTH {
            return Err(format!("expressions and symbols nest more than {MAX_DEPTH} deep"));
        }
        self.rest = self.rest.trim_start();
        if let Some(first) = self.rest.chars().next().filter(|&first| "([-+~!".contains(first)) {
            self.rest = &self.rest[1..];
            return match first {
                '(' | '[' => {
                    let value = self.binary(0, depth)?;
                    self.close(if first == '(' { ')' } else { ']' }).map(|()| value)
                }
                '-' => self.operand(depth + 1).map(i64::wrapping_neg),
                '~' => self.operand(depth + 1).map(|value| !value),
                '!' => self.operand(depth + 1).map(|value| (value == 0).into()),
                _ => self.operand(depth + 1),
            };
        }
        let Some((name, rest)) = split_name(self.rest) else {
            return self.character().ok_or_else(|| "a number or symbol is missing".into());
        };
        self.rest = rest;
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            return integer(name).ok_or_else(|| format!("'{name}' is not an integer"));
        }
        if !FUNCTIONS.contains(&name) || !self.eat('(') {
            return self.scope.symbol(name, depth);
        }
        let mut arguments = vec![self.binary(0, depth)?];
        while self.eat(',') {
            arguments.push(self.binary(0, depth)?);
        }
        self.close(')')?;
        call(name, &arguments, self.scope.gpu())
    }
}

/// Reads a literal as the assembler does: decimal, `0x`, `0b`, or octal after a leading 0.
pub fn integer(text: &str) -> Option<i64> {
    let text = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', _, ..] => (8, &text[1..]),
        _ => (10, text),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}

fn apply(operator: &str, left: i64, right: i64) -> Result<i64, String> {
    let all_ones_if = |holds: bool| -i64::from(holds);
    Ok(match operator {
        "/" | "%" if right == 0 => return Err("division by zero".into()),
        "/" => left.wrapping_div(right),
        "%" => left.wrapping_rem(right),
        "*" => left.wrapping_mul(right),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.cast_unsigned().wrapping_shr(right as u32).cast_signed(),
        "|" => left | right,
        "&" => left & right,
        "^" => left ^ right,
        "!" => left | !right,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "==" => all_ones_if(left == right),
        "!=" | "<>" => all_ones_if(left != right),
        "<" => all_ones_if(left < right),
        "<=" => all_ones_if(left <= right),
        ">" => all_ones_if(left > right),
        ">=" => all_ones_if(left >= right),
        "&&" => i64::from(left != 0 && right != 0),
        _ => i64::from(left != 0 || right != 0),
    })
}

fn call(name: &str, arguments: &[i64], gpu: Option<&Gpu>) -> Result<i64, String> {
    let gpu = || gpu.ok_or_else(|| format!("{name}() depends on the GPU, and none is named"));
    let count = |value: i64| u32::try_from(value).map_err(|_| format!("{name}() of {value}"));
    Ok(match (name, arguments) {
        ("max", [first, rest @ ..]) => rest.iter().fold(*first, |a, &b| a.max(b)),
        ("min", [first, rest @ ..]) => rest.iter().fold(*first, |a, &b| a.min(b)),
        ("or", _) => arguments.iter().fold(0, |a, b| a | b),
        ("alignto", &[value, unit]) => (value.cast_unsigned())
            .checked_next_multiple_of(unit.cast_unsigned())
            .ok_or_else(|| format!("{value} cannot be aligned to {unit}"))?
            .cast_signed(),
        ("totalnumvgprs", &[agprs, vgprs]) => {
            gpu()?.total_vgprs(count(vgprs)?, count(agprs)?).into()
        }
        ("extrasgprs", &[vcc, flat_scratch, xnack]) => {
            gpu()?.extra_sgprs(vcc != 0, flat_scratch != 0, xnack != 0).into()
        }
        _ => return Err(format!("{name}() with {} arguments is not known", arguments.len())),
    })
}

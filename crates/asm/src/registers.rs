//! The numbered registers that operand text names.

use crate::lexer::is_name_char;

/// The letters before a register's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterPrefix {
    /// `v`
    Vgpr,
    /// `a` or `acc`
    Agpr,
    /// `s`
    Sgpr,
    /// `ttmp`
    Ttmp,
}

/// `v7`, `v7.h`, `s[4:5]` or `v[base+1]`. The bounds are expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterName<'a> {
    /// The register file.
    pub prefix: RegisterPrefix,
    /// The first register.
    pub first: &'a str,
    /// The last register.
    pub last: &'a str,
    /// `l` or `h` for a 16-bit half; otherwise empty.
    pub half: &'a str,
}

const PREFIXES: [(&str, RegisterPrefix); 5] = [
    ("v", RegisterPrefix::Vgpr),
    ("s", RegisterPrefix::Sgpr),
    ("acc", RegisterPrefix::Agpr),
    ("a", RegisterPrefix::Agpr),
    ("ttmp", RegisterPrefix::Ttmp),
];

/// Every numbered register in `operands`, in order.
pub fn register_names(mut operands: &str) -> impl Iterator<Item = RegisterName<'_>> {
    std::iter::from_fn(move || {
        loop {
            let text = &operands[operands.find(is_name_char)?..];
            let word;
            (word, operands) = text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()));
            let strip =
                |&(letters, prefix): &(&str, _)| Some((prefix, word.strip_prefix(letters)?));
            let Some((prefix, tail)) = PREFIXES.iter().find_map(strip) else { continue };
            let (number, half) = tail.split_once('.').unwrap_or((tail, ""));
            if !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()) {
                // A leading zero would make it octal as an expression.
                let number = &number[number.find(|c| c != '0').unwrap_or(number.len() - 1)..];
                return Some(RegisterName { prefix, first: number, last: number, half });
            }
            let bracketed = operands.trim_start().strip_prefix('[').filter(|_| tail.is_empty());
            if let Some(bracketed) = bracketed {
                let range;
                (range, operands) = bracketed.split_once(']')?;
                let (first, last) = range.split_once(':').unwrap_or((range, range));
                let half = operands.strip_prefix('.').and_then(|rest| rest.get(..1));
                return Some(RegisterName { prefix, first, last, half: half.unwrap_or_default() });
            }
        }
    })
}

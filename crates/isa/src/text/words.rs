//! Splits what follows a mnemonic into operands and modifiers.
//!
//! As in LLVM's assembler, commas are optional: a register ends with its name, and an expression runs on
//! for as long as operators join its parts.

use smallvec::SmallVec;

use super::modifiers::is_flag_of;
use super::registers::{is_named, numbered};

/// What may be written around a source.
const WRAPPERS: [&str; 5] = ["neg", "abs", "sext", "lit", "lit64"];

/// Only behind these do a blank and a parenthesis start arguments, and not the next operand.
const FUNCTIONS: [&str; 7] = ["hwreg", "sendmsg", "gpr_idx", "swizzle", "max", "min", "or"];

/// A modifier's name and, behind a colon, its value.
pub(super) type Setting<'a> = (&'a str, Option<&'a str>);

#[derive(Default)]
pub(super) struct Words<'a> {
    pub operands: SmallVec<[&'a str; 8]>,
    pub modifiers: SmallVec<[Setting<'a>; 6]>,
}

impl<'a> Words<'a> {
    pub fn split(mnemonic: &str, text: &'a str) -> Result<Self, String> {
        let mut words = Self::default();
        let mut cursor = Cursor { text, at: 0 };
        // The operands before the last part of a format that is written in two.
        let mut before_format = None;
        while cursor.next_byte().is_some() {
            let start = cursor.at;
            let name = cursor.word();
            let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic());
            if is_name && cursor.takes_colon() {
                if matches!(name, "dfmt" | "nfmt") {
                    before_format = Some(words.operands.len());
                }
                words.modifiers.push((name, Some(cursor.value())));
            } else if is_name && is_flag_of(mnemonic, name, words.operands.len()) {
                words.modifiers.push((name, None));
            } else {
                cursor.at = start;
                cursor.operand();
                let operand = text[start..cursor.at].trim_end();
                // The format of a typed buffer instruction may stand before its last operand.
                let is_format = |each: &&Setting<'_>| matches!(each.0, "format" | "dfmt" | "nfmt");
                if operand.is_empty() {
                    return Err(format!("an operand of {mnemonic} is missing before a comma"));
                } else if let Some((last, _)) = words.modifiers.iter().rfind(|m| !is_format(m)) {
                    return Err(format!(
                        "'{operand}' behind '{last}' is no modifier of {mnemonic}"
                    ));
                }
                words.operands.push(operand);
            }
            cursor.at += usize::from(cursor.next_byte() == Some(b','));
        }
        if before_format.is_some_and(|count| count + 1 != words.operands.len()) {
            return Err("the modifiers 'dfmt' and 'nfmt' must stand before the last operand".into());
        }
        Ok(words)
    }
}

/// A number with a point or an exponent.
pub(super) fn real(text: &str) -> Option<f64> {
    let is_number = matches!(text.as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
    let is_real = is_number && text.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
    is_real.then(|| text.parse().ok())?
}

/// The trimmed parts of `text` between the commas that stand in no brackets.
pub(super) fn entries(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let splits = move |c| {
        depth += i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'));
        depth == 0 && c == ','
    };
    text.split(splits).map(str::trim)
}

/// It stops only before or behind an ASCII character, or at the end.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip_while(&mut self, is_skipped: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| is_skipped(byte)).count();
        &self.text[start..self.at]
    }

    /// Moves over blanks.
    fn next_byte(&mut self) -> Option<u8> {
        self.skip_while(|byte| byte.is_ascii_whitespace());
        self.rest().first().copied()
    }

    /// A name with its relocation, or a number.
    fn word(&mut self) -> &'a str {
        self.skip_while(|byte| {
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'?' | b'@' | 128..)
        })
    }

    /// Two are a part of a demangled name.
    fn takes_colon(&mut self) -> bool {
        let has_colon = self.next_byte() == Some(b':') && !self.rest().starts_with(b"::");
        self.at += usize::from(has_colon);
        has_colon
    }

    /// From an opening bracket to the one that closes it, or else to the end.
    fn group(&mut self) {
        let mut depth = 0;
        let closes = |byte: &u8| {
            depth += i32::from(matches!(byte, b'(' | b'[' | b'{'));
            depth -= i32::from(matches!(byte, b')' | b']' | b'}'));
            depth == 0
        };
        self.at += self.rest().iter().position(closes).map_or(self.rest().len(), |at| at + 1);
    }

    fn value(&mut self) -> &'a str {
        let is_list = self.next_byte() == Some(b'[');
        let start = self.at;
        if is_list {
            self.group()
        } else {
            self.expression()
        }
        self.text[start..self.at].trim_end()
    }

    fn operand(&mut self) {
        let start = self.at;
        self.at += usize::from(self.next_byte() == Some(b'-'));
        if self.closed_operand() {
            return;
        }
        self.at = start + self.demangled_length(start);
        // The placeholders of inline assembly are kept whole, so that a message can name them.
        self.at += usize::from(self.rest().starts_with(b"%"));
        self.expression();
        if self.at == start {
            self.skip_while(|byte| byte != b',' && !byte.is_ascii_whitespace());
        }
    }

    /// Moves over what no operator can continue: a register, a list, a wrapped source or a real number.
    fn closed_operand(&mut self) -> bool {
        match self.next_byte() {
            Some(b'[' | b'{') => self.group(),
            Some(b'|') => {
                self.at += 1;
                while let Some(byte) = self.next_byte().filter(|&byte| byte != b'|') {
                    if matches!(byte, b'(' | b'[') {
                        self.group();
                    } else if self.word().is_empty() {
                        self.at += 1;
                    }
                }
                self.at += usize::from(!self.rest().is_empty());
            }
            _ => {
                let start = self.at;
                let word = self.word();
                match numbered(word) {
                    Some((_, "")) if self.next_byte() == Some(b'[') => {
                        self.group();
                        if self.rest().starts_with(b".") {
                            self.word();
                        }
                    }
                    Some((_, number)) => return !number.is_empty(),
                    None if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
                        if word.ends_with(['e', 'E']) && matches!(self.rest(), [b'+' | b'-', ..]) {
                            self.at += 1;
                            self.word();
                        }
                        return real(&self.text[start..self.at]).is_some();
                    }
                    None if WRAPPERS.contains(&word) && self.next_byte() == Some(b'(') => {
                        self.group();
                    }
                    None => return is_named(word),
                }
            }
        }
        true
    }

    /// Compiler Explorer shows `f(int, int)@rel32@lo`. The bytes from `start` to such a relocation, or 0.
    fn demangled_length(&self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        let is_name = rest.first().is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'_');
        let Some(length) = is_name.then(|| memchr::memchr(b'@', rest)).flatten() else { return 0 };
        let mut depth = 0;
        let ends_operand = |byte: &u8| {
            depth +=
                i32::from(matches!(byte, b'(' | b'<')) - i32::from(matches!(byte, b')' | b'>'));
            depth <= 0 && *byte == b','
        };
        if rest[..length].iter().any(ends_operand) { 0 } else { length }
    }

    fn expression(&mut self) {
        loop {
            self.skip_while(|byte| b"+-~!".contains(&byte) || byte.is_ascii_whitespace());
            if self.rest().starts_with(b"\"") {
                self.at += 1;
                self.skip_while(|byte| byte != b'"');
                self.at += usize::from(!self.rest().is_empty());
            }
            let word = self.word();
            if FUNCTIONS.contains(&word) {
                self.next_byte();
            }
            if matches!(self.rest(), [b'(' | b'[', ..]) {
                self.group();
                self.word();
            }
            let end = self.at;
            self.next_byte();
            if self.skip_while(|byte| b"+-*/%<>=!&|^".contains(&byte)).is_empty() {
                self.at = end;
                return;
            }
        }
    }
}

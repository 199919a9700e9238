//! The symbolic spellings of immediates, such as `vmcnt(0)` and `hwreg(HW_REG_MODE, 0, 4)`.

use super::statement::{Parser, split_outside_brackets};
use crate::syntax::{
    ALU_WAIT_FIELDS, DELAY_CAUSES, DELAY_FIELDS, DELAY_SKIPS, Field, HWREG_FIELDS,
};

/// Whether the one operand is a list, whose entries commas may separate.
pub(super) fn takes_list(mnemonic: &str) -> bool {
    matches!(mnemonic, "s_waitcnt" | "s_waitcnt_depctr" | "s_wait_alu" | "s_delay_alu")
}

/// `name(a, b)` as its name and arguments.
fn call(text: &str) -> Option<(&str, Vec<&str>)> {
    let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
    Some((name.trim(), split_outside_brackets(arguments, |c| c == ',').collect()))
}

impl Parser<'_> {
    /// `None` if it names something that is not known.
    pub(super) fn immediate(&self, text: &str) -> Option<i64> {
        if let Some(fields) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return self.hwreg_fields(fields);
        }
        let Some((name, _)) = text.split_once('(') else { return (self.evaluate)(text).ok() };
        let name = name.trim().trim_end_matches("_sat");
        let lists: [&[Field]; 3] =
            [&self.isa.dialect.waitcnt.all(), &ALU_WAIT_FIELDS.all(), &DELAY_FIELDS];
        if let Some(fields) = lists.iter().find(|list| list.iter().any(|field| field.name == name))
        {
            return self.field_list(text, fields).map(i64::from);
        }
        let Some((_, arguments)) =
            call(text).filter(|_| matches!(name, "hwreg" | "sendmsg" | "gpr_idx"))
        else {
            return (self.evaluate)(text).ok();
        };
        let value = |text: &str| {
            self.isa.named_value(text).or_else(|| (self.evaluate)(text).ok().map(|n| n as u16))
        };
        let argument =
            |index: usize, default| arguments.get(index).map_or(Some(default), |text| value(text));
        let bits: u16 = match name {
            "hwreg" => {
                let values = [argument(0, 0)?, argument(1, 0)?, argument(2, 32)?.wrapping_sub(1)];
                HWREG_FIELDS.iter().zip(values).map(|(field, value)| field.deposit(value)).sum()
            }
            "sendmsg" => {
                argument(0, 0)? & 255 | (argument(1, 0)? & 7) << 4 | (argument(2, 0)? & 3) << 8
            }
            _ => {
                let bit =
                    |mode| ["SRC0", "SRC1", "SRC2", "DST"].iter().position(|known| known == mode);
                arguments.iter().try_fold(0, |bits, mode| Some(bits | 1 << bit(mode)?))?
            }
        };
        Some(bits.into())
    }

    /// `id: 1, offset: 0, size: 4`, which the assembler takes for `hwreg(1, 0, 4)`.
    fn hwreg_fields(&self, text: &str) -> Option<i64> {
        let mut arguments = ["0", "0", "32"];
        for field in split_outside_brackets(text, |c| c == ',') {
            let (name, value) = field.split_once(':')?;
            arguments[["id", "offset", "size"].iter().position(|&known| known == name.trim())?] =
                value.trim();
        }
        self.immediate(&format!("hwreg({})", arguments.join(",")))
    }

    /// A wait that leaves a field out has all ones there: no wait.
    fn field_list(&self, mut text: &str, fields: &[Field]) -> Option<u16> {
        let mut bits =
            if fields == DELAY_FIELDS { 0 } else { fields.iter().map(|field| field.mask).sum() };
        while !text.is_empty() {
            let (name, rest) = text.split_once('(')?;
            let mut depth = 1;
            let end = rest.find(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            })?;
            let field =
                fields.iter().find(|field| field.name == name.trim().trim_end_matches("_sat"))?;
            let argument = rest[..end].trim();
            let names: &[&str] =
                if field.name == "instskip" { &DELAY_SKIPS } else { &DELAY_CAUSES };
            let value = match names.iter().position(|&known| known == argument) {
                Some(number) => number as i64,
                None => (self.evaluate)(argument).ok()?,
            };
            bits = bits & !field.mask | field.deposit(value.min(field.largest().into()) as u16);
            text = rest[end + 1..]
                .trim_start_matches(|c: char| c.is_whitespace() || ",&|".contains(c));
        }
        Some(bits)
    }

    /// The offset of `ds_swizzle_b32` that `swizzle(MODE, ...)` stands for. `None` for other text.
    pub(super) fn swizzle(&self, text: &str) -> Option<Result<i64, String>> {
        let (_, arguments) = call(text).filter(|(name, _)| *name == "swizzle")?;
        let number = |index: usize| (self.evaluate)(arguments.get(index)?).ok().map(|n| n & 0xff);
        // Each lane reads the lane `(own & and | or) ^ xor` of its 32.
        let masks = |and: i64, or: i64, xor: i64| and & 31 | (or & 31) << 5 | (xor & 31) << 10;
        let offset = || match *arguments.first()? {
            "QUAD_PERM" => (0..4)
                .try_fold(0x8000, |bits, lane| Some(bits | (number(lane + 1)? & 3) << (2 * lane))),
            "BITMASK_PERM" => {
                let letters = arguments.get(1)?.trim_matches('"');
                let mask = |meant: &str| {
                    letters
                        .chars()
                        .take(5)
                        .fold(0, |bits, c| bits << 1 | i64::from(meant.contains(c)))
                };
                Some(masks(mask("pi"), mask("1"), mask("i")))
            }
            "BROADCAST" => Some(masks(32 - number(1)?, number(2)?, 0)),
            "SWAP" => Some(masks(31, 0, number(1)?)),
            "REVERSE" => Some(masks(31, 0, number(1)? - 1)),
            "FFT" => Some(0xe000 | number(1)?),
            "ROTATE" => Some(0xc000 | (number(1)? & 1) << 10 | (number(2)? & 31) << 5),
            _ => None,
        };
        Some(offset().ok_or_else(|| format!("'{text}' is no pattern that gfxlens knows")))
    }
}

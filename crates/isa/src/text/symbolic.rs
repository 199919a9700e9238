//! The symbolic spellings of immediates, such as `vmcnt(0)` and `hwreg(HW_REG_MODE, 0, 4)`.
//!
//! The names that the tables lack are from LLVM's `AMDGPUAsmUtils.cpp` and `SIDefines.h`.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::Parser;
use super::operands::{Argument, Number, unwrapped};
use super::words::entries;
use crate::syntax::{
    ALU_WAIT_FIELDS, DELAY_CAUSES, DELAY_FIELDS, DELAY_SKIPS, Field, HWREG_FIELDS,
};

#[rustfmt::skip]
const MESSAGE_OPERATIONS: [(&str, u16); 8] = [
    ("GS_OP_NOP", 0), ("GS_OP_CUT", 1), ("GS_OP_EMIT", 2), ("GS_OP_EMIT_CUT", 3),
    ("SYSMSG_OP_ECC_ERR_INTERRUPT", 1), ("SYSMSG_OP_REG_RD", 2), ("SYSMSG_OP_HOST_TRAP_ACK", 3),
    ("SYSMSG_OP_TTRACE_PC", 4),
];

/// The symbols that the assembler defines for `s_version`, without their `UC_VERSION_`.
#[rustfmt::skip]
const VERSIONS: [(&str, i64); 7] = [
    ("GFX7", 0), ("GFX10", 4), ("GFX11", 6), ("GFX12", 9), ("W64_BIT", 0x2000), ("W32_BIT", 0x4000),
    ("MDP_BIT", 0x8000),
];

/// Whether the one operand is a list, whose entries blanks or commas may separate.
pub(super) fn takes_list(mnemonic: &str) -> bool {
    matches!(mnemonic, "s_waitcnt" | "s_waitcnt_depctr" | "s_wait_alu" | "s_delay_alu")
}

/// The arguments of `name(a, b)`.
fn call<'t>(text: &'t str, name: &str) -> Option<SmallVec<[&'t str; 5]>> {
    Some(entries(unwrapped(text, name)?).collect())
}

fn index_mode(modes: &[&str]) -> Result<u16, String> {
    modes.iter().filter(|mode| !mode.is_empty()).try_fold(0, |bits, mode| {
        let place = ["SRC0", "SRC1", "SRC2", "DST"].iter().position(|known| known == mode);
        Ok(bits | 1 << place.ok_or_else(|| format!("'{mode}' is no mode of gpr_idx"))?)
    })
}

impl Parser<'_> {
    /// A field of the instruction `mnemonic`. `None` if it is an address.
    pub(super) fn immediate(
        &self,
        mnemonic: &str,
        argument: &Argument<'_>,
    ) -> Result<Option<i64>, String> {
        let text = argument.text;
        let is_list = || {
            let name = text.split_once('(').map_or("", |(name, _)| name.trim_end());
            !matches!(name, "" | "max" | "min" | "or")
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let spelt = match mnemonic {
            "s_waitcnt" => {
                is_list().then(|| self.field_list(text, &self.isa.dialect.waitcnt.all()))
            }
            "s_delay_alu" => is_list().then(|| self.field_list(text, &DELAY_FIELDS)),
            _ if takes_list(mnemonic) => {
                is_list().then(|| self.field_list(text, &ALU_WAIT_FIELDS.all()))
            }
            "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" | "s_getreg_regrd_b32" => {
                match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                    Some(fields) => Some(self.hwreg_fields(fields)),
                    None => call(text, "hwreg").map(|arguments| self.hwreg(&arguments)),
                }
            }
            "s_set_gpr_idx_on" | "s_set_gpr_idx_mode" => {
                call(text, "gpr_idx").map(|modes| index_mode(&modes))
            }
            "s_version" if text.contains("UC_VERSION_") => Some(self.version(text)),
            _ if mnemonic.starts_with("s_sendmsg") => {
                call(text, "sendmsg").map(|arguments| self.message(&arguments))
            }
            _ => None,
        };
        if let Some(bits) = spelt {
            return Ok(Some(bits?.into()));
        }
        match self.value_of(argument)? {
            Number::Integer(number) => Ok(Some(number)),
            // A wait that is taken for none would give false findings.
            Number::Address if !mnemonic.starts_with("s_wait") && !text.contains('@') => Ok(None),
            _ => Err("it must be an integer".into()),
        }
    }

    pub(super) fn bounded(&self, text: &str, range: RangeInclusive<u16>) -> Result<u16, String> {
        let number = self.number(text)?;
        let within = u16::try_from(number).ok().filter(|number| range.contains(number));
        within.ok_or_else(|| {
            format!("{number} does not lie from {} to {}", range.start(), range.end())
        })
    }

    /// A name of the tables that starts with `prefix`, or a number.
    fn name_or_number(&self, text: &str, prefix: &str, largest: u16) -> Result<u16, String> {
        if !text.starts_with(prefix) {
            return self.bounded(text, 0..=largest);
        }
        let named = match (text, self.isa.dialect.major) {
            ("HW_REG_HW_ID", 10) => self.isa.named_value("HW_REG_HW_ID1"),
            // It is printed only with an operation.
            ("MSG_SYSMSG", _) => Some(15),
            // LLVM 22's name and number.
            ("MSG_SAVEWAVE_HAS_TDM", _) if self.isa.dialect.has_vgpr_msb => Some(10),
            _ => self.isa.named_value(text),
        };
        let number = || self.bounded(text, 0..=largest).ok();
        named.or_else(number).ok_or_else(|| format!("this GPU has no {text}"))
    }

    fn hwreg(&self, arguments: &[&str]) -> Result<u16, String> {
        let (id, offset, size) = match *arguments {
            [id] => (id, "0", "32"),
            [id, offset, size] => (id, offset, size),
            _ => return Err("hwreg takes a register, or that with an offset and a size".into()),
        };
        let values = [
            self.name_or_number(id, "HW_REG_", HWREG_FIELDS[0].largest())?,
            self.bounded(offset, 0..=31)?,
            self.bounded(size, 1..=32)? - 1,
        ];
        Ok(HWREG_FIELDS.iter().zip(values).map(|(field, value)| field.deposit(value)).sum())
    }

    /// `id: 1, offset: 0, size: 4`, which the assembler takes for `hwreg(1, 0, 4)`.
    fn hwreg_fields(&self, text: &str) -> Result<u16, String> {
        let mut arguments = ["0", "0", "32"];
        for entry in entries(text) {
            let (name, value) = entry.split_once(':').unwrap_or((entry, ""));
            let place = HWREG_FIELDS.iter().position(|field| field.name == name.trim());
            arguments[place.ok_or_else(|| format!("hwreg has no field '{name}'"))?] = value.trim();
        }
        self.hwreg(&arguments)
    }

    /// From gfx11 on, the number of a message has eight bits.
    fn message(&self, arguments: &[&str]) -> Result<u16, String> {
        let largest = if self.isa.dialect.major < 11 { 15 } else { 255 };
        let (id, operation, stream) = match *arguments {
            [id] => (id, None, "0"),
            [id, operation] => (id, Some(operation), "0"),
            [id, operation, stream] => (id, Some(operation), stream),
            _ => return Err("sendmsg takes a message, an operation and a stream".into()),
        };
        let bits = self.name_or_number(id, "MSG_", largest)? & largest;
        let prefix = match id {
            "MSG_GS" | "MSG_GS_DONE" => Some("GS_OP_"),
            "MSG_SYSMSG" => Some("SYSMSG_OP_"),
            _ => None,
        };
        if id.starts_with("MSG_") && prefix.is_some() != operation.is_some() {
            return Err(format!(
                "{id} takes {} operation",
                if prefix.is_some() { "an" } else { "no" }
            ));
        }
        let operation = operation.unwrap_or("0");
        let named = MESSAGE_OPERATIONS
            .iter()
            .find(|each| each.0 == operation && operation.starts_with(prefix.unwrap_or_default()));
        let operation = named.map_or_else(|| self.bounded(operation, 0..=7), |each| Ok(each.1))?;
        Ok(bits | operation << 4 | self.bounded(stream, 0..=3)? << 8)
    }

    fn version(&self, text: &str) -> Result<u16, String> {
        let replace = |text: String, (name, value): &(&str, i64)| {
            text.replace(&format!("UC_VERSION_{name}"), &value.to_string())
        };
        self.bounded(&VERSIONS.iter().fold(text.into(), replace), 0..=u16::MAX)
    }

    /// A wait that leaves a field out has all ones there: no wait.
    fn field_list(&self, mut text: &str, fields: &[Field]) -> Result<u16, String> {
        let is_delay = fields == DELAY_FIELDS;
        let mut bits = if is_delay { 0 } else { fields.iter().map(|field| field.mask).sum() };
        loop {
            let malformed = || format!("'{text}' is no {}(...)", fields[0].name);
            let (name, rest) = text.split_once('(').ok_or_else(malformed)?;
            let mut depth = 1;
            let end = rest.find(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            });
            let (name, end) = (name.trim(), end.ok_or_else(malformed)?);
            let saturating = name.strip_suffix("_sat").filter(|name| name.ends_with("cnt"));
            let field = fields.iter().find(|field| field.name == saturating.unwrap_or(name));
            let field = field.ok_or_else(|| format!("it has no field '{name}'"))?;
            let argument = rest[..end].trim();
            let value = if is_delay {
                let names: &[&str] = if name == "instskip" { &DELAY_SKIPS } else { &DELAY_CAUSES };
                let place = names.iter().position(|&known| known == argument);
                place.ok_or_else(|| format!("'{argument}' is no value of {name}"))? as u16
            } else if saturating.is_some() {
                self.number(argument)?.cast_unsigned().min(field.largest().into()) as u16
            } else {
                self.bounded(argument, 0..=field.largest())?
            };
            bits = bits & !field.mask | field.deposit(value);
            text = rest[end + 1..].trim_start();
            if text.is_empty() {
                return Ok(bits);
            }
            let separators: &[char] = if is_delay { &['|'] } else { &['&', ','] };
            text = text.strip_prefix(separators).unwrap_or(text);
        }
    }

    /// The offset of `ds_swizzle_b32` that `swizzle(MODE, ...)` stands for. `None` for other text.
    pub(super) fn swizzle(&self, text: &str) -> Option<Result<u16, String>> {
        let arguments = call(text, "swizzle")?;
        let group = |text, sizes| {
            let size = self.bounded(text, sizes)?;
            size.is_power_of_two().then_some(size).ok_or(format!("{size} is no power of two"))
        };
        // Each lane reads the lane `(own & and | or) ^ xor` of its 32.
        let masks = |and: u16, or: u16, xor: u16| and | or << 5 | xor << 10;
        let is_mask =
            |text: &str| text.len() == 7 && text.trim_matches(['0', '1', 'p', 'i', '"']).is_empty();
        let has_fft = self.isa.dialect.major >= 9;
        let offset = || match arguments[..] {
            ["QUAD_PERM", a, b, c, d] => [d, c, b, a]
                .iter()
                .try_fold(0x80, |bits, lane| Ok(bits << 2 | self.bounded(lane, 0..=3)?)),
            ["BITMASK_PERM", letters] if is_mask(letters) => {
                let letters = letters.trim_matches('"').chars();
                let mask = |meant: &str| {
                    letters.clone().fold(0, |bits, c| bits << 1 | u16::from(meant.contains(c))) & 31
                };
                Ok(masks(mask("pi"), mask("1"), mask("i")))
            }
            ["BROADCAST", size, lane] => {
                let size = group(size, 2..=32)?;
                Ok(masks(32 - size, self.bounded(lane, 0..=size - 1)?, 0))
            }
            ["SWAP", size] => Ok(masks(31, 0, group(size, 1..=16)?)),
            ["REVERSE", size] => Ok(masks(31, 0, group(size, 2..=32)? - 1)),
            ["FFT", mask] if has_fft => Ok(0xe000 | self.bounded(mask, 0..=31)?),
            ["ROTATE", direction, lanes] if has_fft => Ok(0xc000
                | self.bounded(direction, 0..=1)? << 10
                | self.bounded(lanes, 0..=31)? << 5),
            _ => Err(format!("'{text}' is no pattern of this GPU")),
        };
        Some(offset())
    }
}

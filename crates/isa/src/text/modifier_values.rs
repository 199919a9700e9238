//! The values behind the colons of modifiers.

use smallvec::SmallVec;

use super::Parser;
use super::modifiers::{dpp_code, is_dpp_pattern, temporal_hint};
use super::words::entries;
use crate::dialect::BUFFER_OFFSET_MASK;
use crate::modifier::{Modifier, Modifiers, cache_policy};
use crate::opcode::{Flags, LISTS, Opcode};
use crate::syntax::{self, DEFAULT_FORMAT, SCOPES};

/// The largest value of a field. `true` if the assembler drops further bits, and does not refuse them.
fn largest(modifier: Modifier, opcode: &Opcode) -> Option<(u16, bool)> {
    use Modifier::*;
    Some(match modifier {
        Offset0 | Offset1 | Bitop3 => (255, false),
        RowMask | BankMask | Abid => (15, true),
        Cbsz | Blgp => (7, true),
        Fi => (1, true),
        BoundCtrl | WaitVmVsrc => (1, false),
        IndexKey if opcode.mnemonic.contains("16x16x32_") => (3, false),
        IndexKey => (1, false),
        ByteSel => (3, false),
        ScaleSel | WaitVaVdst => (15, false),
        WaitExp => (7, false),
        _ => (u16::try_from(syntax::value_names(modifier).len().checked_sub(1)?).ok()?, false),
    })
}

impl Parser<'_> {
    /// The field that it has set. `None` if `name` takes no value, or is not known.
    pub(super) fn read_valued(
        &self,
        opcode: &Opcode,
        (name, value): (&str, &str),
        is_checked: bool,
        modifiers: &mut Modifiers,
    ) -> Result<Option<Modifier>, String> {
        use Modifier::*;
        let named = |names: &[&str], largest: u16, is_cut: bool| match names
            .iter()
            .position(|&known| known == value)
        {
            Some(number) => Ok(number as u16),
            None if !is_checked => self.number(value).map(|number| number as u16),
            None if is_cut => self.number(value).map(|number| number as u16 & largest),
            None => self.bounded(value, 0..=largest),
        };
        let number = |largest| named(&[], largest, false);
        let dialect = &self.isa.dialect;
        let negates_by_blgp =
            || dialect.negates_by_blgp && opcode.mnemonic.starts_with("v_mfma_f64");
        let policy = modifiers[CachePolicy];
        let (modifier, bits) = match name {
            "offset" | "inst_offset" if name == "offset" || opcode.flags.contains(Flags::FLAT) => {
                if opcode.takes(Offset) || opcode.flags.contains(Flags::FLAT) {
                    modifiers.offset_bytes = self.offset(opcode, value, is_checked)? as i32;
                }
                modifiers.set(HasOffset, opcode.takes(HasOffset).into());
                return Ok(Some(Offset));
            }
            "dpp8" => {
                modifiers.set_dpp8(self.packed_list(value, 3, 8..=8)?);
                return Ok(Some(Dpp8));
            }
            "quad_perm" => (DppCtrl, self.packed_list(value, 2, 4..=4)? as u16),
            _ if is_dpp_pattern(name) => {
                (DppCtrl, dpp_code(name, Some(number(31)?)).ok_or("the value is out of range")?)
            }
            "mul" | "div" => match (name, number(4)?) {
                (_, 1) => (Omod, 0),
                ("mul", factor @ (2 | 4)) => (Omod, factor / 2),
                ("div", 2) => (Omod, 3),
                _ => return Err("there are only mul:2, mul:4 and div:2".into()),
            },
            "scope" if dialect.has_scopes => (CachePolicy, policy | named(&SCOPES, 3, false)? << 3),
            "th" if dialect.has_scopes => (CachePolicy, policy | hint(opcode, value, is_checked)?),
            // In DPP, `bound_ctrl:0` is the old spelling of the same bit.
            "bound_ctrl" if opcode.flags.contains(Flags::DPP) => (BoundCtrl, number(1)? | 1),
            "neg" if negates_by_blgp() => (Blgp, self.packed_list(value, 1, 1..=4)? as u16 & 7),
            "blgp" if negates_by_blgp() => return Ok(None),
            "wait_vdst" => (WaitVaVdst, number(15)?),
            "format" => (Format, self.format(value)?),
            "dfmt" if dialect.major < 10 => (Format, modifiers[Format] & !15 | number(15)?),
            "nfmt" if dialect.major < 10 => (Format, modifiers[Format] & 15 | number(7)? << 4),
            _ => match (LISTS.iter().find(|list| list.0 == name), Modifier::from_name(name)) {
                (Some(&(_, modifier)), _) => {
                    let entries = self.packed_list(value, 1, 1..=4)?;
                    let Some(list) = opcode.list(modifier) else {
                        // Assemblers differ in the lists that they take where all entries are 0.
                        let is_packed = opcode.flags.contains(Flags::VOP3P);
                        let is_taken = entries == 0 && (modifier == OpSel || is_packed);
                        return Ok(is_taken.then_some(modifier));
                    };
                    let masks = list.masks().enumerate().filter(|(at, _)| entries >> at & 1 == 1);
                    (modifier, masks.map(|(_, mask)| mask).sum())
                }
                (None, modifier) => {
                    let field = modifier.and_then(|each| Some((each, largest(each, opcode)?)));
                    let Some((modifier, (largest, is_cut))) = field else { return Ok(None) };
                    (modifier, named(syntax::value_names(modifier), largest, is_cut)?)
                }
            },
        };
        modifiers.set(modifier, bits);
        Ok(Some(modifier))
    }

    fn offset(&self, opcode: &Opcode, text: &str, is_checked: bool) -> Result<i64, String> {
        if let Some(pattern) =
            (opcode.mnemonic == "ds_swizzle_b32").then(|| self.swizzle(text)).flatten()
        {
            return pattern.map(i64::from);
        }
        let (bytes, range) = (self.number(text)?, self.isa.dialect.offset_range(opcode));
        if is_checked && !range.contains(&bytes) {
            return Err(format!("{bytes} does not lie from {} to {}", range.start, range.end - 1));
        }
        let is_cut =
            self.isa.dialect.major < 12 && opcode.flags.intersects(Flags::MUBUF | Flags::MTBUF);
        Ok(if is_cut { bytes & BUFFER_OFFSET_MASK } else { bytes })
    }

    /// `[0,1,1]` with `width` bits for each entry, the first lowest.
    pub(super) fn packed_list(
        &self,
        text: &str,
        width: usize,
        lengths: std::ops::RangeInclusive<usize>,
    ) -> Result<u32, String> {
        let entries = list(text)?;
        if !lengths.contains(&entries.len()) {
            return Err(format!("the list cannot have {} entries", entries.len()));
        }
        entries.iter().rev().try_fold(0, |bits, entry| {
            Ok(bits << width | u32::from(self.bounded(entry, 0..=(1 << width) - 1)?))
        })
    }

    /// A number, `[BUF_FMT_32_FLOAT]` or `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]`.
    fn format(&self, text: &str) -> Result<u16, String> {
        if !text.starts_with('[') {
            return self.bounded(text, 0..=127);
        }
        let parts = list(text)?;
        let part = |prefix| parts.iter().find_map(|entry| entry.strip_prefix(prefix));
        let known = ["BUF_FMT_", "BUF_DATA_FORMAT_", "BUF_NUM_FORMAT_"].map(part);
        let is_whole = known.iter().flatten().count() == parts.len();
        let (data, number) =
            (part("BUF_DATA_FORMAT_").unwrap_or("8"), part("BUF_NUM_FORMAT_").unwrap_or("UNORM"));
        // LLVM never prints the defaults, so the tables lack them.
        let value = |name: String| match name.as_str() {
            "BUF_FMT_8_UNORM" | "BUF_DATA_FORMAT_8" => Some(DEFAULT_FORMAT),
            "BUF_NUM_FORMAT_UNORM" => Some(0),
            name => self.isa.named_value(name),
        };
        let found = match part("BUF_FMT_") {
            Some(_) if self.isa.dialect.major < 10 || parts.len() > 1 => None,
            Some(unified) => value(format!("BUF_FMT_{unified}")),
            None if self.isa.dialect.major >= 10 => value(format!("BUF_FMT_{data}_{number}")),
            None => value(format!("BUF_DATA_FORMAT_{data}"))
                .zip(value(format!("BUF_NUM_FORMAT_{number}")))
                .map(|(data, number)| data | number),
        };
        found.filter(|_| is_whole).ok_or_else(|| format!("{text} is no format of this GPU"))
    }
}

fn list(text: &str) -> Result<SmallVec<[&str; 8]>, String> {
    let inside = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    Ok(entries(inside.ok_or("it takes a list in square brackets")?).collect())
}

/// Loads, stores and atomics each have their own names.
fn hint(opcode: &Opcode, name: &str, is_checked: bool) -> Result<u16, String> {
    let own = opcode.flags & (Flags::TH_STORE | Flags::TH_ATOMIC);
    match (temporal_hint(name), gfxlens_asm::integer(name)) {
        (Some((bits, kind)), _) if kind == own || bits == 0 || !is_checked => Ok(bits),
        (_, Some(bits)) if !is_checked => Ok(bits as u16 & cache_policy::TH),
        _ => Err(format!("'{name}' is no hint for {}", opcode.stem())),
    }
}

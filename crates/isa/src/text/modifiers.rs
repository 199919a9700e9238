//! Modifiers in text, as the values of their fields.

use super::statement::{Parser, Written, split_outside_brackets};
use crate::dialect::{GLC_FLAGS, SC_FLAGS};
use crate::modifier::{Modifier, Modifiers, cache_policy};
use crate::opcode::{Flags, LISTS, Opcode};
use crate::syntax::{self, DEFAULT_FORMAT, DPP_PATTERNS, SCOPES, SDWA_DWORD, SDWA_PRESERVE};

/// Those of image, export and interpolation instructions. They are accepted, and not kept.
#[rustfmt::skip]
const GRAPHICS: [&str; 22] = [
    "high", "done", "compr", "vm", "row_en", "unorm", "da", "r128", "a16", "lwe", "d16", "tfe", "dmask",
    "dim", "clamp", "mul", "div", "op_sel", "wait_vdst", "wait_va_vdst", "wait_vm_vsrc", "wait_exp",
];

/// Whether it is the name of a DPP pattern.
pub(super) fn is_dpp_pattern(name: &str) -> bool {
    matches!(name, "quad_perm" | "dpp8") || DPP_PATTERNS.iter().any(|pattern| pattern.name == name)
}

fn cache_flag(name: &str) -> Option<u16> {
    let others = [("nv", cache_policy::NV), ("scale_offset", cache_policy::SCALE_OFFSET)];
    GLC_FLAGS.iter().chain(SC_FLAGS).chain(&others).find(|flag| flag.0 == name).map(|flag| flag.1)
}

fn flag(name: &str) -> Option<Modifier> {
    Modifier::from_name(name).filter(|&modifier| syntax::is_flag(modifier))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether `word` is a modifier. `previous` is the word before it since the last comma.
pub(super) fn is_modifier(word: &str, previous: Option<&str>) -> bool {
    let is_known = |name: &str| {
        flag(name).is_some()
            || cache_flag(name).is_some()
            || (is_dpp_pattern(name) && name != "dpp8")
            || GRAPHICS.contains(&name)
    };
    // No expression has a name right behind a value.
    let ends_value = |text: &str| {
        text.ends_with(|c: char| c.is_ascii_alphanumeric() || "_])".contains(c))
            || (text.len() > 1 && text.ends_with('|') && text != "||")
    };
    match word.split_once(':') {
        Some((name, _)) => is_name(name),
        None if previous.is_some_and(ends_value) => is_name(word),
        // These are registers too.
        None if matches!(word, "scc" | "a16") => false,
        // Most words are registers, whose names end in a digit or bracket.
        None if word.ends_with(']')
            || word.as_bytes().get(1).copied().is_some_and(|c| c.is_ascii_digit())
                && word.starts_with(['v', 's']) =>
        {
            false
        }
        None => is_known(word) || word.strip_prefix("no").is_some_and(is_known),
    }
}

impl Parser<'_> {
    pub(super) fn read_modifiers(
        &self,
        opcode: &Opcode,
        written: &Written<'_>,
        modifiers: &mut Modifiers,
    ) -> Result<(), String> {
        set_defaults(opcode, written, modifiers);
        let mut words = written.modifiers.iter().copied().peekable();
        while let Some(word) = words.next() {
            let (name, mut value) = word
                .split_once(':')
                .map_or((word, None), |(name, value)| (name, Some(value.to_owned())));
            // By hand, a value can have blanks in it: `offset: 4 * n`.
            let mut previous = word;
            while let Some(value) = &mut value
                && let Some(more) = words.next_if(|next| !is_modifier(next, Some(previous)))
            {
                value.push_str(more);
                previous = more;
            }
            let is_graphics = opcode.flags.contains(Flags::GRAPHICS);
            let plain = name.strip_prefix("no").unwrap_or(name);
            if is_graphics && GRAPHICS.contains(&plain) {
                continue;
            }
            let found = match &value {
                Some(value) => self
                    .read_valued(opcode, name, value, modifiers)
                    .map_err(|cause| format!("in {name}: {cause}"))?,
                None => read_flag(name, modifiers),
            };
            match found {
                // To turn off what an opcode lacks changes nothing.
                Some(modifier) if is_graphics || plain != name || is_taken(opcode, modifier) => {}
                Some(_) => {
                    return Err(format!("{} does not take the modifier '{name}'", opcode.mnemonic));
                }
                None => return Err(format!("'{name}' is no modifier that gfxlens knows")),
            }
        }
        Ok(())
    }

    /// The field that it has set. `None` if `name` is not known.
    fn read_valued(
        &self,
        opcode: &Opcode,
        name: &str,
        value: &str,
        modifiers: &mut Modifiers,
    ) -> Result<Option<Modifier>, String> {
        use Modifier::*;
        let named = |names: &[&str]| match names.iter().position(|&known| known == value) {
            Some(number) => Ok(number as u16),
            None => (self.evaluate)(value).map(|number| number as u16),
        };
        let number = || named(&[]);
        let policy = modifiers[CachePolicy];
        let (modifier, bits) = match name {
            "offset" | "inst_offset" => {
                let bytes = self.swizzle(value).unwrap_or_else(|| (self.evaluate)(value))?;
                modifiers.offset_bytes = bytes as i32;
                modifiers.set(HasOffset, opcode.takes(HasOffset).into());
                return Ok(Some(Offset));
            }
            "dpp8" => {
                modifiers.set_dpp8(self.packed_list(value, 3)?);
                return Ok(Some(Dpp8));
            }
            "quad_perm" => (DppCtrl, self.packed_list(value, 2)? as u16),
            _ if is_dpp_pattern(name) => {
                (DppCtrl, dpp_code(name, Some(number()?)).ok_or("the value is out of range")?)
            }
            "mul" => (Omod, number()? / 2),
            "div" => (Omod, if number()? == 2 { 3 } else { 0 }),
            "scope" => (CachePolicy, policy | (named(&SCOPES)? & 3) << 3),
            "th" => (
                CachePolicy,
                policy | temporal_hint(value).map_or_else(number, Ok)? & cache_policy::TH,
            ),
            // In DPP, `bound_ctrl:0` is the old spelling of the same bit.
            "bound_ctrl" if opcode.flags.contains(Flags::DPP) => (BoundCtrl, 1),
            "neg" => (Blgp, self.packed_list(value, 1)? as u16),
            "wait_vdst" => (WaitVaVdst, number()?),
            "format" => (Format, self.format(value)?),
            "dfmt" => (Format, modifiers[Format] & !15 | number()? & 15),
            "nfmt" => (Format, modifiers[Format] & 15 | number()? << 4),
            _ => match (LISTS.iter().find(|list| list.0 == name), Modifier::from_name(name)) {
                (Some(&(_, modifier)), _) => {
                    let entries = self.packed_list(value, 1)?;
                    let Some(list) = opcode.list(modifier) else {
                        // Assemblers differ in the lists that they take where all entries are 0.
                        return if entries == 0 {
                            Ok(Some(OpSel))
                        } else {
                            Err(format!("{} does not take it", opcode.mnemonic))
                        };
                    };
                    let masks = list.masks().enumerate().filter(|(at, _)| entries >> at & 1 == 1);
                    (modifier, masks.map(|(_, mask)| mask).sum())
                }
                (None, None | Some(HasOffset | Abs | Sext | Omod | CachePolicy | DppCtrl)) => {
                    return Ok(None);
                }
                (None, Some(modifier)) => (modifier, named(syntax::value_names(modifier))?),
            },
        };
        modifiers.set(modifier, bits);
        Ok(Some(modifier))
    }

    /// `[0,1,1]` with `width` bits for each entry, the first lowest.
    fn packed_list(&self, text: &str, width: usize) -> Result<u32, String> {
        let mut entries = list_entries(text).take(8).enumerate();
        entries.try_fold(0, |bits, (at, entry)| {
            Ok(bits | ((self.evaluate)(entry)? as u32 & ((1 << width) - 1)) << (width * at))
        })
    }

    /// A number, `[BUF_FMT_32_FLOAT]` or `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]`.
    fn format(&self, text: &str) -> Result<u16, String> {
        if !text.starts_with('[') {
            return (self.evaluate)(text).map(|number| number as u16);
        }
        let part = |prefix| list_entries(text).find_map(|entry| entry.strip_prefix(prefix));
        let (data, number) =
            (part("BUF_DATA_FORMAT_").unwrap_or("8"), part("BUF_NUM_FORMAT_").unwrap_or("UNORM"));
        // LLVM never prints the defaults, so the tables lack them.
        let value = |name: String| match name.as_str() {
            "BUF_FMT_8_UNORM" | "BUF_DATA_FORMAT_8" => Some(DEFAULT_FORMAT),
            "BUF_NUM_FORMAT_UNORM" => Some(0),
            name => self.isa.named_value(name),
        };
        let found = match part("BUF_FMT_") {
            Some(unified) => value(format!("BUF_FMT_{unified}")),
            None if self.isa.dialect.major >= 10 => value(format!("BUF_FMT_{data}_{number}")),
            None => value(format!("BUF_DATA_FORMAT_{data}"))
                .zip(value(format!("BUF_NUM_FORMAT_{number}")))
                .map(|(data, number)| data | number),
        };
        found.ok_or_else(|| format!("{text} is no format of this GPU"))
    }
}

fn list_entries(text: &str) -> impl Iterator<Item = &str> {
    split_outside_brackets(text.trim_start_matches('[').trim_end_matches(']'), |c| c == ',')
}

/// The field that it has set. `None` if `name` is not known.
fn read_flag(name: &str, modifiers: &mut Modifiers) -> Option<Modifier> {
    let (name, is_set) = match name.strip_prefix("no") {
        Some(rest) => (rest, false),
        None => (name, true),
    };
    let (modifier, bits) = (flag(name).map(|modifier| (modifier, 1)))
        .or_else(|| Some((Modifier::CachePolicy, cache_flag(name)?)))
        .or_else(|| Some((Modifier::DppCtrl, dpp_code(name, None)?)))?;
    modifiers.add_bits(modifier, if is_set { bits } else { 0 });
    Some(modifier)
}

fn is_taken(opcode: &Opcode, modifier: Modifier) -> bool {
    match modifier {
        // Versions of LLVM differ in the opcodes that take these fields of the format.
        Modifier::OpSel | Modifier::Clamp
            if opcode.flags.intersects(Flags::VOP3 | Flags::VOP3P) =>
        {
            true
        }
        // The returning form of an atomic may have no other bit of the policy.
        Modifier::CachePolicy if opcode.returns => true,
        _ => opcode.takes(modifier),
    }
}

fn dpp_code(name: &str, argument: Option<u16>) -> Option<u16> {
    DPP_PATTERNS.iter().filter(|pattern| pattern.name == name).find_map(|pattern| {
        match (pattern.arguments, argument) {
            (None, None) => Some(pattern.first_code),
            (Some((lowest, highest)), Some(argument)) if (lowest..=highest).contains(&argument) => {
                Some(pattern.first_code + argument - lowest)
            }
            _ => None,
        }
    })
}

pub(super) fn temporal_hint(name: &str) -> Option<u16> {
    let kinds: [(&str, &[&str]); 3] = [
        ("TH_LOAD_", &syntax::LOAD_HINTS),
        ("TH_STORE_", &syntax::STORE_HINTS),
        ("TH_ATOMIC_", &syntax::ATOMIC_HINTS),
    ];
    if let Some(number) = gfxlens_asm::integer(name).or((name == "TH_DEFAULT").then_some(0)) {
        return Some(number as u16);
    }
    let (hint, names) =
        kinds.iter().find_map(|(prefix, names)| Some((name.strip_prefix(prefix)?, names)))?;
    match hint {
        "BYPASS" | "RT_WB" => Some(syntax::BYPASS_HINT),
        "RT_RETURN" => Some(cache_policy::GLC),
        _ => names.iter().position(|&known| known == hint).map(|number| number as u16),
    }
}

/// The values that the assembler gives to modifiers which are left out.
fn set_defaults(opcode: &Opcode, written: &Written<'_>, modifiers: &mut Modifiers) {
    use Modifier::*;
    if !opcode.flags.intersects(Flags::DPP | Flags::SDWA | Flags::MTBUF | Flags::OP_SEL_HI) {
        return;
    }
    let all_halves = opcode.list(OpSelHi).filter(|_| opcode.flags.contains(Flags::OP_SEL_HI));
    let row_mask = if written.has(&["dpp8"]) { 0 } else { 0xf };
    let defaults = [
        (Format, DEFAULT_FORMAT),
        (OpSelHi, all_halves.map_or(0, |list| list.masks().sum())),
        (DstSel, SDWA_DWORD),
        (DstUnused, SDWA_PRESERVE),
        (Src0Sel, SDWA_DWORD),
        (Src1Sel, SDWA_DWORD),
        (RowMask, row_mask),
        (BankMask, row_mask),
    ];
    for (modifier, value) in defaults.into_iter().filter(|default| opcode.takes(default.0)) {
        modifiers.set(modifier, value);
    }
}

//! Modifiers in text, as the values of their fields.

use super::statement::{Parser, Written, split_outside_brackets};
use crate::modifier::{Modifier, Modifiers};
use crate::opcode::{Flags, Opcode};

#[rustfmt::skip]
pub(super) const DPP_CONTROLS: [&str; 15] = [
    "quad_perm", "row_shl", "row_shr", "row_ror", "wave_shl", "wave_shr", "wave_rol", "wave_ror",
    "row_mirror", "row_half_mirror", "row_bcast", "row_newbcast", "row_share", "row_xmask", "dpp8",
];

/// With their bits in LLVM's `CPol`.
#[rustfmt::skip]
const CACHE_FLAGS: [(&str, u16); 9] = [
    ("glc", 1), ("sc0", 1), ("slc", 2), ("nt", 2), ("dlc", 4), ("scc", 16), ("sc1", 16), ("nv", 32),
    ("scale_offset", 2048),
];

/// The other modifiers that have no value.
#[rustfmt::skip]
const FLAGS: [&str; 22] = [
    "offen", "idxen", "addr64", "lds", "tfe", "gds", "clamp", "row_mirror", "row_half_mirror",
    "matrix_a_reuse", "matrix_b_reuse", "high", "done", "compr", "vm", "row_en", "unorm", "da", "r128",
    "a16", "lwe", "d16",
];

#[rustfmt::skip]
const NAMED_VALUES: [(&str, u16); 20] = [
    ("BYTE_0", 0), ("BYTE_1", 1), ("BYTE_2", 2), ("BYTE_3", 3), ("WORD_0", 4), ("WORD_1", 5), ("DWORD", 6),
    ("UNUSED_PAD", 0), ("UNUSED_SEXT", 1), ("UNUSED_PRESERVE", 2),
    ("MATRIX_FMT_FP8", 0), ("MATRIX_FMT_BF8", 1), ("MATRIX_FMT_FP6", 2), ("MATRIX_FMT_BF6", 3),
    ("MATRIX_FMT_FP4", 4),
    ("SCOPE_CU", 0), ("SCOPE_SE", 1), ("SCOPE_DEV", 2), ("SCOPE_SYS", 3), ("SCOPE_WGP", 0),
];

/// What follows `TH_LOAD_`, `TH_STORE_` or `TH_ATOMIC_`.
#[rustfmt::skip]
const TEMPORAL_HINTS: [(&str, u16); 11] = [
    ("RT", 0), ("NT", 1), ("HT", 2), ("LU", 3), ("WB", 3), ("RT_WB", 3), ("BYPASS", 3), ("NT_RT", 4),
    ("RT_NT", 5), ("NT_HT", 6), ("NT_WB", 7),
];

fn look_up(table: &[(&str, u16)], name: &str) -> Option<u16> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

/// `scc` and `a16` are registers too, unless they follow an operand.
pub(super) fn is_modifier(word: &str, follows_operand: bool) -> bool {
    let is_flag = |name: &str| FLAGS.contains(&name) || look_up(&CACHE_FLAGS, name).is_some();
    match word.split_once(':') {
        Some((name, _)) => {
            !name.is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        }
        None if matches!(word, "scc" | "a16") => follows_operand,
        None => is_flag(word) || word.strip_prefix("no").is_some_and(is_flag),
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
            let Some((name, value)) = word.split_once(':') else {
                modifiers[Modifier::CachePolicy] |= look_up(&CACHE_FLAGS, word).unwrap_or(0);
                Modifier::from_name(word).into_iter().for_each(|flag| modifiers[flag] = 1);
                continue;
            };
            // By hand, a value can have blanks in it: `offset: 4 * n`.
            let mut value = value.to_owned();
            value.extend(std::iter::from_fn(|| words.next_if(|word| !is_modifier(word, true))));
            self.read_valued(opcode, name, &value, modifiers)
                .map_err(|cause| format!("in {name}: {cause}"))?;
        }
        Ok(())
    }

    fn read_valued(
        &self,
        opcode: &Opcode,
        name: &str,
        value: &str,
        modifiers: &mut Modifiers,
    ) -> Result<(), String> {
        let number = || {
            look_up(&NAMED_VALUES, value)
                .map_or_else(|| (self.evaluate)(value).map(|n| n as u16), Ok)
        };
        match (name, Modifier::from_name(name)) {
            // The pattern of `ds_swizzle_b32` is no offset.
            ("offset", _) if value.starts_with("swizzle") => {}
            ("offset", _) => modifiers.offset_bytes = (self.evaluate)(value)? as i32,
            ("mul", _) => modifiers[Modifier::Omod] = number()? / 2,
            ("div", _) => modifiers[Modifier::Omod] = if number()? == 2 { 3 } else { 0 },
            ("scope", _) => modifiers[Modifier::CachePolicy] |= (number()? & 3) << 3,
            ("th", _) => {
                modifiers[Modifier::CachePolicy] |=
                    temporal_hint(value).map_or_else(number, Ok)? & 7
            }
            // `bound_ctrl:0` is the old spelling of the same bit.
            (_, Some(Modifier::BoundCtrl)) => modifiers[Modifier::BoundCtrl] = 1,
            ("neg", _) => modifiers[Modifier::Blgp] = self.bit_list(value)?.0,
            (_, Some(Modifier::OpSel)) => {
                let (bits, length) = self.bit_list(value)?;
                let has_result = !opcode.flags.intersects(Flags::VOP3P | Flags::MAI)
                    && !opcode.mnemonic.starts_with("v_permlane");
                // The result's entry follows those of the sources, however many they are.
                let last = length.saturating_sub(1);
                let is_moved = has_result && last >= opcode.source_count() && last < 3;
                modifiers[Modifier::OpSel] =
                    if is_moved { bits & !(1 << last) | (bits >> last) << 3 } else { bits };
            }
            (_, Some(list @ (Modifier::OpSelHi | Modifier::Neg | Modifier::Abs))) => {
                modifiers[list] = self.bit_list(value)?.0
            }
            (_, Some(modifier)) => modifiers[modifier] = number()?,
            (_, None) => {}
        }
        Ok(())
    }

    /// `[0,1,1]` as bits, with its length.
    fn bit_list(&self, text: &str) -> Result<(u16, usize), String> {
        let entries =
            split_outside_brackets(text.trim_start_matches('[').trim_end_matches(']'), |c| {
                c == ','
            });
        entries.take(4).try_fold((0, 0), |(bits, length), entry| {
            Ok((bits | u16::from((self.evaluate)(entry)? != 0) << length, length + 1))
        })
    }
}

fn temporal_hint(name: &str) -> Option<u16> {
    if let Some(hint) = name.strip_prefix("TH_ATOMIC_") {
        let bit = |word, bit| if hint.contains(word) { bit } else { 0 };
        return Some(bit("RETURN", 1) | bit("NT", 2) | bit("CASCADE", 4));
    }
    name.strip_prefix("TH_LOAD_")
        .or(name.strip_prefix("TH_STORE_"))
        .and_then(|hint| look_up(&TEMPORAL_HINTS, hint))
        .or((name == "TH_DEFAULT").then_some(0))
}

/// The values that the assembler gives to modifiers which are left out.
fn set_defaults(opcode: &Opcode, written: &Written<'_>, modifiers: &mut Modifiers) {
    let sources = opcode.source_count().min(3);
    if opcode.flags.contains(Flags::DPP) && !written.has(&["dpp8"]) {
        (modifiers[Modifier::RowMask], modifiers[Modifier::BankMask]) = (0xf, 0xf);
    }
    if opcode.flags.contains(Flags::SDWA) {
        let has_vgpr_result = sources > 0
            && !["v_cmp", "v_cvt_f32_fp8", "v_cvt_f32_bf8", "v_cvt_pk_f32_"]
                .iter()
                .any(|start| opcode.mnemonic.starts_with(start));
        let defaults = [
            (Modifier::DstSel, has_vgpr_result, 6),
            (Modifier::DstUnused, has_vgpr_result, 2),
            (Modifier::Src0Sel, sources > 0, 6),
            (Modifier::Src1Sel, sources > 1, 6),
        ];
        defaults
            .into_iter()
            .filter(|default| default.1)
            .for_each(|(modifier, _, value)| modifiers[modifier] = value);
    }
    if opcode.flags.contains(Flags::OP_SEL_HI) {
        modifiers[Modifier::OpSelHi] = (1 << sources) - 1;
    }
}

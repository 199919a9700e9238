//! Modifiers in text: which there are, which an opcode takes, and in which order.

use super::Parser;
use super::statement::Written;
use super::words::Setting;
use crate::dialect::{GLC_FLAGS, SC_FLAGS};
use crate::modifier::{Modifier, Modifiers, cache_policy};
use crate::opcode::{Flags, Opcode};
use crate::operand::Name;
use crate::signature::Takes;
use crate::syntax::{self, DEFAULT_FORMAT, DPP_PATTERNS, SDWA_DWORD, SDWA_PRESERVE};

/// The flags of image and export instructions. They are accepted, and not kept.
const IMAGE_FLAGS: [&str; 7] = ["unorm", "da", "r128", "a16", "tfe", "lwe", "d16"];
const EXPORT_FLAGS: [&str; 4] = ["done", "compr", "vm", "row_en"];

/// What `dim:` takes, behind an optional `SQ_RSRC_IMG_`.
const DIMENSIONS: [&str; 8] =
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

/// Whether it is the name of a DPP pattern.
pub(super) fn is_dpp_pattern(name: &str) -> bool {
    matches!(name, "quad_perm" | "dpp8") || DPP_PATTERNS.iter().any(|pattern| pattern.name == name)
}

fn cache_flag(name: &str) -> Option<u16> {
    let others = [("nv", cache_policy::NV), ("scale_offset", cache_policy::SCALE_OFFSET)];
    GLC_FLAGS.iter().chain(SC_FLAGS).chain(&others).find(|flag| flag.0 == name).map(|flag| flag.1)
}

/// `noglc` says that `glc` is off.
fn plain(name: &str) -> &str {
    name.strip_prefix("no").unwrap_or(name)
}

fn flag(name: &str) -> Option<Modifier> {
    Modifier::from_name(name).filter(|&modifier| syntax::is_flag(modifier))
}

/// Whether `word` is a modifier without a value, behind so many operands of `mnemonic`. Elsewhere the same
/// word may be a register, as `scc` and `a16` are, or a symbol.
pub(super) fn is_flag_of(mnemonic: &str, word: &str, operands: usize) -> bool {
    // Most words are registers.
    if matches!(word.as_bytes(), [_] | [b'v' | b's', b'0'..=b'9', ..]) {
        return false;
    }
    let word = plain(word);
    match mnemonic.as_bytes() {
        [b'v', b'_', ..] => matches!(
            word,
            "clamp"
                | "high"
                | "row_mirror"
                | "row_half_mirror"
                | "matrix_a_reuse"
                | "matrix_b_reuse"
        ),
        [b's', b'_', ..] => operands > 1 && matches!(word, "glc" | "dlc" | "nv" | "scale_offset"),
        [b'e', b'x', b'p', ..] => EXPORT_FLAGS.contains(&word),
        [b'i', b'm', ..] if operands > 1 && IMAGE_FLAGS.contains(&word) => true,
        _ => flag(word).is_some() || cache_flag(word).is_some(),
    }
}

impl Parser<'_> {
    pub(super) fn modifiers(
        &self,
        opcode: &Opcode,
        written: &Written<'_>,
    ) -> Result<Modifiers, String> {
        let mut modifiers = Modifiers::default();
        set_defaults(opcode, written, &mut modifiers);
        let mut last: Option<(Modifier, &str)> = None;
        for (index, &(name, value)) in written.modifiers.iter().enumerate() {
            let is_same = |other: &Setting<'_>| {
                plain(other.0) == plain(name)
                    || matches!((other.0, name), ("dfmt" | "nfmt", "format"))
            };
            if written.modifiers[..index].iter().any(is_same) {
                return Err(format!("the modifier '{name}' is given twice"));
            }
            let in_modifier =
                |cause| format!("in the modifier '{name}' of {}: {cause}", opcode.stem());
            if opcode.flags.contains(Flags::GRAPHICS)
                && self.is_graphics(opcode, (plain(name), value)).map_err(in_modifier)?
            {
                continue;
            }
            let found = match value {
                Some(value) => self
                    .read_valued(opcode, (name, value), written.is_checked, &mut modifiers)
                    .map_err(in_modifier)?,
                None => read_flag(name, &mut modifiers),
            };
            let is_taken = |&modifier: &Modifier| {
                !written.is_checked || self.takes(opcode, written, modifier, name)
            };
            let Some(modifier) = found.filter(is_taken) else {
                return Err(format!("{} does not take the modifier '{name}' here", opcode.stem()));
            };
            if let Some((earlier, other)) = last.filter(|_| written.is_checked)
                && !may_follow(opcode, earlier, modifier)
            {
                return Err(format!("the modifier '{name}' cannot follow '{other}'"));
            }
            last = Some((modifier, name));
        }
        if written.is_checked {
            self.require_needed(opcode, written)?;
        }
        Ok(modifiers)
    }

    /// Whether it is one that only image, export and interpolation instructions have, and `opcode` takes.
    fn is_graphics(&self, opcode: &Opcode, (name, value): Setting<'_>) -> Result<bool, String> {
        let major = self.isa.dialect.major;
        let is_image = opcode.flags.intersects(Flags::MIMG | Flags::VIMAGE | Flags::VSAMPLE);
        let is_long_interpolation = opcode.flags.contains(Flags::VALU)
            && opcode.size_bytes > 4
            && !opcode.flags.contains(Flags::EXP);
        Ok(match (name, value) {
            (_, None) if opcode.flags.contains(Flags::EXP) => {
                name == "done" || (name == "row_en") == (major >= 11)
            }
            (_, None) if is_image => IMAGE_FLAGS.contains(&name) && (name != "da" || major < 10),
            ("dmask", Some(value)) if is_image => self.number(value).map(|_| true)?,
            ("dim", Some(value)) if is_image && major >= 10 => {
                let known = DIMENSIONS.contains(&value.trim_start_matches("SQ_RSRC_IMG_"));
                known.then_some(true).ok_or_else(|| format!("'{value}' is no dimension"))?
            }
            ("high", None) => is_long_interpolation && opcode.mnemonic.contains("_f16"),
            ("clamp", None) => is_long_interpolation,
            ("mul" | "div" | "op_sel", Some(value)) if is_long_interpolation => match name {
                "op_sel" => self.packed_list(value, 1, 1..=4).map(|_| true)?,
                _ => self.bounded(value, 1..=4).map(|_| true)?,
            },
            _ => false,
        })
    }

    fn takes(
        &self,
        opcode: &Opcode,
        written: &Written<'_>,
        modifier: Modifier,
        name: &str,
    ) -> bool {
        use Modifier::*;
        let (dialect, has) = (&self.isa.dialect, |flags| opcode.flags.intersects(flags));
        match modifier {
            // Versions of LLVM differ in the opcodes that take these fields of the format.
            Clamp if matches!(opcode.stem(), "v_cvt_pk_fp8_f16" | "v_cvt_pk_bf8_f16") => true,
            OpSel if has(Flags::VOP3 | Flags::VOP3P) => true,
            OpSelHi | Neg | Abs if has(Flags::VOP3P) => true,
            // It scales the offset of each lane, which beside no base is a whole address but in scratch.
            CachePolicy
                if name == "scale_offset"
                    && written.is_off(
                        opcode,
                        if has(Flags::SCRATCH) { Name::Address } else { Name::ScalarAddress },
                    ) =>
            {
                false
            }
            CachePolicy => {
                // The returning form of an atomic may have no other bit of the policy.
                let is_image = has(Flags::MIMG | Flags::VIMAGE | Flags::VSAMPLE);
                (opcode.takes(modifier) || opcode.returns || is_image)
                    && self.has_cache_flag(opcode, plain(name))
            }
            Tfe if has(Flags::STORE) => false,
            Gds if name == "nogds" => has(Flags::DS),
            Gds => opcode.takes(Gds) && (has(Flags::GWS) || !dialect.is_from_gfx90a),
            // On gfx8 it can only be 0.
            Offset if has(Flags::FLAT) => true,
            // Beside a register only.
            Offset if has(Flags::SMEM) => {
                opcode.takes(Offset)
                    && written.operands.len() == opcode.operands.len()
                    && written.operands.last().is_some_and(|last| !last.is_expression())
            }
            Omod if has(Flags::SDWA) && dialect.major < 9 => false,
            WaitVaVdst | WaitVmVsrc if has(Flags::GRAPHICS) => {
                has(Flags::LDSDIR) && (name == "wait_vdst") == (dialect.major < 12)
            }
            RowMask | BankMask | BoundCtrl if written.has(&["dpp8"]) => false,
            DppCtrl if opcode.takes(DppCtrl) => self.has_dpp_pattern(opcode, name),
            _ => opcode.takes(modifier),
        }
    }

    /// From `getCPolKind` and `validateCoherencyBits` in LLVM's `AMDGPUAsmParser.cpp`.
    fn has_cache_flag(&self, opcode: &Opcode, name: &str) -> bool {
        let (dialect, is_scalar) = (&self.isa.dialect, opcode.flags.contains(Flags::SMEM));
        match name {
            "th" | "scope" | "nv" => dialect.has_scopes,
            "scale_offset" => dialect.has_long_encodings && opcode.has(Name::ScalarAddress),
            _ if dialect.has_scopes => false,
            "dlc" => dialect.major >= 10,
            _ if is_scalar => name == "glc",
            "scc" if !dialect.is_from_gfx90a => false,
            _ => dialect.cache_flags.iter().any(|flag| flag.0 == name),
        }
    }

    /// From `isSupportedDPPCtrl` and `validateDPP`.
    fn has_dpp_pattern(&self, opcode: &Opcode, name: &str) -> bool {
        let dialect = &self.isa.dialect;
        // Before gfx90a, only a source cannot have 64 bits.
        let first = usize::from(!dialect.is_from_gfx90a);
        let mut kinds = opcode.signatures().iter().flat_map(|each| each.kinds.iter().skip(first));
        let is_wide = kinds.any(|kind| kind.takes.contains(Takes::VGPR) && kind.dwords > 1);
        match name {
            "row_share" | "row_newbcast" => {
                name == dialect.row_share && (dialect.major >= 10 || dialect.is_from_gfx90a)
            }
            _ if is_wide && dialect.major < 10 => false,
            "row_xmask" => dialect.major >= 10,
            _ => dialect.major < 10 || !(name.starts_with("wave_") || name == "row_bcast"),
        }
    }

    fn require_needed(&self, opcode: &Opcode, written: &Written<'_>) -> Result<(), String> {
        let (has, name) = (|flags| opcode.flags.intersects(flags), || opcode.stem());
        if has(Flags::DPP) && !written.modifiers.iter().any(|each| is_dpp_pattern(each.0)) {
            return Err(format!("{} needs a pattern such as quad_perm", opcode.mnemonic));
        }
        let is_atomic =
            has(Flags::ATOMIC_RET | Flags::ATOMIC_NORET) && !has(Flags::DS | Flags::GRAPHICS);
        if is_atomic && opcode.returns != written.returns() {
            let dialect = &self.isa.dialect;
            let flag =
                if dialect.has_scopes { "th:TH_ATOMIC_RETURN" } else { dialect.cache_flags[0].0 };
            return Err(format!("{} has a result exactly if it has the modifier '{flag}'", name()));
        }
        Ok(())
    }
}

/// The assembler demands the order of [`Modifier`], but for two kinds of instruction.
fn may_follow(opcode: &Opcode, earlier: Modifier, later: Modifier) -> bool {
    use Modifier::*;
    match (earlier, later) {
        (CachePolicy, CachePolicy) | (Format, Format) => true,
        (DppCtrl, Dpp8) => false,
        (Lds, CachePolicy) | (CachePolicy, Lds) if opcode.mnemonic == "buffer_store_lds_dword" => {
            earlier == Lds
        }
        (Clamp, OpSel) | (OpSel, Clamp) if opcode.flags.contains(Flags::VINTERP) => {
            earlier == Clamp
        }
        _ => earlier < later,
    }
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

pub(super) fn dpp_code(name: &str, argument: Option<u16>) -> Option<u16> {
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

/// Its bits, and the flag of the opcodes that it is for.
pub(super) fn temporal_hint(name: &str) -> Option<(u16, Flags)> {
    let kinds: [(&str, &[&str], Flags); 3] = [
        ("TH_LOAD_", &syntax::LOAD_HINTS, Flags::empty()),
        ("TH_STORE_", &syntax::STORE_HINTS, Flags::TH_STORE),
        ("TH_ATOMIC_", &syntax::ATOMIC_HINTS, Flags::TH_ATOMIC),
    ];
    if name == "TH_DEFAULT" {
        return Some((0, Flags::empty()));
    }
    let (hint, names, kind) = kinds
        .iter()
        .find_map(|&(prefix, names, kind)| Some((name.strip_prefix(prefix)?, names, kind)))?;
    let bits = match (hint, kind == Flags::TH_ATOMIC) {
        ("", _) => return None,
        ("BYPASS" | "RT_WB", false) => syntax::BYPASS_HINT,
        ("RT_RETURN", true) => cache_policy::GLC,
        _ => names.iter().position(|&known| known == hint)? as u16,
    };
    Some((bits, kind))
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

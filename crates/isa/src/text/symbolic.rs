//! The symbolic spellings of immediates, such as `vmcnt(0)` and `hwreg(HW_REG_MODE, 0, 4)`.
//! The field positions are those of LLVM's `AMDGPUBaseInfo`.

use super::statement::{Parser, split_outside_brackets};

/// A name with the bits of its field, from the lowest on.
type Fields = &'static [(&'static str, u16)];

const WAITCNT_GFX8: Fields = &[("vmcnt", 0x000f), ("expcnt", 0x0070), ("lgkmcnt", 0x0f00)];
const WAITCNT_GFX9: Fields = &[("vmcnt", 0xc00f), ("expcnt", 0x0070), ("lgkmcnt", 0x0f00)];
const WAITCNT_GFX10: Fields = &[("vmcnt", 0xc00f), ("expcnt", 0x0070), ("lgkmcnt", 0x3f00)];
const WAITCNT_GFX11: Fields = &[("vmcnt", 0xfc00), ("expcnt", 0x0007), ("lgkmcnt", 0x03f0)];
const DEPCTR: Fields = &[
    ("depctr_sa_sdst", 0x0001),
    ("depctr_va_vcc", 0x0002),
    ("depctr_vm_vsrc", 0x001c),
    ("depctr_hold_cnt", 0x0080),
    ("depctr_va_ssrc", 0x0100),
    ("depctr_va_sdst", 0x0e00),
    ("depctr_va_vdst", 0xf000),
];
const DELAY: Fields = &[("instid0", 0x000f), ("instskip", 0x0070), ("instid1", 0x0780)];

/// Prefixes of the names in `s_delay_alu`, each with the value before that of its first member.
#[rustfmt::skip]
const DELAY_VALUES: [(&str, i64); 8] = [
    ("NO_DEP", 0), ("VALU_DEP_", 0), ("TRANS32_DEP_", 4), ("FMA_ACCUM_CYCLE_", 7), ("SALU_CYCLE_", 8),
    ("SAME", 0), ("NEXT", 1), ("SKIP_", 1),
];

/// Whether the one operand is a list, whose entries commas may separate.
pub(super) fn takes_list(mnemonic: &str) -> bool {
    matches!(mnemonic, "s_waitcnt" | "s_waitcnt_depctr" | "s_wait_alu" | "s_delay_alu")
}

/// `name(a, b)` as its name and arguments.
fn call(text: &str) -> Option<(&str, Vec<&str>)> {
    let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
    Some((name.trim(), split_outside_brackets(arguments, |c| c == ',').collect()))
}

/// Spreads the low bits of `value` over the bits of `mask`.
fn deposit(value: i64, mask: u16) -> i64 {
    let places = (0..16).filter(|place| mask >> place & 1 == 1);
    places.enumerate().map(|(bit, place)| (value >> bit & 1) << place).sum()
}

/// The reverse of [`deposit`].
fn extract(bits: i64, mask: u16) -> i64 {
    let places = (0..16).filter(|place| mask >> place & 1 == 1);
    places.enumerate().map(|(bit, place)| (bits >> place & 1) << bit).sum()
}

fn waitcnt_fields(major: u8) -> Fields {
    match major {
        ..9 => WAITCNT_GFX8,
        9 => WAITCNT_GFX9,
        10 => WAITCNT_GFX10,
        _ => WAITCNT_GFX11,
    }
}

/// The immediate of a wait or hint by the names of its fields, if any of them has an effect.
pub(crate) fn spell_fields(mnemonic: &str, bits: i64, major: u8) -> Option<String> {
    let (fields, idle_bits, separator) = match mnemonic {
        "s_waitcnt" => (waitcnt_fields(major), -1, " "),
        "s_waitcnt_depctr" | "s_wait_alu" => (DEPCTR, -1, " "),
        "s_delay_alu" => (DELAY, 0, " | "),
        _ => return None,
    };
    let spell = |&(name, mask): &(&str, u16)| {
        let value = extract(bits, mask);
        let kinds = match name {
            "instskip" => &DELAY_VALUES[5..],
            "instid0" | "instid1" => &DELAY_VALUES[..5],
            _ => &[],
        };
        let text = match kinds.iter().rfind(|&&(_, base)| base < value) {
            Some(("SAME", _)) => "NEXT".into(),
            Some((prefix, base)) => format!("{prefix}{}", value - base),
            None => value.to_string(),
        };
        (value != extract(idle_bits, mask)).then(|| format!("{name}({text})"))
    };
    Some(fields.iter().filter_map(spell).collect::<Vec<_>>().join(separator))
        .filter(|text| !text.is_empty())
}

impl Parser<'_> {
    /// `None` if it names something that is not known.
    pub(super) fn immediate(&self, text: &str) -> Option<i64> {
        let name = text.split('(').next().unwrap_or_default().trim().trim_end_matches("_sat");
        if let Some(&fields) = [waitcnt_fields(self.isa.major), DEPCTR, DELAY]
            .iter()
            .find(|fields| fields.iter().any(|field| field.0 == name))
        {
            return self.field_list(text, fields);
        }
        let Some((_, arguments)) =
            call(text).filter(|_| matches!(name, "hwreg" | "sendmsg" | "gpr_idx"))
        else {
            return (self.evaluate)(text).ok();
        };
        let value = |text: &str| {
            self.isa.named_value(text).map(i64::from).or_else(|| (self.evaluate)(text).ok())
        };
        let argument =
            |index: usize, default| arguments.get(index).map_or(Some(default), |text| value(text));
        match name {
            "hwreg" => Some(
                argument(0, 0)? & 63
                    | (argument(1, 0)? & 31) << 6
                    | (argument(2, 32)?.wrapping_sub(1) & 31) << 11,
            ),
            "sendmsg" => Some(
                argument(0, 0)? & 255 | (argument(1, 0)? & 7) << 4 | (argument(2, 0)? & 3) << 8,
            ),
            _ => arguments
                .iter()
                .map(|mode| {
                    Some(
                        1 << ["SRC0", "SRC1", "SRC2", "DST"]
                            .iter()
                            .position(|known| known == mode)?,
                    )
                })
                .sum(),
        }
    }

    /// A wait that leaves a field out has all ones there: no wait.
    fn field_list(&self, text: &str, fields: Fields) -> Option<i64> {
        let mut bits =
            if fields == DELAY { 0 } else { fields.iter().map(|field| i64::from(field.1)).sum() };
        for entry in
            split_outside_brackets(text, |c| c.is_whitespace() || matches!(c, ',' | '&' | '|'))
        {
            let (name, arguments) = call(entry)?;
            let &(_, mask) =
                fields.iter().find(|field| field.0 == name.trim_end_matches("_sat"))?;
            let argument = *arguments.first()?;
            let named = DELAY_VALUES.iter().find_map(|(prefix, base)| {
                Some(base + argument.strip_prefix(prefix)?.parse::<u8>().map_or(0, i64::from))
            });
            let value = named.or_else(|| (self.evaluate)(argument).ok())?;
            bits = bits & !i64::from(mask) | deposit(value.min((1 << mask.count_ones()) - 1), mask);
        }
        Some(bits)
    }
}

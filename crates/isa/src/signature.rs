//! What the assembler takes in the operands of an opcode, from the last column of its row.

use smallvec::SmallVec;

use crate::modifier::{Modifier, ModifierSet};

bitflags::bitflags! {
    /// What may stand in an operand.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Takes: u32 {
        const VGPR = 1 << 0;
        /// Half a VGPR. Without true 16-bit names, the assembler takes the whole one for it.
        const VGPR_HALF = 1 << 1;
        const AGPR = 1 << 2;
        /// The trap handler's included.
        const SGPR = 1 << 3;
        const VCC = 1 << 4;
        const EXEC = 1 << 5;
        const M0 = 1 << 6;
        const NULL = 1 << 7;
        /// `flat_scratch`, `xnack_mask`, `tba` and `tma`.
        const OTHER_SPECIAL = 1 << 8;
        /// A constant in it has 16 bits.
        const NARROW = 1 << 9;
        const LDS_DIRECT = 1 << 10;
        /// A vector register must have an even number.
        const EVEN = 1 << 11;
        /// A vector register must lie below 128.
        const BELOW_128 = 1 << 12;
        /// Also the read-only sources, such as `src_scc`.
        const INLINE = 1 << 13;
        const LITERAL = 1 << 14;
        const NEG = 1 << 15;
        const ABS = 1 << 16;
        const SEXT = 1 << 17;
        /// It has a bit for each lane, so its width is that of the wave.
        const LANE_MASK = 1 << 18;
        const OFF = 1 << 19;
        /// The VCC that an opcode implies.
        const IMPLIED_VCC = 1 << 20;
        /// A field, a label or a constant that always follows.
        const NUMBER = 1 << 21;
        const EXPORT_TARGET = 1 << 22;
        const ATTRIBUTE = 1 << 23;
        const INTERPOLATION_SLOT = 1 << 24;
        /// The table takes a modifier that stands alone for an operand.
        const NOTHING = 1 << 25;
    }
}

/// The letter of each bit of [`Takes`], in order.
const LETTERS: &str = "vlascemnfhdubik-|xwoCNTAP?";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kind {
    pub takes: Takes,
    /// 0 where any width will do.
    pub dwords: u8,
}

/// One of LLVM's opcodes under a mnemonic.
#[derive(Debug)]
pub(crate) struct Signature {
    pub kinds: SmallVec<[Kind; 6]>,
    /// The modifiers that choose it, such as `offen`.
    pub fixed: ModifierSet,
}

impl Signature {
    pub fn parse(text: &str) -> Option<Self> {
        let mut signature = Self { kinds: SmallVec::new(), fixed: ModifierSet::EMPTY };
        for item in text.split(',').filter(|&item| item != ".") {
            if let Some(name) = item.strip_prefix('+') {
                signature.fixed.insert(Modifier::from_name(name)?);
                continue;
            }
            let letters = item.trim_end_matches(|c: char| c.is_ascii_digit());
            let bit = |letter| Takes::from_bits(1 << LETTERS.find(letter)?);
            signature.kinds.push(Kind {
                takes: letters.chars().map(bit).collect::<Option<_>>()?,
                dwords: item[letters.len()..].parse().unwrap_or(0),
            });
        }
        Some(signature)
    }
}

impl Kind {
    /// As the object of "takes".
    pub fn description(self) -> String {
        let registers = |article: &str, file: &str| match self.dwords {
            0 => format!("{file}s"),
            1 => format!("{article} {file}"),
            dwords => format!("{dwords} {file}s"),
        };
        let has = |takes| self.takes.intersects(takes);
        let choices = [
            (has(Takes::VGPR | Takes::VGPR_HALF), registers("a", "VGPR")),
            (has(Takes::AGPR), registers("an", "AGPR")),
            (has(Takes::SGPR), registers("an", "SGPR")),
            (has(Takes::M0) && !has(Takes::SGPR), "m0".into()),
            (self.takes == Takes::NULL, "null".into()),
            (has(Takes::IMPLIED_VCC), "vcc".into()),
            (has(Takes::LITERAL), "a constant".into()),
            (has(Takes::INLINE) && !has(Takes::LITERAL), "an inline constant".into()),
            (has(Takes::NUMBER), "a number".into()),
            (has(Takes::OFF), "off".into()),
            (has(Takes::EXPORT_TARGET), "a target such as mrt0".into()),
            (has(Takes::ATTRIBUTE), "an attribute such as attr0.x".into()),
            (has(Takes::INTERPOLATION_SLOT), "p0, p10 or p20".into()),
        ];
        let names: Vec<String> =
            choices.into_iter().filter_map(|(is_taken, name)| is_taken.then_some(name)).collect();
        match names.split_last() {
            Some((last, [])) => last.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => "nothing".into(),
        }
    }
}

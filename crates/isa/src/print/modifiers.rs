//! What follows the operands.

use super::Printer;
use crate::dialect::GLC_FLAGS;
use crate::modifier::{Modifier, ModifierSet, cache_policy};
use crate::opcode::{Flags, LISTS, List, Width};
use crate::operand::Access;
use crate::register::Half;
use crate::syntax::{self, BYPASS_HINT, DEFAULT_FORMAT, DPP_PATTERNS, SCOPES};

/// Their defaults in text are not 0, or their values are not among the others.
const WRITTEN_IF_TAKEN: [Modifier; 11] = {
    use Modifier::*;
    [
        Format, Offset, OpSel, OpSelHi, DstSel, DstUnused, Src0Sel, Src1Sel, DppCtrl, RowMask,
        BankMask,
    ]
};

impl Printer<'_> {
    pub(super) fn modifiers(&mut self) {
        let (opcode, mut written) = (self.instruction.opcode, ModifierSet::EMPTY);
        for modifier in self.instruction.modifiers.present() {
            written.insert(modifier);
        }
        if opcode.modifiers != ModifierSet::EMPTY {
            for modifier in WRITTEN_IF_TAKEN.into_iter().filter(|&each| opcode.takes(each)) {
                written.insert(modifier);
            }
        }
        if written == ModifierSet::EMPTY {
            return;
        }
        // Two kinds of instruction have another order.
        let (early, before) = match opcode.mnemonic {
            "buffer_store_lds_dword" => (Modifier::Lds, Modifier::CachePolicy),
            _ if self.instruction.is(Flags::VINTERP) => (Modifier::Clamp, Modifier::OpSel),
            _ => (Modifier::Format, Modifier::Format),
        };
        let is_swapped = written.contains(early) && written.contains(before);
        for modifier in written.iter() {
            let modifier = match modifier {
                _ if is_swapped && modifier == early => before,
                _ if is_swapped && modifier == before => early,
                _ => modifier,
            };
            self.modifier(modifier, self.instruction.modifiers[modifier]);
        }
    }

    fn name(&mut self, name: &str, after: &str) {
        self.push(" ");
        self.push(name);
        self.push(after);
    }

    fn modifier(&mut self, modifier: Modifier, value: u16) {
        use Modifier::*;
        let (opcode, modifiers) = (self.instruction.opcode, &self.instruction.modifiers);
        match modifier {
            Offset if modifiers.offset_bytes == 0 && modifiers[HasOffset] == 0 => {}
            Offset => {
                self.name("offset", ":");
                self.decimal(modifiers.offset_bytes);
            }
            Format if value == DEFAULT_FORMAT => {}
            CachePolicy => self.cache_policy(value),
            OpSel | OpSelHi | Neg | Abs => {
                if let Some(list) = opcode.list(modifier) {
                    self.list(list, value);
                }
            }
            HasOffset | Sext => {}
            WaitVaVdst if self.isa.dialect.major < 12 => {
                self.name("wait_vdst", ":");
                self.decimal(value);
            }
            Omod => self.name(["mul:2", "mul:4", "div:2"][usize::from(value - 1) % 3], ""),
            Blgp if self.isa.dialect.negates_by_blgp
                && opcode.mnemonic.starts_with("v_mfma_f64") =>
            {
                self.entries("neg", (0..3).map(|bit| u32::from(value >> bit & 1)));
            }
            DppCtrl | RowMask | BankMask if modifiers[Dpp8] != 0 => {}
            DppCtrl => self.dpp_pattern(value),
            Dpp8 => self.entries("dpp8", (0..8).map(|lane| modifiers.dpp8_lanes >> (3 * lane) & 7)),
            RowMask | BankMask | Bitop3 => {
                self.name(modifier.name(), ":");
                self.hex(value.into());
            }
            _ if syntax::is_flag(modifier) => self.name(modifier.name(), ""),
            _ => {
                self.name(modifier.name(), ":");
                match syntax::value_names(modifier).get(usize::from(value)) {
                    Some(name) => self.push(name),
                    None => self.decimal(value),
                }
            }
        }
    }

    fn entries(&mut self, name: &str, entries: impl Iterator<Item = u32>) {
        self.name(name, ":");
        for (index, entry) in entries.enumerate() {
            self.push(if index == 0 { "[" } else { "," });
            self.decimal(entry);
        }
        self.push("]");
    }

    fn list(&mut self, list: List, mut bits: u16) {
        if list.modifier == Modifier::OpSel {
            bits |= self.high_halves(Width::SelectedHalf);
            // `.h` says it alone, but a list that is needed for another operand has to agree with it.
            if bits != 0 {
                bits |= self.high_halves(Width::NamedHalf);
            }
        }
        let is_on_by_default =
            list.modifier == Modifier::OpSelHi && self.instruction.is(Flags::OP_SEL_HI);
        let is_on = |mask: u16| if mask == 0 { is_on_by_default } else { bits & mask != 0 };
        if list.masks().any(|mask| is_on(mask) != is_on_by_default) {
            let name = LISTS.iter().find(|each| each.1 == list.modifier).map_or("", |each| each.0);
            self.entries(name, list.masks().map(|mask| is_on(mask).into()));
        }
    }

    /// The bits of `op_sel` that the operands have taken over.
    fn high_halves(&self, width: Width) -> u16 {
        let instruction = self.instruction;
        let high = instruction.operands.iter().filter(|operand| {
            operand.register().is_some_and(|register| register.half == Half::High)
                && instruction.spec_of(operand).is_some_and(|spec| spec.width == width)
        });
        // The accumulator of `v_fmac_f16` is both the result and the third source.
        let bits = high.filter_map(|operand| {
            Some(
                1 << operand.name.modifier_bit()?
                    | u16::from(operand.access == Access::ReadWrite) << 2,
            )
        });
        bits.fold(0, |all, bits| all | bits)
    }

    fn cache_policy(&mut self, bits: u16) {
        let dialect = self.isa.dialect;
        if dialect.has_scopes {
            if bits & cache_policy::SCALE_OFFSET != 0 {
                self.name("scale_offset", "");
            }
            self.hint_and_scope(bits);
        }
        // Before gfx942, the assembler takes no policy for a cache operation, and sets the bits itself.
        if self.instruction.is(Flags::MUBUF)
            && !self.instruction.is(Flags::LOAD | Flags::STORE)
            && dialect.cache_flags == GLC_FLAGS
        {
            return;
        }
        let is_scalar = !dialect.has_scopes && self.instruction.is(Flags::SMEM);
        let flags = if is_scalar { GLC_FLAGS } else { dialect.cache_flags };
        for (name, _) in flags.iter().filter(|flag| bits & flag.1 != 0) {
            self.name(name, "");
        }
    }

    fn hint_and_scope(&mut self, bits: u16) {
        let (hint, scope) = (bits & cache_policy::TH, (bits & cache_policy::SCOPE) >> 3);
        let is_atomic = self.instruction.is(Flags::TH_ATOMIC);
        let (prefix, names): (_, &[&str]) = if is_atomic {
            ("TH_ATOMIC_", &syntax::ATOMIC_HINTS)
        } else if self.instruction.is(Flags::TH_STORE) {
            ("TH_STORE_", &syntax::STORE_HINTS)
        } else {
            ("TH_LOAD_", &syntax::LOAD_HINTS)
        };
        let is_bypass = !is_atomic && hint == BYPASS_HINT && usize::from(scope) == SCOPES.len() - 1;
        if hint != 0 {
            self.name("th", ":");
            match names.get(usize::from(hint)).filter(|name| !name.is_empty()) {
                Some(name) => {
                    self.push(prefix);
                    self.push(if is_bypass { "BYPASS" } else { name });
                }
                None => self.hex(hint.into()),
            }
        }
        if scope != 0 {
            self.name("scope:", SCOPES[usize::from(scope)]);
        }
    }

    fn dpp_pattern(&mut self, code: u16) {
        if code <= 0xff {
            return self.entries("quad_perm", (0..4).map(|lane| u32::from(code >> (2 * lane) & 3)));
        }
        let pattern = DPP_PATTERNS.iter().find(|pattern| {
            let (lowest, highest) = pattern.arguments.unwrap_or_default();
            (pattern.first_code..=pattern.first_code + highest - lowest).contains(&code)
        });
        // A reserved code has no spelling.
        let Some(pattern) = pattern else {
            self.name("dpp_ctrl", ":");
            return self.hex(code.into());
        };
        let name =
            if pattern.name == "row_share" { self.isa.dialect.row_share } else { pattern.name };
        self.name(name, "");
        if let Some((lowest, _)) = pattern.arguments {
            self.push(":");
            self.decimal(lowest + code - pattern.first_code);
        }
    }
}

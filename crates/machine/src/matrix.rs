//! How long each matrix instruction keeps its unit, and what may issue meanwhile.
//!
//! A window has a letter for each step from the start of the multiply:
//!
//! | Letter | What may issue |
//! |---|---|
//! | `0` | `s_delay_alu` and `s_set_vgpr_msb` |
//! | `C` | those, and scalar instructions, waits, barriers and branches |
//! | `E` | those, and memory instructions |
//! | `I` | those, and one-cycle VALU and TRANS; before a `V`, also the next scaled WMMA |
//! | `S` | as `I`, and the next scaled WMMA |
//! | `V` | as `E`, and the next plain WMMA |

use gfxlens_isa::{Flags, Instruction, Modifier, Name};

use gfxlens_target::WaveSize;

use crate::machine::{Machine, Silicon};
use crate::pattern::matches_any;

/// A CDNA instruction issues over four clocks: a "pass", or a "wait state".
pub const CLOCKS_PER_PASS: u32 = 4;

/// The timing of a matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    /// For how long the matrix unit is busy.
    pub clocks: u32,
    /// Its window, in clocks or on CDNA in passes. Empty where none is known.
    pub window: &'static str,
    /// Whether the window is a guess, since LLVM has none.
    pub is_assumed: bool,
    /// K: the vector instructions that must pass before the VALU touches its registers. It is 0 where
    /// the W rules do not apply.
    pub hazard_slots: u8,
}

/// For the `f8f6f4` instructions, the formats of A and B that a row is about.
/// Each case is a part of the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Formats {
    Any,
    NeitherIs8Bit,
    BothFp4,
}

/// The number of that format in `matrix_a_fmt`, `cbsz` and their kin.
pub(crate) const FP4: u16 = 4;

/// The first row that matches holds.
pub(crate) struct Row {
    mnemonics: &'static [&'static str],
    formats: Formats,
    form: Form,
    /// K on the A0 silicon of gfx1250.
    hazard_slots_a0: u8,
}

pub(crate) const fn row(
    mnemonics: &'static [&'static str],
    clocks: u32,
    window: &'static str,
) -> Row {
    Row {
        mnemonics,
        formats: Formats::Any,
        form: Form { clocks, window, is_assumed: false, hazard_slots: 0 },
        hazard_slots_a0: 0,
    }
}

pub(crate) const fn passes(
    mnemonics: &'static [&'static str],
    passes: u32,
    window: &'static str,
) -> Row {
    row(mnemonics, passes * CLOCKS_PER_PASS, window)
}

impl Row {
    pub(crate) const fn assumed(mut self) -> Self {
        self.form.is_assumed = true;
        self
    }

    pub(crate) const fn k(self, slots: u8) -> Self {
        self.k_by_silicon(slots, slots)
    }

    pub(crate) const fn k_by_silicon(mut self, a0_slots: u8, slots: u8) -> Self {
        (self.hazard_slots_a0, self.form.hazard_slots) = (a0_slots, slots);
        self
    }

    pub(crate) const fn when(self, formats: Formats) -> Self {
        Self { formats, ..self }
    }
}

impl Formats {
    /// The cases that the rows tell apart.
    pub(crate) const COUNT: usize = 3;

    /// The narrowest case that holds for `instruction`.
    pub(crate) fn of(instruction: &Instruction) -> Self {
        // The format numbers of both families: 0 and 1 have 8 bits, 2 and 3 have 6, and 4 has 4.
        let names = match instruction.is(Flags::MAI) {
            true => [Modifier::Cbsz, Modifier::Blgp],
            false => [Modifier::MatrixAFmt, Modifier::MatrixBFmt],
        };
        match names.map(|name| instruction.modifiers[name]) {
            [FP4, FP4] => Self::BothFp4,
            [(2..), (2..)] => Self::NeitherIs8Bit,
            _ => Self::Any,
        }
    }
}

/// The operations of an MFMA or SMFMAC, with a multiply and its add as two. A sparse one counts as if it
/// were dense. Each element of the result sums K products, whatever the number of blocks.
pub fn mfma_flops(mfma: &Instruction) -> Option<u64> {
    let (name, registers) = (mfma.mnemonic(), u64::from(mfma.register(Name::Dst)?.count));
    let depth = name.split('_').find_map(|word| word.splitn(3, 'x').nth(2))?;
    let depth: u64 = depth.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let registers_per_element = if name.starts_with("v_mfma_f64") { 2 } else { 1 };
    Some(2 * depth * registers * u64::from(WaveSize::Wave64.lanes()) / registers_per_element)
}

impl Machine {
    /// Those of an MFMA, or 0 if they are not known.
    #[inline]
    pub(crate) fn passes(&self, mfma: &Instruction) -> u8 {
        self.form(mfma).map_or(0, |form| form.clocks / CLOCKS_PER_PASS) as u8
    }

    /// The timing of a matrix instruction, if it is known.
    #[inline]
    pub fn form(&self, instruction: &Instruction) -> Option<Form> {
        let rows = self.forms.get(instruction.opcode, || {
            [Formats::Any, Formats::NeitherIs8Bit, Formats::BothFp4].map(|formats| {
                let mut rows = self.matrix.iter().copied().flatten();
                rows.find(|row| {
                    row.formats <= formats && matches_any(row.mnemonics, instruction.opcode.stem())
                })
            })
        });
        let row = rows[Formats::of(instruction) as usize]?;
        let hazard_slots =
            if self.silicon == Silicon::A0 { row.hazard_slots_a0 } else { row.form.hazard_slots };
        Some(Form { hazard_slots, ..row.form })
    }
}

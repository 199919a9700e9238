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

use std::cell::RefCell;

use foldhash::HashMap;
use gfxlens_isa::{Flags, Instruction, Modifier};
use gfxlens_target::Gpu;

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
    /// The same on the A0 silicon of gfx1250, for which LLVM 22 and 23 pad.
    pub hazard_slots_a0: u8,
}

/// For the `f8f6f4` instructions, the formats of A and B that a row is about.
#[derive(Clone, Copy)]
enum Formats {
    Any,
    BothFp4,
    NeitherIs8Bit,
}

/// The first row that matches holds.
struct Row {
    mnemonics: &'static [&'static str],
    formats: Formats,
    form: Form,
}

const fn row(mnemonics: &'static [&'static str], clocks: u32, window: &'static str) -> Row {
    Row {
        mnemonics,
        formats: Formats::Any,
        form: Form { clocks, window, is_assumed: false, hazard_slots: 0, hazard_slots_a0: 0 },
    }
}

const fn passes(mnemonics: &'static [&'static str], passes: u32, window: &'static str) -> Row {
    row(mnemonics, passes * CLOCKS_PER_PASS, window)
}

impl Row {
    const fn assumed(mut self) -> Self {
        self.form.is_assumed = true;
        self
    }

    const fn k(self, slots: u8) -> Self {
        self.k_by_silicon(slots, slots)
    }

    const fn k_by_silicon(mut self, a0_slots: u8, slots: u8) -> Self {
        (self.form.hazard_slots_a0, self.form.hazard_slots) = (a0_slots, slots);
        self
    }

    const fn when(self, formats: Formats) -> Self {
        Self { formats, ..self }
    }

    fn matches(&self, stem: &str, formats: [u16; 2]) -> bool {
        let has_formats = match self.formats {
            Formats::Any => true,
            Formats::BothFp4 => formats == [4, 4],
            Formats::NeitherIs8Bit => formats.iter().all(|&format| format >= 2),
        };
        has_formats && matches_any(self.mnemonics, stem)
    }
}

const WMMA_16_BIT: &[&str] = &["v_wmma_*_16x16x32_*f16"];
const WMMA_8_BIT_K64: &[&str] = &["v_wmma_*_16x16x64_*8_*8"];
const WMMA_8_BIT_K128: &[&str] = &["v_wmma_f*_16x16x128_*8_*8"];
const WMMA_IU8: &[&str] = &["v_wmma_i32_16x16x64_iu8"];
const WMMA_MIXED: &[&str] = &["v_wmma_f32_16x16x128_f8f6f4"];
const WMMA_MIXED_SCALED: &[&str] = &["v_wmma_scale*_f32_16x16x128_f8f6f4"];
const WMMA_F4: &[&str] = &["v_wmma_f32_32x16x128_f4"];
const WMMA_F4_SCALED: &[&str] = &["v_wmma_scale*_f32_32x16x128_f4"];
const WMMA_F32: &[&str] = &["v_wmma_f32_16x16x4_f32"];
const SWMMAC_16_BIT: &[&str] = &["v_swmmac_*_16x16x64_*f16"];
const SWMMAC_8_BIT: &[&str] = &["v_swmmac_*_16x16x128_*8_*8"];
const SWMMAC_IU8: &[&str] = &["v_swmmac_i32_16x16x128_iu8"];

/// B0 silicon. The clocks and distances are LLVM 24's, and the windows those of its
/// `AMDGPUCoExecInfo.h`. An assumed window has as many `I` stages as its hazard distance.
const GFX1250: &[Row] = &[
    row(WMMA_16_BIT, 8, "0EIIEEIIV").k(4),
    row(WMMA_8_BIT_K64, 4, "0EEIVV").k_by_silicon(4, 1),
    row(WMMA_8_BIT_K128, 8, "0EEIEEIIVV").k(4),
    row(WMMA_IU8, 16, "0EIIEEIIEEIIEEIIV").k(8),
    row(WMMA_MIXED, 4, "0EEIVV").when(Formats::BothFp4).k_by_silicon(4, 1),
    row(WMMA_MIXED, 8, "0EEIEEIIVV").when(Formats::NeitherIs8Bit).k(4),
    row(WMMA_MIXED, 8, "0EEIEEIIVV").k_by_silicon(8, 4),
    row(WMMA_MIXED_SCALED, 4, "0EESVV").when(Formats::BothFp4).k_by_silicon(4, 1),
    row(WMMA_MIXED_SCALED, 8, "0EEIEEISVV").when(Formats::NeitherIs8Bit).k(4),
    row(WMMA_MIXED_SCALED, 8, "0EEIEEISVV").k_by_silicon(8, 4),
    row(WMMA_F4, 8, "0EEIEIEIVV").k(4),
    row(WMMA_F4_SCALED, 8, "0EEIEIESVV").k(4),
    row(SWMMAC_8_BIT, 8, "0EEIEEIIVV").k(2),
    row(SWMMAC_16_BIT, 8, "0EEIEEIEV").assumed().k(2),
    row(SWMMAC_IU8, 16, "0EEIEEIEEEEIEEIEV").assumed().k(4),
    // It runs on the VALU.
    row(WMMA_F32, 16, "0EEEEEEEEEEEEEEE").assumed(),
];

/// LLVM 24's latencies and distances, except that mixed formats follow its comment ("both FP4") and not
/// its code. It gives the f32 form the default latency of the VALU, so that has no row.
const GFX1251: &[Row] = &[
    row(&["v_wmma*_f8f6f4"], 16, "").when(Formats::BothFp4).k(8),
    row(WMMA_16_BIT, 16, "").k(8),
    row(WMMA_8_BIT_K64, 16, "").k(8),
    row(SWMMAC_16_BIT, 16, "").k(8),
    row(SWMMAC_8_BIT, 16, "").k(8),
    row(&["v_wmma_f64_16x16x4_f64"], 16, ""),
    row(&["v_wmma_*x128_*"], 32, "").k(16),
    row(WMMA_IU8, 32, "").k(16),
    row(SWMMAC_IU8, 32, "").k(16),
];

// On CDNA the passes are those of LLVM's scheduling models. When the VALU may issue is from AMD's
// matrix instruction calculator; that other instructions may issue after one pass is assumed.
const GFX90A: &[Row] = &[
    passes(&["v_mfma_f64_4x4x*"], 4, "0EEE").assumed(),
    passes(&["v_mfma_f64_16x16x*"], 8, "0EEEEEEE").assumed(),
    passes(&["v_mfma_*_4x4x*"], 2, "0I").assumed(),
    passes(&["v_mfma_*_16x16x*"], 8, "0IIIIIII").assumed(),
    passes(&["v_mfma_*_32x32x*"], 16, "0IIIIIIIIIIIIIII").assumed(),
];

const GFX942: &[Row] = &[
    passes(&["v_mfma_f64_4x4x*"], 4, "0EEE").assumed(),
    passes(&["v_mfma_f32_4x4x*_f32"], 2, "0E").assumed(),
    passes(&["v_mfma_f32_16x16x*_f32", "v_mfma_f64_16x16x*"], 8, "0EEEEEEE").assumed(),
    passes(&["v_mfma_f32_32x32x*_f32"], 16, "0EEEEEEEEEEEEEEE").assumed(),
    passes(&["v_mfma_*_4x4x4_16b_*"], 2, "0I").assumed(),
    passes(&["v_mfma_*_32x32x4_2b_*"], 16, "0IIIIIIIIIIIIIII").assumed(),
    passes(&["v_mfma_*_16x16x4_4b_*", "v_mfma_*_32x32x*"], 8, "0IIIIIII").assumed(),
    passes(&["v_mfma_*_16x16x*"], 4, "0III").assumed(),
    passes(&["v_smfmac_*_16x16x*"], 4, "0EII").assumed(),
    passes(&["v_smfmac_*_32x32x*"], 8, "0EIIIIII").assumed(),
];

/// What gfx950 adds or changes, with the windows of `AMDGPUCoExecInfo.h`. No window is shorter than
/// its passes, although LLVM lets an MFMA follow the 8-pass 32x32 forms after four.
const GFX950: &[Row] = &[
    passes(&["v_mfma_f64_16x16x*"], 16, "0EEEEEEEEEEEEEEEEE"),
    passes(&["v_mfma_*_16x16x128_f8f6f4"], 4, "0CII").when(Formats::NeitherIs8Bit),
    passes(&["v_mfma_*_16x16x128_f8f6f4"], 8, "0CEIIIII"),
    passes(&["v_mfma_*_32x32x64_f8f6f4"], 8, "0CIIIIII").when(Formats::NeitherIs8Bit),
    passes(&["v_mfma_*_32x32x64_f8f6f4"], 16, "0CEIIIIIIIIIIIII"),
    passes(&["v_mfma_f32_16x16x32_*f16", "v_mfma_i32_16x16x64_i8"], 4, "0CII"),
    passes(&["v_mfma_f32_32x32x16_*f16", "v_mfma_i32_32x32x32_i8"], 8, "0CIIIIII"),
    passes(&["v_smfmac_f32_16x16x64_*f16", "v_smfmac_*_16x16x128_*"], 4, "0CII"),
    passes(&["v_smfmac_f32_32x32x32_*f16", "v_smfmac_*_32x32x64_*"], 8, "0CCCIIIII"),
];

// From AMD's matrix instruction calculator. These WMMAs occupy the VALU.
const RDNA3: &[Row] = &[row(&["v_wmma_*_iu4"], 16, ""), row(&["v_wmma_*"], 32, "")];
const RDNA4: &[Row] = &[row(&["v_*f16"], 16, ""), row(&["v_*"], 8, "")];

/// The matrix instructions of a GPU.
#[derive(Clone, Copy)]
pub struct Forms(&'static [&'static [Row]]);

impl Forms {
    /// `None` if it has none, or their timing is not known.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        Some(Self(match gpu.isa_version() {
            (9, 0, 10) => &[GFX90A],
            (9, 4, _) => &[GFX942],
            (9, 5, _) => &[GFX950, GFX942],
            (11, 0 | 5, _) => &[RDNA3],
            (12, 0, _) => &[RDNA4],
            (12, 5, 0) => &[GFX1250],
            (12, 5, 1) => &[GFX1251],
            _ => return None,
        }))
    }

    /// The timing of a matrix instruction, if it is known.
    pub fn form(self, instruction: &Instruction) -> Option<Form> {
        // The format numbers of both families: 0 and 1 have 8 bits, 2 and 3 have 6, and 4 has 4.
        let names = match instruction.is(Flags::MAI) {
            true => [Modifier::Cbsz, Modifier::Blgp],
            false => [Modifier::MatrixAFmt, Modifier::MatrixBFmt],
        };
        let formats = names.map(|name| instruction.modifiers[name]);
        let key = (self.0.as_ptr().addr(), std::ptr::from_ref(instruction.opcode).addr(), formats);
        let look_up = || {
            let (mut rows, stem) = (self.0.iter().copied().flatten(), instruction.opcode.stem());
            rows.find(|row| row.matches(stem, formats)).map(|row| row.form)
        };
        FOUND.with_borrow_mut(|found| *found.entry(key).or_insert_with(look_up))
    }
}

/// A table, an opcode and its formats.
type Key = (usize, usize, [u16; 2]);

thread_local! {
    /// Matching the patterns anew would take half the time of a check.
    static FOUND: RefCell<HashMap<Key, Option<Form>>> = RefCell::default();
}

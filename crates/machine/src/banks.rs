//! The banks of LDS, and which lanes are served together.
//!
//! The sources:
//! - "SHARK": nod-ai/amd-shark-ai, `docs/empirical-lds` and `docs/amdgpu_kernel_optimization_guide.md`.
//! - "HipKittens": HazyResearch/HipKittens, `analysis/paper_experiments/phases`.
//! - "rocprofiler-compute": the LDS examples of its documentation.
//! - "Composable Kernel": "Understanding AMD GPU LDS and Bank Conflicts" in its documentation.
//! - "rocRoller": `LDSBankModel.cpp` in ROCm/rocm-libraries.
//! - "Triton": pull request 11365, and the design notes of TLX's `amd_mxfp_gemm_gfx1250`.

use gfxlens_target::{Gpu, WaveSize};

/// The width of a bank.
pub const BANK_BYTES: u32 = 4;
/// The size of a cache line. It is documented for gfx942, gfx950 and gfx90a's L2, and assumed for the others.
pub const LINE_BYTES: u64 = 128;

/// What selects a row of the bank table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessClass {
    /// An atomic counts as a write.
    pub is_read: bool,
    /// Whether it has two addresses, which are two accesses.
    pub is_pair: bool,
    /// Whether it is a transposing read.
    pub is_transposed: bool,
    /// For each lane and address. What is narrower counts as 32.
    pub bits: u8,
}

/// How well a row is known, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Somebody measured it on that GPU.
    Measured,
    /// AMD's documents or tools state it.
    Documented,
    /// It is taken over from a similar instruction or GPU.
    Assumed,
    /// Sources disagree.
    Disputed,
}

/// How one class of instruction is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// How many banks it uses.
    pub banks: u32,
    /// The lanes of each phase, as masks within 32 lanes. The upper half of a wave64 repeats them.
    phases: &'static [u32],
    lanes: u32,
    /// How well that is known.
    pub evidence: Evidence,
    /// By whom.
    pub source: &'static str,
}

impl Row {
    /// The lanes that are served together, as masks.
    pub fn phases(&self) -> impl Iterator<Item = u64> + use<> {
        let phases = self.phases;
        let half = move |start| phases.iter().map(move |&lanes| u64::from(lanes) << start);
        (0..self.lanes).step_by(32).flat_map(half)
    }
}

const ALL_32: &[u32] = &[u32::MAX];
const ADJACENT_16: &[u32] = &[0xffff, 0xffff_0000];
const ADJACENT_8: &[u32] = &[0xff, 0xff00, 0xff_0000, 0xff00_0000];
/// Lanes 0-3 with 20-23, 4-7 with 16-19, 8-11 with 28-31, and 12-15 with 24-27.
const CROSSED_8: &[u32] = &[0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
/// Lanes 0-3 with 12-15 and 20-27, and the others.
const CROSSED_16: &[u32] = &[0x0ff0_f00f, 0xf00f_0ff0];

/// The GPUs whose memory accesses are modelled, by their bank table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BankTable {
    design: Design,
    /// Whether the GPU has no table of its own.
    is_borrowed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Design {
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna3,
    Rdna4,
    Gfx1250,
}

type Facts = (u32, &'static [u32], Evidence, &'static str);

impl BankTable {
    /// `None` if the GPU's memory accesses are not modelled.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        let (design, is_borrowed) = match gpu.isa_version() {
            (9, 0, 10) => (Design::Cdna2, false),
            (9, 4, _) => (Design::Cdna3, gpu.is_generic()),
            (9, 5, _) => (Design::Cdna4, false),
            (11, 0, _) => (Design::Rdna3, gpu.is_generic()),
            (10, 3, _) | (11, ..) => (Design::Rdna3, true),
            (12, 0, _) => (Design::Rdna4, false),
            (12, 5, _) => (Design::Gfx1250, false),
            _ => return None,
        };
        Some(Self { design, is_borrowed })
    }

    /// The size of the parts of LDS that can serve different waves at once, if it has several.
    pub fn partition_bytes(self) -> Option<u32> {
        (self.design == Design::Gfx1250).then_some(64 * 1024)
    }

    /// `None` if nothing is known, as for wave64 on RDNA.
    pub fn row(self, class: AccessClass, wave_size: WaveSize) -> Option<Row> {
        let (facts, own_size) = match self.design {
            Design::Cdna2 | Design::Cdna3 | Design::Cdna4 => (self.cdna(class), WaveSize::Wave64),
            Design::Rdna3 | Design::Rdna4 => (self.rdna(class), WaveSize::Wave32),
            Design::Gfx1250 => (Some(gfx1250(class)), WaveSize::Wave32),
        };
        let (banks, phases, mut evidence, mut source) = facts.filter(|_| wave_size == own_size)?;
        if self.is_borrowed {
            let lender =
                if self.design == Design::Cdna3 { "as on gfx942" } else { "as on gfx1100" };
            (evidence, source) = (Evidence::Assumed, lender);
        }
        Some(Row { banks, phases, lanes: wave_size.lanes(), evidence, source })
    }

    fn cdna(self, class: AccessClass) -> Option<Facts> {
        use Design::{Cdna2, Cdna3, Cdna4};
        use Evidence::{Assumed, Disputed, Documented, Measured};
        let AccessClass { is_read, is_pair, is_transposed, bits } = class;
        Some(match (self.design, is_read, bits) {
            (Cdna4, _, 64) if is_transposed => (64, ALL_32, Assumed, "as a plain read"),
            _ if is_transposed => return None,
            (Cdna3, true, 64) if is_pair => (32, ADJACENT_16, Documented, "SHARK"),
            _ if is_pair => (32, adjacent(bits), Assumed, "as two accesses on 32 banks"),
            (Cdna2, true, 32) => (32, ALL_32, Measured, "rocprofiler-compute"),
            (Cdna3, true, 32 | 64) => (32, adjacent(bits), Measured, "SHARK"),
            (Cdna3, true, 128) => (32, CROSSED_8, Measured, "SHARK"),
            (Cdna4, true, 32) => (32, ALL_32, Disputed, "rocRoller has 32 banks, SHARK 64"),
            (Cdna4, true, 64) => (64, ALL_32, Measured, "SHARK and HipKittens"),
            (Cdna4, true, 96) => (32, CROSSED_8, Measured, "HipKittens"),
            (Cdna4, true, _) => (64, CROSSED_16, Measured, "SHARK and HipKittens"),
            (_, true, 96) => (32, CROSSED_8, Assumed, "as on gfx950"),
            (_, true, 64) => (32, ADJACENT_16, Assumed, "as on gfx942"),
            (_, true, _) => (32, CROSSED_8, Assumed, "as on gfx942"),
            (Cdna4, false, 32) => (32, ALL_32, Documented, "rocRoller"),
            (_, false, 32) => (32, ALL_32, Documented, "SHARK"),
            (Cdna4, false, 64) => (32, ADJACENT_16, Measured, "HipKittens"),
            (_, false, 64) => (32, ADJACENT_16, Assumed, "as on gfx950"),
            (_, false, 96) => (32, ADJACENT_8, Assumed, "as a write of 128 bits"),
            (Cdna4, false, _) => {
                (32, ADJACENT_8, Disputed, "rocRoller has 32 banks; Triton's swizzles fit 64")
            }
            (_, false, _) => (32, ADJACENT_8, Documented, "Composable Kernel"),
        })
    }

    fn rdna(self, class: AccessClass) -> Option<Facts> {
        use Evidence::{Assumed, Documented, Measured};
        Some(match (self.design, class.bits) {
            _ if class.is_transposed => return None,
            (_, bits) if !class.is_read || class.is_pair => {
                (32, adjacent(bits), Assumed, "128 bytes a cycle, to adjacent lanes")
            }
            (Design::Rdna3, 96) => (32, CROSSED_8, Assumed, "as a read of 128 bits"),
            (Design::Rdna3, 128) => (32, CROSSED_8, Measured, "SHARK"),
            (_, 96) => (32, ADJACENT_8, Documented, "Triton"),
            (_, bits) => (32, adjacent(bits), Measured, "SHARK"),
        })
    }
}

fn gfx1250(class: AccessClass) -> Facts {
    let phases = if class.bits > 64 { ADJACENT_16 } else { ALL_32 };
    match class {
        AccessClass { is_read: true, is_transposed: false, bits: 128, .. } => {
            (64, phases, Evidence::Documented, "Triton")
        }
        _ => (64, phases, Evidence::Assumed, "256 bytes a cycle, to adjacent lanes"),
    }
}

/// As many adjacent lanes as fill 32 banks.
fn adjacent(bits: u8) -> &'static [u32] {
    match bits {
        32 => ALL_32,
        64 => ADJACENT_16,
        _ => ADJACENT_8,
    }
}

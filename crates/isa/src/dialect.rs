//! What the tables do not say of a family's encodings and syntax.

use std::ops::Range;

use gfxlens_target::{AgprFile, Gpu, WaveSize};

use crate::modifier::cache_policy::{DLC, GLC, NV, SCC, SLC};
use crate::opcode::{Flags, Opcode};
use crate::syntax::WaitFields;

/// From AMD's ISA manuals and LLVM's `AMDGPUInstPrinter`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub major: u8,
    pub has_agprs: bool,
    /// Whether it is gfx90a or a later CDNA, where memory instructions take AGPRs and the GDS is gone.
    pub is_from_gfx90a: bool,
    pub has_both_wave_sizes: bool,
    /// Whether the halves of a VOPD pair can share a bank of VGPRs in some cases.
    pub has_freer_pairs: bool,
    /// Whether the second source of a 64-bit DPP encoding may be an SGPR or a constant.
    pub has_scalar_dpp_source: bool,
    /// Whether `s_set_vgpr_msb` extends the VGPR numbers.
    pub has_vgpr_msb: bool,
    /// Whether a literal can have 64 bits, and a VOPD pair 96.
    pub has_long_encodings: bool,
    /// Whether the cache policy is a temporal hint and a scope.
    pub has_scopes: bool,
    /// The one-bit fields of the cache policy of a vector memory instruction.
    pub cache_flags: &'static [(&'static str, u16)],
    /// Whether the `blgp` of an f64 MFMA is written as `neg`.
    pub negates_by_blgp: bool,
    /// The name of the DPP patterns from 0x150 on.
    pub row_share: &'static str,
    pub waitcnt: WaitFields,
}

pub(crate) const GLC_FLAGS: &[(&str, u16)] =
    &[("glc", GLC), ("slc", SLC), ("dlc", DLC), ("scc", SCC)];
pub(crate) const SC_FLAGS: &[(&str, u16)] = &[("sc0", GLC), ("nt", SLC), ("sc1", SCC)];

/// The bits of a buffer instruction's offset before gfx12.
pub(crate) const BUFFER_OFFSET_MASK: i64 = 0xfff;

impl Dialect {
    pub fn of(gpu: &Gpu) -> Self {
        let (major, minor, _) = gpu.isa_version();
        let is_from_gfx942 = major == 9 && minor >= 4;
        let is_from_gfx1250 = (major, minor) >= (12, 5);
        Self {
            major,
            has_agprs: gpu.agpr_file() != AgprFile::None,
            is_from_gfx90a: gpu.agpr_file() == AgprFile::Unified,
            has_both_wave_sizes: gpu.supports(WaveSize::Wave32) && gpu.supports(WaveSize::Wave64),
            has_freer_pairs: (major, minor) >= (11, 7),
            has_scalar_dpp_source: (major, minor) >= (11, 5),
            has_vgpr_msb: (major, minor) == (12, 5),
            has_long_encodings: is_from_gfx1250,
            has_scopes: major >= 12,
            cache_flags: match major {
                12.. => &[("nv", NV)],
                _ if is_from_gfx942 => SC_FLAGS,
                _ => GLC_FLAGS,
            },
            negates_by_blgp: is_from_gfx942,
            row_share: if major < 10 { "row_newbcast" } else { "row_share" },
            waitcnt: match major {
                ..9 => WaitFields::GFX8,
                9 => WaitFields::GFX9,
                10 => WaitFields::GFX10,
                _ => WaitFields::GFX11,
            },
        }
    }

    /// The offsets in bytes that the assembler takes for a memory instruction, from the `validate*Offset`
    /// functions of LLVM's `AMDGPUAsmParser.cpp`.
    pub fn offset_range(&self, opcode: &Opcode) -> Range<i64> {
        let has = |flags| opcode.flags.intersects(flags);
        let is_buffer = has(Flags::MUBUF | Flags::MTBUF) || opcode.mnemonic.contains("_buffer");
        let (bits, is_signed) = match self.major {
            _ if has(Flags::DS) => (16, false),
            12.. => (23, !is_buffer),
            major if has(Flags::SMEM) => (20, major >= 9 && !is_buffer),
            // Only `BUFFER_OFFSET_MASK` of these arrives.
            _ if is_buffer => (16, false),
            ..9 => (0, false),
            major => (if major == 10 { 11 } else { 12 }, has(Flags::GLOBAL | Flags::SCRATCH)),
        };
        (if is_signed { -1 << bits } else { 0 })..1 << bits
    }
}

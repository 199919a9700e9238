//! What the tables do not say of a family's encodings and syntax.

use gfxlens_target::Gpu;

use crate::modifier::cache_policy::{DLC, GLC, NV, SCC, SLC};
use crate::syntax::WaitFields;

/// From AMD's ISA manuals and LLVM's `AMDGPUInstPrinter`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub major: u8,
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

impl Dialect {
    pub fn of(gpu: &Gpu) -> Self {
        let (major, minor, _) = gpu.isa_version();
        let is_from_gfx942 = major == 9 && minor >= 4;
        let is_from_gfx1250 = (major, minor) >= (12, 5);
        Self {
            major,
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
}

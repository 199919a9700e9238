//! gfx9 without gfx90a and its successors: Vega, MI50 and MI100.

use super::{UNKNOWN, cdna, cdna_timing};
use crate::machine::Family;

pub(super) const GFX9: Family = Family {
    name: "gfx9",
    has_member: |version| matches!(version, (9, 0, stepping) if stepping != 10),
    covers_counters: true,
    // gfx90a kept the passes of gfx908.
    matrix: &[cdna::GFX90A_MATRIX],
    timing: Some(&cdna_timing::GCN),
    ..UNKNOWN
};

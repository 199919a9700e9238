//! gfx9 without gfx90a and its successors: Vega, MI50 and MI100.

use super::UNKNOWN;
use crate::machine::Family;

pub(super) const GFX9: Family = Family {
    name: "gfx9",
    has_member: |version| matches!(version, (9, 0, stepping) if stepping != 10),
    covers_counters: true,
    ..UNKNOWN
};

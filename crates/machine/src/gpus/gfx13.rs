//! gfx1310.

use super::{UNKNOWN, rdna};
use crate::counters::Scheme;
use crate::hazards::Rule::ClauseExtent;
use crate::machine::Family;

pub(super) const GFX13: Family = Family {
    name: "gfx13",
    has_member: |version| matches!(version, (13, 1, _)),
    counters: Scheme::Gfx12,
    covers_counters: true,
    spacing: Some(&[rdna::SPACING]),
    other_rules: &[ClauseExtent],
    ..UNKNOWN
};

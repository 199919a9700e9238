//! RDNA1 to RDNA4: gfx10, gfx11, gfx1200 and gfx1201.

use gfxlens_isa::Name::Dst;
use gfxlens_isa::Register;

use super::{UNKNOWN, rdna_timing};
use crate::counters::{Counter, Scheme};
use crate::hazards::Needed::Fixed;
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{Cure, SpacingRule, other_half, slots};
use crate::kinds::Kinds as K;
use crate::machine::Family;
use crate::matrix::{Row, row};
use crate::queue::Queue;

pub(super) const GFX10: Family = Family {
    name: "RDNA1 and RDNA2",
    has_member: |version| matches!(version, (10, 1 | 3, _)),
    counters: Scheme::Gfx10,
    covers_counters: true,
    timing: Some(&rdna_timing::RDNA2),
    ..UNKNOWN
};

pub(super) const GFX110X: Family = Family {
    name: "RDNA3",
    has_member: |version| matches!(version, (11, 0, _)),
    spacing: Some(&[SPACING, &[TRANS_USE]]),
    matrix: &[RDNA3],
    ..GFX115X
};

pub(super) const GFX115X: Family = Family {
    name: "RDNA3.5",
    has_member: |version| matches!(version, (11, 5, _)),
    counters: Scheme::Gfx11,
    spacing: Some(&[SPACING]),
    other_rules: &[MaskRewritten, PartialForwarding, ClauseExtent],
    matrix: &[RDNA3_5],
    timing: Some(&rdna_timing::RDNA3),
    ..GFX10
};

/// It has RDNA4's matrix instructions, whose time here is not known.
pub(super) const GFX117X: Family = Family {
    name: "gfx117x",
    has_member: |version| matches!(version, (11, 7, _)),
    matrix: &[],
    timing: None,
    ..GFX115X
};

pub(super) const GFX120X: Family = Family {
    name: "RDNA4",
    has_member: |version| matches!(version, (12, 0, _)),
    counters: Scheme::Gfx12,
    spacing: Some(&[SPACING]),
    other_rules: &[SgprRewritten, ClauseExtent],
    matrix: &[RDNA4],
    timing: Some(&rdna_timing::RDNA4),
    ..GFX10
};

const SPACING: &[SpacingRule] = &[
    PERMLANE_AFTER_CMPX,
    slots(RdnaWmmaResultAsFactor, (K::MATRIX, Named(Dst)), (K::MATRIX, Factors), Fixed(1)),
];

pub(super) const PERMLANE_AFTER_CMPX: SpacingRule =
    slots(PermlaneAfterCmpx, (K::VALU, WriteOf(Register::EXEC)), (K::PERMLANE, Whole), Fixed(1))
        .counted_in(Queue::ValuSlotsWithoutNops)
        .cured_by_a_move();

const TRANS_USE: SpacingRule =
    slots(TransUse, (K::TRANS, VectorWrites), (K::VECTOR, VectorReads), Fixed(6))
        .ended_by(K::MEMORY.union(K::DRAINS_VA_VDST))
        .ended_by_trans(2)
        .cured_by(Cure::Wait(Counter::VaVdst, 0))
        .unless(other_half);

// From AMD's matrix instruction calculator. These WMMAs occupy the VALU.
const RDNA3: &[Row] = &[row(&["v_wmma_*_iu4"], 16, ""), row(&["v_wmma_*"], 32, "")];
const RDNA4: &[Row] = &[row(&["v_*f16"], 16, ""), row(&["v_*"], 8, "")];

/// Busy cycles of a gfx1151, measured by hisamiii/yet-another-halo-engine.
const RDNA3_5: &[Row] = &[row(&["v_wmma_*_iu4"], 17, ""), row(&["v_wmma_*"], 34, "")];

//! CDNA1, where only `v_accvgpr_read`, `v_accvgpr_write` and MFMAs reach the AGPRs.
//!
//! The distances are from `checkMAIHazards908` and `checkMAILdStHazards` in LLVM's `GCNHazardRecognizer.cpp`.

use gfxlens_isa::File;
use gfxlens_isa::Name::{Accumulator, Dst};

use super::gcn::{self, EXEC, unless_adjacent};
use super::{cdna, mfma};
use crate::effects::Described;
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{Breach, Operands, Pair, Severity, SpacingRule, Surroundings, lone, states};
use crate::kinds::Kinds as K;
use crate::machine::{Family, Machine};

pub(super) const GFX908: Family = Family {
    name: "gfx908",
    has_member: |version| version == (9, 0, 8),
    spacing: Some(&[gcn::SPACING, &[gcn::M0_READ, gcn::WIDE_STORE], SPACING]),
    lone_rules: &[lone(MfmaConstantAddend, K::MATRIX, has_constant_addend)],
    // gfx90a kept its passes.
    matrix: &[cdna::GFX90A_MATRIX],
    ..gcn::GFX9
};

const D: Operands = Named(Dst);
const MAI: K = K::MATRIX.union(K::AGPR_MOVE);
const ACCESS: K = K::VMEM.union(K::DS);

#[rustfmt::skip]
const SPACING: &[SpacingRule] = &[
    states(ValuToMai, (K::VALU, VectorWrites), (MAI, VectorReads), By(unless_to_agpr::<2>)),
    states(ValuToMai, (K::VALU_WRITES_SGPR, EXEC), (MAI, Whole), Fixed(4)).by(if_agprs_are_written),
    states(AgprResultAsAddend, (K::MATRIX, D), (K::MATRIX, Addend), Fixed(2)).by(unless_same_tuple),
    states(AgprResultAsFactor, (K::MATRIX, D), (K::MATRIX, Factors), Fixed(4)),
    states(AgprResultRead, (K::MATRIX, D), (K::AGPR_MOVE, VectorReads), By(until_read)),
    states(AgprResultOverwritten, (K::MATRIX, D), (K::AGPR_MOVE, VectorWrites), By(until_overwritten)),
    states(AgprAddendOverwritten, (K::MATRIX, Addend), (K::AGPR_MOVE, VectorWrites), By(until_addend_is_read)),
    states(AgprWritten, (K::AGPR_MOVE, D), (K::MATRIX, Addend), By(if_to_agpr::<1>)),
    states(AgprWritten, (K::AGPR_MOVE, D), (K::MATRIX, Factors), By(if_to_agpr::<3>)),
    states(AgprWritten, (K::AGPR_MOVE, D), (K::AGPR_MOVE, VectorReads), By(if_to_agpr::<3>)),
    states(AgprWritten, (K::AGPR_MOVE, D), (K::AGPR_MOVE, VectorWrites), By(if_to_agpr::<3>)).lowered_to(Severity::Note),
    states(AgprReadStored, (K::AGPR_MOVE, D), (ACCESS, VectorReads), By(unless_to_agpr::<2>)),
    states(StoreBehindAgprMove, (K::VALU, VectorWrites), (ACCESS, VectorReads), By(two_unless_move)).kept_only_by(K::AGPR_MOVE).by(unless_adjacent),
];

fn writes_agprs(described: Described<'_>) -> bool {
    described.instruction.register(Dst).is_some_and(|result| result.file == File::Agpr)
}

fn if_to_agpr<const WAIT_STATES: u8>(producer: Described<'_>, _: &Machine) -> u8 {
    if writes_agprs(producer) { WAIT_STATES } else { 0 }
}

fn unless_to_agpr<const WAIT_STATES: u8>(producer: Described<'_>, _: &Machine) -> u8 {
    if writes_agprs(producer) { 0 } else { WAIT_STATES }
}

fn two_unless_move(producer: Described<'_>, _: &Machine) -> u8 {
    if producer.kinds.contains(K::AGPR_MOVE) { 0 } else { 2 }
}

fn if_agprs_are_written(pair: &Pair<'_>, reach: u8) -> u8 {
    if writes_agprs(pair.consumer) { reach } else { 0 }
}

fn unless_same_tuple(pair: &Pair<'_>, reach: u8) -> u8 {
    if mfma::is_same_tuple(pair) { 0 } else { reach }
}

fn until_read(mfma: Described<'_>, machine: &Machine) -> u8 {
    machine.passes(mfma.instruction) + 2
}

fn until_overwritten(mfma: Described<'_>, machine: &Machine) -> u8 {
    machine.passes(mfma.instruction).saturating_sub(1)
}

/// Where C is the result, A5 asks for more.
fn until_addend_is_read(mfma: Described<'_>, machine: &Machine) -> u8 {
    let is_apart = mfma.instruction.register(Accumulator) != mfma.instruction.register(Dst);
    if is_apart { machine.passes(mfma.instruction).saturating_sub(3) } else { 0 }
}

fn has_constant_addend(mfma: Described<'_>, _: &Surroundings<'_>) -> Option<Breach> {
    mfma.instruction.register(Accumulator).is_none().then(Breach::default)
}

//! CDNA2 to CDNA4: gfx90a, gfx942 and gfx950.

use gfxlens_isa::Name::{Dst, ScalarOffset, Src0, Src1};
use gfxlens_isa::{Flags, Register};

use super::{UNKNOWN, cdna_timing, mfma};
use crate::effects::Described;
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{Operands, Pair, Severity, SpacingRule, states};
use crate::kinds::Kinds as K;
use crate::machine::{Family, Machine};
use crate::matrix::{Formats, Row, passes};

pub(super) const GFX90A: Family = Family {
    name: "gfx90a",
    has_member: |version| version == (9, 0, 10),
    covers_counters: true,
    spacing: Some(&[&mfma_rules::<2>(), SPACING, GFX90A_SPACING]),
    other_rules: &[SoftClause],
    matrix: &[GFX90A_MATRIX],
    timing: Some(&cdna_timing::GFX90A),
    ..UNKNOWN
};

pub(super) const GFX942: Family = Family {
    name: "gfx942",
    has_member: |version| matches!(version, (9, 4, _)),
    spacing: Some(&[&mfma_rules::<3>(), SPACING, FROM_GFX942_SPACING]),
    matrix: &[GFX942_MATRIX],
    timing: Some(&cdna_timing::GFX942),
    ..GFX90A
};

pub(super) const GFX950: Family = Family {
    name: "gfx950",
    has_member: |version| matches!(version, (9, 5, _)),
    spacing: Some(&[&mfma_rules::<4>(), SPACING, FROM_GFX942_SPACING, GFX950_SPACING]),
    matrix: &[GFX950_MATRIX, GFX942_MATRIX],
    timing: Some(&cdna_timing::GFX950),
    ..GFX90A
};

const D: Operands = Named(Dst);
const EXEC: Operands = WriteOf(Register::EXEC);
const VALU_OR_MEMORY: K = K::VALU.union(K::MEMORY);
const LANE_ACCESS: K = K::READLANE.union(K::WRITELANE);

/// The rules whose distances depend on the generation of CDNA.
#[rustfmt::skip]
const fn mfma_rules<const CDNA: u8>() -> [SpacingRule; 8] {
    [
        states(MfmaResultRead, (K::MATRIX, D), (K::VALU, Reads), By(mfma::result_read::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaResultStored, (K::MATRIX, D), (K::MEMORY, Reads), By(mfma::result_stored::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaResultOverwritten, (K::MATRIX, D), (VALU_OR_MEMORY, VectorWrites), By(mfma::result_overwritten::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaAddendOverwritten, (K::MATRIX, Addend), (VALU_OR_MEMORY, VectorWrites), By(mfma::addend_overwritten::<CDNA>)),
        states(MfmaResultAsFactor, (K::MATRIX, D), (K::MATRIX, FactorsAndScales), By(mfma::result_read::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaAccumulatorOverlap, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::result_read::<CDNA>)).by(mfma::partly_as_addend::<CDNA>),
        states(MfmaAccumulatorOverlap, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::result_read::<CDNA>)).by(mfma::as_addend_of_another_opcode::<CDNA>).lowered_to(Severity::Note),
        states(MfmaShortChain, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::chain_reach::<CDNA>)).by(mfma::wholly_as_addend::<CDNA>),
    ]
}

#[rustfmt::skip]
const SPACING: &[SpacingRule] = &[
    states(MfmaSourceWritten, (K::VALU, VectorWrites), (K::MATRIX, VectorReads), By(two_unless_dot)),
    states(MfmaAfterExec, (K::WRITES_SGPR, EXEC), (K::MATRIX, Whole), By(if_valu::<4>)),
    states(FmaF64AfterMfma, (K::F64_MFMA, Whole), (K::FMA_F64, Whole), Fixed(2)),
    states(SgprToVmem, (K::WRITES_SGPR, ScalarWrites), (K::VMEM, Reads), By(if_valu::<5>)),
    states(DppSourceWritten, (K::VALU, VectorWrites), (K::DPP, VectorReads), Fixed(2)),
    states(DppSourceWritten, (K::VALU, VectorWrites), (K::DPP, KeptLanes), Fixed(2)).lowered_to(Severity::Warning),
    states(DppAfterExec, (K::WRITES_SGPR, EXEC), (K::DPP, Whole), By(if_valu::<5>)),
    states(DivFmasAfterVcc, (K::WRITES_SGPR, WriteOf(Register::VCC)), (K::DIV_FMAS, Whole), By(if_valu::<4>)),
    states(LaneSelectWritten, (K::WRITES_SGPR, ScalarWrites), (LANE_ACCESS, Named(Src1)), By(if_valu::<4>)),
    states(HwregAfterSetreg, (K::SETREG, HardwareRegister), (K::GETREG.union(K::SETREG), HardwareRegister), Fixed(2)),
    states(M0Read, (K::SALU, WriteOf(Register::M0)), (K::READS_M0, Whole), Fixed(1)),
    states(DotResult, (K::DOT, VectorWrites), (VALU_OR_MEMORY, ReadsOrWrites), Fixed(3)).by(unless_dot_chain),
    states(DotResult, (K::DOT, VectorWrites), (K::MATRIX, VectorReads), Fixed(3)).lowered_to(Severity::Warning),
];

#[rustfmt::skip]
const GFX90A_SPACING: &[SpacingRule] = &[
    states(StoreBehindF64Mfma, (K::VALU, VectorWrites), (K::VMEM.union(K::DS), VectorReads), Fixed(2)).kept_only_by(K::F64_MFMA).by(unless_adjacent),
    states(WideStoreData, (K::WIDE_STORE, WideData), (K::VALU, VectorWrites), By(wide_store::<1>)).unless(has_sgpr_offset),
];

#[rustfmt::skip]
const FROM_GFX942_SPACING: &[SpacingRule] = &[
    states(WideStoreData, (K::WIDE_STORE, WideData), (K::VALU, VectorWrites), By(wide_store::<2>)).unless(has_sgpr_offset),
    states(TransForwarding, (K::TRANS, VectorWrites), (K::VALU, VectorReads), Fixed(1)).except(K::TRANS),
    states(PartialWriteForwarding, (K::PARTIAL_WRITE, VectorWrites), (K::VALU, ReadsOrWrites), Fixed(1)),
    states(PartialWriteForwarding, (K::PACKED_WRITE, VectorWrites), (K::VALU, ReadsOrWrites), Fixed(1)).lowered_to(Severity::Note),
    states(SgprToValu, (K::WRITES_SGPR, ScalarWrites), (K::VALU, Reads), By(if_valu::<2>)),
    states(ReadlaneSourceWritten, (K::VALU, VectorWrites), (K::READLANE, VectorReads), Fixed(1)),
    states(LaneAccessAfterExec, (K::WRITES_SGPR, EXEC), (LANE_ACCESS, Whole), By(if_valu::<4>)),
];

#[rustfmt::skip]
const GFX950_SPACING: &[SpacingRule] = &[
    states(PermlaneSwap, (K::VALU, VectorWrites), (K::PERMLANE_SWAP, VectorReads), Fixed(2)),
    states(PermlaneSwap, (K::WRITES_SGPR, EXEC), (K::PERMLANE_SWAP, Whole), By(if_valu::<4>)),
];

fn two_unless_dot(producer: Described<'_>, _: &Machine) -> u8 {
    if producer.instruction.is(Flags::DOT) { 0 } else { 2 }
}

fn if_valu<const WAIT_STATES: u8>(producer: Described<'_>, _: &Machine) -> u8 {
    if producer.instruction.is(Flags::VALU) { WAIT_STATES } else { 0 }
}

fn unless_adjacent(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.found == 0 { 0 } else { reach }
}

fn has_sgpr_offset(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    is_buffer_with_sgpr_offset(pair.producer).then_some(Severity::Warning)
}

/// The same opcode may add to the result, or overwrite it.
fn unless_dot_chain(pair: &Pair<'_>, reach: u8) -> u8 {
    let is_factor = |name| {
        pair.consumer
            .instruction
            .register(name)
            .is_some_and(|factor| factor.overlaps(pair.register))
    };
    let is_chain = pair.consumer.instruction.opcode.stem()
        == pair.producer.instruction.opcode.stem()
        && !is_factor(Src0)
        && !is_factor(Src1);
    if is_chain { 0 } else { reach }
}

fn is_buffer_with_sgpr_offset(store: Described<'_>) -> bool {
    store.instruction.is(Flags::MUBUF | Flags::MTBUF)
        && store.instruction.register(ScalarOffset).is_some()
}

fn wide_store<const WAIT_STATES: u8>(store: Described<'_>, _: &Machine) -> u8 {
    WAIT_STATES - u8::from(is_buffer_with_sgpr_offset(store))
}

// On CDNA the passes are those of LLVM's scheduling models. When the VALU may issue is from AMD's
// matrix instruction calculator; that other instructions may issue after one pass is assumed.
pub(super) const GFX90A_MATRIX: &[Row] = &[
    passes(&["v_mfma_f64_4x4x*"], 4, "0EEE").assumed(),
    passes(&["v_mfma_f64_16x16x*"], 8, "0EEEEEEE").assumed(),
    passes(&["v_mfma_*_4x4x*"], 2, "0I").assumed(),
    passes(&["v_mfma_*_16x16x*"], 8, "0IIIIIII").assumed(),
    passes(&["v_mfma_*_32x32x*"], 16, "0IIIIIIIIIIIIIII").assumed(),
];

const GFX942_MATRIX: &[Row] = &[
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
const GFX950_MATRIX: &[Row] = &[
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

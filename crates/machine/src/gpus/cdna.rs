//! CDNA2 to CDNA4: gfx90a, gfx942 and gfx950.

use gfxlens_isa::Name::{Dst, Src0, Src1, Src2};
use gfxlens_isa::{File, Flags, Register};

use super::gcn::{
    self, EXEC, LANE_ACCESS, M0_READ, is_buffer_with_sgpr_offset, unless_adjacent, wide_store,
};
use super::{cdna_timing, mfma};
use crate::alu::Alu;
use crate::effects::Described;
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{
    Breach, LoneRule, Operands, Pair, Severity, Singled, SpacingRule, Surroundings, lone, states,
};
use crate::kinds::Kinds as K;
use crate::machine::{Family, Machine};
use crate::matrix::{Formats, Row, passes};

pub(super) const GFX90A: Family = Family {
    name: "gfx90a",
    has_member: |version| version == (9, 0, 10),
    spacing: Some(&[&mfma_rules::<2>(), gcn::SPACING, SPACING, GFX90A_SPACING]),
    lone_rules: &[SHIFT],
    matrix: &[GFX90A_MATRIX],
    timing: Some(&cdna_timing::GFX90A),
    ..gcn::GFX9
};

pub(super) const GFX942: Family = Family {
    name: "gfx942",
    has_member: |version| matches!(version, (9, 4, _)),
    spacing: Some(&[
        &mfma_rules::<3>(),
        gcn::SPACING,
        SPACING,
        FROM_GFX942_SPACING,
        GFX942_SPACING,
    ]),
    lone_rules: &[SHIFT, lone(Fp8ConversionVop1, K::SINGLED_OUT, converts_fp8_in_vop1)],
    matrix: &[GFX942_MATRIX],
    timing: Some(&cdna_timing::GFX942),
    ..GFX90A
};

pub(super) const GFX950: Family = Family {
    name: "gfx950",
    has_member: |version| matches!(version, (9, 5, _)),
    spacing: Some(&[
        &mfma_rules::<4>(),
        gcn::SPACING,
        SPACING,
        FROM_GFX942_SPACING,
        GFX950_SPACING,
    ]),
    matrix: &[GFX950_MATRIX, GFX942_MATRIX],
    timing: Some(&cdna_timing::GFX950),
    ..GFX90A
};

const D: Operands = Named(Dst);
const VALU_OR_MEMORY: K = K::VALU.union(K::MEMORY);

const SHIFT: LoneRule = lone(ShiftByLastVgpr, K::SINGLED_OUT, shifts_by_last_vgpr);

/// VGPRs are allocated in blocks of this many.
const VGPR_BLOCK: u16 = 8;

/// The rules whose distances depend on the generation of CDNA.
#[rustfmt::skip]
const fn mfma_rules<const CDNA: u8>() -> [SpacingRule; 9] {
    [
        states(MfmaResultRead, (K::MATRIX, D), (K::VALU, Reads), By(mfma::result_read::<CDNA>)).unless(mfma::nineteen_of_twenty).excused_by_pace(),
        states(MfmaResultStored, (K::MATRIX, D), (K::MEMORY, Reads), By(mfma::result_stored::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaResultOverwritten, (K::MATRIX, D), (VALU_OR_MEMORY, VectorWrites), By(mfma::result_overwritten::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaAddendOverwritten, (K::MATRIX, Addend), (VALU_OR_MEMORY, VectorWrites), By(mfma::addend_overwritten::<CDNA>)),
        states(MfmaResultAsFactor, (K::MATRIX, D), (K::MATRIX, FactorsAndScales), By(mfma::result_read::<CDNA>)).unless(mfma::nineteen_of_twenty),
        states(MfmaAccumulatorOverlap, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::result_read::<CDNA>)).by(mfma::partly_as_addend::<CDNA>),
        states(MfmaAccumulatorOverlap, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::result_read::<CDNA>)).by(mfma::as_addend_of_another_opcode::<CDNA>).lowered_to(Severity::Note),
        states(MfmaShortChain, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::chain_reach::<CDNA>)).by(mfma::wholly_as_addend::<CDNA>),
        states(IndexedMatrixResult, (K::MATRIX, D), (K::INDEXED, Indexed), By(mfma::result_read::<CDNA>)),
    ]
}

#[rustfmt::skip]
const SPACING: &[SpacingRule] = &[
    states(MfmaSourceWritten, (K::VALU, VectorWrites), (K::MATRIX, VectorReads), By(two_unless_dot)),
    states(MfmaAfterExec, (K::VALU_WRITES_SGPR, EXEC), (K::MATRIX, Whole), Fixed(4)),
    states(FmaF64AfterMfma, (K::F64_MFMA, Whole), (K::FMA_F64, Whole), Fixed(2)),
    M0_READ,
    states(DotResult, (K::DOT, VectorWrites), (VALU_OR_MEMORY, ReadsOrWrites), Fixed(3)).by(unless_dot_chain),
    states(DotResult, (K::DOT, VectorWrites), (K::MATRIX, VectorReads), Fixed(3)).lowered_to(Severity::Warning),
];

#[rustfmt::skip]
const GFX90A_SPACING: &[SpacingRule] = &[
    states(StoreBehindF64Mfma, (K::VALU, VectorWrites), (K::VMEM.union(K::DS), VectorReads), Fixed(2)).kept_only_by(K::F64_MFMA).by(unless_adjacent),
    gcn::WIDE_STORE,
];

#[rustfmt::skip]
const FROM_GFX942_SPACING: &[SpacingRule] = &[
    states(WideStoreData, (K::WIDE_STORE, WideData), (K::VALU, VectorWrites), By(wide_store::<2>)).unless(has_sgpr_offset),
    states(WideStoreData, (K::WIDE_STORE, WideData), (K::MEMORY.union(K::MATRIX), VectorWrites), By(wide_store::<1>)).lowered_to(Severity::Note),
    states(TransForwarding, (K::TRANS, VectorWrites), (K::VALU, VectorReads), Fixed(1)).except(K::TRANS),
    states(PartialWriteForwarding, (K::PARTIAL_WRITE, VectorWrites), (K::VALU, ReadsOrWrites), Fixed(1)),
    states(PartialWriteForwarding, (K::PACKED_WRITE, VectorWrites), (K::VALU, ReadsOrWrites), Fixed(1)).lowered_to(Severity::Note),
    states(SgprToValu, (K::VALU_WRITES_SGPR, ScalarWrites), (K::VALU, Reads), Fixed(2)).excused(is_carry_or_mask).excused_by_rewrite(),
    states(ReadlaneSourceWritten, (K::VALU, VectorWrites), (K::READLANE, VectorReads), Fixed(1)),
    states(LaneAccessAfterExec, (K::VALU_WRITES_SGPR, EXEC), (LANE_ACCESS, Whole), Fixed(4)),
];

#[rustfmt::skip]
const GFX942_SPACING: &[SpacingRule] = &[
    states(MfmaAccumulatorOverlap, (K::MATRIX, D), (K::MATRIX, Addend), By(passes_of_f32)).by(mfma::f32_partly_as_xdl_addend).lowered_to(Severity::Warning),
];

#[rustfmt::skip]
const GFX950_SPACING: &[SpacingRule] = &[
    states(PermlaneSwap, (K::VALU, VectorWrites), (K::PERMLANE_SWAP, VectorReads), Fixed(2)),
    states(PermlaneSwap, (K::VALU_WRITES_SGPR, EXEC), (K::PERMLANE_SWAP, Whole), Fixed(4)),
];

fn two_unless_dot(producer: Described<'_>, _: &Machine) -> u8 {
    if producer.instruction.is(Flags::DOT) { 0 } else { 2 }
}

fn passes_of_f32(mfma: Described<'_>, machine: &Machine) -> u8 {
    if mfma.instruction.is(Flags::XDL) { 0 } else { machine.passes(mfma.instruction) }
}

/// The guides ask 2 wait states for a constant, EXEC included, and 0 for a carry-in. They name no mask.
fn is_carry_or_mask(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    if pair.is_read_as(|name| name != Src2) || pair.register.overlaps(Register::EXEC) {
        return None;
    }
    match pair.consumer.op.alu()?.alu {
        Alu::WithCarryIn => Some(Severity::Note),
        Alu::SelectByMask => Some(Severity::Warning),
        _ => None,
    }
}

/// From LLVM's `fixShift64HighRegBug`, which does not know the allocation yet.
fn shifts_by_last_vgpr(shift: Described<'_>, around: &Surroundings<'_>) -> Option<Breach> {
    let amount = shift.instruction.register(Src0).filter(|amount| amount.file == File::Vgpr)?;
    let next = amount.first + 1;
    if next % VGPR_BLOCK != 0 || !Singled::Shift64.is(shift) {
        return None;
    }
    let may_be_last = match around.allocation {
        Some(allocation) if allocation.vgprs == u32::from(next) => return Some(Breach::of(amount)),
        Some(allocation) => allocation.accum_offset == Some(next.into()),
        None => !(around.names_vgpr)(next),
    };
    may_be_last.then(|| Breach { severity: Some(Severity::Warning), ..Breach::of(amount) })
}

fn converts_fp8_in_vop1(described: Described<'_>, _: &Surroundings<'_>) -> Option<Breach> {
    Singled::Fp8ConversionVop1.is(described).then(Breach::default)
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

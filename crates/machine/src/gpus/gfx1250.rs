//! gfx1250 and gfx1251.

use gfxlens_isa::Name::{Accumulator, Dst, MatrixA, MatrixB};
use gfxlens_isa::{Flags, Modifier};

use super::rdna::PERMLANE_AFTER_CMPX;
use crate::counters::{AluWait, Counter, Scheme};
use crate::effects::Described;
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{
    Cure, Operands, Pair, SCRATCH_BASE_SGPRS, Severity, SpacingRule, other_half, slots, states,
    until,
};
use crate::kinds::Kinds as K;
use crate::kinds::MAX_TENSOR_COPIES;
use crate::machine::{Family, Machine};
use crate::matrix::{FP4, Formats, Row, row};
use crate::queue::Queue;
use crate::span::Span;
use crate::timing::{Cost, Costs, Memory, OperandCache, Pipeline, cost};

pub(super) const GFX1250: Family = Family {
    name: "gfx1250",
    has_member: |version| version == (12, 5, 0),
    counters: Scheme::Gfx12,
    covers_counters: true,
    has_xcnt: true,
    spacing: Some(&[SPACING, &[PERMLANE_AFTER_CMPX], CAUTIONS]),
    lone_rules: &[],
    soft_clauses: &[(SmemSoftClause, K::SMEM)],
    other_rules: &[
        GetregNotIdle,
        AsyncBarrierArrive,
        EntryPrologue,
        MsbPreviousState,
        SetregModeNops,
        ClauseExtent,
    ],
    matrix: &[GFX1250_MATRIX],
    timing: Some(&TIMING),
};

pub(super) const GFX1251: Family = Family {
    name: "gfx1251",
    has_member: |version| version == (12, 5, 1),
    matrix: &[GFX1251_MATRIX],
    timing: None,
    ..GFX1250
};

const D: Operands = Named(Dst);

#[rustfmt::skip]
const SPACING: &[SpacingRule] = &[
    slots(WmmaResultAsFactor, (K::XDL, D), (K::XDL, Factors), By(k_plus_one)).unless(padded_as_fp4),
    slots(WmmaResultRead, (K::XDL, D), (K::VALU, Reads), By(k)).unless(padded_as_fp4),
    slots(WmmaResultOverwritten, (K::XDL, D), (K::VALU, VectorWrites), By(k)).unless(padded_as_fp4),
    slots(WmmaFactorOverwritten, (K::XDL, Factors), (K::VALU, VectorWrites), By(k)).unless(padded_as_fp4),
    slots(WmmaAddendOverwritten, (K::XDL, Addend), (K::VALU, VectorWrites), By(k_if_apart)).unless(padded_as_fp4),
    slots(IndexedMatrixResult, (K::XDL, D), (K::INDEXED, Indexed), By(k)),
    slots(WmmaScale, (K::XDL, Scales), (K::VALU, VectorWrites), By(k)),
    slots(WmmaScale, (K::XDL, D), (K::XDL, Scales), By(k_plus_one)),
    slots(ValuWmmaResultAsFactor, (K::VALU_WMMA, D), (K::MATRIX, Factors), Fixed(1)),
    slots(ValuWmmaResultAsFactor, (K::XDL, D), (K::VALU_WMMA, Factors), Fixed(1)),
    slots(TransResultRead, (K::TRANS, D), (K::VECTOR, Reads), Fixed(1)).except(K::TRANS).unless(other_half),
    slots(TransSourceOverwritten, (K::TRANS, VectorReads), (K::VECTOR, VectorWrites), Fixed(1)).except(K::TRANS).unless(other_half_or_vopd),
    slots(TransOverlap, (K::TRANS, D), (K::TRANS, Reads), Fixed(1)),
    slots(TransOverlap, (K::TRANS, D), (K::VECTOR, Writes), Fixed(1)),
    slots(TransOverlap, (K::TRANS, Reads), (K::TRANS, Writes), Fixed(1)),
    states(PermPk16Successor, (K::PERM_PK16, Whole), (K::ANY, Whole), Fixed(1)).by(cannot_follow_perm).cured_by(Cure::VNop(1)),
    states(MsbAfterSetreg, (K::SETS_MODE, Whole), (K::SET_MSB, Whole), Fixed(1)),
    until(TensorDrain, (K::TENSOR, Whole), (K::TENSOR, Whole), K::DRAINS_TENSORS).cured_by(Cure::Wait(Counter::Tensor, MAX_TENSOR_COPIES)),
    until(MatrixReuse, (K::REUSE_A, Named(MatrixA)), (K::ANY, VectorWrites), K::MATRIX).except(K::MATRIX),
    until(MatrixReuse, (K::REUSE_B, Named(MatrixB)), (K::ANY, VectorWrites), K::MATRIX).except(K::MATRIX),
    until(MatrixReuse, (K::REUSE_A, Named(MatrixA)), (K::MATRIX, Whole), K::MATRIX).by(has_other_a),
    until(MatrixReuse, (K::REUSE_B, Named(MatrixB)), (K::MATRIX, Whole), K::MATRIX).by(has_other_b),
    states(ScratchBaseRead, (K::WRITES_SGPR, WriteOf(SCRATCH_BASE_SGPRS)), (K::READS_SCRATCH_BASE, ScratchBase), Fixed(10))
        .counted_in(Queue::SgprWrites)
        .ended_by(K::DRAINS_SGPRS)
        .cured_by(Cure::SgprWait(AluWait::SA_SDST.union(AluWait::VA_SDST))),
];

/// What no LLVM pads and no finding is about, but a new order should not bring either.
#[rustfmt::skip]
const CAUTIONS: &[SpacingRule] = &[
    // The f32 and f64 WMMAs run on the VALU, so they are taken to need its distances.
    slots(WmmaResultRead, (K::XDL, D), (K::VALU_WMMA, ReadsOrWrites), By(k)).as_caution(),
    slots(WmmaResultAsFactor, (K::XDL, D), (K::VALU_WMMA, FactorsAndScales), By(k_plus_one)).as_caution(),
    // Scalar sources are taken to be read for as long as vector ones.
    slots(WmmaFactorOverwritten, (K::XDL, Reads), (K::VALU.union(K::VALU_WMMA), Writes), By(k)).as_caution(),
    slots(TransSourceOverwritten, (K::TRANS, Reads), (K::VECTOR, Writes), Fixed(1)).as_caution(),
    slots(TransResultRead, (K::TRANS, Writes), (K::VECTOR, ReadsOrWrites), Fixed(1)).as_caution(),
    // AMD's optimiser also parts a WMMA from an f32 WMMA or f64 operation that it depends on.
    slots(ValuWmmaResultAsFactor, (K::VALU_WMMA.union(K::F64), Writes), (K::MATRIX, ReadsOrWrites), Fixed(1)).as_caution(),
];

fn k(producer: Described<'_>, machine: &Machine) -> u8 {
    machine.form(producer.instruction).map_or(0, |form| form.hazard_slots)
}

fn k_plus_one(producer: Described<'_>, machine: &Machine) -> u8 {
    k(producer, machine) + 1
}

/// Where C is the result, W3 says the same.
fn k_if_apart(producer: Described<'_>, machine: &Machine) -> u8 {
    let is_apart = !producer.instruction.is(Flags::SWMMAC)
        && producer.instruction.register(Accumulator) != producer.instruction.register(Dst);
    if is_apart { k(producer, machine) } else { 0 }
}

/// On gfx1251, LLVM halves K if A is FP4, although both A and B must be.
fn padded_as_fp4(pair: &Pair<'_>, needed: u8) -> Option<Severity> {
    let modifiers = &pair.producer.instruction.modifiers;
    let is_mixed = modifiers[Modifier::MatrixAFmt] == FP4 && modifiers[Modifier::MatrixBFmt] != FP4;
    (is_mixed && needed >= 16 && pair.found + 8 >= needed).then_some(Severity::Warning)
}

fn other_half_or_vopd(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    if pair.consumer.instruction.dual.is_some() {
        return Some(Severity::Warning);
    }
    (!Span::of(pair.touched).overlaps(Span::of(pair.register))).then_some(Severity::Note)
}

fn has_other_a(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.consumer.instruction.register(MatrixA) == Some(pair.register) { 0 } else { reach }
}

fn has_other_b(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.consumer.instruction.register(MatrixB) == Some(pair.register) { 0 } else { reach }
}

fn cannot_follow_perm(pair: &Pair<'_>, reach: u8) -> u8 {
    let next = pair.consumer.instruction;
    let cycles = if next.dual.is_some() {
        COSTS.vopd
    } else {
        COSTS.of(next.opcode.stem(), next.opcode.flags)
    }
    .unit;
    let is_vector = next.mnemonic().starts_with("v_") && !next.mnemonic().starts_with("v_s_");
    let is_quick = next.opcode.is_matrix() || cycles <= 1 + u8::from(next.is(Flags::TRANS));
    if is_vector && is_quick { 0 } else { reach }
}

const WMMA_16_BIT: &[&str] = &["v_wmma_*_16x16x32_*f16"];
const WMMA_8_BIT_K64: &[&str] = &["v_wmma_*_16x16x64_*8_*8"];
const WMMA_8_BIT_K128: &[&str] = &["v_wmma_f*_16x16x128_*8_*8"];
const WMMA_IU8: &[&str] = &["v_wmma_i32_16x16x64_iu8"];
const WMMA_MIXED: &[&str] = &["v_wmma_f32_16x16x128_f8f6f4"];
const WMMA_MIXED_SCALED: &[&str] = &["v_wmma_scale*_f32_16x16x128_f8f6f4"];
const WMMA_F4: &[&str] = &["v_wmma_f32_32x16x128_f4"];
const WMMA_F4_SCALED: &[&str] = &["v_wmma_scale*_f32_32x16x128_f4"];
const WMMA_F32: &[&str] = &["v_wmma_f32_16x16x4_f32"];
const SWMMAC_16_BIT: &[&str] = &["v_swmmac_*_16x16x64_*f16"];
const SWMMAC_8_BIT: &[&str] = &["v_swmmac_*_16x16x128_*8_*8"];
const SWMMAC_IU8: &[&str] = &["v_swmmac_i32_16x16x128_iu8"];

/// B0 silicon. The clocks and distances are LLVM 24's, and the windows those of its
/// `AMDGPUCoExecInfo.h`. An assumed window has as many `I` stages as its hazard distance.
const GFX1250_MATRIX: &[Row] = &[
    row(WMMA_16_BIT, 8, "0EIIEEIIV").k(4),
    row(WMMA_8_BIT_K64, 4, "0EEIVV").k_by_silicon(4, 1),
    row(WMMA_8_BIT_K128, 8, "0EEIEEIIVV").k(4),
    row(WMMA_IU8, 16, "0EIIEEIIEEIIEEIIV").k(8),
    row(WMMA_MIXED, 4, "0EEIVV").when(Formats::BothFp4).k_by_silicon(4, 1),
    row(WMMA_MIXED, 8, "0EEIEEIIVV").when(Formats::NeitherIs8Bit).k(4),
    row(WMMA_MIXED, 8, "0EEIEEIIVV").k_by_silicon(8, 4),
    row(WMMA_MIXED_SCALED, 4, "0EESVV").when(Formats::BothFp4).k_by_silicon(4, 1),
    row(WMMA_MIXED_SCALED, 8, "0EEIEEISVV").when(Formats::NeitherIs8Bit).k(4),
    row(WMMA_MIXED_SCALED, 8, "0EEIEEISVV").k_by_silicon(8, 4),
    row(WMMA_F4, 8, "0EEIEIEIVV").k(4),
    row(WMMA_F4_SCALED, 8, "0EEIEIESVV").k(4),
    row(SWMMAC_8_BIT, 8, "0EEIEEIIVV").k(2),
    row(SWMMAC_16_BIT, 8, "0EEIEEIEV").assumed().k(2),
    row(SWMMAC_IU8, 16, "0EEIEEIEEEEIEEIEV").assumed().k(4),
    // It runs on the VALU.
    row(WMMA_F32, 16, "0EEEEEEEEEEEEEEE").assumed(),
];

/// LLVM 24's latencies and distances, except that mixed formats follow its comment ("both FP4") and not
/// its code. It gives the f32 form the default latency of the VALU, so that has no row.
const GFX1251_MATRIX: &[Row] = &[
    row(&["v_wmma*_f8f6f4"], 16, "").when(Formats::BothFp4).k(8),
    row(WMMA_16_BIT, 16, "").k(8),
    row(WMMA_8_BIT_K64, 16, "").k(8),
    row(SWMMAC_16_BIT, 16, "").k(8),
    row(SWMMAC_8_BIT, 16, "").k(8),
    row(&["v_wmma_f64_16x16x4_f64"], 16, ""),
    row(&["v_wmma_*x128_*"], 32, "").k(16),
    row(WMMA_IU8, 32, "").k(16),
    row(SWMMAC_IU8, 32, "").k(16),
];

/// The defaults of AMD's static simulator in Triton 3.9.0, found by running it.
pub(super) const MEMORY: Memory = Memory {
    global_latency_clocks: 500,
    lds_latency_clocks: 50,
    lds_store_latency_clocks: 8,
    scalar_latency_clocks: 20,
    tensor_latency_clocks: 320,
    translation_latency_clocks: 65,
    va_vdst_multiplier: 4,
    global_in_flight: 16,
    lds_in_flight: 16,
    tensor_in_flight: 4,
};

/// From LLVM 24's `GFX1250SpeedModel` and repeat rates, which AMD's simulator uses. Those omit some
/// f64 instructions, which here cost what the others do. The first row that matches holds.
#[rustfmt::skip]
const COST_ROWS: &[(&[&str], Cost)] = &[
    (&["s_*f32*", "s_*f16"], cost(1, 4)),
    (&["v_rcp_f64", "v_rsq_f64", "v_sqrt_f64"], cost(32, 38)),
    (&["v_*_f64*", "v_mul_u64", "v_max_*64", "v_min_*64"], cost(32, 37)),
    (&["v_cvt_scale*_pk16_*"], cost(8, 5)),
    (&["v_cvt_scale*_pk8_*", "v_perm_pk16_*", "v_mqsad_pk_u16_u8"], cost(4, 5)),
    (&["v_mqsad_u32_u8", "v_qsad_pk_u16_u8"], cost(4, 6)),
    (&["v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u32", "v_mad_nc_*"], cost(4, 8)),
    (&["v_mad_co_*"], cost(1, 8)),
    (&["v_add_co_*", "v_sub*_co_*", "v_lshl_add_u64", "v_permlane16_swap_b32"], cost(2, 5)),
    (&["v_cmp_gt_*64", "v_cmp_lt_*64", "v_cmpx_*64", "v_lshlrev_b64", "v_sub_nc_u64"], cost(1, 6)),
    (&["v_cmp_*64", "v_add_nc_u64", "v_*shrrev_*64", "v_mov_b64", "v_swap*"], cost(2, 6)),
];

const COSTS: Costs = Costs {
    rows: COST_ROWS,
    salu: cost(1, 2),
    valu: cost(1, 5),
    vopd: cost(2, 5),
    trans: cost(2, 8),
};

/// The rules of AMD's simulator.
const TIMING: Pipeline = Pipeline {
    clocks_per_step: 1,
    memory: MEMORY,
    salu_waits_for_valu: true,
    has_long_nops: false,
    has_simulator: true,
    sharing: None,
    operand_cache: Some(OperandCache { vgpr_banks: 8, sgpr_banks: 4, ports: 3, depth: 4 }),
    costs: &COSTS,
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vector_instruction_costs_what_llvms_tables_say() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/timeline/valu.csv");
        let table = std::fs::read_to_string(path).unwrap();
        assert!(table.lines().count() > 600);
        for row in table.lines().skip(1) {
            let (stem, expected) = row.split_once(',').unwrap();
            let flags = if expected == "2,8" { Flags::TRANS } else { Flags::VALU };
            let Cost { unit, latency } = COSTS.of(stem, flags);
            assert_eq!(format!("{unit},{latency}"), expected, "{stem}");
        }
    }
}

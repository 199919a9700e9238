//! The spacing rules as rows. Their names and sources are in the catalogue.

use gfxlens_isa::{File, Flags, Instruction, Modifier, Name, Register};
use gfxlens_target::Gpu;

use super::part::{Part, SCRATCH_BASE_SGPRS};
use super::{Pair, mfma};
use crate::check::finding::{Fix, Unit};
use crate::check::kinds::{Kinds, MAX_TENSOR_COPIES};
use crate::check::{Options, Rule, Severity};
use crate::counters::{Counter, SgprWaits};
use crate::span::Span;

bitflags::bitflags! {
    /// GPUs with the same rules.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(in crate::check) struct Family: u8 {
        const GFX90A = 1 << 0;
        const GFX942 = 1 << 1;
        const GFX950 = 1 << 2;
        /// gfx1100 to gfx1103.
        const GFX110X = 1 << 3;
        /// The other GPUs of gfx11.
        const GFX115X = 1 << 4;
        const GFX120X = 1 << 5;
        const GFX125X = 1 << 6;

        const FROM_GFX942 = Self::GFX942.bits() | Self::GFX950.bits();
        const CDNA = Self::GFX90A.bits() | Self::FROM_GFX942.bits();
        const GFX11 = Self::GFX110X.bits() | Self::GFX115X.bits();
        const RDNA = Self::GFX11.bits() | Self::GFX120X.bits();
    }
}

impl Family {
    /// Empty if the GPU's rules are not known.
    pub fn of(gpu: &Gpu) -> Self {
        match gpu.isa_version() {
            (9, 0, 10) => Self::GFX90A,
            (9, 4, _) => Self::GFX942,
            (9, 5, _) => Self::GFX950,
            (11, 0, _) => Self::GFX110X,
            (11, ..) => Self::GFX115X,
            (12, 0, _) => Self::GFX120X,
            (12, 5, _) => Self::GFX125X,
            _ => Self::empty(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Needed {
    Fixed(u8),
    /// By the producer.
    By(fn(&Instruction, &Options) -> u8),
}

#[derive(Clone, Copy)]
pub(super) enum Cure {
    SNop,
    VNop,
    Move,
    Insert(Fix),
    None,
}

pub(super) struct Row {
    pub rule: Rule,
    pub gpus: Family,
    pub producer: Kinds,
    pub watches: Part,
    pub consumer: Kinds,
    pub except: Kinds,
    pub touches: Part,
    /// The distance that a consumer needs, unless `needed_by` lowers it.
    pub reach: Needed,
    pub needed_by: Option<fn(&Pair<'_>, u8) -> u8>,
    /// `None` if no distance is enough.
    pub unit: Option<Unit>,
    pub ended_by: Kinds,
    /// Anything else ends it.
    pub kept_only_by: Kinds,
    pub ends_after_trans: bool,
    pub cure: Cure,
    lowered: Option<Severity>,
    /// Another severity, by the pair and the distance that it needs.
    pub exception: Option<fn(&Pair<'_>, u8) -> Option<Severity>>,
}

/// A rule in wait states, which `s_nop` cures.
const fn states(
    rule: Rule,
    gpus: Family,
    producer: (Kinds, Part),
    consumer: (Kinds, Part),
    reach: Needed,
) -> Row {
    Row {
        rule,
        gpus,
        producer: producer.0,
        watches: producer.1,
        consumer: consumer.0,
        except: Kinds::empty(),
        touches: consumer.1,
        reach,
        needed_by: None,
        unit: Some(Unit::WaitStates),
        ended_by: Kinds::empty(),
        kept_only_by: Kinds::ANY,
        ends_after_trans: false,
        cure: Cure::SNop,
        lowered: None,
        exception: None,
    }
}

/// A rule in VALU slots, which `v_nop` cures.
const fn slots(
    rule: Rule,
    gpus: Family,
    producer: (Kinds, Part),
    consumer: (Kinds, Part),
    reach: Needed,
) -> Row {
    Row {
        unit: Some(Unit::ValuSlots),
        cure: Cure::VNop,
        ..states(rule, gpus, producer, consumer, reach)
    }
}

/// A rule that holds at any distance, until one of `ended_by`.
const fn until(
    rule: Rule,
    gpus: Family,
    producer: (Kinds, Part),
    consumer: (Kinds, Part),
    ended_by: Kinds,
) -> Row {
    Row {
        unit: None,
        cure: Cure::None,
        ended_by,
        ..states(rule, gpus, producer, consumer, Needed::Fixed(1))
    }
}

impl Row {
    pub fn severity(&self) -> Severity {
        self.lowered.unwrap_or(self.rule.about().severity)
    }

    pub fn is_on_matrix_result(&self) -> bool {
        self.producer.intersects(Kinds::MATRIX.union(Kinds::XDL))
            && self.watches == Part::Named(Name::Dst)
    }

    const fn except(self, except: Kinds) -> Self {
        Self { except, ..self }
    }

    const fn by(self, needed: fn(&Pair<'_>, u8) -> u8) -> Self {
        Self { needed_by: Some(needed), ..self }
    }

    const fn unless(self, exception: fn(&Pair<'_>, u8) -> Option<Severity>) -> Self {
        Self { exception: Some(exception), ..self }
    }

    const fn lowered_to(self, severity: Severity) -> Self {
        Self { lowered: Some(severity), ..self }
    }

    const fn cured_by(self, fix: Fix) -> Self {
        Self { cure: Cure::Insert(fix), ..self }
    }
}

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = {
    use Family as F;
    use Kinds as K;
    use Needed::{By, Fixed};
    use Part::*;
    use Rule::*;
    const D: Part = Named(Name::Dst);
    const EXEC: Part = WriteOf(Register::EXEC);
    const VALU_OR_MEMORY: Kinds = K::VALU.union(K::MEMORY);
    const LANE_ACCESS: Kinds = K::READLANE.union(K::WRITELANE);
    &[
        slots(W1, F::GFX125X, (K::XDL, D), (K::XDL, Factors), By(k_plus_one)).unless(padded_as_fp4),
        slots(W2, F::GFX125X, (K::XDL, D), (K::VALU, Reads), By(k)).unless(padded_as_fp4),
        slots(W3, F::GFX125X, (K::XDL, D), (K::VALU, VectorWrites), By(k)).unless(padded_as_fp4),
        slots(W4, F::GFX125X, (K::XDL, Factors), (K::VALU, VectorWrites), By(k)).unless(padded_as_fp4),
        slots(W5, F::GFX125X, (K::XDL, Addend), (K::VALU, VectorWrites), By(k_if_apart)).unless(padded_as_fp4),
        slots(W6, F::GFX125X, (K::XDL, Scales), (K::VALU, VectorWrites), By(k)),
        slots(W6, F::GFX125X, (K::XDL, D), (K::XDL, Scales), By(k_plus_one)),
        slots(W7, F::GFX125X, (K::VALU_WMMA, D), (K::MATRIX, Factors), Fixed(1)),
        slots(W7, F::GFX125X, (K::XDL, D), (K::VALU_WMMA, Factors), Fixed(1)),
        slots(T1, F::GFX125X, (K::TRANS, D), (K::VECTOR, Reads), Fixed(1)).except(K::TRANS).unless(other_half),
        slots(T2, F::GFX125X, (K::TRANS, VectorReads), (K::VECTOR, VectorWrites), Fixed(1)).except(K::TRANS).unless(other_half_or_vopd),
        slots(T3, F::GFX125X, (K::TRANS, D), (K::TRANS, Reads), Fixed(1)),
        slots(T3, F::GFX125X, (K::TRANS, D), (K::VECTOR, Writes), Fixed(1)),
        slots(T3, F::GFX125X, (K::TRANS, Reads), (K::TRANS, Writes), Fixed(1)),
        Row {
            unit: Some(Unit::ValuSlotsWithoutNops),
            cure: Cure::Move,
            ..slots(P1, F::RDNA.union(F::GFX125X), (K::VALU, EXEC), (K::PERMLANE, Whole), Fixed(1))
        },
        states(P2, F::GFX125X, (K::PERM_PK16, Whole), (K::ANY, Whole), Fixed(1)).by(cannot_follow_perm).cured_by(Fix::VNop(1)),
        Row {
            unit: Some(Unit::SgprWrites),
            ended_by: K::DRAINS_SGPRS,
            ..states(S1, F::GFX125X, (K::WRITES_SGPR, WriteOf(SCRATCH_BASE_SGPRS)), (K::READS_SCRATCH_BASE, ScratchBase), Fixed(10))
        }.cured_by(Fix::SgprWait(SgprWaits::SA_SDST.union(SgprWaits::VA_SDST))),
        states(S3, F::GFX125X, (K::SETS_MODE, Whole), (K::SET_MSB, Whole), Fixed(1)),
        until(S5, F::GFX125X, (K::TENSOR, Whole), (K::TENSOR, Whole), K::DRAINS_TENSORS).cured_by(Fix::Wait(Counter::Tensor, MAX_TENSOR_COPIES)),
        until(B3, F::GFX125X, (K::REUSE_A, Named(Name::MatrixA)), (K::ANY, VectorWrites), K::MATRIX).except(K::MATRIX),
        until(B3, F::GFX125X, (K::REUSE_B, Named(Name::MatrixB)), (K::ANY, VectorWrites), K::MATRIX).except(K::MATRIX),
        until(B3, F::GFX125X, (K::REUSE_A, Named(Name::MatrixA)), (K::MATRIX, Whole), K::MATRIX).by(has_other_a),
        until(B3, F::GFX125X, (K::REUSE_B, Named(Name::MatrixB)), (K::MATRIX, Whole), K::MATRIX).by(has_other_b),

        states(M1, F::CDNA, (K::MATRIX, D), (K::VALU, Reads), By(mfma::result_read)).unless(mfma::nineteen_of_twenty),
        states(M2, F::CDNA, (K::MATRIX, D), (K::MEMORY, Reads), By(mfma::result_stored)).unless(mfma::nineteen_of_twenty),
        states(M3, F::CDNA, (K::MATRIX, D), (VALU_OR_MEMORY, VectorWrites), By(mfma::result_overwritten)).unless(mfma::nineteen_of_twenty),
        states(M4, F::CDNA, (K::MATRIX, Addend), (VALU_OR_MEMORY, VectorWrites), By(addend_unless_sparse)),
        states(M5, F::CDNA, (K::MATRIX, D), (K::MATRIX, FactorsAndScales), By(mfma::result_read)).unless(mfma::nineteen_of_twenty),
        states(M6, F::CDNA, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::result_read)).by(mfma::partly_as_addend),
        states(M6, F::CDNA, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::result_read)).by(mfma::as_addend_of_another_opcode).lowered_to(Severity::Note),
        states(M7, F::CDNA, (K::MATRIX, D), (K::MATRIX, Addend), By(mfma::chain_reach)).by(mfma::wholly_as_addend),
        states(M8, F::CDNA, (K::VALU, VectorWrites), (K::MATRIX, VectorReads), By(two_unless_dot)),
        states(M9, F::CDNA, (K::WRITES_SGPR, EXEC), (K::MATRIX, Whole), By(if_valu::<4>)),
        states(M10, F::CDNA, (K::F64_MFMA, Whole), (K::FMA_F64, Whole), Fixed(2)),
        Row { kept_only_by: K::F64_MFMA, ..states(M11, F::GFX90A, (K::VALU, VectorWrites), (K::VMEM.union(K::DS), VectorReads), Fixed(2)) }
            .by(unless_adjacent),
        states(V1, F::CDNA, (K::WRITES_SGPR, ScalarWrites), (K::VMEM, Reads), By(if_valu::<5>)),
        states(V2, F::CDNA, (K::VALU, VectorWrites), (K::DPP, VectorReads), Fixed(2)),
        states(V2, F::CDNA, (K::VALU, VectorWrites), (K::DPP, KeptLanes), Fixed(2)).lowered_to(Severity::Warning),
        states(V3, F::CDNA, (K::WRITES_SGPR, EXEC), (K::DPP, Whole), By(if_valu::<5>)),
        states(V4, F::CDNA, (K::WRITES_SGPR, WriteOf(Register::VCC)), (K::DIV_FMAS, Whole), By(if_valu::<4>)),
        states(V5, F::CDNA, (K::WRITES_SGPR, ScalarWrites), (LANE_ACCESS, Named(Name::Src1)), By(if_valu::<4>)),
        states(V6, F::CDNA, (K::SETREG, HardwareRegister), (K::GETREG.union(K::SETREG), HardwareRegister), Fixed(2)),
        states(V7, F::CDNA, (K::SALU, WriteOf(Register::M0)), (K::READS_M0, Whole), Fixed(1)),
        states(V8, F::CDNA, (K::WIDE_STORE, WideData), (K::VALU, VectorWrites), By(wide_store)).unless(has_sgpr_offset),
        states(V9, F::CDNA, (K::DOT, VectorWrites), (VALU_OR_MEMORY, ReadsOrWrites), Fixed(3)).by(unless_dot_chain),
        states(V9, F::CDNA, (K::DOT, VectorWrites), (K::MATRIX, VectorReads), Fixed(3)).lowered_to(Severity::Warning),
        states(V10, F::FROM_GFX942, (K::TRANS, VectorWrites), (K::VALU, VectorReads), Fixed(1)).except(K::TRANS),
        states(V11, F::FROM_GFX942, (K::PARTIAL_WRITE, VectorWrites), (K::VALU, ReadsOrWrites), Fixed(1)),
        states(V11, F::FROM_GFX942, (K::PACKED_WRITE, VectorWrites), (K::VALU, ReadsOrWrites), Fixed(1)).lowered_to(Severity::Note),
        states(V12, F::FROM_GFX942, (K::WRITES_SGPR, ScalarWrites), (K::VALU, Reads), By(if_valu::<2>)),
        states(V13, F::FROM_GFX942, (K::VALU, VectorWrites), (K::READLANE, VectorReads), Fixed(1)),
        states(V14, F::FROM_GFX942, (K::WRITES_SGPR, EXEC), (LANE_ACCESS, Whole), By(if_valu::<4>)),
        states(V15, F::GFX950, (K::VALU, VectorWrites), (K::PERMLANE_SWAP, VectorReads), Fixed(2)),
        states(V15, F::GFX950, (K::WRITES_SGPR, EXEC), (K::PERMLANE_SWAP, Whole), By(if_valu::<4>)),

        slots(R1, F::RDNA, (K::MATRIX, D), (K::MATRIX, Factors), Fixed(1)),
        Row {
            ended_by: K::MEMORY.union(K::DRAINS_VA_VDST),
            ends_after_trans: true,
            ..slots(R2, F::GFX110X, (K::TRANS, VectorWrites), (K::VECTOR, VectorReads), Fixed(6))
        }.cured_by(Fix::Wait(Counter::VaVdst, 0)).unless(other_half),
    ]
};

fn k(producer: &Instruction, options: &Options) -> u8 {
    options
        .form(producer)
        .map_or(0, |form| if options.is_a0 { form.hazard_slots_a0 } else { form.hazard_slots })
}

fn k_plus_one(producer: &Instruction, options: &Options) -> u8 {
    k(producer, options) + 1
}

/// Where C is the result, W3 says the same.
fn k_if_apart(producer: &Instruction, options: &Options) -> u8 {
    let is_apart = !producer.is(Flags::SWMMAC)
        && producer.register(Name::Accumulator) != producer.register(Name::Dst);
    if is_apart { k(producer, options) } else { 0 }
}

/// On gfx1251, LLVM halves K if A is FP4, although both A and B must be.
fn padded_as_fp4(pair: &Pair<'_>, needed: u8) -> Option<Severity> {
    const FP4: u16 = 4;
    let modifiers = &pair.producer.modifiers;
    let is_mixed = modifiers[Modifier::MatrixAFmt] == FP4 && modifiers[Modifier::MatrixBFmt] != FP4;
    (is_mixed && needed >= 16 && pair.found + 8 >= needed).then_some(Severity::Warning)
}

/// LLVM takes the two halves of a VGPR for different registers.
fn other_half(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    let is_same = |(other, _): (Register, _)| Span::of(other).overlaps(Span::of(pair.register));
    (!pair.consumer.accesses().any(is_same)).then_some(Severity::Note)
}

fn other_half_or_vopd(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    if pair.consumer.dual.is_some() {
        return Some(Severity::Warning);
    }
    (!Span::of(pair.touched).overlaps(Span::of(pair.register))).then_some(Severity::Note)
}

fn cannot_follow_perm(pair: &Pair<'_>, reach: u8) -> u8 {
    let (next, cycles) = (pair.consumer, crate::timeline::gfx1250_unit_cycles(pair.consumer));
    let is_vector = next.mnemonic().starts_with("v_") && !next.mnemonic().starts_with("v_s_");
    let is_quick = next.opcode.is_matrix() || cycles <= 1 + u8::from(next.is(Flags::TRANS));
    if is_vector && is_quick { 0 } else { reach }
}

fn has_other_a(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.consumer.register(Name::MatrixA) == Some(pair.register) { 0 } else { reach }
}

fn has_other_b(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.consumer.register(Name::MatrixB) == Some(pair.register) { 0 } else { reach }
}

fn addend_unless_sparse(producer: &Instruction, options: &Options) -> u8 {
    if producer.mnemonic().starts_with("v_smfmac") {
        0
    } else {
        mfma::addend_overwritten(producer, options)
    }
}

fn two_unless_dot(producer: &Instruction, _: &Options) -> u8 {
    if producer.is(Flags::DOT) { 0 } else { 2 }
}

fn if_valu<const WAIT_STATES: u8>(producer: &Instruction, _: &Options) -> u8 {
    if producer.is(Flags::VALU) { WAIT_STATES } else { 0 }
}

fn unless_adjacent(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.found == 0 { 0 } else { reach }
}

fn is_buffer_with_sgpr_offset(store: &Instruction) -> bool {
    let offset = store.operands.last().and_then(|operand| operand.register());
    store.is(Flags::MUBUF | Flags::MTBUF)
        && offset.is_some_and(|offset| offset.count == 1 && offset.file != File::Vgpr)
}

fn wide_store(store: &Instruction, options: &Options) -> u8 {
    1 + u8::from(options.family() != Family::GFX90A) - u8::from(is_buffer_with_sgpr_offset(store))
}

fn has_sgpr_offset(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    is_buffer_with_sgpr_offset(pair.producer).then_some(Severity::Warning)
}

/// The same opcode may add to the result, or overwrite it.
fn unless_dot_chain(pair: &Pair<'_>, reach: u8) -> u8 {
    let is_factor =
        |name| pair.consumer.register(name).is_some_and(|factor| factor.overlaps(pair.register));
    let is_chain = pair.consumer.opcode.stem() == pair.producer.opcode.stem()
        && !is_factor(Name::Src0)
        && !is_factor(Name::Src1);
    if is_chain { 0 } else { reach }
}

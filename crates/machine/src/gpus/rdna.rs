//! RDNA3 and RDNA4: gfx11, gfx1200 and gfx1201.

use gfxlens_isa::Name::{Dst, Src2};
use gfxlens_isa::{Modifier, Register, cache_policy};

use super::{UNKNOWN, rdna_timing};
use crate::counters::{Counter, Scheme};
use crate::effects::{Described, immediate};
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{
    Breach, Cure, LoneRule, Pair, Severity, Singled, SpacingRule, Surroundings, lone, other_half,
    slots, until,
};
use crate::kinds::Kinds as K;
use crate::machine::{Family, Machine};
use crate::matrix::{Row, row};
use crate::memory::Direction;
use crate::op::Op;
use crate::queue::Queue;

pub(super) const GFX110X: Family = Family {
    name: "RDNA3",
    has_member: |version| matches!(version, (11, 0, _)),
    spacing: Some(&[SPACING, &[TRANS_USE, VOPD_INTERLOCK]]),
    lone_rules: &[DEALLOC, lone(Mad64Overlap, K::SINGLED_OUT, overwrites_own_source)],
    matrix: &[RDNA3],
    ..GFX115X
};

pub(super) const GFX115X: Family = Family {
    name: "RDNA3.5",
    has_member: |version| matches!(version, (11, 5, _)),
    counters: Scheme::Gfx11,
    covers_counters: true,
    spacing: Some(&[SPACING, &[VOPD_INTERLOCK]]),
    lone_rules: &[DEALLOC],
    other_rules: &[MaskRewritten, PartialForwarding, ClauseExtent],
    matrix: &[RDNA3_5],
    timing: Some(&rdna_timing::RDNA3),
    ..UNKNOWN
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
    covers_counters: true,
    spacing: Some(&[SPACING, SYSTEM_STORE]),
    lone_rules: &[DEALLOC],
    other_rules: &[SgprRewritten, ClauseExtent],
    matrix: &[RDNA4],
    timing: Some(&rdna_timing::RDNA4),
    ..UNKNOWN
};

pub(super) const SPACING: &[SpacingRule] = &[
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

/// llvm/llvm-project#220348 gives no distance. This one is assumed: the most that `s_delay_alu` can name.
const VOPD_INTERLOCK: SpacingRule = slots(
    VopdInterlock,
    (K::VECTOR, VectorWrites),
    (K::PAIR_OF_ONE_PARITY, SourcesOfOneParity),
    Fixed(4),
)
.ended_by(K::MEMORY.union(K::DRAINS_VA_VDST))
.cured_by(Cure::Wait(Counter::VaVdst, 0));

const SYSTEM_STORE: &[SpacingRule] = &[
    before_system_store::<{ Counter::Load as usize }>(),
    before_system_store::<{ Counter::Store as usize }>(),
    before_system_store::<{ Counter::Km as usize }>(),
];

const DEALLOC: LoneRule = lone(DeallocWithoutNop, K::MESSAGE, frees_vgprs_without_nop);

/// How far to look for a use of a result.
const MAX_INSTRUCTIONS_TO_USE: usize = 256;

/// `MSG_DEALLOC_VGPRS`.
const DEALLOC_VGPRS: u16 = 3;

/// From LLVM's `insertWaitsBeforeSystemScopeStore`.
const fn before_system_store<const COUNTER: usize>() -> SpacingRule {
    until(SystemStoreWait, (K::VMEM.union(K::SMEM), Whole), (K::VMEM, Whole), K::empty())
        .reaching(By(one_if_counted_in::<COUNTER>))
        .by(if_system_store)
        .ended_if(|wait, machine| machine.drains(wait, Counter::ALL[COUNTER]))
        .cured_by(Cure::Wait(Counter::ALL[COUNTER], 0))
}

fn one_if_counted_in<const COUNTER: usize>(access: Described<'_>, _: &Machine) -> u8 {
    access.events.completions().any(|queue| queue.counter() == Some(Counter::ALL[COUNTER])).into()
}

fn if_system_store(pair: &Pair<'_>, reach: u8) -> u8 {
    let scope = pair.consumer.instruction.modifiers[Modifier::CachePolicy] & cache_policy::SCOPE;
    let stores = pair.consumer.op.memory().is_some_and(|each| each.direction == Direction::Store);
    if stores && scope == cache_policy::SCOPE { reach } else { 0 }
}

fn frees_vgprs_without_nop(message: Described<'_>, around: &Surroundings<'_>) -> Option<Breach> {
    let is_bare = immediate(message.instruction) == DEALLOC_VGPRS
        && !(around.previous)().is_some_and(|previous| previous.op == Op::SNop);
    is_bare.then(|| Breach { cure: Some(Cure::SNop(1)), ..Breach::default() })
}

fn overwrites_own_source(mad: Described<'_>, around: &Surroundings<'_>) -> Option<Breach> {
    let result = mad.instruction.register(Dst).filter(|_| Singled::Mad64.is(mad))?;
    if let Some(shared) = low_sources(mad).find(|source| source.overlaps(result)) {
        return Some(Breach::of(shared));
    }
    // For a 32-bit product, LLVM leaves the high half of the addend undefined, and may put anything there.
    let addend = mad.instruction.register(Src2).filter(|addend| addend.overlaps(result))?;
    let high = Register::new(result.file, result.first + 1, 1);
    let mut later = (1..=MAX_INSTRUCTIONS_TO_USE).map_while(around.following);
    let is_used = later.find_map(|next| {
        let reads = low_sources(next).any(|source| source.overlaps(high));
        (reads || next.instruction.writes(high)).then_some(reads)
    });
    let severity = (is_used != Some(true)).then_some(Severity::Note);
    Some(Breach { severity, ..Breach::of(addend) })
}

/// What an instruction reads, but for the high half of the addend of a 64-bit multiply-add.
fn low_sources(described: Described<'_>) -> impl Iterator<Item = Register> {
    let is_mad = described.kinds.contains(K::SINGLED_OUT) && Singled::Mad64.is(described);
    let read = described.instruction.operands.iter().filter(|operand| operand.access.reads());
    read.filter_map(move |operand| {
        let source = operand.register()?;
        Some(if is_mad && operand.name == Src2 { Register { count: 1, ..source } } else { source })
    })
}

// From AMD's matrix instruction calculator. These WMMAs occupy the VALU.
const RDNA3: &[Row] = &[row(&["v_wmma_*_iu4"], 16, ""), row(&["v_wmma_*"], 32, "")];
const RDNA4: &[Row] = &[row(&["v_*f16"], 16, ""), row(&["v_*"], 8, "")];

/// Busy cycles of a gfx1151, measured by hisamiii/yet-another-halo-engine.
const RDNA3_5: &[Row] = &[row(&["v_wmma_*_iu4"], 17, ""), row(&["v_wmma_*"], 34, "")];

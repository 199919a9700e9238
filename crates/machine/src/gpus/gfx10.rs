//! RDNA1 and RDNA2. The rules are from LLVM's `GCNHazardRecognizer.cpp` and the errata in its `AMDGPU.td`.

use gfxlens_isa::Name::{CarryOut, Dst, Immediate, ScalarAddress, Target};
use gfxlens_isa::{Flags, Register};

use super::rdna::PERMLANE_AFTER_CMPX;
use super::{UNKNOWN, rdna_timing};
use crate::counters::{AluWait, Counter, Scheme};
use crate::effects::{Described, immediate};
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{
    Breach, Cure, Pair, Severity, Singled, SpacingRule, Surroundings, lone, states, until,
};
use crate::kinds::Kinds as K;
use crate::machine::{Family, Machine};
use crate::memory::Path;
use crate::op::{Op, Wait};

pub(super) const GFX101X: Family = Family {
    name: "RDNA1",
    has_member: |version| matches!(version, (10, 1, _)),
    spacing: Some(&[RDNA1_SPACING, &[DENORM_AFTER_ATOMIC, PERMLANE_AFTER_CMPX]]),
    lone_rules: &[
        lone(BranchOffset3f, K::BRANCH, has_offset_3f),
        lone(InstPrefetch, K::SINGLED_OUT, prefetches),
        lone(FlatOffset, K::VMEM, is_flat_with_offset),
    ],
    soft_clauses: &[(SoftClause, K::SMEM)],
    // Not B2: LLVM puts the waits for these rules inside its clauses.
    other_rules: &[],
    ..GFX103X
};

pub(super) const GFX103X: Family = Family {
    name: "RDNA2",
    has_member: |version| matches!(version, (10, 3, _)),
    counters: Scheme::Gfx10,
    covers_counters: true,
    spacing: Some(&[&[DENORM_AFTER_ATOMIC]]),
    other_rules: &[ClauseExtent],
    timing: Some(&rdna_timing::RDNA2),
    ..UNKNOWN
};

const ACCESS: K = K::VMEM.union(K::DS);
const NO_VALU: K = ACCESS.union(K::SALU).union(K::SMEM).union(K::EXPORT);

/// An image instruction with non-sequential addresses is this long from its sixth address on.
const LONG_NSA_BYTES: u8 = 16;

#[rustfmt::skip]
const RDNA1_SPACING: &[SpacingRule] = &[
    until(VmemSgprOverwritten, (ACCESS, ScalarReads), (K::WRITES_SGPR.union(K::SMEM), NamedScalarWrites), K::VECTOR)
        .except(K::VECTOR)
        .ended_if(has_read_sources)
        .excused_by_completion()
        .cured_by(Cure::Wait(Counter::VmVsrc, 0)),
    until(SmemSgprOverwritten, (K::SMEM, Reads), (K::VALU_WRITES_SGPR, ScalarWrites), K::empty())
        .ended_if(breaks_scalar_chain)
        .cured_by(Cure::ScalarMove),
    until(ExecOverwritten, (NO_VALU, ReadOf(Register::EXEC)), (K::VALU_WRITES_SGPR, WriteOf(Register::EXEC)), K::VALU_WRITES_SGPR)
        .ended_if(has_read_exec)
        .cured_by(Cure::SgprWait(AluWait::SA_SDST)),
    across_branch(K::DS, K::VMEM),
    across_branch(K::VMEM, K::DS),
    until(ScalarStoreThenLoad, (K::SMEM, Named(ScalarAddress)), (K::SMEM, Named(ScalarAddress)), K::empty())
        .reaching(By(one_if_store))
        .by(if_load)
        .ended_if(|wait, machine| machine.drains(wait, Counter::Ds))
        .cured_by(Cure::Wait(Counter::Ds, 0)),
    states(BufferAfterNsa, (K::VMEM, Whole), (K::VMEM, Whole), By(one_if_long_nsa)).by(if_buffer_with_low_offset),
];

const DENORM_AFTER_ATOMIC: SpacingRule =
    states(DenormAfterAtomic, (K::ATOMIC, Whole), (K::SINGLED_OUT, Whole), Fixed(3))
        .by(if_float_then_denorm_mode)
        .ended_by(K::VECTOR)
        .ended_if(|next, _| matches!(next.op, Op::Wait(wait) if wait != Wait::Alu));

const fn across_branch(first: K, second: K) -> SpacingRule {
    until(LdsBranchVmem, (first, Whole), (second, Whole), ACCESS)
        .only_across(K::BRANCH)
        .ended_if(|wait, machine| machine.drains(wait, Counter::Store))
        .unless(has_flat)
        .cured_by(Cure::Wait(Counter::Store, 0))
}

fn has_read_sources(wait: Described<'_>, machine: &Machine) -> bool {
    (wait.op == Op::Wait(Wait::Fields) && immediate(wait.instruction) == 0)
        || machine.drains(wait, Counter::VmVsrc)
}

/// An SOPP instruction has at most its immediate. So has `s_version`, which does not serve either.
fn breaks_scalar_chain(next: Described<'_>, machine: &Machine) -> bool {
    if matches!(next.op, Op::Wait(_)) {
        return machine.drains(next, Counter::Ds);
    }
    let mut names = next.instruction.operands.iter().map(|operand| operand.name);
    next.kinds.contains(K::SALU) && names.any(|name| !matches!(name, Immediate | Target))
}

/// A scalar result that goes to `null` serves as well as any.
fn has_read_exec(next: Described<'_>, _: &Machine) -> bool {
    let has_no_vgpr = |name| {
        next.instruction.operand(name).is_some() && next.instruction.register(name).is_none()
    };
    (next.kinds.contains(K::VALU) && (has_no_vgpr(Dst) || has_no_vgpr(CarryOut)))
        || AluWait::of(next).contains(AluWait::SA_SDST)
}

fn is_flat(described: Described<'_>) -> bool {
    described.op.memory().is_some_and(|access| access.path == Path::Flat)
}

fn has_flat(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    (is_flat(pair.producer) || is_flat(pair.consumer)).then_some(Severity::Warning)
}

fn one_if_store(access: Described<'_>, _: &Machine) -> u8 {
    access.instruction.is(Flags::STORE).into()
}

fn if_load(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.consumer.instruction.is(Flags::LOAD) { reach } else { 0 }
}

fn one_if_long_nsa(access: Described<'_>, _: &Machine) -> u8 {
    (access.instruction.is(Flags::MIMG) && access.instruction.size_bytes >= LONG_NSA_BYTES).into()
}

fn if_buffer_with_low_offset(pair: &Pair<'_>, reach: u8) -> u8 {
    let access = pair.consumer.instruction;
    let applies =
        access.is(Flags::MUBUF | Flags::MTBUF) && access.modifiers.offset_bytes & 0b110 != 0;
    if applies { reach } else { 0 }
}

fn if_float_then_denorm_mode(pair: &Pair<'_>, reach: u8) -> u8 {
    let is_float = pair.producer.instruction.mnemonic().contains("_atomic_f");
    if is_float && Singled::DenormMode.is(pair.consumer) { reach } else { 0 }
}

fn has_offset_3f(branch: Described<'_>, _: &Surroundings<'_>) -> Option<Breach> {
    (branch.instruction.integer(Target) == Some(0x3f)).then(Breach::default)
}

fn prefetches(described: Described<'_>, _: &Surroundings<'_>) -> Option<Breach> {
    Singled::InstPrefetch.is(described).then(Breach::default)
}

fn is_flat_with_offset(access: Described<'_>, _: &Surroundings<'_>) -> Option<Breach> {
    (is_flat(access) && access.instruction.modifiers.offset_bytes != 0).then(Breach::default)
}

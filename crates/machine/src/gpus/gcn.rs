//! gfx8 and gfx9 without matrix units, and the rules that all later members of gfx9 keep.
//!
//! The distances are those of section 4.5 of AMD's CDNA guides, and of LLVM's `GCNHazardRecognizer.cpp`.

use gfxlens_isa::Name::{ScalarOffset, Src0, Src1};
use gfxlens_isa::{Flags, Modifier, Register};

use super::{UNKNOWN, cdna_timing};
use crate::counters::Scheme;
use crate::effects::Described;
use crate::hazards::Needed::{By, Fixed};
use crate::hazards::Operands::*;
use crate::hazards::Rule::*;
use crate::hazards::{Cure, Operands, Pair, Severity, Singled, SpacingRule, states, until};
use crate::hwreg::{self, Write};
use crate::kinds::Kinds as K;
use crate::machine::{Family, Machine};
use crate::memory::{Direction, Path};
use crate::op::{Branch, Op};

pub(super) const GFX8: Family = Family {
    name: "gfx8",
    has_member: |version| matches!(version, (8, _, _)),
    counters: Scheme::Gfx8,
    covers_counters: true,
    spacing: Some(&[SPACING, &[M0_READ.by(if_message_or_gds), WIDE_STORE]]),
    soft_clauses: &[(SoftClause, K::SMEM), (SoftClause, K::VMEM)],
    ..UNKNOWN
};

pub(super) const GFX9: Family = Family {
    name: "gfx9",
    has_member: |version| matches!(version, (9, 0, stepping) if !matches!(stepping, 8 | 10)),
    counters: Scheme::Gfx9,
    spacing: Some(&[SPACING, &[M0_READ, WIDE_STORE]]),
    timing: Some(&cdna_timing::GCN),
    ..GFX8
};

pub(super) const EXEC: Operands = WriteOf(Register::EXEC);
pub(super) const LANE_ACCESS: K = K::READLANE.union(K::WRITELANE);
const VCC: Operands = WriteOf(Register::VCC);

#[rustfmt::skip]
pub(super) const SPACING: &[SpacingRule] = &[
    states(SgprToVmem, (K::VALU_WRITES_SGPR, ScalarWrites), (K::VMEM, Reads), Fixed(5)),
    states(DppSourceWritten, (K::VALU, VectorWrites), (K::DPP, VectorReads), Fixed(2)).excused(is_not_moved),
    states(DppSourceWritten, (K::VALU, VectorWrites), (K::DPP, KeptLanes), Fixed(2)).lowered_to(Severity::Warning),
    states(DppAfterExec, (K::VALU_WRITES_SGPR, EXEC), (K::DPP, Whole), Fixed(5)),
    states(DivFmasAfterVcc, (K::VALU_WRITES_SGPR, VCC), (K::DIV_FMAS, Whole), Fixed(4)),
    states(LaneSelectWritten, (K::VALU_WRITES_SGPR, ScalarWrites), (LANE_ACCESS, Named(Src1)), Fixed(4)),
    states(HwregAfterSetreg, (K::SETREG, HardwareRegister), (K::GETREG.union(K::SETREG), HardwareRegister), Fixed(2)),
    until(StaleVccz, (K::WRITES_VCC_HALF, VCC), (K::BRANCH, Whole), K::empty()).by(if_on_vcc).ended_if(writes_all_of_vcc).cured_by(Cure::RewriteVcc),
    states(ZeroFlagAsData, (K::VALU_WRITES_SGPR, ScalarWrites), (K::READS_ZERO_FLAG, ZeroFlags), Fixed(5)).except(K::SALU),
    states(VskipWritten, (K::SETS_MODE, Whole), (K::VECTOR.union(K::MEMORY), Whole), By(two_if_over_vskip)).unless(clears_it_among_others),
    states(VskipWritten, (K::SINGLED_OUT, Whole), (K::GETREG, Whole), Fixed(2)).by(if_vskip_is_read_back),
    states(RfeAfterTrapsts, (K::SETREG, Whole), (K::SINGLED_OUT, Whole), Fixed(1)).by(if_trapsts_then_return),
];

pub(super) const M0_READ: SpacingRule =
    states(M0Read, (K::SALU, WriteOf(Register::M0)), (K::READS_M0, Whole), Fixed(1))
        .excused(is_buffer_load);

/// Before gfx942.
pub(super) const WIDE_STORE: SpacingRule =
    states(WideStoreData, (K::WIDE_STORE, WideData), (K::VALU, VectorWrites), By(wide_store::<1>));

/// DPP moves only the first source between lanes, and Mesa's ACO pads only for that.
fn is_not_moved(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    (!pair.is_read_as(|name| name == Src0)).then_some(Severity::Warning)
}

/// The guides list the global and scratch loads to LDS, but not these.
fn is_buffer_load(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    let access = pair.consumer.op.memory()?;
    (access.path == Path::Buffer && access.direction == Direction::ToLds)
        .then_some(Severity::Warning)
}

fn if_message_or_gds(pair: &Pair<'_>, reach: u8) -> u8 {
    let reader = pair.consumer.instruction;
    let is_gds = reader.is(Flags::GWS) || reader.modifiers[Modifier::Gds] != 0;
    if is_gds || (reader.is(Flags::SALU) && !reader.is(Flags::INDEXED)) { reach } else { 0 }
}

fn if_on_vcc(pair: &Pair<'_>, reach: u8) -> u8 {
    if matches!(pair.consumer.op, Op::Branch(Branch::IfVcc(_))) { reach } else { 0 }
}

fn writes_all_of_vcc(described: Described<'_>, _: &Machine) -> bool {
    let mut accesses = described.instruction.accesses();
    accesses.any(|(register, access)| access.writes() && register == Register::VCC)
}

fn two_if_over_vskip(setreg: Described<'_>, _: &Machine) -> u8 {
    let covers = |write: Write| write.mask & hwreg::VSKIP_BIT != 0;
    if Write::of(setreg.instruction).is_some_and(covers) { 2 } else { 0 }
}

/// That changes the bit only in code which has set it.
fn clears_it_among_others(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    let write = Write::of(pair.producer.instruction)?;
    (write.mask != hwreg::VSKIP_BIT && !write.may_set(hwreg::MODE, hwreg::VSKIP_BIT))
        .then_some(Severity::Warning)
}

fn if_vskip_is_read_back(pair: &Pair<'_>, reach: u8) -> u8 {
    let reads_mode = hwreg::id(pair.consumer.instruction) == Some(hwreg::MODE);
    if reads_mode && Singled::SetVskip.is(pair.producer) { reach } else { 0 }
}

fn if_trapsts_then_return(pair: &Pair<'_>, reach: u8) -> u8 {
    let writes_trapsts = hwreg::id(pair.producer.instruction) == Some(hwreg::TRAPSTS);
    if writes_trapsts && Singled::ReturnFromTrap.is(pair.consumer) { reach } else { 0 }
}

pub(super) fn is_buffer_with_sgpr_offset(store: Described<'_>) -> bool {
    store.instruction.is(Flags::MUBUF | Flags::MTBUF)
        && store.instruction.register(ScalarOffset).is_some()
}

pub(super) fn wide_store<const WAIT_STATES: u8>(store: Described<'_>, _: &Machine) -> u8 {
    WAIT_STATES - u8::from(is_buffer_with_sgpr_offset(store))
}

pub(super) fn unless_adjacent(pair: &Pair<'_>, reach: u8) -> u8 {
    if pair.found == 0 { 0 } else { reach }
}

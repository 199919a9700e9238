//! One kernel's record in words: as facts, and as the cells of a row.

use gfxlens_target::{AgprFile, Limiter, Limiters, llvm};

use super::text::{or_unknown, plural};
use super::{Facts, occupancy};
use crate::{KernelRecord, SizeSource};

/// A kernel that gains waves by freeing at most this many registers is near a step.
pub(crate) const NEAR_REGISTERS: u32 = 4;

pub(crate) fn facts(record: &KernelRecord) -> Facts {
    let bundle =
        if record.bundle > 0 { format!(", bundle {}", record.bundle) } else { String::new() };
    let mut facts = occupancy(record);
    facts.extend(super::facts([
        ("launch", Some(launch(record))),
        ("measured", super::launches::measured(record)),
        ("registers", Some(registers(record))),
        ("reserved", occupancy::reserved(record).map(|reserved| format!("{reserved}, for tools"))),
        ("memory", Some(memory(record))),
        ("Triton", record.num_warps.map(|_| triton_settings(record))),
        ("tiles", record.triton_tiles.clone()),
        ("target", Some(target(record))),
        ("in", Some(format!("{}{bundle}", record.origin()))),
    ]));
    facts
}

fn occupancy(record: &KernelRecord) -> Facts {
    let Some((unit, limited_by)) = record.unit().zip(record.limited_by) else {
        return vec![("occupancy", "unknown".into())];
    };
    let used = record.used();
    let cuts = [record.cut_vgprs, record.cut_sgprs, record.cut_lds_bytes];
    let step =
        occupancy::next_step(record.next_waves_per_simd, used, cuts, record.next_waves_per_eu);
    let runner_up =
        occupancy::runner_up(unit, used).filter(|_| !limited_by.contains(Limiter::Requested));
    let room = [record.headroom_vgprs, record.headroom_sgprs, record.headroom_lds_bytes];
    let compiled = record.requested().with_lds_bytes(record.lds_bytes_requested.unwrap_or(0));
    let llvm_waves = llvm::Model::new(unit).waves_per_simd(compiled);
    let difference = (Some(f64::from(llvm_waves)) != record.waves_per_simd).then(|| {
        let why = crate::occupancy::llvm_difference(unit, compiled)
            .unwrap_or("it cannot see dynamic LDS");
        format!("says {llvm_waves} at this size: {why}")
    });
    super::facts([
        ("occupancy", Some(occupancy::verdict(unit, record.requested(), limited_by))),
        ("next step", Some(step)),
        ("next limit", runner_up),
        ("headroom", occupancy::headroom(room)),
        ("spills", super::spills::cause(record)),
        ("note", occupancy::agpr_note(unit, record.agprs)),
        ("LLVM 24", difference),
    ])
}

fn triton_settings(record: &KernelRecord) -> String {
    super::variants::options(record).collect::<Vec<_>>().join(", ")
}

fn launch(record: &KernelRecord) -> String {
    let source = match record.workgroup_size_source {
        SizeSource::Required => "as the kernel requires",
        SizeSource::Triton => "from Triton's JSON",
        SizeSource::Given => "as given",
        SizeSource::Maximum => "assumed: the kernel's maximum",
        SizeSource::Default => "assumed",
        SizeSource::Measured => "from the trace",
        SizeSource::Fitting => {
            &format!("assumed: the most that fit; {} do not", record.stated_size().0)
        }
    };
    let lds = record
        .dynamic_lds_bytes
        .map_or("dynamic LDS unknown".into(), |bytes| format!("{bytes} B of dynamic LDS"));
    format!("{} work-items ({source}), {lds}", record.workgroup_size)
}

fn registers(record: &KernelRecord) -> String {
    let count = |used: Option<u32>, noun, requested: Option<u32>| {
        let allocated = requested.map(|count| format!(" ({count} allocated)"));
        format!("{} {noun}{}", or_unknown(used), allocated.unwrap_or_default())
    };
    let agprs =
        record.agprs.filter(|&agprs| agprs > 0).map(|agprs| format!(" including {agprs} AGPRs"));
    format!(
        "{}{}, {}; spills: {} VGPR, {} SGPR",
        count(record.vgprs, "VGPRs", record.vgprs_requested),
        agprs.unwrap_or_default(),
        count(record.sgprs, "SGPRs", record.sgprs_requested),
        or_unknown(record.vgpr_spills),
        or_unknown(record.sgpr_spills),
    )
}

fn memory(record: &KernelRecord) -> String {
    let lds = or_unknown(record.lds_bytes_requested.or(record.lds_bytes));
    let stack = if record.dynamic_stack == Some(true) { ", and a dynamic stack" } else { "" };
    format!(
        "{lds} B of static LDS, {} B of scratch per work-item{stack}",
        or_unknown(scratch_bytes(record))
    )
}

fn target(record: &KernelRecord) -> String {
    let mut parts = vec![record.target.to_string()];
    let member = record.modelled_gpu.filter(|gpu| !record.target.starts_with(gpu.name()));
    parts.extend(member.map(|gpu| format!("figures for {gpu}")));
    parts.extend(
        record.wave_size_requested.or(record.wave_size).map(|lanes| format!("wave{lanes}")),
    );
    parts.extend(record.cu_mode.map(|cu_mode| if cu_mode { "CU mode" } else { "WGP mode" }.into()));
    parts.join(", ")
}

pub(crate) fn limit(limiters: Limiters) -> String {
    let name = |limiter| match limiter {
        Limiter::Vgprs => "VGPR",
        Limiter::Sgprs => "SGPR",
        Limiter::Lds => "LDS",
        other => other.name(),
    };
    // Where no cut helps, the resources that happen to tie are of no interest.
    let ceiling =
        limiters.iter().find(|limiter| matches!(limiter, Limiter::Slots | Limiter::Barriers));
    ceiling.map_or_else(
        || limiters.iter().map(name).collect::<Vec<_>>().join(","),
        |only| name(only).into(),
    )
}

/// The metadata's count, unless it leaves out registers that are in use.
pub(crate) fn stated_vgprs(record: &KernelRecord) -> Option<u32> {
    record.vgprs.filter(|&stated| stated >= record.used().vgprs)
}

/// `256+2` for a total of 258 with 2 AGPRs; in brackets if only the descriptor is known.
pub(crate) fn vgprs(record: &KernelRecord) -> String {
    let is_unified = record.modelled_gpu.is_some_and(|gpu| gpu.agpr_file() == AgprFile::Unified);
    match (stated_vgprs(record), record.agprs) {
        (Some(total), Some(agprs @ 1..)) if is_unified && agprs <= total => {
            format!("{}+{agprs}", total - agprs)
        }
        (Some(total), _) => total.to_string(),
        (None, _) => or_unknown(record.vgprs_requested.map(|count| format!("[{count}]"))),
    }
}

pub(crate) fn next_step(record: &KernelRecord) -> String {
    let Some(waves) = record.next_waves_per_simd else {
        let cannot_launch = record.workgroups_per_unit == Some(0);
        return record
            .limited_by
            .map_or("?", |_| if cannot_launch { "cannot launch" } else { "-" })
            .into();
    };
    let positive = |cut: Option<u32>| cut.filter(|&cut| cut > 0);
    let changes = [
        positive(record.cut_vgprs).map(|cut| format!("-{}", plural(cut, "VGPR"))),
        positive(record.cut_sgprs).map(|cut| format!("-{}", plural(cut, "SGPR"))),
        positive(record.cut_lds_bytes).map(|cut| format!("-{cut} B LDS")),
        record.next_waves_per_eu.map(|waves| format!("waves_per_eu={waves}")),
    ];
    let prefix = if record.workgroups_per_unit == Some(0) { "cannot launch; " } else { "" };
    format!("{prefix}{waves} with {}", changes.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// VGPR spills, then SGPR spills, which only go to lanes of a VGPR.
pub(crate) fn spills(record: &KernelRecord) -> (u32, u32) {
    (record.vgpr_spills.unwrap_or(0), record.sgpr_spills.unwrap_or(0))
}

pub(crate) fn scratch_bytes(record: &KernelRecord) -> Option<u32> {
    record.scratch_bytes_requested.or(record.scratch_bytes)
}

pub(crate) fn is_within(record: &KernelRecord, registers: u32) -> bool {
    record.registers_to_next_step().is_some_and(|needed| needed <= registers)
}

pub(crate) const LOWERED_BY_TRITON_LDS: &str =
    "* Lowered by the dynamic LDS in Triton's JSON, which the compiler's own figure leaves out.";

pub(crate) fn is_lowered_by_triton_lds(record: &KernelRecord) -> bool {
    let without = record.requested().with_lds_bytes(record.lds_bytes_requested.unwrap_or(0));
    let fitting = record.unit().map(|unit| unit.occupancy(without).workgroups_per_unit);
    record.num_warps.is_some() && fitting > record.workgroups_per_unit
}

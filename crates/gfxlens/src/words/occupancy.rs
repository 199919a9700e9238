//! Occupancy in words, for `scan` and `occupancy` alike.

use gfxlens_target::{AgprFile, Limiter, Limiters, Resources, Unit};

use super::text::{and_list, plural};
use crate::{KernelRecord, SizeSource};

/// An amount of VGPRs, SGPRs and bytes of LDS.
pub(crate) type Amounts = [Option<u32>; 3];

pub(crate) fn waves(count: f64) -> String {
    plural(count, "wave")
}

pub(crate) fn limiter(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::Slots => "wave slots",
        Limiter::Vgprs => "VGPRs",
        Limiter::Sgprs => "SGPRs",
        Limiter::Lds => "LDS",
        Limiter::Requested => "the registers that the descriptor requests beyond those in use",
        other => other.name(),
    }
}

pub(crate) fn unit_name(unit: Unit) -> &'static str {
    if unit.gpu().has_wgp_mode() && !unit.is_cu_mode() { "WGP" } else { "CU" }
}

/// The answer, given what the hardware allocates and what is to blame.
pub(crate) fn verdict(unit: Unit, kernel: Resources, limited_by: Limiters) -> String {
    let found = unit.occupancy(kernel);
    if found.workgroups_per_unit == 0 {
        return format!("cannot launch: {}", crate::launch::obstacles(unit, kernel));
    }
    let names: Vec<_> = limited_by.iter().map(|cause| limiter(cause).to_owned()).collect();
    format!(
        "{} of {} waves per SIMD ({} per {}), limited by {}",
        found.waves_per_simd,
        unit.gpu().max_waves_per_simd(),
        plural(found.workgroups_per_unit, "workgroup"),
        unit_name(unit),
        and_list(&names),
    )
}

/// The resource that would be the limit once the present ones are lifted.
pub(crate) fn runner_up(unit: Unit, used: Resources) -> Option<String> {
    let now = unit.occupancy(used);
    if now.limited_by.contains(Limiter::Slots) || now.limited_by.contains(Limiter::Barriers) {
        return None;
    }
    let above =
        unit.workgroup_limits(used).filter(|&(_, workgroups)| workgroups > now.workgroups_per_unit);
    let (cause, workgroups) = above.min_by_key(|&(_, workgroups)| workgroups)?;
    Some(format!(
        "{}, at {} per {}",
        limiter(cause),
        plural(workgroups, "workgroup"),
        unit_name(unit)
    ))
}

/// What to cut from `used` for `next_waves` per SIMD.
pub(crate) fn next_step(
    next_waves: Option<f64>,
    used: Resources,
    cuts: Amounts,
    waves_per_eu: Option<u32>,
) -> String {
    let Some(next_waves) = next_waves else {
        return "none: no cut fits more workgroups of this size".into();
    };
    let resources = [
        (used.vgprs, "VGPRs", "fewer"),
        (used.sgprs, "SGPRs", "fewer"),
        (used.lds_bytes, "B of LDS", "B less"),
    ];
    let cut = |((now, noun, less), cut): ((u32, _, _), Option<u32>)| {
        cut.filter(|&cut| cut > 0).map(|cut| format!("at most {} {noun} ({cut} {less})", now - cut))
    };
    let mut changes: Vec<_> = resources.into_iter().zip(cuts).filter_map(cut).collect();
    changes.extend(waves_per_eu.map(|waves| format!("a waves_per_eu that allows {waves}")));
    format!("{} per SIMD with {}", waves(next_waves), and_list(&changes))
}

/// Cuts and headroom are of the total, in which an architectural VGPR may count for 0 or for 4.
pub(crate) fn agpr_note(unit: Unit, agprs: Option<u32>) -> Option<String> {
    let note = "these VGPRs are the total: the architectural ones rounded up to 4, plus the AGPRs";
    (unit.gpu().agpr_file() == AgprFile::Unified && agprs > Some(0)).then(|| note.into())
}

pub(crate) fn headroom([vgprs, sgprs, lds_bytes]: Amounts) -> Option<String> {
    let mut room = vec![plural(vgprs?, "VGPR")];
    room.extend(sgprs.map(|sgprs| plural(sgprs, "SGPR")));
    room.push(format!("{} B of LDS", lds_bytes?));
    Some(format!("it can grow by {}", and_list(&room)))
}

/// `v7` or `v[7:10]`.
pub(crate) fn registers(file: char, first: Option<u32>, count: Option<u32>) -> Option<String> {
    Some(match (first?, count?) {
        (first, 1) => format!("{file}{first}"),
        (first, count) => {
            format!("{file}[{first}:{}]", first.saturating_add(count).saturating_sub(1))
        }
    })
}

/// The registers that are reserved for tools, if there are any.
pub(crate) fn reserved(record: &KernelRecord) -> Option<String> {
    let vgprs = registers('v', record.reserved_vgpr_first, record.reserved_vgpr_count);
    let sgprs = registers('s', record.reserved_sgpr_first, record.reserved_sgpr_count);
    vgprs.into_iter().chain(sgprs).reduce(|vgprs, sgprs| format!("{vgprs} and {sgprs}"))
}

/// What the occupancy of `kernels` takes for granted.
pub(crate) fn assumed_launch<'a>(
    kernels: impl Iterator<Item = &'a KernelRecord> + Clone,
) -> Option<String> {
    let has_size = |source| kernels.clone().any(|kernel| kernel.workgroup_size_source == source);
    let assumptions = [
        (has_size(SizeSource::Maximum), "each kernel's largest workgroup (--workgroup-size)"),
        (has_size(SizeSource::Fitting), "the largest that fits where that one does not"),
        (has_size(SizeSource::Default), "workgroups of 256 where no size is stated"),
        (
            kernels.clone().any(|kernel| kernel.dynamic_lds_bytes.is_none()),
            "no dynamic LDS (--dynamic-lds)",
        ),
    ];
    let made: Vec<String> =
        assumptions.iter().filter(|each| each.0).map(|each| each.1.into()).collect();
    (!made.is_empty()).then(|| format!("Assumed: {}.", and_list(&made)))
}

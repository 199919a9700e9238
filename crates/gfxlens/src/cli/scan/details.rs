//! One kernel, explained.

use std::io;

use gfxlens_target::{Limiter, llvm};

use super::selection::scratch_bytes;
use crate::cli::console::Console;
use crate::cli::label::id;
use crate::cli::phrases::{self, Facts};
use crate::cli::text::{elide, or_unknown};
use crate::name::{demangle, plain_style};
use crate::{KernelRecord, SizeSource};

/// Four lines. JSON has the whole name.
const MAX_NAME_COLUMNS: usize = 380;

pub(super) fn print(console: &mut Console<'_>, record: &KernelRecord) -> io::Result<()> {
    let name = demangle(&record.name, plain_style());
    console.heading(&format!(
        "{} ({})",
        elide(&name, MAX_NAME_COLUMNS * 2 / 3, MAX_NAME_COLUMNS),
        id(record)
    ))?;
    phrases::fields(console, &facts(record))
}

pub(in crate::cli) fn facts(record: &KernelRecord) -> Facts {
    let bundle =
        if record.bundle > 0 { format!(", bundle {}", record.bundle) } else { String::new() };
    let mut facts = occupancy(record);
    facts.extend(phrases::facts([
        ("launch", Some(launch(record))),
        ("registers", Some(registers(record))),
        ("reserved", phrases::reserved(record).map(|reserved| format!("{reserved}, for tools"))),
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
    let step = phrases::next_step(record.next_waves_per_simd, used, cuts, record.next_waves_per_eu);
    let runner_up =
        phrases::runner_up(unit, used).filter(|_| !limited_by.contains(Limiter::Requested));
    let room = [record.headroom_vgprs, record.headroom_sgprs, record.headroom_lds_bytes];
    let compiled = record.requested().with_lds_bytes(record.lds_bytes_requested.unwrap_or(0));
    let llvm_waves = llvm::Model::new(unit).waves_per_simd(compiled);
    let difference = (Some(f64::from(llvm_waves)) != record.waves_per_simd).then(|| {
        let why = crate::occupancy::llvm_difference(unit, compiled)
            .unwrap_or("it cannot see dynamic LDS");
        format!("says {llvm_waves} at this size: {why}")
    });
    phrases::facts([
        ("occupancy", Some(phrases::verdict(unit, record.requested(), limited_by))),
        ("next step", Some(step)),
        ("next limit", runner_up),
        ("headroom", phrases::headroom(room)),
        ("note", phrases::agpr_note(unit, record.agprs)),
        ("LLVM 24", difference),
    ])
}

fn triton_settings(record: &KernelRecord) -> String {
    let settings = record.triton_options();
    let stated = settings.iter().filter_map(|(name, value)| Some(format!("{name}={}", (*value)?)));
    stated.collect::<Vec<_>>().join(", ")
}

fn launch(record: &KernelRecord) -> String {
    let source = match record.workgroup_size_source {
        SizeSource::Required => "as the kernel requires",
        SizeSource::Triton => "from Triton's JSON",
        SizeSource::Given => "as given",
        SizeSource::Maximum => "assumed: the kernel's maximum",
        SizeSource::Default => "assumed",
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

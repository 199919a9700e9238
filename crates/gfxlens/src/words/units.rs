//! The waves that a loop was modelled with, and how busy they keep each unit, in words.

use super::text::plural;
use super::timing::percent;
use crate::scan::SizeSource;
use crate::timeline::{Evidence, ExecutionUnit, LoopRecord, WavesSource};

/// Below this share, the busiest unit is not what sets a loop's pace.
const LIMITING_SHARE: f64 = 0.7;

pub(crate) fn short_name(unit: ExecutionUnit) -> &'static str {
    match unit {
        ExecutionUnit::Matrix => "matrix",
        ExecutionUnit::Trans => "TRANS",
        ExecutionUnit::Vector => "vector",
        ExecutionUnit::Scalar => "scalar",
        ExecutionUnit::Lds => "LDS",
        ExecutionUnit::Global => "global",
    }
}

fn name(unit: ExecutionUnit) -> String {
    match unit {
        ExecutionUnit::Lds => "LDS".into(),
        ExecutionUnit::Global => "the way to global memory".into(),
        _ => format!("the {} unit", short_name(unit)),
    }
}

pub(crate) fn waves_per_simd(waves: f64) -> String {
    ((waves * 100.0).round() / 100.0).to_string()
}

/// With its cycles.
pub(crate) fn busiest(record: &LoopRecord) -> Option<(ExecutionUnit, u64)> {
    record.unit_cycles?.ranked().first().copied()
}

/// The highest of all bounds.
pub(crate) fn least_cycles(record: &LoopRecord) -> Option<u64> {
    Some(record.lower_bounds?.highest().max(busiest(record).map_or(0, |(_, cycles)| cycles)))
}

fn share(work: u64, cycles: u64) -> f64 {
    work as f64 / cycles.max(1) as f64
}

pub(super) fn busy(record: &LoopRecord) -> Option<String> {
    let units = record.unit_cycles?.ranked();
    let each = units.iter().map(|&(unit, work)| match record.cycles {
        Some(cycles) => format!("{} {}", short_name(unit), percent(share(work, cycles))),
        None => format!("{} {work}", short_name(unit)),
    });
    let kind = if record.cycles.is_none() { "cycles of work: " } else { "" };
    Some(format!("{kind}{}. {}", each.collect::<Vec<_>>().join(", "), limit(record)?))
}

pub(crate) fn limit(record: &LoopRecord) -> Option<String> {
    let (busiest, most) = busiest(record)?;
    let role = match record.cycles {
        None => "The busiest is",
        Some(cycles) if share(most, cycles) >= LIMITING_SHARE => "The limit is",
        Some(_) => "Stalls limit it, and after them",
    };
    Some(format!("{role} {}", name(busiest)))
}

pub(super) fn waves(record: &LoopRecord) -> Option<String> {
    let (waves, kernel) = (record.modelled_waves?, &record.kernel);
    let each = waves_per_simd(record.modelled_waves_per_simd?);
    let simds = match waves.simds {
        1 => "one SIMD".into(),
        simds => format!("each of {simds} SIMDs"),
    };
    let source = match waves.source {
        WavesSource::Judge => return None,
        WavesSource::Occupancy if kernel.dynamic_lds_bytes.is_none() => {
            ", as many as fit without dynamic LDS"
        }
        WavesSource::Occupancy => ", as many as fit",
        WavesSource::Given => "",
        WavesSource::Assumed if kernel.workgroups_per_unit == Some(0) => {
            ", assumed since the kernel cannot launch"
        }
        WavesSource::Assumed => ", assumed (--waves)",
    };
    let mode = waves.cu_mode.map(|cu_mode| {
        format!(", in wave{} and {} mode", waves.wave_size, if cu_mode { "CU" } else { "WGP" })
    });
    let mut text = format!("{each} on {simds}{source}{}", mode.unwrap_or_default());
    let is_assumed = matches!(
        kernel.workgroup_size_source,
        SizeSource::Default | SizeSource::Maximum | SizeSource::Fitting
    );
    if record.barriers > 0 || (is_assumed && waves.source == WavesSource::Occupancy) {
        text += &format!(". A workgroup has {}", waves.per_workgroup);
        text += if is_assumed { ", assumed (--workgroup-size)" } else { "" };
    }
    if waves.stagger > 0 && record.barriers > 0 {
        let source = if waves.is_stagger_given { "" } else { ", as the code shows" };
        text += &format!(
            ". Ping-pong: its halves are {} apart{source}",
            plural(waves.stagger, "barrier")
        );
    }
    Some(text)
}

pub(super) fn evidence(record: &LoopRecord) -> Option<&'static str> {
    match record.evidence? {
        Evidence::Hardware | Evidence::Simulator => None,
        Evidence::Experimental => Some(
            "the RDNA timeline is experimental: it was judged on microbenchmarks and one SGEMM",
        ),
        Evidence::Assumed => Some("this GPU's constants are assumed: no loop was measured on it"),
        Evidence::Unjudged => {
            Some("several waves are unjudged on this GPU: AMD's simulator has only one")
        }
    }
}

pub(super) fn lds_conflicts(record: &LoopRecord) -> Option<String> {
    let has_pipe = !matches!(record.evidence?, Evidence::Simulator | Evidence::Unjudged);
    match record.modelled_waves?.lds_conflict_ways {
        _ if !has_pipe || record.unit_cycles?.lds == 0 => None,
        _ if record.lds_accesses_resolved > 0 => Some(format!(
            "the addresses of {} LDS accesses are known, and their bank conflicts add {} (gfxlens memory); any others are taken to have none",
            record.lds_accesses_resolved,
            super::text::plural(record.lds_extra_cycles, "LDS cycle")
        )),
        1 => Some("LDS accesses are taken to have no bank conflict (--lds-conflict-ways)".into()),
        ways => Some(format!("each LDS access is taken to have a bank conflict of {ways} ways")),
    }
}

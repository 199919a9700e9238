//! One kernel's register pressure in words.

use super::place::{line_range, place};
use super::text::{and_list, plural};
use super::{Facts, occupancy};
use crate::Location;
use crate::regs::{Holder, RegsRecord, Span, SpillCode};

const MAX_LDS_WRITERS: usize = 6;

pub(crate) fn facts(record: &RegsRecord) -> Facts {
    let kernel = &record.kernel;
    let used = kernel.vgprs_requested.map(|_| format!(", of {} used", kernel.used().vgprs));
    let agprs = record
        .agprs_at_peak
        .filter(|&agprs| agprs > 0)
        .map(|agprs| format!(" ({} live)", plural(agprs, "AGPR")));
    let live = format!(
        "{} at the peak{}{}; at most {}",
        plural(record.peak_live_vgprs.unwrap_or(0), "VGPR"),
        agprs.unwrap_or_default(),
        used.unwrap_or_default(),
        plural(record.peak_live_sgprs.unwrap_or(0), "SGPR")
    );
    let around = record.peak_loop.map_or("outside any loop".into(), |index| {
        format!("in the loop at {}", span(&record.loops[index]))
    });
    let calls =
        "it has calls: callees are not counted, and their arguments and results are estimated";
    super::facts([
        ("live", Some(live)),
        ("peak", record.peak.as_ref().map(|peak| format!("at {}, {around}", place(peak)))),
        (
            "spills",
            record.spills.as_ref().and_then(|spills| {
                super::spills::explained(kernel, spills, !record.loops.is_empty())
            }),
        ),
        ("next step", kernel.limited_by.map(|_| next_step(record))),
        ("in loops", record.in_loops.and_then(spill_code)),
        ("outside", record.outside_loops.and_then(spill_code)),
        ("LDS", lds_writers(record)),
        ("note", (record.has_calls == Some(true)).then(|| calls.into())),
    ])
}

fn next_step(record: &RegsRecord) -> String {
    let kernel = &record.kernel;
    let cuts = [kernel.cut_vgprs, kernel.cut_sgprs, kernel.cut_lds_bytes];
    let step = occupancy::next_step(
        kernel.next_waves_per_simd,
        kernel.used(),
        cuts,
        kernel.next_waves_per_eu,
    );
    let (Some(budget), Some(peak)) = (record.budget_vgprs, record.peak_live_vgprs) else {
        return format!("{step}. Fewer VGPRs would not help");
    };
    if let Some(values) = record.spills.as_ref().and_then(|spills| spills.peak_live_values)
        && values > peak.max(budget)
    {
        return format!(
            "{step}. With those that are spilled, the live values are about {} too many",
            values - budget
        );
    }
    if peak > budget {
        return format!("{step}. The live values are {} too many", peak - budget);
    }
    if record.has_calls == Some(true) {
        return format!("{step}. Its own live values fit, so look at its callees");
    }
    let waves_per_eu = kernel.next_waves_per_simd.unwrap_or(0.0).ceil();
    format!(
        "{step}. The live values fit, but their allocation does not: try waves_per_eu={waves_per_eu}, and see whether it spills"
    )
}

/// Where the files name no buffer and the next step needs less LDS, the lines that write to it.
fn lds_writers(record: &RegsRecord) -> Option<String> {
    let holders = &record.lds_holders;
    if record.kernel.cut_lds_bytes.unwrap_or(0) == 0 || holders.first()?.size_bytes.is_some() {
        return None;
    }
    let mut lines: Vec<_> =
        holders.iter().take(MAX_LDS_WRITERS).map(|each| place(&each.location)).collect();
    lines.extend(
        (holders.len() > lines.len()).then(|| format!("{} more", holders.len() - MAX_LDS_WRITERS)),
    );
    let source = if record.kernel.num_warps.is_some() {
        "Its .ttgir"
    } else {
        "A code object built with -g"
    };
    Some(format!("written at {}. {source} may name the buffers", and_list(&lines)))
}

fn spill_code(code: SpillCode) -> Option<String> {
    let counts = [
        (code.spill_stores, "spill store"),
        (code.spill_reloads, "spill reload"),
        (code.sgpr_spill_stores, "SGPR spill"),
        (code.sgpr_spill_reloads, "SGPR reload"),
        (code.agpr_copies, "AGPR move"),
    ];
    let found: Vec<_> = counts
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, noun)| plural(count, noun))
        .collect();
    (!found.is_empty()).then(|| and_list(&found))
}

pub(crate) fn kinds(holders: &[Holder]) -> String {
    let sum = |count: fn(&Holder) -> u32| holders.iter().map(count).sum::<u32>();
    let mut counts = [
        (sum(|holder| holder.accumulators), "accumulator"),
        (sum(|holder| holder.loads_in_flight), "load in flight"),
        (sum(|holder| holder.loop_invariants), "invariant"),
        (sum(|holder| holder.others), "other"),
    ];
    counts.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    match counts.iter().filter(|(count, _)| *count > 0).collect::<Vec<_>>().as_slice() {
        [(_, only)] => (*only).into(),
        several => several
            .iter()
            .map(|(count, kind)| format!("{count} {kind}"))
            .collect::<Vec<_>>()
            .join(", "),
    }
}

/// A holder's source line, or else what made it.
pub(crate) fn origin(holder: &Holder) -> String {
    made_at(&holder.location, holder.instruction) + if holder.is_line_of_use { "*" } else { "" }
}

/// The source line of the `instruction` that made a value, or else its mnemonic.
pub(crate) fn made_at(location: &Location, instruction: Option<&str>) -> String {
    match (location.source_line, instruction) {
        (Some(_), _) => place(location),
        (None, Some(mnemonic)) => mnemonic.into(),
        (None, None) => "the launch".into(),
    }
}

pub(crate) fn span(span: &Span) -> String {
    line_range(&span.location, span.last_source_line)
}

//! What a budget says of one kernel.

use super::record::{Cause, CodeChange};
use crate::config::Budget;
use crate::scan::KernelRecord;

/// Each limit that `budget` states: its key, the cause that it governs, and what is wrong.
pub(super) fn limits(
    budget: &Budget,
    kernel: &KernelRecord,
    code: Option<&CodeChange>,
) -> Vec<(Option<Cause>, Option<String>)> {
    let maxima = [
        ("max_vgprs", None, budget.max_vgprs, kernel.known_vgprs()),
        ("max_lds_bytes", None, budget.max_lds_bytes, kernel.total_lds_bytes()),
        ("max_vgpr_spills", Some(Cause::VgprSpills), budget.max_vgpr_spills, kernel.vgpr_spills),
        ("max_sgpr_spills", Some(Cause::SgprSpills), budget.max_sgpr_spills, kernel.sgpr_spills),
        (
            "max_scratch_bytes",
            Some(Cause::Scratch),
            budget.max_scratch_bytes,
            kernel.most_scratch_bytes(),
        ),
    ];
    let maxima = maxima.into_iter().filter_map(|(key, cause, limit, value)| {
        let (limit, value) = limit.zip(value)?;
        Some((cause, (value > limit).then(|| format!("{value} is over {key} = {limit}"))))
    });
    let waves = budget.min_waves_per_simd.zip(kernel.waves_per_simd).map(|(limit, value)| {
        let lack = (value < limit.into())
            .then(|| format!("{value} is under min_waves_per_simd = {limit}"));
        (Some(Cause::Occupancy), lack)
    });
    let slowdown =
        code.and_then(|code| code.loop_time_percent).map(|time| time.saturating_sub(100));
    let slowdown = budget.max_loop_slowdown_percent.zip(slowdown).map(|(limit, value)| {
        let excess = (value > limit)
            .then(|| format!("{value}% is over max_loop_slowdown_percent = {limit}"));
        (Some(Cause::SlowerLoop), excess)
    });
    maxima.chain(waves).chain(slowdown).collect()
}

/// Whether `budget` limits something that is not known of `kernel`.
pub(super) fn is_unknown(budget: &Budget, kernel: &KernelRecord) -> bool {
    // Hand-written code states no spills, and without scratch it has none to speak of.
    let hides = |limit: Option<u32>, spills: Option<u32>| {
        limit.is_some() && spills.is_none() && kernel.most_scratch_bytes() != Some(0)
    };
    hides(budget.max_vgpr_spills, kernel.vgpr_spills)
        || hides(budget.max_sgpr_spills, kernel.sgpr_spills)
        || (budget.min_waves_per_simd.is_some() && kernel.waves_per_simd.is_none())
        || (budget.max_vgprs.is_some() && kernel.known_vgprs().is_none())
}

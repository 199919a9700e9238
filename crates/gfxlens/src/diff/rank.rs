//! The order of the changes.

use std::cmp::Reverse;

use super::record::{Cause, Change};
use crate::scan::KernelRecord;

/// Regressions by their worst cause, worse code that passes, what was accepted, gains of occupancy, new
/// kernels that spill, faster loops, growth, other changes, and last the other new kernels. Within each, the
/// largest comes first.
pub(super) fn rank(change: &Change) -> impl Ord + use<> {
    let both = change.old.as_ref().zip(change.new.as_ref());
    let waves = both.and_then(|(old, new)| old.waves_per_simd.zip(new.waves_per_simd));
    let permille =
        waves.map_or(0, |(old, new)| (1000.0 * (old - new).abs() / old.max(new).max(0.001)) as u32);
    let delta = |of: fn(&KernelRecord) -> Option<u32>| {
        both.and_then(|(old, new)| of(old).zip(of(new))).map_or(0, |(old, new)| old.abs_diff(new))
    };
    let worst = [&change.causes, &change.warnings, &change.accepted]
        .into_iter()
        .find_map(|causes| causes.iter().min().copied());
    let code = change.code.as_ref();
    let vgprs = KernelRecord::known_vgprs;
    let kinds = [
        worst.is_none() && permille > 0,
        change.is_new_and_spills(),
        worst.is_none() && code.is_some_and(|code| code.has_faster_loop()),
        worst.is_none() && both.is_some_and(|(old, new)| vgprs(new) > vgprs(old)),
        both.is_some(),
    ];
    let class = (
        !change.regression,
        !change.regression && change.warnings.is_empty(),
        worst.is_none(),
        worst,
        kinds.iter().position(|&is| is).unwrap_or(kinds.len()),
    );
    let time_percent = code.and_then(|code| code.loop_time_percent).unwrap_or(100);
    let size = [
        if worst.is_none_or(|cause| cause == Cause::Occupancy) { permille } else { 0 },
        match worst {
            Some(Cause::SlowerLoop) => time_percent,
            None if kinds[2] => time_percent.abs_diff(100),
            _ => 0,
        },
        delta(|kernel| kernel.vgpr_spills),
        delta(KernelRecord::most_scratch_bytes),
        delta(vgprs),
        delta(|kernel| kernel.sgpr_spills),
    ];
    (class, Reverse(size))
}

//! Whether a hot loop got slower. An iteration may do more or less than before, so its cycles are compared
//! for the same work, or not at all.

use std::cmp::Ordering;

use super::facts::Facts;
use super::record::SLOWER_PERCENT;
use crate::scan::KernelRecord;

/// Two kinds of work have grown alike if their ratios are this close. Unrolling also folds a few operations.
const TOLERANCE: f64 = 0.15;

/// A kernel with the facts of its code.
pub(super) type Coded<'a> = (&'a KernelRecord, &'a Facts);

/// Why two loops were not compared. They end a sentence about kernels.
pub(super) const OTHER_WORK: &str = "the hot loop does other work";
pub(super) const NO_CYCLES: &str = "the hot loop has no modelled cycles";

/// The work of a wave in one new iteration, as a multiple of that in an old one.
pub(super) fn work_ratio(
    (old_kernel, old): Coded<'_>,
    (new_kernel, new): Coded<'_>,
) -> Option<f64> {
    let (was, now) = old.loop_work.zip(new.loop_work)?;
    let ratios = [0, 1, 2, 3]
        .map(|at| (was[at] > 0 && now[at] > 0).then(|| now[at] as f64 / was[at] as f64));
    let [matrix, global, _, float] = ratios;
    if matrix.is_none() && was[0].max(now[0]) > 0 {
        return None;
    }
    let is_close = |one: f64, other: f64| (one / other - 1.0).abs() <= TOLERANCE;

    // The waves of a Triton program share its tiles, and may each repeat a part of the work.
    if let Some((before, after)) =
        old_kernel.num_warps.zip(new_kernel.num_warps).filter(|(a, b)| a != b)
    {
        let share = f64::from(before.max(1)) / f64::from(after.max(1));
        let tiles = old_kernel.triton_tiles.as_ref().zip(new_kernel.triton_tiles.as_ref());
        let is_unrolled = |ratio: f64| {
            !is_close(ratio, share) && matrix.or(float).is_some_and(|other| is_close(ratio, other))
        };
        return match (tiles.map(|(old, new)| old == new), global) {
            // An unrolled loop looks like one whose waves repeat all the work.
            (Some(true), _) => Some(share).filter(|_| !global.is_some_and(is_unrolled)),
            (None, Some(ratio)) if is_close(ratio, share) => Some(share),
            _ => {
                global.filter(|&ratio| matrix.or(float).is_some_and(|other| is_close(ratio, other)))
            }
        };
    }
    if let Some(ratio) = matrix {
        return (ratio == 1.0 || global.is_none_or(|other| is_close(ratio, other)))
            .then_some(ratio);
    }
    // Without matrix instructions, the two may also be different loops of the kernel.
    let is_same_loop = old.loop_place == new.loop_place;
    let known: Vec<f64> = ratios.into_iter().flatten().collect();
    let first = *known.first()?;
    // A loop inside counts once, so more work may as well mean that it was unrolled.
    if [old, new].iter().any(|side| side.loop_place.is_some_and(|[_, _, inside]| inside > 0)) {
        return (is_same_loop && known.iter().all(|&ratio| is_close(ratio, 1.0))).then_some(1.0);
    }
    if known.iter().all(|&ratio| is_close(ratio, first))
        && (is_same_loop || known.len() > 1 || was == now)
    {
        return Some(first);
    }
    // Unrolling would have changed both.
    (is_same_loop && [global, float].contains(&Some(1.0))).then_some(1.0)
}

/// The new cycles as a multiple of the old, for the same work.
///
/// # Errors
/// With the reason, if they cannot be compared.
pub(super) fn time_ratio(
    old: &Facts,
    new: &Facts,
    work_ratio: Option<f64>,
) -> Result<f64, &'static str> {
    let (before, after) = old.loop_cycles.zip(new.loop_cycles).ok_or(
        match old.loop_instructions.zip(new.loop_instructions) {
            Some(_) => NO_CYCLES,
            None => OTHER_WORK,
        },
    )?;
    // A loop without any measure of its work may still be as it was.
    let is_alike = (before, old.loop_work, old.loop_instructions)
        == (after, new.loop_work, new.loop_instructions);
    let work_ratio = work_ratio.or(is_alike.then_some(1.0)).ok_or(OTHER_WORK)?;
    let ratio = |before: f64, after: f64| after / before.max(1.0) / work_ratio;
    let alone = ratio(before as f64, after as f64);
    let Some(((before, old_waves), (after, new_waves))) =
        old.loop_cycles_resident.zip(new.loop_cycles_resident)
    else {
        return Ok(alone);
    };
    let resident = ratio(
        before as f64 / f64::from(old_waves.max(1)),
        after as f64 / f64::from(new_waves.max(1)),
    );
    let is_slower = 100.0 * alone.max(resident) > f64::from(100 + SLOWER_PERCENT);
    Ok(match new_waves.cmp(&old_waves) {
        // That is the change of occupancy, which is a cause of its own.
        Ordering::Less => alone,
        Ordering::Equal if is_slower => alone.max(resident),
        Ordering::Equal => alone,
        // More waves may make up for a slower one.
        Ordering::Greater => alone.min(resident),
    })
}

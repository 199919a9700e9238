//! Runs a compute unit until its rate is steady.
//!
//! The waves need not keep pace with each other, so time is counted in rounds: a round is as many
//! instructions as one iteration of every wave. A stretch of rounds is taken if its halves last equally
//! long. Otherwise the next one is twice as long.

use super::arbiter::{ComputeUnit, Rules};
use super::residents::Sample;
use super::tally::{Issued, Tally};
use super::turn::Script;
use crate::timeline::{Profile, Timing};

/// The rounds that fill the queues. Deep prefetches lengthen this and the stretches.
const WARM_UP_ROUNDS: u64 = 2;

/// In a short loop, each wave issues at least this many instructions for that.
const WARM_UP_TURNS: usize = 48;

/// The rounds in each half of the stretches. The last stretch is taken in any case.
const HALF_ROUNDS: [u64; 3] = [1, 2, 4];

/// The halves may differ by one part in so many.
const TOLERANCE_PARTS: u64 = 300;

/// A round of so many instructions is costly, and averages over much.
const LONG_ROUND_TURNS: u64 = 1024;

/// With so many waves on a SIMD, a long round says enough about the ends of a loop's range.
const MANY_WAVES_PER_SIMD: usize = 4;

/// In a long round, so many rarely settle into a pattern. One stretch is then taken.
const CROWDED_WAVES_PER_SIMD: usize = 7;

/// What a run is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Profile,
    /// The clocks of the profile alone.
    Clocks,
    /// The clocks under other memory constants, which are rough themselves.
    Range,
}

/// By how much deep prefetches lengthen what is run.
fn stretch(script: &Script) -> u64 {
    1 + script.prefetch_iterations as u64
}

fn warm_up_rounds(script: &Script, sample: Sample) -> u64 {
    let for_short_loop = WARM_UP_TURNS.div_ceil(script.turns.len()) as u64;
    (WARM_UP_ROUNDS * stretch(script)).max(for_short_loop)
        + u64::from(sample.stagger.saturating_sub(1))
}

/// What the first SIMD issues in `clocks` once the queues have filled, but at most `max_issued` instructions.
pub(super) fn issued(
    rules: impl Rules,
    script: &Script,
    sample: Sample,
    (clocks, max_issued): (u64, usize),
) -> Vec<Issued> {
    if script.turns.is_empty() {
        return Vec::new();
    }
    let mut unit = ComputeUnit::new(rules, script, sample);
    let mut done = warm_up_rounds(script, sample) * (script.turns.len() * sample.waves) as u64;
    let start = unit.run_until(done);
    let mut tally = Tally::new(script, sample);
    tally.restart(start);
    tally.log = Some(Vec::new());
    unit.tally = Some(tally);
    for _ in 0..max_issued {
        done += sample.simds as u64;
        if unit.run_until(done) - start >= clocks {
            break;
        }
    }
    let mut log = unit.tally.and_then(|tally| tally.log).unwrap_or_default();
    log.retain(|issued| issued.clock < clocks);
    log.truncate(max_issued);
    log
}

/// No steady state is quicker than `least_clocks`, although a queue that fills slowly can hide that for a
/// long time.
pub(super) fn run(
    rules: impl Rules,
    script: &Script,
    sample: Sample,
    least_clocks: u64,
    purpose: Purpose,
) -> Profile {
    if script.turns.is_empty() {
        let timings = vec![Timing::default(); script.instructions];
        return Profile { timings, iterations: 1, ..Profile::default() };
    }
    let mut unit = ComputeUnit::new(rules, script, sample);
    let (round, stretch) = ((script.turns.len() * sample.waves) as u64, stretch(script));
    let mut done = warm_up_rounds(script, sample);
    let mut now = unit.run_until(done * round);
    unit.tally = (purpose == Purpose::Profile).then(|| Tally::new(script, sample));
    let (mut elapsed, mut rounds) = (0, 0);
    let is_crowded = sample.waves >= CROWDED_WAVES_PER_SIMD * sample.simds;
    let halves = match purpose {
        _ if round < LONG_ROUND_TURNS => &HALF_ROUNDS[..],
        Purpose::Range if is_crowded => &HALF_ROUNDS[..1],
        Purpose::Range if sample.waves >= MANY_WAVES_PER_SIMD * sample.simds => &HALF_ROUNDS[..2],
        _ if is_crowded => &HALF_ROUNDS[1..2],
        _ => &HALF_ROUNDS[..],
    };
    for half in halves.iter().map(|half| half * stretch) {
        unit.tally.iter_mut().for_each(|tally| tally.restart(now));
        // Issuing alone would not show a vector queue that is still growing.
        let [start, middle, end] = [0, 1, 2].map(|halves| {
            now = unit.run_until((done + halves * half) * round);
            unit.drained_at()
        });
        (elapsed, rounds) = (end - start, 2 * half);
        done += rounds;
        if (middle - start).abs_diff(end - middle) * TOLERANCE_PARTS <= end - middle {
            break;
        }
    }
    let own_clocks = script.turns.iter().map(|turn| u64::from(turn.issue_clocks + turn.nop_clocks));
    let clocks = ((elapsed + rounds / 2) / rounds).max(least_clocks).max(own_clocks.sum());
    unit.flush_tally(now.saturating_sub(elapsed / rounds));
    match unit.tally {
        Some(tally) => {
            tally.into_profile(clocks, rounds * sample.waves as u64, sample.waves > sample.simds)
        }
        None => Profile { clocks, ..Profile::default() },
    }
}

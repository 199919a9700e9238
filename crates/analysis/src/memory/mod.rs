//! Where each lane of a workgroup reads and writes: bank conflicts, cache lines, bounds and races.
//!
//! The integer arithmetic of each wave is run with concrete values. What only the host knows takes a trial value,
//! and what is loaded is unknown. The waves run one after another, since the contents of LDS are not followed.
//! A second launch with other trial values shows what depends on them.

mod compute;
mod conflicts;
mod footprint;
mod launch;
mod masks;
mod order;
mod program;
mod races;
mod registers;
mod scratch;
mod tally;
mod transfer;
mod value;
mod wave;
mod workgroup;

pub use conflicts::{Cure, Cycles, LaneAddresses, Layout, Sample, cures};
pub use launch::{Argument, Content, Launch, Trial};
pub use order::Use;
pub use program::{At, Program, Routine};
pub use races::{Race, RaceKind, Racer};
pub use tally::{GlobalSample, Space, Tally, lines_and_bytes};
pub use value::Taint;
use workgroup::Workgroup;

/// How much of a launch is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Every wave, and every loop to its end.
    Whole,
    /// The first wave, and the first trips of each loop. It shows patterns, but neither sums nor races.
    Survey,
}

impl Effort {
    /// The instructions that all waves of a launch may run together.
    pub const fn steps(self) -> u32 {
        match self {
            Self::Whole => 1_000_000,
            Self::Survey => 50_000,
        }
    }

    fn waves(self, launched: u32) -> u32 {
        if self == Self::Survey { launched.min(1) } else { launched }
    }

    fn most_trips(self, is_tainted: bool) -> u32 {
        match self {
            Self::Whole => u32::MAX,
            Self::Survey if is_tainted => 2,
            Self::Survey => 10,
        }
    }
}

/// Why nothing can be said about races.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// A named barrier, a barrier in LDS, that of a cluster, or global wave sync.
    OtherSynchronization,
    /// A loop reads the same bytes of LDS until they change.
    Polling,
    /// A callee could not be followed, and may hold a barrier.
    UnknownCallee,
}

/// An access beyond the workgroup's LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun {
    /// The instruction, and the wave that goes furthest.
    pub access: Racer,
    /// One more than the highest byte that it touches.
    pub end_bytes: u64,
    /// What the addresses depend on.
    pub taint: Taint,
}

/// What one workgroup does.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// For each instruction that accesses LDS or global memory, in the order of the code.
    pub tallies: Vec<Tally>,
    /// One for each kind and pair of instructions. Empty if there is a doubt.
    pub races: Vec<Race>,
    /// Each with an instruction that raises it.
    pub doubts: Vec<(Doubt, At)>,
    /// In the order of the code.
    pub overruns: Vec<Overrun>,
    /// The instructions in LDS that took part in the search for races.
    pub race_checked_instructions: usize,
    /// If the dynamic LDS is not known: how much of it is touched.
    pub touched_dynamic_lds_bytes: u64,
    /// What the addresses, masks and branches depended on.
    pub taint: Taint,
    /// Whether a wave was stopped before its end.
    pub reached_budget: bool,
    /// Whether a branch was guessed.
    pub has_guessed: bool,
}

/// Runs one workgroup. Of one that is too large to launch, nothing is reached.
pub fn evaluate(program: &Program<'_>, launch: &Launch, effort: Effort) -> Outcome {
    let [first_trial, second_trial] = Trial::BOTH;
    let mut outcome = conclude(program, launch, first_trial, effort);
    let has_unconfirmed = outcome.races.iter().any(|race| !race.is_confirmed);
    let is_tried = |tally: &Tally| tally.taint.has_trial() && tally.shape.is_some();
    if !has_unconfirmed && !outcome.tallies.iter().any(is_tried) {
        return outcome;
    }
    // Patterns show in the first trips.
    let effort = if has_unconfirmed { effort } else { Effort::Survey };
    let second = conclude(program, launch, second_trial, effort);
    for tally in outcome.tallies.iter_mut().filter(|tally| is_tried(tally)) {
        let found =
            second.tallies.binary_search_by_key(&(tally.at, tally.space), |it| (it.at, it.space));
        let shape = found.ok().and_then(|found| second.tallies[found].shape);
        tally.varies = shape != tally.shape;
    }
    for race in &mut outcome.races {
        race.is_confirmed |= second.races.binary_search_by_key(&race.key(), Race::key).is_ok();
    }
    outcome
}

fn conclude(program: &Program<'_>, launch: &Launch, trial: Trial, effort: Effort) -> Outcome {
    let group = Workgroup::run(program, launch, trial, effort);
    let static_bytes = u64::from(launch.static_lds_bytes);
    let (mut overruns, mut touched_dynamic_lds_bytes, mut race_checked_instructions) =
        (Vec::new(), 0, 0);
    for tally in group.tallies.values() {
        let Some(extent) = tally.sure_extent_bytes.clone() else { continue };
        race_checked_instructions += usize::from(tally.is_resolved());
        let is_outside = match launch.dynamic_lds_bytes {
            Some(dynamic_bytes) => extent.end > static_bytes + u64::from(dynamic_bytes),
            // What lies wholly behind the kernel's own LDS is taken to be dynamic LDS.
            None => {
                (extent.start < static_bytes && extent.end > static_bytes)
                    || extent.end > footprint::LDS_LIMIT_BYTES
            }
        };
        if is_outside {
            let access = Racer { at: tally.at, wave: tally.highest_wave, usage: tally.usage };
            overruns.push(Overrun { access, end_bytes: extent.end, taint: tally.taint });
        } else if launch.dynamic_lds_bytes.is_none() {
            touched_dynamic_lds_bytes =
                extent.end.saturating_sub(static_bytes).max(touched_dynamic_lds_bytes);
        }
    }
    let is_clear = group.doubts.is_empty() && effort == Effort::Whole;
    Outcome {
        taint: group.tallies.values().fold(group.steering, |all, tally| all | tally.taint),
        races: group.races.0.into_values().filter(|_| is_clear).collect(),
        doubts: group.doubts.into_iter().collect(),
        tallies: group.tallies.into_values().collect(),
        overruns,
        race_checked_instructions,
        touched_dynamic_lds_bytes,
        reached_budget: group.reached_budget,
        has_guessed: group.has_guessed,
    }
}

//! The findings of `check` that a reordering has brought.

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{Function, InstId};
use gfxlens_machine::counters::Counter;
use gfxlens_target::WaveSize;

use super::Classified;
use super::pairing::Pairing;
use crate::check::{Cure, Entrance, Finding, Options, Severity, Uncovered, check_code};

pub(super) struct New {
    pub first: Option<Finding>,
    pub old_findings: usize,
    /// The instructions of the first function that lack a wait for a load. A second lack would look the same.
    pub unguarded: HashSet<InstId>,
    pub uncovered: Vec<Uncovered>,
}

pub(super) fn compare(
    before: &Classified<'_>,
    after: &Classified<'_>,
    pairing: &Pairing,
    entrance: Entrance,
    wave_size: WaveSize,
    options: &Options,
) -> New {
    // Nobody will insert the fix of an old finding, so it must not hide a new one.
    let options = options.with_modes_shown_by(before.function, entrance).tolerating_all();
    let [old, new] =
        [before, after].map(|side| check_code(&side.code, entrance, wave_size, &options));

    // A filler has no counterpart, so its block stands for it.
    let place =
        |function: &Function, at, paired: Option<InstId>| paired.ok_or(function.block_of(at));

    let mut known = HashMap::default();
    for finding in &old.findings {
        let at = place(before.function, finding.consumer, pairing.to_after[finding.consumer]);
        known.insert((finding.rule, finding.severity, at), finding.shortfall());
    }
    let is_new = |finding: &&Finding| {
        let paired = pairing.to_before[finding.consumer].map(|_| finding.consumer);
        let key = (finding.rule, finding.severity, place(after.function, finding.consumer, paired));
        known.get(&key).is_none_or(|&old| finding.shortfall() > old)
    };
    let first =
        new.findings.iter().filter(is_new).min_by_key(|each| std::cmp::Reverse(each.severity));
    let lacks_wait = |finding: &&Finding| {
        finding.severity == Severity::Error
            && matches!(
                finding.fixes[..],
                [Cure::Wait(Counter::Load | Counter::Ds | Counter::Km, _), ..]
            )
    };
    New {
        unguarded: old.findings.iter().filter(lacks_wait).map(|each| each.consumer).collect(),
        first: first.cloned(),
        old_findings: new.findings.iter().filter(|finding| !is_new(finding)).count(),
        uncovered: new.uncovered.clone(),
    }
}

//! The findings of `check` that a reordering has brought, and the drains of `xcnt` that it has lost.

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{Function, InstId};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::sequences::states_previous_msb;
use gfxlens_machine::{Kinds, Op};
use gfxlens_target::WaveSize;

use super::pairing::Pairing;
use super::{Classified, Difference};
use crate::check::{
    Cure, Entrance, Finding, Options, Rule, Severity, Translated, Uncovered, check_code,
    findings_without_padding,
};

pub(super) struct New {
    pub first: Option<Difference>,
    pub old_findings: usize,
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
    let wants_all_notes = options.with_notes;
    // Nobody will insert the fix of an old finding, so it must not hide a new one.
    let mut options = options.with_modes_shown_by(before.function, entrance).tolerating_all();
    options.with_notes = true;
    let [old, new] =
        [before, after].map(|side| check_code(&side.code, entrance, wave_size, &options));

    // A filler has no counterpart, so its block stands for it.
    let place =
        |function: &Function, at, paired: Option<InstId>| paired.ok_or(function.block_of(at));
    let old_place = |at: InstId| place(before.function, at, pairing.to_after[at].map(|_| at));
    let new_place = |at: InstId| place(after.function, at, pairing.to_before[at]);
    let mut known: HashMap<_, Vec<&Finding>> = HashMap::default();
    for finding in &old.findings {
        known
            .entry((finding.rule, finding.severity, old_place(finding.consumer)))
            .or_default()
            .push(finding);
    }
    let alike = |finding: &Finding| {
        known.get(&(finding.rule, finding.severity, new_place(finding.consumer)))
    };
    let is_old = |finding: &Finding| {
        alike(finding).into_iter().flatten().any(|old| {
            let has_same_cause = old.producer.map(old_place) == finding.producer.map(new_place)
                || (old.register.is_some() && old.register == finding.register);
            has_same_cause && finding.shortfall() <= old.shortfall()
        })
    };

    // A note is no fault by itself, but a nop that was there for one stays.
    let padded = std::cell::LazyCell::new(|| {
        let all = findings_without_padding(&before.code, &options).into_iter();
        all.map(|it| (it.rule, old_place(it.consumer), it.producer.map(old_place)))
            .collect::<HashSet<_>>()
    });
    let is_about_neighbours = |at| after.code.kinds(at).intersects(Kinds::NEEDS_NEIGHBOURS);
    let states_previous_msb = states_previous_msb(before.function);
    let counts = |finding: &&Finding| match finding.severity {
        // Older compilers leave that byte at 0.
        _ if finding.rule == Rule::MsbPreviousState => states_previous_msb,
        Severity::Note if !wants_all_notes => {
            finding.producer.into_iter().chain([finding.consumer]).any(is_about_neighbours)
                || padded.contains(&(
                    finding.rule,
                    new_place(finding.consumer),
                    finding.producer.map(new_place),
                ))
        }
        _ => true,
    };
    let unknown = new.findings.iter().filter(|finding| !is_old(finding)).filter(counts);
    let first = unknown.min_by_key(|each| std::cmp::Reverse(each.severity)).map(|finding| {
        match finding.fixes[..] {
            // It lacked another wait before, so the finding alone would look like an old one.
            [Cure::Wait(counter @ (Counter::Load | Counter::Ds | Counter::Km), _), ..]
                if alike(finding).is_some() =>
            {
                Difference::Incomplete {
                    after: finding.consumer,
                    is_exit: false,
                    now: finding.producer,
                    counter,
                }
            }
            _ => Difference::Finding(finding.clone()),
        }
    });
    let is_shown = |finding: &&Finding| wants_all_notes || finding.severity > Severity::Note;
    let shared = new.findings.iter().filter(is_shown).filter(|finding| is_old(finding));
    let replays = options.modes(before.function, entrance).replays;
    New {
        first: first
            .or_else(|| replays.then(|| lost_drain(before, after, pairing, entrance)).flatten()),
        old_findings: shared.map(|it| (it.consumer, it.rule)).collect::<HashSet<_>>().len(),
        uncovered: new.uncovered.clone(),
    }
}

/// If nothing was left to translate at a store, an atomic or an open end, that stays so.
fn lost_drain(
    before: &Classified<'_>,
    after: &Classified<'_>,
    pairing: &Pairing,
    entrance: Entrance,
) -> Option<Difference> {
    let [was, now] = [before, after].map(|side| Translated::new(&side.code, entrance));
    let guarded = before.code.ids().filter(|&at| was.guards(&before.code, at));
    let at_access = guarded.filter_map(|at| pairing.to_after[at]).find(|&at| !now.holds_before(at));
    let at_end = after.function.blocks.entries().find_map(|(block, each)| {
        let is_open = after.code.is_open_end(each.last()) && after.code.op(each.last()) != Op::End;
        (is_open && was.holds_at_end(block) && !now.holds_at_end(block)).then(|| each.last())
    });
    at_access.or(at_end).map(|after| Difference::Replayed { after })
}

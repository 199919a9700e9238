//! Races and accesses out of bounds as findings, which waivers and baselines treat like those of `check`.

use std::collections::BTreeMap;

use gfxlens_analysis::check::{Rule, Severity};
use gfxlens_analysis::memory::{At, Overrun, Race, RaceKind, Racer, Use};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Machine, Silicon};

use super::RaceWitness;
use super::kernel::Run;
use crate::check::{DistanceUnit, Finding};

use crate::words::text::{and_list, plural};

const ASSUMED_SIZE: &str = "the workgroup's size is assumed (--workgroup-size)";

/// Fills in a blank finding.
type Describe<'a> = &'a dyn Fn(Finding) -> Finding;

pub(super) fn report(
    run: &Run<'_>,
    gpu: &gfxlens_target::Gpu,
    mut admit: impl FnMut((Rule, Severity), Describe<'_>),
) {
    let machine = Machine::of(gpu, Silicon::B0);
    let mut lines = foldhash::HashMap::default();
    let mut line_of = |at: At| lines.entry(at).or_insert_with(|| run.line_of(at)).clone();
    let mut groups = BTreeMap::<_, Vec<&Race>>::new();
    for race in &run.outcome.races {
        // One wait before a barrier cures all that it lets through in one counter.
        let by_barrier = race.barrier.map(|barrier| (barrier, race.wait.map(|it| it.0)));
        let mut pair = [race.first.at, race.second.at].map(&mut line_of);
        pair.sort();
        groups
            .entry((race.kind, by_barrier, by_barrier.is_none().then_some(pair)))
            .or_default()
            .push(race);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|races| races.first().map(|race| race.barrier.unwrap_or(race.second.at)));
    for races in groups {
        let surest = races
            .iter()
            .min_by_key(|race| (race.is_after_guess, !race.is_confirmed, race.second.at));
        let Some(&race) = surest else { continue };
        let caveat = caveat(run, race);
        let severity = if caveat.is_some() { Severity::Warning } else { Severity::Error };
        let rule = match race.kind {
            RaceKind::NoBarrier => Rule::LdsRaceNoBarrier,
            RaceKind::NoWait => Rule::LdsRaceNoWait,
            RaceKind::OwnCopy => Rule::LdsRaceOwnCopy,
        };
        admit((rule, severity), &|blank| {
            let mut finding = describe(run, machine, rule, (race, &races), blank);
            finding
                .message
                .extend(caveat.as_ref().map(|caveat| format!(". It is a warning, since {caveat}")));
            finding
        });
    }
    let mut overruns = BTreeMap::<_, Vec<&Overrun>>::new();
    for overrun in &run.outcome.overruns {
        overruns.entry(line_of(overrun.access.at)).or_default().push(overrun);
    }
    for furthest in overruns.values().filter_map(|same| same.iter().max_by_key(|it| it.end_bytes)) {
        let rule = (Rule::LdsOutOfBounds, Severity::Warning);
        admit(rule, &|blank| describe_overrun(run, furthest, blank));
    }
}

/// Why a race is no error.
fn caveat(run: &Run<'_>, race: &Race) -> Option<String> {
    match run.chosen.trials(race.taint) {
        _ if !run.chosen.record.is_shape_known => Some(ASSUMED_SIZE.into()),
        _ if race.is_after_guess => Some("a branch on the way to it was guessed".into()),
        _ if race.is_confirmed => None,
        trials => Some(format!(
            "it does not show with other trial values for {} (--arg)",
            and_list(&trials)
        )),
    }
}

fn verb(access: Racer) -> &'static str {
    match access.usage {
        Use::Read => "reads",
        Use::Write => "writes",
        Use::Atomic | Use::CompareAndSwap => "updates",
    }
}

fn opcode(run: &Run<'_>, access: Racer) -> &'static str {
    run.program.described(access.at).instruction.opcode.stem()
}

/// `race` is the witness for all of `races`.
fn describe(
    run: &Run<'_>,
    machine: &Machine,
    rule: Rule,
    (race, races): (&Race, &[&Race]),
    blank: Finding,
) -> Finding {
    let Race { first, second, bytes, .. } = race;
    let mut waits = BTreeMap::<Counter, u8>::new();
    for (counter, count) in races.iter().filter_map(|race| race.wait) {
        let count = count.min(u32::from(machine.counters.largest(counter)) - 1) as u8;
        waits.entry(counter).and_modify(|least| *least = count.min(*least)).or_insert(count);
    }
    let mut fix: Vec<_> = waits
        .iter()
        .map(|(&counter, &count)| machine.counters.spell_wait(counter, count))
        .collect();
    if race.kind == RaceKind::NoBarrier {
        fix.extend(machine.counters.spell_barrier().iter().map(|&line| line.into()));
    }
    let other =
        if first.wave == second.wave { "it then".into() } else { format!("wave {}", second.wave) };
    let more =
        (races.len() > 1).then(|| format!(" ({} of instructions)", plural(races.len(), "pair")));
    let (first_site, second_site) = (run.site(first.at), run.site(second.at));
    let barrier = race.barrier.map(|at| run.site(at));
    let needed = waits.values().copied().min();
    Finding {
        message: format!(
            "wave {} {} bytes {}-{} of LDS and {other} {} them; {}{}",
            first.wave,
            verb(*first),
            bytes.start,
            bytes.end.saturating_sub(1),
            verb(*second),
            rule.about().finding,
            more.unwrap_or_default()
        ),
        pattern: format!("{} -> {}", opcode(run, *first), opcode(run, *second)),
        consumer: barrier.clone().unwrap_or_else(|| second_site.clone()),
        producer: Some(first_site.clone()),
        unit: Some(DistanceUnit::WaitValue.name()),
        distance_unit: Some(DistanceUnit::WaitValue),
        needed,
        fix,
        race: Some(Box::new(RaceWitness {
            first: first_site,
            first_wave: first.wave,
            barrier,
            second: second_site,
            second_wave: second.wave,
            first_byte: bytes.start,
            byte_count: bytes.end - bytes.start,
            instruction_pairs: races.len(),
        })),
        ..blank
    }
}

fn describe_overrun(run: &Run<'_>, overrun: &Overrun, blank: Finding) -> Finding {
    let (launch, access) = (&run.chosen.launch, overrun.access);
    let size_bytes =
        u64::from(launch.static_lds_bytes) + u64::from(launch.dynamic_lds_bytes.unwrap_or(0));
    let trials = run.chosen.trials(overrun.taint);
    let caveats = [
        launch
            .dynamic_lds_bytes
            .is_none()
            .then(|| "there is no dynamic LDS (--dynamic-lds)".into()),
        (!run.chosen.record.is_shape_known).then(|| {
            format!("it has {} work-items (--workgroup-size)", launch.shape.iter().product::<u32>())
        }),
        (!trials.is_empty())
            .then(|| format!("the trial values for {} are realistic (--arg)", and_list(&trials))),
    ];
    let caveats: Vec<String> = caveats.into_iter().flatten().collect();
    let provided =
        if caveats.is_empty() { String::new() } else { format!(", if {}", and_list(&caveats)) };
    Finding {
        message: format!(
            "wave {} {} byte {} of LDS, but the workgroup has {size_bytes} bytes{provided}",
            access.wave,
            verb(access),
            overrun.end_bytes - 1
        ),
        pattern: opcode(run, access).into(),
        consumer: run.site(access.at),
        ..blank
    }
}

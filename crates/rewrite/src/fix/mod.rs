//! Writes the cures of `check` into a listing.
//!
//! One call of [`mend`] is one round for one function, and the caller checks the result again. Waits go in
//! before nops, since a wait is also a wait state and can end a hazard. Each cure stands as late as it can,
//! where it serves the most consumers. Where it cannot be placed safely, the finding is refused with a reason.

mod companions;
mod pc;
mod place;
mod text;

use std::collections::BTreeMap;

use gfxlens_analysis::Code;
use gfxlens_analysis::check::{Cure, Finding, Rule, Severity};
use gfxlens_asm::Program;
use gfxlens_isa::InstId;
use gfxlens_machine::counters::Scheme;

pub use pc::tie_of_listing;
use place::{Placed, Placer};
pub use text::{Edits, Encoding};

/// The reason for a finding that has no cure.
pub const NO_CURE: &str = "no nop or wait cures it";

/// Instructions that were put before a line.
#[derive(Clone, Debug)]
pub struct Insertion {
    /// Counted from 1.
    pub line: usize,
    /// The findings that ask for them, each by the line of its consumer.
    pub findings: Vec<(usize, Rule)>,
    /// As they are written.
    pub instructions: Vec<String>,
}

/// What one round does to a function.
#[derive(Debug, Default)]
pub struct Round {
    /// All that changes.
    pub edits: Edits,
    /// The cures among that.
    pub insertions: Vec<Insertion>,
    /// The findings that cannot be mended, each by the line of its consumer, and why.
    pub refusals: Vec<((usize, Rule), String)>,
}

/// What goes before one instruction.
#[derive(Default)]
struct Gap {
    cures: Vec<Cure>,
    findings: Vec<(usize, Rule)>,
}

type Gaps = BTreeMap<InstId, Gap>;

/// Mends those of the `findings` in the function `name` whose turn it is.
pub fn mend(program: &Program, code: &Code<'_>, name: &str, findings: &[&Finding]) -> Round {
    let (placer, mut round) = (Placer::new(program, code, name), Round::default());
    let key = |found: &Finding| (placer.line(found.consumer), found.rule);
    let mut placed = Vec::new();
    let is_stuck = |found: &&&Finding| is_easily_silenced(found) && placer.place(found).is_err();
    let stuck: Vec<_> = findings.iter().filter(is_stuck).collect();
    for &found in findings {
        let place = placer.place(found).and_then(|place| {
            let hidden = stuck.iter().find(|other| share_a_counter(found, other));
            hidden.map(|other| key(other)).map_or(Ok(place), |(line, rule)| {
                Err(format!(
                    "its wait would hide the {} of line {line}; mend that first",
                    rule.about().name
                ))
            })
        });
        match place {
            Ok(place) => placed.push((found, place)),
            Err(reason) => round.refusals.push((key(found), reason)),
        }
    }
    let first_turn = placed.iter().map(|(found, _)| turn(found)).min();
    placed.retain(|(found, _)| Some(turn(found)) == first_turn);
    // What a back edge needs depends on what the rest of the loop gets.
    placed.sort_by_key(|(_, place)| (place.producer >= Some(place.at), place.at));

    let mut gaps = Gaps::new();
    for (found, place) in placed {
        let between = cures_between(code, &gaps, &place);
        let missing = place.cures.iter().filter_map(|&cure| still_needed(cure, found, &between));
        for cure in missing.collect::<Vec<_>>() {
            let gap = gaps.entry(place.at).or_default();
            gap.add(cure);
            gap.findings.push(key(found));
            gap.findings.dedup();
        }
    }
    for (&at, gap) in &gaps {
        let instructions = gap.spell(code.machine.counters);
        round.edits.insert(program, placer.statement(at), &instructions);
        round.insertions.push(Insertion {
            line: placer.line(at),
            findings: gap.findings.clone(),
            instructions,
        });
    }
    companions::adjust(&placer, &gaps, &mut round.edits);
    round
}

/// Whether any wait on its counter ends the finding, even one that is too weak or too late to end the race.
fn is_easily_silenced(found: &Finding) -> bool {
    matches!(found.rule, Rule::CopyNotAwaited | Rule::LdsReadBehindLoad)
}

fn share_a_counter(found: &Finding, other: &Finding) -> bool {
    let is_same =
        |pair| matches!(pair, (&Cure::Wait(own, _), &Cure::Wait(others, _)) if own == others);
    found.fixes.iter().any(|own| other.fixes.iter().any(|others| is_same((own, others))))
}

fn turn(found: &Finding) -> u8 {
    match found.fixes.first() {
        _ if is_easily_silenced(found) => 0,
        Some(Cure::VNop(_)) => 3,
        Some(Cure::SNop(_)) => 4,
        _ => 1 + u8::from(found.severity != Severity::Error),
    }
}

/// Whether it is a nop or a wait of one dword, which names no register.
fn is_inert(cure: Cure) -> bool {
    matches!(
        cure,
        Cure::SNop(_) | Cure::VNop(_) | Cure::Wait(..) | Cure::SgprWait(_) | Cure::AluIdle
    )
}

/// What this round has put where every path from the producer passes.
fn cures_between(code: &Code<'_>, gaps: &Gaps, place: &Placed) -> Vec<Cure> {
    let block = |at| code.ids_in(code.function.block_of(at));
    let own = block(place.at);
    let (start, tail) = match place.producer {
        None => (place.at, None),
        Some(producer) if own.start <= producer && producer < place.at => (producer + 1, None),
        Some(producer) => (own.start, Some(producer + 1..block(producer).end)),
    };
    let tail = tail.into_iter().flat_map(|tail| gaps.range(tail));
    gaps.range(start..=place.at).chain(tail).flat_map(|(_, gap)| gap.cures.clone()).collect()
}

/// `None` if what lies `between` serves, or may serve. The next round tells.
fn still_needed(cure: Cure, found: &Finding, between: &[Cure]) -> Option<Cure> {
    let rest = |count: u8| {
        let alike = between.iter().map(|&other| match (cure, other) {
            (Cure::SNop(_), Cure::SNop(more)) | (Cure::VNop(_), Cure::VNop(more)) => more,
            _ => 0,
        });
        Some(alike.fold(count, u8::saturating_sub)).filter(|&rest| rest > 0)
    };
    match cure {
        Cure::SNop(count) => rest(count).map(Cure::SNop),
        Cure::VNop(count) => rest(count).map(Cure::VNop),
        // The check has already counted on the waits for earlier errors.
        Cure::Wait(counter, _) if found.severity == Severity::Error => {
            (!between.contains(&Cure::Wait(counter, 0))).then_some(cure)
        }
        _ => between.is_empty().then_some(cure),
    }
}

impl Gap {
    fn add(&mut self, cure: Cure) {
        let merged = |old: Cure| match (old, cure) {
            (Cure::SNop(old), Cure::SNop(more)) => Some(Cure::SNop(old.saturating_add(more))),
            (Cure::VNop(old), Cure::VNop(more)) => Some(Cure::VNop(old.saturating_add(more))),
            (Cure::Wait(counter, old), Cure::Wait(other, new)) if counter == other => {
                Some(Cure::Wait(counter, old.min(new)))
            }
            (Cure::SgprWait(old), Cure::SgprWait(new)) => Some(Cure::SgprWait(old | new)),
            _ => (old == cure).then_some(old),
        };
        match self.cures.iter_mut().find_map(|old| Some((merged(*old)?, old))) {
            Some((new, old)) => *old = new,
            None => self.cures.push(cure),
        }
    }

    /// Waits that are fields of one instruction share it.
    fn spell(&self, scheme: Scheme) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for line in self.cures.iter().flat_map(|cure| cure.spell(scheme)) {
            let twin = fields(&line).and_then(|(name, own)| {
                let is_twin = |other: &&mut String| fields(other).is_some_and(|it| it.0 == name);
                Some((lines.iter_mut().find(is_twin)?, own))
            });
            match twin {
                Some((twin, own)) => twin.extend([" ", own]),
                None => lines.push(line),
            }
        }
        lines
    }
}

/// The mnemonic and the rest, if that is a list of `name(count)`.
fn fields(line: &str) -> Option<(&str, &str)> {
    line.split_once(' ').filter(|(_, rest)| rest.ends_with(')'))
}

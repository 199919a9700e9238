//! Rules of the form "this consumer must keep its distance from that producer".
//!
//! Each producer leaves requirements on its registers, which are pending until enough has passed. Where
//! paths meet, the shorter distance counts, so every producer in range is checked on every path.

use gfxlens_isa::{Flags, Half, InstId, Name, Register};
use gfxlens_machine::hazards::{Operands, Pace, Passed, Requirement, SpacingRule};
use gfxlens_machine::{Described, Kinds, Op, Span, Wait};
use smallvec::SmallVec;

use super::finding::{Distance, Finding};
use super::outstanding::{Fillers, Shortfall};
use super::solve::{Tracker, join_lists};
use super::{Options, Severity};
use crate::Code;

/// A requirement that not enough has passed for yet.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    row: u8,
    requirement: Requirement,
    producer: InstId,
    /// What has passed since.
    found: u8,
    trans_since: u8,
    pace: Pace,
    is_complete: bool,
    /// Whether what must lie between the two has passed.
    is_armed: bool,
}

/// How far to look for a consumer before a requirement is taken to be needed.
const LOOK_AHEAD_INSTRUCTIONS: usize = 24;

pub(super) struct Spacing<'a> {
    code: &'a Code<'a>,
    options: &'a Options,
    rows: Vec<&'static SpacingRule>,
    /// Those of all rows.
    producers: Kinds,
    /// `Some` if the consumers may lie outside the function.
    beyond: Option<Fillers>,
}

impl<'a> Spacing<'a> {
    /// For the consumers in the function.
    pub fn within(code: &'a Code<'a>, options: &'a Options) -> Self {
        let present = code.ids().fold(Kinds::empty(), |all, at| all | code.kinds(at));
        Self::new(code, options, present, None)
    }

    /// For any consumer at all.
    pub fn beyond(code: &'a Code<'a>, options: &'a Options, fillers: Fillers) -> Self {
        Self::new(code, options, Kinds::all(), Some(fillers))
    }

    fn new(
        code: &'a Code<'a>,
        options: &'a Options,
        present: Kinds,
        beyond: Option<Fillers>,
    ) -> Self {
        let least = if options.with_notes { Severity::Note } else { Severity::Warning };
        let can_fire = |row: &&SpacingRule| {
            [row.producer, row.consumer, row.kept_only_by]
                .iter()
                .all(|&kinds| present.intersects(kinds))
                && row.severity() >= Some(least)
        };
        let rows: Vec<_> = code.machine.spacing_rules().filter(can_fire).collect();
        let producers = rows.iter().fold(Kinds::empty(), |all, row| all | row.producer);
        Self { code, options, rows, producers, beyond }
    }

    /// What is still missing of each of `all`, once the instruction `last` has passed too.
    pub fn shortfalls(&self, all: &[Pending], last: Option<InstId>) -> Vec<Shortfall> {
        let shortfall = |&Pending { row, requirement, found, producer, .. }: &Pending| {
            let passed =
                last.map_or(0, |at| self.length(self.rows[usize::from(row)], self.code.at(at)));
            Shortfall {
                row,
                register: requirement.register,
                missing: (requirement.age - found).saturating_sub(passed),
                is_of_slow_unit: self.code.kinds(producer).intersects(Kinds::MATRIX | Kinds::TRANS),
            }
        };
        all.iter().map(shortfall).filter(|each| each.missing > 0).collect()
    }

    fn judge(&self, pending: &Pending, at: InstId) -> Option<Finding> {
        let (code, row) = (self.code, self.rows[usize::from(pending.row)]);
        let pair = [code.at(pending.producer), code.at(at)];
        let passed =
            Passed { found: pending.found, pace: pending.pace, is_complete: pending.is_complete };
        let unmet = row.judge(
            code.machine,
            &pending.requirement,
            pair,
            passed,
            !self.options.is_for_rewriting,
        )?;
        let distance = Distance { found: pending.found, needed: unmet.needed, queue: row.queue };
        Some(Finding {
            severity: unmet.severity,
            producer: Some(pending.producer),
            register: unmet.register,
            distance: (!row.is_endless).then_some(distance),
            ..Finding::new(row.rule?, at, unmet.cure)
        })
    }

    /// What an instruction adds to the distance of `row`.
    #[inline]
    fn length(&self, row: &SpacingRule, described: Described<'_>) -> u8 {
        if row.is_endless { 0 } else { described.length(row.queue, self.options.is_strict) }
    }

    /// A later matrix result stands for an earlier one under it if it needs the same distances, or if
    /// an MFMA accumulates on it and so must wait for it.
    fn supersede(&self, pending: &mut Pending, at: InstId, result: Register) {
        let (earlier, later) =
            (self.code.at(pending.producer).instruction, self.code.at(at).instruction);
        let register = pending.requirement.register;

        let is_alike =
            std::ptr::eq(earlier.opcode, later.opcode) && earlier.modifiers == later.modifiers;
        let accumulates =
            || Operands::Addend.find(self.code.at(at), |addend| addend.overlaps(register));
        if is_alike || (later.is(Flags::MAI) && accumulates().is_some()) {
            pending.requirement.register = uncovered(register, result);
        }
    }

    /// Whether a consumer of `row` may follow `at` within `reach`. Most requirements would be in vain.
    #[inline]
    fn may_be_met(&self, row: &SpacingRule, at: InstId, reach: u8) -> bool {
        if self.beyond.is_some() {
            return true;
        }
        let mut left = reach;
        for next in (at + 1).until(self.code.ids().end).take(LOOK_AHEAD_INSTRUCTIONS) {
            let next = self.code.at(next);
            if next.kinds.intersects(row.consumer | Kinds::BRANCH) {
                return true;
            }
            left = left.saturating_sub(self.length(row, next));
            if left == 0 || next.kinds.intersects(row.ended_by) {
                return false;
            }
        }
        true
    }

    /// Whether no rule can be broken.
    pub fn is_idle(&self) -> bool {
        self.rows.is_empty()
    }

    /// Notes what may excuse a consumer behind `described`.
    #[inline]
    fn note_excuses(&self, row: &SpacingRule, pending: &mut Pending, described: Described<'_>) {
        if row.is_paced {
            pending.pace.pass(self.code.machine, described);
        }
        if row.is_excused_by_completion && matches!(described.op, Op::Wait(_)) {
            pending.is_complete |=
                self.code.machine.completes(described, self.code.at(pending.producer));
        }
        if row.is_excused_by_rewrite
            && described.kinds.contains(Kinds::SALU | Kinds::WRITES_SGPR)
            && !described.instruction.is(Flags::INDEXED)
        {
            let written = described.instruction.accesses().filter(|(_, access)| access.writes());
            let register = &mut pending.requirement.register;
            *register = written.fold(*register, |rest, (cover, _)| uncovered(rest, cover));
        }
    }

    #[inline]
    fn require(&self, all: &mut Vec<Pending>, at: InstId) {
        let (producer, machine) = (self.code.at(at), self.code.machine);
        if !producer.kinds.intersects(self.producers) {
            return;
        }
        for (rule, row) in
            self.rows.iter().zip(0..).filter(|(rule, _)| producer.kinds.intersects(rule.producer))
        {
            let reach = rule.reach(machine, producer);
            if reach == 0 || !self.may_be_met(rule, at, reach) {
                continue;
            }
            let pace =
                if rule.is_paced { Pace::behind(machine, producer) } else { Pace::default() };
            rule.for_each_requirement(reach, producer, |requirement| {
                // What no distance ends must not pile up.
                if rule.is_endless {
                    all.retain(|other| {
                        (other.row, other.requirement.register) != (row, requirement.register)
                    });
                }
                all.push(Pending {
                    row,
                    requirement,
                    producer: at,
                    found: 0,
                    trans_since: 0,
                    pace,
                    is_complete: false,
                    is_armed: rule.armed_by.is_empty(),
                });
            });
        }
    }
}

impl Tracker for Spacing<'_> {
    type State = Vec<Pending>;

    fn join(&self, all: &mut Vec<Pending>, others: &Vec<Pending>) -> bool {
        let key = |pending: &Pending| {
            let Requirement { register: Register { file, first, count, half }, age, .. } =
                pending.requirement;
            let opcode = self.code.at(pending.producer).instruction.opcode.number;
            let progress = (pending.trans_since, pending.is_armed, pending.is_complete);
            (pending.row, file, first, count, half as u8, age, progress, opcode)
        };
        join_lists(all, others, key, |pending, other| {
            let is_nearer = other.found < pending.found;
            let pace = pending.pace.least(other.pace);
            let is_quicker = pace != pending.pace;
            *pending = Pending { pace, ..if is_nearer { *other } else { *pending } };
            is_nearer || is_quicker
        })
    }

    fn narrow(&self, all: &mut Vec<Pending>, producer: InstId) -> bool {
        all.retain(|pending| pending.producer == producer);
        !all.is_empty()
    }

    fn step(&self, all: &mut Vec<Pending>, at: InstId, findings: &mut Vec<Finding>) {
        let described = self.code.at(at);
        let kinds = described.kinds;
        if kinds.contains(Kinds::OPAQUE) {
            return all.clear();
        }
        if self.beyond == Some(Fillers::Ignore)
            && matches!(described.op, Op::SNop | Op::VNop | Op::Wait(Wait::Alu))
        {
            return;
        }
        if all.is_empty() {
            return self.require(all, at);
        }
        // Nearly all requirements are on registers that the instruction does not name.
        let named: SmallVec<[Span; 8]> = described
            .instruction
            .named_accesses()
            .map(|(register, _)| Span::of(register))
            .collect();
        let matrix_result = kinds
            .contains(Kinds::MATRIX)
            .then(|| described.instruction.register(Name::Dst))
            .flatten();
        all.retain_mut(|pending| {
            let (row, register) =
                (self.rows[usize::from(pending.row)], pending.requirement.register);
            let may_touch = || {
                let span = Span::of(Register { half: Half::Both, ..register });
                !register.is_vector()
                    || matches!(row.touches, Operands::Whole | Operands::Indexed)
                    || named.iter().any(|other| other.overlaps(span))
            };
            if row.has_consumer(kinds)
                && pending.is_armed
                && may_touch()
                && let Some(finding) = self.judge(pending, at)
            {
                // Its fix would also serve the later consumers, unless it may be left out.
                let is_settled = Some(finding.severity) == row.severity()
                    && !self.options.tolerated.contains(finding.rule);
                findings.push(finding);
                if is_settled {
                    return false;
                }
            }
            pending.found = pending.found.saturating_add(self.length(row, described));
            pending.trans_since +=
                u8::from(row.ending_trans.is_some() && kinds.contains(Kinds::TRANS));
            pending.is_armed |= kinds.intersects(row.armed_by);
            if !self.options.is_for_rewriting {
                self.note_excuses(row, pending, described);
            }
            if let Some(result) = matrix_result
                && result.overlaps(pending.requirement.register)
                && row.is_on_matrix_result()
            {
                self.supersede(pending, at, result);
            }
            pending.found < pending.requirement.age
                && row.ending_trans.is_none_or(|enough| pending.trans_since < enough)
                && !row.ends_at(self.code.machine, described)
                && pending.requirement.register.count > 0
        });
        self.require(all, at);
    }
}

/// What `cover` leaves of `register` at either end.
fn uncovered(register: Register, cover: Register) -> Register {
    if !register.overlaps(cover) {
        return register;
    }
    let (own, cover) = (register.numbers(), cover.numbers());
    let first = if cover.start <= own.start { cover.end.min(own.end) } else { own.start };
    let end = if cover.end >= own.end { cover.start.max(first) } else { own.end };
    Register { first, count: (end - first) as _, ..register }
}

//! Rules about what stands right beside an instruction.

use std::cell::LazyCell;

use gfxlens_isa::{Flow, InstId, Name};
use gfxlens_machine::counters::{AluWait, Counter};
use gfxlens_machine::hwreg::{self, Write};
use gfxlens_machine::sequences::{MAX_PROLOGUE_INSTRUCTIONS, clause_length, old_vgpr_msb};
use gfxlens_machine::{Described, Kinds, Op};

use super::finding::Finding;
use super::{Cure, Entrance, Options, Rule, lone, soft_clause};
use crate::Code;

/// The `v_nop`s that LLVM puts before a write of MODE.
const NOPS_BEFORE_MODE: u8 = 2;

pub(super) struct Neighbours<'a> {
    pub code: &'a Code<'a>,
    pub options: &'a Options,
}

impl Neighbours<'_> {
    pub fn check(&self, entrance: Entrance, findings: &mut Vec<Finding>) {
        let (code, machine) = (self.code, self.code.machine);
        if entrance == Entrance::Call {
            findings.extend(self.entry_wait());
        }
        for &(rule, kind) in machine.soft_clauses.iter().filter(|_| self.options.may_replay) {
            soft_clause::check(code, rule, kind, findings);
        }
        lone::check(code, self.options, findings);
        if machine.has_rule(Rule::MsbPreviousState) {
            self.previous_msb_states(findings);
        }
        if machine.has_rule(Rule::ClauseExtent) {
            findings.extend(
                code.ids().filter(|&at| code.op(at) == Op::Clause).filter_map(|at| self.clause(at)),
            );
        }
        let sets_replay = |&at: &InstId| {
            Write::of(code.at(at).instruction)
                .is_some_and(|write| write.may_set(hwreg::MODE, hwreg::REPLAY_MODE_BIT))
        };
        let prologue_end = code.ids().take(MAX_PROLOGUE_INSTRUCTIONS).find(sets_replay);
        if machine.has_rule(Rule::EntryPrologue)
            && entrance == Entrance::Launch
            && prologue_end.is_none()
        {
            findings.extend(
                code.ids().next().map(|first| Finding::new(Rule::EntryPrologue, first, None)),
            );
        }
        let particular =
            code.ids().filter(|&at| code.kinds(at).intersects(Kinds::NEEDS_NEIGHBOURS));
        for at in particular.filter(|&at| Some(at) != prologue_end) {
            let found = [self.status_read(at), self.mode_write(at)]
                .into_iter()
                .chain(self.async_arrive(at));
            findings.extend(found.flatten().filter(|finding| machine.has_rule(finding.rule)));
        }
    }

    /// The instructions before `at` in its block, the nearest first.
    fn before(&self, at: InstId) -> impl Iterator<Item = Described<'_>> {
        let start = self.code.ids_in(self.code.function.block_of(at)).start;
        start.until(at).rev().map(|earlier| self.code.at(earlier))
    }

    fn drains(&self, wait: Described<'_>, counter: Counter) -> bool {
        self.code.machine.drains(wait, counter)
    }

    fn previous_msb_states(&self, findings: &mut Vec<Finding>) {
        let code = self.code;
        let states = LazyCell::new(|| code.function.msb_states());
        let is_wrong = |&at: &InstId| {
            code.op(at) == Op::SetVgprMsb
                && code.kinds(at - 1).intersects(Kinds::VECTOR)
                && states[at - 1][1].is_some_and(|old| old != old_vgpr_msb(code.at(at).instruction))
        };
        let wrong = code.ids().skip(1).filter(is_wrong);
        findings.extend(wrong.map(|at| Finding::new(Rule::MsbPreviousState, at, None)));
    }

    fn status_read(&self, at: InstId) -> Option<Finding> {
        let is_idle = |wait| {
            AluWait::of(wait).is_all()
                && self.drains(wait, Counter::VaVdst)
                && self.drains(wait, Counter::VmVsrc)
        };
        let reads_status = self.code.op(at) == Op::GetReg
            && hwreg::id(self.code.at(at).instruction)
                .is_some_and(|id| hwreg::STATUSES.contains(&id));
        (reads_status && !self.before(at).next().is_some_and(is_idle))
            .then(|| Finding::new(Rule::GetregNotIdle, at, Some(Cure::AluIdle)))
    }

    fn mode_write(&self, at: InstId) -> Option<Finding> {
        let nops =
            self.before(at).take(NOPS_BEFORE_MODE.into()).take_while(|each| each.op == Op::VNop);
        let missing = NOPS_BEFORE_MODE - nops.count() as u8;
        (self.code.kinds(at).contains(Kinds::SETS_MODE) && missing > 0)
            .then(|| Finding::new(Rule::SetregModeNops, at, Some(Cure::VNop(missing))))
    }

    /// What is missing before it, and what behind it.
    fn async_arrive(&self, at: InstId) -> [Option<Finding>; 2] {
        if !self.code.kinds(at).contains(Kinds::ASYNC_ARRIVE) {
            return [None, None];
        }
        let drains = |wait| self.drains(wait, Counter::VmVsrc);
        let finding = |consumer| Finding {
            producer: (consumer != at).then_some(at),
            ..Finding::new(Rule::AsyncBarrierArrive, consumer, Some(Cure::Wait(Counter::VmVsrc, 0)))
        };
        // The state of the MSBs may be set in between, which touches no VGPR.
        let previous = self.before(at).find(|each| each.op != Op::SetVgprMsb);
        let next = (at + 1).until(self.code.ids().end).next();
        [
            (!previous.is_some_and(drains)).then(|| finding(at)),
            next.filter(|&next| !drains(self.code.at(next))).map(finding),
        ]
    }

    fn clause(&self, at: InstId) -> Option<Finding> {
        let code = self.code;
        let length = clause_length(code.at(at).instruction.integer(Name::Immediate)?);
        let members = (at + 1).until(at + 1 + length);
        let kind = |at: InstId| {
            let units =
                Kinds::SMEM | Kinds::VMEM | Kinds::DS | Kinds::TENSOR | Kinds::VECTOR | Kinds::SALU;
            let is_passive = matches!(code.op(at), Op::SetVgprMsb | Op::SNop | Op::DelayAlu);
            (!is_passive).then_some(code.kinds(at) & units)
        };
        let is_sound = members.end <= code.ids_in(code.function.block_of(at)).end && {
            let mut kinds = members.filter_map(kind);
            kinds
                .next()
                .is_some_and(|first| first != Kinds::SALU && kinds.all(|kind| kind == first))
        };
        (!is_sound).then(|| Finding::new(Rule::ClauseExtent, at, None))
    }

    fn entry_wait(&self) -> Option<Finding> {
        let (code, flows) = (self.code, &self.code.function.flows);
        // One that only returns or traps touches nothing.
        let is_inert = |at: InstId| {
            code.kinds(at).contains(Kinds::SALU)
                && !code.kinds(at).contains(Kinds::WRITES_SGPR)
                && flows[at] == Flow::Next
        };
        let first_use =
            code.ids().find(|&at| !is_inert(at)).filter(|&at| flows[at] != Flow::Exit)?;
        let mut needed = vec![Counter::Load, Counter::Ds, code.machine.counters.scalar()];
        needed.dedup();
        needed.retain(|&counter| {
            !InstId::FIRST.until(first_use).any(|at| self.drains(code.at(at), counter))
        });
        let fixes = needed.into_iter().map(|counter| Cure::Wait(counter, 0)).collect();
        Some(Finding { fixes, ..Finding::new(Rule::FunctionEntryWait, first_use, None) })
            .filter(|finding| !finding.fixes.is_empty())
    }
}

//! The wait counters, by data flow.
//!
//! Whatever is outstanding has an *age* in each counter that covers it: the number of later
//! operations that complete after it. A wait for N retires what has an age of at least N. Where paths
//! meet, the lower age counts.

use gfxlens_isa::{Access, Flags, Flow, InstId, Register};
use gfxlens_machine::counters::{Counter, Scheme};
use gfxlens_machine::hazards::Use;
use gfxlens_machine::hwreg::{self, Write};
use gfxlens_machine::{Barrier, Described, Kinds, Op, Queue, Span};
use smallvec::SmallVec;

use super::finding::Finding;
use super::pending::{Age, Entry, Pending};
use super::solve::Tracker;
use super::{Cure, Entrance, Modes, Options, Rule, Severity};
use crate::Code;

#[derive(Clone, Default)]
pub(super) struct State {
    pub pending: Pending,
    modes: Modes,
}

pub(super) struct Waits<'a> {
    pub code: &'a Code<'a>,
    pub options: &'a Options,
    pub entrance: Entrance,
}

/// The registers of an instruction, each with whether it is written.
type Touches = SmallVec<[(Span, Access); 8]>;

impl Tracker for Waits<'_> {
    type State = State;

    fn start(&self) -> State {
        State { modes: self.options.modes_at_start(self.entrance), ..State::default() }
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let old = state.modes;
        state.modes.is_expert |= other.modes.is_expert;
        state.modes.replays |= other.modes.replays;
        state.pending.join(&other.pending) | (old != state.modes)
    }

    fn narrow(&self, state: &mut State, producer: InstId) -> bool {
        state.pending.narrow(producer)
    }

    fn step(&self, state: &mut State, at: InstId, findings: &mut Vec<Finding>) {
        let described = self.code.at(at);
        let (instruction, kinds) = (described.instruction, described.kinds);
        if kinds.contains(Kinds::OPAQUE) {
            // A callee waits for everything on entry, and for its own loads before it returns.
            state.pending = Pending::default();
            return;
        }
        if matches!(described.op, Op::Wait(_)) {
            for (counter, count) in self.code.machine.waits(described) {
                state.pending.wait(counter, count);
            }
        }
        if state.modes.replays {
            drain_implicitly(&mut state.pending, described);
            if kinds.contains(Kinds::ATOMIC)
                && let producer @ Some(_) = state.pending.untranslated()
            {
                let cure = Some(Cure::Wait(Counter::X, 0));
                findings.push(Finding { producer, ..Finding::new(Rule::AtomicReplayed, at, cure) });
            }
        }
        let returns = self.code.function.flows[at] == Flow::Exit && instruction.is(Flags::INDIRECT);
        let is_held_back = state.modes.is_expert && kinds.intersects(Kinds::VMEM | Kinds::DS);
        if returns || is_held_back || state.pending.may_concern(instruction) {
            let mut touches: Touches = instruction
                .accesses()
                .map(|(register, access)| (Span::of(register), access))
                .collect();
            // The caller may read any register.
            if returns {
                touches.push((Span { start: 0, end: u16::MAX }, Access::Read));
            }
            self.find(&mut state.pending, at, &touches, findings);
        }
        if let Some(pipe) = described.events.pipe {
            if state.modes.is_expert {
                state.pending.issue_vector(described, pipe, at, self.options);
            }
            return;
        }
        match described.op {
            // The barrier completes after the signal has returned its SCC.
            Op::Barrier(Barrier::Wait) => {
                state.pending.results.retain(|entry| entry.span != Span::of(Register::SCC))
            }
            Op::SetReg => self.change_modes(state, described),
            _ => self.issue(state, at),
        }
    }
}

impl Waits<'_> {
    fn find(
        &self,
        pending: &mut Pending,
        at: InstId,
        touches: &Touches,
        findings: &mut Vec<Finding>,
    ) {
        let kinds = self.code.kinds(at);
        let mut found: SmallVec<[(Rule, Severity, Entry, Span); 2]> = SmallVec::new();
        let mut translated: Option<u8> = None;
        let is_touched = |other: Span| touches.iter().any(|(span, _)| span.overlaps(other));
        let mut look_at = |entries: &[Entry], used: Use| {
            for entry in entries.iter().filter(|entry| is_touched(entry.span)) {
                let mut hits = touches.iter().filter(|(span, _)| span.overlaps(entry.span));
                let broken = hits.clone().filter_map(|&(span, access)| {
                    Some((used.rule(entry.age.queue, kinds, access)?, span))
                });
                if let Some((rule, span)) = broken.min_by_key(|&(rule, _)| rule) {
                    found.extend(
                        self.severity(rule, entry, at)
                            .map(|severity| (rule, severity, *entry, span)),
                    );
                } else if entry.age.queue.counter() == Some(Counter::X)
                    && hits.any(|(_, access)| access.writes())
                {
                    translated = translated.into_iter().chain([entry.age.needed()]).min();
                }
            }
        };
        look_at(&pending.results, Use::Result);
        look_at(&pending.sources, Use::Source);
        if kinds.intersects(Kinds::VMEM | Kinds::DS) {
            look_at(&pending.vector_results, Use::Result);
            look_at(&pending.vector_sources, Use::Source);
        }
        // Addresses are translated in order, so LLVM takes such an overwrite for the wait itself.
        if let Some(count) = translated.filter(|_| !self.options.is_strict) {
            pending.wait(Counter::X, count);
        }
        if found.is_empty() {
            return;
        }

        // The youngest entry of a rule decides the wait. Rules come in the order in which a wait for
        // one can also serve the next.
        found.sort_by_key(|&(rule, severity, entry, _)| {
            (
                rule,
                std::cmp::Reverse(severity),
                entry.age.needed(),
                std::cmp::Reverse(entry.producer),
            )
        });
        let first = findings.len();
        for (rule, severity, entry, span) in found {
            let Some(counter) = entry.age.queue.counter().filter(|_| pending.contains(&entry))
            else {
                continue;
            };
            let count = entry.age.needed().min(self.code.machine.counters.largest(counter) - 1);
            // Going on as if the wait were there must not hide an error behind what may be left as it is.
            if severity == Severity::Error && !self.options.tolerated.contains(rule) {
                pending.wait(counter, count);
            }
            let waits_on_counter =
                |fix: &Cure| matches!(fix, Cure::Wait(other, _) if *other == counter);
            let is_alike = |finding: &&mut Finding| {
                (finding.rule, finding.severity) == (rule, severity)
                    && (!self.options.is_for_rewriting || finding.producer == Some(entry.producer))
            };
            match findings[first..].iter_mut().find(is_alike) {
                Some(finding) if finding.fixes.iter().any(waits_on_counter) => {}
                Some(finding) => finding.fixes.push(Cure::Wait(counter, count)),
                None => {
                    let finding = Finding::new(rule, at, Some(Cure::Wait(counter, count)));
                    findings.push(Finding {
                        severity,
                        ..finding.after(entry.producer, entry.span.first_shared(span))
                    });
                }
            }
        }
    }

    /// `None` if the instruction at `at` may overwrite the result of `entry`.
    fn severity(&self, rule: Rule, entry: &Entry, at: InstId) -> Option<Severity> {
        let (kinds, queue) = (self.code.kinds(at), entry.age.queue);
        let counters = self.code.at(at).events.completions().map(Queue::counter);
        let is_behind = rule == Rule::LoadResultOverwritten
            && queue.is_in_order()
            && counters.eq([queue.counter()]);
        match (is_behind, kinds.contains(Kinds::VMEM)) {
            (true, true) if self.code.machine.counters < Scheme::Gfx12 => None,
            (true, false)
                if self.code.kinds(entry.producer).contains(Kinds::DS)
                    && kinds.contains(Kinds::DS) =>
            {
                Some(Severity::Warning)
            }
            _ => Some(Severity::Error),
        }
    }

    /// Enters an access, or a scalar instruction whose result arrives late, into its queues.
    fn issue(&self, state: &mut State, at: InstId) {
        let (described, pending) = (self.code.at(at), &mut state.pending);
        // A flat access has done with its sources when it leaves the first of its counters.
        let completion = described.events.completions().next().map(Age::new);
        state.modes.queues(described.events).for_each(|queue| {
            pending.count(queue, self.code.machine.capacity(queue), self.options)
        });
        for queue in state.modes.queues(described.events) {
            for (register, used) in Use::all(described, queue) {
                let entry = Entry::new(Span::of(register), at, Age::new(queue));
                match used {
                    Use::Result => pending.add_result(entry),
                    Use::Source => pending.add_source(entry.completed_in(completion)),
                }
            }
            if let Some(completion) = completion.filter(|_| Some(queue) == described.events.sources)
            {
                pending.succeed(queue, completion);
            }
        }
    }

    fn change_modes(&self, state: &mut State, described: Described<'_>) {
        let Some(write) = Write::of(described.instruction)
            .filter(|_| self.code.machine.counters == Scheme::Gfx12)
        else {
            return;
        };
        if write.id == hwreg::SCHED_MODE && write.mask & hwreg::EXPERT_MODE_BITS != 0 {
            state.modes.is_expert = write.may_set(hwreg::SCHED_MODE, hwreg::EXPERT_MODE_BITS);
            if !state.modes.is_expert {
                [Counter::VaVdst, Counter::VmVsrc]
                    .into_iter()
                    .for_each(|counter| state.pending.wait(counter, 0));
            }
        }
        if write.id == hwreg::MODE
            && write.mask & hwreg::REPLAY_MODE_BIT != 0
            && self.options.has_xcnt()
        {
            state.modes.replays = write.may_set(hwreg::MODE, hwreg::REPLAY_MODE_BIT);
        }
    }
}

/// What the hardware holds back until every address is translated.
fn drain_implicitly(pending: &mut Pending, described: Described<'_>) {
    let kinds = described.kinds;
    if kinds.intersects(Kinds::SMEM | Kinds::VMEM)
        && described.instruction.is(Flags::VM_CNT | Flags::LGKM_CNT)
    {
        // Only one of the two kinds is being translated at a time.
        let other = if kinds.contains(Kinds::SMEM) {
            Queue::VectorAddresses
        } else {
            Queue::ScalarAddresses
        };
        pending.sources.retain(|entry| entry.age.queue != other);
    } else if kinds.contains(Kinds::DRAINS_XCNT) {
        pending.wait(Counter::X, 0);
    }
}

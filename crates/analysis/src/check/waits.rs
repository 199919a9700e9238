//! The wait counters, by data flow.
//!
//! Whatever is outstanding has an *age* in each counter that covers it: the number of later
//! operations that complete after it. A wait for N retires what has an age of at least N. Where paths
//! meet, the lower age counts.

use gfxlens_isa::{
    Access, File, Flags, Flow, Function, IdVec, InstId, Instruction, Modifier, Name, Register,
};
use smallvec::SmallVec;

use super::finding::{Finding, Fix};
use super::kinds::Kinds;
use super::pending::{Age, Entry, Order, Pending};
use super::solve::Tracker;
use super::{Entrance, Modes, Options, Rule, Severity};
use crate::counters::{Counter, Scheme};
use crate::hwreg::{self, Write};
use crate::span::Span;

#[derive(Clone, Default)]
pub(super) struct State {
    pub pending: Pending,
    is_expert: bool,
    replays: bool,
}

pub(super) struct Waits<'a> {
    pub function: &'a Function,
    pub kinds: &'a IdVec<InstId, Kinds>,
    pub scheme: Scheme,
    pub options: &'a Options,
    pub entrance: Entrance,
}

/// The registers of an instruction, each with whether it is written.
type Touches = SmallVec<[(Span, Access); 8]>;

impl Tracker for Waits<'_> {
    type State = State;

    fn start(&self) -> State {
        let Modes { is_expert, replays } = self.options.modes_at_start(self.entrance);
        State { is_expert, replays, ..State::default() }
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let modes = (state.is_expert, state.replays);
        (state.is_expert, state.replays) = (modes.0 | other.is_expert, modes.1 | other.replays);
        state.pending.join(&other.pending) | (modes != (state.is_expert, state.replays))
    }

    fn step(&self, state: &mut State, at: InstId, findings: &mut Vec<Finding>) {
        let (instruction, kinds) = (&self.function.instructions[at], self.kinds[at]);
        if kinds.contains(Kinds::OPAQUE) {
            // A callee waits for everything on entry, and for its own loads before it returns.
            state.pending = Pending::default();
            return;
        }
        if kinds.contains(Kinds::SALU)
            && instruction.operands.iter().all(|operand| !operand.access.writes())
        {
            for (counter, count) in self.scheme.waits(instruction) {
                state.pending.wait(counter, count);
            }
        }
        if state.replays {
            drain_implicitly(&mut state.pending, instruction, kinds);
        }
        let returns = self.function.flows[at] == Flow::Exit && instruction.is(Flags::INDIRECT);
        let is_held_back = state.is_expert && kinds.intersects(Kinds::VMEM | Kinds::DS);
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
        if kinds.intersects(Kinds::VECTOR) {
            if state.is_expert {
                state.pending.issue_vector(instruction, kinds, at, self.options.is_strict);
            }
        } else if kinds.intersects(Kinds::VMEM | Kinds::DS | Kinds::SMEM) {
            self.issue_memory(state, at);
        } else if instruction.is(Flags::SIDEFX) {
            self.issue_scalar(state, at);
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
        let kinds = self.kinds[at];
        let is_memory = kinds.intersects(Kinds::VMEM | Kinds::DS);
        let hit = |entry: &Entry, is_meant: fn(Access) -> bool| {
            touches
                .iter()
                .find(|&&(span, access)| span.overlaps(entry.span) && is_meant(access))
                .map(|&(span, _)| span)
        };
        let mut found: SmallVec<[(Rule, Severity, Entry, Span); 2]> = SmallVec::new();
        let mut note = |rule: Rule, entry: &Entry, span: Option<Span>| {
            let severity = if rule == Rule::C2 {
                self.overwrite_severity(entry, at)
            } else {
                Some(Severity::Error)
            };
            found.extend(severity.zip(span).map(|(severity, span)| (rule, severity, *entry, span)));
        };
        for entry in pending
            .results
            .iter()
            .filter(|entry| touches.iter().any(|(span, _)| span.overlaps(entry.span)))
        {
            match hit(entry, Access::reads) {
                None => note(Rule::C2, entry, hit(entry, Access::writes)),
                read => note(Rule::C1, entry, read),
            }
        }
        let mut translated = None;
        for entry in pending.sources.iter().filter(|entry| hit(entry, Access::writes).is_some()) {
            match entry.age.counter {
                Counter::X if kinds.contains(Kinds::VMEM) => {
                    let needed = entry.age.needed();
                    translated = Some(translated.map_or(needed, |least: u8| least.min(needed)));
                }
                Counter::X => note(Rule::X1, entry, hit(entry, Access::writes)),
                _ => note(Rule::E3, entry, hit(entry, Access::writes)),
            }
        }
        if is_memory {
            pending
                .vector_results
                .iter()
                .for_each(|entry| note(Rule::E1, entry, hit(entry, |_| true)));
            pending
                .vector_sources
                .iter()
                .for_each(|entry| note(Rule::E2, entry, hit(entry, Access::writes)));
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
            if !pending.contains(&entry) {
                continue;
            }
            let (counter, count) = (
                entry.age.counter,
                entry.age.needed().min(self.scheme.largest(entry.age.counter) - 1),
            );
            // Going on as if the wait were there must not hide an error behind what may be left as it is.
            if severity == Severity::Error && !self.options.tolerated.contains(rule) {
                pending.wait(counter, count);
            }
            let waits_on_counter =
                |fix: &Fix| matches!(fix, Fix::Wait(other, _) if *other == counter);
            match findings[first..]
                .iter_mut()
                .find(|finding| (finding.rule, finding.severity) == (rule, severity))
            {
                Some(finding) if finding.fixes.iter().any(waits_on_counter) => {}
                Some(finding) => finding.fixes.push(Fix::Wait(counter, count)),
                None => {
                    let finding = Finding::new(rule, at, Some(Fix::Wait(counter, count)));
                    findings.push(Finding {
                        severity,
                        ..finding.after(entry.producer, entry.span.first_shared(span))
                    });
                }
            }
        }
    }

    /// `None` if the instruction at `at` may overwrite the result of `entry`.
    fn overwrite_severity(&self, entry: &Entry, at: InstId) -> Option<Severity> {
        let (kinds, counters) =
            (self.kinds[at], self.scheme.counters(&self.function.instructions[at]));
        let is_behind =
            entry.age.order != Order::None && counters.as_slice() == [entry.age.counter];
        match (is_behind, kinds.contains(Kinds::VMEM)) {
            (true, true) if self.scheme < Scheme::Gfx12 => None,
            (true, false)
                if self.kinds[entry.producer].contains(Kinds::DS) && kinds.contains(Kinds::DS) =>
            {
                Some(Severity::Warning)
            }
            _ => Some(Severity::Error),
        }
    }

    fn issue_memory(&self, state: &mut State, at: InstId) {
        let (instruction, kinds, scheme) =
            (&self.function.instructions[at], self.kinds[at], self.scheme);
        let counters = scheme.counters(instruction);
        // Before gfx12, LLVM relies on no order between cache operations and accesses.
        if scheme < Scheme::Gfx12
            && kinds.contains(Kinds::VMEM)
            && !instruction.is(Flags::LOAD | Flags::STORE)
        {
            return;
        }
        // On gfx9 a flat access can leave either counter early. GDS and LDS have no common order.
        let is_in_order = !kinds.contains(Kinds::SMEM)
            && (counters.len() < 2 || scheme > Scheme::Gfx9)
            && instruction.modifiers[Modifier::Gds] == 0;
        let order = |counter| match counter {
            _ if !is_in_order => Order::None,
            Counter::Store if instruction.is(Flags::SCRATCH) => Order::Scratch,
            Counter::Async if instruction.mnemonic().contains("_store_") => Order::AsyncStore,
            _ => Order::Counter,
        };
        let completions: SmallVec<[Age; 2]> =
            counters.iter().map(|&counter| Age::new(counter, order(counter))).collect();
        let pending = &mut state.pending;
        completions.iter().for_each(|&completion| pending.count(completion, scheme));

        let entry = |register, age| Entry::new(Span::of(register), at, age);
        let named = || {
            instruction
                .operands
                .iter()
                .filter_map(|operand| Some((operand.register()?, operand.access)))
        };
        for (result, _) in named().filter(|(_, access)| access.writes()) {
            completions
                .iter()
                .for_each(|&completion| pending.add_result(entry(result, completion)));
        }

        // A flat access has done with its sources when it leaves the first of its counters.
        let completion = completions.first().copied();
        let sources = || named().filter(|(_, access)| access.reads()).map(|(register, _)| register);
        let mut guard = |age: Age, registers: &mut dyn Iterator<Item = Register>| {
            pending.count(age, scheme);
            registers
                .for_each(|source| pending.add_source(Entry { completion, ..entry(source, age) }));
        };
        // LLVM protects neither copies nor prefetches.
        let is_access = instruction.is(Flags::VM_CNT | Flags::LGKM_CNT)
            && instruction.is(Flags::LOAD | Flags::STORE);
        if state.replays && is_access && !kinds.contains(Kinds::DS) {
            let is_vector = kinds.contains(Kinds::VMEM);
            let exec = instruction
                .implicit_accesses()
                .map(|(register, _)| register)
                .filter(|register| register.overlaps(Register::EXEC));
            guard(
                Age::new(Counter::X, if is_vector { Order::Counter } else { Order::None }),
                &mut sources().chain(exec),
            );
        }
        if state.is_expert && !kinds.contains(Kinds::SMEM) {
            let order = match () {
                () if kinds.contains(Kinds::DS) => Order::Lds,
                () if instruction.is(Flags::FLAT) => Order::Flat,
                () => Order::Buffer,
            };
            let reading = Age::new(Counter::VmVsrc, order);
            guard(reading, &mut sources().filter(|source| source.file == File::Vgpr));
            completion.into_iter().for_each(|completion| pending.succeed(reading, completion));
        }
    }

    /// Changes of mode, and the scalar instructions whose results arrive like those of a load.
    fn issue_scalar(&self, state: &mut State, at: InstId) {
        let instruction = &self.function.instructions[at];
        let result = match instruction.mnemonic() {
            "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" | "s_get_barrier_state" => {
                instruction.register(Name::Dst)
            }
            "s_barrier_signal_isfirst" | "s_barrier_leave" => Some(Register::SCC),
            "s_barrier_wait" => {
                // The barrier completes after the signal has returned its SCC.
                state.pending.results.retain(|entry| entry.span != Span::of(Register::SCC));
                None
            }
            _ => None,
        };
        if let Some(result) = result {
            let age = Age::new(self.scheme.scalar(), Order::None);
            state.pending.add_result(Entry::new(Span::of(result), at, age));
        }
        let Some(write) = Write::of(instruction).filter(|_| self.scheme == Scheme::Gfx12) else {
            return;
        };
        if write.id == hwreg::SCHED_MODE && write.mask & hwreg::EXPERT_MODE_BITS != 0 {
            state.is_expert = write.may_set(hwreg::SCHED_MODE, hwreg::EXPERT_MODE_BITS);
            if !state.is_expert {
                [Counter::VaVdst, Counter::VmVsrc]
                    .into_iter()
                    .for_each(|counter| state.pending.wait(counter, 0));
            }
        }
        if write.id == hwreg::MODE
            && write.mask & hwreg::REPLAY_MODE_BIT != 0
            && self.options.has_xcnt()
        {
            state.replays = write.may_set(hwreg::MODE, hwreg::REPLAY_MODE_BIT);
        }
    }
}

/// What the hardware holds back until every address is translated.
fn drain_implicitly(pending: &mut Pending, instruction: &Instruction, kinds: Kinds) {
    if kinds.intersects(Kinds::SMEM | Kinds::VMEM)
        && instruction.is(Flags::VM_CNT | Flags::LGKM_CNT)
    {
        // Only one of the two kinds is being translated at a time.
        let other = if kinds.contains(Kinds::SMEM) { Order::Counter } else { Order::None };
        pending.sources.retain(|entry| (entry.age.counter, entry.age.order) != (Counter::X, other));
    } else if kinds.contains(Kinds::SALU) {
        let name = instruction.mnemonic();
        let drains = instruction.is(Flags::BRANCH)
            || kinds.intersects(Kinds::SET_MSB | Kinds::SETREG | Kinds::GETREG)
            || ["s_barrier_signal", "s_barrier_wait", "s_sendmsg"]
                .iter()
                .any(|prefix| name.starts_with(prefix));
        if drains {
            pending.wait(Counter::X, 0);
        }
    }
}

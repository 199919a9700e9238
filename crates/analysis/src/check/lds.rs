//! Writes to LDS that other waves, or this one, may read too early: stores at a barrier, and copies.
//!
//! Addresses are not known here, so these rules ask only what holds whichever bytes are meant.

use gfxlens_isa::{InstId, Modifier};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Barrier, Branch, Described, Direction, Kinds, Op, Path, Queue};

use super::finding::Finding;
use super::solve::{Tracker, join_lists};
use super::{Cure, Rule, Severity};
use crate::Code;

/// So many copies without any wait are followed. A finding for one of them cures the later ones too.
const MAX_COPIES: usize = 16;

fn accesses_lds(described: Described<'_>, directions: &[Direction]) -> bool {
    described
        .op
        .memory()
        .is_some_and(|access| access.path == Path::Ds && directions.contains(&access.direction))
        && described.instruction.modifiers[Modifier::Gds] == 0
}

fn releases_others(op: Op) -> bool {
    matches!(op, Op::Barrier(Barrier::Whole | Barrier::Signal))
}

/// Whether a store to LDS can be outstanding when its wave signals a barrier.
pub(super) struct Stores<'a>(&'a Code<'a>);

impl<'a> Stores<'a> {
    /// `None` if the rule cannot fire.
    pub fn new(code: &'a Code<'a>) -> Option<Self> {
        code.ids().any(|at| releases_others(code.op(at))).then_some(Self(code))
    }
}

/// The youngest store, with the count of the LDS accesses behind it. They complete in order.
type Youngest = Option<(u8, InstId)>;

fn keep_younger(own: &mut Youngest, other: Youngest) -> bool {
    let is_younger = other.is_some_and(|other| own.is_none_or(|own| other.0 < own.0));
    *own = if is_younger { other } else { *own };
    is_younger
}

/// What is outstanding, by the kind of path on which it came.
#[derive(Clone, Default)]
pub(super) struct Outstanding {
    /// On a path that takes no `s_cbranch_execz`.
    direct: Youngest,
    /// What `direct` was at an `s_cbranch_execz`, until the next instruction shows whether that was taken.
    at_branch: Youngest,
    /// On a path that only a wave with no active lane takes.
    skipping: Youngest,
}

impl Stores<'_> {
    fn is_skip(&self, at: InstId) -> bool {
        self.0.op(at) == Op::Branch(Branch::IfExec(false))
    }

    /// Returns the finding, if `at` is a barrier.
    fn advance(&self, youngest: &mut Youngest, at: InstId) -> Option<Finding> {
        let (later, producer) = youngest.take()?;
        let (machine, described) = (self.0.machine, self.0.at(at));
        let retires = |&(counter, count): &(Counter, u8)| counter == Counter::Ds && count <= later;
        if described.kinds.contains(Kinds::OPAQUE) || machine.waits(described).iter().any(retires) {
            return None;
        }
        if releases_others(described.op) {
            let count = later.min(machine.counters.largest(Counter::Ds) - 1);
            let finding =
                Finding::new(Rule::LdsStoreAtBarrier, at, Some(Cure::Wait(Counter::Ds, count)));
            return Some(Finding { producer: Some(producer), ..finding });
        }
        let later =
            later + u8::from(described.events.completions().any(|queue| queue == Queue::Lds));
        *youngest = Some((later, producer)).filter(|_| later < machine.capacity(Queue::Lds));
        None
    }
}

impl Tracker for Stores<'_> {
    type State = Outstanding;

    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool {
        keep_younger(&mut state.direct, other.direct)
            | keep_younger(&mut state.at_branch, other.at_branch)
            | keep_younger(&mut state.skipping, other.skipping)
    }

    #[inline]
    fn step(&self, state: &mut Self::State, at: InstId, findings: &mut Vec<Finding>) {
        let described = self.0.at(at);
        if described.kinds.contains(Kinds::DS)
            && accesses_lds(described, &[Direction::Store, Direction::Atomic])
        {
            *state = Outstanding { direct: Some((0, at)), ..Outstanding::default() };
            return;
        }
        if let Some(at_branch) = state.at_branch.take() {
            let has_fallen_through = at.index() > 0 && self.is_skip(at - 1);
            let path = if has_fallen_through { &mut state.direct } else { &mut state.skipping };
            keep_younger(path, Some(at_branch));
        }
        if state.direct.is_none() && state.skipping.is_none() {
            return;
        }
        let skipping = self.advance(&mut state.skipping, at);
        match (self.advance(&mut state.direct, at), skipping) {
            (Some(mut direct), skipping) => {
                skipping.inspect(|skipping| direct.add_fixes(skipping));
                findings.push(direct);
            }
            // Compilers leave this in many kernels, and no report shows that it does harm.
            (None, Some(skipping)) => {
                findings.push(Finding { severity: Severity::Note, ..skipping })
            }
            (None, None) if self.is_skip(at) => state.at_branch = state.direct.take(),
            (None, None) => {}
        }
    }

    fn narrow(&self, state: &mut Self::State, producer: InstId) -> bool {
        let paths = [&mut state.direct, &mut state.at_branch, &mut state.skipping];
        paths
            .map(|youngest| {
                youngest.take_if(|(_, store)| *store != producer);
                youngest.is_some()
            })
            .contains(&true)
    }
}

/// A copy to LDS since which its counter has had no wait at all. Pipelined loops leave copies in flight on
/// purpose, but they do wait for older ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Unawaited {
    copy: InstId,
    counter: Counter,
    /// The first barrier behind it.
    barrier: Option<InstId>,
    /// Whether LDS was read behind that barrier or, if there is none, behind the copy.
    is_read: bool,
}

pub(super) struct Copies<'a>(&'a Code<'a>);

impl<'a> Copies<'a> {
    /// `None` if the rules cannot fire.
    pub fn new(code: &'a Code<'a>) -> Option<Self> {
        code.ids().any(|at| Self::counter_of(code.at(at)).is_some()).then_some(Self(code))
    }

    #[inline]
    fn counter_of(described: Described<'_>) -> Option<Counter> {
        described.op.memory().filter(|access| access.direction == Direction::ToLds)?;
        described.events.completions().next()?.counter()
    }

    /// The wait belongs before the barrier: behind it, it would only cover this wave's own copies.
    fn never_awaited(unawaited: &Unawaited) -> Option<Finding> {
        let barrier = unawaited.barrier.filter(|_| unawaited.is_read)?;
        let finding =
            Finding::new(Rule::CopyNotAwaited, barrier, Some(Cure::Wait(unawaited.counter, 0)));
        Some(Finding { producer: Some(unawaited.copy), ..finding })
    }
}

impl Tracker for Copies<'_> {
    type State = Vec<Unawaited>;

    fn join(&self, all: &mut Self::State, others: &Self::State) -> bool {
        // Which barrier it has passed does not matter to what follows.
        let key = |each: &Unawaited| (each.copy, each.barrier.is_some(), each.is_read);
        all.len() < MAX_COPIES && join_lists(all, others, key, |_, _| false)
    }

    fn step(&self, all: &mut Self::State, at: InstId, findings: &mut Vec<Finding>) {
        let (code, described) = (self.0, self.0.at(at));
        if let Some(counter) = Self::counter_of(described) {
            let earlier = all
                .extract_if(.., |each| each.copy == at && each.is_read && each.barrier.is_some());
            findings.extend(earlier.filter_map(|each| Self::never_awaited(&each)));
            let new = Unawaited { copy: at, counter, barrier: None, is_read: false };
            all.extend((all.len() < MAX_COPIES && !all.contains(&new)).then_some(new));
        } else if all.is_empty() || described.kinds.contains(Kinds::OPAQUE) {
            all.clear();
        } else if matches!(described.op, Op::Wait(_)) {
            let waits = code.machine.waits(described);
            all.retain(|each| waits.iter().all(|&(counter, _)| counter != each.counter));
        } else if releases_others(described.op) {
            for each in all.iter_mut().filter(|each| each.barrier.is_none()) {
                (each.barrier, each.is_read) = (Some(at), false);
            }
        } else if accesses_lds(described, &[Direction::Load, Direction::Atomic]) {
            for each in all.iter_mut().filter(|each| !each.is_read) {
                each.is_read = true;
                // Async copies are made to run beside reads of other bytes.
                if each.barrier.is_none() && each.counter == Counter::Load {
                    let finding = Finding::new(
                        Rule::LdsReadBehindLoad,
                        at,
                        Some(Cure::Wait(each.counter, 0)),
                    );
                    findings.push(Finding { producer: Some(each.copy), ..finding });
                }
            }
        } else if described.op == Op::End {
            findings.extend(all.iter().filter_map(Self::never_awaited));
        }
    }

    fn narrow(&self, all: &mut Self::State, producer: InstId) -> bool {
        all.retain(|each| each.copy == producer);
        !all.is_empty()
    }
}

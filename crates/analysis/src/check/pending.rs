//! The operations that may be outstanding, and the order in which each counter retires them.

use gfxlens_isa::{InstId, Instruction};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::Use;
use gfxlens_machine::{Described, Queue, Span, VectorAge};

use super::Options;
use super::footprint::Footprint;
use super::solve::join_lists;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Age {
    pub queue: Queue,
    /// The later operations that complete after it.
    later: u8,
}

impl Age {
    pub fn new(queue: Queue) -> Self {
        Self { queue, later: 0 }
    }

    /// The highest count for which a wait is enough.
    pub fn needed(self) -> u8 {
        self.later
    }

    fn is_retired_by(self, counter: Counter, count: u8) -> bool {
        self.queue.counter() == Some(counter) && self.later >= count
    }

    /// Notes that something entered `next`, and says whether the counter can still hold this one.
    fn survives(&mut self, next: Queue, capacity: u8) -> bool {
        if self.queue != next {
            return true;
        }
        self.later = capacity.min(self.later + u8::from(next.is_in_order()));
        self.later < capacity
    }
}

/// Registers that an outstanding operation writes or reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub span: Span,
    pub producer: InstId,
    pub age: Age,
    /// For a source: an operation that has completed has also read it.
    pub completion: Option<Age>,
    /// For a source in `vm_vsrc`: the completion, in another counter, of an operation that reads after it.
    pub successor: Option<Age>,
    /// For a register of a vector instruction, what its age follows from.
    vector_age: VectorAge,
}

impl Entry {
    pub fn new(span: Span, producer: InstId, age: Age) -> Self {
        Self {
            span,
            producer,
            age,
            completion: None,
            successor: None,
            vector_age: VectorAge::default(),
        }
    }

    pub fn completed_in(self, completion: Option<Age>) -> Self {
        Self { completion, ..self }
    }

    fn key(&self) -> impl Ord + use<> {
        (self.span, self.age.queue, self.completion.map(|age| age.queue))
    }

    /// Takes the lower of each age, and says whether any was.
    fn lower_to(&mut self, other: &Self) -> bool {
        let old = *self;
        if other.age.later < self.age.later {
            (self.age, self.producer) = (other.age, other.producer);
        }
        self.completion =
            self.completion.into_iter().chain(other.completion).min_by_key(|age| age.later);
        let successors = self.successor.zip(other.successor);
        self.successor = successors
            .filter(|(own, others)| own.queue == others.queue)
            .map(|(own, others)| Age { later: own.later.min(others.later), ..own });
        self.vector_age = self.vector_age.least(other.vector_age);
        *self != old
    }

    /// Notes a later vector instruction, and says whether the counter can still hold this one.
    fn survives_vector(&mut self, later: Described<'_>, is_strict: bool) -> bool {
        self.vector_age.pass(self.age.queue, later, is_strict);
        self.age.later = self.vector_age.later;
        self.age.later < VectorAge::LARGEST
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pending {
    /// What loads write.
    pub results: Vec<Entry>,
    /// What memory instructions read.
    pub sources: Vec<Entry>,
    /// What vector instructions write and read, in expert mode.
    pub vector_results: Vec<Entry>,
    pub vector_sources: Vec<Entry>,
    /// It covers `results` and `sources`.
    footprint: Footprint,
}

impl Pending {
    fn lists(&mut self) -> [&mut Vec<Entry>; 4] {
        [&mut self.results, &mut self.sources, &mut self.vector_results, &mut self.vector_sources]
    }

    /// Whether a register of `instruction` may be that of a memory operation.
    pub fn may_concern(&self, instruction: &Instruction) -> bool {
        let may_overlap = |(register, _)| self.footprint.may_overlap(Span::of(register));
        !(self.results.is_empty() && self.sources.is_empty())
            && (instruction.named_accesses().any(may_overlap)
                || instruction.implicit_accesses().any(may_overlap))
    }

    pub fn add_result(&mut self, entry: Entry) {
        self.footprint.insert(entry.span);
        Self::add(&mut self.results, entry);
    }

    pub fn add_source(&mut self, entry: Entry) {
        self.footprint.insert(entry.span);
        Self::add(&mut self.sources, entry);
    }

    fn renew_footprint(&mut self) {
        self.footprint = Footprint::default();
        self.results
            .iter()
            .chain(&self.sources)
            .for_each(|entry| self.footprint.insert(entry.span));
    }

    /// It replaces an older one that it is like, which any wait for it also retires.
    fn add(list: &mut Vec<Entry>, entry: Entry) {
        match list.iter_mut().find(|older| older.span == entry.span && older.key() == entry.key()) {
            Some(older) => *older = entry,
            None => list.push(entry),
        }
    }

    /// Keeps the entries of `producer`, and says whether there are any.
    pub fn narrow(&mut self, producer: InstId) -> bool {
        self.lists().into_iter().for_each(|list| list.retain(|entry| entry.producer == producer));
        self.lists().iter().any(|list| !list.is_empty())
    }

    pub fn contains(&mut self, entry: &Entry) -> bool {
        self.lists().iter().any(|list| list.contains(entry))
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let others = [&other.results, &other.sources, &other.vector_results, &other.vector_sources];
        let pairs = self.lists().into_iter().zip(others);
        let has_changed = pairs.fold(false, |changed, (list, others)| {
            // Most branches skip no access, so both of their sides bring the same.
            (list != others && join_lists(list, others, Entry::key, Entry::lower_to)) | changed
        });
        self.footprint.extend(&other.footprint);
        has_changed
    }

    pub fn wait(&mut self, counter: Counter, count: u8) {
        let is_done = |age: Age| age.is_retired_by(counter, count);
        for list in self.lists() {
            list.retain(|entry| {
                ![Some(entry.age), entry.completion, entry.successor]
                    .into_iter()
                    .flatten()
                    .any(is_done)
            });
        }
        self.renew_footprint();
    }

    /// The latest vector access whose address may not be translated yet.
    pub fn untranslated(&self) -> Option<InstId> {
        let entries = self.sources.iter().filter(|entry| entry.age.queue == Queue::VectorAddresses);
        entries.min_by_key(|entry| entry.age.later).map(|entry| entry.producer)
    }

    /// Notes a memory operation.
    pub fn count(&mut self, next: Queue, capacity: u8, options: &Options) {
        for list in [&mut self.results, &mut self.sources] {
            list.retain_mut(|entry| {
                let is_held = entry.age.survives(next, capacity)
                    & entry.completion.as_mut().is_none_or(|age| age.survives(next, capacity))
                    & entry.successor.as_mut().is_none_or(|age| age.survives(next, capacity));
                is_held || options.is_for_rewriting
            });
        }
    }

    /// Notes an operation that reads its sources in the order of `reading`.
    pub fn succeed(&mut self, reading: Queue, completion: Age) {
        let earlier = self.sources.iter_mut().filter(|entry| entry.age.queue == reading);
        earlier
            .filter(|entry| {
                entry.completion.is_none_or(|own| own.queue.counter() != completion.queue.counter())
            })
            .for_each(|entry| entry.successor = entry.successor.or(Some(completion)));
    }

    /// Notes a vector instruction in expert mode.
    pub fn issue_vector(
        &mut self,
        described: Described<'_>,
        pipe: Queue,
        at: InstId,
        options: &Options,
    ) {
        let uses = Use::all(described, pipe);
        for list in [&mut self.vector_results, &mut self.vector_sources] {
            list.retain_mut(|entry| {
                entry.survives_vector(described, options.is_strict) || options.is_for_rewriting
            });
            // The interlocks and the spacing rules order a write after the earlier uses of its register.
            uses.iter()
                .filter(|(_, used)| *used == Use::Result)
                .for_each(|&(written, _)| cut_out(list, Span::of(written)));
        }
        for (register, used) in uses {
            let list = if used == Use::Result {
                &mut self.vector_results
            } else {
                &mut self.vector_sources
            };
            let entry = Entry::new(Span::of(register), at, Age::new(pipe));
            Self::add(list, Entry { vector_age: VectorAge::of(described), ..entry });
        }
    }
}

/// Takes `hole` out of the spans of `list`.
fn cut_out(list: &mut Vec<Entry>, hole: Span) {
    while let Some(at) = list.iter().position(|entry| entry.span.overlaps(hole)) {
        let entry = list.swap_remove(at);
        let rests =
            [Span { end: hole.start, ..entry.span }, Span { start: hole.end, ..entry.span }];
        list.extend(
            rests
                .into_iter()
                .filter(|rest| rest.start < rest.end)
                .map(|span| Entry { span, ..entry }),
        );
    }
}

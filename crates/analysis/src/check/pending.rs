//! The operations that may be outstanding, and the order in which each counter retires them.

use gfxlens_isa::{Flags, InstId, Instruction};

use super::kinds::Kinds;
use super::solve::join_lists;
use crate::counters::{Counter, Scheme};
use crate::pattern::matches_any;
use crate::span::{Footprint, Span};

/// `va_vdst` counts no further.
const MAX_VA_VDST: u8 = 15;

/// The f64 instructions that LLVM 24 puts in the core pipe (`isDPMACCInstruction`).
const CORE_F64: &[&str] = &["v_cmp*", "v_cvt_f64_*", "v_fmac_f64", "v_fmaak_f64", "v_fmamk_f64"];

/// The operations of a counter that complete in order with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    /// It can overtake and be overtaken, so only a wait for 0 proves anything.
    None,
    /// Those of the counter that have no order of their own below.
    Counter,
    /// Stores to scratch.
    Scratch,
    /// Copies from LDS.
    AsyncStore,
    /// In `vm_vsrc`, DS instructions.
    Lds,
    /// In `vm_vsrc`, flat, global and scratch instructions.
    Flat,
    /// In `vm_vsrc`, buffer instructions.
    Buffer,
    /// In `va_vdst`, all that has no pipe of its own.
    Core,
    /// In `va_vdst`, the matrix unit.
    Xdl,
    /// In `va_vdst`, transcendentals.
    Trans,
    /// In `va_vdst`, most f64 instructions.
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Age {
    pub counter: Counter,
    pub order: Order,
    /// The later operations that complete after it.
    later: u8,
}

impl Age {
    pub fn new(counter: Counter, order: Order) -> Self {
        Self { counter, order, later: 0 }
    }

    /// The highest count for which a wait is enough.
    pub fn needed(self) -> u8 {
        self.later
    }

    fn is_retired_by(self, counter: Counter, count: u8) -> bool {
        self.counter == counter && self.later >= count
    }

    /// Notes that `next` was issued, and says whether the counter can still hold this one.
    fn survives(&mut self, next: Self, scheme: Scheme) -> bool {
        self.later += u8::from(
            (self.counter, self.order) == (next.counter, next.order) && next.order != Order::None,
        );
        self.later < scheme.largest(self.counter)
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
    /// In `va_vdst`: for a TRANS the later vector instructions of any pipe, and whether one was a WMMA.
    pub vectors_since: u8,
    pub is_behind_xdl: bool,
}

impl Entry {
    pub fn new(span: Span, producer: InstId, age: Age) -> Self {
        Self {
            span,
            producer,
            age,
            completion: None,
            successor: None,
            vectors_since: 0,
            is_behind_xdl: false,
        }
    }

    fn key(&self) -> impl Ord + use<> {
        let kind = |age: Age| (age.counter, age.order);
        (self.span, kind(self.age), self.completion.map(kind))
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
            .filter(|(own, others)| (own.counter, own.order) == (others.counter, others.order))
            .map(|(own, others)| Age { later: own.later.min(others.later), ..own });
        self.vectors_since = self.vectors_since.min(other.vectors_since);
        self.is_behind_xdl &= other.is_behind_xdl;
        *self != old
    }

    /// Notes a later instruction of `pipe`, and says whether this one can still be outstanding.
    fn survives_vector(&mut self, pipe: Order, count: u8, is_strict: bool) -> bool {
        // LLVM 24 also relies on an order between the matrix unit and the core.
        let completes_later = match (self.age.order, pipe) {
            (own, _) if own == pipe => true,
            (Order::Xdl, Order::Core) => !is_strict,
            (Order::Core, Order::Xdl) => {
                std::mem::replace(&mut self.is_behind_xdl, true) && !is_strict
            }
            _ => false,
        };
        self.age.later += if completes_later { count } else { 0 };
        self.vectors_since += if is_strict || self.age.order != Order::Trans { 0 } else { count };
        self.age.later < MAX_VA_VDST && self.vectors_since < MAX_VA_VDST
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
        instruction.accesses().any(|(register, _)| self.footprint.may_overlap(Span::of(register)))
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

    pub fn contains(&mut self, entry: &Entry) -> bool {
        self.lists().iter().any(|list| list.contains(entry))
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let others = [&other.results, &other.sources, &other.vector_results, &other.vector_sources];
        let pairs = self.lists().into_iter().zip(others);
        let has_changed = pairs.fold(false, |changed, (list, others)| {
            join_lists(list, others, Entry::key, Entry::lower_to) | changed
        });
        self.renew_footprint();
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

    /// Notes a memory operation.
    pub fn count(&mut self, next: Age, scheme: Scheme) {
        for list in [&mut self.results, &mut self.sources] {
            list.retain_mut(|entry| {
                entry.age.survives(next, scheme)
                    && entry.completion.as_mut().is_none_or(|age| age.survives(next, scheme))
                    && entry.successor.as_mut().is_none_or(|age| age.survives(next, scheme))
            });
        }
    }

    /// Notes an operation that reads its sources in the order of `reading`.
    pub fn succeed(&mut self, reading: Age, completion: Age) {
        let earlier = self.sources.iter_mut().filter(|entry| entry.age.order == reading.order);
        earlier
            .filter(|entry| entry.completion.is_none_or(|own| own.counter != completion.counter))
            .for_each(|entry| entry.successor = entry.successor.or(Some(completion)));
    }

    /// Notes a vector instruction in expert mode.
    pub fn issue_vector(
        &mut self,
        instruction: &Instruction,
        kinds: Kinds,
        at: InstId,
        is_strict: bool,
    ) {
        let pipe = pipe(instruction);
        // A scaled WMMA is two operations. The sequencer may discard a `v_nop`.
        let count = if instruction.mnemonic().starts_with("v_wmma_scale") {
            2
        } else {
            u8::from(!is_strict || !kinds.contains(Kinds::V_NOP))
        };
        let vgprs = || {
            let named = instruction
                .operands
                .iter()
                .filter_map(|operand| Some((operand.register()?, operand.access)));
            named
                .filter(|(register, _)| register.is_vector())
                .map(|(register, access)| (Span::of(register), access))
        };
        for list in [&mut self.vector_results, &mut self.vector_sources] {
            list.retain_mut(|entry| entry.survives_vector(pipe, count, is_strict));
            // The interlocks and the spacing rules order a write after the earlier uses of its register.
            vgprs()
                .filter(|(_, access)| access.writes())
                .for_each(|(written, _)| cut_out(list, written));
        }
        for (span, access) in vgprs() {
            let list =
                if access.writes() { &mut self.vector_results } else { &mut self.vector_sources };
            Self::add(list, Entry::new(span, at, Age::new(Counter::VaVdst, pipe)));
        }
    }
}

/// The pipe of a vector instruction.
pub fn pipe(instruction: &Instruction) -> Order {
    let name = instruction.opcode.stem();
    match () {
        () if instruction.is(Flags::XDL) => Order::Xdl,
        () if instruction.is(Flags::TRANS) => Order::Trans,
        () if name.ends_with("_f64")
            && !name.starts_with("v_pk_")
            && !matches_any(CORE_F64, name) =>
        {
            Order::F64
        }
        () => Order::Core,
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

//! What the waits complete, beyond the registers that they guard.
//!
//! A wait may be a fence, and the code does not say so. So an access that was complete before a
//! store, copy, fence or the end of a block must stay so. If it is no plain load, the same holds before
//! a load. What is still outstanding at the end must have at least as many accesses behind it, since
//! later waits count on those.
//!
//! Within a workgroup an acquire is a plain load and a wait for 0, so later loads stay behind those too.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{BlockId, Flags, IdVec, InstId, Instruction};

use super::pairing::Pairing;
use super::role::{Role, Spaces};
use super::{Classified, Difference};
use crate::check::Entrance;
use crate::counters::{Counter, Scheme};

/// A counter's accesses that complete in order, or those that only a wait for 0 completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Queue {
    counter: Counter,
    is_in_order: bool,
}

/// What may be outstanding in a queue: a bit for each number of later accesses.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Ages {
    any: u64,
    /// Those that are no plain loads.
    ordered: u64,
    /// Those from before a bare run of instructions, whose registers are not known.
    foreign: u64,
}

const QUEUES: usize = 2 * Counter::ALL.len();

impl Queue {
    fn all() -> impl Iterator<Item = Self> {
        let both = |counter| [false, true].map(|is_in_order| Self { counter, is_in_order });
        Counter::ALL.into_iter().flat_map(both)
    }

    fn index(self) -> usize {
        2 * self.counter as usize + usize::from(self.is_in_order)
    }

    /// Whether any memory access completes in it.
    fn exists_in(self, scheme: Scheme) -> bool {
        match self.counter {
            Counter::Km => !self.is_in_order,
            Counter::Load | Counter::Store | Counter::Ds => {
                self.is_in_order || self.counter == scheme.scalar() || scheme == Scheme::Gfx9
            }
            _ => false,
        }
    }

    /// Those that an instruction enters. The waits for copies keep their places, and so their effect.
    fn of(instruction: &Instruction, scheme: Scheme) -> impl Iterator<Item = Self> {
        let mut counters = scheme.counters(instruction);
        let is_in_order =
            !instruction.is(Flags::SMEM) && (counters.len() < 2 || scheme > Scheme::Gfx9);
        counters.retain(|counter| !matches!(counter, Counter::Async | Counter::Tensor));
        counters.extend(instruction.is(Flags::VM_CNT).then_some(Counter::X));
        counters.into_iter().map(move |counter| Self { counter, is_in_order })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Access {
    Inside(InstId),
    /// From an earlier block, by its age at the entry.
    Earlier(u8),
}

#[derive(Clone, Copy)]
enum Fate {
    /// At this instruction.
    Completed(InstId),
    /// At the end, with this age.
    Outstanding(usize),
}

pub(super) struct Comparison<'a> {
    before: &'a Classified<'a>,
    after: &'a Classified<'a>,
    pairing: &'a Pairing,
    scheme: Scheme,
    /// For each block of the first function. If all blocks pass, the second has no more.
    at_entry: IdVec<BlockId, [Ages; QUEUES]>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        before: &'a Classified<'a>,
        after: &'a Classified<'a>,
        pairing: &'a Pairing,
        scheme: Scheme,
        entrance: Entrance,
    ) -> Self {
        let function = before.function;
        let mut at_entry = IdVec::filled([Ages::default(); QUEUES], function.blocks.len());
        // Code that was cut out of a kernel, or is called, can begin with anything under way.
        if let Some(first) = at_entry.first_mut().filter(|_| entrance != Entrance::Launch) {
            for queue in Queue::all().filter(|queue| queue.exists_in(scheme)) {
                let any =
                    if queue.is_in_order { (1 << scheme.largest(queue.counter)) - 1 } else { 1 };
                let foreign = if entrance == Entrance::Unknown { any } else { 0 };
                first[queue.index()] = Ages { any, ordered: 0, foreign };
            }
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in &function.order {
                let mut state = at_entry[block];
                for at in function.blocks[block].instructions.clone() {
                    step(&mut state, &function.instructions[at], before.roles[at], scheme);
                }
                for &next in &function.blocks[block].successors {
                    for (known, ages) in at_entry[next].iter_mut().zip(state) {
                        let joined = Ages {
                            any: known.any | ages.any,
                            ordered: known.ordered | ages.ordered,
                            foreign: known.foreign | ages.foreign,
                        };
                        has_changed |= std::mem::replace(known, joined) != joined;
                    }
                }
            }
        }
        Self { before, after, pairing, scheme, at_entry }
    }

    /// What becomes of each access, in the order in which that is decided. A full counter also completes
    /// its oldest, but only a wait shows that this was meant.
    fn fates(
        &self,
        side: &Classified<'_>,
        block: BlockId,
        heeds_capacity: bool,
    ) -> Vec<((Queue, Access), Fate)> {
        let earlier = |ages: Ages| {
            let oldest_first = (0..(u64::BITS - ages.any.leading_zeros()) as u8).rev();
            oldest_first.map(Access::Earlier).collect::<VecDeque<_>>()
        };
        let mut queues = self.at_entry[block].map(earlier);
        let mut fates = Vec::new();
        for at in side.function.blocks[block].instructions.clone() {
            let instruction = &side.function.instructions[at];
            let mut limits = limits(instruction, self.scheme);
            for queue in Queue::of(instruction, self.scheme) {
                queues[queue.index()].push_back(Access::Inside(at));
                limits.extend(
                    (heeds_capacity && queue.is_in_order)
                        .then(|| (queue, self.scheme.largest(queue.counter))),
                );
            }
            for (queue, count) in limits {
                let accesses = &mut queues[queue.index()];
                let done = accesses.drain(..accesses.len().saturating_sub(count.into()));
                fates.extend(done.map(|access| ((queue, access), Fate::Completed(at))));
            }
        }
        for queue in Queue::all() {
            let youngest_first = queues[queue.index()].iter().rev().enumerate();
            fates.extend(youngest_first.map(|(age, &access)| {
                ((queue, access), Fate::Outstanding(if queue.is_in_order { age } else { 0 }))
            }));
        }
        fates
    }

    /// For each place in the first block, the earliest place in the second of a later instruction
    /// for which `is_meant` holds.
    fn next_of(&self, block: BlockId, is_meant: impl Fn(InstId) -> bool) -> Vec<Option<InstId>> {
        let mut earliest: Option<InstId> = None;
        let places = self.before.function.blocks[block].instructions.clone().rev().map(|at| {
            let later = earliest;
            let own = self.pairing.to_after[at].filter(|_| is_meant(at));
            earliest = earliest.into_iter().chain(own).min();
            later
        });
        let mut places: Vec<_> = places.collect();
        places.reverse();
        places
    }

    /// The instructions in `unguarded` must find complete all that they did.
    pub fn compare(&self, block: BlockId, unguarded: &HashSet<InstId>) -> Result<(), Difference> {
        let (roles, instructions) = (&self.before.roles, &self.before.function.instructions);
        let publishes = |at: InstId| {
            matches!(roles[at], Role::Store(_) | Role::Fence | Role::Immovable)
                || unguarded.contains(&at)
        };
        let next_instruction = self.next_of(block, |_| true);
        let next_store = self.next_of(block, publishes);
        let next_access =
            self.next_of(block, |at| publishes(at) || matches!(roles[at], Role::Load(_)));
        // The wait for `xcnt` before an atomic or volatile access keeps it from being replayed.
        let next_atomic = self
            .next_of(block, |at| roles[at] == Role::Fence && instructions[at].is(Flags::VM_CNT));
        let start = self.before.function.blocks[block].instructions.start;
        let last = self.after.function.blocks[block].instructions.end - 1;

        let new_fates: HashMap<_, _> = self.fates(self.after, block, true).into_iter().collect();
        let old_fates = self.fates(self.before, block, false);
        let own_waits: HashSet<(Counter, InstId)> = old_fates
            .iter()
            .filter_map(|each| match *each {
                ((queue, Access::Inside(_)), Fate::Completed(at)) => Some((queue.counter, at)),
                _ => None,
            })
            .collect();
        for ((queue, access), old) in old_fates {
            let ages = self.at_entry[block][queue.index()];
            let (now, is_ordered) = match access {
                Access::Inside(at) => {
                    (self.pairing.to_after[at], !matches!(roles[at], Role::Load(_)))
                }
                Access::Earlier(age) if ages.any >> age & 1 == 0 => continue,
                Access::Earlier(age) => (None, ages.ordered >> age & 1 == 1),
            };
            let new = new_fates.get(&(queue, now.map_or(access, Access::Inside))).copied();
            let incomplete = |after, is_exit| Difference::Incomplete {
                after,
                is_exit,
                now,
                counter: queue.counter,
            };
            // A wait that completes nothing of the code's own may guard any register.
            let is_foreign = matches!((access, old), (Access::Earlier(age), Fate::Completed(at))
                if ages.foreign >> age & 1 == 1 && !own_waits.contains(&(queue.counter, at)));
            let observers = match queue.counter {
                Counter::X => &next_atomic,
                _ if is_foreign => &next_instruction,
                _ if is_ordered => &next_access,
                _ => &next_store,
            };
            if let Fate::Completed(at) = old
                && let Some(observer) = observers[at - start]
                && !matches!(new, Some(Fate::Completed(done)) if done < observer)
            {
                return Err(incomplete(observer, false));
            }
            let holds_at_exit = match (old, new) {
                (_, Some(Fate::Completed(_))) => true,
                (Fate::Outstanding(old), Some(Fate::Outstanding(new))) => new >= old,
                _ => false,
            };
            if !holds_at_exit && queue.counter != Counter::X {
                return Err(incomplete(last, true));
            }
        }
        Ok(())
    }

    /// Whether the loads behind a wait for 0 are still behind the loads before it.
    pub fn compare_acquires(&self, block: BlockId) -> Result<(), Difference> {
        let (roles, instructions) = (&self.before.roles, &self.before.function.instructions);
        // Scalar loads are of constant memory, and a permute is of none.
        let spaces = |at: InstId| match roles[at] {
            Role::Load(spaces) if !instructions[at].is(Flags::SMEM) => spaces,
            _ => Spaces { lds: false, memory: false },
        };
        let next_load = self.next_of(block, |at| spaces(at).lds || spaces(at).memory);
        let next_of_memory = self.next_of(block, |at| spaces(at).memory);
        let range = self.before.function.blocks[block].instructions.clone();
        let drains = [Counter::Load, Counter::Ds].map(|counter| {
            let is_drain =
                |&at: &InstId| self.scheme.waits(&instructions[at]).contains(&(counter, 0));
            (counter, range.clone().filter(is_drain).collect::<Vec<_>>())
        });

        let new_fates: HashMap<_, _> = self.fates(self.after, block, true).into_iter().collect();
        for ((queue, access), old) in self.fates(self.before, block, false) {
            let (now, is_of_lds) = match access {
                Access::Inside(at) if spaces(at).lds || spaces(at).memory => {
                    (self.pairing.to_after[at], !spaces(at).memory)
                }
                Access::Earlier(age) if self.at_entry[block][queue.index()].any >> age & 1 == 1 => {
                    (None, queue.counter == Counter::Ds)
                }
                _ => continue,
            };
            let drains = drains.iter().find(|each| each.0 == queue.counter).map(|each| &each.1);
            let (Fate::Completed(at), Some(drains)) = (old, drains) else { continue };
            let Some(drain) = drains.get(drains.partition_point(|&drain| drain < at)) else {
                continue;
            };
            let done = match new_fates.get(&(queue, now.map_or(access, Access::Inside))) {
                Some(&Fate::Completed(done)) => done,
                _ => self.after.function.instructions.end(),
            };
            // LDS serves a wave in order, so there it is enough to be issued later.
            let awaiting = if is_of_lds { &next_of_memory } else { &next_load };
            let early = awaiting[*drain - range.start].filter(|&load| load < done);
            if let Some(after) =
                early.or(next_load[*drain - range.start].filter(|&load| Some(load) < now))
            {
                return Err(Difference::Acquire { after, now });
            }
        }
        Ok(())
    }
}

/// The queues that an instruction waits for, each with the accesses that may remain.
fn limits(instruction: &Instruction, scheme: Scheme) -> Vec<(Queue, u8)> {
    let both = |(counter, count)| {
        let queues = [true, false].map(|is_in_order| (Queue { counter, is_in_order }, count));
        queues.into_iter().filter(|(queue, count)| queue.is_in_order || *count == 0)
    };
    scheme.waits(instruction).into_iter().flat_map(both).collect()
}

fn step(state: &mut [Ages; QUEUES], instruction: &Instruction, role: Role, scheme: Scheme) {
    let keep = |ages: &mut Ages, count: u8| {
        let younger = (1 << count) - 1;
        *ages = Ages {
            any: ages.any & younger,
            ordered: ages.ordered & younger,
            foreign: ages.foreign & younger,
        };
    };
    for (queue, count) in limits(instruction, scheme) {
        keep(&mut state[queue.index()], count);
    }
    for queue in Queue::of(instruction, scheme) {
        let (ages, shift) = (&mut state[queue.index()], u8::from(queue.is_in_order));
        let is_ordered = !matches!(role, Role::Load(_));
        *ages = Ages {
            any: ages.any << shift | 1,
            ordered: ages.ordered << shift | u64::from(is_ordered),
            foreign: ages.foreign << shift,
        };
        keep(ages, scheme.largest(queue.counter));
    }
}

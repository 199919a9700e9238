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
use gfxlens_isa::{BlockId, Flags, IdVec, InstId};
use gfxlens_machine::counters::{Counter, Scheme};
use gfxlens_machine::{Described, Machine, Mobility, Queue, Spaces};

use super::pairing::Pairing;
use super::{Classified, Difference};
use crate::check::Entrance;

/// What may be outstanding in a queue: a bit for each number of later accesses.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Ages {
    any: u64,
    /// Those that are no plain loads.
    ordered: u64,
    /// Those from before a bare run of instructions, whose registers are not known.
    foreign: u64,
}

/// The queues that an instruction enters. The waits for copies keep their places, and so their effect.
fn entered(described: Described<'_>) -> impl Iterator<Item = Queue> + use<> {
    described.events.completions().filter(|queue| queue.is_completion())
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
    /// For each block of the first function. If all blocks pass, the second has no more.
    at_entry: IdVec<BlockId, [Ages; Queue::COUNT]>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        before: &'a Classified<'a>,
        after: &'a Classified<'a>,
        pairing: &'a Pairing,
        entrance: Entrance,
    ) -> Self {
        let (code, machine) = (&before.code, before.code.machine);
        let mut start = [Ages::default(); Queue::COUNT];
        // Code that was cut out of a kernel, or is called, can begin with anything under way.
        for &queue in Queue::ALL.iter().filter(|_| entrance != Entrance::Launch) {
            // From gfx10 on, only cache operations are unordered loads, and they deliver nothing.
            let has_accesses = queue != Queue::UnorderedLoads || machine.counters <= Scheme::Gfx9;
            if queue.is_completion() && queue.exists_in(machine.counters) && has_accesses {
                let any = if queue.is_in_order() { (1 << machine.capacity(queue)) - 1 } else { 1 };
                let foreign = if entrance == Entrance::Unknown { any } else { 0 };
                start[queue as usize] = Ages { any, ordered: 0, foreign };
            }
        }
        let pass = |block, state: &mut [Ages; Queue::COUNT]| {
            code.ids_in(block)
                .for_each(|at| step(state, code.at(at), before.mobilities[at], machine));
        };
        let at_entry = before.function.solve_forward(start, pass, |state, other| {
            let old = *state;
            for (known, ages) in state.iter_mut().zip(other) {
                known.any |= ages.any;
                known.ordered |= ages.ordered;
                known.foreign |= ages.foreign;
            }
            *state != old
        });
        Self { before, after, pairing, at_entry }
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
            let (described, machine) = (side.code.at(at), side.code.machine);
            let mut limits = limits(described, machine);
            for queue in entered(described) {
                queues[queue as usize].push_back(Access::Inside(at));
                limits.extend(
                    (heeds_capacity && queue.is_in_order())
                        .then(|| (queue, machine.capacity(queue))),
                );
            }
            for (queue, count) in limits {
                let accesses = &mut queues[queue as usize];
                let done = accesses.drain(..accesses.len().saturating_sub(count.into()));
                fates.extend(done.map(|access| ((queue, access), Fate::Completed(at))));
            }
        }
        for &queue in Queue::ALL {
            let youngest_first = queues[queue as usize].iter().rev().enumerate();
            fates.extend(youngest_first.map(|(age, &access)| {
                ((queue, access), Fate::Outstanding(if queue.is_in_order() { age } else { 0 }))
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

    pub fn compare(&self, block: BlockId) -> Result<(), Difference> {
        let mobilities = &self.before.mobilities;
        let publishes = |at: InstId| {
            matches!(mobilities[at], Mobility::Store(_) | Mobility::Fence | Mobility::Immovable)
        };
        let next_instruction = self.next_of(block, |_| true);
        let next_store = self.next_of(block, publishes);
        let next_access =
            self.next_of(block, |at| publishes(at) || matches!(mobilities[at], Mobility::Load(_)));
        let start = self.before.function.blocks[block].instructions.start;
        let last = self.after.function.blocks[block].instructions.end - 1;

        let new_fates: HashMap<_, _> = self.fates(self.after, block, true).into_iter().collect();
        let old_fates = self.fates(self.before, block, false);
        let own_waits: HashSet<(Option<Counter>, InstId)> = old_fates
            .iter()
            .filter_map(|each| match *each {
                ((queue, Access::Inside(_)), Fate::Completed(at)) => Some((queue.counter(), at)),
                _ => None,
            })
            .collect();
        for ((queue, access), old) in old_fates {
            let ages = self.at_entry[block][queue as usize];
            let Some(counter) = queue.counter() else { continue };
            let (now, is_ordered) = match access {
                Access::Inside(at) => {
                    (self.pairing.to_after[at], !matches!(mobilities[at], Mobility::Load(_)))
                }
                Access::Earlier(age) if ages.any >> age & 1 == 0 => continue,
                Access::Earlier(age) => (None, ages.ordered >> age & 1 == 1),
            };
            let new = new_fates.get(&(queue, now.map_or(access, Access::Inside))).copied();
            let incomplete =
                |after, is_exit| Difference::Incomplete { after, is_exit, now, counter };
            // A wait that completes nothing of the code's own may guard any register.
            let is_foreign = matches!((access, old), (Access::Earlier(age), Fate::Completed(at))
                if ages.foreign >> age & 1 == 1 && !own_waits.contains(&(Some(counter), at)));
            let observers = match (is_foreign, is_ordered) {
                (true, _) => &next_instruction,
                (false, true) => &next_access,
                (false, false) => &next_store,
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
            if !holds_at_exit {
                return Err(incomplete(last, true));
            }
        }
        Ok(())
    }

    /// Whether the loads behind a wait for 0 are still behind the loads before it.
    pub fn compare_acquires(&self, block: BlockId) -> Result<(), Difference> {
        let (mobilities, instructions) =
            (&self.before.mobilities, &self.before.function.instructions);
        // Scalar loads are of constant memory, and a permute is of none.
        let spaces = |at: InstId| match mobilities[at] {
            Mobility::Load(spaces) if !instructions[at].is(Flags::SMEM) => spaces,
            _ => Spaces::empty(),
        };
        let next_load = self.next_of(block, |at| !spaces(at).is_empty());
        let next_of_memory = self.next_of(block, |at| spaces(at).contains(Spaces::GLOBAL));
        let range = self.before.function.blocks[block].instructions.clone();
        let drains = [Counter::Load, Counter::Ds].map(|counter| {
            let is_drain = |&at: &InstId| {
                self.before.code.machine.waits(self.before.code.at(at)).contains(&(counter, 0))
            };
            (counter, range.clone().filter(is_drain).collect::<Vec<_>>())
        });

        let new_fates: HashMap<_, _> = self.fates(self.after, block, true).into_iter().collect();
        for ((queue, access), old) in self.fates(self.before, block, false) {
            let (now, is_of_lds) = match access {
                Access::Inside(at) if !spaces(at).is_empty() => {
                    (self.pairing.to_after[at], !spaces(at).contains(Spaces::GLOBAL))
                }
                Access::Earlier(age)
                    if self.at_entry[block][queue as usize].any >> age & 1 == 1 =>
                {
                    (None, queue.counter() == Some(Counter::Ds))
                }
                _ => continue,
            };
            let drains =
                drains.iter().find(|each| Some(each.0) == queue.counter()).map(|each| &each.1);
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
fn limits(described: Described<'_>, machine: &Machine) -> Vec<(Queue, u8)> {
    let queues = |(counter, count): (Counter, u8)| {
        let retired =
            Queue::of(counter).iter().filter(move |queue| queue.is_in_order() || count == 0);
        retired.map(move |&queue| (queue, count))
    };
    machine.waits(described).into_iter().flat_map(queues).collect()
}

fn step(
    state: &mut [Ages; Queue::COUNT],
    described: Described<'_>,
    mobility: Mobility,
    machine: &Machine,
) {
    let keep = |ages: &mut Ages, count: u8| {
        let younger = (1 << count) - 1;
        *ages = Ages {
            any: ages.any & younger,
            ordered: ages.ordered & younger,
            foreign: ages.foreign & younger,
        };
    };
    for (queue, count) in limits(described, machine) {
        keep(&mut state[queue as usize], count);
    }
    for queue in entered(described) {
        let (ages, shift) = (&mut state[queue as usize], u8::from(queue.is_in_order()));
        let is_ordered = !matches!(mobility, Mobility::Load(_));
        *ages = Ages {
            any: ages.any << shift | 1,
            ordered: ages.ordered << shift | u64::from(is_ordered),
            foreign: ages.foreign << shift,
        };
        if queue.is_in_order() {
            keep(ages, machine.capacity(queue));
        }
    }
}

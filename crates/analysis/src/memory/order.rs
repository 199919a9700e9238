//! The barriers and waits of one wave, which say from when until when each access to LDS may happen.

use std::collections::VecDeque;

use foldhash::HashMap;
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Described, Path, Queue};

use super::program::At;
use super::races::{Race, RaceKind};
use super::value::Taint;
use super::workgroup::Workgroup;

/// What an access does to LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// Also a copy from LDS.
    Read,
    /// Also a copy to LDS.
    Write,
    /// An atomic operation.
    Atomic,
    /// A compare-and-swap, whose loop starts with a plain read of the same bytes.
    CompareAndSwap,
}

impl Use {
    /// Whether the order of the two matters in a way that a program must not leave open.
    pub(super) fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write
            || other == Self::Write
            || matches!((self, other), (Self::Read, Self::Atomic) | (Self::Atomic, Self::Read))
    }
}

/// One execution of an instruction on known bytes of LDS.
#[derive(Clone, Copy, Debug)]
pub(super) struct LdsAccess {
    pub at: At,
    pub wave: u32,
    pub usage: Use,
    /// Its place among the workgroup's footprints.
    pub footprint: u32,
    /// What its addresses, its lanes and the way to it depended on.
    pub taint: Taint,
    pub is_after_guess: bool,
}

/// An access is before another if it ends before that one starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lifetime {
    pub access: LdsAccess,
    pub counter: Counter,
    /// How many instructions had entered that counter before it.
    pub place: u32,
    /// The barriers that its wave had passed when it issued.
    pub start: u32,
    /// The accesses of its wave since the last of those.
    pub turn: u32,
    /// The barriers that its wave had signalled then.
    pub signalled: u32,
    /// The barriers that its wave had signalled when a wait retired it.
    pub end: u32,
}

/// The counters on which an access to LDS can be outstanding.
const COUNTERS: [Counter; 4] = [Counter::Ds, Counter::Load, Counter::Async, Counter::Tensor];

#[derive(Clone, Copy, Debug)]
pub(super) struct Signal {
    pub at: At,
    /// How many instructions had entered each of `COUNTERS`.
    issued: [u32; 4],
}

impl Signal {
    /// The count that a wait before it may leave, if `lifetime` is to be complete.
    pub fn allowed_count(&self, lifetime: &Lifetime) -> u32 {
        slot(lifetime.counter)
            .map_or(0, |slot| self.issued[slot].saturating_sub(lifetime.place + 1))
    }
}

#[derive(Clone, Default)]
pub(super) struct Order {
    in_flight: [VecDeque<Option<Lifetime>>; 4],
    issued: [u32; 4],
    passed: u32,
    accesses_since_barrier: u32,
    pub signals: Vec<Signal>,
    /// For each read in a loop: its last footprint, the barriers passed then, and whether both were as before.
    last_reads: HashMap<At, (u32, u32, bool)>,
}

fn slot(counter: Counter) -> Option<usize> {
    COUNTERS.iter().position(|&each| each == counter)
}

impl Order {
    pub fn pass_barrier(&mut self, at: At, signals: bool, waits: bool) {
        self.signals.extend(signals.then_some(Signal { at, issued: self.issued }));
        self.passed += u32::from(waits);
        self.accesses_since_barrier *= u32::from(!waits);
    }

    pub fn wait(&mut self, counter: Counter, count: usize, retired: &mut Vec<Lifetime>) {
        let Some(slot) = slot(counter) else { return };
        let (queue, end) = (&mut self.in_flight[slot], self.signals.len() as u32);
        let oldest = queue.drain(..queue.len().saturating_sub(count)).flatten();
        retired.extend(oldest.map(|lifetime| Lifetime { end, ..lifetime }));
    }

    /// The end of a wave waits for everything.
    pub fn finish(&mut self, retired: &mut Vec<Lifetime>) {
        COUNTERS.into_iter().for_each(|counter| self.wait(counter, 0, retired));
    }

    /// Whether `read` read the same bytes twice, with no barrier between.
    pub fn is_polling(&self, read: At) -> bool {
        self.last_reads.get(&read).is_some_and(|last| last.2)
    }

    pub fn issue(
        &mut self,
        group: &mut Workgroup<'_>,
        described: Described<'_>,
        access: Option<LdsAccess>,
    ) {
        let is_flat = described.op.memory().is_some_and(|access| access.path == Path::Flat);
        let in_order = described.events.completions().filter_map(|queue| match queue {
            // A flat access to global memory may leave the counter of LDS at once.
            Queue::Lds if is_flat => None,
            Queue::UnorderedLoads if is_flat => Some(Counter::Load),
            _ => queue.counter().filter(|_| queue.is_in_order()),
        });
        // A copy is complete when the last of its counters says so.
        let counter = if is_flat && access.is_some() { Some(Counter::Ds) } else { in_order.last() };
        let Some((counter, slot)) = counter.and_then(|it| Some((it, slot(it)?))) else { return };
        // A full counter stalls the wave until its oldest entry is complete.
        let capacity = usize::from(group.program.machine.counters.largest(counter));
        self.wait(counter, capacity - 1, &mut group.lifetimes);
        let (place, start, signalled) = (self.issued[slot], self.passed, self.signals.len() as u32);
        let turn = self.accesses_since_barrier;
        self.accesses_since_barrier += 1;
        let lifetime = access.map(|access| Lifetime {
            turn,
            access,
            counter,
            place,
            start,
            signalled,
            end: signalled,
        });
        if let Some(lifetime) = &lifetime {
            self.find_own_races(group, lifetime, slot);
            let LdsAccess { at, footprint, usage, .. } = lifetime.access;
            if usage == Use::Read && group.program.is_in_loop(at) {
                let last = self.last_reads.entry(at).or_insert((u32::MAX, 0, false));
                *last = (footprint, start, (last.0, last.1) == (footprint, start));
            }
        }
        self.in_flight[slot].push_back(lifetime);
        self.issued[slot] += 1;
    }

    /// Within a wave, only what counts in different counters can overtake.
    fn find_own_races(&self, group: &mut Workgroup<'_>, later: &Lifetime, own_slot: usize) {
        for slot in (0..COUNTERS.len()).filter(|&slot| slot != own_slot) {
            for earlier in self.in_flight[slot].iter().rev().flatten() {
                let [first, second] =
                    [earlier, later].map(|it| &group.footprints[it.access.footprint as usize]);
                if earlier.access.usage.conflicts_with(later.access.usage)
                    && let Some(bytes) = first.overlap(second)
                {
                    let count = self.issued[slot] - earlier.place - 1;
                    let race = Race::new(RaceKind::OwnCopy, earlier, later, bytes);
                    group.races.add(Race { wait: Some((earlier.counter, count)), ..race });
                    break;
                }
            }
        }
    }
}

//! Finds accesses of different waves to the same bytes of LDS that nothing orders.
//!
//! The accesses are taken in the order of their starts. Each cell of LDS keeps those that may still be going on,
//! and for each byte, wave and use only the one that ends last. So the time is linear in the accesses.

use std::collections::BTreeMap;
use std::ops::Range;

use gfxlens_machine::counters::Counter;

use super::footprint::{CELL_BYTES, Footprint, first_run};
use super::order::{Lifetime, Signal, Use};
use super::program::At;
use super::value::Taint;

/// Further pairs of instructions add nothing that a reader could use.
const MAX_RACES: usize = 20_000;

/// What is missing between two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RaceKind {
    /// No barrier stands between them.
    NoBarrier,
    /// One does, but the first may still be in flight when its wave signals it.
    NoWait,
    /// They are of one wave, and one is a copy.
    OwnCopy,
}

/// One of the two accesses of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Racer {
    /// Its instruction.
    pub at: At,
    /// Its wave, counted from 0.
    pub wave: u32,
    /// What it does.
    pub usage: Use,
}

/// A witness: two accesses that share bytes and have no order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Race {
    /// What is missing.
    pub kind: RaceKind,
    /// The one that is meant to come first, as far as the code shows.
    pub first: Racer,
    /// The other.
    pub second: Racer,
    /// Some of the bytes that they share.
    pub bytes: Range<u32>,
    /// The last barrier between them.
    pub barrier: Option<At>,
    /// The counter of the first, and the count that a wait may leave.
    pub wait: Option<(Counter, u32)>,
    /// What it depends on.
    pub taint: Taint,
    /// Whether a branch on the way to it was guessed.
    pub is_after_guess: bool,
    /// Whether it rests on nothing that was tried or assumed, or the second launch shows it too.
    pub is_confirmed: bool,
}

impl Race {
    pub(super) fn new(
        kind: RaceKind,
        first: &Lifetime,
        second: &Lifetime,
        bytes: Range<u32>,
    ) -> Self {
        let [a, b] = [first.access, second.access];
        let [first_racer, second_racer] =
            [a, b].map(|it| Racer { at: it.at, wave: it.wave, usage: it.usage });
        let taint = a.taint | b.taint;
        Self {
            kind,
            first: first_racer,
            second: second_racer,
            bytes,
            barrier: None,
            wait: Some((first.counter, 0)),
            taint,
            is_after_guess: a.is_after_guess || b.is_after_guess,
            is_confirmed: !taint.has_trial() && !taint.has(Taint::ASSUMED_LAYOUT),
        }
    }

    pub(super) fn key(&self) -> (RaceKind, At, At) {
        (self.kind, self.first.at.min(self.second.at), self.first.at.max(self.second.at))
    }
}

/// One witness for each kind and pair of instructions.
#[derive(Default)]
pub(super) struct Races(pub BTreeMap<(RaceKind, At, At), Race>);

impl Races {
    pub fn add(&mut self, race: Race) {
        let is_full = self.0.len() >= MAX_RACES;
        // The surest witness, and of those the one that needs the strongest wait.
        let rank =
            |race: &Race| (race.is_after_guess, !race.is_confirmed, race.wait.map(|it| it.1));
        match self.0.get_mut(&race.key()) {
            Some(known) if rank(&race) < rank(known) => *known = race,
            None if !is_full => drop(self.0.insert(race.key(), race)),
            _ => {}
        }
    }

    /// `signals` has those of each wave.
    pub fn find(
        &mut self,
        lifetimes: &mut [Lifetime],
        footprints: &[Footprint],
        signals: &[Vec<Signal>],
        end_bytes: u32,
    ) {
        lifetimes.sort_by_key(|lifetime| lifetime.start);
        // For each cell, the reads and the others: which access, and which of its bytes.
        let mut cells: Vec<[Vec<(u32, u64)>; 2]> = Vec::new();
        for (later, index) in lifetimes.iter().zip(0..) {
            let (access, mut last_found) = (later.access, None);
            let own_list = usize::from(access.usage != Use::Read);
            let footprint = &footprints[access.footprint as usize].cells;
            for &(cell, mask) in
                footprint.iter().take_while(|it| it.0 < end_bytes.div_ceil(CELL_BYTES))
            {
                if cells.len() <= cell as usize {
                    cells.resize_with(cell as usize + 1, Default::default);
                }
                let lists = &mut cells[cell as usize];
                for &(other, bytes) in lists[1 - own_list..].iter().flatten() {
                    let earlier = &lifetimes[other as usize];
                    if bytes & mask != 0 && last_found != Some(other) && is_race(earlier, later) {
                        last_found = Some(other);
                        let shared = first_run(cell, bytes & mask).unwrap_or_default();
                        self.add(describe(earlier, later, shared, signals));
                    }
                }
                let mut own = mask;
                lists[own_list].retain_mut(|(other, bytes)| {
                    let earlier = &lifetimes[*other as usize];
                    if (earlier.access.wave, earlier.access.usage) == (access.wave, access.usage) {
                        match earlier.end <= later.end {
                            true => *bytes &= !mask,
                            false => own &= !*bytes,
                        }
                    }
                    *bytes != 0 && earlier.end >= later.start
                });
                lists[own_list].extend((own != 0).then_some((index, own)));
            }
        }
    }
}

fn is_race(earlier: &Lifetime, later: &Lifetime) -> bool {
    let (first, second) = (earlier.access, later.access);
    // Several waves may store one value to one place with the same instruction, as Triton lets them.
    let is_same_store = first.at == second.at && earlier.signalled >= later.start;
    first.wave != second.wave
        && earlier.end >= later.start
        && later.end >= earlier.start
        && first.usage.conflicts_with(second.usage)
        && !is_same_store
}

fn describe(
    earlier: &Lifetime,
    later: &Lifetime,
    bytes: Range<u32>,
    signals: &[Vec<Signal>],
) -> Race {
    if earlier.signalled >= later.start {
        // Across a back edge, the one that comes first stands later in the code.
        let is_in_order = (earlier.start, earlier.turn) <= (later.start, later.turn);
        let (first, second) = if is_in_order { (earlier, later) } else { (later, earlier) };
        return Race::new(RaceKind::NoBarrier, first, second, bytes);
    }
    let signal =
        signals.get(earlier.access.wave as usize).and_then(|own| own.get(later.start as usize - 1));
    Race {
        barrier: signal.map(|signal| signal.at),
        wait: Some((earlier.counter, signal.map_or(0, |signal| signal.allowed_count(earlier)))),
        ..Race::new(RaceKind::NoWait, earlier, later, bytes)
    }
}

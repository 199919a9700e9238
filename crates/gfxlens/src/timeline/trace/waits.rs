//! Which access a wait awaits: of those that it retires, the last one of each counter.
//!
//! A trace does not say which of two counters held a wait longer, so they share its time evenly, except
//! that an LDS access then gets no more than its latency.

use std::collections::{BTreeMap, VecDeque};

use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Described, Machine, Queue, Silicon};

use super::program::Program;

/// No counter counts further.
const MAX_OUTSTANDING: usize = 64;

/// Traces of gfx942 and gfx950 show 52 to 72 from the issue to the end of the wait.
const LDS_LATENCY_CLOCKS: u64 = 64;

/// By the rows of a wait and of an access, the cycles or samples that the one spent on the other.
pub(super) type Charges = BTreeMap<(usize, usize), u64>;

/// What a row does to the counters.
#[derive(Clone, Default)]
struct Role {
    enters: Vec<Counter>,
    is_lds: bool,
    /// Each with the count that may remain.
    waits: Vec<(Counter, u8)>,
}

/// Follows the counters along a run of rows.
pub(super) struct Waits {
    roles: Vec<Role>,
    /// For each counter the rows of its accesses, the oldest first.
    outstanding: [VecDeque<usize>; Counter::ALL.len()],
    pub charges: Charges,
}

impl Waits {
    pub fn new(program: &Program<'_>) -> Self {
        let machine = Machine::of(program.gpu, Silicon::B0);
        let mut roles = vec![Role::default(); program.code.rows.len()];
        // An instruction that was not understood may be an access, which would shift every count.
        for part in program.parts.iter().filter(|part| part.function.gaps.is_empty()) {
            for (instruction, &row) in part.function.instructions.iter().zip(part.rows.iter()) {
                let effects = &machine.describe(instruction);
                roles[row] = Role {
                    enters: effects
                        .events
                        .completions()
                        .filter_map(|queue| queue.counter())
                        .collect(),
                    is_lds: effects.events.completions().eq([Queue::Lds]),
                    waits: machine.waits(Described { instruction, effects }).to_vec(),
                };
            }
        }
        Self { roles, outstanding: Default::default(), charges: Charges::new() }
    }

    /// Starts another run.
    pub fn restart(&mut self) {
        self.outstanding.iter_mut().for_each(VecDeque::clear);
    }

    /// Runs `row`, which took `cost`: the cycles of that many `runs`, or else samples.
    pub fn run(&mut self, row: usize, cost: u64, runs: Option<u64>) {
        let role = &self.roles[row];
        let retire = |&(counter, remaining): &(Counter, u8)| {
            let accesses = &mut self.outstanding[counter as usize];
            accesses.drain(..accesses.len().saturating_sub(remaining.into())).next_back()
        };
        let mut awaited: Vec<usize> = role.waits.iter().filter_map(retire).collect();
        awaited.sort_by_key(|&access| !self.roles[access].is_lds);
        let most_for_lds = runs.map_or(u64::MAX, |runs| runs.saturating_mul(LDS_LATENCY_CLOCKS));
        let mut left = cost;
        for (&access, sharers) in awaited.iter().zip((1..=awaited.len() as u64).rev()) {
            let is_capped = sharers > 1 && self.roles[access].is_lds;
            let share = (left / sharers).min(if is_capped { most_for_lds } else { u64::MAX });
            left -= share;
            if share > 0 {
                let charge = self.charges.entry((row, access)).or_default();
                *charge = charge.saturating_add(share);
            }
        }
        for &counter in &role.enters {
            let accesses = &mut self.outstanding[counter as usize];
            if accesses.len() == MAX_OUTSTANDING {
                accesses.pop_front();
            }
            accesses.push_back(row);
        }
    }
}

//! Charges the time of all waves to the instructions of the loop.

use gfxlens_machine::counters::Counter;
use gfxlens_machine::sharing::Port;

use super::arbiter::{Attempt, Hold};
use super::residents::Sample;
use super::turn::Script;
use crate::timeline::{Cause, Profile, Slots, Timing};

/// The time between two instructions of a wave.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stall {
    pub from: u64,
    /// What a wave waits for while its vector instructions are queued costs it nothing.
    pub queued: Hold,
    pub hold: Hold,
    /// For what remains after `hold`.
    pub shared_cause: Cause,
    pub until: u64,
}

#[derive(Clone, Default)]
struct Sums {
    stall_clocks: [u64; Cause::ALL.len()],
    stage: Option<(u8, char)>,
    counter: Option<u8>,
}

/// The window of a SIMD's latest matrix instruction.
#[derive(Clone, Copy, Default)]
struct Open {
    letters: &'static str,
    since: u64,
    /// The stages before this one are counted.
    counted: usize,
}

/// An instruction that one wave issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Issued {
    /// The wave's place on its SIMD, the oldest first.
    pub wave: usize,
    /// The instruction's place in the body.
    pub at: usize,
    /// When it issued.
    pub clock: u64,
    /// For how long it kept its wave.
    pub clocks: u64,
    /// What held it longest, if it stalled.
    pub cause: Option<Cause>,
}

impl Stall {
    /// Its clocks from `since` on, by cause.
    fn parts(&self, since: u64) -> [(Cause, u64); 3] {
        let from = self.from.max(since).min(self.until);
        let held_until = self.hold.until.clamp(from, self.until);
        let queued_until = self.queued.until.clamp(from, held_until);
        [
            (self.queued.cause, queued_until - from),
            (self.hold.cause, held_until - queued_until),
            (self.shared_cause, self.until - held_until),
        ]
    }
}

pub(super) struct Tally<'a> {
    /// What the first SIMD has issued, if that is wanted.
    pub log: Option<Vec<Issued>>,
    script: &'a Script,
    since: u64,
    sums: Vec<Sums>,
    windows: Vec<Open>,
    slots: Slots,
}

fn admits_vector(letter: &u8) -> bool {
    matches!(letter, b'I' | b'S')
}

impl<'a> Tally<'a> {
    pub fn new(script: &'a Script, sample: Sample) -> Self {
        let windows = vec![Open::default(); sample.simds];
        let sums = vec![Sums::default(); script.turns.len()];
        Self { log: None, script, since: 0, sums, windows, slots: Slots::default() }
    }

    /// Forgets what came before `now`.
    pub fn restart(&mut self, now: u64) {
        self.sums.fill(Sums::default());
        (self.since, self.slots) = (now, Slots::default());
    }

    pub fn add_stall(&mut self, turn: usize, stall: Stall) {
        let (sums, parts) = (&mut self.sums[turn], stall.parts(self.since));
        for (cause, clocks) in parts {
            sums.stall_clocks[cause as usize] += clocks;
        }
        let [_, (_, held_clocks), _] = parts;
        if held_clocks > 0 {
            sums.counter = stall.hold.counter.or(sums.counter);
        }
    }

    pub fn add_issue(&mut self, attempt: Attempt, stall: Stall) {
        self.add_stall(attempt.turn, stall);
        let simds = self.windows.len();
        let (turn, open) = (&self.script.turns[attempt.turn], &mut self.windows[attempt.simd]);
        if let Some(log) = self.log.as_mut().filter(|_| attempt.simd == 0) {
            let stalls = stall.parts(self.since).into_iter().filter(|&(_, clocks)| clocks > 0);
            log.push(Issued {
                wave: attempt.wave / simds,
                at: turn.at as usize,
                clock: stall.until - self.since,
                clocks: (turn.issue_clocks + turn.nop_clocks).into(),
                cause: stalls.max_by_key(|&(_, clocks)| clocks).map(|(cause, _)| cause),
            });
        }
        let step_bits = self.script.step_clocks.trailing_zeros();
        let stage = ((stall.until - open.since) >> step_bits) as usize;
        let letters = open.letters.as_bytes().get(stage..).unwrap_or_default();
        self.sums[attempt.turn].stage = letters.first().map(|&letter| (stage as u8, letter.into()));
        if let Some(letters) = turn.window {
            *open = Open { letters, since: stall.until, counted: 0 };
        } else if stage >= open.counted && !letters.is_empty() {
            let steps = usize::from(turn.vector_clocks >> step_bits).max(1);
            open.counted = stage + steps;
            *match turn.port {
                Port::Vector if turn.is_v_nop => &mut self.slots.v_nop,
                Port::Vector => &mut self.slots.vector,
                _ => &mut self.slots.other,
            } += letters.iter().take(steps).filter(|letter| admits_vector(letter)).count() as u64;
        }
    }

    /// The mean of `iterations` of one wave or another, which took `clocks` each.
    pub fn into_profile(self, clocks: u64, iterations: u64, has_rivals: bool) -> Profile {
        let turns = &self.script.turns;
        let own_clocks = turns.iter().map(|turn| u64::from(turn.issue_clocks + turn.nop_clocks));
        let stalled = clocks.saturating_sub(own_clocks.sum()) as f64;
        let seen: u64 = self.sums.iter().flat_map(|sums| sums.stall_clocks).sum();
        let seen_mean = seen as f64 / iterations as f64;
        // While older waves fill a unit, the youngest stand still at some instruction that is not to blame.
        // That time goes to the instructions that fill the vector port.
        let starved = if has_rivals || seen == 0 { (stalled - seen_mean).max(0.0) } else { 0.0 };
        let has_vector_work = turns.iter().any(|turn| turn.vector_clocks > 0);
        let weight = |at: usize| if has_vector_work { turns[at].vector_clocks.into() } else { 1.0 };
        let starved_share = starved / (0..turns.len()).map(weight).sum::<f64>();
        let scale = (stalled - starved) / seen.max(1) as f64;

        // Without rivals, only a queue that has not filled yet leaves no stall to see.
        let unseen_cause = if has_rivals { Cause::OtherWaves } else { Cause::Queue };
        let mut timings = vec![Timing::default(); self.script.instructions];
        let mut rounding = Rounding::default();
        for (at, (turn, sums)) in turns.iter().zip(&self.sums).enumerate() {
            let mut stall_clocks = sums.stall_clocks.map(|sum| rounding.next(sum as f64 * scale));
            stall_clocks[unseen_cause as usize] += rounding.next(weight(at) * starved_share);
            stall_clocks[Cause::Nop as usize] += u64::from(turn.nop_clocks);
            timings[turn.at as usize] = Timing {
                issue_clock: 0,
                stall_clocks,
                issue_clocks: turn.issue_clocks.into(),
                stage: sums.stage,
                counter: sums.counter.map(|number| Counter::ALL[usize::from(number)]),
            };
        }
        let clocks = Timing::line_up(&mut timings);

        let letters = turns.iter().filter_map(|turn| turn.window).flat_map(str::bytes);
        let mut empty = letters.filter(admits_vector).count() as u64;
        let [vector, v_nop, other] =
            [self.slots.vector, self.slots.v_nop, self.slots.other].map(|sum| {
                let used = ((sum + iterations / 2) / iterations).min(empty);
                empty -= used;
                used
            });
        Profile { clocks, iterations: 1, timings, slots: Slots { vector, v_nop, other, empty } }
    }
}

/// Rounds a series so that the results add up to its rounded sum.
#[derive(Default)]
struct Rounding {
    exact: f64,
    given: u64,
}

impl Rounding {
    fn next(&mut self, value: f64) -> u64 {
        self.exact += value;
        let total = (self.exact + 0.5) as u64;
        total - std::mem::replace(&mut self.given, total)
    }
}

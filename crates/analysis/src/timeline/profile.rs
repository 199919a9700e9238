//! Where the clocks of an iteration go.
//!
//! The body is repeated until the wave's state comes back. Most loops then take the same time in each
//! iteration; one that keeps a queue full or prefetches far ahead may not, and gets the mean.

use gfxlens_machine::Op;
use std::collections::VecDeque;

use gfxlens_isa::Instruction;

use super::Counting;
use super::body::Body;
use super::cause::Cause;
use super::lone_wave::{Issue, LoneWave};
use super::op::Class;
use gfxlens_machine::counters::Counter;
use gfxlens_machine::timing::Memory;

/// Twice what it takes the shortest loop to fill the longest queue. Of a pattern that is longer
/// still, this many iterations are averaged.
const MAX_PERIOD: usize = 128;

/// What became of one instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// When it issues, from the start of the iteration.
    pub issue_clock: u64,
    /// The clocks that it stalled, indexed by [`Cause`]. Those of a long `s_nop` follow its issue.
    pub stall_clocks: [u64; Cause::ALL.len()],
    /// The clocks that issuing it takes. Most instructions take one step.
    pub issue_clocks: u64,
    /// The number and letter of the stage in which it issues, if a window is open.
    pub stage: Option<(u8, char)>,
    /// For a wait that stalls, the counter that holds it longest.
    pub counter: Option<Counter>,
}

impl Timing {
    /// Its stalls of all causes.
    pub fn stalled_clocks(&self) -> u64 {
        self.stall_clocks.iter().sum()
    }

    /// Its share of the iteration.
    pub fn clocks(&self) -> u64 {
        self.issue_clocks + self.stalled_clocks()
    }

    /// Sets when each issues, and returns the clocks that they take together.
    pub(super) fn line_up(timings: &mut [Self]) -> u64 {
        timings.iter_mut().fold(0, |clocks, timing| {
            let stalled = timing.stalled_clocks();
            timing.issue_clock = clocks + stalled - timing.stall_clocks[Cause::Nop as usize];
            clocks + stalled + timing.issue_clocks
        })
    }
}

/// The stages of an iteration's windows that admit a vector instruction, by what issues in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots {
    /// VALU and TRANS, with the second slot of a TRANS, and the scale load of a WMMA.
    pub vector: u64,
    /// `v_nop`.
    pub v_nop: u64,
    /// What would also fit another stage.
    pub other: u64,
    /// Nothing.
    pub empty: u64,
}

/// One iteration in the steady state. The stalls and issue clocks of its timings add up to `clocks`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Its length.
    pub clocks: u64,
    /// The iterations over which the figures are the mean.
    pub iterations: usize,
    /// For each instruction.
    pub timings: Vec<Timing>,
    /// How the windows are used.
    pub slots: Slots,
}

/// A wave in the steady state of `body`, and the iterations to take the mean of.
fn settle(body: &Body, lead_in: Option<&Body>, memory: Memory) -> (LoneWave, usize) {
    let mut unit = LoneWave::new(lead_in.unwrap_or(body), memory);
    if let Some(lead_in) = lead_in {
        unit.run(lead_in);
        unit.enter(body);
    }
    // AMD's simulator reports the second iteration, whether or not the third is like it.
    if body.counting == Counting::Simulator {
        unit.run(body);
        return (unit, 1);
    }
    let mut state_keys = VecDeque::new();
    for _ in 0..2 * MAX_PERIOD {
        unit.run(body);
        let state_key = unit.state_key();
        if let Some(age) = state_keys.iter().position(|earlier| *earlier == state_key) {
            return (unit, age + 1);
        }
        state_keys.truncate(MAX_PERIOD - 1);
        state_keys.push_front(state_key);
    }
    (unit, MAX_PERIOD)
}

/// The clocks of an iteration. `lead_in` is the code that runs before the loop.
pub fn clocks(body: &Body, lead_in: Option<&Body>, memory: Memory) -> u64 {
    let (mut unit, iterations) = settle(body, lead_in, memory);
    let steps: u64 = (0..iterations).map(|_| unit.run(body)).sum();
    Mean::over(iterations).next(steps * u64::from(body.pipeline.clocks_per_step))
}

impl Profile {
    /// `body` was made from `instructions`.
    pub fn new(
        body: &Body,
        instructions: &[&Instruction],
        lead_in: Option<&Body>,
        memory: Memory,
    ) -> Self {
        let (mut unit, iterations) = settle(body, lead_in, memory);
        let step_clocks = u64::from(body.pipeline.clocks_per_step);
        let mut timings = vec![Timing::default(); body.ops.len()];
        let mut used = SlotCount::default();
        for _ in 0..iterations {
            unit.observe(body, |issue| {
                record(&mut timings[issue.at], body, &issue, step_clocks);
                used.count(body, instructions[issue.at], &issue);
            });
        }

        let mut mean = Mean::over(iterations);
        for (timing, op) in timings.iter_mut().zip(&body.ops) {
            timing.stall_clocks = timing.stall_clocks.map(|sum| mean.next(sum));
            timing.issue_clocks = if op.class == Class::Msb { 0 } else { step_clocks };
        }
        let clocks = Timing::line_up(&mut timings);
        let mut mean = Mean::over(iterations);
        let [vector, v_nop, other] =
            [used.vector, used.v_nop, used.other].map(|sum| mean.next(sum));
        let empty = super::bounds::vector_slots(body).saturating_sub(vector + v_nop + other);
        Self { clocks, iterations, timings, slots: Slots { vector, v_nop, other, empty } }
    }
}

/// Adds an issue's stalls to `timing`.
fn record(timing: &mut Timing, body: &Body, issue: &Issue<'_>, step_clocks: u64) {
    let op = &body.ops[issue.at];
    let nop_steps = if op.class == Class::Salu { u64::from(op.unit_steps) - 1 } else { 0 };
    for (cause, steps) in [issue.stall, (Cause::Slot, issue.slot_steps), (Cause::Nop, nop_steps)] {
        timing.stall_clocks[cause as usize] += steps * step_clocks;
    }
    let letter =
        usize::try_from(issue.stage).ok().and_then(|at| issue.window.stages.as_bytes().get(at));
    timing.stage = letter.map(|&letter| (issue.stage as u8, letter.into()));
    timing.counter = issue.counter.map(|number| Counter::ALL[number]).or(timing.counter);
}

#[derive(Default)]
struct SlotCount {
    vector: u64,
    v_nop: u64,
    other: u64,
    /// Whether the step after the last issue is the second slot of a TRANS.
    is_held: bool,
}

impl SlotCount {
    fn count(&mut self, body: &Body, instruction: &Instruction, issue: &Issue<'_>) {
        let op = &body.ops[issue.at];
        let stalled = issue.stall.1 + issue.slot_steps > 0;
        if op.class == Class::Msb {
            return;
        }
        let is_counted = std::mem::take(&mut self.is_held) && !stalled;
        if is_counted || !issue.window.is_vector_slot(issue.stage) {
            return;
        }
        self.is_held = op.class == Class::Trans
            && op.unit_steps > 1
            && issue.window.is_vector_slot(issue.stage + 1);
        *match Op::of(instruction) {
            Op::VNop => &mut self.v_nop,
            _ if op.class.is_vector() => &mut self.vector,
            _ => &mut self.other,
        } += 1 + u64::from(self.is_held);
    }
}

/// Divides a series of sums so that the results add up to the rounded mean of their total.
struct Mean {
    iterations: u64,
    carried: u64,
}

impl Mean {
    fn over(iterations: usize) -> Self {
        Self { iterations: iterations as u64, carried: iterations as u64 / 2 }
    }

    fn next(&mut self, sum: u64) -> u64 {
        let sum = sum + self.carried;
        self.carried = sum % self.iterations;
        sum / self.iterations
    }
}

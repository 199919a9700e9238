//! The rules of AMD's simulator: a wave that issues in order, alone on its SIMD.
//!
//! All times are steps, and nothing here allocates after the start.

use super::Counting;
use super::body::Body;
use super::cause::Cause;
use super::completions::Completions;
use super::op::{Class, TimedOp, members};
use super::window::{Slot, Window};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::timing::{MAX_IN_FLIGHT, Memory};

/// Between a TRANS and a multi-cycle VALU in either order, and from a TRANS to a scaled WMMA (AMD's
/// simulator).
const UNIT_CHANGE_STEPS: u64 = 2;

/// The most results that AMD's simulator counts in `va_vdst`.
const LARGEST_VA_VDST: u8 = 15;

/// An async or tensor copy holds its unit for this long (AMD's simulator).
const COPY_UNIT_STEPS: u64 = 2;

/// The issue of one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Issue<'a> {
    pub at: usize,
    /// What held it longest, and for how long.
    pub stall: (Cause, u64),
    /// What it then waited for a slot.
    pub slot_steps: u64,
    /// For a wait that stalled, the counter that held it.
    pub counter: Option<usize>,
    /// The window that was open, and the stage, which may lie beyond its end.
    pub window: &'a Window,
    pub stage: u64,
}

/// The first step in which each unit takes an instruction.
#[derive(Clone, Copy, Debug, Default)]
struct Free {
    xdl: u64,
    valu: u64,
    trans: u64,

    vmem: u64,
    tensor: u64,
    /// For any vector instruction but a matrix one, after a TRANS inside a window.
    window_slots: u64,
    /// For a multi-cycle VALU or a scaled WMMA.
    after_trans: u64,
}

/// The memory constants in steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Latencies {
    memory: Memory,
    clocks_per_step: u32,
}

impl Latencies {
    pub fn new(body: &Body, memory: Memory) -> Self {
        Self { memory, clocks_per_step: body.pipeline.clocks_per_step }
    }

    fn steps(&self, clocks: u16) -> u64 {
        // Saves a division for each memory instruction on gfx1250.
        let clocks = u32::from(clocks);
        if self.clocks_per_step == 1 { clocks } else { clocks.div_ceil(self.clocks_per_step) }
            .into()
    }

    /// Of a memory instruction.
    pub fn of(&self, class: Class) -> u64 {
        self.steps(match class {
            Class::LdsLoad => self.memory.lds_latency_clocks,
            Class::LdsStore => self.memory.lds_store_latency_clocks,
            Class::Smem => self.memory.scalar_latency_clocks,
            Class::TensorCopy => self.memory.tensor_latency_clocks,
            _ => self.memory.global_latency_clocks,
        })
    }

    /// The number of the queue that a queued instruction enters, and the places in it.
    pub fn queue(&self, class: Class) -> (usize, u8) {
        let (queue, places) = match class {
            Class::LdsLoad | Class::LdsStore => (0, self.memory.lds_in_flight),
            Class::TensorCopy => (1, self.memory.tensor_in_flight),
            _ => (2, self.memory.global_in_flight),
        };
        (queue, places.clamp(1, MAX_IN_FLIGHT))
    }
}

/// The LDS, tensor and global queues.
pub(super) const QUEUES: usize = 3;

/// What belongs to one wave.
#[derive(Clone, Debug)]
struct Wave {
    /// The next step in which it has issued nothing.
    now: u64,
    /// The first step in which none of its vector instructions holds the SALU back.
    salu_free: u64,
    hides_msb: bool,
    /// For each instruction of the body, when its latest result is ready.
    ready: Vec<u64>,
    counters: [Completions; Counter::ALL.len()],
}

/// The state of a SIMD's units, which several waves can hand to each other.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Units {
    free: Free,
    window: Window,
    window_start: u64,
}

/// A wave between two instructions, with its memory queues and its SIMD's units.
#[derive(Clone, Debug)]
pub struct LoneWave {
    counting: Counting,
    /// Whether other waves have held it up since its last instruction. Its operands have been read meanwhile.
    is_resumed: bool,
    latencies: Latencies,
    free: Free,
    window: Window,
    window_start: u64,
    queues: [Completions; QUEUES],
    wave: Wave,
}

impl LoneWave {
    /// An idle one whose wave is to run `body`.
    pub fn new(body: &Body, memory: Memory) -> Self {
        Self {
            counting: body.counting,
            is_resumed: false,
            latencies: Latencies::new(body, memory),
            free: Free::default(),
            window: Window::default(),
            window_start: 0,
            wave: Wave {
                now: 0,
                salu_free: 0,
                hides_msb: false,
                ready: vec![0; body.ops.len()],
                counters: [Completions::EMPTY; Counter::ALL.len()],
            },
            queues: [Completions::EMPTY; QUEUES],
        }
    }

    /// Goes on with another body, which depends on no ALU result of the one before.
    pub(super) fn enter(&mut self, body: &Body) {
        self.wave.ready.clear();
        self.wave.ready.resize(body.ops.len(), 0);
    }

    /// Runs `body` once, and returns the steps that it took.
    pub fn run(&mut self, body: &Body) -> u64 {
        self.observe(body, |_| {})
    }

    pub(super) fn observe(&mut self, body: &Body, mut observer: impl FnMut(Issue<'_>)) -> u64 {
        let start = self.wave.now;
        for (at, op) in body.ops.iter().enumerate() {
            let (cause, counter, earliest) = self.earliest(op, self.results_ready(body, op));
            let slot_steps = self.window.delay(op.slot, earliest - self.window_start);
            let step = earliest + slot_steps;
            observer(Issue {
                at,
                stall: (cause, earliest - self.wave.now),
                slot_steps,
                counter,
                window: &self.window,
                stage: step - self.window_start,
            });
            self.issue(body, op, Some(at), step);
        }
        self.wave.now - start
    }

    pub(super) fn units(&self) -> Units {
        Units { free: self.free, window: self.window, window_start: self.window_start }
    }

    /// Goes on at `step` or later, with the units as other waves have left them.
    pub(super) fn resume(&mut self, units: Units, step: u64) {
        Units { free: self.free, window: self.window, window_start: self.window_start } = units;
        // The scale load of another wave's WMMA may have issued in this step, and its multiply takes the next.
        self.wave.now = self.wave.now.max(step).max(self.window_start);
        self.is_resumed = true;
    }

    /// The next step in which nothing has issued.
    #[inline]
    pub fn now(&self) -> u64 {
        self.wave.now
    }

    /// When the ALU results that `op` reads are there.
    #[inline(always)]
    pub(super) fn results_ready(&self, body: &Body, op: &TimedOp) -> u64 {
        body.producers(op)
            .iter()
            .map(|&producer| self.wave.ready[producer as usize])
            .max()
            .unwrap_or(0)
    }

    /// The producer of `op` whose result comes last.
    pub(super) fn last_producer(&self, body: &Body, op: &TimedOp) -> Option<u32> {
        body.producers(op)
            .iter()
            .copied()
            .max_by_key(|&producer| self.wave.ready[producer as usize])
    }

    /// When `op` would issue, if its ALU results were there at `ready`.
    #[inline(always)]
    pub(super) fn step_of(&self, op: &TimedOp, ready: u64) -> u64 {
        let (_, _, earliest) = self.earliest(op, ready);
        earliest + self.window.delay(op.slot, earliest - self.window_start)
    }

    /// The first step in which `op` could issue if there were no window, and what decides that. Of
    /// equal bounds the first wins.
    #[inline(always)]
    pub(super) fn earliest(&self, op: &TimedOp, ready: u64) -> (Cause, Option<usize>, u64) {
        let mut latest = (Cause::Dep, None, self.wave.now);
        let mut bound = |cause, counter, step| {
            if step > latest.2 {
                latest = (cause, counter, step);
            }
        };
        let free = &self.free;
        // The scale load issues a step before the multiply.
        let lead = u64::from(op.slot == Slot::ScaledMatrix);
        if op.class == Class::Matrix {
            bound(Cause::Xdl, None, free.xdl.saturating_sub(lead));
        }
        bound(Cause::Dep, None, ready.saturating_sub(lead));
        for (counter, count) in op.waits() {
            let is_alu = counter == Counter::VaVdst as usize;
            let cause = if is_alu { Cause::VaVdst } else { Cause::Wait };
            let count = if is_alu { count + self.uncounted_results() } else { count };
            bound(cause, Some(counter), self.wave.counters[counter].drained_to(count));
        }
        if op.is_queued {
            let (queue, places) = self.latencies.queue(op.class);
            bound(Cause::Queue, None, self.queues[queue].drained_to(places - 1));
        }
        let (cause, unit_free) = match op.class {
            // A window's `S` stage takes the scale load even right after a TRANS.
            Class::Matrix if lead > 0 && self.is_in_vector_slot() => (Cause::Unit, free.valu),
            Class::Matrix if lead > 0 => (Cause::Unit, free.valu.max(free.after_trans)),
            Class::Valu => (Cause::Unit, free.valu.max(free.window_slots)),
            Class::MultiCycleValu => (Cause::Unit, free.valu.max(free.after_trans)),
            Class::Trans => (Cause::Unit, free.trans.max(free.window_slots)),
            Class::Vmem | Class::AsyncCopy => (Cause::Unit, free.vmem),
            Class::TensorCopy | Class::LdsLoad | Class::LdsStore => (Cause::Unit, free.tensor),
            // AMD's simulator takes a bank conflict off this stall, instead of overlapping them.
            Class::Salu if self.counting == Counting::Simulator => {
                (Cause::Ssrc, self.wave.salu_free.saturating_sub(op.bank_steps.into()))
            }
            Class::Salu => (Cause::Ssrc, self.wave.salu_free),
            Class::Msb => (Cause::Msb, self.wave.now + u64::from(!self.wave.hides_msb)),
            _ => (Cause::Unit, 0),
        };
        bound(cause, None, unit_free);
        if op.bank_steps > 0
            && !self.is_resumed
            && self.wave.now >= self.window_start + self.window.stages.len() as u64
        {
            bound(Cause::Bank, None, self.wave.now + u64::from(op.bank_steps));
        }
        latest
    }

    /// AMD's simulator takes `va_vdst` to stop at its largest value, so that a wait misses the youngest
    /// results beyond that.
    fn uncounted_results(&self) -> u8 {
        if self.counting == Counting::Isa {
            return 0;
        }
        let results = &self.wave.counters[Counter::VaVdst as usize];
        let is_pending = |&age: &u8| results.drained_to(age) > self.wave.now;
        (LARGEST_VA_VDST..MAX_IN_FLIGHT - 1).take_while(is_pending).count() as u8
    }

    fn is_in_vector_slot(&self) -> bool {
        self.window.is_vector_slot(self.wave.now - self.window_start)
    }

    #[inline(always)]
    pub(super) fn issue(&mut self, body: &Body, op: &TimedOp, at: Option<usize>, step: u64) {
        let (unit_steps, latency) = (u64::from(op.unit_steps), u64::from(op.latency_steps));
        self.wave.now = step + u64::from(op.class != Class::Msb);
        self.is_resumed = false;
        self.wave.hides_msb =
            !matches!(op.class, Class::LdsLoad | Class::LdsStore | Class::Wait | Class::Delay);
        let mut start = step;
        match op.class {
            Class::Matrix => {
                start += u64::from(op.slot == Slot::ScaledMatrix);
                (self.window, self.window_start) = (body.windows[usize::from(op.window)], start);
                self.free.xdl = start + unit_steps;
            }
            Class::Trans => {
                (self.free.trans, self.free.after_trans) =
                    (step + unit_steps, step + UNIT_CHANGE_STEPS);
                if self.window.is_vector_slot(step - self.window_start) {
                    self.free.window_slots = step + unit_steps.min(UNIT_CHANGE_STEPS);
                }
            }
            Class::MultiCycleValu => {
                self.free.valu = step + unit_steps;
                self.free.trans = self.free.trans.max(step + UNIT_CHANGE_STEPS);
            }
            Class::Salu => self.wave.now = step + unit_steps,
            Class::Valu | Class::Wait | Class::Delay | Class::Msb => {}
            _ => return self.access_memory(op, step),
        }
        if let Some(at) = at {
            self.wave.ready[at] = start + latency;
        }
        if op.holds_salu {
            self.wave.salu_free = self.wave.salu_free.max(start + latency);
        }
        if op.class.is_vector() {
            let written = start + u64::from(self.latencies.memory.va_vdst_multiplier) * latency;
            // A scaled WMMA counts twice.
            (step..=start).for_each(|_| self.wave.counters[Counter::VaVdst as usize].push(written));
        }
    }

    fn access_memory(&mut self, op: &TimedOp, step: u64) {
        let latency = self.latencies.of(op.class);
        members(op.counters).for_each(|counter| self.wave.counters[counter].push(step + latency));
        if op.is_queued {
            self.queues[self.latencies.queue(op.class).0].push(step + latency);
        }
        let translation = match op.class {
            Class::Vmem | Class::AsyncCopy => {
                Some(self.latencies.steps(self.latencies.memory.translation_latency_clocks))
            }
            Class::Smem => Some(latency),
            _ => None,
        };
        if let Some(steps) = translation {
            self.wave.counters[Counter::X as usize].push(step + steps);
        }
        match op.class {
            Class::AsyncCopy => self.free.vmem = step + COPY_UNIT_STEPS,
            Class::TensorCopy => self.free.tensor = step + COPY_UNIT_STEPS,
            _ => {}
        }
    }

    /// All that the future depends on, counted from now. If it comes back, so does the timeline.
    pub(super) fn state_key(&self) -> Vec<u64> {
        let Free { xdl, valu, trans, vmem, tensor, window_slots, after_trans } = self.free;
        let window_end = self.window_start + self.window.stages.len() as u64;
        let units = [
            xdl,
            valu,
            trans,
            self.wave.salu_free,
            vmem,
            tensor,
            window_slots,
            after_trans,
            window_end,
        ];
        let mut state_key: Vec<u64> = units
            .iter()
            .chain(&self.wave.ready)
            .map(|step| step.saturating_sub(self.wave.now))
            .collect();
        for queue in self.wave.counters.iter().chain(&self.queues) {
            let pending =
                (0..MAX_IN_FLIGHT).map(|age| queue.drained_to(age).saturating_sub(self.wave.now));
            state_key.extend(pending.take_while(|&steps| steps > 0).chain([0]));
        }
        state_key
    }
}

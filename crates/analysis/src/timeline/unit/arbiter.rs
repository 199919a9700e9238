//! Which wave issues when.
//!
//! In a step a wave issues at most one instruction, and a SIMD one through each port. The higher priority
//! wins, then the older wave. A barrier holds a wave until its whole workgroup has arrived. Time jumps
//! over the steps in which nothing can issue.

use gfxlens_machine::sequences::MAX_PRIORITY;
use gfxlens_machine::sharing::Port;

use super::residents::{MAX_WAVES_PER_SIMD, Sample};
use super::tally::{Stall, Tally};
use super::turn::{Control, Script, Turn};
use crate::timeline::Cause;
use crate::timeline::op::members;

/// What a wave waits for, of the things that no other wave can change.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hold {
    pub until: u64,
    pub cause: Cause,
    /// For a wait, the number of the counter.
    pub counter: Option<u8>,
}

impl Hold {
    pub const NONE: Self = Self { until: 0, cause: Cause::Dep, counter: None };

    /// Of equal ones the first stays.
    #[inline(always)]
    pub fn extend(&mut self, until: u64, cause: Cause, counter: Option<u8>) {
        if until > self.until {
            *self = Self { until, cause, counter };
        }
    }
}

/// A turn of one wave.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    pub simd: usize,
    pub wave: usize,
    pub turn: usize,
}

/// When instructions can issue on a GPU, and what they then take. All times are clocks.
pub(super) trait Rules {
    /// Asked once, when the turn is the next of its wave.
    fn hold(&mut self, attempt: Attempt) -> Hold;
    /// When the port takes any instruction.
    fn port_ready(&self, simd: usize, port: Port) -> u64;
    /// When the units take this one. It must not fall as other waves issue.
    fn units_ready(&mut self, attempt: Attempt, now: u64) -> u64;
    /// Until when the wave's last vector instruction is still in a queue, and what to call a stall till then.
    fn queued_until(&self, _attempt: Attempt) -> Hold {
        Hold::NONE
    }
    /// When all vector instructions that have issued will have left their queues.
    fn drained_at(&self) -> u64 {
        0
    }
    /// What to call a stall at the port or the units.
    fn shared_cause(&self, attempt: Attempt) -> Cause;
    fn issue(&mut self, attempt: Attempt, now: u64);
}

/// Later than any clock, and a whole number of steps.
const NEVER: u64 = 1 << 62;

/// A bit for each wave of a SIMD, the oldest lowest.
type Slots = u32;

struct Wave {
    turn: usize,
    /// That of its turn.
    port: Port,
    /// When its last instruction let go of it.
    free_at: u64,
    hold: Hold,
    priority: u8,
    simd: usize,
    slot: usize,
    workgroup: usize,
    /// The barriers that it has arrived at.
    arrivals: u32,
    is_at_barrier: bool,
    /// The second half of a staggered workgroup starts at a barrier before the loop.
    has_started: bool,
}

struct Simd {
    /// For each port, the waves that nothing of their own holds back.
    ready: [Slots; Port::ALL.len()],
    /// A bit for each port that may have any.
    ready_ports: u16,
    asleep: Slots,
    wakes_at: [u64; MAX_WAVES_PER_SIMD as usize],
    first_wake: u64,
    by_priority: [Slots; MAX_PRIORITY as usize + 1],
    /// No wave of it can issue before this.
    next_at: u64,
}

struct Workgroup {
    waves: std::ops::Range<usize>,
    /// The barriers that all its waves have arrived at.
    completed: u32,
    /// The waves that have not arrived at the next one.
    missing: usize,
    last_arrival: u64,
    /// When the instruction that waits for the latest completed barrier can issue.
    released_at: u64,
}

pub(super) struct ComputeUnit<'a, R> {
    rules: R,
    script: &'a Script,
    waves: Vec<Wave>,
    simds: Vec<Simd>,
    workgroups: Vec<Workgroup>,
    now: u64,
    /// By all waves.
    issued: u64,
    pub tally: Option<Tally<'a>>,
}

impl<'a, R: Rules> ComputeUnit<'a, R> {
    /// `script` must have a turn.
    pub fn new(rules: R, script: &'a Script, sample: Sample) -> Self {
        let size = sample.workgroup_waves;
        // Without a barrier in the loop, the half that is behind would never be let go.
        let signals =
            |turn: &Turn| matches!(turn.control, Control::Signal | Control::SignalAndWait);
        let stagger = if script.turns.iter().any(signals) { sample.stagger } else { 0 };
        let workgroup = |first: usize| {
            let waves = first..sample.waves.min(first + size);
            let missing = if stagger > 0 { waves.len().min(size / 2) } else { waves.len() };
            Workgroup { waves, completed: 0, missing, last_arrival: 0, released_at: 0 }
        };
        let workgroups: Vec<_> = (0..sample.waves).step_by(size).map(workgroup).collect();
        // Real workgroups do not start together. These are spread over an iteration without stalls.
        let iteration: u64 = script.turns.iter().map(|turn| u64::from(turn.issue_clocks)).sum();
        let spacing = iteration / workgroups.len() as u64 / script.step_clocks * script.step_clocks;
        let wave = |index: usize| {
            let arrivals = if index % size >= size / 2 { stagger } else { 0 };
            Wave {
                turn: 0,
                port: Port::Internal,
                free_at: (index / size) as u64 * spacing,
                hold: Hold::NONE,
                priority: 0,
                simd: index % sample.simds,
                slot: index / sample.simds,
                workgroup: index / size,
                arrivals,
                is_at_barrier: arrivals > 0,
                has_started: arrivals == 0,
            }
        };
        let simd = |_| Simd {
            ready: Default::default(),
            ready_ports: 0,
            asleep: 0,
            wakes_at: [0; _],
            first_wake: NEVER,
            by_priority: [Slots::MAX, 0, 0, 0],
            next_at: NEVER,
        };
        let mut unit = Self {
            rules,
            script,
            waves: (0..sample.waves).map(wave).collect(),
            simds: (0..sample.simds).map(simd).collect(),
            workgroups,
            now: 0,
            issued: 0,
            tally: None,
        };
        let started: Vec<_> =
            (0..sample.waves).filter(|&index| unit.waves[index].has_started).collect();
        started.into_iter().for_each(|index| unit.prepare(index));
        unit
    }

    /// Runs until the waves have issued this many instructions in all, and returns the time.
    pub fn run_until(&mut self, issued: u64) -> u64 {
        let (count, step_bits) = (self.simds.len(), self.script.step_clocks.trailing_zeros());
        while self.issued < issued {
            let next_at = self.simds.iter().map(|simd| simd.next_at).min().unwrap_or(NEVER);
            debug_assert!(next_at < NEVER, "the wave that is furthest behind never waits");
            self.now = next_at;
            // The SIMDs take turns to be first at the pipes.
            let mut simd = (self.now >> step_bits) as usize & 3;
            simd = if simd < count { simd } else { simd & (count - 1) };
            for _ in 0..count {
                if self.simds[simd].next_at <= self.now {
                    self.step(simd);
                }
                simd = if simd + 1 == count { 0 } else { simd + 1 };
            }
        }
        self.now
    }

    /// When what has issued so far will be done with the vector ports.
    pub fn drained_at(&self) -> u64 {
        self.rules.drained_at().max(self.now)
    }

    /// Charges the stalls that have not ended yet, of the waves that have issued since `since`.
    pub fn flush_tally(&mut self, since: u64) {
        for index in 0..self.waves.len() {
            let wave = &mut self.waves[index];
            if wave.is_at_barrier {
                wave.hold.extend(self.now, Cause::Barrier, None);
            }
            if wave.free_at >= since && wave.free_at < self.now {
                let attempt = Attempt { simd: wave.simd, wave: index, turn: wave.turn };
                let stall = self.stall(attempt);
                self.tally.iter_mut().for_each(|tally| tally.add_stall(attempt.turn, stall));
            }
        }
    }

    #[inline(always)]
    fn step(&mut self, index: usize) {
        let now = self.now;
        if self.simds[index].first_wake <= now {
            self.wake(index);
        }
        // A wave that issues must not be seen again at a later port.
        let (ready, mut next_at) = (self.simds[index].ready, NEVER);
        self.simds[index].next_at = NEVER;
        for port in members(std::mem::take(&mut self.simds[index].ready_ports)) {
            let (port, mut waiting) = (Port::ALL[port], ready[port]);
            let port_ready = self.rules.port_ready(index, port);
            while waiting != 0 && port_ready <= now {
                let slot = self.simds[index].winner(waiting);
                waiting &= !(1 << slot);
                self.simds[index].ready[port as usize] &= !(1 << slot);
                if self.try_issue(index, slot) && port != Port::Internal {
                    break;
                }
            }
            if waiting != 0 {
                self.simds[index].ready_ports |= 1 << port as u8;
                next_at = next_at.min(port_ready.max(now + 1));
            }
        }
        let next_at = self.round_up(next_at.min(self.simds[index].first_wake));
        self.simds[index].next_at = self.simds[index].next_at.min(next_at);
    }

    #[inline(always)]
    fn round_up(&self, clock: u64) -> u64 {
        let below_step = self.script.step_clocks - 1;
        (clock + below_step) & !below_step
    }

    #[inline(always)]
    fn wake(&mut self, index: usize) {
        let count = self.simds.len();
        let simd = &mut self.simds[index];
        let (mut asleep, mut first_wake) = (simd.asleep, NEVER);
        while asleep != 0 {
            let slot = asleep.trailing_zeros() as usize;
            asleep &= asleep - 1;
            if simd.wakes_at[slot] <= self.now {
                let port = self.waves[slot * count + index].port;
                simd.asleep &= !(1 << slot);
                simd.set_ready(port, slot);
            } else {
                first_wake = first_wake.min(simd.wakes_at[slot]);
            }
        }
        simd.first_wake = first_wake;
    }

    #[inline(always)]
    fn try_issue(&mut self, simd: usize, slot: usize) -> bool {
        let (now, index) = (self.now, slot * self.simds.len() + simd);
        let attempt = Attempt { simd, wave: index, turn: self.waves[index].turn };
        let units_ready = self.rules.units_ready(attempt, now);
        if units_ready > now {
            self.offer(index, units_ready);
            return false;
        }
        if self.tally.is_some() {
            let stall = self.stall(attempt);
            self.tally.iter_mut().for_each(|tally| tally.add_issue(attempt, stall));
        }
        self.rules.issue(attempt, now);
        self.issued += 1;

        let (turn, wave) = (&self.script.turns[attempt.turn], &mut self.waves[index]);
        wave.free_at = now + u64::from(turn.issue_clocks + turn.nop_clocks);
        wave.turn = if attempt.turn + 1 == self.script.turns.len() { 0 } else { attempt.turn + 1 };
        match turn.control {
            Control::Priority(priority) => {
                let by_priority = &mut self.simds[simd].by_priority;
                by_priority[usize::from(wave.priority)] &= !(1 << slot);
                by_priority[usize::from(priority)] |= 1 << slot;
                wave.priority = priority;
            }
            Control::Signal => self.arrive(index, now),
            _ => {}
        }
        self.prepare(index);
        true
    }

    fn stall(&self, attempt: Attempt) -> Stall {
        let wave = &self.waves[attempt.wave];
        Stall {
            from: wave.free_at,
            queued: self.rules.queued_until(attempt),
            hold: Hold { until: self.round_up(wave.hold.until), ..wave.hold },
            shared_cause: self.rules.shared_cause(attempt),
            until: self.now,
        }
    }

    /// Finds out what a wave's next turn waits for.
    #[inline(always)]
    fn prepare(&mut self, index: usize) {
        let wave = &mut self.waves[index];
        wave.hold = self.rules.hold(Attempt { simd: wave.simd, wave: index, turn: wave.turn });
        let ready_at = wave.hold.until.max(wave.free_at);
        let turn = &self.script.turns[wave.turn];
        wave.port = turn.port;
        match turn.control {
            control @ (Control::Wait | Control::SignalAndWait) => {
                if control == Control::SignalAndWait {
                    self.arrive(index, ready_at);
                }
                self.wait_at_barrier(index);
            }
            _ => self.offer(index, ready_at),
        }
    }

    /// Lets a wave compete from `ready_at` on.
    #[inline(always)]
    fn offer(&mut self, index: usize, ready_at: u64) {
        let ready_at = self.round_up(ready_at.max(self.now + 1));
        let wave = &self.waves[index];
        let simd = &mut self.simds[wave.simd];
        simd.next_at = simd.next_at.min(ready_at);
        // A SIMD that has this step still before it must not see the wave yet.
        if ready_at == self.now + self.script.step_clocks && simd.next_at == ready_at {
            simd.set_ready(wave.port, wave.slot);
        } else {
            simd.asleep |= 1 << wave.slot;
            simd.wakes_at[wave.slot] = ready_at;
            simd.first_wake = simd.first_wake.min(ready_at);
        }
    }

    fn wait_at_barrier(&mut self, index: usize) {
        let wave = &mut self.waves[index];
        let workgroup = &self.workgroups[wave.workgroup];
        wave.is_at_barrier = wave.arrivals > workgroup.completed;
        if !wave.is_at_barrier {
            wave.hold.extend(workgroup.released_at, Cause::Barrier, None);
            let ready_at = wave.hold.until.max(wave.free_at);
            self.offer(index, ready_at);
        }
    }

    fn arrive(&mut self, index: usize, clock: u64) {
        let wave = &mut self.waves[index];
        let workgroup = &mut self.workgroups[wave.workgroup];
        workgroup.last_arrival = workgroup.last_arrival.max(clock);
        workgroup.missing -= usize::from(wave.arrivals == workgroup.completed);
        wave.arrivals += 1;
        if workgroup.missing > 0 {
            return;
        }
        workgroup.completed += 1;
        workgroup.released_at =
            workgroup.last_arrival + self.script.barrier_clocks - self.script.step_clocks;
        let (members, completed) = (workgroup.waves.clone(), workgroup.completed);
        let released_at = workgroup.released_at;
        workgroup.missing =
            self.waves[members.clone()].iter().filter(|wave| wave.arrivals == completed).count();
        for member in members {
            let wave = &mut self.waves[member];
            if !wave.is_at_barrier || wave.arrivals > completed {
                continue;
            }
            if wave.has_started {
                self.wait_at_barrier(member);
            } else {
                (wave.has_started, wave.is_at_barrier) = (true, false);
                wave.free_at = wave.free_at.max(released_at);
                self.prepare(member);
            }
        }
    }
}

impl Simd {
    #[inline(always)]
    fn set_ready(&mut self, port: Port, slot: usize) {
        self.ready[port as usize] |= 1 << slot;
        self.ready_ports |= 1 << port as u8;
    }

    /// The slot that wins among `waiting`, which is not empty.
    #[inline(always)]
    fn winner(&self, waiting: Slots) -> usize {
        let mut levels = self.by_priority.iter().rev().map(|level| level & waiting);
        let best = if waiting & self.by_priority[0] == waiting {
            None
        } else {
            levels.find(|&level| level != 0)
        };
        best.unwrap_or(waiting).trailing_zeros() as usize
    }
}

//! The rules that measurements of CDNA and RDNA show. Their constants are `machine`'s.
//!
//! - A SIMD's vector instructions start in order, when the port, their unit and their operands are ready.
//!   If the GPU has a vector queue they wait for that in it, and one that is late holds up every wave.
//! - An LDS or global access crosses the bus of its pair of SIMDs, waits in a queue, and then takes its
//!   time in a pipe. Its latency counts from there.
//! - Some kinds of instruction keep a fixed gap from others of their wave.

use std::collections::VecDeque;

use gfxlens_machine::counters::Counter;
use gfxlens_machine::sharing::{Pipe, Port};
use gfxlens_machine::timing::{MAX_IN_FLIGHT, Memory};

use super::arbiter::{Attempt, Hold, Rules};
use super::program::{MEMORY_COUNTERS, PortOp, Program, Recent};
use super::residents::Sample;
use crate::timeline::completions::Completions;
use crate::timeline::op::members;
use crate::timeline::{Cause, Class};

const RECENT: usize = Recent::BITS as usize;

#[derive(Clone)]
struct Wave {
    /// For each port, the end of the gaps.
    gaps_end: [u64; Port::ALL.len()],
    /// When the results of its latest vector instructions are ready.
    results: [u64; RECENT],
    vector_instructions: usize,
    /// When the latest of them leaves the vector port, and what to call a stall till then.
    queued: Hold,
    counters: [Completions; MEMORY_COUNTERS],
}

impl Wave {
    #[inline(always)]
    fn ready(&self, results: Recent) -> u64 {
        let result = |back| self.results[self.vector_instructions.wrapping_sub(1 + back) % RECENT];
        members(results).map(result).max().unwrap_or(0)
    }
}

/// The first clock in which each part is free.
#[derive(Clone)]
struct Simd {
    vector: u64,
    matrix: u64,
    trans: u64,
    memory_ports: u64,
    /// When the instructions in the vector queue start.
    starts: Completions,
    /// The wave of the latest vector instruction, and what to blame if that is in the way of its own next.
    holder: (usize, Cause),
    /// When the data of its LDS loads and of its global loads arrive, and what each takes of the vector port.
    write_backs: [VecDeque<(u64, u16)>; 2],
}

impl Simd {
    /// Gives the vector port to the data that arrive before its next instruction could start.
    #[inline(always)]
    fn write_back(&mut self, now: u64) {
        for arrivals in &mut self.write_backs {
            while let Some(&(arrival, clocks)) = arrivals.front()
                && arrival <= now.max(self.vector)
            {
                self.vector = self.vector.max(arrival) + u64::from(clocks);
                arrivals.pop_front();
            }
        }
    }
}

/// The state of a pipe. Its arrays have an entry for each pair of SIMDs.
struct Flow {
    pipe: Pipe,
    places: u8,
    queues: [Completions; 2],
    /// When the queue has a place.
    has_room: [u64; 2],
    pair_free: [u64; 2],
    unit_free: u64,
    /// The completion and the bytes of what is under way, if that is limited.
    in_flight: VecDeque<(u64, u64)>,
    in_flight_bytes: u64,
}

impl Flow {
    fn new(pipe: Pipe, sample: Sample) -> Self {
        let copies =
            if pipe.has_queue_for_each_pair { sample.pair_copies } else { sample.unit_copies };
        Self {
            pipe,
            places: (pipe.queue_places / copies as u8).clamp(1, MAX_IN_FLIGHT),
            queues: [Completions::EMPTY; 2],
            has_room: [0; 2],
            pair_free: [0; 2],
            unit_free: 0,
            in_flight: VecDeque::new(),
            in_flight_bytes: 0,
        }
    }

    #[inline(always)]
    fn queue(&self, pair: usize) -> usize {
        if self.pipe.has_queue_for_each_pair { pair } else { 0 }
    }

    /// Serves an access that arrives at `start`, and returns when it is complete.
    #[inline(always)]
    fn serve(
        &mut self,
        op: &PortOp,
        pair: usize,
        mut start: u64,
        latency: u64,
        sample: &Sample,
    ) -> u64 {
        let (cost, bytes) = (op.demand.access, u64::from(op.demand.bytes) * sample.unit_copies);
        let is_limited = self.pipe.bytes_in_flight < u32::MAX;
        if is_limited {
            self.in_flight_bytes += bytes;
            while self.in_flight_bytes > self.pipe.bytes_in_flight.into()
                && let Some((completion, bytes)) = self.in_flight.pop_front()
            {
                start = start.max(completion);
                self.in_flight_bytes -= bytes;
            }
        }
        let mut served = start;
        for (free, clocks) in [
            (&mut self.pair_free[pair], u64::from(cost.pair_clocks) * sample.pair_copies),
            (&mut self.unit_free, u64::from(cost.unit_clocks) * sample.unit_copies),
        ] {
            if clocks > 0 {
                *free = start.max(*free) + clocks;
                served = served.max(*free);
            }
        }
        let queue = self.queue(pair);
        self.queues[queue].push(served + u64::from(self.pipe.release_clocks));
        self.has_room[queue] = self.queues[queue].drained_to(self.places - 1);
        if is_limited && bytes > 0 {
            self.in_flight.push_back((served + latency, bytes));
        }
        served + latency
    }
}

pub(super) struct PortRules<'a> {
    program: &'a Program,
    sample: Sample,
    memory: Memory,
    waves: Vec<Wave>,
    simds: Vec<Simd>,
    bus_free: [u64; 2],
    lds: Flow,
    global: Flow,
}

impl<'a> PortRules<'a> {
    pub fn new(program: &'a Program, sample: Sample, memory: Memory) -> Self {
        let wave = Wave {
            gaps_end: Default::default(),
            results: Default::default(),
            vector_instructions: 0,
            queued: Hold::NONE,
            counters: [Completions::EMPTY; _],
        };
        let simd = Simd {
            vector: 0,
            matrix: 0,
            trans: 0,
            memory_ports: 0,
            starts: Completions::EMPTY,
            holder: (0, Cause::Unit),
            write_backs: Default::default(),
        };
        Self {
            program,
            sample,
            memory,
            waves: vec![wave; sample.waves],
            simds: vec![simd; sample.simds],
            bus_free: [0; 2],
            lds: Flow::new(program.queues.lds, sample),
            global: Flow::new(program.queues.global, sample),
        }
    }

    /// When a vector instruction could start, and what decides that.
    #[inline(always)]
    fn start_of(&self, attempt: Attempt, op: &PortOp) -> Hold {
        let (simd, demand) = (&self.simds[attempt.simd], &op.demand);
        let mut start = Hold { until: simd.vector, cause: Cause::Unit, counter: None };
        if let Some(clocks) = demand.behind_matrix_clocks {
            start.extend(simd.matrix + u64::from(clocks), Cause::Xdl, None);
        }
        if let Some(clocks) = demand.behind_trans_clocks {
            start.extend(simd.trans + u64::from(clocks), Cause::Unit, None);
        }
        start
    }

    /// Returns when it starts.
    #[inline(always)]
    fn issue_vector(&mut self, attempt: Attempt, op: &PortOp, now: u64) -> u64 {
        self.simds[attempt.simd].write_back(now);
        let (mut start, demand) = (self.start_of(attempt, op), &op.demand);
        let (simd, wave) = (&mut self.simds[attempt.simd], &mut self.waves[attempt.wave]);
        if self.program.queues.vector_places > 0 {
            start.extend(wave.ready(op.reads), Cause::Dep, None);
            simd.holder = (attempt.wave, start.cause);
        } else {
            simd.holder = (attempt.wave, Cause::Slot);
        }
        let cause = match start.cause {
            _ if demand.matrix_clocks > 0 => Cause::Xdl,
            Cause::Unit if self.sample.waves > self.sample.simds => Cause::OtherWaves,
            cause => cause,
        };
        let start = start.until.max(now) + u64::from(op.operand_clocks);
        if self.program.queues.vector_places > 0 {
            wave.queued =
                Hold { until: start + u64::from(demand.vector_clocks), cause, counter: None };
        }
        simd.starts.push(start);
        simd.vector = start + u64::from(demand.vector_clocks);
        if demand.matrix_clocks > 0 {
            simd.matrix = start + u64::from(demand.matrix_clocks);
            simd.memory_ports = now + u64::from(demand.closes_memory_clocks);
        }
        if demand.trans_clocks > 0 {
            simd.trans = start + u64::from(demand.trans_clocks);
        }
        wave.results[wave.vector_instructions % RECENT] = start + u64::from(demand.latency_clocks);
        wave.vector_instructions = wave.vector_instructions.wrapping_add(1);
        start
    }

    /// Returns when it is complete.
    #[inline(always)]
    fn issue_access(&mut self, attempt: Attempt, op: &PortOp, now: u64) -> u64 {
        let (pair, memory) = (attempt.simd / 2, &self.memory);
        let bus_clocks = u64::from(op.demand.access.bus_clocks) * self.sample.pair_copies;
        self.bus_free[pair] = self.bus_free[pair].max(now) + bus_clocks;

        let (flow, latency) = match op.class {
            Class::LdsLoad => (&mut self.lds, memory.lds_latency_clocks),
            Class::LdsStore => (&mut self.lds, memory.lds_store_latency_clocks),
            _ => (&mut self.global, memory.global_latency_clocks),
        };
        let completion = flow.serve(op, pair, self.bus_free[pair], latency.into(), &self.sample);
        if op.write_back_clocks > 0 {
            let arrivals =
                &mut self.simds[attempt.simd].write_backs[usize::from(op.port == Port::Global)];
            arrivals.push_back((completion, op.write_back_clocks));
        }
        completion
    }
}

impl Rules for PortRules<'_> {
    #[inline(always)]
    fn hold(&mut self, attempt: Attempt) -> Hold {
        let (op, wave) = (&self.program.ops[attempt.turn], &self.waves[attempt.wave]);
        let mut hold =
            Hold { until: wave.gaps_end[op.port as usize], cause: Cause::Gap, counter: None };
        let is_queued = self.program.queues.vector_places > 0;
        let results = op.awaits | if is_queued { 0 } else { op.reads };
        if results | op.waits_for | op.counters == 0 {
            return hold;
        }
        hold.extend(wave.ready(results), Cause::Dep, None);
        for counter in members(op.waits_for) {
            let drained = wave.counters[counter].drained_to(op.counts[counter]);
            hold.extend(drained, Cause::Wait, Some(counter as u8));
        }
        // A counter that is full takes no more.
        for counter in members(op.counters).filter(|_| op.port != Port::Scalar) {
            let places = match counter == Counter::Ds as usize {
                true => self.memory.lds_in_flight,
                false => self.memory.global_in_flight,
            };
            hold.extend(wave.counters[counter].drained_to(places.max(1) - 1), Cause::Queue, None);
        }
        hold
    }

    #[inline(always)]
    fn port_ready(&self, simd: usize, port: Port) -> u64 {
        let (pair, simd, queues) = (simd / 2, &self.simds[simd], &self.program.queues);
        let flow = match (port, queues.vector_places) {
            (Port::Vector, 0) => return simd.vector,
            (Port::Vector, places) => return simd.starts.drained_to(places - 1),
            (Port::Lds, _) => &self.lds,
            (Port::Global, _) => &self.global,
            _ => return 0,
        };
        let bus_ready = self.bus_free[pair].saturating_sub(queues.bus_lead_clocks.into());
        simd.memory_ports.max(bus_ready).max(flow.has_room[flow.queue(pair)])
    }

    #[inline(always)]
    fn units_ready(&mut self, attempt: Attempt, _now: u64) -> u64 {
        let op = &self.program.ops[attempt.turn];
        let must_start = op.port == Port::Vector && self.program.queues.vector_places == 0;
        if must_start { self.start_of(attempt, op).until } else { 0 }
    }

    #[inline(always)]
    fn queued_until(&self, attempt: Attempt) -> Hold {
        self.waves[attempt.wave].queued
    }

    fn drained_at(&self) -> u64 {
        let queued = self.simds.iter().filter(|_| self.program.queues.vector_places > 0);
        queued.map(|simd| simd.vector).max().unwrap_or(0)
    }

    #[inline(always)]
    fn shared_cause(&self, attempt: Attempt) -> Cause {
        let (op, simd) = (&self.program.ops[attempt.turn], &self.simds[attempt.simd]);
        let (holder, cause) = simd.holder;
        match op.port {
            Port::Vector if op.class == Class::Matrix || cause == Cause::Xdl => Cause::Xdl,
            Port::Vector if cause == Cause::Dep || holder == attempt.wave => cause,
            Port::Vector
                if op.demand.behind_matrix_clocks.is_some() && simd.matrix >= simd.vector =>
            {
                Cause::Slot
            }
            Port::Lds | Port::Global => {
                let is_closed = simd.memory_ports >= self.port_ready(attempt.simd, op.port);
                if is_closed { Cause::Slot } else { Cause::Queue }
            }
            _ => Cause::OtherWaves,
        }
    }

    #[inline(always)]
    fn issue(&mut self, attempt: Attempt, now: u64) {
        let op = &self.program.ops[attempt.turn];
        let (start, completion) = match op.port {
            Port::Vector => (self.issue_vector(attempt, op, now), now),
            Port::Lds | Port::Global => (now, self.issue_access(attempt, op, now)),
            _ => (now, now + u64::from(self.memory.scalar_latency_clocks)),
        };
        let wave = &mut self.waves[attempt.wave];
        members(op.counters).for_each(|counter| wave.counters[counter].push(completion));
        for port in members(op.gap_ports) {
            let end = start + u64::from(op.demand.gap_clocks[port]);
            wave.gaps_end[port] = wave.gaps_end[port].max(end);
        }
    }
}

//! What no order of a loop's instructions can beat. Nops, waits and hints are left out, since
//! another order needs other ones.

use super::body::Body;
use super::lone_wave::{Latencies, QUEUES};
use super::op::Class;
use gfxlens_machine::timing::Memory;

/// Rounds of the search for the slowest chain. Any chain that it ends on is a true bound.
const CHAIN_ROUNDS: usize = 8;

/// Lower bounds on the clocks of an iteration, besides the time of the matrix unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// From one instruction in a step, and from the vector work that no window can hide.
    pub issue_clocks: u64,
    /// From the latencies and lengths of the memory queues.
    pub queue_clocks: u64,
    /// From the slowest chain of ALU results that leads back to itself.
    pub dependence_clocks: u64,
}

impl Bounds {
    /// For one wave.
    pub fn new(body: &Body, memory: Memory) -> Self {
        let step_clocks = u64::from(body.pipeline.clocks_per_step);
        Self {
            issue_clocks: issue_steps(body) * step_clocks,
            queue_clocks: queue_steps(body, memory).into_iter().max().unwrap_or(0) * step_clocks,
            dependence_clocks: chain_steps(body) * step_clocks,
        }
    }
}

/// The stages of all windows that admit a vector instruction.
pub(super) fn vector_slots(body: &Body) -> u64 {
    let matrix = body.ops.iter().filter(|op| op.class == Class::Matrix);
    matrix.map(|op| body.windows[usize::from(op.window)].vector_slots()).sum()
}

fn issue_steps(body: &Body) -> u64 {
    let work = || body.ops.iter().filter(|op| !op.is_filler);
    let of = |class| work().filter(move |op| op.class == class);
    let count = |class| of(class).count() as u64;
    let unit_steps = |class| of(class).map(|op| u64::from(op.unit_steps)).sum::<u64>();
    let mut exclusive = count(Class::AsyncCopy) + count(Class::TensorCopy);
    let mut hideable = count(Class::Valu) + count(Class::Trans);
    // Only in AMD's simulator does no window admit these.
    *if body.pipeline.has_simulator { &mut exclusive } else { &mut hideable } +=
        count(Class::MultiCycleValu);
    let unhidden = hideable.saturating_sub(vector_slots(body));
    let bounds = [
        work().count() as u64,
        unit_steps(Class::Matrix) + exclusive + unhidden,
        unit_steps(Class::Valu) + unit_steps(Class::MultiCycleValu),
        unit_steps(Class::Trans),
    ];
    bounds.into_iter().max().unwrap_or(0)
}

/// For the LDS, tensor and global queues, by Little's law.
pub(super) fn queue_steps(body: &Body, memory: Memory) -> [u64; QUEUES] {
    let latencies = Latencies::new(body, memory);
    let mut loads = [(0, 1); QUEUES];
    for op in body.ops.iter().filter(|op| op.is_queued) {
        let (queue, places) = latencies.queue(op.class);
        loads[queue] = (loads[queue].0 + latencies.of(op.class), places.into());
    }
    loads.map(|(steps, places)| steps / places)
}

/// Runs the dependences alone for some iterations. Each instruction then has one producer that came
/// last, and following those leads into a cycle.
fn chain_steps(body: &Body) -> u64 {
    let ops = &body.ops;
    let latency = |at: usize| u64::from(ops[at].latency_steps);
    let mut ready = vec![0; ops.len()];
    let mut last_producer: Vec<Option<usize>> = vec![None; ops.len()];
    for _ in 0..CHAIN_ROUNDS {
        for (at, op) in ops.iter().enumerate().filter(|(_, op)| op.class.is_alu()) {
            let producers = body.producers(op).iter().map(|&producer| producer as usize);
            last_producer[at] = producers.max_by_key(|&producer| ready[producer]);
            ready[at] = last_producer[at].map_or(0, |producer| ready[producer]) + latency(at);
        }
    }

    let chain = |from| std::iter::successors(Some(from), |&at| last_producer[at]);
    let mut first_reached_from: Vec<Option<usize>> = vec![None; ops.len()];
    let cycle_steps = |start: usize| {
        let entry = chain(start).find(|&at: &usize| {
            let is_seen = first_reached_from[at].is_some();
            first_reached_from[at].get_or_insert(start);
            is_seen
        });
        // Otherwise the chain ends, or joins one that has been followed.
        let entry = entry.filter(|&at| first_reached_from[at] == Some(start))?;
        let members = chain(entry).skip(1).take_while(|&at| at != entry).chain([entry]);
        let is_carried = |at: &usize| last_producer[*at] >= Some(*at);
        let steps: u64 = members.clone().map(latency).sum();
        steps.checked_div(members.filter(is_carried).count() as u64)
    };
    (0..ops.len()).filter_map(cycle_steps).max().unwrap_or(0)
}

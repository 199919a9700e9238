//! What in a loop is worth a try, with the clocks that are at stake in the model.

use gfxlens_isa::Instruction;

use super::body::Body;
use super::bounds::Bounds;
use super::cause::Cause;
use super::op::{Class, bit};
use super::profile::{Profile, Timing};
use super::unit::Unit;
use crate::spills::SpillKind;
use gfxlens_machine::counters::Counter;
use gfxlens_machine::timing::Memory;
use gfxlens_machine::{Direction, Op};

/// Stalls below this share of the iteration are not worth a word.
pub(super) const MIN_PERCENT: u64 = 3;

/// A kind of advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Spill code.
    Spills,
    /// Copies to, from and between AGPRs.
    AgprCopies,
    /// A wait for 0 on this counter that also waits for a load which is needed only later.
    DrainedLoad(Counter),
    /// A wait for 0 on this counter that follows a copy to LDS with no matrix work between.
    DrainedCopy(Counter),
    /// Any other waits, by the counter that what they wait for has from gfx12 on.
    Waits(Counter),
    /// LDS instructions wait for a place in their queue.
    LdsQueue,
    /// Global accesses or copies wait for a place in their queue.
    GlobalQueue,
    /// Instructions that no window admits wait for one to end.
    Exclusive,
    /// Instructions wait for ALU results.
    Dependences,
    /// `v_nop`s and `s_nop`s.
    Nops,
    /// VALU instructions that wait for the matrix unit to finish, although others need not.
    BehindMatrix,
    /// The gaps at each change between vector and memory instructions.
    Changes,
    /// Instructions that read too many registers of one bank.
    RegisterBanks,
    /// A unit other than the matrix unit that has next to no time to spare.
    Limit(Unit),
    /// The LDS limits, and would less so if each CU had its own.
    WgpMode,
}

/// One thing to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    /// What it is about.
    pub topic: Topic,
    /// The costliest of the instructions, by its place in the body.
    pub at: usize,
    /// How many instructions it is about.
    pub instructions: usize,
    /// Their stalls, as far as the lower bounds leave room; for spills and copies, what leaving them out
    /// saves. `None` without a timeline.
    pub clocks: Option<u64>,
}

/// The advice on spill code and AGPR copies. `kinds` has an entry for each instruction, and
/// `saved_clocks` says what it gains to keep only some of them.
pub fn on_spills(
    kinds: &[Option<SpillKind>],
    saved_clocks: impl Fn(&[usize]) -> Option<u64>,
) -> Vec<Advice> {
    let topic_of =
        |kind| if kind == SpillKind::AgprCopy { Topic::AgprCopies } else { Topic::Spills };
    let advice = |topic| {
        let is_meant = |at: &usize| kinds[*at].map(topic_of) == Some(topic);
        let at = (0..kinds.len()).find(is_meant)?;
        let rest: Vec<_> = (0..kinds.len()).filter(|at| !is_meant(at)).collect();
        Some(Advice {
            topic,
            at,
            instructions: kinds.len() - rest.len(),
            clocks: saved_clocks(&rest),
        })
    };
    [Topic::Spills, Topic::AgprCopies].into_iter().filter_map(advice).collect()
}

/// The advice that follows from the stalls. Each stall counts for at most one topic, and none that
/// waits for spill code. `spills` has an entry for each of `instructions`. No order is quicker than
/// `busiest_clocks`.
pub fn on_stalls(
    body: &Body,
    instructions: &[&Instruction],
    spills: &[Option<SpillKind>],
    profile: &Profile,
    memory: Memory,
    busiest_clocks: u64,
) -> Vec<Advice> {
    let threshold = (profile.clocks * MIN_PERCENT).div_ceil(100);
    // Each with the clocks of its costliest instruction.
    let mut found: Vec<(Advice, u64)> = Vec::new();
    for (at, timing) in profile.timings.iter().enumerate() {
        let drain =
            (timing.stalled_clocks() >= threshold).then(|| drain(body, instructions, profile, at));
        let drain = drain.flatten().filter(|&(_, clocks)| clocks >= threshold);
        let Some((topic, clocks)) =
            drain.or_else(|| stall(body, instructions[at], spills, timing, at))
        else {
            continue;
        };
        let index =
            found.iter().position(|(advice, _)| advice.topic == topic).unwrap_or_else(|| {
                found.push((Advice { topic, at, instructions: 0, clocks: Some(0) }, 0));
                found.len() - 1
            });
        let (advice, most) = &mut found[index];
        advice.instructions += 1;
        advice.clocks = advice.clocks.map(|sum| sum + clocks);
        if clocks > *most {
            (advice.at, *most) = (at, clocks);
        }
    }

    // A stall that the busiest unit hides costs nothing, and no new order gets below the other bounds.
    let Bounds { issue_clocks, queue_clocks, dependence_clocks } = Bounds::new(body, memory);
    let capped = |(advice, _): (Advice, u64)| {
        let floor: u64 = match advice.topic {
            Topic::Exclusive => queue_clocks.max(dependence_clocks),
            Topic::Dependences => queue_clocks.max(issue_clocks),
            Topic::LdsQueue | Topic::GlobalQueue => issue_clocks.max(dependence_clocks),
            _ => issue_clocks.max(queue_clocks).max(dependence_clocks),
        };
        let spare = profile.clocks.saturating_sub(floor.max(busiest_clocks));
        Advice { clocks: advice.clocks.min(Some(spare)), ..advice }
    };
    found.into_iter().map(capped).filter(|advice| advice.clocks >= Some(threshold)).collect()
}

/// The newest access that the wait at `wait` waits for, in this iteration or an earlier one.
fn awaited(body: &Body, wait: usize, counter: Counter) -> Option<usize> {
    let ops = &body.ops;
    let counted =
        (wait..ops.len()).chain(0..wait).rev().filter(|&at| ops[at].counters & bit(counter) != 0);
    counted.cycle().nth(ops[wait].counts[counter as usize].into())
}

fn stall(
    body: &Body,
    instruction: &Instruction,
    spills: &[Option<SpillKind>],
    timing: &Timing,
    at: usize,
) -> Option<(Topic, u64)> {
    let of = |cause| timing.stall_clocks[cause as usize];
    let class = body.ops[at].class;
    let (topic, clocks) = match timing.counter {
        Some(Counter::VaVdst) => (Topic::Waits(Counter::VaVdst), of(Cause::VaVdst)),
        Some(counter) => {
            // On gfx9 a counter covers several kinds of access.
            let kind = match awaited(body, at, counter) {
                Some(access) if spills[access].is_some() => return None,
                Some(access) if body.ops[access].class == Class::Smem => Counter::Km,
                Some(access) if body.ops[access].is_global_store => Counter::Store,
                _ => counter,
            };
            (Topic::Waits(kind), of(Cause::Wait))
        }
        None if matches!(Op::of(instruction), Op::VNop | Op::SNop) => {
            (Topic::Nops, timing.issue_clocks + of(Cause::Nop))
        }
        None if of(Cause::Queue) > 0 && spills[at].is_none() => {
            let is_lds = matches!(class, Class::LdsLoad | Class::LdsStore);
            (if is_lds { Topic::LdsQueue } else { Topic::GlobalQueue }, of(Cause::Queue))
        }
        None if class == Class::MultiCycleValu
            && body.pipeline.has_simulator
            && of(Cause::Slot) > 0 =>
        {
            (Topic::Exclusive, of(Cause::Slot))
        }
        None => (Topic::Dependences, of(Cause::Dep)),
    };
    (clocks > 0).then_some((topic, clocks))
}

/// If the instruction at `wait` waits for 0 and so for a prefetch, the clocks that it loses by that.
fn drain(
    body: &Body,
    instructions: &[&Instruction],
    profile: &Profile,
    wait: usize,
) -> Option<(Topic, u64)> {
    let (ops, timings) = (&body.ops, &profile.timings);
    let counter = timings[wait].counter?;
    let is_global = matches!(counter, Counter::Load | Counter::Async | Counter::Tensor);
    if !is_global || ops[wait].counts[counter as usize] != 0 {
        return None;
    }
    let stalled = timings[wait].stall_clocks[Cause::Wait as usize];
    // Once around the loop, from the wait on.
    let around = || (wait + 1..ops.len()).chain(0..wait);
    let newest =
        around().rfind(|&at| ops[at].counters & bit(counter) != 0 && !ops[at].is_global_store)?;
    let load = instructions[newest];
    let result = load.operands.first().filter(|operand| operand.access.writes());
    if let Some(result) = result.and_then(|operand| operand.register()) {
        let is_use =
            |at: &usize| instructions[*at].accesses().any(|(other, _)| other.overlaps(result));
        let before_use = around().take_while(|at| !is_use(at));
        let spare: u64 = before_use.map(|at| timings[at].clocks()).sum();
        return Some((Topic::DrainedLoad(counter), stalled.min(spare)));
    }
    let is_matrix = |at: usize| ops[at].class == Class::Matrix;
    let is_copy_to_lds =
        Op::of(load).memory().is_some_and(|access| access.direction == Direction::ToLds);
    let is_overlapped = around().rev().take_while(|&at| at != newest).any(is_matrix);
    (is_copy_to_lds && !is_overlapped && around().any(is_matrix))
        .then_some((Topic::DrainedCopy(counter), stalled))
}

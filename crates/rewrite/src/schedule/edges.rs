//! What the code around a block brings into it, and what it counts on at its end. That code stays as
//! it is, so the block has to fit.

use foldhash::HashSet;
use gfxlens_analysis::Code;
use gfxlens_analysis::check::{Entrance, Outstanding};
use gfxlens_isa::{BlockId, Flags, InstId, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::Requirement;
use gfxlens_machine::{Described, Kinds, Op, Queue, VectorAge};

use super::followed::{Followed, ONLY_BY_WAIT};

/// `va_vdst` counts no further, and no distance of gfx1250 is longer.
const MAX_REACH: i32 = VectorAge::LARGEST as i32;

/// Beyond this many ways into or out of a block, or this many instructions behind it, the worst is assumed. So the
/// time for a block does not grow with its function.
const MAX_WAYS: usize = 500;
const MAX_INSTRUCTIONS: usize = 4_000;

/// What may be under way on entry from another block, each with its age.
pub(super) fn inherited(
    block: BlockId,
    outstanding: &Outstanding<'_>,
    followed: Followed<'_>,
) -> Vec<(Requirement, i32)> {
    let code = followed.code;
    let outstanding = outstanding.on_entry(block).into_iter();
    let counted = outstanding.filter(|(each, _)| followed.is_awaited(each.queue));
    let mut found: Vec<(Requirement, i32)> =
        counted.map(|(each, age)| (each, age.into())).collect();

    let others = |of: BlockId| {
        code.function.blocks[of]
            .predecessors
            .iter()
            .copied()
            .filter(move |&earlier| earlier != block)
    };
    let mut ways: Vec<(BlockId, i32)> = others(block).map(|earlier| (earlier, 0)).collect();
    let mut seen: HashSet<(BlockId, i32)> = ways.iter().copied().collect();
    while let Some((earlier, mut age)) = ways.pop() {
        let vectors =
            code.ids_in(earlier).rev().filter(|&at| code.kinds(at).intersects(Kinds::VECTOR));
        for at in vectors.take((MAX_REACH - age) as usize) {
            let distances = followed
                .requirements(code.at(at))
                .into_iter()
                .filter(|each| each.queue == Queue::ValuSlots);
            found
                .extend(distances.filter(|each| i32::from(each.age) > age).map(|each| (each, age)));
            age += 1;
        }
        ways.extend(
            others(earlier)
                .map(|next| (next, age))
                .filter(|&way| age < MAX_REACH && seen.len() < MAX_WAYS && seen.insert(way)),
        );
    }
    found
}

/// Whether a queue of completions may hold anything on entry, from the block's own end too.
pub(super) fn may_be_busy(
    code: &Code<'_>,
    block: BlockId,
    entrance: Entrance,
    queue: Queue,
) -> bool {
    let (mut ways, mut seen) = (vec![block], HashSet::default());
    while let Some(later) = ways.pop() {
        if (later == BlockId::FIRST && entrance != Entrance::Launch) || seen.len() > MAX_WAYS {
            return true;
        }
        for &earlier in
            code.function.blocks[later].predecessors.iter().filter(|&&earlier| seen.insert(earlier))
        {
            let last_word = code.ids_in(earlier).rev().map(|at| code.at(at)).find_map(|each| {
                let is_drained = code
                    .machine
                    .waits(each)
                    .iter()
                    .any(|&(counter, count)| (Some(counter), count) == (queue.counter(), 0));
                (is_drained || each.events.completions().any(|entered| entered == queue))
                    .then_some(!is_drained)
            });
            match last_word {
                Some(true) => return true,
                Some(false) => {}
                None => ways.push(earlier),
            }
        }
    }
    false
}

/// How far some way out of the block has come.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Way {
    /// The slots that are sure to pass, and all vector instructions.
    slots: i32,
    vectors: i32,
    /// After a change of EXEC, a vector instruction may be skipped.
    may_skip: bool,
    has_passed_nop: bool,
    /// For each pipe, the age of an entry from the very end of the block.
    ages: [VectorAge; Queue::PIPES.len()],
    /// For each pipe, the least age at that end which a wait has retired.
    retired_from: [i32; Queue::PIPES.len()],
}

/// What may use registers behind the block.
enum Consumer {
    Instruction(InstId),
    /// A caller or callee, or code that lies too far to look at.
    Anything,
    /// What a bare run of instructions was cut from.
    OpenEnd,
}

pub(super) struct Exits<'a> {
    code: &'a Code<'a>,
    consumers: Vec<(Consumer, Way)>,
    /// Whether a `v_nop` stands within reach of the end of the old block.
    ends_with_nop: bool,
}

impl Way {
    /// Later code was compiled with the orders that LLVM 24 assumes, and is judged by those.
    fn pass_vector(&mut self, vector: Described<'_>) {
        self.slots = MAX_REACH.min(self.slots + i32::from(!self.may_skip || vector.op == Op::VNop));
        self.has_passed_nop |= vector.op == Op::VNop;
        self.vectors = MAX_REACH.min(self.vectors + 1);
        for (age, own) in self.ages.iter_mut().zip(Queue::PIPES) {
            age.pass(own, vector, false);
        }
        // Beyond the reach of `va_vdst`, some other instruction has surely passed.
        if self.vectors == MAX_REACH {
            self.slots = MAX_REACH;
        }
    }

    fn retire(&mut self, count: i32) {
        for (from, age) in self.retired_from.iter_mut().zip(self.ages) {
            *from = (*from).min(count - i32::from(age.later)).max(0);
        }
    }

    fn is_over(&self) -> bool {
        self.slots >= MAX_REACH && self.retired_from.iter().all(|&from| from == 0)
    }
}

impl<'a> Exits<'a> {
    /// `pipes` are those that anything is outstanding in.
    pub fn new(code: &'a Code<'a>, block: BlockId, pipes: &[Queue]) -> Self {
        let blocks = &code.function.blocks;
        let retired_from =
            Queue::PIPES.map(|pipe| if pipes.contains(&pipe) { ONLY_BY_WAIT } else { 0 });
        let start = Way { retired_from, ..Way::default() };
        let (mut ways, mut seen) = (vec![(block, start)], HashSet::default());
        let (mut consumers, mut visited) = (Vec::new(), 0);
        if blocks[block].successors.is_empty() {
            consumers.push((Consumer::Anything, start));
        }
        while let Some((earlier, way)) = ways.pop() {
            if code.ids_in(earlier).any(|at| code.is_open_end(at)) {
                consumers.push((Consumer::OpenEnd, way));
            }
            for &next in blocks[earlier].successors.iter().filter(|&&next| next != block) {
                let mut way = way;
                if seen.len() > MAX_WAYS || visited > MAX_INSTRUCTIONS {
                    consumers.push((Consumer::Anything, way));
                    continue;
                }
                if !seen.insert((next, way)) {
                    continue;
                }
                for at in code.ids_in(next) {
                    if way.is_over() {
                        break;
                    }
                    let each = code.at(at);
                    let leaves = code.leaves(at) || each.instruction.is(Flags::INDIRECT);
                    visited += 1;
                    if leaves {
                        consumers.push((Consumer::Anything, way));
                    } else if way.slots < MAX_REACH || each.kinds.intersects(Kinds::MEMORY) {
                        consumers.push((Consumer::Instruction(at), way));
                    }
                    if each.events.pipe.is_some() {
                        way.pass_vector(each);
                    }
                    way.may_skip |= each.instruction.writes(Register::EXEC);
                    let waits = code
                        .machine
                        .waits(each)
                        .into_iter()
                        .filter(|wait| wait.0 == Counter::VaVdst);
                    waits.for_each(|(_, count)| way.retire(count.into()));
                }
                ways.extend((!way.is_over()).then_some((next, way)));
            }
        }
        let vectors =
            code.ids_in(block).rev().filter(|&at| code.kinds(at).intersects(Kinds::VECTOR));
        let ends_with_nop = vectors.take(MAX_REACH as usize).any(|at| code.op(at) == Op::VNop);
        Self { code, consumers, ends_with_nop }
    }

    /// The least age at the end of the block, for a requirement in the slots or in a pipe. `old_slots` are those behind its producer in the old block.
    pub fn exit_age(&self, requirement: &Requirement, old_slots: impl Fn() -> i32) -> i32 {
        let pipe = Queue::PIPES.iter().position(|&pipe| pipe == requirement.queue);
        let is_meant = |at| {
            let consumer = self.code.at(at);
            consumer.instruction.accesses().any(|(register, access)| {
                register.overlaps(requirement.register)
                    && requirement.applies_to(consumer, register, access)
            })
        };
        let mut most = 0;
        for (consumer, way) in &self.consumers {
            let open =
                pipe.map_or(i32::from(requirement.age) - way.slots, |pipe| way.retired_from[pipe]);
            let age = match *consumer {
                _ if open <= most => 0,
                Consumer::Instruction(at) if !is_meant(at) => 0,
                // Only a nop shows that something behind an open end needs a distance.
                Consumer::OpenEnd
                    if pipe.is_some() || !(self.ends_with_nop || way.has_passed_nop) =>
                {
                    0
                }
                Consumer::OpenEnd => open.min(old_slots()),
                _ => open,
            };
            most = most.max(age);
        }
        most
    }
}

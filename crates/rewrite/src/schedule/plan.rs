//! For each node, what must have happened before it. That is the same in any legal order, so it is
//! worked out once, and fitting an order only compares numbers.

use foldhash::{HashMap, HashSet};
use gfxlens_analysis::Code;
use gfxlens_analysis::check::{Entrance, Translated};
use gfxlens_analysis::timeline::Item;
use gfxlens_isa::{File, Half, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::Requirement;
use gfxlens_machine::{Described, Kinds, Machine, Op, Queue};
use smallvec::SmallVec;

use super::Freedom;
use super::block::Block;
use super::edges::Exits;
use super::followed::{ALL_PIPES, Followed, ONLY_BY_WAIT, enough};
use super::orders::Orders;

/// An entry of a node in a queue must be retired, or have this age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MinAge {
    pub entry: u32,
    pub queue: Queue,
    pub enough: i32,
}

/// A requirement that a node has to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pending {
    pub min_age: MinAge,
    /// What would do as well.
    pub or: Option<MinAge>,
}

/// The same for what was under way when the block was entered, and had `age` then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InheritedPending {
    pub queue: Queue,
    pub age: i32,
    pub enough: i32,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub item: Item,
    pub pending: SmallVec<[Pending; 4]>,
    pub inherited: Vec<InheritedPending>,
    /// Its entries have consecutive numbers.
    pub first_entry: u32,
    pub queues: SmallVec<[(Queue, i32); 4]>,
    /// For a load, that it is complete. Its address is then translated. `check` does not conclude that of a store,
    /// and LLVM not of `vm_vsrc`.
    completed: Option<MinAge>,
    /// What it does to the orders within counters.
    pub orders: Orders,
    /// The bits of `s_set_vgpr_msb` that it depends on, and their values.
    pub msb_mask: u8,
    pub msb: u8,
    /// The most slots that a later use of its registers can need.
    pub reach: i32,
    /// `None` for an ordinary instruction.
    pub extras: Option<Box<Extras>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Extras {
    pub drains_xcnt: bool,
    /// Nothing may be left to translate before it, so that it is not replayed.
    pub waits_for_xcnt: bool,
    /// With EXEC at 0, later instructions are skipped and fill no slot.
    pub changes_exec: bool,
    /// It may not stand right after one like it, or right before an `s_set_vgpr_msb`.
    pub is_clashing_smem: bool,
    pub sets_mode: bool,
    /// The fields after it, if it keeps fillers of its own.
    pub leaves_msb: Option<u8>,
    pub waits: SmallVec<[(Counter, u8); 10]>,
}

impl Extras {
    fn of(machine: &Machine, described: Described<'_>, has_clashing_smem: bool) -> Self {
        let instruction = described.instruction;
        Self {
            drains_xcnt: described.kinds.contains(Kinds::DRAINS_XCNT),
            waits_for_xcnt: false,
            changes_exec: instruction.writes(Register::EXEC),
            is_clashing_smem: described.kinds.contains(Kinds::SMEM) && has_clashing_smem,
            sets_mode: described.op == Op::SetReg,
            leaves_msb: None,
            waits: machine.waits(described),
        }
    }
}

pub(super) struct Plan {
    pub steps: Vec<Step>,
    /// Pairs of an access and a later node that needs it complete.
    pub ties: Vec<(u32, u32)>,
    pub entries: usize,
    pub msb_at_entry: u8,
    /// What may be under way when the block is entered.
    pub orders_at_entry: Orders,
    /// For each counter, the highest count that a wait can have.
    pub highest_counts: [u8; Counter::ALL.len()],
}

pub(super) struct Planner<'a> {
    pub code: &'a Code<'a>,
    pub block: &'a Block,
    pub entrance: Entrance,
    pub followed: Followed<'a>,
    pub translated: Option<&'a Translated>,
    pub inherited: &'a [(Requirement, i32)],
    pub freedom: Freedom,
}

impl Step {
    pub(super) fn min_age(&self, queue: Queue, enough: i32) -> Option<MinAge> {
        let index = self.queues.iter().position(|entry| entry.0 == queue)?;
        Some(MinAge { entry: self.first_entry + index as u32, queue, enough })
    }

    pub(super) fn need(&self, queue: Queue, enough: i32) -> Option<Pending> {
        let or = self.completed.filter(|_| queue.counter() == Some(Counter::X));
        Some(Pending { min_age: self.min_age(queue, enough)?, or })
    }
}

impl Planner<'_> {
    pub(super) fn described(&self, node: usize) -> Option<Described<'_>> {
        self.block.nodes[node].described()
    }

    /// The instructions of the nodes are the first of the timeline's body.
    pub fn plan(&self) -> Plan {
        let count = self.block.nodes.len();
        let requirements: Vec<Vec<Requirement>> = (0..count)
            .map(|node| {
                self.described(node).map(|it| self.followed.requirements(it)).unwrap_or_default()
            })
            .collect();
        let (mut entries, mut ops, clashes) = (0, 0, self.has_clashing_smem());
        let mut steps: Vec<Step> = (0..count)
            .map(|node| self.step(node, &requirements[node], clashes, &mut entries, &mut ops))
            .collect();
        self.protect_registers(&mut steps, &requirements);
        let mut ties = self.keep_completions(&mut steps);
        if !self.freedom.passes_acquires {
            ties.extend(self.keep_acquires(&mut steps));
        }
        ties.sort_by_key(|tie| tie.1);
        self.serve_exits(&mut steps, &requirements);
        self.finish_with_new_registers(&mut steps, &requirements);
        self.hoist_out_of_groups(&mut steps);
        for step in &mut steps {
            step.pending
                .sort_unstable_by_key(|need| (need.min_age.entry, -need.min_age.enough, need.or));
            step.pending.dedup_by_key(|need| (need.min_age.entry, need.or));
            step.inherited.sort_unstable_by_key(|need| {
                (need.queue, need.age.saturating_sub(need.enough), need.age)
            });
            step.inherited.dedup_by(|later, first| {
                later.queue == first.queue
                    && (later.age >= first.age || first.queue == Queue::ValuSlots)
            });
        }
        let start = self.code.ids_in(self.block.index).start;
        let is_translated = self.translated.is_none_or(|translated| translated.holds_before(start));
        Plan {
            steps,
            ties,
            entries: entries as usize,
            msb_at_entry: self.block.msb_at_entry,
            orders_at_entry: Orders::at_entry(
                self.inherited.iter().map(|it| it.0.queue),
                is_translated,
            ),
            highest_counts: Counter::ALL
                .map(|counter| self.code.machine.counters.largest(counter) - 1),
        }
    }

    fn step(
        &self,
        index: usize,
        requirements: &[Requirement],
        has_clashing_smem: bool,
        entries: &mut u32,
        ops: &mut u32,
    ) -> Step {
        let (nodes, instruction) = (&self.block.nodes, self.described(index));
        let node = &nodes[index];
        let queues = instruction.map(|each| self.followed.queues(each)).unwrap_or_default();
        let completed = queues.first().map(|&(queue, _)| MinAge {
            entry: *entries,
            queue,
            enough: ONLY_BY_WAIT,
        });
        let completed = completed.filter(|first| {
            first.queue.is_completion() && first.queue.counter() != Some(Counter::Store)
        });
        let is_grouped = node.is_glued || nodes.get(index + 1).is_some_and(|next| next.is_glued);
        let keeps_msb = is_grouped || node.msb[0] != node.msb[1] || index + 1 == nodes.len();
        let mut extras = instruction
            .map(|each| Extras::of(self.code.machine, each, has_clashing_smem))
            .unwrap_or_default();
        extras.waits_for_xcnt = self.needs_drain(index, is_grouped);
        extras.leaves_msb = (keeps_msb || extras.sets_mode).then_some(node.msb[1]);
        if node.is_glued {
            (extras.waits_for_xcnt, extras.changes_exec, extras.is_clashing_smem) =
                (false, false, false);
        }
        let item = match instruction {
            None => Item::Mark(index as u32),
            Some(_) if node.is_glued => Item::Fixed(*ops),
            Some(_) => Item::Op(*ops),
        };
        *ops += u32::from(instruction.is_some());
        let distances =
            requirements.iter().filter(|requirement| requirement.queue == Queue::ValuSlots);
        Step {
            item,
            pending: SmallVec::new(),
            inherited: Vec::new(),
            first_entry: std::mem::replace(entries, *entries + queues.len() as u32),
            orders: instruction
                .map(|each| Orders::of(each, self.followed.modes))
                .unwrap_or_default(),
            queues,
            completed,
            msb_mask: if keeps_msb {
                u8::MAX
            } else {
                instruction.map_or(0, |each| each.instruction.msb_mask())
            },
            msb: node.msb[0],
            reach: distances.map(|requirement| requirement.age.into()).max().unwrap_or(0),
            extras: (extras != Extras::default()).then(|| Box::new(extras)),
        }
    }

    /// A group may hold an access that relies on a drain before it, and so may the code behind the block.
    fn needs_drain(&self, index: usize, is_grouped: bool) -> bool {
        let (Some(translated), node) = (self.translated, &self.block.nodes[index]) else {
            return false;
        };
        let old = self.code.ids_in(self.block.index);
        if node.offset == old.len() {
            return translated.holds_at_end(self.block.index);
        }
        let guards = |node: &super::block::Node| {
            node.described().is_some_and(|each| {
                each.kinds.contains(Kinds::ATOMIC)
                    || translated.guards(self.code, old.start + node.offset)
            })
        };
        let group = self.block.nodes[index + 1..].iter().take_while(|next| next.is_glued);
        let passes_on =
            is_grouped && !node.is_glued && translated.holds_before(old.start + node.offset);
        guards(node) || (passes_on && group.into_iter().any(guards))
    }

    fn has_clashing_smem(&self) -> bool {
        let all = || self.code.ids_in(self.block.index).map(|at| self.code.at(at));
        let scalar = || {
            all()
                .filter(|each| each.kinds.contains(Kinds::SMEM))
                .flat_map(|each| each.instruction.accesses())
        };
        let keys = |(register, _): (Register, _)| {
            register.numbers().map(move |number| (register.file, number))
        };
        let written: HashSet<(File, u16)> =
            scalar().filter(|each| each.1.writes()).flat_map(keys).collect();
        scalar().filter(|each| each.1.reads()).flat_map(keys).any(|key| written.contains(&key))
    }

    /// Goes round the block twice, so that the second round also meets the requirements of the one before.
    fn protect_registers(&self, steps: &mut [Step], requirements: &[Vec<Requirement>]) {
        // Each with its node, or else with its age on entry.
        type Held = (Option<usize>, Requirement, i32);
        let mut held: HashMap<(File, u16), Vec<Held>> = HashMap::default();
        let keys =
            |register: Register| register.numbers().map(move |number| (register.file, number));
        for round in 0..2 {
            for &(requirement, age) in self.inherited.iter().filter(|_| round == 1) {
                keys(requirement.register)
                    .for_each(|key| held.entry(key).or_default().push((None, requirement, age)));
            }
            for node in 0..steps.len() {
                let Some(described) = self.described(node) else { continue };
                for (register, access) in described.instruction.accesses() {
                    for (file, number) in keys(register) {
                        let Some(list) = held.get_mut(&(file, number)) else { continue };
                        let one = Register::new(file, number, 1);
                        let applying =
                            list.iter().filter(|each| each.1.applies_to(described, one, access));
                        let mut met: Vec<_> = applying
                            .map(|&(owner, each, age)| (owner, each.queue, each.age, age))
                            .collect();
                        met.sort_unstable();
                        met.dedup();
                        for &(owner, queue, needed, age) in met.iter().filter(|_| round == 1) {
                            let enough = enough(queue, needed);
                            let in_all_pipes = Queue::PIPES.contains(&queue).then_some(ALL_PIPES);
                            for queue in [queue].into_iter().chain(in_all_pipes) {
                                match owner.and_then(|owner| steps[owner].need(queue, enough)) {
                                    Some(pending) => steps[node].pending.push(pending),
                                    None => steps[node].inherited.push(InheritedPending {
                                        queue,
                                        age,
                                        enough,
                                    }),
                                }
                            }
                        }
                        // All later uses come after a write, so what that has waited for is over.
                        if access.writes() {
                            list.retain(|&(owner, each, age)| {
                                met.binary_search(&(owner, each.queue, each.age, age)).is_err()
                            });
                        }
                        // The interlocks and distances order a vector write after earlier vector uses.
                        if access.writes()
                            && described.kinds.intersects(Kinds::VECTOR)
                            && register.half == Half::Both
                        {
                            list.retain(|(_, each, _)| !Queue::PIPES.contains(&each.queue));
                        }
                    }
                }
                // Nothing in the block may have written a register, as with an address that all loads share.
                for key in requirements[node]
                    .iter()
                    .flat_map(|each| keys(each.register))
                    .filter(|_| round == 1)
                {
                    held.entry(key).or_default().retain(|&(owner, ..)| owner != Some(node));
                }
                for &requirement in &requirements[node] {
                    keys(requirement.register).for_each(|key| {
                        held.entry(key).or_default().push((Some(node), requirement, 0))
                    });
                }
            }
        }
    }

    /// The slots from a node, or else from the start, to the end of the old block, as far as `requirement` reaches.
    fn old_slots(&self, owner: Option<usize>, requirement: &Requirement) -> i32 {
        let block = self.code.ids_in(self.block.index);
        let start =
            owner.map_or(block.start, |owner| block.start + self.block.nodes[owner].offset + 1);
        let slots =
            start.until(block.end).filter(|&at| self.code.kinds(at).intersects(Kinds::VECTOR));
        slots.take(requirement.age.into()).count() as i32
    }

    fn serve_exits(&self, steps: &mut [Step], requirements: &[Vec<Requirement>]) {
        let inherited = self.inherited.iter().map(|&(requirement, age)| (None, requirement, age));
        let own = requirements.iter().enumerate().flat_map(|(node, requirements)| {
            requirements.iter().map(move |&requirement| (Some(node), requirement, 0))
        });
        let is_vector = |queue: Queue| matches!(queue.counter(), None | Some(Counter::VaVdst));
        let all: Vec<_> = inherited
            .chain(own)
            .filter(|(_, requirement, _)| is_vector(requirement.queue))
            .collect();
        let pipes: Vec<Queue> = Queue::PIPES
            .into_iter()
            .filter(|&pipe| all.iter().any(|each| each.1.queue == pipe))
            .collect();
        let exits = Exits::new(self.code, self.block.index, &pipes);
        let last = steps.len() - 1;
        for (owner, requirement, age) in all {
            let old_slots = || age + self.old_slots(owner, &requirement);
            let (exit_age, queue) = (exits.exit_age(&requirement, old_slots), requirement.queue);
            match owner.map(|owner| steps[owner].need(queue, exit_age)) {
                _ if exit_age == 0 => {}
                None => {
                    steps[last].inherited.push(InheritedPending { queue, age, enough: exit_age })
                }
                Some(need) => steps[last].pending.extend(need),
            }
        }
    }

    /// The waits behind the block guard an access's old registers, and not its new ones.
    fn finish_with_new_registers(&self, steps: &mut [Step], requirements: &[Vec<Requirement>]) {
        let mut pending = Vec::new();
        for ((node, step), requirements) in self.block.nodes.iter().zip(&*steps).zip(requirements) {
            let is_of_access =
                |each: &&Requirement| !matches!(each.queue.counter(), None | Some(Counter::VaVdst));
            for each in requirements.iter().filter(is_of_access) {
                if !node.old_registers.contains(&each.register) {
                    let min_age = step.min_age(each.queue, ONLY_BY_WAIT);
                    pending.extend(min_age.map(|min_age| Pending { min_age, or: step.completed }));
                }
            }
        }
        if let Some(last) = steps.last_mut() {
            last.pending.extend(pending);
        }
    }

    /// No filler may stand inside a group, so all that it needs comes before it.
    fn hoist_out_of_groups(&self, steps: &mut [Step]) {
        let mut first = 0;
        for (index, node) in self.block.nodes.iter().enumerate() {
            if !node.is_glued {
                first = index;
                continue;
            }
            let inside = steps[first].first_entry..steps[index].first_entry;
            let pending = std::mem::take(&mut steps[index].pending);
            let inherited = std::mem::take(&mut steps[index].inherited);
            steps[first]
                .pending
                .extend(pending.into_iter().filter(|need| !inside.contains(&need.min_age.entry)));
            steps[first].inherited.extend(inherited);
        }
    }
}

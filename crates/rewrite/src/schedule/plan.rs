//! For each node, what must have happened before it. That is the same in any legal order, so it is
//! worked out once, and fitting an order only compares numbers.

use foldhash::{HashMap, HashSet};
use gfxlens_analysis::Code;
use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::timeline::Item;
use gfxlens_isa::{File, Flags, Half, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::Requirement;
use gfxlens_machine::{Described, Kinds, Machine, Mobility, Op, Queue, Wait};
use smallvec::SmallVec;

use super::Freedom;
use super::block::Block;
use super::edges::Exits;
use super::followed::{Followed, enough};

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
    /// For a load, that it is complete. It has then also read its sources. `check` does not conclude that of a
    /// store.
    completed: Option<MinAge>,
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
    /// A wait for `xcnt` keeps an atomic or volatile access from being replayed.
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

/// What holds for the old block as a whole.
#[derive(Clone, Copy)]
struct Traits {
    waits_for_xcnt: bool,
    has_clashing_smem: bool,
}

impl Extras {
    fn of(machine: &Machine, described: Described<'_>, traits: Traits) -> Self {
        let instruction = described.instruction;
        Self {
            drains_xcnt: described.kinds.contains(Kinds::DRAINS_XCNT),
            waits_for_xcnt: instruction.is(Flags::VM_CNT)
                && machine.mobility(described) == Mobility::Fence
                && traits.waits_for_xcnt,
            changes_exec: instruction.writes(Register::EXEC),
            is_clashing_smem: described.kinds.contains(Kinds::SMEM) && traits.has_clashing_smem,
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
}

pub(super) struct Planner<'a> {
    pub code: &'a Code<'a>,
    pub block: &'a Block,
    pub entrance: Entrance,
    pub followed: Followed<'a>,
    pub inherited: Vec<(Requirement, i32)>,
    pub freedom: Freedom,
}

impl Step {
    pub(super) fn min_age(&self, queue: Queue, enough: i32) -> Option<MinAge> {
        let index = self.queues.iter().position(|entry| entry.0 == queue)?;
        Some(MinAge { entry: self.first_entry + index as u32, queue, enough })
    }

    pub(super) fn need(&self, queue: Queue, enough: i32) -> Option<Pending> {
        let or = self.completed.filter(|_| !queue.is_completion());
        Some(Pending { min_age: self.min_age(queue, enough)?, or })
    }
}

impl Planner<'_> {
    pub(super) fn described(&self, node: usize) -> Option<Described<'_>> {
        self.block.nodes[node].instruction.map(|at| self.code.at(at))
    }

    /// The instructions of the nodes are the first of the timeline's body.
    pub fn plan(&self) -> Plan {
        let count = self.block.nodes.len();
        let requirements: Vec<Vec<Requirement>> = (0..count)
            .map(|node| {
                self.block.nodes[node]
                    .instruction
                    .map(|at| self.followed.requirements(at))
                    .unwrap_or_default()
            })
            .collect();
        let (mut entries, mut ops, traits) = (0, 0, self.traits());
        let mut steps: Vec<Step> = (0..count)
            .map(|node| self.step(node, &requirements[node], traits, &mut entries, &mut ops))
            .collect();
        self.protect_registers(&mut steps, &requirements);
        let mut ties = self.keep_completions(&mut steps);
        if !self.freedom.passes_acquires {
            ties.extend(self.keep_acquires(&mut steps));
            ties.sort_by_key(|tie| tie.1);
        }
        self.serve_exits(&mut steps, &requirements);
        self.hoist_out_of_groups(&mut steps);
        for step in &mut steps {
            step.pending
                .sort_unstable_by_key(|need| (need.min_age.entry, -need.min_age.enough, need.or));
            step.pending.dedup_by_key(|need| (need.min_age.entry, need.or));
            step.inherited
                .sort_unstable_by_key(|need| (need.queue, need.age - need.enough, need.age));
            step.inherited.dedup_by(|later, first| {
                later.queue == first.queue
                    && (later.age >= first.age || first.queue == Queue::ValuSlots)
            });
        }
        Plan { steps, ties, entries: entries as usize, msb_at_entry: self.block.msb_at_entry }
    }

    fn step(
        &self,
        index: usize,
        requirements: &[Requirement],
        traits: Traits,
        entries: &mut u32,
        ops: &mut u32,
    ) -> Step {
        let (nodes, instruction) = (&self.block.nodes, self.described(index));
        let node = &nodes[index];
        let queues = node.instruction.map(|at| self.followed.queues(at)).unwrap_or_default();
        let completed = queues.first().map(|&(queue, _)| MinAge {
            entry: *entries,
            queue,
            enough: self.followed.capacity(queue),
        });
        let completed = completed.filter(|first| {
            first.queue.is_completion() && first.queue.counter() != Some(Counter::Store)
        });
        let is_grouped = node.is_glued || nodes.get(index + 1).is_some_and(|next| next.is_glued);
        let keeps_msb = is_grouped || node.msb[0] != node.msb[1] || index + 1 == nodes.len();
        let mut extras =
            instruction.map(|each| Extras::of(self.code.machine, each, traits)).unwrap_or_default();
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

    fn traits(&self) -> Traits {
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
        Traits {
            waits_for_xcnt: all().any(|each| {
                each.op == Op::Wait(Wait::One(Counter::X))
                    || (self.followed.modes.replays && each.kinds.contains(Kinds::ATOMIC))
            }),
            has_clashing_smem: scalar()
                .filter(|each| each.1.reads())
                .flat_map(keys)
                .any(|key| written.contains(&key)),
        }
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
                            match owner.and_then(|owner| steps[owner].need(queue, enough)) {
                                Some(pending) => steps[node].pending.push(pending),
                                None => steps[node].inherited.push(InheritedPending {
                                    queue,
                                    age,
                                    enough,
                                }),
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
        let start = owner
            .and_then(|owner| self.block.nodes[owner].instruction)
            .map_or(block.start, |at| at + 1);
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
            match owner.map(|owner| &steps[owner]) {
                _ if exit_age.age == 0 => {}
                None => steps[last].inherited.push(InheritedPending {
                    queue,
                    age,
                    enough: exit_age.age,
                }),
                Some(step) => {
                    let or = step
                        .min_age(Queue::ValuSlots, exit_age.vectors)
                        .filter(|_| queue == Queue::Trans);
                    let need =
                        step.min_age(queue, exit_age.age).map(|min_age| Pending { min_age, or });
                    steps[last].pending.extend(need);
                }
            }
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

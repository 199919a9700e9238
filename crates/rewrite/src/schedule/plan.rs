//! For each node, what must have happened before it. That is the same in any legal order, so it is
//! worked out once, and fitting an order only compares numbers.

use foldhash::{HashMap, HashSet};
use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::counters::Counter;
use gfxlens_analysis::timeline::Item;
use gfxlens_isa::{File, Flags, Function, Half, Instruction, Register};
use smallvec::SmallVec;

use super::Freedom;
use super::block::{Block, SCHEME, drains_xcnt};
use super::edges::Exits;
use super::graph::Traffic;
use super::guard::{Guard, Rules, Stream, Uses, uses};

/// An entry of a node in a stream must be retired, or have this age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Condition {
    pub entry: u32,
    pub stream: Stream,
    pub enough: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    pub condition: Condition,
    /// What would do as well.
    pub or: Option<Condition>,
}

/// The same for what was under way when the block was entered, and had `age` then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InheritedNeed {
    pub stream: Stream,
    pub age: i32,
    pub enough: i32,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub item: Item,
    pub needs: SmallVec<[Need; 4]>,
    pub inherited_needs: Vec<InheritedNeed>,
    /// Its entries have consecutive numbers.
    pub first_entry: u32,
    pub streams: SmallVec<[(Stream, i32); 4]>,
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
    fn of(instruction: &Instruction, traits: Traits) -> Self {
        Self {
            drains_xcnt: drains_xcnt(instruction),
            waits_for_xcnt: instruction.is(Flags::VM_CNT)
                && Traffic::of(instruction) == Traffic::Fence
                && traits.waits_for_xcnt,
            changes_exec: instruction.writes(Register::EXEC),
            is_clashing_smem: instruction.is(Flags::SMEM) && traits.has_clashing_smem,
            sets_mode: instruction.mnemonic().starts_with("s_setreg"),
            leaves_msb: None,
            waits: SCHEME.waits(instruction),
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
    pub function: &'a Function,
    pub block: &'a Block,
    pub entrance: Entrance,
    pub rules: Rules,
    pub inherited: Vec<(Guard, i32)>,
    pub freedom: Freedom,
}

impl Step {
    pub(super) fn condition(&self, stream: Stream, enough: i32) -> Option<Condition> {
        let index = self.streams.iter().position(|entry| entry.0 == stream)?;
        Some(Condition { entry: self.first_entry + index as u32, stream, enough })
    }

    /// A load that is complete has also read its sources. `check` does not conclude that of a store.
    pub(super) fn need(&self, stream: Stream, enough: i32) -> Option<Need> {
        let completion = self
            .streams
            .first()
            .map(|entry| entry.0)
            .filter(|first| first.is_completion() && !stream.is_completion())
            .filter(|&first| first != Stream::Store);
        let or =
            completion.and_then(|completion| self.condition(completion, completion.capacity()));
        Some(Need { condition: self.condition(stream, enough)?, or })
    }
}

impl Planner<'_> {
    pub(super) fn instruction(&self, node: usize) -> Option<&Instruction> {
        self.block.nodes[node].instruction.map(|at| &self.function.instructions[at])
    }

    /// The instructions of the nodes are the first of the timeline's body.
    pub fn plan(&self) -> Plan {
        let count = self.block.nodes.len();
        let guards: Vec<Vec<Guard>> = (0..count)
            .map(|node| {
                self.instruction(node).map(|each| self.rules.guards(each)).unwrap_or_default()
            })
            .collect();
        let (mut entries, mut ops, traits) = (0, 0, self.traits());
        let mut steps: Vec<Step> = (0..count)
            .map(|node| self.step(node, &guards[node], traits, &mut entries, &mut ops))
            .collect();
        self.protect_registers(&mut steps, &guards);
        let mut ties = self.keep_completions(&mut steps);
        if !self.freedom.passes_acquires {
            ties.extend(self.keep_acquires(&mut steps));
            ties.sort_by_key(|tie| tie.1);
        }
        self.serve_exits(&mut steps, &guards);
        self.hoist_out_of_groups(&mut steps);
        for step in &mut steps {
            step.needs.sort_unstable_by_key(|need| {
                (need.condition.entry, -need.condition.enough, need.or)
            });
            step.needs.dedup_by_key(|need| (need.condition.entry, need.or));
            step.inherited_needs
                .sort_unstable_by_key(|need| (need.stream, need.age - need.enough, need.age));
            step.inherited_needs.dedup_by(|later, first| {
                later.stream == first.stream
                    && (later.age >= first.age || first.stream == Stream::Slots)
            });
        }
        Plan { steps, ties, entries: entries as usize, msb_at_entry: self.block.msb_at_entry }
    }

    fn step(
        &self,
        index: usize,
        guards: &[Guard],
        traits: Traits,
        entries: &mut u32,
        ops: &mut u32,
    ) -> Step {
        let (nodes, instruction) = (&self.block.nodes, self.instruction(index));
        let node = &nodes[index];
        let streams = instruction.map(|each| self.rules.streams(each)).unwrap_or_default();
        let is_grouped = node.is_glued || nodes.get(index + 1).is_some_and(|next| next.is_glued);
        let keeps_msb = is_grouped || node.msb[0] != node.msb[1] || index + 1 == nodes.len();
        let mut extras = instruction.map(|each| Extras::of(each, traits)).unwrap_or_default();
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
        let distances = guards.iter().filter(|guard| guard.stream == Stream::Slots);
        Step {
            item,
            needs: SmallVec::new(),
            inherited_needs: Vec::new(),
            first_entry: std::mem::replace(entries, *entries + streams.len() as u32),
            streams,
            msb_mask: if keeps_msb {
                u8::MAX
            } else {
                instruction.map_or(0, Instruction::msb_mask)
            },
            msb: node.msb[0],
            reach: distances.map(|guard| guard.enough).max().unwrap_or(0),
            extras: (extras != Extras::default()).then(|| Box::new(extras)),
        }
    }

    fn traits(&self) -> Traits {
        let all = &self.function.instructions
            [self.function.blocks[self.block.index].instructions.clone()];
        let scalar =
            || all.iter().filter(|each| each.is(Flags::SMEM)).flat_map(Instruction::accesses);
        let keys = |(register, _): (Register, _)| {
            register.numbers().map(move |number| (register.file, number))
        };
        let written: HashSet<(File, u16)> =
            scalar().filter(|each| each.1.writes()).flat_map(keys).collect();
        Traits {
            waits_for_xcnt: all.iter().any(|each| each.mnemonic() == "s_wait_xcnt"),
            has_clashing_smem: scalar()
                .filter(|each| each.1.reads())
                .flat_map(keys)
                .any(|key| written.contains(&key)),
        }
    }

    /// Goes round the block twice, so that the second round also meets the guards of the one before.
    fn protect_registers(&self, steps: &mut [Step], guards: &[Vec<Guard>]) {
        type Held = (Option<usize>, Guard, i32);
        let mut held: HashMap<(File, u16), Vec<Held>> = HashMap::default();
        let keys =
            |register: Register| register.numbers().map(move |number| (register.file, number));
        for round in 0..2 {
            for &(guard, age) in self.inherited.iter().filter(|_| round == 1) {
                keys(guard.register)
                    .for_each(|key| held.entry(key).or_default().push((None, guard, age)));
            }
            for node in 0..steps.len() {
                for (register, how) in self.instruction(node).map(uses).unwrap_or_default() {
                    for key in keys(register) {
                        let Some(list) = held.get_mut(&key) else { continue };
                        for &(owner, guard, age) in
                            list.iter().filter(|each| round == 1 && each.1.against.intersects(how))
                        {
                            let Guard { stream, enough, .. } = guard;
                            match owner.and_then(|owner| steps[owner].need(stream, enough)) {
                                Some(need) => steps[node].needs.push(need),
                                None => steps[node].inherited_needs.push(InheritedNeed {
                                    stream,
                                    age,
                                    enough,
                                }),
                            }
                        }
                        // All later uses come after a write, so what that has waited for is over.
                        if how.intersects(Uses::WRITES) {
                            list.retain(|(_, guard, _)| !guard.against.intersects(how));
                        }
                        // The interlocks and distances order a vector write after earlier vector uses.
                        if how.intersects(Uses::VECTOR_WRITES) && register.half == Half::Both {
                            list.retain(|(_, guard, _)| !Stream::PIPES.contains(&guard.stream));
                        }
                    }
                }
                for &guard in &guards[node] {
                    // Nothing in the block may write it, as with an address that all loads share.
                    for key in keys(guard.register) {
                        let list = held.entry(key).or_default();
                        list.retain(|&(owner, other, _)| {
                            (owner, other.stream, other.against)
                                != (Some(node), guard.stream, guard.against)
                        });
                        list.push((Some(node), guard, 0));
                    }
                }
            }
        }
    }

    fn serve_exits(&self, steps: &mut [Step], guards: &[Vec<Guard>]) {
        let inherited = self.inherited.iter().map(|&(guard, age)| (None, guard, age));
        let own = guards
            .iter()
            .enumerate()
            .flat_map(|(node, guards)| guards.iter().map(move |&guard| (Some(node), guard, 0)));
        let is_vector = |stream: Stream| matches!(stream.counter(), None | Some(Counter::VaVdst));
        let all: Vec<_> =
            inherited.chain(own).filter(|(_, guard, _)| is_vector(guard.stream)).collect();
        let pipes: Vec<Stream> = Stream::PIPES
            .into_iter()
            .filter(|&pipe| all.iter().any(|each| each.1.stream == pipe))
            .collect();
        let exits = Exits::new(self.function, self.block.index, &pipes);
        let last = steps.len() - 1;
        for (owner, guard, age) in all {
            let (demand, stream) = (exits.demand(&guard), guard.stream);
            match owner.map(|owner| &steps[owner]) {
                _ if demand.age == 0 => {}
                None => steps[last].inherited_needs.push(InheritedNeed {
                    stream,
                    age,
                    enough: demand.age,
                }),
                Some(step) => {
                    let or = step
                        .condition(Stream::Slots, demand.vectors)
                        .filter(|_| stream == Stream::Trans);
                    let need =
                        step.condition(stream, demand.age).map(|condition| Need { condition, or });
                    steps[last].needs.extend(need);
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
            let needs = std::mem::take(&mut steps[index].needs);
            let inherited = std::mem::take(&mut steps[index].inherited_needs);
            steps[first]
                .needs
                .extend(needs.into_iter().filter(|need| !inside.contains(&need.condition.entry)));
            steps[first].inherited_needs.extend(inherited);
        }
    }
}

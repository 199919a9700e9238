//! For each node, what must have happened before it. That is the same in any legal order, so it is
//! worked out once, and fitting an order only compares numbers.

use foldhash::HashMap;
use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::counters::Counter;
use gfxlens_analysis::timeline::Item;
use gfxlens_isa::{File, Flags, Function, Instruction, Register};
use smallvec::SmallVec;

use super::block::{Block, SCHEME, drains_xcnt};
use super::edges::{self, Exits};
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
}

impl Step {
    fn condition(&self, stream: Stream, enough: i32) -> Option<Condition> {
        let index = self.streams.iter().position(|entry| entry.0 == stream)?;
        Some(Condition { entry: self.first_entry + index as u32, stream, enough })
    }

    /// An access that is complete has also read its sources.
    fn need(&self, stream: Stream, enough: i32) -> Option<Need> {
        let completion = self
            .streams
            .first()
            .map(|entry| entry.0)
            .filter(|first| first.is_completion() && !stream.is_completion());
        let or =
            completion.and_then(|completion| self.condition(completion, completion.capacity()));
        Some(Need { condition: self.condition(stream, enough)?, or })
    }
}

impl Planner<'_> {
    fn instruction(&self, node: usize) -> Option<&Instruction> {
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
        let (mut entries, mut ops) = (0, 0);
        let mut steps: Vec<Step> =
            (0..count).map(|node| self.step(node, &guards[node], &mut entries, &mut ops)).collect();
        self.protect_registers(&mut steps, &guards);
        let ties = self.keep_completions(&mut steps);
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

    fn step(&self, index: usize, guards: &[Guard], entries: &mut u32, ops: &mut u32) -> Step {
        let (nodes, instruction) = (&self.block.nodes, self.instruction(index));
        let node = &nodes[index];
        let streams = instruction.map(|each| self.rules.streams(each)).unwrap_or_default();
        let is_grouped = node.is_glued || nodes.get(index + 1).is_some_and(|next| next.is_glued);
        let keeps_msb = is_grouped || node.msb[0] != node.msb[1] || index + 1 == nodes.len();
        let mut extras = instruction.map(|each| self.extras(each)).unwrap_or_default();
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

    fn extras(&self, instruction: &Instruction) -> Extras {
        let all = || {
            self.function.instructions[self.function.blocks[self.block.index].instructions.clone()]
                .iter()
        };
        let has_xcnt_wait = || all().any(|each| each.mnemonic() == "s_wait_xcnt");
        let scalar_loads = || all().filter(|each| each.is(Flags::SMEM));
        let has_clash = || {
            let mut sources =
                scalar_loads().flat_map(Instruction::accesses).filter(|(_, access)| access.reads());
            sources.any(|(source, _)| scalar_loads().any(|load| load.writes(source)))
        };
        Extras {
            drains_xcnt: drains_xcnt(instruction),
            waits_for_xcnt: instruction.is(Flags::VM_CNT)
                && Traffic::of(instruction) == Traffic::Fence
                && has_xcnt_wait(),
            changes_exec: instruction.writes(Register::EXEC),
            is_clashing_smem: instruction.is(Flags::SMEM) && has_clash(),
            sets_mode: instruction.mnemonic().starts_with("s_setreg"),
            leaves_msb: None,
            waits: SCHEME.waits(instruction),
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
                        if how.intersects(Uses::VECTOR_WRITES) {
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

    /// Follows the old waits. What they had completed before a store, fence or the end stays so, and
    /// what is no plain load also before a load.
    fn keep_completions(&self, steps: &mut [Step]) -> Vec<(u32, u32)> {
        let mut ties = Vec::new();
        let streams = || {
            Stream::ALL
                .into_iter()
                .filter(|stream| !matches!(stream.counter(), None | Some(Counter::VaVdst)))
        };
        let mut queues: [Vec<usize>; Stream::ALL.len()] = Default::default();
        let mut issued = [0; Stream::ALL.len()];
        // The least age on entry that a wait has retired.
        let mut retired_from = [i32::MAX; Stream::ALL.len()];
        let is_busy = Stream::ALL.map(|stream| {
            let counter = stream.counter().filter(|_| stream.is_completion());
            counter.is_some_and(|counter| {
                edges::may_be_busy(self.function, self.block.index, self.entrance, counter)
            })
        });
        let mut completed: Vec<(usize, Stream)> = Vec::new();
        let old = &self.function.instructions
            [self.function.blocks[self.block.index].instructions.clone()];
        let mut next = 0;

        for (index, node) in self.block.nodes.iter().enumerate() {
            let passed = old[std::mem::replace(&mut next, node.offset)..node.offset].iter();
            for (counter, count) in passed.flat_map(|each| SCHEME.waits(each)) {
                for &stream in
                    Stream::of(counter).iter().filter(|stream| stream.is_in_order() || count == 0)
                {
                    let queue = &mut queues[stream as usize];
                    let done = queue.drain(..queue.len().saturating_sub(count.into()));
                    completed.extend(done.map(|owner| (owner, stream)));
                    let from = &mut retired_from[stream as usize];
                    *from = (*from).min(i32::from(count) - issued[stream as usize]).max(0);
                }
            }
            let traffic = self.instruction(index).map_or(Traffic::None, Traffic::of);
            let is_last = index + 1 == steps.len();
            let is_load = matches!(traffic, Traffic::Load(_)) && !node.is_pinned;
            if node.is_pinned || traffic != Traffic::None {
                let is_plain = |owner: usize| {
                    matches!(self.instruction(owner).map(Traffic::of), Some(Traffic::Load(_)))
                };
                let concerns = |&(owner, stream): &(usize, Stream)| {
                    (stream.is_completion() || is_last) && !(is_load && is_plain(owner))
                };
                let needs: Vec<Need> = completed
                    .iter()
                    .filter(|each| concerns(each))
                    .filter_map(|&(owner, stream)| steps[owner].need(stream, stream.capacity()))
                    .collect();
                steps[index].needs.extend(needs);
                ties.extend(
                    completed
                        .iter()
                        .filter(|each| concerns(each))
                        .map(|each| (each.0 as u32, index as u32)),
                );
                // All that is no plain load keeps its order, so later stores need not ask again. Later
                // loads must, unless they cannot cross this.
                let is_crossed = matches!(traffic, Traffic::Store(_)) && !node.is_pinned;
                completed
                    .retain(|each| is_load || !concerns(each) || (is_crossed && !is_plain(each.0)));
                for stream in streams().filter(|&stream| {
                    is_busy[stream as usize] && retired_from[stream as usize] < stream.capacity()
                }) {
                    let (age, enough) = (retired_from[stream as usize], stream.capacity());
                    steps[index].inherited_needs.push(InheritedNeed { stream, age, enough });
                }
            }
            for &(stream, _) in steps[index]
                .streams
                .iter()
                .filter(|entry| streams().any(|stream| stream == entry.0))
            {
                queues[stream as usize].push(index);
                issued[stream as usize] += 1;
            }
        }

        // Later waits count on the ages of what is left.
        let left = streams().filter(|stream| stream.is_in_order()).flat_map(|stream| {
            queues[stream as usize]
                .iter()
                .rev()
                .zip(0..)
                .map(move |(&owner, age)| (owner, stream, stream.capacity().min(age)))
        });
        let needs: Vec<Need> =
            left.filter_map(|(owner, stream, age)| steps[owner].need(stream, age)).collect();
        let retired = self.inherited.iter().filter(|(guard, age)| {
            streams().any(|stream| stream == guard.stream)
                && *age >= retired_from[guard.stream as usize]
        });
        if let Some(last) = steps.last_mut() {
            last.needs.extend(needs);
            last.inherited_needs.extend(
                retired.map(|&(Guard { stream, enough, .. }, age)| InheritedNeed {
                    stream,
                    age,
                    enough,
                }),
            );
        }
        ties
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

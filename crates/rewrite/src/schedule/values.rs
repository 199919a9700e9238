//! The values that a block keeps in VGPRs, and which of them could be in others.

use std::ops::Range;

use gfxlens_analysis::liveness::{Liveness, Needed};
use gfxlens_isa::{File, Flags, Register};
use gfxlens_machine::{Described, Kinds, LanesRead, Overwrite, selected_dwords};

use super::block::{Block, Node};

/// The places of a value that was there before the nodes, and of one that is needed behind them.
pub(super) const START: u32 = 0;
pub(super) const END: u32 = u32::MAX;

/// What one VGPR holds from a write to the last read. A node reads at an odd place and writes at the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub vgpr: u16,
    pub start: u32,
    pub end: u32,
    /// The nodes that write it and that use it last.
    pub writer: Option<usize>,
    pub last_user: Option<usize>,
    /// The first node behind the writer that uses it.
    pub first_user: Option<usize>,
}

/// Values that an operand names together, and so on from each of those. They can only move as one.
#[derive(Clone, Debug, Default)]
pub(super) struct Group {
    pub values: Vec<usize>,
    /// Each as its node, and its place among the operands of that.
    pub operands: Vec<(usize, usize)>,
    /// The VGPRs that its operands name.
    pub vgprs: Range<u16>,
    /// All must stay below this. It is 0 if they must stay where they are.
    pub limit: u16,
    pub has_tuple: bool,
}

pub(super) struct Values {
    pub all: Vec<Value>,
    pub groups: Vec<Group>,
}

/// The longest run of nodes under one EXEC.
fn region(nodes: &[Node]) -> Range<usize> {
    let writes_exec =
        |node: &Node| node.described().is_some_and(|it| it.instruction.writes(Register::EXEC));
    let limits = (0..nodes.len()).filter(|&at| writes_exec(&nodes[at])).chain([nodes.len()]);
    let runs = limits.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end));
    runs.max_by_key(ExactSizeIterator::len).unwrap_or_default()
}

struct Builder {
    all: Vec<Value>,
    /// For each value, another one of its group, or itself.
    parents: Vec<usize>,
    /// For each VGPR, the value that it holds.
    current: Vec<Option<usize>>,
    /// Each operand with one of its values, and the limit that it sets.
    operands: Vec<((usize, usize), Register, usize, u16)>,
}

impl Values {
    /// Those in the longest run of `block` under one EXEC.
    pub fn of(block: &Block, liveness: &Liveness<'_>, instructions: usize) -> Self {
        let region = region(&block.nodes);
        let done = block.nodes.get(region.end).map_or(instructions, |node| node.offset);
        let Needed { active, parked } = liveness.needed(block.index, done);
        let mut builder = Builder {
            all: Vec::new(),
            parents: Vec::new(),
            current: Vec::new(),
            operands: Vec::new(),
        };
        let vgprs =
            |registers: Vec<Register>| registers.into_iter().filter(|it| it.file == File::Vgpr);
        // The lanes that are parked keep their values, whatever the active ones write.
        for register in vgprs(parked) {
            let value = builder.held_in(register.first);
            builder.all[value].end = END;
        }
        let parked = builder.all.len();
        for (at, node) in block.nodes.iter().enumerate().take(region.end).skip(region.start) {
            node.described().inspect(|&each| builder.add(at, each, node.is_pinned, parked));
        }
        for register in vgprs(active) {
            let value = builder.held_in(register.first);
            builder.all[value].end = END;
        }
        builder.finish()
    }
}

impl Builder {
    fn create(&mut self, vgpr: u16, start: u32, writer: Option<usize>) -> usize {
        let value = self.all.len();
        self.all.push(Value {
            vgpr,
            start,
            end: start,
            writer,
            last_user: writer,
            first_user: None,
        });
        self.parents.push(value);
        self.current.resize(self.current.len().max(usize::from(vgpr) + 1), None);
        self.current[usize::from(vgpr)] = Some(value);
        value
    }

    fn held_in(&mut self, vgpr: u16) -> usize {
        let current = self.current.get(usize::from(vgpr)).copied().flatten();
        current.unwrap_or_else(|| self.create(vgpr, START, None))
    }

    fn root(&mut self, mut value: usize) -> usize {
        while self.parents[value] != value {
            self.parents[value] = self.parents[self.parents[value]];
            value = self.parents[value];
        }
        value
    }

    /// The first `parked` values are never written over.
    fn add(&mut self, at: usize, described: Described<'_>, is_pinned: bool, parked: usize) {
        let (instruction, read_place) = (described.instruction, 2 * at as u32 + 1);
        let operands = || {
            let all = instruction.operands.iter().enumerate();
            all.filter_map(|(place, it)| {
                Some((place, it, it.register().filter(|it| it.file == File::Vgpr)?))
            })
        };
        let writes_early = instruction.is(Flags::EARLY | Flags::MATRIX);
        // These would make a write wait for their own reads.
        let keeps_apart = writes_early || described.kinds.intersects(Kinds::MEMORY | Kinds::TRANS);
        let is_source =
            |vgpr| operands().any(|it| !it.1.access.writes() && it.2.numbers().contains(&vgpr));
        let sources = operands().filter(|it| !it.1.access.writes());
        for (place, operand, register) in
            sources.chain(operands().filter(|it| it.1.access.writes()))
        {
            let is_replaced = !operand.access.reads()
                && described.overwrite(register, operand.access) == Overwrite::Whole;
            let mut first = None;
            for vgpr in selected_dwords(instruction, operand, register).numbers() {
                let is_parked = self
                    .current
                    .get(usize::from(vgpr))
                    .copied()
                    .flatten()
                    .is_some_and(|it| it < parked);
                let value = if is_replaced && !is_parked && !(writes_early && is_source(vgpr)) {
                    let is_apart = keeps_apart && !is_source(vgpr);
                    self.create(vgpr, read_place + u32::from(!is_apart), Some(at))
                } else {
                    self.held_in(vgpr)
                };
                let own = &mut self.all[value];
                own.end = own.end.max(read_place + u32::from(operand.access.writes()));
                own.last_user = Some(at);
                own.first_user =
                    own.first_user.or(own.last_user.filter(|_| own.writer != Some(at)));
                let root = self.root(*first.get_or_insert(value));
                let other = self.root(value);
                self.parents[other] = root;
            }
            // An instruction that sees inactive lanes would find other leftovers in another register.
            let stays =
                is_pinned || instruction.is_symbolic() || described.lanes_read() == LanesRead::Any;
            let limit = if stays { 0 } else { instruction.nameable_vgprs(operand) };
            self.operands.extend(first.map(|value| ((at, place), register, value, limit)));
        }
    }

    fn finish(mut self) -> Values {
        let mut groups = vec![Group { limit: u16::MAX, ..Group::default() }; self.all.len()];
        for value in 0..self.all.len() {
            let (Value { start, end, .. }, root) = (self.all[value], self.root(value));
            groups[root].values.push(value);
            if start == START || end == END {
                groups[root].limit = 0;
            }
        }
        for (operand, register, value, limit) in std::mem::take(&mut self.operands) {
            let (group, named) = (&mut groups[self.root(value)], register.numbers());
            let known = if group.operands.is_empty() { &named } else { &group.vgprs };
            group.vgprs = known.start.min(named.start)..known.end.max(named.end);
            group.operands.push(operand);
            group.limit = group.limit.min(limit);
            group.has_tuple |= register.count > 1;
        }
        groups.retain(|group| !group.values.is_empty());
        Values { all: self.all, groups }
    }
}

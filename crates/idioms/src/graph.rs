//! A function as a graph of 32-bit values, in static single assignment form.
//!
//! A copy makes no value, and equal constants are one. The graph follows the control flow of the wave, not
//! its lanes: a write replaces a register although inactive lanes keep theirs.

use std::ops::{Index, Range};

use foldhash::HashSet;
use gfxlens_isa::{BlockId, File, Function, Half, IdVec, InstId, Instruction, Name};
use gfxlens_machine::{Computation, MemoryAccess, Op};
use smallvec::SmallVec;

/// No walk visits more nodes than this, so that a search stays linear in the size of the function.
const MAX_WALK_NODES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Constant(u32),
    /// This register at the function's entry.
    Entry(File, u16),
    /// The base of LDS or of scratch in the flat address space.
    Aperture,
    /// EXEC, or what only the linker knows.
    Unknown,
    Result(NodeId),
}

/// A dword that a node reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub value: ValueId,
    /// For arithmetic, `Src0` to `Src2` in the order of the [`Computation`]. [`KEPT`] is the old value of a
    /// register that is written in part.
    pub name: Name,
    /// The part of the value that is read.
    pub first_bit: u8,
    pub bits: u8,
}

pub(crate) const KEPT: Name = Name::Other;

impl Source {
    pub fn whole(value: ValueId, name: Name) -> Self {
        Self { value, name, first_bit: 0, bits: 32 }
    }
}

/// Where paths with different values meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phi {
    Branches,
    /// One value comes round a loop.
    Loop,
}

/// An operation: an instruction, a half of a pair, or a phi.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// `Opaque` for a phi.
    pub computes: Computation,
    pub phi: Option<Phi>,
    /// For a phi, the first instruction of its block.
    pub at: InstId,
    pub sources: SmallVec<[Source; 3]>,
    /// The numbers of its values: those of its destination, then any carry.
    pub results: Range<u32>,
    /// The part of its destination that it writes.
    pub half: Half,
}

impl Node {
    /// The lowest dword of an operand.
    pub fn source(&self, name: Name) -> Option<Source> {
        self.sources.iter().find(|source| source.name == name).copied()
    }

    pub fn value(&self, name: Name) -> Option<ValueId> {
        self.source(name).map(|source| source.value)
    }

    /// Each dword of an operand.
    pub fn dwords(&self, name: Name) -> impl Iterator<Item = ValueId> + Clone {
        self.sources.iter().filter(move |source| source.name == name).map(|source| source.value)
    }

    /// All that it computes with.
    pub fn inputs(&self) -> impl Iterator<Item = ValueId> + Clone {
        self.sources.iter().filter(|source| source.name != KEPT).map(|source| source.value)
    }

    /// Its first two operands in both orders, for an operation that commutes.
    pub fn either_way(&self) -> impl Iterator<Item = (Source, Source)> + use<> {
        let pair = self.source(Name::Src0).zip(self.source(Name::Src1));
        pair.into_iter().flat_map(|(a, b)| [(a, b), (b, a)])
    }

    pub fn outputs(&self) -> impl Iterator<Item = ValueId> + use<> {
        self.results.clone().map(ValueId)
    }
}

pub(crate) struct Graph<'a> {
    pub function: &'a Function,
    /// Those of a block stand together, in the order of the code.
    pub nodes: Vec<Node>,
    pub origins: Vec<Origin>,
    /// The users of value `n` are `users[first_users[n]..first_users[n + 1]]`.
    pub first_users: Vec<u32>,
    pub users: Vec<NodeId>,
    /// The nodes that are no phi, by the number of their computation.
    pub by_computation: Vec<Vec<NodeId>>,
    /// The numbers of each block's nodes, without its phis.
    pub by_block: IdVec<BlockId, Range<u32>>,
}

impl Index<NodeId> for Graph<'_> {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl Graph<'_> {
    /// The first two values of each graph.
    pub const UNKNOWN: ValueId = ValueId(0);
    pub const APERTURE: ValueId = ValueId(1);

    pub fn all(&self, computes: Computation) -> impl Iterator<Item = NodeId> {
        self.by_computation.get(computes as usize).into_iter().flatten().copied()
    }

    /// Each load, store and plain atomic.
    pub fn accesses(&self) -> impl Iterator<Item = (NodeId, MemoryAccess)> {
        self.all(Computation::Opaque).filter_map(|node| Some((node, self.access(node)?)))
    }

    pub fn access(&self, node: NodeId) -> Option<MemoryAccess> {
        Op::of(self.instruction(node)).memory().filter(|_| self[node].phi.is_none())
    }

    pub fn instruction(&self, node: NodeId) -> &Instruction {
        &self.function.instructions[self[node].at]
    }

    pub fn origin(&self, value: ValueId) -> Origin {
        self.origins[value.index()]
    }

    pub fn constant(&self, value: ValueId) -> Option<u32> {
        match self.origin(value) {
            Origin::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn constant_at(&self, node: NodeId, name: Name) -> Option<u32> {
        self.constant(self[node].value(name)?)
    }

    /// Whether a source of `node` is one of `constants`.
    pub fn has_constant(&self, node: NodeId, constants: &[u32]) -> bool {
        self[node].inputs().filter_map(|value| self.constant(value)).any(|c| constants.contains(&c))
    }

    /// If `node` combines one of the f32 `constants` of either sign with a value: that value.
    pub fn beside_float(&self, node: NodeId, constants: &[u32]) -> Option<ValueId> {
        let is_meant = |bits: u32| constants.iter().any(|constant| (constant ^ bits) << 1 == 0);
        let mut pairs = self[node].either_way();
        pairs.find(|(a, _)| self.constant(a.value).is_some_and(is_meant)).map(|(_, b)| b.value)
    }

    pub fn maker(&self, value: ValueId) -> Option<NodeId> {
        match self.origin(value) {
            Origin::Result(node) => Some(node),
            _ => None,
        }
    }

    /// The node that makes `value`, if it is a `computes`.
    pub fn made_by(&self, value: ValueId, computes: Computation) -> Option<NodeId> {
        self.maker(value).filter(|&node| self[node].computes == computes)
    }

    /// A constant has none.
    pub fn users_of(&self, value: ValueId) -> impl Iterator<Item = NodeId> + Clone {
        let [first, end] = [0, 1].map(|next| self.first_users[value.index() + next] as usize);
        self.users[first..end].iter().copied()
    }

    /// Those that read any result of `node`.
    pub fn users(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self[node].outputs().flat_map(|value| self.users_of(value))
    }

    pub fn users_that(&self, node: NodeId, computes: Computation) -> impl Iterator<Item = NodeId> {
        self.users(node).filter(move |&user| self[user].computes == computes)
    }

    /// `start` and the nodes that `enters` admits on the way back from it, the nearest first.
    pub fn ancestors(&self, start: NodeId, enters: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        self.walk(start, enters, |node| self[node].inputs().filter_map(|value| self.maker(value)))
    }

    /// The same on the way forward.
    pub fn descendants(&self, start: NodeId, enters: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        self.walk(start, enters, |node| self.users(node))
    }

    fn walk<Next: Iterator<Item = NodeId>>(
        &self,
        start: NodeId,
        enters: impl Fn(&Node) -> bool,
        next: impl Fn(NodeId) -> Next,
    ) -> Vec<NodeId> {
        let (mut nodes, mut seen, mut done) = (vec![start], HashSet::from_iter([start]), 0);
        while let Some(&node) = nodes.get(done) {
            let new = next(node).filter(|&next| enters(&self[next]) && seen.insert(next));
            nodes.extend(new.take(MAX_WALK_NODES - nodes.len()));
            done += 1;
        }
        nodes
    }

    /// Those of the innermost loop around `inside`, if that has no loops inside and at most `most` nodes.
    pub fn nodes_of_loop(&self, inside: NodeId, most: usize) -> Option<Vec<NodeId>> {
        let function = self.function;
        let index = function
            .loop_of(self[inside].at)
            .filter(|&index| function.loops[index].nest.len() == 1)?;
        let mut blocks = vec![function.loops[index].header];
        let (mut nodes, mut done) = (Vec::new(), 0);
        while let Some(&block) = blocks.get(done) {
            nodes.extend(self.by_block[block].clone().map(NodeId));
            if nodes.len().max(blocks.len()) > most {
                return None;
            }
            for &next in &function.blocks[block].successors {
                if function.is_in_loop(next, index) && !blocks.contains(&next) {
                    blocks.push(next);
                }
            }
            done += 1;
        }
        Some(nodes)
    }

    /// Whether the walk that gave `nodes` came to its end.
    pub fn is_whole(nodes: &[NodeId]) -> bool {
        nodes.len() < MAX_WALK_NODES
    }
}

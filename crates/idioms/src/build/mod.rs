//! Builds the graph in one pass over the blocks, each before its successors.
//!
//! A loop's header gets a phi for each register that the loop writes. Those that turn out to have one value,
//! or no user, are dropped at the end.

mod instruction;
mod registers;

use std::ops::Range;

use foldhash::HashMap;
use gfxlens_isa::{BlockId, Function, Half, IdVec, InstId, Name};
use gfxlens_machine::Computation;
use smallvec::SmallVec;

use crate::graph::{Graph, Node, NodeId, Origin, Phi, Source, ValueId};
use registers::Slots;

/// A phi that has one value can leave another with one. Longer chains than this stay as they are.
const MAX_PHI_ROUNDS: usize = 8;

struct Builder<'a> {
    function: &'a Function,
    slots: Slots,
    nodes: Vec<Node>,
    origins: Vec<Origin>,
    constants: HashMap<u32, ValueId>,
    /// For each slot, its value at the instruction in hand.
    state: Vec<ValueId>,
}

pub(crate) fn graph(function: &Function) -> Graph<'_> {
    let slots = Slots::new(function);
    let origins = vec![Origin::Unknown, Origin::Aperture];
    let (nodes, constants, state) = Default::default();
    let mut builder = Builder { function, slots, nodes, origins, constants, state };
    let by_block = builder.visit_blocks();
    builder.drop_trivial_phis();
    builder.finish(by_block)
}

impl<'a> Builder<'a> {
    fn value(&mut self, origin: Origin) -> ValueId {
        self.origins.push(origin);
        ValueId(self.origins.len() as u32 - 1)
    }

    fn constant(&mut self, bits: u32) -> ValueId {
        let next = ValueId(self.origins.len() as u32);
        let value = *self.constants.entry(bits).or_insert(next);
        if value == next { self.value(Origin::Constant(bits)) } else { value }
    }

    /// Adds a node without results, which [`Self::result`] then gives it.
    fn node(
        &mut self,
        computes: Computation,
        at: InstId,
        sources: SmallVec<[Source; 3]>,
    ) -> NodeId {
        let results = self.origins.len() as u32..self.origins.len() as u32;
        self.nodes.push(Node { computes, phi: None, at, sources, results, half: Half::Both });
        NodeId(self.nodes.len() as u32 - 1)
    }

    fn result(&mut self, node: NodeId) -> ValueId {
        self.nodes[node.index()].results.end += 1;
        self.value(Origin::Result(node))
    }

    fn phi(&mut self, phi: Phi, block: BlockId, first: ValueId) -> (NodeId, ValueId) {
        let at = self.function.blocks[block].instructions.start;
        let node = self.node(Computation::Opaque, at, SmallVec::new());
        self.nodes[node.index()].phi = Some(phi);
        self.add_to_phi(node, first);
        (node, self.result(node))
    }

    fn add_to_phi(&mut self, phi: NodeId, value: ValueId) {
        self.nodes[phi.index()].sources.push(Source::whole(value, Name::Src0));
    }

    /// Returns the nodes of each block.
    fn visit_blocks(&mut self) -> IdVec<BlockId, Range<u32>> {
        let function = self.function;
        let (ranks, written) = (function.ranks(), self.slots.written_in_loops(function));
        let mut waiting: IdVec<BlockId, Option<Vec<ValueId>>> =
            IdVec::filled(None, function.blocks.len());
        let mut loop_phis: HashMap<BlockId, Vec<(usize, NodeId)>> = HashMap::default();
        let at_entry: Vec<_> = self.slots.registers().collect();
        let at_entry: Vec<_> =
            at_entry.into_iter().map(|(file, n)| self.value(Origin::Entry(file, n))).collect();

        let mut by_block = IdVec::filled(0..0, function.blocks.len());
        for &id in &function.order {
            let block = &function.blocks[id];
            self.state = waiting[id].take().unwrap_or_else(|| at_entry.clone());
            let latches = || block.predecessors.iter().filter(|&&from| ranks[from] >= ranks[id]);
            if latches().next().is_some() {
                let around = std::iter::successors(block.innermost_loop, |&index| {
                    function.loops[index].parent
                })
                .find(|&index| latches().all(|&from| function.is_in_loop(from, index)));
                for slot in 0..self.state.len() {
                    if around.is_none_or(|index| written[index][slot]) {
                        let (phi, value) = self.phi(Phi::Loop, id, self.state[slot]);
                        self.state[slot] = value;
                        loop_phis.entry(id).or_default().push((slot, phi));
                    }
                }
            }
            let first = self.nodes.len() as u32;
            block.instructions.clone().for_each(|at| self.visit(at));
            by_block[id] = first..self.nodes.len() as u32;
            for &next in &block.successors {
                if ranks[next] <= ranks[id] {
                    for &(slot, phi) in loop_phis.get(&next).into_iter().flatten() {
                        self.add_to_phi(phi, self.state[slot]);
                    }
                } else if let Some(state) = &mut waiting[next] {
                    self.merge(next, state);
                } else {
                    waiting[next] = Some(self.state.clone());
                }
            }
        }
        by_block
    }

    /// Adds the present state to that with which `block` will start.
    fn merge(&mut self, block: BlockId, state: &mut [ValueId]) {
        let start = self.function.blocks[block].instructions.start;
        for (slot, there) in state.iter_mut().enumerate() {
            let here = self.state[slot];
            if here != *there {
                // The block has not been visited, so what stands at its start is one of its phis.
                let phi = match self.origins[there.index()] {
                    Origin::Result(node) if self.nodes[node.index()].at == start => node,
                    _ => {
                        let (node, value) = self.phi(Phi::Branches, block, *there);
                        *there = value;
                        node
                    }
                };
                self.add_to_phi(phi, here);
            }
        }
    }

    fn drop_trivial_phis(&mut self) {
        let mut same_as: Vec<_> = (0..self.origins.len() as u32).map(ValueId).collect();
        let resolve = |same_as: &mut [ValueId], mut value: ValueId| {
            while same_as[value.index()] != value {
                let next = same_as[value.index()];
                same_as[value.index()] = same_as[next.index()];
                value = next;
            }
            value
        };
        let mut phis: Vec<_> = self.nodes.iter().filter(|node| node.phi.is_some()).collect();
        for _ in 0..MAX_PHI_ROUNDS {
            let before = phis.len();
            phis.retain(|phi| {
                let own = ValueId(phi.results.start);
                let mut others =
                    phi.inputs().map(|value| resolve(&mut same_as, value)).filter(|&v| v != own);
                let only = others.next().filter(|&first| others.all(|value| value == first));
                same_as[own.index()] = only.unwrap_or(own);
                only.is_none()
            });
            if phis.len() == before {
                break;
            }
        }
        for source in self.nodes.iter_mut().flat_map(|node| &mut node.sources) {
            source.value = resolve(&mut same_as, source.value);
        }
    }

    /// Indexes the users of each value, without the phis that nothing reads.
    fn finish(self, by_block: IdVec<BlockId, Range<u32>>) -> Graph<'a> {
        let Self { function, nodes, origins, .. } = self;
        let mut is_live: Vec<_> = nodes.iter().map(|node| node.phi.is_none()).collect();
        let mut open: Vec<_> = (0..nodes.len()).filter(|&index| is_live[index]).collect();
        let mut first_users = vec![0; origins.len() + 1];
        let is_variable = |value: &ValueId| !matches!(origins[value.index()], Origin::Constant(_));
        while let Some(index) = open.pop() {
            for value in nodes[index].sources.iter().map(|source| source.value).filter(is_variable)
            {
                first_users[value.index()] += 1;
                if let Origin::Result(maker) = origins[value.index()]
                    && !std::mem::replace(&mut is_live[maker.index()], true)
                {
                    open.push(maker.index());
                }
            }
        }
        // Each count becomes the end of its run, and then moves to the start as the run is filled.
        let mut total = 0;
        for count in &mut first_users {
            total += *count;
            *count = total;
        }
        let mut users = vec![NodeId(0); total as usize];
        for (index, node) in nodes.iter().enumerate().rev().filter(|&(index, _)| is_live[index]) {
            for value in node.sources.iter().map(|source| source.value).filter(is_variable) {
                first_users[value.index()] -= 1;
                users[first_users[value.index()] as usize] = NodeId(index as u32);
            }
        }
        let mut by_computation = vec![Vec::new(); Computation::Opaque as usize + 1];
        for (node, index) in nodes.iter().zip(0..).filter(|(node, _)| node.phi.is_none()) {
            by_computation[node.computes as usize].push(NodeId(index));
        }
        Graph { function, nodes, origins, first_users, users, by_computation, by_block }
    }
}

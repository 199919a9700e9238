//! The instructions that an idiom consists of: those that compute from its inputs and constants alone.

use gfxlens_machine::Computation;

use crate::graph::{Graph, NodeId, ValueId};
use crate::{Form, Match};

/// The most nodes that one step back may add.
const MAX_SLICE_NODES: usize = 24;

/// The users of one node that are looked at.
const MAX_USERS: usize = 64;

#[derive(Clone)]
pub(crate) struct Region<'a> {
    graph: &'a Graph<'a>,
    pub inputs: Vec<ValueId>,
    pub nodes: Vec<NodeId>,
}

impl<'a> Region<'a> {
    pub fn new(graph: &'a Graph<'a>, inputs: impl IntoIterator<Item = ValueId>) -> Self {
        Self { graph, inputs: inputs.into_iter().collect(), nodes: Vec::new() }
    }

    /// Whether `value` is a constant, an input or made here.
    pub fn has(&self, value: ValueId) -> bool {
        let graph = self.graph;
        let is_constant = |value| graph.constant(value).is_some();
        // `v_not_b32 v0, 63` is shorter than a move of -64.
        let makes_constant = |node: NodeId| {
            graph[node].computes == Computation::Other && graph[node].inputs().all(is_constant)
        };
        is_constant(value)
            || self.inputs.contains(&value)
            || graph
                .maker(value)
                .is_some_and(|node| self.nodes.contains(&node) || makes_constant(node))
    }

    /// Adds `node` and what it is computed from, if all of that is `allowed` and needs no other input.
    pub fn take_if(&mut self, node: NodeId, allowed: impl Fn(Computation) -> bool) -> bool {
        if self.nodes.contains(&node) {
            return true;
        }
        let (graph, first) = (self.graph, self.nodes.len());
        self.nodes.push(node);
        let mut done = first;
        while let Some(&next) = self.nodes.get(done) {
            for value in graph[next].inputs() {
                if self.has(value) {
                    continue;
                }
                let has_room = self.nodes.len() - first < MAX_SLICE_NODES;
                match graph.maker(value).filter(|&maker| has_room && allowed(graph[maker].computes))
                {
                    Some(maker) => self.nodes.push(maker),
                    None => {
                        self.nodes.truncate(first);
                        return false;
                    }
                }
            }
            done += 1;
        }
        true
    }

    /// The same with any arithmetic.
    pub fn take(&mut self, node: NodeId) -> bool {
        self.take_if(node, Computation::is_arithmetic)
    }

    /// Adds the `allowed` nodes that follow from `start`, the nearest first, until about `most` are new.
    pub fn spread(&mut self, start: NodeId, allowed: &[Computation], most: usize) {
        let (graph, end) = (self.graph, self.nodes.len() + most);
        let (mut open, mut done) = (vec![start], 0);
        while let Some(&node) = open.get(done) {
            for user in graph.users(node).take(MAX_USERS) {
                if self.nodes.len() < end
                    && allowed.contains(&graph[user].computes)
                    && !open.contains(&user)
                    && self.take_if(user, |computes| allowed.contains(&computes))
                {
                    open.push(user);
                }
            }
            done += 1;
        }
    }

    pub fn into_match(self, form: Form, anchor: NodeId) -> Match {
        Match { form, anchor, nodes: self.nodes }
    }
}

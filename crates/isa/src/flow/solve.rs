//! Data flow over all paths of a function, back edges included.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::function::Function;
use crate::id::{BlockId, IdVec};

/// The blocks whose input has changed, in an order that lets a data flow settle in few visits.
pub struct Worklist<'a> {
    order: &'a [BlockId],
    ranks: IdVec<BlockId, usize>,
    is_backward: bool,
    is_queued: IdVec<BlockId, bool>,
    /// By round and by place in the direction of the flow.
    queue: BinaryHeap<Reverse<(u32, usize)>>,
    current: (u32, usize),
}

impl<'a> Worklist<'a> {
    /// For a flow along the edges. It holds the entry.
    pub fn forward(function: &'a Function) -> Self {
        let mut list = Self::new(function, false);
        function.order.iter().take(1).for_each(|&entry| list.push(entry));
        list
    }

    /// For a flow against the edges. It holds every block.
    pub fn backward(function: &'a Function) -> Self {
        let mut list = Self::new(function, true);
        function.order.iter().rev().for_each(|&block| list.push(block));
        list
    }

    fn new(function: &'a Function, is_backward: bool) -> Self {
        Self {
            order: &function.order,
            ranks: function.ranks(),
            is_backward,
            is_queued: IdVec::filled(false, function.blocks.len()),
            queue: BinaryHeap::new(),
            current: (0, 0),
        }
    }

    /// From a rank to a place in the direction of the flow, and back.
    fn turned(&self, index: usize) -> usize {
        if self.is_backward { self.order.len() - 1 - index } else { index }
    }

    /// Asks for another visit of `block`.
    pub fn push(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.is_queued[block], true) {
            let ((round, current), place) = (self.current, self.turned(self.ranks[block]));
            // Forward, a back edge waits for the next round, or many of them would each restart the loop.
            // Backward, a loop settles before the code above it is looked at.
            let waits = !self.is_backward && place <= current;
            self.queue.push(Reverse((round + u32::from(waits), place)));
        }
    }

    /// The next block to visit.
    pub fn pop(&mut self) -> Option<BlockId> {
        self.current = self.queue.pop()?.0;
        let block = self.order[self.turned(self.current.1)];
        self.is_queued[block] = false;
        Some(block)
    }
}

impl Function {
    /// The state at each block's entry, if it is `start` at the function's. Code without loops is visited
    /// once.
    ///
    /// `pass` takes a state from a block's entry to its end. `join` adds its second state to its first, and
    /// says whether that changed anything. States must have a bounded size and only grow.
    pub fn solve_forward<State: Clone>(
        &self,
        start: State,
        mut pass: impl FnMut(BlockId, &mut State),
        mut join: impl FnMut(&mut State, &State) -> bool,
    ) -> IdVec<BlockId, State> {
        let mut at_entry: IdVec<BlockId, Option<State>> = IdVec::filled(None, self.blocks.len());
        at_entry.iter_mut().take(1).for_each(|first| *first = Some(start.clone()));
        let mut worklist = Worklist::forward(self);
        while let Some(block) = worklist.pop() {
            let Some(mut state) = at_entry[block].clone() else { continue };
            pass(block, &mut state);
            for &next in &self.blocks[block].successors {
                let has_changed = match &mut at_entry[next] {
                    Some(known) => join(known, &state),
                    unreached => unreached.replace(state.clone()).is_none(),
                };
                if has_changed {
                    worklist.push(next);
                }
            }
        }
        debug_assert!(at_entry.iter().all(Option::is_some), "a function holds no dead code");
        at_entry.into_iter().map(|state| state.unwrap_or_else(|| start.clone())).collect()
    }
}

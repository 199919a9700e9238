//! The modelled time of an order, under each way of counting and each set of memory constants.

use gfxlens_analysis::timeline::{Body, Counting, Item, Simulator};
use gfxlens_isa::Instruction;
use gfxlens_machine::Machine;
use gfxlens_machine::timing::Memory;

use super::fit::Fitter;
use super::plan::Plan;
use super::timing::{Cycles, MODES};

/// A loop with one block to reorder.
pub(super) struct Model {
    pub plan: Plan,
    /// By [`Counting`]: the block's instructions, then the rest of the way round the loop.
    bodies: [Body; 2],
    rest: Vec<Item>,
    pub memory: Memory,
}

/// A wave somewhere in the block, in the first `N` modes.
#[derive(Clone)]
pub(super) struct Cursor<const N: usize> {
    pub fitter: Fitter,
    pub simulators: [Simulator; N],
}

impl Model {
    pub fn new(
        plan: Plan,
        machine: &Machine,
        own: &[&Instruction],
        rest: &[&Instruction],
    ) -> Option<Self> {
        let all = [own, rest].concat();
        let body = |counting| Body::new(machine, &all, counting).ok().flatten();
        Some(Self {
            plan,
            bodies: [body(Counting::Isa)?, body(Counting::Simulator)?],
            rest: (own.len()..all.len()).map(|at| Item::Fixed(at as u32)).collect(),
            memory: machine.timing?.memory,
        })
    }

    pub fn body(&self, mode: usize) -> &Body {
        &self.bodies[usize::from(MODES[mode].0 == Counting::Simulator)]
    }

    pub fn simulator(&self, mode: usize) -> Simulator {
        Simulator::new(
            self.body(mode),
            if MODES[mode].1 { self.memory.fast() } else { self.memory },
        )
    }

    pub fn rest(&self) -> &[Item] {
        &self.rest
    }

    /// Appends the items of `count` nodes from the place `start` on, round the loop if need be.
    pub fn fit(
        &self,
        fitter: &mut Fitter,
        order: &[u32],
        start: usize,
        count: usize,
        items: &mut Vec<Item>,
    ) {
        let mut at = start % order.len();
        for _ in 0..count {
            fitter.place(&self.plan.steps[order[at] as usize], items);
            at += 1;
            if at == order.len() {
                at = 0;
                items.extend(&self.rest);
                fitter.restart(&self.plan);
            }
        }
    }

    pub fn advance<const N: usize>(
        &self,
        cursor: &mut Cursor<N>,
        order: &[u32],
        start: usize,
        count: usize,
    ) {
        let mut items = Vec::new();
        self.fit(&mut cursor.fitter, order, start, count, &mut items);
        for (mode, simulator) in cursor.simulators.iter_mut().enumerate() {
            simulator.play(self.body(mode), &items, |_| {});
        }
    }

    /// At the start of the block, after one iteration of `order`.
    pub fn warm<const N: usize>(&self, order: &[u32]) -> Cursor<N> {
        let mut cursor = Cursor {
            fitter: Fitter::new(&self.plan),
            simulators: std::array::from_fn(|mode| self.simulator(mode)),
        };
        self.advance(&mut cursor, order, 0, order.len());
        cursor
    }

    /// Of the second iteration, as the simulator has it; by the ISA's counters, the mean with the third.
    pub fn cycles(&self, order: &[u32]) -> Cycles {
        let mut cursor: Cursor<{ MODES.len() }> = self.warm(order);
        let [first, second, third] = [0, order.len(), order.len()].map(|count| {
            self.advance(&mut cursor, order, 0, count);
            cursor.simulators.each_ref().map(Simulator::now)
        });
        Cycles(std::array::from_fn(|mode| match MODES[mode].0 {
            Counting::Simulator => second[mode] - first[mode],
            Counting::Isa => (third[mode] - first[mode]).div_ceil(2),
        }))
    }
}

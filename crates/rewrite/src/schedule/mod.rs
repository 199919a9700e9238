//! A faster order for the instructions of a gfx1250 loop.
//!
//! One block is reordered at a time, and no register is renamed. Its nops, waits and hints are dropped
//! and made anew. This module only proposes: [`driver`] reads the new text afresh, and accepts it if it
//! verifies and the timeline finds it faster.

mod block;
mod completions;
mod cost;
mod driver;
mod edges;
mod fit;
mod followed;
mod graph;
mod list;
mod plan;
mod reach;
mod render;
mod search;

use fastrand::Rng;
use gfxlens_analysis::Code;
use gfxlens_analysis::check::{self, Entrance};
use gfxlens_analysis::timeline::{Counting, Path};
use gfxlens_isa::{Function, Instruction, Reader};

use crate::Edit;
use block::Block;
use cost::Model;
pub use driver::{Listing, LoopOutcome, Options, Outcome, schedule};
use followed::Followed;
use graph::Graph;
use plan::Planner;

/// The ways to time a loop: how to count, and whether memory is fast.
const MODES: [(Counting, bool); 4] = [
    (Counting::Simulator, false),
    (Counting::Isa, false),
    (Counting::Isa, true),
    (Counting::Simulator, true),
];

/// What the first of those count for in the search.
const WEIGHTS: [f64; 3] = [1.0, 0.7, 0.3];

/// What may move, besides ALU work between two barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Freedom {
    /// Plain loads, past each other and past stores to the other kind of memory.
    pub moves_loads: bool,
    /// Plain loads, past a wait for 0, which may be the acquire of an earlier load.
    pub passes_acquires: bool,
    /// ALU work, across barriers.
    pub crosses_barriers: bool,
}

/// The modelled cycles of an iteration, in each mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles([u64; MODES.len()]);

impl Cycles {
    /// In one mode.
    pub fn under(self, counting: Counting, is_fast: bool) -> u64 {
        MODES
            .iter()
            .zip(self.0)
            .find(|(mode, _)| **mode == (counting, is_fast))
            .map_or(0, |(_, cycles)| cycles)
    }

    /// Whether it is faster by the defaults, and no slower in any mode.
    fn beats(self, old: Self) -> bool {
        self.under(Counting::Isa, false) < old.under(Counting::Isa, false)
            && self.0.iter().zip(old.0).all(|(&new, old)| new <= old)
    }

    /// Lower is better. An order that would not be accepted comes after all that would.
    fn score(self, old: Self) -> f64 {
        let ratio = |(mode, weight): (usize, &f64)| {
            weight * self.0[mode] as f64 / old.0[mode].max(1) as f64
        };
        WEIGHTS.iter().enumerate().map(ratio).sum::<f64>()
            + if self.beats(old) { 0.0 } else { 10.0 }
    }
}

/// A function in its listing.
struct Subject<'a> {
    reader: &'a Reader<'a>,
    function: &'a Function,
    entrance: Entrance,
    /// Strict, and for the silicon that the function is safe on.
    checks: check::Options,
}

/// One list schedule is tried for this many steps of the effort, times the nodes.
const STEPS_PER_LISTED_NODE: u64 = 2;
const MAX_LIST_SCHEDULES: u64 = 64;

impl Subject<'_> {
    /// New texts for a block of `path`, the likeliest to be accepted first.
    fn propose(&self, path: &Path, block: &Block, old: Cycles, options: Options<'_>) -> Vec<Edit> {
        let Options { freedom, steps, .. } = options;
        let (function, entrance) = (self.function, self.entrance);
        let code = &Code::new(function, self.checks.machine());
        let followed = Followed { code, modes: self.checks.modes(function, entrance) };
        let inherited = edges::inherited(block.index, entrance, &self.checks, followed);
        let plan = Planner { code, block, entrance, followed, inherited, freedom }.plan();

        let own: Vec<&Instruction> = block
            .nodes
            .iter()
            .filter_map(|node| node.instruction)
            .map(|at| &function.instructions[at])
            .collect();
        let place = path.blocks.iter().position(|&each| each == block.index).unwrap_or(0);
        let others = path.blocks[place + 1..].iter().chain(&path.blocks[..place]);
        let rest: Vec<&Instruction> = others
            .flat_map(|&other| &function.instructions[function.blocks[other].instructions.clone()])
            .collect();
        let Some(model) = Model::new(plan, code.machine, &own, &rest) else { return Vec::new() };
        let graph = Graph::new(code, &block.nodes, &model.plan.ties, freedom);

        let count = block.nodes.len();
        let mut best: Vec<u32> = (0..count as u32).collect();
        let identity = best.clone();
        let (mut rng, mut score) = (Rng::with_seed(1), model.cycles(&best).score(old));
        for _ in 0..(steps / STEPS_PER_LISTED_NODE / count as u64).min(MAX_LIST_SCHEDULES) {
            let order = list::schedule(&model, &graph, &identity, &mut rng);
            let own = model.cycles(&order).score(old);
            if own < score {
                (score, best) = (own, order);
            }
        }
        let searched = search::Search::new(&model, &graph, old, best.clone()).run(options);
        let mut orders = vec![searched, best];
        orders.dedup();
        orders
            .iter()
            .map(|order| render::Renderer::new(code, block, &model, order).edit())
            .collect()
    }
}

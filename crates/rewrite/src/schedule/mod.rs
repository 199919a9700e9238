//! A faster order for the instructions of a gfx1250 loop.
//!
//! One block is reordered at a time. Its nops, waits and hints are dropped and made anew, and its short-lived
//! values may get other registers. The search only proposes: [`accept`] reads the new text afresh, and takes it if
//! it verifies and the timeline finds it faster.
//!
//! | File | Its job |
//! |---|---|
//! | `driver`, `accept` | Which loops are tried, and which proposals are taken |
//! | `block`, `surroundings`, `edges` | A block as nodes, and what the code around it brings and needs |
//! | `graph`, `plan`, `completions`, `followed` | Which orders are legal, and what each node must wait for |
//! | `fit`, `orders`, `cost`, `timing` | The fillers of an order, and its time |
//! | `propose`, `list`, `search` | The search |
//! | `values`, `rename`, `pairs` | Other registers, and VOPD pairs |
//! | `render`, `reach` | The new text, and whether its branches still reach |

mod accept;
mod block;
mod completions;
mod cost;
mod driver;
mod edges;
mod fit;
mod followed;
mod graph;
mod list;
mod orders;
mod pairs;
mod plan;
mod propose;
mod reach;
mod rename;
mod render;
mod search;
mod surroundings;
mod timing;
mod values;

use std::sync::atomic::{AtomicBool, Ordering};

use gfxlens_analysis::timeline::unit::Residents;

pub use driver::{Listing, LoopOutcome, Outcome, schedule};
pub use rename::VgprBudget;
pub use timing::Cycles;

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

/// The search in one function.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// The moves that are tried.
    pub steps: u64,
    /// What may move.
    pub freedom: Freedom,
    /// What a loop must gain by the defaults.
    pub min_gain_percent: f64,
    /// The VGPRs that values may be given. With `None`, registers and VOPD pairs stay as they are.
    pub vgprs: Option<VgprBudget>,
    /// The waves that share a compute unit. Where work crosses barriers, a loop may be no slower with these.
    pub residents: Residents,
    /// Once this is set, the search ends with what it has.
    pub stop: Option<&'a AtomicBool>,
}

impl Options<'_> {
    fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }
}

/// What was done to a block or a loop, besides moving ALU work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Whether a vector or LDS load has passed another.
    pub reorders_loads: bool,
    /// Those that have other registers, or come from splitting or forming a pair.
    pub rewritten_instructions: usize,
    /// Before and after.
    pub vopd_pairs: [usize; 2],
    /// The number behind the highest VGPR that it names.
    pub vgprs: u16,
}

impl Changes {
    fn add(&mut self, other: Self) {
        self.reorders_loads |= other.reorders_loads;
        self.rewritten_instructions += other.rewritten_instructions;
        self.vopd_pairs = [0, 1].map(|side| self.vopd_pairs[side] + other.vopd_pairs[side]);
        self.vgprs = self.vgprs.max(other.vgprs);
    }
}

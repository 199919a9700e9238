//! Which loops are timed, and along which of their blocks.

use gfxlens_isa::{Flow, Function};

/// The most instructions before a loop that are run to fill its queues.
const MAX_LEAD_IN_INSTRUCTIONS: usize = 2_000;

/// One way around a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    /// From the header to a block that branches back to it.
    pub blocks: Vec<usize>,
    /// The blocks of the loop, those off the path included.
    pub blocks_in_loop: usize,
    /// The loops inside it. The path passes through each at most once.
    pub inner_loops: usize,
}

impl Path {
    /// Its instructions, in the order in which they run.
    pub fn instructions(&self, function: &Function) -> Vec<usize> {
        self.blocks.iter().flat_map(|&block| function.blocks[block].instructions.clone()).collect()
    }

    /// The instructions that stand before its header.
    pub fn lead_in(&self, function: &Function) -> std::ops::Range<usize> {
        let end =
            self.blocks.first().map_or(0, |&header| function.blocks[header].instructions.start);
        end.saturating_sub(MAX_LEAD_IN_INSTRUCTIONS)..end
    }
}

/// Of two paths the greater is taken: most matrix instructions, then fewest calls, then longest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    matrix_instructions: usize,
    negated_calls: isize,
    instructions: usize,
}

impl Weight {
    fn of(function: &Function, block: usize) -> Self {
        let range = function.blocks[block].instructions.clone();
        let matrix =
            function.instructions[range.clone()].iter().filter(|each| each.opcode.is_matrix());
        let calls = function.flows[range.clone()].iter().filter(|&&flow| flow == Flow::Call);
        Self {
            matrix_instructions: matrix.count(),
            negated_calls: -calls.count().cast_signed(),
            instructions: range.len(),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            matrix_instructions: self.matrix_instructions + other.matrix_instructions,
            negated_calls: self.negated_calls + other.negated_calls,
            instructions: self.instructions + other.instructions,
        }
    }
}

/// The heaviest path of each innermost loop, and of each outer loop that has matrix instructions of
/// its own.
pub fn paths(function: &Function) -> Vec<Path> {
    let loops = &function.loops;
    if loops.is_empty() {
        return Vec::new();
    }
    let weights: Vec<Weight> =
        (0..function.blocks.len()).map(|b| Weight::of(function, b)).collect();
    let mut is_timed: Vec<bool> = loops.iter().map(|found| found.nest.len() == 1).collect();
    // For each loop its own blocks, with their ranks in reverse postorder.
    let mut own_blocks = vec![Vec::new(); loops.len()];
    for (rank, &block) in function.order.iter().enumerate() {
        if let Some(index) = function.blocks[block].innermost_loop {
            own_blocks[index].push((rank, block));
            is_timed[index] |= weights[block].matrix_instructions > 0;
        }
    }

    // For each block, the heaviest way to it from the header: its weight and the block before.
    let mut heaviest: Vec<Option<(Weight, Option<usize>)>> = vec![None; function.blocks.len()];
    let timed =
        loops.iter().zip(is_timed).filter_map(|(found, is_timed)| is_timed.then_some(found));
    let path = |found: &gfxlens_isa::Loop| {
        let mut blocks = own_blocks[found.nest.clone()].concat();
        blocks.sort_unstable();
        for &(_, block) in &blocks {
            // Blocks outside the loop and those behind a back edge have no entry yet.
            let ways = function.blocks[block].predecessors.iter();
            let best = ways.filter_map(|&before| Some((heaviest[before]?.0, Some(before)))).max();
            let (weight, before) = best.unwrap_or_default();
            heaviest[block] = Some((weight.plus(weights[block]), before));
        }
        let latch = found.latches.iter().copied().max_by_key(|&latch| heaviest[latch]);
        let mut path: Vec<usize> =
            std::iter::successors(latch, |&block| heaviest[block]?.1).collect();
        path.reverse();
        blocks.iter().for_each(|&(_, block)| heaviest[block] = None);
        Path { blocks: path, blocks_in_loop: blocks.len(), inner_loops: found.nest.len() - 1 }
    };
    timed.map(path).collect()
}

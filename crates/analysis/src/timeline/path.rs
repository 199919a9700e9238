//! Which loops are timed, and along which of their blocks.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use gfxlens_isa::{BlockId, Flow, Function, IdVec, Ids, InstId, LoopId};

use super::conditions::Conditions;

/// The most instructions before a loop that are run to fill its queues.
const MAX_LEAD_IN_INSTRUCTIONS: usize = 2_000;

/// A path runs through the inner loops too, so without a limit the time would grow with the square of
/// the depth.
pub const MAX_INNER_LEVELS: usize = 8;

/// One way around a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    /// From the header to a block that branches back to it. If `is_too_deep`, the header alone.
    pub blocks: Vec<BlockId>,
    /// The blocks of the loop, those off the path included.
    pub blocks_in_loop: usize,
    /// The loops inside it. The path passes through each at most once.
    pub inner_loops: usize,
    /// Whether more than [`MAX_INNER_LEVELS`] levels of loops lie inside it.
    pub is_too_deep: bool,
}

impl Path {
    /// Its instructions, in the order in which they run.
    pub fn instructions(&self, function: &Function) -> Vec<InstId> {
        self.blocks.iter().flat_map(|&block| function.blocks[block].instructions.clone()).collect()
    }

    /// The instructions that stand before its header.
    pub fn lead_in(&self, function: &Function) -> Ids<InstId> {
        let end = self
            .blocks
            .first()
            .map_or(InstId::FIRST, |&header| function.blocks[header].instructions.start);
        end.saturating_sub(MAX_LEAD_IN_INSTRUCTIONS).until(end)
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
    fn of(function: &Function, block: BlockId) -> Self {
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
    paths_of(function, None)
}

/// The heaviest path of any one loop.
pub fn path(function: &Function, index: LoopId) -> Option<Path> {
    paths_of(function, Some(index)).pop()
}

fn paths_of(function: &Function, only: Option<LoopId>) -> Vec<Path> {
    let loops = &function.loops;
    if loops.is_empty() {
        return Vec::new();
    }
    let weights: IdVec<BlockId, Weight> =
        function.blocks.ids().map(|b| Weight::of(function, b)).collect();
    let mut is_timed: IdVec<LoopId, bool> =
        loops.iter().map(|found| found.nest.len() == 1).collect();
    // For each loop its own blocks, with their ranks in reverse postorder.
    let mut own_blocks = IdVec::filled(Vec::new(), loops.len());
    for (rank, &block) in function.order.iter().enumerate() {
        if let Some(index) = function.blocks[block].innermost_loop {
            own_blocks[index].push((rank, block));
            is_timed[index] |= weights[block].matrix_instructions > 0;
        }
    }

    // A loop stands before those inside it.
    let mut inner_levels = IdVec::filled(0, loops.len());
    for index in loops.ids().rev() {
        if let Some(parent) = loops[index].parent {
            inner_levels[parent] = inner_levels[parent].max(inner_levels[index] + 1);
        }
    }

    let path = |index: LoopId| {
        let found = &loops[index];
        let inner_loops = found.nest.len() - 1;
        if inner_levels[index] > MAX_INNER_LEVELS {
            let blocks_in_loop = own_blocks[index].len();
            return Path {
                blocks: vec![found.header],
                blocks_in_loop,
                inner_loops,
                is_too_deep: true,
            };
        }
        let mut ranked = own_blocks[found.nest.clone()].concat();
        ranked.sort_unstable();
        let blocks: Vec<BlockId> = ranked.into_iter().map(|(_, block)| block).collect();
        let search = Search { function, weights: &weights, blocks: &blocks, ends: &found.latches };
        Path {
            blocks: search.heaviest(),
            blocks_in_loop: blocks.len(),
            inner_loops,
            is_too_deep: false,
        }
    };
    loops
        .ids()
        .filter(|&index| only.map_or(is_timed[index], |only| only == index))
        .map(path)
        .collect()
}

/// The heaviest path from the start to the end of a function without loops, taken as a loop's body.
pub fn whole(function: &Function) -> Path {
    let weights: IdVec<BlockId, Weight> =
        function.blocks.ids().map(|b| Weight::of(function, b)).collect();
    let ends = [function.blocks.end().saturating_sub(1)];
    let search = Search { function, weights: &weights, blocks: &function.order, ends: &ends };
    Path {
        blocks: search.heaviest(),
        blocks_in_loop: function.blocks.len(),
        inner_loops: 0,
        is_too_deep: false,
    }
}

/// The ways to a block that are kept, if they leave different conditions.
const MAX_WAYS: usize = 4;

/// A way from the first block to the end of some block.
struct Way {
    block: BlockId,
    weight: Weight,
    conditions: Conditions,
    /// An index into the list of all ways.
    before: Option<usize>,
}

struct Search<'a> {
    function: &'a Function,
    weights: &'a IdVec<BlockId, Weight>,
    /// In reverse postorder. The path starts at the first.
    blocks: &'a [BlockId],
    ends: &'a [BlockId],
}

impl Search<'_> {
    fn heaviest(&self) -> Vec<BlockId> {
        // If the conditions allow no way round, as when the loop is only for an empty EXEC, any will do.
        self.search(true).or_else(|| self.search(false)).unwrap_or_default()
    }

    fn search(&self, heeds_conditions: bool) -> Option<Vec<BlockId>> {
        let function = self.function;
        let mut ways: Vec<Way> = Vec::new();
        // Blocks outside the loop and those behind a back edge have no entry.
        let mut ways_to: HashMap<BlockId, Range<usize>> = HashMap::default();
        for &block in self.blocks {
            let earlier =
                function.blocks[block].predecessors.iter().filter_map(|before| ways_to.get(before));
            let leads_here = |&way: &usize| !heeds_conditions || self.can_go(&ways[way], block);
            let mut arrivals: Vec<Option<usize>> =
                earlier.cloned().flatten().filter(leads_here).map(Some).collect();
            arrivals.extend(ways.is_empty().then_some(None));
            arrivals.sort_by_key(|before| Reverse(before.map(|way| ways[way].weight)));

            let start = ways.len();
            for before in arrivals {
                if ways.len() - start == MAX_WAYS {
                    break;
                }
                let way = self.extend(before.map(|way| &ways[way]), block);
                if ways[start..].iter().all(|heavier| heavier.conditions != way.conditions) {
                    ways.push(Way { before, ..way });
                }
            }
            ways_to.insert(block, start..ways.len());
        }
        let complete = self.ends.iter().filter_map(|end| ways_to.get(end)).cloned().flatten();
        let last = complete.max_by_key(|&way| ways[way].weight)?;
        let mut path: Vec<BlockId> = std::iter::successors(Some(last), |&way| ways[way].before)
            .map(|way| ways[way].block)
            .collect();
        path.reverse();
        Some(path)
    }

    fn extend(&self, before: Option<&Way>, block: BlockId) -> Way {
        let (function, body) = (self.function, &self.function.blocks[block]);
        // What holds in the first iteration of an inner loop need not hold in its last.
        let is_header =
            body.innermost_loop.is_some_and(|index| function.loops[index].header == block);
        let mut conditions =
            before.filter(|_| !is_header).map(|way| way.conditions.clone()).unwrap_or_default();
        if self.blocks.len() > 1 {
            function.instructions[body.instructions.clone()]
                .iter()
                .for_each(|each| conditions.follow(each));
        }
        let weight = before.map(|way| way.weight).unwrap_or_default().plus(self.weights[block]);
        Way { block, weight, conditions, before: None }
    }

    fn can_go(&self, way: &Way, to: BlockId) -> bool {
        let (function, from) = (self.function, &self.function.blocks[way.block]);
        let last = from.last();
        let Flow::Branch(target) = function.flows[last] else { return true };
        // An inner loop does end, even by a branch on EXEC.
        let leaves_loop = from.innermost_loop.is_some_and(|index| !function.is_in_loop(to, index));
        let next = way
            .conditions
            .is_taken(&function.instructions[last])
            .map(|is_taken| if is_taken { target } else { last + 1 });
        leaves_loop || next.is_none_or(|next| next == function.blocks[to].instructions.start)
    }
}

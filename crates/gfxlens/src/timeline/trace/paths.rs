//! The way round a loop, and its stagger, where no wave file shows them.

use gfxlens_analysis::timeline;
use gfxlens_isa::{BlockId, LoopId};
use gfxlens_trace::Code;

use super::Basis;
use super::program::{Part, is_barrier};
use super::tally::Tally;

/// For each loop of `part`. `None` where an inner loop lies on the way, since nothing tells its trips
/// in one iteration.
pub(super) fn without_waves(
    code: &Code,
    part: &Part<'_>,
    tally: &Tally,
) -> Vec<Option<Vec<BlockId>>> {
    let function = &part.function;
    if tally.basis != Basis::Samples {
        return function.loops.ids().map(|index| by_hits(code, part, index, &tally.hits)).collect();
    }
    // Samples count time and not visits, so the path is the one that code alone gets.
    let mut paths = vec![None; function.loops.len()];
    for path in timeline::paths(function) {
        if let Some(index) = path.blocks.first().and_then(|&at| function.blocks[at].innermost_loop)
        {
            paths[index.index()] = Some(path.blocks);
        }
    }
    paths
}

/// Follows the edge that was taken most often out of each block.
fn by_hits(code: &Code, part: &Part<'_>, index: LoopId, hits: &[u64]) -> Option<Vec<BlockId>> {
    let function = &part.function;
    let header = function.loops[index].header;
    let visits = |block| part.visits(code, block, |row| hits[row]);
    let has_one_way_in = |block: BlockId| function.blocks[block].predecessors.len() == 1;
    let mut path = vec![header];
    while path.len() <= function.blocks.len() {
        let from = *path.last()?;
        let successors = &function.blocks[from].successors;
        // A block with other ways in has their visits too, so its edge is what the other edge leaves.
        let taken = |&to: &BlockId| match successors.iter().find(|&&other| other != to) {
            Some(&other) if !has_one_way_in(to) && has_one_way_in(other) => {
                visits(from).saturating_sub(visits(other))
            }
            _ => visits(to),
        };
        let inside = successors.iter().copied().filter(|&to| function.is_in_loop(to, index));
        match inside.max_by_key(taken)? {
            next if next == header => return Some(path),
            next if function.blocks[next].innermost_loop == Some(index) => path.push(next),
            _ => return None,
        }
    }
    None
}

/// Whether, of the barriers outside loops before the loop at `header`, one is passed by half of the waves.
pub(super) fn is_staggered(code: &Code, part: &Part<'_>, header: BlockId, hits: &[u64]) -> bool {
    let function = &part.function;
    let outside = || {
        let blocks = function.blocks.ids();
        blocks.filter(|&block| function.blocks[block].innermost_loop.is_none())
    };
    let barriers = |block| part.rows_of(block).filter(|&row| is_barrier(&code.rows[row]));
    let visits = |block| part.visits(code, block, |row| hits[row]);
    let counts_twice = function.blocks.ids().any(|block| {
        barriers(block).next().is_some_and(|row| hits[row] > 0 && hits[row] == 2 * visits(block))
    });
    let hits_of_all = outside().map(visits).max().unwrap_or(0) * if counts_twice { 2 } else { 1 };
    let before = outside().filter(|&block| block < header).flat_map(barriers);
    before.filter(|&row| hits[row] > 0 && 2 * hits[row] == hits_of_all).count() == 1
}

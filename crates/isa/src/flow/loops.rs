//! Loops, from a depth-first search (Havlak, "Nesting of Reducible and Irreducible Loops").
//!
//! A loop's header is the first of its blocks that the search reaches. Compilers enter a loop only
//! there. Hand-written code also branches into the middle of an unrolled loop, which is then one loop
//! with several entries.

use std::ops::Range;

use crate::function::{Block, Function, Loop};
use crate::id::{BlockId, IdVec, LoopId};

type ByBlock<T> = IdVec<BlockId, T>;

/// Fills in the function's `order` and `loops`, and each block's `innermost_loop`.
pub(super) fn find(function: &mut Function) {
    let search = Search::new(&function.blocks);
    function.order = search.postorder.iter().rev().copied().collect();
    let blocks = &mut function.blocks;
    let goes_back = |(index, block): (BlockId, &Block)| {
        block.successors.iter().any(|&next| search.is_ancestor(next, index))
    };
    if !blocks.entries().any(goes_back) {
        return;
    }

    // Inner loops come first, and each is then stepped over by going to its header.
    let mut header_of: ByBlock<Option<BlockId>> = IdVec::filled(None, blocks.len());
    let mut outer_header = header_of.clone();
    let mut representative: ByBlock<BlockId> = blocks.ids().collect();
    let mut latches: ByBlock<Vec<BlockId>> = IdVec::filled(Vec::new(), blocks.len());
    // For a header, the blocks outside its loop that branch into the middle of it.
    let mut side_entries = latches.clone();
    for &header in &search.postorder {
        let is_latch = |block: &BlockId| search.is_ancestor(header, *block);
        latches[header] = blocks[header].predecessors.iter().copied().filter(is_latch).collect();
        let mut pending = latches[header].clone();
        header_of[header] = (!pending.is_empty()).then_some(header);
        while let Some(earlier) = pending.pop() {
            if !search.is_ancestor(header, earlier) {
                side_entries[header].push(earlier);
                continue;
            }
            let block = root(&mut representative, earlier);
            if block != header {
                let slot =
                    if header_of[block].is_some() { &mut outer_header } else { &mut header_of };
                slot[block] = Some(header);
                representative[block] = header;
                pending.extend(&blocks[block].predecessors);
                pending.append(&mut side_entries[block]);
            }
        }
    }

    let headers: Vec<BlockId> =
        function.order.iter().copied().filter(|&block| !latches[block].is_empty()).collect();
    let nests = subtrees(&outer_header, &headers);
    let id_of = |header: BlockId| LoopId::new(nests[header].start);
    let new_loop = |&header: &BlockId| Loop {
        header,
        latches: std::mem::take(&mut latches[header]),
        parent: outer_header[header].map(id_of),
        nest: id_of(header).until(LoopId::new(nests[header].end)),
    };
    function.loops = headers.iter().map(new_loop).collect();
    function.loops.sort_by_key(|found| found.nest.start);
    for (block, header) in blocks.iter_mut().zip(header_of) {
        block.innermost_loop = header.map(id_of);
    }
}

struct Search {
    /// Reversed, it keeps to the order of the code where there is a choice.
    postorder: Vec<BlockId>,
    /// For each block, the numbers in preorder of itself and of the blocks that were reached through it.
    subtrees: ByBlock<Range<usize>>,
}

impl Search {
    fn new(blocks: &ByBlock<Block>) -> Self {
        let mut search = Self {
            postorder: Vec::with_capacity(blocks.len()),
            subtrees: IdVec::filled(0..0, blocks.len()),
        };
        // Each block on the way, with the number of its successors that are left.
        let mut path: Vec<(BlockId, usize)> = Vec::new();
        let mut entered = 0;
        let mut next = blocks.ids().next();
        loop {
            if let Some(block) = next.take().filter(|&block| search.subtrees[block].is_empty()) {
                search.subtrees[block] = entered..usize::MAX;
                entered += 1;
                path.push((block, blocks[block].successors.len()));
            }
            match path.last_mut() {
                None => return search,
                Some(&mut (block, 0)) => {
                    search.subtrees[block].end = entered;
                    search.postorder.push(block);
                    path.pop();
                }
                Some((block, left)) => {
                    *left -= 1;
                    next = Some(blocks[*block].successors[*left]);
                }
            }
        }
    }

    /// A block is its own ancestor.
    fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        self.subtrees[ancestor].contains(&self.subtrees[block].start)
    }
}

/// Numbers a forest in preorder, and gives each node the numbers of its subtree. In `nodes`, a
/// parent comes before its children.
fn subtrees(parent: &ByBlock<Option<BlockId>>, nodes: &[BlockId]) -> ByBlock<Range<usize>> {
    let mut size: ByBlock<usize> = IdVec::filled(1, parent.len());
    for &node in nodes.iter().rev() {
        if let Some(parent) = parent[node] {
            size[parent] += size[node];
        }
    }
    let mut ranges: ByBlock<Range<usize>> = IdVec::filled(0..0, parent.len());
    let (mut next_in, mut next_root) = (ByBlock::filled(0, parent.len()), 0);
    for &node in nodes {
        let next = parent[node].map_or(&mut next_root, |parent| &mut next_in[parent]);
        ranges[node] = *next..*next + size[node];
        *next += size[node];
        next_in[node] = ranges[node].start + 1;
    }
    ranges
}

fn root(representative: &mut ByBlock<BlockId>, mut block: BlockId) -> BlockId {
    while representative[block] != block {
        representative[block] = representative[representative[block]];
        block = representative[block];
    }
    block
}

//! Natural loops, from dominators (Cooper, Harvey and Kennedy, "A Simple, Fast Dominance
//! Algorithm"). A cycle with two entries is no natural loop, though data flow still follows it.

use std::ops::Range;

use crate::function::{Block, Function, Loop};

/// Fills in the function's `order` and `loops`, and each block's `innermost_loop`.
pub(super) fn find(function: &mut Function) {
    let blocks = &mut function.blocks;
    function.order = reverse_postorder(blocks);
    let mut rank = vec![0; blocks.len()];
    function.order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
    let goes_back = |(index, block): (usize, &Block)| {
        block.successors.iter().any(|&next| rank[next] <= rank[index])
    };
    if !blocks.iter().enumerate().any(goes_back) {
        return;
    }
    let dominated =
        subtrees(&immediate_dominators(blocks, &function.order, &rank), &function.order);

    // Inner loops come first, and each is then stepped over by going to its header.
    let mut header_of: Vec<Option<usize>> = vec![None; blocks.len()];
    let mut outer_header: Vec<Option<usize>> = vec![None; blocks.len()];
    let mut representative: Vec<usize> = (0..blocks.len()).collect();
    let mut latches = vec![Vec::new(); blocks.len()];
    for &header in function.order.iter().rev() {
        let is_latch = |block: &usize| dominated[header].contains(&dominated[*block].start);
        latches[header] = blocks[header].predecessors.iter().copied().filter(is_latch).collect();
        let mut pending = latches[header].clone();
        header_of[header] = header_of[header].or((!pending.is_empty()).then_some(header));
        while let Some(block) = pending.pop() {
            let block = root(&mut representative, block);
            if block != header {
                let slot =
                    if header_of[block].is_some() { &mut outer_header } else { &mut header_of };
                slot[block] = Some(header);
                representative[block] = header;
                pending.extend(&blocks[block].predecessors);
            }
        }
    }

    let headers: Vec<usize> =
        function.order.iter().copied().filter(|&block| !latches[block].is_empty()).collect();
    let nests = subtrees(&outer_header, &headers);
    let index_of = |header: usize| nests[header].start;
    let new_loop = |&header: &usize| Loop {
        header,
        latches: std::mem::take(&mut latches[header]),
        parent: outer_header[header].map(index_of),
        nest: nests[header].clone(),
    };
    function.loops = headers.iter().map(new_loop).collect();
    function.loops.sort_by_key(|found| found.nest.start);
    blocks
        .iter_mut()
        .zip(header_of)
        .for_each(|(block, header)| block.innermost_loop = header.map(index_of));
}

/// Where there is a choice, it keeps to the order of the code.
fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let mut order = Vec::with_capacity(blocks.len());
    let mut is_seen = vec![false; blocks.len()];
    let mut path: Vec<(usize, usize)> =
        blocks.first().map(|entry| (0, entry.successors.len())).into_iter().collect();
    while let Some((block, left)) = path.last_mut() {
        is_seen[*block] = true;
        if *left == 0 {
            order.push(*block);
            path.pop();
            continue;
        }
        *left -= 1;
        let next = blocks[*block].successors[*left];
        if !is_seen[next] {
            path.push((next, blocks[next].successors.len()));
        }
    }
    order.reverse();
    order
}

fn immediate_dominators(blocks: &[Block], order: &[usize], rank: &[usize]) -> Vec<Option<usize>> {
    let mut dominator: Vec<Option<usize>> = vec![None; blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &order[1..] {
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    let later = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *later = dominator[*later].unwrap_or(0);
                }
                a
            };
            // From the last one on, so that many branches to one exit walk up the tree only once.
            let visited = blocks[block]
                .predecessors
                .iter()
                .rev()
                .copied()
                .filter(|&p| p == 0 || dominator[p].is_some());
            let found = visited.reduce(meet);
            has_changed |= std::mem::replace(&mut dominator[block], found) != found;
        }
    }
    dominator
}

/// Numbers a forest in preorder, and gives each node the numbers of its subtree. In `nodes`, a
/// parent comes before its children.
fn subtrees(parent: &[Option<usize>], nodes: &[usize]) -> Vec<Range<usize>> {
    let mut size = vec![1; parent.len()];
    for &node in nodes.iter().rev() {
        if let Some(parent) = parent[node] {
            size[parent] += size[node];
        }
    }
    let mut ranges = vec![0..0; parent.len()];
    let (mut next_in, mut next_root) = (vec![0; parent.len()], 0);
    for &node in nodes {
        let next = parent[node].map_or(&mut next_root, |parent| &mut next_in[parent]);
        ranges[node] = *next..*next + size[node];
        *next += size[node];
        next_in[node] = ranges[node].start + 1;
    }
    ranges
}

fn root(representative: &mut [usize], mut block: usize) -> usize {
    while representative[block] != block {
        representative[block] = representative[representative[block]];
        block = representative[block];
    }
    block
}

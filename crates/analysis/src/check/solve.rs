//! Forward data flow over all paths, back edges included.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gfxlens_isa::{BlockId, Function, IdVec, InstId};

use super::finding::Finding;

/// What may be under way at a point, and how each instruction changes that.
pub(super) trait Tracker {
    type State: Clone + Default;

    fn start(&self) -> Self::State {
        Self::State::default()
    }

    /// Adds what `other` has to `state`, and says whether that changed anything. States have a bounded
    /// size and only grow, which is why the time is linear.
    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool;

    fn step(&self, state: &mut Self::State, at: InstId, findings: &mut Vec<Finding>);
}

/// Appends the findings of each block's last visit, and returns the state at each block's entry. Code
/// without loops is visited once.
pub(super) fn solve<T: Tracker>(
    function: &Function,
    tracker: &T,
    findings: &mut Vec<Finding>,
) -> IdVec<BlockId, Option<T::State>> {
    let (blocks, order) = (&function.blocks, &function.order);
    let ranks = function.ranks();
    let mut at_entry: IdVec<BlockId, Option<T::State>> =
        (0..blocks.len()).map(|block| (block == 0).then(|| tracker.start())).collect();
    let mut found: IdVec<BlockId, Vec<Finding>> = IdVec::filled(Vec::new(), blocks.len());
    let mut is_queued = IdVec::filled(false, blocks.len());
    // By round and rank: a back edge waits for the next round, or many of them would each restart the loop.
    let mut queue: BinaryHeap<_> = blocks.first().map(|_| Reverse((0u32, 0))).into_iter().collect();
    while let Some(Reverse((round, rank))) = queue.pop() {
        let index = order[rank];
        is_queued[index] = false;
        let mut state = at_entry[index].clone().unwrap_or_default();
        found[index].clear();
        blocks[index]
            .instructions
            .clone()
            .for_each(|at| tracker.step(&mut state, at, &mut found[index]));
        for &next in &blocks[index].successors {
            let has_changed = match &mut at_entry[next] {
                Some(known) => tracker.join(known, &state),
                unreached => unreached.replace(state.clone()).is_none(),
            };
            if has_changed && !std::mem::replace(&mut is_queued[next], true) {
                queue.push(Reverse((round + u32::from(ranks[next] <= rank), ranks[next])));
            }
        }
    }
    findings.extend(found.into_iter().flatten());
    at_entry
}

/// Joins two lists in which `key` tells the entries apart. `lower` is given two with the same key,
/// makes the first at least as urgent as the second, and says whether that changed it.
pub(super) fn join_lists<E: Clone, K: Ord>(
    entries: &mut Vec<E>,
    others: &[E],
    key: impl Fn(&E) -> K,
    lower: impl Fn(&mut E, &E) -> bool,
) -> bool {
    if others.is_empty() {
        return false;
    }
    entries.sort_by_key(&key);
    let (known, mut has_changed) = (entries.len(), false);
    for other in others {
        match entries[..known].binary_search_by_key(&key(other), &key) {
            Ok(index) => has_changed |= lower(&mut entries[index], other),
            Err(_) => entries.push(other.clone()),
        }
    }
    if entries.len() > known {
        entries.sort_by_key(&key);
        entries.dedup_by(|later, first| {
            key(later) == key(first) && {
                lower(first, later);
                true
            }
        });
        has_changed = true;
    }
    has_changed
}

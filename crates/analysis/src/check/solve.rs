//! Runs the rules that follow a state through the function.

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

    /// Drops what is under way for other instructions than `producer`, and says whether anything is left.
    fn narrow(&self, state: &mut Self::State, producer: InstId) -> bool;
}

/// Appends the findings of each block's last visit, and returns the state at each block's entry.
pub(super) fn solve<T: Tracker>(
    function: &Function,
    tracker: &T,
    findings: &mut Vec<Finding>,
) -> IdVec<BlockId, T::State> {
    let mut found: IdVec<BlockId, Vec<Finding>> = IdVec::filled(Vec::new(), function.blocks.len());
    let pass = |block: BlockId, state: &mut T::State| {
        found[block].clear();
        function.blocks[block]
            .instructions
            .clone()
            .for_each(|at| tracker.step(state, at, &mut found[block]));
    };
    let at_entry =
        function.solve_forward(tracker.start(), pass, |state, other| tracker.join(state, other));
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

//! What the wait counters may still hold when a block is entered, for whoever rewrites that block.

use gfxlens_isa::{BlockId, Function, Register};

use super::kinds::Kinds;
use super::pending::{Entry, Order};
use super::solve::{Tracker, solve};
use super::waits::{State, Waits};
use super::{Entrance, Options, Rule};
use crate::counters::{Counter, Scheme};

/// Registers that an earlier instruction may still read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outstanding {
    /// Which.
    pub register: Register,
    /// Whether they are a result.
    pub is_written: bool,
    /// The counter that a wait must name.
    pub counter: Counter,
    /// The operations of that counter which age it.
    pub order: Order,
    /// How many of those have followed.
    pub age: u8,
}

/// From anywhere but the block's own end.
pub fn outstanding_on_entry(
    function: &Function,
    block: BlockId,
    entrance: Entrance,
    options: &Options,
) -> Vec<Outstanding> {
    let Some(scheme) = Scheme::of(options.gpu) else { return Vec::new() };
    // No wait may be assumed that is not there.
    let options = &Options { tolerated: Rule::ALL.iter().copied().collect(), ..*options };
    let waits =
        Waits { function, kinds: &Kinds::of_all(function, scheme), scheme, options, entrance };
    let at_entry = solve(function, &waits, &mut Vec::new());
    let mut joined = State::default();
    for &earlier in function.blocks[block].predecessors.iter().filter(|&&earlier| earlier != block)
    {
        let mut state = at_entry[earlier].clone().unwrap_or_default();
        function.blocks[earlier]
            .instructions
            .clone()
            .for_each(|at| waits.step(&mut state, at, &mut Vec::new()));
        waits.join(&mut joined, &state);
    }
    let pending = joined.pending;
    let results = pending.results.iter().chain(&pending.vector_results).map(|entry| (entry, true));
    let sources = pending.sources.iter().chain(&pending.vector_sources).map(|entry| (entry, false));
    let describe = |(entry, is_written): (&Entry, bool)| Outstanding {
        register: entry.span.whole_registers(),
        is_written,
        counter: entry.age.counter,
        order: entry.age.order,
        age: entry.age.needed(),
    };
    results.chain(sources).map(describe).collect()
}

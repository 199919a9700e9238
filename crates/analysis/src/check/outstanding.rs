//! What is still under way where a block starts, or where the code ends.

use gfxlens_isa::{BlockId, IdVec, InstId, Register};
use gfxlens_machine::hazards::{Requirement, Use};

use super::pending::Entry;
use super::solve::{Tracker, solve};
use super::spacing::Spacing;
use super::waits::{State, Waits};
use super::{Entrance, Finding, Options};
use crate::Code;

/// What the wait counters may hold at the start of each block of a function.
pub struct Outstanding<'a> {
    code: &'a Code<'a>,
    options: Options,
    entrance: Entrance,
    at_entry: IdVec<BlockId, State>,
}

impl<'a> Outstanding<'a> {
    /// Follows all paths.
    pub fn new(code: &'a Code<'a>, entrance: Entrance, options: &Options) -> Self {
        let options = options.tolerating_all();
        let waits = Waits { code, options: &options, entrance };
        let at_entry = solve(code.function, &waits, &mut Vec::new());
        Self { code, options, entrance, at_entry }
    }

    /// What they may hold when `block` is entered from anywhere but its own end, each with its age.
    pub fn on_entry(&self, block: BlockId) -> Vec<(Requirement, u8)> {
        let code = self.code;
        let waits = Waits { code, options: &self.options, entrance: self.entrance };
        let mut joined = State::default();
        for &earlier in
            code.function.blocks[block].predecessors.iter().filter(|&&earlier| earlier != block)
        {
            let mut state = self.at_entry[earlier].clone();
            code.ids_in(earlier).for_each(|at| waits.step(&mut state, at, &mut Vec::new()));
            waits.join(&mut joined, &state);
        }
        let pending = joined.pending;
        let results =
            pending.results.iter().chain(&pending.vector_results).map(|entry| (entry, Use::Result));
        let sources =
            pending.sources.iter().chain(&pending.vector_sources).map(|entry| (entry, Use::Source));
        let describe = |(entry, used): (&Entry, Use)| {
            (
                code.machine.counted(entry.span.whole_registers(), used, entry.age.queue),
                entry.age.needed(),
            )
        };
        results.chain(sources).map(describe).collect()
    }
}

/// Whether nops and ALU waits count towards a distance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fillers {
    Count,
    /// To find out what they are there for.
    Ignore,
}

/// What a consumer would lack if it stood right behind an exit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shortfall {
    /// The rule's place among those of the GPU.
    pub row: u8,
    /// The producer's.
    pub register: Register,
    pub missing: u8,
    /// Whether the producer is a matrix instruction or a transcendental.
    pub is_of_slow_unit: bool,
}

/// The spacing rules that would be broken if there were no nops.
pub(crate) fn findings_without_padding(code: &Code<'_>, options: &Options) -> Vec<Finding> {
    let mut findings = Vec::new();
    solve(
        code.function,
        &Spacing::beyond(code, &options.tolerating_all(), Fillers::Ignore),
        &mut findings,
    );
    findings
}

/// For each call, return and open end in the order of the code, the distances that have not passed on
/// some path to it.
pub(crate) fn shortfalls_at_exits(
    code: &Code<'_>,
    options: &Options,
    fillers: Fillers,
) -> Vec<(InstId, Vec<Shortfall>)> {
    let options = options.tolerating_all();
    let spacing = Spacing::beyond(code, &options, fillers);
    let mut exits = Vec::new();
    for (block, mut state) in
        code.function.blocks.ids().zip(solve(code.function, &spacing, &mut Vec::new()))
    {
        for at in code.ids_in(block) {
            if code.leaves(at) {
                exits.push((at, spacing.shortfalls(&state, Some(at))));
            }
            spacing.step(&mut state, at, &mut Vec::new());
            if code.is_open_end(at) {
                exits.push((at, spacing.shortfalls(&state, None)));
            }
        }
    }
    exits
}

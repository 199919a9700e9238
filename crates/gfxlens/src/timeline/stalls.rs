//! Charges a loop's cycles to places in the user's source.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gfxlens_analysis::timeline::{Profile, Timing};
use gfxlens_isa::{Frame, InstId, Instruction};

use super::{LineCycles, LineStalls, MatrixGap, Stalls};
use crate::sources::{Location, Sources};

pub(super) fn sum<'a>(timings: impl Iterator<Item = &'a Timing>) -> Stalls {
    let add = |sums: [u64; _], timing: &Timing| {
        std::array::from_fn(|cause| sums[cause] + timing.stall_clocks[cause])
    };
    Stalls::new(timings.fold(Default::default(), add))
}

/// The instructions of a path. Its methods count them from the loop's header.
pub(super) struct Places<'a> {
    sources: &'a Sources<'a>,
    /// Their indices in the function.
    pub indices: Vec<InstId>,
    frames: Vec<Option<Frame>>,
}

impl<'a> Places<'a> {
    pub fn new(sources: &'a Sources<'a>, indices: Vec<InstId>) -> Self {
        let frames = indices.iter().map(|&index| sources.frame(index)).collect();
        Self { sources, indices, frames }
    }

    pub fn location(&self, at: usize) -> Location {
        self.sources.location(self.indices[at], self.frames[at].clone())
    }

    /// The place of the first of `run` with the lowest of their source lines, and the highest.
    pub fn span(&self, run: impl Iterator<Item = usize> + Clone) -> (Location, Option<u32>) {
        let mut indices = run.map(|at| self.indices[at]);
        let (lowest, highest) = self.sources.line_range(indices.clone()).unzip();
        (
            indices.next().map(|first| self.sources.location(first, lowest)).unwrap_or_default(),
            highest,
        )
    }

    pub fn stalls_by_line(
        &self,
        instructions: &[&Instruction],
        profile: &Profile,
    ) -> Vec<LineStalls> {
        let stalled = |at: usize| profile.timings[at].stalled_clocks();
        // An instruction without a line is a group of its own.
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for at in (0..instructions.len()).filter(|&at| stalled(at) > 0) {
            groups.entry(self.frames[at].as_ref().ok_or(at)).or_default().push(at);
        }
        let row = |members: Vec<usize>| {
            let longest = members.iter().copied().min_by_key(|&at| Reverse(stalled(at)))?;
            Some(LineStalls {
                location: self.location(longest),
                instruction: instructions[longest].opcode.stem(),
                stall_cycles: members.iter().map(|&at| stalled(at)).sum(),
                stalls: sum(members.iter().map(|&at| &profile.timings[at])),
            })
        };
        let mut rows: Vec<LineStalls> = groups.into_values().filter_map(row).collect();
        rows.shrink_to_fit();
        rows.sort_by_key(|row| Reverse(row.stall_cycles));
        rows
    }

    pub fn cycles_by_line(
        &self,
        instructions: &[&Instruction],
        profile: &Profile,
    ) -> Vec<LineCycles> {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        self.frames
            .iter()
            .enumerate()
            .for_each(|(at, frame)| groups.entry(frame).or_default().push(at));
        let row = |members: Vec<usize>| {
            let timings = || members.iter().map(|&at| &profile.timings[at]);
            let longest =
                members.iter().copied().min_by_key(|&at| Reverse(profile.timings[at].clocks()))?;
            Some(LineCycles {
                location: self.location(longest),
                instruction: instructions[longest].opcode.stem(),
                instructions: members.len(),
                issue_cycles: timings().map(|timing| timing.issue_clocks).sum(),
                stall_cycles: timings().map(Timing::stalled_clocks).sum(),
                stalls: sum(timings()),
            })
        };
        let mut rows: Vec<LineCycles> = groups.into_values().filter_map(row).collect();
        rows.shrink_to_fit();
        rows.sort_by_key(|row| Reverse(row.issue_cycles + row.stall_cycles));
        rows
    }

    pub fn longest_matrix_gap(
        &self,
        instructions: &[&Instruction],
        profile: &Profile,
    ) -> Option<MatrixGap> {
        let is_matrix = |at: &usize| instructions[*at].opcode.is_matrix();
        let first = (0..instructions.len()).find(is_matrix)?;
        let around: Vec<usize> = (first..instructions.len()).chain(0..first).collect();
        let clocks = |at: &usize| profile.timings[*at].clocks();
        let runs = around.split(is_matrix).filter(|run| !run.is_empty());
        let (run, cycles) = runs
            .map(|run| (run, run.iter().map(clocks).sum::<u64>()))
            .min_by_key(|run| Reverse(run.1))?;
        let (location, last_source_line) = self.span(run.iter().copied());
        Some(MatrixGap { location, last_source_line, instructions: run.len(), cycles })
    }
}

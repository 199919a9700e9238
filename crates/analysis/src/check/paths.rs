//! Runs the rules on the paths that can run, and finds for each finding the branches that lead to it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use gfxlens_isa::{BlockId, Flow, Function, IdVec, InstId};

use super::conditions;
use super::finding::Finding;
use super::solve::{Tracker, solve};
use crate::Code;

/// The search for branches may pass each instruction of the function so often, and then some more.
const MAX_STEPS_PER_INSTRUCTION: usize = 32;
const SPARE_STEPS: usize = 1 << 18;

pub(super) struct Paths<'a> {
    code: &'a Code<'a>,
    /// Without it, every path counts and no branches are looked for.
    is_followed: bool,
    /// The blocks, copied by what is known of the conditions. Most functions have no finding, and need none.
    split: OnceCell<Option<Function>>,
}

impl<'a> Paths<'a> {
    pub fn new(code: &'a Code<'a>, is_followed: bool) -> Self {
        Self { code, is_followed, split: OnceCell::new() }
    }

    /// Appends the findings of `tracker`.
    pub fn run<T: Tracker>(&self, tracker: &T, findings: &mut Vec<Finding>) {
        let mut own = Vec::new();
        let mut at_entry = solve(self.code.function, tracker, &mut own);
        if self.is_followed && own.iter().any(|finding| self.leaves_its_block(finding)) {
            let split = self.split_for(&own);
            if let Some(split) = split {
                own.clear();
                at_entry = solve(split, tracker, &mut own);
            }
            self.find_branches(split.unwrap_or(self.code.function), tracker, &at_entry, &mut own);
        }
        findings.append(&mut own);
    }

    /// Drops the findings in blocks that cannot run.
    pub fn drop_unreachable(&self, findings: &mut Vec<Finding>) {
        let function = self.code.function;
        if self.is_followed
            && !findings.is_empty()
            && let Some(split) = self.split_for(findings)
        {
            let mut is_reached = IdVec::filled(false, function.blocks.len());
            split
                .blocks
                .iter()
                .for_each(|copy| is_reached[function.block_of(copy.instructions.start)] = true);
            findings.retain(|finding| is_reached[function.block_of(finding.consumer)]);
        }
    }

    fn split_for(&self, findings: &[Finding]) -> Option<&Function> {
        let split = || {
            let mut near: Vec<_> = findings
                .iter()
                .flat_map(|each| each.producer.into_iter().chain([each.consumer]))
                .collect();
            near.sort_unstable();
            conditions::split(self.code, &near)
        };
        self.split.get_or_init(split).as_ref()
    }

    fn leaves_its_block(&self, finding: &Finding) -> bool {
        let function = self.code.function;
        finding.producer.is_some_and(|producer| {
            producer >= finding.consumer
                || function.block_of(producer) != function.block_of(finding.consumer)
        })
    }

    fn find_branches<T: Tracker>(
        &self,
        graph: &Function,
        tracker: &T,
        at_entry: &IdVec<BlockId, T::State>,
        findings: &mut [Finding],
    ) {
        let function = self.code.function;
        let mut by_producer: BTreeMap<InstId, Vec<&mut Finding>> = BTreeMap::new();
        for finding in findings.iter_mut().filter(|finding| self.leaves_its_block(finding)) {
            finding.branches = None;
            by_producer
                .entry(finding.producer.unwrap_or(finding.consumer))
                .or_default()
                .push(finding);
        }
        let mut copies: HashMap<BlockId, Vec<BlockId>> = HashMap::default();
        for (copy, block) in graph.blocks.entries() {
            copies.entry(function.block_of(block.instructions.start)).or_default().push(copy);
        }
        let steps = MAX_STEPS_PER_INSTRUCTION * function.instructions.len() + SPARE_STEPS;
        let mut search = Search { function, graph, tracker, steps };
        for (producer, mut wanted) in by_producer {
            let starts = copies.get(&function.block_of(producer)).into_iter().flatten();
            search.from(producer, starts.map(|&copy| (copy, at_entry[copy].clone())), &mut wanted);
        }
    }
}

/// A breadth-first search that carries one producer's state along single paths.
struct Search<'a, T> {
    function: &'a Function,
    /// The function itself, or the copies of its blocks.
    graph: &'a Function,
    tracker: &'a T,
    /// Those that are left.
    steps: usize,
}

impl<T: Tracker> Search<'_, T> {
    /// Gives each of `wanted` the branches of a path on which the rule reports it.
    fn from(
        &mut self,
        producer: InstId,
        starts: impl Iterator<Item = (BlockId, T::State)>,
        wanted: &mut Vec<&mut Finding>,
    ) {
        // Each block that a path has entered, with the entry before it.
        let mut entered: Vec<(BlockId, Option<usize>)> = Vec::new();
        let mut queue: VecDeque<_> = starts.map(|(block, state)| (block, None, state)).collect();
        let mut seen: HashMap<BlockId, T::State> = HashMap::default();
        let mut found = Vec::new();
        while let Some((block, before, mut state)) =
            queue.pop_front().filter(|_| !wanted.is_empty())
        {
            let instructions = self.graph.blocks[block].instructions.clone();
            let Some(steps) = self.steps.checked_sub(instructions.len() + wanted.len()) else {
                return;
            };
            self.steps = steps;
            entered.push((block, before));
            instructions.for_each(|at| self.tracker.step(&mut state, at, &mut found));
            for met in
                found.drain(..).filter(|met| met.producer == Some(producer) && before.is_some())
            {
                // A longer way to the same finding serves until the one that it was reported for turns up.
                wanted.retain_mut(|finding| {
                    let is_same = (finding.consumer, finding.rule) == (met.consumer, met.rule);
                    let is_exact = is_same
                        && (finding.distance, finding.fixes.first())
                            == (met.distance, met.fixes.first());
                    if is_exact || (is_same && finding.branches.is_none()) {
                        finding.branches = Some(self.branches(&entered, met.consumer));
                    }
                    !is_exact
                });
            }
            if !self.tracker.narrow(&mut state, producer) {
                continue;
            }
            for &next in &self.graph.blocks[block].successors {
                let is_new = match seen.get_mut(&next) {
                    Some(known) => self.tracker.join(known, &state),
                    None => seen.insert(next, state.clone()).is_none(),
                };
                queue.extend(is_new.then(|| (next, Some(entered.len() - 1), state.clone())));
            }
        }
    }

    /// The branches that are taken on the way to the last of `entered`, up to `consumer`.
    fn branches(&self, entered: &[(BlockId, Option<usize>)], consumer: InstId) -> Vec<InstId> {
        let backwards =
            std::iter::successors(entered.last(), |(_, before)| Some(&entered[(*before)?]));
        let blocks = backwards.map(|&(block, _)| &self.graph.blocks[block]);
        let blocks: Vec<_> =
            blocks.skip_while(|block| !block.instructions.contains(&consumer)).collect();
        let taken =
            blocks.windows(2).rev().map(|pair| (pair[1].last(), pair[0].instructions.start));
        let is_taken = |&(last, next): &(InstId, InstId)| {
            next != last + 1 || matches!(self.function.flows[last], Flow::Jump(_))
        };
        taken.filter(is_taken).map(|(last, _)| last).collect()
    }
}

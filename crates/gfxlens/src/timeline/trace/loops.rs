//! The loops of a traced function: what was measured of each, beside what the model gives.

use std::sync::Arc;

use gfxlens_isa::{BlockId, LoopId};

use super::costs::Costs;
use super::iterations::Iterations;
use super::model::{self, Route};
use super::program::{Part, Program, was_met};
use super::tally::Tally;
use super::{Basis, Measured, paths};
use crate::functions::{Refusal, require_whole};
use crate::scan::KernelRecord;
use crate::timeline::{Cache, LoopRecord, TimelineOptions};

/// Of a path through inner loops, each of whose trips is modelled.
const MAX_UNROLLED_INSTRUCTIONS: usize = 20_000;

/// One function of a trace.
pub(super) struct Traced<'a> {
    pub program: &'a Program<'a>,
    pub tally: &'a Tally,
    /// Its place in the program's parts.
    pub index: usize,
    pub kernel: Arc<KernelRecord>,
    pub options: &'a TimelineOptions,
    pub cache: &'a Cache,
    /// Why none of its loops may be modelled.
    pub objection: Option<&'a str>,
    /// The cycles or samples of the whole trace.
    pub total: Option<u64>,
}

impl Traced<'_> {
    pub fn part(&self) -> &Part<'_> {
        &self.program.parts[self.index]
    }

    /// Each loop that ran, with the cost that it has outside its inner loops.
    pub fn loops(&self, refusals: &mut Vec<Refusal>) -> Vec<(u64, LoopRecord)> {
        let (part, code) = (self.part(), self.program.code);
        let function = &part.function;
        let gap = require_whole(&function.gaps).err();
        let objection = self.objection.or(gap.as_ref().map(|(_, cause)| &**cause));
        let mut own_blocks = vec![Vec::new(); function.loops.len()];
        for (block, body) in function.blocks.entries() {
            body.innermost_loop.into_iter().for_each(|index| own_blocks[index.index()].push(block));
        }
        let guessed = paths::without_waves(code, part, self.tally);
        let mut found = Vec::new();
        for ((index, each), guessed) in function.loops.entries().zip(guessed) {
            let first = part.rows[function.blocks[each.header].instructions.start];
            let is_own = self.program.sites[first]
                .is_some_and(|site| site.part == self.index && !site.is_shared);
            let label = format!("{:#x}", code.rows[first].address);
            let is_asked_for = self.options.loops.is_empty() || self.options.loops.contains(&label);
            let blocks: Vec<BlockId> = each
                .nest
                .clone()
                .flat_map(|inner| own_blocks[inner.index()].iter().copied())
                .collect();
            let mut rows: Vec<usize> =
                blocks.iter().flat_map(|&block| part.rows_of(block)).collect();
            rows.sort_unstable();
            rows.dedup();
            let visits = part.visits(code, each.header, |row| self.tally.hits[row]);
            let has_run = match self.tally.basis {
                Basis::Samples => rows.iter().any(|&row| was_met(&code.rows[row])),
                _ => visits > 0,
            };
            if !is_own || !is_asked_for || !has_run {
                continue;
            }

            let timed = self.iterations(index).filter(|iterations| iterations.count > 0);
            let stagger = self.iterations(index).and_then(Iterations::stagger).or_else(|| {
                paths::is_staggered(code, part, each.header, &self.tally.hits).then_some(1)
            });
            let hottest = timed.and_then(Iterations::hottest_path);
            let path =
                if timed.is_some() { hottest.map(|(path, _)| path) } else { guessed.as_deref() };
            let path = objection.map_or_else(|| self.admit(index, path, &rows), Err);
            let route = Route { index, blocks: &blocks, label, path, stagger };
            let (mut record, modelled) = model::record(self, route, refusals);

            let from_totals = (self.program.durations_add_up()
                && self.tally.basis != Basis::Samples)
                .then(|| self.cycles_from_totals(each.header, &rows))
                .flatten();
            let costs = Costs::new(code, self.tally, self.options.frames, rows);
            let lists = costs.lists(self.options.annotate, |group| {
                costs.per_iteration(group, visits, &modelled)
            });
            let basis = match self.tally.basis {
                Basis::Waves if timed.is_none() => Basis::Totals,
                basis => basis,
            };
            let share = costs.total().zip(self.total.filter(|&total| total > 0));
            record.measured = Some(Measured {
                basis,
                iterations: (basis != Basis::Samples)
                    .then(|| timed.map_or(visits, |timed| timed.count)),
                cycles_median: timed.and_then(Iterations::median),
                cycles_mean: timed.map_or(from_totals, Iterations::mean),
                cycles_p10: timed.and_then(|timed| timed.percentile(10)),
                cycles_p90: timed.and_then(|timed| timed.percentile(90)),
                cycles_from_totals: from_totals,
                samples: costs.total_samples(),
                share: share.map(|(own, total)| own as f64 / total as f64),
                path_share: hottest.map(|(_, share)| share).filter(|_| !record.path.is_empty()),
                stagger,
                lines: lists.lines,
                hottest: lists.hottest,
                waits: costs.waits(visits),
                annotation: lists.annotation,
            });
            let own_rows = own_blocks[index.index()].iter().flat_map(|&block| part.rows_of(block));
            found
                .push((own_rows.map(|row| costs.weight(row)).fold(0, u64::saturating_add), record));
        }
        refusals.extend(gap.filter(|_| self.objection.is_none()));
        found
    }

    fn iterations(&self, index: LoopId) -> Option<&Iterations> {
        self.tally.iterations.get(self.index)?.get(index.index())
    }

    /// `path`, if its model can be held against the measurement.
    fn admit<'p>(
        &self,
        index: LoopId,
        path: Option<&'p [BlockId]>,
        rows: &[usize],
    ) -> Result<&'p [BlockId], &'p str> {
        let function = &self.part().function;
        let length = |path: &[BlockId]| -> usize {
            path.iter().map(|&block| function.blocks[block].instructions.len()).sum()
        };
        let is_innermost = function.loops[index].nest.len() == 1;
        if rows.iter().any(|&row| self.program.sites[row].is_some_and(|site| site.is_shared)) {
            return Err("it calls a subroutine that other code calls too");
        }
        match path {
            Some(path) if is_innermost || length(path) <= MAX_UNROLLED_INSTRUCTIONS => Ok(path),
            None if self.iterations(index).is_none_or(|iterations| iterations.count == 0) => {
                Err("the trips of its inner loops in one iteration are not known")
            }
            _ => Err("with the trips of its inner loops, an iteration is too long"),
        }
    }

    fn cycles_from_totals(&self, header: BlockId, rows: &[usize]) -> Option<f64> {
        let code = self.program.code;
        let clocks =
            rows.iter().map(|&row| code.rows[row].latency_clocks + code.rows[row].idle_clocks);
        let visits = self.part().visits(code, header, |row| code.rows[row].hits);
        (visits > 0).then(|| clocks.sum::<u64>() as f64 / visits as f64)
    }
}

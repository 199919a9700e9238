//! Sums the costs of rows by source line and by instruction.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use gfxlens_trace::{Code, Row, STALL_REASONS};

use super::tally::Tally;
use super::{Basis, MeasuredCost, MeasuredWait, TraceTotals};
use crate::sources::{Frames, Location};

/// The length of `hottest`.
const HOTTEST_INSTRUCTIONS: usize = 20;

/// Some rows of a trace: all, or those of a loop.
pub(super) struct Costs<'a> {
    code: &'a Code,
    tally: &'a Tally,
    frames: Frames,
    /// Rising.
    rows: Vec<usize>,
    /// By row, what it has lost as a wait and gained as an access.
    moved: HashMap<usize, (u64, u64)>,
    is_thread_trace: bool,
    has_samples: bool,
}

/// The three lists that a loop and a trace both have.
pub(super) struct Lists<T> {
    pub lines: Vec<T>,
    pub hottest: Vec<T>,
    pub annotation: Option<Vec<T>>,
}

fn sum(group: &[usize], of: impl Fn(usize) -> u64) -> u64 {
    group.iter().map(|&row| of(row)).fold(0, u64::saturating_add)
}

impl<'a> Costs<'a> {
    pub fn new(code: &'a Code, tally: &'a Tally, frames: Frames, rows: Vec<usize>) -> Self {
        let is_thread_trace = tally.basis != Basis::Samples;
        let has_samples = rows.iter().any(|&row| code.rows[row].samples.count > 0);
        let mut costs = Self {
            code,
            tally,
            frames,
            rows,
            moved: HashMap::default(),
            is_thread_trace,
            has_samples,
        };
        let mut moved = HashMap::<usize, (u64, u64)>::default();
        for (wait, access, cost) in costs.charges() {
            moved.entry(wait).or_default().0 += cost;
            let (_, gained) = moved.entry(access).or_default();
            *gained = gained.saturating_add(cost);
        }
        costs.moved = moved;
        costs
    }

    /// Those of which both the wait and the access are among the rows.
    fn charges(&self) -> impl Iterator<Item = (usize, usize, u64)> {
        let span = self.rows.first().zip(self.rows.last()).zip(self.tally.charges.as_ref());
        let near = span
            .into_iter()
            .flat_map(|((&first, &last), all)| all.range((first, 0)..(last + 1, 0)));
        let has = |row: usize| self.rows.binary_search(&row).is_ok();
        near.map(|(&(wait, access), &cost)| (wait, access, cost))
            .filter(move |&(wait, access, _)| has(wait) && has(access))
    }

    fn frame(&self, row: usize) -> Option<(&'a str, u32)> {
        let frames: Vec<_> = self.code.rows[row].frames().collect();
        self.frames.choose(&frames, |frame| frame.0).copied()
    }

    pub fn location(&self, row: usize) -> Location {
        let (file, source_line) = self.frame(row).unzip();
        let address = self.code.has_addresses.then_some(self.code.rows[row].address);
        Location { address, source_file: file.map(Into::into), source_line, ..Location::default() }
    }

    /// Its cost or, where that is not known, its stalls and gaps, which do not overlap.
    pub fn weight(&self, row: usize) -> u64 {
        let Row { stall_clocks, idle_clocks, hits, .. } = self.code.rows[row];
        self.tally.costs.as_ref().map_or(stall_clocks + idle_clocks + hits, |costs| costs[row])
    }

    fn cost(&self, group: &[usize]) -> Option<u64> {
        self.tally.costs.as_ref().map(|costs| sum(group, |row| costs[row]))
    }

    /// The cycles or samples of all the rows.
    pub fn total(&self) -> Option<u64> {
        self.cost(&self.rows)
    }

    fn charged(&self, group: &[usize]) -> Option<u64> {
        let (costs, _) = self.tally.costs.as_ref().zip(self.tally.charges.as_ref())?;
        Some(sum(group, |row| {
            let (lost, gained) = self.moved.get(&row).copied().unwrap_or_default();
            costs[row].saturating_sub(lost).saturating_add(gained)
        }))
    }

    /// `cost` as cycles, or else as samples.
    fn in_unit(&self, cost: Option<u64>) -> (Option<u64>, Option<u64>) {
        if self.is_thread_trace { (cost, None) } else { (None, cost) }
    }

    fn samples(&self, group: &[usize]) -> Option<u64> {
        self.has_samples.then(|| sum(group, |row| self.code.rows[row].samples.count))
    }

    pub fn total_samples(&self) -> Option<u64> {
        self.samples(&self.rows)
    }

    /// `make` gets the rows of each entry, the costliest first.
    pub fn lists<T>(&self, annotate: bool, make: impl Fn(&[usize]) -> T) -> Lists<T> {
        let mut ranked = self.rows.clone();
        ranked.sort_by_key(|&row| Reverse(self.weight(row)));
        let mut lines = BTreeMap::<_, Vec<usize>>::new();
        for &row in &ranked {
            lines.entry(self.frame(row)).or_default().push(row);
        }
        let mut lines: Vec<_> = lines.into_values().collect();
        lines.sort_by_cached_key(|group| Reverse(sum(group, |row| self.weight(row))));
        let hottest = ranked.iter().filter(|&&row| self.weight(row) > 0).take(HOTTEST_INSTRUCTIONS);
        Lists {
            lines: lines.iter().map(|group| make(group)).collect(),
            hottest: hottest.map(|&row| make(&[row])).collect(),
            annotation: annotate.then(|| self.rows.iter().map(|&row| make(&[row])).collect()),
        }
    }

    /// With the cycles of one of `iterations`.
    pub fn waits(&self, iterations: u64) -> Vec<MeasuredWait> {
        let mut charges: Vec<_> = self.charges().collect();
        charges.sort_by_key(|&(_, _, cost)| Reverse(cost));
        let record = |(wait, access, cost): (usize, usize, u64)| {
            let (cycles, samples) = self.in_unit(Some(cost));
            MeasuredWait {
                location: self.location(wait),
                text: self.code.rows[wait].text.clone(),
                access: self.location(access),
                access_text: self.code.rows[access].text.clone(),
                cycles: cycles.map(|cycles| cycles as f64 / iterations as f64),
                samples,
            }
        };
        charges.into_iter().map(record).collect()
    }

    pub fn totals(&self, group: &[usize]) -> TraceTotals {
        let code = self.code;
        let column = |is_there: bool, of: &dyn Fn(&Row) -> u64| {
            is_there.then(|| sum(group, |row| of(&code.rows[row])))
        };
        let has_stalls = self.is_thread_trace && code.has_stalls;
        let (charged_cycles, charged_samples) = self.in_unit(self.charged(group));
        let reasons = STALL_REASONS.into_iter().zip(0..).filter_map(|(name, at): (_, usize)| {
            Some((name, column(true, &|row| row.samples.reasons[at]).filter(|&count| count > 0)?))
        });
        TraceTotals {
            location: self.location(group[0]),
            text: code.rows[group[0]].text.clone(),
            instructions: group.len(),
            cycles: self.in_unit(self.cost(group)).0,
            charged_cycles,
            hits: column(self.is_thread_trace, &|row| row.hits),
            latency_cycles: column(self.is_thread_trace, &|row| row.latency_clocks),
            stall_cycles: column(has_stalls, &|row| row.stall_clocks),
            idle_cycles: column(has_stalls, &|row| row.idle_clocks),
            samples: self.samples(group),
            charged_samples,
            issued_samples: column(code.has_reasons, &|row| row.samples.issued),
            stalled_samples: column(code.has_reasons, &|row| {
                row.samples.count - row.samples.issued
            }),
            stall_reasons: code.has_reasons.then(|| reasons.collect()),
        }
    }

    /// `modelled` has the model's cycles by address.
    pub fn per_iteration(
        &self,
        group: &[usize],
        iterations: u64,
        modelled: &HashMap<u64, u64>,
    ) -> MeasuredCost {
        let each = |total: Option<u64>| total.map(|total| total as f64 / iterations as f64);
        let (charged_cycles, charged_samples) = self.in_unit(self.charged(group));
        let on_path = group.iter().filter_map(|&row| modelled.get(&self.code.rows[row].address));
        MeasuredCost {
            location: self.location(group[0]),
            text: self.code.rows[group[0]].text.clone(),
            instructions: group.len(),
            hits: each(self.is_thread_trace.then(|| sum(group, |row| self.tally.hits[row]))),
            cycles: each(self.in_unit(self.cost(group)).0),
            stall_cycles: each(
                self.tally.stall_cycles.as_ref().map(|all| sum(group, |row| all[row])),
            ),
            charged_cycles: each(charged_cycles),
            samples: self.samples(group),
            charged_samples,
            modelled_cycles: on_path.copied().reduce(|a, b| a + b),
        }
    }
}

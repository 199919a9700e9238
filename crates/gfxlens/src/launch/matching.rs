//! Gives each launch of a trace to the one kernel that it can be of, or to none.
//!
//! That takes all the kernels of the inputs, also those that `-k` leaves out, so the inputs are read
//! once before the command's own pass.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use foldhash::HashMap;
use gfxlens_object::Place;
use gfxlens_target::TargetId;

use super::fit::Fit;
use super::trace::{Shape, Sum, Trace};
use super::{LaunchSummary, Launches};
use crate::name::TracedNames;
use crate::notice::{Notice, NoticeKind};
use crate::read::{Input, ReadOptions};
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, scan_modules};
use crate::words::launches::share;
use crate::words::text::{and_list, elide, plural};

const NAME_COLUMNS: usize = 60;

/// The launches of each kernel, and what became of the rest.
pub(crate) struct Matches {
    /// By mangled name.
    kernels: HashMap<String, Vec<Candidate>>,
    pub summary: LaunchSummary,
    pub warnings: Vec<Notice>,
}

/// A kernel whose name is in the trace. It stands for its copies too.
struct Candidate {
    record: KernelRecord,
    /// With the place of their name in the trace.
    launches: Vec<(usize, Shape, Sum, Fit)>,
}

/// A library has a copy of a template's instance for each source file that uses it.
fn is_copy(one: &KernelRecord, other: &KernelRecord) -> bool {
    let counts = |k: &KernelRecord| {
        let stated = [k.vgprs, k.sgprs, k.vgpr_spills, k.max_workgroup_size];
        (stated, k.vgprs_requested, k.lds_bytes_requested, k.scratch_bytes_requested)
    };
    (&one.name, &one.target, &one.triton_hash) == (&other.name, &other.target, &other.triton_hash)
        && counts(one) == counts(other)
        && one.symbol_bytes.zip(other.symbol_bytes).is_none_or(|(one, other)| one == other)
}

/// The kernels that the trace names, in the order of the inputs.
struct Search<'a> {
    trace: &'a Trace,
    candidates: Vec<Candidate>,
    /// For each name of the trace, its places in `candidates`.
    by_name: Vec<Vec<usize>>,
}

/// Launches that share a fate, by the place of their name in the trace.
#[derive(Default)]
struct Heap(BTreeMap<usize, Sum>);

impl Heap {
    fn add(&mut self, name: usize, sum: Sum) {
        self.0.entry(name).or_default().add(sum);
    }

    fn sum(&self) -> Sum {
        let mut total = Sum::default();
        self.0.values().for_each(|&sum| total.add(sum));
        total
    }
}

impl<'a> Search<'a> {
    fn new(trace: &'a Trace) -> Self {
        Self { trace, candidates: Vec::new(), by_name: vec![Vec::new(); trace.names.len()] }
    }

    fn names(&self) -> TracedNames {
        TracedNames::new(self.trace.names.iter().map(|(name, _)| name.as_str()))
    }

    fn offer(&mut self, record: KernelRecord, names: &[usize]) {
        let Some(&first) = names.first() else { return };
        let target = record.target.parse::<TargetId>().ok();
        let loads = |gpu| target.is_some_and(|target| target.compatibility(gpu).may_load());
        let can_have_run = self.trace.gpus.is_empty() || self.trace.gpus.iter().any(loads);
        let is_known = |&at: &usize| is_copy(&self.candidates[at].record, &record);
        if can_have_run && !self.by_name[first].iter().any(is_known) {
            names.iter().for_each(|&name| self.by_name[name].push(self.candidates.len()));
            self.candidates.push(Candidate { record, launches: Vec::new() });
        }
    }

    /// The candidates that fit best, and how well.
    fn best(&self, name: usize, shape: &Shape) -> (Vec<usize>, Fit) {
        let fits =
            self.by_name[name].iter().map(|&at| (at, shape.fit(&self.candidates[at].record)));
        let fits: Vec<_> = fits.filter(|&(_, fit)| fit != Fit::Impossible).collect();
        let best = fits.iter().map(|each| each.1).max().unwrap_or(Fit::Impossible);
        (fits.iter().filter(|each| each.1 == best).map(|each| each.0).collect(), best)
    }

    fn finish(mut self) -> Matches {
        let [mut all, mut matched, mut unmatched, mut ambiguous, mut other_build]: [Heap; 5] =
            Default::default();
        let mut rival_targets = BTreeSet::new();
        for (name, (_, shapes)) in self.trace.names.iter().enumerate() {
            for (&shape, &sum) in shapes {
                all.add(name, sum);
                let (best, fit) = self.best(name, &shape);
                match best[..] {
                    [] => unmatched.add(name, sum),
                    [only] => self.candidates[only].launches.push((name, shape, sum, fit)),
                    _ => {
                        let targets = best.iter().map(|&at| &self.candidates[at].record.target);
                        let targets = BTreeSet::from_iter(targets.map(ToString::to_string));
                        if targets.len() > 1 {
                            rival_targets.extend(targets);
                        }
                        ambiguous.add(name, sum);
                    }
                }
            }
        }
        let mut kernels: HashMap<String, Vec<Candidate>> = HashMap::default();
        for mut candidate in self.candidates {
            // If this very code ran, the launches with other registers are a namesake's.
            let best = candidate.launches.iter().map(|each| each.3).max();
            candidate.launches.retain(|&(name, _, sum, fit)| {
                let is_own = Some(fit) == best;
                if is_own { &mut matched } else { &mut unmatched }.add(name, sum);
                if is_own && fit == Fit::OtherBuild {
                    other_build.add(name, sum);
                }
                is_own
            });
            kernels.entry(candidate.record.name.clone()).or_default().push(candidate);
        }

        let gpus: Vec<_> = self.trace.gpus.iter().map(ToString::to_string).collect();
        let no_kernel = match gpus.is_empty() {
            true => "matched no kernel".into(),
            false => format!("matched no kernel for {}", and_list(&gpus)),
        };
        let mut several = "matched several kernels and went to none".to_string();
        if !rival_targets.is_empty() {
            several +=
                &format!(" (--gpu chooses among {})", and_list(&Vec::from_iter(rival_targets)));
        }
        let rebuilt = "went to a kernel with other registers or static LDS, perhaps another build";
        let fates = [(&unmatched, &*no_kernel), (&ambiguous, &several), (&other_build, rebuilt)];
        let warn = |(heap, fate)| warning(self.trace, heap, all.sum(), fate);
        let warnings = fates.into_iter().filter_map(warn).collect();
        let [all, matched, unmatched, ambiguous] =
            [all, matched, unmatched, ambiguous].map(|heap| heap.sum());
        let summary = LaunchSummary {
            file: self.trace.path.display().to_string(),
            total: all.launches,
            matched: matched.launches,
            unmatched: unmatched.launches,
            ambiguous: ambiguous.launches,
            total_ns: all.time_ns,
            matched_ns: matched.time_ns,
            unmatched_ns: unmatched.time_ns,
            ambiguous_ns: ambiguous.time_ns,
        };
        Matches { kernels, summary, warnings }
    }
}

fn warning(trace: &Trace, heap: &Heap, all: Sum, fate: &str) -> Option<Notice> {
    let (&longest, _) = heap.0.iter().max_by_key(|(_, sum)| **sum)?;
    let (name, sum) = (elide(&trace.names[longest].0, NAME_COLUMNS, NAME_COLUMNS), heap.sum());
    let others = (heap.0.len() > 1).then(|| format!(" and {}", plural(heap.0.len() - 1, "other")));
    let reason = format!(
        "{} of {} launches, with {} of the time, {fate}: {name}{}",
        sum.launches,
        all.launches,
        share(sum.time_ns as f64 / all.time_ns.max(1) as f64),
        others.unwrap_or_default()
    );
    let place = Place::new(0, &trace.path.display().to_string());
    Some(Notice::new(&place, NoticeKind::Launches, reason))
}

impl Matches {
    /// `inputs` can be read again. What is wrong with them is left to the command's own pass.
    pub fn in_inputs(launches: &Launches, inputs: &[Input], read: &ReadOptions) -> Self {
        let mut search = Search::new(&launches.0);
        let (names, options) =
            (search.names(), ScanOptions { read: read.clone(), ..Default::default() });
        let named = |module: &mut ModuleScan<'_>, kernels: Vec<gfxlens_object::Kernel>| {
            let named = kernels.into_iter().filter_map(|kernel| {
                let found = Some(names.of(&kernel.name)).filter(|found| !found.is_empty())?;
                Some((module.record(kernel)?, found))
            });
            named.collect::<Vec<_>>()
        };
        let Ok(()) = scan_modules(inputs, &options, &mut Default::default(), named, |found| {
            found.into_iter().for_each(|(record, names)| search.offer(record, &names));
            Ok::<(), Infallible>(())
        });
        search.finish()
    }

    /// `records` are as their files describe them.
    pub fn in_records(launches: &Launches, records: &[KernelRecord]) -> Self {
        let mut search = Search::new(&launches.0);
        let names = search.names();
        records.iter().for_each(|record| search.offer(record.clone(), &names.of(&record.name)));
        search.finish()
    }

    /// Of the launches with the measured workgroup size, the dimensions of the one with the most time.
    pub fn workgroup_shape(&self, record: &KernelRecord) -> Option<[u32; 3]> {
        let found =
            self.kernels.get(&record.name)?.iter().find(|each| is_copy(&each.record, record))?;
        let fitting =
            found.launches.iter().filter(|launch| launch.1.workgroup_size == record.workgroup_size);
        fitting.max_by_key(|launch| launch.2).map(|launch| launch.1.dimensions)
    }

    /// Sets the measured fields of `record`. Of a kernel's copies, only the first gets the time, so
    /// that the times add up.
    pub fn fill(&self, record: &mut KernelRecord) {
        let namesakes = self.kernels.get(&record.name).map_or(&[][..], Vec::as_slice);
        let found = namesakes.iter().find(|each| is_copy(&each.record, record));
        let (mut shapes, mut total) = (BTreeMap::<_, Sum>::new(), Sum::default());
        for (_, shape, sum, _) in found.iter().flat_map(|found| &found.launches) {
            let shape = (shape.workgroup_size, shape.dynamic_lds_bytes(record));
            shapes.entry(shape).or_default().add(*sum);
            total.add(*sum);
        }
        let longest = shapes.iter().max_by_key(|(_, sum)| **sum).map(|(&shape, _)| shape);
        record.measured_workgroup_size = longest.map(|shape| shape.0);
        record.measured_dynamic_lds_bytes = longest.and_then(|shape| shape.1);
        record.measured_shapes = longest.map(|_| shapes.len() as u64);
        let is_first = found.is_some_and(|found| found.record.identity() == record.identity());
        let total = longest.filter(|_| is_first).map(|_| total);
        record.measured_launches = total.map(|total| total.launches);
        record.measured_time_ns = total.map(|total| total.time_ns);
        record.measured_time_share =
            total.map(|total| total.time_ns as f64 / self.summary.total_ns.max(1) as f64);
    }
}

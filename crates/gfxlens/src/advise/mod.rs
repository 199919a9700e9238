//! `advise`: for each kernel, what to change, the weightiest first.

mod accesses;
mod entry;
mod explain;
mod hostcall;
mod idioms;
mod kernel;
mod kind;
mod occupancy;
mod record;
mod spills;
mod timing;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;

use serde::Serialize;

use crate::config::AdviceWaiver;
use crate::functions::{Walk, analyse_each};
use crate::notice::{Completeness, Omission};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, ScanSummary, repeatable, scan_modules};
use crate::sources::Frames;
pub use explain::{Example, Explanation};
use kernel::{Advised, Adviser};
pub(crate) use kernel::{Code, of_kernel, waivers_of};
pub use kind::Kind;
pub use record::{AdviceRecord, AdvisedKernel, Basis, KindTotal};

/// The most kernels that get the costly analyses, unless [`AdviseOptions::thorough`] is set.
pub const MAX_THOROUGH_KERNELS: usize = 256;

/// What to advise on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AdviseOptions {
    /// The kernels and their launch.
    pub scan: ScanOptions,
    /// Which source line an inlined instruction is charged to.
    pub frames: Frames,
    /// Only these kinds; all if there is none.
    pub kinds: Vec<Kind>,
    /// Whether every kernel gets the costly analyses, however many there are.
    pub thorough: bool,
    /// The advice to silence.
    pub waivers: Vec<AdviceWaiver>,
}

/// The advice on the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AdviseReport {
    /// The weightiest first. With a kernel trace, by the measured time of their kernels before that.
    pub advice: Vec<AdviceRecord>,
    /// What the waivers silenced, in the same order.
    pub waived: Vec<AdviceRecord>,
    /// What was met besides.
    #[serde(flatten)]
    pub summary: AdviseSummary,
}

/// The totals of the advice, and what was not looked at.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AdviseSummary {
    /// The kinds that occur: those with the most measured time first, then those in the most kernels.
    pub by_kind: Vec<KindTotal>,
    /// The kernels whose code was wholly understood, without the stubs.
    pub kernels_analysed: usize,
    /// The kernels that do nothing, or only trap.
    pub stubs: usize,
    /// Those of the analysed kernels that call functions, whose code is not searched.
    pub kernels_with_calls: usize,
    /// Those with loops on a GPU that has no timing model.
    pub kernels_without_timeline: usize,
    /// Those whose addresses cannot be worked out, for want of a descriptor or a model of the GPU.
    pub kernels_without_addresses: usize,
    /// Those that did not get the costly analyses, because there were too many.
    pub left_out: Vec<Arc<AdvisedKernel>>,
    /// The places of the waivers that silenced nothing, from 0.
    pub unused_waivers: Vec<usize>,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub scan: ScanSummary,
}

impl Completeness for AdviseSummary {
    fn omissions(&self) -> Vec<Omission> {
        self.scan.omissions()
    }
}

/// Looks for costly idioms, spills and occupancy within reach in each kernel of `inputs`. The costly
/// analyses follow the addresses and model the busiest loops. Of more than [`MAX_THOROUGH_KERNELS`], only
/// those with the most measured time get them, and the summary names the rest.
///
/// The inputs are read twice.
pub fn advise(inputs: &[Input], options: &AdviseOptions) -> AdviseReport {
    advise_with(inputs, options, |_| {})
}

/// `on_kernel` sees each kernel as soon as it is done.
pub(crate) fn advise_with(
    inputs: &[Input],
    options: &AdviseOptions,
    mut on_kernel: impl FnMut(&KernelRecord),
) -> AdviseReport {
    let (mut report, mut scan) = (AdviseReport::default(), ScanSummary::default());
    let inputs = repeatable(inputs, &mut scan.notices);
    let (depth, cache) = (Depth::choose(&inputs, options), Default::default());
    let read = |module: &mut ModuleScan<'_>, kernels| {
        let adviser = Adviser {
            options,
            depth: &depth,
            cache: &cache,
            has_hostcall: module.code.needs_hostcall(),
        };
        analyse_each(module, kernels, Walk::Kernels, |visit| adviser.advise(visit)).kernels
    };
    let mut used_waivers = BTreeSet::new();
    let Ok(()) = scan_modules(&inputs, &options.scan, &mut scan, read, |kernels| {
        for mut advised in kernels {
            on_kernel(&advised.record);
            used_waivers.append(&mut advised.used_waivers);
            report.add(advised);
        }
        Ok::<(), Infallible>(())
    });
    let time = |record: &AdviceRecord| record.kernel.measured_time_ns;
    for records in [&mut report.advice, &mut report.waived] {
        records.sort_by(|a, b| time(b).cmp(&time(a)).then(b.weight.total_cmp(&a.weight)));
    }
    let is_unused = |index: &usize| {
        let kind = options.waivers[*index].kind;
        let was_sought =
            options.wants(kind) && (!kind.is_costly() || report.summary.left_out.is_empty());
        was_sought && !used_waivers.contains(index)
    };
    report.summary.unused_waivers = (0..options.waivers.len()).filter(is_unused).collect();
    report
        .summary
        .by_kind
        .sort_by_key(|total| (Reverse((total.measured_time_ns, total.kernels)), total.kind.name()));
    report.summary.scan = scan;
    report
}

impl AdviseOptions {
    fn wants(&self, kind: Kind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    fn wants_any(&self, is_meant: impl Fn(Kind) -> bool) -> bool {
        Kind::all().any(|kind| is_meant(kind) && self.wants(kind))
    }
}

impl AdviseReport {
    fn add(&mut self, advised: Advised) {
        let summary = &mut self.summary;
        summary.kernels_analysed += usize::from(advised.is_analysed);
        summary.stubs += usize::from(advised.is_stub);
        summary.kernels_with_calls += usize::from(advised.has_calls);
        summary.kernels_without_timeline += usize::from(advised.lacks_timeline);
        summary.kernels_without_addresses += usize::from(advised.lacks_addresses);
        summary.left_out.extend(advised.left_out);
        let (waived, advice): (Vec<_>, Vec<_>) =
            advised.advice.into_iter().partition(|record| record.waiver.is_some());
        let mut entries = BTreeMap::<Kind, usize>::new();
        advice.iter().for_each(|record| *entries.entry(record.kind).or_default() += 1);
        for (kind, entries) in entries {
            let known = summary.by_kind.iter().position(|total| total.kind == kind);
            let index = known.unwrap_or_else(|| {
                summary.by_kind.push(KindTotal {
                    kind,
                    entries: 0,
                    kernels: 0,
                    measured_time_ns: None,
                });
                summary.by_kind.len() - 1
            });
            let total = &mut summary.by_kind[index];
            (total.entries, total.kernels) = (total.entries + entries, total.kernels + 1);
            let times = [total.measured_time_ns, advised.record.measured_time_ns];
            total.measured_time_ns = times.into_iter().flatten().reduce(u64::saturating_add);
        }
        self.advice.extend(advice);
        self.waived.extend(waived);
    }
}

/// Which kernels get the costly analyses. That depends on the inputs alone, and not on a clock.
enum Depth {
    All,
    /// Those of these targets and names.
    Only(BTreeSet<(Arc<str>, String)>),
}

impl Depth {
    fn choose(inputs: &[Input], options: &AdviseOptions) -> Self {
        if options.thorough || !options.wants_any(Kind::is_costly) {
            return Self::All;
        }
        let (mut count, mut traced) = (0, Vec::new());
        // The second reading reports what is wrong with the inputs.
        let _ = crate::scan(inputs, &options.scan, |kernel| {
            count += usize::from(!kernel.stub);
            traced.extend(
                kernel.measured_time_ns.map(|time| (Reverse(time), kernel.target, kernel.name)),
            );
            let is_settled = count > MAX_THOROUGH_KERNELS && options.scan.launches.is_none();
            if is_settled { Err(()) } else { Ok(()) }
        });
        if count <= MAX_THOROUGH_KERNELS {
            return Self::All;
        }
        traced.sort_unstable();
        let longest = traced.into_iter().take(MAX_THOROUGH_KERNELS);
        Self::Only(longest.map(|(_, target, name)| (target, name)).collect())
    }

    fn includes(&self, kernel: &KernelRecord) -> bool {
        match self {
            Self::All => true,
            Self::Only(chosen) => chosen.contains(&(kernel.target.clone(), kernel.name.clone())),
        }
    }
}

//! `memory`: races in LDS, bank conflicts, cache lines and bounds, from the addresses of one workgroup.
//!
//! The integer arithmetic of each wave is run with the user's arguments or with trial values. A finding has a
//! witness, but silence proves nothing: each record says how much was seen, and under which launch.

mod accesses;
mod argument;
mod findings;
mod kernel;
mod launch;
mod patterns;
mod record;
mod survey;

use std::collections::BTreeSet;

use crate::check::{CheckOptions, CheckSummary, Checked, Finding, Verdict};
use crate::functions::{Walk, analyse_each};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanSummary, push_to, scan_modules};
pub use argument::{ArgumentError, GivenArgument};
pub(crate) use kernel::{Found, Subject};
pub use record::{
    AccessRecord, AssumedLaunch, BankConflicts, CacheLines, LaneBank, MemoryRecord, MemoryReport,
    MemorySummary, RaceWitness,
};
pub(crate) use survey::{LazySurvey, LdsCycles, Survey};

/// What to run, and what to accept.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MemoryOptions {
    /// The kernels, the launch, and the findings to accept. The profile and the silicon have no effect.
    pub check: CheckOptions,

    /// Which workgroup of the grid to run.
    pub group_id: [u32; 3],
    /// The arguments that are known. The others take trial values.
    pub arguments: Vec<GivenArgument>,
    /// Whether each access to LDS gets [`BankConflicts::lanes`].
    pub with_lanes: bool,
}

/// One kernel with its findings, waived ones included.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelMemory {
    /// Its accesses and their sums.
    pub record: MemoryRecord,
    /// Its races, and its accesses out of bounds.
    pub findings: Vec<Finding>,
}

/// All that [`memory()`] finds at once.
pub fn collect(inputs: &[Input], options: &MemoryOptions) -> MemoryReport {
    let mut all: Vec<KernelMemory> = Vec::new();
    let Ok(summary) = memory(inputs, options, push_to(&mut all));
    let findings = all.iter_mut().flat_map(|kernel| std::mem::take(&mut kernel.findings));
    let (waived, findings) = findings.partition(|finding| finding.waiver.is_some());
    let kernels = all.into_iter().map(|kernel| kernel.record).collect();
    MemoryReport { kernels, findings, waived, summary }
}

/// Hands `sink` each kernel in `inputs`, in the order of [`scan`](crate::scan()).
///
/// # Errors
/// The first error of `sink`, which ends the run.
pub fn memory<E>(
    inputs: &[Input],
    options: &MemoryOptions,
    sink: impl FnMut(KernelMemory) -> Result<(), E>,
) -> Result<MemorySummary, E> {
    let mut summary = MemorySummary::default();
    memory_into(inputs, options, &mut summary, |_| {}, sink)?;
    Ok(summary)
}

/// `summary` survives an error of `sink`. `on_kernel` runs on the reading threads.
pub(crate) fn memory_into<E>(
    inputs: &[Input],
    options: &MemoryOptions,
    summary: &mut MemorySummary,
    on_kernel: impl Fn(&KernelRecord) + Sync,
    mut sink: impl FnMut(KernelMemory) -> Result<(), E>,
) -> Result<(), E> {
    let scan_options = &options.check.scan;
    let read = |module: &mut ModuleScan<'_>, kernels| {
        let analysed = analyse_each(module, kernels, Walk::Kernels, |visit| {
            let found = kernel::analyse(visit, options);
            on_kernel(visit.record);
            found
        });
        analysed.kernels
    };
    summary.check = CheckSummary::start_for(&options.check, true);
    let (mut scan, mut gate) = (ScanSummary::default(), options.check.gate());
    let mut used_arguments = BTreeSet::new();
    let outcome =
        scan_modules(inputs, scan_options, &mut scan, read, |kernels: Vec<kernel::Found>| {
            kernels.into_iter().try_for_each(|kernel::Found { record, mut checked, given }| {
                used_arguments.extend(given);
                Checked::pass(&mut checked, &mut gate);
                summary.check.add(&checked);
                sink(KernelMemory { record, findings: checked.findings })
            })
        });
    summary.check.conclude(scan, outcome.is_ok());
    summary.check.close_gate(gate, outcome.is_ok() && !scan_options.read.is_stopped());
    let unused = (0..options.arguments.len()).filter(|index| !used_arguments.contains(index));
    summary.unused_arguments = unused.map(|index| options.arguments[index].to_string()).collect();
    if !summary.unused_arguments.is_empty() && summary.check.verdict == Verdict::Clean {
        summary.check.verdict = Verdict::CannotTell;
    }
    outcome
}

//! `scan`: the resources, occupancy, limiter and next step of every kernel.

mod assess;
mod columns;
mod launch;
mod module;
mod record;
pub(crate) mod saved;
mod sites;
mod stubs;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_object::{Code, Kernel, Module, Place};
use serde::Serialize;

use crate::erased::{Erased, Stopped, feed};
use crate::launch::{LaunchSummary, Launches, Matches};
use crate::name::Demangler;
use crate::notice::{Completeness, Notice, NoticeKind, Notices, Omission};
use crate::read::{Input, ReadOptions};
pub(crate) use columns::Cell;
pub(crate) use module::ModuleScan;
pub(crate) use record::{DEFAULT_WORKGROUP_SIZE, Identity};
pub use record::{KernelRecord, SizeSource};
#[cfg(feature = "cli")]
pub(crate) use sites::sites_into;
pub use sites::{SiteRecord, SitesReport, collect_sites, sites};

/// What to scan for, and the launch to assume.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScanOptions {
    /// How to read the inputs.
    pub read: ReadOptions,
    /// Only kernels whose mangled or demangled name contains one of these patterns, or whose
    /// short ID is one. `*` stands for any text, `^` and `$` for the ends.
    pub kernels: Vec<String>,
    /// The workgroup size, for kernels that do not fix theirs. A kernel's maximum caps it.
    pub workgroup_size: Option<u32>,
    /// Its dimensions, for whatever follows addresses. Unless their product is that size, it has one row.
    pub workgroup_shape: Option<[u32; 3]>,
    /// The dynamic LDS per workgroup, for kernels whose files do not state it.
    pub dynamic_lds_bytes: Option<u32>,
    /// Whether to fill in [`KernelRecord::demangled`].
    pub demangle: bool,
    /// A kernel trace. The kernels in it get their measured time, and their real launch in place of
    /// `workgroup_size` and `dynamic_lds_bytes`. The inputs are then read twice.
    pub launches: Option<Launches>,
    /// If there are any, only the kernels with these targets and mangled names.
    pub(crate) only: BTreeSet<(Arc<str>, String)>,
}

/// What a scan met besides its records.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ScanSummary {
    /// The code objects and listings that were read.
    pub code_objects: usize,
    /// Their kernels, whether or not a pattern selected them.
    pub kernels_read: usize,
    /// The kernels that were handed to the sink.
    pub kernels_selected: usize,
    /// The targets that were passed over because they would not load on the GPU asked for.
    pub other_targets: BTreeSet<Arc<str>>,
    /// What was not analysed, and warnings.
    #[serde(flatten)]
    pub notices: Notices,
    /// What became of the launches of a kernel trace, if one was given.
    pub launches: Option<LaunchSummary>,
}

impl Completeness for ScanSummary {
    fn omissions(&self) -> Vec<Omission> {
        let nothing_selected = if self.kernels_selected > 0 {
            None
        } else if self.kernels_read > 0 {
            Some(Omission::NoMatch(self.kernels_read))
        } else if self.code_objects == 0 && !self.other_targets.is_empty() {
            Some(Omission::NothingLoads(self.other_targets.iter().cloned().collect()))
        } else {
            return self.notices.omissions_without_kernels();
        };
        nothing_selected.into_iter().chain(self.notices.omissions()).collect()
    }
}

/// The kernels of the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ScanReport {
    /// In an order that depends on the inputs alone.
    pub kernels: Vec<KernelRecord>,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub summary: ScanSummary,
}

/// All the records of [`scan()`] at once.
pub fn collect(inputs: &[Input], options: &ScanOptions) -> ScanReport {
    let mut kernels = Vec::new();
    let Ok(summary) = scan(inputs, options, push_to(&mut kernels));
    ScanReport { kernels, summary }
}

/// The sink of the collecting forms.
pub(crate) fn push_to<T>(records: &mut Vec<T>) -> impl FnMut(T) -> Result<(), Infallible> {
    |record| {
        records.push(record);
        Ok(())
    }
}

/// Hands each kernel of `inputs` to `sink` as soon as it is read, in an order that depends on the
/// inputs alone. What cannot be read is named in the summary, and the rest is still scanned.
///
/// # Errors
/// The first error of `sink`, which ends the scan.
pub fn scan<E>(
    inputs: &[Input],
    options: &ScanOptions,
    mut sink: impl FnMut(KernelRecord) -> Result<(), E>,
) -> Result<ScanSummary, E> {
    let mut summary = ScanSummary::default();
    let read = |module: &mut ModuleScan<'_>, kernels| module.records(kernels).collect::<Vec<_>>();
    scan_modules(inputs, options, &mut summary, read, |records| {
        records.into_iter().try_for_each(&mut sink)
    })?;
    Ok(summary)
}

/// The records of the kernels of a module that is already read, by their names.
pub(crate) fn records_of(
    code: &Code,
    module: &Module,
    options: &ScanOptions,
) -> HashMap<Arc<str>, KernelRecord> {
    let (demangler, mut module) = (Demangler::default(), module.clone());
    let kernels = std::mem::take(&mut module.kernels);
    let mut scan = ModuleScan::new(code, module, options, &demangler, None, 1);
    scan.records(kernels).map(|record| (record.name.as_str().into(), record)).collect()
}

/// Those of `inputs` that can be read twice, or held in memory for that.
pub(crate) fn repeatable(inputs: &[Input], notices: &mut Notices) -> Vec<Input> {
    let hold = |input: &Input| {
        let place = Place::new(0, &input.name());
        let notice = |error: std::io::Error| {
            notices.push(Notice::new(&place, NoticeKind::Unreadable, error.to_string()));
        };
        input.repeatable().map_err(notice).ok()
    };
    inputs.iter().filter_map(hold).collect()
}

/// The walk behind every command that reports on kernels. `read` runs on the thread that opened a
/// code object, while that is in its cache, and `sink` gets the outcomes in order. `summary`
/// survives an error of `sink`.
pub(crate) fn scan_modules<Batch: Send + 'static, E>(
    inputs: &[Input],
    options: &ScanOptions,
    summary: &mut ScanSummary,
    read: impl Fn(&mut ModuleScan<'_>, Vec<Kernel>) -> Batch + Sync,
    mut sink: impl FnMut(Batch) -> Result<(), E>,
) -> Result<(), E> {
    let restore = |batch: Erased| batch.restore().map_or(Ok(()), &mut sink);
    let read = |module: &mut ModuleScan<'_>, kernels| Erased::new(read(module, kernels));
    feed(restore, |sink| scan_modules_erased(inputs, options, summary, &read, sink))
}

fn scan_modules_erased(
    inputs: &[Input],
    options: &ScanOptions,
    summary: &mut ScanSummary,
    read: &(dyn Fn(&mut ModuleScan<'_>, Vec<Kernel>) -> Erased + Sync),
    sink: &mut dyn FnMut(Erased) -> Result<(), Stopped>,
) -> Result<(), Stopped> {
    let held = options.launches.as_ref().map(|_| repeatable(inputs, &mut summary.notices));
    let inputs = held.as_deref().unwrap_or(inputs);
    let matches =
        options.launches.as_ref().map(|trace| Matches::in_inputs(trace, inputs, &options.read));
    if let Some(matches) = &matches {
        summary.launches = Some(matches.summary.clone());
        summary.notices.warnings.extend_from_slice(&matches.warnings);
    }
    let demangler = Demangler::default();
    let threads = options.read.threads();
    let device = options.read.gpu.as_ref();
    let visit = |code: Code| {
        let mut module = code.read(device)?;
        if !module.target.is_selected_by(device) {
            return Ok(Err(module.target.to_string()));
        }
        stubs::mark(&code, &mut module);
        let kernels = std::mem::take(&mut module.kernels);
        let mut scan =
            ModuleScan::new(&code, module, options, &demangler, matches.as_ref(), threads);
        let batch = read(&mut scan, kernels);
        Ok(Ok((batch, scan.kernels_read, scan.kernels_selected, scan.notices)))
    };
    options.read.walk(inputs, visit, |scanned| {
        match scanned {
            Err(problem) => summary.notices.push(Notice::of(problem)),
            Ok(Err(other_target)) => {
                summary.other_targets.insert(other_target.into());
            }
            Ok(Ok((batch, read, selected, notices))) => {
                summary.code_objects += 1;
                summary.kernels_read += read;
                summary.kernels_selected += selected;
                notices.into_iter().for_each(|notice| summary.notices.push(notice));
                sink(batch)?;
            }
        }
        Ok(())
    })
}

//! The one pass over the inputs.
//!
//! It decodes and checks every function. Which kernels are most in need is known only at its end, so it
//! keeps the decoded code of those that lead so far.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gfxlens_object::{Body, Code, Wrapper};
use gfxlens_target::Gpu;

use super::ReportOptions;
use super::changes::Changes;
use super::findings::{Findings, Tally, first_of_each_rule};
use super::kernels::{Kernels, Listed, MAX_ROWS, key};
use super::ranking::{Need, Rank, Shortlist};
use crate::check::{self, Checked, Finding};
use crate::functions::{Decoded, Entry, Visit, Walk, analyse_each};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanSummary, scan_modules};

pub(super) struct Survey {
    pub kernels: Kernels,
    pub findings: Findings,
    /// The kernels whose code the page is to show.
    pub candidates: Shortlist<Candidate>,
}

pub(super) struct Candidate {
    pub record: Arc<KernelRecord>,
    pub entry: Entry,
    pub decoded: Option<Decoded>,
    pub findings: Vec<Finding>,
    pub launched_shape: Option<[u32; 3]>,
    /// `None` if its functions cannot be read.
    pub module: Option<Arc<HeldModule>>,
}

/// What it takes to spell a module's instructions and find their lines.
pub(super) struct HeldModule {
    pub code: Code,
    pub built_for: &'static Gpu,
    pub runs_on: &'static Gpu,
}

impl HeldModule {
    fn new(module: &ModuleScan<'_>) -> Option<Self> {
        let mut code = module.code.clone();
        // A slice would keep the code for all the other GPUs of an inflated bundle alive.
        if let (Body::Elf(bytes), Wrapper::Bundle) = (&mut code.body, code.place.wrapper) {
            *bytes = bytes.to_vec().into();
        }
        Some(Self { code, built_for: module.built_for?, runs_on: module.runs_on? })
    }
}

/// The outcome for one module. Its ranks count from its own first kernel.
struct Batch {
    checked: Checked,
    kernels: Vec<(Rank, Listed)>,
    candidates: Shortlist<Candidate>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Surveyor<'a> {
    options: &'a ReportOptions,
    /// For how many kernels the page has code.
    room: usize,
    changes: Option<&'a Changes>,
    on_kernel: &'a (dyn Fn(&KernelRecord) + Sync),
    /// Of the modules that have been delivered, which all come before those that are being read.
    leaders: Mutex<Shortlist<Candidate>>,
}

pub(super) fn run(
    inputs: &[Input],
    options: &ReportOptions,
    changes: Option<&Changes>,
    on_kernel: &(dyn Fn(&KernelRecord) + Sync),
) -> Survey {
    let room = options.max_kernels_with_code.min(MAX_ROWS);
    let leaders = Mutex::new(Shortlist::new(room));
    let surveyor = Surveyor { options, room, changes, on_kernel, leaders };
    let (mut kernels, mut findings) = (Kernels::new(), Findings::new(&options.check));
    let (mut scan, mut first_position) = (ScanSummary::default(), 0);
    let read = |module: &mut ModuleScan<'_>, kernels| surveyor.read(module, kernels);
    let Ok(()) = scan_modules(inputs, &options.check.scan, &mut scan, read, |batch| {
        findings.add(batch.checked);
        let mut leaders = lock(&surveyor.leaders);
        for ((need, position), candidate) in batch.candidates.values {
            leaders.offer((need, first_position + position), candidate);
        }
        drop(leaders);
        let end = batch.kernels.last().map_or(0, |&((_, position), _)| position + 1);
        for ((need, position), listed) in batch.kernels {
            kernels.add((need, first_position + position), listed);
        }
        first_position += end;
        Ok::<(), Infallible>(())
    });
    findings.summary.conclude(scan, true);
    let candidates = surveyor.leaders.into_inner().unwrap_or_else(PoisonError::into_inner);
    Survey { kernels, findings, candidates }
}

impl Surveyor<'_> {
    fn read(&self, module: &mut ModuleScan<'_>, kernels: Vec<gfxlens_object::Kernel>) -> Batch {
        let candidates = Mutex::new(Shortlist::new(self.room));
        let parts =
            analyse_each(module, kernels, Walk::ForCheck, |visit| self.visit(visit, &candidates));
        let mut candidates = candidates.into_inner().unwrap_or_else(PoisonError::into_inner);
        if parts.is_listed && !candidates.values.is_empty() {
            let held = HeldModule::new(module).map(Arc::new);
            candidates.values.values_mut().for_each(|candidate| candidate.module = held.clone());
        }
        let mut kernels = Vec::new();
        let parts = parts.map(|(checked, kernel)| {
            kernels.extend(kernel);
            checked
        });
        Batch { checked: check::join(module, parts, &self.options.check), kernels, candidates }
    }

    fn visit(
        &self,
        visit: &mut Visit<'_>,
        candidates: &Mutex<Shortlist<Candidate>>,
    ) -> (Checked, Option<(Rank, Listed)>) {
        let (checked, decoded) = check::function(visit, &self.options.check);
        let (entry, record) = (visit.entry, visit.record.clone());
        if entry.is_callee() {
            return (checked, None);
        }
        (self.on_kernel)(&record);
        let tally = Tally::of(&checked.findings);
        let regression =
            self.changes.and_then(|changes| changes.regression(key(record.identity())));
        let need = Need::new(&record, tally.errors, regression);
        if !record.stub && lock(&self.leaders).admits_later(need) {
            let candidate = Candidate {
                record: record.clone(),
                entry: entry.clone(),
                decoded,
                findings: first_of_each_rule(&checked.findings),
                launched_shape: visit.module.launched_shape(&record),
                module: None,
            };
            lock(candidates).offer((need, entry.position), candidate);
        }
        (checked, Some(((need, entry.position), Listed { record, tally })))
    }
}

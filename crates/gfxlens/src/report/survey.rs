//! The one pass over the inputs.
//!
//! It decodes and checks every function. Which kernels are most in need is known only at its end, so it
//! keeps the decoded code of those that lead so far.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use gfxlens_object::{Body, Code, Wrapper};
use gfxlens_target::Gpu;

use super::ReportOptions;
use super::changes::Changes;
use super::contenders::{Contender, Contenders};
use super::findings::{Findings, Tally, first_of_each_rule};
use super::kernels::{Kernels, Listed, MAX_ROWS, key};
use super::ranking::{Need, Rank};
use crate::advise;
use crate::check::{self, Checked, Finding, Owner};
use crate::functions::{Decoded, Entry, Visit, Walk, analyse_each};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanSummary, scan_modules};

pub(super) struct Survey {
    pub kernels: Kernels,
    pub findings: Findings,
    /// The kernels whose code the page is to show, in the order in which they get the room.
    pub candidates: Vec<(Rank, Arc<Candidate>)>,
}

pub(super) struct Candidate {
    pub record: Arc<KernelRecord>,
    pub entry: Entry,
    pub decoded: Option<Decoded>,
    pub findings: Vec<Finding>,
    pub tally: Tally,
    pub owner: Owner,
    pub advice_waivers: Vec<usize>,
    pub launched_shape: Option<[u32; 3]>,
    /// It stays empty if the module's functions cannot be read.
    pub module: Arc<OnceLock<HeldModule>>,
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
    candidates: Contenders<Candidate>,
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
    leaders: Mutex<Contenders<Candidate>>,
}

pub(super) fn run(
    inputs: &[Input],
    options: &ReportOptions,
    changes: Option<&Changes>,
    on_kernel: &(dyn Fn(&KernelRecord) + Sync),
) -> Survey {
    let room = options.max_kernels_with_code.min(MAX_ROWS);
    let leaders = Mutex::new(Contenders::new(room));
    let surveyor = Surveyor { options, room, changes, on_kernel, leaders };
    let (mut kernels, mut findings) = (Kernels::default(), Findings::new(&options.check));
    let (mut scan, mut first_position) = (ScanSummary::default(), 0);
    let read = |module: &mut ModuleScan<'_>, kernels| surveyor.read(module, kernels);
    let Ok(()) = scan_modules(inputs, &options.check.scan, &mut scan, read, |batch| {
        findings.add(batch.checked);
        lock(&surveyor.leaders).append(batch.candidates, first_position);
        let end = batch.kernels.last().map_or(0, |&((_, position), _)| position + 1);
        for ((need, position), listed) in batch.kernels {
            kernels.add((need, first_position + position), listed);
        }
        first_position += end;
        Ok::<(), Infallible>(())
    });
    findings.summary.conclude(scan, true);
    let candidates =
        surveyor.leaders.into_inner().unwrap_or_else(PoisonError::into_inner).winners();
    kernels.make_room_for(candidates.iter().map(|(rank, candidate)| {
        (*rank, Listed { record: candidate.record.clone(), tally: candidate.tally })
    }));
    Survey { kernels, findings, candidates }
}

impl Surveyor<'_> {
    fn read(&self, module: &mut ModuleScan<'_>, kernels: Vec<gfxlens_object::Kernel>) -> Batch {
        let (candidates, held) = (Mutex::new(Contenders::new(self.room)), Arc::default());
        let parts = analyse_each(module, kernels, Walk::ForCheck, |visit| {
            self.visit(visit, &candidates, &held)
        });
        let candidates = candidates.into_inner().unwrap_or_else(PoisonError::into_inner);
        if parts.is_listed
            && !candidates.is_empty()
            && let Some(module) = HeldModule::new(module)
        {
            held.get_or_init(|| module);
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
        candidates: &Mutex<Contenders<Candidate>>,
        module: &Arc<OnceLock<HeldModule>>,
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
        let rank = (Need::new(&record, tally.errors, regression), entry.position);
        let counted = checked.findings.iter().filter(|finding| finding.waiver.is_none());
        let rules: BTreeSet<_> = counted.map(|finding| finding.rule).collect();
        if !record.stub && lock(&self.leaders).admits_later(rank.0, &record.target, &rules) {
            let value = Arc::new(Candidate {
                record: record.clone(),
                entry: entry.clone(),
                decoded,
                findings: first_of_each_rule(&checked.findings),
                tally,
                owner: Owner::of(visit, &self.options.check),
                advice_waivers: advise::waivers_of(visit, &self.options.advice_waivers),
                launched_shape: visit.module.launched_shape(&record),
                module: module.clone(),
            });
            lock(candidates).offer(Contender { rank, target: record.target.clone(), rules, value });
        }
        (checked, Some((rank, Listed { record, tally })))
    }
}

//! `check`: is the wave size wrong, or is a nop or a wait missing?

mod allocation;
mod baseline;
mod code;
mod descriptor;
mod ends;
mod fix;
mod module;
mod needs;
mod owner;
pub(crate) mod pattern;
mod record;
mod rule;

use crate::config::Waiver;
use crate::functions::{Walk, analyse_each};
use crate::notice::{Completeness, Notice, NoticeKind};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, ScanSummary, push_to, scan_modules};
use crate::sources::Frames;
pub(crate) use baseline::Gate;
pub use baseline::{Baseline, BaselineError};
pub(crate) use code::Code;
pub use fix::{Fixed, Insertion, Unmended, fix};
pub(crate) use module::{Checked, function, join};
pub(crate) use owner::Owner;
pub use pattern::Pattern;
pub use record::{
    CheckReport, CheckSummary, DistanceUnit, ExpansionLine, Finding, NotCovered, Site, Verdict,
};
pub use rule::{Rule, RuleFamily, Severity};

/// Which assumptions about the hardware a check may rely on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Accepts what LLVM 24 relies on, and leaves out the notes.
    #[default]
    Compiler,
    /// Counts no copy as a vector instruction and assumes no order between pipes. Has the notes.
    Strict,
}

/// The stepping of gfx1250, on which some distances depend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Silicon {
    /// For which LLVM 22 and 23 pad.
    A0,
    /// For which LLVM 24 pads.
    #[default]
    B0,
}

impl Silicon {
    pub(crate) fn of_machine(self) -> gfxlens_machine::Silicon {
        match self {
            Self::A0 => gfxlens_machine::Silicon::A0,
            Self::B0 => gfxlens_machine::Silicon::B0,
        }
    }
}

/// What to check, and what to accept.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The kernels, and the launch to assume.
    pub scan: ScanOptions,
    /// Which source line an inlined instruction is charged to.
    pub frames: Frames,
    /// Which assumptions about the hardware to rely on.
    pub profile: Profile,
    /// The stepping of gfx1250.
    pub silicon: Silicon,
    /// Rules whose findings are dropped. This wins over `deny`.
    pub allow: Vec<Rule>,
    /// Rules whose findings are errors, notes included.
    pub deny: Vec<Rule>,
    /// Whether every warning is an error.
    pub deny_warnings: bool,
    /// Whether the verdict can be clean although a family of rules was not applied.
    pub allow_not_covered: bool,
    /// The findings to accept.
    pub waivers: Vec<Waiver>,
    /// The errors that are known. They are only counted, so that new ones alone fail.
    pub baseline: Option<Baseline>,
    /// Whether every error counts as known, and goes into [`CheckSummary::recorded_baseline`].
    pub records_baseline: bool,
}

impl CheckOptions {
    pub(crate) fn gate(&self) -> Gate {
        match self.records_baseline {
            true => Gate::recording(),
            false => Gate::accepting(self.baseline.as_ref()),
        }
    }

    /// That of a finding, once `deny` is applied.
    fn severity(&self, rule: Rule, own: Severity) -> Severity {
        let is_denied =
            self.deny.contains(&rule) || (self.deny_warnings && own == Severity::Warning);
        if is_denied { Severity::Error } else { own }
    }
}

/// All the findings of [`check()`] at once.
pub fn collect(inputs: &[Input], options: &CheckOptions) -> CheckReport {
    let mut all = Vec::new();
    let Ok(summary) = check(inputs, options, push_to(&mut all));
    let (waived, findings) = all.into_iter().partition(|finding| finding.waiver.is_some());
    CheckReport { findings, waived, summary }
}

/// Hands `sink` each finding in `inputs`, waived ones included, in the order of
/// [`scan`](crate::scan()). The callable functions of a code object are checked after its kernels.
///
/// # Errors
/// The first error of `sink`, which ends the run.
pub fn check<E>(
    inputs: &[Input],
    options: &CheckOptions,
    sink: impl FnMut(Finding) -> Result<(), E>,
) -> Result<CheckSummary, E> {
    let mut summary = CheckSummary::default();
    check_into(inputs, options, &mut summary, |_| {}, sink)?;
    Ok(summary)
}

/// `summary` survives an error of `sink`. `on_kernel` runs on the reading threads.
pub(crate) fn check_into<E>(
    inputs: &[Input],
    options: &CheckOptions,
    summary: &mut CheckSummary,
    on_kernel: impl Fn(&KernelRecord) + Sync,
    mut sink: impl FnMut(Finding) -> Result<(), E>,
) -> Result<(), E> {
    *summary = CheckSummary::start(options);
    let mut scan = ScanSummary::default();
    let read = |module: &mut ModuleScan<'_>, kernels| {
        let parts = analyse_each(module, kernels, Walk::ForCheck, |visit| {
            if !visit.entry.is_callee() {
                on_kernel(visit.record);
            }
            function(visit, options).0
        });
        join(module, parts, options)
    };
    let mut gate = options.gate();
    let outcome = scan_modules(inputs, &options.scan, &mut scan, read, |mut checked: Checked| {
        checked.pass(&mut gate);
        summary.add(&checked);
        checked.findings.into_iter().try_for_each(&mut sink)
    });
    summary.conclude(scan, outcome.is_ok());
    summary.close_gate(gate, outcome.is_ok() && !options.scan.read.is_stopped());
    outcome
}

impl CheckSummary {
    pub(crate) fn start(options: &CheckOptions) -> Self {
        Self::start_for(options, false)
    }

    /// `check` and `memory` share their waivers, and each looks only at those of its own rules.
    pub(crate) fn start_for(options: &CheckOptions, is_memory: bool) -> Self {
        let is_own = |&index: &usize| options.waivers[index].rule.0.needs_launch() == is_memory;
        Self {
            unused_waivers: (0..options.waivers.len()).filter(is_own).collect(),
            allows_not_covered: options.allow_not_covered,
            ..Self::default()
        }
    }

    pub(crate) fn add(&mut self, checked: &Checked) {
        self.kernels_checked += checked.kernels;
        self.functions_checked += checked.functions;
        self.instructions_checked += checked.instructions;
        self.allowed_count += checked.allowed;
        self.hidden_note_count += checked.hidden_notes;
        self.known_count += checked.known.len();
        self.count_patterns(&checked.findings, &checked.known);
        self.unused_waivers.retain(|index| !checked.used_waivers.contains(index));
        for (&(family, gpu), &functions) in &checked.not_covered {
            match self
                .not_covered
                .binary_search_by_key(&(family, gpu), |each| (each.family, each.gpu))
            {
                Ok(at) => self.not_covered[at].functions += functions,
                Err(at) => self.not_covered.insert(at, NotCovered { family, gpu, functions }),
            }
        }
        checked.findings.iter().for_each(|finding| self.count(finding));
    }

    /// Gives the verdict. `is_finished` says whether the walk came to its end.
    pub(crate) fn conclude(&mut self, scan: ScanSummary, is_finished: bool) {
        self.scan = scan;
        self.rank_patterns();
        debug_assert!(self.kernels_checked <= self.scan.kernels_selected);
        self.verdict = match self.error_count {
            0 if is_finished && self.is_complete() => Verdict::Clean,
            0 => Verdict::CannotTell,
            _ => Verdict::Errors,
        };
    }

    /// A slip in a path must not cost a good baseline.
    pub(crate) fn close_gate(&mut self, gate: Gate, is_finished: bool) {
        let is_lost =
            |each: &Notice| matches!(each.kind, NoticeKind::Unreadable | NoticeKind::Damaged);
        let is_whole = is_finished
            && self.scan.kernels_selected > 0
            && !self.scan.notices.skipped.iter().any(is_lost);
        let (stale_entries, recorded) = gate.finish();
        self.stale_baseline_entries = stale_entries;
        self.recorded_baseline = recorded.filter(|_| is_whole);
    }

    fn count(&mut self, finding: &Finding) {
        if finding.waiver.is_some() {
            self.waived_count += 1;
            return;
        }
        *self.by_rule.entry(finding.rule).or_default() += 1;
        let count = match finding.severity {
            Severity::Error => &mut self.error_count,
            Severity::Warning => &mut self.warning_count,
            Severity::Note => &mut self.note_count,
        };
        *count += 1;
    }
}

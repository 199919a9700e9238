//! `diff`: what changed between two builds, and is that a regression?

mod assign;
mod baseline;
mod budget;
mod code;
mod costs;
mod devices;
mod facts;
mod judge;
mod likeness;
mod loops;
mod pairing;
mod rank;
mod record;
mod renames;
mod side;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use crate::config::{Budget, DiffWaiver};
use crate::notice::{Completeness, NoticeKind, Notices, Omission};
use crate::read::Input;
use crate::scan::ScanOptions;
#[cfg(feature = "cli")]
pub(crate) use baseline::baseline_into;
pub use baseline::{Baseline, baseline};
use devices::Devices;
use judge::Judge;
pub(crate) use judge::loses_sizes;
pub use record::{
    Cause, Change, CodeChange, CodeFigures, LineChange, NewConflict, NewIdiom, Rename,
};
pub(crate) use renames::Signature;
use side::Side;

/// What to compare, and what to accept.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DiffOptions {
    /// The kernels, and the launch to assume on both sides.
    pub scan: ScanOptions,
    /// Limits on the new kernels.
    pub budgets: Vec<Budget>,
    /// Regressions that are accepted.
    pub waivers: Vec<DiffWaiver>,
    /// This many of the first changes get the source lines that hold more or fewer registers. With 0, code
    /// is compared only if `deny` or a budget needs it.
    pub max_code_changes: usize,
    /// Those of [`Cause::OF_CODE`] that are regressions.
    pub deny: Vec<Cause>,
}

impl Default for DiffOptions {
    fn default() -> Self {
        let (budgets, waivers, deny) = Default::default();
        Self { scan: ScanOptions::default(), budgets, waivers, max_code_changes: 20, deny }
    }
}

impl DiffOptions {
    fn compares_code(&self) -> bool {
        let needs_code =
            |budget: &Budget| budget.max_loop_slowdown_percent.is_some() || !budget.deny.is_empty();
        self.max_code_changes > 0 || !self.deny.is_empty() || self.budgets.iter().any(needs_code)
    }
}

/// The answer of `diff`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum DiffVerdict {
    /// Nothing got worse, or what did is accepted.
    Pass,
    /// There is a regression.
    Fail,
    /// There is none in what was compared, but that was not everything.
    #[default]
    CannotTell,
}

/// What `diff` found.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiffReport {
    /// The answer.
    pub verdict: DiffVerdict,
    /// The kernels that changed, came, went or are over a budget. The worst is first.
    pub changes: Vec<Change>,
    /// The kernels that are on both sides.
    pub kernels_matched: usize,
    /// Those of them with the same resources but code of another size. They are no changes.
    pub kernels_resized: usize,
    /// The templates whose kernels have other parameters or template arguments. That alone is no change.
    pub renames: Vec<Rename>,
    /// The targets for which no code is left. Of one that is gone in part, the devices.
    pub vanished_targets: BTreeSet<Arc<str>>,
    /// The places, from 0, of the budgets that apply to no kernel.
    pub unused_budgets: Vec<usize>,
    /// The places, from 0, of the waivers that accept nothing.
    pub unused_waivers: Vec<usize>,
    /// What could not be compared, each with its place and cause.
    pub uncompared: Vec<String>,
    /// What was not compared, and has no bearing on the verdict.
    pub remarks: Vec<String>,
    /// What was not read on either side, and warnings.
    #[serde(flatten)]
    pub notices: Notices,
}

impl Completeness for DiffReport {
    fn omissions(&self) -> Vec<Omission> {
        let uncompared = self.uncompared.iter().cloned().map(Omission::Undecided);
        self.notices.omissions().into_iter().chain(uncompared).collect()
    }
}

/// Compares two inputs, either of which may be a saved `scan --format json` or a [`baseline()`].
pub fn diff(old: &Input, new: &Input, options: &DiffOptions) -> DiffReport {
    diff_many(old, std::slice::from_ref(new), options)
}

/// The new side is all of `new`.
pub(crate) fn diff_many(old: &Input, new: &[Input], options: &DiffOptions) -> DiffReport {
    let mut report = DiffReport::default();
    let [mut old, mut new] =
        [std::slice::from_ref(old), new].map(|inputs| Side::read(inputs, &options.scan));
    for side in [&old, &new] {
        report.notices.skipped.extend_from_slice(&side.notices.skipped);
        report.notices.warnings.extend_from_slice(&side.notices.warnings);
    }
    // Both sides may say the same of a kernel trace.
    report.notices.warnings.dedup_by(|a, b| a.kind == NoticeKind::Launches && a == b);
    // A build that has lost all its kernels is a regression; a file without any code is a mistake.
    let empty = [(&old, old.kernels.is_empty()), (&new, !new.has_code)];
    for (side, _) in empty.iter().filter(|(side, is_empty)| *is_empty && !side.is_incomplete()) {
        let is_narrowed = options.scan.read.gpu.is_some() || !options.scan.kernels.is_empty();
        let what = if side.has_code && is_narrowed {
            "no kernel of it is selected"
        } else {
            "it holds no kernel"
        };
        report.uncompared.push(format!("{}: {what}", side.name()));
    }
    if empty.iter().any(|each| each.1) {
        return report;
    }

    let devices = Devices::new(old.kernels.iter().chain(&new.kernels), options.scan.read.gpu);
    let pairs = pairing::pair(&old.kernels, &new.kernels, &devices);
    for &(before, after) in &pairs.matched {
        old.adopt_stub(before, &new.kernels[after]);
        new.adopt_stub(after, &old.kernels[before]);
    }
    if options.compares_code() {
        code::analyse([&mut old, &mut new], &pairs.matched, &options.scan);
    }
    compare([&old, &new], &pairs, &devices, options, &mut report);
    report.changes.sort_by_cached_key(rank::rank);
    code::add_lines(&mut report.changes, [&old, &new], options);

    report.verdict = match report.changes.first().is_some_and(|worst| worst.regression) {
        true => DiffVerdict::Fail,
        false if report.is_complete() => DiffVerdict::Pass,
        false => DiffVerdict::CannotTell,
    };
    report
}

fn compare(
    [old, new]: [&Side; 2],
    pairs: &pairing::Pairs,
    devices: &Devices,
    options: &DiffOptions,
    report: &mut DiffReport,
) {
    let (mut judge, mut renamed, compares_code) =
        (Judge::new(options), Vec::new(), options.compares_code());
    for &(at, after) in &pairs.matched {
        let comparison = compares_code.then(|| code::compare([old, new], (at, after)));
        let (before, after) = (&old.kernels[at], &new.kernels[after]);
        let change = judge.matched(before, after, comparison.unwrap_or_default());
        report.kernels_resized += usize::from(
            change.is_none()
                && before.symbol_bytes.zip(after.symbol_bytes).is_some_and(|(a, b)| a != b),
        );
        let (is_guess, is_renamed) = (pairs.guessed.contains(&at), pairs.renamed.contains(&at));
        renamed.extend(
            is_renamed
                .then(|| (before, after, change.as_ref().is_some_and(|each| each.regression))),
        );
        report.changes.extend(change.map(|change| Change { is_guess, is_renamed, ..change }));
    }
    report.kernels_matched = pairs.matched.len();
    report.renames = renames::summary(renamed.into_iter());

    // What could not be read, or was not saved, has not vanished.
    let vanished =
        pairs.vanished.iter().filter(|_| !new.is_incomplete()).map(|&at| &old.kernels[at]);
    let (unsaved, vanished): (Vec<_>, Vec<_>) = vanished.partition(|kernel| new.may_lack(kernel));
    report.changes.extend(vanished.iter().map(|kernel| judge.vanished(kernel)));
    let present =
        Vec::from_iter(BTreeSet::from_iter(new.kernels.iter().map(|kernel| &*kernel.target)));
    for target in BTreeSet::from_iter(vanished.iter().map(|kernel| &kernel.target)) {
        match devices.uncovered(target, &present) {
            all if all.len() == devices.of(target).len() => {
                report.vanished_targets.extend([target.clone()])
            }
            some => {
                report.vanished_targets.extend(some.into_iter().map(|device| device[..].into()))
            }
        }
    }

    let added: Vec<_> = pairs.added.iter().map(|&at| &new.kernels[at]).collect();
    let mut variants: HashMap<_, Vec<_>> = HashMap::default();
    for (at, kernel) in old.kernels.iter().enumerate().filter(|each| each.1.triton_hash.is_some()) {
        variants.entry((&kernel.target, &kernel.name)).or_default().push((at, kernel));
    }
    variants.values_mut().for_each(|all| all.sort_by_key(|each| assign::order(each.1)));
    for kernel in &added {
        let earlier = variants.get(&(&kernel.target, &kernel.name));
        report.changes.push(judge.added(kernel, earlier.map_or(&[], Vec::as_slice)));
    }
    let unsure = added.iter().filter(|kernel| old.may_lack(kernel)).count();
    for (side, count) in [(old, unsure), (new, unsaved.len())].into_iter().filter(|each| each.1 > 0)
    {
        report.uncompared.push(format!(
            "{}: it was saved with a filter, and lacks {count} of the other side's kernels. Save a whole \
             scan, or give the same -k and --gpu",
            side.name()
        ));
    }
    judge.finish(report);
}

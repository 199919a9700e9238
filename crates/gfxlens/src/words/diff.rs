//! A whole diff in words, for the terminal, Markdown and the report alike.

use super::change::{Namesakes, cells, details, gains_waves, is_minor, title};
use super::occupancy::assumed_launch;
use super::text::{and_list, elide, plural};
use crate::diff::{Rename, Signature};
use crate::{Change, DiffReport, DiffVerdict};

pub(crate) const TITLES: [&str; 6] = ["Target", "Kernel", "Waves", "VGPRs", "Spills", "Change"];

const MAX_ROWS: usize = 20;
/// Of the changes that matter to no one.
const MAX_MINOR_ROWS: usize = 5;
const MAX_DETAILS: usize = 3;
const MAX_RENAMES: usize = 8;
/// For each of the two names.
const RENAME_COLUMNS: usize = 90;
/// However many regressions there are, so many of the passing changes with worse code have a row.
const MIN_WARNING_ROWS: usize = 5;

pub(crate) struct Page {
    /// Each with whether it is a regression.
    pub rows: Vec<(bool, [String; 6])>,
    /// What the rows leave out.
    pub rest: Option<String>,
    /// Titles, each with its lines.
    pub details: Vec<(String, Vec<String>)>,
    pub counts: String,
    pub launch: Option<String>,
    /// What was not compared, and has no bearing on the verdict.
    pub remarks: Vec<String>,
    pub verdict: String,
}

/// A line for each template, with its first kernel as the example.
fn renames(renames: &[Rename], all: bool) -> Vec<String> {
    let line = |rename: &Rename| {
        let [old, new] = [&rename.old_name, &rename.new_name].map(|name| Signature::of(name));
        let name = |side: &Signature| {
            let arguments =
                (!side.arguments.is_empty()).then(|| format!("<{}>", side.arguments.join(", ")));
            let name = side.template.clone() + &arguments.unwrap_or_default();
            elide(&name, RENAME_COLUMNS / 2, RENAME_COLUMNS).into_owned()
        };
        let what = match old.arguments == new.arguments {
            true => format!("{} has other parameters", elide(&rename.template, 0, RENAME_COLUMNS)),
            false => format!("{} -> {}", name(&old), name(&new)),
        };
        let worse = (rename.regressions > 0).then(|| format!(", {} worse", rename.regressions));
        format!("{}{}: {what}", plural(rename.kernels, "kernel"), worse.unwrap_or_default())
    };
    let shown = if all { renames.len() } else { renames.len().min(MAX_RENAMES) };
    let rest = (shown < renames.len())
        .then(|| format!("{} more templates; --all lists them", renames.len() - shown));
    renames[..shown].iter().map(line).chain(rest).collect()
}

impl Page {
    pub fn new(report: &DiffReport, all: bool, name_columns: usize) -> Self {
        let changes = &report.changes;
        // A line below stands for all the kernels of a vanished target.
        let has_row = |change: &&Change| {
            all || change.new.is_some()
                || change
                    .kernel()
                    .is_some_and(|kernel| !report.vanished_targets.contains(&kernel.target))
        };
        let listed: Vec<&Change> = changes.iter().filter(has_row).collect();
        let major = listed.iter().filter(|change| !is_minor(change)).count();
        let count =
            if all { listed.len() } else { listed.len().min(major + MAX_MINOR_ROWS).min(MAX_ROWS) };
        let is_warning = |change: &&&Change| !change.regression && !change.warnings.is_empty();
        let first_warnings =
            listed.iter().enumerate().filter(|each| is_warning(&each.1)).take(MIN_WARNING_ROWS);
        let further = first_warnings.filter(|each| each.0 >= count).map(|each| each.1);
        let shown: Vec<&Change> = listed[..count].iter().chain(further).copied().collect();
        let namesakes = Namesakes::new(changes);
        let row =
            |change: &&Change| Some((change.regression, cells(change, &namesakes, name_columns)?));
        let detail = |change: &&Change| {
            let kernel = change.kernel()?;
            Some((
                format!("{}  {}", kernel.target, title(kernel, &namesakes, name_columns)),
                details(change.code.as_ref()?),
            ))
        };

        let count =
            |is_meant: fn(&Change) -> bool| changes.iter().filter(|each| is_meant(each)).count();
        let parts = [
            (count(|each| each.old.is_some() && each.new.is_some()), "changed"),
            (count(gains_waves), "gained waves"),
            (report.renames.iter().map(|each| each.kernels).sum(), "renamed"),
            (report.kernels_resized, "changed only in code size"),
            (count(|each| each.old.is_none()), "new"),
            (count(|each| each.new.is_none()), "gone"),
        ];
        let parts =
            parts.iter().filter(|part| part.0 > 0).map(|(count, what)| format!(", {count} {what}"));
        let targets: Vec<String> =
            report.vanished_targets.iter().map(ToString::to_string).collect();
        let gone =
            (!targets.is_empty()).then(|| format!(" No code is left for {}.", and_list(&targets)));
        let accepted = match count(|each| !each.regression && !each.accepted.is_empty()) {
            0 => String::new(),
            count => format!(", apart from {count} accepted"),
        };
        let warnings = match count(|each| !each.regression && !each.warnings.is_empty()) {
            0 => String::new(),
            count => format!("; {count} with worse code, which --deny would fail"),
        };
        let launch = assumed_launch(changes.iter().filter_map(|change| change.new.as_ref()));
        Self {
            rows: shown.iter().filter_map(row).collect(),
            rest: (shown.len() < listed.len())
                .then(|| format!("{} more; --all lists them.", listed.len() - shown.len())),
            details: shown
                .iter()
                .filter_map(detail)
                .take(if all { usize::MAX } else { MAX_DETAILS })
                .chain(
                    (!report.renames.is_empty())
                        .then(|| ("Renamed".into(), renames(&report.renames, all))),
                )
                .collect(),
            counts: format!(
                "{} matched{}.{} Computed, not measured.",
                plural(report.kernels_matched, "kernel"),
                parts.collect::<String>(),
                gone.unwrap_or_default()
            ),
            launch,
            remarks: report.remarks.iter().map(|remark| format!("{remark}.")).collect(),
            verdict: match report.verdict {
                DiffVerdict::Pass => format!("PASS: no regression{accepted}{warnings}"),
                DiffVerdict::Fail => {
                    format!("FAIL: {}", plural(count(|each| each.regression), "regression"))
                }
                DiffVerdict::CannotTell => "CANNOT TELL: not everything could be compared".into(),
            },
        }
    }
}

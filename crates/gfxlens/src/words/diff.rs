//! A whole diff in words, for the terminal, Markdown and the report alike.

use super::change::{Namesakes, cells, details, gains_waves, is_minor, title};
use super::occupancy::assumed_launch;
use super::text::{and_list, plural};
use crate::{Change, DiffReport, DiffVerdict};

pub(crate) const TITLES: [&str; 6] = ["Target", "Kernel", "Waves", "VGPRs", "Spills", "Change"];

const MAX_ROWS: usize = 20;
/// Of the changes that matter to no one.
const MAX_MINOR_ROWS: usize = 5;
const MAX_DETAILS: usize = 3;

pub(crate) struct Page {
    /// Each with whether it is a regression.
    pub rows: Vec<(bool, [String; 6])>,
    /// What the rows leave out.
    pub rest: Option<String>,
    /// Titles, each with its lines.
    pub details: Vec<(String, Vec<String>)>,
    pub counts: String,
    pub launch: Option<String>,
    pub verdict: String,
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
        let shown = &listed[..if all {
            listed.len()
        } else {
            listed.len().min(major + MAX_MINOR_ROWS).min(MAX_ROWS)
        }];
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
        let launch = assumed_launch(changes.iter().filter_map(|change| change.new.as_ref()));
        Self {
            rows: shown.iter().filter_map(row).collect(),
            rest: (shown.len() < listed.len())
                .then(|| format!("{} more; --all lists them.", listed.len() - shown.len())),
            details: shown
                .iter()
                .filter_map(detail)
                .take(if all { usize::MAX } else { MAX_DETAILS })
                .collect(),
            counts: format!(
                "{} matched{}.{} Computed, not measured.",
                plural(report.kernels_matched, "kernel"),
                parts.collect::<String>(),
                gone.unwrap_or_default()
            ),
            launch,
            verdict: match report.verdict {
                DiffVerdict::Pass => format!("PASS: no regression{accepted}"),
                DiffVerdict::Fail => {
                    format!("FAIL: {}", plural(count(|each| each.regression), "regression"))
                }
                DiffVerdict::CannotTell => "CANNOT TELL: not everything could be compared".into(),
            },
        }
    }
}

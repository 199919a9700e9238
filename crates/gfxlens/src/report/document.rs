//! The data that the page's scripts draw.

use serde::Serialize;

use super::{changes, findings, kernels, traces};
use crate::notice::{Notice, Notices};
use crate::read::Input;
use crate::words::text::printable;

/// The most entries that `skipped` and `warnings` each have.
const MAX_NOTICES: usize = 200;

/// All that the page knows.
#[derive(Serialize)]
pub(super) struct Document {
    title: String,
    version: &'static str,
    #[serde(flatten)]
    pub table: kernels::Table,
    findings: findings::List,
    changes: Option<changes::List>,
    pub traces: traces::List,
    /// In sentences, where the page ends before the input does.
    left_out: Vec<String>,
    skipped: Vec<String>,
    warnings: Vec<String>,
    /// Whether some of the input is at fault.
    has_failure: bool,
}

impl Document {
    pub fn new(
        inputs: &[Input],
        table: kernels::Table,
        findings: findings::List,
        changes: Option<changes::List>,
        traces: traces::List,
        notices: &Notices,
    ) -> Self {
        let first = |all: &[Notice]| {
            all.iter().take(MAX_NOTICES).map(|each| printable(&each.to_string()).into()).collect()
        };
        Self {
            title: printable(&inputs.iter().map(Input::name).collect::<Vec<_>>().join(", ")).into(),
            version: env!("CARGO_PKG_VERSION"),
            left_out: left_out(&table, &findings, changes.as_ref(), &traces, notices),
            table,
            findings,
            changes,
            traces,
            skipped: first(&notices.skipped),
            warnings: first(&notices.warnings),
            has_failure: notices.has_failure(),
        }
    }

    pub fn conclusions(&self) -> Vec<String> {
        let verdict = self.changes.iter().map(|changes| &changes.verdict);
        // A trace is not checked, so with nothing else there is nothing to say of findings.
        let has_code = self.table.counts.kernels > 0 || self.traces.count == 0;
        self.findings.totals.iter().filter(|_| has_code).chain(verdict).cloned().collect()
    }
}

/// A sentence for each limit that the page has met.
fn left_out(
    table: &kernels::Table,
    findings: &findings::List,
    changes: Option<&changes::List>,
    traces: &traces::List,
    notices: &Notices,
) -> Vec<String> {
    let counts = &table.counts;
    let changes = changes.map_or((0, 0), |changes| (changes.listed, changes.count));
    let [narrow, details] = ["-k and --gpu choose others", "--details, -k and --gpu choose others"];
    let as_json = "`gfxlens check --format json` lists all";
    let limits = [
        ("Kernels in the table", (table.rows.len(), counts.kernels), narrow),
        ("Kernels with their code", (counts.with_code, counts.kernels - counts.stubs), details),
        ("Traces shown", (traces.items.len(), traces.count), "--details and -k choose others"),
        ("Findings listed", (findings.items.len(), findings.count), as_json),
        ("Changes listed", changes, "`gfxlens diff --all` lists all"),
        ("Skipped parts listed", (MAX_NOTICES, notices.skipped.len()), as_json),
        ("Warnings listed", (MAX_NOTICES, notices.warnings.len()), as_json),
    ];
    let met = limits.into_iter().filter(|(_, (shown, all), _)| shown < all);
    met.map(|(what, (shown, all), way_out)| format!("{what}: {shown} of {all}; {way_out}."))
        .collect()
}

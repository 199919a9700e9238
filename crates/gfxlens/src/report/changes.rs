//! What `diff` finds, for the report.

use std::io;

use foldhash::HashMap;
use serde::Serialize;

use super::html::packed;
use super::kernels::{LABEL_COLUMNS, MAX_ROWS, Rows, key};
use crate::words::change::{Namesakes, cells, details};
use crate::words::diff::Page;
use crate::words::text::printable;
use crate::{Change, DiffReport, DiffVerdict, KernelRecord};

const MAX_UNCOMPARED: usize = 1000;

pub(super) struct Changes {
    baseline: String,
    pub report: DiffReport,
    ranks: HashMap<u64, usize>,
}

#[derive(Serialize)]
pub(super) struct List {
    baseline: String,
    outcome: DiffVerdict,
    pub verdict: String,
    /// The counts, and then what could not be compared.
    totals: Vec<String>,
    regressions: usize,
    pub count: usize,
    pub listed: usize,
    /// The rows of the table that are regressions, and those that have changed otherwise.
    regressed_rows: Vec<usize>,
    changed_rows: Vec<usize>,
    /// A list of [`Item`].
    packed: String,
}

#[derive(Serialize)]
struct Item {
    is_regression: bool,
    row: Option<usize>,
    cells: [String; 6],
    /// By how much the waves, the VGPRs and the spills have grown.
    growth: [Option<f64>; 3],
    details: Vec<String>,
}

fn new_key(change: &Change) -> Option<u64> {
    change.new.as_ref().map(|kernel| key(kernel.identity()))
}

fn growth(change: &Change, of: fn(&KernelRecord) -> Option<f64>) -> Option<f64> {
    Some(of(change.new.as_ref()?)? - of(change.old.as_ref()?)?)
}

impl Changes {
    pub fn new(baseline: String, report: DiffReport) -> Self {
        let regressions = report.changes.iter().take_while(|change| change.regression);
        let ranks = regressions.filter_map(new_key).zip(0..).collect();
        Self { baseline, report, ranks }
    }

    /// The kernel's place among the regressions.
    pub fn regression(&self, kernel: u64) -> Option<usize> {
        self.ranks.get(&kernel).copied()
    }

    pub fn list(&self, rows: &Rows) -> io::Result<List> {
        let (report, text) = (&self.report, |text: &String| printable(text).into_owned());
        let namesakes = Namesakes::new(&report.changes);
        let item = |change: &Change| {
            Some(Item {
                is_regression: change.regression,
                row: new_key(change).and_then(|key| rows.get(key)),
                cells: cells(change, &namesakes, LABEL_COLUMNS)?.each_ref().map(text),
                growth: [
                    growth(change, |kernel| kernel.waves_per_simd),
                    growth(change, |kernel| kernel.known_vgprs().map(f64::from)),
                    growth(change, |kernel| kernel.vgpr_spills.map(f64::from)),
                ],
                details: change.code.iter().flat_map(details).map(|line| text(&line)).collect(),
            })
        };
        let Page { counts, launch, verdict, remarks, .. } = Page::new(report, false, LABEL_COLUMNS);
        let items: Vec<Item> = report.changes.iter().take(MAX_ROWS).filter_map(item).collect();
        let rows_where = |is_regression: bool| {
            items
                .iter()
                .filter(|item| item.is_regression == is_regression)
                .filter_map(|item| item.row)
                .collect()
        };
        Ok(List {
            baseline: text(&self.baseline),
            outcome: report.verdict,
            verdict,
            totals: [&counts]
                .into_iter()
                .chain(&launch)
                .chain(&remarks)
                .chain(report.uncompared.iter().take(MAX_UNCOMPARED))
                .map(text)
                .collect(),
            regressions: report.changes.iter().filter(|change| change.regression).count(),
            count: report.changes.len(),
            listed: items.len(),
            regressed_rows: rows_where(true),
            changed_rows: rows_where(false),
            packed: packed(&items)?,
        })
    }
}

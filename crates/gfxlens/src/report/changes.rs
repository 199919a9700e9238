//! What `diff` finds, for the report.

use foldhash::HashMap;
use serde::Serialize;

use super::kernels::{LABEL_COLUMNS, Rows, key};
use crate::words::change::{Namesakes, cells, details};
use crate::words::diff::Page;
use crate::words::text::printable;
use crate::{Change, DiffReport, DiffVerdict};

const MAX_ITEMS: usize = 1000;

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
    pub items: Vec<Item>,
}

#[derive(Serialize)]
pub(super) struct Item {
    is_regression: bool,
    row: Option<usize>,
    cells: [String; 6],
    details: Vec<String>,
}

fn new_key(change: &Change) -> Option<u64> {
    change.new.as_ref().map(|kernel| key(kernel.identity()))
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

    pub fn list(&self, rows: &Rows) -> List {
        let (report, text) = (&self.report, |text: &String| printable(text).into_owned());
        let namesakes = Namesakes::new(&report.changes);
        let item = |change: &Change| {
            Some(Item {
                is_regression: change.regression,
                row: new_key(change).and_then(|key| rows.get(key)),
                cells: cells(change, &namesakes, LABEL_COLUMNS)?.each_ref().map(text),
                details: change.code.iter().flat_map(details).map(|line| text(&line)).collect(),
            })
        };
        let Page { counts, launch, verdict, remarks, .. } = Page::new(report, false, LABEL_COLUMNS);
        List {
            baseline: text(&self.baseline),
            outcome: report.verdict,
            verdict,
            totals: [&counts]
                .into_iter()
                .chain(&launch)
                .chain(&remarks)
                .chain(report.uncompared.iter().take(MAX_ITEMS))
                .map(text)
                .collect(),
            regressions: report.changes.iter().filter(|change| change.regression).count(),
            count: report.changes.len(),
            items: report.changes.iter().take(MAX_ITEMS).filter_map(item).collect(),
        }
    }
}

//! `report`: what the other commands say of each kernel, as one HTML page that needs nothing else.
//!
//! The page's scripts only draw. Every figure and sentence comes from the same functions as the
//! terminal's.

mod advice;
mod changes;
mod code;
mod contenders;
mod curves;
mod detail;
mod document;
mod findings;
mod html;
mod kernels;
mod ranking;
mod survey;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Mutex, PoisonError};

use crate::check::{CheckOptions, CheckSummary};
use crate::config::{AdviceWaiver, Budget, DiffWaiver};
use crate::diff::{DiffOptions, DiffReport, diff_many};
use crate::notice::{Notice, Notices};
use crate::read::Input;
use crate::scan::{KernelRecord, ScanSummary};
use crate::timeline::Sorted;
use crate::words::source_text::SourceText;
use changes::Changes;
use code::Analysed;
use document::Document;
use findings::Tally;
use survey::Survey;

/// What to put on the page.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportOptions {
    /// The kernels, the launch to assume, and the rules to check.
    pub check: CheckOptions,
    /// An earlier build or saved scan, to show what has changed since.
    pub baseline: Option<Input>,
    /// With a baseline, limits on the new kernels.
    pub budgets: Vec<Budget>,
    /// With a baseline, the regressions that are accepted.
    pub diff_waivers: Vec<DiffWaiver>,
    /// The advice to silence.
    pub advice_waivers: Vec<AdviceWaiver>,
    /// For how many kernels, those most in need first, the page holds code and timelines.
    pub max_kernels_with_code: usize,
    /// Whether the page quotes the source files that the line information names.
    pub with_source_text: bool,
}

impl ReportOptions {
    pub(crate) const DEFAULT_KERNELS_WITH_CODE: usize = 100;
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self {
            check: CheckOptions::default(),
            baseline: None,
            budgets: Vec::new(),
            diff_waivers: Vec::new(),
            advice_waivers: Vec::new(),
            max_kernels_with_code: Self::DEFAULT_KERNELS_WITH_CODE,
            with_source_text: true,
        }
    }
}

/// The page, and what it comes to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The whole page.
    pub html: String,
    /// The kernels that were selected, whether or not the table has room for them.
    pub kernels: usize,
    /// The kernels whose code the page holds.
    pub kernels_with_code: usize,
    /// The traces of rocprofv3 that were read.
    pub traces: usize,
    /// The source files of which the page holds text.
    pub source_files: BTreeSet<String>,
    /// The verdicts of the check, of the search for races and of the comparison, in sentences.
    pub conclusions: Vec<String>,
    /// The totals of the check.
    pub check: CheckSummary,
    /// The comparison with the baseline, if there is one.
    pub diff: Option<DiffReport>,
    /// What any of the analyses had to skip, and warnings.
    pub notices: Notices,
    /// The counts of the code and of the traces together.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "it words an empty result"))]
    pub(crate) scan: ScanSummary,
}

/// Makes the page. What cannot be read is named on it and in the result, and the rest is still shown.
///
/// # Errors
/// With a baseline, if an input is a pipe that cannot be read into memory.
pub fn report(inputs: &[Input], options: &ReportOptions) -> io::Result<Report> {
    report_with(inputs, options, &|_| {})
}

/// `on_kernel` runs on the reading threads.
pub(crate) fn report_with(
    inputs: &[Input],
    options: &ReportOptions,
    on_kernel: &(dyn Fn(&KernelRecord) + Sync),
) -> io::Result<Report> {
    // The comparison reads the inputs for itself, and comes first since regressions lead the ranking.
    let inputs = &if options.baseline.is_some() { repeatable(inputs)? } else { inputs.to_vec() };
    let sorted = Sorted::new(inputs);
    let changes = options.baseline.as_ref().map(|old| compare(old, &sorted.code, options));
    let Survey { mut kernels, mut findings, candidates } =
        survey::run(&sorted.code, options, changes.as_ref(), on_kernel);
    let threads = options.check.scan.read.threads();
    let sources = Mutex::new(SourceText::new(options.with_source_text));
    let analysed = code::gather(&candidates, options, &sources, threads)?;
    log::debug!("report: analysed the code of {} kernels", analysed.len());
    let (mut codes, mut met) = (BTreeMap::new(), Vec::new());
    for ((rank, candidate), Analysed { code, races, notices }) in
        candidates.into_iter().zip(analysed)
    {
        kernels.add_findings(rank, Tally::of(&races.findings));
        findings.add_races(&races);
        if matches!(code, code::Code::Held { .. }) {
            findings.prefer(&candidate.findings);
        }
        codes.insert(rank, code);
        met.extend(notices);
    }

    let mut sources = sources.into_inner().unwrap_or_else(PoisonError::into_inner);
    let mut source_files = codes.values().flat_map(code::Code::quoted_files).cloned().collect();
    let (mut traces, traced) = traces::gather(&sorted, options, &mut sources, &mut source_files)?;
    traces.link(kernels.records());
    let mut scan = findings.summary.scan.clone();
    traced.count_in(&sorted, &mut scan);
    let mut notices = scan.notices.clone();
    if let Some(changes) = &changes {
        add_news(&mut notices, &changes.report.notices.skipped);
    }
    add_news(&mut notices, &met);
    notices.warnings.extend(sources.warnings());
    let rows = kernels.rows();
    let document = Document::new(
        inputs,
        kernels.table(codes, threads)?,
        findings.list(&rows),
        changes.as_ref().map(|changes| changes.list(&rows)).transpose()?,
        traces,
        &notices,
    );
    Ok(Report {
        html: html::page(&document)?,
        kernels: document.table.counts.kernels,
        kernels_with_code: document.table.counts.with_code,
        traces: document.traces.count,
        source_files,
        conclusions: document.conclusions(),
        check: findings.summary,
        diff: changes.map(|changes| changes.report),
        notices,
        scan,
    })
}

fn repeatable(inputs: &[Input]) -> io::Result<Vec<Input>> {
    let hold = |input: &Input| {
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", input.name()));
        input.repeatable().map_err(named)
    };
    inputs.iter().map(hold).collect()
}

fn compare(old: &Input, new: &[Input], options: &ReportOptions) -> Changes {
    let options = DiffOptions {
        scan: options.check.scan.clone(),
        budgets: options.budgets.clone(),
        waivers: options.diff_waivers.clone(),
        ..DiffOptions::default()
    };
    Changes::new(old.name(), diff_many(old, new, &options))
}

/// What keeps one analysis from a kernel mostly keeps the others from it too, and is listed once.
fn add_news(known: &mut Notices, met: &[Notice]) {
    let mut seen: foldhash::HashSet<String> = known.skipped.iter().map(Notice::to_string).collect();
    let is_news = |each: &&Notice| seen.insert(each.to_string());
    known.skipped.extend(met.iter().filter(is_news).cloned());
}

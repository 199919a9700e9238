//! The advice for people: for a library a summary and the weightiest kernels, then what was not looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use super::entries;
use crate::advise::{AdviceRecord, AdviseReport, Kind, KindTotal, MAX_THOROUGH_KERNELS};
use crate::cli::console::Console;
use crate::cli::source_text::SourceText;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::plural;
use crate::name::template_of;
use crate::words::label::label_of;
use crate::words::launches::{duration, totals};
use crate::words::place::NO_LINES;

/// Advice on more kernels than this starts with a summary, and only this many are shown.
const MAX_KERNELS: usize = 6;

const NAME_COLUMNS: usize = 56;

pub(super) fn print(
    console: &mut Console<'_>,
    report: &AdviseReport,
    shows_all: bool,
    mut sources: SourceText,
) -> io::Result<()> {
    // The error on standard error says all about an input without kernels.
    if report.summary.scan.kernels_selected == 0 {
        return Ok(());
    }
    let waived = report.waived.iter().filter(|_| shows_all);
    let mut kernels = by_kernel(report.advice.iter().chain(waived));
    let advised = kernels.iter().filter(|records| records[0].waiver.is_none()).count();
    let is_library = advised > MAX_KERNELS;
    if is_library {
        print_summary(console, report)?;
    }
    if is_library && !shows_all {
        // The instances of a template mostly have the same advice, unless a trace tells them apart.
        let mut templates = BTreeSet::new();
        let is_new = |records: &Vec<&AdviceRecord>| {
            let kernel = &records[0].kernel;
            kernel.measured_time_ns.is_some() || templates.insert(template_of(&kernel.name))
        };
        kernels = kernels.into_iter().filter(is_new).take(MAX_KERNELS).collect();
    }
    let mut files_with_hostcall = BTreeSet::new();
    for records in &mut kernels {
        let kernel = records[0].kernel.clone();
        records.retain(|record| {
            shows_all
                || !record.kind.is_of_file()
                || files_with_hostcall.insert((kernel.file.clone(), kernel.member.clone()))
        });
        if !records.is_empty() {
            entries::print_heading(console, &kernel)?;
            entries::print(console, &mut sources, records, shows_all)?;
        }
    }
    sources.warn(console);
    let shown = Some(kernels.len()).filter(|&shown| shown < advised);
    remarks(report, advised, shown).iter().try_for_each(|remark| console.paragraph(2, remark))
}

/// In the order of each kernel's first record.
fn by_kernel<'a>(records: impl Iterator<Item = &'a AdviceRecord>) -> Vec<Vec<&'a AdviceRecord>> {
    let (mut kernels, mut places) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for record in records {
        let place = *places.entry(Arc::as_ptr(&record.kernel)).or_insert(kernels.len());
        kernels.resize_with(kernels.len().max(place + 1), Vec::new);
        kernels[place].push(record);
    }
    kernels
}

fn print_summary(console: &mut Console<'_>, report: &AdviseReport) -> io::Result<()> {
    let is_traced = report.summary.scan.launches.is_some();
    let first_of = |kind: Kind| {
        let kernel = &report.advice.iter().find(|record| record.kind == kind)?.kernel;
        Some(label_of(&kernel.name, kernel.triton_hash.as_deref(), NAME_COLUMNS, true))
    };
    let row = |total: &KindTotal| -> Vec<Cell> {
        let time = is_traced.then(|| total.measured_time_ns.map_or("-".into(), duration).into());
        let cells = [total.kind.into(), total.kernels.into()].into_iter().chain(time);
        cells.chain([first_of(total.kind).unwrap_or_default().into()]).collect()
    };
    let header: Vec<_> = [("KIND", Align::Left), ("KERNELS", Align::Right)]
        .into_iter()
        .chain(is_traced.then_some(("THEIR TIME", Align::Right)))
        .chain([("FIRST IN", Align::Left)])
        .collect();
    Table::print(console, &header, &report.summary.by_kind.iter().map(row).collect::<Vec<_>>())?;
    console.blank_line()
}

/// `shown` is how many of the `advised` kernels were, if not all.
fn remarks(report: &AdviseReport, advised: usize, shown: Option<usize>) -> Vec<String> {
    let summary = &report.summary;
    let unread =
        summary.scan.kernels_selected.saturating_sub(summary.kernels_analysed + summary.stubs);
    let counts = [
        (summary.stubs, "stub", "passed over"),
        (unread, "kernel", "not analysed"),
        (report.waived.len(), "piece", "of advice waived"),
    ];
    let counts: String = (counts.iter().filter(|count| count.0 > 0))
        .map(|&(count, noun, what)| format!("; {} {what}", plural(count, noun)))
        .collect();
    let analysed = plural(summary.kernels_analysed, "kernel");
    let total = match advised {
        0 => format!("No advice on {analysed}{counts}."),
        _ => format!(
            "Advice on {advised} of {analysed}{counts}. Computed or modelled, not measured."
        ),
    };
    let some = |count: usize, words: &dyn Fn(String) -> String| {
        (count > 0).then(|| words(plural(count, "kernel")))
    };
    let left_out = |kernels| {
        let which = match summary.scan.launches {
            Some(_) => format!("all but the {MAX_THOROUGH_KERNELS} with the most measured time"),
            None => format!("all, since there are over {MAX_THOROUGH_KERNELS}"),
        };
        format!(
            "Bank conflicts, scattered accesses and the timeline were left out for {kernels}: {which}. \
             Choose fewer with -k, or use --thorough."
        )
    };
    let lacks_lines =
        advised > 0 && report.advice.iter().all(|record| record.location.source_line.is_none());
    let remarks = [
        Some(total),
        shown.map(|shown| format!("The first {shown} are shown. -k with a name or ID picks one, --kind a kind, and --all shows each.")),
        summary.scan.launches.as_ref().map(totals),
        some(summary.left_out.len(), &left_out),
        some(summary.kernels_without_timeline, &|kernels| format!("There is no timing model for the loops of {kernels}.")),
        some(summary.kernels_without_addresses, &|kernels| format!("The addresses of {kernels} are not known; `gfxlens memory` says why.")),
some(summary.kernels_with_calls, &|kernels| format!("The functions called by {kernels} were not searched.")),
        report.advice.iter().any(|record| record.kind.name() == "bank-conflict").then(|| "Races in LDS are not searched for here; `gfxlens memory` does that.".into()),
 lacks_lines.then(|| NO_LINES.into()),
        report.advice.first().map(|record| format!("`gfxlens advise --explain {}` shows a before and an after.", record.kind)),
    ];
    remarks.into_iter().flatten().collect()
}

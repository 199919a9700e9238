//! The `report` command: one HTML page that needs nothing else.
//!
//! The page's scripts only draw. Every figure and sentence comes from here, and from the same functions
//! as the terminal's.

mod changes;
mod code;
mod curves;
mod findings;
mod html;
mod kernels;

use std::io;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::arguments::{FramesChoice, KernelArguments, inputs};
use super::check::RuleArguments;
use super::config::ConfigArguments;
use super::console::Console;
use super::text::{plural, printable};
use super::{refuse, save};
use crate::diff::diff_many;
use crate::{CheckOptions, DiffOptions, Input, Notices};
use changes::Changes;
use findings::Findings;
use kernels::Kernels;

/// Of what was skipped and of the warnings, each.
const MAX_NOTICES: usize = 200;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    kernels: KernelArguments,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Show what changed since this build or saved scan
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// For how many kernels, those most in need first, the page holds code and timelines
    #[arg(long, value_name = "N", default_value_t = 100)]
    details: usize,
    /// Put no text from the source files into the page
    #[arg(long)]
    no_source: bool,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    #[command(flatten)]
    rules: RuleArguments,
    #[command(flatten)]
    config: ConfigArguments,
}

/// All that the page knows.
#[derive(Serialize)]
struct Document {
    title: String,
    version: &'static str,
    #[serde(flatten)]
    table: kernels::Table,
    findings: findings::List,
    changes: Option<changes::List>,
    /// In sentences, where the page ends before the input does.
    left_out: Vec<String>,
    skipped: Vec<String>,
    warnings: Vec<String>,
    /// Whether some of the input is at fault.
    has_failure: bool,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let output = &arguments.output;
    let mut read = arguments.kernels.paths.iter().chain(&arguments.baseline);
    if read.any(|input| save::is_same_file(input, output)) {
        return refuse(console, format!("{}: it is an input", output.display()));
    }
    let file = match save::file_or_standard_output(output) {
        Ok(file) => file,
        Err(cause) => return refuse(console, cause),
    };
    let repeatable =
        |input: &Input| input.repeatable().map_err(|error| format!("{}: {error}", input.name()));
    let inputs = match arguments.kernels.inputs().iter().map(repeatable).collect() {
        Ok(inputs) => inputs,
        Err(cause) => return refuse(console, cause),
    };
    let Some(document) = gather(arguments, inputs, console)? else { return Ok(()) };
    save::deliver(console, file, html::page(&document)?.as_bytes(), |console| {
        let name = file.map(|file| format!("Wrote {}: ", file.display())).unwrap_or_default();
        let counts = &document.table.counts;
        let (kernels, with_code) = (plural(counts.kernels, "kernel"), counts.with_code);
        console.paragraph(2, &format!("{name}{kernels}, {with_code} with their code."))?;
        let verdict = document.changes.iter().map(|changes| &changes.verdict);
        let mut sentences = document.findings.totals.iter().chain(verdict);
        sentences.try_for_each(|sentence| console.paragraph(2, sentence))
    })
}

/// `None` if there is nothing to show, and the reason was printed.
fn gather(
    arguments: &Arguments,
    inputs: Vec<Input>,
    console: &mut Console<'_>,
) -> io::Result<Option<Document>> {
    let (config, config_file) = match arguments.config.load() {
        Ok(found) => found,
        Err(error) => return refuse(console, error).map(|()| None),
    };
    let scan = arguments.kernels.options(false);
    let options = CheckOptions {
        scan: scan.clone(),
        frames: arguments.frames.into(),
        profile: arguments.rules.profile(),
        silicon: arguments.rules.silicon(),
        waivers: config.waivers,
        ..CheckOptions::default()
    };
    let findings = Findings::gather(&arguments.kernels, &inputs, &options, console)?;
    if findings.summary.scan.kernels_selected == 0 {
        return Ok(None);
    }
    let mut notices = findings.summary.scan.notices.clone();
    let changes = self::inputs(arguments.baseline.as_slice()).first().map(|old| {
        let (budgets, waivers) = (config.budgets, config.diff_waivers);
        let options =
            DiffOptions { scan: scan.clone(), budgets, waivers, ..DiffOptions::default() };
        let report = diff_many(old, &inputs, &options);
        add_news(&mut notices, &report.notices, console);
        super::diff::complain(console, &report, &config_file);
        Changes::new(old.name(), report)
    });

    let kernels = Kernels::gather(&inputs, &scan, &findings, changes.as_ref());
    let wanted = kernels.listed().filter(|kernel| !kernel.stub).take(arguments.details).collect();
    let (codes, met) = code::gather(&inputs, wanted, &options, !arguments.no_source)?;
    // What kept the code from being read has mostly kept it from being checked, too.
    met.iter().for_each(|met| add_news(&mut notices, met, console));

    let table = kernels.table(&findings, &codes)?;
    let (findings, changes) = (findings.list(&kernels), changes.map(|each| each.list(&kernels)));
    let left_out = left_out(&table, &findings, changes.as_ref(), &notices);
    let [skipped, warnings] = [&notices.skipped, &notices.warnings].map(|all| {
        all.iter().take(MAX_NOTICES).map(|each| printable(&each.to_string()).into_owned()).collect()
    });
    Ok(Some(Document {
        title: printable(&inputs.iter().map(Input::name).collect::<Vec<_>>().join(", ")).into(),
        version: env!("CARGO_PKG_VERSION"),
        table,
        findings,
        changes,
        left_out,
        skipped,
        warnings,
        has_failure: notices.has_failure(),
    }))
}

/// A sentence for each limit that the page has met.
fn left_out(
    table: &kernels::Table,
    findings: &findings::List,
    changes: Option<&changes::List>,
    notices: &Notices,
) -> Vec<String> {
    let counts = &table.counts;
    let changes = changes.map_or((0, 0), |changes| (changes.items.len(), changes.count));
    let [narrow, details] = ["-k and --gpu choose others", "--details, -k and --gpu choose others"];
    let as_json = "`gfxlens check --format json` lists all";
    let limits = [
        ("Kernels in the table", (table.rows.len(), counts.kernels), narrow),
        ("Kernels with their code", (counts.with_code, counts.kernels - counts.stubs), details),
        ("Findings listed", (findings.items.len(), findings.count), as_json),
        ("Changes listed", changes, "`gfxlens diff --all` lists all"),
        ("Skipped parts listed", (MAX_NOTICES, notices.skipped.len()), as_json),
        ("Warnings listed", (MAX_NOTICES, notices.warnings.len()), as_json),
    ];
    let met = limits.into_iter().filter(|(_, (shown, all), _)| shown < all);
    met.map(|(what, (shown, all), way_out)| format!("{what}: {shown} of {all}; {way_out}."))
        .collect()
}

/// Prints and keeps those of `met` that an earlier reading has not met.
fn add_news(known: &mut Notices, met: &Notices, console: &mut Console<'_>) {
    let seen: foldhash::HashSet<String> =
        known.skipped.iter().chain(&known.warnings).map(ToString::to_string).collect();
    let mut news = Notices::default();
    // The page of a kernel says if its GPU has no timeline.
    let is_news = |each: &&crate::Notice| {
        each.kind != crate::NoticeKind::NoModel && !seen.contains(&each.to_string())
    };
    met.skipped.iter().filter(is_news).for_each(|each| news.push(each.clone()));
    console.notices(&news);
    known.skipped.append(&mut news.skipped);
}

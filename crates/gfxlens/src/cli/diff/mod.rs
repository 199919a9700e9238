//! The `diff` command.

mod markdown;

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::arguments::{LaunchArguments, ReadArguments, inputs};
use super::config::ConfigArguments;
use super::console::{BAD, Console, Status};
use super::json;
use super::table::{Align, Cell, Table};
use crate::words::diff::{Page, TITLES};
use crate::{Cause, DiffOptions, DiffReport, DiffVerdict};

const MAX_GAPS_SHOWN: usize = 10;
const MAX_NAME_COLUMNS: usize = 88;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Args)]
pub(super) struct Arguments {
    /// The earlier build: anything that scan reads, or what it wrote with --format baseline or json
    old: PathBuf,
    /// The later one
    new: PathBuf,
    #[command(flatten)]
    read: ReadArguments,
    /// Only kernels whose mangled or demangled name contains PATTERN, as in scan. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    #[command(flatten)]
    launch: LaunchArguments,
    #[command(flatten)]
    config: ConfigArguments,
    /// Also fail on this: slower-loop, new-idiom or new-conflict. May be repeated
    #[arg(long, value_name = "CAUSE", value_delimiter = ',', value_parser = Cause::deniable)]
    deny: Vec<Cause>,
    /// Compare only the resources and not the code, which is quicker
    #[arg(long, conflicts_with = "deny")]
    no_code: bool,
    /// List every change, each with its details
    #[arg(long)]
    all: bool,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let (config, file) = match arguments.config.load() {
        Ok(found) => found,
        Err(error) => return super::refuse(console, error),
    };
    let mut options = DiffOptions {
        scan: arguments.launch.options(&arguments.read, &arguments.kernel, arguments.demangle),
        budgets: config.budgets,
        waivers: config.diff_waivers,
        deny: arguments.deny.clone(),
        ..DiffOptions::default()
    };
    if arguments.no_code {
        options.max_code_changes = 0;
    } else if arguments.all {
        options.max_code_changes = usize::MAX;
    }
    let inputs = inputs(&[arguments.old.clone(), arguments.new.clone()]);
    let report = crate::diff(&inputs[0], &inputs[1], &options);
    console.raise(match report.verdict {
        DiffVerdict::Pass => Status::Fine,
        DiffVerdict::Fail => Status::No,
        DiffVerdict::CannotTell => Status::CannotTell,
    });
    console.notices(&report.notices);
    complain(console, &report, &file);
    match arguments.format {
        Format::Json => json::print(&mut console.out, &report),
        Format::Text => print(console, &report, arguments.all),
        Format::Markdown => {
            let failures = report.notices.skipped.iter().filter(|each| each.kind.is_failure());
            let gaps = failures.map(ToString::to_string).chain(report.uncompared.iter().cloned());
            let page = Page::new(&report, arguments.all, MAX_NAME_COLUMNS);
            markdown::print(
                &mut console.out,
                &page,
                &gaps.collect::<Vec<_>>(),
                &unused(&report, &file),
            )
        }
    }
}

/// What in the configuration `file` had no effect.
fn unused(report: &DiffReport, file: &Path) -> Vec<String> {
    let budgets = report.unused_budgets.iter().map(|at| ("budget", at, "applies to no kernel"));
    let waivers = report.unused_waivers.iter().map(|at| ("waiver", at, "accepts nothing"));
    let sentence = |(what, at, fault): (_, &usize, _)| {
        format!("{}: diff.{what} number {} {fault}", file.display(), at + 1)
    };
    budgets.chain(waivers).map(sentence).collect()
}

/// Names what was not compared, which means "cannot tell", and what was not used.
pub(super) fn complain(console: &mut Console<'_>, report: &DiffReport, file: &Path) {
    for cause in report.uncompared.iter().take(MAX_GAPS_SHOWN) {
        console.error(cause);
        console.raise(Status::CannotTell);
    }
    unused(report, file).iter().for_each(|sentence| console.warning(sentence));
}

fn print(console: &mut Console<'_>, report: &DiffReport, all: bool) -> io::Result<()> {
    let page = Page::new(report, all, MAX_NAME_COLUMNS);
    if !page.rows.is_empty() {
        let align = |at: usize| match at {
            1 => Align::Flexible,
            2..=4 => Align::Right,
            _ => Align::Left,
        };
        let titles = TITLES.map(str::to_uppercase);
        let header: Vec<_> =
            titles.iter().enumerate().map(|(at, title)| (title.as_str(), align(at))).collect();
        let cells = |(is_bad, row): &(bool, [String; 6])| {
            row.iter()
                .enumerate()
                .map(|(at, text)| Cell::from(text).styled(BAD, *is_bad && at == 5))
                .collect()
        };
        Table::print(console, &header, &page.rows.iter().map(cells).collect::<Vec<_>>())?;
        if let Some(rest) = &page.rest {
            console.paragraph(0, rest)?;
        }
        console.blank_line()?;
    }
    for (title, lines) in &page.details {
        console.heading(title)?;
        lines.iter().try_for_each(|line| console.paragraph(4, &format!("  {line}")))?;
        console.blank_line()?;
    }
    for remark in page.launch.iter().chain(&page.remarks) {
        console.paragraph(0, remark)?;
    }
    console.paragraph(0, &page.counts)?;
    console.heading(&page.verdict)
}

//! The `scan` command.

mod csv;
mod details;
mod label;
mod overview;
mod rows;
mod selection;
mod text;

use std::io;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::arguments::{ReadArguments, inputs, parse_bytes, parse_workgroup_size};
use super::console::{Console, Status};
use super::json;
use super::text::plural;
use crate::{KernelRecord, ScanOptions, ScanSummary, SizeSource};
use selection::{Filters, Ranking, SortKey};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

#[derive(Args)]
pub(super) struct Arguments {
    /// Libraries, code objects, listings, wheels, Triton caches or folders; - is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadArguments,
    /// Only kernels whose mangled or demangled name contains PATTERN, or whose ID it is. * stands
    /// for any text, ^ and $ for the ends. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// The workgroup size of kernels that do not fix theirs [default: each kernel's maximum]
    #[arg(long, value_name = "N", value_parser = parse_workgroup_size)]
    workgroup_size: Option<u32>,
    /// The dynamic LDS per workgroup where the files do not state it, such as 49152 or 48k
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    dynamic_lds: Option<u32>,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
    /// List the kernels in this order, the most notable first
    #[arg(long, value_name = "KEY")]
    sort: Option<SortKey>,
    /// List only the first N kernels
    #[arg(long, value_name = "N", conflicts_with = "all")]
    top: Option<usize>,
    /// List every kernel in the text, stubs included. JSON and CSV always do
    #[arg(long)]
    all: bool,
    /// Explain each listed kernel in a paragraph instead of a row
    #[arg(long)]
    details: bool,
    /// Add the C++ name to JSON and CSV records
    #[arg(long)]
    demangle: bool,
    #[command(flatten)]
    filters: Filters,
}

/// One of the output formats.
trait Renderer {
    fn record(&mut self, console: &mut Console<'_>, record: KernelRecord) -> io::Result<()>;
    fn finish(self: Box<Self>, console: &mut Console<'_>, summary: &ScanSummary) -> io::Result<()>;
}

impl Renderer for json::List {
    fn record(&mut self, console: &mut Console<'_>, record: KernelRecord) -> io::Result<()> {
        self.push(&mut console.out, &record)
    }

    fn finish(self: Box<Self>, console: &mut Console<'_>, summary: &ScanSummary) -> io::Result<()> {
        self.close(&mut console.out, summary)
    }
}

/// Holds the records back, and hands the first of them on in order.
struct Ranked {
    ranking: Ranking,
    renderer: Box<dyn Renderer>,
}

impl Renderer for Ranked {
    fn record(&mut self, _: &mut Console<'_>, record: KernelRecord) -> io::Result<()> {
        self.ranking.offer(record);
        Ok(())
    }

    fn finish(
        mut self: Box<Self>,
        console: &mut Console<'_>,
        summary: &ScanSummary,
    ) -> io::Result<()> {
        self.ranking
            .into_sorted()
            .into_iter()
            .try_for_each(|record| self.renderer.record(console, record))?;
        self.renderer.finish(console, summary)
    }
}

fn renderer(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<Box<dyn Renderer>> {
    let renderer: Box<dyn Renderer> = match arguments.format {
        Format::Text => return Ok(Box::new(text::Text::new(arguments))),
        Format::Json => Box::new(json::List::open(&mut console.out, "kernels")?),
        Format::Csv => Box::new(csv::Csv::open(&mut console.out, arguments.demangle)?),
    };
    if arguments.sort.is_none() && arguments.top.is_none() {
        return Ok(renderer);
    }
    Ok(Box::new(Ranked { ranking: Ranking::new(arguments.sort, arguments.top), renderer }))
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let options = ScanOptions {
        read: arguments.read.options(),
        kernels: arguments.kernel.clone(),
        workgroup_size: arguments.workgroup_size,
        dynamic_lds_bytes: arguments.dynamic_lds,
        demangle: arguments.demangle && arguments.format != Format::Text,
    };
    let mut renderer = renderer(arguments, console)?;
    let progress = console.progress(arguments.all || arguments.format != Format::Text);
    let (mut kept_size, mut kept_lds) = (0usize, 0usize);
    let scanned = crate::scan(&inputs(&arguments.paths), &options, |record| {
        if !progress.is_hidden() {
            progress.inc(1);
        }
        let is_other_size = |size| {
            size != record.workgroup_size && record.workgroup_size_source != SizeSource::Given
        };
        kept_size += usize::from(options.workgroup_size.is_some_and(is_other_size));
        kept_lds += usize::from(
            options.dynamic_lds_bytes.is_some_and(|bytes| record.dynamic_lds_bytes != Some(bytes)),
        );
        if arguments.filters.accept(&record) { renderer.record(console, record) } else { Ok(()) }
    });
    progress.finish_and_clear();
    let summary = scanned?;

    let rendered = renderer.finish(console, &summary);
    console.notices(&summary.notices);
    if kept_size > 0 {
        let kernels = plural(kept_size, "kernel");
        console.warning(format!(
            "--workgroup-size was not applied to {kernels} with a fixed size or a lower maximum"
        ));
    }
    if kept_lds > 0 {
        console.warning(format!(
            "--dynamic-lds was not applied to {} whose JSON states it",
            plural(kept_lds, "kernel")
        ));
    }
    if summary.kernels_selected == 0 {
        explain_emptiness(&summary, &options, console);
    }
    rendered
}

fn explain_emptiness(summary: &ScanSummary, options: &ScanOptions, console: &mut Console<'_>) {
    console.raise(Status::CannotTell);
    let others: Vec<&str> = summary.other_targets.iter().map(|target| &**target).collect();
    if summary.kernels_read > 0 {
        let kernels = plural(summary.kernels_read, "kernel");
        console
            .error(format!("no name matches '{}' among {kernels}", options.kernels.join("' or '")));
    } else if let Some(device) =
        options.read.gpu.filter(|_| !others.is_empty() && summary.code_objects == 0)
    {
        console.error(format!(
            "nothing here loads on {device}; there is code for {}",
            others.join(", ")
        ));
    } else {
        console.no_kernels(&summary.notices);
    }
}

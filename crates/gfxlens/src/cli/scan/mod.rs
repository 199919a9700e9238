//! The `scan` command.

pub(super) mod csv;
pub(super) mod details;
mod groups;
mod overview;
pub(super) mod rows;
pub(super) mod selection;
mod sites;
pub(super) mod text;

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use gfxlens_object::Kernel;

use super::arguments::KernelArguments;
use super::console::Console;
use super::json;
use super::text::plural;
use crate::ScanSummary;
use crate::diff::baseline_into;
use crate::scan::{ModuleScan, scan_modules};
use selection::{Filters, Listed, Ranking, SortKey};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
    /// What diff needs of a build, to be committed
    Baseline,
}

#[derive(Clone, Copy, ValueEnum)]
enum Grouping {
    /// The C++ name without its template arguments and parameters
    Template,
}

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    kernels: KernelArguments,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
    /// List the kernels in this order, the most notable first
    #[arg(long, value_name = "KEY")]
    sort: Option<SortKey>,
    /// Give one row to the kernels of each target that share this
    #[arg(long, value_name = "BY", conflicts_with_all = ["details", "sites"])]
    group: Option<Grouping>,
    /// List only the first N kernels
    #[arg(long, value_name = "N", conflicts_with = "all")]
    top: Option<usize>,
    /// List every kernel in the text, stubs included. JSON and CSV always do
    #[arg(long)]
    all: bool,
    /// Explain each listed kernel in a paragraph instead of a row
    #[arg(long)]
    details: bool,
    /// List the statement nops that cc or instrument has added, instead of the kernels
    #[arg(long, conflicts_with_all = ["sort", "top", "details", "Filters"])]
    sites: bool,
    /// Add the C++ name to JSON and CSV records
    #[arg(long)]
    demangle: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Arguments {
    fn has_launches(&self) -> bool {
        self.kernels.launch.launches.is_some()
    }

    fn order(&self) -> Option<SortKey> {
        self.sort.or(self.has_launches().then_some(SortKey::Time))
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if arguments.sort == Some(SortKey::Time) && !arguments.has_launches() {
        return super::refuse(console, "--sort time needs a kernel trace: --launches FILE");
    }
    if arguments.format == Format::Baseline {
        return baseline(arguments, console);
    }
    if arguments.sites {
        return sites::run(arguments, console);
    }
    if let Some(Grouping::Template) = arguments.group {
        return groups::run(arguments, console);
    }
    let shows_size = arguments.sort == Some(SortKey::Size);
    match arguments.format {
        Format::Text => {
            let mut text = text::Text::new(arguments);
            let summary = scan(arguments, console, Vec::push, |console, records| {
                records.into_iter().try_for_each(|listed| text.record(console, listed))
            })?;
            text.finish(console, &summary)
        }
        Format::Json => {
            let mut list = json::List::open(&mut console.out, "kernels")?;
            let record = |bytes: &mut Vec<u8>, listed: &Listed| match shows_size {
                true => json::List::encode(bytes, listed),
                false => json::List::encode(bytes, &listed.record),
            };
            let summary = encode(arguments, console, record, |out, bytes| list.extend(out, bytes))?;
            list.close(&mut console.out, &summary)
        }
        Format::Csv | Format::Baseline => {
            let mut header = csv::header(arguments.demangle).into_bytes();
            if shows_size {
                csv::append(&mut header, "code_bytes");
            }
            console.out.write_all(&header)?;
            let row = |bytes: &mut Vec<u8>, listed: &Listed| {
                csv::encode(bytes, &listed.record);
                if shows_size {
                    csv::append(bytes, &listed.code_bytes.map_or(String::new(), |n| n.to_string()));
                }
            };
            encode(arguments, console, row, |out, bytes| out.write_all(bytes)).map(drop)
        }
    }
}

fn baseline(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let Arguments { sort, group, top, sites, filters, kernels, .. } = arguments;
    if sort.is_some()
        || group.is_some()
        || top.is_some()
        || *sites
        || *filters != Filters::default()
    {
        return super::refuse(
            console,
            "a baseline has every kernel in a fixed order; only -k and --gpu narrow it",
        );
    }
    let mut text = String::new();
    kernels.walk(console, false, |_, tally, summary| {
        text = baseline_into(&kernels.inputs(), &kernels.options(false), summary, |record| {
            tally.count(record)
        });
        Ok(())
    })?;
    console.out.write_all(text.as_bytes())
}

/// Prints the records in a machine format.
fn encode(
    arguments: &Arguments,
    console: &mut Console<'_>,
    encode: impl Fn(&mut Vec<u8>, &Listed) + Sync,
    mut write: impl FnMut(&mut dyn Write, &[u8]) -> io::Result<()>,
) -> io::Result<ScanSummary> {
    if arguments.order().is_none() && arguments.top.is_none() {
        let add = |bytes: &mut Vec<u8>, record| encode(bytes, &record);
        return scan(arguments, console, add, |console, bytes| write(&mut console.out, &bytes));
    }
    let mut ranking = Ranking::new(arguments.order(), arguments.top);
    let summary = scan(arguments, console, Vec::push, |_, records| {
        records.into_iter().for_each(|record| ranking.offer(record));
        Ok(())
    })?;
    for record in ranking.into_sorted() {
        let mut bytes = Vec::new();
        encode(&mut bytes, &record);
        write(&mut console.out, &bytes)?;
    }
    Ok(summary)
}

/// Scans with the filters and a progress display. `add` runs on the reading threads.
fn scan<Batch: Default + Send + 'static>(
    arguments: &Arguments,
    console: &mut Console<'_>,
    add: impl Fn(&mut Batch, Listed) + Sync,
    mut sink: impl FnMut(&mut Console<'_>, Batch) -> io::Result<()>,
) -> io::Result<ScanSummary> {
    let options = arguments.kernels.options(arguments.demangle && arguments.format != Format::Text);
    let mut unknown_spills = 0;
    let streams = arguments.all || arguments.format != Format::Text;
    let summary = arguments.kernels.walk(console, streams, |console, tally, summary| {
        let read = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| {
            let (mut batch, mut unknown) = (Batch::default(), 0);
            for kernel in kernels {
                let code_bytes = kernel.code_bytes;
                let Some(record) = module.record(kernel) else { continue };
                tally.count(&record);
                unknown += usize::from(arguments.filters.spills && record.vgpr_spills.is_none());
                if arguments.filters.accept(&record) {
                    add(&mut batch, Listed { record, code_bytes });
                }
            }
            (batch, unknown)
        };
        scan_modules(&arguments.kernels.inputs(), &options, summary, read, |(batch, unknown)| {
            unknown_spills += unknown;
            sink(console, batch)
        })
    })?;
    if unknown_spills > 0 {
        let kernels = plural(unknown_spills, "kernel");
        console.warning(format!(
            "--spills cannot judge {kernels} without a spill count in the metadata"
        ));
    }
    Ok(summary)
}

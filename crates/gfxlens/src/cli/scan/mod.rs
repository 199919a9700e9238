//! The `scan` command.

mod csv;
pub(super) mod details;
mod overview;
pub(super) mod rows;
pub(super) mod selection;
mod sites;
pub(super) mod text;

use std::io::{self, Write};

use clap::{Args, ValueEnum};

use super::arguments::KernelArguments;
use super::console::Console;
use super::json;
use super::text::plural;
use crate::scan::{ModuleScan, scan_modules};
use crate::{KernelRecord, ScanSummary};
use selection::{Filters, Ranking, SortKey};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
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

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if arguments.sites {
        return sites::run(arguments, console);
    }
    match arguments.format {
        Format::Text => {
            let mut text = text::Text::new(arguments);
            let summary = scan(arguments, console, Vec::push, |console, records| {
                records.into_iter().try_for_each(|record| text.record(console, record))
            })?;
            text.finish(console, &summary)
        }
        Format::Json => {
            let mut list = json::List::open(&mut console.out, "kernels")?;
            let summary = encode(arguments, console, json::List::encode, |out, bytes| {
                list.extend(out, bytes)
            })?;
            list.close(&mut console.out, &summary)
        }
        Format::Csv => {
            console.out.write_all(csv::header(arguments.demangle).as_bytes())?;
            encode(arguments, console, csv::encode, |out, bytes| out.write_all(bytes)).map(drop)
        }
    }
}

/// Prints the records in a machine format.
fn encode(
    arguments: &Arguments,
    console: &mut Console<'_>,
    encode: impl Fn(&mut Vec<u8>, &KernelRecord) + Sync,
    mut write: impl FnMut(&mut dyn Write, &[u8]) -> io::Result<()>,
) -> io::Result<ScanSummary> {
    if arguments.sort.is_none() && arguments.top.is_none() {
        let add = |bytes: &mut Vec<u8>, record| encode(bytes, &record);
        return scan(arguments, console, add, |console, bytes| write(&mut console.out, &bytes));
    }
    let mut ranking = Ranking::new(arguments.sort, arguments.top);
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
fn scan<Batch: Default + Send>(
    arguments: &Arguments,
    console: &mut Console<'_>,
    add: impl Fn(&mut Batch, KernelRecord) + Sync,
    mut sink: impl FnMut(&mut Console<'_>, Batch) -> io::Result<()>,
) -> io::Result<ScanSummary> {
    let options = arguments.kernels.options(arguments.demangle && arguments.format != Format::Text);
    let mut unknown_spills = 0;
    let streams = arguments.all || arguments.format != Format::Text;
    let summary = arguments.kernels.walk(console, streams, |console, tally, summary| {
        let read = |module: &mut ModuleScan<'_>, kernels| {
            let (mut batch, mut unknown) = (Batch::default(), 0);
            for record in module.records(kernels) {
                tally.count(&record);
                unknown += usize::from(arguments.filters.spills && record.vgpr_spills.is_none());
                if arguments.filters.accept(&record) {
                    add(&mut batch, record);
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

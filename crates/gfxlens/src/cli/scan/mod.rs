//! The `scan` command.

mod csv;
mod details;
mod overview;
mod rows;
mod selection;
mod text;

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
    /// Add the C++ name to JSON and CSV records
    #[arg(long)]
    demangle: bool,
    #[command(flatten)]
    filters: Filters,
}

/// Counts of the kernels on which an option could not have its effect.
#[derive(Default)]
struct Remarks {
    kernels: u64,
    kept_size: usize,
    kept_lds: usize,
    unknown_spills: usize,
}

impl Remarks {
    fn count(&mut self, arguments: &Arguments, record: &KernelRecord) {
        self.kernels += 1;
        self.kept_size += usize::from(
            arguments.kernels.workgroup_size.is_some_and(|size| size != record.workgroup_size),
        );
        self.kept_lds += usize::from(
            arguments
                .kernels
                .dynamic_lds
                .is_some_and(|bytes| Some(bytes) != record.dynamic_lds_bytes),
        );
        self.unknown_spills +=
            usize::from(arguments.filters.spills && record.vgpr_spills.is_none());
    }

    fn merge(&mut self, other: &Self) {
        self.kept_size += other.kept_size;
        self.kept_lds += other.kept_lds;
        self.unknown_spills += other.unknown_spills;
    }

    fn print(&self, console: &mut Console<'_>) {
        let remarks = [
            (
                self.kept_size,
                "--workgroup-size was not applied to",
                "with a fixed size or a lower maximum",
            ),
            (
                self.kept_lds,
                "--dynamic-lds was not applied to",
                "for which Triton's JSON states it",
            ),
            (self.unknown_spills, "--spills cannot judge", "without a spill count in the metadata"),
        ];
        for (count, before, after) in remarks.into_iter().filter(|remark| remark.0 > 0) {
            console.warning(format!("{before} {} {after}", plural(count, "kernel")));
        }
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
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
    let read = |module: &mut ModuleScan<'_>, kernels| {
        let (mut batch, mut remarks) = (Batch::default(), Remarks::default());
        for record in module.records(kernels) {
            remarks.count(arguments, &record);
            if arguments.filters.accept(&record) {
                add(&mut batch, record);
            }
        }
        (batch, remarks)
    };
    let progress = console.progress(arguments.all || arguments.format != Format::Text);
    let (mut summary, mut remarks) = (ScanSummary::default(), Remarks::default());
    let scanned = scan_modules(
        &arguments.kernels.inputs(),
        &options,
        &mut summary,
        read,
        |(batch, counted)| {
            progress.inc(counted.kernels);
            remarks.merge(&counted);
            sink(console, batch)
        },
    );
    progress.finish_and_clear();
    // Damage that was met is reported even if the reader of the output has left.
    console.notices(&summary.notices);
    scanned?;
    remarks.print(console);
    arguments.kernels.explain_if_empty(&summary, console);
    Ok(summary)
}

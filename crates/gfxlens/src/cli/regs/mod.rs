//! The `regs` command.

mod explain;
mod memory;

use std::cmp::Reverse;
use std::io;

use clap::Args;

use super::arguments::{Format, FramesChoice, KernelArguments};
use super::console::Console;
use super::json;
use super::source_text::SourceArguments;
use super::table::{Align, Cell, Table};
use super::text::{or_unknown, plural};
use crate::regs::regs_into;
use crate::words::pressure::origin;
use crate::words::variants::Variants;
use crate::{RegsOptions, RegsRecord, ScanSummary};
use explain::Explainer;

/// Up to this many kernels are explained without being asked to; more get a row each.
const MAX_EXPLAINED: usize = 8;
const MAX_ROWS: usize = 40;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    kernels: KernelArguments,
    /// Also list every instruction with the registers that are live after it
    #[arg(long)]
    annotate: bool,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    #[command(flatten)]
    source: SourceArguments,
    /// Explain every kernel, with every row of its tables
    #[arg(long)]
    all: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if arguments.format == Format::Json {
        let mut list = json::List::open(&mut console.out, "kernels")?;
        let summary =
            analyse(arguments, console, |console, record| list.push(&mut console.out, &record))?;
        return list.close(&mut console.out, &summary);
    }

    let mut explainer = Explainer::new(arguments.all, arguments.source.text());
    let mut held: Vec<RegsRecord> = Vec::new();
    let mut variants = Variants::default();
    let (mut analysed, mut stubs) = (0, 0usize);
    let summary = analyse(arguments, console, |console, record| {
        if record.kernel.stub && !arguments.all {
            stubs += 1;
        } else if record.peak_live_vgprs.is_some() {
            analysed += 1;
            if arguments.all || arguments.annotate {
                return explainer.print(console, &record);
            }
            variants.add(&record.kernel);
            held.push(record);
            if held.len() > 2 * MAX_ROWS {
                keep_highest(&mut held);
            }
        }
        Ok(())
    })?;
    if held.len() > MAX_EXPLAINED {
        keep_highest(&mut held);
        print_table(console, &held, &variants, analysed)?;
    } else {
        held.iter().try_for_each(|record| explainer.print(console, record))?;
    }
    explainer.sources.warn(console);
    if summary.kernels_selected == 0 {
        return Ok(());
    }
    let remarks = [
        (stubs, "stub", "folded away"),
        (summary.kernels_selected - analysed - stubs, "kernel", "not analysed"),
    ];
    let remarks = remarks
        .iter()
        .filter(|remark| remark.0 > 0)
        .map(|&(count, noun, what)| format!("; {} {what}", plural(count, noun)));
    let remarks: String = remarks.collect();
    console.paragraph(
        2,
        &format!(
            "{} analysed{remarks}. Computed from the instructions, not measured.",
            plural(analysed, "kernel")
        ),
    )
}

fn analyse(
    arguments: &Arguments,
    console: &mut Console<'_>,
    mut sink: impl FnMut(&mut Console<'_>, RegsRecord) -> io::Result<()>,
) -> io::Result<ScanSummary> {
    let options = RegsOptions {
        scan: arguments.kernels.options(arguments.demangle),
        frames: arguments.frames.into(),
        annotate: arguments.annotate,
    };
    let streams = arguments.all || arguments.annotate || arguments.format != Format::Text;
    arguments.kernels.walk(console, streams, |console, tally, summary| {
        regs_into(&arguments.kernels.inputs(), &options, summary, |record| {
            tally.count(&record.kernel);
            sink(console, record)
        })
    })
}

fn keep_highest(records: &mut Vec<RegsRecord>) {
    records.sort_by_key(|record| Reverse(record.peak_live_vgprs));
    records.truncate(MAX_ROWS);
}

fn print_table(
    console: &mut Console<'_>,
    records: &[RegsRecord],
    variants: &Variants,
    analysed: usize,
) -> io::Result<()> {
    let row = |record: &RegsRecord| -> Vec<Cell> {
        let kernel = &record.kernel;
        vec![
            (&kernel.target).into(),
            variants.label(kernel, Table::room_after(&kernel.target), true).into(),
            or_unknown(record.peak_live_vgprs).into(),
            or_unknown(kernel.vgprs).into(),
            record.budget_vgprs.map_or("-".into(), |budget| budget.to_string()).into(),
            record
                .holders
                .first()
                .map(|holder| format!("{} {}", holder.vgprs, origin(holder)))
                .unwrap_or_default()
                .into(),
        ]
    };
    let header = [
        ("TARGET", Align::Left),
        ("KERNEL", Align::Flexible),
        ("LIVE", Align::Right),
        ("VGPRS", Align::Right),
        ("BUDGET", Align::Right),
        ("LARGEST HOLDER", Align::Left),
    ];
    Table::print(console, &header, &records.iter().map(row).collect::<Vec<_>>())?;
    console.blank_line()?;
    let shown = records.len();
    console.paragraph(2, &format!("The {shown} highest peaks of {analysed}. -k with a name or ID explains one, and --all each."))
}

//! The `memory` command.

mod text;

use std::io;

use clap::Args;

use super::arguments::{FramesChoice, KernelArguments};
use super::check::{Acceptance, Format, sarif, status};
use super::console::{Console, Status};
use super::{json, refuse};
use crate::memory::{GivenArgument, KernelMemory, MemoryOptions, MemorySummary, memory_into};
use crate::{CheckOptions, Finding};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    kernels: KernelArguments,
    /// The value of an argument, by its position from 0 or its name. 0+16=VALUE gives the dword at
    /// byte 16 of a struct. Other arguments take trial values. May be repeated
    #[arg(long = "arg", value_name = "POSITION=VALUE")]
    arguments: Vec<GivenArgument>,
    /// Which workgroup of the grid to run
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "0", value_parser = parse_group_id)]
    group_id: [u32; 3],
    /// Show each lane's address and bank, for the accesses to LDS on this line of the source or listing
    #[arg(long, value_name = "LINE")]
    lanes: Option<usize>,
    #[command(flatten)]
    acceptance: Acceptance,
    /// Show every kernel, access and finding in the text. JSON always does
    #[arg(long)]
    all: bool,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    /// The output format. SARIF has the findings alone
    #[arg(long, default_value = "text")]
    format: Format,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
}

fn parse_group_id(text: &str) -> Result<[u32; 3], String> {
    let ids: Result<Vec<u32>, _> = text.split(',').map(|id| id.trim().parse()).collect();
    let ids = ids.ok().filter(|ids| ids.len() <= 3 && ids[1..].iter().all(|&id| id <= 0xffff));
    let ids = ids
        .ok_or("expected up to three numbers such as 3 or 3,1,0; the last two are at most 65535")?;
    Ok(std::array::from_fn(|axis| ids.get(axis).copied().unwrap_or(0)))
}

/// What follows the list of kernels in JSON.
#[derive(serde::Serialize)]
struct Rest {
    findings: Vec<Finding>,
    waived: Vec<Finding>,
    #[serde(flatten)]
    summary: MemorySummary,
}

type Sink<'a> = dyn FnMut(&mut Console<'_>, KernelMemory) -> io::Result<()> + 'a;

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let scan = arguments.kernels.options(arguments.demangle);
    let check = CheckOptions { scan, frames: arguments.frames.into(), ..CheckOptions::default() };
    let (check, config_path) = match arguments.acceptance.apply(check, &arguments.kernels.paths) {
        Ok(applied) => applied,
        Err(cause) => return refuse(console, cause),
    };
    let options = MemoryOptions {
        check,

        group_id: arguments.group_id,
        arguments: arguments.arguments.clone(),
        with_lanes: arguments.lanes.is_some(),
    };
    let mut is_saved = false;
    let mut walk = |console: &mut Console<'_>, sink: &mut Sink<'_>| {
        let summary = walk(arguments, &options, console, sink);
        let totals = summary.as_ref().ok().map(|summary| &summary.check);
        is_saved = arguments.acceptance.finish(console, totals, &options.check, &config_path)?;
        summary
    };
    match arguments.format {
        Format::Text => {
            let mut text = text::Text::new(arguments.all, arguments.lanes);
            let summary = walk(console, &mut |console, kernel| text.add(console, kernel))?;
            text.finish(console, &summary.check, &options.check)?;
            arguments.acceptance.print_saved(console, &summary.check, is_saved)
        }
        Format::Json => {
            let mut list = json::List::open(&mut console.out, "kernels")?;
            let mut all = Vec::new();
            let summary = walk(console, &mut |console, kernel| {
                all.extend(kernel.findings);
                list.push(&mut console.out, &kernel.record)
            })?;
            let (waived, findings) = all.into_iter().partition(|it: &Finding| it.waiver.is_some());
            list.close(&mut console.out, &Rest { findings, waived, summary })
        }
        Format::Sarif => {
            let mut log = sarif::Log::default();
            let summary = walk(console, &mut |_, kernel| {
                kernel.findings.into_iter().for_each(|finding| log.add(finding));
                Ok(())
            })?;
            log.print(console, &summary.check)
        }
    }
}

fn walk(
    arguments: &Arguments,
    options: &MemoryOptions,
    console: &mut Console<'_>,
    sink: &mut Sink<'_>,
) -> io::Result<MemorySummary> {
    let mut summary = MemorySummary::default();
    let streams = arguments.all || arguments.format == Format::Json;
    summary.check.scan = arguments.kernels.walk(console, streams, |console, tally, scan| {
        let (inputs, count) = (arguments.kernels.inputs(), |kernel: &_| tally.count(kernel));
        let outcome =
            memory_into(&inputs, options, &mut summary, count, |kernel| sink(console, kernel));
        *scan = std::mem::take(&mut summary.check.scan);
        console.raise(status(summary.check.verdict));
        outcome
    })?;
    for argument in summary.unused_arguments.iter().filter(|_| summary.check.kernels_checked > 0) {
        console.raise(Status::CannotTell);
        console.error(format!(
            "--arg {argument}: no kernel has such an argument, or the value does not fit it; `gfxlens show --args` lists them"
        ));
    }
    Ok(summary)
}

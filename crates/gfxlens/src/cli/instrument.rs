//! The `instrument` command.

use std::io;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::arguments::{Format, ReadArguments, inputs};
use super::console::Console;
use super::phrases::{registers, waves};
use super::save::{Destination, deliver};
use super::table::{Align, Cell, Table};
use super::{json, refuse};
use crate::words::label::label_of;
use crate::{InstrumentOptions, Instrumented, InstrumentedKernel};

const MAX_NAME_COLUMNS: usize = 48;

#[derive(Args)]
#[command(group = ArgGroup::new("request").required(true).multiple(true), args_override_self = true)]
pub(super) struct Arguments {
    /// A listing with kernel descriptors; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// Put a nop before and after each statement, and list them in a table
    #[arg(long = "amdgpu-tools-insert-nops", group = "request")]
    insert_nops: bool,
    /// Allocate N more VGPRs than each kernel uses, and record the first
    #[arg(long = "amdgpu-tools-num-reserved-vgpr", value_name = "N", group = "request", value_parser = parse_count)]
    vgprs: Option<u32>,
    /// The same for SGPRs
    #[arg(long = "amdgpu-tools-num-reserved-sgpr", value_name = "N", group = "request", value_parser = parse_count)]
    sgprs: Option<u32>,
    /// Refuse a reservation that costs a wave
    #[arg(long = "amdgpu-tools-keep-occupancy")]
    keep_occupancy: bool,
    #[command(flatten)]
    read: ReadArguments,
    /// The format of the report
    #[arg(long, default_value = "text")]
    format: Format,
}

fn parse_count(text: &str) -> Result<u32, &'static str> {
    gfxlens_cc::register_count(text).ok_or("expected a count such as 8")
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let options = InstrumentOptions {
        read: arguments.read.options(),
        insert_nops: arguments.insert_nops,
        reserved_vgprs: arguments.vgprs.unwrap_or(0),
        reserved_sgprs: arguments.sgprs.unwrap_or(0),
        keep_occupancy: arguments.keep_occupancy,
    };
    let outcome = arguments.destination.resolve(&arguments.input, &options.read).and_then(|file| {
        let input = &inputs(std::slice::from_ref(&arguments.input))[0];
        Ok((file, crate::instrument(input, &options).map_err(|error| error.to_string())?))
    });
    let (file, done) = match outcome {
        Ok(outcome) => outcome,
        Err(cause) => return refuse(console, cause),
    };
    for kernel in
        done.kernels.iter().filter(|kernel| kernel.waves_per_simd < kernel.waves_per_simd_before)
    {
        let (name, before, after) = (
            label_of(&kernel.name, None, MAX_NAME_COLUMNS, false),
            kernel.waves_per_simd_before,
            kernel.waves_per_simd,
        );
        console.warning(format!(
            "the reservation lowers {name} from {before} to {after} waves per SIMD"
        ));
    }
    for name in &done.functions_without_lines {
        let name = label_of(name, None, MAX_NAME_COLUMNS, false);
        console.warning(format!("{name} has no .loc directives, so it got no nops"));
    }
    deliver(console, file, &done.listing, |console| match arguments.format {
        Format::Text => print(console, &done, &options),
        Format::Json => json::print(&mut console.out, &done),
    })
}

fn print(
    console: &mut Console<'_>,
    done: &Instrumented,
    options: &InstrumentOptions,
) -> io::Result<()> {
    let row = |kernel: &InstrumentedKernel| -> Vec<Cell> {
        let range =
            |file, first, count| registers(file, first, Some(count)).unwrap_or_else(|| "-".into());
        vec![
            label_of(&kernel.name, None, MAX_NAME_COLUMNS, false).into(),
            range('v', kernel.reserved_vgpr_first, options.reserved_vgprs).into(),
            range('s', kernel.reserved_sgpr_first, options.reserved_sgprs).into(),
            kernel.sites.into(),
            waves(kernel.waves_per_simd).into(),
        ]
    };
    let header = [
        ("KERNEL", Align::Left),
        ("VGPRS", Align::Left),
        ("SGPRS", Align::Left),
        ("SITES", Align::Right),
        ("OCCUPANCY", Align::Right),
    ];
    Table::print(console, &header, &done.kernels.iter().map(row).collect::<Vec<_>>())
}

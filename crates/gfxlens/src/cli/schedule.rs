//! The `schedule` command.

use std::io;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{Format, ReadArguments, ShapeArguments, inputs};
use super::console::Console;
use super::save::{Destination, deliver};
use super::table::{Align, Cell, Table};
use super::text::{elide, or_unknown, plural, printable};
use super::{json, refuse};
use crate::schedule::schedule_with;
use crate::words::label::label_of;
use crate::{LoopCycles, Schedule, ScheduleOptions, ScheduledLoop};

const MAX_NAME_COLUMNS: usize = 32;
const MAX_LABEL_COLUMNS: usize = 16;

const MODEL: &str =
    "The cycles are those of a model of one wave, not a measurement. Test the result on a GPU.";

const LOADS: &str = "Loads changed their order. If the source has volatile LDS or relaxed atomic loads of \
    workgroup scope, give --keep-memory-order.";

#[derive(Args)]
pub(super) struct Arguments {
    /// A listing for gfx1250; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    read: ReadArguments,
    /// Only kernels whose mangled or demangled name contains PATTERN, as in scan. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// The moves to try in each kernel. The same input and effort give the same output
    #[arg(long, value_name = "STEPS", default_value_t = ScheduleOptions::DEFAULT_EFFORT_STEPS)]
    effort: u64,
    /// Give short-lived values other VGPRs where that costs no occupancy, and split or form VOPD pairs
    #[arg(long)]
    rename: bool,
    /// Leave a loop alone that would gain less than this
    #[arg(long, value_name = "PERCENT", default_value_t = ScheduleOptions::DEFAULT_MIN_GAIN_PERCENT, value_parser = parse_percent)]
    min_gain: f64,
    #[command(flatten)]
    shape: ShapeArguments,
    /// Let ALU work cross barriers, unless the loop is then slower with all resident waves
    #[arg(long)]
    cross_barriers: bool,
    /// Keep all loads in their order and behind their waits, for code with volatile LDS or relaxed
    /// atomics of workgroup scope
    #[arg(long)]
    keep_memory_order: bool,
    /// Your word that the code has no atomic load or fence of workgroup scope, so that a load may pass
    /// a wait for other loads
    #[arg(long, conflicts_with = "keep_memory_order")]
    no_acquires: bool,
    /// The format of the report
    #[arg(long, default_value = "text")]
    format: Format,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("give a number from 0 to 100, such as 0.5")
}

#[derive(serde::Serialize)]
struct Report<'a> {
    model: &'static str,
    #[serde(flatten)]
    schedule: &'a Schedule,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let options = ScheduleOptions {
        read: arguments.read.options(),
        kernels: arguments.kernel.clone(),
        no_acquires: arguments.no_acquires,
        effort_steps: arguments.effort,
        cross_barriers: arguments.cross_barriers,
        keep_memory_order: arguments.keep_memory_order,
        rename: arguments.rename,
        min_gain_percent: arguments.min_gain,
        workgroup_size: arguments.shape.workgroup_size(),
        dynamic_lds_bytes: arguments.shape.dynamic_lds,
    };
    let progress = console.progress(false);
    let outcome = arguments.destination.resolve(&arguments.input, &options.read).and_then(|file| {
        let input = &inputs(std::slice::from_ref(&arguments.input))[0];
        let schedule = schedule_with(input, &options, &|| progress.inc(1));
        Ok((file, schedule.map_err(|error| error.to_string())?))
    });
    progress.finish_and_clear();
    match outcome {
        Err(cause) => refuse(console, cause),
        Ok((file, schedule)) => {
            deliver(console, file, &schedule.listing, |console| match arguments.format {
                Format::Text => print(console, &schedule),
                Format::Json => {
                    json::print(&mut console.out, &Report { model: MODEL, schedule: &schedule })
                }
            })
        }
    }
}

fn row(each: &ScheduledLoop) -> Vec<Cell> {
    let pair = |field: fn(LoopCycles) -> u64| each.before.map(field).zip(each.after.map(field));
    let gain = |field| match pair(field).filter(|_| each.left_alone.is_none()) {
        Some((before, after)) => {
            format!("{:.1}%", 100.0 * (1.0 - after as f64 / before.max(1) as f64))
        }
        None => "-".into(),
    };
    let cycles = pair(|figures| figures.cycles);
    vec![
        label_of(&each.name, None, MAX_NAME_COLUMNS, false).into(),
        elide(&printable(&each.label), MAX_LABEL_COLUMNS / 2, MAX_LABEL_COLUMNS).into(),
        or_unknown(cycles.map(|(before, _)| before)).into(),
        or_unknown(cycles.map(|(_, after)| after)).into(),
        or_unknown(each.lower_bound_cycles).into(),
        gain(|figures| figures.cycles).into(),
        gain(|figures| figures.cycles_fast_memory).into(),
    ]
}

fn details(each: &ScheduledLoop) -> Vec<String> {
    let mut details = Vec::new();
    if each.rewritten_instructions > 0 {
        details.push(format!("{} rewritten", plural(each.rewritten_instructions, "instruction")));
    }
    if each.vopd_pairs_after != each.vopd_pairs_before {
        details.push(format!(
            "{} in place of {}",
            plural(each.vopd_pairs_after, "VOPD pair"),
            each.vopd_pairs_before
        ));
    }
    if let Some((before, after)) = each.resident_cycles_before.zip(each.resident_cycles_after) {
        details.push(format!("with all resident waves, {after} cycles in place of {before}"));
    }
    details
}

fn print(console: &mut Console<'_>, schedule: &Schedule) -> io::Result<()> {
    if !schedule.loops.is_empty() {
        let names = [("KERNEL", Align::Left), ("LOOP", Align::Left)];
        let figures =
            ["CYCLES", "NOW", "AT LEAST", "GAIN", "FAST MEMORY"].map(|name| (name, Align::Right));
        Table::print(
            console,
            &[&names[..], &figures].concat(),
            &schedule.loops.iter().map(row).collect::<Vec<_>>(),
        )?;
        console.blank_line()?;
    }
    let name = |name: &str| label_of(name, None, MAX_NAME_COLUMNS, false);
    for each in &schedule.loops {
        if let Some(reason) = &each.left_alone {
            console.paragraph(
                4,
                &format!("{} {} was left alone: {reason}.", name(&each.name), each.label),
            )?;
        }
    }
    for each in schedule.loops.iter().filter(|each| each.left_alone.is_none()) {
        let details = details(each);
        if !details.is_empty() {
            console.paragraph(
                4,
                &format!("{} {}: {}.", name(&each.name), each.label, details.join("; ")),
            )?;
        }
    }
    for each in &schedule.renamed {
        let text = match (&each.not_renamed, each.vgprs_before, each.vgprs_after) {
            (Some(reason), ..) => format!("keeps its registers: {reason}"),
            (_, Some(before), Some(after)) if after > before => {
                format!("has {after} VGPRs in place of {before}, at the same occupancy")
            }
            _ => continue,
        };
        console.paragraph(4, &format!("{} {text}.", name(&each.name)))?;
    }
    if schedule.loops.iter().any(|each| each.loads_reordered) {
        console.paragraph(0, LOADS)?;
    }
    for each in &schedule.unread {
        console.paragraph(4, &format!("{} was left alone: {}.", name(&each.name), each.reason))?;
    }
    match schedule.loops.iter().filter(|each| each.left_alone.is_none()).count() {
        0 if schedule.loops.is_empty() => {
            console.paragraph(0, "No loop was found. The listing is unchanged.")
        }
        0 => console.paragraph(0, "The listing is unchanged."),
        changed => {
            console.paragraph(
                0,
                &format!(
                    "{changed} of {} reordered and verified.",
                    plural(schedule.loops.len(), "loop")
                ),
            )?;
            console.paragraph(0, MODEL)
        }
    }
}

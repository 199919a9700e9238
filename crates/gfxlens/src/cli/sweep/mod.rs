//! The `sweep` command.

mod csv;
mod signals;
mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use gfxlens_target::{Product, TargetId};
use indicatif::ProgressStyle;

use super::arguments::{parse_bytes, parse_gpu, parse_workgroup_size};
use super::console::{Console, Terminal};
use super::{json, refuse};
use crate::notice::Completeness;
use crate::sweep::{self, Expression, Launch, SweepOptions, SweepReport, Value, parse_list};

const EXPRESSIONS: &str = "\
EXPR has integers, the names of --vary and --set, + - * / % ** << >>, comparisons, and, or, not,
cdiv, min and max. X,Y,Z is their product. A score needs --grid, --trips and --iteration-flops.
For a Triton kernel, see `python -m gfxlens.sweep --help`.";

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
}

#[derive(Args)]
#[command(after_help = EXPRESSIONS)]
pub(super) struct Arguments {
    /// The compiler and its arguments, run with no shell. {NAME} stands for a value, and {out} for
    /// the file or folder to write the code to
    #[arg(value_name = "COMMAND", required = true, last = true)]
    command: Vec<OsString>,
    /// Names and their values. All combinations are compiled, up to 10,000. \, is a comma in a value
    #[arg(long, value_name = "NAME=A,B", num_args = 1.., value_parser = parse_list)]
    vary: Vec<(String, Vec<Value>)>,
    /// Names with one value, such as the sizes of the problem
    #[arg(long, value_name = "NAME=A", num_args = 1.., value_parser = parse_constant)]
    set: Vec<(String, Value)>,
    /// Only the combinations for which this holds. May be repeated
    #[arg(long = "where", value_name = "EXPR")]
    conditions: Vec<Expression>,
    /// The device, as a product (MI300X) or target ID. It selects the code that would load there
    #[arg(long, value_parser = parse_device)]
    gpu: Option<(TargetId, Option<&'static Product>)>,
    /// The device's compute units; WGPs on a Radeon [default: those of an Instinct product]
    #[arg(long, value_name = "N")]
    compute_units: Option<NonZeroU32>,
    /// Only kernels that PATTERN selects, as in scan. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// The work-items of a workgroup, for a kernel that does not fix them
    #[arg(long, value_name = "EXPR", value_parser = |text: &str| expression_or(text, parse_workgroup_size))]
    workgroup_size: Option<Expression>,
    /// The bytes of dynamic LDS of a workgroup, where the files do not state them
    #[arg(long, value_name = "EXPR", value_parser = |text: &str| expression_or(text, parse_bytes))]
    dynamic_lds: Option<Expression>,
    /// The number of workgroups
    #[arg(long, value_name = "EXPR")]
    grid: Option<Expression>,
    /// How often a workgroup runs the main loop, as the source has it
    #[arg(long, value_name = "EXPR")]
    trips: Option<Expression>,
    /// A workgroup's matrix operations in one such iteration, such as 2*BM*BN*BK
    #[arg(long, value_name = "EXPR")]
    iteration_flops: Option<Expression>,
    /// The bytes that it loads in one, such as 2*(BM+BN)*BK. They tell whether the loop is unrolled
    #[arg(long, value_name = "EXPR")]
    iteration_bytes: Option<Expression>,
    /// Write the values of the configurations that are worth measuring to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    shortlist: Option<PathBuf>,
    /// The compilers that run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The time after which one run of the command is ended [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Where results are kept [default: ~/.cache/gfxlens/sweep]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Compile everything, and keep nothing
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

fn parse_constant(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("expected a name and its value, such as K=4096")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn parse_device(text: &str) -> Result<(TargetId, Option<&'static Product>), String> {
    Ok((parse_gpu(text)?, Product::in_user_input(text)))
}

/// What the other commands take for this option also serves.
fn expression_or(text: &str, plain: fn(&str) -> Result<u32, String>) -> Result<Expression, String> {
    plain(text).map_or_else(|_| text.parse(), |number| number.to_string().parse())
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches('s').parse().ok();
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("expected a number of seconds above 0")
}

impl Arguments {
    fn options(&self) -> SweepOptions {
        let mut options = SweepOptions {
            vary: self.vary.clone(),
            constants: self.set.iter().cloned().collect(),
            conditions: self.conditions.clone(),
            launch: Launch {
                workgroup_size: self.workgroup_size.clone(),
                dynamic_lds_bytes: self.dynamic_lds.clone(),
                grid: self.grid.clone(),
                trips: self.trips.clone(),
                iteration_flops: self.iteration_flops.clone(),
                iteration_bytes: self.iteration_bytes.clone(),
            },
            product: self.gpu.and_then(|gpu| gpu.1),
            compute_units: self.compute_units,
            timeout: self.timeout.or(Some(sweep::DEFAULT_TIMEOUT)),
            cache: self.cache.clone().or_else(sweep::default_cache).filter(|_| !self.no_cache),
            ..SweepOptions::default()
        };
        options.scan.kernels.clone_from(&self.kernel);
        (options.scan.read.gpu, options.scan.read.jobs) = (self.gpu.map(|gpu| gpu.0), self.jobs);
        options
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let mut options = arguments.options();
    let progress = console.progress(false);
    if let Ok(style) =
        ProgressStyle::with_template("{bar:30} {pos} of {len} configurations, {elapsed}")
    {
        progress.set_style(style);
    }
    let swept = signals::deferred(|stop| {
        options.scan.read.stop = Some(stop);
        let swept = sweep::sweep_with(&arguments.command, &options, |done, all| {
            if done == 0 {
                progress.set_length(all as u64);
                progress.enable_steady_tick(Duration::from_secs(1));
            }
            progress.inc(done);
        });
        progress.finish_and_clear();
        swept
    });
    let report = match swept {
        Ok(report) => report,
        Err(error) => return refuse(console, error),
    };
    console.notices(&report.notices);
    if let Some(cause) = report.not_cached.first() {
        console.warning(format!("not every result is in the cache: {cause}"));
    }
    if report.variants.iter().all(|variant| variant.kernel.is_none()) {
        report.omissions().last().map_or(Ok(()), |omission| refuse(console, omission))?;
    }
    if let Some(Err(error)) = arguments.shortlist.as_ref().map(|path| report.save_shortlist(path)) {
        refuse(console, error)?;
    }
    match arguments.format {
        Format::Text => text::print(console, &report),
        Format::Csv => console.out.write_all(&csv::encode(&report)),
        Format::Json => json::print(&mut console.out, &report),
    }
}

/// The text and the CSV that `gfxlens sweep` prints, for the Python package.
#[doc(hidden)]
pub fn render_sweep(report: &SweepReport) -> [String; 2] {
    let (mut printed, mut unused) = (Vec::new(), io::sink());
    let mut console = Console::new(&mut printed, &mut unused, Terminal::default());
    let written = text::print(&mut console, report);
    console.finish(written);
    [printed, csv::encode(report)].map(|bytes| String::from_utf8_lossy(&bytes).into())
}

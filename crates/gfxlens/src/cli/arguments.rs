//! The commands, and the options that several of them share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};
use gfxlens_target::{Gpu, MAX_WORKGROUP_SIZE, Product, TargetId, TargetIdError};

use super::{
    advise, check, diff, extract, instrument, occupancy, regs, report, scan, schedule, show, sweep,
    targets, timeline, verify,
};
use crate::launch::Launches;
use crate::{Frames, Input, ReadOptions, ScanOptions};

/// Reads compiled AMD GPU kernels and says how many waves fit, and why.
///
/// It needs no GPU, ROCm or LLVM. Figures are computed or modelled, unless they are read from a
/// profiler's trace and marked as measured.
///
/// Exit codes: 0 done or yes, 1 no, 2 cannot tell (bad usage, damaged input, no machine code).
#[derive(Parser)]
#[command(name = "gfxlens", version, max_term_width = 100, after_help = QUESTIONS)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 900)]
    pub color: ColorChoice,
}

const QUESTIONS: &str = "\
The commands by question:
  What is in this file?  scan, targets, show, extract
  Why is it slow?        advise, regs, timeline, memory, occupancy, calc-occupancy, report
  Is it correct?         check, memory, verify
  Did it get worse?      diff
  What should I try?     sweep
  Rewrite it             schedule, cc, instrument, check --fix";

const CC_OPTIONS: &str = "\
These may stand before the compiler or among its arguments, and apply to every kernel:
      --amdgpu-tools-insert-nops          Put a nop before and after each statement
      --amdgpu-tools-num-reserved-vgpr=N  Allocate N more VGPRs than the kernel uses
      --amdgpu-tools-num-reserved-sgpr=N  The same for SGPRs
      --amdgpu-tools-keep-occupancy       Spill rather than lose a wave to a reservation";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Resources, occupancy, limiter and the way to the next wave, for every kernel
    Scan(scan::Arguments),
    /// Which GPUs does this hold code for, and does it load on mine?
    Targets(targets::Arguments),
    /// Print a kernel's code or arguments, or explain the instruction at an address
    Show(show::Arguments),
    /// Write the code objects of a library or any other container to files
    Extract(extract::Arguments),
    /// Start here: for each kernel, what to change, the weightiest first
    Advise(advise::Arguments),
    /// Which source lines hold the registers at the peak?
    Regs(regs::Arguments),
    /// How long does each loop take, which unit limits it, and why? Also reads
    /// the thread traces and PC samples of rocprofv3, and shows measured beside modelled cycles
    Timeline(timeline::Arguments),
    /// Are there races in LDS, bank conflicts or scattered accesses?
    Memory(super::memory::Arguments),
    /// What if? The occupancy of a kernel with the given resources
    Occupancy(occupancy::Arguments),
    /// A drop-in for llvm-calc-occupancy
    #[command(disable_help_flag = true)]
    CalcOccupancy {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Write one HTML page with the kernels, their charts and timelines, and the findings
    Report(report::Arguments),
    /// Is the wave size wrong, or is a nop or a wait missing?
    Check(check::Arguments),
    /// Is this a sound reordering of that?
    Verify(verify::Arguments),
    /// What changed between two builds, and did a kernel lose waves, spill or vanish?
    Diff(diff::Arguments),
    /// Compile the configurations of a kernel, compare them, and shortlist those worth measuring
    Sweep(Box<sweep::Arguments>),
    /// Reorder the loops of a gfx1250 listing to make them faster, and verify the result
    Schedule(schedule::Arguments),
    /// Run clang with the AMD GPU tools attributes: reserved registers and statement nops
    #[command(override_usage = "gfxlens cc [OPTIONS] CLANG ARGS...", after_help = CC_OPTIONS)]
    Cc {
        /// The compiler and its arguments
        #[arg(
            value_name = "CLANG",
            required = true,
            allow_hyphen_values = true,
            trailing_var_arg = true
        )]
        command: Vec<OsString>,
    },
    /// Add the same reservations and nops to an existing listing
    Instrument(instrument::Arguments),
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum FramesChoice {
    /// The innermost line in the kernel's own file
    Own,
    /// The innermost line, often in a header
    Innermost,
    /// The line in the kernel's body
    Outermost,
}

impl From<FramesChoice> for Frames {
    fn from(choice: FramesChoice) -> Self {
        match choice {
            FramesChoice::Own => Self::Own,
            FramesChoice::Innermost => Self::Innermost,
            FramesChoice::Outermost => Self::Outermost,
        }
    }
}

#[derive(Args)]
pub(super) struct ReadArguments {
    /// The device, as a target ID, legacy name or product (gfx90a:xnack-, fiji, MI300X). It
    /// selects the code that would load there, and is the target of a listing that names none
    #[arg(long, value_parser = parse_gpu)]
    pub gpu: Option<TargetId>,
    /// Also look for code objects that a file keeps as plain byte arrays
    #[arg(long)]
    search_embedded: bool,
    /// The threads that read [default: one for each core, up to 8]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// A folder in which a listing's .include looks. May be repeated
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// A symbol that each listing starts with, as for an assembler. May be repeated
    #[arg(long = "defsym", value_name = "NAME=N", value_parser = parse_symbol)]
    symbols: Vec<(String, i64)>,
}

impl ReadArguments {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            gpu: self.gpu,
            jobs: self.jobs,
            search_embedded: self.search_embedded,
            stop: None,
            include_dirs: self.include_dirs.clone(),
            symbols: self.symbols.clone(),
        }
    }
}

/// What the occupancy depends on and the files may leave open.
#[derive(Args, Default)]
pub(super) struct ShapeArguments {
    /// The workgroup size of kernels that do not fix theirs [default: each kernel's maximum, or
    /// the largest size that fits]
    #[arg(long = "workgroup-size", value_name = "X[,Y[,Z]]", value_parser = parse_workgroup_shape)]
    pub workgroup_shape: Option<[u32; 3]>,
    /// The dynamic LDS per workgroup where the files do not state it, such as 49152 or 48k
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    pub dynamic_lds: Option<u32>,
}

impl ShapeArguments {
    pub fn workgroup_size(&self) -> Option<u32> {
        self.workgroup_shape.map(work_items)
    }
}

#[derive(Args, Default)]
pub(super) struct LaunchArguments {
    #[command(flatten)]
    pub shape: ShapeArguments,
    /// The kernel trace of rocprofv3, as CSV. It gives each kernel its real launch and measured time
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Launches::read))]
    pub launches: Option<Launches>,
}

impl LaunchArguments {
    pub fn options(&self, read: &ReadArguments, kernels: &[String], demangle: bool) -> ScanOptions {
        ScanOptions {
            read: read.options(),
            kernels: kernels.into(),
            workgroup_size: self.shape.workgroup_size(),
            workgroup_shape: self.shape.workgroup_shape,
            dynamic_lds_bytes: self.shape.dynamic_lds,
            launches: self.launches.clone(),
            demangle,
            ..ScanOptions::default()
        }
    }
}

/// For the commands that report on kernels.
#[derive(Args)]
pub(super) struct KernelArguments {
    /// Libraries, code objects, listings, wheels, Triton caches or folders; - is standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub read: ReadArguments,
    /// Only kernels whose mangled or demangled name contains PATTERN, or whose ID it is. * stands
    /// for any text, ^ and $ for the ends. A name from llvm-cxxfilt or rocprofv3 also serves, with
    /// or without .kd. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    pub kernel: Vec<String>,
    #[command(flatten)]
    pub launch: LaunchArguments,
}

impl KernelArguments {
    pub fn inputs(&self) -> Vec<Input> {
        inputs(&self.paths)
    }

    pub fn options(&self, demangle: bool) -> ScanOptions {
        self.launch.options(&self.read, &self.kernel, demangle)
    }
}

pub(super) fn inputs(paths: &[PathBuf]) -> Vec<Input> {
    paths
        .iter()
        .map(|path| if path.as_os_str() == "-" { Input::stdin() } else { Input::path(path) })
        .collect()
}

pub(super) fn parse_gpu(text: &str) -> Result<TargetId, String> {
    TargetId::from_user_input(text).map_err(|error| match &error {
        TargetIdError::UnknownGpu(name) => {
            let names = gpu_names().chain(Product::all().iter().map(Product::name));
            let hint =
                super::gpu_hint::meant(name, names).map(|name| format!("did you mean '{name}'? "));
            format!("{error}; {}`gfxlens targets` lists the known ones", hint.unwrap_or_default())
        }
        _ => error.to_string(),
    })
}

fn parse_symbol(text: &str) -> Result<(String, i64), String> {
    let symbol = || {
        let (name, number) = text.split_once('=')?;
        let (name, number) = (name.trim(), number.trim());
        let value = match number.strip_prefix('-') {
            Some(digits) => gfxlens_asm::integer(digits)?.wrapping_neg(),
            None => gfxlens_asm::integer(number)?,
        };
        gfxlens_asm::names(name).eq([name]).then(|| (name.into(), value))
    };
    symbol().ok_or_else(|| "expected a name and an integer, such as TILE=64".into())
}

pub(super) fn gpu_names() -> impl Iterator<Item = &'static str> {
    Gpu::all()
        .iter()
        .flat_map(|gpu| [gpu.name()].into_iter().chain(gpu.legacy_names().iter().copied()))
}

/// The name that `typed` is likely a slip for. Of equally near ones, that with the same start wins.
pub(super) fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let rank = |name: &&str| {
        let name = name.to_lowercase();
        let same_start = typed.chars().zip(name.chars()).take_while(|(a, b)| a == b).count();
        (strsim::damerau_levenshtein(&typed, &name), std::cmp::Reverse(same_start))
    };
    let slips = 2.max(typed.len().saturating_sub(4).min(3));
    names.min_by_key(rank).filter(|name| rank(name).0 <= slips || name.ends_with(&typed))
}

pub(super) fn parse_workgroup_size(text: &str) -> Result<u32, String> {
    parse_workgroup_shape(text).map(work_items)
}

fn work_items(shape: [u32; 3]) -> u32 {
    shape.iter().product()
}

fn parse_workgroup_shape(text: &str) -> Result<[u32; 3], String> {
    // 1,024 must not pass as 1 by 24.
    let is_grouped = |part: &str| text.contains(',') && part.starts_with('0');
    let dimension = |part: &str| part.trim().parse::<u32>().ok().filter(|_| !is_grouped(part));
    let sizes: Option<Vec<u32>> = text.split(['x', 'X', '*', ',']).map(dimension).collect();
    let product = |sizes: &[u32]| sizes.iter().try_fold(1u32, |all, &size| all.checked_mul(size));
    let sizes = sizes.filter(|sizes| sizes.len() <= 3 && product(sizes) > Some(0));
    sizes.map(|sizes| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))).ok_or_else(|| {
        format!("expected a number of work-items such as 256, 16,16 or 16x16 (at most {MAX_WORKGROUP_SIZE} can launch)")
    })
}

/// `k`, `kb` and `kib` all mean 1024, as they do in AMD's manuals and in llvm-calc-occupancy.
pub(super) fn parse_bytes(text: &str) -> Result<u32, String> {
    let text = text.trim().to_ascii_lowercase();
    let bytes = || {
        if let Some(digits) = text.strip_prefix("0x") {
            return u32::from_str_radix(digits, 16).ok();
        }
        let (number, unit) =
            text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
        let scale = match unit {
            "" | "b" | "bytes" => return number.trim().parse().ok(),
            "k" | "kb" | "kib" => 1024.0,
            "m" | "mb" | "mib" => 1024.0 * 1024.0,
            _ => return None,
        };
        let bytes = (number.trim().parse::<f64>().ok()? * scale).ceil();
        (0.0..=f64::from(u32::MAX)).contains(&bytes).then_some(bytes as u32)
    };
    bytes().ok_or_else(|| "expected a size such as 49152, 48k or 1.5KiB, without separators".into())
}

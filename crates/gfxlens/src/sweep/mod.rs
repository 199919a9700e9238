//! `sweep`: compiles the configurations of a kernel, compares them, and says which are worth measuring.

mod facts;
mod options;
mod rank;
mod record;

use std::ffi::OsString;

use gfxlens_sweep::{Compiler, Reuse};
pub use gfxlens_sweep::{Expression, MAX_CONFIGURATIONS, MAX_PRODUCT, Value, Values, parse_list};
use rayon::prelude::*;

use crate::read::{Input, STOPPED};
use facts::Examined;
pub use options::{DEFAULT_TIMEOUT, Launch, SweepOptions, default_cache};
pub use record::{MainLoop, SweepReport, Variant};

/// That of a main thread on Linux.
const STACK_BYTES: usize = 8 << 20;

/// Why a sweep was refused or stopped, or why its shortlist was not written.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SweepError(String);

/// A configuration that the caller has compiled, for [`compare`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// What sets it apart.
    pub values: Values,
    /// Its code, or why there is none.
    pub code: Result<Input, String>,
    /// Further names for the expressions of `launch`.
    pub constants: Values,
    /// How it is launched.
    pub launch: Launch,
    /// Whether the code came from a cache.
    pub cached: bool,
}

impl Compiled {
    /// With nothing known of its launch.
    pub fn new(values: Values, code: Result<Input, String>) -> Self {
        Self {
            values,
            code,
            constants: Values::default(),
            launch: Launch::default(),
            cached: false,
        }
    }
}

/// Runs `command` for each configuration, with no shell, and compares the results. In an argument,
/// `{NAME}` stands for a value, and `{out}` for the file or folder to write the code to.
///
/// A configuration that fails, crashes or times out becomes a variant with an `error`.
///
/// # Errors
/// If the options or the command cannot be used. Nothing has been compiled then. Also if it is stopped.
pub fn sweep(command: &[OsString], options: &SweepOptions) -> Result<SweepReport, SweepError> {
    sweep_with(command, options, |_, _| {})
}

/// `on_done` gets how many more configurations are done, at first 0, and the number of all.
pub(crate) fn sweep_with(
    command: &[OsString],
    options: &SweepOptions,
    on_done: impl Fn(u64, usize) + Sync,
) -> Result<SweepReport, SweepError> {
    let configurations = options.configurations()?;
    let varied = options.vary.iter().map(|list| list.0.as_str());
    let names: Vec<_> = varied.chain(options.constants.iter().map(|each| each.0)).collect();
    options.launch.require_names(&names)?;
    let compiler = Compiler::new(command, &names, options.timeout, options.cache.as_deref())
        .map_err(SweepError)?;

    let is_stopped = || options.scan.read.is_stopped();
    let examine = |values: &Values| {
        let output = match is_stopped() {
            true => Err(STOPPED.into()),
            false => compiler.compile(&values.with(&options.constants), &is_stopped),
        };
        let code = output.as_ref().map(|output| Input::path(output.path())).map_err(String::clone);
        let compiled = Compiled {
            constants: options.constants.clone(),
            launch: options.launch.clone(),
            cached: output.as_ref().is_ok_and(|output| output.reuse == Reuse::Served),
            ..Compiled::new(values.clone(), code)
        };
        let mut examined = facts::examine(&compiled, options);
        if let Ok(output) = output {
            examined.rename_files(|text| output.without_private_paths(text));
            if let Reuse::NotStored(cause) = output.reuse {
                examined.not_cached = Some(cause);
            }
        }
        on_done(1, configurations.len());
        examined
    };
    on_done(0, configurations.len());
    let examined = in_parallel(&configurations, options, examine)?;
    compiler.trim_cache();
    Ok(rank::report(examined, options))
}

/// Compares configurations that are compiled already. Of `options`, only `scan`, `product` and
/// `compute_units` apply.
///
/// # Errors
/// If no thread can be started, or it is stopped.
pub fn compare(compiled: &[Compiled], options: &SweepOptions) -> Result<SweepReport, SweepError> {
    Ok(rank::report(in_parallel(compiled, options, |each| facts::examine(each, options))?, options))
}

fn in_parallel<T: Sync>(
    items: &[T],
    options: &SweepOptions,
    examine: impl Fn(&T) -> Examined + Sync,
) -> Result<Vec<Examined>, SweepError> {
    let jobs = options.scan.read.jobs.or_else(|| std::thread::available_parallelism().ok());
    let threads = jobs.map_or(1, usize::from).min(items.len()).max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool =
        pool.map_err(|error| SweepError(format!("cannot start {threads} threads: {error}")))?;
    let examined = pool.install(|| items.par_iter().with_max_len(1).map(&examine).collect());
    if options.scan.read.is_stopped() { Err(SweepError(STOPPED.into())) } else { Ok(examined) }
}

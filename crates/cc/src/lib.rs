//! The AMD GPU tools attributes of LLVM review D17764 on an unmodified clang. Internal to gfxlens: any
//! release may change it.
//!
//! Clang is asked for its list of jobs. If nothing in them concerns the attributes, it then runs as it
//! would have. Otherwise the jobs are replayed with macros in the attributes' place, and the device code
//! takes a detour through a listing, which `gfxlens-rewrite` edits.
//!
//! Clang's own output goes to the streams of the process, and `-working-directory` moves the process
//! until the run ends.

mod archive;
mod backend;
mod build;
mod database;
mod diagnostics;
mod driver;
mod ir;
mod job;
mod link;
mod link_inputs;
mod macros;
mod mend;
mod options;
mod outputs;
mod pipes;
mod process;
mod survey;
mod words;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

pub use link::is_called_as_linker;
pub use options::register_count;
use process::Session;

/// Why a run ends early.
#[derive(Debug)]
enum Stop {
    /// With the status of a program, which has said why.
    Status(u8),
    /// With an error of our own.
    Error(String),
}

/// Clang's status after an error.
const FAILURE: u8 = 1;

/// Where a run writes, and how it can be started again.
pub struct Host<'a> {
    /// For an output that is `-`.
    pub out: &'a mut dyn Write,
    /// For each line of diagnostics.
    pub report: &'a mut dyn FnMut(&str),
    /// Whether those go to a terminal that has colours.
    pub has_colors: bool,
    /// This program. Clang's linker wrapper runs it in place of the linker.
    pub program: &'a Path,
}

/// `args` are our options, the compiler and its arguments. Returns the exit status.
pub fn run(args: &[OsString], host: Host<'_>) -> u8 {
    within_session(host, |session| build::run(session, options::Invocation::parse(args)?))
}

/// `args` are those of lld. See [`is_called_as_linker`].
pub fn run_as_linker(args: &[OsString], host: Host<'_>) -> u8 {
    within_session(host, |session| link::run_as_linker(session, args))
}

fn within_session(host: Host<'_>, work: impl FnOnce(&mut Session<'_>) -> Result<(), Stop>) -> u8 {
    let mut session = Session::new(host);
    work(&mut session).map_or_else(|stop| session.explain(stop), |()| 0)
}

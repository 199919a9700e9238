//! `calc-occupancy`: the command line and output of llvm-calc-occupancy.
//!
//! Where that tool would print figures for an unknown GPU or an impossible wave size, this is an
//! error. docs/occupancy.md lists the differences.

mod options;
mod report;
mod subtarget;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use super::console::{BAD, Console, DOUBTFUL, Status};
use options::Options;
use report::Query;
use subtarget::Subtarget;

pub(super) const PROGRAM: &str = "llvm-calc-occupancy";

const HELP: &str = "\
OVERVIEW: AMDGPU occupancy calculator, a drop-in for llvm-calc-occupancy

USAGE: gfxlens calc-occupancy -mcpu=<gpu> [options]

OPTIONS:
  --mcpu=<gpu>                   The GPU, such as gfx90a
  --mtriple=<triple>             The target triple (default: amdgpu-amd-amdhsa)
  --mattr=<+a,-b>                Features: wavefrontsize32, wavefrontsize64, cumode, trap-handler
  --wg-size=<N|MIN:MAX>          Work-items per workgroup (default: 1:1024)
  --flat-workgroup-size=<..>     The same as --wg-size
  --vgprs=<N>                    VGPRs per lane
  --sgprs=<N>                    SGPRs per wave
  --lds=<size>                   LDS per workgroup, in bytes or with the suffix k or m
  --dynamic-vgpr-block-size=<N>  The block size of dynamic VGPR mode (default: 0, off)
  --limits                       Also print the most registers for each occupancy
  --help, --version
";

/// Why there is no report.
enum Refusal {
    /// A line in the words of LLVM's option parser or back end.
    Verbatim(String),
    /// An error of the tool itself.
    Error(String),
}

/// If `args` call for this command, the name to report under and the command's own arguments.
/// They bypass clap, since LLVM's syntax is another.
pub(super) fn invocation(args: &[OsString]) -> Option<(String, &[OsString])> {
    match args {
        [program, rest @ ..]
            if Path::new(program)
                .file_stem()
                .is_some_and(|stem| stem == PROGRAM || stem == "calc-occupancy") =>
        {
            Some((program.to_string_lossy().into_owned(), rest))
        }
        [_, command, rest @ ..] if command == "calc-occupancy" => Some((PROGRAM.into(), rest)),
        _ => None,
    }
}

pub(super) fn run(program: &str, args: &[OsString], console: &mut Console<'_>) -> io::Result<()> {
    let prefix = format!("{program}: ");
    let (options, complaints) = Options::parse(program, args);
    complaints.iter().for_each(|line| console.diagnostic("", None, line));
    if options.help {
        return console.out.write_all(HELP.as_bytes());
    }
    if options.version {
        return writeln!(
            console.out,
            "gfxlens {}, with the model of LLVM 24",
            env!("CARGO_PKG_VERSION")
        );
    }
    if !complaints.is_empty() {
        console.raise(Status::No);
        return Ok(());
    }
    let subtarget = Subtarget::new(&options, |line| console.diagnostic("", None, line));
    match subtarget.and_then(|subtarget| Query::new(&options, subtarget)) {
        Ok(query) => {
            for warning in query.warnings() {
                console.diagnostic(&prefix, Some(("warning: ", DOUBTFUL)), warning);
            }
            return query.print(&mut console.out);
        }
        Err(Refusal::Verbatim(line)) => console.diagnostic("", None, line),
        Err(Refusal::Error(cause)) => console.diagnostic(&prefix, Some(("error: ", BAD)), cause),
    }
    console.raise(Status::No);
    Ok(())
}

//! The command line, as a function.

mod advise;
mod arguments;
#[cfg(unix)]
mod bus_error;
mod calc;
mod cc;
mod check;
mod completions;
mod config;
mod console;
mod diff;
mod extract;
mod gpu_hint;
mod instrument;
mod json;
mod manual;
mod memory;
mod occupancy;
mod phrases;
mod regs;
mod report;
mod save;
mod scan;
mod schedule;
mod show;
mod source_text;
mod sweep;
mod table;
mod targets;
mod text;
mod timeline;
mod verify;
mod walk;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use clap::Parser;

use arguments::{Arguments, Command};
use console::{Console, Status, Terminal};
pub use sweep::render_sweep;

/// Runs the command line `args`, whose first element is the program's name, and returns the exit
/// code. Results go to `out`; warnings and errors go to `err`.
pub fn run(
    args: impl IntoIterator<Item = impl Into<OsString>>,
    out: &mut dyn Write,
    err: &mut dyn Write,
) -> u8 {
    run_with(args.into_iter().map(Into::into).collect(), out, err, Terminal::default())
}

/// Like [`run`] on the standard streams, with colour and progress where they are terminals. It also
/// logs to standard error if `GFXLENS_LOG` names a level, such as `debug`. On Unix it handles
/// `SIGBUS`, and ends the process with a message if an input is cut short while it is read.
pub fn run_on_stdio(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    start_log();
    #[cfg(unix)]
    bus_error::explain();
    let (mut out, mut err) = (io::stdout(), io::stderr());
    let terminal = Terminal {
        out_color: anstream::AutoStream::choice(&out) != anstream::ColorChoice::Never,
        err_color: anstream::AutoStream::choice(&err) != anstream::ColorChoice::Never,
        out_is_terminal: out.is_terminal(),
        err_is_terminal: err.is_terminal(),
    };
    run_with(args.into_iter().map(Into::into).collect(), &mut out, &mut err, terminal)
}

fn start_log() {
    let Ok(filters) = std::env::var("GFXLENS_LOG") else { return };
    let start = Instant::now();
    let mut logger = env_logger::Builder::new();
    logger.parse_filters(&filters).format(move |out, record| {
        let (seconds, message) = (start.elapsed().as_secs_f64(), record.args().to_string());
        let (level, module) = (record.level(), record.target());
        writeln!(out, "[{seconds:.3} {level} {module}] {}", text::printable(&message))
    });
    // A program that embeds the command line keeps its own logger.
    let _ = logger.try_init();
}

fn run_with(
    args: Vec<OsString>,
    out: &mut dyn Write,
    err: &mut dyn Write,
    terminal: Terminal,
) -> u8 {
    let mut console = Console::new(out, err, terminal);
    log::debug!("gfxlens {} with the arguments {args:?}", env!("CARGO_PKG_VERSION"));
    if let Some(status) = cc::run_if_meant(&args, &mut console) {
        return if status == 0 { console.finish(Ok(())) as u8 } else { status };
    }
    let written = dispatch(&args, &mut console);
    console.finish(written) as u8
}

fn dispatch(args: &[OsString], console: &mut Console<'_>) -> io::Result<()> {
    if let Some((program, rest)) = calc::invocation(args) {
        return calc::run(&program, rest, console);
    }
    let arguments = match Arguments::try_parse_from(args) {
        Ok(arguments) => arguments,
        Err(error) => return console.usage(&error),
    };
    console.set_color(arguments.color);
    match arguments.command {
        Command::Scan(arguments) => scan::run(&arguments, console),
        Command::Show(arguments) => show::run(arguments, console),
        Command::Extract(arguments) => extract::run(arguments, console),
        Command::Diff(arguments) => diff::run(&arguments, console),
        Command::Advise(arguments) => advise::run(&arguments, console),
        Command::Sweep(arguments) => sweep::run(&arguments, console),
        Command::Regs(arguments) => regs::run(&arguments, console),
        Command::Check(arguments) => check::run(&arguments, console),
        Command::Timeline(arguments) => timeline::run(&arguments, console),
        Command::Memory(arguments) => memory::run(&arguments, console),
        Command::Report(arguments) => report::run(&arguments, console),
        Command::Schedule(arguments) => schedule::run(&arguments, console),
        Command::Verify(arguments) => verify::run(&arguments, console),
        Command::Cc { .. } => {
            refuse(console, "cc must come first: gfxlens cc [OPTIONS] clang ARGS...")
        }
        Command::Instrument(arguments) => instrument::run(&arguments, console),
        Command::Occupancy(arguments) => occupancy::run(&arguments, console),
        Command::Targets(arguments) => targets::run(&arguments, console),
        Command::CalcOccupancy { args } => calc::run(calc::PROGRAM, &args, console),
        Command::Completions { shell } => completions::print(shell, console),
        Command::Man => manual::print(console),
    }
}

/// Reports bad usage that only shows after parsing.
fn refuse(console: &mut Console<'_>, cause: impl std::fmt::Display) -> io::Result<()> {
    console.error(cause);
    console.raise(Status::CannotTell);
    Ok(())
}

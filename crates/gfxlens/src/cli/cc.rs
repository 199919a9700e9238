//! The `cc` command. Its arguments are clang's, so they do not pass through clap.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use gfxlens_cc::Host;

use super::console::Console;

/// The arguments of `cc`, or those of lld if a `cc` has had this process started in its place.
pub(super) fn run_if_meant(args: &[OsString], console: &mut Console<'_>) -> Option<u8> {
    let (run, rest): (fn(&[OsString], Host<'_>) -> u8, _) = match args {
        [_, rest @ ..] if gfxlens_cc::is_called_as_linker() => (gfxlens_cc::run_as_linker, rest),
        [_, command, rest @ ..]
            if command == "cc"
                && rest.first().is_some_and(|first| first != "-h" && first != "--help") =>
        {
            (gfxlens_cc::run, rest)
        }
        _ => return None,
    };
    let (has_colors, program) = (console.has_colored_errors(), program(&args[0]));
    let (out, err) = console.streams();
    // A failure to write a diagnostic has nowhere to go.
    let report = &mut |line: &str| drop(writeln!(err, "{line}"));
    Some(run(rest, Host { out, report, has_colors, program: &program }))
}

/// As a Python package, this process is the interpreter, and the command is its script.
fn program(name: &OsStr) -> PathBuf {
    let is_ours = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("gfxlens"))
    };
    let executable = std::env::current_exe().ok().filter(is_ours);
    executable.or_else(|| std::path::absolute(name).ok()).unwrap_or_else(|| name.into())
}

//! Where a rewritten listing or a report goes. A file is replaced whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::console::Console;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(super) struct Destination {
    /// The file to write; - is standard output, and the report then goes to standard error
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Overwrite the input
    #[arg(long)]
    in_place: bool,
}

impl Destination {
    /// The file to write, or `None` for standard output.
    pub fn resolve<'a>(&'a self, input: &'a Path) -> Result<Option<&'a Path>, String> {
        match self.output.as_deref() {
            None if !input.is_file() => {
                Err(format!("{}: --in-place needs a file", input.display()))
            }
            None => Ok(Some(input)),
            Some(output) if is_same_file(input, output) => Err(format!(
                "{}: it is the input; to overwrite that, use --in-place",
                output.display()
            )),
            Some(output) => file_or_standard_output(output),
        }
    }
}

pub(super) fn is_same_file(input: &Path, output: &Path) -> bool {
    output.as_os_str() != "-"
        && input
            .canonicalize()
            .is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
}

/// Refuses early what could not be written in the end.
pub(super) fn file_or_standard_output(output: &Path) -> Result<Option<&Path>, String> {
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    if output.as_os_str() == "-" {
        Ok(None)
    } else if output.is_dir() {
        Err(format!("{}: it is a folder", output.display()))
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        Err(format!("{}: its folder does not exist", output.display()))
    } else {
        Ok(Some(output))
    }
}

/// Writes `bytes`, and then the report. Without a file, the two take the two streams.
pub(super) fn deliver(
    console: &mut Console<'_>,
    file: Option<&Path>,
    bytes: &[u8],
    report: impl FnOnce(&mut Console<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let Some(path) = file else {
        console.out.write_all(bytes)?;
        return console.on_standard_error(report);
    };
    match gfxlens_rewrite::save(path, bytes) {
        Ok(()) => report(console),
        Err(error) => {
            super::refuse(console, format!("{}: cannot write it: {error}", path.display()))
        }
    }
}

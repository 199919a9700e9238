//! The `extract` command.

use std::io;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{Format, KernelArguments, LaunchArguments, ReadArguments};
use super::console::Console;
use super::table::{Align, Cell, Table};
use super::text::plural;
use super::{json, refuse};
use crate::extract::{ExtractError, ExtractOptions, ExtractReport, ExtractedFile, extract};

const MAX_ROWS: usize = 40;

#[derive(Args)]
pub(super) struct Arguments {
    /// Libraries, bundles, archives, wheels, Triton caches or folders; - is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The folder to write to. It is made if it is missing
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    read: ReadArguments,
    /// Only code objects with a kernel that PATTERN selects, as in scan. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// Replace files that are already there
    #[arg(long)]
    force: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(arguments: Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let Arguments { paths, output, read, kernel, force, format } = arguments;
    if output.as_os_str() == "-" {
        return refuse(console, "-o needs a folder, since there may be several code objects");
    }
    let options = ExtractOptions { read: read.options(), kernels: kernel.clone(), force };
    let selection = KernelArguments { paths, read, kernel, launch: LaunchArguments::default() };
    let report = match extract(&selection.inputs(), &output, &options) {
        Ok(report) => report,
        Err(error @ ExtractError::Exists(_)) => {
            return refuse(console, format!("{error}; --force replaces it"));
        }
        Err(error) => return refuse(console, error),
    };
    if report.files.is_empty() {
        // This words the reason, as it does for every command that selects kernels.
        selection.walk(console, false, |_, _, summary| {
            summary.clone_from(&report.summary);
            Ok(())
        })?;
    } else {
        console.notices(&report.summary.notices);
    }
    match format {
        Format::Json => json::print(&mut console.out, &report),
        Format::Text if report.files.is_empty() => Ok(()),
        Format::Text => print(console, &report, &output.to_string_lossy()),
    }
}

fn print(console: &mut Console<'_>, report: &ExtractReport, folder: &str) -> io::Result<()> {
    let files = &report.files;
    let bytes = plural(files.iter().map(|file| file.size_bytes).sum::<u64>(), "byte");
    console
        .paragraph(2, &format!("Wrote {} of {bytes} to {folder}.", plural(files.len(), "file")))?;
    console.blank_line()?;
    let row = |file: &ExtractedFile| -> Vec<Cell> {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        vec![name.into(), file.kernels.into(), file.size_bytes.into()]
    };
    let header = [("FILE", Align::Flexible), ("KERNELS", Align::Right), ("BYTES", Align::Right)];
    Table::print(console, &header, &files.iter().take(MAX_ROWS).map(row).collect::<Vec<_>>())?;
    if files.len() > MAX_ROWS {
        let more = files.len() - MAX_ROWS;
        console.paragraph(
            2,
            &format!("And {more} more. --format json lists all, with their origins."),
        )?;
    }
    Ok(())
}

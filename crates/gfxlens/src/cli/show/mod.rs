//! The `show` command.

mod dot;
mod listing;
mod tables;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use clap::{Args, ValueEnum};

use super::arguments::{FramesChoice, KernelArguments, LaunchArguments, ReadArguments};
use super::console::Console;
use super::source_text::{SourceArguments, SourceText};
use super::text::printable;
use super::{json, refuse};
use crate::Input;
use crate::show::code::Code;
use crate::show::{At, ShowOptions, ShowRecord, assembly, show_into, with_code};

/// Up to this many kernels are shown without being asked to; more get a row each.
const MAX_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Instructions with addresses, labels, loops and source lines
    Text,
    /// A listing with descriptors and metadata, to edit and assemble again
    Asm,
    /// The control flow, for Graphviz
    Dot,
    /// One record for each kernel and function
    Json,
}

#[derive(Args)]
pub(super) struct Arguments {
    /// Libraries, code objects, listings, wheels, Triton caches or folders; - is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadArguments,
    /// Only kernels and functions that PATTERN selects, as in scan. May be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// Explain one instruction: at 0x190e8 in a code object, at COUNTER-LOAD_ADDRESS, at +132 from the
    /// start of a kernel, or at line:42 of a listing
    #[arg(long, value_name = "ADDRESS")]
    at: Option<At>,
    /// List the arguments instead of the code
    #[arg(long)]
    args: bool,
    /// Count the instructions by class, for each loop and source line
    #[arg(long)]
    mix: bool,
    /// Show every kernel, however many there are. JSON always does
    #[arg(long)]
    all: bool,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    #[command(flatten)]
    source: SourceArguments,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
}

struct Run {
    selection: KernelArguments,
    inputs: Vec<Input>,
    options: ShowOptions,
    shows_all: bool,
    sources: Mutex<SourceText>,
}

pub(super) fn run(arguments: Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let Arguments { paths, read, kernel, at, args, mix, all, frames, source, format, demangle } =
        arguments;
    let selection = KernelArguments { paths, read, kernel, launch: LaunchArguments::default() };
    let scan = selection.options(demangle);
    let options = ShowOptions { scan, frames: frames.into(), at, arguments: args, mix };
    if matches!(format, Format::Asm | Format::Dot) && !options.wants_whole_code() {
        return refuse(console, "--at, --args and --mix need the format text or json");
    }
    let sources = Mutex::new(source.text());
    let mut run = Run { inputs: selection.inputs(), selection, options, shows_all: all, sources };
    if matches!(format, Format::Text | Format::Dot) && !all && at.is_none() {
        // The kernels are counted first, so the inputs are read twice.
        for input in &mut run.inputs {
            match input.repeatable() {
                Ok(repeatable) => *input = repeatable,
                Err(error) => return refuse(console, format!("{}: {error}", input.name())),
            }
        }
        if run.offer_choice(console, format)? {
            return Ok(());
        }
    }
    let printed = match format {
        Format::Text if run.options.wants_whole_code() => {
            let encode =
                |record, code: Option<&Code<'_>>| listing::whole(&record, code, &run.sources);
            let mut separator = "";
            run.walk(console, encode, |console, text| {
                console.out.write_all(std::mem::replace(&mut separator, "\n").as_bytes())?;
                console.out.write_all(&text)
            })
            .map(drop)
        }
        Format::Text => run.print_answers(console),
        Format::Asm => run.print_assembly(console),
        Format::Dot => {
            let encode = |record, code: Option<&Code<'_>>| dot::graph(&with_code(record, code));
            run.walk(console, encode, |console, text| console.out.write_all(text.as_bytes()))
                .map(drop)
        }
        Format::Json => {
            let encode = |record, code: Option<&Code<'_>>| {
                let mut bytes = Vec::new();
                json::List::encode(&mut bytes, &with_code(record, code));
                bytes
            };
            let mut list = json::List::open(&mut console.out, "kernels")?;
            let summary =
                run.walk(console, encode, |console, bytes| list.extend(&mut console.out, &bytes))?;
            list.close(&mut console.out, &summary)
        }
    };
    run.sources.into_inner().unwrap_or_else(PoisonError::into_inner).warn(console);
    printed
}

impl Run {
    fn walk<T: Send + 'static>(
        &self,
        console: &mut Console<'_>,
        encode: impl Fn(ShowRecord, Option<&Code<'_>>) -> T + Sync,
        mut print: impl FnMut(&mut Console<'_>, T) -> io::Result<()>,
    ) -> io::Result<crate::ScanSummary> {
        self.selection.walk(console, true, |console, _, summary| {
            show_into(&self.inputs, &self.options, summary, encode, |encoded| {
                print(console, encoded)
            })
        })
    }

    /// If there are too many kernels to show, lists some instead. Returns whether it did.
    fn offer_choice(&self, console: &mut Console<'_>, format: Format) -> io::Result<bool> {
        let mut first = Vec::new();
        let Ok(summary) = crate::scan(&self.inputs, &self.options.scan, |record| {
            first.extend((first.len() < tables::MAX_ROWS && !record.stub).then_some(record));
            Ok::<(), std::convert::Infallible>(())
        });
        if summary.kernels_selected <= MAX_SHOWN {
            return Ok(false);
        }
        console.notices(&summary.notices);
        let count = summary.kernels_selected;
        match format {
            Format::Text => tables::choice(console, &first, count)?,
            // A table is no graph, and would only puzzle the program that reads the output.
            _ => refuse(
                console,
                format!("{count} kernels; choose with -k and --gpu, or give --all"),
            )?,
        }
        Ok(true)
    }

    /// For `--at`, `--args` and `--mix`.
    fn print_answers(&self, console: &mut Console<'_>) -> io::Result<()> {
        let mut printer = text::Printer::new(&self.options, self.shows_all, &self.sources);
        let mut held = Vec::new();
        self.walk(console, with_code, |console, record| {
            if self.options.at.is_none() || self.shows_all {
                return printer.print(console, &record);
            }
            held.push(record);
            Ok(())
        })?;
        if held.len() > MAX_SHOWN {
            return tables::hits(console, &held);
        }
        held.iter().try_for_each(|record| printer.print(console, record))?;
        printer.finish(console)
    }

    fn print_assembly(&self, console: &mut Console<'_>) -> io::Result<()> {
        let walked = self.selection.walk(console, true, |console, _, summary| {
            let assembly = assembly(&self.inputs, &self.options.scan);
            *summary = assembly.summary;
            // An input that is a listing may hold anything. Only its tabs and line ends pass as they are.
            for line in assembly.text.unwrap_or_default().lines() {
                for (index, piece) in line.split('\t').enumerate() {
                    write!(
                        console.out,
                        "{}{}",
                        if index > 0 { "\t" } else { "" },
                        printable(piece)
                    )?;
                }
                console.blank_line()?;
            }
            Ok(())
        });
        walked.map(drop)
    }
}

//! Where a rewritten listing or a report goes. A file is replaced whole or not at all.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use gfxlens_object::{Body, Code, ProblemKind};

use super::console::Console;
use crate::{Input, ReadOptions};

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
    /// For a command with flags of its own. Without an `output`, it is in place.
    pub fn new(output: Option<PathBuf>) -> Self {
        Self { in_place: output.is_none(), output }
    }

    /// The file to write, or `None` for standard output.
    pub fn resolve<'a>(
        &'a self,
        input: &'a Path,
        read: &ReadOptions,
    ) -> Result<Option<&'a Path>, String> {
        match self.output.as_deref() {
            None if !input.is_file() => {
                Err(format!("{}: --in-place needs a file", input.display()))
            }
            None => file_or_standard_output(input),
            Some(output) if is_same_file(input, output) => Err(format!(
                "{}: it is the input; to overwrite that, use --in-place",
                output.display()
            )),
            Some(output)
                if is_companion(input, output)
                    || is_code_in_folder(input, output)
                    || is_included(input, read, output) =>
            {
                Err(format!("{}: it is an input", output.display()))
            }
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

/// Whether `output` is a file of Triton's that is read along with `input`.
fn is_companion(input: &Path, output: &Path) -> bool {
    ["json", "ttir"].iter().any(|extension| is_same_file(&input.with_extension(extension), output))
}

/// Whether `is_meant` holds for the file of any code in `path`, or of what was taken for code.
fn has_code(path: &Path, is_meant: impl Fn(&Path) -> bool) -> bool {
    let visit = |code: Code| Ok(code.place);
    let walked = ReadOptions::default().walk(&[Input::path(path)], visit, |found| {
        let place = match found {
            Err(problem) if problem.kind == ProblemKind::NoGpuCode => return Ok(()),
            Err(problem) => problem.place,
            Ok(place) => place,
        };
        if is_meant(Path::new(&*place.file)) { Err(()) } else { Ok(()) }
    });
    walked.is_err()
}

/// Whether a listing in `input` includes `output`.
fn is_included(input: &Path, read: &ReadOptions, output: &Path) -> bool {
    let includes = |code: Code| {
        let Body::Listing(listing) = &code.body else { return Ok(false) };
        let program = listing.program(code.read(read.gpu.as_ref())?.target.gpu());
        Ok(program.is_ok_and(|program| {
            program.included_files().any(|file| is_same_file(Path::new(file), output))
        }))
    };
    let stop_if_found =
        |found: Result<bool, _>| if matches!(found, Ok(true)) { Err(()) } else { Ok(()) };
    // A pipe can be read only once.
    output.is_file()
        && (input.is_file() || input.is_dir())
        && read.walk(&[Input::path(input)], includes, stop_if_found).is_err()
}

fn is_code_in_folder(folder: &Path, output: &Path) -> bool {
    let is_output = |file: &Path| is_same_file(file, output) || is_companion(file, output);
    folder.is_dir() && output.is_file() && has_code(folder, is_output)
}

/// Where the page goes. `report -o dir/*.co` must not cost the first of those files.
pub(super) fn for_page<'a>(
    output: &'a Path,
    inputs: &[&Path],
    read: &ReadOptions,
) -> Result<Option<&'a Path>, String> {
    let refuse = |cause| Err(format!("{}: {cause}", output.display()));
    if inputs.iter().any(|input| is_same_file(input, output)) {
        return refuse("it is an input");
    }
    let file = file_or_standard_output(output)?;
    if !file.is_some_and(is_worth_keeping) {
        return Ok(file);
    }
    let canonical = output.canonicalize().unwrap_or_default();
    let is_around = |input: &&Path| input.canonicalize().is_ok_and(|it| canonical.starts_with(it));
    if inputs.iter().any(|input| is_companion(input, output) || is_included(input, read, output)) {
        refuse("it is an input")
    } else if inputs.iter().any(is_around) {
        refuse("it is in an input folder, and is no page to replace")
    } else if !Input::path(output).traces().is_empty() {
        refuse("it is a profiler's trace; -o takes the name of the page")
    } else if has_code(output, |_| true) {
        refuse("it holds GPU code; -o takes the name of the page")
    } else {
        Ok(file)
    }
}

/// Whether it is a file with something else in it than a page.
fn is_worth_keeping(path: &Path) -> bool {
    const START: &[u8] = b"<!doctype html";
    let mut head = Vec::new();
    let mut read = || std::fs::File::open(path)?.take(START.len() as u64).read_to_end(&mut head);
    path.is_file() && read().is_ok_and(|bytes| bytes > 0) && !head.eq_ignore_ascii_case(START)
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
    } else if output.metadata().is_ok_and(|old| old.is_file() && old.permissions().readonly()) {
        Err(format!("{}: it is read-only", output.display()))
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

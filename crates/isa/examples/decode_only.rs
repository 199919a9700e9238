//! For the benchmark: reads each kernel of some code objects into a `Function` on one thread, and
//! prints the number of instructions.

use std::error::Error;
use std::io::Write;

use gfxlens_isa::Reader;
use gfxlens_object::{Code, Input, WalkOptions, walk};

fn count_instructions(code: Code) -> Option<usize> {
    let module = code.read(None).ok()?;
    let count = |reader: &Reader<'_>| {
        let functions = module.kernels.iter().map(|kernel| reader.function(kernel).ok());
        functions
            .map(|function| function.filter(|f| f.gaps.is_empty()).map(|f| f.instructions.len()))
            .sum()
    };
    Reader::with(&code.body, module.target.gpu()?, count).ok()?
}

fn main() -> Result<(), Box<dyn Error>> {
    let inputs: Vec<Input> =
        std::env::args_os().skip(1).map(|path| Input::Path(path.into())).collect();
    let mut instructions = 0;
    walk(
        &inputs,
        WalkOptions { threads: 1, ..WalkOptions::default() },
        count_instructions,
        |count| {
            count.ok().flatten().map(|count| instructions += count).ok_or("a file was not decoded")
        },
    )?;
    Ok(writeln!(std::io::stdout(), "{instructions}")?)
}

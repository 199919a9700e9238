//! The `completions` command.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::arguments::Arguments;
use super::console::Console;

pub(super) fn print(shell: Shell, console: &mut Console<'_>) -> io::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "gfxlens", &mut script);
    console.out.write_all(&script)
}

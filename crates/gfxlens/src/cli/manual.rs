//! The `man` command: one page for all commands.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::arguments::Arguments;
use super::console::Console;

pub(super) fn print(console: &mut Console<'_>) -> io::Result<()> {
    let mut program = Arguments::command().disable_help_subcommand(true);
    program.build();
    let (page, out) = (Man::new(program.clone()), &mut console.out);
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for command in program.get_subcommands() {
        // The options of the program stand above.
        let own = command.clone().mut_args(|arg| {
            let is_shared = arg.is_global_set() || arg.get_id() == "help";
            arg.hide(is_shared)
        });
        let mut roff = Roff::new();
        roff.control("SH", [&*format!("gfxlens {}", command.get_name()).to_uppercase()]);
        roff.text([roman(command.get_about().map(ToString::to_string).unwrap_or_default())]);
        roff.control("PP", []).control("nf", []);
        roff.text([roman(own.clone().render_usage().to_string())]);
        if let Some(more) = command.get_after_help() {
            roff.control("PP", []).text([roman(more.to_string())]);
        }
        roff.control("fi", []).to_writer(out)?;
        let mut options = Vec::new();
        Man::new(own).render_options_section(&mut options)?;
        let options = String::from_utf8_lossy(&options).replace("\n.SH ", "\n.SS ");
        out.write_all(options.as_bytes())?;
    }
    Ok(())
}

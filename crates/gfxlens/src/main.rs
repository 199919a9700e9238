//! The `gfxlens` command.

fn main() -> std::process::ExitCode {
    gfxlens::cli::run_on_stdio(std::env::args_os()).into()
}

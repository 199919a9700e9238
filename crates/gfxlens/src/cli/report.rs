//! The `report` command.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::{FramesChoice, KernelArguments, inputs};
use super::check::RuleArguments;
use super::config::ConfigArguments;
use super::console::Console;
use super::source_text::SourceArguments;
use super::text::plural;
use super::{refuse, save};
use crate::check::CheckOptions;
use crate::config::Config;
use crate::report::{Report, ReportOptions, report_with};
use crate::scan::ScanSummary;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    kernels: KernelArguments,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Show what changed since this build or saved scan
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// For how many kernels, those most in need first, the page holds code and timelines
    #[arg(long, value_name = "N", default_value_t = ReportOptions::DEFAULT_KERNELS_WITH_CODE)]
    details: usize,
    #[command(flatten)]
    source: SourceArguments,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    #[command(flatten)]
    rules: RuleArguments,
    #[command(flatten)]
    config: ConfigArguments,
}

impl Arguments {
    fn options(&self, config: Config) -> ReportOptions {
        ReportOptions {
            check: CheckOptions {
                scan: self.kernels.options(false),
                frames: self.frames.into(),
                profile: self.rules.profile(),
                silicon: self.rules.silicon(),
                waivers: config.waivers,
                ..CheckOptions::default()
            },
            baseline: inputs(self.baseline.as_slice()).pop(),
            budgets: config.budgets,
            diff_waivers: config.diff_waivers,
            advice_waivers: config.advice_waivers,
            max_kernels_with_code: self.details,
            with_source_text: !self.source.no_source,
        }
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let output = &arguments.output;
    let (config, config_file) = match arguments.config.load() {
        Ok(found) => found,
        Err(error) => return refuse(console, error),
    };
    let read = arguments.kernels.paths.iter().chain(&arguments.baseline).map(PathBuf::as_path);
    let launches = arguments.kernels.launch.launches.as_ref().map(|launches| launches.path());
    let read: Vec<_> = read.chain(launches).chain([&*config_file]).collect();
    let file = match save::for_page(output, &read, &arguments.kernels.read.options()) {
        Ok(file) => file,
        Err(cause) => return refuse(console, cause),
    };
    let options = arguments.options(config);
    let mut made = None;
    let walked = arguments.kernels.walk(console, false, |_, tally, scan| {
        let inputs = arguments.kernels.inputs();
        let report = made.insert(report_with(&inputs, &options, &|kernel| tally.count(kernel))?);
        *scan = ScanSummary { notices: report.notices.clone(), ..report.scan.clone() };
        Ok(())
    });
    if let Err(error) = walked {
        return refuse(console, error);
    }
    let Some(report) = made.filter(|report| report.kernels + report.traces > 0) else {
        return Ok(());
    };
    if report.source_files.iter().any(|source| save::is_same_file(Path::new(source), output)) {
        return refuse(console, format!("{}: it is a source file of the code", output.display()));
    }
    if let Some(diff) = &report.diff {
        super::diff::complain(console, diff, &config_file);
    }
    save::deliver(console, file, report.html.as_bytes(), |console| {
        let name = file.map(|file| format!("Wrote {}: ", file.display())).unwrap_or_default();
        print_summary(console, &name, &report)
    })
}

fn print_summary(console: &mut Console<'_>, prefix: &str, report: &Report) -> io::Result<()> {
    let kernels = plural(report.kernels, "kernel");
    let with_code = report.kernels_with_code;
    let (code, traces) =
        (format!("{kernels}, {with_code} with their code"), plural(report.traces, "trace"));
    let content = match (report.kernels, report.traces) {
        (_, 0) => code,
        (0, _) => traces,
        _ => format!("{traces}; {code}"),
    };
    console.paragraph(2, &format!("{prefix}{content}."))?;
    report.conclusions.iter().try_for_each(|sentence| console.paragraph(2, sentence))?;
    if !report.source_files.is_empty() {
        let files = plural(report.source_files.len(), "source file");
        console.paragraph(2, &format!("The page quotes {files}, which --no-source leaves out:"))?;
    }
    report.source_files.iter().try_for_each(|file| writeln!(console.out, "  {file}"))
}

//! The `advise` command.

mod entries;
mod explain;
mod text;

use std::io;

use clap::Args;

use super::arguments::{Format, FramesChoice, KernelArguments, nearest};
use super::config::ConfigArguments;
use super::console::Console;
use super::json;
use super::source_text::SourceArguments;
use crate::advise::{AdviseOptions, AdviseReport, Kind, advise_with};

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.required(false).required_unless_present("explain")))]
pub(super) struct Arguments {
    #[command(flatten)]
    kernels: KernelArguments,
    /// Only advice of this kind. May be repeated
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = parse_kind)]
    kind: Vec<Kind>,
    /// Explain a kind of advice with a before and an after, or with all list the kinds
    #[arg(long, value_name = "KIND", value_parser = parse_topic)]
    explain: Option<Topic>,
    /// Run the costly analyses on every kernel, however many there are
    #[arg(long)]
    thorough: bool,
    #[command(flatten)]
    config: ConfigArguments,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    #[command(flatten)]
    source: SourceArguments,
    /// Show all advice on every kernel in the text. JSON always does
    #[arg(long)]
    all: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
}

#[derive(Clone, Copy)]
enum Topic {
    Kind(Kind),
    All,
}

fn parse_kind(text: &str) -> Result<Kind, String> {
    Kind::find(text).ok_or_else(|| {
        let hint = nearest(text, Kind::all().map(Kind::name))
            .map(|name| format!("did you mean '{name}'? "));
        format!(
            "there is no such kind; {}`gfxlens advise --explain all` lists them",
            hint.unwrap_or_default()
        )
    })
}

fn parse_topic(text: &str) -> Result<Topic, String> {
    if text.trim().eq_ignore_ascii_case("all") {
        Ok(Topic::All)
    } else {
        parse_kind(text).map(Topic::Kind)
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if let Some(topic) = arguments.explain {
        return explain::print(console, topic, arguments.format);
    }
    let (config, config_path) = match arguments.config.load() {
        Ok(loaded) => loaded,
        Err(error) => return super::refuse(console, error),
    };
    let options = AdviseOptions {
        scan: arguments.kernels.options(arguments.demangle),
        frames: arguments.frames.into(),
        kinds: arguments.kind.clone(),
        thorough: arguments.thorough,
        waivers: config.advice_waivers,
    };
    let mut report = AdviseReport::default();
    arguments.kernels.walk(console, false, |_, tally, summary| {
        report = advise_with(&arguments.kernels.inputs(), &options, |kernel| tally.count(kernel));
        summary.clone_from(&report.summary.scan);
        Ok(())
    })?;
    // With -k, the waivers of other kernels have nothing to silence.
    let unused = report.summary.unused_waivers.iter().filter(|_| options.scan.kernels.is_empty());
    for waiver in unused.map(|&index| &options.waivers[index]) {
        let (file, kind, reason) = (config_path.display(), waiver.kind, &waiver.reason);
        console.warning(format!("{file}: the waiver of {kind} silenced nothing ({reason})"));
    }
    if arguments.format == Format::Text {
        return text::print(console, &report, arguments.all, arguments.source.text());
    }
    #[derive(serde::Serialize)]
    struct Rest<'a, Waived, Summary> {
        waived: &'a Waived,
        #[serde(flatten)]
        summary: &'a Summary,
    }
    let mut list = json::List::open(&mut console.out, "advice")?;
    report.advice.iter().try_for_each(|record| list.push(&mut console.out, record))?;
    list.close(&mut console.out, &Rest { waived: &report.waived, summary: &report.summary })
}

//! The `check` command.

mod explain;
mod options;
mod sarif;
mod text;

use std::io;

use super::console::{Console, Status};
use super::{json, refuse};
use crate::check::check_into;
use crate::{CheckOptions, CheckSummary, Finding, Verdict};
use options::Format;
pub(super) use options::{Arguments, RuleArguments};

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if let Some(topic) = arguments.explain {
        return explain::print(console, topic);
    }
    let (config, config_path) = match arguments.config.load() {
        Ok(loaded) => loaded,
        Err(error) => return refuse(console, error),
    };
    let options = arguments.options(config);
    let walk = |console: &mut Console<'_>,
                sink: &mut dyn FnMut(&mut Console<'_>, Finding) -> io::Result<()>| {
        let summary = walk(arguments, &options, console, sink)?;
        for waiver in summary.unused_waivers.iter().map(|&index| &options.waivers[index]) {
            console.warning(format!(
                "{}: the waiver of {} accepted nothing ({})",
                config_path.display(),
                waiver.rule,
                waiver.reason
            ));
        }
        io::Result::Ok(summary)
    };
    match arguments.format {
        Format::Text => {
            let mut text = text::Text::new(arguments.all);
            let summary = walk(console, &mut |console, finding| text.add(console, finding))?;
            text.finish(console, &summary, &options)
        }
        Format::Json => {
            let mut list = json::List::open(&mut console.out, "findings")?;
            let mut waived = Vec::new();
            let summary = walk(console, &mut |console, finding| {
                if finding.waiver.is_none() {
                    return list.push(&mut console.out, &finding);
                }
                waived.push(finding);
                Ok(())
            })?;
            list.close(&mut console.out, &Rest { waived, summary })
        }
        Format::Sarif => {
            let mut log = sarif::Log::open(&mut console.out)?;
            let summary =
                walk(console, &mut |console, finding| log.add(&mut console.out, &finding))?;
            log.close(&mut console.out, &summary)
        }
    }
}

/// What follows the list of findings in JSON.
#[derive(serde::Serialize)]
struct Rest {
    waived: Vec<Finding>,
    #[serde(flatten)]
    summary: CheckSummary,
}

fn walk(
    arguments: &Arguments,
    options: &CheckOptions,
    console: &mut Console<'_>,
    sink: &mut dyn FnMut(&mut Console<'_>, Finding) -> io::Result<()>,
) -> io::Result<CheckSummary> {
    let mut summary = CheckSummary::default();
    let streams = arguments.all || arguments.format != Format::Text;
    let scan = arguments.kernels.walk(console, streams, |console, tally, scan| {
        let inputs = arguments.kernels.inputs();
        let outcome = check_into(
            &inputs,
            options,
            &mut summary,
            |kernel| tally.count(kernel),
            |finding| sink(console, finding),
        );
        *scan = std::mem::take(&mut summary.scan);
        console.raise(match summary.verdict {
            Verdict::Clean => Status::Fine,
            Verdict::Errors => Status::No,
            Verdict::CannotTell => Status::CannotTell,
        });
        outcome
    })?;
    Ok(CheckSummary { scan, ..summary })
}

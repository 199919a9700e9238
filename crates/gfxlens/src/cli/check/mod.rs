//! The `check` command.

mod acceptance;
mod explain;
mod fix;
mod options;
mod patterns;
pub(super) mod sarif;
pub(super) mod text;

use std::io;

use super::console::{Console, Status};

use super::{json, refuse};
use crate::check::check_into;
use crate::{CheckOptions, CheckSummary, Finding, Verdict};
pub(super) use acceptance::Acceptance;
use acceptance::warn_of_waivers;
pub(super) use options::{Arguments, Format, RuleArguments};

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if let Some(topic) = arguments.explain {
        return explain::print(console, topic);
    }
    let (options, config_path) =
        match arguments.acceptance.apply(arguments.options(), &arguments.kernels.paths) {
            Ok(applied) => applied,
            Err(cause) => return refuse(console, cause),
        };
    if arguments.fix {
        return fix::run(arguments, &options, &config_path, console);
    }
    let mut is_saved = false;
    let mut walk =
        |console: &mut Console<'_>,
         sink: &mut dyn FnMut(&mut Console<'_>, Finding) -> io::Result<()>| {
            let summary = walk(arguments, &options, console, sink);
            is_saved = arguments.acceptance.finish(
                console,
                summary.as_ref().ok(),
                &options,
                &config_path,
            )?;
            summary
        };
    match arguments.format {
        Format::Text => {
            let mut text = text::Text::new(arguments.all);
            let summary = walk(console, &mut |console, finding| text.add(console, finding))?;
            text.finish(console, &summary, &options)?;
            arguments.acceptance.print_saved(console, &summary, is_saved)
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
            let mut log = sarif::Log::default();
            let summary = walk(console, &mut |_, finding| {
                log.add(finding);
                Ok(())
            })?;
            log.print(console, &summary)
        }
    }
}

pub(super) fn status(verdict: Verdict) -> Status {
    match verdict {
        Verdict::Clean => Status::Fine,
        Verdict::Errors => Status::No,
        Verdict::CannotTell => Status::CannotTell,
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
    let streams = arguments.all || arguments.format == Format::Json;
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
        console.raise(status(summary.verdict));
        outcome
    })?;
    Ok(CheckSummary { scan, ..summary })
}

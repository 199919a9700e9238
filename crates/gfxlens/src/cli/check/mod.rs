//! The `check` command.

mod explain;
mod fix;
mod options;
mod patterns;
mod sarif;
mod text;

use std::io;
use std::path::Path;

use super::console::{Console, Status};
use super::save::{file_or_standard_output, is_same_file};
use super::text::plural;
use super::{json, refuse};
use crate::check::{Baseline, check_into};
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
    let mut options = arguments.options(config);
    if arguments.fix {
        return fix::run(arguments, &options, &config_path, console);
    }
    options.baseline = match arguments.baseline.as_ref().map(Baseline::read).transpose() {
        Ok(baseline) => baseline,
        Err(error) => return refuse(console, error),
    };
    let destination = arguments.save_baseline.as_deref();
    if let Some(Err(cause)) = destination.map(|path| may_save(arguments, path, &config_path)) {
        return refuse(console, cause);
    }
    let mut saved = None;
    let mut walk =
        |console: &mut Console<'_>,
         sink: &mut dyn FnMut(&mut Console<'_>, Finding) -> io::Result<()>| {
            let summary = walk(arguments, &options, console, sink);
            if let Some(path) = destination {
                saved = save(console, path, summary.as_ref().ok())?.then_some(path);
            }
            let summary = summary?;
            warn_of_waivers(console, &summary, &options, &config_path);
            io::Result::Ok(summary)
        };
    match arguments.format {
        Format::Text => {
            let mut text = text::Text::new(arguments.all);
            let summary = walk(console, &mut |console, finding| text.add(console, finding))?;
            text.finish(console, &summary, &options)?;
            saved.map_or(Ok(()), |path| {
                let (errors, path) = (plural(summary.known_count, "error"), path.display());
                console.paragraph(
                    2,
                    &format!("Wrote {errors} to {path}. With --baseline, only new ones fail."),
                )
            })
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

fn warn_of_waivers(
    console: &mut Console<'_>,
    summary: &CheckSummary,
    options: &CheckOptions,
    config: &Path,
) {
    for waiver in summary.unused_waivers.iter().map(|&index| &options.waivers[index]) {
        console.warning(format!(
            "{}: the waiver of {} accepted nothing ({})",
            config.display(),
            waiver.rule,
            waiver.reason
        ));
    }
}

/// Refuses early what could not be written in the end.
fn may_save(arguments: &Arguments, path: &Path, config: &Path) -> Result<(), String> {
    let mut inputs = arguments.kernels.paths.iter().map(|input| &**input).chain([config]);
    if inputs.any(|input| is_same_file(input, path)) {
        return Err(format!("{}: it is an input", path.display()));
    }
    file_or_standard_output(path)?.ok_or("--save-baseline needs a file, not -")?;
    Baseline::require_replaceable(path).map_err(|error| error.to_string())
}

/// Returns whether the baseline was written. There is no `summary` if the output was closed early.
fn save(
    console: &mut Console<'_>,
    path: &Path,
    summary: Option<&CheckSummary>,
) -> io::Result<bool> {
    let cause = match summary.and_then(|summary| summary.recorded_baseline.as_ref()) {
        None => format!("{}: it was not written, since not every input was read", path.display()),
        Some(baseline) => match baseline.save(path) {
            Ok(()) => return Ok(true),
            Err(error) => error.to_string(),
        },
    };
    refuse(console, cause).map(|()| false)
}

fn status(verdict: Verdict) -> Status {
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

//! Which findings count: rules that are allowed or denied, waivers and baselines.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;

use super::options::{RuleOr, parse_rule_or};
use crate::check::Baseline;
use crate::cli::config::ConfigArguments;
use crate::cli::console::Console;
use crate::cli::refuse;
use crate::cli::save::{file_or_standard_output, is_same_file};
use crate::cli::text::plural;
use crate::{CheckOptions, CheckSummary, Rule};

#[derive(Args)]
pub(in crate::cli) struct Acceptance {
    /// Drop the findings of a rule, or with not-covered accept that some rules are not known for a GPU
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule_or("not-covered"))]
    allow: Vec<RuleOr>,
    /// Make the findings of a rule errors, or with warnings all warnings
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule_or("warnings"))]
    deny: Vec<RuleOr>,
    #[command(flatten)]
    config: ConfigArguments,
    /// Let only the errors fail that this file does not know
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept today's errors, and write them to this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    save_baseline: Option<PathBuf>,
}

impl Acceptance {
    /// Reads the files that it names. Also returns the path of the configuration.
    pub fn apply(
        &self,
        options: CheckOptions,
        inputs: &[PathBuf],
    ) -> Result<(CheckOptions, PathBuf), String> {
        let (config, config_path) = self.config.load().map_err(|error| error.to_string())?;
        let baseline = self
            .baseline
            .as_ref()
            .map(Baseline::read)
            .transpose()
            .map_err(|error| error.to_string())?;
        if let Some(path) = &self.save_baseline {
            may_save(path, inputs.iter().chain([&config_path]))?;
        }
        let rules = |given: &[RuleOr]| {
            Rule::all().filter(|&rule| given.contains(&RuleOr::Rule(rule))).collect()
        };
        let options = CheckOptions {
            allow: rules(&self.allow),
            deny: rules(&self.deny),
            deny_warnings: self.deny.contains(&RuleOr::Word),
            allow_not_covered: self.allow.contains(&RuleOr::Word),
            waivers: config.waivers,
            baseline,
            records_baseline: self.save_baseline.is_some(),
            ..options
        };
        Ok((options, config_path))
    }

    /// Writes the baseline if that was asked for, and returns whether it was written. There is no `summary` if
    /// the output was closed early.
    pub fn finish(
        &self,
        console: &mut Console<'_>,
        summary: Option<&CheckSummary>,
        options: &CheckOptions,
        config: &Path,
    ) -> io::Result<bool> {
        let is_saved =
            self.save_baseline.as_ref().map_or(Ok(false), |path| save(console, path, summary))?;
        summary.inspect(|summary| warn_of_waivers(console, summary, options, config));
        Ok(is_saved)
    }

    pub fn print_saved(
        &self,
        console: &mut Console<'_>,
        summary: &CheckSummary,
        is_saved: bool,
    ) -> io::Result<()> {
        let Some(path) = self.save_baseline.as_ref().filter(|_| is_saved) else { return Ok(()) };
        let (errors, path) = (plural(summary.known_count, "error"), path.display());
        console.paragraph(
            2,
            &format!("Wrote {errors} to {path}. With --baseline, only new ones fail."),
        )
    }
}

pub(super) fn warn_of_waivers(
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
fn may_save<'a>(path: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<(), String> {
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

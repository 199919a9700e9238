//! The `verify` command.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::arguments::{Format, ReadArguments, ShapeArguments, inputs};
use super::check::RuleArguments;
use super::console::{BAD, Console, Status};
use super::json;
use super::text::{columns, plural, printable};
use crate::words::label::label_of;
use crate::words::place::position;
use crate::{Difference, Soundness, VerifyOptions, VerifyReport};

/// The text shows the first difference of this many functions.
const MAX_SHOWN: usize = 10;

#[derive(Args)]
pub(super) struct Arguments {
    /// The original listing or code object
    before: PathBuf,
    /// The reordered one, of the same kind
    after: PathBuf,
    #[command(flatten)]
    read: ReadArguments,
    #[command(flatten)]
    rules: RuleArguments,
    #[command(flatten)]
    shape: ShapeArguments,
    /// Your word that the code has no atomic load or fence of workgroup scope, so that a load may pass
    /// a wait for other loads
    #[arg(long)]
    no_acquires: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let options = VerifyOptions {
        read: arguments.read.options(),
        profile: arguments.rules.profile(),
        silicon: arguments.rules.silicon(),
        no_acquires: arguments.no_acquires,
        workgroup_size: arguments.shape.workgroup_size(),
        dynamic_lds_bytes: arguments.shape.dynamic_lds,
    };
    let inputs = inputs(&[arguments.before.clone(), arguments.after.clone()]);
    let report = crate::verify(&inputs[0], &inputs[1], &options);
    console.raise(match report.verdict {
        Soundness::Sound => Status::Fine,
        Soundness::Unsound => Status::No,
        Soundness::CannotTell => Status::CannotTell,
    });
    report.unverified.iter().take(MAX_SHOWN).for_each(|cause| console.error(cause));
    if arguments.format == Format::Json {
        return json::print(&mut console.out, &report);
    }
    report.differences.iter().take(MAX_SHOWN).try_for_each(|each| print(console, each))?;
    console.paragraph(0, &summary(&report))?;
    let remarks =
        report.remarks.iter().take(MAX_SHOWN).filter(|_| report.verdict == Soundness::Sound);
    remarks.into_iter().try_for_each(|remark| console.paragraph(4, &format!("{remark}.")))
}

fn print(console: &mut Console<'_>, difference: &Difference) -> io::Result<()> {
    let style = console.style(BAD);
    let rule = difference.rule.map(|rule| format!("[{rule}]")).unwrap_or_default();
    let name =
        difference.name.as_ref().map(|name| format!(" in {}", label_of(name, None, 64, false)));
    writeln!(console.out, "{style}difference{rule}{style:#}{}", name.unwrap_or_default())?;
    console.paragraph(2, &format!("  {}", difference.message))?;
    let sides = [("before", &difference.before), ("after ", &difference.after)];
    let sites =
        || sides.iter().flat_map(|&(side, sites)| sites.iter().map(move |site| (side, site)));
    let width = sites().map(|(_, site)| columns(&position(&site.location))).max().unwrap_or(0);
    for (side, site) in sites() {
        let text = printable(site.instruction.as_deref().unwrap_or_default());
        writeln!(console.out, "  {side} {:width$} | {text}", position(&site.location))?;
    }
    console.blank_line()
}

fn summary(report: &VerifyReport) -> String {
    let compared = plural(report.functions_compared, "function");
    let old = match report.old_findings {
        0 => String::new(),
        count => format!(" Both have {} of `gfxlens check`.", plural(count, "finding")),
    };
    match (report.verdict, report.changed_blocks) {
        (Soundness::Sound, 0) => format!("Sound: the instructions of {compared} are the same."),
        (Soundness::Sound, blocks) => {
            let verb = if report.renamed_functions > 0 {
                "reordered or given other registers"
            } else {
                "reordered"
            };
            format!("Sound: {} {verb} in {compared}.{old}", plural(blocks, "block"))
        }
        (Soundness::Unsound, _) => format!(
            "Not sound: {}; at most one is named for each function.",
            plural(report.differences.len(), "difference")
        ),
        (Soundness::CannotTell, _) => format!(
            "Cannot tell: {} could not be compared.",
            plural(report.unverified.len(), "part")
        ),
    }
}

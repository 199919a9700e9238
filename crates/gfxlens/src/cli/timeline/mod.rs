//! The `timeline` command.

mod annotate;
mod explain;
mod options;
mod rows;
mod traces;

use gfxlens_machine::Family;
use std::io;

use super::arguments::Format;
use super::console::{Console, Status};
use super::json;

use super::text::{and_list, plural};
use crate::notice::{Completeness, Omission};
use crate::timeline::{CAVEAT_FOR_ONE_WAVE, sort, timeline_with};
use crate::words::variants::Variants;

use crate::{TimelineReport, TimelineSummary};
pub(super) use options::Arguments;

/// Up to this many loops are explained without being asked to; more get a row each.
const MAX_EXPLAINED: usize = 4;
const MAX_ROWS: usize = 40;

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let keeps_all = arguments.all || arguments.annotate || arguments.format == Format::Json;
    let (mut report, mut variants) = (TimelineReport::default(), Variants::default());
    let scan = arguments.kernels.walk(console, false, |_, tally, scan| {
        report = timeline_with(&arguments.kernels.inputs(), &arguments.options(), |found, held| {
            if !found.is_callee {
                tally.count(&found.kernel);
                variants.add(&found.kernel);
            }
            if !keeps_all && held.len() > 2 * MAX_ROWS {
                sort(held);
                held.truncate(MAX_ROWS);
            }
        });
        *scan = std::mem::take(&mut report.summary.scan);
        Ok(())
    })?;
    let (mut loops, summary) = (report.loops, TimelineSummary { scan, ..report.summary });
    complain(arguments, console, &summary);
    let counts = &summary.seen;

    if arguments.format == Format::Json {
        let mut list = json::List::open(&mut console.out, "loops")?;
        loops.iter().try_for_each(|record| list.push(&mut console.out, record))?;
        return list.close(&mut console.out, &summary);
    }
    let traced: Vec<_> = loops.drain(..counts.traced_loops).collect();
    if !summary.traces.is_empty() && (arguments.loops.is_empty() || !traced.is_empty()) {
        traces::print(arguments, console, &summary.traces, &traced)?;
    }
    if summary.kernels_analysed == counts.traced_kernels
        || (counts.loops == 0 && !arguments.loops.is_empty())
    {
        return Ok(());
    }
    if !summary.traces.is_empty() {
        console.blank_line()?;
    }
    // Beside matrix loops, the others are set-up and copies.
    let folds_others = counts.matrix_loops > 0 && !arguments.all && arguments.loops.is_empty();
    let listed = if folds_others { counts.matrix_loops } else { counts.loops };
    loops.truncate(listed);
    if keeps_all || listed <= MAX_EXPLAINED {
        let mut sources = arguments.source.text();
        for record in &loops {
            explain::print(console, &mut sources, record, arguments.all)?;
            annotate::print(console, &mut sources, record)?;
        }
        sources.warn(console);
    } else {
        loops.truncate(MAX_ROWS);
        rows::print(console, &loops, &variants, listed)?;
    }
    print_summary(console, &summary, counts.loops - listed)
}

fn families(is_meant: fn(&Family) -> bool) -> String {
    let mut names: Vec<String> =
        Family::all().filter(|family| is_meant(family)).map(|family| family.name.into()).collect();
    // The GPUs that go by their own names come first.
    names.sort_by_key(|name| name.starts_with(char::is_uppercase));
    names.dedup();
    and_list(&names)
}

/// Words the omissions that the walk and the list of loops do not show.
fn complain(arguments: &Arguments, console: &mut Console<'_>, summary: &TimelineSummary) {
    for omission in summary.omissions() {
        console.raise(Status::CannotTell);
        match omission {
            Omission::NoModel(gpus) if !gpus.is_empty() => console.error(format!(
                "there is no timing model of {}; there is one of {}, and there are bounds for {}",
                and_list(&unmodelled_gpus(summary)),
                families(Family::has_timeline),
                families(|family| !family.has_timeline() && family.has_bounds())
            )),
            Omission::NoSuchLoop => console.error(format!(
                "no loop that is modelled starts at '{}'; --all lists them",
                arguments.loops.join("' or '")
            )),
            _ => {}
        }
    }
}

fn unmodelled_gpus(summary: &TimelineSummary) -> Vec<String> {
    summary.seen.unmodelled_gpus.iter().map(|&name| name.into()).collect()
}

fn print_summary(
    console: &mut Console<'_>,
    summary: &TimelineSummary,
    folded: usize,
) -> io::Result<()> {
    let counts = &summary.seen;
    let gpus = unmodelled_gpus(summary);
    let no_model =
        if gpus.is_empty() { String::new() } else { format!(" (no model of {})", gpus.join(", ")) };
    let not_analysed = summary.scan.kernels_selected - summary.kernels_analysed;
    let outside = summary.matrix_instructions_outside_loops;
    let remarks = [
        (folded, format!("{folded} without matrix instructions not shown (--all)")),
        (counts.refusals.len(), format!("{} not modelled", counts.refusals.len())),
        (outside, format!("{} outside loops", plural(outside, "matrix instruction"))),
        (not_analysed, format!("{} not analysed{no_model}", plural(not_analysed, "kernel"))),
    ];
    let remarks: String =
        remarks.iter().filter(|remark| remark.0 > 0).map(|(_, text)| format!("; {text}")).collect();
    let loops = if counts.loops == 0 { "No loop".into() } else { plural(counts.loops, "loop") };
    let kernels = plural(summary.kernels_analysed - counts.traced_kernels, "kernel");
    console.paragraph(2, &format!("{loops} in {kernels}{remarks}."))?;
    let is_alone = summary.model == CAVEAT_FOR_ONE_WAVE;
    let more = if is_alone { " Other waves can fill its stalls." } else { "" };
    console.paragraph(2, &format!("This is {}.{more}", summary.model))
}

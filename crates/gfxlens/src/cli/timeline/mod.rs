//! The `timeline` command.

mod annotate;
mod explain;
mod options;

use std::collections::BTreeSet;
use std::io;

use super::arguments::Format;
use super::console::{Console, Status};
use super::json;
use super::label::label;
use super::source_text::SourceText;
use super::table::{Align, Cell, Table};
use super::text::{and_list, or_unknown, plural};
use crate::timeline::{CAVEAT, KernelLoops, sort, timeline_with};
use crate::words::timing::percent;
use crate::{LoopRecord, LowerBounds, TimelineReport, TimelineSummary};
pub(super) use options::Arguments;

/// Up to this many loops are explained without being asked to; more get a row each.
const MAX_EXPLAINED: usize = 4;
const MAX_ROWS: usize = 40;

/// Counts of all loops, those that the text drops included.
#[derive(Default)]
struct Counts {
    loops: usize,
    matrix_loops: usize,
    /// Loops with a call or another instruction of unknown time.
    refused: usize,
    unmodelled_gpus: BTreeSet<&'static str>,
}

impl Counts {
    fn add(&mut self, found: &KernelLoops) {
        self.unmodelled_gpus.extend(found.unmodelled_gpu.map(|gpu| gpu.name()));
        for record in &found.loops {
            self.loops += 1;
            self.matrix_loops += usize::from(record.matrix_instructions > 0);
            self.refused += usize::from(record.lower_bounds.is_none());
        }
    }

    fn unmodelled_gpus(&self) -> Vec<String> {
        self.unmodelled_gpus.iter().map(|&name| name.into()).collect()
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let keeps_all = arguments.all || arguments.annotate || arguments.format == Format::Json;
    let mut counts = Counts::default();
    let mut report = TimelineReport::default();
    let scan = arguments.kernels.walk(console, false, |_, tally, scan| {
        report = timeline_with(&arguments.kernels.inputs(), &arguments.options(), |found, held| {
            tally.count(&found.kernel);
            counts.add(found);
            if !keeps_all && held.len() > 2 * MAX_ROWS {
                sort(held);
                held.truncate(MAX_ROWS);
            }
        });
        *scan = std::mem::take(&mut report.summary.scan);
        Ok(())
    })?;
    let (mut loops, summary) = (report.loops, TimelineSummary { scan, ..report.summary });
    complain_if_empty(arguments, console, &summary, &counts);

    if arguments.format == Format::Json {
        let mut list = json::List::open(&mut console.out, "loops")?;
        loops.iter().try_for_each(|record| list.push(&mut console.out, record))?;
        return list.close(&mut console.out, &summary);
    }
    if summary.kernels_analysed == 0 || (counts.loops == 0 && !arguments.loops.is_empty()) {
        return Ok(());
    }
    // Beside matrix loops, the others are set-up and copies.
    let folds_others = counts.matrix_loops > 0 && !arguments.all && arguments.loops.is_empty();
    let listed = if folds_others { counts.matrix_loops } else { counts.loops };
    loops.truncate(listed);
    if keeps_all || listed <= MAX_EXPLAINED {
        let mut sources = SourceText::default();
        for record in &loops {
            explain::print(console, &mut sources, record, arguments.all)?;
            annotate::print(console, &mut sources, record)?;
        }
    } else {
        loops.truncate(MAX_ROWS);
        print_table(console, &loops, listed)?;
    }
    print_summary(console, &summary, &counts, counts.loops - listed)
}

fn complain_if_empty(
    arguments: &Arguments,
    console: &mut Console<'_>,
    summary: &TimelineSummary,
    counts: &Counts,
) {
    let gpus = counts.unmodelled_gpus();
    if summary.kernels_analysed == 0 && !gpus.is_empty() {
        console.error(format!(
            "there is no timing model of {}; there is one of gfx90a, gfx942, gfx950 and gfx1250, and \
             of the matrix unit alone for gfx1251, RDNA3 and RDNA4",
            and_list(&gpus)
        ));
    } else if summary.kernels_analysed > 0 && counts.loops == 0 && !arguments.loops.is_empty() {
        let labels = arguments.loops.join("' or '");
        console.error(format!("no loop that is modelled starts at '{labels}'; --all lists them"));
    } else if counts.loops == 0 || counts.refused < counts.loops {
        return;
    }
    console.raise(Status::CannotTell);
}

fn print_table(console: &mut Console<'_>, records: &[LoopRecord], of: usize) -> io::Result<()> {
    let row = |record: &LoopRecord| -> Vec<Cell> {
        let kernel = &record.kernel;
        let stalls = record.stalls.map(|stalls| stalls.ranked()).unwrap_or_default();
        let share =
            |bounds: LowerBounds| bounds.matrix_cycles as f64 / bounds.highest().max(1) as f64;
        let at_most = || record.lower_bounds.map(|bounds| format!("<={}", percent(share(bounds))));
        let worst = stalls.iter().find(|(cause, _)| *cause != "xdl");
        vec![
            (&kernel.target).into(),
            label(kernel, Table::room_after(&kernel.target), true).into(),
            (&record.label).into(),
            or_unknown(record.matrix_cycles).into(),
            or_unknown(record.cycles).into(),
            or_unknown(record.matrix_efficiency.map(percent).or_else(at_most)).into(),
            or_unknown(record.cycles_fast_memory).into(),
            worst.map(|(cause, cycles)| format!("{cycles} {cause}")).unwrap_or_default().into(),
        ]
    };
    let header = [
        ("TARGET", Align::Left),
        ("KERNEL", Align::Flexible),
        ("LOOP", Align::Left),
        ("MATRIX", Align::Right),
        ("CYCLES", Align::Right),
        ("BUSY", Align::Right),
        ("FAST", Align::Right),
        ("WORST STALL", Align::Left),
    ];
    Table::print(console, &header, &records.iter().map(row).collect::<Vec<_>>())?;
    console.blank_line()?;
    let which = match records.len() {
        shown if shown < of => format!("The first {shown} of {of} loops"),
        _ => "The loops".into(),
    };
    console.paragraph(
        2,
        &format!(
            "{which}, by matrix cycles in an iteration. FAST is the cycles with fast memory; ? means no timeline. -k with \
             a name or ID explains one kernel, and --all each loop."
        ),
    )
}

fn print_summary(
    console: &mut Console<'_>,
    summary: &TimelineSummary,
    counts: &Counts,
    folded: usize,
) -> io::Result<()> {
    let gpus = counts.unmodelled_gpus();
    let no_model =
        if gpus.is_empty() { String::new() } else { format!(" (no model of {})", gpus.join(", ")) };
    let not_analysed = summary.scan.kernels_selected - summary.kernels_analysed;
    let outside = summary.matrix_instructions_outside_loops;
    let remarks = [
        (folded, format!("{folded} without matrix instructions not shown (--all)")),
        (counts.refused, format!("{} not modelled", counts.refused)),
        (outside, format!("{} outside loops", plural(outside, "matrix instruction"))),
        (not_analysed, format!("{} not analysed{no_model}", plural(not_analysed, "kernel"))),
    ];
    let remarks: String =
        remarks.iter().filter(|remark| remark.0 > 0).map(|(_, text)| format!("; {text}")).collect();
    let loops = if counts.loops == 0 { "No loop".into() } else { plural(counts.loops, "loop") };
    let kernels = plural(summary.kernels_analysed, "kernel");
    console.paragraph(2, &format!("{loops} in {kernels}{remarks}."))?;
    console.paragraph(2, &format!("This is {CAVEAT}. Other waves can fill its stalls."))
}

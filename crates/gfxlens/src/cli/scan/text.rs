//! The text output: a table for a small input and an overview of a large one, then what was
//! assumed and what was left out.

use std::io;
use std::sync::Arc;

use super::overview::Overview;
use super::rows::{Legend, Rows};
use super::selection::{Listed, Ranking, SortKey};
use super::{Arguments, details};
use crate::cli::console::Console;
use crate::cli::text::plural;
pub(super) use crate::words::kernel::NEAR_REGISTERS;
use crate::words::variants::Variants;
use crate::{KernelRecord, NoticeKind, ScanSummary, SizeSource};

/// Up to this many kernels are listed without being asked to.
pub(super) const MAX_ROWS: usize = 40;

/// With `--all`, the columns are sized to this many rows, and the rest stream.
const SIZING_ROWS: usize = 2000;

pub(super) struct Text {
    lists_stubs: bool,
    explains: bool,
    shows_code_bytes: bool,
    /// The kernels that may be listed, until it is clear how many there are.
    held: Ranking,
    /// If no particular listing was asked for.
    overview: Option<Overview>,
    may_stream: bool,
    streaming: Option<Rows>,
    /// For an input that holds nothing else.
    first_stubs: Vec<Listed>,
    tally: Tally,
}

/// Counts over the kernels that passed the filters.
#[derive(Default)]
struct Tally {
    kernels: usize,
    folded_stubs: usize,
    first_file: Option<(Arc<str>, Option<Arc<str>>)>,
    has_several_files: bool,
    at_maximum_size: usize,
    at_default_size: usize,
    at_fitting_size: usize,
    launched: usize,
    in_several_shapes: usize,
    lacks_traced_lds: bool,
    unknown_lds: usize,
    least_lds_headroom_bytes: Option<u32>,
    generic: usize,
    unknown_spills: usize,
    variants: Variants,
}

impl Tally {
    fn add(&mut self, record: &KernelRecord) {
        self.kernels += 1;
        self.variants.add(record);
        let (file, member) =
            self.first_file.get_or_insert_with(|| (record.file.clone(), record.member.clone()));
        self.has_several_files |= *file != record.file || *member != record.member;
        self.at_maximum_size += usize::from(record.workgroup_size_source == SizeSource::Maximum);
        self.at_default_size += usize::from(record.workgroup_size_source == SizeSource::Default);
        self.at_fitting_size += usize::from(record.workgroup_size_source == SizeSource::Fitting);
        self.launched += usize::from(record.measured_time_ns.is_some());
        self.in_several_shapes += usize::from(record.measured_shapes > Some(1));
        self.lacks_traced_lds |=
            record.measured_shapes.is_some() && record.dynamic_lds_bytes.is_none();
        self.unknown_spills += usize::from(record.vgpr_spills.is_none());
        self.generic += usize::from(record.target.contains("generic"));
        if record.dynamic_lds_bytes.is_none() {
            self.unknown_lds += 1;
            let rooms = self.least_lds_headroom_bytes.into_iter().chain(record.headroom_lds_bytes);
            self.least_lds_headroom_bytes = rooms.min();
        }
    }

    fn assumptions(&self) -> Vec<String> {
        let of = |count| {
            if count == self.kernels {
                String::new()
            } else {
                format!(" for {}", plural(count, "kernel"))
            }
        };
        let mut notes = Vec::new();
        if self.at_maximum_size > 0 {
            let of = of(self.at_maximum_size);
            notes.push(format!(
                "The workgroup size is assumed to be the kernel's maximum{of} (--workgroup-size)."
            ));
        }
        if self.at_fitting_size > 0 {
            notes.push(format!(
                "The workgroup size is lowered to the largest that fits{} (--workgroup-size).",
                of(self.at_fitting_size)
            ));
        }
        if self.in_several_shapes > 0 && self.kernels > 1 {
            let kernels = plural(self.in_several_shapes, "kernel");
            notes.push(format!(
                "{kernels} ran in several shapes; that with the most time is shown."
            ));
        }
        if self.at_default_size > 0 {
            notes.push(format!(
                "The workgroup size is unknown{} and taken as 256 (--workgroup-size).",
                of(self.at_default_size)
            ));
        }
        if self.unknown_lds > 0 {
            let holds = self.least_lds_headroom_bytes.filter(|&bytes| bytes > 0);
            let holds = holds
                .map(|bytes| format!("; the figures hold up to {bytes} B"))
                .unwrap_or_default();
            notes.push(format!(
                "Dynamic LDS is unknown{} and taken as 0{holds} (--dynamic-lds).",
                of(self.unknown_lds)
            ));
        }
        if self.lacks_traced_lds {
            let cure = "`rocpd convert --output-format csv` writes one that has it";
            notes.push(format!("This trace has no dynamic LDS; {cure}."));
        }
        if self.unknown_spills > 0 {
            notes.push(format!(
                "Spills are unknown{}: the metadata has no count.",
                of(self.unknown_spills)
            ));
        }
        if self.generic > 0 {
            notes.push(
                "Generic code is shown for its weakest member, unless --gpu names one.".into(),
            );
        }
        notes
    }
}

impl Text {
    pub fn new(arguments: &Arguments) -> Self {
        let is_open = !arguments.all
            && !arguments.details
            && arguments.sort.is_none()
            && arguments.top.is_none();
        Self {
            lists_stubs: arguments.all,
            explains: arguments.details,
            shows_code_bytes: arguments.sort == Some(SortKey::Size),
            held: Ranking::new(
                arguments.order(),
                arguments.top.or((!arguments.all).then_some(MAX_ROWS)),
            ),
            overview: is_open.then(Overview::new),
            may_stream: arguments.all && !arguments.details && arguments.order().is_none(),
            streaming: None,
            first_stubs: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// Prints what is still held, and returns the legend with the number of kernels not listed.
    fn print_body(&mut self, console: &mut Console<'_>) -> io::Result<(Legend, usize)> {
        let Tally { kernels, has_several_files, launched, .. } = self.tally;
        if let Some(rows) = &self.streaming {
            return Ok((rows.legend, 0));
        }
        let is_brief = self.overview.is_some() && kernels > MAX_ROWS;
        if let Some(overview) = self.overview.as_ref().filter(|_| is_brief && launched == 0) {
            return Ok((
                overview.print(console, &self.tally.variants, has_several_files)?,
                kernels,
            ));
        }
        let (mut records, code_bytes) = self.take_held();
        if is_brief {
            records.truncate(launched);
        }
        let mut legend = Legend::default();
        if records.is_empty() {
            console.paragraph(0, "No kernel is left to list.")?;
        } else if self.explains || kernels == 1 {
            for (index, record) in records.iter().enumerate() {
                (0..index.min(1)).try_for_each(|_| console.blank_line())?;
                details::print(console, record)?;
            }
        } else {
            let code_bytes = self.shows_code_bytes.then_some(code_bytes.as_slice());
            legend = Rows::start(
                console,
                &records,
                &self.tally.variants,
                code_bytes,
                has_several_files,
                false,
            )?
            .legend;
        }
        Ok((legend, kernels - records.len()))
    }

    /// The records in their order, and the size of the code of each.
    fn take_held(&mut self) -> (Vec<KernelRecord>, Vec<Option<u64>>) {
        let held = std::mem::replace(&mut self.held, Ranking::new(None, None)).into_sorted();
        held.into_iter().map(|listed| (listed.record, listed.code_bytes)).unzip()
    }

    pub fn record(&mut self, console: &mut Console<'_>, listed: Listed) -> io::Result<()> {
        let record = &listed.record;
        if record.stub && !self.lists_stubs && record.measured_time_ns.is_none() {
            self.tally.folded_stubs += 1;
            self.first_stubs.extend((self.first_stubs.len() < MAX_ROWS).then_some(listed));
            return Ok(());
        }
        self.tally.add(record);
        if let Some(rows) = &mut self.streaming {
            return rows.print(console, record);
        }
        if let Some(overview) = &mut self.overview {
            overview.add(record);
        }
        self.held.offer(listed);
        if self.may_stream && self.tally.kernels == SIZING_ROWS {
            let first = self.take_held().0;
            self.streaming =
                Some(Rows::start(console, &first, &self.tally.variants, None, true, true)?);
        }
        Ok(())
    }

    pub fn finish(mut self, console: &mut Console<'_>, summary: &ScanSummary) -> io::Result<()> {
        if summary.kernels_selected == 0 {
            return Ok(());
        }
        if self.tally.kernels == 0 && self.tally.folded_stubs <= MAX_ROWS {
            (self.lists_stubs, self.tally.folded_stubs) = (true, 0);
            std::mem::take(&mut self.first_stubs)
                .into_iter()
                .try_for_each(|stub| self.record(console, stub))?;
        }
        let (legend, unlisted) = self.print_body(console)?;
        console.blank_line()?;
        legend.print(console)?;
        self.tally.assumptions().iter().try_for_each(|note| console.paragraph(2, note))?;
        if let Some(launches) = &summary.launches {
            console.paragraph(2, &crate::words::launches::totals(launches))?;
        }
        console.paragraph(2, &totals(summary, &self.tally))?;
        if unlisted > 0 || self.tally.folded_stubs > 0 {
            console.paragraph(
                2,
                "--all lists every kernel; --gpu and -k narrow the scan, and --details explains.",
            )?;
        }
        Ok(())
    }
}

fn totals(summary: &ScanSummary, tally: &Tally) -> String {
    let empty = summary
        .notices
        .warnings
        .iter()
        .filter(|notice| notice.kind == NoticeKind::NoKernels)
        .count();
    let filtered = summary.kernels_read - tally.kernels - tally.folded_stubs;
    let skipped = summary.notices.skipped.len();
    let others = summary.other_targets.len();
    let remarks = [
        (tally.folded_stubs, format!("{} folded away", plural(tally.folded_stubs, "stub"))),
        (filtered, format!("{filtered} filtered out")),
        (empty, format!("{} without a kernel", plural(empty, "code object"))),
        (others, format!("code for {} passed over", plural(others, "other target"))),
        (skipped, format!("{} not analysed", plural(skipped, "part"))),
        (usize::from(skipped + others == 0), "nothing skipped".into()),
    ];
    let remarks: Vec<_> =
        remarks.into_iter().filter(|remark| remark.0 > 0).map(|remark| remark.1).collect();
    format!(
        "{} in {}; {}. {}, not measured.",
        plural(summary.kernels_read, "kernel"),
        plural(summary.code_objects, "code object"),
        remarks.join(", "),
        if summary.launches.is_some() { "Occupancy is computed" } else { "Computed" },
    )
}

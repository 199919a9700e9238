//! Accesses and races for people.

use std::cmp::Reverse;
use std::io::{self, Write};

use crate::cli::check::text::{print_hint, print_lines};
use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{or_unknown, plural};
use crate::memory::{AccessRecord, KernelMemory, MemoryRecord};
use crate::words::findings::totals;
use crate::words::label::label;
use crate::words::memory as words;
use crate::words::place::{NO_LINES, place};
use crate::{CheckOptions, CheckSummary, Finding};

/// Up to this many kernels are explained without being asked to; more get a row each.
const MAX_EXPLAINED: usize = 8;
const MAX_KERNEL_ROWS: usize = 30;
const MAX_ACCESS_ROWS: usize = 8;
const MAX_FINDINGS: usize = 12;

pub(super) struct Text {
    shows_all: bool,
    lanes_of_line: Option<usize>,
    held: Vec<MemoryRecord>,
    findings: Vec<Finding>,
    coverage: words::Coverage,
}

impl Text {
    pub fn new(shows_all: bool, lanes_of_line: Option<usize>) -> Self {
        Self {
            shows_all,
            lanes_of_line,
            held: Vec::new(),
            findings: Vec::new(),
            coverage: Default::default(),
        }
    }

    pub fn add(&mut self, console: &mut Console<'_>, kernel: KernelMemory) -> io::Result<()> {
        let KernelMemory { record, findings } = kernel;
        self.coverage.add(&record);
        if record.launch.is_none() || (record.kernel.stub && !self.shows_all) {
            return Ok(());
        }
        if self.shows_all {
            self.explain(console, &record)?;
            return findings.iter().try_for_each(|finding| print_finding(console, finding));
        }
        self.findings.extend(findings.into_iter().filter(|finding| finding.waiver.is_none()));
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
        self.findings.truncate(MAX_FINDINGS);
        self.held.push(record);
        if self.held.len() > 2 * MAX_KERNEL_ROWS {
            self.keep_worst();
        }
        Ok(())
    }

    fn keep_worst(&mut self) {
        self.held.sort_by_cached_key(|record| Reverse(words::weight(record)));
        self.held.truncate(MAX_KERNEL_ROWS);
    }

    pub fn finish(
        mut self,
        console: &mut Console<'_>,
        summary: &CheckSummary,
        options: &CheckOptions,
    ) -> io::Result<()> {
        if summary.scan.kernels_selected == 0 {
            return Ok(());
        }
        if self.held.len() > MAX_EXPLAINED {
            self.keep_worst();
            print_kernels(console, &self.held, summary.kernels_checked)?;
        } else {
            self.held.iter().try_for_each(|record| self.explain(console, record))?;
        }
        self.findings.iter().try_for_each(|finding| print_finding(console, finding))?;
        let is_cut =
            !self.shows_all && summary.error_count + summary.warning_count > self.findings.len();
        let shown =
            if is_cut { format!(" ({} shown; --all)", self.findings.len()) } else { String::new() };
        for sentence in totals(summary, &shown).into_iter().chain(self.coverage.sentences()) {
            console.paragraph(2, &sentence)?;
        }
        print_hint(console, summary, options)
    }

    fn explain(&self, console: &mut Console<'_>, record: &MemoryRecord) -> io::Result<()> {
        console.heading(&format!(
            "{}, {}",
            label(&record.kernel, 72, false),
            record.kernel.target
        ))?;
        console.paragraph(2, &words::launch(record))?;
        let accesses = || record.accesses.iter();
        let is_shown = |is_notable: bool| is_notable || self.shows_all;
        let in_lds = accesses()
            .filter(|it| it.conflicts.as_ref().is_some_and(|it| is_shown(it.extra_cycles > 0)));
        self.print_accesses(console, &LDS_TITLES, in_lds.collect(), lds_row)?;
        let in_global = accesses()
            .filter(|it| it.cache_lines.as_ref().is_some_and(|it| is_shown(it.is_scattered)));
        self.print_accesses(console, &GLOBAL_TITLES, in_global.collect(), global_row)?;
        if let Some(line) = self.lanes_of_line {
            print_lanes(console, record, line)?;
        }
        console.blank_line()?;
        let unresolved: Vec<_> = accesses().filter_map(words::unresolved).collect();
        let most = if self.shows_all { usize::MAX } else { MAX_ACCESS_ROWS / 2 };
        for sentence in words::sums(record).iter().chain(unresolved.iter().take(most)) {
            console.paragraph(2, sentence)?;
        }
        if unresolved.len() > most {
            console.paragraph(
                2,
                &format!(
                    "{} not known either (--all).",
                    plural(unresolved.len() - most, "more line") + " are"
                ),
            )?;
        }
        if accesses().any(words::is_notable)
            && accesses().all(|it| it.location.source_line.is_none())
        {
            console.paragraph(2, NO_LINES)?;
        }
        console.blank_line()
    }

    fn print_accesses(
        &self,
        console: &mut Console<'_>,
        titles: &[(&str, Align)],
        accesses: Vec<&AccessRecord>,
        figures: fn(&AccessRecord) -> Vec<Cell>,
    ) -> io::Result<()> {
        if accesses.is_empty() {
            return Ok(());
        }
        let shown = &accesses
            [..if self.shows_all { accesses.len() } else { accesses.len().min(MAX_ACCESS_ROWS) }];
        let row = |access: &&AccessRecord| {
            let instructions = format!("{} x {}", access.instructions, access.opcode);
            let head = [
                place(&access.location),
                instructions,
                if access.in_loop { "yes" } else { "no" }.into(),
            ];
            head.into_iter().map(Cell::from).chain(figures(access)).collect()
        };
        let rows: Vec<Vec<Cell>> = shown.iter().map(row).collect();
        let table = Table::new(titles, &rows);
        console.blank_line()?;
        table.print_header(console)?;
        for (access, row) in shown.iter().zip(&rows) {
            table.print_row(console, row)?;
            words::remarks(access)
                .iter()
                .try_for_each(|remark| console.paragraph(4, &format!("  {remark}")))?;
        }
        match accesses.len() - shown.len() {
            0 => Ok(()),
            more => console.paragraph(2, &format!("and {more} more (--all)")),
        }
    }
}

const LDS_TITLES: [(&str, Align); 7] = [
    ("SOURCE", Align::Left),
    ("LDS INSTRUCTIONS", Align::Left),
    ("LOOP", Align::Left),
    ("WAYS", Align::Right),
    ("CYCLES", Align::Right),
    ("IDEAL", Align::Right),
    ("BANK TABLE", Align::Left),
];

fn lds_row(access: &AccessRecord) -> Vec<Cell> {
    let cells = access.conflicts.iter().flat_map(|it| {
        let table = format!("{} ({})", it.evidence, it.evidence_source);
        [it.ways.into(), it.cycles.into(), (it.cycles - it.extra_cycles).into(), table.into()]
    });
    cells.collect()
}

const GLOBAL_TITLES: [(&str, Align); 5] = [
    ("SOURCE", Align::Left),
    ("GLOBAL INSTRUCTIONS", Align::Left),
    ("LOOP", Align::Left),
    ("CACHE LINES", Align::Right),
    ("BYTES USED", Align::Right),
];

fn global_row(access: &AccessRecord) -> Vec<Cell> {
    let cells = access
        .cache_lines
        .iter()
        .flat_map(|it| [it.lines.into(), format!("{:.0}%", 100.0 * it.used_share).into()]);
    cells.collect()
}

fn print_finding(console: &mut Console<'_>, finding: &Finding) -> io::Result<()> {
    print_lines(console, finding)?;
    console.blank_line()
}

fn print_lanes(console: &mut Console<'_>, record: &MemoryRecord, line: usize) -> io::Result<()> {
    let is_meant = |access: &&AccessRecord| {
        access.location.source_line.map(|it| it as usize) == Some(line)
            || access.location.listing_line == Some(line)
    };
    let with_lanes = record
        .accesses
        .iter()
        .filter(is_meant)
        .filter_map(|it| Some((it, it.conflicts.as_ref()?.lanes.as_ref()?)));
    let found: Vec<_> = with_lanes.collect();
    if found.is_empty() {
        console.warning(format!(
            "--lanes {line}: no row of known accesses to LDS has this line (--all shows the rows)"
        ));
    }
    for (access, lanes) in found {
        console.blank_line()?;
        writeln!(
            console.out,
            "The slowest run of {} at {}:",
            access.opcode,
            place(&access.location)
        )?;
        let mut lanes: Vec<_> = lanes.iter().collect();
        lanes.sort_by_key(|it| (it.phase, it.lane));
        let rows: Vec<Vec<Cell>> = lanes
            .iter()
            .map(|it| vec![it.phase.into(), it.lane.into(), it.address.into(), it.bank.into()])
            .collect();
        Table::print(
            console,
            &["PHASE", "LANE", "ADDRESS", "BANK"].map(|title| (title, Align::Right)),
            &rows,
        )?;
    }
    Ok(())
}

fn print_kernels(
    console: &mut Console<'_>,
    records: &[MemoryRecord],
    analysed: usize,
) -> io::Result<()> {
    let titles = [
        ("TARGET", Align::Left),
        ("KERNEL", Align::Flexible),
        ("WAYS", Align::Right),
        ("EXTRA CYCLES", Align::Right),
        ("SCATTERED", Align::Right),
        ("RESOLVED", Align::Right),
    ];
    let variants =
        crate::words::variants::Variants::of(records.iter().map(|record| &*record.kernel));
    let row = |record: &MemoryRecord| {
        let ways = record.accesses.iter().filter_map(|it| Some(it.conflicts.as_ref()?.ways)).max();
        let extra = record
            .lds_read_extra_cycles
            .zip(record.lds_write_extra_cycles)
            .map(|(read, write)| read + write);
        let scattered = record
            .accesses
            .iter()
            .filter(|it| it.cache_lines.as_ref().is_some_and(|it| it.is_scattered));
        let sum = |counts: [Option<usize>; 2]| counts.into_iter().flatten().sum::<usize>();
        let resolved = sum([record.lds_instructions_resolved, record.global_instructions_resolved]);
        vec![
            Cell::from(&record.kernel.target),
            variants.label(&record.kernel, 44, false).into(),
            ways.map_or("-".into(), |ways| ways.to_string()).into(),
            or_unknown(extra).into(),
            scattered.count().into(),
            format!("{resolved}/{}", sum([record.lds_instructions, record.global_instructions]))
                .into(),
        ]
    };
    Table::print(console, &titles, &Vec::from_iter(records.iter().map(row)))?;
    let shown = format!("{} of {}", records.len(), plural(analysed, "kernel"));
    console.paragraph(2, &format!("{shown}, those with the worst conflicts in loops first. -k NAME explains one, and --all each."))?;
    console.blank_line()
}

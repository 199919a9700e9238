//! For large inputs: a summary per target, and the kernels most worth a look.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use super::rows::{Legend, Rows};
use super::selection::{SortKey, is_within, spills, uses_scratch};
use super::text::NEAR_REGISTERS;
use crate::KernelRecord;
use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::targets::target_order;
use crate::cli::text::plural;
use crate::words::variants::Variants;

const ROWS_PER_SECTION: usize = 5;

type Test = fn(&KernelRecord) -> bool;

const CANNOT_LAUNCH: Test = |record| record.workgroups_per_unit == Some(0);
const SPILLS: Test = |record| spills(record) != (0, 0);
const IS_NEAR: Test = |record| is_within(record, NEAR_REGISTERS);

const COUNTS: [(&str, Test); 8] = [
    ("KERNELS", |record| !record.stub),
    ("SPILL", SPILLS),
    ("SCRATCH", uses_scratch),
    ("NEAR A STEP", IS_NEAR),
    ("AT MAX", |record| {
        record.workgroups_per_unit > Some(0) && record.next_waves_per_simd.is_none()
    }),
    ("NO LAUNCH", CANNOT_LAUNCH),
    ("WAVES ?", |record| record.workgroups_per_unit.is_none()),
    ("SPILLS ?", |record| record.vgpr_spills.is_none()),
];

/// The best few kernels of one kind. A kernel built for several targets stands once, at its worst.
struct Section {
    title: &'static str,
    options: &'static str,
    test: Test,
    key: SortKey,
    count: usize,
    best: Vec<KernelRecord>,
}

impl Section {
    fn offer(&mut self, record: &KernelRecord) {
        if !(self.test)(record) {
            return;
        }
        self.count += 1;
        let rank = self.best.partition_point(|best| self.key.compare(best, record).is_le());
        let is_same = |other: &KernelRecord| {
            other.name == record.name && other.triton_hash == record.triton_hash
        };
        if rank < ROWS_PER_SECTION && !self.best[..rank].iter().any(is_same) {
            self.best.retain(|other| !is_same(other));
            self.best.insert(rank, record.clone());
            self.best.truncate(ROWS_PER_SECTION);
        }
    }
}

pub(super) struct Overview {
    by_target: HashMap<Arc<str>, [usize; COUNTS.len()]>,
    sections: [Section; 4],
}

impl Overview {
    pub fn new() -> Self {
        let section = |title, options, test, key| Section {
            title,
            options,
            test,
            key,
            count: 0,
            best: Vec::new(),
        };
        let can_gain: Test =
            |record| record.next_waves_per_simd.is_some() && !CANNOT_LAUNCH(record);
        let sections = [
            section(
                "Cannot launch at the assumed size",
                "--max-waves 0",
                CANNOT_LAUNCH,
                SortKey::Step,
            ),
            section("Most spills", "--spills --sort spills", SPILLS, SortKey::Spills),
            section(
                "At most 4 registers from a step",
                "--within 4 --sort gain",
                IS_NEAR,
                SortKey::Gain,
            ),
            section(
                "Lowest occupancy that a cut would raise",
                "--sort waves",
                can_gain,
                SortKey::Waves,
            ),
        ];
        Self { by_target: HashMap::new(), sections }
    }

    pub fn add(&mut self, record: &KernelRecord) {
        let counts = self.by_target.entry(record.target.clone()).or_default();
        for (count, (_, test)) in counts.iter_mut().zip(COUNTS) {
            *count += usize::from(test(record));
        }
        self.sections.iter_mut().for_each(|section| section.offer(record));
    }

    pub fn print(
        &self,
        console: &mut Console<'_>,
        variants: &Variants,
        shows_files: bool,
    ) -> io::Result<Legend> {
        let mut targets: Vec<_> = self.by_target.iter().collect();
        targets.sort_by_key(|(target, _)| target_order(target));
        // The last three columns are rarely anything but zeros.
        let is_shown = |&at: &usize| at < 5 || targets.iter().any(|(_, counts)| counts[at] > 0);
        let shown: Vec<_> = (0..COUNTS.len()).filter(is_shown).collect();
        let mut header = vec![("TARGET", Align::Flexible)];
        header.extend(shown.iter().map(|&at| (COUNTS[at].0, Align::Right)));
        let row = |&(target, counts): &(_, &[usize; COUNTS.len()])| {
            [Cell::from(target)]
                .into_iter()
                .chain(shown.iter().map(|&at| counts[at].into()))
                .collect()
        };
        Table::print(console, &header, &targets.iter().map(row).collect::<Vec<_>>())?;

        let mut legend = Legend::default();
        for Section { title, options, count, best, .. } in
            self.sections.iter().filter(|s| s.count > 0)
        {
            console.blank_line()?;
            console.heading(&format!(
                "{title}: {} of {} ({options})",
                best.len(),
                plural(*count, "kernel")
            ))?;
            legend.merge(Rows::start(console, best, variants, None, shows_files, false)?.legend);
        }
        Ok(legend)
    }
}

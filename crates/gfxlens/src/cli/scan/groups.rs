//! `--group template`: one row for all instances of a template on one target.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;

use super::selection::{Listed, SortKey, spills, uses_scratch};
use super::text::MAX_ROWS;
use super::{Arguments, Format, csv, scan};
use crate::cli::console::Console;
use crate::cli::json;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{or_unknown, plural};
use crate::name::template_of;
use crate::words::launches::duration;

/// The figures are `None` if they are unknown for any of its kernels.
#[derive(Serialize)]
struct Group {
    template: String,
    target: Arc<str>,
    kernels: usize,
    stubs: usize,
    code_bytes: Option<u64>,
    /// This and the following leave the stubs out.
    min_waves_per_simd: Option<f64>,
    max_waves_per_simd: Option<f64>,
    max_vgprs: Option<u32>,
    kernels_with_spills: Option<usize>,
    kernels_with_scratch: usize,
    /// Of those of its kernels that a trace has.
    measured_time_ns: Option<u64>,
    /// The kernel that comes first in the order that was asked for.
    #[serde(skip)]
    most_notable: Listed,
}

const CSV_HEADER: &str = "template,target,kernels,stubs,code_bytes,min_waves_per_simd,\
    max_waves_per_simd,max_vgprs,kernels_with_spills,kernels_with_scratch,measured_time_ns";

impl Group {
    fn new(template: String, listed: Listed) -> Self {
        let record = &listed.record;
        let waves = record.waves_per_simd.filter(|_| !record.stub);
        Self {
            template,
            target: record.target.clone(),
            kernels: 1,
            stubs: record.stub.into(),
            code_bytes: listed.code_bytes,
            min_waves_per_simd: waves,
            max_waves_per_simd: waves,
            max_vgprs: record.known_vgprs(),
            kernels_with_spills: record.vgpr_spills.map(|_| (spills(record) != (0, 0)).into()),
            kernels_with_scratch: uses_scratch(record).into(),
            measured_time_ns: record.measured_time_ns,
            most_notable: listed,
        }
    }

    fn has_only_stubs(&self) -> bool {
        self.stubs == self.kernels
    }

    fn merge(&mut self, other: Self, key: SortKey) {
        fn both<T: Copy>(ours: &mut Option<T>, theirs: Option<T>, join: fn(T, T) -> T) {
            *ours = ours.zip(theirs).map(|(ours, theirs)| join(ours, theirs));
        }
        if self.has_only_stubs() {
            self.min_waves_per_simd = other.min_waves_per_simd;
            self.max_waves_per_simd = other.max_waves_per_simd;
        } else if !other.has_only_stubs() {
            both(&mut self.min_waves_per_simd, other.min_waves_per_simd, f64::min);
            both(&mut self.max_waves_per_simd, other.max_waves_per_simd, f64::max);
        }
        both(&mut self.code_bytes, other.code_bytes, u64::saturating_add);
        both(&mut self.max_vgprs, other.max_vgprs, u32::max);
        both(&mut self.kernels_with_spills, other.kernels_with_spills, usize::saturating_add);
        self.kernels_with_scratch += other.kernels_with_scratch;
        let times = self.measured_time_ns.into_iter().chain(other.measured_time_ns);
        self.measured_time_ns = times.reduce(u64::saturating_add);
        self.kernels += other.kernels;
        self.stubs += other.stubs;
        if key.compare_listed(&other.most_notable, &self.most_notable).is_lt() {
            self.most_notable = other.most_notable;
        }
    }

    fn cells(&self) -> Vec<Cell> {
        let waves = match self.min_waves_per_simd.zip(self.max_waves_per_simd) {
            Some((least, most)) if least < most => format!("{least}-{most}"),
            Some((only, _)) => only.to_string(),
            None => if self.has_only_stubs() { "-" } else { "?" }.into(),
        };
        vec![
            (&self.target).into(),
            (&self.template).into(),
            self.kernels.into(),
            or_unknown(self.code_bytes).into(),
            waves.into(),
            or_unknown(self.max_vgprs).into(),
            or_unknown(self.kernels_with_spills).into(),
            self.kernels_with_scratch.into(),
        ]
    }

    fn csv_row(&self) -> Vec<u8> {
        fn cell(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let figures = [
            self.kernels.to_string(),
            self.stubs.to_string(),
            cell(self.code_bytes),
            cell(self.min_waves_per_simd),
            cell(self.max_waves_per_simd),
            cell(self.max_vgprs),
            cell(self.kernels_with_spills),
            self.kernels_with_scratch.to_string(),
            cell(self.measured_time_ns),
        ];
        let mut row = Vec::new();
        for text in [&*self.template, &self.target] {
            csv::push_text(&mut row, text);
            row.push(b',');
        }
        row.extend((figures.join(",") + "\n").bytes());
        row
    }
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let key = arguments.order().unwrap_or(SortKey::Size);
    let mut groups: BTreeMap<(String, Arc<str>), Group> = BTreeMap::new();
    let add = |batch: &mut Vec<Group>, listed: Listed| {
        batch.push(Group::new(template_of(&listed.record.name), listed));
    };
    let summary = scan(arguments, console, add, |_, batch| {
        for group in batch {
            let identity = (group.template.clone(), group.target.clone());
            match groups.get_mut(&identity) {
                Some(known) => known.merge(group, key),
                None => drop(groups.insert(identity, group)),
            }
        }
        Ok(())
    })?;
    let mut groups: Vec<Group> = groups.into_values().collect();
    match key {
        SortKey::Name => {}
        SortKey::Size => groups.sort_by_key(|group| std::cmp::Reverse(group.code_bytes)),
        SortKey::Time => groups.sort_by_key(|group| std::cmp::Reverse(group.measured_time_ns)),
        _ => groups.sort_by(|a, b| key.compare_listed(&a.most_notable, &b.most_notable)),
    }
    let is_short = arguments.format == Format::Text && !arguments.all;
    let limit = arguments.top.unwrap_or(if is_short { MAX_ROWS } else { usize::MAX });
    let mut listed = groups.iter().take(limit);
    match arguments.format {
        Format::Text if summary.kernels_selected == 0 => Ok(()),
        Format::Text => print_table(console, &groups, limit),
        Format::Json => {
            let mut list = json::List::open(&mut console.out, "groups")?;
            listed.try_for_each(|group| list.push(&mut console.out, group))?;
            list.close(&mut console.out, &summary)
        }
        Format::Csv | Format::Baseline => {
            writeln!(console.out, "{CSV_HEADER}")?;
            listed.try_for_each(|group| console.out.write_all(&group.csv_row()))
        }
    }
}

fn print_table(console: &mut Console<'_>, groups: &[Group], limit: usize) -> io::Result<()> {
    let mut header = vec![
        ("TARGET", Align::Left),
        ("TEMPLATE", Align::Flexible),
        ("KERNELS", Align::Right),
        ("CODE", Align::Right),
        ("WAVES", Align::Right),
        ("VGPRS", Align::Right),
        ("SPILL", Align::Right),
        ("SCRATCH", Align::Right),
    ];
    let (shown, rest) = groups.split_at(limit.min(groups.len()));
    let mut rows: Vec<_> = shown.iter().map(Group::cells).collect();
    let shows_time = groups.iter().any(|group| group.measured_time_ns.is_some());
    if shows_time {
        header.push(("TIME", Align::Right));
        for (row, group) in rows.iter_mut().zip(shown) {
            row.push(group.measured_time_ns.map_or("-".into(), duration).into());
        }
    }
    let kernels = |groups: &[Group]| groups.iter().map(|group| group.kernels).sum::<usize>();
    if !rest.is_empty() {
        let code_bytes: Option<u64> = rest.iter().map(|group| group.code_bytes).sum();
        rows.push(vec![
            Cell::default(),
            format!("{} (--all)", plural(rest.len(), "other row")).into(),
            kernels(rest).into(),
            or_unknown(code_bytes).into(),
        ]);
    }
    Table::print(console, &header, &rows)?;
    console.blank_line()?;
    console.paragraph(
        2,
        "CODE is the bytes of all instances, VGPRS the most of any, and WAVES the range per SIMD at the \
         assumed launch. SPILL and SCRATCH count kernels.",
    )?;
    let total = plural(kernels(groups), "kernel");
    let kind = match shows_time {
        true => "TIME is measured, the rest computed",
        false => "Computed, not measured",
    };
    console.paragraph(2, &format!("{total}. -k lists a template's instances. {kind}."))
}

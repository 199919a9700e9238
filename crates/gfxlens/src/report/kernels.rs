//! The table of kernels, and the part of each one's page that needs no code.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::hash::BuildHasher;
use std::io;

use foldhash::HashMap;
use serde::Serialize;

use super::changes::Changes;
use super::code::Code;
use super::curves::Curves;
use super::findings::{Findings, Tally};
use super::html::packed;
use crate::functions::{Walk, analyse_each, tasks};
use crate::name::{demangle, plain_style};
use crate::scan::{Identity, ModuleScan, scan_modules};
use crate::words::Facts;
use crate::words::kernel::{self as words, NEAR_REGISTERS, is_within, scratch_bytes, spills};
use crate::words::label::{bare_name, id, label};
use crate::words::occupancy::assumed_launch;
use crate::words::text::{elide, printable};
use crate::{Input, KernelRecord, ScanOptions, ScanSummary};

/// With this many, the page has about 15 MB and still sorts at once.
const MAX_ROWS: usize = 30_000;
/// Pages are packed in groups, since neighbours have most of their text in common.
const PAGES_IN_A_PACK: usize = 256;
pub(super) const LABEL_COLUMNS: usize = 100;
const SEARCHED_COLUMNS: usize = 600;
const NAME_COLUMNS: usize = 2000;

/// Stands for a kernel in a map. 64 bits tell a million apart, and their names would fill the memory.
pub(super) fn key(identity: Identity<'_>) -> u64 {
    foldhash::quality::FixedState::default().hash_one(identity)
}

/// Of all kernels, listed or not.
#[derive(Clone, Default, Serialize)]
pub(super) struct Counts {
    pub kernels: usize,
    pub stubs: usize,
    pub with_code: usize,
    spilling: usize,
    near_a_step: usize,
    near_registers: u32,
    cannot_launch: usize,
    with_findings: usize,
}

pub(super) struct Kernels {
    /// Those most in need first.
    listed: Vec<KernelRecord>,
    rows: HashMap<u64, usize>,
    counts: Counts,
}

#[derive(Serialize)]
pub(super) struct Table {
    pub counts: Counts,
    /// The texts that rows refer to by their place here.
    texts: Vec<String>,
    pub rows: Vec<Row>,
    launch: Option<String>,
    pages_in_a_pack: usize,
    /// Packed lists of [`Page`].
    pages: Vec<String>,
    /// By row.
    codes: std::collections::BTreeMap<usize, Code>,
}

/// As lists, since the names would be most of the file. `table.js` gives them back.
#[derive(Serialize)]
pub(super) struct Row([usize; 9], [Option<u32>; 11], Option<f64>);

#[derive(Serialize)]
struct Page {
    name: String,
    mangled: String,
    facts: Facts,
    curves: Option<Curves>,
}

impl Page {
    fn new(kernel: &KernelRecord) -> Self {
        let bounded = |name: &str| elide(&printable(name), NAME_COLUMNS / 2, NAME_COLUMNS).into();
        let mut facts = words::facts(kernel);
        facts.iter_mut().for_each(|(_, text)| *text = printable(text).into());
        Self {
            name: bounded(&demangle(&kernel.name, plain_style())),
            mangled: bounded(&kernel.name),
            facts,
            curves: Curves::new(kernel),
        }
    }
}

impl Kernels {
    pub fn gather(
        inputs: &[Input],
        options: &ScanOptions,
        findings: &Findings,
        changes: Option<&Changes>,
    ) -> Self {
        let need = |kernel: &KernelRecord| {
            let (key, (vgpr_spills, sgpr_spills)) = (key(kernel.identity()), spills(kernel));
            let share = kernel.waves_per_simd.zip(kernel.max_waves_per_simd);
            let permille = share.map_or(1000, |(waves, slots)| (1000.0 * waves) as u32 / slots);
            (
                changes.and_then(|changes| changes.regression(key)).unwrap_or(usize::MAX),
                findings.of(key).errors == 0,
                kernel.stub,
                kernel.workgroups_per_unit != Some(0),
                Reverse(vgpr_spills),
                permille,
                Reverse(sgpr_spills),
            )
        };
        let settle = |listed: &mut Vec<KernelRecord>| {
            listed.sort_by_cached_key(need);
            listed.truncate(MAX_ROWS);
        };
        let mut counts = Counts { near_registers: NEAR_REGISTERS, ..Counts::default() };
        let mut listed = Vec::new();
        let read = |module: &mut ModuleScan<'_>, kernels: Vec<_>| match kernels.is_empty() {
            // A bare run of instructions has no descriptor, but has code to show.
            true => {
                analyse_each(module, kernels, Walk::Kernels, |visit| {
                    KernelRecord::clone(visit.record)
                })
                .kernels
            }
            false => module.records(kernels).collect(),
        };
        let mut add = |kernel: KernelRecord| {
            counts.kernels += 1;
            counts.stubs += usize::from(kernel.stub);
            counts.spilling += usize::from(spills(&kernel) != (0, 0));
            counts.near_a_step += usize::from(is_within(&kernel, NEAR_REGISTERS));
            counts.cannot_launch += usize::from(kernel.workgroups_per_unit == Some(0));
            counts.with_findings +=
                usize::from(findings.of(key(kernel.identity())) != Tally::default());
            listed.push(kernel);
            if listed.len() > 2 * MAX_ROWS {
                settle(&mut listed);
            }
        };
        let Ok(()) = scan_modules(inputs, options, &mut ScanSummary::default(), read, |kernels| {
            kernels.into_iter().for_each(&mut add);
            Ok::<(), Infallible>(())
        });
        settle(&mut listed);
        let rows = listed.iter().map(|kernel| key(kernel.identity())).zip(0..).collect();
        Self { listed, rows, counts }
    }

    pub fn listed(&self) -> impl Iterator<Item = &KernelRecord> {
        self.listed.iter()
    }

    pub fn row(&self, key: u64) -> Option<usize> {
        self.rows.get(&key).copied()
    }

    pub fn table(
        &self,
        findings: &Findings,
        codes: &HashMap<u64, Code>,
        threads: usize,
    ) -> io::Result<Table> {
        let mut places: HashMap<String, usize> = HashMap::default();
        let mut labels: HashMap<_, [String; 2]> = HashMap::default();
        let mut row = |kernel| {
            let kernel: &KernelRecord = kernel;
            let [name, searched] =
                labels.entry((&kernel.name, &kernel.triton_hash)).or_insert_with(|| {
                    let searched =
                        elide(&bare_name(kernel), SEARCHED_COLUMNS / 2, SEARCHED_COLUMNS).into();
                    [label(kernel, LABEL_COLUMNS, false), searched]
                });
            let texts = [
                kernel.target.to_string(),
                name.clone(),
                searched.clone(),
                kernel.triton_tiles.clone().unwrap_or_default(),
                id(kernel),
                kernel.origin(),
                kernel.limited_by.map_or("?".into(), words::limit),
                words::vgprs(kernel),
                words::next_step(kernel),
            ];
            let found = findings.of(key(kernel.identity()));
            let counts = [
                Some(kernel.workgroup_size),
                kernel.max_waves_per_simd,
                kernel.vgprs_requested.map(|_| kernel.used().vgprs).or(kernel.vgprs),
                kernel.total_lds_bytes().or(kernel.lds_bytes),
                kernel.vgpr_spills,
                kernel.sgpr_spills,
                scratch_bytes(kernel),
                kernel.registers_to_next_step(),
                Some(found.errors),
                Some(found.others),
                Some(kernel.stub.into()),
            ];
            let place = |text: String| {
                let next = places.len();
                *places.entry(printable(&text).into()).or_insert(next)
            };
            Row(texts.map(place), counts, kernel.waves_per_simd)
        };
        let rows = self.listed.iter().map(&mut row).collect();
        let mut texts: Vec<(String, usize)> = places.into_iter().collect();
        texts.sort_unstable_by_key(|text| text.1);

        let pack =
            |kernels: &[KernelRecord]| packed(&kernels.iter().map(Page::new).collect::<Vec<_>>());
        let codes: std::collections::BTreeMap<usize, Code> =
            codes.iter().filter_map(|(&key, code)| Some((self.row(key)?, code.clone()))).collect();
        let with_code = codes.values().filter(|code| matches!(code, Code::Held { .. })).count();
        Ok(Table {
            counts: Counts { with_code, ..self.counts.clone() },
            texts: texts.into_iter().map(|text| text.0).collect(),
            rows,
            launch: assumed_launch(self.listed.iter()),
            pages_in_a_pack: PAGES_IN_A_PACK,
            pages: tasks::map(
                threads,
                &Vec::from_iter(self.listed.chunks(PAGES_IN_A_PACK)),
                |kernels| pack(kernels),
            )
            .into_iter()
            .collect::<io::Result<_>>()?,
            codes,
        })
    }
}

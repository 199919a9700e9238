//! The table of kernels, and the part of each one's page that needs no code.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::code::Code;
use super::curves::Curves;
use super::findings::Tally;
use super::html::{as_list, packed};
use super::ranking::Rank;
use crate::functions::tasks;
use crate::name::{demangle, plain_style};
use crate::scan::{Identity, KernelRecord, SizeSource};
use crate::words::Facts;
use crate::words::kernel::{
    self as words, LOWERED_BY_TRITON_LDS, NEAR_REGISTERS, is_lowered_by_triton_lds, is_within,
    scratch_bytes, spills,
};
use crate::words::label::{bare_name, id, label_from};
use crate::words::launches::time_cell;
use crate::words::occupancy::assumed_launch;
use crate::words::text::{elide, printable};
use crate::words::variants::Variants;

/// With this many, the page has about 15 MB and still sorts at once.
pub(super) const MAX_ROWS: usize = 30_000;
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

pub(super) struct Listed {
    pub record: Arc<KernelRecord>,
    pub tally: Tally,
}

#[derive(Default)]
pub(super) struct Kernels {
    listed: BTreeMap<Rank, Listed>,
    counts: Counts,
}

/// The row of each listed kernel by its [`key`], for the findings and changes that link to it.
pub(super) struct Rows(HashMap<u64, usize>);

impl Rows {
    pub fn get(&self, key: u64) -> Option<usize> {
        self.0.get(&key).copied()
    }
}

#[derive(Serialize)]
pub(super) struct Table {
    pub counts: Counts,
    /// The texts that rows refer to by their place here.
    texts: Vec<String>,
    pub rows: Vec<Row>,
    /// What stands below the table.
    notes: Vec<String>,
    pages_in_a_pack: usize,
    /// Packed lists of [`Page`].
    pages: Vec<String>,
    /// By row.
    codes: BTreeMap<usize, Code>,
}

as_list! {
    /// `table.js` has the names of the fields again.
    pub(super) struct Row {
        texts: RowTexts,
        counts: RowCounts,
        waves_per_simd: Option<f64>,
    }
}

as_list! {
    /// Each is a place in [`Table::texts`].
    struct RowTexts {
        target: usize,
        label: usize,
        searched_name: usize,
        tiles: usize,
        id: usize,
        origin: usize,
        limit: usize,
        vgprs: usize,
        next_step: usize,
        measured_time: usize,
    }
}

as_list! {
    struct RowCounts {
        workgroup_size: u32,
        max_waves_per_simd: Option<u32>,
        vgprs: Option<u32>,
        lds_bytes: Option<u32>,
        vgpr_spills: Option<u32>,
        sgpr_spills: Option<u32>,
        scratch_bytes: Option<u32>,
        registers_to_next_step: Option<u32>,
        errors: u32,
        other_findings: u32,
        /// 1 for a stub.
        stub: u32,
        measured_time_share: Option<f64>,
        /// 1 if the size is the largest that fits.
        is_fitting: u32,
/// 1 if Triton's dynamic LDS lowers the waves.
 is_lowered: u32,
    }
}

#[derive(Serialize)]
struct Page<'a> {
    name: &'a str,
    mangled: &'a str,
    /// The arguments with which a command finds the kernel, quoted for a shell.
    selection: String,
    facts: Facts,
    curves: Option<Curves>,
}

/// The spellings of a name. A library repeats each name for every target, and demangling is slow.
struct Names {
    label: String,
    searched: String,
    whole: String,
    mangled: String,
}

impl Names {
    fn new(kernel: &KernelRecord, variants: &Variants) -> Self {
        let bounded = |name: &str| elide(&printable(name), NAME_COLUMNS / 2, NAME_COLUMNS).into();
        let bare = bare_name(kernel);
        Self {
            label: match kernel.triton_hash {
                Some(_) => variants.label(kernel, LABEL_COLUMNS, false),
                None => label_from(&bare, &kernel.name, None, LABEL_COLUMNS, false),
            },
            searched: elide(&bare, SEARCHED_COLUMNS / 2, SEARCHED_COLUMNS).into(),
            whole: bounded(&demangle(&kernel.name, plain_style())),
            mangled: bounded(&kernel.name),
        }
    }
}

impl<'a> Page<'a> {
    fn new(kernel: &KernelRecord, names: &'a Names) -> Self {
        let mut facts = words::facts(kernel);
        for (_, text) in &mut facts {
            if let Cow::Owned(spelled_out) = printable(text) {
                *text = spelled_out;
            }
        }
        Self {
            name: &names.whole,
            mangled: &names.mangled,
            selection: selection(kernel),
            facts,
            curves: Curves::new(kernel),
        }
    }
}

fn selection(kernel: &KernelRecord) -> String {
    let id = id(kernel);
    let mut arguments = vec!["-k", &id];
    arguments.extend(kernel.modelled_gpu.iter().flat_map(|gpu| ["--gpu", gpu.name()]));
    arguments.extend((kernel.file.starts_with('-')).then_some("--"));
    arguments.push(&kernel.file);
    // Only a NUL cannot be quoted, and no path has one.
    printable(&shlex::try_join(arguments).unwrap_or_default()).into()
}

/// Gives each distinct text a number.
#[derive(Default)]
struct Texts(HashMap<String, usize>);

impl Texts {
    fn place(&mut self, text: &str) -> usize {
        let (text, next) = (printable(text), self.0.len());
        self.0.get(&*text).copied().unwrap_or_else(|| {
            self.0.insert(text.into(), next);
            next
        })
    }

    fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(text, place)| list[place] = text);
        list
    }
}

impl Row {
    fn new(Listed { record: kernel, tally }: &Listed, names: &Names, texts: &mut Texts) -> Self {
        Self {
            texts: RowTexts {
                target: texts.place(&kernel.target),
                label: texts.place(&names.label),
                searched_name: texts.place(&names.searched),
                tiles: texts.place(kernel.triton_tiles.as_deref().unwrap_or_default()),
                id: texts.place(&id(kernel)),
                origin: texts.place(&kernel.origin()),
                limit: texts.place(&kernel.limited_by.map_or("?".into(), words::limit)),
                vgprs: texts.place(&words::vgprs(kernel)),
                next_step: texts.place(&words::next_step(kernel)),
                measured_time: texts.place(&time_cell(kernel).unwrap_or_default()),
            },
            counts: RowCounts {
                workgroup_size: kernel.workgroup_size,
                max_waves_per_simd: kernel.max_waves_per_simd,
                vgprs: kernel.vgprs_requested.map(|_| kernel.used().vgprs).or(kernel.vgprs),
                lds_bytes: kernel.total_lds_bytes().or(kernel.lds_bytes),
                vgpr_spills: kernel.vgpr_spills,
                sgpr_spills: kernel.sgpr_spills,
                scratch_bytes: scratch_bytes(kernel),
                registers_to_next_step: kernel.registers_to_next_step(),
                errors: tally.errors,
                other_findings: tally.others,
                stub: kernel.stub.into(),
                measured_time_share: kernel.measured_time_share,
                is_fitting: (kernel.workgroup_size_source == SizeSource::Fitting).into(),
                is_lowered: is_lowered_by_triton_lds(kernel).into(),
            },
            waves_per_simd: kernel.waves_per_simd,
        }
    }
}

impl Kernels {
    pub fn add(&mut self, rank: Rank, listed: Listed) {
        let (counts, kernel) = (&mut self.counts, &*listed.record);
        counts.kernels += 1;
        counts.stubs += usize::from(kernel.stub);
        counts.spilling += usize::from(spills(kernel) != (0, 0));
        counts.near_a_step += usize::from(is_within(kernel, NEAR_REGISTERS));
        counts.cannot_launch += usize::from(kernel.workgroups_per_unit == Some(0));
        counts.with_findings += usize::from(listed.tally != Tally::default());
        self.listed.insert(rank, listed);
        if self.listed.len() > MAX_ROWS {
            self.listed.pop_last();
        }
    }

    /// Lists these, which were all added, in place of the last of the others.
    pub fn make_room_for(&mut self, wanted: impl Iterator<Item = (Rank, Listed)>) {
        let mut wanted = BTreeMap::from_iter(wanted);
        self.listed.retain(|rank, _| !wanted.contains_key(rank));
        while self.listed.len() + wanted.len() > MAX_ROWS && self.listed.pop_last().is_some() {}
        self.listed.append(&mut wanted);
    }

    pub fn add_findings(&mut self, rank: Rank, more: Tally) {
        let Some(Listed { tally, .. }) = self.listed.get_mut(&rank) else { return };
        let none = Tally::default();
        self.counts.with_findings += usize::from(*tally == none && more != none);
        *tally = Tally { errors: tally.errors + more.errors, others: tally.others + more.others };
    }

    /// In the order of the rows.
    pub fn records(&self) -> impl Iterator<Item = &KernelRecord> + Clone {
        self.listed.values().map(|listed| &*listed.record)
    }

    pub fn rows(&self) -> Rows {
        Rows(self.records().map(|kernel| key(kernel.identity())).zip(0..).collect())
    }

    pub fn table(&self, mut codes: BTreeMap<Rank, Code>, threads: usize) -> io::Result<Table> {
        let listed: Vec<&Listed> = self.listed.values().collect();
        let (mut places, mut distinct) = (HashMap::default(), Vec::new());
        let mut place_of = |kernel| {
            let kernel: &KernelRecord = kernel;
            *places.entry((&kernel.name, &kernel.triton_hash)).or_insert_with(|| {
                distinct.push(kernel);
                distinct.len() - 1
            })
        };
        let named: Vec<_> = listed.iter().map(|&each| (each, place_of(&each.record))).collect();
        let variants = Variants::of(distinct.iter().copied());
        let names = tasks::map(threads, &distinct, |kernel| Names::new(kernel, &variants));

        let pages = tasks::map(threads, &Vec::from_iter(named.chunks(PAGES_IN_A_PACK)), |pack| {
            packed(&Vec::from_iter(
                pack.iter().map(|&(each, at)| Page::new(&each.record, &names[at])),
            ))
        });
        let mut texts = Texts::default();
        let rows = named.iter().map(|&(each, at)| Row::new(each, &names[at], &mut texts)).collect();
        let ranks = self.listed.keys().enumerate();
        let codes: BTreeMap<_, _> =
            ranks.filter_map(|(row, rank)| Some((row, codes.remove(rank)?))).collect();
        let with_code = codes.values().filter(|code| matches!(code, Code::Held { .. })).count();
        Ok(Table {
            counts: Counts { with_code, near_registers: NEAR_REGISTERS, ..self.counts.clone() },
            texts: texts.into_list(),
            rows,
            notes: (self
                .records()
                .any(is_lowered_by_triton_lds)
                .then(|| LOWERED_BY_TRITON_LDS.into())
                .into_iter())
            .chain(assumed_launch(self.records()))
            .collect(),
            pages_in_a_pack: PAGES_IN_A_PACK,
            pages: pages.into_iter().collect::<io::Result<_>>()?,
            codes,
        })
    }
}

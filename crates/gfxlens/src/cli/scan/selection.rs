//! Which kernels are listed, and in what order.

use std::cmp::{Ordering, Reverse};

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::KernelRecord;
pub(super) use crate::words::kernel::{is_within, scratch_bytes, spills};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Filters (a kernel must pass all that are given)")]
pub(super) struct Filters {
    /// Only kernels that spill VGPRs or SGPRs
    #[arg(long)]
    pub spills: bool,
    /// Only kernels that use scratch memory
    #[arg(long)]
    scratch: bool,
    /// Only kernels that gain waves by freeing at most N registers
    #[arg(long, value_name = "N")]
    within: Option<u32>,
    /// Only kernels with at most N waves per SIMD; 0 finds those that cannot launch
    #[arg(long, value_name = "N", value_parser = parse_waves)]
    max_waves: Option<f64>,
    /// Only kernels with one of these limiters
    #[arg(long, value_name = "LIMITER", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = ["slots".into(), PossibleValue::new("vgprs").alias("vgpr"), PossibleValue::new("sgprs").alias("sgpr"), "lds".into(), "barriers".into(), "requested".into()])]
    limited_by: Vec<String>,
}

fn parse_waves(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&waves| waves >= 0.0).ok_or("expected a number such as 2 or 1.5")
}

impl Filters {
    pub fn accept(&self, record: &KernelRecord) -> bool {
        let mut limiters = record.limited_by.unwrap_or_default().iter();
        (!self.spills || spills(record) != (0, 0))
            && (!self.scratch || uses_scratch(record))
            && self.within.is_none_or(|most| is_within(record, most))
            && self
                .max_waves
                .is_none_or(|most| record.waves_per_simd.is_some_and(|waves| waves <= most))
            && (self.limited_by.is_empty()
                || limiters.any(|l| {
                    self.limited_by.iter().any(|name| l.name().starts_with(&name.to_lowercase()))
                }))
    }
}

pub(super) fn uses_scratch(record: &KernelRecord) -> bool {
    scratch_bytes(record) > Some(0) || record.dynamic_stack == Some(true)
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum SortKey {
    /// Lowest share of the wave slots
    Waves,
    /// Fewest registers from the next step
    Step,
    /// Largest relative gain from the next step
    Gain,
    /// Most spills
    Spills,
    /// Most scratch
    Scratch,
    /// Most VGPRs
    Vgprs,
    /// Most SGPRs
    Sgprs,
    /// Most LDS
    Lds,
    /// Most bytes of code
    Size,
    /// Mangled name
    Name,
    /// Most measured time, which is the default with --launches
    Time,
}

impl SortKey {
    /// What is unknown comes last.
    pub fn compare(self, a: &KernelRecord, b: &KernelRecord) -> Ordering {
        fn by<K: PartialOrd>(
            pair: [&KernelRecord; 2],
            key: impl Fn(&KernelRecord) -> K,
        ) -> Ordering {
            key(pair[1]).partial_cmp(&key(pair[0])).unwrap_or(Ordering::Equal)
        }
        let gain = |r: &KernelRecord| Some(r.next_waves_per_simd? / r.waves_per_simd?);
        let nearness = |r: &KernelRecord| r.registers_to_next_step().map(Reverse);
        match self {
            Self::Waves => {
                by([a, b], |r| Some(-r.waves_per_simd? / f64::from(r.max_waves_per_simd?)))
            }
            Self::Step => by([a, b], |r| (nearness(r), gain(r))),
            Self::Gain => by([a, b], |r| (gain(r), nearness(r))),
            Self::Spills => by([a, b], spills),
            Self::Scratch => by([a, b], scratch_bytes),
            Self::Vgprs => by([a, b], KernelRecord::known_vgprs),
            Self::Sgprs => by([a, b], |r| r.sgprs.or(r.sgprs_requested)),
            Self::Lds => by([a, b], |r| r.requested().lds_bytes),
            Self::Size => by([a, b], |r| r.symbol_bytes),
            Self::Time => by([a, b], |r| r.measured_time_ns),
            Self::Name => a.name.cmp(&b.name),
        }
    }

    /// Like [`Self::compare`], but it knows the size of code whose symbol states none.
    pub fn compare_listed(self, a: &Listed, b: &Listed) -> Ordering {
        match self {
            Self::Size => b.code_bytes.cmp(&a.code_bytes),
            _ => self.compare(&a.record, &b.record),
        }
    }
}

/// A kernel with the size of its code, which is printed only where it decides the order.
#[derive(Serialize)]
pub(super) struct Listed {
    #[serde(flatten)]
    pub record: KernelRecord,
    /// `None` in a listing.
    pub code_bytes: Option<u64>,
}

/// The first records in an order. Ties keep the order of the input.
pub(super) struct Ranking {
    key: Option<SortKey>,
    limit: usize,
    records: Vec<Listed>,
}

impl Ranking {
    pub fn new(key: Option<SortKey>, limit: Option<usize>) -> Self {
        Self { key, limit: limit.unwrap_or(usize::MAX), records: Vec::new() }
    }

    pub fn offer(&mut self, listed: Listed) {
        self.records.push(listed);
        if self.records.len() / 2 > self.limit {
            self.settle();
        }
    }

    pub fn into_sorted(mut self) -> Vec<Listed> {
        self.settle();
        self.records
    }

    fn settle(&mut self) {
        if let Some(key) = self.key {
            self.records.sort_by(|a, b| key.compare_listed(a, b));
        }
        self.records.truncate(self.limit);
    }
}

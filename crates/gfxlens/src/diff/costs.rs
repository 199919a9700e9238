//! The costly idioms and the bank conflicts of a kernel, and which of them are new.
//!
//! Both count in loops or, in a kernel without any, everywhere.

use std::collections::BTreeMap;

use gfxlens_isa::{Function, InstId};
use gfxlens_target::Gpu;
use serde::{Deserialize, Serialize};

use super::record::{NewConflict, NewIdiom};
use crate::functions;
use crate::memory::AccessRecord;
use crate::scan::KernelRecord;
use crate::sources::{Location, Sources};

/// An idiom that the hot loop had is new if the same work has this many times as much of it. Peeling and
/// sharing between unrolled iterations change less.
const MORE_IDIOMS: f64 = 1.5;
/// The same for the cycles of the accesses to LDS.
const MORE_LDS_CYCLES: f64 = 1.25;

/// The instances of one idiom: all, and those in the hot loop. A baseline has no place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Instances(u32, u32, #[serde(skip)] Location);

/// By the names of the idioms.
pub(super) type Idioms = BTreeMap<String, Instances>;

/// `hot` is sorted. The place is that of the first instance in it, or else of the first.
pub(super) fn idioms(
    function: &Function,
    kernel: &KernelRecord,
    gpu: &Gpu,
    hot: &[InstId],
    sources: &Sources<'_>,
) -> Idioms {
    let mut all = Idioms::new();
    for found in
        functions::idioms(function, kernel, gpu, functions::language(kernel, sources), sources)
            .found
    {
        let Instances(count, in_hot_loop, location) =
            all.entry(found.idiom.name().into()).or_default();
        let is_hot = hot.binary_search(&found.anchor).is_ok();
        if *count == 0 || (is_hot && *in_hot_loop == 0) {
            *location = sources.location(found.anchor, sources.frame(found.anchor));
        }
        (*count, *in_hot_loop) = (*count + 1, *in_hot_loop + u32::from(is_hot));
    }
    all
}

/// `work_ratio` is that of the hot loops.
pub(super) fn new_idioms(
    old: Option<&Idioms>,
    new: Option<&Idioms>,
    work_ratio: Option<f64>,
) -> Vec<NewIdiom> {
    let judge = |(kind, Instances(count, hot, location)): (&String, &Instances)| {
        let (old_count, old_hot) =
            old.and_then(|all| all.get(kind)).map_or((0, 0), |old| (old.0, old.1));
        let has_grown = |ratio: f64| {
            *hot > old_hot && f64::from(*hot) > MORE_IDIOMS * ratio * f64::from(old_hot)
        };
        (old_count == 0 || (*count > old_count && work_ratio.is_some_and(has_grown))).then(|| {
            NewIdiom {
                kind: kind.clone(),
                location: location.clone(),
                old_instances: old_count,
                new_instances: *count,
            }
        })
    };
    new.into_iter().flatten().filter_map(judge).collect()
}

/// The ways of the worst conflict, and the cycles of all accesses as a percentage of those without conflicts.
/// A baseline has no place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Conflicts(u32, u32, #[serde(skip)] Location);

/// Those of the reads and of the writes, if there are any; and whether some accesses are not known.
pub(super) fn conflicts(
    function: &Function,
    accesses: &[AccessRecord],
) -> ([Option<Conflicts>; 2], bool) {
    let counts = |each: &&AccessRecord| {
        each.space == "lds" && !each.is_copy && (each.in_loop || function.loops.is_empty())
    };
    let known = |each: &AccessRecord| {
        let found = each
            .conflicts
            .as_ref()
            .filter(|found| each.depends_on.is_empty() && found.evidence != "disputed")?;
        Some((found.ways, found.cycles, found.extra_cycles))
    };
    let sum_up = |is_read: bool| {
        let all =
            accesses.iter().filter(counts).filter(|each| (each.direction == "read") == is_read);
        let all: Vec<_> = all.filter_map(|each| Some((known(each)?, &each.location))).collect();
        let (cycles, extra) =
            all.iter().fold((0, 0), |sum, ((_, cycles, extra), _)| (sum.0 + cycles, sum.1 + extra));
        let &((ways, ..), location) =
            all.iter().rev().max_by_key(|each| each.0.0).filter(|_| extra > 0)?;
        Some(Conflicts(
            ways,
            (100 * cycles / cycles.saturating_sub(extra).max(1)) as u32,
            location.clone(),
        ))
    };
    ([true, false].map(sum_up), accesses.iter().filter(counts).any(|each| known(each).is_none()))
}

/// `direction` is `read` or `write`.
pub(super) fn new_conflict(
    direction: &'static str,
    old: Option<&Conflicts>,
    new: Option<&Conflicts>,
) -> Option<NewConflict> {
    let Conflicts(new_ways, new_cycles_percent, location) = new?.clone();
    let (old_ways, old_cycles_percent) = old.map_or((1, 100), |old| (old.0, old.1));
    // One access with more ways may stand for many that had fewer.
    let is_worse = (new_ways > old_ways && new_cycles_percent >= old_cycles_percent)
        || f64::from(new_cycles_percent) > MORE_LDS_CYCLES * f64::from(old_cycles_percent);
    is_worse.then_some(NewConflict {
        direction,
        location,
        old_ways,
        new_ways,
        old_cycles_percent,
        new_cycles_percent,
    })
}

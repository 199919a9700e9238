//! Advice from the timeline of the busiest loops, as far as a change of the source can follow it.

use gfxlens_analysis::timeline::{Path, paths};
use gfxlens_idioms::Language;

use super::entry::{Subject, percent, share, uncapitalised};
use super::kind::Topic;
use super::occupancy::FEW_WAVES_PER_SIMD;
use super::{AdviceRecord, Basis};
use crate::memory::LazySurvey;
use crate::timeline::{
    self, AdviceKind, Cache, ExecutionUnit, KernelLoops, LoopRecord, TimelineOptions,
};

/// The loops that are modelled: at most this many, with at least this importance.
const MAX_LOOPS: usize = 2;
const MIN_IMPORTANCE: f64 = 0.5;

/// Stalls below this share of an iteration are left to `timeline`.
const MIN_SHARE: f64 = 0.1;

/// A loop without matrix instructions that is shorter than this only streams, and waits as it must.
const MIN_INSTRUCTIONS: usize = 100;

/// Removing one stall often uncovers the next, so this part of it counts. Assumed.
const WEIGHT_OF_STALLS: f64 = 0.5;

pub(super) const EXPLANATION: &str = "It comes from the timing model of the kernel's busiest loops, and is \
    said from a tenth of an iteration on. Removing one cause can uncover another, so the cycles are no \
    promise. The cure depends on the loop: `gfxlens timeline --annotate` shows each instruction's stalls.";

pub(super) struct Stall {
    kind: AdviceKind,
    pub name: &'static str,
    pub summary: &'static str,
}

#[rustfmt::skip]
pub(super) const STALLS: [Stall; 7] = {
    const fn row(kind: AdviceKind, name: &'static str, summary: &'static str) -> Stall {
        Stall { kind, name, summary }
    }
    use AdviceKind::*;
    [
        row(MemoryLatency, "memory-latency", "too little work stands between a load and its use"),
        row(DrainedPrefetch, "drained-prefetch", "a wait also drains a load that is needed only later"),
        row(FullQueue, "full-queue", "memory instructions come faster than their queue drains"),
        row(LimitingUnit, "limiting-unit", "the scalar unit, LDS or global memory has no time to spare"),
        row(AgprCopies, "agpr-copies", "the loop copies values between AGPRs and VGPRs"),
        row(PackedF32, "packed-f32", "packed f32 instructions wait for the matrix unit"),
        row(WgpMode, "wgp-mode", "LDS limits the loop, and would less so in CU mode"),
    ]
};

/// Whether the words of `timeline` are something that the author of this loop can do.
fn has_cure(kind: AdviceKind, modelled: &LoopRecord, subject: &Subject<'_>) -> bool {
    let has_matrix = modelled.matrix_instructions > 0;
    let has_few_waves =
        subject.record.waves_per_simd.is_some_and(|waves| waves <= FEW_WAVES_PER_SIMD);
    (has_matrix || modelled.instructions >= MIN_INSTRUCTIONS)
        && match kind {
            AdviceKind::PackedF32 | AdviceKind::WgpMode => subject.language == Language::Hip,
            AdviceKind::FullQueue => has_matrix,
            // Where conflicts are the cause, they have their own entry and another cure.
            AdviceKind::LimitingUnit if modelled.limiting_unit == Some(ExecutionUnit::Lds) => {
                !modelled.has_costly_conflicts()
            }
            AdviceKind::MemoryLatency => has_matrix || has_few_waves,
            _ => true,
        }
}

/// `code` and `survey` are of the same function as `subject`.
pub(super) fn advise(
    subject: &Subject<'_>,
    code: timeline::Subject<'_>,
    survey: &LazySurvey<'_>,
    cache: &Cache,
) -> Vec<AdviceRecord> {
    let (function, scope) = (subject.function, subject.scope);
    let weighed = |path: Path| {
        let header = &function.blocks[*path.blocks.first()?];
        let in_loop = scope.loop_of(header.instructions.start);
        let importance = scope.importance(in_loop);
        let is_wanted =
            in_loop.is_some() && in_loop == header.innermost_loop && importance >= MIN_IMPORTANCE;
        is_wanted.then_some((path, importance))
    };
    let mut busiest: Vec<_> = paths(function).into_iter().filter_map(weighed).collect();
    busiest.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (paths, importances): (Vec<_>, Vec<_>) = busiest.into_iter().take(MAX_LOOPS).unzip();

    let (options, mut found) =
        (TimelineOptions::default(), KernelLoops::new(subject.record.clone()));
    if !paths.is_empty() {
        found.find_lds_conflicts(code.gpu, survey, &options);
    }
    // A loop that the model refuses has no advice; `timeline` says why.
    let _ = timeline::analyse_paths(code, &paths, &options, cache, &mut found);

    let mut records: Vec<AdviceRecord> = Vec::new();
    for ((modelled, path), importance) in found.loops.iter().zip(&paths).zip(importances) {
        let (Some(all), instructions) = (modelled.cycles, path.instructions(function)) else {
            continue;
        };
        let entry = |advice: &timeline::Advice| {
            let row = STALLS.iter().position(|stall| stall.kind == advice.kind)?;
            let (cycles, (message, cure)) = (advice.cycles?, advice.message.split_once(". ")?);
            let part = share(cycles as f64, all as f64);
            let has_cure = has_cure(advice.kind, modelled, subject);
            let is_there = |&&at: &&_| subject.is_at(at, &advice.location);
            let &at =
                instructions.iter().find(is_there).filter(|_| has_cure && part >= MIN_SHARE)?;
            Some(AdviceRecord {
                at_stake: format!(
                    "up to {cycles} of the loop's {all} modelled cycles ({})",
                    percent(part)
                ),
                cure: match subject.language {
                    Language::Hip => uncapitalised(cure).replace(" (num_stages in Triton)", ""),
                    Language::Triton => uncapitalised(cure),
                },
                basis: Basis::Modelled,
                cycles: Some(cycles),
                instructions: Some(advice.instructions),
                of_instructions: Some(scope.instructions(scope.loop_of(at))),
                weight: part * importance * WEIGHT_OF_STALLS,
                ..subject.entry(Topic::Stall(row), at, format!("in the loop, {message}"))
            })
        };
        let is_new = |new: &AdviceRecord| {
            !records.iter().any(|old| (old.kind, &old.cure) == (new.kind, &new.cure))
        };
        let new: Vec<_> = modelled.advice.iter().filter_map(entry).filter(is_new).collect();
        records.extend(new);
    }
    records
}

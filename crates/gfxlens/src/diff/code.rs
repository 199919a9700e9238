//! The code of the kernels that differ: their live peaks and hot loops and, for the first changes, the source
//! lines that hold the registers.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use foldhash::HashMap;

use super::DiffOptions;
use super::costs;
use super::facts::Facts;
use super::likeness::resources;
use super::loops::{self, Coded};
use super::record::{Cause, Change, CodeChange, LineChange};
use super::side::{Kind, Side};
use crate::functions::{Visit, Walk, analyse_each};
use crate::regs::{self, RegsOptions, RegsRecord};
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, scan_modules};

/// What became of the code of a pair.
#[derive(Default)]
pub(super) struct Comparison {
    pub code: Option<CodeChange>,
    /// The causes that could not be looked for, and why.
    pub unknown: Vec<(&'static [Cause], &'static str)>,
}

/// Reads the inputs of `side` again, and calls `analyse` for each of `kernels`. The results are in their order.
fn revisit<R: Send + 'static>(
    side: &Side,
    kernels: &[&KernelRecord],
    scan: &ScanOptions,
    analyse: impl Fn(&mut Visit<'_>) -> R + Sync,
) -> Vec<Option<R>> {
    let mut results: Vec<_> = kernels.iter().map(|_| None).collect();
    if kernels.is_empty() || side.kind != Kind::Code {
        return results;
    }
    let places: HashMap<_, usize> =
        kernels.iter().map(|kernel| kernel.identity()).zip(0..).collect();
    let only = kernels.iter().map(|kernel| (kernel.target.clone(), kernel.name.clone())).collect();
    let read = |module: &mut ModuleScan<'_>, kernels| {
        let visit =
            |visit: &mut Visit<'_>| Some((*places.get(&visit.record.identity())?, analyse(visit)));
        analyse_each(module, kernels, Walk::Kernels, visit).kernels
    };
    let scan = ScanOptions { only, ..scan.clone() };
    let Ok(()) = scan_modules(&side.inputs, &scan, &mut Default::default(), read, |found| {
        found.into_iter().flatten().for_each(|(at, result)| results[at] = Some(result));
        Ok::<(), Infallible>(())
    });
    results
}

/// Whether both have code, and that or their resources differ.
fn differs((old, was): Coded<'_>, (new, now): Coded<'_>) -> bool {
    let is_same = was.code_crc.is_some() && was.code_crc == now.code_crc;
    !old.stub && !new.stub && (!is_same || resources(old) != resources(new))
}

/// Fills in the facts of each of `pairs` that differs.
pub(super) fn analyse(sides: [&mut Side; 2], pairs: &[(usize, usize)], scan: &ScanOptions) {
    if sides.iter().any(|side| side.kind == Kind::SavedScan) {
        return;
    }
    let differing =
        pairs.iter().filter(|&&(old, new)| differs(sides[0].coded(old), sides[1].coded(new)));
    let indices: (Vec<_>, Vec<_>) = differing.copied().unzip();
    for (side, mut indices) in sides.into_iter().zip(<[_; 2]>::from(indices)) {
        indices.sort_unstable();
        indices.dedup();
        let kernels: Vec<_> = indices.iter().map(|&at| &side.kernels[at]).collect();
        for (at, facts) in indices.into_iter().zip(revisit(side, &kernels, scan, Facts::of)) {
            if let Some(facts) = facts {
                side.facts[at] = Facts { code_crc: side.facts[at].code_crc, ..facts };
            }
        }
    }
}

/// That of a pair, after [`analyse`].
pub(super) fn compare(sides: [&Side; 2], (old, new): (usize, usize)) -> Comparison {
    let (old, new) = (sides[0].coded(old), sides[1].coded(new));
    if !differs(old, new) {
        return Comparison::default();
    }
    let has = |kind| sides.iter().any(|side| side.kind == kind);
    let unknown = |why| Comparison { code: None, unknown: vec![(Cause::OF_CODE, why)] };
    if has(Kind::SavedScan) {
        return unknown("a saved scan has no code; `scan --format baseline` has what is needed");
    }
    let (was, now) = (old.1, new.1);
    let Some((old_figures, new_figures)) = was.figures().zip(now.figures()) else {
        return unknown("not all instructions are understood");
    };
    let percent = |ratio: f64| (100.0 * ratio).round() as u32;
    let work_ratio = loops::work_ratio(old, new);
    let mut code = CodeChange {
        old: old_figures,
        new: new_figures,
        loop_work_percent: work_ratio.map(percent),
        ..CodeChange::default()
    };
    let gpu = |(kernel, facts): Coded<'_>| {
        facts.modelled_on.clone().or(kernel.modelled_gpu.map(|gpu| gpu.name().into()))
    };
    if has(Kind::ForeignBaseline) {
        let why = "the baseline is from another version of gfxlens; save it again";
        return Comparison { code: Some(code), ..unknown(why) };
    }
    let mut unknown = compare_costs(was, now, work_ratio, &mut code);
    if was.loop_instructions.or(now.loop_instructions).is_some() {
        // Conflicts are part of the cycles where they are known.
        let is_one_sided = |one: &Facts, other: &Facts| {
            one.has_conflicts()
                && one.has_unknown_lds_accesses.is_none()
                && other.has_unknown_lds_accesses.is_some()
        };
        let time_ratio = if gpu(old) != gpu(new) {
            Err("the two sides were modelled on different GPUs")
        } else if is_one_sided(was, now) || is_one_sided(now, was) {
            Err("the bank conflicts of only one side are known")
        } else {
            loops::time_ratio(was, now, work_ratio)
        };
        (code.loop_time_percent, code.loop_not_compared) =
            (time_ratio.ok().map(percent), time_ratio.err());
        unknown.extend(time_ratio.err().map(|why| (&[Cause::SlowerLoop][..], why)));
    }
    Comparison { code: Some(code), unknown }
}

/// Gives `code` its new idioms and conflicts. Returns what could not be looked for.
fn compare_costs(
    old: &Facts,
    new: &Facts,
    work_ratio: Option<f64>,
    code: &mut CodeChange,
) -> Vec<(&'static [Cause], &'static str)> {
    let mut unknown: Vec<(&[Cause], _)> = Vec::new();
    code.new_idioms = costs::new_idioms(old.idioms.as_ref(), new.idioms.as_ref(), work_ratio);
    let read = costs::new_conflict(
        "read",
        old.lds_read_conflicts.as_ref(),
        new.lds_read_conflicts.as_ref(),
    );
    let write = costs::new_conflict(
        "write",
        old.lds_write_conflicts.as_ref(),
        new.lds_write_conflicts.as_ref(),
    );
    code.new_conflicts = read.into_iter().chain(write).collect();
    // What was outside the loops, or was not resolved, may have been there before.
    let has_lost_loops = old.loop_instructions.is_some() && new.loop_instructions.is_none();
    if has_lost_loops && (!code.new_idioms.is_empty() || !code.new_conflicts.is_empty()) {
        (code.new_idioms, code.new_conflicts) = Default::default();
        unknown.push((&[Cause::NewIdiom, Cause::NewConflict], "its loops are gone"));
    }
    let is_unsure = old.has_unknown_lds_accesses.is_some() && !code.new_conflicts.is_empty();
    if is_unsure || new.has_unknown_lds_accesses.is_some() {
        unknown.push((&[Cause::NewConflict], "some addresses in LDS are not known"));
    }
    if is_unsure {
        code.new_conflicts.clear();
    }
    unknown
}

fn lines(sides: [&RegsRecord; 2]) -> Vec<LineChange> {
    let mut held: BTreeMap<(Option<&str>, Option<u32>), [u32; 2]> = BTreeMap::new();
    for (side, record) in sides.into_iter().enumerate() {
        for holder in &record.holders {
            let file = holder
                .location
                .source_file
                .as_deref()
                .and_then(|file| file.rsplit(['/', '\\']).next());
            held.entry((file, holder.location.source_line)).or_default()[side] += holder.vgprs;
        }
    }
    let changed = held.into_iter().filter(|(_, [old, new])| old != new);
    let mut lines: Vec<LineChange> = changed
        .map(|((file, source_line), [old_vgprs, new_vgprs])| LineChange {
            source_file: file.map(Arc::from),
            source_line,
            old_vgprs,
            new_vgprs,
        })
        .collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.old_vgprs.abs_diff(line.new_vgprs)));
    lines
}

/// Gives the first changes the source lines that hold more or fewer registers.
pub(super) fn add_lines(changes: &mut [Change], sides: [&Side; 2], options: &DiffOptions) {
    if sides.iter().any(|side| side.kind != Kind::Code) {
        return;
    }
    let compared = changes.iter_mut().filter_map(|change| {
        Some(([change.old.as_ref()?, change.new.as_ref()?], change.code.as_mut()?))
    });
    let first: Vec<_> = compared.take(options.max_code_changes).collect();
    let [olds, news] = [0, 1].map(|side| {
        let kernels: Vec<_> = first.iter().map(|each| each.0[side]).collect();
        revisit(sides[side], &kernels, &options.scan, |visit| {
            let mut pressure = RegsRecord::new(KernelRecord::clone(visit.record));
            let ((reader, decoded), gpu) = visit.decode().zip(visit.module.built_for)?;
            visit.note(regs::analyse(
                reader,
                &decoded.function,
                gpu,
                &RegsOptions::default(),
                &mut pressure,
            ));
            Some(pressure)
        })
    });
    for ((_, code), both) in first.into_iter().zip(olds.into_iter().zip(news)) {
        if let (Some(Some(old)), Some(Some(new))) = both {
            code.lines = lines([&old, &new]);
        }
    }
}

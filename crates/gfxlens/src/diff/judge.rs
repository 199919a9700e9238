//! Whether a change is a regression, and how bad.

use std::borrow::Cow;
use std::cmp::Reverse;

use gfxlens_target::Gpu;

use super::likeness::{distance, is_like_variant, resources};
use super::record::{Cause, Change};
use super::{DiffOptions, DiffReport};
use crate::config::Budget;
use crate::name::{self, Demangler};
use crate::scan::{KernelRecord, SizeSource};

pub(super) struct Judge<'a> {
    options: &'a DiffOptions,
    demangler: Demangler,
    budget_is_used: Vec<bool>,
    waiver_is_used: Vec<bool>,
    uncompared: Vec<String>,
}

/// Whether workgroups that `old` could have no longer fit. As many waves may still fit at the smaller size.
pub(crate) fn loses_sizes(old: &KernelRecord, new: &KernelRecord) -> bool {
    new.workgroup_size_source == SizeSource::Fitting
        && new.workgroup_size < old.workgroup_size
        && old.workgroups_per_unit > Some(0)
}

fn causes(old: &KernelRecord, new: &KernelRecord) -> Vec<Cause> {
    let grows = |of: fn(&KernelRecord) -> Option<u32>| {
        of(old).zip(of(new)).is_some_and(|(old, new)| new > old)
    };
    let loses_waves =
        old.waves_per_simd.zip(new.waves_per_simd).is_some_and(|(old, new)| new < old);
    let needs_stack = new.dynamic_stack == Some(true) && old.dynamic_stack == Some(false);
    let all = [
        (Cause::Occupancy, loses_waves || loses_sizes(old, new)),
        (Cause::VgprSpills, grows(|kernel| kernel.vgpr_spills)),
        (Cause::Scratch, grows(KernelRecord::most_scratch_bytes) || needs_stack),
        (Cause::Vanished, new.stub),
        (Cause::SgprSpills, grows(|kernel| kernel.sgpr_spills)),
    ];
    // What did nothing cannot get worse.
    all.into_iter().filter(|each| each.1 && !old.stub).map(|each| each.0).collect()
}

/// Each limit that `budget` states: its key, the cause that it governs, and what is wrong.
fn limits(budget: &Budget, kernel: &KernelRecord) -> Vec<(Option<Cause>, Option<String>)> {
    let maxima = [
        ("max_vgprs", None, budget.max_vgprs, kernel.known_vgprs()),
        ("max_lds_bytes", None, budget.max_lds_bytes, kernel.total_lds_bytes()),
        ("max_vgpr_spills", Some(Cause::VgprSpills), budget.max_vgpr_spills, kernel.vgpr_spills),
        ("max_sgpr_spills", Some(Cause::SgprSpills), budget.max_sgpr_spills, kernel.sgpr_spills),
        (
            "max_scratch_bytes",
            Some(Cause::Scratch),
            budget.max_scratch_bytes,
            kernel.most_scratch_bytes(),
        ),
    ];
    let maxima = maxima.into_iter().filter_map(|(key, cause, limit, value)| {
        let (limit, value) = limit.zip(value)?;
        Some((cause, (value > limit).then(|| format!("{value} is over {key} = {limit}"))))
    });
    let waves = budget.min_waves_per_simd.zip(kernel.waves_per_simd).map(|(limit, value)| {
        let lack = (value < limit.into())
            .then(|| format!("{value} is under min_waves_per_simd = {limit}"));
        (Some(Cause::Occupancy), lack)
    });
    maxima.chain(waves).collect()
}

/// A code object without its JSON or its trace is launched like `other`, and generic code runs on its
/// GPU. `lds_bytes` replaces the dynamic LDS that a trace gave.
fn on_equal_terms<'a>(
    own: &'a KernelRecord,
    other: &KernelRecord,
    lds_bytes: Option<u32>,
) -> Cow<'a, KernelRecord> {
    let is_generic = |kernel: &KernelRecord| kernel.target.contains("-generic");
    let is_stand_in = own.target != other.target && is_generic(own) && !is_generic(other);
    let modelled_gpu = if is_stand_in { other.modelled_gpu } else { own.modelled_gpu };
    let is_traced = own.measured_workgroup_size.is_some();
    let size = other.measured_workgroup_size.filter(|_| !is_traced);
    let is_open = own.num_warps.is_none() && own.measured_dynamic_lds_bytes.is_none();
    let traced_lds_bytes = (lds_bytes.filter(|_| own.num_warps.is_none()))
        .or(other.measured_dynamic_lds_bytes.filter(|_| is_open));
    let dynamic_lds_bytes = traced_lds_bytes.or(own.dynamic_lds_bytes).or(other.dynamic_lds_bytes);
    if (modelled_gpu, dynamic_lds_bytes, size) == (own.modelled_gpu, own.dynamic_lds_bytes, None) {
        return Cow::Borrowed(own);
    }
    let mut own = KernelRecord { modelled_gpu, dynamic_lds_bytes, ..own.clone() };
    own.offer_size(size, SizeSource::Measured);
    own.reassess();
    Cow::Owned(own)
}

/// Whether `budget` limits something that is not known of `kernel`.
fn is_unknown(budget: &Budget, kernel: &KernelRecord) -> bool {
    // Hand-written code states no spills, and without scratch it has none to speak of.
    let hides = |limit: Option<u32>, spills: Option<u32>| {
        limit.is_some() && spills.is_none() && kernel.most_scratch_bytes() != Some(0)
    };
    hides(budget.max_vgpr_spills, kernel.vgpr_spills)
        || hides(budget.max_sgpr_spills, kernel.sgpr_spills)
        || (budget.min_waves_per_simd.is_some() && kernel.waves_per_simd.is_none())
        || (budget.max_vgprs.is_some() && kernel.known_vgprs().is_none())
}

impl<'a> Judge<'a> {
    pub fn new(options: &'a DiffOptions) -> Self {
        Self {
            options,
            demangler: Demangler::default(),
            budget_is_used: vec![false; options.budgets.len()],
            waiver_is_used: vec![false; options.waivers.len()],
            uncompared: Vec::new(),
        }
    }

    /// `None` if there is nothing to say.
    pub fn matched(&mut self, old: &KernelRecord, new: &KernelRecord) -> Option<Change> {
        // One trace gives both sides the same total of LDS, which would hide a growth of the static part.
        let lds_bytes = self.options.scan.launches.as_ref().and(old.measured_dynamic_lds_bytes);
        let (old, new) = (on_equal_terms(old, new, None), on_equal_terms(new, old, lds_bytes));
        let is_same = resources(&old) == resources(&new) && old.stub == new.stub;
        let causes = if is_same { Vec::new() } else { causes(&old, &new) };
        let change = self.judge(&new, causes, true, loses_sizes(&old, &new));
        if !is_same && old.waves_per_simd.zip(new.waves_per_simd).is_none() {
            self.doubt(
                &new,
                &format!("has changed, but its occupancy on {} is not known", new.target),
            );
        }
        (!is_same || change.regression).then(|| Change {
            old: Some(old.into_owned()),
            new: Some(new.into_owned()),
            ..change
        })
    }

    pub fn vanished(&mut self, old: &KernelRecord) -> Change {
        let causes = if old.stub { Vec::new() } else { vec![Cause::Vanished] };
        Change { old: Some(old.clone()), ..self.judge(old, causes, false, false) }
    }

    /// `earlier` are the old Triton variants of its name.
    pub fn added(&mut self, new: &KernelRecord, earlier: &[&KernelRecord]) -> Change {
        // Triton keeps old entries in its cache, so a variant's successor can look like one more.
        let alike = earlier.iter().filter(|old| is_like_variant(old, new));
        let likest = alike.min_by(|a, b| distance(a, new).total_cmp(&distance(b, new)));
        let as_successor = likest.map(|old| self.judge(new, causes(old, new), true, false));
        if as_successor
            .is_some_and(|change| change.causes.iter().any(|&each| each != Cause::Budget))
        {
            self.doubt(new, "is new, but worse than an old variant that it may replace. Build into an empty TRITON_CACHE_DIR");
        }
        Change { new: Some(new.clone()), ..self.judge(new, Vec::new(), true, false) }
    }

    /// Adds the budgets and waivers that had no effect, and what could not be judged.
    pub fn finish(mut self, report: &mut DiffReport) {
        let unused = |is_used: &[bool]| (0..is_used.len()).filter(|&at| !is_used[at]).collect();
        report.unused_budgets = unused(&self.budget_is_used);
        report.unused_waivers = unused(&self.waiver_is_used);
        self.uncompared.dedup();
        report.uncompared.append(&mut self.uncompared);
    }

    fn doubt(&mut self, kernel: &KernelRecord, cause: &str) {
        self.uncompared.push(format!("{}: {} {cause}", kernel.origin(), kernel.name));
    }

    fn covers(&self, pattern: &Option<String>, gpu: Option<&Gpu>, kernel: &KernelRecord) -> bool {
        let (hash, built_for) = (kernel.triton_hash.as_deref(), kernel.target.split(':').next());
        let is_for =
            |gpu: &Gpu| built_for == Some(gpu.name()) || built_for == gpu.generic().map(Gpu::name);
        gpu.is_none_or(is_for)
            && name::is_selected(pattern.as_slice(), &kernel.name, hash, &self.demangler)
    }

    fn judge(
        &mut self,
        kernel: &KernelRecord,
        causes: Vec<Cause>,
        has_budgets: bool,
        loses_sizes: bool,
    ) -> Change {
        let mut change = Change { causes, ..Change::default() };
        let accept = |change: &mut Change, is_meant: &dyn Fn(Cause) -> bool, reason: &String| {
            let before = change.accepted.len();
            change.accepted.extend(change.causes.extract_if(.., |&mut cause| is_meant(cause)));
            let is_used = change.accepted.len() > before;
            change
                .reasons
                .extend((is_used && !change.reasons.contains(reason)).then(|| reason.clone()));
            is_used
        };
        // Of the budgets that state a limit, each must hold.
        for (at, budget) in
            self.options.budgets.iter().enumerate().filter(|_| has_budgets && !kernel.stub)
        {
            if !self.covers(&budget.kernel, budget.gpu, kernel) {
                continue;
            }
            self.budget_is_used[at] = true;
            if is_unknown(budget, kernel) {
                self.doubt(
                    kernel,
                    &format!("does not state what diff.budget number {} limits", at + 1),
                );
            }
            for (cause, excess) in limits(budget, kernel) {
                match excess {
                    Some(excess) => {
                        change.over_budget.push(format!("{excess} ({})", budget.reason))
                    }
                    // The size of a dynamic stack is not known, so no limit holds it.
                    None if cause == Some(Cause::Scratch) && kernel.dynamic_stack == Some(true) => {
                    }
                    // Enough waves at a smaller size say nothing for the sizes that are lost.
                    None if cause == Some(Cause::Occupancy) && loses_sizes => {}
                    None => drop(accept(&mut change, &|each| Some(each) == cause, &budget.reason)),
                }
            }
        }
        change.causes.extend((!change.over_budget.is_empty()).then_some(Cause::Budget));
        for (at, waiver) in self.options.waivers.iter().enumerate() {
            if !change.causes.is_empty() && self.covers(&waiver.kernel, waiver.gpu, kernel) {
                self.waiver_is_used[at] |=
                    accept(&mut change, &|each| each == waiver.cause, &waiver.reason);
            }
        }
        change.causes.sort_unstable();
        Change { regression: !change.causes.is_empty(), ..change }
    }
}

/// Regressions by their worst cause, what was accepted, gains of occupancy, new kernels that spill,
/// growth, other changes, and last the other new kernels. Within each, the largest comes first.
pub(super) fn rank(change: &Change) -> impl Ord + use<> {
    let both = change.old.as_ref().zip(change.new.as_ref());
    let waves = both.and_then(|(old, new)| old.waves_per_simd.zip(new.waves_per_simd));
    let permille =
        waves.map_or(0, |(old, new)| (1000.0 * (old - new).abs() / old.max(new).max(0.001)) as u32);
    let delta = |of: fn(&KernelRecord) -> Option<u32>| {
        both.and_then(|(old, new)| of(old).zip(of(new))).map_or(0, |(old, new)| old.abs_diff(new))
    };
    let worst = change.causes.iter().min().or(change.accepted.iter().min()).copied();
    let vgprs = KernelRecord::known_vgprs;
    let kinds = [
        worst.is_none() && permille > 0,
        change.is_new_and_spills(),
        worst.is_none() && both.is_some_and(|(old, new)| vgprs(new) > vgprs(old)),
        both.is_some(),
    ];
    let class =
        (!change.regression, worst.is_none(), worst, kinds.iter().position(|&is| is).unwrap_or(4));
    let size = [
        if worst.is_none_or(|cause| cause == Cause::Occupancy) { permille } else { 0 },
        delta(|kernel| kernel.vgpr_spills),
        delta(KernelRecord::most_scratch_bytes),
        delta(vgprs),
        delta(|kernel| kernel.sgpr_spills),
    ];
    (class, Reverse(size))
}

//! Whether a change is a regression, and how bad.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gfxlens_target::Gpu;

use super::assign::{Indexed, neighbours};
use super::budget::{is_unknown, limits};
use super::code::Comparison;
use super::likeness::{distance, is_like_variant, resources};
use super::record::{Cause, Change};
use super::{DiffOptions, DiffReport};

use crate::name::{Demangler, PatternIndex};
use crate::scan::{KernelRecord, SizeSource};
use crate::words::text::plural;

pub(super) struct Judge<'a> {
    options: &'a DiffOptions,
    demangler: Demangler,
    budget_patterns: PatternIndex<'a>,
    waiver_patterns: PatternIndex<'a>,
    /// Why the code of some kernels was not compared, and whether the verdict rests on that; with their count.
    blind_spots: BTreeMap<(bool, &'static str), usize>,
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

impl<'a> Judge<'a> {
    pub fn new(options: &'a DiffOptions) -> Self {
        Self {
            options,
            demangler: Demangler::default(),
            budget_patterns: PatternIndex::new(options.budgets.iter().map(|each| &each.kernel)),
            waiver_patterns: PatternIndex::new(options.waivers.iter().map(|each| &each.kernel)),
            blind_spots: BTreeMap::new(),
            budget_is_used: vec![false; options.budgets.len()],
            waiver_is_used: vec![false; options.waivers.len()],
            uncompared: Vec::new(),
        }
    }

    /// `None` if there is nothing to say.
    pub fn matched(
        &mut self,
        old: &KernelRecord,
        new: &KernelRecord,
        comparison: Comparison,
    ) -> Option<Change> {
        // One trace gives both sides the same total of LDS, which would hide a growth of the static part.
        let lds_bytes = self.options.scan.launches.as_ref().and(old.measured_dynamic_lds_bytes);
        let (old, new) = (on_equal_terms(old, new, None), on_equal_terms(new, old, lds_bytes));
        let is_same = resources(&old) == resources(&new) && old.stub == new.stub;
        let causes = if is_same { Vec::new() } else { causes(&old, &new) };
        let change = self.judge(&new, causes, true, loses_sizes(&old, &new), comparison);
        let has_news = change.regression
            || change.code.as_ref().is_some_and(|code| {
                !code.causes().is_empty() || code.has_faster_loop() || code.has_other_loop()
            });
        if !is_same && old.waves_per_simd.zip(new.waves_per_simd).is_none() {
            self.doubt(
                &new,
                &format!("has changed, but its occupancy on {} is not known", new.target),
            );
        }
        (!is_same || has_news).then(|| Change {
            old: Some(old.into_owned()),
            new: Some(new.into_owned()),
            ..change
        })
    }

    pub fn vanished(&mut self, old: &KernelRecord) -> Change {
        let causes = if old.stub { Vec::new() } else { vec![Cause::Vanished] };
        Change {
            old: Some(old.clone()),
            ..self.judge(old, causes, false, false, Comparison::default())
        }
    }

    /// `earlier` are the old Triton variants of its name, sorted.
    pub fn added<'k>(&mut self, new: &'k KernelRecord, earlier: &[Indexed<'k>]) -> Change {
        // Triton keeps old entries in its cache, so a variant's successor can look like one more.
        let alike = neighbours(earlier, new)
            .iter()
            .map(|old| old.1)
            .filter(|old| is_like_variant(old, new));
        let likest = alike.min_by(|a, b| distance(a, new).total_cmp(&distance(b, new)));
        let as_successor =
            likest.map(|old| self.judge(new, causes(old, new), true, false, Comparison::default()));
        if as_successor
            .is_some_and(|change| change.causes.iter().any(|&each| each != Cause::Budget))
        {
            self.doubt(new, "is new, but worse than an old variant that it may replace. Build into an empty TRITON_CACHE_DIR");
        }
        Change {
            new: Some(new.clone()),
            ..self.judge(new, Vec::new(), true, false, Comparison::default())
        }
    }

    /// Adds the budgets and waivers that had no effect, and what could not be judged.
    pub fn finish(mut self, report: &mut DiffReport) {
        let unused = |is_used: &[bool]| (0..is_used.len()).filter(|&at| !is_used[at]).collect();
        report.unused_budgets = unused(&self.budget_is_used);
        report.unused_waivers = unused(&self.waiver_is_used);
        for ((matters, why), count) in self.blind_spots {
            let list = if matters { &mut report.uncompared } else { &mut report.remarks };
            list.push(format!(
                "The code of {} was not wholly compared: {why}",
                plural(count, "kernel")
            ));
        }
        self.uncompared.dedup();
        report.uncompared.append(&mut self.uncompared);
    }

    fn doubt(&mut self, kernel: &KernelRecord, cause: &str) {
        self.uncompared.push(format!("{}: {} {cause}", kernel.origin(), kernel.name));
    }

    /// The places of the budgets or waivers that apply to `kernel`.
    fn covering(
        &self,
        patterns: &PatternIndex<'_>,
        gpu: impl Fn(usize) -> Option<&'a Gpu>,
        kernel: &KernelRecord,
    ) -> Vec<usize> {
        let built_for = kernel.target.split(':').next();
        let is_for =
            |gpu: &Gpu| built_for == Some(gpu.name()) || built_for == gpu.generic().map(Gpu::name);
        let mut found =
            patterns.selecting(&kernel.name, kernel.triton_hash.as_deref(), &self.demangler);
        found.retain(|&at| gpu(at).is_none_or(is_for));
        found
    }

    fn judge(
        &mut self,
        kernel: &KernelRecord,
        mut causes: Vec<Cause>,
        has_budgets: bool,
        loses_sizes: bool,
        Comparison { code, unknown }: Comparison,
    ) -> Change {
        let options = self.options;
        causes.extend(code.iter().flat_map(|code| code.causes()));
        let mut change = Change { causes, ..Change::default() };
        let (mut denied, mut limited) = (options.deny.clone(), Vec::new());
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
        let budgets = (has_budgets && !kernel.stub)
            .then(|| self.covering(&self.budget_patterns, |at| options.budgets[at].gpu, kernel));
        for at in budgets.unwrap_or_default() {
            let budget = &options.budgets[at];
            self.budget_is_used[at] = true;
            denied.extend(&budget.deny);
            limited.extend(budget.max_loop_slowdown_percent.map(|_| Cause::SlowerLoop));
            if is_unknown(budget, kernel) {
                self.doubt(
                    kernel,
                    &format!("does not state what diff.budget number {} limits", at + 1),
                );
            }
            for (cause, excess) in limits(budget, kernel, code.as_ref()) {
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
        // The causes that decide the verdict, but could not be looked for.
        let mut open: Vec<Cause> = unknown.iter().flat_map(|each| each.0).copied().collect();
        open.retain(|cause| denied.contains(cause) || limited.contains(cause));
        if !change.causes.is_empty() || !open.is_empty() {
            for at in self.covering(&self.waiver_patterns, |at| options.waivers[at].gpu, kernel) {
                let waiver = &options.waivers[at];
                self.waiver_is_used[at] |=
                    open.extract_if(.., |cause| *cause == waiver.cause).count() > 0;
                self.waiver_is_used[at] |=
                    accept(&mut change, &|each| each == waiver.cause, &waiver.reason);
            }
        }
        for (causes, why) in unknown {
            let matters = causes.iter().any(|cause| open.contains(cause));
            *self.blind_spots.entry((matters, why)).or_default() += 1;
        }
        change.causes.sort_unstable();
        let passes = |cause: &mut Cause| Cause::OF_CODE.contains(cause) && !denied.contains(cause);
        change.warnings = change.causes.extract_if(.., passes).collect();
        Change { regression: !change.causes.is_empty(), code, ..change }
    }
}

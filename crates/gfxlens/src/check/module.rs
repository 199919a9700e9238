//! Checks the kernels and functions of one code object or listing.

use std::collections::{BTreeMap, BTreeSet};

use gfxlens_analysis::check as analysis;
use gfxlens_isa::{Block, Flags, Flow, Function, InstId, Isa, Reader};
use gfxlens_target::{Gpu, TargetId, WaveSize};

use super::code::Code;
use super::descriptor::{self, Fault};
use super::needs::{self, Stacks};
use super::pattern;
use super::{CheckOptions, Finding, Owner, Profile, Rule, RuleFamily, Severity, allocation, ends};
use crate::functions::{self, Analysed, Decoded, Visit};
use crate::notice::{Notice, NoticeKind};
use crate::scan::ModuleScan;
use crate::sources::Sources;

/// The outcome for one function, or for a whole code object or listing.
#[derive(Default)]
pub(crate) struct Checked {
    pub findings: Vec<Finding>,
    /// For a baseline: the errors that show only if no other is cured, and then those that it accepts.
    pub(super) masked: Vec<Finding>,
    pub(super) known: Vec<Finding>,
    pub(super) hidden_notes: usize,
    /// For one function only: what `fix` is to mend.
    pub(super) counted: Vec<analysis::Finding>,
    pub(super) kernels: usize,
    pub(super) functions: usize,
    pub(super) instructions: usize,
    pub(super) allowed: usize,
    /// Whether a function returns. In a listing that declares none, that is what shows a callee.
    has_return: bool,
    stacks: Stacks,
    /// The functions, by the family that was not applied and by GPU.
    pub(super) not_covered: BTreeMap<(RuleFamily, &'static str), usize>,
    pub(super) used_waivers: BTreeSet<usize>,
}

impl Checked {
    pub(crate) fn add(&mut self, mut other: Self) {
        self.findings.append(&mut other.findings);
        self.masked.append(&mut other.masked);
        self.hidden_notes += other.hidden_notes;
        self.kernels += other.kernels;
        self.functions += other.functions;
        self.instructions += other.instructions;
        self.allowed += other.allowed;
        self.has_return |= other.has_return;
        self.stacks.add(other.stacks);
        for (key, count) in other.not_covered {
            *self.not_covered.entry(key).or_default() += count;
        }
        self.used_waivers.extend(other.used_waivers);
    }

    /// Counts a kernel whose code was wholly read.
    pub(crate) fn count_kernel(&mut self, instructions: usize) {
        self.kernels += 1;
        self.instructions += instructions;
    }

    /// Applies `allow`, `deny` and the waivers, and says whether the finding counts.
    pub(crate) fn admit(
        &mut self,
        owner: &Owner,
        options: &CheckOptions,
        (rule, severity): (analysis::Rule, analysis::Severity),
        describe: impl FnOnce(Finding) -> Finding,
    ) -> bool {
        let (rule, severity) = (Rule(rule), Severity::of(severity));
        if options.allow.contains(&rule) {
            self.allowed += 1;
            return false;
        }
        let mut finding = describe(owner.blank(rule, options.severity(rule, severity)));
        finding.set_fingerprint();
        for &index in &owner.waivers {
            let waiver = &options.waivers[index];
            if waiver.rule == rule && waiver.covers_place(&finding.consumer.location) {
                self.used_waivers.insert(index);
                finding.waiver.get_or_insert_with(|| waiver.reason.clone());
            }
        }
        let counts = finding.waiver.is_none();
        self.findings.push(finding);
        counts
    }

    /// Takes out the errors that a baseline knows.
    pub(crate) fn pass(&mut self, gate: &mut super::Gate) {
        self.known = gate.pass(&mut self.findings, std::mem::take(&mut self.masked));
    }

    pub(crate) fn leave_uncovered(&mut self, family: RuleFamily, gpu: &Gpu, functions: usize) {
        *self.not_covered.entry((family, gpu.name())).or_default() += functions;
    }
}

/// Checks one function, and hands on its code for other analyses.
pub(crate) fn function(
    visit: &mut Visit<'_>,
    options: &CheckOptions,
) -> (Checked, Option<Decoded>) {
    let mut checker = Checker { options, checked: Checked::default() };
    let target = visit.module.target_id.filter(|_| visit.reader.is_some());
    let decoded = target.and_then(|target| checker.check_function(visit, target));
    (checker.checked, decoded)
}

/// Joins the outcomes of a module's functions with the findings about the module itself.
pub(crate) fn join(
    module: &mut ModuleScan<'_>,
    parts: Analysed<Checked>,
    options: &CheckOptions,
) -> Checked {
    let Some(target) = module.target_id.filter(|_| parts.is_listed) else {
        return Checked::default();
    };
    let mut checker = Checker { options, checked: Checked::default() };
    let owner = Owner::new(module, options, None, None);
    let has_selection = !module.has_patterns() || !parts.kernels.is_empty();
    if parts.is_empty && has_selection {
        let note = Fault::new(analysis::Rule::NoKernel, "the code object holds no kernel".into());
        checker.report(&owner, None, note);
    }
    parts.kernels.into_iter().for_each(|kernel| checker.checked.add(kernel));
    if has_selection {
        for fault in descriptor::of_target(target, module.version)
            .into_iter()
            .chain(needs::undefined_symbols(module.code))
        {
            checker.report(&owner, None, fault);
        }
    }
    if parts.callees.is_empty() && parts.callers > 0 && !checker.checked.has_return {
        checker.checked.leave_uncovered(RuleFamily::Callees, target.gpu(), parts.callers);
    }
    parts.callees.into_iter().for_each(|callee| checker.checked.add(callee));
    for (kernel, fault) in
        std::mem::take(&mut checker.checked.stacks).faults(module.stack_frame.clone())
    {
        checker.report(&Owner::new(module, options, Some(&kernel), None), None, fault);
    }
    let checked = checker.checked;

    for (&(family, gpu), count) in &checked.not_covered {
        let reason = format!(
            "not covered on {gpu}, in {count} of its kernels and functions: {}",
            family.description()
        );
        module.notices.push(Notice::new(&module.code.place, NoticeKind::NotCovered, reason));
    }
    checked
}

struct Checker<'a> {
    options: &'a CheckOptions,
    checked: Checked,
}

impl Checker<'_> {
    fn check_function(&mut self, visit: &mut Visit<'_>, target: TargetId) -> Option<Decoded> {
        let (entry, record, gpu) = (visit.entry, visit.record, target.gpu());
        let owner = Owner::of(visit, self.options);
        let read = if Isa::of(gpu, entry.wave_size).is_some() {
            visit.decode()
        } else {
            for family in [RuleFamily::Spacing, RuleFamily::Counters, RuleFamily::Registers] {
                self.checked.leave_uncovered(family, gpu, 1);
            }
            None
        };
        let code = read.as_ref().map(|(reader, decoded)| self.code(reader, &decoded.function));
        if !entry.is_callee() {
            let (kernel, function) = (&entry.symbol, code.as_ref().map(|code| code.function));
            let shown = function.and_then(functions::shown_wave_size);
            let mut faults = Vec::from_iter(descriptor::of_wave_size(kernel, gpu, shown));
            faults.extend(descriptor::of_resources(kernel, record, gpu));
            let whole = function.filter(|function| function.gaps.is_empty());
            if let Some((function, descriptor)) = whole.zip(kernel.descriptor) {
                faults.extend(allocation::faults(kernel, descriptor, function));
            }
            faults.into_iter().for_each(|fault| self.report(&owner, code.as_ref(), fault));
        }
        if let Some((code, (_, decoded))) = code.zip(read.as_ref()) {
            self.check_code(visit, target, &owner, &code, decoded.wave_size);
            visit.note(code.sources.finish());
            self.checked.stacks = Stacks::of_function(entry, decoded, gpu);
        }
        read.map(|(_, decoded)| decoded)
    }

    fn code<'c>(&self, reader: &'c Reader<'c>, function: &'c Function) -> Code<'c> {
        Code { reader, function, sources: Sources::new(reader, function, self.options.frames) }
    }

    fn check_code(
        &mut self,
        visit: &mut Visit<'_>,
        target: TargetId,
        owner: &Owner,
        code: &Code<'_>,
        wave_size: WaveSize,
    ) {
        let (options, function) = (self.options, code.function);
        let mut rules =
            analysis::Options::new(target, options.scan.read.gpu.map(|device| device.gpu()));
        rules.is_strict = options.profile == Profile::Strict;
        rules.with_notes = true;
        rules.silicon = options.silicon.of_machine();
        rules.allocation = visit.entry.symbol.descriptor.and_then(|descriptor| {
            let accum_offset = descriptor.accum_offset;
            Some(analysis::Allocation { vgprs: descriptor.vgprs?, accum_offset })
        });
        rules.follows_paths = true;
        let waived = owner.waivers.iter().map(|&index| options.waivers[index].rule);
        rules.tolerated = options.allow.iter().copied().chain(waived).map(|rule| rule.0).collect();
        let outcome = analysis::check(function, visit.entry.entrance, wave_size, &rules);

        // The last finding that counts. One instruction often breaks two rules that the same nops serve.
        let mut previous: Option<&analysis::Finding> = None;
        let (start, mut counted) = (self.checked.findings.len(), Vec::new());
        for found in &outcome.findings {
            let is_hidden = found.severity == analysis::Severity::Note
                && !rules.is_strict
                && !options.deny.contains(&Rule(found.rule));
            let is_served = previous.is_some_and(|previous| previous.serves(found))
                && !options.deny.contains(&Rule(found.rule));
            self.checked.hidden_notes +=
                usize::from(is_hidden && !is_served && !options.allow.contains(&Rule(found.rule)));
            if !is_hidden && !is_served && self.admit_found(owner, code, rules.gpu(), found) {
                previous = Some(found);
                counted.push(found);
            }
        }
        let has_error =
            self.checked.findings[start..].iter().any(|it| it.severity == Severity::Error);
        if has_error && (options.baseline.is_some() || options.records_baseline) {
            rules.tolerated = analysis::Rule::ALL.iter().copied().collect();
            let all = analysis::check(function, visit.entry.entrance, wave_size, &rules).findings;
            self.add_masked(owner, code, rules.gpu(), &all, &counted);
        }
        self.checked.counted = counted.into_iter().cloned().collect();
        for family in outcome.uncovered {
            self.checked.leave_uncovered(RuleFamily::of(family), target.gpu(), 1);
        }
        let returns = |last: InstId| {
            function.flows[last] == Flow::Exit && function.instructions[last].is(Flags::INDIRECT)
        };
        self.checked.has_return |= visit.entry.entrance == analysis::Entrance::Unknown
            && !function.flows.contains(&Flow::Call)
            && function.blocks.iter().map(Block::last).any(returns);
        if function.gaps.is_empty() {
            if let Some(fault) = ends::fault(function, owner.is_function) {
                self.report(owner, Some(code), fault);
            }
            self.checked.functions += usize::from(owner.is_function);
            self.checked.kernels += usize::from(!owner.is_function);
            self.checked.instructions += function.instructions.len();
        }
        visit.note(functions::require_whole(&function.gaps));
    }

    /// The check goes on as if each error were cured. Behind a known one, that would hide a new one.
    fn add_masked(
        &mut self,
        owner: &Owner,
        code: &Code<'_>,
        gpu: &Gpu,
        all: &[analysis::Finding],
        counted: &[&analysis::Finding],
    ) {
        let key = |found: &analysis::Finding| (found.consumer, found.rule, found.severity);
        let counted: BTreeSet<_> = counted.iter().map(|found| key(found)).collect();
        let mut aside = Checker { checked: Checked::default(), ..*self };
        for found in all.iter().filter(|found| !counted.contains(&key(found))) {
            let (options, rule) = (self.options, Rule(found.rule));
            if options.severity(rule, Severity::of(found.severity)) == Severity::Error {
                aside.admit_found(owner, code, gpu, found);
            }
        }
        self.checked.masked.append(&mut aside.checked.findings);
    }

    fn admit_found(
        &mut self,
        owner: &Owner,
        code: &Code<'_>,
        gpu: &Gpu,
        found: &analysis::Finding,
    ) -> bool {
        self.checked.admit(owner, self.options, (found.rule, found.severity), |blank| {
            let pattern = pattern::spell(code.function, found.producer, found.consumer);
            code.describe(found, gpu, Finding { pattern, ..blank })
        })
    }

    fn report(&mut self, owner: &Owner, code: Option<&Code<'_>>, fault: Fault) {
        let consumer = || code.zip(fault.at).map(|(code, at)| code.site(at)).unwrap_or_default();
        let pattern = code.zip(fault.at).map(|(code, at)| pattern::spell(code.function, None, at));
        self.checked.admit(owner, self.options, (fault.rule, fault.severity), |blank| Finding {
            pattern: pattern.unwrap_or_default(),
            message: fault.message,
            consumer: consumer(),
            ..blank
        });
    }
}

//! Checks the kernels and functions of one code object or listing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gfxlens_analysis::check::{self as analysis, Entrance, registers};
use gfxlens_isa::{Flow, Function, InstId, Isa, Reader};
use gfxlens_object::Kernel;
use gfxlens_target::{Gpu, TargetId, WaveSize};

use super::allocation;
use super::code::Code;
use super::descriptor::{self, Fault};
use super::{CheckOptions, Finding, Profile, Rule, RuleFamily, Severity, Silicon, Site};
use crate::functions;
use crate::notice::{Notice, NoticeKind};
use crate::scan::{KernelRecord, ModuleScan};
use crate::sources::Sources;

/// The outcome for one code object or listing.
#[derive(Default)]
pub(super) struct Checked {
    pub findings: Vec<Finding>,
    pub kernels: usize,
    pub functions: usize,
    pub instructions: usize,
    pub allowed: usize,
    /// The functions, by the family that was not applied and by GPU.
    pub not_covered: BTreeMap<(RuleFamily, &'static str), usize>,
    pub used_waivers: BTreeSet<usize>,
}

/// What a finding is about.
#[derive(Default)]
struct Subject<'a> {
    name: Option<&'a str>,
    triton_hash: Option<&'a str>,
    is_function: bool,
    /// The waivers whose kernel and GPU it has.
    waivers: Vec<usize>,
}

/// A function, read in the wave size that it was written for.
struct Reading {
    function: Function,
    wave_size: WaveSize,
    /// The size that its instructions show, with one that shows it.
    by_code: Option<(WaveSize, InstId)>,
}

pub(super) struct Checker<'a, 'm> {
    module: &'a mut ModuleScan<'m>,
    options: &'a CheckOptions,
    checked: Checked,
    /// The kernels that have calls.
    callers: usize,
}

impl<'a, 'm> Checker<'a, 'm> {
    pub fn run(
        module: &'a mut ModuleScan<'m>,
        kernels: Vec<Kernel>,
        options: &'a CheckOptions,
        on_kernel: &dyn Fn(&KernelRecord),
    ) -> Checked {
        let (code, target) = (module.code, module.target_id);
        let mut checker = Self { module, options, checked: Checked::default(), callers: 0 };
        match target {
            Some(target) => {
                let outcome = Reader::with(&code.body, target.gpu(), |reader| {
                    checker.check_all(reader, target, kernels, on_kernel)
                });
                checker
                    .module
                    .notices
                    .extend(outcome.err().map(|fault| Notice::of(fault.at(&code.place))));
            }
            None if checker.module.records(kernels).count() > 0 => {
                let reason = "the instructions of its GPU are not known".into();
                checker.module.notices.push(Notice::new(
                    &code.place,
                    NoticeKind::Undecoded,
                    reason,
                ));
            }
            None => {}
        }
        for (&(family, gpu), count) in &checker.checked.not_covered {
            let reason = format!(
                "not covered on {gpu}, in {count} of its kernels and functions: {}",
                family.description()
            );
            checker.module.notices.push(Notice::new(&code.place, NoticeKind::NotCovered, reason));
        }
        checker.checked
    }

    fn check_all(
        &mut self,
        reader: &Reader<'_>,
        target: TargetId,
        mut kernels: Vec<Kernel>,
        on_kernel: &dyn Fn(&KernelRecord),
    ) {
        let gpu = target.gpu();
        let is_empty = kernels.is_empty()
            && self.module.notices.iter().all(|notice| notice.kind == NoticeKind::NoKernels);
        if is_empty && reader.is_bare_listing() {
            kernels = reader.undescribed();
            self.module.notices.clear();
        }
        let selects_all = self.options.scan.kernels.is_empty();
        if kernels.is_empty() && is_empty && selects_all {
            let note = Fault::new(analysis::Rule::K8, "the code object holds no kernel".into());
            self.report(&self.subject(None, None), None, note);
        }

        let mut has_selection = selects_all;
        for kernel in &kernels {
            // The findings say what `scan` would warn of.
            let Some(record) = self.module.record_with(kernel.clone(), false) else { continue };
            on_kernel(&record);
            has_selection = true;
            self.check_kernel(reader, target, kernel, &record);
        }
        if has_selection {
            let subject = self.subject(None, None);
            descriptor::of_target(target, self.module.version)
                .into_iter()
                .for_each(|fault| self.report(&subject, None, fault));
        }

        // Which kernel calls which function is not followed.
        let callables = reader.callables(&kernels);
        if callables.is_empty() && self.callers > 0 {
            self.checked.not_covered.insert((RuleFamily::Callees, gpu.name()), self.callers);
        }
        let wave_size = kernels.iter().find_map(|kernel| descriptor::likely_wave_size(kernel, gpu));
        for function in &callables {
            if self.callers > 0
                || self.module.is_named_by(&self.options.scan.kernels, &function.name, None)
            {
                let subject =
                    Subject { is_function: true, ..self.subject(Some(&function.name), None) };
                if let Some(read) = self.read(reader, gpu, function, wave_size) {
                    self.check_code(reader, target, &subject, &read, Entrance::Call);
                }
            }
        }
    }

    fn check_kernel(
        &mut self,
        reader: &Reader<'_>,
        target: TargetId,
        kernel: &Kernel,
        record: &KernelRecord,
    ) {
        let gpu = target.gpu();
        let subject = self.subject(Some(&kernel.name), record.triton_hash.as_deref());
        let read = self.read(reader, gpu, kernel, descriptor::likely_wave_size(kernel, gpu));
        let by_code = read.as_ref().and_then(|read| read.by_code);
        let mut faults = Vec::from_iter(descriptor::of_wave_size(kernel, gpu, by_code));
        faults.extend(descriptor::of_resources(kernel, record, gpu));
        let whole =
            read.as_ref().map(|read| &read.function).filter(|function| function.gaps.is_empty());
        if let Some((function, descriptor)) = whole.zip(kernel.descriptor) {
            faults.extend(allocation::faults(kernel, descriptor, function));
        }
        let code = read.as_ref().map(|read| self.code(reader, &read.function));
        faults.into_iter().for_each(|fault| self.report(&subject, code.as_ref(), fault));

        if let Some(read) = &read {
            self.callers += usize::from(read.function.flows.contains(&Flow::Call));
            let entrance =
                if kernel.descriptor.is_some() { Entrance::Launch } else { Entrance::Unknown };
            self.check_code(reader, target, &subject, read, entrance);
        }
    }

    fn read(
        &mut self,
        reader: &Reader<'_>,
        gpu: &'static Gpu,
        kernel: &Kernel,
        likely: Option<WaveSize>,
    ) -> Option<Reading> {
        let likely = likely.unwrap_or(gpu.default_wave_size());
        if Isa::of(gpu, likely).is_none() {
            for family in [RuleFamily::Spacing, RuleFamily::Counters, RuleFamily::Registers] {
                *self.checked.not_covered.entry((family, gpu.name())).or_default() += 1;
            }
            return None;
        }
        let read = reader.function_in(kernel, likely).and_then(|function| {
            let by_code = registers::wave_size(&function).filter(|_| function.gaps.is_empty());
            let (function, wave_size) =
                match by_code.filter(|&(size, _)| size != likely && gpu.supports(size)) {
                    Some((size, _)) => (reader.function_in(kernel, size)?, size),
                    None => (function, likely),
                };
            Ok(Reading { function, wave_size, by_code })
        });
        read.map_err(|fault| self.module.notice(NoticeKind::Undecoded, &kernel.name, fault.reason))
            .ok()
    }

    fn code<'c>(&self, reader: &'c Reader<'c>, function: &'c Function) -> Code<'c> {
        Code { reader, function, sources: Sources::new(reader, function, self.options.frames) }
    }

    fn check_code(
        &mut self,
        reader: &Reader<'_>,
        target: TargetId,
        subject: &Subject<'_>,
        Reading { function, wave_size, .. }: &Reading,
        entrance: Entrance,
    ) {
        let options = self.options;
        let mut rules =
            analysis::Options::new(target, options.scan.read.gpu.map(|device| device.gpu()));
        rules.is_strict = options.profile == Profile::Strict;
        rules.with_notes = rules.is_strict || !options.deny.is_empty();
        rules.is_a0 = options.silicon == Silicon::A0;
        let waived = subject.waivers.iter().map(|&index| options.waivers[index].rule);
        rules.tolerated = options.allow.iter().copied().chain(waived).map(|rule| rule.0).collect();
        let outcome = analysis::check(function, entrance, *wave_size, &rules);

        let code = self.code(reader, function);
        // The last finding that counts. One instruction often breaks two rules that the same nops serve.
        let mut previous: Option<&analysis::Finding> = None;
        for found in &outcome.findings {
            let is_hidden = found.severity == analysis::Severity::Note
                && !rules.is_strict
                && !options.deny.contains(&Rule(found.rule));
            let is_served = previous.is_some_and(|previous| previous.serves(found))
                && !options.deny.contains(&Rule(found.rule));
            if !is_hidden
                && !is_served
                && self.admit(subject, found.rule, found.severity, |blank| {
                    code.describe(found, rules.gpu(), blank)
                })
            {
                previous = Some(found);
            }
        }
        for family in outcome.uncovered {
            *self
                .checked
                .not_covered
                .entry((RuleFamily::of(family), target.gpu().name()))
                .or_default() += 1;
        }
        let name = subject.name.unwrap_or_default();
        match functions::require_whole(function) {
            Ok(()) => {
                *if subject.is_function {
                    &mut self.checked.functions
                } else {
                    &mut self.checked.kernels
                } += 1;
                self.checked.instructions += function.instructions.len();
            }
            Err((kind, reason)) => self.module.notice(kind, name, reason),
        }
        if let Err((kind, reason)) = code.sources.finish() {
            self.module.notice(kind, name, reason);
        }
    }

    fn subject<'s>(&self, name: Option<&'s str>, triton_hash: Option<&'s str>) -> Subject<'s> {
        let has_name = |pattern: &String| {
            name.is_some_and(|name| {
                self.module.is_named_by(std::slice::from_ref(pattern), name, triton_hash)
            })
        };
        let applies = |&index: &usize| {
            let waiver = &self.options.waivers[index];
            waiver.gpu.is_none_or(|gpu| self.module.built_for == Some(gpu))
                && waiver.kernel.as_ref().is_none_or(has_name)
        };
        Subject {
            name,
            triton_hash,
            is_function: false,
            waivers: (0..self.options.waivers.len()).filter(applies).collect(),
        }
    }

    fn report(&mut self, subject: &Subject<'_>, code: Option<&Code<'_>>, fault: Fault) {
        let consumer = || code.zip(fault.at).map(|(code, at)| code.site(at)).unwrap_or_default();
        self.admit(subject, fault.rule, fault.severity, |blank| Finding {
            message: fault.message,
            consumer: consumer(),
            ..blank
        });
    }

    /// Applies `allow`, `deny` and the waivers, and says whether the finding counts.
    fn admit(
        &mut self,
        subject: &Subject<'_>,
        rule: analysis::Rule,
        severity: analysis::Severity,
        describe: impl FnOnce(Finding) -> Finding,
    ) -> bool {
        let (options, place) = (self.options, &self.module.code.place);
        let (rule, severity) = (Rule(rule), Severity::of(severity));
        if options.allow.contains(&rule) {
            self.checked.allowed += 1;
            return false;
        }
        let is_denied = options.deny.contains(&rule)
            || (options.deny_warnings && severity == Severity::Warning);
        let mut finding = describe(Finding {
            file: place.file.clone(),
            member: place.member.clone(),
            bundle: place.bundle,
            target: self.module.target.clone(),
            name: subject.name.map(Arc::from),
            demangled: subject.name.and_then(|name| self.module.demangled(name)),
            triton_hash: subject.triton_hash.map(Arc::from),
            is_function: subject.is_function,
            rule,
            rule_id: rule.id(),
            severity: if is_denied { Severity::Error } else { severity },
            message: String::new(),
            consumer: Site::default(),
            producer: None,
            register: None,
            unit: None,
            found: None,
            needed: None,
            fix: Vec::new(),
            waiver: None,
        });
        for &index in &subject.waivers {
            let waiver = &options.waivers[index];
            if waiver.rule == rule && waiver.covers_place(&finding.consumer.location) {
                self.checked.used_waivers.insert(index);
                finding.waiver.get_or_insert_with(|| waiver.reason.clone());
            }
        }
        let counts = finding.waiver.is_none();
        self.checked.findings.push(finding);
        counts
    }
}

//! Runs each source of advice on one kernel.

use std::collections::BTreeSet;
use std::sync::Arc;

use gfxlens_isa::{Flow, InstId, Reader};
use gfxlens_machine::Abilities;

use super::entry::Subject;
use super::kind::Topic;
use super::{AdviceRecord, AdviseOptions, AdvisedKernel, Depth};
use super::{accesses, hostcall, idioms, occupancy, spills, timing};
use crate::functions::{self, Decoded, Refusal, Visit};
use crate::memory;
use crate::scan::KernelRecord;
use crate::sources::Sources;
use crate::timeline::{self, Cache};

/// The outcome for one kernel.
#[derive(Default)]
pub(super) struct Advised {
    pub record: Arc<KernelRecord>,
    pub advice: Vec<AdviceRecord>,
    pub is_analysed: bool,
    pub is_stub: bool,
    pub has_calls: bool,
    pub lacks_timeline: bool,
    pub lacks_addresses: bool,
    /// The kernel, if it did not get the costly analyses.
    pub left_out: Option<Arc<AdvisedKernel>>,
    pub used_waivers: BTreeSet<usize>,
}

/// What the kernels of one module share.
pub(super) struct Adviser<'a> {
    pub options: &'a AdviseOptions,
    pub depth: &'a Depth,
    pub cache: &'a Cache,
    /// Whether any kernel asks for a hostcall buffer. If none does, their arguments need not be read.
    pub has_hostcall: bool,
}

impl Adviser<'_> {
    pub fn advise(&self, visit: &mut Visit<'_>) -> Advised {
        let record = visit.record.clone();
        let mut advised = Advised { is_stub: record.stub, record, ..Advised::default() };
        if !advised.is_stub
            && let Some((reader, decoded)) = visit.decode()
        {
            let outcome = self.analyse(visit, reader, &decoded, &mut advised);
            visit.note(outcome);
        }
        advised.advice.retain(|record| self.options.wants(record.kind));
        self.waive(visit, &mut advised);
        advised
    }

    fn analyse(
        &self,
        visit: &Visit<'_>,
        reader: &Reader<'_>,
        decoded: &Decoded,
        advised: &mut Advised,
    ) -> Result<(), Refusal> {
        let (function, record, module) = (&decoded.function, visit.record, visit.module);
        functions::require_whole(&function.gaps)?;
        let Some(gpu) = module.built_for else { return Ok(()) };
        let sources = Sources::new(reader, function, self.options.frames);
        let language = functions::language(record, &sources);
        let found = functions::idioms(function, record, gpu, language, &sources);
        if function.instructions.is_empty() || found.scope.leads_to_trap(InstId::FIRST) {
            advised.is_stub = true;
            return Ok(());
        }
        advised.is_analysed = true;
        let mut calls = function.flows.entries().filter(|(_, flow)| **flow == Flow::Call);
        advised.has_calls = calls.any(|(at, _)| !found.scope.leads_to_trap(at));

        let kernel = Arc::new(AdvisedKernel::new(record));
        let subject =
            Subject { record, kernel, function, sources: &sources, scope: &found.scope, language };
        let advice = &mut advised.advice;
        advice.extend(idioms::advise(&subject, &found.found, Abilities::of(gpu)));
        advice.extend(spills::advise(&subject));
        advice.extend(occupancy::advise(&subject));
        // Damaged metadata has a notice already.
        let arguments =
            self.has_hostcall.then(|| module.arguments(&visit.entry.symbol, Some(reader)).ok()?);
        advice.extend(
            arguments.flatten().and_then(|arguments| hostcall::advise(&subject, arguments)),
        );
        if self.depth.includes(record) {
            self.analyse_thoroughly(visit, reader, decoded, &subject, advised);
        } else {
            advised.left_out = Some(subject.kernel);
        }
        sources.finish()
    }

    fn analyse_thoroughly(
        &self,
        visit: &Visit<'_>,
        reader: &Reader<'_>,
        decoded: &Decoded,
        subject: &Subject<'_>,
        advised: &mut Advised,
    ) {
        let (options, function) = (self.options, subject.function);
        let addresses = || memory::Subject::of(visit, reader, decoded).ok();
        if options.wants_any(|kind| matches!(kind.0, Topic::BankConflict | Topic::ScatteredAccess))
        {
            match addresses().and_then(|code| memory::survey(code, options.frames)) {
                Some(survey) => advised.advice.extend(accesses::advise(subject, &survey)),
                None => advised.lacks_addresses = true,
            }
        }
        if subject.scope.has_loops() && options.wants_any(|kind| matches!(kind.0, Topic::Stall(_)))
        {
            match visit.module.runs_on.filter(|gpu| timeline::has_model(gpu)) {
                Some(gpu) => {
                    let (entrance, wave_size) = (visit.entry.entrance, decoded.wave_size);
                    let code = timeline::Subject { reader, function, entrance, wave_size, gpu };
                    advised.advice.extend(timing::advise(subject, code, addresses(), self.cache));
                }
                None => advised.lacks_timeline = true,
            }
        }
    }

    fn waive(&self, visit: &Visit<'_>, advised: &mut Advised) {
        let (module, kernel) = (visit.module, visit.record);
        let is_named = |pattern| {
            module.is_named_by(
                std::slice::from_ref(pattern),
                &kernel.name,
                kernel.triton_hash.as_deref(),
            )
        };
        for (index, waiver) in self.options.waivers.iter().enumerate() {
            for record in advised.advice.iter_mut().filter(|record| record.kind == waiver.kind) {
                if waiver.gpu.is_none_or(|gpu| module.built_for == Some(gpu))
                    && waiver.covers_place(&record.location)
                    && waiver.kernel.as_ref().is_none_or(is_named)
                {
                    advised.used_waivers.insert(index);
                    record.waiver.get_or_insert_with(|| waiver.reason.clone());
                }
            }
        }
    }
}

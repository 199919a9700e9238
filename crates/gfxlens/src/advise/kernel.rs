//! Runs each source of advice on one kernel.

use std::collections::BTreeSet;
use std::sync::Arc;

use gfxlens_isa::{Flow, InstId, Reader};
use gfxlens_machine::Abilities;
use gfxlens_target::Gpu;

use super::entry::Subject;
use super::kind::Topic;
use super::{AdviceRecord, AdviseOptions, AdvisedKernel, Depth};
use super::{accesses, hostcall, idioms, occupancy, spills, timing};
use crate::config::AdviceWaiver;
use crate::functions::{self, Decoded, Refusal, Visit};
use crate::memory::{self, LazySurvey};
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

/// A decoded kernel with what its module says of it.
pub(crate) struct Code<'a> {
    pub reader: &'a Reader<'a>,
    pub decoded: &'a Decoded,
    pub record: &'a Arc<KernelRecord>,
    pub entrance: gfxlens_analysis::check::Entrance,
    pub built_for: Option<&'static Gpu>,
    pub runs_on: Option<&'static Gpu>,
    pub survey: &'a LazySurvey<'a>,
}

/// The advice for one kernel, the weightiest first, without what the waivers at these places silence.
pub(crate) fn of_kernel(
    code: &Code<'_>,
    options: &AdviseOptions,
    waivers: &[usize],
    cache: &Cache,
) -> Vec<AdviceRecord> {
    let (adviser, mut advised) =
        (Adviser { options, depth: &Depth::All, cache, has_hostcall: true }, Advised::default());
    // The caller's own analyses name whatever keeps this one from the kernel.
    let _ = adviser.analyse(code, &mut advised);
    adviser.waive(waivers, &mut advised);
    advised.advice.retain(|record| record.waiver.is_none());
    advised.advice.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    advised.advice
}

/// The places of those that name the visited kernel and its GPU.
pub(crate) fn waivers_of(visit: &Visit<'_>, waivers: &[AdviceWaiver]) -> Vec<usize> {
    let (named, kernel) = (waivers.iter().map(|waiver| (&waiver.kernel, waiver.gpu)), visit.record);
    visit.module.waivers_of(named, Some(&kernel.name), kernel.triton_hash.as_deref())
}

impl Adviser<'_> {
    pub fn advise(&self, visit: &mut Visit<'_>) -> Advised {
        let record = visit.record.clone();
        let mut advised = Advised { is_stub: record.stub, record, ..Advised::default() };
        if !advised.is_stub
            && let Some((reader, decoded)) = visit.decode()
        {
            let addresses = || memory::Subject::of(visit, reader, &decoded).ok();
            let outcome = self.analyse(
                &Code {
                    reader,
                    decoded: &decoded,
                    record: visit.record,
                    entrance: visit.entry.entrance,
                    built_for: visit.module.built_for,
                    runs_on: visit.module.runs_on,
                    survey: &LazySurvey::new(&decoded.function, &addresses, self.options.frames),
                },
                &mut advised,
            );
            visit.note(outcome);
        }
        advised.advice.retain(|record| self.options.wants(record.kind));
        self.waive(&waivers_of(visit, &self.options.waivers), &mut advised);
        advised
    }

    fn analyse(&self, code: &Code<'_>, advised: &mut Advised) -> Result<(), Refusal> {
        let (reader, function, record) = (code.reader, &code.decoded.function, code.record);
        functions::require_whole(&function.gaps)?;
        let Some(gpu) = code.built_for else { return Ok(()) };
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
        let arguments = self.has_hostcall.then(|| (code.survey.subject)()?.arguments);
        advice.extend(
            arguments.flatten().and_then(|arguments| hostcall::advise(&subject, arguments)),
        );
        if self.depth.includes(record) {
            self.analyse_thoroughly(code, &subject, advised);
        } else {
            advised.left_out = Some(subject.kernel);
        }
        sources.finish()
    }

    fn analyse_thoroughly(&self, code: &Code<'_>, subject: &Subject<'_>, advised: &mut Advised) {
        let (options, function) = (self.options, subject.function);
        let Code { reader, decoded, survey, entrance, .. } = *code;
        if options.wants_any(|kind| matches!(kind.0, Topic::BankConflict | Topic::ScatteredAccess))
        {
            match survey.get() {
                Some(survey) => advised.advice.extend(accesses::advise(subject, survey)),
                None => advised.lacks_addresses = true,
            }
        }
        if subject.scope.has_loops() && options.wants_any(|kind| matches!(kind.0, Topic::Stall(_)))
        {
            match code.runs_on.filter(|gpu| timeline::has_model(gpu)) {
                Some(gpu) => {
                    let wave_size = decoded.wave_size;
                    let code = timeline::Subject { reader, function, entrance, wave_size, gpu };
                    advised.advice.extend(timing::advise(subject, code, survey, self.cache));
                }
                None => advised.lacks_timeline = true,
            }
        }
    }

    fn waive(&self, waivers: &[usize], advised: &mut Advised) {
        for &index in waivers {
            let waiver = &self.options.waivers[index];
            for record in &mut advised.advice {
                if record.kind == waiver.kind && waiver.covers_place(&record.location) {
                    advised.used_waivers.insert(index);
                    record.waiver.get_or_insert_with(|| waiver.reason.clone());
                }
            }
        }
    }
}

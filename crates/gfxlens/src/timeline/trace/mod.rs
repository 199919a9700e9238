//! Traces of rocprofv3: what was measured, beside what the model gives.
//!
//! A trace tells the model which path a loop takes and how the kernel was launched. No measured time
//! reaches the model.

mod costs;
mod inputs;
mod iterations;
mod loops;
mod model;
mod paths;
mod program;
mod record;
mod saved;
mod soundness;
mod tally;
mod waits;

use std::cmp::Reverse;
use std::sync::Arc;

use gfxlens_object::Place;
use gfxlens_target::{TargetId, WaveSize};
use gfxlens_trace::{Code, Source, Trace};

use super::{Cache, LoopRecord, TimelineOptions};
use crate::name::{Demangler, is_selected};
use crate::notice::{Notice, NoticeKind};
use crate::scan::{KernelRecord, ScanSummary};
use costs::Costs;
pub(crate) use inputs::Sorted;
use loops::Traced;
use program::{Part, Program};
pub use record::{
    Basis, GpuSource, Measured, MeasuredCost, MeasuredWait, TraceRecord, TraceTotals,
};
use saved::Saved;
use tally::Tally;

/// What stands for the name of a function that the trace does not name.
const UNNAMED: &str = "<unnamed>";

/// What was met in the traces among the inputs.
#[derive(Default)]
pub(crate) struct Traces {
    pub kernels_selected: usize,
    kernels_read: usize,
    notices: Vec<Notice>,
    cache: Cache,
}

impl Traces {
    /// Hands each trace to `sink` with its loops, the costliest first.
    pub fn read(
        inputs: &Sorted,
        options: &TimelineOptions,
        mut sink: impl FnMut(TraceRecord, Vec<LoopRecord>),
    ) -> Self {
        let mut traces = Self::default();
        traces.notices.extend(inputs.found.refused.iter().cloned().map(inputs::notice));
        for source in &inputs.found.traces {
            if options.scan.read.is_stopped() {
                let place = Place::new(0, &source.path().to_string_lossy());
                let reason = crate::read::STOPPED.into();
                traces.notices.push(Notice::new(&place, NoticeKind::Unreadable, reason));
                break;
            }
            match Trace::read(source) {
                Ok(trace) => {
                    if let Some((record, loops)) = traces.join(source, trace, options) {
                        sink(record, loops);
                    }
                }
                Err(problem) => traces.notices.push(inputs::notice(problem)),
            }
        }
        traces
    }

    /// Adds the kernels and the notices to those of the walk over the code among `inputs`.
    pub fn count_in(&self, inputs: &Sorted, scan: &mut ScanSummary) {
        inputs.excuse(&mut scan.notices);
        scan.kernels_read += self.kernels_read;
        scan.kernels_selected += self.kernels_selected;
        // Dispatches share their code objects.
        let mut seen = foldhash::HashSet::default();
        let news = self.notices.iter().filter(|notice| seen.insert(notice.to_string()));
        news.for_each(|notice| scan.notices.push(notice.clone()));
    }

    /// `None` if no kernel of it is selected, or a notice says why.
    fn join(
        &mut self,
        source: &Source,
        trace: Trace,
        options: &TimelineOptions,
    ) -> Option<(TraceRecord, Vec<LoopRecord>)> {
        let Trace { code, gfx_major, waves, mut problems } = trace;
        let place = Place::new(0, &source.path().to_string_lossy());
        let demangler = Demangler::default();
        let selects = |name: Option<&str>| {
            is_selected(&options.scan.kernels, name.unwrap_or(UNNAMED), None, &demangler)
        };
        let met = code
            .functions
            .iter()
            .filter(|(rows, _)| code.rows[rows.clone()].iter().any(program::was_met));
        let mut names: Vec<_> = met.map(|(_, name)| name.as_deref()).collect();
        names.extend(names.is_empty().then_some(None));
        let selected = names.iter().filter(|&&name| selects(name)).count();
        self.kernels_read += names.len();
        self.kernels_selected += selected;
        if selected == 0 {
            return None;
        }
        if !code.has_addresses {
            let record = summarise(&place, &code, &Tally::of_rows(&code, false), options);
            return Some((record, Vec::new()));
        }

        let mut saved = Saved::find(source, &code, &options.scan);
        self.notices.append(&mut saved.notices);
        let (named, objection) = named_gpu(options.scan.read.gpu, saved.target, gfx_major);
        self.notices.extend(
            objection.clone().map(|cause| Notice::new(&place, NoticeKind::Unsupported, cause)),
        );
        let lanes = saved.kernels.iter().find_map(|kernel| kernel.wave_size).or(options.wave_size);
        let wave_size = lanes.and_then(WaveSize::from_lanes);
        let program = match named {
            Some((target, _)) => Some(Program::new(&code, target.gpu(), wave_size)),
            None => Program::assume(&code, gfx_major, wave_size),
        };
        let Some(program) = program.filter(|program| !program.parts.is_empty()) else {
            let cause = "the instructions of its GPU are not known".into();
            self.notices.push(Notice::new(&place, NoticeKind::Undecoded, cause));
            return None;
        };
        let (target, gpu_source) =
            named.unwrap_or((TargetId::new(program.gpu), GpuSource::Assumed));
        let target: Arc<str> = target.to_string().into();

        let file = source.totals_file();
        problems.extend(soundness::missing_rows(&program, &file));
        let before = problems.len();
        let tally = Tally::new(&program, &waves, &mut problems);
        if problems.len() == before {
            problems.extend(soundness::disagreement(&program, &tally, &file));
        }
        self.notices.extend(problems.into_iter().map(inputs::notice));
        let record = TraceRecord {
            name: costliest(&program, &tally).map(Into::into),
            target: Some(target.clone()),
            gpu_source: Some(gpu_source),
            waves_unread: waves.len() - tally.waves,
            ..summarise(&place, &code, &tally, options)
        };

        let mut loops = Vec::new();
        for (index, part) in program.parts.iter().enumerate().filter(|(_, part)| selects(part.name))
        {
            let name = part.name.unwrap_or(UNNAMED);
            let kernel = Arc::new(KernelRecord {
                file: place.file.clone(),
                target: target.clone(),
                name: name.into(),
                demangled: options.scan.demangle.then(|| demangler.demangle(name)),
                ..saved.launched(part, tally.launch, &options.scan)
            });
            let (objection, total) = (objection.as_deref(), record.cycles.or(record.samples));
            let traced = Traced {
                program: &program,
                tally: &tally,
                index,
                kernel,
                options,
                cache: &self.cache,
                objection,
                total,
            };
            let mut refusals = Vec::new();
            loops.extend(traced.loops(&mut refusals));
            let notice = |(kind, cause)| Notice::about(&place, name, kind, cause);
            self.notices.extend(refusals.into_iter().map(notice));
        }
        loops.sort_by_key(|&(cost, _)| Reverse(cost));
        Some((record, loops.into_iter().map(|(_, record)| record).collect()))
    }
}

/// The GPU that is given or saved, and why the given one cannot be that of the trace.
fn named_gpu(
    given: Option<TargetId>,
    saved: Option<TargetId>,
    major: Option<u8>,
) -> (Option<(TargetId, GpuSource)>, Option<String>) {
    // A code object of another version is left over from another run.
    let saved =
        saved.filter(|saved| major.is_none_or(|major| major == saved.gpu().isa_version().0));
    let of_saved = saved.map(|saved| match saved.gpu().is_generic() {
        true => (TargetId::new(saved.gpu().weakest_member()), GpuSource::Assumed),
        false => (saved, GpuSource::CodeObject),
    });
    let Some(given) = given else { return (of_saved, None) };
    let other = match (saved, major) {
        (Some(saved), _) => (!saved.compatibility(&given).may_load()).then(|| saved.to_string()),
        (None, major) => {
            let other = major.filter(|&major| major != given.gpu().isa_version().0);
            other.map(|major| format!("a gfx{major} GPU"))
        }
    };
    match other {
        Some(other) => (of_saved, Some(format!("it was traced on {other}, and not on {given}"))),
        None => (Some((given, GpuSource::Given)), None),
    }
}

fn costliest<'a>(program: &Program<'a>, tally: &Tally) -> Option<&'a str> {
    let costs = tally.costs.as_ref().unwrap_or(&tally.hits);
    let cost =
        |part: &&Part<'_>| part.rows.iter().map(|&row| costs[row]).fold(0, u64::saturating_add);
    program.parts.iter().max_by_key(cost)?.name
}

/// The totals, without what needs the GPU.
fn summarise(place: &Place, code: &Code, tally: &Tally, options: &TimelineOptions) -> TraceRecord {
    let costs = Costs::new(code, tally, options.frames, (0..code.rows.len()).collect());
    let lists = costs.lists(options.annotate, |group| costs.totals(group));
    TraceRecord {
        file: place.file.clone(),
        name: None,
        target: None,
        gpu_source: None,
        basis: tally.basis,
        waves: tally.waves,
        waves_unread: 0,
        waves_per_simd: tally.launch.waves_per_simd,
        waves_per_workgroup: tally.launch.waves_per_workgroup,
        cycles: costs.total().filter(|_| tally.basis != Basis::Samples),
        lacks_idle: tally.basis == Basis::Totals && !code.has_stalls,
        samples: costs.total_samples(),
        lines: lists.lines,
        hottest: lists.hottest,
        waits: costs.waits(1),
        annotation: lists.annotation,
    }
}

//! Analyses the kernels that have made the shortlist, and fits their code into the page.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex};

use gfxlens_isa::Reader;
use gfxlens_object::{ArgumentLists, Body};
use serde::Serialize;

use super::ReportOptions;
use super::advice::Guidance;
use super::detail::Detail;
use super::findings::{Item, first_of_each_rule};
use super::html::packed;
use super::ranking::Rank;
use super::survey::{Candidate, HeldModule};
use crate::advise::{self, AdviseOptions};
use crate::check::Checked;
use crate::functions::{Decoded, Refusal, tasks};
use crate::memory::{self, LazySurvey, MemoryOptions};
use crate::notice::{Notice, NoticeKind};
use crate::regs::{self, RegsOptions, RegsRecord};
use crate::scan::KernelRecord;
use crate::timeline::{self, KernelLoops, Subject, TimelineOptions};
use crate::words::source_text::SourceText;
use crate::words::timing;

/// Of the packed code, for each kernel that was asked for. One long kernel may use the share of many.
const BYTES_FOR_A_KERNEL: usize = 50_000;
const MIN_BYTES: usize = 5_000_000;
const MAX_INSTRUCTIONS: usize = 100_000;
/// Packed, until the first kernels have shown their own rate.
const USUAL_BYTES_FOR_AN_INSTRUCTION: usize = 12;
/// Kernels differ in length, so one batch each would leave threads idle.
const BATCHES_FOR_A_THREAD: usize = 4;

const NOT_WHOLLY_READ: &str = "Not all of its code could be read; see what was skipped.";

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Code {
    Held {
        packed: String,
        matrix_efficiency: Option<f64>,
        matrix_percent: Option<String>,
        #[serde(skip)]
        quoted_files: BTreeSet<String>,
    },
    Absent {
        reason: String,
        /// Whether a report of this kernel alone would not have it either.
        is_final: bool,
    },
}

impl Code {
    pub fn quoted_files(&self) -> impl Iterator<Item = &String> {
        match self {
            Self::Held { quoted_files, .. } => Some(quoted_files).into_iter().flatten(),
            Self::Absent { .. } => None.into_iter().flatten(),
        }
    }
}

fn absent(reason: impl Into<String>) -> Code {
    Code::Absent { reason: reason.into(), is_final: true }
}

fn crowded_out() -> Code {
    Code::Absent {
        reason: "The code of other kernels has filled the page.".into(),
        is_final: false,
    }
}

/// What the analyses make of one kernel.
pub(super) struct Analysed {
    pub code: Code,
    /// What `memory` has found.
    pub races: Checked,
    /// What they had to skip.
    pub notices: Vec<Notice>,
}

impl Analysed {
    fn only(code: Code) -> Self {
        Self { code, races: Checked::default(), notices: Vec::new() }
    }
}

/// An outcome for each of `candidates`, which get the room in their order.
pub(super) fn gather(
    candidates: &[(Rank, Arc<Candidate>)],
    options: &ReportOptions,
    sources: &Mutex<SourceText>,
    threads: usize,
) -> io::Result<Vec<Analysed>> {
    let frames = options.check.frames;
    let analyst = Analyst {
        regs: RegsOptions { frames, annotate: true, ..RegsOptions::default() },
        timeline: TimelineOptions { frames, annotate: true, ..TimelineOptions::default() },
        advise: AdviseOptions {
            frames,
            waivers: options.advice_waivers.clone(),
            ..AdviseOptions::default()
        },
        memory: MemoryOptions {
            check: options.check.clone(),
            with_lanes: true,
            ..MemoryOptions::default()
        },
        cache: timeline::Cache::default(),
        sources,
    };
    let mut all = Vec::new();
    let mut room = Room::new(MIN_BYTES.max(BYTES_FOR_A_KERNEL * candidates.len()));
    while all.len() < candidates.len() {
        // A round takes the kernels that are likely to fit, so that little is analysed in vain.
        let mut count = 0;
        let round = candidates[all.len()..].iter().map(|(rank, candidate)| (rank, &**candidate));
        let round = Vec::from_iter(round.take_while(|(_, candidate)| {
            count += instructions(candidate);
            room.is_likely_to_hold(count)
        }));
        if round.is_empty() {
            all.push(Analysed::only(crowded_out()));
        }
        let mut outcomes = analyst.round(round.clone(), threads);
        for (rank, candidate) in round {
            let analysed =
                outcomes.remove(rank).unwrap_or(Ok(Analysed::only(absent(NOT_WHOLLY_READ))))?;
            all.push(Analysed {
                code: room.admit(analysed.code, instructions(candidate)),
                ..analysed
            });
        }
    }
    Ok(all)
}

/// The bytes that are left for packed code, and how well it has packed so far.
struct Room {
    left_bytes: usize,
    seen_bytes: usize,
    seen_instructions: usize,
}

impl Room {
    fn new(left_bytes: usize) -> Self {
        Self { left_bytes, seen_bytes: USUAL_BYTES_FOR_AN_INSTRUCTION, seen_instructions: 1 }
    }

    fn is_likely_to_hold(&self, instructions: usize) -> bool {
        let bytes_each = self.seen_bytes as f64 / self.seen_instructions as f64;
        instructions as f64 * bytes_each <= self.left_bytes as f64
    }

    fn admit(&mut self, code: Code, instructions: usize) -> Code {
        let Code::Held { packed, .. } = &code else { return code };
        self.seen_bytes += packed.len();
        self.seen_instructions += instructions;
        let Some(left_bytes) = self.left_bytes.checked_sub(packed.len()) else {
            return crowded_out();
        };
        self.left_bytes = left_bytes;
        code
    }
}

/// Those that the page would list. A function that is refused has none.
fn instructions(candidate: &Candidate) -> usize {
    let function = candidate.decoded.as_ref().map(|decoded| &decoded.function);
    let count =
        function.filter(|function| function.gaps.is_empty()).map(|each| each.instructions.len());
    count.filter(|&count| count <= MAX_INSTRUCTIONS).unwrap_or(0)
}

struct Analyst<'a> {
    regs: RegsOptions,
    timeline: TimelineOptions,
    advise: AdviseOptions,
    memory: MemoryOptions,
    cache: timeline::Cache,
    sources: &'a Mutex<SourceText>,
}

type Outcome = io::Result<Analysed>;

impl Analyst<'_> {
    fn round(
        &self,
        mut round: Vec<(&Rank, &Candidate)>,
        threads: usize,
    ) -> BTreeMap<Rank, Outcome> {
        round.sort_by_key(|&(&(_, position), _)| position);
        let module = |candidate: &Candidate| Arc::as_ptr(&candidate.module);
        // A batch shares a reader. A listing is one batch, since its reader parses all the text.
        let batches = round.chunk_by(|a, b| module(a.1) == module(b.1)).flat_map(|of_module| {
            let held = of_module[0].1.module.get();
            let is_listing = held.is_some_and(|held| matches!(held.code.body, Body::Listing(_)));
            let count = if is_listing || threads == 1 { 1 } else { BATCHES_FOR_A_THREAD * threads };
            of_module.chunks(of_module.len().div_ceil(count))
        });
        let outcomes = tasks::map(threads, &Vec::from_iter(batches), |batch| self.batch(batch));
        round.iter().map(|&(&rank, _)| rank).zip(outcomes.into_iter().flatten()).collect()
    }

    /// One outcome for each of `batch`, which are of one module.
    fn batch(&self, batch: &[(&Rank, &Candidate)]) -> Vec<Outcome> {
        let read = |module: &HeldModule| {
            let each = |reader: &Reader<'_>| {
                let lists = crate::functions::argument_lists(&module.code.body, Some(reader)).ok();
                batch
                    .iter()
                    .map(|(_, candidate)| self.kernel(reader, (module, lists.as_ref()), candidate))
                    .collect()
            };
            Reader::with(&module.code.body, module.built_for, each).ok()
        };
        // The survey has said why a module cannot be read.
        let unread = || batch.iter().map(|_| Ok(Analysed::only(absent(NOT_WHOLLY_READ)))).collect();
        batch[0].1.module.get().and_then(read).unwrap_or_else(unread)
    }

    fn kernel(
        &self,
        reader: &Reader<'_>,
        (module, lists): (&HeldModule, Option<&ArgumentLists>),
        candidate: &Candidate,
    ) -> Outcome {
        let (mut refusals, mut in_memory) =
            (Vec::new(), memory::Found::new(candidate.record.clone()));
        let code = match &candidate.decoded {
            Some(decoded) => self.code(
                reader,
                (module, lists),
                candidate,
                decoded,
                &mut in_memory,
                &mut refusals,
            )?,
            None => {
                // `check` does not even try on a GPU without tables, so the cause is not known yet.
                let fault = candidate.entry.decode(reader, module.built_for).err();
                refusals.extend(fault.map(|fault| (NoticeKind::Undecoded, fault.reason)));
                absent(NOT_WHOLLY_READ)
            }
        };
        let notice = |(kind, reason)| {
            Notice::about(&module.code.place, &candidate.record.name, kind, reason)
        };
        Ok(Analysed {
            code,
            races: in_memory.checked,
            notices: refusals.into_iter().map(notice).collect(),
        })
    }

    fn code(
        &self,
        reader: &Reader<'_>,
        (module, lists): (&HeldModule, Option<&ArgumentLists>),
        candidate: &Candidate,
        decoded: &Decoded,
        in_memory: &mut memory::Found,
        refusals: &mut Vec<Refusal>,
    ) -> io::Result<Code> {
        let function = &decoded.function;
        if function.gaps.is_empty() && function.instructions.len() > MAX_INSTRUCTIONS {
            return Ok(absent(format!("It has more than {MAX_INSTRUCTIONS} instructions.")));
        }
        let mut pressure = RegsRecord::new(KernelRecord::clone(&candidate.record));
        refusals.extend(
            regs::analyse(reader, function, module.built_for, &self.regs, &mut pressure).err(),
        );
        if pressure.peak_live_vgprs.is_none() {
            return Ok(absent(NOT_WHOLLY_READ));
        }
        let mut timed = KernelLoops::new(candidate.record.clone());
        let has_model = timeline::has_model(module.runs_on);
        let (kernel, record, gpu) = (&candidate.entry.symbol, &*candidate.record, module.runs_on);
        let arguments = lists.and_then(|lists| lists.get(kernel.function())).map(Vec::as_slice);
        let addressed = memory::Subject {
            reader,
            decoded,
            kernel,
            record,
            gpu,
            arguments,
            launched_shape: candidate.launched_shape,
        };
        let addresses = || Some(addressed);
        let survey = LazySurvey::new(function, &addresses, self.regs.frames);
        if has_model {
            timed.follows_waves = true;
            timed.find_lds_conflicts(gpu, &survey, &self.timeline);
            let (entrance, wave_size) = (candidate.entry.entrance, decoded.wave_size);
            let subject = Subject { reader, function, entrance, wave_size, gpu: module.runs_on };
            refusals
                .extend(timeline::analyse(subject, &self.timeline, &self.cache, &mut timed).err());
        }
        timeline::sort(&mut timed.loops);

        // A kernel that cannot be run is no fault of the input. Its page and the totals say that it was not.
        let _ = in_memory.examine(addressed, &candidate.owner, &self.memory);
        let findings =
            first_of_each_rule(in_memory.checked.findings.iter().chain(&candidate.findings));
        let findings = findings.iter().map(|finding| Item::new(finding, None)).collect();
        let mut detail = Detail::new(&pressure, &timed.loops, has_model, findings, self.sources);
        let code = advise::Code {
            reader,
            decoded,
            record: &candidate.record,
            entrance: candidate.entry.entrance,
            built_for: Some(module.built_for),
            runs_on: Some(gpu),
            survey: &survey,
        };
        let advice = advise::of_kernel(&code, &self.advise, &candidate.advice_waivers, &self.cache);
        let accesses = Some(&in_memory.record).filter(|record| record.launch.is_some());
        detail.guidance = Guidance::new(&advice, accesses);
        let hottest = timed.loops.first().filter(|each| each.matrix_instructions > 0);
        let matrix_efficiency = hottest.and_then(|each| each.matrix_efficiency);
        let matrix_percent = matrix_efficiency.map(timing::percent);
        Ok(Code::Held {
            quoted_files: detail.quoted_files(),
            packed: packed(&detail)?,
            matrix_efficiency,
            matrix_percent,
        })
    }
}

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
use super::findings::Item;
use super::html::packed;
use super::ranking::{Rank, Shortlist};
use super::survey::{Candidate, HeldModule};
use crate::functions::{Decoded, Refusal, tasks};
use crate::notice::{Notice, NoticeKind};
use crate::regs::{self, RegsOptions, RegsRecord};
use crate::scan::KernelRecord;
use crate::timeline::{self, KernelLoops, Subject, TimelineOptions};
use crate::words::source_text::SourceText;
use crate::words::timing;
use crate::{advise, memory};

/// Of the packed code, for each kernel that was asked for. One long kernel may use the share of many.
const BYTES_FOR_A_KERNEL: usize = 50_000;
const MIN_BYTES: usize = 5_000_000;
const MAX_INSTRUCTIONS: usize = 100_000;
/// Packed, until the first kernels have shown their own rate.
const USUAL_BYTES_FOR_AN_INSTRUCTION: usize = 12;
/// Kernels differ in length, so one batch each would leave threads idle.
const BATCHES_FOR_A_THREAD: usize = 4;

const PAGE_IS_FULL: &str = "The code of other kernels has filled the page.";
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
    Code::Absent { reason: reason.into() }
}

/// The code of each of `candidates` or why it is absent, and what the analyses had to skip.
pub(super) fn gather(
    candidates: &Shortlist<Candidate>,
    options: &ReportOptions,
    sources: &Mutex<SourceText>,
    threads: usize,
) -> io::Result<(BTreeMap<Rank, Code>, Vec<Notice>)> {
    let frames = options.check.frames;
    let analyst = Analyst {
        regs: RegsOptions { frames, annotate: true, ..RegsOptions::default() },
        timeline: TimelineOptions { frames, annotate: true, ..TimelineOptions::default() },
        cache: timeline::Cache::default(),
        sources,
    };
    let (mut codes, mut notices) = (BTreeMap::new(), Vec::new());
    let mut room = Room::new(MIN_BYTES.max(BYTES_FOR_A_KERNEL * candidates.values.len()));
    let mut waiting = candidates.values.iter().peekable();
    while let Some(&(&first, _)) = waiting.peek() {
        // A round takes the kernels that are likely to fit, so that little is analysed in vain.
        let mut count = 0;
        let round = Vec::from_iter(std::iter::from_fn(|| {
            waiting.next_if(|(_, candidate)| {
                count += instructions(candidate);
                room.is_likely_to_hold(count)
            })
        }));
        if round.is_empty() {
            waiting.next();
            codes.insert(first, absent(PAGE_IS_FULL));
        }
        for (rank, outcome) in analyst.round(round, threads) {
            let (code, met) = outcome?;
            codes.insert(rank, room.admit(code, instructions(&candidates.values[&rank])));
            notices.extend(met);
        }
    }
    Ok((codes, notices))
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
            return absent(PAGE_IS_FULL);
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
    cache: timeline::Cache,
    sources: &'a Mutex<SourceText>,
}

type Outcome = io::Result<(Code, Vec<Notice>)>;

impl Analyst<'_> {
    fn round(
        &self,
        mut round: Vec<(&Rank, &Candidate)>,
        threads: usize,
    ) -> BTreeMap<Rank, Outcome> {
        round.sort_by_key(|&(&(_, position), _)| position);
        let module = |candidate: &Candidate| candidate.module.as_ref().map(Arc::as_ptr);
        // A batch shares a reader. A listing is one batch, since its reader parses all the text.
        let batches = round.chunk_by(|a, b| module(a.1) == module(b.1)).flat_map(|of_module| {
            let held = of_module[0].1.module.as_ref();
            let is_listing = held.is_some_and(|held| matches!(held.code.body, Body::Listing(_)));
            let count = if is_listing || threads == 1 { 1 } else { BATCHES_FOR_A_THREAD * threads };
            of_module.chunks(of_module.len().div_ceil(count))
        });
        let outcomes = tasks::map(threads, &Vec::from_iter(batches), |batch| self.batch(batch));
        round.iter().map(|&(&rank, _)| rank).zip(outcomes.into_iter().flatten()).collect()
    }

    /// One outcome for each of `batch`, which are of one module.
    fn batch(&self, batch: &[(&Rank, &Candidate)]) -> Vec<Outcome> {
        let read = |module: &Arc<HeldModule>| {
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
        let unread = || batch.iter().map(|_| Ok((absent(NOT_WHOLLY_READ), Vec::new()))).collect();
        batch[0].1.module.as_ref().and_then(read).unwrap_or_else(unread)
    }

    fn kernel(
        &self,
        reader: &Reader<'_>,
        (module, lists): (&HeldModule, Option<&ArgumentLists>),
        candidate: &Candidate,
    ) -> Outcome {
        let mut refusals = Vec::new();
        let code = match &candidate.decoded {
            Some(decoded) => {
                self.code(reader, (module, lists), candidate, decoded, &mut refusals)?
            }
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
        Ok((code, refusals.into_iter().map(notice).collect()))
    }

    fn code(
        &self,
        reader: &Reader<'_>,
        (module, lists): (&HeldModule, Option<&ArgumentLists>),
        candidate: &Candidate,
        decoded: &Decoded,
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
        if has_model {
            timed.find_lds_conflicts(addressed, &self.timeline);
            let (entrance, wave_size) = (candidate.entry.entrance, decoded.wave_size);
            let subject = Subject { reader, function, entrance, wave_size, gpu: module.runs_on };
            refusals
                .extend(timeline::analyse(subject, &self.timeline, &self.cache, &mut timed).err());
        }
        timeline::sort(&mut timed.loops);

        let findings = candidate.findings.iter().map(|finding| Item::new(finding, None)).collect();
        let mut detail = Detail::new(&pressure, &timed.loops, has_model, findings, self.sources);
        let code = advise::Code {
            reader,
            decoded,
            record: &candidate.record,
            entrance: candidate.entry.entrance,
            built_for: Some(module.built_for),
            runs_on: Some(gpu),
            addresses: &|| Some(addressed),
        };
        let frames = self.regs.frames;
        let advice = advise::of_kernel(&code, frames, &self.cache);
        detail.guidance = Guidance::new(&advice, memory::of_kernel(addressed, frames));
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

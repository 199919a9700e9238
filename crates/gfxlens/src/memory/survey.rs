//! A quick look at a kernel's accesses, for other commands: its first wave in the first trips of its loops.
//!
//! That shows conflicts and scattered accesses. Its counts are those of that part alone.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use gfxlens_analysis::memory::{Cycles, Effort, Tally};
use gfxlens_isa::{Flags, Function, InstId};
use gfxlens_machine::banks::Evidence;

use super::kernel::{Run, Subject, run};
use super::{AccessRecord, MemoryOptions, accesses};
use crate::sources::Frames;

/// The cycles of each DS instruction, where they rest on no trial value, assumed shape or disputed table.
pub(crate) type LdsCycles = HashMap<InstId, Cycles>;

pub(crate) struct Survey {
    pub accesses: Vec<AccessRecord>,
    /// The workgroup's dimensions, if they matter and had to be guessed.
    pub guessed_shape: Option<[u32; 3]>,
    lds_cycles: LdsCycles,
}

/// Reads the kernel's arguments, so it is called only if they are needed.
pub(crate) type FindSubject<'a> = &'a dyn Fn() -> Option<Subject<'a>>;

/// Runs the kernel once, when the first analysis asks.
pub(crate) struct LazySurvey<'a> {
    function: &'a Function,
    pub subject: FindSubject<'a>,
    /// `None` if nobody will ask for the accesses.
    frames: Option<Frames>,
    survey: OnceCell<Option<Survey>>,
}

impl<'a> LazySurvey<'a> {
    pub fn new(function: &'a Function, subject: FindSubject<'a>, frames: Frames) -> Self {
        Self { frames: Some(frames), ..Self::for_cycles(function, subject) }
    }

    /// One without accesses, which spares the search for their lines and cures.
    pub fn for_cycles(function: &'a Function, subject: FindSubject<'a>) -> Self {
        Self { function, subject, frames: None, survey: OnceCell::new() }
    }

    /// `None` if the kernel cannot be run.
    pub fn get(&self) -> Option<&Survey> {
        self.survey.get_or_init(|| survey((self.subject)()?, self.frames)).as_ref()
    }

    /// For the timeline, so a kernel without DS instructions in a loop is not run.
    pub fn lds_cycles(&self) -> LdsCycles {
        let function = self.function;
        let in_loops = function.blocks.iter().filter(|block| block.innermost_loop.is_some());
        let mut instructions =
            in_loops.flat_map(|block| &function.instructions[block.instructions.clone()]);
        let survey = instructions.any(|each| each.is(Flags::DS)).then(|| self.get());
        survey.flatten().map(|survey| survey.lds_cycles.clone()).unwrap_or_default()
    }
}

fn survey(subject: Subject<'_>, frames: Option<Frames>) -> Option<Survey> {
    let mut options = MemoryOptions::default();
    options.check.frames = frames.unwrap_or_default();
    let conclude = |run: &Run<'_>| Survey {
        accesses: if frames.is_some() { accesses::group(run, false) } else { Vec::new() },
        guessed_shape: (!run.has_shape()).then_some(run.chosen.launch.shape),
        lds_cycles: lds_cycles(run),
    };
    let mut survey = run(subject, &options, Effort::Survey, conclude).ok()??;
    let one_row = [subject.record.workgroup_size, 1, 1];
    if survey.guessed_shape.is_some_and(|shape| shape != one_row) && !survey.accesses.is_empty() {
        // Code reads all three IDs also for a workgroup that is one row, so keep what holds for that too.
        let subject = Subject { launched_shape: Some(one_row), ..subject };
        let in_row = run(subject, &options, Effort::Survey, conclude).ok()??;
        let outcome = |access: &AccessRecord| {
            let ways = access.conflicts.as_ref().map(|conflicts| conflicts.ways);
            let is_scattered = access.cache_lines.as_ref().map(|lines| lines.is_scattered);
            (access.location.spot(), ways, is_scattered)
        };
        let alike: HashSet<_> = in_row.accesses.iter().map(outcome).collect();
        survey.accesses.retain(|access| alike.contains(&outcome(access)));
    }
    Some(survey)
}

fn lds_cycles(run: &Run<'_>) -> LdsCycles {
    let of_tally = |tally: &Tally| {
        let (sample, (routine, id)) = (tally.slowest.as_ref()?, run.program.locate(tally.at));
        let is_sure =
            tally.is_resolved() && !tally.varies && sample.row.evidence != Evidence::Disputed;
        (run.has_shape() && is_sure && routine == 0).then_some((id, sample.cycles))
    };
    run.outcome.tallies.iter().filter_map(of_tally).collect()
}

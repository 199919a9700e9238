//! Runs one kernel, and sums up what it does.

use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_analysis::memory::{
    At, Doubt, Effort, Outcome, Program, Routine, Space, Taint, Tally, Use, evaluate,
};
use gfxlens_isa::{Flow, Function, InstId, Reader};
use gfxlens_machine::banks::BankTable;
use gfxlens_object::{Argument, Descriptor, Kernel};
use gfxlens_target::{Gpu, MAX_WORKGROUP_SIZE};

use super::launch::Chosen;
use super::{MemoryOptions, MemoryRecord, accesses, findings};
use crate::check::{Checked, Code, Owner, RuleFamily, Site};
use crate::functions::{self, Decoded, Refusal, Visit};
use crate::notice::NoticeKind;
use crate::scan::KernelRecord;
use crate::sources::{Location, Sources};
use crate::words::place::position;

/// The callees of one kernel that are followed.
const MAX_CALLEES: usize = 64;
/// The smallest workgroup that is assumed.
const MIN_ASSUMED_SIZE: u32 = 32;

pub(crate) struct Found {
    pub record: MemoryRecord,
    pub checked: Checked,
    /// Which of the options' arguments the kernel has.
    pub given: Vec<usize>,
}

/// A kernel that was run.
pub(super) struct Run<'a> {
    pub program: &'a Program<'a>,
    pub chosen: Chosen<'a>,
    pub outcome: Outcome,
    pub banks: BankTable,
    codes: Vec<Code<'a>>,
}

impl Run<'_> {
    /// Whether the workgroup's dimensions are known, or do not matter.
    pub fn has_shape(&self) -> bool {
        self.chosen.record.is_shape_known || self.chosen.launch.setup.workitem_dimensions == 1
    }

    pub fn site(&self, at: At) -> Site {
        let (routine, id) = self.program.locate(at);
        self.codes[routine].site(id)
    }

    pub fn location(&self, at: At) -> Location {
        let (routine, id) = self.program.locate(at);
        let sources = &self.codes[routine].sources;
        sources.location(id, sources.frame(id))
    }

    /// What groups instructions: their source line, or without one their block.
    pub fn line_of(&self, at: At) -> (Option<Arc<str>>, usize, usize) {
        let Location { source_file, source_line, .. } = self.location(at);
        match source_line {
            Some(line) => (source_file, 0, line as usize),
            None => (None, self.program.locate(at).0, self.program.block(at).index()),
        }
    }

    /// `v_cvt_i32_f64 at line 12`.
    pub fn mention(&self, at: At) -> String {
        let name = self.program.described(at).instruction.opcode.stem();
        format!("{name} at {}", position(&self.location(at)))
    }
}

/// The functions that `kernel` can call by name, and for each of them and itself the places that address one.
fn callees(
    reader: &Reader<'_>,
    name: &str,
    kernel: &Decoded,
) -> (Vec<Function>, Vec<HashMap<InstId, usize>>) {
    let (mut names, mut functions, mut links) = (vec![name.to_owned()], Vec::new(), Vec::new());
    while let Some(name) = names.get(links.len()) {
        let function: &Function =
            links.len().checked_sub(1).map_or(&kernel.function, |it| &functions[it]);
        let may_call = !links.is_empty() || function.flows.contains(&Flow::Call);
        let symbols = if may_call { reader.addressed_symbols(name, function) } else { Vec::new() };
        let mut own = HashMap::default();
        for (at, symbol) in symbols {
            if !names.contains(&symbol)
                && names.len() <= MAX_CALLEES
                && let Ok(callee) =
                    reader.function_in(&Kernel::undescribed(&symbol), kernel.wave_size)
                && callee.gaps.is_empty()
            {
                functions.push(callee);
                names.push(symbol.clone());
            }
            own.extend(
                names.iter().position(|known| *known == symbol).map(|routine| (at, routine)),
            );
        }
        links.push(own);
    }
    (functions, links)
}

/// A kernel with what its module and a trace say of it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub reader: &'a Reader<'a>,
    pub decoded: &'a Decoded,
    pub kernel: &'a Kernel,
    pub record: &'a KernelRecord,
    /// The GPU that it runs on.
    pub gpu: &'static Gpu,
    /// `None` without metadata.
    pub arguments: Option<&'a [Argument]>,
    pub launched_shape: Option<[u32; 3]>,
}

impl<'a> Subject<'a> {
    pub fn of(
        visit: &Visit<'a>,
        reader: &'a Reader<'a>,
        decoded: &'a Decoded,
    ) -> Result<Self, Refusal> {
        let (module, kernel, record) = (visit.module, &visit.entry.symbol, &**visit.record);
        let gpu = module.runs_on.ok_or((NoticeKind::Undecoded, "its GPU is not known".into()))?;
        let arguments = module.arguments(kernel, Some(reader));
        let arguments = arguments.map_err(|fault| (NoticeKind::Damaged, fault.reason.clone()))?;
        Ok(Self {
            reader,
            decoded,
            kernel,
            record,
            gpu,
            arguments,
            launched_shape: module.launched_shape(record),
        })
    }
}

/// `Ok(None)` if the GPU's memory accesses are not modelled.
pub(super) fn run<T>(
    subject: Subject<'_>,
    options: &MemoryOptions,
    effort: Effort,
    conclude: impl FnOnce(&Run<'_>) -> T,
) -> Result<Option<T>, Refusal> {
    let Subject { reader, decoded, kernel, record, gpu, .. } = subject;
    let Some(banks) = BankTable::of(gpu) else { return Ok(None) };
    functions::require_whole(&decoded.function.gaps)?;
    let no_launch =
        "it has no kernel descriptor, so the registers that it starts with are not known";
    let descriptor = kernel.descriptor.ok_or((NoticeKind::Undecoded, no_launch.into()))?;
    if record.workgroup_size > MAX_WORKGROUP_SIZE {
        let reason = format!("no workgroup of {} work-items can launch", record.workgroup_size);
        return Err((NoticeKind::Undecoded, reason));
    }
    let (functions, links) = callees(reader, kernel.function(), decoded);
    let functions = || [&decoded.function].into_iter().chain(&functions);
    let routines: Vec<_> =
        functions().zip(links).map(|(function, callees)| Routine { function, callees }).collect();
    let Some(program) = Program::new(&routines, gpu, decoded.wave_size) else { return Ok(None) };
    let (chosen, outcome) = evaluate_fitting(&program, &subject, descriptor, options, effort);
    let code = |function| Code {
        reader,
        function,
        sources: Sources::new(reader, function, options.check.frames),
    };

    Ok(Some(conclude(&Run {
        program: &program,
        chosen,
        outcome,
        banks,
        codes: functions().map(code).collect(),
    })))
}

/// A kernel without launch bounds allows 1,024 work-items, which few are written for. If its static LDS is too
/// small for those, the size is halved until that fits.
fn evaluate_fitting<'a>(
    program: &Program<'_>,
    subject: &Subject<'a>,
    descriptor: Descriptor,
    options: &MemoryOptions,
    effort: Effort,
) -> (Chosen<'a>, Outcome) {
    let with_size = |size: u32| {
        let chosen = Chosen::new(subject, descriptor, size, options);
        let outcome = evaluate(program, &chosen.launch, effort);
        (chosen, outcome)
    };
    let size = subject.record.workgroup_size;
    let first = with_size(size);
    let is_unbounded = !first.0.record.is_shape_known
        && subject.record.max_workgroup_size == Some(MAX_WORKGROUP_SIZE);
    if first.1.overruns.is_empty() || !is_unbounded {
        return first;
    }
    let smaller =
        (1..).map(|halvings| size >> halvings).take_while(|&size| size >= MIN_ASSUMED_SIZE);
    smaller.map(with_size).find(|(_, outcome)| outcome.overruns.is_empty()).unwrap_or(first)
}

impl Found {
    pub fn new(kernel: Arc<KernelRecord>) -> Self {
        let record = MemoryRecord { kernel, ..MemoryRecord::default() };
        Self { record, checked: Checked::default(), given: Vec::new() }
    }

    /// Runs the whole workgroup. On a GPU whose accesses are not modelled, nothing changes.
    pub fn examine(
        &mut self,
        subject: Subject<'_>,
        owner: &Owner,
        options: &MemoryOptions,
    ) -> Result<(), Refusal> {
        let conclude = |run: &Run<'_>| {
            self.checked.count_kernel(subject.decoded.function.instructions.len());
            findings::report(run, subject.gpu, |rule, describe| {
                self.checked.admit(owner, &options.check, rule, describe);
            });
            sum_up(run, options, &mut self.record);
            if !self.record.cannot_tell_races.is_empty() {
                self.checked.leave_uncovered(RuleFamily::Races, subject.gpu, 1);
            }
            self.given.clone_from(&run.chosen.given);
        };
        run(subject, options, Effort::Whole, conclude).map(drop)
    }
}

pub(super) fn analyse(visit: &mut Visit<'_>, options: &MemoryOptions) -> Found {
    let mut found = Found::new(visit.record.clone());
    let Some(gpu) = visit.module.runs_on else { return found };
    let decoded = if BankTable::of(gpu).is_some() {
        visit.decode()
    } else {
        found.checked.leave_uncovered(RuleFamily::Memory, gpu, 1);
        None
    };
    let Some((reader, decoded)) = decoded else { return found };
    let (subject, owner) = (Subject::of(visit, reader, &decoded), Owner::of(visit, &options.check));
    visit.note(subject.and_then(|subject| found.examine(subject, &owner, options)));
    found
}

fn sum_up(run: &Run<'_>, options: &MemoryOptions, record: &mut MemoryRecord) {
    let outcome = &run.outcome;
    let of = |space| outcome.tallies.iter().filter(move |tally| tally.space == space);
    let has_unknown_callee = outcome.doubts.iter().any(|doubt| doubt.0 == Doubt::UnknownCallee);
    // What did not run adds nothing, unless a guess or the budget kept it from running.
    let is_path_open = outcome.has_guessed || outcome.reached_budget;
    let share = |tally: &Tally| match tally.space {
        _ if tally.runs == 0 || tally.is_forced => (!is_path_open).then_some(0),
        _ if !tally.is_resolved() || tally.is_uncertain || outcome.reached_budget => None,
        _ if tally.varies && tally.taint.has(Taint::TRIAL_LOAD) => None,
        Space::Global => Some(tally.cost),
        Space::Lds => tally.slowest.as_ref().map(|_| tally.extra_cycles),
    };
    let total = |space, is_read: bool| {
        let counted = of(space).filter(|it| {
            (it.usage == Use::Read) == is_read && !(it.is_copy && space == Space::Lds)
        });
        counted.map(share).sum::<Option<u64>>().filter(|_| !has_unknown_callee)
    };
    record.lds_read_extra_cycles = total(Space::Lds, true);
    record.lds_write_extra_cycles = total(Space::Lds, false);
    // The addresses of a tensor copy in global memory are not followed.
    let has_tensor =
        |usage| of(Space::Lds).any(|it| it.usage == usage && accesses::is_tensor_copy(run, it.at));
    record.load_lines = total(Space::Global, true).filter(|_| !has_tensor(Use::Write));
    record.store_lines = total(Space::Global, false).filter(|_| !has_tensor(Use::Read));
    record.lds_instructions = Some(of(Space::Lds).count());
    record.lds_instructions_resolved = Some(of(Space::Lds).filter(|it| it.is_resolved()).count());
    record.lds_instructions_race_checked = Some(outcome.race_checked_instructions);
    record.global_instructions = Some(of(Space::Global).count());
    record.global_instructions_resolved =
        Some(of(Space::Global).filter(|it| it.is_resolved()).count());
    record.touched_dynamic_lds_bytes =
        Some(outcome.touched_dynamic_lds_bytes).filter(|&bytes| bytes > 0);
    (record.reached_budget, record.guessed_branches) =
        (outcome.reached_budget, outcome.has_guessed);
    let doubts = outcome.doubts.iter().map(|&(doubt, at)| match doubt {
        Doubt::OtherSynchronization => {
            format!("{} synchronises in a way that is not modelled", run.mention(at))
        }
        Doubt::Polling => format!("{} waits for a flag in LDS", run.mention(at)),
        Doubt::UnknownCallee => format!("the callee of {} is not known", run.mention(at)),
    });
    if of(Space::Lds).next().is_some()
        || (has_unknown_callee && run.chosen.launch.static_lds_bytes > 0)
    {
        record.cannot_tell_races = doubts.collect();
        if !outcome.doubts.is_empty() {
            record.lds_instructions_race_checked = Some(0);
        }
    }
    let trial_arguments = run.chosen.trials(outcome.taint);
    record.launch = Some(super::AssumedLaunch { trial_arguments, ..run.chosen.record.clone() });
    record.accesses = accesses::group(run, options.with_lanes);
}

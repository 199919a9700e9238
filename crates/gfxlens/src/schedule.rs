//! `schedule`: a faster order of the same instructions, verified.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::timeline::Counting;
use gfxlens_isa::Reader;
use gfxlens_object::Kernel;
use gfxlens_rewrite::Edit;
use gfxlens_rewrite::schedule::{self as rewrite, Freedom, Listing};
use serde::Serialize;

use crate::name::{self, Demangler};
use crate::read::{Input, ReadOptions};
use crate::single::Single;
use crate::sources::{Frames, Location, Sources};
use crate::{CheckOptions, Severity, VerifyOptions};

/// What to schedule, and how freely.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScheduleOptions {
    /// How to read the listing.
    pub read: ReadOptions,
    /// Only these kernels, as in [`ScanOptions::kernels`](crate::ScanOptions::kernels).
    pub kernels: Vec<String>,
    /// The moves that are tried in each kernel. The result depends on nothing else.
    pub effort_steps: u64,
    /// Whether ALU work may cross barriers. That is sound, but a model of one wave cannot price it.
    pub cross_barriers: bool,
    /// Whether even plain loads keep their order among the memory instructions and waits.
    pub keep_memory_order: bool,
    /// As [`VerifyOptions::no_acquires`].
    pub no_acquires: bool,
}

impl Default for ScheduleOptions {
    fn default() -> Self {
        Self {
            read: ReadOptions::default(),
            kernels: Vec::new(),
            effort_steps: Self::DEFAULT_EFFORT_STEPS,
            cross_barriers: false,
            keep_memory_order: false,
            no_acquires: false,
        }
    }
}

impl ScheduleOptions {
    pub(crate) const DEFAULT_EFFORT_STEPS: u64 = 80_000;
}

/// The modelled cycles of one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopCycles {
    /// With the default constants and the ISA's counters.
    pub cycles: u64,
    /// The same with fast memory.
    pub cycles_fast_memory: u64,
    /// With the default constants, counted as AMD's simulator does.
    pub cycles_simulator_counters: u64,
}

/// What became of a loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScheduledLoop {
    /// The mangled name of its kernel or function.
    pub name: Arc<str>,
    /// That of its header.
    pub label: String,
    /// Its header in the input.
    #[serde(flatten)]
    pub location: Location,
    /// Those on its path, in the input.
    pub instructions: usize,
    /// Those of them that are matrix instructions.
    pub matrix_instructions: usize,
    /// `None` if it has no timeline.
    pub before: Option<LoopCycles>,
    /// Likewise.
    pub after: Option<LoopCycles>,
    /// What no order can beat.
    pub lower_bound_cycles: Option<u64>,
    /// Why it was not changed. `None` if it was.
    pub left_alone: Option<String>,
}

/// A kernel or function in which loops could not even be looked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UnreadFunction {
    /// Its mangled name.
    pub name: Arc<str>,
    /// The place and the cause.
    pub reason: String,
}

/// The result of `schedule`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Schedule {
    /// The new listing. It has the bytes of the input, but for the blocks that were changed.
    #[serde(skip)]
    pub listing: Vec<u8>,
    /// In the order of the kernels and of their code.
    pub loops: Vec<ScheduledLoop>,
    /// They are left as they were.
    pub unread: Vec<UnreadFunction>,
}

/// An input that cannot be rewritten. It prints as its place and cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RewriteError(pub(crate) String);

/// Reorders the loops of a gfx1250 listing. The gains are modelled, not measured.
///
/// # Errors
/// If the input is not one listing, cannot be read, or has no kernel that is asked for.
pub fn schedule(input: &Input, options: &ScheduleOptions) -> Result<Schedule, RewriteError> {
    schedule_with(input, options, &|| {}).map_err(RewriteError)
}

/// `on_kernel` runs on the working threads.
pub(crate) fn schedule_with(
    input: &Input,
    options: &ScheduleOptions,
    on_kernel: &(dyn Fn() + Sync),
) -> Result<Schedule, String> {
    let single = Single::read(input, &options.read)?;
    let place = single.code.place.to_string();
    let source = &*single.listing()?;
    let as_input = |bytes: &[u8]| Input::bytes(&place, bytes);

    let demangler = Demangler::default();
    let mut functions = single.with_reader(|reader| single.functions(reader))?;
    let hash = single.code.triton.as_ref().and_then(|launch| launch.hash.as_deref());
    functions
        .retain(|(kernel, _)| name::is_selected(&options.kernels, &kernel.name, hash, &demangler));
    if functions.is_empty() {
        return Err(match options.kernels.as_slice() {
            [] => format!("{place}: it holds no kernel"),
            patterns => format!("{place}: no name matches '{}'", patterns.join("' or '")),
        });
    }
    let freedom = Freedom {
        moves_loads: !options.keep_memory_order,
        crosses_barriers: options.cross_barriers,
        passes_acquires: options.no_acquires,
    };
    let work = Work {
        listing: Listing::new(source, single.target),
        options: rewrite::Options { steps: options.effort_steps, freedom },
        vetoes: vetoes(&as_input(source), &options.read),
    };

    let next = AtomicUsize::new(0);
    let drain = || {
        single.with_reader(|reader| {
            let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let parts = claimed
                .map_while(|index| Some((index, work.schedule(reader, functions.get(index)?))));
            parts.inspect(|_| on_kernel()).collect::<Vec<_>>()
        })
    };
    let mut parts = std::thread::scope(|scope| {
        let others: Vec<_> =
            (1..options.read.threads().min(functions.len())).map(|_| scope.spawn(drain)).collect();
        let own = drain();
        let joined = others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).collect::<Result<Vec<_>, _>>()
    })?
    .concat();
    parts.sort_by_key(|&(index, _)| index);

    let (mut schedule, mut edits) = (Schedule::default(), Vec::new());
    for (_, part) in parts {
        schedule.loops.extend(part.loops);
        schedule.unread.extend(part.unread);
        edits.extend(part.edits);
    }
    if edits.is_empty() {
        return Ok(Schedule { listing: source.to_vec(), ..schedule });
    }
    schedule.listing = gfxlens_rewrite::apply(source, &edits);
    let verify = VerifyOptions { read: options.read.clone(), ..VerifyOptions::default() };
    match crate::verify(&as_input(source), &as_input(&schedule.listing), &verify)
        .differences
        .first()
    {
        Some(difference) => Err(format!(
            "{place}: the result did not verify, which is a fault of gfxlens: {}",
            difference.message
        )),
        None => Ok(schedule),
    }
}

/// The kernels whose descriptor has an error, each with the reason to leave it alone.
fn vetoes(input: &Input, read: &ReadOptions) -> HashMap<Arc<str>, String> {
    let (mut options, mut vetoes) = (CheckOptions::default(), HashMap::default());
    options.scan.read = read.clone();
    let Ok(_) = crate::check(std::slice::from_ref(input), &options, |finding| {
        let is_veto = finding.severity == Severity::Error && finding.producer.is_none();
        let reason = format!("`gfxlens check` finds an error, {}", finding.rule);
        vetoes.extend(finding.name.filter(|_| is_veto).map(|name| (name, reason)));
        Ok::<(), Infallible>(())
    });
    vetoes
}

struct Work<'a> {
    listing: Listing<'a>,
    options: rewrite::Options,
    vetoes: HashMap<Arc<str>, String>,
}

#[derive(Clone, Default)]
struct Part {
    loops: Vec<ScheduledLoop>,
    unread: Option<UnreadFunction>,
    edits: Vec<Edit>,
}

impl Work<'_> {
    fn schedule(&self, reader: &Reader<'_>, (kernel, entrance): &(Kernel, Entrance)) -> Part {
        let name: Arc<str> = kernel.name.as_str().into();
        let unread = |reason| Some(UnreadFunction { name: name.clone(), reason });
        let function = match reader.function(kernel) {
            Ok(function) => function,
            Err(fault) => return Part { unread: unread(fault.reason), ..Part::default() },
        };
        let veto = self.vetoes.get(&name).cloned();
        let outcome = rewrite::schedule(
            &self.listing,
            reader,
            (kernel, &function),
            *entrance,
            &self.options,
            veto,
        );
        let sources = Sources::new(reader, &function, Frames::Own);
        let figures = |cycles: rewrite::Cycles| LoopCycles {
            cycles: cycles.under(Counting::Isa, false),
            cycles_fast_memory: cycles.under(Counting::Isa, true),
            cycles_simulator_counters: cycles.under(Counting::Simulator, false),
        };
        let record = |found: rewrite::LoopOutcome| ScheduledLoop {
            name: name.clone(),
            label: reader.label(&function, found.header),
            location: sources.location(found.header, sources.frame(found.header)),
            instructions: found.instructions,
            matrix_instructions: found.matrix_instructions,
            before: found.cycles.map(|(before, _)| figures(before)),
            after: found.cycles.map(|(_, after)| figures(after)),
            lower_bound_cycles: found.lower_bound_cycles,
            left_alone: found.left_alone,
        };
        let gap = function.gaps.first().filter(|_| outcome.loops.is_empty());
        Part {
            unread: gap.and_then(|gap| unread(gap.to_string())),
            loops: outcome.loops.into_iter().map(record).collect(),
            edits: outcome.edits,
        }
    }
}

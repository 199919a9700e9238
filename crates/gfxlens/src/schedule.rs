//! `schedule`: a faster order of the same instructions, verified.

use std::convert::Infallible;
use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_analysis::timeline::Counting;
use gfxlens_isa::Reader;
use gfxlens_rewrite::Edit;
use gfxlens_rewrite::schedule::{self as rewrite, Freedom, Listing};
use gfxlens_target::Gpu;
use serde::Serialize;

use crate::functions::Entry;
use crate::functions::tasks::{self, Tasks};
use crate::name::{self, Demangler};
use crate::one_module::OneModule;
pub use crate::one_module::{RewriteError, RewriteErrorKind};
use crate::read::{Input, ReadOptions};
use crate::sources::{Frames, Location, Sources};
use crate::{CheckOptions, Difference, Severity, VerifyOptions};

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
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoopCycles {
    /// With the default constants and the ISA's counters.
    pub cycles: u64,
    /// With fast memory and the ISA's counters.
    pub cycles_fast_memory: u64,
    /// With the default constants, counted as AMD's simulator does.
    pub cycles_simulator_counters: u64,
}

/// What became of a loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ScheduledLoop {
    /// The mangled name of its kernel or function.
    pub name: Arc<str>,
    /// The label of its header.
    pub label: String,
    /// Its header in the input.
    #[serde(flatten)]
    pub location: Location,
    /// Those on its path, in the input.
    pub instructions: usize,
    /// Those of them that are matrix instructions.
    pub matrix_instructions: usize,
    /// In the input. `None` if it has no timeline.
    pub before: Option<LoopCycles>,
    /// In the result. `None` if it has no timeline.
    pub after: Option<LoopCycles>,
    /// What no order can beat.
    pub lower_bound_cycles: Option<u64>,
    /// Why it was not changed. `None` if it was.
    pub left_alone: Option<String>,
}

/// A kernel or function in which loops could not even be looked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UnreadFunction {
    /// Its mangled name.
    pub name: Arc<str>,
    /// The place and the cause.
    pub reason: String,
}

/// The result of `schedule`.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

/// Reorders the loops of a gfx1250 listing. The gains are modelled, not measured.
///
/// # Errors
/// If the input is not one listing, cannot be read, or has no kernel that is asked for.
pub fn schedule(input: &Input, options: &ScheduleOptions) -> Result<Schedule, RewriteError> {
    schedule_with(input, options, &|| {})
}

/// `on_kernel` runs on the working threads.
pub(crate) fn schedule_with(
    input: &Input,
    options: &ScheduleOptions,
    on_kernel: &(dyn Fn() + Sync),
) -> Result<Schedule, RewriteError> {
    let one = OneModule::read(input, &options.read)?;
    let place = one.code.place.to_string();
    let listing = one.listing()?;
    let source = &listing.bytes()[..];
    // Bytes have no folder to include from.
    let read = ReadOptions {
        include_dirs: listing.options().include_dirs.clone(),
        ..options.read.clone()
    };
    let as_input = |bytes: &[u8]| Input::bytes(&place, bytes);

    let demangler = Demangler::default();
    let mut functions = one.with_reader(|reader| one.functions(reader))?;
    let hash = one.code.triton.as_ref().and_then(|launch| launch.hash.as_deref());
    functions
        .retain(|entry| name::is_selected(&options.kernels, &entry.symbol.name, hash, &demangler));
    if functions.is_empty() {
        let cause = match options.kernels.as_slice() {
            [] => "it holds no kernel".into(),
            patterns => format!("no name matches '{}'", patterns.join("' or '")),
        };
        return Err(one.error(RewriteErrorKind::NoKernel, cause));
    }
    let freedom = Freedom {
        moves_loads: !options.keep_memory_order,
        crosses_barriers: options.cross_barriers,
        passes_acquires: options.no_acquires,
    };
    let work = Work {
        listing: Listing::new(&listing, one.target),
        gpu: one.target.gpu(),
        options: rewrite::Options {
            steps: options.effort_steps,
            freedom,
            stop: options.read.stop.as_deref(),
        },
        vetoes: vetoes(&as_input(source), &read),
    };

    let run = |reader: &Reader<'_>, tasks: &Tasks<'_, Entry, Part>| {
        tasks.work(|entry| {
            if options.read.is_stopped() {
                return Part::default();
            }
            let part = work.schedule(reader, entry);
            on_kernel();
            part
        });
    };
    let parts = one.with_reader(|reader| {
        // The first reader was made from the same bytes, so another cannot fail.
        let join = |tasks: &Tasks<'_, _, _>| drop(one.with_reader(|reader| run(reader, tasks)));
        tasks::share(options.read.threads(), &functions, |tasks| run(reader, tasks), join)
    })?;

    let (mut schedule, mut edits) = (Schedule::default(), Vec::new());
    for part in parts {
        schedule.loops.extend(part.loops);
        schedule.unread.extend(part.unread);
        edits.extend(part.edits);
    }
    let go_on = || match options.read.is_stopped() {
        true => Err(one.error(RewriteErrorKind::Refused, crate::read::STOPPED)),
        false => Ok(()),
    };
    go_on()?;
    if edits.is_empty() {
        return Ok(Schedule { listing: source.to_vec(), ..schedule });
    }
    schedule.listing = gfxlens_rewrite::apply(source, &edits);
    let verify = VerifyOptions { read, ..VerifyOptions::default() };
    match crate::verify(&as_input(source), &as_input(&schedule.listing), &verify)
        .differences
        .first()
    {
        Some(Difference { message, .. }) => Err(one.error(
            RewriteErrorKind::Unverified,
            format!("the result did not verify, which is a fault of gfxlens: {message}"),
        )),
        None => go_on().map(|()| schedule),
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
    gpu: &'static Gpu,
    options: rewrite::Options<'a>,
    vetoes: HashMap<Arc<str>, String>,
}

#[derive(Default)]
struct Part {
    loops: Vec<ScheduledLoop>,
    unread: Option<UnreadFunction>,
    edits: Vec<Edit>,
}

impl Work<'_> {
    fn schedule(&self, reader: &Reader<'_>, entry: &Entry) -> Part {
        let kernel = &entry.symbol;
        let name: Arc<str> = kernel.name.as_str().into();
        let unread = |reason| Some(UnreadFunction { name: name.clone(), reason });
        let function = match entry.decode(reader, self.gpu) {
            Ok(decoded) => decoded.function,
            Err(fault) => return Part { unread: unread(fault.reason), ..Part::default() },
        };
        let veto = self.vetoes.get(&name).cloned();
        let outcome = rewrite::schedule(
            &self.listing,
            reader,
            (kernel, &function),
            entry.entrance,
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

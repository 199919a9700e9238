//! `schedule`: a faster order of the same instructions, verified.

mod vgprs;

use std::convert::Infallible;
use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_analysis::timeline::Counting;
use gfxlens_analysis::timeline::unit::Residents;
use gfxlens_isa::{Flow, Reader};
use gfxlens_rewrite::Edit;
use gfxlens_rewrite::schedule::{self as rewrite, Freedom, Listing, VgprBudget};
use gfxlens_target::Gpu;
use serde::Serialize;

use crate::functions::Entry;
use crate::functions::tasks::{self, Tasks};
use crate::name::{self, Demangler};
use crate::one_module::OneModule;
pub use crate::one_module::{RewriteError, RewriteErrorKind};
use crate::read::{Input, ReadOptions};
use crate::sources::{Frames, Location, Sources};
use crate::timeline::all_residents;
use crate::{CheckOptions, Difference, KernelRecord, Severity, VerifyOptions};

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
    /// Whether ALU work may cross barriers. A loop may then be no slower with all resident waves.
    pub cross_barriers: bool,
    /// Whether even plain loads keep their order among the memory instructions and waits.
    pub keep_memory_order: bool,
    /// As [`VerifyOptions::no_acquires`].
    pub no_acquires: bool,
    /// Whether short-lived values may get other VGPRs, at the same occupancy, and VOPD pairs be split or formed.
    pub rename: bool,
    /// A loop that would gain less stays as it is.
    pub min_gain_percent: f64,
    /// As [`VerifyOptions::workgroup_size`].
    pub workgroup_size: Option<u32>,
    /// As [`VerifyOptions::dynamic_lds_bytes`].
    pub dynamic_lds_bytes: Option<u32>,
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
            rename: false,
            min_gain_percent: Self::DEFAULT_MIN_GAIN_PERCENT,
            workgroup_size: None,
            dynamic_lds_bytes: None,
        }
    }
}

impl ScheduleOptions {
    pub(crate) const DEFAULT_EFFORT_STEPS: u64 = 80_000;
    pub(crate) const DEFAULT_MIN_GAIN_PERCENT: f64 = 1.0;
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
    /// Whether a vector or LDS load has passed another.
    pub loads_reordered: bool,
    /// Those that have other registers, or come from splitting or forming a VOPD pair.
    pub rewritten_instructions: usize,
    /// In the blocks that were changed, in the input.
    pub vopd_pairs_before: usize,
    /// The same in the result.
    pub vopd_pairs_after: usize,
    /// The modelled cycles among all resident waves, in the input. Only where work may cross barriers.
    pub resident_cycles_before: Option<u64>,
    /// The same in the result.
    pub resident_cycles_after: Option<u64>,
}

/// The registers of a kernel or function whose loops were to be renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RenamedKernel {
    /// Its mangled name.
    pub name: Arc<str>,
    /// The VGPRs that it uses in the input.
    pub vgprs_before: Option<u32>,
    /// The same in the result.
    pub vgprs_after: Option<u32>,
    /// The most that it could have had.
    pub vgprs_allowed: Option<u32>,
    /// Why no value could get another register. `None` if one could.
    pub not_renamed: Option<String>,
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
    /// Empty unless renaming was asked for.
    pub renamed: Vec<RenamedKernel>,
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
    let records = one.records(options.workgroup_size, options.dynamic_lds_bytes);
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
            min_gain_percent: options.min_gain_percent,
            vgprs: None,
            residents: Residents::new(1, 1, 1, 0),
            stop: options.read.stop.as_deref(),
        },
        vetoes: vetoes(&as_input(source), &read),
        common_veto: one.with_reader(|reader| unfollowed_address(&one, reader))?,
        budgets: match options.rename {
            true => Some(one.with_reader(|reader| vgprs::budgets(reader, &functions, &records))?),
            false => None,
        },
        records,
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
        schedule.renamed.extend(part.renamed);
        edits.extend(part.edits);
    }
    let raised = one.with_reader(|reader| vgprs::raise(reader, &functions, &schedule.renamed))?;
    edits.extend(raised.map_err(|cause| one.error(RewriteErrorKind::Refused, cause))?);
    let go_on = || match options.read.is_stopped() {
        true => Err(one.error(RewriteErrorKind::Refused, crate::read::STOPPED)),
        false => Ok(()),
    };
    go_on()?;
    if edits.is_empty() {
        return Ok(Schedule { listing: source.to_vec(), ..schedule });
    }
    schedule.listing = gfxlens_rewrite::apply(source, &edits);
    let ScheduleOptions { no_acquires, workgroup_size, dynamic_lds_bytes, .. } = *options;
    let verify = VerifyOptions {
        read,
        no_acquires,
        workgroup_size,
        dynamic_lds_bytes,
        ..VerifyOptions::default()
    };
    match crate::verify::verify_module(&one, &as_input(&schedule.listing), &verify)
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

/// Such an address may lead into any function, so none may change its size.
fn unfollowed_address(one: &OneModule, reader: &Reader<'_>) -> Option<String> {
    one.functions(reader).iter().find_map(|entry| {
        let function = entry.decode(reader, one.target.gpu()).ok()?.function;
        let at = reader.unfollowed_address(&entry.symbol, &function).ok()??;
        Some(format!("{}: {}", function.positions[at], crate::verify::UNFOLLOWED_ADDRESS))
    })
}

struct Work<'a> {
    listing: Listing<'a>,
    gpu: &'static Gpu,
    options: rewrite::Options<'a>,
    vetoes: HashMap<Arc<str>, String>,
    common_veto: Option<String>,
    records: HashMap<Arc<str>, KernelRecord>,
    /// By the function's place in its module. `None` if nothing is to be renamed.
    budgets: Option<HashMap<usize, Result<VgprBudget, String>>>,
}

#[derive(Default)]
struct Part {
    loops: Vec<ScheduledLoop>,
    unread: Option<UnreadFunction>,
    renamed: Option<RenamedKernel>,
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
        let veto = self.vetoes.get(&name).or(self.common_veto.as_ref()).cloned();
        let has_calls = function.flows.contains(&Flow::Call);
        let budget = self.budgets.as_ref().and_then(|all| all.get(&entry.position)).map(|budget| {
            match has_calls {
                true => Err("it has a call, and what the callee uses is not known".into()),
                false => budget.clone(),
            }
        });
        let record = self.records.get(&name);
        let options = rewrite::Options {
            vgprs: budget.clone().and_then(Result::ok),
            residents: record
                .map_or(self.options.residents, |record| all_residents(record, self.gpu)),
            ..self.options.clone()
        };
        let outcome = rewrite::schedule(
            &self.listing,
            reader,
            (kernel, &function),
            entry.entrance,
            &options,
            veto,
        );
        let named = outcome.loops.iter().map(|each| u32::from(each.changes.vgprs)).max();
        let renamed = budget.zip(named).map(|(budget, named)| {
            let vgprs_before = record.map(|record| record.used().vgprs).filter(|&vgprs| vgprs > 0);
            let is_rewritten =
                outcome.loops.iter().any(|each| each.changes.rewritten_instructions > 0);
            RenamedKernel {
                name: name.clone(),
                vgprs_before,
                vgprs_after: vgprs_before
                    .map(|before| if is_rewritten { before.max(named) } else { before }),
                vgprs_allowed: budget.as_ref().ok().map(|budget| budget.most.into()),
                not_renamed: budget.err(),
            }
        });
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
            loads_reordered: found.changes.reorders_loads,
            rewritten_instructions: found.changes.rewritten_instructions,
            vopd_pairs_before: found.changes.vopd_pairs[0],
            vopd_pairs_after: found.changes.vopd_pairs[1],
            resident_cycles_before: found.resident_cycles.map(|(before, _)| before),
            resident_cycles_after: found.resident_cycles.map(|(_, after)| after),
        };
        let gap = function.gaps.first().filter(|_| outcome.loops.is_empty());
        Part {
            unread: gap.and_then(|gap| unread(gap.to_string())),
            loops: outcome.loops.into_iter().map(record).collect(),
            renamed,
            edits: outcome.edits,
        }
    }
}

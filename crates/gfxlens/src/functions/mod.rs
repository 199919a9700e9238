//! The walk over a module's functions, for every command that reads instructions.
//!
//! [`list()`] alone decides which functions there are. [`analyse_each`] selects among them and makes a task
//! of each, which decodes its function once and hands it to as many analyses as it likes.

mod idioms;
mod list;
pub(crate) mod tasks;

use std::sync::Arc;

use gfxlens_analysis::spills::SpillKind;
use gfxlens_isa::{Flow, Function, Gap, InstId, Padding, Reader};
use gfxlens_object::{Body, Kernel};
use gfxlens_target::Gpu;

use crate::erased::Erased;
use crate::notice::{Notice, NoticeKind};
use crate::scan::{KernelRecord, ModuleScan};
pub(crate) use idioms::{idioms, language};
pub(crate) use list::{Decoded, Entry, argument_lists, list, shown_wave_size};

/// Why a function was not analysed, or not wholly.
pub(crate) type Refusal = (NoticeKind, String);

/// Which functions to visit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walk {
    /// The selected kernels. In a listing without any, its functions stand in for them.
    Kernels,
    /// Then the callees: all if a kernel that was decoded has a call, or else those that the patterns
    /// select. If the patterns select only callees, those stand in for kernels too.
    WithCallees,
    /// The kernels, then the callees. Nothing stands in for a kernel, and a faulty descriptor gives no
    /// notice, since both are findings.
    ForCheck,
}

/// The task for one function.
pub(crate) struct Visit<'a> {
    pub module: &'a ModuleScan<'a>,
    pub entry: &'a Entry,
    /// That of a callee has only its place and name.
    pub record: &'a Arc<KernelRecord>,
    /// `None` if no function of the module can be read, which a notice says.
    pub reader: Option<&'a Reader<'a>>,
    /// `None` until the function is decoded.
    has_calls: Option<bool>,
    refusals: Vec<Refusal>,
}

impl<'a> Visit<'a> {
    /// `None` if the code cannot be found or its GPU has no tables, which becomes a notice. A function
    /// with gaps is still returned.
    pub fn decode(&mut self) -> Option<(&'a Reader<'a>, Decoded)> {
        debug_assert!(self.has_calls.is_none(), "a function is decoded once");
        let (reader, gpu) = self.reader.zip(self.module.built_for)?;
        if self.module.is_stopped() {
            self.note(Err((NoticeKind::Undecoded, crate::read::STOPPED.into())));
            return None;
        }
        match self.entry.decode(reader, gpu) {
            Ok(decoded) => {
                self.has_calls = Some(decoded.function.flows.contains(&Flow::Call));
                Some((reader, decoded))
            }
            Err(fault) => {
                self.note(Err((NoticeKind::Undecoded, fault.reason)));
                None
            }
        }
    }

    /// Turns a refusal into a notice that names the function.
    pub fn note(&mut self, outcome: Result<(), Refusal>) {
        self.refusals.extend(outcome.err());
    }
}

/// The results for one module, in the order of [`list()`].
pub(crate) struct Analysed<R> {
    /// Those of the functions that count as selected kernels.
    pub kernels: Vec<R>,
    pub callees: Vec<R>,
    /// How many of `kernels` were decoded and have calls.
    pub callers: usize,
    /// Whether the module's functions could be listed.
    pub is_listed: bool,
    /// Whether it was read without fault, and has neither a kernel nor anything that stands in for one.
    pub is_empty: bool,
}

impl<R> Analysed<R> {
    /// Calls `convert` with each result in order.
    pub fn map<T>(self, mut convert: impl FnMut(R) -> T) -> Analysed<T> {
        let Self { kernels, callees, callers, is_listed, is_empty } = self;
        let kernels = kernels.into_iter().map(&mut convert).collect();
        let callees = callees.into_iter().map(convert).collect();
        Analysed { kernels, callees, callers, is_listed, is_empty }
    }

    fn new() -> Self {
        Self {
            kernels: Vec::new(),
            callees: Vec::new(),
            callers: 0,
            is_listed: false,
            is_empty: false,
        }
    }
}

/// A function that is to be visited.
struct Task<'a> {
    entry: &'a Entry,
    record: Arc<KernelRecord>,
}

/// Calls `analyse`, on any thread, for each function that `walk` and the options select.
pub(crate) fn analyse_each<R: Send + 'static>(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    walk: Walk,
    analyse: impl Fn(&mut Visit<'_>) -> R + Sync,
) -> Analysed<R> {
    analyse_padded(module, kernels, walk, Padding::Read, analyse)
}

/// The same, with a choice for a listing's padding.
pub(crate) fn analyse_padded<R: Send + 'static>(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    walk: Walk,
    padding: Padding,
    analyse: impl Fn(&mut Visit<'_>) -> R + Sync,
) -> Analysed<R> {
    let analysed =
        analyse_erased(module, kernels, walk, padding, &|visit| Erased::new(analyse(visit)));
    let Analysed { kernels, callees, callers, is_listed, is_empty } = analysed;
    let [kernels, callees] =
        [kernels, callees].map(|all| all.into_iter().filter_map(Erased::restore).collect());
    Analysed { kernels, callees, callers, is_listed, is_empty }
}

type Analysis<'a> = &'a (dyn Fn(&mut Visit<'_>) -> Erased + Sync);

fn analyse_erased(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    walk: Walk,
    padding: Padding,
    analyse: Analysis<'_>,
) -> Analysed<Erased> {
    let code = module.code;
    let mut walker = Walker { module, walk, analyse };
    // Selecting first spares most modules the reading of their symbols.
    let records: Vec<_> = kernels.iter().map(|kernel| walker.select(kernel)).collect();
    let has_selection = records.iter().any(Option::is_some);
    if walk == Walk::Kernels && !has_selection && !kernels.is_empty() {
        return Analysed::new();
    }
    let gpu = walker.module.built_for;
    let read = |gpu| {
        Reader::with_padding(&code.body, gpu, padding, |reader| {
            walker.read(reader, gpu, &kernels, &records)
        })
    };
    let notice = match gpu.map(read) {
        Some(Ok(analysed)) => return analysed,
        Some(Err(fault)) => Notice::of(fault.at(&code.place)),
        None if has_selection => {
            let reason = "the instructions of its GPU are not known".into();
            Notice::new(&code.place, NoticeKind::Undecoded, reason)
        }
        None => return Analysed::new(),
    };
    walker.module.notices.push(notice);
    let entries: Vec<_> = kernels
        .into_iter()
        .zip(0..)
        .map(|(kernel, at)| Entry::of_kernel(kernel, at, gpu))
        .collect();
    let (kernels, _) = walker.run(None, &selected(&entries, &records));
    Analysed { kernels, ..Analysed::new() }
}

/// The tasks for the first `entries`, which are the kernels that `records` belong to.
fn selected<'a>(entries: &'a [Entry], records: &[Option<Arc<KernelRecord>>]) -> Vec<Task<'a>> {
    let pairs = entries.iter().zip(records);
    pairs.filter_map(|(entry, record)| Some(Task { entry, record: record.clone()? })).collect()
}

struct Walker<'a, 'm> {
    module: &'a mut ModuleScan<'m>,
    walk: Walk,
    analyse: Analysis<'a>,
}

impl Walker<'_, '_> {
    fn select(&mut self, kernel: &Kernel) -> Option<Arc<KernelRecord>> {
        self.module.record_with(kernel.clone(), self.walk != Walk::ForCheck).map(Arc::new)
    }

    fn read(
        &mut self,
        reader: &Reader<'_>,
        gpu: &Gpu,
        kernels: &[Kernel],
        records: &[Option<Arc<KernelRecord>>],
    ) -> Analysed<Erased> {
        let entries = list(reader, gpu, kernels);
        let mut tasks = selected(&entries, records);
        let mut others: Vec<&Entry> = entries[kernels.len()..].iter().collect();

        // With any other notice, the kernels may be there and merely not read.
        let mut is_empty = kernels.is_empty()
            && self.module.notices.iter().all(|notice| {
                matches!(notice.kind, NoticeKind::NoKernels | NoticeKind::UnknownDirective)
            });
        let (module, walk) = (&*self.module, self.walk);
        let takes_callees = walk != Walk::ForCheck && reader.program().is_some();
        let takes_named = walk == Walk::WithCallees && tasks.is_empty() && module.has_patterns();
        let stands_in = |entry: &mut &Entry| match entry.is_callee() {
            true => {
                (is_empty && takes_callees) || (takes_named && module.selects(&entry.symbol.name))
            }
            false => is_empty,
        };
        let stand_ins: Vec<_> = others.extract_if(.., stands_in).collect();
        if is_empty && !stand_ins.is_empty() {
            self.module.notices.retain(|notice| notice.kind != NoticeKind::NoKernels);
            is_empty = false;
        }
        for entry in stand_ins {
            tasks.extend(self.select(&entry.symbol).map(|record| Task { entry, record }));
        }
        let (kernels, callers) = self.run(Some(reader), &tasks);

        let module = &*self.module;
        let is_wanted = |entry: &&Entry| {
            walk != Walk::Kernels
                && entry.is_callee()
                && (callers > 0 || module.selects(&entry.symbol.name))
        };
        let task = |entry| Task { entry, record: Arc::new(module.callee_record(&entry.symbol)) };
        let tasks: Vec<_> = others.into_iter().filter(is_wanted).map(task).collect();
        log::debug!("{}: {} kernels and {} callees", module.code.place, kernels.len(), tasks.len());
        let (callees, _) = self.run(Some(reader), &tasks);
        Analysed { kernels, callees, callers, is_listed: true, is_empty }
    }

    /// The results, and how many of the functions have calls.
    fn run(&mut self, reader: Option<&Reader<'_>>, tasks: &[Task<'_>]) -> (Vec<Erased>, usize) {
        let (module, analyse) = (&*self.module, self.analyse);
        let run = |reader: Option<&Reader<'_>>, Task { entry, record }: &Task<'_>| {
            let mut visit =
                Visit { module, entry, record, reader, has_calls: None, refusals: Vec::new() };
            (analyse(&mut visit), visit.has_calls == Some(true), visit.refusals)
        };
        // Each thread needs a reader of its own. That of a listing would parse all the text again.
        let body = &module.code.body;
        let shared_gpu =
            module.built_for.filter(|_| reader.is_some() && matches!(body, Body::Elf(_)));
        let outcomes = tasks::share(
            if shared_gpu.is_some() { module.threads } else { 1 },
            tasks,
            |tasks| tasks.work(|task| run(reader, task)),
            |tasks| {
                if let Some(gpu) = shared_gpu {
                    // The first reader was made from the same bytes, so this cannot fail.
                    let _ = Reader::with(body, gpu, |own| tasks.work(|task| run(Some(own), task)));
                }
            },
        );
        let (mut results, mut callers) = (Vec::with_capacity(tasks.len()), 0);
        for (task, (result, has_calls, refusals)) in tasks.iter().zip(outcomes) {
            results.push(result);
            callers += usize::from(has_calls);
            for (kind, reason) in refusals {
                self.module.notice(kind, &task.entry.symbol.name, reason);
            }
        }
        (results, callers)
    }
}

/// No figure may be given for a function with `gaps`.
pub(crate) fn require_whole<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> Result<(), Refusal> {
    let mut gaps = gaps.into_iter();
    match (gaps.next(), gaps.count()) {
        (None, _) => Ok(()),
        (Some(only), 0) => Err((NoticeKind::Undecoded, only.to_string())),
        (Some(first), more) => {
            Err((NoticeKind::Undecoded, format!("{first} ({more} more places follow)")))
        }
    }
}

/// The spill code of a kernel. Where the compiler says that it spilled nothing, such instructions are
/// the program's own.
pub(crate) fn spill_code(function: &Function, kernel: &KernelRecord) -> Vec<(InstId, SpillKind)> {
    let mut found =
        gfxlens_analysis::spills::find(function, kernel.scratch_bytes_requested > Some(0));
    found.retain(|(_, kind)| match kind {
        SpillKind::Store | SpillKind::Reload => kernel.vgpr_spills != Some(0),
        SpillKind::SgprStore | SpillKind::SgprReload => kernel.sgpr_spills != Some(0),
        SpillKind::AgprCopy => true,
    });
    found
}

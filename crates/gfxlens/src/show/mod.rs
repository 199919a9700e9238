//! `show`: the instructions of kernels and of the functions that they call.

mod assembly;
mod at;
pub(crate) mod code;
mod describe;
mod lines;
mod module;
mod record;
pub(crate) mod spelling;
mod texts;
mod writers;

use std::sync::atomic::{AtomicBool, Ordering};

use gfxlens_isa::Isa;
use gfxlens_object::{Kernel, Place};
use serde::Serialize;

use crate::functions::{Visit, Walk, analyse_each, require_whole};
use crate::notice::{Notice, NoticeKind};
use crate::read::Input;
use crate::scan::{ModuleScan, ScanOptions, ScanSummary, push_to, scan_modules};
use crate::sources::{Frames, Sources};
pub use assembly::{Assembly, assembly};
pub use at::{At, ParseAtError};
use code::Code;
use lines::Lines;
use module::Shared;
pub use record::{
    Argument, InstructionMix, LineMix, OperandWriters, ShowRecord, ShownBlock, ShownInstruction,
    ShownLoop, Spot, Writer,
};

/// What to show. With none of `at`, `arguments` and `mix`, it is the whole code.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShowOptions {
    /// The kernels and functions.
    pub scan: ScanOptions,
    /// Which source line an inlined instruction is charged to.
    pub frames: Frames,
    /// Only the functions that have code there, and of that only what is near.
    pub at: Option<At>,
    /// Whether to fill in [`ShowRecord::arguments`].
    pub arguments: bool,
    /// Whether to fill in [`ShowRecord::mix`] and [`ShownLoop::mix`].
    pub mix: bool,
}

impl ShowOptions {
    pub(crate) fn wants_whole_code(&self) -> bool {
        self.at.is_none() && !self.arguments && !self.mix
    }

    fn wants_only_arguments(&self) -> bool {
        self.arguments && self.at.is_none() && !self.mix
    }
}

/// The code of the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShowReport {
    /// In the order of [`scan`](crate::scan()). The functions of a code object follow its kernels.
    pub kernels: Vec<ShowRecord>,
    /// What was read, and what was not understood.
    #[serde(flatten)]
    pub summary: ScanSummary,
}

/// All the records of [`show()`] at once.
pub fn collect(inputs: &[Input], options: &ShowOptions) -> ShowReport {
    let mut kernels = Vec::new();
    let Ok(summary) = show(inputs, options, push_to(&mut kernels));
    ShowReport { kernels, summary }
}

/// Hands `sink` each selected kernel of `inputs`, and the functions that it may call. A word that is not
/// understood is shown with the rest, and named in the summary.
///
/// # Errors
/// The first error of `sink`, which ends the run.
pub fn show<E>(
    inputs: &[Input],
    options: &ShowOptions,
    sink: impl FnMut(ShowRecord) -> Result<(), E>,
) -> Result<ScanSummary, E> {
    let mut summary = ScanSummary::default();
    show_into(inputs, options, &mut summary, with_code, sink)?;
    Ok(summary)
}

/// The record with the code that [`show_into`] hands over beside it.
pub(crate) fn with_code(mut record: ShowRecord, code: Option<&Code<'_>>) -> ShowRecord {
    if let Some(code) = code {
        (record.code, record.blocks) = Some(code.whole()).unzip();
    }
    record
}

/// `encode` runs on the reading threads. If the whole code is wanted, it gets that beside the record
/// instead of in it, so that it can print the rows without keeping them. `summary` survives an error of
/// `sink`.
pub(crate) fn show_into<T: Send + 'static, E>(
    inputs: &[Input],
    options: &ShowOptions,
    summary: &mut ScanSummary,
    encode: impl Fn(ShowRecord, Option<&Code<'_>>) -> T + Sync,
    mut sink: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let walk = if options.wants_only_arguments() { Walk::Kernels } else { Walk::WithCallees };
    let has_seen_code = AtomicBool::new(false);
    let read = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| {
        let shared = Shared::new(&module.code.body, &kernels);
        let analysed = analyse_each(module, kernels, walk, |visit| {
            has_seen_code.store(true, Ordering::Relaxed);
            describe(visit, &shared, options, &encode)
        });
        Vec::from_iter(analysed.kernels.into_iter().chain(analysed.callees).flatten())
    };
    let mut shown = 0;
    scan_modules(inputs, &options.scan, summary, read, |encoded| {
        shown += encoded.len();
        encoded.into_iter().try_for_each(&mut sink)
    })?;
    // A code object may have functions and no kernel, and those are an answer too.
    if summary.kernels_selected == 0 {
        summary.kernels_selected = shown;
    }
    if let (Some(at), Some(input), 0, true) =
        (options.at, inputs.first(), shown, has_seen_code.into_inner())
    {
        let place = Place::new(0, &input.name());
        summary.notices.push(Notice::new(&place, NoticeKind::Unsupported, at.miss()));
    }
    Ok(())
}

/// `None` if the function has no code at the place that was asked for.
fn describe<T>(
    visit: &mut Visit<'_>,
    shared: &Shared<'_>,
    options: &ShowOptions,
    encode: impl Fn(ShowRecord, Option<&Code<'_>>) -> T,
) -> Option<T> {
    let functions = shared.functions();
    let bytes = functions.bytes_of(&visit.entry.symbol);
    let wanted = options.at.map(|at| at.position_in(bytes));
    if wanted == Some(None) {
        // The walk visits the callees of selected kernels only if it has seen their calls.
        if visit.module.has_patterns() && !visit.entry.is_callee() {
            visit.decode();
        }
        return None;
    }
    let mut record = ShowRecord {
        address: bytes.map(|code| code.address),
        code_bytes: bytes.map(|code| code.bytes.len() as u64),
        ..identity(visit)
    };
    if options.arguments {
        match visit.module.arguments(&visit.entry.symbol, visit.reader) {
            Ok(list) => {
                record.arguments = list.map(|list| list.iter().cloned().map(Into::into).collect())
            }
            Err(fault) => visit.note(Err((NoticeKind::DamagedMetadata, fault.reason.clone()))),
        }
    }
    let decoded = (!options.wants_only_arguments()).then(|| visit.decode()).flatten();
    let Some((reader, decoded)) = decoded else {
        return wanted.is_none().then(|| encode(record, None));
    };
    let function = &decoded.function;
    let isa = visit.module.built_for.and_then(|gpu| Isa::of(gpu, decoded.wave_size));
    let sources = Sources::new(reader, function, options.frames);
    let lines = match functions.may_have_source_lines {
        // Of damaged debug information, `sources` gives what is left and names the damage.
        true => (bytes.and_then(|code| shared.lines(function, code, options.frames)))
            .unwrap_or_else(|| Lines::one_by_one(function, &sources)),
        false => Lines::default(),
    };
    let code = Code::new(reader, function, lines, isa.zip(bytes), functions);
    if let Some(position) = wanted.flatten() {
        (record.code, record.at) = Some(code.around(position)?).unzip();
    }
    let unknown_dead_words = code.unknown_dead_words().count();
    record.wave_size = Some(decoded.wave_size.lanes());
    record.instructions = Some(code.distinct.len());
    record.undecoded = Some(function.gaps.len() + unknown_dead_words);
    record.loops = code.loops(options.mix);
    record.mix = options.mix.then(|| code.mix(code.distinct.iter().copied()));

    visit.note(require_whole(&function.gaps));
    if let Some(first) = code.unknown_dead_words().next() {
        let reason = format!(
            "{first:#x}: a word that no path reaches is no known instruction ({unknown_dead_words} in all)"
        );
        visit.note(Err((NoticeKind::Undecoded, reason)));
    }
    visit.note(sources.finish());
    Some(encode(record, options.wants_whole_code().then_some(&code)))
}

fn identity(visit: &Visit<'_>) -> ShowRecord {
    let kernel = visit.record;
    ShowRecord {
        file: kernel.file.clone(),
        member: kernel.member.clone(),
        bundle: kernel.bundle,
        target: kernel.target.clone(),
        name: kernel.name.clone(),
        demangled: kernel.demangled.clone(),
        triton_hash: kernel.triton_hash.clone(),
        is_function: visit.entry.is_callee(),
        ..ShowRecord::default()
    }
}

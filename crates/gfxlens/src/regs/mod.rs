//! `regs`: which source lines hold the registers at the peak?

mod analyse;
mod record;
mod sources;

use gfxlens_isa::Reader;
use gfxlens_object::Kernel;

use crate::notice::{Notice, NoticeKind};
use crate::read::Input;
use crate::scan::{ModuleScan, ScanOptions, ScanSummary, scan_modules};
pub use record::{Holder, LiveInstruction, Location, RegsRecord, Span, SpillCode};

/// Which of the source lines of an inlined instruction it is charged to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frames {
    /// The innermost one in the kernel's own file.
    #[default]
    Own,
    /// The innermost one, often in a header.
    Innermost,
    /// The one in the kernel's body.
    Outermost,
}

/// What to analyse, and how to report it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RegsOptions {
    /// The kernels, and the launch from which their budget follows.
    pub scan: ScanOptions,
    /// Which source line an inlined instruction is charged to.
    pub frames: Frames,
    /// Whether to fill in [`RegsRecord::annotation`].
    pub annotate: bool,
}

/// Hands `sink` the register pressure of each kernel of `inputs`, in the order of
/// [`scan`](crate::scan()). A kernel whose code is not wholly understood has no figures, and is named
/// in the summary.
///
/// # Errors
/// The first error of `sink`, which ends the run.
pub fn regs<E>(
    inputs: &[Input],
    options: &RegsOptions,
    sink: impl FnMut(RegsRecord) -> Result<(), E>,
) -> Result<ScanSummary, E> {
    let mut summary = ScanSummary::default();
    regs_into(inputs, options, &mut summary, sink)?;
    Ok(summary)
}

/// `summary` survives an error of `sink`.
pub(crate) fn regs_into<E>(
    inputs: &[Input],
    options: &RegsOptions,
    summary: &mut ScanSummary,
    mut sink: impl FnMut(RegsRecord) -> Result<(), E>,
) -> Result<(), E> {
    let read = |module: &mut ModuleScan<'_>, kernels| read_module(module, kernels, options);
    scan_modules(inputs, &options.scan, summary, read, |records| {
        records.into_iter().try_for_each(&mut sink)
    })
}

fn read_module(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    options: &RegsOptions,
) -> Vec<RegsRecord> {
    let code = module.code;
    let is_bare = kernels.is_empty();
    let mut selected = select(module, kernels);
    let Some(gpu) = module.built_for else {
        module.notices.push(Notice::new(
            &code.place,
            NoticeKind::Undecoded,
            "the instructions of its GPU are not known".into(),
        ));
        return selected.into_iter().map(|(_, record)| record).collect();
    };
    if selected.is_empty() && !is_bare {
        return Vec::new();
    }
    let outcome = Reader::with(&code.body, gpu, |reader| {
        // A listing may be a bare run of instructions, unless its descriptors were merely not read.
        if is_bare && module.notices.iter().all(|notice| notice.kind == NoticeKind::NoKernels) {
            selected = select(module, reader.undescribed());
            module.notices.retain(|_| selected.is_empty());
        }
        for (kernel, record) in &mut selected {
            if let Err((kind, reason)) = analyse::kernel(reader, kernel, gpu, options, record) {
                module.notice(kind, &kernel.name, reason);
            }
        }
    });
    module.notices.extend(outcome.err().map(|fault| Notice::of(fault.at(&code.place))));
    selected.into_iter().map(|(_, record)| record).collect()
}

fn select(module: &mut ModuleScan<'_>, kernels: Vec<Kernel>) -> Vec<(Kernel, RegsRecord)> {
    let with_record = |kernel: Kernel| {
        module.record(kernel.clone()).map(|record| (kernel, RegsRecord::new(record)))
    };
    kernels.into_iter().filter_map(with_record).collect()
}

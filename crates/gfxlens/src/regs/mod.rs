//! `regs`: which source lines hold the registers at the peak, the spills and the LDS?

mod analyse;
mod cap;
mod lds;
mod record;
mod spills;

use serde::Serialize;

use crate::functions::{Walk, analyse_each};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, ScanSummary, push_to, scan_modules};
use crate::sources::Frames;
pub(crate) use analyse::{analyse, peak_live_vgprs};
pub(crate) use cap::SLACK_VGPRS;
pub use cap::{Cap, CapCause};
pub use lds::LdsHolder;
pub(crate) use lds::lds_holders;
pub use record::{Holder, LiveInstruction, RegsRecord, Span, SpillCode};
pub use spills::{SpillHolder, Spills};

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

/// The register pressure of the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RegsReport {
    /// In the order of [`scan`](crate::scan()).
    pub kernels: Vec<RegsRecord>,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub summary: ScanSummary,
}

/// All the records of [`regs()`] at once.
pub fn collect(inputs: &[Input], options: &RegsOptions) -> RegsReport {
    let mut kernels = Vec::new();
    let Ok(summary) = regs(inputs, options, push_to(&mut kernels));
    RegsReport { kernels, summary }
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
    let read = |module: &mut ModuleScan<'_>, kernels| {
        analyse_each(module, kernels, Walk::Kernels, |visit| {
            let mut record = RegsRecord::new(KernelRecord::clone(visit.record));
            if let (Some((reader, decoded)), Some(gpu)) = (visit.decode(), visit.module.built_for) {
                visit.note(analyse(reader, &decoded.function, gpu, options, &mut record));
                if record.peak_live_vgprs.is_some() {
                    record.lds_holders =
                        lds_holders(visit, reader, &decoded.function, options.frames);
                }
            }
            record
        })
        .kernels
    };
    scan_modules(inputs, &options.scan, summary, read, |records| {
        records.into_iter().try_for_each(&mut sink)
    })
}

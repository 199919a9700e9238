//! The walk over a module's kernels, for the commands that read their instructions.

use gfxlens_analysis::spills::SpillKind;
use gfxlens_isa::{Function, InstId, Reader};
use gfxlens_object::Kernel;
use gfxlens_target::Gpu;

use crate::notice::{Notice, NoticeKind};
use crate::scan::{KernelRecord, ModuleScan};

/// Why a kernel was not analysed, or not wholly.
pub(crate) type Refusal = (NoticeKind, String);

/// Gives each selected kernel a result by `start`, and lets `analyse` fill it in.
pub(crate) fn analyse_each<R>(
    module: &mut ModuleScan<'_>,
    kernels: Vec<Kernel>,
    start: impl Fn(KernelRecord) -> R,
    analyse: impl Fn(&Reader<'_>, &Kernel, &'static Gpu, &mut R) -> Result<(), Refusal>,
) -> Vec<R> {
    let select = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| -> Vec<(Kernel, R)> {
        let started =
            |kernel: Kernel| module.record(kernel.clone()).map(|record| (kernel, start(record)));
        kernels.into_iter().filter_map(started).collect()
    };
    let code = module.code;
    let is_bare = kernels.is_empty();
    let mut selected = select(module, kernels);
    match module.built_for {
        None => {
            let reason = "the instructions of its GPU are not known".into();
            module.notices.push(Notice::new(&code.place, NoticeKind::Undecoded, reason));
        }
        Some(_) if selected.is_empty() && !is_bare => {}
        Some(gpu) => {
            let outcome = Reader::with(&code.body, gpu, |reader| {
                // A listing may be a bare run of instructions, unless its descriptors were merely not read.
                if is_bare
                    && module.notices.iter().all(|notice| notice.kind == NoticeKind::NoKernels)
                {
                    selected = select(module, reader.undescribed());
                    module.notices.retain(|_| selected.is_empty());
                }
                for (kernel, result) in &mut selected {
                    if let Err((kind, reason)) = analyse(reader, kernel, gpu, result) {
                        module.notice(kind, &kernel.name, reason);
                    }
                }
            });
            module.notices.extend(outcome.err().map(|fault| Notice::of(fault.at(&code.place))));
        }
    }
    selected.into_iter().map(|(_, result)| result).collect()
}

pub(crate) fn read(reader: &Reader<'_>, kernel: &Kernel) -> Result<Function, Refusal> {
    reader.function(kernel).map_err(|fault| (NoticeKind::Undecoded, fault.reason))
}

/// No figure may be given for a function with gaps.
pub(crate) fn require_whole(function: &Function) -> Result<(), Refusal> {
    match function.gaps.as_slice() {
        [] => Ok(()),
        [only] => Err((NoticeKind::Undecoded, only.to_string())),
        [first, rest @ ..] => {
            Err((NoticeKind::Undecoded, format!("{first} ({} more places follow)", rest.len())))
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

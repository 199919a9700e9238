//! The costly idioms of a kernel, with what its record and its lines add to its code.

use gfxlens_idioms::{Idioms, Language, Subject};
use gfxlens_isa::Function;
use gfxlens_machine::{Machine, Silicon};
use gfxlens_target::Gpu;

use crate::scan::KernelRecord;
use crate::sources::Sources;

/// By Triton's JSON, the name of its listings, or a source file in Python.
pub(crate) fn language(kernel: &KernelRecord, sources: &Sources<'_>) -> Language {
    let is_from_python = || {
        let frames = sources.first_with_line().map(|at| sources.frames(at)).unwrap_or_default();
        frames.last().is_some_and(|frame| frame.file.ends_with(".py"))
    };
    let is_triton = kernel.num_warps.is_some()
        || kernel.member.as_ref().unwrap_or(&kernel.file).ends_with(".amdgcn")
        || is_from_python();
    if is_triton { Language::Triton } else { Language::Hip }
}

/// `gpu` is what it was built for.
pub(crate) fn idioms(
    function: &Function,
    kernel: &KernelRecord,
    gpu: &Gpu,
    language: Language,
    sources: &Sources<'_>,
) -> Idioms {
    gfxlens_idioms::find(Subject {
        function,
        machine: Machine::of(gpu, Silicon::B0),
        language,
        has_scratch: kernel.most_scratch_bytes() > Some(0),
        may_spill: kernel.vgpr_spills != Some(0),
        line_of: &|at| Some(sources.frame(at)?.line),
    })
}

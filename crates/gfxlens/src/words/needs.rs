//! What code needs of the runtime, in words.

use gfxlens_machine::stack::DEFAULT_STACK_BYTES;
use gfxlens_object::StackFrame;

use super::label::label_of;
use super::text::and_list;

const LABEL_COLUMNS: usize = 48;
const MAX_NAMED_SYMBOLS: usize = 8;

/// `None` if `frame` fits the dynamic stack of a kernel whose own scratch has `scratch_bytes`.
pub(crate) fn small_stack(frame: &StackFrame, scratch_bytes: u32) -> Option<String> {
    let given = scratch_bytes.max(DEFAULT_STACK_BYTES);
    (frame.bytes > given).then(|| {
        let (name, bytes) = (label_of(&frame.function, None, LABEL_COLUMNS, false), frame.bytes);
        format!(
            "the stack is dynamic, and a call of {name} needs {bytes} B. HIP gives {given} B unless \
             hipLimitStackSize is raised"
        )
    })
}

/// `cos and sin are undefined`.
pub(crate) fn undefined(names: &[String]) -> String {
    let mut shown: Vec<String> = names
        .iter()
        .take(MAX_NAMED_SYMBOLS)
        .map(|name| label_of(name, None, LABEL_COLUMNS, false))
        .collect();
    shown.extend(
        (names.len() > shown.len()).then(|| format!("{} more", names.len() - MAX_NAMED_SYMBOLS)),
    );
    format!("{} {} undefined", and_list(&shown), if names.len() == 1 { "is" } else { "are" })
}

pub(crate) const HOSTCALL: &str = "Some kernels ask for a hostcall buffer, as printf and assert do. That needs PCIe \
                                   atomics between the host and the GPU.";

/// The release is from llvm/llvm-project#130963. Every ROCm that AMD supports loads the older versions.
pub(crate) fn rocm_release(code_object_version: u32) -> Option<&'static str> {
    (code_object_version == 6).then_some("Code objects of version 6 need ROCm 6.3 or later.")
}

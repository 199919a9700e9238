//! What code needs of the runtime besides a GPU that fits.

use gfxlens_asm::{Kind, Program};

use super::elf::Elf;
use super::{Body, Code};
use crate::field;

/// A symbol that the linker has left undefined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undefined {
    /// The mangled name.
    pub name: String,
    /// Whether it is declared as data, which a host can define before loading.
    pub is_variable: bool,
}

/// The stack frame of a callable function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StackFrame {
    /// For each work-item.
    pub bytes: u32,
    /// The function's mangled name.
    pub function: String,
}

impl Code {
    /// Those of a linked code object. Its damage is left to [`Code::read`] to report.
    pub fn undefined_symbols(&self) -> Vec<Undefined> {
        let Body::Elf(bytes) = &self.body else { return Vec::new() };
        let found = Elf::parse(bytes).and_then(|elf| elf.undefined_symbols()).unwrap_or_default();
        let describe =
            |(name, is_variable)| Undefined { name: field::text(name).into(), is_variable };
        found.into_iter().map(describe).collect()
    }

    /// Whether the metadata of a kernel asks for the buffer through which `printf`, `assert` and `malloc` call
    /// the host.
    pub fn needs_hostcall(&self) -> bool {
        memchr::memmem::find(self.body.bytes(), b"hidden_hostcall_buffer").is_some()
    }
}

/// The largest that the compiler's symbols state for a function that is none of the kernels.
pub(super) fn largest_stack_frame(
    program: &Program,
    is_kernel: impl Fn(&str) -> bool,
) -> Option<StackFrame> {
    let assignments = program.statements().filter(|(_, each)| each.kind == Kind::Assignment);
    let frames = assignments.filter_map(|(at, each)| {
        let function = each.name.strip_suffix(".private_seg_size")?;
        let function = function.strip_prefix(".L").unwrap_or(function);
        let bytes = program.value(each.arguments, at).ok()?.try_into().ok()?;
        (!is_kernel(function)).then(|| StackFrame { bytes, function: function.into() })
    });
    frames.max()
}

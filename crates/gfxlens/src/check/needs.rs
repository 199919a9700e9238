//! The rules about what a whole code object needs: its symbols, and a stack for its calls.

use gfxlens_analysis::check::{Rule, Severity};
use gfxlens_isa::Flow;
use gfxlens_object::{Code, StackFrame};
use gfxlens_target::Gpu;

use super::descriptor::Fault;
use crate::functions::{Decoded, Entry};
use crate::words::needs;

pub(super) fn undefined_symbols(code: &Code) -> impl Iterator<Item = Fault> {
    code.undefined_symbols().into_iter().map(|symbol| {
        let (severity, outcome) = match symbol.is_variable {
            true => (Severity::Warning, "loads only if the host defines it first"),
            false => (Severity::Error, "does not load"),
        };
        let message = format!("{}, so the code object {outcome}", needs::undefined(&[symbol.name]));
        Fault { severity, ..Fault::new(Rule::UndefinedSymbol, message) }
    })
}

/// Which kernel calls which function is not followed, so each is taken to call the largest.
#[derive(Default)]
pub(super) struct Stacks {
    /// The kernels that have calls and a dynamic stack, each with its own scratch.
    kernels: Vec<(String, u32)>,
    largest_frame: Option<StackFrame>,
}

impl Stacks {
    pub fn of_function(entry: &Entry, decoded: &Decoded, gpu: &Gpu) -> Self {
        let (symbol, function) = (&entry.symbol, &decoded.function);
        let frame = || StackFrame {
            bytes: gfxlens_machine::stack::least_frame_bytes(
                function.instructions.iter(),
                gpu,
                decoded.wave_size,
            ),
            function: symbol.name.clone(),
        };
        let is_dynamic =
            symbol.metadata.dynamic_stack == Some(true) && function.flows.contains(&Flow::Call);
        let kernel = || (symbol.name.clone(), symbol.metadata.scratch_bytes.unwrap_or(0));
        Self {
            kernels: is_dynamic.then(kernel).into_iter().collect(),
            largest_frame: entry.is_callee().then(frame),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.kernels.extend(other.kernels);
        self.largest_frame = self.largest_frame.take().max(other.largest_frame);
    }

    /// Each with its kernel. `stated` is the largest frame that a listing states.
    pub fn faults(self, stated: Option<StackFrame>) -> impl Iterator<Item = (String, Fault)> {
        let frame = self.largest_frame.max(stated);
        self.kernels.into_iter().filter_map(move |(name, scratch_bytes)| {
            let message = needs::small_stack(frame.as_ref()?, scratch_bytes)?;
            Some((name, Fault::new(Rule::StackTooSmall, message)))
        })
    }
}

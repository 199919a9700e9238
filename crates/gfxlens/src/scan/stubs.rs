//! The kernels that only trap, like the template instances that a library has no code for on some GPU.

use foldhash::HashMap;
use gfxlens_analysis::traps::{Ending, ending};
use gfxlens_isa::{Function, PcRelative, Reader};
use gfxlens_machine::Op;
use gfxlens_object::{Code, Kernel, MAX_TRAP_INSTRUCTIONS, Module};
use gfxlens_target::Gpu;

use crate::functions::{self, Entry};

/// Marks them as stubs. What cannot be decoded is none, and the commands that read code say why.
pub(super) fn mark(code: &Code, module: &mut Module) {
    let has_candidates = module.kernels.iter().any(|kernel| kernel.may_only_trap);
    let Some(gpu) = module.target.gpu().filter(|_| has_candidates) else { return };
    let kernels = &mut module.kernels;
    let _ = Reader::with(&code.body, gpu, |reader| {
        let mut callees = Callees::new(reader, gpu, kernels);
        for kernel in kernels.iter_mut().filter(|kernel| kernel.may_only_trap) {
            let Ok(function) = reader.function(kernel) else { continue };
            kernel.is_stub = function.instructions.len() <= MAX_TRAP_INSTRUCTIONS
                && match ending(&function) {
                    Ending::Trap => true,
                    Ending::Call => callees.trap(&function),
                    Ending::Exit | Ending::Other => false,
                };
        }
    });
}

struct Callees<'a> {
    reader: &'a Reader<'a>,
    gpu: &'a Gpu,
    entries: Vec<Entry>,
    by_address: HashMap<u64, usize>,
    endings: Vec<Option<Ending>>,
}

impl<'a> Callees<'a> {
    fn new(reader: &'a Reader<'a>, gpu: &'a Gpu, kernels: &[Kernel]) -> Self {
        let entries = functions::list(reader, gpu, kernels).split_off(kernels.len());
        let places = entries.iter().zip(0..);
        let by_address =
            places.filter_map(|(entry, at)| Some((reader.address(&entry.symbol)?, at))).collect();
        Self { reader, gpu, endings: vec![None; entries.len()], entries, by_address }
    }

    /// Whether the call that ends `caller` traps. One that never returns may also do the work itself.
    fn trap(&mut self, caller: &Function) -> bool {
        let placed = caller.positions.iter().zip(&caller.instructions);
        let sums =
            PcRelative::find(placed.filter_map(|(place, each)| Some((place.address()?, each))));
        let named: Vec<_> =
            sums.iter().filter_map(|each| self.by_address.get(&each.sum?.1).copied()).collect();
        if !named.is_empty() && named.into_iter().all(|at| self.ending(at) == Ending::Trap) {
            return true;
        }
        // Before linking, or behind further calls, it may be any function that does not return.
        let all: Vec<_> = (0..self.entries.len()).map(|at| self.ending(at)).collect();
        all.contains(&Ending::Trap) && !all.contains(&Ending::Other)
    }

    fn ending(&mut self, at: usize) -> Ending {
        *self.endings[at].get_or_insert_with(|| {
            let Ok(decoded) = self.entries[at].decode(self.reader, self.gpu) else {
                return Ending::Other;
            };
            let function = &decoded.function;
            let ends_wave = function.instructions.iter().any(|each| Op::of(each) == Op::End);
            match ending(function) {
                Ending::Exit if ends_wave => Ending::Other,
                found => found,
            }
        })
    }
}

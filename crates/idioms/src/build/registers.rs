//! Numbers the registers of a function densely, so that their state is a short list.

use std::ops::Range;

use gfxlens_isa::{Access, File, Flags, Function, IdVec, Instruction, LoopId, Register};

const FILES: [File; 5] = [File::Vgpr, File::Agpr, File::Sgpr, File::Ttmp, File::Special];

pub(super) struct Slots {
    /// Where each file starts, and where the last ends.
    starts: [usize; FILES.len() + 1],
}

/// The registers that a callee leaves its result in.
pub(super) fn call_results(instruction: &Instruction) -> Option<Register> {
    instruction.is(Flags::CALL).then(|| Register::new(File::Vgpr, 0, instruction.result_vgprs))
}

fn accesses(instruction: &Instruction) -> impl Iterator<Item = (Register, Access)> {
    instruction.accesses().chain(call_results(instruction).map(|results| (results, Access::Write)))
}

impl Slots {
    pub fn new(function: &Function) -> Self {
        let mut starts = [0; FILES.len() + 1];
        for (register, _) in function.instructions.iter().flat_map(accesses) {
            let count = &mut starts[register.file as usize + 1];
            *count = usize::from(register.numbers().end).max(*count);
        }
        for file in 0..FILES.len() {
            starts[file + 1] += starts[file];
        }
        Self { starts }
    }

    #[inline]
    pub fn of(&self, register: Register) -> Range<usize> {
        let first = self.starts[register.file as usize] + usize::from(register.first);
        first..first + usize::from(register.count)
    }

    /// The register of each slot.
    pub fn registers(&self) -> impl Iterator<Item = (File, u16)> {
        let counts = self.starts.windows(2).map(|pair| (pair[1] - pair[0]) as u16);
        FILES.into_iter().zip(counts).flat_map(|(file, count)| (0..count).map(move |n| (file, n)))
    }

    /// For each loop and slot, whether the loop or one inside it writes that.
    pub fn written_in_loops(&self, function: &Function) -> IdVec<LoopId, Vec<bool>> {
        let mut written =
            IdVec::filled(vec![false; self.starts[FILES.len()]], function.loops.len());
        for block in &function.blocks {
            let Some(index) = block.innermost_loop else { continue };
            let all = function.instructions[block.instructions.clone()].iter().flat_map(accesses);
            for (register, _) in all.filter(|(_, access)| access.writes()) {
                written[index][self.of(register)].fill(true);
            }
        }
        for (index, each) in function.loops.entries().rev() {
            if let Some(parent) = each.parent {
                let inner = written[index].clone();
                written[parent].iter_mut().zip(inner).for_each(|(outer, inner)| *outer |= inner);
            }
        }
        written
    }
}

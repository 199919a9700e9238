//! Finds ping-pong: half of a workgroup's waves pass one more barrier before a loop, and are then a
//! barrier apart from the others for good.
//!
//! The sign is a branch that skips nothing but barriers, on a condition that follows from the work-item
//! ID. The next such branch undoes it, as the one behind the loop does.

use gfxlens_isa::{BlockId, File, Flow, Function, IdVec, Instruction, Register};
use gfxlens_machine::sharing::Port;
use gfxlens_machine::{Barrier, Op, Span};

/// For each block of a function, the barriers by which the halves of a workgroup are apart.
#[derive(Clone, Debug)]
pub struct Staggers(Option<IdVec<BlockId, u32>>);

impl Staggers {
    /// Those of `function`.
    pub fn of(function: &Function) -> Self {
        let skipped = |block| skipped_barriers(function, block);
        if function.order.iter().all(|&block| skipped(block) == 0) {
            return Self(None);
        }
        let mut staggers = IdVec::filled(0, function.blocks.len());
        let (mut varying, mut stagger) = (Varying::at_entry(), 0);
        for &block in &function.order {
            staggers[block] = stagger;
            let instructions = &function.instructions[function.blocks[block].instructions.clone()];
            instructions.iter().for_each(|instruction| varying.follow(instruction));
            if skipped(block) > 0 && instructions.last().is_some_and(|last| varying.decides(last)) {
                stagger = if stagger == 0 { skipped(block) } else { 0 };
            }
        }
        Self(Some(staggers))
    }

    /// At the start of `block`.
    pub fn at(&self, block: BlockId) -> u32 {
        self.0.as_ref().map_or(0, |staggers| staggers[block])
    }
}

/// If one way out of `block` has barriers and no work before it joins the other, their number.
fn skipped_barriers(function: &Function, block: BlockId) -> u32 {
    let block = &function.blocks[block];
    let (Flow::Branch(_), &[first, second]) = (function.flows[block.last()], &block.successors[..])
    else {
        return 0;
    };
    let barriers = |(side, join): (BlockId, BlockId)| {
        let side = &function.blocks[side];
        let ops = || function.instructions[side.instructions.clone()].iter().map(Op::of);
        let is_bare = side.successors[..] == [join]
            && ops().all(|op| matches!(Port::of(op), Port::Internal | Port::Scalar | Port::Branch));
        let waits = ops().filter(|op| matches!(op, Op::Barrier(Barrier::Whole | Barrier::Wait)));
        if is_bare { waits.count() as u32 } else { 0 }
    };
    barriers((first, second)).max(barriers((second, first)))
}

/// For each half of a register, whether the waves of a workgroup may have different values in it.
struct Varying(Vec<bool>);

impl Varying {
    /// The work-item IDs come in VGPRs, and from gfx12 on the wave's number in a trap register.
    fn at_entry() -> Self {
        let mut varying = vec![false; Span::COUNT];
        for register in [Register::new(File::Vgpr, 0, 3), Register::new(File::Ttmp, 8, 1)] {
            varying[Span::of(register).halves()].fill(true);
        }
        Self(varying)
    }

    /// EXEC says which lanes a vector instruction writes, and not what.
    fn decides(&self, instruction: &Instruction) -> bool {
        let is_masked =
            matches!(Port::of(Op::of(instruction)), Port::Vector | Port::Lds | Port::Global);
        let mut reads = instruction.accesses().filter(|(_, access)| access.reads());
        reads.any(|(register, _)| {
            !(is_masked && register.overlaps(Register::EXEC))
                && self.0[Span::of(register).halves()].contains(&true)
        })
    }

    fn follow(&mut self, instruction: &Instruction) {
        // A hardware register can hold the wave's number.
        let varies = Op::of(instruction) == Op::GetReg || self.decides(instruction);
        for (register, _) in instruction.accesses().filter(|(_, access)| access.writes()) {
            self.0[Span::of(register).halves()].fill(varies);
        }
    }
}

//! The instructions that only move values because registers are short.
//!
//! Machine code does not say why an instruction is there, so they are told by their shape.

mod slots;

use gfxlens_isa::{File, Flags, Function, InstId, Instruction, Name, Register};
use gfxlens_machine::{Alu, Op};
pub use slots::{Moved, Slots};

/// A kind of such instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpillKind {
    /// A store to a fixed place in scratch. A stack variable at a fixed place looks the same.
    Store,
    /// A load from such a place.
    Reload,
    /// `v_writelane_b32` of an SGPR to a fixed lane.
    SgprStore,
    /// `v_readlane_b32` from a VGPR that such stores go to.
    SgprReload,
    /// A copy to, from or between AGPRs.
    AgprCopy,
}

/// Each such instruction with its kind. `has_scratch` says whether the kernel has any scratch, which
/// older GPUs reach with the same buffer instructions as other memory.
pub fn find(function: &Function, has_scratch: bool) -> Vec<(InstId, SpillKind)> {
    let alu = |instruction: &Instruction| Op::of(instruction).alu().map(|op| op.alu);
    let lane_target = |instruction: &Instruction| {
        let is_store = alu(instruction) == Some(Alu::WriteLane)
            && instruction.register(Name::Src0).is_some()
            && instruction.integer(Name::Src1).is_some();
        instruction.register(Name::Dst).filter(|_| is_store)
    };
    let mut lane_targets: Vec<Register> =
        function.instructions.iter().filter_map(lane_target).collect();
    lane_targets.sort_by_key(|register| register.first);
    lane_targets.dedup();
    let has_flat_scratch =
        function.instructions.iter().any(|instruction| instruction.is(Flags::SCRATCH));

    let kind = |instruction: &Instruction| {
        let vector_operands = instruction
            .operands
            .iter()
            .filter_map(|operand| operand.register())
            .filter(|r| r.is_vector());
        let is_scratch = instruction.is(Flags::SCRATCH)
            || (instruction.is(Flags::MUBUF) && has_scratch && !has_flat_scratch);
        let source = instruction.register(Name::Src0);
        if is_scratch {
            // With the data as its only vector operand, the address is the same in each lane.
            let is_fixed = vector_operands.count() == 1
                && instruction.is(Flags::LOAD) != instruction.is(Flags::STORE);
            return is_fixed.then(|| {
                if instruction.is(Flags::STORE) { SpillKind::Store } else { SpillKind::Reload }
            });
        }
        match alu(instruction)? {
            Alu::WriteLane => lane_target(instruction).map(|_| SpillKind::SgprStore),
            Alu::ReadLane => {
                source.filter(|source| lane_targets.contains(source)).map(|_| SpillKind::SgprReload)
            }
            Alu::AgprMov => {
                source.filter(|source| source.file != File::Sgpr).map(|_| SpillKind::AgprCopy)
            }
            _ => None,
        }
    };
    function
        .instructions
        .entries()
        .filter_map(|(at, instruction)| Some((at, kind(instruction)?)))
        .collect()
}

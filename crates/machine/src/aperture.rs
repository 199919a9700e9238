//! How gfx8 code makes a flat address in LDS or scratch: LLVM's `getSegmentAperture`.
//!
//! No register holds the base of an aperture there. It is loaded from the queue or from a hidden argument,
//! and becomes the high half of the address.

use gfxlens_isa::Name;

use crate::alu::Alu;
use crate::effects::Described;
use crate::kinds::Kinds;
use crate::op::Op;

/// Whether its result may be such a base.
#[inline]
pub fn may_load(described: Described<'_>) -> bool {
    described.kinds.contains(Kinds::SMEM)
        && described.instruction.register(Name::Dst).is_some_and(|result| result.count == 1)
}

/// Whether its result can be the high half of an address if one of its first two sources is.
#[inline]
pub fn passes_on(described: Described<'_>) -> bool {
    match described.op.alu().map(|each| each.alu) {
        Some(Alu::Mov | Alu::SelectByScc | Alu::SelectByMask | Alu::WithCarryIn) => true,
        _ => {
            matches!(described.op, Op::Scalar(_))
                && described.instruction.mnemonic() == "s_addc_u32"
        }
    }
}

//! The hardware registers that `s_getreg` and `s_setreg` access.

use gfxlens_isa::syntax::{HW_REG_MODE, HWREG_FIELDS};
use gfxlens_isa::{Instruction, Name};

use crate::op::Op;

// The numbers are those of LLVM's `SIDefines.h`.

/// `HW_REG_MODE`.
pub const MODE: u8 = HW_REG_MODE as u8;

/// The bit of MODE by which gfx1250 replays an access after a page fault.
pub const REPLAY_MODE_BIT: u32 = 1 << 25;

/// The bit of MODE by which gfx8 and gfx9 skip all vector instructions.
pub const VSKIP_BIT: u32 = 1 << 28;

/// `HW_REG_TRAPSTS`, before gfx12.
pub const TRAPSTS: u8 = 3;

/// `STATUS`, `STATE_PRIV`, `EXCP_FLAG_PRIV` and `EXCP_FLAG_USER`, from gfx12 on.
pub const STATUSES: [u8; 4] = [2, 4, 17, 18];

/// The low and the high half of the scratch base.
pub const SCRATCH_BASE: [u8; 2] = [20, 21];

/// `HW_REG_WAVE_SCHED_MODE`, from gfx12 on.
pub const SCHED_MODE: u8 = 26;

/// The bits of `SCHED_MODE` that choose expert scheduling, in which the program itself must wait for
/// `va_vdst` and `vm_vsrc`.
pub const EXPERT_MODE_BITS: u32 = 0b11;

/// `DISABLE_XDL_ARB_STALL` in `SCHED_MODE`. Sources disagree on whether it is bit 2 or bit 4.
pub const XDL_ARBITRATION_BITS: u32 = 0b1_0100;

/// The hardware register that an `s_getreg` or `s_setreg` names.
pub fn id(instruction: &Instruction) -> Option<u8> {
    let is_access = matches!(Op::of(instruction), Op::GetReg | Op::SetReg);
    let bits = instruction.integer(Name::Immediate).filter(|_| is_access)?;
    Some(HWREG_FIELDS[0].extract(bits as u16) as u8)
}

/// A write of some bits of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// The register.
    pub id: u8,
    /// The bits that are written.
    pub mask: u32,
    /// Their values, in place. `None` if they come from an SGPR.
    pub bits: Option<u32>,
}

impl Write {
    /// `None` unless `instruction` is an `s_setreg`.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        if Op::of(instruction) != Op::SetReg {
            return None;
        }
        let fields = instruction.integer(Name::Immediate)? as u16;
        let [id, offset, size_less_one] = HWREG_FIELDS.map(|field| field.extract(fields));
        let mask = (((2u64 << size_less_one) - 1) << offset) as u32;
        let bits = instruction.integer(Name::Constant).map(|value| (value as u32) << offset & mask);
        Some(Self { id: id as u8, mask, bits })
    }

    /// Whether it may set any of `bits` in the register `id`.
    pub fn may_set(self, id: u8, bits: u32) -> bool {
        self.id == id && self.bits.unwrap_or(self.mask) & bits != 0
    }
}

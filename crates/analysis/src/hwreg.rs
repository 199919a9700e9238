//! What `s_setreg` writes to the hardware registers.

use gfxlens_isa::Instruction;

/// `HW_REG_WAVE_SCHED_MODE`, from gfx12 on (LLVM's `SIDefines.h`).
pub const SCHED_MODE: u8 = 26;

/// The bits of `SCHED_MODE` that choose expert scheduling, in which the program itself must wait for
/// `va_vdst` and `vm_vsrc`.
pub const EXPERT_MODE_BITS: u32 = 0b11;

/// `DISABLE_XDL_ARB_STALL` in `SCHED_MODE`. Sources disagree on whether it is bit 2 or bit 4.
pub const XDL_ARBITRATION_BITS: u32 = 0b1_0100;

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
        let fields =
            instruction.mnemonic().starts_with("s_setreg").then(|| instruction.integer(0))??;
        let (offset, size) = (fields >> 6 & 31, (fields >> 11 & 31) + 1);
        let mask = (((1u64 << size) - 1) << offset) as u32;
        let bits = instruction.integer(1).map(|value| (value as u32) << offset & mask);
        Some(Self { id: (fields & 63) as u8, mask, bits })
    }

    /// Whether it may set any of `bits` in the register `id`.
    pub fn may_set(self, id: u8, bits: u32) -> bool {
        self.id == id && self.bits.unwrap_or(self.mask) & bits != 0
    }
}

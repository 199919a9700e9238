//! Register files: the arithmetic that both occupancy models share.

/// SGPRs that each wave gives to the trap handler under amdhsa (llvm/llvm-project#201342;
/// observed on gfx942 in ROCm/rocm-systems#10618).
pub(crate) const TRAP_HANDLER_SGPRS: u32 = 16;

/// The registers of one SIMD, counted per lane for VGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RegisterFile {
    pub total: u32,
    pub granule: u32,
    /// The most that one wave can name.
    pub addressable: u32,
}

impl RegisterFile {
    /// How many waves fit if each takes `count`, rounded up to the granule, and `overhead`.
    pub fn waves(self, count: u32, overhead: u32) -> u32 {
        let cost = round_up(count, self.granule).saturating_add(overhead);
        self.total.checked_div(cost).unwrap_or(u32::MAX)
    }

    /// The largest count with which `waves` still fit, whether or not it is addressable.
    pub fn share(self, waves: u32, overhead: u32) -> u32 {
        round_down((self.total / waves.max(1)).saturating_sub(overhead), self.granule)
    }
}

/// Saturates, since a count from a damaged file can be anything.
pub(crate) fn round_up(value: u32, granule: u32) -> u32 {
    value.checked_next_multiple_of(granule).unwrap_or(u32::MAX)
}

pub(crate) fn round_down(value: u32, granule: u32) -> u32 {
    value - value % granule
}

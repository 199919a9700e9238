//! Which kernels get the room on the page.

use std::cmp::Reverse;

use crate::scan::KernelRecord;
use crate::words::kernel::spills;

/// How much a kernel needs attention. The least value is the most in need, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    /// Its place among the regressions, or behind all of them.
    regression: usize,
    measured_time_ns: Reverse<Option<u64>>,
    has_no_error: bool,
    is_stub: bool,
    can_launch: bool,
    vgpr_spills: Reverse<u32>,
    wave_slots_permille: u32,
    sgpr_spills: Reverse<u32>,
}

impl Need {
    pub fn new(kernel: &KernelRecord, errors: u32, regression: Option<usize>) -> Self {
        let (vgpr_spills, sgpr_spills) = spills(kernel);
        let share = kernel.waves_per_simd.zip(kernel.max_waves_per_simd);
        Self {
            regression: regression.unwrap_or(usize::MAX),
            measured_time_ns: Reverse(kernel.measured_time_ns),
            has_no_error: errors == 0,
            is_stub: kernel.stub,
            can_launch: kernel.workgroups_per_unit != Some(0),
            vgpr_spills: Reverse(vgpr_spills),
            wave_slots_permille: share
                .map_or(1000, |(waves, slots)| (1000.0 * waves) as u32 / slots),
            sgpr_spills: Reverse(sgpr_spills),
        }
    }

    /// Whether the user's baseline or trace points at the kernel.
    pub fn is_asked_for(&self) -> bool {
        self.regression < usize::MAX || self.measured_time_ns.0.is_some()
    }
}

/// A need, and for ties the kernel's place in the input.
pub(super) type Rank = (Need, usize);

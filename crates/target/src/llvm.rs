//! The occupancy model of LLVM 24 (commit 6bc4aaf6641c): the figure that the compiler and
//! llvm-calc-occupancy print.
//!
//! It counts waves per SIMD rather than whole workgroups, rounds up and never gives 0. For what
//! fits on a GPU, use [`Unit`].

use std::ops::RangeInclusive;

use crate::gpu::AgprFile;
use crate::hardware::{Resources, SIMDS_PER_UNIT, Unit};
use crate::registers::{RegisterFile, TRAP_HANDLER_SGPRS, round_up};

/// The blocks that a wave can hold in dynamic VGPR mode (LLVM's `getAddressableNumVGPRs`).
const MAX_DYNAMIC_VGPR_BLOCKS: u32 = 8;

/// LLVM's view of a [`Unit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    unit: Unit,
    halved: bool,
    trap_sgprs: u32,
    dynamic_vgpr_block_size: u32,
}

impl Model {
    /// The model under amdhsa, without dynamic VGPRs.
    pub fn new(unit: Unit) -> Self {
        let halved = unit.is_cu_mode();
        Self { unit, halved, trap_sgprs: TRAP_HANDLER_SGPRS, dynamic_vgpr_block_size: 0 }
    }

    /// Sets the `cumode` feature. LLVM 24 applies it to gfx6 to gfx9 too, which have no such mode.
    #[must_use]
    pub fn with_cumode_feature(self, on: bool) -> Self {
        let gpu = self.unit.gpu();
        Self { halved: on && (gpu.has_wgp_mode() || gpu.isa_version().0 < 10), ..self }
    }

    /// Sets whether each wave gives SGPRs to a trap handler, as it does under amdhsa.
    #[must_use]
    pub fn with_trap_handler(self, on: bool) -> Self {
        Self { trap_sgprs: if on { TRAP_HANDLER_SGPRS } else { 0 }, ..self }
    }

    /// Sets the block size of dynamic VGPR mode; 0 turns the mode off.
    #[must_use]
    pub fn with_dynamic_vgpr_block_size(self, dynamic_vgpr_block_size: u32) -> Self {
        Self { dynamic_vgpr_block_size, ..self }
    }

    /// The SIMDs of a unit, which LLVM calls EUs per CU.
    pub fn simds(&self) -> u32 {
        self.share_of(SIMDS_PER_UNIT)
    }

    /// The LDS of a unit.
    pub fn lds_pool_bytes(&self) -> u32 {
        self.share_of(self.unit.gpu().family.llvm_lds.bytes)
    }

    /// The most LDS that one workgroup can have.
    pub fn addressable_lds_bytes(&self) -> u32 {
        self.unit.gpu().family.max_workgroup_lds_bytes.min(self.lds_pool_bytes())
    }

    /// The most VGPRs that one wave can name.
    pub fn addressable_vgprs(&self) -> u32 {
        self.vgprs().addressable
    }

    /// The most SGPRs that one wave can name; the extras are not among them.
    pub fn addressable_sgprs(&self) -> u32 {
        self.unit.gpu().family.sgprs.addressable
    }

    /// The figure of the `; Occupancy:` comment for a kernel with a fixed workgroup size.
    pub fn waves_per_simd(&self, kernel: Resources) -> u32 {
        let size = kernel.workgroup_size;
        let by_workgroup = *self.waves_by_workgroup(kernel.lds_bytes, size..=size).end();
        by_workgroup.min(self.waves_by_vgprs(kernel.vgprs)).min(self.waves_by_sgprs(kernel.sgprs))
    }

    /// The waves per SIMD that this many VGPRs admit.
    pub fn waves_by_vgprs(&self, vgprs: u32) -> u32 {
        let file = self.vgprs();
        self.clamp(if vgprs < file.granule { u32::MAX } else { file.waves(vgprs, 0) })
    }

    /// The waves per SIMD that this many SGPRs admit.
    pub fn waves_by_sgprs(&self, sgprs: u32) -> u32 {
        let file = self.unit.gpu().family.sgprs.file;
        self.clamp(file.map_or(u32::MAX, |file| file.waves(sgprs, self.trap_sgprs)))
    }

    /// The least and the most waves per SIMD over a range of workgroup sizes. As in LLVM, only
    /// the two ends of the range are examined.
    pub fn waves_by_workgroup(
        &self,
        lds_bytes: u32,
        sizes: RangeInclusive<u32>,
    ) -> RangeInclusive<u32> {
        let family = self.unit.gpu().family;
        let by_lds =
            self.lds_pool_bytes() / round_up(lds_bytes, family.llvm_lds.granule_bytes).max(1);
        if by_lds == 0 {
            return 1..=1;
        }
        let slots = family.max_waves_per_simd * self.simds();
        let barriers =
            if family.has_wgp_mode { self.share_of(family.barriers) } else { family.barriers };
        let fit = |size: u32| {
            let waves = self.unit.waves_per_workgroup(size);
            let by_barriers = if waves > 1 { barriers } else { u32::MAX };
            (waves, by_lds.min(slots / waves).min(by_barriers))
        };
        let (small_waves, small_groups) = fit(*sizes.start());
        let (large_waves, large_groups) = fit(*sizes.end());
        let mut most = small_waves * small_groups;
        let mut least = large_waves * large_groups;
        if least >= most {
            (least, most) = (most, least);
        } else {
            // A size between the ends can keep an end's workgroup count with fewer or more waves.
            let span = large_waves.saturating_sub(small_waves);
            let spare = least.saturating_sub(large_groups * slots.div_ceil(large_groups + 1));
            least -= large_groups * spare.checked_div(large_groups).unwrap_or(0).min(span);
            most += small_groups * ((slots - most) / small_groups).min(span);
        }
        self.clamp(least / self.simds())..=self.clamp(most.div_ceil(self.simds()))
    }

    /// The most VGPRs that still admit `waves_per_simd`. With dynamic VGPRs, LLVM answers with
    /// the addressable count whatever was asked.
    pub fn max_vgprs(&self, waves_per_simd: u32) -> u32 {
        let file = self.vgprs();
        match self.dynamic_vgpr_block_size {
            0 => file.share(waves_per_simd, 0).min(file.addressable),
            _ => file.addressable,
        }
    }

    /// The most SGPRs that still admit `waves_per_simd`.
    pub fn max_sgprs(&self, waves_per_simd: u32) -> u32 {
        let file = self.unit.gpu().family.sgprs.file;
        let share = file.map_or(u32::MAX, |file| file.share(waves_per_simd, self.trap_sgprs));
        share.min(self.addressable_sgprs())
    }

    fn vgprs(&self) -> RegisterFile {
        let granule = self.dynamic_vgpr_block_size;
        if granule == 0 || self.unit.gpu().agpr_file() == AgprFile::Unified {
            return self.unit.vgprs;
        }
        let addressable = granule.saturating_mul(MAX_DYNAMIC_VGPR_BLOCKS);
        RegisterFile { granule, addressable, ..self.unit.vgprs }
    }

    fn share_of(&self, whole: u32) -> u32 {
        if self.halved { whole / 2 } else { whole }
    }

    fn clamp(&self, waves_per_simd: u32) -> u32 {
        waves_per_simd.clamp(1, self.unit.gpu().max_waves_per_simd())
    }
}

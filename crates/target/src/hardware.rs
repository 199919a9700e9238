//! The hardware model: how many whole workgroups fit into a unit.
//!
//! The structure is that of Mesa's ACO (`max_suitable_waves`) and of HIP's occupancy query. It
//! lets the waves of a workgroup spread unevenly over the SIMDs, so it is an upper bound. Scratch,
//! threadgroup split, clusters, named barriers and dynamic VGPRs are not modelled.

use crate::gpu::Gpu;
use crate::limiter::{Limiter, Limiters};
use crate::registers::{RegisterFile, TRAP_HANDLER_SGPRS, round_up};
use crate::wave::{WaveSize, WaveSizeError};

/// The most work-items in a workgroup, on every GPU (LLVM's `getMaxFlatWorkGroupSize`).
pub const MAX_WORKGROUP_SIZE: u32 = 1024;

/// The SIMDs of a CU on gfx6 to gfx9 and gfx125x, and of a WGP elsewhere (LLVM's `getEUsPerCU`).
pub(crate) const SIMDS_PER_UNIT: u32 = 4;

/// What one workgroup of a kernel needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Work-items.
    pub workgroup_size: u32,
    /// VGPRs per lane, AGPRs included: see [`Gpu::total_vgprs`].
    pub vgprs: u32,
    /// SGPRs per wave, with those of [`Gpu::extra_sgprs`].
    pub sgprs: u32,
    /// Static and dynamic LDS together.
    pub lds_bytes: u32,
}

impl Resources {
    /// A workgroup of this size that needs nothing else.
    pub fn new(workgroup_size: u32) -> Self {
        Self { workgroup_size, vgprs: 0, sgprs: 0, lds_bytes: 0 }
    }

    /// Sets the VGPRs per lane.
    #[must_use]
    pub fn with_vgprs(self, vgprs: u32) -> Self {
        Self { vgprs, ..self }
    }

    /// Sets the SGPRs per wave.
    #[must_use]
    pub fn with_sgprs(self, sgprs: u32) -> Self {
        Self { sgprs, ..self }
    }

    /// Sets the LDS per workgroup.
    #[must_use]
    pub fn with_lds_bytes(self, lds_bytes: u32) -> Self {
        Self { lds_bytes, ..self }
    }
}

/// How much of a kernel fits into a [`Unit`] at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Whole workgroups. With 0, the kernel cannot launch.
    pub workgroups_per_unit: u32,
    /// The waves of those workgroups.
    pub waves_per_unit: u32,
    /// The mean over the unit's SIMDs; a multiple of 0.25.
    pub waves_per_simd: f64,
    /// Every resource that has no room for one more workgroup.
    pub limited_by: Limiters,
}

/// The SIMDs that one workgroup must fit into and that share one LDS: a CU on gfx6 to gfx9 and
/// gfx125x, and elsewhere a WGP or, in CU mode, one of its two CUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    gpu: &'static Gpu,
    wave_size: WaveSize,
    pub(crate) vgprs: RegisterFile,
    cu_mode: bool,
}

impl Unit {
    /// The unit in the compiler's default wave size, and in WGP mode where there is one.
    pub fn new(gpu: &'static Gpu) -> Self {
        let vgprs = gpu.default_vgprs().file;
        Self { gpu, wave_size: gpu.default_wave_size(), vgprs, cu_mode: false }
    }

    /// Sets the wave size.
    ///
    /// # Errors
    /// If the GPU lacks that size.
    pub fn with_wave_size(self, wave_size: WaveSize) -> Result<Self, WaveSizeError> {
        Ok(Self { wave_size, vgprs: self.gpu.vgprs(wave_size)?.file, ..self })
    }

    /// Keeps each workgroup within one CU. As with clang's `-mcumode`, this has no effect on a
    /// GPU without WGPs.
    #[must_use]
    pub fn with_cu_mode(self, cu_mode: bool) -> Self {
        Self { cu_mode: cu_mode && self.gpu.has_wgp_mode(), ..self }
    }

    /// The GPU.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// The wave size.
    pub fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    /// Whether the unit is half of a WGP.
    pub fn is_cu_mode(&self) -> bool {
        self.cu_mode
    }

    /// The number of SIMDs.
    pub fn simds(&self) -> u32 {
        self.share_of(SIMDS_PER_UNIT)
    }

    /// The most VGPRs that one wave can have, AGPRs included.
    pub fn max_vgprs(&self) -> u32 {
        self.vgprs.addressable
    }

    /// The most LDS that one workgroup can have.
    pub fn max_lds_bytes(&self) -> u32 {
        self.gpu.family.max_workgroup_lds_bytes.min(self.lds_pool_bytes())
    }

    /// How many workgroups fit, and why no more.
    pub fn occupancy(&self, kernel: Resources) -> Occupancy {
        let limits = self.limits(kernel);
        let workgroups = limits.iter().filter_map(|&(_, limit)| limit).min().unwrap_or(0);
        let waves_per_unit = workgroups * self.waves_per_workgroup(kernel.workgroup_size);
        let at_limit = limits.iter().filter(|&&(_, limit)| limit == Some(workgroups));
        Occupancy {
            workgroups_per_unit: workgroups,
            waves_per_unit,
            waves_per_simd: f64::from(waves_per_unit) / f64::from(self.simds()),
            limited_by: at_limit.map(|&(limiter, _)| limiter).collect(),
        }
    }

    /// The occupancy of a compiled kernel. The hardware obeys the descriptor (`requested`), but
    /// compilers pad that once something else caps occupancy, so the limiters come from `used`.
    pub fn padded_occupancy(&self, used: Resources, requested: Resources) -> Occupancy {
        let (unpadded, padded) = (self.occupancy(used), self.occupancy(requested));
        let limited_by = match padded.workgroups_per_unit.cmp(&unpadded.workgroups_per_unit) {
            std::cmp::Ordering::Less => Limiters::from_iter([Limiter::Requested]),
            std::cmp::Ordering::Equal => unpadded.limited_by,
            std::cmp::Ordering::Greater => padded.limited_by,
        };
        Occupancy { limited_by, ..padded }
    }

    /// The workgroups that each resource alone would admit. One that sets no limit is left out.
    pub fn workgroup_limits(&self, kernel: Resources) -> impl Iterator<Item = (Limiter, u32)> {
        self.limits(kernel).into_iter().filter_map(|(limiter, limit)| Some((limiter, limit?)))
    }

    fn limits(&self, kernel: Resources) -> [(Limiter, Option<u32>); 5] {
        let family = self.gpu.family;
        let waves = self.waves_per_workgroup(kernel.workgroup_size);
        let workgroups = |waves_per_simd: u32| waves_per_simd * self.simds() / waves;
        let if_legal = |legal: bool, limit: u32| if legal { limit } else { 0 };

        let size_is_legal = (1..=MAX_WORKGROUP_SIZE).contains(&kernel.workgroup_size);
        let slots = if_legal(size_is_legal, workgroups(family.max_waves_per_simd));
        let vgpr_waves = self.vgprs.waves(kernel.vgprs.max(1), 0);
        let vgprs = if_legal(kernel.vgprs <= self.max_vgprs(), workgroups(vgpr_waves));
        let sgprs = (family.sgprs.file)
            .map(|file| workgroups(file.waves(kernel.sgprs.max(1), TRAP_HANDLER_SGPRS)));
        let lds = (self.lds_pool_bytes())
            .checked_div(round_up(kernel.lds_bytes, family.hardware_lds.granule_bytes))
            .map(|limit| if_legal(kernel.lds_bytes <= self.max_lds_bytes(), limit));
        let barriers = (waves > 1).then(|| self.share_of(family.barriers));
        [
            (Limiter::Slots, Some(slots)),
            (Limiter::Vgprs, Some(vgprs)),
            (Limiter::Sgprs, sgprs),
            (Limiter::Lds, lds),
            (Limiter::Barriers, barriers),
        ]
    }

    pub(crate) fn waves_per_workgroup(&self, workgroup_size: u32) -> u32 {
        workgroup_size.div_ceil(self.wave_size.lanes()).max(1)
    }

    pub(crate) fn lds_pool_bytes(&self) -> u32 {
        self.share_of(self.gpu.family.hardware_lds.bytes)
    }

    fn share_of(&self, whole: u32) -> u32 {
        if self.cu_mode { whole / 2 } else { whole }
    }
}

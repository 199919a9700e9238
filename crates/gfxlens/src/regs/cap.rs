//! The limit on VGPRs that made the compiler spill. No file states it, so it is worked out as LLVM does.

use gfxlens_target::{AgprFile, Resources, Unit, llvm};
use serde::Serialize;

use crate::scan::{DEFAULT_WORKGROUP_SIZE, KernelRecord, SizeSource};

/// The allocator can stop this far short of its limit, where only tuples are left to place.
pub(crate) const SLACK_VGPRS: u32 = 8;

/// What set a cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CapCause {
    /// A wave can have no more on this GPU.
    Gpu,
    /// The largest workgroup that may be launched has to fit.
    WorkgroupSize,
    /// The `waves_per_eu` of Triton's JSON.
    WavesPerEu,
    /// Neither explains it, so the source must ask for waves or limit the VGPRs.
    Attribute,
}

/// The most VGPRs that the compiler allowed a kernel that spills.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cap {
    /// AGPRs included.
    pub vgprs: u32,
    /// What set it.
    pub cause: CapCause,
    /// The waves on each SIMD that it leaves room for.
    pub waves_per_simd: u32,
    /// The waves that the kernel's LDS admits, if they are fewer. The cap then buys nothing.
    pub waves_per_simd_by_lds: Option<f64>,
    /// The most VGPRs that a wave can have on this GPU.
    pub max_vgprs: u32,
}

impl Cap {
    /// `None` if `kernel` spills no VGPR, or its registers are not at any cap.
    pub(crate) fn of(kernel: &KernelRecord) -> Option<Self> {
        let unit = kernel.unit().filter(|_| kernel.vgpr_spills > Some(0))?;
        let (model, used) = (llvm::Model::new(unit), kernel.vgprs?);
        let max_vgprs = model.max_vgprs(1);
        let size = kernel.max_workgroup_size.unwrap_or(kernel.workgroup_size);
        let for_workgroup = size.div_ceil(unit.wave_size().lanes()).div_ceil(model.simds()).max(1);
        let (waves, cause) = match kernel.waves_per_eu {
            Some(waves) if waves > for_workgroup => (waves, CapCause::WavesPerEu),
            _ => (for_workgroup, CapCause::WorkgroupSize),
        };
        // Where the two kinds share a file, LLVM may give each half of it, and then one fills up alone.
        let is_split = unit.gpu().agpr_file() == AgprFile::Unified && kernel.agprs > Some(0);
        let is_at = |&(waves, _): &(u32, CapCause)| {
            let fills = |count: u32, cap: u32| count <= cap && cap - count < SLACK_VGPRS;
            let cap = model.max_vgprs(waves);
            let kinds = [kernel.agprs, kernel.agprs.map(|agprs| used.saturating_sub(agprs))];
            fills(used, cap)
                || (is_split
                    && used <= cap
                    && kinds.into_iter().flatten().any(|count| fills(count, cap / 2)))
        };
        let inferred = (model.waves_by_vgprs(used), CapCause::Attribute);
        // Triton's JSON states all that its compiler was told.
        let may_infer = inferred.0 > waves && kernel.waves_per_eu.is_none();
        let (waves, cause) =
            [(waves, cause)].into_iter().chain(may_infer.then_some(inferred)).find(is_at)?;
        let vgprs = model.max_vgprs(waves);
        let lds_alone =
            Resources::new(kernel.workgroup_size).with_lds_bytes(kernel.requested().lds_bytes);
        let by_lds = unit.occupancy(lds_alone).waves_per_simd;
        Some(Self {
            vgprs,
            cause: if vgprs >= max_vgprs { CapCause::Gpu } else { cause },
            waves_per_simd: waves,
            waves_per_simd_by_lds: Some(by_lds)
                .filter(|&fit| fit > 0.0 && fit.ceil() < waves.into()),
            max_vgprs,
        })
    }
}

/// The occupancy of `kernel` if it had `vgprs`. Where its workgroup size is only assumed, that is for
/// workgroups of at most 256. `None` if that many do not fit.
pub(super) fn waves_with(kernel: &KernelRecord, unit: Unit, vgprs: u32) -> Option<f64> {
    let mut resources = kernel.used().with_vgprs(vgprs);
    if matches!(kernel.workgroup_size_source, SizeSource::Maximum | SizeSource::Fitting) {
        resources.workgroup_size = resources.workgroup_size.min(DEFAULT_WORKGROUP_SIZE);
    }
    Some(unit.occupancy(resources).waves_per_simd)
        .filter(|&waves| waves > 0.0 && vgprs <= unit.max_vgprs())
}

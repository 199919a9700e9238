//! `occupancy`: what if a kernel needed these resources?

use gfxlens_target::{
    AgprFile, Budget, Gpu, Limiters, Resources, Unit, WaveSize, WaveSizeError, llvm,
};
use serde::{Serialize, Serializer};

use crate::scan::{Cell, DEFAULT_WORKGROUP_SIZE};

/// Operand fields have eight bits, so this many VGPRs and as many AGPRs can be named.
const MAX_REGISTERS_BESIDE_AGPRS: u32 = 256;

/// A kernel that need not exist.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OccupancyQuery {
    /// The GPU. A generic target stands for its weakest member.
    pub gpu: &'static Gpu,
    /// The wave size; by default the compiler's.
    pub wave_size: Option<WaveSize>,
    /// Whether a workgroup keeps to one CU. No effect on a GPU without WGPs.
    pub cu_mode: bool,
    /// Work-items per workgroup; 256 unless changed.
    pub workgroup_size: u32,
    /// VGPRs per lane: the total, unless `agprs` is given.
    pub vgprs: u32,
    /// AGPRs per lane. If given, `vgprs` counts the architectural VGPRs only.
    pub agprs: Option<u32>,
    /// SGPRs per wave, with VCC, XNACK mask and flat scratch.
    pub sgprs: u32,
    /// Static and dynamic LDS per workgroup.
    pub lds_bytes: u32,
}

impl OccupancyQuery {
    /// A workgroup of 256 that needs nothing else.
    pub fn new(gpu: &'static Gpu) -> Self {
        let workgroup_size = DEFAULT_WORKGROUP_SIZE;
        Self {
            gpu,
            wave_size: None,
            cu_mode: false,
            workgroup_size,
            vgprs: 0,
            agprs: None,
            sgprs: 0,
            lds_bytes: 0,
        }
    }
}

/// A query that no kernel could match.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OccupancyError {
    /// The GPU lacks the wave size.
    #[error(transparent)]
    WaveSize(#[from] WaveSizeError),
    /// AGPRs were given for a GPU that has none.
    #[error("{0} has no AGPRs")]
    NoAgprs(&'static Gpu),
    /// More VGPRs or AGPRs than instructions can name.
    #[error("a kernel can have at most 256 architectural VGPRs and 256 AGPRs")]
    TooManyRegisters,
    /// A workgroup without work-items.
    #[error("the workgroup size must be at least 1")]
    EmptyWorkgroup,
}

/// The most of one resource that admits an occupancy, whatever the others allow.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ResourceStep {
    /// Registers, or bytes of LDS.
    pub at_most: u32,
    /// The workgroups that then fit.
    pub workgroups_per_unit: u32,
    /// Their waves per SIMD.
    pub waves_per_simd: f64,
}

/// The steps of each resource at one workgroup size, highest occupancy first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ResourceSteps {
    /// VGPRs, AGPRs included.
    pub vgprs: Vec<ResourceStep>,
    /// SGPRs.
    pub sgprs: Vec<ResourceStep>,
    /// LDS.
    pub lds_bytes: Vec<ResourceStep>,
}

/// The answer to an [`OccupancyQuery`]. Fields that [`KernelRecord`](crate::KernelRecord) has too
/// mean the same.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OccupancyReport {
    /// The GPU that the figures are for.
    pub modelled_gpu: &'static str,
    /// Lanes per wave.
    pub wave_size: u32,
    /// Whether a workgroup keeps to one CU, on a GPU with WGPs.
    pub cu_mode: Option<bool>,
    /// Work-items per workgroup.
    pub workgroup_size: u32,
    /// VGPRs, AGPRs included.
    pub vgprs: u32,
    /// SGPRs.
    pub sgprs: u32,
    /// LDS per workgroup.
    pub lds_bytes: u32,
    /// Whole workgroups per CU or WGP. With 0, the kernel cannot launch.
    pub workgroups_per_unit: u32,
    /// Waves per SIMD by the hardware model; may be fractional.
    pub waves_per_simd: f64,
    /// The wave slots of a SIMD.
    pub max_waves_per_simd: u32,
    /// Why no further workgroup fits.
    #[serde(serialize_with = "limiter_names")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub limited_by: Limiters,
    /// The figure that LLVM 24 would print.
    pub llvm_waves_per_simd: u32,
    /// Why that differs, if it does.
    pub llvm_difference: Option<&'static str>,
    /// Waves per SIMD after the next step. `None` if no cut helps at this workgroup size.
    pub next_waves_per_simd: Option<f64>,
    /// VGPRs to free for that step.
    pub cut_vgprs: Option<u32>,
    /// SGPRs to free for that step.
    pub cut_sgprs: Option<u32>,
    /// LDS to free for that step.
    pub cut_lds_bytes: Option<u32>,
    /// The VGPRs that can be added without losing a workgroup.
    pub headroom_vgprs: Option<u32>,
    /// The SGPRs that can be added.
    pub headroom_sgprs: Option<u32>,
    /// The LDS that can be added.
    pub headroom_lds_bytes: Option<u32>,
    #[serde(skip)]
    pub(crate) unit: Unit,
}

fn limiter_names<S: Serializer>(limiters: &Limiters, serializer: S) -> Result<S::Ok, S::Error> {
    Cell::Limiters(*limiters).serialize(serializer)
}

/// How many waves of the queried kernel fit, why no more, and what would change that.
///
/// # Errors
/// If no kernel for that GPU could match the query.
pub fn occupancy(query: &OccupancyQuery) -> Result<OccupancyReport, OccupancyError> {
    let gpu = query.gpu.weakest_member();
    let wave_size = query.wave_size.unwrap_or(gpu.default_wave_size());
    let unit = Unit::new(gpu).with_cu_mode(query.cu_mode).with_wave_size(wave_size)?;
    if query.workgroup_size == 0 {
        return Err(OccupancyError::EmptyWorkgroup);
    }
    let kernel = Resources::new(query.workgroup_size)
        .with_vgprs(total_vgprs(query)?)
        .with_sgprs(query.sgprs.max(gpu.fixed_sgprs().unwrap_or(0)))
        .with_lds_bytes(query.lds_bytes);

    let found = unit.occupancy(kernel);
    let (step, headroom) = (unit.next_step(kernel), unit.headroom(kernel));
    Ok(OccupancyReport {
        modelled_gpu: gpu.name(),
        wave_size: wave_size.lanes(),
        cu_mode: gpu.has_wgp_mode().then_some(unit.is_cu_mode()),
        workgroup_size: kernel.workgroup_size,
        vgprs: kernel.vgprs,
        sgprs: kernel.sgprs,
        lds_bytes: kernel.lds_bytes,
        workgroups_per_unit: found.workgroups_per_unit,
        waves_per_simd: found.waves_per_simd,
        max_waves_per_simd: gpu.max_waves_per_simd(),
        limited_by: found.limited_by,
        llvm_waves_per_simd: llvm::Model::new(unit).waves_per_simd(kernel),
        llvm_difference: llvm_difference(unit, kernel),
        next_waves_per_simd: step.map(|step| step.occupancy.waves_per_simd),
        cut_vgprs: step.map(|step| step.cut_vgprs),
        cut_sgprs: step.map(|step| step.cut_sgprs),
        cut_lds_bytes: step.map(|step| step.cut_lds_bytes),
        headroom_vgprs: headroom.map(|budget| budget.max_vgprs.saturating_sub(kernel.vgprs)),
        headroom_sgprs: headroom.map(|budget| budget.max_sgprs.saturating_sub(kernel.sgprs)),
        headroom_lds_bytes: headroom
            .map(|budget| budget.max_lds_bytes.saturating_sub(kernel.lds_bytes)),
        unit,
    })
}

fn total_vgprs(query: &OccupancyQuery) -> Result<u32, OccupancyError> {
    match (query.agprs, query.gpu.agpr_file()) {
        (None, _) | (Some(0), AgprFile::None) => Ok(query.vgprs),
        (Some(_), AgprFile::None) => Err(OccupancyError::NoAgprs(query.gpu)),
        (Some(agprs), _) if agprs.max(query.vgprs) > MAX_REGISTERS_BESIDE_AGPRS => {
            Err(OccupancyError::TooManyRegisters)
        }
        (Some(agprs), _) => Ok(query.gpu.total_vgprs(query.vgprs, agprs)),
    }
}

/// Why LLVM's figure is not that of the hardware model, if it is not.
pub(crate) fn llvm_difference(unit: Unit, kernel: Resources) -> Option<&'static str> {
    let model = llvm::Model::new(unit);
    let (found, llvm_waves) = (unit.occupancy(kernel), f64::from(model.waves_per_simd(kernel)));
    let without_registers = kernel.with_vgprs(0).with_sgprs(0);
    let by_workgroup = unit.occupancy(without_registers).waves_per_simd.ceil();
    let llvm_by_workgroup = f64::from(model.waves_per_simd(without_registers));
    if llvm_waves == found.waves_per_simd {
        None
    } else if found.workgroups_per_unit == 0 {
        Some("it never reports a kernel that cannot launch")
    } else if llvm_waves == found.waves_per_simd.ceil() {
        Some("it rounds up to whole waves per SIMD")
    } else if llvm_waves < found.waves_per_simd {
        Some("it assumes a smaller LDS than this GPU has")
    } else if by_workgroup == found.waves_per_simd.ceil() && llvm_by_workgroup > by_workgroup {
        Some("it assumes a finer LDS granule than this GPU has")
    } else {
        Some("it counts the waves that the registers admit, but only whole workgroups run")
    }
}

impl OccupancyReport {
    /// The steps of each resource at this workgroup size.
    pub fn steps(&self) -> ResourceSteps {
        ResourceSteps {
            vgprs: self.steps_of(|budget| budget.max_vgprs, Resources::with_vgprs),
            sgprs: self.steps_of(|budget| budget.max_sgprs, Resources::with_sgprs),
            lds_bytes: self.steps_of(|budget| budget.max_lds_bytes, Resources::with_lds_bytes),
        }
    }

    /// The sizes, in whole waves, at which the most waves fit if the registers and the LDS per
    /// workgroup stay as they are.
    pub fn best_workgroup_sizes(&self) -> Vec<u32> {
        self.unit.best_workgroup_sizes(self.resources())
    }

    pub(crate) fn resources(&self) -> Resources {
        Resources::new(self.workgroup_size)
            .with_vgprs(self.vgprs)
            .with_sgprs(self.sgprs)
            .with_lds_bytes(self.lds_bytes)
    }

    fn steps_of(
        &self,
        limit: fn(Budget) -> u32,
        with: fn(Resources, u32) -> Resources,
    ) -> Vec<ResourceStep> {
        let budgets =
            (1..).map_while(|workgroups| self.unit.budget(self.workgroup_size, workgroups));
        let step = |at_most| {
            let found = self.unit.occupancy(with(Resources::new(self.workgroup_size), at_most));
            ResourceStep {
                at_most,
                workgroups_per_unit: found.workgroups_per_unit,
                waves_per_simd: found.waves_per_simd,
            }
        };
        let mut steps: Vec<_> = budgets.map(limit).map(step).collect();
        steps.dedup();
        steps.reverse();
        steps
    }
}

//! Which waves a loop is modelled with.

use gfxlens_analysis::timeline::unit::Residents;
use gfxlens_machine::Mode;
use gfxlens_target::{Gpu, Unit, WaveSize};
use serde::Serialize;

use super::{MAX_STAGGER, TimelineOptions};
use crate::scan::{KernelRecord, SizeSource};

/// Where the number of modelled waves comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WavesSource {
    /// The kernel's occupancy.
    Occupancy,
    /// The caller, or a trace.
    Given,
    /// The occupancy is not known, or no workgroup fits, so each SIMD has one.
    Assumed,
    /// The GPU's judge models one wave alone.
    Judge,
}

/// The waves that a loop was modelled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ModelledWaves {
    /// Those of the whole compute unit.
    pub count: u32,
    /// Where that comes from.
    pub source: WavesSource,
    /// The SIMDs that they are on.
    pub simds: u32,
    /// How many of them meet at a barrier.
    pub per_workgroup: u32,
    /// How many more barriers one half of a workgroup has passed.
    pub stagger: u32,
    /// Whether `stagger` was given, and not found in the code.
    pub is_stagger_given: bool,
    /// Their lanes.
    pub wave_size: u32,
    /// On a GPU with WGPs, whether a workgroup keeps to one CU.
    pub cu_mode: Option<bool>,
    /// The passes that each LDS access was taken to need.
    pub lds_conflict_ways: u8,
}

impl ModelledWaves {
    /// `wave_size` is what the files or the code show, and `found_stagger` what the code does. If
    /// `is_judged_alone`, the default is one wave.
    pub(super) fn new(
        kernel: &KernelRecord,
        (gpu, wave_size): (&'static Gpu, WaveSize),
        found_stagger: u32,
        is_judged_alone: bool,
        options: &TimelineOptions,
    ) -> Self {
        let given_size = options.wave_size.and_then(WaveSize::from_lanes);
        let is_open = |&size: &WaveSize| kernel.wave_size_requested.is_none() && gpu.supports(size);
        let lanes = given_size.filter(is_open).unwrap_or(wave_size).lanes();
        let cu_mode = gpu.has_wgp_mode().then(|| options.cu_mode.or(kernel.cu_mode) == Some(true));
        let all_simds = Unit::new(gpu).with_cu_mode(cu_mode == Some(true)).simds();
        let simds = options.simds.map_or(all_simds, |simds| simds.clamp(1, all_simds));

        let mut per_workgroup = kernel.workgroup_size.div_ceil(lanes);
        let resident = resident_workgroups(kernel, cu_mode).filter(|&workgroups| workgroups > 0);
        let (count, source) = match (options.waves_per_simd, resident) {
            (Some(waves), _) => {
                (waves.clamp(1, gpu.max_waves_per_simd()) * simds, WavesSource::Given)
            }
            _ if is_judged_alone => (1, WavesSource::Judge),
            (_, Some(workgroups)) => {
                ((workgroups * per_workgroup * simds).div_ceil(all_simds), WavesSource::Occupancy)
            }
            _ => (simds, WavesSource::Assumed),
        };
        let stagger = options.stagger.unwrap_or(found_stagger).min(MAX_STAGGER);
        // Ping-pong pairs the waves of a SIMD.
        if stagger > 0 && kernel.workgroup_size_source == SizeSource::Default {
            per_workgroup = 2 * simds;
        }
        // With a part of the workgroup, the other half may be the one that is left out.
        let applies = options.stagger.is_some() || per_workgroup <= count;
        let residents =
            Residents::new(simds, count, per_workgroup, if applies { stagger } else { 0 });
        Self {
            count: residents.waves(),
            source,
            simds: residents.simds(),
            per_workgroup: residents.workgroup_waves(),
            stagger: residents.stagger(),
            is_stagger_given: options.stagger.is_some(),
            wave_size: lanes,
            cu_mode,
            lds_conflict_ways: options
                .lds_conflict_ways
                .filter(|_| !is_judged_alone)
                .unwrap_or(1)
                .max(1),
        }
    }

    pub(super) fn residents(&self) -> Residents {
        Residents::new(self.simds, self.count, self.per_workgroup, self.stagger)
    }

    pub(super) fn mode(&self) -> Mode {
        Mode {
            wave_size: WaveSize::from_lanes(self.wave_size).unwrap_or(WaveSize::Wave64),
            is_wgp_mode: self.cu_mode == Some(false),
        }
    }
}

/// All that fit a compute unit of `gpu`, or one for each SIMD if that is not known.
pub(crate) fn all_residents(kernel: &KernelRecord, gpu: &'static Gpu) -> Residents {
    let options = TimelineOptions::default();
    ModelledWaves::new(kernel, (gpu, gpu.default_wave_size()), 0, false, &options).residents()
}

fn resident_workgroups(kernel: &KernelRecord, cu_mode: Option<bool>) -> Option<u32> {
    if cu_mode.is_none() || cu_mode == kernel.cu_mode {
        return kernel.workgroups_per_unit;
    }
    let mut in_other_mode = KernelRecord { cu_mode, ..kernel.clone() };
    in_other_mode.reassess();
    in_other_mode.workgroups_per_unit
}

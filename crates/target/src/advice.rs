//! The hardware model in reverse: what to cut for the next step, and how much growth loses one.

use crate::hardware::{MAX_WORKGROUP_SIZE, Occupancy, Resources, Unit};
use crate::registers::{TRAP_HANDLER_SGPRS, round_down};

/// The most of each resource with which a number of workgroups still fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// VGPRs per lane, AGPRs included.
    pub max_vgprs: u32,
    /// SGPRs per wave, extras included.
    pub max_sgprs: u32,
    /// LDS per workgroup.
    pub max_lds_bytes: u32,
}

/// The least change that fits another workgroup. Every cut is needed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// VGPRs to free; 0 if they need no change.
    pub cut_vgprs: u32,
    /// SGPRs to free.
    pub cut_sgprs: u32,
    /// LDS to free.
    pub cut_lds_bytes: u32,
    /// What the kernel must keep within.
    pub budget: Budget,
    /// The occupancy after the cuts. It can be more than one workgroup higher.
    pub occupancy: Occupancy,
}

impl Unit {
    /// The budget for `workgroups` of this size. `None` if that is 0, or more than the wave slots
    /// or barriers admit.
    pub fn budget(&self, workgroup_size: u32, workgroups: u32) -> Option<Budget> {
        let most = self.occupancy(Resources::new(workgroup_size)).workgroups_per_unit;
        if !(1..=most).contains(&workgroups) {
            return None;
        }
        let gpu = self.gpu();
        let waves = workgroups * self.waves_per_workgroup(workgroup_size);
        let waves_per_simd = waves.div_ceil(self.simds());
        let sgprs =
            gpu.family.sgprs.file.map(|file| file.share(waves_per_simd, TRAP_HANDLER_SGPRS));
        let lds_granule_bytes = gpu.family.hardware_lds.granule_bytes;
        let lds_bytes = round_down(self.lds_pool_bytes() / workgroups, lds_granule_bytes);
        Some(Budget {
            max_vgprs: self.vgprs.share(waves_per_simd, 0).min(self.max_vgprs()),
            max_sgprs: sgprs.unwrap_or(u32::MAX).min(gpu.max_sgprs()),
            max_lds_bytes: lds_bytes.min(self.max_lds_bytes()),
        })
    }

    /// The budget within which the kernel keeps its occupancy. `None` if it cannot launch.
    pub fn headroom(&self, kernel: Resources) -> Option<Budget> {
        self.budget(kernel.workgroup_size, self.occupancy(kernel).workgroups_per_unit)
    }

    /// What to cut so that another workgroup fits. `None` if no cut helps at this workgroup size.
    pub fn next_step(&self, kernel: Resources) -> Option<Step> {
        let goal = self.occupancy(kernel).workgroups_per_unit + 1;
        let budget = self.budget(kernel.workgroup_size, goal)?;
        if self.gpu().fixed_sgprs().is_some_and(|fixed| fixed > budget.max_sgprs) {
            return None;
        }
        let cut = Resources {
            vgprs: kernel.vgprs.min(budget.max_vgprs),
            sgprs: kernel.sgprs.min(budget.max_sgprs),
            lds_bytes: kernel.lds_bytes.min(budget.max_lds_bytes),
            ..kernel
        };
        Some(Step {
            cut_vgprs: kernel.vgprs - cut.vgprs,
            cut_sgprs: kernel.sgprs - cut.sgprs,
            cut_lds_bytes: kernel.lds_bytes - cut.lds_bytes,
            budget,
            occupancy: self.occupancy(cut),
        })
    }

    /// The sizes, in whole waves, at which the most waves fit if the registers and the LDS per
    /// workgroup stay as they are. Empty if the kernel cannot launch at any size.
    pub fn best_workgroup_sizes(&self, kernel: Resources) -> Vec<u32> {
        let lanes = self.wave_size().lanes();
        let sizes = (1..=MAX_WORKGROUP_SIZE / lanes).map(|waves| waves * lanes);
        let waves_at =
            |workgroup_size| self.occupancy(Resources { workgroup_size, ..kernel }).waves_per_unit;
        let most = sizes.clone().map(waves_at).max().filter(|&waves| waves > 0);
        sizes.filter(|&size| Some(waves_at(size)) == most).collect()
    }
}

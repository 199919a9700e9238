//! From a record's counts to its occupancy, limiter, next step and headroom.

use gfxlens_target::{Limiter, Resources, Step, Unit, llvm};

use super::KernelRecord;

/// The unit in which a descriptor counts SGPRs; less than this above the use is only rounding.
const SGPR_ENCODING_GRANULE: u32 = 8;

impl KernelRecord {
    /// The unit that the occupancy was computed for.
    #[cfg(feature = "cli")]
    pub(crate) fn unit(&self) -> Option<Unit> {
        let wave_size = gfxlens_target::WaveSize::from_lanes(self.wave_size_requested?)?;
        Unit::new(self.modelled_gpu?)
            .with_cu_mode(self.cu_mode == Some(true))
            .with_wave_size(wave_size)
            .ok()
    }

    /// What the hardware allocates for one workgroup.
    pub(crate) fn requested(&self) -> Resources {
        let static_lds_bytes = self.lds_bytes_requested.unwrap_or(0);
        Resources::new(self.workgroup_size)
            .with_vgprs(self.vgprs_requested.unwrap_or(0))
            .with_sgprs(self.sgprs_requested.or(self.sgprs).unwrap_or(0))
            .with_lds_bytes(static_lds_bytes.saturating_add(self.dynamic_lds_bytes.unwrap_or(0)))
    }

    /// The same without the padding. Metadata that claims more than is allocated is wrong.
    pub(crate) fn used(&self) -> Resources {
        let requested = self.requested();
        let at_most =
            |stated: Option<u32>, allocated: u32| stated.map_or(allocated, |n| n.min(allocated));
        requested
            .with_vgprs(at_most(self.vgprs, requested.vgprs))
            .with_sgprs(at_most(self.sgprs, requested.sgprs))
    }

    pub(super) fn assess(&mut self, unit: Unit) {
        let used = self.used();
        let occupancy = unit.padded_occupancy(used, self.requested());
        self.modelled_gpu = Some(unit.gpu());
        self.workgroups_per_unit = Some(occupancy.workgroups_per_unit);
        self.waves_per_simd = Some(occupancy.waves_per_simd);
        self.max_waves_per_simd = Some(unit.gpu().max_waves_per_simd());
        self.limited_by = Some(occupancy.limited_by);

        if let Some(budget) = unit.budget(self.workgroup_size, occupancy.workgroups_per_unit) {
            let knows_sgprs = self.sgprs.or(self.sgprs_requested).is_some();
            self.headroom_vgprs = Some(budget.max_vgprs.saturating_sub(used.vgprs));
            self.headroom_sgprs = knows_sgprs.then(|| budget.max_sgprs.saturating_sub(used.sgprs));
            self.headroom_lds_bytes = Some(budget.max_lds_bytes.saturating_sub(used.lds_bytes));
        }

        if occupancy.limited_by.contains(Limiter::Requested) {
            self.set_step(unit.occupancy(used).waves_per_simd, [0; 3], true);
        } else if !occupancy.limited_by.contains(Limiter::Slots)
            && let Some(step) = unit.next_step(used)
        {
            let cuts = [step.cut_vgprs, step.cut_sgprs, step.cut_lds_bytes];
            self.set_step(step.occupancy.waves_per_simd, cuts, self.is_held_back(unit, &step));
        }
    }

    fn set_step(&mut self, waves_per_simd: f64, cuts: [u32; 3], is_held_back: bool) {
        self.next_waves_per_simd = Some(waves_per_simd);
        [self.cut_vgprs, self.cut_sgprs, self.cut_lds_bytes] = cuts.map(Some);
        self.next_waves_per_eu = is_held_back.then_some(waves_per_simd.ceil() as u32);
    }

    /// Whether the descriptor would still be padded against `step` once its cuts are made.
    fn is_held_back(&self, unit: Unit, step: &Step) -> bool {
        let goal = step.occupancy;
        if self
            .waves_per_eu
            .is_some_and(|waves| waves > 0 && f64::from(waves) < goal.waves_per_simd)
        {
            return true;
        }
        let (used, requested) = (self.used(), self.requested());
        let vgpr_granule = unit.gpu().vgpr_encoding_granule(unit.wave_size()).unwrap_or(1);
        let padding = |used: u32, requested: u32, granule| {
            if requested.saturating_sub(used.max(1)) >= granule { requested } else { 0 }
        };
        let padded = Resources::new(self.workgroup_size)
            .with_vgprs(padding(used.vgprs, requested.vgprs, vgpr_granule))
            .with_sgprs(padding(used.sgprs, requested.sgprs, SGPR_ENCODING_GRANULE));
        if unit.occupancy(padded).workgroups_per_unit >= goal.workgroups_per_unit {
            return false;
        }
        // The compiler also pads to the cap that static LDS sets, and that padding goes with the LDS.
        let model = llvm::Model::new(unit);
        let static_lds_bytes = self.lds_bytes_requested.unwrap_or(0);
        let size = self.max_workgroup_size.unwrap_or(self.workgroup_size);
        let cap = model.waves_per_simd(Resources::new(size).with_lds_bytes(static_lds_bytes));
        let allowed = model.waves_by_vgprs(padded.vgprs).min(model.waves_by_sgprs(padded.sgprs));
        step.cut_lds_bytes == 0 || static_lds_bytes == 0 || allowed < cap
    }
}

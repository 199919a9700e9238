//! From a record's counts to its occupancy, limiter, next step and headroom.

use gfxlens_target::{Limiter, MAX_WORKGROUP_SIZE, Resources, Step, Unit, WaveSize, llvm};

use super::{KernelRecord, SizeSource};

/// The unit in which a descriptor counts SGPRs; less than this above the use is only rounding.
const SGPR_ENCODING_GRANULE: u32 = 8;

/// On a GPU with 10 slots and shared SGPRs, LLVM pads a kernel capped at this many waves to a
/// count of SGPRs that admits one fewer.
const UNREACHABLE_CAP: u32 = 9;

fn exceeds_rounding(used: u32, requested: u32, granule: u32) -> bool {
    requested.saturating_sub(used.max(1)) >= granule
}

impl KernelRecord {
    /// The unit that the occupancy was computed for.
    pub(crate) fn unit(&self) -> Option<Unit> {
        let wave_size = WaveSize::from_lanes(self.wave_size_requested?)?;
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

    /// Static and dynamic, if there is a descriptor.
    pub(crate) fn total_lds_bytes(&self) -> Option<u32> {
        self.lds_bytes_requested.map(|_| self.requested().lds_bytes)
    }

    /// What `requested` gives, without the padding. Metadata that claims more than is allocated is wrong.
    pub(crate) fn used(&self) -> Resources {
        let requested = self.requested();
        let at_most =
            |stated: Option<u32>, allocated: u32| stated.map_or(allocated, |n| n.min(allocated));
        let (mut vgprs, mut sgprs) =
            (at_most(self.vgprs, requested.vgprs), at_most(self.sgprs, requested.sgprs));
        // Only compilers pad. Generators such as Tensile leave the AGPRs and the extra SGPRs out of
        // their counts instead.
        if let Some(gpu) = self.modelled_gpu.filter(|_| self.is_hand_written()) {
            let wave_size = self.wave_size_requested.and_then(WaveSize::from_lanes);
            let granule = wave_size.and_then(|size| gpu.vgpr_encoding_granule(size)).unwrap_or(1);
            if exceeds_rounding(vgprs, requested.vgprs, granule) {
                vgprs = requested.vgprs;
            }
            for completed in
                [sgprs.saturating_add(gpu.extra_sgprs(true, true, true)), requested.sgprs]
            {
                if exceeds_rounding(sgprs, requested.sgprs, SGPR_ENCODING_GRANULE) {
                    sgprs = completed.min(requested.sgprs);
                }
            }
        }
        requested.with_vgprs(vgprs).with_sgprs(sgprs)
    }

    /// LLVM states the spills from code object v3 on, and the AGPRs wherever they share the file.
    fn is_hand_written(&self) -> bool {
        let lacks_spills = self.vgpr_spills.is_none() && self.code_object_version != Some(2);
        lacks_spills || (self.accum_offset.is_some() && self.agprs.is_none())
    }

    /// The most VGPRs with which as many waves fit as now. Where the workgroup size is only assumed, that holds for
    /// every size.
    pub(crate) fn vgprs_at_same_occupancy(&self) -> Option<u32> {
        let (unit, requested) = (self.unit()?, self.requested());
        let is_known = !matches!(
            self.workgroup_size_source,
            SizeSource::Maximum | SizeSource::Default | SizeSource::Fitting
        );
        let lanes = unit.wave_size().lanes();
        let most = if is_known {
            0
        } else {
            self.max_workgroup_size.unwrap_or(MAX_WORKGROUP_SIZE).min(MAX_WORKGROUP_SIZE)
        };
        let sizes = (1..=most / lanes).map(|waves| waves * lanes).chain([self.workgroup_size]);
        let headroom = |size| {
            let mut resources = requested;
            resources.workgroup_size = size;
            unit.headroom(resources)
        };
        sizes.filter_map(headroom).map(|budget| budget.max_vgprs).min()
    }

    /// Computes all again from the counts, the launch and `modelled_gpu`.
    pub(crate) fn reassess(&mut self) {
        (self.next_waves_per_simd, self.next_waves_per_eu) = (None, None);
        [self.cut_vgprs, self.cut_sgprs, self.cut_lds_bytes] = [None; 3];
        [self.headroom_vgprs, self.headroom_sgprs, self.headroom_lds_bytes] = [None; 3];
        match self.unit() {
            Some(unit) => self.assess(unit),
            None => self.modelled_gpu = None,
        }
    }

    pub(super) fn assess(&mut self, unit: Unit) {
        self.modelled_gpu = Some(unit.gpu());
        self.fit_size(unit);
        let used = self.used();
        let occupancy = unit.padded_occupancy(used, self.requested());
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
            self.set_step(unit, unit.occupancy(used).waves_per_simd, [0; 3], true);
        } else if !occupancy.limited_by.contains(Limiter::Slots)
            && let Some(step) = unit.next_step(used)
        {
            let cuts = [step.cut_vgprs, step.cut_sgprs, step.cut_lds_bytes];
            self.set_step(
                unit,
                step.occupancy.waves_per_simd,
                cuts,
                self.is_held_back(unit, &step),
            );
        }
    }

    fn set_step(&mut self, unit: Unit, waves_per_simd: f64, cuts: [u32; 3], is_held_back: bool) {
        let mut waves_per_eu = is_held_back.then_some(waves_per_simd.ceil() as u32);
        if waves_per_eu == Some(UNREACHABLE_CAP) && unit.gpu().shares_sgprs() {
            let lds_bytes = self.lds_bytes_requested.unwrap_or(0).saturating_sub(cuts[2]);
            let cap = llvm::Model::new(unit)
                .waves_per_simd(Resources::new(self.workgroup_size).with_lds_bytes(lds_bytes));
            if cap <= UNREACHABLE_CAP {
                return;
            }
            waves_per_eu = Some(cap);
        }
        self.next_waves_per_simd = Some(waves_per_simd);
        [self.cut_vgprs, self.cut_sgprs, self.cut_lds_bytes] = cuts.map(Some);
        self.next_waves_per_eu = waves_per_eu;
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
            if exceeds_rounding(used, requested, granule) { requested } else { 0 }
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

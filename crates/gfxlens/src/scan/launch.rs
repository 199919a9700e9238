//! The one launch that a record's figures are for.

use gfxlens_target::{MAX_WORKGROUP_SIZE, Unit};

use super::{DEFAULT_WORKGROUP_SIZE, KernelRecord, ScanOptions, SizeSource};

impl KernelRecord {
    /// The size to assume when nothing is known of the launch.
    pub(crate) fn stated_size(&self) -> (u32, SizeSource) {
        match self.max_workgroup_size.filter(|&size| size > 0) {
            Some(size) => (size, SizeSource::Maximum),
            None => (DEFAULT_WORKGROUP_SIZE, SizeSource::Default),
        }
    }

    /// Whether the workgroup size is more than an assumption.
    pub(crate) fn is_size_known(&self) -> bool {
        use SizeSource::{Default, Fitting, Maximum};
        !matches!(self.workgroup_size_source, Maximum | Default | Fitting)
    }

    /// Whether the size is open, and the kernel's maximum admits this one.
    pub(crate) fn allows_size(&self, size: u32) -> bool {
        !matches!(self.workgroup_size_source, SizeSource::Required | SizeSource::Triton)
            && self.max_workgroup_size.is_none_or(|most| most == 0 || size <= most)
    }

    /// Fills in what the files leave open: from the trace, or else from the options.
    pub(super) fn assume_launch(&mut self, options: &ScanOptions) {
        self.dynamic_lds_bytes = self
            .dynamic_lds_bytes
            .or(self.measured_dynamic_lds_bytes)
            .or(options.dynamic_lds_bytes);
        self.offer_size(options.workgroup_size, SizeSource::Given);
        self.offer_size(self.measured_workgroup_size, SizeSource::Measured);
    }

    pub(crate) fn offer_size(&mut self, size: Option<u32>, source: SizeSource) {
        if let Some(size) = size.filter(|&size| self.allows_size(size)) {
            (self.workgroup_size, self.workgroup_size_source) = (size, source);
        }
    }

    /// Lowers a size that is only assumed, if no workgroup of it fits and a smaller one does.
    pub(super) fn fit_size(&mut self, unit: Unit) {
        if self.is_size_known() {
            return;
        }
        (self.workgroup_size, self.workgroup_size_source) = self.stated_size();
        let mut resources = self.requested();
        let mut fits = |&size: &u32| {
            resources.workgroup_size = size;
            unit.occupancy(resources).workgroups_per_unit > 0
        };
        if fits(&self.workgroup_size) {
            return;
        }
        let lanes = unit.wave_size().lanes();
        let most_waves = self.workgroup_size.min(MAX_WORKGROUP_SIZE) / lanes;
        if let Some(size) = (1..=most_waves).rev().map(|waves| waves * lanes).find(fits) {
            (self.workgroup_size, self.workgroup_size_source) = (size, SizeSource::Fitting);
        }
    }
}

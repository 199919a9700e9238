//! On which devices the code for a target loads. `gfx90a` and `gfx90a:xnack-` share some, and so do
//! `gfx1100` and `gfx11-generic`.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_target::{Feature, Gpu, TargetId};

use crate::scan::KernelRecord;

pub(super) struct Devices(HashMap<Arc<str>, BTreeSet<String>>);

/// Each GPU that runs `code`, with each setting of its features.
fn all_for(code: TargetId) -> Vec<TargetId> {
    let chips = Gpu::all().iter().filter(|gpu| !gpu.is_generic());
    let mut devices: Vec<TargetId> = chips.map(TargetId::new).collect();
    for feature in [Feature::Sramecc, Feature::Xnack] {
        let settings = |device: TargetId| match device.gpu().can_select(feature) {
            true => [false, true].map(|on| device.with_setting(feature, Some(on))).to_vec(),
            false => vec![device],
        };
        devices = devices.into_iter().flat_map(settings).collect();
    }
    devices.retain(|device| code.compatibility(device).may_load());
    devices
}

impl Devices {
    /// For the targets of `kernels`. With `wanted`, only devices that fit it count.
    pub fn new<'a>(
        kernels: impl Iterator<Item = &'a KernelRecord>,
        wanted: Option<TargetId>,
    ) -> Self {
        let is_wanted =
            |device: &TargetId| wanted.is_none_or(|id| id.compatibility(device).may_load());
        let devices = |target: &str| {
            let known = target.parse().map(all_for).unwrap_or_default();
            let names: BTreeSet<_> =
                known.into_iter().filter(is_wanted).map(|id| id.to_string()).collect();
            // A target that is not known is like no other.
            if names.is_empty() { [target.into()].into() } else { names }
        };
        let mut by_target = HashMap::default();
        for kernel in kernels {
            if !by_target.contains_key(&kernel.target) {
                by_target.insert(kernel.target.clone(), devices(&kernel.target));
            }
        }
        Self(by_target)
    }

    pub fn of(&self, target: &str) -> &BTreeSet<String> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        self.0.get(target).unwrap_or(&NONE)
    }

    pub fn overlap(&self, one: &str, other: &str) -> bool {
        !self.of(one).is_disjoint(self.of(other))
    }

    /// The devices of `target` on which none of `others` loads.
    pub fn uncovered(&self, target: &str, others: &[&str]) -> Vec<&String> {
        let is_covered = |device| others.iter().any(|other| self.of(other).contains(device));
        self.of(target).iter().filter(|&device| !is_covered(device)).collect()
    }
}

//! The occupancy of one kernel as each of its resources varies, and the others stay.

use gfxlens_target::{Budget, MAX_WORKGROUP_SIZE, Resources};
use serde::Serialize;

use crate::KernelRecord;

#[derive(Serialize)]
pub(super) struct Curves {
    vgprs: Curve,
    lds_bytes: Curve,
    workgroup_size: Curve,
}

#[derive(Serialize)]
struct Curve {
    /// The kernel's own amount.
    at: u32,
    /// Rising amounts, each with the waves per SIMD from the one before it up to itself.
    steps: Vec<(u32, f64)>,
    /// The same for a kernel that needs nothing else.
    alone: Vec<(u32, f64)>,
}

impl Curves {
    pub fn new(kernel: &KernelRecord) -> Option<Self> {
        let (unit, used) = (kernel.unit()?, kernel.used());
        let curve = |at: u32, edges: Vec<u32>, with: fn(Resources, u32) -> Resources| {
            let mut amounts = [edges, vec![at]].concat();
            amounts.sort_unstable_by_key(|&amount| std::cmp::Reverse(amount));
            let steps = |kernel: Resources| {
                let step = |&amount| (amount, unit.occupancy(with(kernel, amount)).waves_per_simd);
                let mut steps: Vec<_> = amounts.iter().map(step).collect();
                steps.dedup_by(|lower, upper| lower.1 == upper.1);
                steps.reverse();
                steps
            };
            Curve { at, steps: steps(used), alone: steps(Resources::new(used.workgroup_size)) }
        };
        let budgets = (1..).map_while(|workgroups| unit.budget(used.workgroup_size, workgroups));
        let edges = |limit: fn(Budget) -> u32| budgets.clone().map(limit).collect();
        let lanes = unit.wave_size().lanes();
        let sizes = (1..=MAX_WORKGROUP_SIZE / lanes).map(|waves| waves * lanes).collect();
        let with_size = |mut resources: Resources, size| {
            resources.workgroup_size = size;
            resources
        };
        Some(Self {
            vgprs: curve(used.vgprs, edges(|budget| budget.max_vgprs), Resources::with_vgprs),
            lds_bytes: curve(
                used.lds_bytes,
                edges(|budget| budget.max_lds_bytes),
                Resources::with_lds_bytes,
            ),
            workgroup_size: curve(used.workgroup_size, sizes, with_size),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_of_a_curve_is_what_the_model_gives() {
        let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/triton-cache");
        let check = |kernel: KernelRecord| {
            let (curves, unit, used) =
                (Curves::new(&kernel).unwrap(), kernel.unit().unwrap(), kernel.used());
            let sized = |size| {
                Resources::new(size)
                    .with_vgprs(used.vgprs)
                    .with_sgprs(used.sgprs)
                    .with_lds_bytes(used.lds_bytes)
            };
            let all: [(Curve, &dyn Fn(u32) -> Resources); 3] = [
                (curves.vgprs, &|vgprs| used.with_vgprs(vgprs)),
                (curves.lds_bytes, &|bytes| used.with_lds_bytes(bytes)),
                (curves.workgroup_size, &sized),
            ];
            for (curve, with) in all {
                for amount in 1..=curve.steps.last().unwrap().0 {
                    let drawn = curve.steps.iter().find(|step| step.0 >= amount).unwrap().1;
                    assert_eq!(drawn, unit.occupancy(with(amount)).waves_per_simd, "{amount}");
                }
            }
            Ok::<(), ()>(())
        };
        let summary = crate::scan(&[crate::Input::path(samples)], &Default::default(), check);
        assert_eq!(summary.unwrap().kernels_selected, 4);
    }
}

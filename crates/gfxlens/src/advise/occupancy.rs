//! Advice on a step of occupancy that is both near and large.

use gfxlens_idioms::Cure;
use gfxlens_idioms::Language::{Hip, Triton};
use gfxlens_machine::{Direction, Op, Path};
use gfxlens_target::MAX_WORKGROUP_SIZE;

use super::AdviceRecord;
use super::entry::{Subject, share};
use super::kind::Topic;
use crate::words::occupancy::{next_step, waves};

/// A step is near if no cut is larger than this part of what is used.
const MAX_CUT: f64 = 0.08;

/// It is large if it gives at least this many times the waves.
const MIN_GAIN: f64 = 1.25;

/// Beyond this many waves on a SIMD, more seldom help.
pub(super) const FEW_WAVES_PER_SIMD: f64 = 4.0;

/// More waves only hide latency, so this part of the gain counts. Assumed.
const WEIGHT_OF_GAIN: f64 = 0.25;

pub(super) const EXPLANATION: &str = "More waves on a SIMD hide more latency. This is said only of a kernel \
    with at most 4 waves that does not spill, where cutting at most 8% of its registers or LDS gives at \
    least a quarter more. `gfxlens scan` has the next step of every kernel.";

pub(super) const CURES: &[Cure] = &[Cure::new(
    Hip,
    "use a little less LDS: on gfx942, two workgroups fit from 32 KiB down",
    "__shared__ float rows[33][256];\nrows[m][threadIdx.x] = x[i];\ny[i] = rows[shift][threadIdx.x];",
    "__shared__ float rows[32][256];\nrows[m][threadIdx.x] = x[i];\ny[i] = rows[shift][threadIdx.x];",
)];

/// Whether the launch that the occupancy was computed for may well be another than the real one.
fn is_guesswork(subject: &Subject<'_>) -> bool {
    let kernel = subject.record;
    let uses_lds = |each| {
        Op::of(each)
            .memory()
            .is_some_and(|a| a.path == Path::Ds && a.direction != Direction::Permute)
    };
    let has_unknown_lds = kernel.dynamic_lds_bytes.is_none()
        && kernel.used().lds_bytes == 0
        && subject.function.instructions.iter().any(uses_lds);
    let is_unbounded = kernel.max_workgroup_size.is_none_or(|size| size == MAX_WORKGROUP_SIZE);
    has_unknown_lds || (kernel.is_size_assumed() && is_unbounded)
}

pub(super) fn advise(subject: &Subject<'_>) -> Option<AdviceRecord> {
    let kernel = subject.record;
    let (now, next, used) = (kernel.waves_per_simd?, kernel.next_waves_per_simd?, kernel.used());
    let cuts = [kernel.cut_vgprs, kernel.cut_sgprs, kernel.cut_lds_bytes];
    let is_near = (cuts.iter().zip([used.vgprs, used.sgprs, used.lds_bytes]))
        .all(|(cut, used)| share(cut.unwrap_or(0).into(), used.into()) <= MAX_CUT);
    // Who set waves_per_eu below what fits has chosen so.
    let is_worth_it = is_near
        && now <= FEW_WAVES_PER_SIMD
        && next >= now * MIN_GAIN
        && kernel.vgpr_spills.unwrap_or(0) == 0
        && kernel.next_waves_per_eu.is_none();
    let cannot_launch = kernel.workgroups_per_unit == Some(0);
    if !(is_worth_it || cannot_launch) || is_guesswork(subject) {
        return None;
    }

    let needs_registers = cuts[..2].iter().any(|&cut| cut > Some(0));
    let asked = next.ceil();
    let actions = [
        needs_registers.then(|| match subject.language {
            Hip => format!(
                "try __attribute__((amdgpu_waves_per_eu({asked}))), and see that nothing spills"
            ),
            Triton => format!("try waves_per_eu={asked}, and see that nothing spills"),
        }),
        (kernel.cut_lds_bytes > Some(0)).then(|| match subject.language {
            Hip => "shrink or share the LDS buffers".into(),
            Triton => "use fewer stages or a smaller tile".into(),
        }),
    ];
    let actions: Vec<_> = actions.into_iter().flatten().collect();
    let message = match cannot_launch {
        true => "no workgroup fits, so it cannot launch".into(),
        false => format!("it has {} per SIMD, and the next step is near", waves(now)),
    };
    let assumed = if kernel.is_size_assumed() { "assumed " } else { "" };
    let step = next_step(Some(next), used, cuts, kernel.next_waves_per_eu);
    Some(AdviceRecord {
        at_stake: format!("{step}, for {assumed}workgroups of {}", kernel.workgroup_size),
        cure: actions.join("; ") + "; `gfxlens regs` shows what holds them",
        weight: if cannot_launch { 1.0 } else { WEIGHT_OF_GAIN * (1.0 - now / next) },
        ..subject.kernel_entry(Topic::Occupancy, message)
    })
}

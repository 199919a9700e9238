//! Advice on spilled VGPRs, from what `regs` finds of their cap and their holders.

use std::collections::BTreeMap;

use gfxlens_analysis::spills::SpillKind;
use gfxlens_idioms::Cure;
use gfxlens_idioms::Language::{Hip, Triton};
use gfxlens_target::MAX_WORKGROUP_SIZE;

use super::AdviceRecord;
use super::entry::{Subject, uncapitalised};
use super::kind::Topic;
use crate::regs::{Cap, CapCause, Spills};
use crate::words::place::place;
use crate::words::spills as words;

/// A spill is a trip to memory, so it weighs as this many other instructions. Assumed.
const WEIGHT_PER_INSTRUCTION: f64 = 4.0;

pub(super) const CAPPED_EXPLANATION: &str = "The compiler spills to keep below a limit on VGPRs that buys \
    nothing. Without __launch_bounds__ it leaves room for workgroups of 1,024 work-items. And it obeys \
    waves_per_eu even if the kernel's LDS admits fewer waves.";

pub(super) const EXPLANATION: &str = "More values are live than there are VGPRs for, so the hot code \
    stores some to scratch and loads them back. `gfxlens regs` names the lines that hold them.";

/// A kernel that keeps this many values in registers while it loops.
macro_rules! keeping {
    ($attribute:literal, $values:literal) => {
        concat!(
            "__global__ ",
            $attribute,
            "void scale(float *y, const float *x, unsigned n) {\n",
            "  float kept[",
            $values,
            "];\n",
            "  for (float &v : kept) v = x[(&v - kept) * 256 + threadIdx.x];\n",
            "  for (unsigned k = 0; k < n; k++)\n",
            "    for (float &v : kept) v = v * y[k] + 1;\n",
            "  for (float &v : kept) y[(&v - kept) * 256 + threadIdx.x] = v;\n}",
        )
    };
}

pub(super) const CAPPED_CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "state the largest workgroup with __launch_bounds__",
        keeping!("", 200),
        keeping!("__launch_bounds__(256) ", 200),
    ),
    Cure::new(
        Triton,
        "ask for no more waves than LDS admits",
        "product[grid](a, b, c, waves_per_eu=4)",
        "product[grid](a, b, c, waves_per_eu=2)",
    ),
];

pub(super) const CURES: &[Cure] = &[Cure::new(
    Hip,
    "keep fewer values in each work-item, as with a smaller tile",
    keeping!("__launch_bounds__(768) ", 200),
    keeping!("__launch_bounds__(768) ", 100),
)];

/// Whether lifting the cap costs nothing that the kernel is known to use.
fn is_needless(cap: Cap, subject: &Subject<'_>) -> bool {
    match cap.cause {
        CapCause::WorkgroupSize => {
            let kernel = subject.record;
            let is_default = kernel.max_workgroup_size == Some(MAX_WORKGROUP_SIZE);
            let is_launched_so =
                kernel.workgroup_size == MAX_WORKGROUP_SIZE && !kernel.is_size_assumed();
            subject.language == Hip && is_default && !is_launched_so
        }
        CapCause::WavesPerEu | CapCause::Attribute => cap.waves_per_simd_by_lds.is_some(),
        CapCause::Gpu => false,
    }
}

pub(super) fn advise(subject: &Subject<'_>) -> Option<AdviceRecord> {
    let (kernel, scope) = (subject.record, subject.scope);
    let message = format!("it spills {}", words::cause(kernel)?);
    let mut by_loop = BTreeMap::new();
    for (at, kind) in crate::functions::spill_code(subject.function, kernel) {
        if matches!(kind, SpillKind::Store | SpillKind::Reload) && !scope.leads_to_trap(at) {
            by_loop.entry(scope.loop_of(at)).or_insert((at, 0)).1 += 1;
        }
    }
    let weight = |(&in_loop, &(_, count)): (&_, &(_, usize))| subject.weigh(count, in_loop);
    let (&in_loop, &(first, count)) =
        by_loop.iter().max_by(|&a, &b| weight(a).total_cmp(&weight(b)))?;
    let is_capped = Cap::of(kernel).is_some_and(|cap| is_needless(cap, subject));
    if !is_capped && !by_loop.values().any(|&(at, _)| scope.is_hot(at)) {
        return None;
    }
    let spills = Spills::of(subject.function, kernel, subject.sources)?;

    let topic = if is_capped { Topic::CappedSpill } else { Topic::Spill };
    let mut record = subject.counted(subject.entry(topic, first, message), count, in_loop);
    record.weight = (record.weight * WEIGHT_PER_INSTRUCTION).min(1.0);
    record.at_stake += if count == 1 { " is spill code" } else { " are spill code" };
    // Spill code often has no line, and never that of the value.
    if let Some(holder) = spills.holders.iter().find(|holder| holder.location.source_line.is_some())
    {
        record.at_stake +=
            &format!("; {} makes the values that move most", place(&holder.location));
        (record.inlined_from, record.inlined_at) = (None, None);
        record.location = holder.location.clone();
    }
    record.cure = match words::cure(kernel, &spills) {
        Some(cure) => uncapitalised(&cure),
        None => "keep fewer values live at once; `gfxlens regs` shows what holds them".into(),
    };
    Some(record)
}

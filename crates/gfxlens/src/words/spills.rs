//! A kernel's spills and their cause, in words.

use super::occupancy::waves;
use super::text::plural;
use crate::KernelRecord;
use crate::regs::{Cap, CapCause, SLACK_VGPRS, SpillHolder, Spills};

/// Such as `85 VGPRs, because waves_per_eu=3 caps the VGPRs at 168`. `None` without spills.
pub(crate) fn cause(kernel: &KernelRecord) -> Option<String> {
    let count = plural(kernel.vgpr_spills.filter(|&count| count > 0)?, "VGPR");
    let Some(Cap { vgprs, cause, waves_per_simd, .. }) = Cap::of(kernel) else {
        return Some(format!("{count}, although the registers are at no known cap"));
    };
    let what = match cause {
        CapCause::Gpu if kernel.vgprs.is_some_and(|used| used + SLACK_VGPRS <= vgprs) => {
            return Some(format!(
                "{count}, because the GPU caps the VGPRs at {}; its other registers are AGPRs",
                vgprs / 2
            ));
        }
        CapCause::Gpu => "the GPU".into(),
        CapCause::WorkgroupSize => format!(
            "room for workgroups of {}",
            kernel.max_workgroup_size.unwrap_or(kernel.workgroup_size)
        ),
        CapCause::WavesPerEu => format!("waves_per_eu={waves_per_simd}"),
        CapCause::Attribute => format!(
            "an attribute such as amdgpu_waves_per_eu({waves_per_simd}) or __launch_bounds__"
        ),
    };
    Some(format!("{count}, because {what} caps the VGPRs at {vgprs}"))
}

/// What would end the spills. `None` if that is not known.
pub(crate) fn cure(kernel: &KernelRecord, spills: &Spills) -> Option<String> {
    let cap = spills.cap?;
    let is_triton = kernel.num_warps.is_some();
    if spills.slots == Some(0) {
        return None;
    }
    let lift = match (cap.cause, cap.waves_per_simd_by_lds) {
        (CapCause::Gpu, _) => {
            let excess = spills.peak_live_values?.checked_sub(cap.vgprs).filter(|&count| count > 0);
            let amount =
                excess.map_or("fewer values".into(), |count| format!("about {count} values fewer"));
            return Some(format!("Keep {amount} in each work-item"));
        }
        (CapCause::WavesPerEu | CapCause::Attribute, Some(fit)) => {
            return Some(format!(
                "LDS admits only {}: use waves_per_eu={}",
                waves(fit),
                fit.ceil()
            ));
        }
        (CapCause::WavesPerEu | CapCause::Attribute, None) => "Ask for fewer waves",
        (CapCause::WorkgroupSize, _) if is_triton => "Try a smaller num_warps",
        (CapCause::WorkgroupSize, _) => {
            "If it is launched with fewer work-items, say so with __launch_bounds__"
        }
    };
    Some(match spills.waves_per_simd_without_spills {
        // Each of fewer waves has more of a tile.
        _ if is_triton && cap.cause == CapCause::WorkgroupSize => {
            format!("{lift} with smaller tiles")
        }
        Some(left) => format!("{lift}; that leaves {} per SIMD", waves(left)),
        None if spills.peak_live_values > Some(cap.max_vgprs) => {
            format!("{lift}; even the GPU's {} are too few", cap.max_vgprs)
        }
        None => lift.into(),
    })
}

/// The cause, the need and the cure.
pub(super) fn explained(kernel: &KernelRecord, spills: &Spills, has_loops: bool) -> Option<String> {
    let need = match (spills.slots, spills.peak_live_values) {
        (Some(0), _) if kernel.most_scratch_bytes() == Some(0) => {
            "None reaches scratch: they go to AGPRs".into()
        }
        (Some(0), _) => "Its own code moves none to scratch".into(),
        (Some(slots), Some(peak)) => format!(
            "They use {} of scratch, and with them about {peak} values are live at once",
            plural(slots, "dword")
        ),
        _ => "The kernel is too large to follow them".into(),
    };
    let is_cold =
        |each: &SpillHolder| each.vgprs_reloaded_in_loops + each.vgprs_stored_in_loops == 0;
    let costs_little =
        has_loops && !spills.holders.is_empty() && spills.holders.iter().all(is_cold);
    let sentences = [
        cause(kernel),
        Some(need),
        costs_little.then(|| "No loop moves them".into()),
        cure(kernel, spills),
    ];
    Some(sentences.into_iter().flatten().collect::<Vec<_>>().join(". "))
}

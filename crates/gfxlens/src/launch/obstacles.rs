//! Why a kernel cannot launch, in words.

use gfxlens_target::{Limiter, MAX_WORKGROUP_SIZE, Resources, Unit};

/// Each resource of which not even one workgroup fits.
pub(crate) fn obstacles(unit: Unit, kernel: Resources) -> String {
    let causes = unit.workgroup_limits(kernel).filter(|&(_, workgroups)| workgroups == 0);
    causes.map(|(limiter, _)| obstacle(unit, kernel, limiter)).collect::<Vec<_>>().join("; ")
}

fn obstacle(unit: Unit, kernel: Resources, limiter: Limiter) -> String {
    let Resources { workgroup_size, vgprs, sgprs, lds_bytes, .. } = kernel;
    let Some(most) = unit.budget(workgroup_size.min(MAX_WORKGROUP_SIZE), 1) else {
        return String::new();
    };
    match limiter {
        Limiter::Vgprs => format!(
            "{vgprs} VGPRs, where a workgroup of {workgroup_size} can have {}",
            most.max_vgprs
        ),
        Limiter::Sgprs => format!(
            "{sgprs} SGPRs, where a workgroup of {workgroup_size} can have {}",
            most.max_sgprs
        ),
        Limiter::Lds => {
            format!("{lds_bytes} B of LDS, where a workgroup can have {}", most.max_lds_bytes)
        }
        _ => {
            format!("{workgroup_size} work-items, where a workgroup can have {MAX_WORKGROUP_SIZE}")
        }
    }
}

//! The families of GPUs. A GPU that none of them names inherits nothing.

mod cdna;
mod cdna_timing;
mod gcn;
mod gfx10;
mod gfx1250;
mod gfx13;
mod gfx908;
mod mfma;
mod rdna;
mod rdna_timing;

use crate::counters::Scheme;
use crate::machine::Family;

pub(crate) const FAMILIES: [&Family; 15] = [
    &gcn::GFX8,
    &gcn::GFX9,
    &gfx908::GFX908,
    &cdna::GFX90A,
    &cdna::GFX942,
    &cdna::GFX950,
    &gfx10::GFX101X,
    &gfx10::GFX103X,
    &rdna::GFX110X,
    &rdna::GFX115X,
    &rdna::GFX117X,
    &rdna::GFX120X,
    &gfx1250::GFX1250,
    &gfx1250::GFX1251,
    &gfx13::GFX13,
];

/// Nothing is known, as of gfx6 and gfx7. The families start from this.
pub(crate) const UNKNOWN: Family = Family {
    name: "others",
    has_member: |_| false,
    counters: Scheme::Gfx9,
    covers_counters: false,
    has_xcnt: false,
    spacing: None,
    lone_rules: &[],
    soft_clauses: &[],
    other_rules: &[],
    matrix: &[],

    timing: None,
};

#[cfg(test)]
mod tests {
    use gfxlens_target::Gpu;

    use super::FAMILIES;

    #[test]
    fn each_gpu_from_gfx8_on_is_in_one_family() {
        for gpu in Gpu::all() {
            let families = FAMILIES.iter().filter(|family| (family.has_member)(gpu.isa_version()));
            assert_eq!(families.count(), usize::from(gpu.isa_version().0 >= 8), "{gpu}");
        }
    }
}

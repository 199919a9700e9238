//! The conversions and atomics that only some GPUs have, from the features in LLVM's `AMDGPU.td`.

use gfxlens_target::Gpu;

/// A family of 8-bit floating-point formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fp8Format {
    /// Without infinities and negative zero.
    Fnuz,
    /// That of the Open Compute Project.
    Ocp,
}

/// What a GPU does in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// Whether it rounds f32 to bf16.
    pub converts_to_bf16: bool,
    /// The FP8 that it converts to.
    pub fp8: Option<Fp8Format>,
    /// Whether it has an atomic f32 add in global memory.
    pub adds_f32_atomically: bool,
    /// The same for f64.
    pub adds_f64_atomically: bool,
}

impl Abilities {
    /// Those of `gpu`.
    pub fn of(gpu: &Gpu) -> Self {
        let version = gpu.isa_version();
        let from_gfx90a = matches!(version, (9, 0, 10) | (9, 4.., _));
        let has_mfma = from_gfx90a || version == (9, 0, 8);
        let from_gfx1250 = version >= (12, 5, 0);
        Self {
            converts_to_bf16: matches!(version, (9, 5, _)) || from_gfx1250,
            fp8: match version {
                (9, 4, _) if !gpu.is_generic() => Some(Fp8Format::Fnuz),
                (9, 5, _) | (11, 7, _) | (12.., ..) => Some(Fp8Format::Ocp),
                _ => None,
            },
            adds_f32_atomically: has_mfma || version.0 >= 11,
            adds_f64_atomically: from_gfx90a || matches!(version, (12, 5, _)),
        }
    }
}

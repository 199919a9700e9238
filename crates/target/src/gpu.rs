//! One processor, and what follows from its row in the table.

use std::fmt;

use crate::registers::round_up;
use crate::table::{Family, GPUS, Vgprs};
use crate::wave::{WaveSize, WaveSizeError};

/// A processor that LLVM can compile for, such as `gfx942` or `gfx11-generic`.
#[derive(PartialEq, Eq)]
pub struct Gpu {
    pub(crate) name: &'static str,
    pub(crate) elf_mach: u8,
    pub(crate) isa_version: (u8, u8, u8),
    pub(crate) family: &'static Family,
    pub(crate) xnack: bool,
    pub(crate) sramecc: bool,
    pub(crate) generic: Option<&'static str>,
    pub(crate) legacy_names: &'static [&'static str],
}

/// Where the accumulation registers live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgprFile {
    /// The GPU has none.
    None,
    /// In a file of their own, allocated in step with the VGPRs (gfx908).
    Separate,
    /// Behind the VGPRs in one file (gfx90a, gfx942, gfx950).
    Unified,
}

/// A feature that a target ID can switch on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Error correction of on-chip memory.
    Sramecc,
    /// Replay after a page fault.
    Xnack,
}

impl Feature {
    /// In the order of a canonical target ID.
    pub(crate) const ALL: [Self; 2] = [Self::Sramecc, Self::Xnack];

    /// The spelling in a target ID.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sramecc => "sramecc",
            Self::Xnack => "xnack",
        }
    }
}

impl Gpu {
    /// Every known processor, generic targets last.
    pub fn all() -> &'static [Self] {
        &GPUS
    }

    /// Looks up a name or legacy name exactly as LLVM spells it.
    pub fn from_name(name: &str) -> Option<&'static Self> {
        GPUS.iter().find(|gpu| gpu.name == name || gpu.legacy_names.contains(&name))
    }

    /// Looks up the low byte of a code object's `e_flags`.
    pub fn from_elf_mach(elf_mach: u8) -> Option<&'static Self> {
        GPUS.iter().find(|gpu| gpu.elf_mach == elf_mach)
    }

    /// The canonical name, such as `gfx90a`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Older names, such as `fiji`.
    pub fn legacy_names(&self) -> &'static [&'static str] {
        self.legacy_names
    }

    /// Major, minor and stepping: (9, 0, 10) for gfx90a.
    pub fn isa_version(&self) -> (u8, u8, u8) {
        self.isa_version
    }

    /// The architecture that names this GPU in LLVM 24's triples, such as `amdgpu9.42`.
    pub fn triple_arch(&self) -> String {
        let (major, minor, stepping) = self.isa_version;
        match self.name.strip_suffix("-generic") {
            Some(stem) => stem.replace("gfx", "amdgpu").replace('-', "."),
            None if self.name.ends_with("-strict") => format!("amdgpu{major}.{minor}{stepping:x}s"),
            None => format!("amdgpu{major}.{minor}{stepping:x}"),
        }
    }

    /// Whether this is a generic target rather than a chip.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// The generic target whose code also runs on this GPU.
    pub fn generic(&self) -> Option<&'static Self> {
        self.generic.and_then(Self::from_name)
    }

    /// The GPUs that run this generic target's code; none if it is not generic.
    pub fn members(&self) -> impl Iterator<Item = &'static Self> + use<> {
        let name = self.name;
        GPUS.iter().filter(move |gpu| gpu.generic == Some(name))
    }

    /// For a generic target, a member that fits the fewest waves; otherwise this GPU.
    pub fn weakest_member(&'static self) -> &'static Self {
        if !self.is_generic() {
            return self;
        }
        self.members().find(|member| member.family == self.family).unwrap_or(self)
    }

    /// Whether a target ID for this GPU may name `feature`.
    pub fn can_select(&self, feature: Feature) -> bool {
        match feature {
            Feature::Sramecc => self.sramecc,
            Feature::Xnack => self.xnack,
        }
    }

    /// The wave size that the compiler picks when none is asked for.
    pub fn default_wave_size(&self) -> WaveSize {
        if self.supports(WaveSize::Wave32) { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    /// Whether the GPU can run waves of this size.
    pub fn supports(&self, wave_size: WaveSize) -> bool {
        self.vgprs(wave_size).is_ok()
    }

    /// Whether a workgroup can span a pair of CUs, so that CU mode is a choice.
    pub fn has_wgp_mode(&self) -> bool {
        self.family.has_wgp_mode
    }

    /// The wave slots of one SIMD.
    pub fn max_waves_per_simd(&self) -> u32 {
        self.family.max_waves_per_simd
    }

    /// Where the accumulation registers live.
    pub fn agpr_file(&self) -> AgprFile {
        self.family.agprs
    }

    /// The VGPR count that decides occupancy, as in the metadata's `.vgpr_count`.
    pub fn total_vgprs(&self, arch_vgprs: u32, agprs: u32) -> u32 {
        // AGPRs start at `accum_offset`, which counts in fours.
        if self.family.agprs == AgprFile::Unified && agprs > 0 {
            round_up(arch_vgprs, 4).saturating_add(agprs)
        } else {
            arch_vgprs.max(agprs)
        }
    }

    /// The unit in which a kernel descriptor counts VGPRs; `None` for a wave size that the GPU
    /// lacks. The hardware may round further.
    pub fn vgpr_encoding_granule(&self, wave_size: WaveSize) -> Option<u32> {
        self.vgprs(wave_size).ok().map(|vgprs| vgprs.encoding_granule)
    }

    /// Whether the waves of a SIMD share one SGPR file, so that SGPRs can limit occupancy.
    pub fn shares_sgprs(&self) -> bool {
        self.family.sgprs.file.is_some()
    }

    /// The most SGPRs that a wave can have, [extras](Self::extra_sgprs) included.
    pub fn max_sgprs(&self) -> u32 {
        self.family.sgprs.max_with_extras
    }

    /// The SGPR count that every kernel takes, on the GPUs that have one (gfx802, gfx805).
    pub fn fixed_sgprs(&self) -> Option<u32> {
        self.family.sgprs.fixed.then_some(self.max_sgprs())
    }

    /// The SGPRs taken above the numbered ones. The special registers lie in a fixed order, so
    /// the highest one in use decides (LLVM's `getNumExtraSGPRs`).
    pub fn extra_sgprs(&self, vcc: bool, flat_scratch: bool, xnack_mask: bool) -> u32 {
        let flat_scratch = flat_scratch || self.family.sgprs.architected_flat_scratch;
        match self.isa_version.0 {
            ..8 if flat_scratch => 4,
            8..10 if flat_scratch => 6,
            8..10 if xnack_mask => 4,
            _ if vcc => 2,
            _ => 0,
        }
    }

    pub(crate) fn vgprs(&self, wave_size: WaveSize) -> Result<Vgprs, WaveSizeError> {
        let vgprs = match wave_size {
            WaveSize::Wave32 => self.family.wave32,
            WaveSize::Wave64 => self.family.wave64,
        };
        vgprs.ok_or(WaveSizeError::Unsupported(wave_size))
    }

    pub(crate) fn default_vgprs(&self) -> Vgprs {
        match (self.family.wave32, self.family.wave64) {
            (Some(vgprs), _) | (None, Some(vgprs)) => vgprs,
            (None, None) => unreachable!("each family in the table has a wave size"),
        }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

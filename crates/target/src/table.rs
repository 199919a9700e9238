//! The GPU table. A new GPU is a row here.
//!
//! Unless a comment names another source, each figure was queried from the AMDGPU back end of
//! LLVM 24 (commit 6bc4aaf6641c).

use crate::gpu::{AgprFile, Gpu};
use crate::registers::RegisterFile;

/// What GPUs with the same occupancy arithmetic have in common.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Family {
    pub wave32: Option<Vgprs>,
    pub wave64: Option<Vgprs>,
    pub agprs: AgprFile,
    pub sgprs: Sgprs,
    pub has_wgp_mode: bool,
    pub max_waves_per_simd: u32,
    /// Workgroups of two or more waves per unit.
    pub barriers: u32,
    pub max_workgroup_lds_bytes: u32,
    pub llvm_lds: LdsPool,
    pub hardware_lds: LdsPool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vgprs {
    pub file: RegisterFile,
    /// The unit in which a kernel descriptor counts. It can be finer than the granule.
    pub encoding_granule: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sgprs {
    /// `None` where each wave has SGPRs of its own, so that they never limit occupancy.
    pub file: Option<RegisterFile>,
    pub addressable: u32,
    /// The largest count with VCC, XNACK mask and flat scratch.
    pub max_with_extras: u32,
    /// Every kernel takes `max_with_extras`, to work around a hardware bug.
    pub fixed: bool,
    /// The flat scratch registers are counted whether or not a kernel uses them.
    pub architected_flat_scratch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LdsPool {
    pub bytes: u32,
    pub granule_bytes: u32,
}

const fn vgprs(total: u32, granule: u32, addressable: u32, encoding_granule: u32) -> Option<Vgprs> {
    Some(Vgprs { file: RegisterFile { total, granule, addressable }, encoding_granule })
}

const fn sgprs(total: u32, granule: u32, addressable: u32, max_with_extras: u32) -> Sgprs {
    Sgprs {
        file: Some(RegisterFile { total, granule, addressable }),
        addressable,
        max_with_extras,
        fixed: false,
        architected_flat_scratch: false,
    }
}

const fn lds(kib: u32, granule_bytes: u32) -> LdsPool {
    LdsPool { bytes: kib * 1024, granule_bytes }
}

const GFX6: Family = Family {
    wave32: None,
    wave64: vgprs(256, 4, 256, 4),
    agprs: AgprFile::None,
    sgprs: sgprs(512, 8, 104, 104),
    has_wgp_mode: false,
    max_waves_per_simd: 10,
    barriers: 16,
    max_workgroup_lds_bytes: 32 * 1024,
    llvm_lds: lds(32, 256),
    // AMD's manuals, as quoted in llvm/llvm-project#223185.
    hardware_lds: lds(64, 256),
};
const GFX7: Family = Family {
    max_workgroup_lds_bytes: 64 * 1024,
    llvm_lds: lds(64, 512),
    hardware_lds: lds(64, 512),
    ..GFX6
};
const GFX8: Family = Family { sgprs: sgprs(800, 16, 102, 108), ..GFX7 };
const GFX8_FIXED_SGPRS: Family =
    Family { sgprs: Sgprs { fixed: true, ..sgprs(800, 16, 96, 96) }, ..GFX8 };
const GFX908: Family = Family { agprs: AgprFile::Separate, ..GFX8 };
const GFX90A: Family = Family {
    wave64: vgprs(512, 8, 512, 8),
    agprs: AgprFile::Unified,
    max_waves_per_simd: 8,
    ..GFX8
};
const GFX942: Family =
    Family { sgprs: Sgprs { architected_flat_scratch: true, ..GFX8.sgprs }, ..GFX90A };
const GFX950: Family = Family {
    max_workgroup_lds_bytes: 160 * 1024,
    llvm_lds: lds(160, 1280),
    hardware_lds: lds(160, 1280),
    ..GFX942
};
const GFX101X: Family = Family {
    wave32: vgprs(1024, 8, 256, 8),
    wave64: vgprs(512, 4, 256, 4),
    agprs: AgprFile::None,
    sgprs: Sgprs { file: None, ..sgprs(0, 0, 106, 108) },
    has_wgp_mode: true,
    max_waves_per_simd: 20,
    barriers: 32,
    max_workgroup_lds_bytes: 64 * 1024,
    llvm_lds: lds(128, 512),
    hardware_lds: lds(128, 512),
};
const GFX103X: Family = Family {
    wave32: vgprs(1024, 16, 256, 8),
    wave64: vgprs(512, 8, 256, 4),
    max_waves_per_simd: 16,
    // Mesa's ac_gpu_info.c, ROCm/rocm-libraries#10078 and llvm/llvm-project#219495.
    hardware_lds: lds(128, 1024),
    ..GFX101X
};
const GFX1100: Family =
    Family { wave32: vgprs(1536, 24, 256, 8), wave64: vgprs(768, 12, 256, 4), ..GFX103X };
const GFX125X: Family = Family {
    wave32: vgprs(1024, 16, 1024, 16),
    wave64: None,
    has_wgp_mode: false,
    barriers: 16,
    max_workgroup_lds_bytes: 320 * 1024,
    llvm_lds: lds(320, 2048),
    hardware_lds: lds(320, 2048),
    ..GFX103X
};
const GFX13: Family = Family {
    max_workgroup_lds_bytes: 192 * 1024,
    llvm_lds: lds(192, 1024),
    hardware_lds: lds(192, 1024),
    ..GFX1100
};

const fn gpu(
    name: &'static str,
    elf_mach: u8,
    isa_version: (u8, u8, u8),
    family: &'static Family,
) -> Gpu {
    Gpu {
        name,
        elf_mach,
        isa_version,
        family,
        xnack: false,
        sramecc: false,
        generic: None,
        legacy_names: &[],
    }
}

impl Gpu {
    const fn xnack(self) -> Self {
        Self { xnack: true, ..self }
    }

    const fn sramecc(self) -> Self {
        Self { sramecc: true, ..self }
    }

    const fn runs(self, generic: &'static str) -> Self {
        Self { generic: Some(generic), ..self }
    }

    const fn legacy(self, legacy_names: &'static [&'static str]) -> Self {
        Self { legacy_names, ..self }
    }
}

/// A generic target carries the figures of its weakest member.
#[rustfmt::skip]
pub(crate) static GPUS: [Gpu; 62] = [
    gpu("gfx600", 0x20, (6, 0, 0), &GFX6).legacy(&["tahiti"]),
    gpu("gfx601", 0x21, (6, 0, 1), &GFX6).legacy(&["pitcairn", "verde"]),
    gpu("gfx602", 0x3a, (6, 0, 2), &GFX6).legacy(&["hainan", "oland"]),
    gpu("gfx700", 0x22, (7, 0, 0), &GFX7).legacy(&["kaveri"]),
    gpu("gfx701", 0x23, (7, 0, 1), &GFX7).legacy(&["hawaii"]),
    gpu("gfx702", 0x24, (7, 0, 2), &GFX7),
    gpu("gfx703", 0x25, (7, 0, 3), &GFX7).legacy(&["kabini", "mullins"]),
    gpu("gfx704", 0x26, (7, 0, 4), &GFX7).legacy(&["bonaire"]),
    gpu("gfx705", 0x3b, (7, 0, 5), &GFX7),
    gpu("gfx801", 0x28, (8, 0, 1), &GFX8).xnack().legacy(&["carrizo"]),
    gpu("gfx802", 0x29, (8, 0, 2), &GFX8_FIXED_SGPRS).legacy(&["iceland", "tonga"]),
    gpu("gfx803", 0x2a, (8, 0, 3), &GFX8).legacy(&["fiji", "polaris10", "polaris11"]),
    gpu("gfx805", 0x3c, (8, 0, 5), &GFX8_FIXED_SGPRS).legacy(&["tongapro"]),
    gpu("gfx810", 0x2b, (8, 1, 0), &GFX8).xnack().legacy(&["stoney"]),
    gpu("gfx900", 0x2c, (9, 0, 0), &GFX8).xnack().runs("gfx9-generic"),
    gpu("gfx902", 0x2d, (9, 0, 2), &GFX8).xnack().runs("gfx9-generic"),
    gpu("gfx904", 0x2e, (9, 0, 4), &GFX8).xnack().runs("gfx9-generic"),
    gpu("gfx906", 0x2f, (9, 0, 6), &GFX8).xnack().sramecc().runs("gfx9-generic"),
    gpu("gfx908", 0x30, (9, 0, 8), &GFX908).xnack().sramecc(),
    gpu("gfx909", 0x31, (9, 0, 9), &GFX8).xnack().runs("gfx9-generic"),
    gpu("gfx90a", 0x3f, (9, 0, 10), &GFX90A).xnack().sramecc(),
    gpu("gfx90c", 0x32, (9, 0, 12), &GFX8).xnack().runs("gfx9-generic"),
    gpu("gfx942", 0x4c, (9, 4, 2), &GFX942).xnack().sramecc().runs("gfx9-4-generic"),
    gpu("gfx950", 0x4f, (9, 5, 0), &GFX950).xnack().sramecc().runs("gfx9-4-generic"),
    gpu("gfx1010", 0x33, (10, 1, 0), &GFX101X).xnack().runs("gfx10-1-generic"),
    gpu("gfx1011", 0x34, (10, 1, 1), &GFX101X).xnack().runs("gfx10-1-generic"),
    gpu("gfx1012", 0x35, (10, 1, 2), &GFX101X).xnack().runs("gfx10-1-generic"),
    gpu("gfx1013", 0x42, (10, 1, 3), &GFX101X).xnack().runs("gfx10-1-generic"),
    gpu("gfx1030", 0x36, (10, 3, 0), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1031", 0x37, (10, 3, 1), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1032", 0x38, (10, 3, 2), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1033", 0x39, (10, 3, 3), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1034", 0x3e, (10, 3, 4), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1035", 0x3d, (10, 3, 5), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1036", 0x45, (10, 3, 6), &GFX103X).runs("gfx10-3-generic"),
    gpu("gfx1100", 0x41, (11, 0, 0), &GFX1100).runs("gfx11-generic"),
    gpu("gfx1101", 0x46, (11, 0, 1), &GFX1100).runs("gfx11-generic"),
    gpu("gfx1102", 0x47, (11, 0, 2), &GFX103X).runs("gfx11-generic"),
    gpu("gfx1103", 0x44, (11, 0, 3), &GFX103X).runs("gfx11-generic"),
    gpu("gfx1150", 0x43, (11, 5, 0), &GFX103X).runs("gfx11-generic"),
    gpu("gfx1151", 0x4a, (11, 5, 1), &GFX1100).runs("gfx11-generic"),
    gpu("gfx1152", 0x55, (11, 5, 2), &GFX103X).runs("gfx11-generic"),
    gpu("gfx1153", 0x58, (11, 5, 3), &GFX103X).runs("gfx11-generic"),
    gpu("gfx1154", 0x57, (11, 5, 4), &GFX103X).runs("gfx11-generic"),
    gpu("gfx1170", 0x5d, (11, 7, 0), &GFX103X).runs("gfx11-7-generic"),
    gpu("gfx1171", 0x5e, (11, 7, 1), &GFX103X).runs("gfx11-7-generic"),
    gpu("gfx1172", 0x5c, (11, 7, 2), &GFX103X).runs("gfx11-7-generic"),
    gpu("gfx1200", 0x48, (12, 0, 0), &GFX1100).runs("gfx12-generic"),
    gpu("gfx1201", 0x4e, (12, 0, 1), &GFX1100).runs("gfx12-generic"),
    gpu("gfx1250-strict", 0xeb, (12, 5, 0), &GFX125X).sramecc(),
    gpu("gfx1250", 0x49, (12, 5, 0), &GFX125X).sramecc().runs("gfx12-5-generic"),
    gpu("gfx1251", 0x5a, (12, 5, 1), &GFX125X).sramecc().runs("gfx12-5-generic"),
    gpu("gfx1310", 0x50, (13, 1, 0), &GFX13).runs("gfx13-generic"),
    gpu("gfx9-generic", 0x51, (9, 0, 0), &GFX8).xnack(),
    gpu("gfx9-4-generic", 0x5f, (9, 4, 0), &GFX942).xnack().sramecc(),
    gpu("gfx10-1-generic", 0x52, (10, 1, 0), &GFX101X).xnack(),
    gpu("gfx10-3-generic", 0x53, (10, 3, 0), &GFX103X),
    gpu("gfx11-generic", 0x54, (11, 0, 3), &GFX103X),
    gpu("gfx11-7-generic", 0x62, (11, 7, 0), &GFX103X),
    gpu("gfx12-generic", 0x59, (12, 0, 0), &GFX1100),
    gpu("gfx12-5-generic", 0x5b, (12, 5, 0), &GFX125X).sramecc(),
    gpu("gfx13-generic", 0x63, (13, 1, 0), &GFX13),
];

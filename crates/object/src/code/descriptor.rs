//! The kernel descriptor: from its bytes, and from the directives that the assembler encodes.
//!
//! Offsets and bits are those of LLVM's `AMDHSAKernelDescriptor.h` and `AMDKernelCodeT.h`.

use gfxlens_target::{AgprFile, Feature, Gpu, TargetId, WaveSize};

use super::setup::Setup;
use crate::field::{slice, uint};
use crate::problem::Fault;

const DESCRIPTOR_BYTES: u64 = 64;
pub(super) const V2_HEADER_BYTES: u64 = 256;
pub(super) const SGPR_ENCODING_GRANULE: u32 = 8;
pub(super) const ACCUM_OFFSET_GRANULE: u32 = 4;

/// What a kernel asks the hardware for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// It can be a size that the GPU lacks, since the assembler does not check.
    pub wave_size: WaveSize,
    /// VGPRs, AGPRs and padding included. `None` if the GPU lacks the wave size.
    pub vgprs: Option<u32>,
    /// SGPRs with extras and padding. `None` from gfx10 on, where the field has no meaning.
    pub sgprs: Option<u32>,
    /// The first AGPR's place, in a unified register file.
    pub accum_offset: Option<u32>,
    /// Static LDS per workgroup.
    pub lds_bytes: u32,
    /// Scratch per work-item.
    pub scratch_bytes: u32,
    /// Whether a workgroup keeps to one CU. `None` on a GPU without WGPs.
    pub cu_mode: Option<bool>,
    /// The VGPRs, from v0 on, in which the launch puts the work-item's IDs.
    pub workitem_id_vgprs: u8,
    /// A mode that it turns on although the GPU has none such.
    pub impossible_mode: Option<&'static str>,
    /// What the launch puts into registers.
    pub setup: Setup,
}

/// The fields as they are encoded. A count of blocks is one less than the number of blocks.
struct Encoded {
    vgpr_blocks: u32,
    sgpr_blocks: u32,
    accum_blocks: u32,
    wave32: bool,
    wgp_mode: bool,
    threadgroup_split: bool,
    setup: Setup,
    lds_bytes: u32,
    scratch_bytes: u32,
}

impl Encoded {
    fn from_words(
        rsrc1: u32,
        rsrc2: u32,
        rsrc3: u32,
        properties: u32,
        lds_bytes: u32,
        scratch_bytes: u32,
    ) -> Self {
        Self {
            vgpr_blocks: rsrc1 & 0x3f,
            sgpr_blocks: (rsrc1 >> 6) & 0xf,
            accum_blocks: rsrc3 & 0x3f,
            wave32: properties & (1 << 10) != 0,
            wgp_mode: rsrc1 & (1 << 29) != 0,
            threadgroup_split: rsrc3 & (1 << 16) != 0,
            setup: Setup::from_words(rsrc2, properties),
            lds_bytes,
            scratch_bytes,
        }
    }

    fn decode(&self, gpu: &Gpu) -> Descriptor {
        let wave_size = wave_size(self.wave32);
        let count = |blocks: u32, granule: u32| blocks.saturating_add(1).saturating_mul(granule);
        let is_unified = gpu.agpr_file() == AgprFile::Unified;
        // LLVM's `FeaturePackedTID`: all three share v0.
        let packs_ids = is_unified || gpu.isa_version().0 >= 11;
        // From gfx12 on, the bit of threadgroup split belongs to other fields.
        let splits_in_vain = self.threadgroup_split && !is_unified && gpu.isa_version().0 < 12;
        let modes = [
            (self.wgp_mode && !gpu.has_wgp_mode(), "WGP mode"),
            (splits_in_vain, "threadgroup split"),
        ];
        Descriptor {
            impossible_mode: modes
                .into_iter()
                .find_map(|(is_impossible, name)| is_impossible.then_some(name)),
            workitem_id_vgprs: if packs_ids { 1 } else { self.setup.workitem_dimensions },
            setup: self.setup,
            wave_size,
            vgprs: gpu
                .vgpr_encoding_granule(wave_size)
                .map(|granule| count(self.vgpr_blocks, granule)),
            sgprs: gpu.shares_sgprs().then(|| count(self.sgpr_blocks, SGPR_ENCODING_GRANULE)),
            accum_offset: is_unified.then(|| count(self.accum_blocks, ACCUM_OFFSET_GRANULE)),
            lds_bytes: self.lds_bytes,
            scratch_bytes: self.scratch_bytes,
            cu_mode: gpu.has_wgp_mode().then_some(!self.wgp_mode),
        }
    }
}

/// The distance from the descriptor at the start of `data` to its code, modulo 2^64. In a
/// relocatable file it is still 0.
pub(super) fn code_distance(data: &[u8]) -> Option<u64> {
    uint::<8>(data, 16, "the distance to the code").ok()
}

fn wave_size(wave32: bool) -> WaveSize {
    if wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 }
}

/// Whether LLVM 24's assembler knows the directive, or others of its group that set no resource.
pub(super) fn is_known_directive(name: &str) -> bool {
    const KEYS: &str = "group_segment_fixed_size private_segment_fixed_size kernarg_size next_free_vgpr \
        next_free_sgpr accum_offset reserve_vcc reserve_flat_scratch reserve_xnack_mask wavefront_size32 \
        workgroup_processor_mode uses_dynamic_stack enable_private_segment dx10_clamp ieee_mode \
        fp16_overflow tg_split memory_ordered forward_progress shared_vgpr_count named_barrier_count \
        inst_pref_size round_robin_scheduling uses_cu_stores";
    const GROUPS: [&str; 4] = ["user_sgpr_", "system_", "float_", "exception_"];
    name.strip_prefix(".amdhsa_").is_none_or(|key| {
        KEYS.split(' ').any(|known| known == key)
            || GROUPS.iter().any(|group| key.starts_with(group))
    })
}

/// The value of a key in a listing's descriptor block, if the key is there.
pub(super) type Lookup<'a> = dyn Fn(&str) -> Result<Option<u32>, gfxlens_asm::Error> + 'a;

impl Descriptor {
    /// Decodes the descriptor of code object v3 and later at the start of `data`.
    pub(super) fn from_bytes(data: &[u8], gpu: &Gpu) -> Result<Self, Fault> {
        let data = slice(data, 0, DESCRIPTOR_BYTES, "the descriptor")?;
        let word = |offset| uint::<4>(data, offset, "the descriptor").map(|word| word as u32);
        Ok(Encoded::from_words(word(48)?, word(52)?, word(44)?, word(56)?, word(0)?, word(4)?)
            .decode(gpu))
    }

    /// Decodes the `amd_kernel_code_t` of code object v2 at the start of `data`.
    pub(super) fn from_v2_bytes(data: &[u8], gpu: &Gpu) -> Result<Self, Fault> {
        let data = slice(data, 0, V2_HEADER_BYTES, "the kernel's header")?;
        let word = |offset| uint::<4>(data, offset, "the kernel's header").map(|word| word as u32);
        let encoded = Encoded::from_words(word(48)?, word(52)?, 0, word(56)?, word(64)?, word(60)?);
        let setup = Setup { preloaded_dwords: (0, 0), ..encoded.setup };
        Ok(Self { accum_offset: None, setup, ..encoded.decode(gpu) })
    }

    /// Does what the assembler does with an `.amdhsa_kernel` block that starts at `line`.
    pub(super) fn from_directives(
        value: &Lookup<'_>,
        line: usize,
        target: &TargetId,
    ) -> Result<Self, gfxlens_asm::Error> {
        let gpu = target.gpu();
        let required = |key| {
            value(key)?.ok_or_else(|| gfxlens_asm::Error::new(line, format!("{key} is missing")))
        };
        let flag = |key, default| value(key).map(|value| value.map_or(default, |value| value != 0));
        let blocks = |count: u32, granule: u32| count.max(1).div_ceil(granule) - 1;

        let wave32 = flag(".amdhsa_wavefront_size32", gpu.default_wave_size() == WaveSize::Wave32)?;
        let vgpr_granule = gpu.vgpr_encoding_granule(wave_size(wave32)).unwrap_or(1);
        let may_replay =
            gpu.can_select(Feature::Xnack) && target.setting(Feature::Xnack) != Some(false);
        let extra_sgprs = gpu.extra_sgprs(
            flag(".amdhsa_reserve_vcc", true)?,
            flag(".amdhsa_reserve_flat_scratch", true)?,
            flag(".amdhsa_reserve_xnack_mask", may_replay)?,
        );
        let sgprs = required(".amdhsa_next_free_sgpr")?.saturating_add(extra_sgprs);
        if gpu.shares_sgprs() && sgprs > gpu.max_sgprs() {
            let cause =
                format!("{sgprs} SGPRs are more than the {} that {gpu} has", gpu.max_sgprs());
            return Err(gfxlens_asm::Error::new(line, cause));
        }
        let accum_offset = value(".amdhsa_accum_offset")?;
        let encoded = Encoded {
            setup: Setup::from_directives(value)?,
            vgpr_blocks: blocks(required(".amdhsa_next_free_vgpr")?, vgpr_granule),
            sgpr_blocks: blocks(gpu.fixed_sgprs().unwrap_or(sgprs), SGPR_ENCODING_GRANULE),
            accum_blocks: blocks(accum_offset.unwrap_or(0), ACCUM_OFFSET_GRANULE),
            wave32,
            wgp_mode: flag(".amdhsa_workgroup_processor_mode", gpu.has_wgp_mode())?,
            threadgroup_split: flag(".amdhsa_tg_split", false)?,
            lds_bytes: value(".amdhsa_group_segment_fixed_size")?.unwrap_or(0),
            scratch_bytes: value(".amdhsa_private_segment_fixed_size")?.unwrap_or(0),
        };
        let decoded = encoded.decode(gpu);
        Ok(Self { accum_offset: accum_offset.and(decoded.accum_offset), ..decoded })
    }

    /// Does what the assembler does with an `.amd_kernel_code_t` block.
    pub(super) fn from_v2_directives(
        value: &Lookup<'_>,
        gpu: &Gpu,
    ) -> Result<Self, gfxlens_asm::Error> {
        let either = |key, alias| Ok::<_, gfxlens_asm::Error>(value(key)?.or(value(alias)?));
        let default_wave32 = gpu.default_wave_size() == WaveSize::Wave32;
        let encoded = Encoded {
            setup: Setup::from_v2_directives(value)?,
            vgpr_blocks: either("granulated_workitem_vgpr_count", "compute_pgm_rsrc1_vgprs")?
                .unwrap_or(0),
            sgpr_blocks: either("granulated_wavefront_sgpr_count", "compute_pgm_rsrc1_sgprs")?
                .unwrap_or(0),
            accum_blocks: 0,
            wave32: value("enable_wavefront_size32")?.map_or(default_wave32, |on| on != 0),
            wgp_mode: either("enable_wgp_mode", "compute_pgm_rsrc1_wgp_mode")?
                .map_or(gpu.has_wgp_mode(), |on| on != 0),
            threadgroup_split: false,
            lds_bytes: value("workgroup_group_segment_byte_size")?.unwrap_or(0),
            scratch_bytes: value("workitem_private_segment_byte_size")?.unwrap_or(0),
        };
        Ok(Self { accum_offset: None, ..encoded.decode(gpu) })
    }
}

//! A kernel descriptor as the `.amdhsa_` directives that assemble to its bytes.
//!
//! Offsets and bits are those of LLVM's `AMDHSAKernelDescriptor.h`. Which GPU takes which directive
//! was asked of LLVM 24's assembler.

use gfxlens_target::{AgprFile, Gpu, WaveSize};

use super::descriptor::{ACCUM_OFFSET_GRANULE, SGPR_ENCODING_GRANULE};
use super::setup::USER_SGPRS;

/// The descriptor as 32-bit words.
pub type DescriptorWords = [u32; 16];

/// The words that hold the distance to the code, which the assembler works out.
pub const ENTRY_OFFSET_WORDS: std::ops::Range<usize> = 4..6;
const KERNARG_SIZE: usize = 2;
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

/// The highest `.amdhsa_next_free_sgpr` up to gfx9, and from gfx10 on.
const MAX_NEXT_FREE_SGPR: [u32; 2] = [102, 106];

/// A block of directives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directives {
    /// Each name without its `.amdhsa_`, and its value.
    pub values: Vec<(&'static str, u32)>,
    /// Whether it has a count of SGPRs on a GPU that ignores it. Compilers used to write one; the
    /// assembler writes 0.
    pub drops_sgpr_count: bool,
}

/// The bits of a descriptor that no directive has stated yet.
struct Remainder {
    words: DescriptorWords,
    values: Vec<(&'static str, u32)>,
}

impl Remainder {
    fn take(&mut self, word: usize, low_bit: u32, bits: u32) -> u32 {
        let mask = u32::MAX >> (32 - bits) << low_bit;
        let value = (self.words[word] & mask) >> low_bit;
        self.words[word] &= !mask;
        value
    }

    /// States a field if the GPU has it.
    fn state(
        &mut self,
        has: bool,
        name: &'static str,
        word: usize,
        low_bit: u32,
        bits: u32,
    ) -> u32 {
        if !has {
            return 0;
        }
        let value = self.take(word, low_bit, bits);
        self.values.push((name, value));
        value
    }
}

impl Directives {
    /// `None` if no directives give these `words`: a reserved bit is set, or the assembler would
    /// refuse a value. `sgprs` is the metadata's count, for GPUs whose descriptor has none.
    pub fn of(words: &DescriptorWords, gpu: &Gpu, sgprs: Option<u32>) -> Option<Self> {
        let mut rest = Remainder { words: *words, values: Vec::new() };
        rest.words[ENTRY_OFFSET_WORDS].fill(0);
        rest.state(true, "group_segment_fixed_size", 0, 0, 32);
        rest.state(true, "private_segment_fixed_size", 1, 0, 32);
        rest.state(true, "kernarg_size", KERNARG_SIZE, 0, 32);
        launch_registers(&mut rest, words, gpu)?;
        let drops_sgpr_count = allocation(&mut rest, gpu, sgprs)?;
        modes(&mut rest, gpu);
        (rest.words == [0; 16]).then_some(Self { values: rest.values, drops_sgpr_count })
    }
}

fn is_gfx1250_or_later(gpu: &Gpu) -> bool {
    gpu.isa_version() >= (12, 5, 0)
}

/// What the launch puts into SGPRs and VGPRs.
fn launch_registers(rest: &mut Remainder, words: &DescriptorWords, gpu: &Gpu) -> Option<()> {
    let (major, minor, _) = gpu.isa_version();
    // LLVM's `FeatureArchitectedFlatScratch` and `FeatureKernargPreload`.
    let sets_up_scratch = major >= 11 || (major == 9 && minor >= 4);
    let preloads = gpu.agpr_file() == AgprFile::Unified || (major, minor) == (12, 5);

    let count_bits = if is_gfx1250_or_later(gpu) { 6 } else { 5 };
    let count = rest.state(true, "user_sgpr_count", RSRC2, 1, count_bits);
    let enables = [
        (!sets_up_scratch, "user_sgpr_private_segment_buffer"),
        (true, "user_sgpr_dispatch_ptr"),
        (true, "user_sgpr_queue_ptr"),
        (true, "user_sgpr_kernarg_segment_ptr"),
        (true, "user_sgpr_dispatch_id"),
        (!sets_up_scratch, "user_sgpr_flat_scratch_init"),
        (true, "user_sgpr_private_segment_size"),
    ];
    let mut implied = 0;
    for (((has, name), (_, sgprs)), bit) in enables.into_iter().zip(USER_SGPRS).zip(0..) {
        implied += u32::from(sgprs) * rest.state(has, name, PROPERTIES, bit, 1);
    }
    let length = rest.state(preloads, "user_sgpr_kernarg_preload_length", PROPERTIES, 16, 7);
    let offset = rest.state(preloads, "user_sgpr_kernarg_preload_offset", PROPERTIES, 23, 9);
    let kernarg_bytes = words[KERNARG_SIZE];
    let preloads_too_much =
        length > 0 && kernarg_bytes > 0 && 4 * (length + offset) > kernarg_bytes;

    rest.state(sets_up_scratch, "enable_private_segment", RSRC2, 0, 1);
    rest.state(!sets_up_scratch, "system_sgpr_private_segment_wavefront_offset", RSRC2, 0, 1);
    rest.state(true, "system_sgpr_workgroup_id_x", RSRC2, 7, 1);
    rest.state(true, "system_sgpr_workgroup_id_y", RSRC2, 8, 1);
    rest.state(true, "system_sgpr_workgroup_id_z", RSRC2, 9, 1);
    rest.state(true, "system_sgpr_workgroup_info", RSRC2, 10, 1);
    rest.state(true, "system_vgpr_workitem_id", RSRC2, 11, 2);
    rest.state(true, "uses_dynamic_stack", PROPERTIES, 11, 1);
    (implied + length <= count && !preloads_too_much).then_some(())
}

/// The wave size and the registers. Returns [`Directives::drops_sgpr_count`].
fn allocation(rest: &mut Remainder, gpu: &Gpu, stated_sgprs: Option<u32>) -> Option<bool> {
    let major = gpu.isa_version().0;
    let is_wave32 = rest.state(major >= 10, "wavefront_size32", PROPERTIES, 10, 1) == 1;
    let wave_size = if is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
    let vgprs = (rest.take(RSRC1, 0, 6) + 1) * gpu.vgpr_encoding_granule(wave_size)?;
    rest.values.push(("next_free_vgpr", vgprs));

    let sgpr_blocks = rest.take(RSRC1, 6, 4);
    let next_free_sgpr = if gpu.shares_sgprs() {
        // The assembler adds VCC, the XNACK mask and flat scratch unless it is told otherwise.
        let extra = gpu.extra_sgprs(true, true, true);
        let allocated = (sgpr_blocks + 1) * SGPR_ENCODING_GRANULE;
        let next_free = allocated.saturating_sub(extra).min(MAX_NEXT_FREE_SGPR[0]);
        let assembled = gpu.fixed_sgprs().unwrap_or(next_free + extra);
        (assembled.next_multiple_of(SGPR_ENCODING_GRANULE) == allocated).then_some(next_free)?
    } else {
        stated_sgprs.unwrap_or(u32::MAX).min(MAX_NEXT_FREE_SGPR[1])
    };
    rest.values.push(("next_free_sgpr", next_free_sgpr));

    if gpu.agpr_file() == AgprFile::Unified {
        let offset = (rest.take(RSRC3, 0, 6) + 1) * ACCUM_OFFSET_GRANULE;
        rest.values.push(("accum_offset", (offset <= vgprs).then_some(offset)?));
    }
    rest.state(matches!(major, 10 | 11) && !is_wave32, "shared_vgpr_count", RSRC3, 0, 4);
    rest.state(is_gfx1250_or_later(gpu), "named_barrier_count", RSRC3, 14, 3);
    Some(!gpu.shares_sgprs() && sgpr_blocks > 0)
}

fn modes(rest: &mut Remainder, gpu: &Gpu) {
    let major = gpu.isa_version().0;
    let has_ieee_mode = gpu.isa_version() < (11, 7, 0);
    rest.state(true, "float_round_mode_32", RSRC1, 12, 2);
    rest.state(true, "float_round_mode_16_64", RSRC1, 14, 2);
    rest.state(true, "float_denorm_mode_32", RSRC1, 16, 2);
    rest.state(true, "float_denorm_mode_16_64", RSRC1, 18, 2);
    rest.state(has_ieee_mode, "dx10_clamp", RSRC1, 21, 1);
    rest.state(has_ieee_mode, "ieee_mode", RSRC1, 23, 1);
    rest.state(major >= 9, "fp16_overflow", RSRC1, 26, 1);
    rest.state(gpu.agpr_file() == AgprFile::Unified, "tg_split", RSRC3, 16, 1);
    rest.state(gpu.has_wgp_mode(), "workgroup_processor_mode", RSRC1, 29, 1);
    rest.state(major >= 10, "memory_ordered", RSRC1, 30, 1);
    rest.state(major >= 10, "forward_progress", RSRC1, 31, 1);
    rest.state(major >= 11, "inst_pref_size", RSRC3, 4, if major == 11 { 6 } else { 8 });
    rest.state(major >= 12, "round_robin_scheduling", RSRC1, 21, 1);
    let exceptions = [
        "exception_fp_ieee_invalid_op",
        "exception_fp_denorm_src",
        "exception_fp_ieee_div_zero",
        "exception_fp_ieee_overflow",
        "exception_fp_ieee_underflow",
        "exception_fp_ieee_inexact",
        "exception_int_div_zero",
    ];
    for (name, bit) in exceptions.into_iter().zip(24..) {
        rest.state(true, name, RSRC2, bit, 1);
    }
}

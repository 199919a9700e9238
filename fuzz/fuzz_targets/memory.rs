//! The evaluator of `memory`, on instructions inside a kernel of two waves. Seed it with the bodies of the
//! listings in tests/data/memory.
#![no_main]

use gfxlens::Input;
use gfxlens::memory::{MemoryOptions, collect};

const GPUS: [&str; 6] = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1250"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((first, body)) = text.split_once('\n').filter(|_| !gfxlens_fuzz::may_include(text))
    else {
        return;
    };
    let gpu = GPUS[first.len() % GPUS.len()];
    let accum_offset = if gpu.starts_with("gfx9") { ".amdhsa_accum_offset 64" } else { "" };
    let listing = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.text\n.type k,@function\nk:\n{body}\ns_endpgm\n.rodata\n\
         .amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 64\n{accum_offset}\n\
         .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 4096\n.end_amdhsa_kernel\n"
    );
    let mut options = MemoryOptions::default();
    options.check.scan.read.jobs = std::num::NonZeroUsize::new(1);
    (options.check.scan.workgroup_size, options.with_lanes) = (Some(70), true);
    for kernel in collect(&[Input::bytes("input.s", listing)], &options).kernels {
        assert!(kernel.lds_instructions_resolved <= kernel.lds_instructions);
    }
});

//! The text reader, control flow and the analyses. Seed it with runs of lines from the listings of
//! tests/data/corpus.zip. The length chooses the GPU.
#![no_main]

const GPUS: [&str; 6] = ["gfx803", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1250"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    gfxlens_fuzz::check_analyses(text.as_bytes(), Some(GPUS[text.len() % GPUS.len()]));
});

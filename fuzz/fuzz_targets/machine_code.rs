//! The decoder, control flow, DWARF and liveness. Seed it with the code objects of
//! tests/data/corpus.zip and tests/data/formats.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gfxlens_fuzz::check_analyses(data, None));

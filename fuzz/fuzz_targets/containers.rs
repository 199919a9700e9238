//! Containers, ELF, descriptors and MessagePack. Seed it with tests/data/formats.
#![no_main]

use std::num::NonZeroUsize;

use gfxlens::{Input, ScanOptions};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut options = ScanOptions::default();
    options.read.jobs = NonZeroUsize::new(1);
    options.read.search_embedded = true;
    let Ok(summary) = gfxlens::scan(&[Input::bytes("input", data)], &options, |_| {
        Ok::<(), std::convert::Infallible>(())
    });
    assert!(summary.code_objects > 0 || !summary.notices.skipped.is_empty());
});

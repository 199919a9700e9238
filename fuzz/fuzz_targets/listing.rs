//! Statements, conditionals, expressions and metadata. Seed it with tests/data/reports.
#![no_main]

use std::num::NonZeroUsize;

use gfxlens::{Input, ScanOptions};
use gfxlens_asm::{Listing, Program};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let listing = Listing::parse(text);
    assert_eq!(listing.to_string(), text);

    let mut options = ScanOptions::default();
    options.read.jobs = NonZeroUsize::new(1);
    options.read.gpu = "gfx942".parse().ok();
    let _ = gfxlens::scan(&[Input::bytes("input", text)], &options, |_| Ok::<(), ()>(()));
    if let Ok(program) = Program::new(&listing, options.read.gpu.map(|id| id.gpu())) {
        for (index, statement) in program.statements() {
            let _ = program.evaluate(&statement.arguments, index);
        }
    }
});

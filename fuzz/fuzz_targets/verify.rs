//! The verifier, on the two halves of a text around `---`. Seed it with the pairs of tests/data/rewriting.
#![no_main]

use gfxlens::{Input, Soundness, VerifyOptions};

const GPUS: [&str; 4] = ["gfx942", "gfx1030", "gfx1201", "gfx1250"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((before, after)) = text.split_once("---").filter(|_| !gfxlens_fuzz::may_include(text))
    else {
        return;
    };
    let mut options = VerifyOptions::default();
    options.read.jobs = std::num::NonZeroUsize::new(1);
    if !before.contains("amdgcn_target") {
        options.read.gpu = GPUS[text.len() % GPUS.len()].parse().ok();
    }
    let [before, after] = [before, after].map(|text| Input::bytes("input.s", text));
    gfxlens::verify(&before, &after, &options);
    assert_ne!(gfxlens::verify(&before, &before, &options).verdict, Soundness::Unsound);
});

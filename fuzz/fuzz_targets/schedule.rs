//! The scheduler, whose result must verify. Seed it with the loops of tests/data/rewriting. The length chooses
//! the options.
#![no_main]

use gfxlens::schedule::RewriteErrorKind;
use gfxlens::{Input, ScheduleOptions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if gfxlens_fuzz::may_include(text) {
        return;
    }
    let mut options = ScheduleOptions::default();
    options.read.jobs = std::num::NonZeroUsize::new(1);
    options.read.gpu = "gfx1250".parse().ok();
    (options.effort_steps, options.min_gain_percent) = (100, 0.0);
    [options.rename, options.cross_barriers] = [1, 2].map(|bit| text.len() & bit != 0);
    if let Err(error) = gfxlens::schedule(&Input::bytes("input.s", text), &options) {
        assert_ne!(error.kind(), RewriteErrorKind::Unverified, "{error}");
    }
});

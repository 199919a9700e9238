//! What the targets for the two instruction readers share.

use std::convert::Infallible;
use std::num::NonZeroUsize;

use gfxlens::{Input, RegsOptions};

/// Runs `regs`, whose holders must add up to the peak.
pub fn check_regs(bytes: &[u8], gpu: Option<&str>) {
    let mut options = RegsOptions::default();
    options.annotate = true;
    options.scan.read.jobs = NonZeroUsize::new(1);
    options.scan.read.gpu = gpu.and_then(|name| name.parse().ok());
    let Ok(_) = gfxlens::regs(&[Input::bytes("input.s", bytes)], &options, |record| {
        let held: u32 = record.holders.iter().map(|holder| holder.vgprs).sum();
        assert_eq!(held, record.peak_live_vgprs.unwrap_or(0));
        Ok::<(), Infallible>(())
    });
}

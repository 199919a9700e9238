//! What the targets share.

use std::convert::Infallible;
use std::num::NonZeroUsize;

use gfxlens::{CheckOptions, Input, Profile, RegsOptions, TimelineOptions};

/// A command would open whatever file such a text names.
pub fn may_include(text: &str) -> bool {
    text.to_ascii_lowercase().contains("include")
}

/// Runs `regs`, `check` and `timeline`, whose parts must add up to their totals.
pub fn check_analyses(bytes: &[u8], gpu: Option<&str>) {
    let mut options = RegsOptions::default();
    options.annotate = true;
    options.scan.read.jobs = NonZeroUsize::new(1);
    options.scan.read.gpu = gpu.and_then(|name| name.parse().ok());
    let Ok(_) = gfxlens::regs(&[Input::bytes("input.s", bytes)], &options, |record| {
        let held: u32 = record.holders.iter().map(|holder| holder.vgprs).sum();
        assert_eq!(held, record.peak_live_vgprs.unwrap_or(0));
        Ok::<(), Infallible>(())
    });

    let (mut check, mut findings) = (CheckOptions::default(), 0);
    (check.scan, check.profile) = (options.scan.clone(), Profile::Strict);
    let Ok(summary) = gfxlens::check(&[Input::bytes("input.s", bytes)], &check, |_| {
        findings += 1;
        Ok::<(), Infallible>(())
    });
    assert_eq!(summary.error_count + summary.warning_count + summary.note_count, findings);

    let mut timeline = TimelineOptions::default();
    (timeline.scan, timeline.annotate) = (options.scan, true);
    for record in gfxlens::timeline(&[Input::bytes("input.s", bytes)], &timeline).loops {
        let stalled: u64 = record.stalls_by_line.iter().map(|line| line.stall_cycles).sum();
        assert_eq!(stalled, record.stall_cycles.unwrap_or(0));
        if let Some((cycles, bounds)) = record.cycles.zip(record.lower_bounds) {
            // A mean is rounded, and may be over fewer iterations than its pattern has.
            assert!(bounds.highest() <= cycles || record.iterations_averaged > Some(1));
        }
    }
}

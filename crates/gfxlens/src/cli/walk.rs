//! What surrounds every walk over kernels: progress, notices, and the reason for an empty result.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::ProgressBar;

use super::arguments::KernelArguments;
use super::console::{Console, Status};
use super::text::plural;
use crate::notice::{Completeness, Omission};
use crate::{KernelRecord, ScanSummary};

/// Counts the kernels, and those on which an option could not have its effect. It may be shared by the
/// reading threads.
pub(super) struct Tally<'a> {
    arguments: &'a KernelArguments,
    progress: ProgressBar,
    kept_size: AtomicUsize,
    kept_lds: AtomicUsize,
}

impl Tally<'_> {
    pub fn count(&self, record: &KernelRecord) {
        if !self.progress.is_hidden() {
            self.progress.inc(1);
        }
        // With a trace, the options are meant for what it leaves open.
        let is_traced = record.measured_workgroup_size.is_some();
        if !is_traced
            && self
                .arguments
                .launch
                .shape
                .workgroup_size()
                .is_some_and(|size| size != record.workgroup_size)
        {
            self.kept_size.fetch_add(1, Ordering::Relaxed);
        }
        if record.measured_dynamic_lds_bytes.is_none()
            && self
                .arguments
                .launch
                .shape
                .dynamic_lds
                .is_some_and(|bytes| Some(bytes) != record.dynamic_lds_bytes)
        {
            self.kept_lds.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn warn(self, console: &mut Console<'_>) {
        let remarks = [
            ("--workgroup-size", self.kept_size, "with a fixed size or a lower maximum"),
            ("--dynamic-lds", self.kept_lds, "for which Triton's JSON states it"),
        ];
        for (option, count, reason) in remarks {
            let count = count.into_inner();
            if count > 0 {
                console.warning(format!(
                    "{option} was not applied to {} {reason}",
                    plural(count, "kernel")
                ));
            }
        }
    }
}

impl KernelArguments {
    /// `streams` says whether `read` prints results as it goes.
    pub fn walk(
        &self,
        console: &mut Console<'_>,
        streams: bool,
        read: impl FnOnce(&mut Console<'_>, &Tally<'_>, &mut ScanSummary) -> io::Result<()>,
    ) -> io::Result<ScanSummary> {
        let progress = console.progress(streams);
        let tally = Tally { arguments: self, progress, kept_size: 0.into(), kept_lds: 0.into() };
        let mut summary = ScanSummary::default();
        let outcome = read(console, &tally, &mut summary);
        tally.progress.finish_and_clear();
        // Damage that was met is reported even if the reader of the output has left.
        console.notices(&summary.notices);
        outcome?;
        tally.warn(console);
        self.complain(&summary, console);
        Ok(summary)
    }

    /// Words the omissions that no notice shows, with the flags that caused them.
    fn complain(&self, summary: &ScanSummary, console: &mut Console<'_>) {
        for omission in summary.omissions() {
            console.raise(Status::CannotTell);
            match (omission, self.read.gpu) {
                (Omission::NoMatch(kernels), _) => console.error(format!(
                    "no name matches '{}' among {}",
                    self.kernel.join("' or '"),
                    plural(kernels, "kernel")
                )),
                (Omission::NothingLoads(targets), Some(device)) => console.error(format!(
                    "nothing here loads on {device}; there is code for {}",
                    targets.join(", ")
                )),
                (Omission::NoKernel(_), _) => console.no_kernels(&summary.notices),
                _ => {}
            }
        }
    }
}

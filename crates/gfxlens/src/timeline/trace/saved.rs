//! What the code objects that rocprofv3 saved add to a trace: the GPU, and each kernel's resources.

use gfxlens_target::{MAX_WORKGROUP_SIZE, TargetId};
use gfxlens_trace::{Code, Launch, Source};

use super::program::Part;
use crate::notice::Notice;
use crate::read::{Input, ReadOptions};
use crate::scan::{self, DEFAULT_WORKGROUP_SIZE, KernelRecord, ScanOptions, SizeSource};

#[derive(Default)]
pub(super) struct Saved {
    pub target: Option<TargetId>,
    /// Those that the trace names.
    pub kernels: Vec<KernelRecord>,
    /// Why one could not be read.
    pub notices: Vec<Notice>,
}

impl Saved {
    /// Each process numbers its code objects anew, so a file counts only if it has the traced kernel.
    pub fn find(source: &Source, code: &Code, options: &ScanOptions) -> Self {
        let mut saved = Self::default();
        let read = ReadOptions { gpu: None, ..options.read.clone() };
        let options = ScanOptions { read, kernels: Vec::new(), ..options.clone() };
        let mut done = Vec::new();
        for (number, path) in gfxlens_trace::code_objects_near(source) {
            let functions = code.functions.iter();
            let own: Vec<_> =
                functions.filter(|(rows, _)| code.rows[rows.start].code_object == number).collect();
            if own.is_empty() || done.contains(&number) {
                continue;
            }
            let report = scan::collect(&[Input::path(path)], &options);
            let skipped = report.summary.notices.skipped.into_iter();
            saved.notices.extend(skipped.filter(|notice| notice.kind.is_failure()));
            let target = report.kernels.first().map(|kernel| kernel.target.clone());
            let mut kernels = report.kernels;
            kernels
                .retain(|kernel| own.iter().any(|(_, name)| name.as_ref() == Some(&kernel.name)));
            if !kernels.is_empty() || own.iter().all(|(_, name)| name.is_none()) {
                let target = target.and_then(|target| TargetId::from_user_input(&target).ok());
                saved.target = saved.target.or(target);
                saved.kernels.extend(kernels);
                done.push(number);
            }
        }
        saved
    }

    /// The record of `part`, with the workgroup size that is given or else traced.
    pub fn launched(&self, part: &Part<'_>, launch: Launch, options: &ScanOptions) -> KernelRecord {
        let known = self.kernels.iter().find(|kernel| Some(&*kernel.name) == part.name);
        let mut kernel = known.cloned().unwrap_or_else(|| KernelRecord {
            workgroup_size: DEFAULT_WORKGROUP_SIZE,
            ..KernelRecord::default()
        });
        let traced =
            launch.waves_per_workgroup.map(|waves| waves.saturating_mul(part.wave_size.lanes()));
        kernel.offer_size(traced.filter(|&size| size <= MAX_WORKGROUP_SIZE), SizeSource::Measured);
        kernel.offer_size(options.workgroup_size, SizeSource::Given);
        kernel.reassess();
        kernel
    }
}

//! `scan`: the resources, occupancy, limiter and next step of every kernel.

mod assess;
mod columns;
mod record;

use std::collections::BTreeSet;
use std::sync::Arc;

use gfxlens_object::{Code, Kernel, Module, Problem, TritonLaunch};
use gfxlens_target::{Gpu, Unit, WaveSizeError};
use serde::Serialize;

use crate::name::{self, Demangler};
use crate::notice::{Notice, NoticeKind, Notices};
use crate::read::{Input, ReadOptions};
pub(crate) use columns::Cell;
pub(crate) use record::DEFAULT_WORKGROUP_SIZE;
pub use record::{KernelRecord, SizeSource};

/// What to scan for, and the launch to assume.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScanOptions {
    /// How to read the inputs.
    pub read: ReadOptions,
    /// Only kernels whose mangled or demangled name contains one of these patterns, or whose
    /// short ID is one. `*` stands for any text, `^` and `$` for the ends.
    pub kernels: Vec<String>,
    /// The workgroup size, for kernels that do not fix theirs. A kernel's maximum caps it.
    pub workgroup_size: Option<u32>,
    /// The dynamic LDS per workgroup, for kernels whose files do not state it.
    pub dynamic_lds_bytes: Option<u32>,
    /// Whether to fill in [`KernelRecord::demangled`].
    pub demangle: bool,
}

/// What a scan met besides its records.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ScanSummary {
    /// The code objects and listings that were read.
    pub code_objects: usize,
    /// Their kernels, whether or not a pattern selected them.
    pub kernels_read: usize,
    /// The kernels that were handed to the sink.
    pub kernels_selected: usize,
    /// The targets that were passed over because they would not load on the GPU asked for.
    pub other_targets: BTreeSet<Arc<str>>,
    /// What was not analysed, and warnings.
    #[serde(flatten)]
    pub notices: Notices,
}

/// Hands each kernel of `inputs` to `sink` as soon as it is read, in an order that depends on the
/// inputs alone. What cannot be read is named in the summary, and the rest is still scanned.
///
/// # Errors
/// The first error of `sink`, which ends the scan.
pub fn scan<E>(
    inputs: &[Input],
    options: &ScanOptions,
    mut sink: impl FnMut(KernelRecord) -> Result<(), E>,
) -> Result<ScanSummary, E> {
    let mut summary = ScanSummary::default();
    scan_batches(inputs, options, &mut summary, Vec::push, |batch| {
        batch.into_iter().try_for_each(&mut sink)
    })?;
    Ok(summary)
}

/// Like [`scan`], but the thread that read a code object also does `add` for each of its kernels,
/// while they are in its cache, and `sink` gets the outcome. `summary` survives an error of `sink`.
pub(crate) fn scan_batches<Batch: Default + Send, E>(
    inputs: &[Input],
    options: &ScanOptions,
    summary: &mut ScanSummary,
    add: impl Fn(&mut Batch, KernelRecord) + Sync,
    mut sink: impl FnMut(Batch) -> Result<(), E>,
) -> Result<(), E> {
    let demangler = Demangler::default();
    let visit = |code| scan_code(&code, options, &demangler, &add);
    options.read.walk(inputs, visit, |scanned| {
        match scanned {
            Err(problem) => summary.notices.push(Notice::of(problem)),
            Ok(Scanned::OtherTarget(target)) => drop(summary.other_targets.insert(target)),
            Ok(Scanned::Read { kernels, selected, batch, notices }) => {
                summary.code_objects += 1;
                summary.kernels_read += kernels;
                summary.kernels_selected += selected;
                notices.into_iter().for_each(|notice| summary.notices.push(notice));
                sink(batch)?;
            }
        }
        Ok(())
    })
}

enum Scanned<Batch> {
    OtherTarget(Arc<str>),
    Read { kernels: usize, selected: usize, batch: Batch, notices: Vec<Notice> },
}

fn scan_code<Batch: Default>(
    code: &Code,
    options: &ScanOptions,
    demangler: &Demangler,
    add: impl Fn(&mut Batch, KernelRecord),
) -> Result<Scanned<Batch>, Problem> {
    let device = options.read.gpu.as_ref();
    let Module { target, version, kernels, warnings } = code.read(device)?;
    let target_name: Arc<str> = target.to_string().into();
    if !target.is_selected_by(device) {
        return Ok(Scanned::OtherTarget(target_name));
    }
    // Generic code gets the figures of the GPU that it runs on.
    let gpu = target.gpu().map(|gpu| device.map_or(gpu, |device| device.gpu()).weakest_member());

    let mut notices: Vec<_> =
        warnings.into_iter().map(|fault| Notice::of(fault.at(&code.place))).collect();
    let mut notice = |kind, kernel: &Kernel, reason: String| {
        notices.push(Notice::new(&code.place, kind, format!("kernel {}: {reason}", kernel.name)));
    };
    let kernel_count = kernels.len();
    let (mut batch, mut selected) = (Batch::default(), 0);
    for kernel in kernels {
        let describes =
            |launch: &&TritonLaunch| launch.name.as_ref().is_none_or(|name| *name == kernel.name);
        let triton = code.triton.as_ref().filter(describes);
        let hash = triton.and_then(|launch| launch.hash.as_deref());
        if !name::is_selected(&options.kernels, &kernel.name, hash, demangler) {
            continue;
        }
        if code.triton.is_some() && triton.is_none() {
            notice(
                NoticeKind::Mismatch,
                &kernel,
                "the JSON beside it describes another kernel".into(),
            );
        }
        kernel
            .mismatches()
            .for_each(|mismatch| notice(NoticeKind::Mismatch, &kernel, mismatch.to_string()));
        let unit = unit_for(gpu, &kernel).unwrap_or_else(|error| {
            notice(NoticeKind::WaveSize, &kernel, error.to_string());
            None
        });

        let mut record = KernelRecord::new(&code.place, &target_name, version, kernel, triton);
        record.demangled = options.demangle.then(|| demangler.demangle(&record.name));
        record.assume_launch(options.workgroup_size, options.dynamic_lds_bytes);
        if let Some(unit) = unit {
            record.assess(unit);
        }
        add(&mut batch, record);
        selected += 1;
    }
    Ok(Scanned::Read { kernels: kernel_count, selected, batch, notices })
}

fn unit_for(gpu: Option<&'static Gpu>, kernel: &Kernel) -> Result<Option<Unit>, WaveSizeError> {
    let unit = |(gpu, descriptor): (_, gfxlens_object::Descriptor)| {
        Unit::new(gpu)
            .with_cu_mode(descriptor.cu_mode == Some(true))
            .with_wave_size(descriptor.wave_size)
    };
    gpu.zip(kernel.descriptor).map(unit).transpose()
}

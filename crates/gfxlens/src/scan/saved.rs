//! Opens a saved `scan --format json`.
//!
//! It is a stored format. Only what the files stated is read, and the rest is computed again, so that a
//! correction of the model shows as no change.

use std::sync::Arc;

use foldhash::HashSet;
use gfxlens_target::TargetId;
use serde::Deserialize;

pub(crate) use super::record::SavedKernel;
use super::{DEFAULT_WORKGROUP_SIZE, KernelRecord, ScanOptions, SizeSource};
use crate::launch::Matches;
use crate::name::{self, Demangler};
use crate::notice::{Notice, NoticeKind};
use crate::words::variants::describes;

/// That of all JSON output, and so the newest that this release reads. It changes only when a reader of
/// the old output could misread the new.
pub(crate) const SCHEMA: u32 = 1;

pub(crate) struct Saved<T> {
    /// Those that the options select.
    pub kernels: Vec<KernelRecord>,
    /// What else was stored with each.
    pub extras: Vec<T>,
    pub has_code: bool,
    pub omissions: Omissions,
    /// What the scan could not read.
    pub first_failure: Option<String>,
    pub warnings: Vec<Notice>,
}

/// What the options of a scan left out.
#[derive(Default)]
pub(crate) struct Omissions {
    pub has_filter: bool,
    pub targets: Vec<String>,
}

#[derive(Deserialize)]
struct Version {
    schema: u32,
}

#[derive(Deserialize)]
struct Document<'a> {
    schema: u32,
    #[serde(borrow)]
    kernels: Vec<SavedKernel<'a>>,
    #[serde(flatten)]
    counts: Counts,
}

/// What a scan met besides its kernels.
#[derive(Deserialize)]
pub(crate) struct Counts {
    #[serde(default)]
    code_objects: usize,
    #[serde(default)]
    kernels_read: usize,
    #[serde(default)]
    other_targets: Vec<String>,
    #[serde(default)]
    skipped: Vec<Skipped>,
}

#[derive(Deserialize)]
struct Skipped {
    file: String,
    kind: NoticeKind,
    reason: String,
}

/// Defines a kernel as it is read back, given the fields of the record that are marked as saved. Those
/// are optional, so that a scan which was saved before one existed still opens.
macro_rules! saved_kernel {
    ($(saved $field:ident: $type:ty,)*) => {
        #[derive(serde::Deserialize)]
        pub(crate) struct SavedKernel<'a> {
            #[serde(borrow)]
            pub file: std::borrow::Cow<'a, str>,
            pub member: Option<Arc<str>>,
            #[serde(default)]
            pub bundle: u32,
            #[serde(borrow)]
            pub target: std::borrow::Cow<'a, str>,
            pub name: String,
            pub workgroup_size: u32,
            #[serde(borrow)]
            pub workgroup_size_source: std::borrow::Cow<'a, str>,
            #[serde(default)]
            pub stub: bool,
            $(#[serde(default)] pub $field: $type,)*
        }

        impl SavedKernel<'_> {
            pub fn into_record(self, mut share: impl FnMut(&str) -> Arc<str>) -> KernelRecord {
                let (workgroup_size, workgroup_size_source) = self.own_size();
                KernelRecord {
                    file: share(&self.file),
                    member: self.member,
                    bundle: self.bundle,
                    target: share(&self.target),
                    name: self.name,
                    workgroup_size,
                    workgroup_size_source,
                    stub: self.stub,
                    $($field: self.$field,)*
                    ..KernelRecord::default()
                }
            }
        }
    };
}
pub(super) use saved_kernel;

impl SavedKernel<'_> {
    /// What the files said, without the options of that scan.
    pub(super) fn own_size(&self) -> (u32, SizeSource) {
        match (&*self.workgroup_size_source, self.max_workgroup_size.filter(|&size| size > 0)) {
            ("required", _) => (self.workgroup_size, SizeSource::Required),
            ("triton", _) => (self.workgroup_size, SizeSource::Triton),
            (_, Some(size)) => (size, SizeSource::Maximum),
            (_, None) => (DEFAULT_WORKGROUP_SIZE, SizeSource::Default),
        }
    }
}

/// # Errors
/// With the cause, if `text` is no saved scan that this release reads.
pub(crate) fn open<T: Default>(text: &str, options: &ScanOptions) -> Result<Saved<T>, String> {
    let too_new = |schema| format!("its schema is {schema}; it needs a later release of gfxlens");
    let document: Document<'_> =
        serde_json::from_str(text).map_err(|error| match serde_json::from_str(text) {
            Ok(Version { schema }) if schema > SCHEMA => too_new(schema),
            _ => format!("it is no whole output of `gfxlens scan --format json`: {error}"),
        })?;
    if document.schema > SCHEMA {
        return Err(too_new(document.schema));
    }
    let kernels = document.kernels.into_iter().map(|kernel| (kernel, T::default())).collect();
    Ok(restore(kernels, document.counts, options))
}

/// The records of those `kernels` that the options select.
pub(crate) fn restore<T>(
    kernels: Vec<(SavedKernel<'_>, T)>,
    counts: Counts,
    options: &ScanOptions,
) -> Saved<T> {
    let has_code = counts.code_objects > 0 || !kernels.is_empty();
    let (mut texts, demangler) = (HashSet::<Arc<str>>::default(), Demangler::default());
    let mut share = |text: &str| {
        texts.get(text).cloned().unwrap_or_else(|| {
            let text: Arc<str> = text.into();
            texts.insert(text.clone());
            text
        })
    };
    let restore = |(kernel, extra): (SavedKernel<'_>, T)| {
        let (target, device) = (kernel.target.parse::<TargetId>().ok(), options.read.gpu);
        let loads = |device| target.is_some_and(|target| target.compatibility(&device).may_load());
        if !device.is_none_or(loads) {
            return None;
        }
        let mut record = kernel.into_record(&mut share);
        let is_tritons = record.triton_hash.is_some() || record.num_warps.is_some();
        record.dynamic_lds_bytes = record.dynamic_lds_bytes.filter(|_| is_tritons);
        record.modelled_gpu = target.map(|target| device.unwrap_or(target).gpu().weakest_member());
        Some((record, extra))
    };
    let failure = counts.skipped.into_iter().find(|each| each.kind.is_failure());
    // With a pattern of its own, the caller is taken to repeat the selection.
    let has_filter = kernels.len() < counts.kernels_read && options.kernels.is_empty();
    let (kernels, extras): (Vec<_>, Vec<_>) = kernels.into_iter().filter_map(restore).unzip();
    // The launches that were saved hold, unless a trace is given.
    let matches = options.launches.as_ref().map(|trace| Matches::in_records(trace, &kernels));
    let is_selected = |(kernel, _): &(KernelRecord, T)| {
        name::is_selected(&options.kernels, &kernel.name, kernel.triton_hash.as_deref(), &demangler)
            || options.kernels.iter().any(|pattern| describes(pattern, kernel))
    };
    let (mut kernels, extras): (Vec<_>, Vec<_>) =
        kernels.into_iter().zip(extras).filter(is_selected).unzip();
    for record in &mut kernels {
        record.demangled = options.demangle.then(|| demangler.demangle(&record.name));
        if let Some(matches) = &matches {
            matches.fill(record);
        }
        record.assume_launch(options);
        record.reassess();
    }
    Saved {
        extras,
        warnings: matches.map(|matches| matches.warnings).unwrap_or_default(),
        omissions: Omissions { has_filter, targets: counts.other_targets },
        kernels,
        has_code,
        first_failure: failure.map(|each| format!("{}: {}", each.file, each.reason)),
    }
}

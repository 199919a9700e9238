//! From the kernels of one code object or listing to their records.

use std::sync::Arc;

use gfxlens_object::{
    Argument, ArgumentLists, Code, CodeTarget, Descriptor, Kernel, Module, TritonLaunch,
};
use gfxlens_target::{Gpu, TargetId, Unit, WaveSizeError};

use super::{KernelRecord, ScanOptions};
use crate::launch::Matches;
use crate::name::{self, Demangler};
use crate::notice::{Notice, NoticeKind};
use crate::words::{needs, variants};

pub(crate) struct ModuleScan<'a> {
    pub code: &'a Code,
    /// What it was built for, which may be a generic target.
    pub built_for: Option<&'static Gpu>,
    /// The chip whose figures apply.
    pub runs_on: Option<&'static Gpu>,
    /// The target that it was built for, with its features.
    pub target_id: Option<TargetId>,
    /// The target as records name it.
    pub target: Arc<str>,
    pub version: Option<u32>,
    /// The largest that a listing states for its callable functions.
    pub stack_frame: Option<gfxlens_object::StackFrame>,
    pub notices: Vec<Notice>,
    /// How many threads may work on its functions.
    pub threads: usize,
    pub(super) kernels_read: usize,
    pub(super) kernels_selected: usize,
    options: &'a ScanOptions,
    demangler: &'a Demangler,
    matches: Option<&'a Matches>,
    arguments: std::sync::OnceLock<Result<ArgumentLists, gfxlens_object::Fault>>,
}

impl<'a> ModuleScan<'a> {
    /// The arguments of `kernel`, if it has metadata. Those of the whole module are read on first use.
    pub fn arguments(
        &self,
        kernel: &Kernel,
        reader: Option<&gfxlens_isa::Reader<'_>>,
    ) -> Result<Option<&[Argument]>, &gfxlens_object::Fault> {
        let read = || crate::functions::argument_lists(&self.code.body, reader);
        Ok(self.arguments.get_or_init(read).as_ref()?.get(kernel.function()).map(Vec::as_slice))
    }

    /// The dimensions of the workgroup, if its size comes from the options or from a kernel trace.
    pub fn launched_shape(&self, record: &KernelRecord) -> Option<[u32; 3]> {
        let size = record.workgroup_size;
        let has_size = |shape: &[u32; 3]| {
            shape.iter().fold(1, |all: u32, &each| all.saturating_mul(each)) == size
        };
        match record.workgroup_size_source {
            super::SizeSource::Given => {
                Some(self.options.workgroup_shape.filter(has_size).unwrap_or([size, 1, 1]))
            }
            super::SizeSource::Measured => self.matches?.workgroup_shape(record),
            _ => None,
        }
    }

    pub(super) fn new(
        code: &'a Code,
        module: Module,
        options: &'a ScanOptions,
        demangler: &'a Demangler,
        matches: Option<&'a Matches>,
        threads: usize,
    ) -> Self {
        let built_for = module.target.gpu();
        Self {
            code,
            built_for,
            target_id: match module.target {
                CodeTarget::Known(id) => Some(id),
                CodeTarget::Unknown(_) => None,
            },
            notices: module
                .warnings
                .into_iter()
                .map(|fault| Notice::of(fault.at(&code.place)))
                .collect(),
            threads,
            arguments: Default::default(),
            kernels_read: 0,
            kernels_selected: 0,
            options,
            demangler,
            matches,
            target: module.target.to_string().into(),
            version: module.version,
            stack_frame: module.stack_frame,
            // Generic code gets the figures of the GPU that it runs on.
            runs_on: built_for
                .map(|gpu| options.read.gpu.map_or(gpu, |device| device.gpu()).weakest_member()),
        }
    }

    /// The records of those `kernels` that are selected.
    pub fn records(&mut self, kernels: Vec<Kernel>) -> impl Iterator<Item = KernelRecord> {
        kernels.into_iter().filter_map(|kernel| self.record(kernel))
    }

    /// `None` if the kernel is not selected.
    pub fn record(&mut self, kernel: Kernel) -> Option<KernelRecord> {
        self.record_with(kernel, true)
    }

    /// `warns` says whether what is wrong with the descriptor gives notices.
    pub fn record_with(&mut self, kernel: Kernel, warns: bool) -> Option<KernelRecord> {
        let (code, options) = (self.code, self.options);
        self.kernels_read += 1;
        if !options.only.is_empty()
            && !options.only.contains(&(self.target.clone(), kernel.name.clone()))
        {
            return None;
        }
        let describes =
            |launch: &&TritonLaunch| launch.name.as_ref().is_none_or(|name| *name == kernel.name);
        let triton = code.triton.as_deref().filter(describes);
        let hash = triton.and_then(|launch| launch.hash.as_deref());
        let is_described = || {
            let record = KernelRecord::new(&code.place, &self.target, None, kernel.clone(), triton);
            options.kernels.iter().any(|pattern| variants::describes(pattern, &record))
        };
        if !(name::is_selected(&options.kernels, &kernel.name, hash, self.demangler)
            || triton.is_some() && is_described())
        {
            return None;
        }
        self.kernels_selected += 1;
        if code.triton.is_some() && triton.is_none() {
            self.notice(
                NoticeKind::Mismatch,
                &kernel.name,
                "the JSON beside it describes another kernel",
            );
        }
        kernel
            .mismatches()
            .filter(|_| warns)
            .for_each(|mismatch| self.notice(NoticeKind::Mismatch, &kernel.name, mismatch));
        let frame = self
            .stack_frame
            .as_ref()
            .filter(|_| warns && kernel.metadata.dynamic_stack == Some(true));
        if let Some(reason) = frame
            .and_then(|frame| needs::small_stack(frame, kernel.metadata.scratch_bytes.unwrap_or(0)))
        {
            self.notice(NoticeKind::SmallStack, &kernel.name, reason);
        }
        let unit =
            self.runs_on.zip(kernel.descriptor).map(unit_for).transpose().unwrap_or_else(|error| {
                if warns {
                    self.notice(NoticeKind::WaveSize, &kernel.name, error);
                }
                None
            });

        let mut record = KernelRecord::new(&code.place, &self.target, self.version, kernel, triton);
        record.demangled = self.demangled(&record.name);
        if let Some(matches) = self.matches {
            matches.fill(&mut record);
        }
        record.assume_launch(options);
        if let Some(unit) = unit {
            record.assess(unit);
        }
        Some(record)
    }

    /// The place and name of a function that is no kernel. It is not counted as selected.
    pub fn callee_record(&self, symbol: &Kernel) -> KernelRecord {
        let record =
            KernelRecord::new(&self.code.place, &self.target, self.version, symbol.clone(), None);
        KernelRecord { demangled: self.demangled(&record.name), ..record }
    }

    pub fn is_stopped(&self) -> bool {
        self.options.read.is_stopped()
    }

    pub fn has_patterns(&self) -> bool {
        !self.options.kernels.is_empty()
    }

    /// Whether the patterns of the options select a function that is no kernel.
    pub fn selects(&self, name: &str) -> bool {
        self.is_named_by(&self.options.kernels, name, None)
    }

    /// Whether one of `patterns` selects the function, as with `-k`.
    pub fn is_named_by(&self, patterns: &[String], name: &str, triton_hash: Option<&str>) -> bool {
        name::is_selected(patterns, name, triton_hash, self.demangler)
    }

    /// The places of the waivers whose pattern and GPU, where they state them, fit the function `name`.
    pub fn waivers_of<'w>(
        &self,
        waivers: impl Iterator<Item = (&'w Option<String>, Option<&'static Gpu>)>,
        name: Option<&str>,
        triton_hash: Option<&str>,
    ) -> Vec<usize> {
        let has_name = |pattern| {
            name.is_some_and(|name| {
                self.is_named_by(std::slice::from_ref(pattern), name, triton_hash)
            })
        };
        let fitting = waivers.enumerate().filter(|(_, (pattern, gpu))| {
            gpu.is_none_or(|gpu| self.built_for == Some(gpu))
                && pattern.as_ref().is_none_or(has_name)
        });
        fitting.map(|(index, _)| index).collect()
    }

    /// The C++ name, if the options ask for it.
    pub fn demangled(&self, name: &str) -> Option<Arc<str>> {
        self.options.demangle.then(|| self.demangler.demangle(name))
    }

    pub fn notice(&mut self, kind: NoticeKind, kernel: &str, reason: impl std::fmt::Display) {
        self.notices.push(Notice::about(&self.code.place, kernel, kind, reason));
    }
}

fn unit_for((gpu, descriptor): (&'static Gpu, Descriptor)) -> Result<Unit, WaveSizeError> {
    Unit::new(gpu)
        .with_cu_mode(descriptor.cu_mode == Some(true))
        .with_wave_size(descriptor.wave_size)
}

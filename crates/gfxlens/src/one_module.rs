//! An input that must be one code object or listing, for the commands that compare or rewrite.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_isa::{Padding, Reader};
use gfxlens_object::{Body, Code, CodeTarget, Listing, Module};
use gfxlens_target::TargetId;

use crate::functions::{self, Entry};
use crate::notice::{Notice, NoticeKind};
use crate::read::{Input, ReadOptions};
use crate::{KernelRecord, ScanOptions};

/// An input that cannot be rewritten. It prints as its place and cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct RewriteError {
    kind: RewriteErrorKind,
    place: String,
    cause: String,
}

/// The cause of a [`RewriteError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RewriteErrorKind {
    /// The input could not be read, or holds nothing that can be.
    Input(NoticeKind),
    /// It is a code object, holds several, or is for another GPU than the one that was asked for.
    NotOneListing,
    /// It has no kernel, or none that is asked for.
    NoKernel,
    /// What was asked for cannot be done to this listing.
    Refused,
    /// The result did not verify, which is a fault of gfxlens.
    Unverified,
}

impl RewriteError {
    pub(crate) fn new(
        kind: RewriteErrorKind,
        place: impl fmt::Display,
        cause: impl Into<String>,
    ) -> Self {
        Self { kind, place: place.to_string(), cause: cause.into() }
    }

    fn of(notice: Notice) -> Self {
        Self::new(RewriteErrorKind::Input(notice.kind), notice.place, notice.reason)
    }

    /// What went wrong, for a program.
    pub fn kind(&self) -> RewriteErrorKind {
        self.kind
    }

    /// The file, with the member and bundle if there are any.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// What went wrong, in words.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

pub(crate) struct OneModule {
    pub code: Code,
    pub target: TargetId,
    pub module: Module,
}

impl OneModule {
    pub fn read(input: &Input, options: &ReadOptions) -> Result<Self, RewriteError> {
        use RewriteErrorKind::{Input, NotOneListing};

        let fail = |kind, cause: &str| RewriteError::new(kind, input.name(), cause);
        let device = options.gpu.as_ref();
        let (mut found, mut passed_over): (Option<(Code, Module)>, _) = (None, None);
        let visit = |code: Code| Ok((code.read(device)?, code));
        options.walk(std::slice::from_ref(input), visit, |read| {
            match read.map_err(Notice::of) {
                Err(notice) if notice.kind.is_failure() => return Err(RewriteError::of(notice)),
                Err(notice) => passed_over = Some(RewriteError::of(notice)),
                Ok((Module { target, .. }, _)) if !target.is_selected_by(device) => {
                    let cause = format!("it is for {target}, which --gpu does not select");
                    passed_over = Some(fail(NotOneListing, &cause));
                }
                Ok(_) if found.is_some() => {
                    let cause = "it holds several code objects; give one, or select it with --gpu";
                    return Err(fail(NotOneListing, cause));
                }
                Ok((module, code)) => found = Some((code, module)),
            }
            Ok(())
        })?;
        let (code, module) = found.ok_or_else(|| {
            passed_over
                .unwrap_or_else(|| fail(Input(NoticeKind::NoGpuCode), "it holds no machine code"))
        })?;
        let mut notices =
            module.warnings.iter().cloned().map(|fault| Notice::of(fault.at(&code.place)));
        if let Some(notice) =
            notices.find(|notice| notice.kind.is_failure() || notice.kind == NoticeKind::UnknownGpu)
        {
            return Err(RewriteError::of(notice));
        }
        match module.target.clone() {
            CodeTarget::Known(target) => Ok(Self { code, target, module }),
            CodeTarget::Unknown(gpu) => {
                Err(fail(Input(NoticeKind::UnknownGpu), &format!("{gpu} is not a known GPU")))
            }
        }
    }

    pub fn error(&self, kind: RewriteErrorKind, cause: impl Into<String>) -> RewriteError {
        RewriteError::new(kind, &self.code.place, cause)
    }

    /// The bytes to rewrite. No assembler reads UTF-16, so there is nothing to keep of that.
    pub fn listing(&self) -> Result<Listing, RewriteError> {
        match &self.code.body {
            Body::Listing(listing) if listing.bytes().contains(&0) => {
                Ok(listing.with_bytes(gfxlens_object::text(listing.bytes()).into_owned()))
            }
            Body::Listing(listing) => Ok(listing.clone()),
            Body::Elf(_) => Err(self.error(
                RewriteErrorKind::NotOneListing,
                "it is a code object. Give the listing: clang's -S or -save-temps, or Triton's .amdgcn",
            )),
        }
    }

    pub fn with_reader<T>(&self, read: impl FnOnce(&Reader<'_>) -> T) -> Result<T, RewriteError> {
        let outcome =
            Reader::with_padding(&self.code.body, self.target.gpu(), Padding::Skipped, read);
        outcome.map_err(|fault| RewriteError::of(Notice::of(fault.at(&self.code.place))))
    }

    /// The records of its kernels, by their names, under a launch that the files may leave open.
    pub fn records(
        &self,
        workgroup_size: Option<u32>,
        dynamic_lds_bytes: Option<u32>,
    ) -> HashMap<Arc<str>, KernelRecord> {
        let options = ScanOptions {
            workgroup_size,
            dynamic_lds_bytes,
            demangle: false,
            ..ScanOptions::default()
        };
        crate::scan::records_of(&self.code, &self.module, &options)
    }

    pub fn functions(&self, reader: &Reader<'_>) -> Vec<Entry> {
        functions::list(reader, self.target.gpu(), &self.module.kernels)
    }
}

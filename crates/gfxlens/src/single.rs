//! An input that must be one code object or listing, for the commands that compare or rewrite.

use std::borrow::Cow;

use gfxlens_analysis::check::Entrance;
use gfxlens_isa::Reader;
use gfxlens_object::{Body, Code, CodeTarget, Kernel, Module};
use gfxlens_target::TargetId;

use crate::notice::{Notice, NoticeKind};
use crate::read::{Input, ReadOptions};

pub(crate) struct Single {
    pub code: Code,
    pub target: TargetId,
    pub module: Module,
}

impl Single {
    /// # Errors
    /// With the place and the cause.
    pub fn read(input: &Input, options: &ReadOptions) -> Result<Self, String> {
        let (name, device) = (input.name(), options.gpu.as_ref());
        let (mut found, mut passed_over): (Option<(Code, Module)>, _) = (None, None);
        let visit = |code: Code| Ok((code.read(device)?, code));
        options.walk(std::slice::from_ref(input), visit, |read| {
            match read.map_err(Notice::of) {
                Err(notice) if notice.kind.is_failure() => return Err(notice.to_string()),
                Err(notice) => passed_over = Some(notice.to_string()),
                Ok((Module { target, .. }, _)) if !target.is_selected_by(device) => {
                    passed_over =
                        Some(format!("{name}: it is for {target}, which --gpu does not select"));
                }
                Ok(_) if found.is_some() => {
                    return Err(format!(
                        "{name}: it holds several code objects; give one, or select it with --gpu"
                    ));
                }
                Ok((module, code)) => found = Some((code, module)),
            }
            Ok(())
        })?;
        let (code, module) = found.ok_or_else(|| {
            passed_over.unwrap_or_else(|| format!("{name}: it holds no machine code"))
        })?;
        let mut notices =
            module.warnings.iter().cloned().map(|fault| Notice::of(fault.at(&code.place)));
        if let Some(notice) =
            notices.find(|notice| notice.kind.is_failure() || notice.kind == NoticeKind::UnknownGpu)
        {
            return Err(notice.to_string());
        }
        match module.target.clone() {
            CodeTarget::Known(target) => Ok(Self { code, target, module }),
            CodeTarget::Unknown(gpu) => Err(format!("{name}: {gpu} is not a known GPU")),
        }
    }

    /// The bytes to rewrite. No assembler reads UTF-16, so there is nothing to keep of that.
    pub fn listing(&self) -> Result<Cow<'_, [u8]>, String> {
        match &self.code.body {
            Body::Listing(bytes) if bytes.contains(&0) => {
                Ok(gfxlens_object::text(bytes).into_owned().into_bytes().into())
            }
            Body::Listing(bytes) => Ok(bytes[..].into()),
            Body::Elf(_) => Err(format!(
                "{}: it is a code object. Give the listing: clang's -S or -save-temps, or Triton's .amdgcn",
                self.code.place
            )),
        }
    }

    pub fn with_reader<T>(&self, read: impl FnOnce(&Reader<'_>) -> T) -> Result<T, String> {
        let outcome = Reader::with(&self.code.body, self.target.gpu(), read);
        outcome.map_err(|fault| Notice::of(fault.at(&self.code.place)).to_string())
    }

    /// Its kernels, then its other functions.
    pub fn functions(&self, reader: &Reader<'_>) -> Vec<(Kernel, Entrance)> {
        if self.module.kernels.is_empty() && reader.is_bare_listing() {
            return reader
                .undescribed()
                .into_iter()
                .map(|kernel| (kernel, Entrance::Unknown))
                .collect();
        }
        let entrance = |kernel: &Kernel| {
            if kernel.descriptor.is_some() { Entrance::Launch } else { Entrance::Unknown }
        };
        let kernels = self.module.kernels.iter().map(|kernel| (kernel.clone(), entrance(kernel)));
        kernels
            .chain(
                reader
                    .callables(&self.module.kernels)
                    .into_iter()
                    .map(|each| (each, Entrance::Call)),
            )
            .collect()
    }
}

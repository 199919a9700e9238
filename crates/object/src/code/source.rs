//! Assembly text with what an assembler would be told, and the files that it includes.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use bytestring::ByteString;
use gfxlens_asm::{Error, Include, Includes, Program, Source};
use gfxlens_target::Gpu;

use super::Doubt;
use crate::container::{sniff, stray};
use crate::field;

/// Bounds on the search for GPU code among the includes of a file that may be for any processor.
const MAX_SEARCHED_FILES: usize = 64;
const MAX_SEARCHED_BYTES: usize = 16 << 20;

/// The options of an assembler that change what a listing means.
#[derive(Clone, Debug, Default)]
pub struct AssemblerOptions {
    /// Those of `-I`.
    pub include_dirs: Vec<PathBuf>,
    /// Those of `--defsym`.
    pub symbols: Vec<(String, i64)>,
}

/// Assembly text. It is expanded once, however often it is read.
#[derive(Clone, Default)]
pub struct Listing {
    bytes: Bytes,
    name: Arc<str>,
    options: AssemblerOptions,
    program: Arc<Mutex<Option<Arc<Program>>>>,
}

impl Listing {
    /// One that includes only from the current folder.
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }

    /// The same text under a `name` for messages, to be read with `options`.
    pub fn with_options(&self, name: Arc<str>, options: AssemblerOptions) -> Self {
        Self { name, options, ..Self::new(self.bytes.clone()) }
    }

    /// Another text that stands in for this one.
    pub fn with_bytes(&self, bytes: impl Into<Bytes>) -> Self {
        Self { name: self.name.clone(), options: self.options.clone(), ..Self::new(bytes) }
    }

    /// As the file has them.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// What it is read with.
    pub fn options(&self) -> &AssemblerOptions {
        &self.options
    }

    /// It shares the bytes if they are UTF-8 already.
    fn text(&self) -> ByteString {
        match field::text(&self.bytes) {
            Cow::Borrowed(text) => {
                self.bytes.slice_ref(text.as_bytes()).try_into().unwrap_or_default()
            }
            Cow::Owned(text) => text.into(),
        }
    }

    /// Whether any file that it may include, under whatever condition, is for an AMD GPU.
    ///
    /// # Errors
    /// With the cause, if none is and one cannot be read.
    pub fn includes_gpu_code(&self) -> Result<bool, String> {
        let mut texts = vec![(None, field::text(&self.bytes).into_owned())];
        let (mut seen, mut outcome) = (HashSet::new(), Ok(false));
        while let Some((from, text)) = texts.pop().filter(|_| seen.len() < MAX_SEARCHED_FILES) {
            for name in gfxlens_asm::included_names(&text)
                .filter(|name| seen.insert(name.clone()))
                .take(MAX_SEARCHED_FILES)
            {
                match self.options.read(&name, from.as_deref(), MAX_SEARCHED_BYTES) {
                    Ok(file) if is_for_gpu(file.text.as_bytes()) => return Ok(true),
                    Ok(file) => texts.push((Some(file.path), file.text)),
                    Err(cause) => outcome = outcome.and(Err(cause)),
                }
            }
        }
        outcome
    }

    /// The text as the assembler for `gpu` would expand it.
    ///
    /// # Errors
    /// If that cannot be done.
    pub fn program(&self, gpu: Option<&'static Gpu>) -> Result<Arc<Program>, Error> {
        let mut known = self.program.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = known.take().filter(|program| program.gpu() == gpu) {
            return Ok(known.insert(program).clone());
        }
        let (text, options) = (&self.text(), &self.options);
        let source =
            Source { name: &self.name, text, gpu, symbols: &options.symbols, includes: options };
        Ok(known.insert(Program::new(source)?.into()).clone())
    }
}

fn is_for_gpu(text: &[u8]) -> bool {
    sniff::is_assembly(text, false).is_ok_and(|is| is)
        || matches!(stray::doubt(text), Some(Doubt::Bare))
}

impl fmt::Debug for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Includes for AssemblerOptions {
    /// LLVM looks in the current folder and then in those of `-I`. After them comes that of the including file.
    fn read(&self, name: &str, from: Option<&str>, max_bytes: usize) -> Result<Include, String> {
        let folders = self.include_dirs.iter().map(PathBuf::as_path);
        let folders = [Path::new("")]
            .into_iter()
            .chain(folders)
            .chain(from.and_then(|from| Path::new(from).parent()));
        let (path, metadata) = folders
            .map(|folder| folder.join(name))
            .find_map(|path| {
                path.metadata().ok().filter(|found| !found.is_dir()).map(|found| (path, found))
            })
            .ok_or_else(|| {
                format!("the included file '{name}' was not found; give its folder with -I")
            })?;
        let shown = path.to_string_lossy().into_owned();
        if !metadata.is_file() {
            return Err(format!("the included file {shown} is no regular file"));
        }
        if metadata.len() > max_bytes as u64 {
            return Err(format!("the included file {shown} is over the limit for expanded text"));
        }
        let bytes = std::fs::read(&path).map_err(|error| format!("{shown}: {error}"))?;
        Ok(Include { path: shown, text: field::text(&bytes).into_owned() })
    }
}

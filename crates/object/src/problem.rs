//! Where something lies, and why it was not read.

use std::fmt;
use std::sync::Arc;

/// The container that holds a code object directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// None, or an archive.
    None,
    /// A bundle: one translation unit for several targets.
    Bundle,
    /// An offload binary.
    OffloadBinary,
}

/// Where a code object, listing or problem lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The position of the input among those given.
    pub input: usize,
    /// The path, starting with the input as it was given.
    pub file: Arc<str>,
    /// The name inside an archive. Those of nested archives are joined by `!`.
    pub member: Option<Arc<str>>,
    /// Which bundle or offload binary of the file or member, counted from 0.
    pub bundle: u32,
    /// Whether `member` is in a static archive, whose members are parts of one program.
    pub is_in_static_archive: bool,
    /// What `bundle` counts.
    pub wrapper: Wrapper,
    /// The target that the container files it under.
    pub entry: Option<Arc<str>>,
}

impl Place {
    /// A whole file, given as the input at this position.
    pub fn new(input: usize, file: &str) -> Self {
        Self {
            input,
            file: file.into(),
            member: None,
            is_in_static_archive: false,
            bundle: 0,
            wrapper: Wrapper::None,
            entry: None,
        }
    }

    pub(crate) fn member(&self, name: &str) -> Self {
        let member = match &self.member {
            Some(outer) => format!("{outer}!{name}").into(),
            None => name.into(),
        };
        Self {
            member: Some(member),
            bundle: 0,
            wrapper: Wrapper::None,
            entry: None,
            ..self.clone()
        }
    }

    pub(crate) fn bundle(&self, bundle: u32, wrapper: Wrapper) -> Self {
        Self { bundle, wrapper, ..self.clone() }
    }

    pub(crate) fn entry(&self, target: &str) -> Self {
        Self { entry: Some(target.into()), ..self.clone() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(member) = &self.member {
            write!(f, "!{member}")?;
        }
        match self.wrapper {
            Wrapper::None => {}
            Wrapper::Bundle => write!(f, ", bundle {}", self.bundle)?,
            Wrapper::OffloadBinary => write!(f, ", offload binary {}", self.bundle)?,
        }
        self.entry.iter().try_for_each(|entry| write!(f, ", {entry}"))
    }
}

/// Why something was not analysed, or deserves a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// The system could not read it.
    Unreadable,
    /// It breaks its format.
    Damaged,
    /// It is past a limit on size or nesting.
    OverLimit,
    /// It may be sound, but uses a version or construct that is not read.
    Unsupported,
    /// The metadata or Triton's JSON is damaged; the kernels come from their descriptors.
    DamagedMetadata,
    /// LLVM bitcode: no registers are allocated yet.
    Bitcode,
    /// SPIR-V: no registers are allocated yet.
    SpirV,
    /// A code object for a graphics driver.
    Graphics,
    /// A library whose GPU code was moved to a kpack archive.
    MovedToKpack,
    /// A file among others that may stand for a kernel, and was not read.
    PassedOver,
    /// An input that holds nothing for an AMD GPU.
    NoGpuCode,
    /// The processor is not in the table, so there is no occupancy.
    UnknownGpu,
    /// A descriptor has a directive that LLVM 24's assembler does not know.
    UnknownDirective,
    /// A listing is not what the code object beside it was made from.
    Mismatch,
    /// A code object or listing without a kernel.
    NoKernels,
}

/// A problem that does not know its place yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Its kind.
    pub kind: ProblemKind,
    /// The field and the cause.
    pub reason: String,
}

impl Fault {
    pub(crate) fn new(kind: ProblemKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into() }
    }

    pub(crate) fn damaged(reason: impl Into<String>) -> Self {
        Self::new(ProblemKind::Damaged, reason)
    }

    /// Names the part that was being read.
    pub(crate) fn within(self, part: impl fmt::Display) -> Self {
        Self { reason: format!("{part}: {}", self.reason), ..self }
    }

    /// Gives it a place.
    pub fn at(self, place: &Place) -> Problem {
        Problem { place: place.clone(), kind: self.kind, reason: self.reason }
    }
}

impl From<object::Error> for Fault {
    fn from(error: object::Error) -> Self {
        Self::damaged(format!("truncated or damaged: {error}"))
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::new(ProblemKind::Unreadable, error.to_string())
    }
}

impl From<gfxlens_asm::Error> for Fault {
    fn from(error: gfxlens_asm::Error) -> Self {
        Self::new(ProblemKind::Unsupported, error.to_string())
    }
}

/// Something that was not analysed, or deserves a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Where.
    pub place: Place,
    /// Its kind.
    pub kind: ProblemKind,
    /// The field and the cause.
    pub reason: String,
}

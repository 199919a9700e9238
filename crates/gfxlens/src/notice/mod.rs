//! What was not analysed, and what deserves a warning.

mod omission;

use std::fmt;
use std::sync::Arc;

use gfxlens_object::{Place, Problem, ProblemKind};
use serde::Serialize;

pub use omission::{Completeness, Omission};

/// The cause of a [`Notice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoticeKind {
    /// The system could not read a file.
    Unreadable,
    /// A file or a part of it breaks its format.
    Damaged,
    /// An input is past a limit on size or nesting.
    OverLimit,
    /// A version, packing or assembler construct that is not read.
    Unsupported,
    /// The metadata or Triton's JSON is damaged; the kernels are listed from their descriptors.
    DamagedMetadata,
    /// A descriptor asks for a wave size that its GPU lacks, so there is no occupancy.
    WaveSize,
    /// Some of a kernel's code was not understood, so it was not analysed.
    Undecoded,
    /// LLVM bitcode, in which no registers are allocated yet.
    Bitcode,
    /// SPIR-V, in which no registers are allocated yet.
    Spirv,
    /// A code object for a graphics driver.
    Graphics,
    /// A library whose GPU code was moved to a kpack archive.
    MovedToKpack,
    /// An input that holds nothing for an AMD GPU.
    NoGpuCode,
    /// A GPU that is not in the table; its kernels are listed without occupancy.
    UnknownGpu,
    /// A code object or listing without a kernel.
    NoKernels,
    /// A descriptor in a listing has a directive that is not known, perhaps a misspelt one.
    UnknownDirective,
    /// A kernel's metadata contradicts its descriptor or Triton's JSON, a listing differs from its code object, a
    /// source file is not quoted, or a trace's files do not fit together.
    Mismatch,
    /// A GPU for which the command has no model.
    NoModel,
    /// Code to which a family of `check`'s rules could not be applied.
    NotCovered,
    /// Launches of a kernel trace that fit no kernel, several, or one of another build.
    Launches,
    /// A file that may stand for a kernel and was not read, such as a dangling link or a Git LFS pointer.
    PassedOver,
    /// A kernel with a dynamic stack may call a function whose frame is larger than the default stack.
    SmallStack,
}

impl NoticeKind {
    /// Whether the input is at fault, so that the results are incomplete. The command line then
    /// exits with 2.
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Unreadable
                | Self::Damaged
                | Self::OverLimit
                | Self::Unsupported
                | Self::DamagedMetadata
                | Self::WaveSize
                | Self::Undecoded
        )
    }

    fn of(kind: ProblemKind) -> Self {
        match kind {
            ProblemKind::Unreadable => Self::Unreadable,
            ProblemKind::Damaged => Self::Damaged,
            ProblemKind::OverLimit => Self::OverLimit,
            ProblemKind::Unsupported => Self::Unsupported,
            ProblemKind::DamagedMetadata => Self::DamagedMetadata,
            ProblemKind::Bitcode => Self::Bitcode,
            ProblemKind::SpirV => Self::Spirv,
            ProblemKind::Graphics => Self::Graphics,
            ProblemKind::MovedToKpack => Self::MovedToKpack,
            ProblemKind::NoGpuCode => Self::NoGpuCode,
            ProblemKind::UnknownGpu => Self::UnknownGpu,
            ProblemKind::UnknownDirective => Self::UnknownDirective,
            ProblemKind::PassedOver => Self::PassedOver,
            ProblemKind::Mismatch => Self::Mismatch,
            ProblemKind::NoKernels => Self::NoKernels,
        }
    }
}

/// Something that was not analysed, or deserves a warning. It prints as its place and reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Notice {
    /// The file, starting with the path that was given.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// Which bundle of the file or member, counted from 0.
    pub bundle: u32,
    /// The target that its container files it under.
    pub target: Option<Arc<str>>,
    /// The cause.
    pub kind: NoticeKind,
    /// The cause in words, with the field or line.
    pub reason: String,
    #[serde(skip)]
    pub(crate) place: Place,
}

impl Notice {
    pub(crate) fn new(place: &Place, kind: NoticeKind, reason: String) -> Self {
        let Place { file, member, bundle, entry: target, .. } = place.clone();
        Self { file, member, bundle, target, kind, reason, place: place.clone() }
    }

    pub(crate) fn about(
        place: &Place,
        kernel: &str,
        kind: NoticeKind,
        reason: impl fmt::Display,
    ) -> Self {
        Self::new(place, kind, format!("kernel {kernel}: {reason}"))
    }

    pub(crate) fn of(problem: Problem) -> Self {
        Self::new(&problem.place, NoticeKind::of(problem.kind), problem.reason)
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.reason)
    }
}

/// The notices of one run, in the order of the inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Notices {
    /// What was not analysed, wholly or in part.
    pub skipped: Vec<Notice>,
    /// What was analysed, but looks wrong.
    pub warnings: Vec<Notice>,
}

impl Notices {
    /// Whether some input was at fault: see [`NoticeKind::is_failure`].
    pub fn has_failure(&self) -> bool {
        self.skipped.iter().any(|notice| notice.kind.is_failure())
    }

    pub(crate) fn push(&mut self, notice: Notice) {
        match notice.kind {
            NoticeKind::NoKernels
            | NoticeKind::UnknownDirective
            | NoticeKind::Mismatch
            | NoticeKind::Launches => self.warnings.push(notice),
            _ => self.skipped.push(notice),
        }
    }
}

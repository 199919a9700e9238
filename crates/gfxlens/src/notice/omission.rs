//! Whether a result is complete, and why not. Front ends only map this to an exit code or an exception.

use std::fmt;
use std::sync::Arc;

use super::{Notice, NoticeKind, Notices};
use crate::check::NotCovered;

/// Why a result is not the whole answer. It prints as a sentence without a full stop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Omission {
    /// An input is at fault: see [`NoticeKind::is_failure`].
    Failure(Notice),
    /// No input holds a kernel. With the first code object or listing that is empty, if there is one.
    NoKernel(Option<Notice>),
    /// This many kernels were read, and no pattern selects any.
    NoMatch(usize),
    /// Nothing loads on the GPU that was asked for. With the targets for which there is code.
    NothingLoads(Vec<Arc<str>>),
    /// A family of `check`'s rules was not applied, and that was not allowed.
    NotCovered(NotCovered),
    /// No kernel could be modelled. With the GPUs that have no timing model.
    NoModel(Vec<&'static str>),
    /// No loop that is modelled has one of the labels that were asked for.
    NoSuchLoop,
    /// No loop could be modelled. With the place and the cause of one of them.
    LoopNotModelled(String),
    /// The place and the cause of something that `diff`, `verify` or `targets` could not decide.
    Undecided(String),
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failure(notice) | Self::NoKernel(Some(notice)) => notice.fmt(f),
            Self::NoKernel(None) => f.write_str("no input holds a kernel"),
            Self::NoMatch(kernels) => write!(f, "`kernel` matches none of the {kernels} read"),
            Self::NothingLoads(targets) => {
                write!(
                    f,
                    "nothing here loads on that GPU; there is code for {}",
                    targets.join(", ")
                )
            }
            Self::NotCovered(NotCovered { family, gpu, functions }) => write!(
                f,
                "not covered on {gpu}, in {functions} of the kernels and functions: {}",
                family.description()
            ),
            Self::NoModel(_) => f.write_str("no kernel could be modelled"),
            Self::NoSuchLoop => f.write_str("`loop` names no loop that is modelled"),
            Self::LoopNotModelled(cause) | Self::Undecided(cause) => f.write_str(cause),
        }
    }
}

/// A summary or report that knows what it lacks.
///
/// The command line exits with 2 for one that is not complete, unless its answer is a definite "no".
pub trait Completeness {
    /// Each reason why this is not the whole answer.
    fn omissions(&self) -> Vec<Omission>;

    /// Whether there is no omission.
    fn is_complete(&self) -> bool {
        self.omissions().is_empty()
    }
}

impl Completeness for Notices {
    fn omissions(&self) -> Vec<Omission> {
        let failures = self.skipped.iter().filter(|notice| notice.kind.is_failure());
        failures.cloned().map(Omission::Failure).collect()
    }
}

impl Notices {
    /// The notices that deserve a warning although they leave the result complete.
    pub fn remarks(&self) -> impl Iterator<Item = &Notice> {
        // Libraries have code objects without kernels as a matter of course. What is not covered has
        // either been allowed or is an omission.
        let is_routine = |kind| matches!(kind, NoticeKind::NoKernels | NoticeKind::NotCovered);
        let all = self.skipped.iter().chain(&self.warnings);
        all.filter(move |notice| !notice.kind.is_failure() && !is_routine(notice.kind))
    }

    /// The omissions of a run that found no kernel at all.
    pub(crate) fn omissions_without_kernels(&self) -> Vec<Omission> {
        let empty = self.warnings.iter().find(|notice| notice.kind == NoticeKind::NoKernels);
        let mut omissions = self.omissions();
        let has_other_cause =
            empty.is_some() || self.skipped.iter().any(|each| each.kind == NoticeKind::NoGpuCode);
        // Failures alone are explanation enough.
        if omissions.is_empty() || has_other_cause {
            omissions.push(Omission::NoKernel(empty.cloned()));
        }
        omissions
    }
}

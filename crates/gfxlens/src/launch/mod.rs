//! How kernels were really launched, from the kernel trace of rocprofv3.
//!
//! ```no_run
//! let mut options = gfxlens::scan::ScanOptions::default();
//! options.launches = Some(gfxlens::launch::Launches::read("1234_kernel_trace.csv")?);
//! # Ok::<(), gfxlens::launch::LaunchesError>(())
//! ```

mod columns;
mod fit;
mod matching;
mod obstacles;
mod trace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

pub(crate) use matching::Matches;
pub(crate) use obstacles::obstacles;

/// A kernel trace, summed up by kernel name and shape. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Launches(Arc<trace::Trace>);

impl Launches {
    /// Reads the CSV of `rocprofv3 --kernel-trace` or of `rocpd convert`. If the run's
    /// `agent_info.csv` lies beside it, that says which GPUs ran the kernels.
    ///
    /// # Errors
    /// If the file cannot be read, is no kernel trace, or has a damaged row.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LaunchesError> {
        trace::Trace::read(path.as_ref()).map(|trace| Self(Arc::new(trace)))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }
}

/// Why a kernel trace was not read. It prints as the file, the line and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LaunchesError {
    path: PathBuf,
    cause: String,
}

/// What became of the launches of a trace. The counts and the times each add up to the total.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LaunchSummary {
    /// The trace.
    pub file: String,
    /// All its launches.
    pub total: u64,
    /// Those that belong to one kernel of the inputs, whether or not that was selected.
    pub matched: u64,
    /// Those that fit no kernel.
    pub unmatched: u64,
    /// Those that fit several kernels, and were given to none.
    pub ambiguous: u64,
    /// The measured time of all launches.
    pub total_ns: u64,
    /// That of the matched ones.
    pub matched_ns: u64,
    /// That of the unmatched ones.
    pub unmatched_ns: u64,
    /// That of the ambiguous ones.
    pub ambiguous_ns: u64,
}

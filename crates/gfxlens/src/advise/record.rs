//! One piece of advice.

use std::sync::Arc;

use serde::Serialize;

use super::Kind;
use crate::scan::KernelRecord;
use crate::sources::Location;

/// The kernel that advice is about. The fields are those of [`KernelRecord`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AdvisedKernel {
    /// The file, starting with the path that was given.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// Which bundle of the file or member, counted from 0.
    pub bundle: u32,
    /// The target ID that it was built for.
    pub target: Arc<str>,
    /// The mangled name.
    pub name: String,
    /// The C++ name, if that was asked for.
    pub demangled: Option<Arc<str>>,
    /// The hash of the compilation, from Triton's JSON.
    pub triton_hash: Option<String>,
    /// The time of all its launches, from a kernel trace.
    pub measured_time_ns: Option<u64>,
    /// That as a share of the whole trace, from 0 to 1.
    pub measured_time_share: Option<f64>,
}

impl AdvisedKernel {
    pub(super) fn new(kernel: &KernelRecord) -> Self {
        Self {
            file: kernel.file.clone(),
            member: kernel.member.clone(),
            bundle: kernel.bundle,
            target: kernel.target.clone(),
            name: kernel.name.clone(),
            demangled: kernel.demangled.clone(),
            triton_hash: kernel.triton_hash.clone(),
            measured_time_ns: kernel.measured_time_ns,
            measured_time_share: kernel.measured_time_share,
        }
    }
}

/// What kind of figure a piece of advice rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// It follows from the file.
    Computed,
    /// It comes from the timing model.
    Modelled,
}

/// One thing to change in one kernel.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AdviceRecord {
    /// The kernel.
    #[serde(flatten)]
    pub kernel: Arc<AdvisedKernel>,
    /// What it is about.
    #[cfg_attr(test, schemars(with = "String"))]
    pub kind: Kind,
    /// The instruction that it is charged to. For advice on the whole kernel, the first that has a line.
    #[serde(flatten)]
    pub location: Location,
    /// The innermost source line of an inlined instruction, if that is another.
    pub inlined_from: Option<Box<Location>>,
    /// The line in the kernel's body that it was inlined at, if that is another.
    pub inlined_at: Option<Box<Location>>,
    /// What was found.
    pub message: String,
    /// What it costs, in words.
    pub at_stake: String,
    /// What to do on this GPU, in this language.
    pub cure: String,
    /// Whether the cure changes what the kernel computes.
    pub changes_results: bool,
    /// How, in words.
    pub change: Option<&'static str>,
    /// What its figures rest on.
    pub basis: Basis,
    /// Whether it lies in a loop.
    pub in_loop: bool,
    /// The instructions that it is about, in the loop where it weighs most.
    pub instructions: Option<usize>,
    /// All of that loop, or of the kernel outside loops, without waits and nops.
    pub of_instructions: Option<usize>,
    /// The cycles that are at stake in one iteration.
    pub cycles: Option<u64>,
    /// What orders the advice: from 0 to 1, a guess at the share of the kernel that is at stake.
    pub weight: f64,
    /// The reason of the waiver that silences it.
    pub waiver: Option<String>,
}

/// How often a kind of advice occurs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KindTotal {
    /// The kind.
    #[cfg_attr(test, schemars(with = "String"))]
    pub kind: Kind,
    /// Its pieces of advice.
    pub entries: usize,
    /// The kernels that have any.
    pub kernels: usize,
    /// The time of those kernels in a trace.
    pub measured_time_ns: Option<u64>,
}

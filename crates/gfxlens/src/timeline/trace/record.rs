//! What a trace measured. All cycles are shader clocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::sources::Location;

/// What measured figures are taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// The wave files of a thread trace, which time each execution of an instruction.
    Waves,
    /// Only its totals for each instruction.
    Totals,
    /// PC samples, which give shares and no cycles.
    Samples,
}

/// Where the GPU of a trace comes from. The trace itself does not name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GpuSource {
    /// The caller gave it.
    Given,
    /// A code object that rocprofv3 saved.
    CodeObject,
    /// It is the likeliest one that has all the instructions.
    Assumed,
}

/// The totals of a source line or an instruction, over all traced waves.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TraceTotals {
    /// For a line, with the address of its costliest instruction. What has no line counts as one.
    #[serde(flatten)]
    pub location: Location,
    /// That instruction.
    pub text: String,
    /// How many instructions it has, whether or not they ran.
    pub instructions: usize,
    /// The time that the waves spent on it, with the gaps before it.
    pub cycles: Option<u64>,
    /// `cycles`, with the time of each wait moved to the access that it awaits.
    pub charged_cycles: Option<u64>,
    /// How often it ran. This and the next three are rocprofv3's own sums.
    pub hits: Option<u64>,
    /// Its durations. From gfx10 on they overlap, so that their sum is no time.
    pub latency_cycles: Option<u64>,
    /// The part of those before it issued.
    pub stall_cycles: Option<u64>,
    /// The gaps before it.
    pub idle_cycles: Option<u64>,
    /// Its PC samples.
    pub samples: Option<u64>,
    /// `samples`, with those of each wait moved to the access that it awaits.
    pub charged_samples: Option<u64>,
    /// The samples in which the wave issued.
    pub issued_samples: Option<u64>,
    /// The others.
    pub stalled_samples: Option<u64>,
    /// Those by rocprofv3's reason, in lower case.
    pub stall_reasons: Option<BTreeMap<&'static str, u64>>,
}

/// A source line or an instruction of a loop, measured and modelled. Cycles and hits are per iteration.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MeasuredCost {
    /// For a line, with the address of its costliest instruction. What has no line counts as one.
    #[serde(flatten)]
    pub location: Location,
    /// That instruction.
    pub text: String,
    /// How many instructions it has in the loop.
    pub instructions: usize,
    /// How often they ran.
    pub hits: Option<f64>,
    /// The time that a wave spent on it, with the gaps before it.
    pub cycles: Option<f64>,
    /// The part of that in which it stalled.
    pub stall_cycles: Option<f64>,
    /// `cycles`, with the time of each wait moved to the access of the loop that it awaits.
    pub charged_cycles: Option<f64>,
    /// Its PC samples, over all iterations.
    pub samples: Option<u64>,
    /// `samples`, with those of each wait moved likewise.
    pub charged_samples: Option<u64>,
    /// The model's figure for `cycles`. `None` off the modelled path.
    pub modelled_cycles: Option<u64>,
}

/// The time that one wait spent on one access.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MeasuredWait {
    /// The place of the wait.
    #[serde(flatten)]
    pub location: Location,
    /// The wait.
    pub text: String,
    /// The place of the last access that it needs.
    pub access: Location,
    /// That access.
    pub access_text: String,
    /// In a loop per iteration, and in a trace over all waves.
    pub cycles: Option<f64>,
    /// Its PC samples.
    pub samples: Option<u64>,
}

/// What a trace measured of a loop, with the loops inside it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Measured {
    /// What the figures are taken from.
    pub basis: Basis,
    /// The iterations that were timed, from one visit of the header to the next. With totals alone, the
    /// hits of the header.
    pub iterations: Option<u64>,
    /// The median of their cycles, from wave files only.
    pub cycles_median: Option<f64>,
    /// Their mean. With totals alone, `cycles_from_totals`.
    pub cycles_mean: Option<f64>,
    /// The 10th percentile.
    pub cycles_p10: Option<u64>,
    /// The 90th percentile.
    pub cycles_p90: Option<u64>,
    /// Up to gfx9, rocprofv3's latency and idle time of the loop, over the hits of its header.
    pub cycles_from_totals: Option<f64>,
    /// Its PC samples.
    pub samples: Option<u64>,
    /// Its part of the time or of the samples of the whole trace, from 0 to 1.
    pub share: Option<f64>,
    /// The part of the timed iterations that took the modelled path, from 0 to 1.
    pub path_share: Option<f64>,
    /// The barriers by which half of a workgroup's waves run behind the others.
    pub stagger: Option<u32>,
    /// By source line, the costliest first.
    pub lines: Vec<MeasuredCost>,
    /// The costliest instructions.
    pub hottest: Vec<MeasuredCost>,
    /// The costliest first.
    pub waits: Vec<MeasuredWait>,
    /// Every instruction of the loop by address, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotation: Option<Vec<MeasuredCost>>,
}

/// One traced dispatch, or one file of PC samples.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TraceRecord {
    /// Its folder or file. Its loops have the same `file`.
    pub file: Arc<str>,
    /// The symbol of the function with the most time, if the trace names it.
    pub name: Option<String>,
    /// The GPU. The CSV of PC samples needs none.
    pub target: Option<Arc<str>>,
    /// Where that comes from.
    pub gpu_source: Option<GpuSource>,
    /// What the figures are taken from.
    pub basis: Basis,
    /// The wave files that were read.
    pub waves: usize,
    /// Those that are missing or damaged.
    pub waves_unread: usize,
    /// The waves that shared a SIMD for most of the time.
    pub waves_per_simd: Option<u32>,
    /// The waves that leave their barriers together, if all SIMDs were traced.
    pub waves_per_workgroup: Option<u32>,
    /// The sum of the `cycles` of `lines`.
    pub cycles: Option<u64>,
    /// Whether those lack the gaps between instructions, as the totals of older traces do.
    pub lacks_idle: bool,
    /// The sum of the `samples` of `lines`.
    pub samples: Option<u64>,
    /// By source line, the costliest first.
    pub lines: Vec<TraceTotals>,
    /// The costliest instructions.
    pub hottest: Vec<TraceTotals>,
    /// The costliest first.
    pub waits: Vec<MeasuredWait>,
    /// Every instruction, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotation: Option<Vec<TraceTotals>>,
}

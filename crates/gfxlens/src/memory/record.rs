//! What `memory` reports.

use std::sync::Arc;

use serde::Serialize;

use crate::check::{CheckSummary, Finding, Site};
use crate::notice::{Completeness, Omission};
use crate::scan::KernelRecord;
use crate::sources::Location;

/// Two accesses to the same bytes of LDS that nothing orders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RaceWitness {
    /// The one that is meant to come first, as far as the code shows.
    pub first: Site,
    /// Its wave, counted from 0.
    pub first_wave: u32,
    /// The last barrier between them.
    pub barrier: Option<Site>,
    /// The other.
    pub second: Site,
    /// Its wave.
    pub second_wave: u32,
    /// Where some of the bytes that they share start.
    pub first_byte: u32,
    /// How many those are.
    pub byte_count: u32,
    /// The pairs of instructions that race across the same barrier, or on the same two lines.
    pub instruction_pairs: usize,
}

/// The launch under which a kernel was run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AssumedLaunch {
    /// The work-items in x, y and z.
    pub workgroup_shape: Vec<u32>,
    /// Whether the kernel, Triton, a trace or the user states that. Otherwise no race is an error.
    pub is_shape_known: bool,
    /// Which workgroup.
    pub group_id: Vec<u32>,
    /// The arguments that the user gave, and that the kernel has.
    pub given_arguments: Vec<String>,
    /// What took a trial value and reached an address, a mask or a branch.
    pub trial_arguments: Vec<String>,
    /// The value of such an argument in the first launch, and in the second.
    pub trial_values: Vec<u32>,
    /// The same for a dword that all lanes load from one address.
    pub trial_loads: Vec<u32>,
}

/// Where one lane goes in LDS.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LaneBank {
    /// Its number in the wave.
    pub lane: usize,
    /// Its first byte.
    pub address: u32,
    /// The bank of that byte.
    pub bank: u32,
    /// Lanes of the same phase are served together.
    pub phase: usize,
}

/// What the banks of LDS make of some accesses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BankConflicts {
    /// The cycles of the slowest phase. With 1 there is no conflict.
    pub ways: u32,
    /// Of all runs, as `SQ_LDS_IDX_ACTIVE` counts them.
    pub cycles: u64,
    /// Those that conflicts add, as `SQ_LDS_BANK_CONFLICT` counts them.
    pub extra_cycles: u64,
    /// How many banks serve this instruction.
    pub banks: u32,
    /// How well that and the phases are known: `measured`, `documented`, `assumed` or `disputed`.
    pub evidence: &'static str,
    /// By whom, or why.
    pub evidence_source: &'static str,
    /// The conflict in words.
    pub pattern: Option<String>,
    /// Layouts that were tried on the addresses and remove it.
    pub cures: Vec<String>,
    /// On gfx1250, the parts of 64 KiB in which the instructions start or end.
    pub partitions: Vec<u64>,
    /// The slowest run, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lanes: Option<Vec<LaneBank>>,
}

/// The cache lines of some global accesses, of 128 bytes each.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CacheLines {
    /// Those of all runs, each counted by itself.
    pub lines: u64,
    /// Those that the instructions touch together when one wave first runs them.
    pub wave_lines: u64,
    /// The distinct bytes that they then use.
    pub wave_bytes: u64,
    /// Those as a share of those lines, from 0 to 1.
    pub used_share: f64,
    /// Whether that takes more than twice the lines needed, and one instruction touches at least four.
    pub is_scattered: bool,
    /// The lanes of the instruction with the most lines, in words.
    pub pattern: String,
}

/// The accesses of one kind on one source line, or without line information in one block.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AccessRecord {
    /// That of the first instruction.
    #[serde(flatten)]
    pub location: Location,
    /// `lds` or `global`.
    pub space: &'static str,
    /// `read`, `write` or `atomic`.
    pub direction: &'static str,
    /// Whether they copy between the two memories. A copy has a record in each.
    pub is_copy: bool,
    /// That of the first instruction.
    pub opcode: &'static str,
    /// How many there are.
    pub instructions: usize,
    /// Whether they are in a loop.
    pub in_loop: bool,
    /// How often they ran, in all waves.
    pub runs: u64,
    /// Whether this launch does not reach them. A forced branch did, and they add to no sum.
    pub is_off_path: bool,
    /// Whether they ran behind a guessed branch, or with lanes that are only perhaps active.
    pub is_uncertain: bool,
    /// Why their addresses are not known.
    pub unresolved: Option<String>,
    /// What took a trial value, if the second launch gave the lanes another pattern.
    pub depends_on: Vec<String>,
    /// In LDS. `None` for copies, and where the GPU has no bank table.
    pub conflicts: Option<BankConflicts>,
    /// In global memory. `None` if no lane was in range.
    pub cache_lines: Option<CacheLines>,
}

/// One workgroup of one kernel. A figure is `None` if it is not known.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MemoryRecord {
    /// The kernel.
    #[serde(flatten)]
    pub kernel: Arc<KernelRecord>,
    /// `None` if it was not run.
    pub launch: Option<AssumedLaunch>,
    /// LDS by its extra cycles, then global memory by its lines; in each, loops come first.
    pub accesses: Vec<AccessRecord>,
    /// What conflicts add to the reads of all waves.
    pub lds_read_extra_cycles: Option<u64>,
    /// The same for writes and atomics. Copies are left out.
    pub lds_write_extra_cycles: Option<u64>,
    /// The cache lines of all vector loads and copies to LDS, each run counted by itself.
    pub load_lines: Option<u64>,
    /// The same for stores and atomics.
    pub store_lines: Option<u64>,
    /// The instructions that access LDS, copies included.
    pub lds_instructions: Option<usize>,
    /// Those that ran, and always with known addresses.
    pub lds_instructions_resolved: Option<usize>,
    /// Those of them that this launch surely runs, and that were searched for races.
    pub lds_instructions_race_checked: Option<usize>,
    /// The vector instructions that access global memory.
    pub global_instructions: Option<usize>,
    /// Those that ran, and always with known addresses.
    pub global_instructions_resolved: Option<usize>,
    /// If the dynamic LDS is not known, how much of it was touched.
    pub touched_dynamic_lds_bytes: Option<u64>,
    /// Whether a wave was stopped before its end.
    pub reached_budget: bool,
    /// Whether a branch depended on what is not known, so that a side was chosen.
    pub guessed_branches: bool,
    /// Why no race was looked for.
    pub cannot_tell_races: Vec<String>,
}

/// The totals of a run.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MemorySummary {
    /// The given arguments that fit no kernel. The verdict is then not `clean`.
    pub unused_arguments: Vec<String>,
    /// The verdict and the counts. `clean` only says that no error was found under these launches.
    #[serde(flatten)]
    pub check: CheckSummary,
}

impl Completeness for MemorySummary {
    fn omissions(&self) -> Vec<Omission> {
        self.check.omissions()
    }
}

/// The accesses and findings in the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MemoryReport {
    /// In the order of [`memory`](crate::memory()).
    pub kernels: Vec<MemoryRecord>,
    /// The findings that count.
    pub findings: Vec<Finding>,
    /// The findings that a waiver accepts.
    pub waived: Vec<Finding>,
    /// The verdict and the totals.
    #[serde(flatten)]
    pub summary: MemorySummary,
}

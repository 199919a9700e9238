//! The change of one kernel.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::regs::SpillCode;
use crate::scan::KernelRecord;
use crate::sources::Location;

/// A way in which a kernel got worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Fewer waves fit.
    Occupancy,
    /// More VGPRs are spilled.
    VgprSpills,
    /// It needs more scratch, or a dynamic stack.
    Scratch,
    /// It is gone, or has become a stub.
    Vanished,
    /// It is over a budget.
    Budget,
    /// More SGPRs are spilled.
    SgprSpills,
    /// Its hot loop takes more modelled cycles for the same work. This passes unless it is denied.
    SlowerLoop,
    /// It has a costly idiom that it did not have, or far more of one. This passes unless it is denied.
    NewIdiom,
    /// It has worse conflicts of LDS banks. This passes unless it is denied.
    NewConflict,
}

/// A hot loop counts as slower or faster beyond this.
pub(crate) const SLOWER_PERCENT: u32 = 10;

impl Cause {
    /// Those that come from comparing code. They pass unless [denied](super::DiffOptions::deny).
    pub const OF_CODE: &[Self] = &[Self::SlowerLoop, Self::NewIdiom, Self::NewConflict];

    /// The one of [`Self::OF_CODE`] with this name, in which `-` may stand for `_`.
    ///
    /// # Errors
    /// With the names that there are.
    pub fn deniable(name: &str) -> Result<Self, String> {
        let cause = serde_json::from_value(name.replace('-', "_").into()).ok();
        cause.filter(|cause| Self::OF_CODE.contains(cause)).ok_or_else(|| {
            let names = serde_json::to_string(Self::OF_CODE).unwrap_or_default();
            format!("'{name}' is none of {}", names.replace(['"', '[', ']'], "").replace(',', ", "))
        })
    }
}

/// The kernels of one template whose parameters or template arguments changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rename {
    /// The C++ name without template arguments and parameters.
    pub template: String,
    /// The mangled name that the first of them had.
    pub old_name: String,
    /// The one that it has now.
    pub new_name: String,
    /// How many, on all targets.
    pub kernels: usize,
    /// Those of them that are regressions.
    pub regressions: usize,
}

/// A kernel that is not what it was, or is over a budget.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Change {
    /// Whether there are any `causes`.
    pub regression: bool,
    /// What got worse and is not accepted.
    pub causes: Vec<Cause>,
    /// What got worse, but is within a budget or has a waiver.
    pub accepted: Vec<Cause>,
    /// What got worse in the code, and passes since it is not denied.
    pub warnings: Vec<Cause>,
    /// The reasons that the budgets and waivers of `accepted` give.
    pub reasons: Vec<String>,
    /// In words, the budgets that it is over.
    pub over_budget: Vec<String>,
    /// Whether its name has several kernels, and only likeness says that these two belong together.
    pub is_guess: bool,
    /// Whether its parameters or template arguments changed.
    pub is_renamed: bool,
    /// `None` if it is new.
    pub old: Option<KernelRecord>,
    /// `None` if it is gone.
    pub new: Option<KernelRecord>,
    /// `None` unless the code of both sides was compared.
    pub code: Option<CodeChange>,
}

impl Change {
    /// The new record, or else the old.
    pub fn kernel(&self) -> Option<&KernelRecord> {
        self.new.as_ref().or(self.old.as_ref())
    }

    pub(crate) fn is_new_and_spills(&self) -> bool {
        self.old.is_none() && self.new.as_ref().is_some_and(|new| new.vgpr_spills > Some(0))
    }
}

/// How the code of a kernel differs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CodeChange {
    /// The figures of the old kernel.
    pub old: CodeFigures,
    /// The figures of the new kernel.
    pub new: CodeFigures,
    /// The source lines that hold more or fewer registers at the peak, the largest change first. Only
    /// the [first changes](super::DiffOptions::max_code_changes) have them.
    pub lines: Vec<LineChange>,
    /// What a wave does in an iteration of the new hot loop, if the old one is 100.
    pub loop_work_percent: Option<u32>,
    /// The modelled cycles of the new hot loop for the same work, if those of the old one are 100.
    pub loop_time_percent: Option<u32>,
    /// Why that is not known, although there is a loop.
    pub loop_not_compared: Option<&'static str>,
    /// The idioms that are new, by name.
    pub new_idioms: Vec<NewIdiom>,
    /// The reads or writes of LDS whose conflicts got worse.
    pub new_conflicts: Vec<NewConflict>,
}

/// A costly idiom that a kernel did not have, or that its hot loop has far more of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NewIdiom {
    /// As `advise` names it.
    pub kind: String,
    /// That of one instance. A baseline has none.
    #[serde(flatten)]
    pub location: Location,
    /// In the old kernel.
    pub old_instances: u32,
    /// In the new one.
    pub new_instances: u32,
}

/// The reads or the writes of LDS, where their conflicts of banks got worse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NewConflict {
    /// `read`, or `write`, which includes atomics.
    pub direction: &'static str,
    /// That of the worst. A baseline has none.
    #[serde(flatten)]
    pub location: Location,
    /// Of the worst in the old kernel; 1 is no conflict.
    pub old_ways: u32,
    /// Of the worst in the new one.
    pub new_ways: u32,
    /// The cycles of all these accesses in the old kernel, if they take 100 without conflicts.
    pub old_cycles_percent: u32,
    /// The same in the new one.
    pub new_cycles_percent: u32,
}

impl CodeChange {
    /// What got worse.
    pub(crate) fn causes(&self) -> Vec<Cause> {
        let all = [
            (Cause::SlowerLoop, self.loop_time_percent > Some(100 + SLOWER_PERCENT)),
            (Cause::NewIdiom, !self.new_idioms.is_empty()),
            (Cause::NewConflict, !self.new_conflicts.is_empty()),
        ];
        all.into_iter().filter(|each| each.1).map(|each| each.0).collect()
    }

    pub(crate) fn has_faster_loop(&self) -> bool {
        self.loop_time_percent.is_some_and(|percent| percent < 100 - SLOWER_PERCENT)
    }

    /// Whether the hot loop was not compared, although it is clearly not what it was.
    pub(crate) fn has_other_loop(&self) -> bool {
        let (old, new) = match (self.old.loop_cycles, self.new.loop_cycles) {
            (Some(old), Some(new)) => (old, new),
            _ => [self.old, self.new].map(|side| side.loop_instructions.unwrap_or(0) as u64).into(),
        };
        self.loop_not_compared.is_some()
            && old.abs_diff(new) > old.saturating_mul(SLOWER_PERCENT.into()) / 100
    }
}

/// The live peak and the hot loop of one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CodeFigures {
    /// AGPRs included.
    pub peak_live_vgprs: u32,
    /// The spill code in all loops.
    pub in_loops: SpillCode,
    /// The length of the hot loop: that with the most matrix instructions or, without any, the weightiest.
    pub loop_instructions: Option<usize>,
    /// Its cycles with one wave on each SIMD, if the timeline models it.
    pub loop_cycles: Option<u64>,
    /// Its cycles with all the waves that fit. Each of them does an iteration in that time.
    pub loop_cycles_resident: Option<u64>,
    /// Those waves, rounded up.
    pub loop_resident_waves_per_simd: Option<u32>,
}

/// The registers that one source line holds at the peak.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LineChange {
    /// Without its folder, which differs between builds. `None` stands for all that has no line.
    pub source_file: Option<Arc<str>>,
    /// The line in `source_file`.
    pub source_line: Option<u32>,
    /// The VGPRs that it holds in the old kernel.
    pub old_vgprs: u32,
    /// The VGPRs that it holds in the new kernel.
    pub new_vgprs: u32,
}

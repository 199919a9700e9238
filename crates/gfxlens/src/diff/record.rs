//! The change of one kernel.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::regs::SpillCode;
use crate::scan::KernelRecord;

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
    /// The reasons that the budgets and waivers of `accepted` give.
    pub reasons: Vec<String>,
    /// In words, the budgets that it is over.
    pub over_budget: Vec<String>,
    /// Whether its name has several kernels, and only likeness says that these two belong together.
    pub is_guess: bool,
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
    /// The source lines that hold more or fewer registers at the peak, the largest change first.
    pub lines: Vec<LineChange>,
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
    /// The length of the loop with the most matrix work or, without any, of the longest.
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

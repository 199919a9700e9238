//! The register pressure of one kernel.

use gfxlens_analysis::spills::SpillKind;
use serde::Serialize;

use super::{LdsHolder, Spills};
use crate::scan::KernelRecord;
use crate::sources::Location;

/// The registers at the peak that one source line made. Without a line, one kind of instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Holder {
    /// The first of the instructions that made them. All `None` for values from the launch.
    #[serde(flatten)]
    pub location: Location,
    /// Whether the source line is that of the first use, since what made them has none.
    pub is_line_of_use: bool,
    /// The mnemonic of what made most of them.
    pub instruction: Option<&'static str>,
    /// How many, AGPRs included. The four counts that follow add up to this.
    pub vgprs: u32,
    /// Made before the innermost loop around the peak, and not written in it.
    pub loop_invariants: u32,
    /// Those of matrix instructions, and what a loop updates from itself by arithmetic.
    pub accumulators: u32,
    /// Loaded, and not read yet.
    pub loads_in_flight: u32,
    /// The rest.
    pub others: u32,
    /// Their names, such as `v[4:7]`.
    pub registers: Vec<String>,
}

/// A loop, or a stretch of code that is above the budget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Span {
    /// The place of its first instruction, with the lowest of its source lines.
    #[serde(flatten)]
    pub location: Location,
    /// The highest of its source lines in that file.
    pub last_source_line: Option<u32>,
    /// Its length.
    pub instructions: usize,
    /// The most that is live in it, AGPRs included.
    pub peak_live_vgprs: u32,
    /// The loops around its peak; for a loop, those around it and itself.
    pub loop_depth: u32,
}

/// Counts of the instructions that move values because registers are short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SpillCode {
    /// Stores to fixed places in scratch.
    pub spill_stores: u32,
    /// Loads from fixed places in scratch.
    pub spill_reloads: u32,
    /// Writes of SGPRs to lanes of a VGPR.
    pub sgpr_spill_stores: u32,
    /// Reads from those lanes.
    pub sgpr_spill_reloads: u32,
    /// Copies to, from and between AGPRs.
    pub agpr_copies: u32,
}

impl SpillCode {
    pub(crate) fn count(&mut self, kind: SpillKind) {
        *match kind {
            SpillKind::Store => &mut self.spill_stores,
            SpillKind::Reload => &mut self.spill_reloads,
            SpillKind::SgprStore => &mut self.sgpr_spill_stores,
            SpillKind::SgprReload => &mut self.sgpr_spill_reloads,
            SpillKind::AgprCopy => &mut self.agpr_copies,
        } += 1;
    }
}

/// An instruction, with what is live after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LiveInstruction {
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// As the listing has it, or as it was decoded.
    pub text: String,
    /// VGPRs, AGPRs included.
    pub live_vgprs: u32,
    /// AGPRs.
    pub live_agprs: u32,
    /// Numbered SGPRs.
    pub live_sgprs: u32,
    /// The loops around it.
    pub loop_depth: u32,
}

/// The register pressure of one kernel. If its code was not analysed, the figures are `None` and the
/// lists are empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RegsRecord {
    /// What [`scan`](crate::scan()) says of it. It serialises into this record.
    #[serde(flatten)]
    pub kernel: KernelRecord,
    /// Its reachable instructions.
    pub instructions: Option<usize>,
    /// The words, statements and branches in it that were not understood.
    pub undecoded: Option<usize>,
    /// The most VGPRs that are live at once, counted with the AGPRs as `vgprs` is.
    pub peak_live_vgprs: Option<u32>,
    /// The AGPRs that are live at that point.
    pub agprs_at_peak: Option<u32>,
    /// The most numbered SGPRs that are live at once.
    pub peak_live_sgprs: Option<u32>,
    /// Whether it has calls, so that the registers inside callees are missing from the figures.
    pub has_calls: Option<bool>,
    /// The instruction after which the peak is reached.
    pub peak: Option<Location>,
    /// The innermost loop around the peak, as an index into `loops`.
    pub peak_loop: Option<usize>,
    /// Most registers first. They add up to the peak.
    pub holders: Vec<Holder>,
    /// The most VGPRs that the next step allows, if it needs a cut in VGPRs.
    pub budget_vgprs: Option<u32>,
    /// Every stretch of code in which more than that is live.
    pub regions_over_budget: Vec<Span>,
    /// Its natural loops, each before those inside it.
    pub loops: Vec<Span>,
    /// The spill code inside loops.
    pub in_loops: Option<SpillCode>,
    /// The spill code outside them.
    pub outside_loops: Option<SpillCode>,
    /// What it spills. `None` if the metadata states no spill of a VGPR.
    pub spills: Option<Spills>,
    /// What holds its LDS, as far as the files tell.
    pub lds_holders: Vec<LdsHolder>,
    /// Every instruction, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotation: Option<Vec<LiveInstruction>>,
}

impl RegsRecord {
    pub(crate) fn new(kernel: KernelRecord) -> Self {
        let cut_vgprs = kernel.cut_vgprs.filter(|&cut| cut > 0);
        Self {
            budget_vgprs: cut_vgprs.map(|cut| kernel.used().vgprs - cut),
            kernel,
            ..Self::default()
        }
    }
}

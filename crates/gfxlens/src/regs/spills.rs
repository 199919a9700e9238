//! What a kernel spills, and which source lines made those values.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use gfxlens_analysis::liveness::Liveness;
use gfxlens_analysis::spills::{Moved, Slots};
use gfxlens_isa::{Function, InstId};
use gfxlens_target::AgprFile;
use serde::Serialize;

use super::cap::{Cap, waves_with};
use crate::functions;
use crate::scan::KernelRecord;
use crate::sources::{Location, Sources};

/// The spilled values that one source line made. Without a line, one kind of instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SpillHolder {
    /// The first of the instructions that made them. All `None` for values from the launch.
    #[serde(flatten)]
    pub location: Location,
    /// The mnemonic of that instruction.
    pub instruction: Option<&'static str>,
    /// The dwords of scratch from which they are reloaded. One that is reused counts for each holder.
    pub slots: u32,
    /// The dwords that the reloads in loops fetch, each reload counted once.
    pub vgprs_reloaded_in_loops: u32,
    /// The dwords that the stores in loops write.
    pub vgprs_stored_in_loops: u32,
}

/// What a kernel keeps in scratch because VGPRs are short.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Spills {
    /// The limit that the registers are at, if they are at one.
    pub cap: Option<Cap>,
    /// The dwords of scratch that the spill code uses. With 0, all went to AGPRs or lies in callees.
    /// This and the next are `None` if the kernel is too large to follow.
    pub slots: Option<u32>,
    /// About the most values that are live at once, in registers and in scratch together.
    pub peak_live_values: Option<u32>,
    /// The occupancy with a VGPR for each of those, if the GPU has that many. An assumed workgroup size
    /// is taken to be at most 256.
    pub waves_per_simd_without_spills: Option<f64>,
    /// Those with the most traffic in loops first.
    pub holders: Vec<SpillHolder>,
}

impl Spills {
    /// `None` if `kernel` spills no VGPR, or does not say.
    pub(crate) fn of(
        function: &Function,
        kernel: &KernelRecord,
        sources: &Sources<'_>,
    ) -> Option<Self> {
        kernel.vgpr_spills.filter(|&count| count > 0)?;
        let cap = Cap::of(kernel);
        let lanes = kernel.wave_size_requested.or(kernel.wave_size).unwrap_or(64);
        let Some(slots) = Slots::new(function, &functions::spill_code(function, kernel), lanes)
        else {
            return Some(Self { cap, ..Self::default() });
        };
        let moved = slots.moved();
        let is_separate =
            kernel.modelled_gpu.is_some_and(|gpu| gpu.agpr_file() == AgprFile::Separate);
        let (in_scratch, in_registers) = (slots.live(), Liveness::new(function).counts());
        let live = |at| in_scratch[at] + super::analyse::total(in_registers[at], is_separate);
        let peak = function.instructions.ids().map(live).max();
        // The allocator has shown that the cap is too low, even if the live values would fit.
        let needed = peak.max(cap.map(|cap| cap.vgprs + 1).or(kernel.vgprs)).zip(kernel.unit());
        Some(Self {
            cap,
            slots: Some(moved.iter().map(|each| each.slot as u32 + 1).max().unwrap_or(0)),
            peak_live_values: peak,
            waves_per_simd_without_spills: needed
                .and_then(|(vgprs, unit)| waves_with(kernel, unit, vgprs)),
            holders: holders(function, sources, &moved),
        })
    }
}

fn holders(function: &Function, sources: &Sources<'_>, moved: &[Moved]) -> Vec<SpillHolder> {
    let mnemonic = |at: InstId| function.instructions[at].opcode.stem();
    let mut groups: BTreeMap<_, Vec<&Moved>> = BTreeMap::new();
    for each in moved {
        let frame = each.maker.and_then(|at| sources.frame(at));
        let kind = each.maker.filter(|_| frame.is_none()).map(mnemonic);
        groups.entry((frame, kind)).or_default().push(each);
    }
    let row = |((frame, _), members): ((_, _), Vec<&Moved>)| {
        let first = members.iter().filter_map(|each| each.maker).min();
        let reloads = members.iter().filter(|each| !each.is_store);
        let in_loops = |is_store| {
            let is_meant =
                |each: &&&Moved| each.is_store == is_store && function.loop_of(each.at).is_some();
            members.iter().filter(is_meant).count() as u32
        };
        SpillHolder {
            location: first.map(|at| sources.location(at, frame)).unwrap_or_default(),
            instruction: first.map(mnemonic),
            slots: BTreeSet::from_iter(reloads.map(|each| each.slot)).len() as u32,
            vgprs_reloaded_in_loops: in_loops(false),
            vgprs_stored_in_loops: in_loops(true),
        }
    };
    let mut rows: Vec<_> = groups.into_iter().map(row).collect();
    // The first value of what a loop carries round is stored, but the line that updates it has the reloads.
    rows.retain(|row| row.slots + row.vgprs_stored_in_loops > 0);
    rows.sort_by_key(|row| {
        Reverse((row.vgprs_reloaded_in_loops + row.vgprs_stored_in_loops, row.slots))
    });
    rows
}

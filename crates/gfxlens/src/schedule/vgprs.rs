//! The VGPRs that renaming may use, and the counts that it raises.

use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_isa::Reader;
use gfxlens_rewrite::Edit;
use gfxlens_rewrite::instrument::VgprCounts;
use gfxlens_rewrite::schedule::VgprBudget;

use super::RenamedKernel;
use crate::KernelRecord;
use crate::functions::Entry;

fn counts<'a>(reader: &'a Reader<'_>) -> Result<VgprCounts<'a>, String> {
    VgprCounts::new(reader.program().ok_or("it is no listing")?).map_err(|error| error.to_string())
}

/// For each function by its position, its budget or why it has none.
pub(super) fn budgets(
    reader: &Reader<'_>,
    functions: &[Entry],
    records: &HashMap<Arc<str>, KernelRecord>,
) -> HashMap<usize, Result<VgprBudget, String>> {
    let counts = counts(reader);
    let budget = |entry: &Entry| {
        let kernel = &entry.symbol;
        let record = records.get(kernel.name.as_str()).filter(|_| kernel.descriptor.is_some());
        let record =
            record.ok_or("it has no descriptor, so it is not known which VGPRs are free")?;
        let most = record.vgprs_at_same_occupancy().ok_or("no workgroup of it fits")?;

        counts.as_ref().map_err(Clone::clone)?.raise(kernel.function(), most)?;
        let narrow = |number: u32| u16::try_from(number).unwrap_or(u16::MAX);
        let reserved = kernel.metadata.reserved_vgprs.numbers().unwrap_or_default();
        Ok(VgprBudget {
            allocated: narrow(record.requested().vgprs),
            most: narrow(most),
            reserved: narrow(reserved.start)..narrow(reserved.end),
        })
    };
    functions.iter().map(|entry| (entry.position, budget(entry))).collect()
}

/// What gives each kernel the VGPRs that it now uses.
pub(super) fn raise(
    reader: &Reader<'_>,
    functions: &[Entry],
    renamed: &[RenamedKernel],
) -> Result<Vec<Edit>, String> {
    let grown = renamed.iter().filter(|each| each.vgprs_after > each.vgprs_before);
    let grown: HashMap<&str, u32> =
        grown.filter_map(|each| Some((&*each.name, each.vgprs_after?))).collect();
    if grown.is_empty() {
        return Ok(Vec::new());
    }
    let (counts, mut edits) = (counts(reader)?, Vec::new());
    for kernel in functions.iter().map(|entry| &entry.symbol) {
        if let Some(&vgprs) = grown.get(kernel.name.as_str()) {
            edits.extend(counts.raise(kernel.function(), vgprs)?);
        }
    }
    Ok(edits)
}

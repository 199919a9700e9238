//! The registers that lie beyond a kernel's allocation or in a reservation.

use gfxlens_machine::Op;
use std::ops::Range;

use gfxlens_analysis::check::registers::{self, Uses};
use gfxlens_analysis::check::{Rule, Severity};
use gfxlens_isa::{File, Function};
use gfxlens_object::{Descriptor, Kernel};

use super::descriptor::Fault;

/// gfx8 and gfx9 allocate SGPRs in this unit, although a descriptor counts in eights.
const SGPR_ALLOCATION_GRANULE: u32 = 16;

/// Why some registers may not be used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Limit {
    Unallocated,
    /// VGPRs from `accum_offset` on.
    Aliased,
    Reserved,
}

pub(super) fn faults(kernel: &Kernel, descriptor: Descriptor, function: &Function) -> Vec<Fault> {
    // Such a kernel grows its own allocation.
    let is_dynamic = function.instructions.iter().any(|each| Op::of(each) == Op::AllocVgprs);
    let total = descriptor.vgprs.filter(|_| !is_dynamic);
    let agprs = total.map(|total| total.saturating_sub(descriptor.accum_offset.unwrap_or(0)));
    let sgprs = descriptor.sgprs.map(|count| count.next_multiple_of(SGPR_ALLOCATION_GRANULE));
    let from = |count: Option<u32>| Some(count?..u32::MAX);
    let aliased = descriptor.accum_offset.zip(total).map(|(offset, total)| offset..total);
    let limits = [
        (Limit::Unallocated, File::Vgpr, from(total)),
        (Limit::Unallocated, File::Agpr, from(agprs)),
        (Limit::Unallocated, File::Sgpr, from(sgprs)),
        (Limit::Aliased, File::Vgpr, aliased),
        (Limit::Reserved, File::Vgpr, kernel.metadata.reserved_vgprs.numbers()),
        (Limit::Reserved, File::Sgpr, kernel.metadata.reserved_sgprs.numbers()),
    ];
    let (limits, ranges): (Vec<_>, Vec<_>) = limits
        .into_iter()
        .filter_map(|(limit, file, numbers)| {
            Some((limit, (file, numbers.filter(|numbers| !numbers.is_empty())?)))
        })
        .unzip();
    let names_agprs = || registers::uses(function, &[(File::Agpr, 0..u32::MAX)]) != [None];
    let uses = registers::uses(function, &ranges);
    let faults = limits.into_iter().zip(ranges).zip(uses).filter_map(|((limit, range), uses)| {
        let fault = fault(limit, range, uses?);
        let is_harmless = limit == Limit::Aliased && !names_agprs();
        Some(if is_harmless { Fault { severity: Severity::Warning, ..fault } } else { fault })
    });
    faults.collect()
}

fn fault(limit: Limit, (file, numbers): (File, Range<u32>), uses: Uses) -> Fault {
    let kind = match file {
        File::Vgpr => "VGPRs",
        File::Agpr => "AGPRs",
        _ => "SGPRs",
    };
    let (first, last) = (numbers.start, numbers.end - 1);
    let (rule, limit) = match limit {
        Limit::Unallocated => {
            (Rule::RegisterBeyondAllocation, format!("the descriptor allocates {first} {kind}"))
        }
        Limit::Aliased => {
            (Rule::RegisterBeyondAllocation, format!("the AGPRs start at accum_offset {first}"))
        }
        Limit::Reserved => {
            (Rule::ReservedRegisterUsed, format!("{kind} {first} to {last} are reserved for tools"))
        }
    };
    let others = match uses.instructions {
        1 => String::new(),
        count => format!(" ({count} instructions, this is the first)"),
    };
    let message = format!("registers up to {} are used, but {limit}{others}", uses.highest);
    Fault { at: Some(uses.first), ..Fault::new(rule, message) }
}

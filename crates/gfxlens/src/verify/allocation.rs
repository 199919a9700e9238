//! The registers that the second function is given, and whether it keeps to them.

use std::collections::BTreeSet;

use gfxlens_isa::{File, Flow, Function, Register};
use gfxlens_object::{Descriptor, Kernel};

use crate::KernelRecord;

/// VCC, flat scratch and the XNACK mask lie at the top of the SGPRs that a wave is given.
const MAX_EXTRA_SGPRS: u32 = 6;

fn named(function: &Function) -> BTreeSet<(File, u16)> {
    let registers = function.instructions.iter().flat_map(|each| each.named_accesses());
    registers
        .flat_map(|(register, _)| register.numbers().map(move |number| (register.file, number)))
        .collect()
}

fn count(named: &BTreeSet<(File, u16)>, file: File) -> u32 {
    named
        .range((file, 0)..=(file, u16::MAX))
        .next_back()
        .map_or(0, |&(_, number)| u32::from(number) + 1)
}

/// Compares the counts of VGPRs, which are all that may differ in a descriptor. `record` is that of the first kernel.
/// If they have grown and that is sound, it gives a remark.
///
/// # Errors
/// With the difference in words.
pub(super) fn compare(
    [old, new]: [&Kernel; 2],
    function: &Function,
    record: Option<&KernelRecord>,
) -> Result<Option<String>, String> {
    let stated = [old, new].map(|kernel| kernel.metadata.vgprs);
    if stated[1] < stated[0] || stated[0].is_some() != stated[1].is_some() {
        return Err("its metadata states fewer VGPRs".into());
    }
    let (was, now) = match (old.descriptor, new.descriptor) {
        (Some(was), Some(now)) => (was, now),
        (None, None) => return Ok(None),
        _ => return Err("only one of the two has a descriptor".into()),
    };
    if was != (Descriptor { vgprs: was.vgprs, accum_offset: was.accum_offset, ..now }) {
        return Err("its descriptor differs".into());
    }
    let [vgprs, new_vgprs] = [was, now].map(|descriptor| descriptor.vgprs.unwrap_or(0));
    if new_vgprs < vgprs {
        return Err(format!("its descriptor has {new_vgprs} VGPRs, and had {vgprs}"));
    }
    if stated[1] != stated[0] && stated[1] > now.vgprs {
        return Err("its metadata states more VGPRs than its descriptor has".into());
    }
    if let Some((offset, new_offset)) =
        was.accum_offset.zip(now.accum_offset).filter(|it| it.0 != it.1)
    {
        let named = named(function);
        let has_callees = function.flows.contains(&Flow::Call);
        let agprs =
            if has_callees { vgprs.saturating_sub(offset) } else { count(&named, File::Agpr) };
        // A VGPR from the offset on is another name of an AGPR.
        if new_offset < offset
            || new_offset + agprs > new_vgprs
            || count(&named, File::Vgpr) > offset
        {
            return Err(format!("its AGPRs start at {new_offset}, and started at {offset}"));
        }
    }
    match record.and_then(KernelRecord::vgprs_at_same_occupancy) {
        _ if new_vgprs == vgprs => Ok(None),
        Some(most) if new_vgprs <= most => Ok(Some(format!(
            "its descriptor has {new_vgprs} VGPRs in place of {vgprs}, at the same occupancy"
        ))),
        most => Err(format!(
            "its descriptor has {new_vgprs} VGPRs in place of {vgprs}, and only {} keep its occupancy. If the launch \
             makes up for that, give --workgroup-size or --dynamic-lds",
            most.unwrap_or(vgprs)
        )),
    }
}

/// A register that only the second function names and that is not its own to use, in words.
pub(super) fn trespass(
    kernel: &Kernel,
    [old, new]: [&Function; 2],
    is_callee: bool,
) -> Option<String> {
    if is_callee {
        let known = named(old);
        let is_beyond = |&(file, number): &(File, u16)| {
            file != File::Special && u32::from(number) >= count(&known, file)
        };
        let register = named(new)
            .into_iter()
            .find(is_beyond)
            .map(|(file, number)| Register::new(file, number, 1))?;
        return Some(format!("it names {register}, which the kernels that call it need not have"));
    }
    let (descriptor, known) = (kernel.descriptor?, named(old));
    let vgprs = descriptor.vgprs.unwrap_or(0);
    // A VGPR from that offset on is another name of an AGPR.
    let has_two_names =
        descriptor.accum_offset.is_some_and(|offset| count(&known, File::Vgpr) > offset);
    let why_not = |&(file, number): &(File, u16)| {
        let (limit, reserved) = match file {
            File::Vgpr => (
                descriptor.accum_offset.unwrap_or(vgprs).min(vgprs),
                kernel.metadata.reserved_vgprs,
            ),
            File::Agpr => {
                (vgprs.saturating_sub(descriptor.accum_offset.unwrap_or(0)), Default::default())
            }
            File::Sgpr => {
                let given = descriptor
                    .sgprs
                    .map_or(u32::MAX, |sgprs| sgprs.saturating_sub(MAX_EXTRA_SGPRS));
                (given.max(count(&known, file)), kernel.metadata.reserved_sgprs)
            }
            File::Ttmp | File::Special => return None,
        };
        let register = Register::new(file, number, 1);
        match u32::from(number) {
            number if number >= limit => {
                Some(format!("it names {register}, which its descriptor does not give it"))
            }
            number if reserved.numbers().is_some_and(|range| range.contains(&number)) => {
                Some(format!("it names {register}, which is reserved for tools"))
            }
            _ => None,
        }
    };
    let aliased = has_two_names
        .then(|| "it has other registers, and names its AGPRs as VGPRs too".to_owned());
    named(new).difference(&known).find_map(why_not).or(aliased)
}

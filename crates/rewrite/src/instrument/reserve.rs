//! Allocates more registers to a kernel than it uses, and records where they start.

use gfxlens_machine::Op;
use std::ops::Range;

use gfxlens_object::{CodeTarget, Kernel, Module};
use gfxlens_target::{AgprFile, Resources, Unit, llvm};

use super::counts::Counts;
use super::outline::{DescriptorBlock, Outline};
use super::{Granted, Refusal, Request, Requests, Shortage};
use crate::{Edit, Line};

/// In a unified file, the VGPRs that an instruction can name, and the unit of `accum_offset`.
const MAX_ARCH_VGPRS: u32 = 256;
const ACCUM_OFFSET_GRANULE: u32 = 4;

/// A v2 header counts SGPRs in this unit.
const SGPR_ENCODING_GRANULE: u32 = 8;

/// The extra SGPRs that lie within a fixed count.
const FIXED_EXTRA_SGPRS: u32 = 6;

/// One wave for each SIMD of a wave64 unit.
const TYPICAL_WORKGROUP_SIZE: u32 = 256;

/// The most that a kernel may have.
struct Limits {
    /// AGPRs included.
    total_vgprs: u32,
    arch_vgprs: u32,
    /// Without the extras.
    sgprs: u32,
}

struct Reservation<'a> {
    outline: &'a Outline<'a>,
    kernel: &'a Kernel,
    block: &'a DescriptorBlock<'a>,
    unit: Unit,
    used: Counts,
    request: Request,
}

pub(super) fn reserve(
    outline: &Outline<'_>,
    module: &Module,
    kernel: &Kernel,
    request: Request,
    requests: &Requests,
) -> Result<(Granted, Vec<Edit>), Refusal> {
    let name = kernel.function();
    let explain = |cause: &str| format!("cannot reserve registers in kernel '{name}': {cause}");
    let refuse = |cause: &str| Refusal::Impossible(explain(cause));
    let found = kernel.descriptor.zip(outline.descriptors.get(name));
    let (Some((descriptor, block)), CodeTarget::Known(target)) = (found, &module.target) else {
        return Err(refuse("it has no descriptor"));
    };
    let unit = Unit::new(target.gpu())
        .with_cu_mode(descriptor.cu_mode == Some(true))
        .with_wave_size(descriptor.wave_size);
    let unit = unit.map_err(|error| Refusal::Impossible(format!("kernel '{name}': {error}")))?;
    let metadata = &kernel.metadata;
    let largest = metadata
        .required_workgroup_size
        .or(metadata.max_workgroup_size)
        .unwrap_or(TYPICAL_WORKGROUP_SIZE);
    let workgroup_size =
        metadata.required_workgroup_size.unwrap_or(largest.min(TYPICAL_WORKGROUP_SIZE));
    let resources = Resources::new(workgroup_size)
        .with_vgprs(descriptor.vgprs.unwrap_or(0))
        .with_sgprs(descriptor.sgprs.unwrap_or(0))
        .with_lds_bytes(descriptor.lds_bytes.saturating_add(requests.dynamic_lds_bytes));
    let uncapped = requests.uncapped.get(name).map_or(resources, |[vgprs, sgprs]| {
        resources.with_vgprs(vgprs.unwrap_or(0)).with_sgprs(sgprs.unwrap_or(0))
    });
    let waves = |resources| unit.occupancy(resources).waves_per_simd;
    let mut granted = Granted {
        name: name.into(),
        waves_per_simd: [waves(uncapped), waves(resources)],
        workgroup_size,
        ..Granted::default()
    };
    if request.vgprs == 0 && request.sgprs == 0 {
        return Ok((granted, Vec::new()));
    }

    let reached = outline.reached_by(name);
    let functions = || reached.iter().map(|&index| &outline.functions[index]);
    // A call through a pointer may reach any function whose address is taken.
    if functions().any(|each| each.has_calls && outline.calls_blindly(each))
        && let Some(callee) =
            outline.undefined(&reached).find(|&name| !requests.variables.contains(name))
    {
        let is_named = functions().any(|each| each.has_calls && each.references.contains(&callee));
        let verb = if is_named { "calls" } else { "may call" };
        return Err(Refusal::Undefined(explain(&format!(
            "it {verb} '{callee}', which is not defined in this module"
        ))));
    }
    if metadata.reserved_vgprs.numbers().or(metadata.reserved_sgprs.numbers()).is_some() {
        return Err(refuse("it has a reservation already"));
    }
    if functions()
        .flat_map(|each| outline.statements_of(each))
        .any(|(_, each)| Op::named(each.name) == Some(Op::AllocVgprs))
    {
        return Err(refuse("it allocates its VGPRs as it runs"));
    }
    let used = Counts::of(outline, *target, (kernel, descriptor, block), &reached)?;
    if used.agprs > 0 && descriptor.accum_offset.is_some_and(|offset| used.vgprs > offset) {
        return Err(refuse("it names its AGPRs as VGPRs too"));
    }

    let reservation = Reservation { outline, kernel, block, unit, used, request };
    let limits = reservation.limits(largest, requests.keeps_occupancy.then_some(uncapped));
    let shortages = reservation.shortages(&limits)?;
    if !shortages.is_empty() {
        let (causes, caps): (Vec<_>, Vec<_>) = shortages.into_iter().unzip();
        let functions = functions().map(|each| each.name.into()).collect();
        return Err(Refusal::NoRoom(vec![Shortage {
            kernel: name.into(),
            functions,
            caps: caps.concat(),
            cause: causes.join(", and "),
        }]));
    }
    (granted.vgprs, granted.sgprs) = (reservation.vgprs(), reservation.sgprs());
    let grown = resources
        .with_vgprs(resources.vgprs.max(reservation.total_vgprs()))
        .with_sgprs(resources.sgprs.max(granted.sgprs.end + used.extra_sgprs));
    granted.waves_per_simd[1] = waves(grown);
    let edits = if block.is_v2 {
        reservation.v2_edits()?
    } else {
        reservation.edits().map_err(|cause| refuse(&cause))?
    };
    Ok((granted, edits))
}

/// A shortage in words, and the caps that would end it.
type Cure = (String, Vec<(&'static str, u32)>);

impl Reservation<'_> {
    fn vgprs(&self) -> Range<u32> {
        self.used.vgprs..self.used.vgprs.saturating_add(self.request.vgprs)
    }

    fn sgprs(&self) -> Range<u32> {
        self.used.sgprs..self.used.sgprs.saturating_add(self.request.sgprs)
    }

    fn total_vgprs(&self) -> u32 {
        self.unit.gpu().total_vgprs(self.vgprs().end, self.used.agprs)
    }

    fn is_unified(&self) -> bool {
        self.unit.gpu().agpr_file() == AgprFile::Unified
    }

    /// The assembler is no guard: it accepts more than a wave can have.
    fn limits(&self, largest_workgroup: u32, kept: Option<Resources>) -> Limits {
        let (unit, gpu, extras) = (self.unit, self.unit.gpu(), self.used.extra_sgprs);
        let model = llvm::Model::new(unit);
        let mut total_vgprs = unit.max_vgprs();
        let mut sgprs = match gpu.fixed_sgprs() {
            Some(fixed) => fixed - FIXED_EXTRA_SGPRS,
            None if gpu.isa_version().0 < 8 => model.addressable_sgprs() - extras,
            None => model.addressable_sgprs(),
        };
        let waves = self.request.min_waves_per_simd;
        let asked = (waves > 1)
            .then(|| unit.budget(unit.wave_size().lanes() * unit.simds(), waves))
            .flatten();
        for budget in
            [unit.budget(largest_workgroup, 1), asked, kept.and_then(|kept| unit.headroom(kept))]
                .into_iter()
                .flatten()
        {
            total_vgprs = total_vgprs.min(budget.max_vgprs);
            sgprs = if gpu.shares_sgprs() {
                sgprs.min(budget.max_sgprs.saturating_sub(extras))
            } else {
                sgprs
            };
        }
        Limits {
            total_vgprs,
            arch_vgprs: if self.is_unified() {
                total_vgprs.min(MAX_ARCH_VGPRS)
            } else {
                total_vgprs
            },
            sgprs,
        }
    }

    fn shortages(&self, limits: &Limits) -> Result<Vec<Cure>, Refusal> {
        let (Request { vgprs, sgprs, .. }, used) = (self.request, self.used);
        let most = [
            (vgprs, "vector", limits.arch_vgprs.saturating_sub(used.launch_vgprs)),
            (sgprs, "scalar", limits.sgprs.saturating_sub(used.launch_sgprs)),
        ];
        if let Some((count, kind, most)) = most.into_iter().find(|&(count, _, most)| count > most) {
            let name = self.kernel.function();
            return Err(Refusal::Impossible(format!(
                "cannot reserve {count} {kind} registers in kernel '{name}': at most {most} are available"
            )));
        }
        let mut found = Vec::new();
        if vgprs > 0
            && (self.vgprs().end > limits.arch_vgprs || self.total_vgprs() > limits.total_vgprs)
        {
            let (count, limit) = match self.vgprs().end > limits.arch_vgprs {
                true => (used.vgprs, limits.arch_vgprs),
                false => (self.unit.gpu().total_vgprs(used.vgprs, used.agprs), limits.total_vgprs),
            };
            // In a unified file LLVM doubles the cap, and must be told how much of it is for AGPRs.
            let agprs = limits.total_vgprs.checked_sub(MAX_ARCH_VGPRS).filter(|&rest| rest > 0);
            let caps = match self.is_unified() {
                true => vec![
                    (
                        "amdgpu-num-vgpr",
                        limits
                            .total_vgprs
                            .saturating_sub(vgprs.next_multiple_of(ACCUM_OFFSET_GRANULE))
                            / 2,
                    ),
                    (
                        "amdgpu-agpr-alloc",
                        agprs.unwrap_or(used.agprs.next_multiple_of(ACCUM_OFFSET_GRANULE)),
                    ),
                ],
                false => vec![("amdgpu-num-vgpr", limits.total_vgprs - vgprs)],
            };
            found.push((format!("it uses {count} of the {limit} VGPRs that it may have, which leaves no room for {vgprs}"), caps));
        }
        if sgprs > 0 && self.sgprs().end > limits.sgprs {
            // The cap counts the extras, and from gfx10 on VCC even if it is unused.
            let extras = if self.unit.gpu().shares_sgprs() { used.extra_sgprs } else { 2 };
            let cause = format!(
                "it uses {} of the {} SGPRs that it may have, which leaves no room for {sgprs}",
                used.sgprs, limits.sgprs
            );
            found.push((cause, vec![("amdgpu-num-sgpr", limits.sgprs - sgprs + extras)]));
        }
        Ok(found)
    }

    /// The keys that record the reservation, with their values.
    fn records(&self) -> Vec<(String, u32)> {
        let ranges = [("vgpr", self.vgprs()), ("sgpr", self.sgprs())]
            .into_iter()
            .filter(|(_, range)| !range.is_empty());
        ranges
            .flat_map(|(file, range)| {
                [
                    (format!("reserved_{file}_first"), range.start),
                    (format!("reserved_{file}_count"), range.end - range.start),
                ]
            })
            .collect()
    }

    fn raise(&self, key: &str, least: u32) -> Result<Option<Edit>, gfxlens_asm::Error> {
        self.block.raise(self.outline, key, least)
    }

    fn v2_edits(&self) -> Result<Vec<Edit>, gfxlens_asm::Error> {
        let (gpu, sgprs) = (self.unit.gpu(), self.sgprs().end + self.used.extra_sgprs);
        let blocks = |count: u32, granule: u32| count.max(1).div_ceil(granule) - 1;
        let mut keys = self.records();
        if self.request.vgprs > 0 {
            let granule = gpu.vgpr_encoding_granule(self.unit.wave_size()).unwrap_or(1);
            keys.push(("workitem_vgpr_count".into(), self.total_vgprs()));
            keys.push((
                "granulated_workitem_vgpr_count".into(),
                blocks(self.total_vgprs(), granule),
            ));
        }
        if self.request.sgprs > 0 {
            keys.push(("wavefront_sgpr_count".into(), sgprs));
            keys.extend(gpu.shares_sgprs().then(|| {
                ("granulated_wavefront_sgpr_count".into(), blocks(sgprs, SGPR_ENCODING_GRANULE))
            }));
        }
        keys.iter().filter_map(|(key, value)| self.raise(key, *value).transpose()).collect()
    }

    fn edits(&self) -> Result<Vec<Edit>, String> {
        let (mut keys, mut counts) = (Vec::new(), Vec::new());
        if self.request.vgprs > 0 {
            // The names of AGPRs count from the offset, so moving it changes no instruction.
            let offset = self.vgprs().end.next_multiple_of(ACCUM_OFFSET_GRANULE);
            keys.extend(self.is_unified().then_some((".amdhsa_accum_offset", offset)));
            keys.push((".amdhsa_next_free_vgpr", self.total_vgprs()));
            counts.push((".vgpr_count", self.total_vgprs()));
        }
        if self.request.sgprs > 0 {
            keys.push((".amdhsa_next_free_sgpr", self.sgprs().end));
            counts.push((".sgpr_count", self.sgprs().end + self.used.extra_sgprs));
        }
        let raised = keys.into_iter().filter_map(|(key, least)| self.raise(key, least).transpose());
        let mut edits: Vec<Edit> =
            raised.collect::<Result<_, _>>().map_err(|error| error.to_string())?;

        let entries = self
            .outline
            .metadata
            .get(self.kernel.function())
            .ok_or("it has no metadata to record that in")?;
        let entry = |key: &str| entries.iter().find(|entry| entry.key == key);
        for (key, least) in counts {
            edits.extend(self.outline.raise_count(entries, key, least)?);
        }
        let anchor = entry(".symbol").or(entry(".name")).ok_or("its metadata has no .symbol")?;
        let indent = self.outline.before_key(anchor)?.replace('-', " ");
        let records = self
            .records()
            .into_iter()
            .map(|(key, value)| Line::New(format!("{indent}.amdgpu_tools.{key}: {value}")));
        edits
            .push(Edit { lines: anchor.line + 1..anchor.line + 1, replacement: records.collect() });
        Ok(edits)
    }
}

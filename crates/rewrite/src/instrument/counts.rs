//! The registers that a kernel and its callees use.

use gfxlens_asm::{Error, Kind, RegisterPrefix, register_names};
use gfxlens_object::{Descriptor, Kernel};
use gfxlens_target::{AgprFile, Feature, TargetId};

use super::outline::{DescriptorBlock, Outline};

/// The system SGPRs, each with its key in both kinds of descriptor and whether it is on by default.
const SYSTEM_SGPRS: [(&str, &str, u32); 5] = [
    (".amdhsa_system_sgpr_workgroup_id_x", "enable_sgpr_workgroup_id_x", 1),
    (".amdhsa_system_sgpr_workgroup_id_y", "enable_sgpr_workgroup_id_y", 0),
    (".amdhsa_system_sgpr_workgroup_id_z", "enable_sgpr_workgroup_id_z", 0),
    (".amdhsa_system_sgpr_workgroup_info", "enable_sgpr_workgroup_info", 0),
    (
        ".amdhsa_system_sgpr_private_segment_wavefront_offset",
        "enable_sgpr_private_segment_wave_byte_offset",
        0,
    ),
];

/// Each is the number of the first register that is free.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    /// Those that the launch fills, which no compiler can give up.
    pub launch_vgprs: u32,
    pub launch_sgprs: u32,
    /// VCC, flat scratch and the XNACK mask, which lie above the others.
    pub extra_sgprs: u32,
}

impl DescriptorBlock<'_> {
    pub fn value(&self, outline: &Outline<'_>, key: &str) -> Result<Option<u32>, Error> {
        let Some(&at) = self.keys.get(key) else { return Ok(None) };
        outline.program.require_plain(at)?;
        let value = outline.program.evaluate(outline.statement(at).arguments, at)?;
        Ok(Some(value.clamp(0, u32::MAX.into()) as u32))
    }
}

impl Counts {
    /// `functions` are the kernel and all that it reaches.
    pub fn of(
        outline: &Outline<'_>,
        target: TargetId,
        (kernel, descriptor, block): (&Kernel, Descriptor, &DescriptorBlock<'_>),
        functions: &[usize],
    ) -> Result<Self, Error> {
        let gpu = target.gpu();
        let value = |key, v2_key| block.value(outline, if block.is_v2 { v2_key } else { key });
        let flag = |key, default| {
            Ok::<_, Error>(block.value(outline, key)?.map_or(default, |value| value != 0))
        };
        let mut launch_sgprs = value(".amdhsa_user_sgpr_count", "user_sgpr_count")?.unwrap_or(0);
        for (key, v2_key, default) in SYSTEM_SGPRS {
            launch_sgprs =
                launch_sgprs.saturating_add(value(key, v2_key)?.unwrap_or(default).min(1));
        }
        let may_replay =
            gpu.can_select(Feature::Xnack) && target.setting(Feature::Xnack) != Some(false);
        let extra_sgprs = gpu.extra_sgprs(
            flag(".amdhsa_reserve_vcc", true)?,
            flag(".amdhsa_reserve_flat_scratch", true)?,
            flag(".amdhsa_reserve_xnack_mask", may_replay)?,
        );

        // The descriptor is padded, so it only serves where the compiler has left no count.
        let total = value(".amdhsa_next_free_vgpr", "workitem_vgpr_count")?.unwrap_or(0);
        let agprs_start = descriptor.accum_offset.unwrap_or(total).min(total);
        let agprs = if gpu.agpr_file() == AgprFile::Unified {
            total - agprs_start
        } else {
            kernel.metadata.agprs.unwrap_or(0)
        };
        let resource = |what| outline.resource(kernel.function(), what);
        let mut counts = Self {
            vgprs: resource("num_vgpr")?
                .unwrap_or(agprs_start)
                .max(descriptor.workitem_id_vgprs.into()),
            agprs: resource("num_agpr")?.unwrap_or(agprs),
            sgprs: resource("numbered_sgpr")?
                .or(value(".amdhsa_next_free_sgpr", "wavefront_sgpr_count")?)
                .unwrap_or(0)
                .max(launch_sgprs),
            launch_vgprs: descriptor.workitem_id_vgprs.into(),
            launch_sgprs,
            extra_sgprs,
        };
        // Inline assembly can name registers that the compiler was not told of.
        let statements =
            functions.iter().flat_map(|&index| outline.statements_of(&outline.functions[index]));
        for (at, statement) in statements
            .filter(|(_, each)| each.kind == Kind::Instruction && !each.name.contains("branch"))
        {
            // A symbol may have a register's name.
            let operands = statement.arguments.split(',').filter(|operand| !operand.contains('@'));
            for name in operands.flat_map(register_names) {
                let count = match name.prefix {
                    RegisterPrefix::Vgpr => &mut counts.vgprs,
                    RegisterPrefix::Agpr => &mut counts.agprs,
                    RegisterPrefix::Sgpr => &mut counts.sgprs,
                    RegisterPrefix::Ttmp => continue,
                };
                let last =
                    name.last.parse().ok().or_else(|| outline.program.evaluate(name.last, at).ok());
                *count =
                    last.map_or(*count, |last: i64| (*count).max(last.clamp(0, 1023) as u32 + 1));
            }
        }
        Ok(counts)
    }
}

//! The record of one kernel.

use std::sync::Arc;

use gfxlens_object::{Kernel, Place, TritonLaunch};
use gfxlens_target::{Gpu, Limiters};

use super::columns::kernel_record;

/// One wave for each SIMD of a wave64 unit, so that any register count can launch.
pub(crate) const DEFAULT_WORKGROUP_SIZE: u32 = 256;

/// The file, member, bundle, target and name, which together single a kernel out.
pub(crate) type Identity<'a> = (&'a str, Option<&'a str>, u32, &'a str, &'a str);

/// Where a record's workgroup size comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SizeSource {
    /// The kernel requires it.
    Required,
    /// Triton's JSON states it.
    Triton,
    /// The caller gave it.
    Given,
    /// It is the most that the kernel allows.
    Maximum,
    /// Nothing is known, so 256 is assumed.
    #[default]
    Default,
    /// A kernel trace shows it.
    Measured,
    /// It is the largest that fits, where the kernel's maximum, or 256 without one, does not.
    Fitting,
}

impl SizeSource {
    /// The name in machine-readable output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Required => "required",
            Self::Triton => "triton",
            Self::Given => "given",
            Self::Maximum => "maximum",
            Self::Default => "default",
            Self::Measured => "measured",
            Self::Fitting => "fitting",
        }
    }
}

// JSON, CSV and the reading of a saved scan all follow from this list. A new field goes at the end, since
// programs may read the CSV by position. `=> saved` marks what the files state: the rest is computed
// again when a saved scan is opened.
kernel_record! {
    /// One kernel in one code object or listing. `None` means unknown, or not applicable.
    ///
    /// It serialises as a flat map with these names, as in `scan --format json`.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[cfg_attr(test, derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub struct KernelRecord {
        /// The file, starting with the path that was given.
        pub file: Arc<str>,
        /// The name inside an archive. Those of nested archives are joined by `!`.
        pub member: Option<Arc<str>>,
        /// Which bundle of the file or member, counted from 0.
        pub bundle: u32,
        /// The target ID that it was built for.
        pub target: Arc<str>,
        /// The mangled name.
        pub name: String,
        /// The C++ name, if that was asked for.
        #[cfg_attr(test, schemars(skip_serializing_if = "Option::is_none"))]
        pub demangled: Option<Arc<str>>,

        /// Lanes per wave. This and the fields up to `dynamic_stack` are as the metadata states them.
        pub wave_size: Option<u32> => saved,
        /// The largest workgroup that may be launched.
        pub max_workgroup_size: Option<u32> => saved,
        /// VGPRs in use, AGPRs included.
        pub vgprs: Option<u32> => saved,
        /// AGPRs in use.
        pub agprs: Option<u32> => saved,
        /// SGPRs in use, with VCC, XNACK mask and flat scratch.
        pub sgprs: Option<u32> => saved,
        /// Static LDS per workgroup.
        pub lds_bytes: Option<u32> => saved,
        /// Scratch per work-item.
        pub scratch_bytes: Option<u32> => saved,
        /// Spilled VGPRs.
        pub vgpr_spills: Option<u32> => saved,
        /// Spilled SGPRs.
        pub sgpr_spills: Option<u32> => saved,
        /// Whether recursion or indirect calls make the scratch a lower bound.
        pub dynamic_stack: Option<bool> => saved,

        /// VGPRs allocated. This and the fields up to `cu_mode` are as the descriptor encodes them.
        pub vgprs_requested: Option<u32> => saved,
        /// SGPRs allocated, up to gfx9.
        pub sgprs_requested: Option<u32> => saved,
        /// Static LDS per workgroup.
        pub lds_bytes_requested: Option<u32> => saved,
        /// Scratch per work-item.
        pub scratch_bytes_requested: Option<u32> => saved,
        /// Lanes per wave.
        pub wave_size_requested: Option<u32> => saved,
        /// Where the AGPRs start in a unified register file.
        pub accum_offset: Option<u32> => saved,
        /// Whether a workgroup keeps to one CU, on a GPU with WGPs.
        pub cu_mode: Option<bool> => saved,

        /// The assumed workgroup size.
        pub workgroup_size: u32,
        /// Where the workgroup size comes from.
        #[cfg_attr(test, schemars(with = "String"))]
        pub workgroup_size_source: SizeSource,
        /// The dynamic LDS per workgroup. Where it is unknown, the occupancy is that without any.
        pub dynamic_lds_bytes: Option<u32> => saved,

        /// The GPU that the occupancy is for; for a generic target, one of its members.
        #[cfg_attr(test, schemars(with = "Option<String>"))]
        pub modelled_gpu: Option<&'static Gpu>,
        /// Whole workgroups per CU or WGP. With 0, the kernel cannot launch.
        pub workgroups_per_unit: Option<u32>,
        /// Waves per SIMD by the hardware model; may be fractional.
        pub waves_per_simd: Option<f64>,
        /// The wave slots of a SIMD.
        pub max_waves_per_simd: Option<u32>,
        /// Why no further workgroup fits.
        #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
        pub limited_by: Option<Limiters>,

        /// Waves per SIMD after the next step. `None` if no cut helps at this workgroup size.
        pub next_waves_per_simd: Option<f64>,
        /// VGPRs to free for that step.
        pub cut_vgprs: Option<u32>,
        /// SGPRs to free for that step.
        pub cut_sgprs: Option<u32>,
        /// LDS to free for that step.
        pub cut_lds_bytes: Option<u32>,
        /// The `waves_per_eu` that the step needs, where the present one holds the kernel back.
        pub next_waves_per_eu: Option<u32>,
        /// The VGPRs that can be added without losing a workgroup.
        pub headroom_vgprs: Option<u32>,
        /// The SGPRs that can be added.
        pub headroom_sgprs: Option<u32>,
        /// The LDS that can be added.
        pub headroom_lds_bytes: Option<u32>,

        /// The code object version, 2 to 6.
        pub code_object_version: Option<u32> => saved,
        /// The size of the function symbol. Hand-written kernels often leave it at 0.
        pub symbol_bytes: Option<u64> => saved,
        /// Whether the kernel does nothing, or only traps.
        pub stub: bool,

        /// The hash of the compilation. This and the following fields are from Triton's JSON.
        pub triton_hash: Option<String> => saved,
        /// Waves per workgroup.
        pub num_warps: Option<u32> => saved,
        /// Stages of software pipelining.
        pub num_stages: Option<u32> => saved,
        /// Workgroups per cluster.
        pub num_ctas: Option<u32> => saved,
        /// The occupancy that the compiler was told to aim for; 0 for none.
        pub waves_per_eu: Option<u32> => saved,

        /// The number of the first VGPR that is reserved for tools, if any are.
        pub reserved_vgpr_first: Option<u32> => saved,
        /// How many VGPRs are reserved.
        pub reserved_vgpr_count: Option<u32> => saved,
        /// The number of the first SGPR that is reserved for tools, if any are.
        pub reserved_sgpr_first: Option<u32> => saved,
        /// How many SGPRs are reserved.
        pub reserved_sgpr_count: Option<u32> => saved,

        /// The tiles that it loads and stores, such as `32x64xf16 64x64xf32`, from Triton's `.ttir`.
        pub triton_tiles: Option<String> => saved,

        /// The time of all its launches. This and the following fields are from a kernel trace.
        pub measured_time_ns: Option<u64> => saved,
        /// That as a share of the time of all launches in the trace, from 0 to 1.
        pub measured_time_share: Option<f64> => saved,
        /// How often it was launched.
        pub measured_launches: Option<u64> => saved,
        /// With how many combinations of workgroup size and dynamic LDS.
        pub measured_shapes: Option<u64> => saved,
        /// The workgroup size of the shape with the most time.
        pub measured_workgroup_size: Option<u32> => saved,
        /// The dynamic LDS of that shape, if the trace has it.
        pub measured_dynamic_lds_bytes: Option<u32> => saved,

        /// The side of the matrix instruction that Triton was told to use; 0 for any.
        pub matrix_instr_nonkdim: Option<u32> => saved,
        /// Triton's option of this name.
        pub kpack: Option<u32> => saved,
    }
}

impl KernelRecord {
    /// The registers to free for the next step, if nothing else has to change.
    pub fn registers_to_next_step(&self) -> Option<u32> {
        let only_registers = self.cut_lds_bytes == Some(0) && self.next_waves_per_eu.is_none();
        Some(self.cut_vgprs? + self.cut_sgprs?).filter(|_| only_registers)
    }

    /// Whether neither the files nor the caller state the workgroup size.
    pub(crate) fn is_size_assumed(&self) -> bool {
        use SizeSource::{Default, Fitting, Maximum};
        matches!(self.workgroup_size_source, Maximum | Default | Fitting)
    }

    /// The metadata's count or, without one, the descriptor's.
    pub(crate) fn known_vgprs(&self) -> Option<u32> {
        self.vgprs.or(self.vgprs_requested)
    }

    /// The larger of the metadata's figure and the descriptor's.
    pub(crate) fn most_scratch_bytes(&self) -> Option<u32> {
        self.scratch_bytes.max(self.scratch_bytes_requested)
    }

    /// The options of a Triton compilation that its JSON states, by their names there.
    pub(crate) fn triton_options(&self) -> [(&'static str, Option<u32>); 4] {
        [
            ("num_warps", self.num_warps),
            ("num_stages", self.num_stages),
            ("num_ctas", self.num_ctas),
            ("waves_per_eu", self.waves_per_eu),
        ]
    }

    pub(crate) fn origin(&self) -> String {
        crate::read::origin(&self.file, self.member.as_deref())
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        (&self.file, self.member.as_deref(), self.bundle, &self.target, &self.name)
    }

    /// What the files say, without any occupancy yet.
    pub(super) fn new(
        place: &Place,
        target: &Arc<str>,
        code_object_version: Option<u32>,
        kernel: Kernel,
        triton: Option<&TritonLaunch>,
    ) -> Self {
        let Kernel { name, metadata, descriptor, symbol_bytes, is_stub, .. } = kernel;
        let lanes = descriptor.map(|descriptor| descriptor.wave_size.lanes());
        let num_warps = triton.and_then(|launch| launch.num_warps);
        let (vgprs, sgprs) = (metadata.reserved_vgprs.numbers(), metadata.reserved_sgprs.numbers());
        let sizes = [
            (metadata.required_workgroup_size, SizeSource::Required),
            (
                num_warps.zip(lanes).map(|(waves, lanes)| waves.saturating_mul(lanes)),
                SizeSource::Triton,
            ),
            (metadata.max_workgroup_size, SizeSource::Maximum),
        ];
        let (workgroup_size, workgroup_size_source) = (sizes.into_iter())
            .find_map(|(size, source)| Some((size.filter(|&size| size > 0)?, source)))
            .unwrap_or((DEFAULT_WORKGROUP_SIZE, SizeSource::Default));
        Self {
            file: place.file.clone(),
            member: place.member.clone(),
            bundle: place.bundle,
            target: target.clone(),
            name,
            wave_size: metadata.wave_size,
            max_workgroup_size: metadata.max_workgroup_size,
            vgprs: metadata.vgprs,
            agprs: metadata.agprs,
            sgprs: metadata.sgprs,
            lds_bytes: metadata.lds_bytes,
            scratch_bytes: metadata.scratch_bytes,
            vgpr_spills: metadata.vgpr_spills,
            sgpr_spills: metadata.sgpr_spills,
            dynamic_stack: metadata.dynamic_stack,
            vgprs_requested: descriptor.and_then(|descriptor| descriptor.vgprs),
            sgprs_requested: descriptor.and_then(|descriptor| descriptor.sgprs),
            lds_bytes_requested: descriptor.map(|descriptor| descriptor.lds_bytes),
            scratch_bytes_requested: descriptor.map(|descriptor| descriptor.scratch_bytes),
            wave_size_requested: lanes,
            accum_offset: descriptor.and_then(|descriptor| descriptor.accum_offset),
            cu_mode: descriptor.and_then(|descriptor| descriptor.cu_mode),
            workgroup_size,
            workgroup_size_source,
            dynamic_lds_bytes: triton.map(|launch| launch.dynamic_lds_bytes),
            code_object_version,
            symbol_bytes,
            stub: is_stub,
            triton_hash: triton.and_then(|launch| launch.hash.clone()),
            num_warps,
            num_stages: triton.and_then(|launch| launch.num_stages),
            num_ctas: triton.and_then(|launch| launch.num_ctas),
            waves_per_eu: triton.and_then(|launch| launch.waves_per_eu),
            matrix_instr_nonkdim: triton.and_then(|launch| launch.matrix_instr_nonkdim),
            kpack: triton.and_then(|launch| launch.kpack),
            triton_tiles: triton.and_then(|launch| launch.tiles.clone()),
            reserved_vgpr_first: vgprs.as_ref().map(|numbers| numbers.start),
            reserved_vgpr_count: vgprs.map(|numbers| numbers.end - numbers.start),
            reserved_sgpr_first: sgprs.as_ref().map(|numbers| numbers.start),
            reserved_sgpr_count: sgprs.map(|numbers| numbers.end - numbers.start),
            ..Self::default()
        }
    }
}

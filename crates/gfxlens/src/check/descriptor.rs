//! The rules about a target, a descriptor and its metadata. They hold on every GPU.

use gfxlens_analysis::check::{Rule, Severity};
use gfxlens_isa::InstId;
use gfxlens_object::Kernel;
use gfxlens_target::{Feature, Gpu, TargetId, WaveSize, WaveSizeError};

use crate::launch::obstacles;
use crate::scan::{KernelRecord, SizeSource};

/// Generic targets came with this version of code objects.
const FIRST_GENERIC_VERSION: u32 = 6;

/// A finding before it has its identity and places.
pub(super) struct Fault {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    /// The instruction that shows it, if one does.
    pub at: Option<InstId>,
}

impl Fault {
    pub fn new(rule: Rule, message: String) -> Self {
        Self { rule, severity: rule.about().severity, message, at: None }
    }
}

pub(super) fn of_target(target: TargetId, version: Option<u32>) -> Vec<Fault> {
    let gpu = target.gpu();
    let feature = |feature: Feature| {
        let is_on = target.setting(feature).filter(|_| !gpu.can_select(feature))?;
        let fault = Fault::new(
            Rule::ImpossibleFeature,
            format!("invalid target ID '{target}': {gpu} has no switch for {}", feature.name()),
        );
        Some(if is_on { fault } else { Fault { severity: Severity::Warning, ..fault } })
    };
    let too_old = version.filter(|&version| gpu.is_generic() && version < FIRST_GENERIC_VERSION).map(|version| {
        Fault::new(Rule::ImpossibleFeature, format!("{gpu} is only available on code object version {FIRST_GENERIC_VERSION} or better, and this is version {version}"))
    });
    [Feature::Sramecc, Feature::Xnack].into_iter().filter_map(feature).chain(too_old).collect()
}

/// `by_code` is the size that the instructions show, with one that shows it.
pub(super) fn of_wave_size(
    kernel: &Kernel,
    gpu: &Gpu,
    by_code: Option<(WaveSize, InstId)>,
) -> Option<Fault> {
    let claims = [
        ("the descriptor", kernel.descriptor.map(|descriptor| descriptor.wave_size.lanes())),
        ("the metadata", kernel.metadata.wave_size),
        ("the code", by_code.filter(|_| kernel.descriptor.is_some()).map(|(size, _)| size.lanes())),
    ];
    let who_says = |is_meant: &dyn Fn(u32) -> bool| {
        let names: Vec<_> = claims
            .iter()
            .filter(|(_, lanes)| lanes.is_some_and(is_meant))
            .map(|&(name, _)| name)
            .collect();
        format!("{} {}", names.join(" and "), if names.len() > 1 { "say" } else { "says" })
    };
    let mut declared = claims[..2].iter().filter_map(|&(_, lanes)| WaveSize::from_lanes(lanes?));
    if let Some(size) = declared.find(|&size| !gpu.supports(size)) {
        let who = who_says(&|lanes| lanes == size.lanes());
        return Some(Fault::new(
            Rule::WaveSizeUnsupported,
            format!("{}: {who} {size}, which {gpu} lacks", WaveSizeError::Unsupported(size)),
        ));
    }
    let mut all = claims.iter().filter_map(|&(_, lanes)| lanes);
    let (first, other) =
        all.next().and_then(|first| Some((first, all.find(|&lanes| lanes != first)?)))?;
    let message = format!(
        "{} wave{first}; {} wave{other}",
        who_says(&|lanes| lanes == first),
        who_says(&|lanes| lanes == other)
    );
    Some(Fault { at: by_code.map(|(_, at)| at), ..Fault::new(Rule::WaveSizeMismatch, message) })
}

pub(super) fn of_resources(kernel: &Kernel, record: &KernelRecord, gpu: &Gpu) -> Vec<Fault> {
    let mode = kernel.descriptor.and_then(|descriptor| descriptor.impossible_mode);
    let mode = mode.map(|mode| {
        Fault::new(
            Rule::ImpossibleFeature,
            format!("the descriptor turns on {mode}, which {gpu} lacks"),
        )
    });
    let mismatches = kernel.mismatches().filter(|mismatch| !mismatch.is_of_wave_size());
    let mismatches =
        mismatches.map(|mismatch| Fault::new(Rule::MetadataMismatch, mismatch.to_string()));
    launch(kernel, record).into_iter().chain(mode).chain(mismatches).collect()
}

fn launch(kernel: &Kernel, record: &KernelRecord) -> Option<Fault> {
    let sizes = kernel.metadata.required_workgroup_size.zip(kernel.metadata.max_workgroup_size);
    if let Some((required, most)) = sizes.filter(|(required, most)| required > most) {
        return Some(Fault::new(
            Rule::CannotLaunch,
            format!(
                "the kernel cannot launch: it requires {required} work-items, and allows at most {most}"
            ),
        ));
    }
    let (unit, mut requested) = (record.unit()?, record.requested());
    if record.workgroup_size_source == SizeSource::Fitting {
        requested.workgroup_size = record.stated_size().0;
        let message = format!(
            "the kernel can launch only with fewer than {} work-items, at most {}: {}",
            requested.workgroup_size,
            record.workgroup_size,
            obstacles(unit, requested)
        );
        return Some(Fault { severity: Severity::Note, ..Fault::new(Rule::CannotLaunch, message) });
    }
    (record.workgroups_per_unit == Some(0)).then(|| {
        let message = format!("the kernel cannot launch: {}", obstacles(unit, requested));
        Fault::new(Rule::CannotLaunch, message)
    })
}

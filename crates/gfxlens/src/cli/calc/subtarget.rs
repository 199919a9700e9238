//! From `-mtriple`, `-mcpu` and `-mattr` to LLVM's model.

use std::collections::{HashMap, HashSet};

use gfxlens_target::{Gpu, TargetId, Unit, WaveSize, llvm};

use super::{Options, Refusal};
use crate::cli::arguments::gpu_names;

const DEFAULT_TRIPLE: &str = "amdgpu-amd-amdhsa";

/// The feature names that LLVM 24 (commit 6bc4aaf6641c) lists for `-mattr=help`.
const KNOWN_FEATURES: &str = include_str!("features.txt");

/// Parts of the names of features that would change a GPU's limits inside LLVM.
const UNMODELLED_FEATURES: [&str; 8] = [
    "-vgprs",
    "localmemory",
    "local-memory",
    "max-waves",
    "wavefrontsize16",
    "sgpr-init-bug",
    "gfx90a-insts",
    "gfx10-3-insts",
];

const OPERATING_SYSTEMS: [&str; 9] =
    ["amdhsa", "amdpal", "mesa3d", "linux", "windows", "darwin", "macos", "freebsd", "cuda"];

pub(super) struct Subtarget {
    pub triple: String,
    pub unit: Unit,
    pub model: llvm::Model,
}

impl Subtarget {
    pub fn new(options: &Options, warn: impl FnMut(String)) -> Result<Self, Refusal> {
        let name = options.mcpu.as_str();
        if name.is_empty() {
            return Err(Refusal::Error(
                "no GPU specified; pass -mcpu=<gfxNNN> (e.g. -mcpu=gfx90a)".into(),
            ));
        }
        let triple =
            normalise(if options.mtriple.is_empty() { DEFAULT_TRIPLE } else { &options.mtriple });
        let arch = triple.split('-').next().unwrap_or_default();
        let is_plain = matches!(arch, "amdgpu" | "amdgcn");
        if !is_plain && !Gpu::all().iter().any(|gpu| belongs_to(gpu, arch)) {
            return Err(Refusal::Error(format!(
                "this tool only supports the AMDGPU target; got triple '{triple}'"
            )));
        }
        let gpu = Gpu::from_name(name).ok_or_else(|| unknown_gpu(name))?;
        if !is_plain && !belongs_to(gpu, arch) {
            return Err(Refusal::Verbatim(format!(
                "LLVM ERROR: invalid cpu '{name}' for subarch {arch}"
            )));
        }

        let features = features(&options.mattr, warn)?;
        let is_on = |name: &str| features.get(name).copied();
        let sizes = [WaveSize::Wave32, WaveSize::Wave64];
        let requested: Vec<_> = sizes
            .into_iter()
            .filter(|size| is_on(&format!("wavefrontsize{}", size.lanes())) == Some(true))
            .collect();
        let unit = WaveSize::select(Some(gpu), &requested)
            .and_then(|size| Unit::new(gpu).with_wave_size(size.unwrap_or(gpu.default_wave_size())))
            .map_err(|error| Refusal::Error(error.to_string()))?;
        let is_hsa = triple.split('-').nth(2).is_some_and(|os| os.starts_with("amdhsa"));
        let model = llvm::Model::new(unit)
            .with_cumode_feature(is_on("cumode") == Some(true))
            .with_trap_handler(is_on("trap-handler").unwrap_or(is_hsa))
            .with_dynamic_vgpr_block_size(options.dynamic_vgpr_block_size);
        Ok(Self { triple, unit, model })
    }
}

/// Fills in `unknown` for an empty part or a missing vendor.
fn normalise(triple: &str) -> String {
    let mut parts: Vec<&str> = triple.split('-').collect();
    if parts.get(1).is_some_and(|part| OPERATING_SYSTEMS.iter().any(|os| part.starts_with(os))) {
        parts.insert(1, "");
    }
    parts
        .iter()
        .map(|&part| if part.is_empty() { "unknown" } else { part })
        .collect::<Vec<_>>()
        .join("-")
}

/// Whether a sub-architecture such as `amdgpu11.00` or `amdgpu11` covers `gpu`.
fn belongs_to(gpu: &Gpu, arch: &str) -> bool {
    let family = match gpu.isa_version().0 {
        major @ ..9 => Some(format!("amdgpu{major}")),
        _ => gpu.generic().map(Gpu::triple_arch),
    };
    gpu.triple_arch() == arch || family.is_some_and(|family| family == arch)
}

fn unknown_gpu(name: &str) -> Refusal {
    let meant = TargetId::from_user_input(name).map(|id| id.gpu().name()).ok();
    let hint = match meant.or_else(|| crate::cli::gpu_hint::meant(name, gpu_names())) {
        Some(meant) => format!("did you mean '{meant}'?"),
        None => "`gfxlens targets` lists the known ones".into(),
    };
    Refusal::Error(format!("'{name}' is not a recognized processor for this target; {hint}"))
}

/// Each feature's last setting.
fn features(mattr: &str, mut warn: impl FnMut(String)) -> Result<HashMap<&str, bool>, Refusal> {
    let mut settings = HashMap::new();
    let mut seen = HashSet::new();
    for feature in mattr.split(',').filter(|feature| !feature.is_empty()) {
        let Some(name) = feature.strip_prefix(['+', '-']) else {
            return Err(Refusal::Error(format!(
                "feature '{feature}' has no sign; write '+{feature}' or '-{feature}'"
            )));
        };
        settings.insert(name, feature.starts_with('+'));
        if !seen.insert(feature) {
            continue;
        }
        if !KNOWN_FEATURES.split_ascii_whitespace().any(|known| known == name) {
            warn(format!(
                "'{feature}' is not a recognized feature for this target (ignoring feature)"
            ));
        } else if UNMODELLED_FEATURES.iter().any(|part| name.contains(part)) {
            warn(format!(
                "'{feature}' would change the GPU's limits, which is not modelled (ignoring feature)"
            ));
        }
    }
    Ok(settings)
}

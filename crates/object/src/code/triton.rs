//! Triton's cache: `K.hsaco`, the same kernel as `K.amdgcn`, and `K.json` with its launch.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::container::Item;
use crate::field;
use crate::problem::{Fault, ProblemKind};

/// How Triton launches a kernel. The code object says nothing of its LDS.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct TritonLaunch {
    /// The kernel's name.
    pub name: Option<String>,
    /// The compilation's hash.
    pub hash: Option<String>,
    /// Dynamic LDS per workgroup.
    #[serde(rename = "shared")]
    pub dynamic_lds_bytes: u32,
    /// Waves per workgroup.
    pub num_warps: Option<u32>,
    /// Stages of software pipelining.
    pub num_stages: Option<u32>,
    /// Workgroups per cluster.
    pub num_ctas: Option<u32>,
    /// The occupancy that the compiler was told to aim for; 0 for none.
    pub waves_per_eu: Option<u32>,
}

impl TritonLaunch {
    /// `None` for JSON that is not Triton's.
    pub(crate) fn parse(json: &[u8], path: &Path) -> Option<Result<Self, Fault>> {
        let parsed = serde_json::from_str::<serde_json::Value>(&field::text(json));
        if parsed.as_ref().is_ok_and(|value| value.get("shared").is_none()) {
            return None;
        }
        let launch = parsed.and_then(serde_json::from_value);
        Some(launch.map_err(|error| Fault::damaged(error.to_string()).within(path.display())))
    }
}

/// For a `K.amdgcn`, the `K.hsaco` that holds the same kernel.
pub(crate) fn binary_twin(path: &Path) -> Option<PathBuf> {
    (path.extension()? == "amdgcn").then(|| path.with_extension("hsaco"))
}

/// Where the launch of `path` would be described. A listing keeps it when saved as `K.s`.
pub(crate) fn json_beside(path: &Path) -> Option<PathBuf> {
    let extension = path.extension()?;
    ["hsaco", "amdgcn", "s"]
        .iter()
        .any(|&known| extension == known)
        .then(|| path.with_extension("json"))
}

/// If `items` is a single code object or listing, gives it the launch that `read` finds.
pub(crate) fn attach(
    mut items: Vec<Item>,
    read: impl FnOnce() -> Option<Result<TritonLaunch, Fault>>,
) -> Vec<Item> {
    if let [Item::Code(code)] = items.as_mut_slice() {
        match read().transpose() {
            Ok(launch) => code.triton = launch,
            Err(fault) => {
                let reason = format!("its dynamic LDS is unknown: {}", fault.reason);
                let problem = Fault::new(ProblemKind::DamagedMetadata, reason).at(&code.place);
                items.push(Item::Problem(problem));
            }
        }
    }
    items
}

//! Triton's cache: `K.hsaco`, the same kernel as `K.amdgcn`, `K.json` with its launch, and
//! `K.ttir` with its tiles.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::container::Item;
use crate::field;
use crate::problem::{Fault, ProblemKind};

/// A real kernel has a handful.
const MAX_TILES: usize = 32;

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
    /// The shapes and types of the tiles that it loads and stores, such as `32x64xf16 64x64xf32`.
    #[serde(skip)]
    pub tiles: Option<String>,
}

impl TritonLaunch {
    /// `None` for JSON that is not Triton's. `read` gives a file beside it, if that is there.
    pub(crate) fn parse<Bytes: AsRef<[u8]>>(
        json: &[u8],
        path: &Path,
        read: impl FnOnce(&Path) -> Option<Bytes>,
    ) -> Option<Result<Self, Fault>> {
        let parsed = serde_json::from_str::<serde_json::Value>(&field::text(json));
        if parsed.as_ref().is_ok_and(|value| value.get("shared").is_none()) {
            return None;
        }
        let launch = parsed.and_then(serde_json::from_value).map(|launch| Self {
            tiles: read(&path.with_extension("ttir")).and_then(|ttir| tiles(ttir.as_ref())),
            ..launch
        });
        Some(launch.map_err(|error| Fault::damaged(error.to_string()).within(path.display())))
    }
}

/// The values of a variant's `constexpr` arguments are recorded nowhere, but they show in its tiles.
fn tiles(ttir: &[u8]) -> Option<String> {
    fn word(text: &str) -> &str {
        &text[..text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len())]
    }
    let text = field::text(ttir);
    let pointers = text.split("tensor<").skip(1).filter_map(|rest| {
        let shape = word(rest);
        Some(format!("{shape}{}", word(rest[shape.len()..].strip_prefix("!tt.ptr<")?)))
    });
    let descriptors = text.split("!tt.tensordesc<").skip(1);
    let descriptors = descriptors.map(|rest| word(rest.trim_start_matches("tensor<")).to_owned());
    // A row or column of pointers is only a step on the way to a tile.
    let is_tile = |tile: &String| tile.split('x').all(|size| size != "1");
    let tiles: BTreeSet<String> = pointers.filter(is_tile).chain(descriptors).collect();
    tiles.into_iter().take(MAX_TILES).reduce(|all, tile| format!("{all} {tile}"))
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

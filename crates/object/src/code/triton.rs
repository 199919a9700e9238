//! Triton's cache: `K.hsaco`, the same kernel as `K.amdgcn`, `K.json` with its launch,
//! `K.ttir` with its tiles, and `K.ttgir` with its buffers in LDS.

use std::collections::BTreeSet;
use std::path::Path;

use bytes::Bytes;
use serde::Deserialize;

use super::{Body, LdsBuffer};
use crate::beside::ReadFile;
use crate::field;
use crate::problem::Fault;

/// A real kernel has a handful.
const MAX_TILES: usize = 32;

/// Triton's has about a kilobyte. A larger file is something else, such as a trace.
const MAX_JSON_BYTES: u64 = 1 << 20;
const MAX_TTIR_BYTES: u64 = 64 << 20;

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
    /// The side of the matrix instruction that it was told to use; 0 for any.
    pub matrix_instr_nonkdim: Option<u32>,
    /// How many operands of matrix instructions it was told to read from LDS at once.
    pub kpack: Option<u32>,
    /// The release that compiled it.
    pub triton_version: Option<String>,
    /// The shapes and types of the tiles that it loads and stores, such as `32x64xf16 64x64xf32`.
    #[serde(skip)]
    pub tiles: Option<String>,
    #[serde(skip)]
    ttgir: Option<Bytes>,
}

impl TritonLaunch {
    /// The buffers in its LDS, if its `.ttgir` is there and agrees with the total.
    pub fn lds_buffers(&self) -> Vec<LdsBuffer> {
        let found = super::ttgir::buffers(&field::text(self.ttgir.as_deref().unwrap_or_default()));
        let at_peak = found.iter().filter(|buffer| buffer.is_at_peak);
        let bytes: u64 = at_peak.map(|buffer| u64::from(buffer.size_bytes)).sum();
        if bytes <= self.dynamic_lds_bytes.into() { found } else { Vec::new() }
    }
}

/// The launch that the `K.json` beside `path` describes. A listing keeps it when saved as `K.s`.
///
/// # Errors
/// If that file is damaged, and it, the code or their neighbours show a sign of Triton.
pub(crate) fn launch_beside(
    path: &Path,
    body: &Body,
    read: ReadFile<'_>,
) -> Result<Option<TritonLaunch>, Fault> {
    let extension = path.extension().unwrap_or_default();
    if !["hsaco", "amdgcn", "s"].iter().any(|&known| extension == known) {
        return Ok(None);
    }
    let json_path = path.with_extension("json");
    let Some(json) = read(&json_path, MAX_JSON_BYTES).transpose() else { return Ok(None) };
    let text = json.as_ref().map(|json| field::text(json));
    let Some(parsed) = text.clone().map_or_else(|fault| Some(Err(fault.clone())), |it| parse(&it))
    else {
        return Ok(None);
    };
    let ttir = read(&path.with_extension("ttir"), MAX_TTIR_BYTES).ok().flatten();
    let is_of_triton = parsed.is_err() && {
        let mut group = std::ffi::OsString::from("__grp__");
        group.push(json_path.file_name().unwrap_or_default());
        let others = [path.with_extension("amdgcn"), path.with_file_name(group)];
        ttir.is_some()
            || others.iter().any(|other| matches!(read(other, u64::MAX), Ok(Some(_))))
            || text.is_ok_and(|text| resembles_launch(&text))
            || names_triton(body)
    };
    match parsed {
        Ok(launch) => {
            let has_lds = launch.dynamic_lds_bytes > 0;
            let ttgir =
                has_lds.then(|| read(&path.with_extension("ttgir"), MAX_TTIR_BYTES).ok()?);
            let tiles = ttir.as_deref().and_then(tiles);
            Ok(Some(TritonLaunch { tiles, ttgir: ttgir.flatten(), ..launch }))
        }
        Err(fault) if is_of_triton => Err(fault.within(json_path.display())),
        Err(_) => Ok(None),
    }
}

/// `None` for sound JSON of another kind.
fn parse(json: &str) -> Option<Result<TritonLaunch, Fault>> {
    let parsed = serde_json::from_str::<serde_json::Value>(json);
    if parsed.as_ref().is_ok_and(|value| value.get("shared").is_none()) {
        return None;
    }
    Some(parsed.and_then(serde_json::from_value).map_err(|error| Fault::damaged(error.to_string())))
}

/// Triton writes the hash first, so a file that is cut short still shows it.
fn resembles_launch(json: &str) -> bool {
    json.starts_with("{\"hash\"")
        || ["\"num_warps\"", "\"warp_size\""].iter().any(|key| json.contains(key))
}

/// As the producer of its debug information.
fn names_triton(body: &Body) -> bool {
    match body {
        Body::Elf(bytes) => memchr::memmem::find(bytes, b"triton\0").is_some(),
        Body::Listing(listing) => crate::field::text(listing.bytes()).contains("\"triton\""),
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

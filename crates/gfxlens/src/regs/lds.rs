//! What holds a kernel's LDS, as far as the files tell.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gfxlens_isa::{Function, Reader};
use gfxlens_machine::{Direction, Op, Path};
use gfxlens_object::LdsBuffer;
use serde::Serialize;

use crate::functions::Visit;
use crate::sources::{Frames, Location, Sources};

/// A buffer in LDS or, where the files name none, a source line that writes to LDS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LdsHolder {
    /// The source line that declares, allocates or writes it.
    #[serde(flatten)]
    pub location: Location,
    /// As in the source.
    pub name: Option<String>,
    /// Triton's shape and element type, such as `2x64x32xf16`.
    pub type_name: Option<String>,
    /// Without padding. `None` if only the line is known.
    pub size_bytes: Option<u32>,
    /// Whether it is in use when the most LDS is. If not, it shares the space of others.
    pub is_at_peak: Option<bool>,
}

/// The buffers at the peak come first, and the largest first among them.
pub(crate) fn lds_holders(
    visit: &Visit<'_>,
    reader: &Reader<'_>,
    function: &Function,
    frames: Frames,
) -> Vec<LdsHolder> {
    let kernel = visit.record;
    if kernel.total_lds_bytes().unwrap_or(0) == 0 {
        return Vec::new();
    }
    let static_bytes = kernel.lds_bytes_requested.filter(|&bytes| bytes > 0);
    let mut buffers = match (&visit.module.code.triton, static_bytes) {
        (Some(launch), _) if kernel.num_warps.is_some() => launch.lds_buffers(),
        (_, Some(bytes)) => reader.lds_variables(&visit.entry.symbol, bytes),
        _ => Vec::new(),
    };
    if buffers.is_empty() {
        return writers(function, &Sources::new(reader, function, frames));
    }
    buffers.sort_by_key(|buffer| Reverse((buffer.is_at_peak, buffer.size_bytes)));
    let holder = |LdsBuffer { name, type_name, size_bytes, frame, is_at_peak }| LdsHolder {
        location: Location::in_source(frame.as_ref()),
        name,
        type_name,
        size_bytes: Some(size_bytes),
        is_at_peak: Some(is_at_peak),
    };
    buffers.into_iter().map(holder).collect()
}

fn writers(function: &Function, sources: &Sources<'_>) -> Vec<LdsHolder> {
    let writes_lds = |at: &_| {
        Op::of(&function.instructions[*at]).memory().is_some_and(|access| {
            matches!(
                (access.path, access.direction),
                (Path::Ds, Direction::Store | Direction::Atomic) | (_, Direction::ToLds)
            )
        })
    };
    let frames = function.instructions.ids().filter(writes_lds).filter_map(|at| sources.frame(at));
    let holder =
        |frame| LdsHolder { location: Location::in_source(Some(&frame)), ..LdsHolder::default() };
    BTreeSet::from_iter(frames).into_iter().map(holder).collect()
}

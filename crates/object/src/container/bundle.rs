//! Clang's offload bundles, plain and compressed, and sections that hold a run of them.

use super::inflate::{Compressed, Method};
use super::sniff::{self, BUNDLE_MAGIC, COMPRESSED_MAGIC, Format, OFFLOAD_MAGIC};
use super::{Blob, Item, Origin, offload};
use crate::code::{Body, Code, Listing};
use crate::field::{self, slice, uint};
use crate::problem::{Fault, Place, ProblemKind, Wrapper};

/// Offset, size and ID length.
const ENTRY_HEADER_BYTES: u64 = 24;

/// Opens the items that follow one another in `data`, a part of `blob`, with zeros between them.
/// `count` numbers them.
pub(super) fn open_sequence(blob: &Blob, data: &[u8], count: &mut u32, items: &mut Vec<Item>) {
    // What a compressed bundle inflates to keeps the number of the compressed one.
    if blob.place.wrapper != Wrapper::None {
        *count = blob.place.bundle;
    }
    let mut at = 0;
    let mut is_lost = false;
    while let Some(zeros) = data.get(at..).and_then(|rest| rest.iter().position(|&byte| byte != 0))
    {
        at += zeros;
        let rest = &data[at..];
        let wrapper =
            if rest.starts_with(OFFLOAD_MAGIC) { Wrapper::OffloadBinary } else { Wrapper::Bundle };
        let place = blob.place.bundle(*count, wrapper);
        let opened = if rest.starts_with(BUNDLE_MAGIC) {
            open_plain(blob, &place, rest, items)
        } else if rest.starts_with(COMPRESSED_MAGIC) {
            open_compressed(blob, &place, rest, items)
        } else if rest.starts_with(OFFLOAD_MAGIC) {
            offload::open(blob, &place, rest, items)
        } else {
            Err(Fault::damaged("these bytes are neither padding nor a bundle"))
        };
        *count = count.saturating_add(1);
        match opened {
            Ok(bytes) => (at, is_lost) = (at + bytes, false),
            Err(fault) => {
                // After damage a magic can be a chance hit, which is no second problem.
                if std::mem::replace(&mut is_lost, true) {
                    *count -= 1;
                } else {
                    items.push(Item::Problem(fault.within(format!("at offset {at}")).at(&place)));
                }
                let next = (1..rest.len()).find(|&at| starts_item(&rest[at..]));
                at += next.unwrap_or(rest.len());
            }
        }
    }
}

fn starts_item(data: &[u8]) -> bool {
    [BUNDLE_MAGIC, COMPRESSED_MAGIC, OFFLOAD_MAGIC].iter().any(|magic| data.starts_with(magic))
}

/// Returns the bundle's length, which no field states.
fn open_plain(
    blob: &Blob,
    place: &Place,
    data: &[u8],
    items: &mut Vec<Item>,
) -> Result<usize, Fault> {
    let mut at = BUNDLE_MAGIC.len() as u64;
    let count = uint::<8>(data, at, "the entry count")?;
    at += 8;
    if count > data.len() as u64 / ENTRY_HEADER_BYTES {
        let bytes = data.len();
        return Err(Fault::damaged(format!(
            "an entry count of {count} cannot fit into {bytes} bytes"
        )));
    }
    let mut entries = Vec::new();
    for _ in 0..count {
        let offset = uint::<8>(data, at, "an entry's offset")?;
        let size = uint::<8>(data, at + 8, "an entry's size")?;
        let id_bytes = uint::<8>(data, at + 16, "an entry's ID length")?;
        let id = slice(data, at + ENTRY_HEADER_BYTES, id_bytes, "an entry's ID")?;
        at += ENTRY_HEADER_BYTES + id_bytes;
        entries.push((
            field::text(id),
            slice(data, offset, size, "the entry").map(|p| (offset + size, p)),
        ));
    }
    let mut end = at;
    let mut first_fault = None;
    let mut payload_bytes = 0;
    for (id, payload) in entries {
        match payload {
            Ok((entry_end, payload)) => {
                end = end.max(entry_end);
                payload_bytes += payload.len();
                if payload_bytes > data.len() {
                    return Err(Fault::damaged("the entries overlap"));
                }
                items.extend(entry(blob, place, &id, payload));
            }
            Err(fault) => drop(first_fault.get_or_insert(fault.within(id))),
        }
    }
    first_fault.map_or(Ok(end as usize), Err)
}

/// The payload filed under `id`, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`, unless it is
/// for the host or for another vendor.
pub(super) fn entry(blob: &Blob, place: &Place, id: &str, payload: &[u8]) -> Option<Item> {
    let is_ours = id.contains("-amd-amd") || sniff::format(payload) == Some(Format::CodeObject);
    (is_ours && !payload.is_empty())
        .then(|| Item::Blob(blob.nested(place.entry(target_of_id(id)), payload, Origin::Entry)))
}

fn open_compressed(
    blob: &Blob,
    place: &Place,
    data: &[u8],
    items: &mut Vec<Item>,
) -> Result<usize, Fault> {
    let unsupported = |what, value| {
        Fault::new(
            ProblemKind::Unsupported,
            format!("compressed bundle of unsupported {what} {value}"),
        )
    };
    let (total, inflated) = ("the total size", "the inflated size");
    let (total_bytes, inflated_bytes, header_bytes) = match uint::<2>(data, 4, "the version")? {
        1 => (None, uint::<4>(data, 8, inflated)?, 20),
        2 => (Some(uint::<4>(data, 8, total)?), uint::<4>(data, 12, inflated)?, 24),
        3 => (Some(uint::<8>(data, 8, total)?), uint::<8>(data, 16, inflated)?, 32),
        version => return Err(unsupported("version", version)),
    };
    let method = match uint::<2>(data, 6, "the method")? {
        0 => Method::Zlib,
        1 => Method::Zstd,
        method => return Err(unsupported("method", method)),
    };
    let how = Compressed::new(method, inflated_bytes)?;
    let total_bytes = match total_bytes {
        Some(bytes) => bytes,
        None => {
            header_bytes as u64 + how.stream_bytes(data.get(header_bytes..).unwrap_or_default())?
        }
    };
    let whole = slice(data, 0, total_bytes, "the compressed bundle's total size")?;
    let stream = whole.get(header_bytes..).ok_or_else(|| {
        Fault::damaged(format!("the total size of {total_bytes} bytes is less than the header"))
    })?;
    items.push(Item::Compressed(blob.nested(place.clone(), stream, Origin::Entry), how));
    Ok(whole.len())
}

/// Opens a listing, or the listings that `clang -S` joins when it compiles for several targets.
pub(super) fn open_listing(blob: &Blob, items: &mut Vec<Item>) {
    let text = field::text(&blob.bytes);
    let mut parts = text.split("# __CLANG_OFFLOAD_BUNDLE____START__ ");
    let mut lines = parts.next().unwrap_or_default().matches('\n').count();
    let count = items.len();
    for part in parts {
        let (id, listing) = part.split_once('\n').unwrap_or_default();
        if id.contains("-amd-amd") {
            // Blank lines stand in for what came before, so that line numbers are the file's.
            let body = Body::Listing(Listing::new("\n".repeat(lines + 1) + listing));
            let place = blob.place.bundle(0, Wrapper::Bundle).entry(target_of_id(id.trim()));
            items.push(Item::Code(Code { place, body, triton: None, doubt: None }));
        }
        lines += part.matches('\n').count();
    }
    if items.len() == count {
        items.push(blob.code(Body::Listing(Listing::new(blob.bytes.clone()))));
    }
}

/// Old IDs leave out the triple's empty environment.
fn target_of_id(id: &str) -> &str {
    let after_os = id.split_once("-amdhsa-").map_or(id, |(_, rest)| rest);
    after_os.trim_start_matches("unknown").trim_start_matches('-')
}

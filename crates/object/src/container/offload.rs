//! LLVM's offload binaries, as the new offload driver writes them.

use super::{Blob, Item, bundle};
use crate::field::{self, c_string, slice, uint};
use crate::problem::{Fault, Place, ProblemKind};

const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;

/// Opens the offload binary at the start of `data`, and returns its length.
pub(super) fn open(
    blob: &Blob,
    place: &Place,
    data: &[u8],
    items: &mut Vec<Item>,
) -> Result<usize, Fault> {
    // Version 2 counts its entries, and adds the value's length to each pair of strings.
    let (count, string_pair_bytes) = match uint::<4>(data, 4, "the version")? {
        1 => (1, 16),
        2 => (uint::<8>(data, 24, "the entry count")?, 24),
        version => {
            let reason = format!("offload binary of unsupported version {version}");
            return Err(Fault::new(ProblemKind::Unsupported, reason));
        }
    };
    let total_bytes = uint::<8>(data, 8, "the total size")?.max(HEADER_BYTES);
    let data = slice(data, 0, total_bytes, "the offload binary's total size")?;
    let table = |offset, count: u64, row_bytes: u64, what| {
        let rows = slice(data, offset, count.saturating_mul(row_bytes), what);
        rows.map(|rows| rows.chunks_exact(row_bytes as usize))
    };
    let mut claimed_bytes = 0;
    for entry in
        table(uint::<8>(data, 16, "the entries' offset")?, count, ENTRY_BYTES, "the entry table")?
    {
        let word = |offset| uint::<8>(entry, offset, "an entry");
        let image = slice(data, word(24)?, word(32)?, "the image")?;
        let pairs = table(word(8)?, word(16)?, string_pair_bytes, "the string table")?;
        claimed_bytes += image.len() + pairs.len();
        if claimed_bytes > data.len() {
            return Err(Fault::damaged("the entries overlap"));
        }
        let (mut triple, mut arch) = (&[][..], &[][..]);
        for pair in pairs {
            let string = |offset| c_string(data, uint::<8>(pair, offset, "a string")?, "a string");
            match string(0)? {
                b"triple" => triple = string(8)?,
                b"arch" => arch = string(8)?,
                _ => {}
            }
        }
        let id = format!("{}-{}", field::text(triple), field::text(arch));
        items.extend(bundle::entry(blob, place, &id, image));
    }
    Ok(data.len())
}

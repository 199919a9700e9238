//! The search for code objects that a file keeps as plain byte arrays.

use memchr::memmem;

use super::{Blob, Item};
use crate::code::{Body, Code, elf};

/// A 64-bit little-endian ELF header with the OS ABI of HSA.
const MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";

/// Looks at all of `blob` but its `opened` parts. Compressed data gives chance hits, so one that
/// does not parse is passed over.
pub(super) fn search(blob: &Blob, opened: &[&[u8]], items: &mut Vec<Item>) {
    let mut end = 0;
    for at in memmem::find_iter(&blob.bytes, MAGIC) {
        let rest = &blob.bytes[at..];
        if at < end || opened.iter().any(|part| part.as_ptr_range().contains(&rest.as_ptr())) {
            continue;
        }
        let Some(bytes) = elf::extent(rest) else { continue };
        end = at + bytes;
        let place = blob.place.member(&format!("@{at:#x}"));
        items.push(Item::Code(Code {
            place,
            body: Body::Elf(blob.bytes.slice(at..end)),
            triton: None,
            doubt: None,
        }));
    }
}

//! Checked little-endian reads. Nested data has no alignment, and a failure names its field.

use crate::problem::Fault;

#[inline]
pub(crate) fn slice<'a>(
    data: &'a [u8],
    offset: u64,
    size: u64,
    what: &str,
) -> Result<&'a [u8], Fault> {
    let range = usize::try_from(offset).ok().zip(usize::try_from(size).ok());
    range.and_then(|(offset, size)| data.get(offset..)?.get(..size)).ok_or_else(|| {
        let there = data.len();
        Fault::damaged(format!(
            "{what} ({size} bytes at offset {offset}) ends past the {there} bytes present"
        ))
    })
}

/// Reads an unsigned integer of `BYTES` bytes.
pub(crate) fn uint<const BYTES: usize>(data: &[u8], offset: u64, what: &str) -> Result<u64, Fault> {
    let mut value = [0; 8];
    value[..BYTES].copy_from_slice(slice(data, offset, BYTES as u64, what)?);
    Ok(u64::from_le_bytes(value))
}

/// The bytes from `offset` up to the next NUL.
pub(crate) fn c_string<'a>(data: &'a [u8], offset: u64, what: &str) -> Result<&'a [u8], Fault> {
    let rest = usize::try_from(offset).ok().and_then(|offset| data.get(offset..));
    rest.and_then(|rest| rest.get(..memchr::memchr(0, rest)?))
        .ok_or_else(|| Fault::damaged(format!("{what} at offset {offset} has no end")))
}

/// UTF-8, or what a byte order mark says. Invalid bytes are replaced.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

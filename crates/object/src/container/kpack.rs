//! ROCm's kpack archives (ROCm/rocm-kpack at e3483286): blobs, then a MessagePack index.

use super::inflate::{Compressed, Method};
use super::{Blob, Item, Origin};
use crate::field::{self, slice, uint};
use crate::msgpack::Cursor;
use crate::problem::{Fault, ProblemKind};

#[derive(Default)]
struct Index<'a> {
    scheme: &'a [u8],
    entries: Vec<Entry<'a>>,
    /// Offset and size, when nothing is compressed.
    blobs: Vec<(u64, u64)>,
    zstd_offset: u64,
}

#[derive(Default)]
struct Entry<'a> {
    library: &'a [u8],
    target: &'a [u8],
    ordinal: usize,
    inflated_bytes: u64,
}

/// With a `library`, only the entries of that, which are called as in `lib/liba.so#0`.
pub(crate) fn open(blob: &Blob, library: Option<&str>, items: &mut Vec<Item>) -> Result<(), Fault> {
    let data: &[u8] = &blob.bytes;
    let unsupported =
        |what| Fault::new(ProblemKind::Unsupported, format!("kpack archive of unsupported {what}"));
    match uint::<4>(data, 4, "the version")? {
        1 => {}
        version => return Err(unsupported(format!("version {version}"))),
    }
    let offset = uint::<8>(data, 8, "the index offset")?;
    let index = slice(data, offset, (data.len() as u64).saturating_sub(offset), "the index")?;
    let index = read_index(index).map_err(|fault| fault.within("the kpack index"))?;
    let (blobs, is_compressed) = match index.scheme {
        b"none" => (index.blobs, false),
        b"zstd-per-kernel" => (zstd_frames(data, index.zstd_offset)?, true),
        scheme => return Err(unsupported(format!("compression '{}'", field::text(scheme)))),
    };
    let is_wanted = |entry: &Entry<'_>| {
        library.is_none_or(|library| {
            matches!(entry.library.strip_prefix(library.as_bytes()), Some([] | [b'#', ..]))
        })
    };
    for entry in index.entries.into_iter().filter(is_wanted) {
        let place =
            blob.place.member(&field::text(entry.library)).entry(&field::text(entry.target));
        let item = || {
            let missing = || Fault::damaged(format!("there is no blob {}", entry.ordinal));
            let &(offset, size) = blobs.get(entry.ordinal).ok_or_else(missing)?;
            let nested =
                blob.nested(place.clone(), slice(data, offset, size, "the blob")?, Origin::Entry);
            Ok(match is_compressed {
                true => {
                    Item::Compressed(nested, Compressed::new(Method::Zstd, entry.inflated_bytes)?)
                }
                false => Item::Blob(nested),
            })
        };
        items.push(item().unwrap_or_else(|fault: Fault| Item::Problem(fault.at(&place))));
    }
    Ok(())
}

fn read_index(data: &[u8]) -> Result<Index<'_>, Fault> {
    let mut index = Index::default();
    Cursor::new(data).map(|cursor, key| match key {
        b"compression_scheme" => cursor.string().map(|scheme| index.scheme = scheme),
        b"zstd_offset" => cursor.unsigned().map(|offset| index.zstd_offset = offset),
        b"blobs" => cursor.array(|cursor| read_blob(cursor).map(|blob| index.blobs.push(blob))),
        b"toc" => cursor.map(|cursor, library| {
            cursor.map(|cursor, target| {
                let mut entry = Entry { library, target, ..Entry::default() };
                cursor.map(|cursor, key| match key {
                    b"ordinal" => cursor.unsigned().map(|ordinal| entry.ordinal = ordinal),
                    b"original_size" => cursor.unsigned().map(|size| entry.inflated_bytes = size),
                    _ => cursor.skip(),
                })?;
                index.entries.push(entry);
                Ok(())
            })
        }),
        _ => cursor.skip(),
    })?;
    Ok(index)
}

fn read_blob(cursor: &mut Cursor<'_>) -> Result<(u64, u64), Fault> {
    let mut blob = (0, 0);
    cursor.map(|cursor, key| match key {
        b"offset" => cursor.unsigned().map(|offset| blob.0 = offset),
        b"size" => cursor.unsigned().map(|size| blob.1 = size),
        _ => cursor.skip(),
    })?;
    Ok(blob)
}

/// A count, then each frame behind its length.
fn zstd_frames(data: &[u8], offset: u64) -> Result<Vec<(u64, u64)>, Fault> {
    let count = uint::<4>(data, offset, "the frame count")?;
    let mut at = offset + 4;
    let frame = |_| {
        let size = uint::<4>(data, at, "a frame's length")?;
        at += 4 + size;
        Ok((at - size, size))
    };
    (0..count).map(frame).collect()
}

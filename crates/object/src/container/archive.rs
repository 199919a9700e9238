//! Static archives, and zip files such as wheels.

use std::io::{Cursor, Read};
use std::path::Path;

use bytes::Bytes;
use object::read::archive::ArchiveFile;
use zip::ZipArchive;
use zip::result::ZipError;

use super::inflate::{self, cannot_inflate};
use super::{Blob, Context, Item, Origin, sniff};
use crate::problem::{Fault, Place, ProblemKind};
use crate::{beside, field};

pub(super) fn open_ar(blob: &Blob, items: &mut Vec<Item>) -> Result<(), Fault> {
    let data: &[u8] = &blob.bytes;
    for member in ArchiveFile::parse(data)?.members() {
        let member = member?;
        let place =
            Place { is_in_static_archive: true, ..blob.place.member(&field::text(member.name())) };
        items.push(match member.data(data) {
            Ok(data) => Item::Blob(blob.nested(place, data, Origin::Found)),
            Err(error) => Item::Problem(Fault::from(error).at(&place)),
        });
    }
    Ok(())
}

pub(super) fn open_zip(blob: &Blob, items: &mut Vec<Item>) -> Result<(), Fault> {
    let archive = ZipArchive::new(Cursor::new(blob.bytes.clone()))?;
    for (index, name) in archive.file_names().enumerate() {
        let name = name?;
        if !name.ends_with('/') {
            let (place, depth) = (blob.place.member(&name), blob.depth + 1);
            let name = name.into_owned();
            items.push(Item::ZipMember(ZipMember {
                place,
                archive: archive.clone(),
                index,
                name,
                depth,
            }));
        }
    }
    Ok(())
}

/// A member that has not been inflated yet.
pub(crate) struct ZipMember {
    pub place: Place,
    archive: ZipArchive<Cursor<Bytes>>,
    index: usize,
    name: String,
    depth: u8,
}

impl ZipMember {
    pub fn open(mut self, context: &Context) -> Vec<Item> {
        let name = Path::new(&self.name);
        let is_wanted = |head: &[u8]| context.is_worth_reading(head, name);
        let bytes = match read(&mut self.archive, self.index, is_wanted, context) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Vec::new(),
            Err(fault) => return vec![Item::Problem(fault.at(&self.place))],
        };
        let blob = Blob { place: self.place, bytes, origin: Origin::Found, depth: self.depth };
        let mut items = blob.open(context);
        beside::attach(&mut items, name, Origin::Found, &mut |path, max_bytes| {
            let Some(index) = self.archive.index_for_name(&path.to_string_lossy()) else {
                return Ok(None);
            };
            let fits = self.archive.by_index_raw(index)?.size() <= max_bytes;
            read(&mut self.archive, index, |_| fits, context)
        });
        items
    }
}

/// Inflates the rest of a member only if its first bytes are wanted.
fn read(
    archive: &mut ZipArchive<Cursor<Bytes>>,
    index: usize,
    is_wanted: impl FnOnce(&[u8]) -> bool,
    context: &Context,
) -> Result<Option<Bytes>, Fault> {
    let mut member = archive.by_index(index)?;
    let mut head = Vec::with_capacity(sniff::HEAD_BYTES);
    member
        .by_ref()
        .take(sniff::HEAD_BYTES as u64)
        .read_to_end(&mut head)
        .map_err(cannot_inflate)?;
    let bytes = member.size();
    let read_all = || inflate::read_member(head.as_slice().chain(member), bytes, &context.buffers);
    is_wanted(&head).then(read_all).transpose()
}

impl From<ZipError> for Fault {
    fn from(error: ZipError) -> Self {
        let kind = match error {
            ZipError::InvalidArchive(_) | ZipError::Io(_) => ProblemKind::Damaged,
            _ => ProblemKind::Unsupported,
        };
        Self::new(kind, error.to_string())
    }
}

//! The sections of host files (ELF, PE and COFF) that hold GPU code.

use object::{FileKind, Object, ObjectSection};

use super::sniff::BUNDLE_MAGIC;
use super::{Blob, Context, Item, Moved, bundle, embedded};
use crate::field;
use crate::problem::{Fault, Wrapper};

pub(super) fn open(blob: &Blob, context: &Context, items: &mut Vec<Item>) -> Result<(), Fault> {
    let data: &[u8] = &blob.bytes;
    let is_elf = data.starts_with(b"\x7fELF");
    // Two bytes of magic match by chance; a real COFF object starts with a section such as .text.
    let is_coff = |kind| kind == FileKind::Coff && matches!(data.get(20), Some(b'.' | b'/'));
    let is_windows = |kind| matches!(kind, FileKind::Pe64 | FileKind::CoffBig) || is_coff(kind);
    let mut opened = Vec::new();
    if is_elf || FileKind::parse(data).is_ok_and(is_windows) {
        opened = open_sections(blob, &object::File::parse(data)?, items)?;
    }
    if context.search_embedded {
        embedded::search(blob, &opened, items);
    }
    Ok(())
}

/// Returns the sections that held GPU code.
fn open_sections<'a>(
    blob: &Blob,
    file: &object::File<'a>,
    items: &mut Vec<Item>,
) -> Result<Vec<&'a [u8]>, Fault> {
    let mut opened = Vec::new();
    let mut count = 0;
    for section in file.sections() {
        let name = section.name_bytes()?;
        let data = || section.data().map_err(|error| Fault::from(error).within(field::text(name)));
        // A PE image cuts names to eight characters.
        match name {
            b".hip_fatbin" | b".hip_fat" | b".llvm.offloading" | b".llvm.of" => {
                bundle::open_sequence(blob, data()?, &mut count, items);
            }
            b".rocm_kpack_ref" | b".kpackrf" => items.push(
                Moved::read(&blob.place, data()?)
                    .map_or_else(|fault| blob.problem(fault), Item::Moved),
            ),
            _ => {
                // The old driver keeps each entry of a -fgpu-rdc object in a section of its own.
                let Some(id) = name.strip_prefix(BUNDLE_MAGIC) else { continue };
                let place = blob.place.bundle(0, Wrapper::Bundle);
                items.extend(bundle::entry(blob, &place, &field::text(id), data()?));
            }
        }
        opened.push(data()?);
    }
    Ok(opened)
}

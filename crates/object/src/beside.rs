//! What the files beside a code object or listing say of it, in a folder or in a zip.

use std::path::Path;

use bytes::Bytes;

use crate::code::{Doubt, triton, twin};
use crate::container::sniff::{self, Format};
use crate::container::{Item, Origin};
use crate::problem::{Fault, ProblemKind};

/// Gives the content of a file, or `None` if it is not there or has more than so many bytes.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&Path, u64) -> Result<Option<Bytes>, Fault>;

/// If the file at `path` opened as a single code object or listing, gives that its launch and twin.
pub(crate) fn attach(items: &mut Vec<Item>, path: &Path, origin: Origin, read: ReadFile<'_>) {
    let [Item::Code(code)] = items.as_mut_slice() else { return };
    if origin == Origin::Found
        && let Some(product) = twin::product_of(path)
        && let Ok(Some(bytes)) = read(&product, u64::MAX)
        && sniff::format(&bytes) == Some(Format::CodeObject)
    {
        let name = product.file_name().unwrap_or_default().to_string_lossy().into_owned();
        code.doubt = Some(Doubt::Twin { name, bytes });
    }
    match triton::launch_beside(path, &code.body, read) {
        Ok(launch) => code.triton = launch.map(Box::new),
        // Its twin says the same.
        Err(_) if matches!(code.doubt, Some(Doubt::Twin { .. })) => {}
        Err(fault) => {
            let reason = format!("its dynamic LDS is unknown: {}", fault.reason);
            let problem = Fault::new(ProblemKind::DamagedMetadata, reason).at(&code.place);
            items.push(Item::Problem(problem));
        }
    }
}

//! Files that are mapped into memory, and which of them an address belongs to.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use memmap2::Mmap;

use crate::problem::Fault;

/// By its first address, the length and the name of each map.
type Maps = BTreeMap<usize, (usize, Arc<str>)>;

fn maps() -> MutexGuard<'static, Maps> {
    static MAPS: Mutex<Maps> = Mutex::new(Maps::new());
    MAPS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Mapped(Mmap);

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        maps().remove(&self.0.as_ptr().addr());
    }
}

#[expect(unsafe_code, reason = "mapping leaves the unread gigabytes of a library on the disk")]
pub(crate) fn map(file: &File, name: &str) -> Result<Bytes, Fault> {
    // SAFETY: the map is read-only and every read of it is bounds-checked. As with a linker, the
    // file must not be changed while it is being read.
    let map = unsafe { Mmap::map(file) }?;
    maps().insert(map.as_ptr().addr(), (map.len(), name.into()));
    Ok(Bytes::from_owner(Mapped(map)))
}

/// The name of the file that is mapped at `address`. A thread that has faulted on a map may call
/// this, since no map is read while the list is locked.
pub fn file_mapped_at(address: usize) -> Option<Arc<str>> {
    let maps = maps();
    let (start, (bytes, name)) = maps.range(..=address).next_back()?;
    (address - start < *bytes).then(|| name.clone())
}

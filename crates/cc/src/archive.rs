//! The members of an archive that a link reads, and a new archive of them. Lld needs no symbol table.

use std::ffi::OsString;
use std::path::Path;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveMember};

use crate::words;

pub(crate) struct Member {
    pub name: OsString,
    pub bytes: Vec<u8>,
}

pub(crate) fn is_archive(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) || start.starts_with(&THIN_MAGIC)
}

/// `None` if it is damaged.
pub(crate) fn members(path: &Path) -> Option<Vec<Member>> {
    let archive = &*std::fs::read(path).ok()?;
    let read = |member: ArchiveMember<'_>| {
        let name = words::os_string(member.name().into());
        let bytes = match member.is_thin() {
            // It is a file of its own, which the archive only names.
            true => std::fs::read(path.parent()?.join(&name)).ok()?,
            false => member.data(archive).ok()?.into(),
        };
        Some(Member { name, bytes })
    };
    ArchiveFile::parse(archive).ok()?.members().map(|member| read(member.ok()?)).collect()
}

/// In the GNU format, with every name in the table.
pub(crate) fn write(members: &[Member]) -> Vec<u8> {
    let entry = |name: &str, bytes: &[u8]| {
        let header = format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len());
        [header.as_bytes(), bytes, &b"\n"[..bytes.len() % 2]].concat()
    };
    let (mut names, mut entries) = (Vec::new(), Vec::new());
    for member in members {
        entries.extend(entry(&format!("/{}", names.len()), &member.bytes));
        names.extend([member.name.as_encoded_bytes(), b"/\n"].concat());
    }
    [&MAGIC[..], &entry("//", &names), &entries].concat()
}

//! The members of an archive that a link reads, and a new archive of them. Lld needs no symbol table.

use std::ffi::OsString;
use std::path::Path;

use crate::words;

const MAGIC: &[u8] = b"!<arch>\n";
/// Its members are files of their own, which it only names.
const THIN_MAGIC: &[u8] = b"!<thin>\n";

const HEADER_BYTES: usize = 60;
const NAME_BYTES: usize = 16;
const SIZE_FIELD: std::ops::Range<usize> = 48..58;

pub(crate) struct Member {
    pub name: OsString,
    pub bytes: Vec<u8>,
}

pub(crate) fn is_archive(start: &[u8]) -> bool {
    start.starts_with(MAGIC) || start.starts_with(THIN_MAGIC)
}

fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.trim().parse().ok()
}

/// `None` if it is damaged.
pub(crate) fn members(path: &Path) -> Option<Vec<Member>> {
    let bytes = std::fs::read(path).ok()?;
    let (is_thin, mut rest) = (bytes.starts_with(THIN_MAGIC), bytes.get(MAGIC.len()..)?);
    let (mut members, mut long_names) = (Vec::new(), &[][..]);
    while !rest.is_empty() {
        let header = rest.split_off(..HEADER_BYTES)?;
        let field = header[..NAME_BYTES].trim_ascii_end();
        let is_table = matches!(field, b"/" | b"//" | b"/SYM64/");
        let size = if is_thin && !is_table { 0 } else { number(&header[SIZE_FIELD])? };
        let mut data = rest.split_off(..size)?;
        rest = rest.get(size % 2..).unwrap_or_default();
        let name = match field {
            b"//" => {
                long_names = data;
                continue;
            }
            _ if is_table => continue,
            [b'/', at @ ..] => {
                long_names.get(number(at)?..)?.split(|&byte| byte == b'\n').next()?
            }
            // BSD puts a long name before the data.
            [b'#', b'1', b'/', length @ ..] => {
                data.split_off(..number(length)?)?.split(|&byte| byte == 0).next()?
            }
            _ => field,
        };
        if !name.starts_with(b"__.SYMDEF") {
            let name = words::os_string(name.strip_suffix(b"/").unwrap_or(name).into());
            let bytes = match is_thin {
                true => std::fs::read(path.parent()?.join(&name)).ok()?,
                false => data.into(),
            };
            members.push(Member { name, bytes });
        }
    }
    Some(members)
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
    [MAGIC, &entry("//", &names), &entries].concat()
}

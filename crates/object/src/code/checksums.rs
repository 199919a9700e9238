//! The MD5 of each source file, which line tables have from DWARF 5 on.

use foldhash::HashMap;
use gimli::Reader;

/// The digest of a source file as the compiler read it.
pub type Md5 = [u8; 16];

/// For a file that changed between the compilations of two units. No content has it.
const CONTRADICTORY: Md5 = [0xff; 16];

/// By the paths that `addr2line` gives the files.
pub(super) fn read<R: Reader>(dwarf: &gimli::Dwarf<R>) -> gimli::Result<HashMap<String, Md5>> {
    let mut checksums = HashMap::default();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        if header.version() < 5 {
            continue;
        }
        let unit = dwarf.unit(header)?;
        let table = unit.line_program.as_ref().map(|program| program.header());
        let Some(table) = table.filter(|table| table.file_has_md5()) else { continue };
        for file in table.file_names().iter().filter(|file| *file.md5() != Md5::default()) {
            let known =
                checksums.entry(path(unit.unit_ref(dwarf), table, file)?).or_insert(*file.md5());
            if known != file.md5() {
                *known = CONTRADICTORY;
            }
        }
    }
    Ok(checksums)
}

/// That of a file of the line `table`, as `addr2line` gives it.
pub(super) fn path<R: Reader>(
    unit: gimli::UnitRef<'_, R>,
    table: &gimli::LineProgramHeader<R>,
    file: &gimli::FileEntry<R>,
) -> gimli::Result<String> {
    let folder = file.directory(table).filter(|_| file.directory_index() != 0);
    let mut path = String::new();
    if let Some(folder) = &unit.comp_dir {
        push(&mut path, &folder.to_string_lossy()?);
    }
    for part in folder.into_iter().chain([file.path_name()]) {
        push(&mut path, &unit.attr_string(part)?.to_string_lossy()?);
    }
    Ok(path)
}

/// The paths are those of the system that compiled, which need not be this one.
fn push(path: &mut String, part: &str) {
    let starts_at = |path: &str, separator: char| {
        path.starts_with(separator) || path.chars().skip(1).take(2).eq([':', separator])
    };
    let separator = if starts_at(path, '\\') { '\\' } else { '/' };
    if starts_at(part, '/') || starts_at(part, '\\') {
        path.clear();
    } else if !path.is_empty() && !path.ends_with(separator) {
        path.push(separator);
    }
    path.push_str(part);
}

//! The table of statement nops that `cc` and `instrument` leave in a code object. It is a stored format.
//!
//! Both sections are little-endian and not loaded. A linker joins those of several objects in the same
//! order, which is why each run of files says how many sites it is for.

use std::collections::HashMap;

use gfxlens_asm::{Kind, Program};

use super::MachineCode;
use crate::field::{self, c_string, uint};
use crate::problem::Fault;

/// For each site: its address (u64), source line (u32), file number (u16) and kind (u16: 0 before, 1 after).
pub const SITES_SECTION: &str = ".amdgpu_tools.sites";

/// For each object: the counts of its sites and files (u32 each), then for each file its number (u16)
/// and its path, which ends in a NUL.
pub const FILES_SECTION: &str = ".amdgpu_tools.files";

const SITE_BYTES: usize = 16;

/// A nop that a tool may patch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The symbol of its function.
    pub function: String,
    /// In a code object.
    pub address: Option<u64>,
    /// In a listing.
    pub listing_line: Option<usize>,
    /// The source file, if the table names it.
    pub file: Option<String>,
    /// The line of its statement.
    pub line: u32,
    /// Whether it follows the statement.
    pub is_after: bool,
}

/// Each site with what the table says of its address.
fn parse(sites: &[u8], files: &[u8]) -> Result<Vec<(u64, Site)>, Fault> {
    let mut found = Vec::new();
    let (mut names, mut offset, mut covered) = (HashMap::new(), 0, 0);
    for (row, index) in sites.chunks(SITE_BYTES).zip(0..) {
        while index >= covered && offset < files.len() as u64 {
            let count = |at| uint::<4>(files, at, FILES_SECTION);
            let (own_sites, own_files) = (count(offset)?, count(offset + 4)?);
            (covered, offset) = (covered + own_sites, offset + 8);
            names.clear();
            for _ in 0..own_files {
                let path = c_string(files, offset + 2, FILES_SECTION)?;
                names.insert(
                    uint::<2>(files, offset, FILES_SECTION)?,
                    field::text(path).into_owned(),
                );
                offset += 3 + path.len() as u64;
            }
        }
        let site = Site {
            file: names.get(&uint::<2>(row, 12, SITES_SECTION)?).cloned(),
            line: uint::<4>(row, 8, SITES_SECTION)? as u32,
            is_after: uint::<2>(row, 14, SITES_SECTION)? == 1,
            ..Site::default()
        };
        found.push((uint::<8>(row, 0, SITES_SECTION)?, site));
    }
    Ok(found)
}

pub(super) fn of_elf(bytes: &[u8]) -> Result<Vec<Site>, Fault> {
    let code = MachineCode::parse(bytes)?;
    let table = parse(&code.section(SITES_SECTION)?, &code.section(FILES_SECTION)?)?;
    let names = if table.is_empty() { Vec::new() } else { code.function_names() };
    let names = names.into_iter().map(field::text);
    let mut functions: Vec<_> =
        names.filter_map(|name| Some((code.function(&name).ok()?, name))).collect();
    functions.sort_by_key(|(bytes, _)| bytes.dwarf_address);
    // A linker gives the address 0 to the sites of a function that it has dropped.
    let place = |(address, site): (u64, Site)| {
        let (bytes, name) = functions
            [..functions.partition_point(|(bytes, _)| bytes.dwarf_address <= address)]
            .last()?;
        let offset = Some(address - bytes.dwarf_address)
            .filter(|&offset| offset < bytes.bytes.len() as u64)?;
        Some(Site {
            function: name.to_string(),
            address: Some(bytes.address.wrapping_add(offset)),
            ..site
        })
    };
    Ok(table.into_iter().filter_map(place).collect())
}

/// Assembles the two sections, with the index of a label for its address.
pub(super) fn of_listing(program: &Program) -> Result<Vec<Site>, Fault> {
    let (mut places, mut indices, mut function) = (Vec::new(), HashMap::new(), "");
    let (mut sections, mut current) = ([Vec::new(), Vec::new()], None);
    for (at, statement) in program.statements() {
        let name = statement.name;
        match (statement.kind, name, current.map(|index: usize| &mut sections[index])) {
            (Kind::Directive, ".type", _) if statement.arguments.ends_with("function") => {
                function = statement.first_name()
            }
            (Kind::Directive, ".section" | ".pushsection" | ".popsection", _) => {
                current = [SITES_SECTION, FILES_SECTION]
                    .iter()
                    .position(|&known| known == statement.first_name());
            }
            (Kind::Label, ..) => {
                indices.insert(name, places.len() as i64);
                places.push((function, statement.origin.line + 1));
            }
            (Kind::Directive, ".asciz", Some(bytes)) => {
                bytes.extend(gfxlens_asm::strings(statement.arguments).concat().bytes().chain([0]))
            }
            (Kind::Directive, ".short" | ".long" | ".quad", Some(bytes)) => {
                let width = match name {
                    ".short" => 2,
                    ".long" => 4,
                    _ => 8,
                };
                for word in statement.arguments.split(',').map(str::trim) {
                    let value = gfxlens_asm::integer(word).or(indices.get(word).copied());
                    let value = value.ok_or_else(|| {
                        program.error(at, format!("'{word}' is no number or label"))
                    })?;
                    bytes.extend(&value.to_le_bytes()[..width]);
                }
            }
            _ => {}
        }
    }
    let place = |(index, site): (u64, Site)| {
        let &(function, line) = places.get(index as usize)?;
        Some(Site { function: function.into(), listing_line: Some(line), ..site })
    };
    Ok(parse(&sections[0], &sections[1])?.into_iter().filter_map(place).collect())
}

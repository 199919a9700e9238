//! The variables in a kernel's LDS, from the debug information of `-g`.
//!
//! LLVM merges them into one block, and leaves each its name, type and line, but no location. So they are
//! named only if their sizes explain the kernel's total.

use foldhash::HashMap;
use gimli::{AttributeValue, DebuggingInformationEntry as Entry, Reader, UnitOffset, UnitRef};

use super::Frame;

/// Each combination of the variables outside functions is tried.
const MAX_GLOBALS: usize = 12;
/// The most that the alignment of a variable adds.
const MAX_PADDING_BYTES: u64 = 15;
const MAX_TYPE_DEPTH: usize = 32;

/// A variable or buffer in LDS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LdsBuffer {
    /// As in the source.
    pub name: Option<String>,
    /// Triton's shape and element type.
    pub type_name: Option<String>,
    /// Without padding.
    pub size_bytes: u32,
    /// Where it is declared or allocated.
    pub frame: Option<Frame>,
    /// Whether it is in use when the most LDS is.
    pub is_at_peak: bool,
}

/// The unit and the offset of a function's entry.
type Scope = (usize, usize);

/// The static variables without a location.
#[derive(Default)]
pub(super) struct Statics {
    /// By their function; `None` outside any.
    variables: HashMap<Option<Scope>, Vec<LdsBuffer>>,
    /// For each function that has code, by its address: itself and what was inlined into it.
    scopes: HashMap<u64, Vec<Scope>>,
}

fn reference<R: Reader<Offset = usize>>(entry: &Entry<R>, name: gimli::DwAt) -> Option<UnitOffset> {
    match entry.attr_value(name)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

fn size_bytes<R: Reader<Offset = usize>>(unit: UnitRef<'_, R>, variable: &Entry<R>) -> Option<u32> {
    let (mut elements, mut offset) = (1u64, reference(variable, gimli::DW_AT_type)?);
    for _ in 0..MAX_TYPE_DEPTH {
        let entry = unit.entry(offset).ok()?;
        let is_pointer = entry.tag() == gimli::DW_TAG_pointer_type;
        let stated = entry.attr_value(gimli::DW_AT_byte_size).and_then(|size| size.udata_value());
        if let Some(bytes) = stated.or(is_pointer.then_some(8)) {
            return elements.checked_mul(bytes)?.try_into().ok();
        }
        let mut tree = unit.entries_tree(Some(offset)).ok()?;
        let mut dimensions = tree.root().ok()?.children();
        while let Some(dimension) = dimensions.next().ok()? {
            let count = dimension.entry().attr_value(gimli::DW_AT_count)?.udata_value()?;
            elements = elements.checked_mul(count)?;
        }
        offset = reference(&entry, gimli::DW_AT_type)?;
    }
    None
}

fn variable<R: Reader<Offset = usize>>(
    unit: UnitRef<'_, R>,
    entry: &Entry<R>,
) -> Option<LdsBuffer> {
    let place = |name| entry.attrs().iter().position(|attribute| attribute.name() == name);
    // Nothing else tells a static variable from a local one that was optimised away: LLVM writes the
    // type of the first before its line, and that of the second behind it.
    let is_static = place(gimli::DW_AT_type)? < place(gimli::DW_AT_decl_line)?;
    let elsewhere = [gimli::DW_AT_location, gimli::DW_AT_const_value, gimli::DW_AT_declaration];
    if !is_static || elsewhere.into_iter().any(|name| place(name).is_some()) {
        return None;
    }
    let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().ok()?.into_owned());
    let frame = || {
        let AttributeValue::FileIndex(index) = entry.attr_value(gimli::DW_AT_decl_file)? else {
            return None;
        };
        let table = unit.line_program.as_ref()?.header();
        let file = super::checksums::path(unit, table, table.file(index)?).ok()?;
        let line = entry.attr_value(gimli::DW_AT_decl_line)?.udata_value()?.try_into().ok()?;
        Some(Frame { file, line, md5: None })
    };
    Some(LdsBuffer {
        name: Some(text(entry.attr_value(gimli::DW_AT_name)?)?),
        type_name: None,
        size_bytes: size_bytes(unit, entry).filter(|&bytes| bytes > 0)?,
        frame: frame(),
        is_at_peak: true,
    })
}

impl Statics {
    pub fn read<R: Reader<Offset = usize>>(dwarf: &gimli::Dwarf<R>) -> gimli::Result<Self> {
        let (mut statics, mut headers, mut number) = (Self::default(), dwarf.units(), 0);
        while let Some(header) = headers.next()? {
            statics.read_unit(dwarf.unit(header)?.unit_ref(dwarf), number)?;
            number += 1;
        }
        Ok(statics)
    }

    fn read_unit<R: Reader<Offset = usize>>(
        &mut self,
        unit: UnitRef<'_, R>,
        number: usize,
    ) -> gimli::Result<()> {
        // The depth, offset and address of each function around the entry.
        let mut functions: Vec<(isize, usize, Option<u64>)> = Vec::new();
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            functions.truncate(functions.partition_point(|each| each.0 < entry.depth()));
            let mut scopes = vec![];
            if entry.tag() == gimli::DW_TAG_subprogram {
                let address =
                    entry.attr_value(gimli::DW_AT_low_pc).map(|value| unit.attr_address(value));
                functions.push((entry.depth(), entry.offset().0, address.transpose()?.flatten()));
                scopes.push(entry.offset());
            }
            if entry.tag() == gimli::DW_TAG_variable {
                let scope = functions.last().map(|function| (number, function.1));
                self.variables.entry(scope).or_default().extend(variable(unit, entry));
            } else if let Some(&(_, _, Some(address))) = functions.last() {
                scopes.extend(reference(entry, gimli::DW_AT_abstract_origin));
                self.scopes
                    .entry(address)
                    .or_default()
                    .extend(scopes.iter().map(|at| (number, at.0)));
            }
        }
        Ok(())
    }

    /// The variables of the kernel at `address`, if there is just one way for them to make `total_bytes`.
    pub fn explain(&self, address: u64, total_bytes: u32) -> Vec<LdsBuffer> {
        let mut scopes = self.scopes.get(&address).cloned().unwrap_or_default();
        scopes.sort_unstable();
        scopes.dedup();
        let own: Vec<_> = scopes
            .into_iter()
            .filter_map(|scope| self.variables.get(&Some(scope)))
            .flatten()
            .collect();
        let globals = self.variables.get(&None).filter(|all| all.len() <= MAX_GLOBALS);
        let globals = globals.map_or(&[][..], Vec::as_slice);
        let chosen = |choice: u32| {
            let globals = globals.iter().enumerate().filter(move |(at, _)| choice >> at & 1 == 1);
            own.iter().copied().chain(globals.map(|(_, variable)| variable))
        };
        let mut fitting = (0..1 << globals.len()).filter(|&choice| {
            let bytes: u64 = chosen(choice).map(|each| u64::from(each.size_bytes)).sum();
            let padding = MAX_PADDING_BYTES * chosen(choice).skip(1).count() as u64;
            (bytes..=bytes + padding).contains(&total_bytes.into())
        });
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => chosen(only).cloned().collect(),
            _ => Vec::new(),
        }
    }
}

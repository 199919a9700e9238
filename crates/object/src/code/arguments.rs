//! The arguments of kernels, as the metadata lists them.

use foldhash::HashMap;
use gfxlens_asm::metadata::{self as yaml, Entry};
use gfxlens_asm::{Error, Program};

use crate::field;
use crate::msgpack::Cursor;
use crate::problem::Fault;

/// One argument. An absent key is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// Its name in the source.
    pub name: Option<String>,
    /// Its type in the source.
    pub type_name: Option<String>,
    /// Where it lies in the kernarg segment.
    pub offset_bytes: Option<u32>,
    /// Its size there.
    pub size_bytes: Option<u32>,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub value_kind: Option<String>,
    /// What a pointer points into.
    pub address_space: Option<String>,
    /// What the compiler found to be done through a pointer, or else what the source declares.
    pub access: Option<String>,
}

/// The arguments of each kernel that has metadata, by the symbol of its code.
pub type ArgumentLists = HashMap<String, Vec<Argument>>;

enum Slot<'a> {
    Text(&'a mut Option<String>),
    Count(&'a mut Option<u32>),
}

impl Argument {
    /// The second spelling of each key is that of code object v2.
    fn slot(&mut self, key: &[u8]) -> Option<Slot<'_>> {
        Some(match key {
            b".name" | b"Name" => Slot::Text(&mut self.name),
            b".type_name" | b"TypeName" => Slot::Text(&mut self.type_name),
            b".offset" | b"Offset" => Slot::Count(&mut self.offset_bytes),
            b".size" | b"Size" => Slot::Count(&mut self.size_bytes),
            b".value_kind" | b"ValueKind" => Slot::Text(&mut self.value_kind),
            b".address_space" | b"AddrSpaceQual" => Slot::Text(&mut self.address_space),
            b".actual_access" | b"ActualAccQual" => Slot::Text(&mut self.access),
            b".access" | b"AccQual" if self.access.is_none() => Slot::Text(&mut self.access),
            _ => return None,
        })
    }
}

pub(super) fn add_note(data: &[u8], lists: &mut ArgumentLists) -> Result<(), Fault> {
    let argument = |cursor: &mut Cursor<'_>| {
        let mut argument = Argument::default();
        cursor.map(|cursor, key| match argument.slot(key) {
            Some(Slot::Text(slot)) => cursor.string().map(|s| *slot = Some(field::text(s).into())),
            Some(Slot::Count(slot)) => cursor.unsigned().map(|count| *slot = Some(count)),
            None => cursor.skip(),
        })?;
        Ok(argument)
    };
    Cursor::new(data).map(|cursor, key| match key {
        b"amdhsa.kernels" => cursor.array(|cursor| {
            let (mut symbol, mut name, mut list) = (None, None, Vec::new());
            cursor.map(|cursor, key| match key {
                b".symbol" => cursor.string().map(|text| symbol = Some(text)),
                b".name" => cursor.string().map(|text| name = Some(text)),
                b".args" => cursor.array(|cursor| argument(cursor).map(|each| list.push(each))),
                _ => cursor.skip(),
            })?;
            lists.extend(symbol.or(name).map(|symbol| (function_of(&field::text(symbol)), list)));
            Ok(())
        }),
        _ => cursor.skip(),
    })
}

fn function_of(symbol: &str) -> String {
    symbol.strip_suffix(".kd").unwrap_or(symbol).into()
}

pub(super) fn add_yaml(
    lines: &[&str],
    first_line: usize,
    lists: &mut ArgumentLists,
) -> Result<(), Error> {
    let kernels = yaml::parse(lines, first_line)?.kernels;
    for (kernel, arguments) in kernels.iter().zip(yaml::arguments(lines, first_line)?) {
        let value = |key: &str| kernel.iter().find(|entry| entry.key == key);
        if let Some(symbol) = value(".symbol").or(value(".name")).or(value("Name")) {
            lists.insert(function_of(&symbol.value), from_entries(&arguments)?);
        }
    }
    Ok(())
}

fn from_entries(arguments: &[Vec<Entry>]) -> Result<Vec<Argument>, Error> {
    let mut list = Vec::new();
    let mut end_bytes = Some(0u32);
    for entries in arguments {
        let (mut argument, mut alignment) = (Argument::default(), None);
        for Entry { line, key, value } in entries {
            let count = || {
                let count = gfxlens_asm::integer(value).and_then(|count| u32::try_from(count).ok());
                count.ok_or_else(|| Error::new(*line, format!("{key} is '{value}', not a count")))
            };
            match argument.slot(key.as_bytes()) {
                Some(Slot::Text(slot)) => *slot = Some(value.clone()),
                Some(Slot::Count(slot)) => *slot = Some(count()?),
                None if key == "Align" => alignment = Some(count()?),
                None => {}
            }
        }
        // Code object v2 gives alignments instead of offsets.
        let aligned = || end_bytes?.checked_next_multiple_of(alignment?);
        argument.offset_bytes = argument.offset_bytes.or_else(aligned);
        end_bytes =
            argument.offset_bytes.zip(argument.size_bytes).and_then(|(a, b)| a.checked_add(b));
        list.push(argument);
    }
    Ok(list)
}

/// The arguments of the kernels of a listing.
///
/// # Errors
/// If its metadata is damaged.
pub fn arguments_of_listing(program: &Program) -> Result<ArgumentLists, Fault> {
    let mut lists = ArgumentLists::default();
    for (at, statement) in program.statements() {
        if statement.is_directive(".amdgpu_metadata")
            || statement.is_directive(".amd_amdgpu_hsa_metadata")
        {
            add_yaml(&program.metadata_lines(at), statement.origin.line + 1, &mut lists)
                .map_err(|error| program.metadata_error(at, error))?;
        }
    }
    Ok(lists)
}

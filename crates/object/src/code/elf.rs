//! The ELF side of a code object: its symbols and notes, with or without section headers.

use std::collections::{BTreeMap, BTreeSet};

use object::read::elf::{
    Dyn, FileHeader, Note, NoteIterator, ProgramHeader, SectionHeader, SectionTable, Sym,
};
use object::{LittleEndian as LE, SectionIndex, elf};

use crate::container::inflate::{Buffers, Compressed, Method};
use crate::field::{c_string, slice, uint};
use crate::problem::Fault;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

type Header = elf::FileHeader64<LE>;
pub(super) type Symbol = elf::Sym64<LE>;

pub(super) struct Elf<'a> {
    data: &'a [u8],
    header: &'a Header,
    sections: SectionTable<'a, Header>,
    segments: &'a [elf::ProgramHeader64<LE>],
}

pub(super) struct DynamicRelocation<'a> {
    pub address: u64,
    pub kind: u32,
    /// Empty if the addend is an address in the file.
    pub symbol: &'a [u8],
    pub addend: i64,
}

/// A symbol table with its strings.
pub(super) struct Symbols<'a> {
    all: &'a [Symbol],
    strings: &'a [u8],
}

impl<'a> Symbols<'a> {
    /// Those that lie in a section.
    pub fn defined(&self) -> impl Iterator<Item = &'a Symbol> + use<'a> {
        self.all.iter().filter(|symbol| !symbol.is_undefined(LE) && !symbol.is_absolute(LE))
    }

    pub fn is_named(&self, symbol: &Symbol, name: &[u8]) -> bool {
        let rest = self.strings.get(symbol.st_name(LE) as usize..).unwrap_or_default();
        rest.get(name.len()) == Some(&0) && rest.starts_with(name)
    }

    pub fn name(&self, symbol: &Symbol) -> Result<&'a [u8], Fault> {
        c_string(self.strings, symbol.st_name(LE).into(), "a symbol's name")
    }
}

impl<'a> Elf<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Self, Fault> {
        let header = Header::parse(data)?;
        Ok(Self {
            data,
            header,
            sections: header.sections(LE, data)?,
            segments: header.program_headers(LE, data)?,
        })
    }

    /// The symbols that a linked file needs from elsewhere, each with whether it is a variable.
    pub fn undefined_symbols(&self) -> Result<Vec<(&'a [u8], bool)>, Fault> {
        if self.header.e_type(LE) == elf::ET_REL {
            return Ok(Vec::new());
        }
        let symbols = self.symbols()?;
        let mut relocated = BTreeSet::new();
        for table in self.sections.iter().filter(|it| it.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0) {
            let relocations = table.rela(LE, self.data)?.map_or(&[][..], |(all, _)| all);
            relocated.extend(relocations.iter().map(|each| each.r_sym(LE, false)));
        }
        // Older compilers leave the names of LDS variables undefined, and nothing asks the loader for those.
        let is_needed = |&(symbol, index): &(&Symbol, u32)| {
            symbol.is_undefined(LE)
                && symbol.st_bind() == elf::STB_GLOBAL
                && (relocated.contains(&index) || self.sections.is_empty())
        };
        let describe =
            |(symbol, _)| Ok((symbols.name(symbol)?, Sym::st_type(symbol) == elf::STT_OBJECT));
        symbols.all.iter().zip(0..).filter(is_needed).map(describe).collect()
    }

    pub fn abi_version(&self) -> u8 {
        self.header.e_ident.abi_version
    }

    pub fn flags(&self) -> u32 {
        self.header.e_flags(LE).0
    }

    /// The table that the loader uses, which survives stripping; a relocatable has only the other.
    pub fn symbols(&self) -> Result<Symbols<'a>, Fault> {
        let table =
            self.symbols_of_type(elf::SHT_DYNSYM).or_else(|| self.symbols_of_type(elf::SHT_SYMTAB));
        table.unwrap_or_else(|| self.symbols_of_segments())
    }

    /// The full table, which also has the local functions, unless it was stripped.
    pub fn all_symbols(&self) -> Result<Symbols<'a>, Fault> {
        self.symbols_of_type(elf::SHT_SYMTAB).unwrap_or_else(|| self.symbols())
    }

    fn symbols_of_type(&self, kind: elf::SectionType) -> Option<Result<Symbols<'a>, Fault>> {
        let table = self.sections.iter().find(|section| section.sh_type(LE) == kind)?;
        let read = || {
            let strings = self.sections.section(table.link(LE))?.data(LE, self.data)?;
            Ok(Symbols { all: table.data_as_array(LE, self.data)?, strings })
        };
        Some(read())
    }

    /// What DWARF calls the address of `symbol`. The sections of a relocatable file all start at 0,
    /// so there each is taken to lie at its offset in the file.
    pub fn dwarf_address(&self, symbol: &Symbol) -> u64 {
        let section = self.sections.section(SectionIndex(symbol.st_shndx(LE).0.into())).ok();
        let is_moved = |section: &&elf::SectionHeader64<LE>| {
            self.header.e_type(LE) == elf::ET_REL && section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0
        };
        symbol
            .st_value(LE)
            .wrapping_add(section.filter(is_moved).map_or(0, |section| section.sh_offset(LE)))
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.section_by_name(LE, name.as_bytes()).is_some()
    }

    /// A debug section, inflated and relocated. One that is missing is empty.
    pub fn debug_section(&self, name: &str) -> Result<Vec<u8>, Fault> {
        let Some((index, section)) = self.sections.section_by_name(LE, name.as_bytes()) else {
            return Ok(Vec::new());
        };
        let mut data = match section.compression(LE, self.data)? {
            Some((header, offset, size)) => {
                let method = if header.ch_type.get(LE) == elf::ELFCOMPRESS_ZLIB {
                    Method::Zlib
                } else {
                    Method::Zstd
                };
                let how = Compressed::new(method, header.ch_size.get(LE))?;
                how.inflate(slice(self.data, offset, size, name)?, &Buffers::default())?.to_vec()
            }
            None => section.data(LE, self.data)?.to_vec(),
        };
        let applies = |table: &&elf::SectionHeader64<LE>| {
            self.header.e_type(LE) == elf::ET_REL && table.info_link(LE) == index
        };
        for table in self.sections.iter().filter(applies) {
            let symbols = self.all_symbols()?;
            for relocation in
                table.rela(LE, self.data)?.map_or(&[][..], |(relocations, _)| relocations)
            {
                let width = match relocation.r_type(LE, false).0 {
                    R_AMDGPU_ABS64 => 8,
                    R_AMDGPU_ABS32 => 4,
                    _ => continue,
                };
                let symbol = symbols.all.get(relocation.r_sym(LE, false) as usize);
                let value = symbol
                    .map_or(0, |symbol| self.dwarf_address(symbol))
                    .wrapping_add_signed(relocation.r_addend.get(LE));
                let field = usize::try_from(relocation.r_offset.get(LE))
                    .ok()
                    .and_then(|at| data.get_mut(at..)?.get_mut(..width));
                let field = field
                    .ok_or_else(|| Fault::damaged(format!("a relocation lies outside {name}")))?;
                field.copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
        Ok(data)
    }

    pub fn is_linked(&self) -> bool {
        self.header.e_type(LE) != elf::ET_REL
    }

    /// What the loader is to fill in: each address with its type, the name of its symbol and its addend.
    pub fn dynamic_relocations(&self) -> Result<Vec<DynamicRelocation<'a>>, Fault> {
        let (symbols, mut found) = (self.symbols()?, Vec::new());
        for (_, _, table) in self.loaded_sections() {
            for each in table.rela(LE, self.data)?.map_or(&[][..], |(relocations, _)| relocations) {
                let symbol = symbols.all.get(each.r_sym(LE, false) as usize);
                found.push(DynamicRelocation {
                    address: each.r_offset.get(LE),
                    kind: each.r_type(LE, false).0,
                    symbol: symbol.map_or(Ok(&[][..]), |symbol| symbols.name(symbol))?,
                    addend: each.r_addend.get(LE),
                });
            }
        }
        Ok(found)
    }

    /// Whether the loader, which goes by segments, finds at the address of `section` what that holds.
    pub fn is_loaded_as_stated(&self, section: &elf::SectionHeader64<LE>) -> Result<bool, Fault> {
        let stated = self.data_of(section)?;
        let loaded = self.bytes_at(section.sh_addr(LE)).unwrap_or_default();
        Ok(!self.is_linked() || loaded.starts_with(stated))
    }

    /// Where a section starts, in the terms of [`Self::dwarf_address`].
    pub fn dwarf_start(&self, section: &elf::SectionHeader64<LE>) -> u64 {
        let offset = if self.is_linked() { 0 } else { section.sh_offset(LE) };
        section.sh_addr(LE).wrapping_add(offset)
    }

    /// In a file that is not linked, the relocations of a section: each place, with its type, symbol and addend.
    pub fn relocations_of(&self, section_index: usize) -> Result<BTreeMap<u64, String>, Fault> {
        let applies = |table: &&elf::SectionHeader64<LE>| {
            !self.is_linked() && table.info_link(LE).0 == section_index
        };
        let mut found = BTreeMap::new();
        for table in self.sections.iter().filter(applies) {
            let symbols = self.all_symbols()?;
            for each in table.rela(LE, self.data)?.map_or(&[][..], |(relocations, _)| relocations) {
                let (kind, addend) = (each.r_type(LE, false).0, each.r_addend.get(LE));
                let Some(target) = symbols.all.get(each.r_sym(LE, false) as usize) else {
                    continue;
                };
                let section =
                    self.sections.section(SectionIndex(target.st_shndx(LE).0.into())).ok();
                let mut text = match section.filter(|_| target.st_type() == elf::STT_SECTION) {
                    Some(section) => self.section_name(section),
                    None => String::from_utf8_lossy(symbols.name(target)?).into(),
                };
                // A local function is named by its place in its section, which may move.
                let is_start = |other: &&Symbol| {
                    other.st_type() == elf::STT_FUNC
                        && other.st_shndx(LE) == target.st_shndx(LE)
                        && other.st_value(LE).cast_signed() <= addend
                };
                let mut base = 0;
                if target.st_type() == elf::STT_SECTION
                    && let Some(local) =
                        symbols.defined().filter(is_start).max_by_key(|other| other.st_value(LE))
                {
                    (text, base) =
                        (String::from_utf8_lossy(symbols.name(local)?).into(), local.st_value(LE));
                }
                found.insert(
                    each.r_offset.get(LE),
                    format!("{kind} {text} {}", addend.wrapping_sub(base.cast_signed())),
                );
            }
        }
        Ok(found)
    }

    fn section_name(&self, section: &elf::SectionHeader64<LE>) -> String {
        String::from_utf8_lossy(self.sections.section_name(LE, section).unwrap_or_default()).into()
    }

    /// The sections that are loaded, each with its name.
    pub fn loaded_sections(
        &self,
    ) -> impl Iterator<Item = (usize, String, &'a elf::SectionHeader64<LE>)> {
        let all = self.sections.iter().enumerate();
        let loaded = all.filter(|(_, section)| section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0);
        loaded.map(|(index, section)| (index, self.section_name(section), section))
    }

    pub fn data_of(&self, section: &elf::SectionHeader64<LE>) -> Result<&'a [u8], Fault> {
        Ok(section.data(LE, self.data)?)
    }

    fn symbols_of_segments(&self) -> Result<Symbols<'a>, Fault> {
        let mut entries: &[elf::Dyn64<LE>] = &[];
        for segment in self.segments {
            entries = segment.dynamic(LE, self.data)?.unwrap_or(entries);
        }
        let table = |tag, what| {
            let entry = entries.iter().find(|entry| entry.d_tag(LE) == tag);
            let bytes = entry.and_then(|entry| self.bytes_at(entry.d_val(LE)));
            bytes.ok_or_else(|| Fault::damaged(format!("it has no {what}")))
        };
        let symbols = table(elf::DT_SYMTAB, "symbol table")?;
        let count = uint::<4>(table(elf::DT_HASH, "hash table")?, 4, "the symbol count")?;
        let symbols = slice(symbols, 0, count * size_of::<Symbol>() as u64, "the symbol table")?;
        let all = object::slice_from_all_bytes(symbols)
            .map_err(|()| Fault::damaged("the symbol table is misaligned"))?;
        Ok(Symbols { all, strings: table(elf::DT_STRTAB, "string table")? })
    }

    /// The bytes from a virtual address to the end of its segment.
    fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        self.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD).find_map(
            |segment| {
                let offset = usize::try_from(address.checked_sub(segment.p_vaddr(LE))?).ok()?;
                segment.data(LE, self.data).ok()?.get(offset..).filter(|rest| !rest.is_empty())
            },
        )
    }

    /// The bytes from a symbol to the end of its section.
    pub fn bytes_of(&self, symbol: &Symbol) -> Result<&'a [u8], Fault> {
        let address = symbol.st_value(LE);
        let bytes = if self.sections.is_empty() {
            self.bytes_at(address)
        } else {
            let section = self.sections.section(SectionIndex(symbol.st_shndx(LE).0.into()))?;
            let offset =
                address.checked_sub(section.sh_addr(LE)).and_then(|o| usize::try_from(o).ok());
            let data = section.data(LE, self.data)?;
            offset.and_then(|offset| data.get(offset..))
        };
        bytes.ok_or_else(|| {
            Fault::damaged(format!("its address {address:#x} lies outside its section"))
        })
    }

    pub fn notes(&self) -> Result<Vec<Note<'a, Header>>, Fault> {
        let mut areas = Vec::new();
        for section in self.sections.iter().filter(|section| section.sh_type(LE) == elf::SHT_NOTE) {
            areas.push(section.data(LE, self.data)?);
        }
        let note_segments =
            self.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_NOTE);
        for segment in note_segments.filter(|_| self.sections.is_empty()) {
            let (offset, size) = segment.file_range(LE);
            areas.push(slice(self.data, offset, size, "the note segment")?);
        }
        let mut notes = Vec::new();
        for area in areas {
            // AMDGPU notes are padded to four bytes, whatever their section's alignment.
            let mut iterator = NoteIterator::new(LE, 4, area)?;
            while let Some(note) = iterator.next()? {
                notes.push(note);
            }
        }
        Ok(notes)
    }
}

/// The length of the AMDGPU ELF file at the start of `data`, if one is there.
pub(crate) fn extent(data: &[u8]) -> Option<usize> {
    let file = Elf::parse(data).ok().filter(|file| file.header.e_machine(LE) == elf::EM_AMDGPU)?;
    file.symbols().ok()?;
    let table_bytes = (file.sections.len() * size_of::<elf::SectionHeader64<LE>>()) as u64;
    let ranges = (file.sections.iter().filter_map(|section| section.file_range(LE)))
        .chain(file.segments.iter().map(|segment| segment.file_range(LE)))
        .chain([(file.header.e_shoff(LE), table_bytes)]);
    let end = ranges.map(|(offset, size)| offset.saturating_add(size)).max()?;
    usize::try_from(end).ok().filter(|&end| end <= data.len())
}

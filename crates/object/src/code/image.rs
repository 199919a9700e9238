//! A code object as a whole: how its code is laid out, and what stands beside the code.

use foldhash::HashMap;
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::arguments::{self, ArgumentLists};
use super::directives::DescriptorWords;
use super::elf::{Elf, Symbol};
use super::note::Note;
use super::object::{NT_AMD_HSA_METADATA, NT_AMDGPU_METADATA};
use crate::field;
use crate::problem::Fault;

/// The ELF file of a code object.
pub struct Image<'a>(Elf<'a>);

/// A section of instructions.
#[derive(Clone, Debug)]
pub struct CodeSection<'a> {
    /// That of its first byte.
    pub address: u64,
    /// Its content.
    pub bytes: &'a [u8],
    /// Those that start in it, in the order of their addresses.
    pub functions: Vec<FunctionSymbol<'a>>,
}

/// The symbol of a kernel or function.
#[derive(Clone, Debug)]
pub struct FunctionSymbol<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its value.
    pub address: u64,
    /// Hand-written code often leaves it at 0.
    pub size_bytes: u64,
    /// The directives that give its binding and visibility, such as `.globl` and `.protected`.
    pub linkage: [Option<&'static str>; 2],
    /// The descriptor, if it is a kernel.
    pub descriptor: Option<DescriptorWords>,
}

impl<'a> Image<'a> {
    /// Reads the headers of `data`.
    ///
    /// # Errors
    /// If they are damaged.
    pub fn parse(data: &'a [u8]) -> Result<Self, Fault> {
        Elf::parse(data).map(Self)
    }

    /// Whether any address may have a source line.
    pub fn has_debug_information(&self) -> bool {
        self.0.has_section(".debug_info")
    }

    /// The sections of instructions. A file without section headers has none.
    ///
    /// # Errors
    /// If they or the symbols are damaged.
    pub fn code_sections(&self) -> Result<Vec<CodeSection<'a>>, Fault> {
        let symbols = self.0.all_symbols()?;
        let mut descriptors = HashMap::default();
        for symbol in symbols.defined().filter(|symbol| symbol.st_type() == elf::STT_OBJECT) {
            if let Some(function) = symbols.name(symbol)?.strip_suffix(b".kd") {
                descriptors.insert(function, self.descriptor(symbol)?);
            }
        }
        let mut by_section: HashMap<usize, Vec<FunctionSymbol<'a>>> = HashMap::default();
        for symbol in symbols.defined().filter(|symbol| symbol.st_type() != elf::STT_OBJECT) {
            let name = symbols.name(symbol)?;
            let descriptor = descriptors.get(name).copied();
            // Hand-written kernels may have no type.
            if descriptor.is_some() || symbol.st_type() == elf::STT_FUNC {
                by_section.entry(symbol.st_shndx(LE).0.into()).or_default().push(FunctionSymbol {
                    name,
                    address: symbol.st_value(LE),
                    size_bytes: symbol.st_size(LE),
                    linkage: linkage(symbol),
                    descriptor,
                });
            }
        }
        let mut sections = Vec::new();
        for (index, _, section) in self.0.loaded_sections() {
            if section.sh_flags(LE).0 & elf::SHF_EXECINSTR.0 != 0 {
                let mut functions = by_section.remove(&index).unwrap_or_default();
                functions.sort_by_key(|function| (function.address, function.size_bytes));
                let bytes = self.0.data_of(section)?;
                sections.push(CodeSection { address: section.sh_addr(LE), bytes, functions });
            }
        }
        Ok(sections)
    }

    fn descriptor(&self, symbol: &Symbol) -> Result<DescriptorWords, Fault> {
        let bytes = self.0.bytes_of(symbol)?;
        let mut words = DescriptorWords::default();
        for (word, offset) in words.iter_mut().zip((0..).step_by(4)) {
            *word = field::uint::<4>(bytes, offset, "a descriptor")? as u32;
        }
        Ok(words)
    }

    /// The names of the variables and constants that it exports or keeps for itself.
    ///
    /// # Errors
    /// If the symbols are damaged.
    pub fn data_symbols(&self) -> Result<Vec<&'a [u8]>, Fault> {
        let symbols = self.0.all_symbols()?;
        let objects = symbols.defined().filter(|symbol| symbol.st_type() == elf::STT_OBJECT);
        let mut names =
            objects.map(|symbol| symbols.name(symbol)).collect::<Result<Vec<_>, _>>()?;
        // Clang gives each translation unit a byte of the second kind, which no code reads.
        names.retain(|name| !name.ends_with(b".kd") && !name.starts_with(b"__hip_cuid_"));
        Ok(names)
    }

    /// The name of the section that is loaded at `address`.
    pub fn section_at(&self, address: u64) -> Option<String> {
        self.0.loaded_sections().find_map(|(_, name, section)| {
            (address.checked_sub(section.sh_addr(LE))? < section.sh_size(LE)).then_some(name)
        })
    }

    /// The metadata, from code object v3 on.
    ///
    /// # Errors
    /// If it is damaged.
    pub fn note(&self) -> Result<Option<Note>, Fault> {
        let notes = self.0.notes()?;
        let own = notes.iter().filter(|note| {
            (note.name(), note.n_type(LE).0) == (b"AMDGPU".as_slice(), NT_AMDGPU_METADATA)
        });
        Note::join(own.map(|note| note.desc()))
    }

    /// The arguments of its kernels.
    ///
    /// # Errors
    /// If the metadata is damaged.
    pub fn arguments(&self) -> Result<ArgumentLists, Fault> {
        let mut lists = ArgumentLists::default();
        for note in self.0.notes()? {
            match (note.name(), note.n_type(LE).0) {
                (b"AMDGPU", NT_AMDGPU_METADATA) => arguments::add_note(note.desc(), &mut lists)?,
                (b"AMD", NT_AMD_HSA_METADATA) => {
                    let text = field::text(note.desc());
                    let lines: Vec<_> = text.trim_end_matches('\0').lines().collect();
                    arguments::add_yaml(&lines, 1, &mut lists)?;
                }
                _ => {}
            }
        }
        Ok(lists)
    }
}

fn linkage(symbol: &Symbol) -> [Option<&'static str>; 2] {
    let binding = match symbol.st_bind() {
        elf::STB_LOCAL => None,
        elf::STB_WEAK => Some(".weak"),
        _ => Some(".globl"),
    };
    let visibility = match symbol.st_visibility() {
        elf::STV_HIDDEN => Some(".hidden"),
        elf::STV_PROTECTED => Some(".protected"),
        _ => None,
    };
    [binding, visibility]
}

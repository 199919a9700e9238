//! All that a launch depends on in a code object besides its instructions, in a form that stays the same
//! when code grows or a kernel gets more VGPRs.

use std::ops::Range;

use gfxlens_target::{AgprFile, Gpu};
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::descriptor::code_distance;
use super::machine_code::{FunctionBytes, MachineCode};
use super::note::Note;
use super::object::NT_AMDGPU_METADATA;
use crate::problem::{Fault, ProblemKind};

// The places of these fields are those of LLVM's `AMDHSAKernelDescriptor.h`.

/// Where a descriptor holds the distance to its code.
const ENTRY_OFFSET_BYTES: Range<usize> = 16..24;

/// Where it holds `COMPUTE_PGM_RSRC3`, and in that `ACCUM_OFFSET` or, from gfx11 on, `INST_PREF_SIZE`, which
/// compilers derive from the size of the code.
const RSRC3_BYTE: usize = 44;
const ACCUM_OFFSET_BITS: u16 = 0x3f;
const GFX11_INST_PREF_SIZE_BITS: u16 = 0x3f0;
const GFX12_INST_PREF_SIZE_BITS: u16 = 0xff0;

/// Where it holds `COMPUTE_PGM_RSRC1`, and in that the count of VGPRs.
const RSRC1_BYTE: usize = 48;
const VGPR_BLOCKS_BITS: u8 = 0x3f;

/// The hardware drops the low bits of a kernel's address.
pub const ENTRY_ALIGNMENT_BYTES: u64 = 256;

/// What it is, in words, and its content.
type Part = (String, Vec<u8>);

fn is_executable(section: &elf::SectionHeader64<LE>) -> bool {
    section.sh_flags(LE).0 & elf::SHF_EXECINSTR.0 != 0
}

impl<'a> MachineCode<'a> {
    /// The sections of instructions.
    ///
    /// # Errors
    /// If one of them lies outside the file.
    pub fn executable_sections(&self) -> Result<Vec<FunctionBytes<'a>>, Fault> {
        let sections = self.elf.loaded_sections().filter(|(_, _, section)| is_executable(section));
        let whole = |(_, _, section): (_, _, &'a elf::SectionHeader64<LE>)| {
            Ok(FunctionBytes {
                address: section.sh_addr(LE),
                dwarf_address: self.elf.dwarf_start(section),
                bytes: self.elf.data_of(section)?,
            })
        };
        sections.map(whole).collect()
    }

    /// The data that is loaded, the notes, the kernels' entries, and what the loader or linker fills in. The
    /// counts of VGPRs are left out.
    ///
    /// # Errors
    /// If any of that is damaged, or the file has no section headers.
    pub fn surroundings(&self, gpu: &Gpu) -> Result<Vec<Part>, Fault> {
        if self.elf.loaded_sections().next().is_none() {
            let reason = "it has no section headers, so its data cannot be told from its code";
            return Err(Fault::new(ProblemKind::Unsupported, reason));
        }
        let header = [&self.elf.flags().to_le_bytes()[..], &[self.elf.abi_version()]].concat();
        let mut parts = vec![("the ELF header's target".to_owned(), header)];
        self.add_sections(gpu, &mut parts)?;
        self.add_notes(&mut parts)?;
        self.add_symbols(&mut parts)?;
        for each in self.elf.dynamic_relocations()? {
            let target = match each.symbol {
                [] => self.describe(each.addend.cast_unsigned(), ""),
                name => format!("{}+{}", String::from_utf8_lossy(name), each.addend),
            };
            let place = self.describe(each.address, "");
            parts.push((
                format!("the address of {target} at {place}"),
                each.kind.to_le_bytes().into(),
            ));
        }
        Ok(parts)
    }

    fn add_sections(&self, gpu: &Gpu, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let symbols = self.elf.all_symbols()?;
        let descriptors: Vec<_> = symbols
            .defined()
            .filter(|symbol| symbols.name(symbol).is_ok_and(|name| name.ends_with(b".kd")))
            .collect();
        for (index, name, section) in self.elf.loaded_sections() {
            if !self.elf.is_loaded_as_stated(section)? {
                return Err(Fault::damaged(format!("no segment loads the section {name}")));
            }
            // These hold addresses of code. The padding is as long as the page needs.
            let follows_code =
                matches!(&*name, ".eh_frame" | ".eh_frame_hdr" | ".got" | ".relro_padding");
            if follows_code || is_executable(section) {
                continue;
            }
            let mut bytes = match section.sh_type(LE) {
                elf::SHT_NOBITS => section.sh_size(LE).to_le_bytes().into(),
                elf::SHT_PROGBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY => {
                    self.elf.data_of(section)?.to_vec()
                }
                _ => continue,
            };
            for symbol in descriptors.iter().filter(|it| usize::from(it.st_shndx(LE).0) == index) {
                let offset = symbol.st_value(LE).wrapping_sub(section.sh_addr(LE)) as usize;
                if let Some(descriptor) = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut)
                {
                    clear_what_may_change(descriptor, gpu);
                }
            }
            parts.push((format!("the section {name}"), bytes));
            for (offset, relocation) in self.elf.relocations_of(index)? {
                parts.push((format!("the relocation at {name}+{offset}"), relocation.into()));
            }
        }
        Ok(())
    }

    fn add_notes(&self, parts: &mut Vec<Part>) -> Result<(), Fault> {
        // The build ID is a hash of the code.
        for note in self.elf.notes()?.iter().filter(|note| note.name() != b"GNU") {
            let kind = note.n_type(LE).0;
            let content = match (note.name(), kind) {
                (b"AMDGPU", NT_AMDGPU_METADATA) => Note::join([note.desc()].into_iter())?
                    .map(|metadata| metadata.bytes_without(".vgpr_count"))
                    .unwrap_or_default(),
                (name, _) => [name, &kind.to_le_bytes(), note.desc()].concat(),
            };
            parts.push(("the metadata".into(), content));
        }
        Ok(())
    }

    /// Where each variable and descriptor lies that the runtime can ask for, and where each kernel starts.
    fn add_symbols(&self, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let (symbols, mut found) = (self.elf.symbols()?, Vec::new());
        let is_exported = |symbol: &&elf::Sym64<LE>| {
            symbol.st_type() == elf::STT_OBJECT && symbol.st_bind() != elf::STB_LOCAL
        };
        for symbol in symbols.defined().filter(is_exported) {
            let name = String::from_utf8_lossy(symbols.name(symbol)?);
            let address = symbol.st_value(LE);
            if !self.elf.is_linked() {
                found.push(format!("{name} at offset {address} of its section"));
                continue;
            }
            found.push(format!("{name} at {}", self.describe(address, "")));
            if let Some(kernel) = name.strip_suffix(".kd")
                && let Some(distance) = code_distance(self.elf.bytes_of(symbol)?)
            {
                let entry = address.wrapping_add(distance);
                let place = match self.function(kernel) {
                    Ok(code) => {
                        format!("{kernel}{:+}", entry.wrapping_sub(code.address).cast_signed())
                    }
                    Err(_) => self.describe(entry, ""),
                };
                found.push(format!("the entry at {place}"));
                found.push(entry_alignment(kernel, entry.is_multiple_of(ENTRY_ALIGNMENT_BYTES)));
            }
        }
        if !self.elf.is_linked() {
            for symbol in symbols.defined().filter(|symbol| symbol.st_type() == elf::STT_OBJECT) {
                let name = String::from_utf8_lossy(symbols.name(symbol)?);
                if let Some(kernel) = name.strip_suffix(".kd")
                    && let Ok(code) = self.function(kernel)
                {
                    // The assembler places a section in the file as it is aligned.
                    let is_aligned = code.dwarf_address.is_multiple_of(ENTRY_ALIGNMENT_BYTES);
                    found.push(entry_alignment(kernel, is_aligned));
                }
            }
        }
        found.sort();
        parts.extend(found.into_iter().map(|words| (words, Vec::new())));
        Ok(())
    }
}

/// Whether a kernel starts where the hardware can enter it, in words.
pub fn entry_alignment(kernel: &str, is_aligned: bool) -> String {
    let negation = if is_aligned { "" } else { " not" };
    format!("the entry of {kernel} that is{negation} aligned to {ENTRY_ALIGNMENT_BYTES} bytes")
}

/// The distance to the code, how much of that is prefetched, and the counts of VGPRs.
fn clear_what_may_change(descriptor: &mut [u8; 64], gpu: &Gpu) {
    let rsrc3_bits = match gpu.isa_version().0 {
        _ if gpu.agpr_file() == AgprFile::Unified => ACCUM_OFFSET_BITS,
        ..11 => 0,
        11 => GFX11_INST_PREF_SIZE_BITS,
        12.. => GFX12_INST_PREF_SIZE_BITS,
    };
    descriptor[ENTRY_OFFSET_BYTES].fill(0);
    descriptor[RSRC1_BYTE] &= !VGPR_BLOCKS_BITS;
    let fields = descriptor[RSRC3_BYTE..].iter_mut().zip(rsrc3_bits.to_le_bytes());
    fields.for_each(|(byte, bits)| *byte &= !bits);
}

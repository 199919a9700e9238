//! The instruction bytes of a code object's functions, and their source lines from DWARF.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::{EndianArcSlice, LittleEndian};
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::checksums::{self, Md5};
use super::descriptor::V2_HEADER_BYTES;
use super::elf::{Elf, Symbol};
use super::lds::{LdsBuffer, Statics};
use super::object::STT_AMDGPU_HSA_KERNEL;
use crate::problem::Fault;

/// A line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    /// With the directory that the compiler recorded.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// That of the file when it was compiled, if the compiler recorded it.
    pub md5: Option<Md5>,
}

/// The code of one function.
#[derive(Clone, Copy, Debug)]
pub struct FunctionBytes<'a> {
    /// The address of the first instruction, as a disassembler shows it.
    pub address: u64,
    /// The same as [`MachineCode::frames`] wants it.
    pub dwarf_address: u64,
    /// The instructions, perhaps with padding behind them.
    pub bytes: &'a [u8],
}

struct Dwarf {
    lines: addr2line::Context<EndianArcSlice<LittleEndian>>,
    checksums: HashMap<String, Md5>,
}

/// The functions of a code object.
pub struct MachineCode<'a> {
    pub(super) elf: Elf<'a>,
    by_name: HashMap<&'a [u8], &'a Symbol>,
    /// The section and address of each function, sorted.
    starts: Vec<(u16, u64)>,
    /// `None` inside if there is no debug information.
    dwarf: OnceCell<Result<Option<Dwarf>, Fault>>,
    statics: OnceCell<Statics>,
}

fn start(symbol: &Symbol) -> (u16, u64) {
    (symbol.st_shndx(LE).0, symbol.st_value(LE))
}

impl<'a> MachineCode<'a> {
    /// Reads the symbol table of `data`.
    ///
    /// # Errors
    /// If that is damaged.
    pub fn parse(data: &'a [u8]) -> Result<Self, Fault> {
        let elf = Elf::parse(data)?;
        let symbols = elf.all_symbols()?;
        let mut by_name = HashMap::default();
        let mut described = Vec::new();
        for symbol in symbols.defined() {
            let name = symbols.name(symbol)?;
            if symbol.st_type() == elf::STT_OBJECT {
                described.extend(name.strip_suffix(b".kd"));
            } else if symbol.st_bind() != elf::STB_LOCAL || !by_name.contains_key(name) {
                by_name.insert(name, symbol);
            }
        }
        // Hand-written kernels may have no type, like the labels inside them.
        let functions = symbols.defined().filter(|symbol| {
            symbol.st_type() == elf::STT_FUNC || symbol.st_type().0 == STT_AMDGPU_HSA_KERNEL
        });
        let kernels = described.into_iter().filter_map(|name| by_name.get(name).copied());
        let mut starts: Vec<_> = functions.chain(kernels).map(start).collect();
        starts.sort_unstable();
        Ok(Self { elf, by_name, starts, dwarf: OnceCell::new(), statics: OnceCell::new() })
    }

    /// The names of its functions, kernels included, in the order of their code.
    pub fn function_names(&self) -> Vec<&'a [u8]> {
        let mut functions: Vec<_> =
            self.by_name.iter().filter(|(_, symbol)| symbol.st_type() == elf::STT_FUNC).collect();
        functions.sort_unstable_by_key(|&(name, symbol)| (start(symbol), name));
        functions.into_iter().map(|(&name, _)| name).collect()
    }

    /// The code of the function `name`. Without a size, it runs to the next function.
    ///
    /// # Errors
    /// If there is no such symbol, or it lies outside its section.
    pub fn function(&self, name: &str) -> Result<FunctionBytes<'a>, Fault> {
        let symbol = *self
            .by_name
            .get(name.as_bytes())
            .ok_or_else(|| Fault::damaged("its code has no symbol"))?;
        let rest = self.elf.bytes_of(symbol)?;
        let (section, address) = start(symbol);
        let next =
            self.starts.get(self.starts.partition_point(|&other| other <= (section, address)));
        let size = match (symbol.st_size(LE), next) {
            (0, Some(&(next_section, next))) if next_section == section => {
                (next - address).min(rest.len() as u64)
            }
            (0, _) => rest.len() as u64,
            (size, _) => size,
        };
        let header = if symbol.st_type().0 == STT_AMDGPU_HSA_KERNEL { V2_HEADER_BYTES } else { 0 };
        Ok(FunctionBytes {
            address: address.wrapping_add(header),
            dwarf_address: self.elf.dwarf_address(symbol).wrapping_add(header),
            bytes: crate::field::slice(rest, header, size.saturating_sub(header), "its code")?,
        })
    }

    /// In a file that is not linked, the relocations in and around the function `name`, by their places.
    ///
    /// # Errors
    /// If they are damaged.
    pub fn relocations(&self, name: &str) -> Result<BTreeMap<u64, String>, Fault> {
        let symbol = self.by_name.get(name.as_bytes());
        symbol.map_or(Ok(BTreeMap::new()), |symbol| self.elf.relocations_of(start(symbol).0.into()))
    }

    /// A section that is not loaded, with its addresses as [`Self::frames`] wants them.
    pub(super) fn section(&self, name: &str) -> Result<Vec<u8>, Fault> {
        self.elf.debug_section(name)
    }

    /// An address in words that stay the same when code grows. All in the function `user` are alike.
    pub fn describe(&self, address: u64, user: &str) -> String {
        let is_inside = |code: FunctionBytes<'_>| {
            (1..code.bytes.len() as u64).contains(&address.wrapping_sub(code.address))
        };
        let starts_there = |(_, symbol): &(&&[u8], &&Symbol)| {
            symbol.st_type() == elf::STT_FUNC && symbol.st_value(LE) == address
        };
        if self.function(user).is_ok_and(is_inside) {
            return user.into();
        }
        if let Some(name) = self.by_name.iter().filter(starts_there).map(|(name, _)| name).min() {
            return format!("{}+0", String::from_utf8_lossy(name));
        }
        let in_section = self.elf.loaded_sections().find_map(|(_, name, section)| {
            let offset = address.checked_sub(section.sh_addr(LE))?;
            (offset < section.sh_size(LE)).then(|| format!("{name}+{offset}"))
        });
        in_section.unwrap_or_else(|| address.to_string())
    }

    /// The source lines of an address: the innermost first, then those that it was inlined into.
    /// Line 0, which stands for no line in particular, is left out.
    ///
    /// # Errors
    /// If the debug information is damaged.
    pub fn frames(&self, dwarf_address: u64) -> Result<Vec<Frame>, Fault> {
        let Some(dwarf) = self.dwarf().as_ref().map_err(Clone::clone)? else {
            return Ok(Vec::new());
        };
        let mut frames = Vec::new();
        find_frames(dwarf, dwarf_address, &mut frames)?;
        Ok(frames.into_iter().map(|(file, line)| self.frame(file, line)).collect())
    }

    /// A line of a file that the line table names.
    pub fn frame(&self, file: &str, line: u32) -> Frame {
        let dwarf = self.dwarf().as_ref().ok().and_then(Option::as_ref);
        let md5 = dwarf.and_then(|dwarf| dwarf.checksums.get(file)).copied();
        Frame { file: file.into(), line, md5 }
    }

    /// Visits each row of the line table in `code`, and each of `offsets`, in order: its offset, and the
    /// files and lines of [`Self::frames`] there. A compiler starts a row wherever those change, except
    /// at the nops that align a loop.
    ///
    /// # Errors
    /// If the debug information is damaged.
    pub fn walk_frames<'s>(
        &'s self,
        code: FunctionBytes<'_>,
        mut offsets: Vec<u64>,
        mut visit: impl FnMut(u64, &[(&'s str, u32)]),
    ) -> Result<(), Fault> {
        let Some(dwarf) = self.dwarf().as_ref().map_err(Clone::clone)? else { return Ok(()) };
        let (start, size) = (code.dwarf_address, code.bytes.len() as u64);
        let rows =
            dwarf.lines.find_location_range(start, start.saturating_add(size)).map_err(damaged)?;
        offsets.push(0);
        for (address, bytes, _) in rows {
            offsets.extend(
                [address, address.saturating_add(bytes)].map(|at| at.saturating_sub(start)),
            );
        }
        offsets.sort();
        offsets.dedup();
        let mut frames = Vec::new();
        for offset in offsets.into_iter().take_while(|&offset| offset < size) {
            find_frames(dwarf, start.wrapping_add(offset), &mut frames)?;
            visit(offset, &frames);
        }
        Ok(())
    }

    /// Whether [`Self::frames`] gives nothing for any address.
    pub fn lacks_lines(&self) -> bool {
        matches!(self.dwarf(), Ok(None))
    }

    /// The variables that make up the `total_bytes` of LDS of the kernel `name`, if the debug information
    /// tells. [`Self::frames`] reports damage to that.
    pub fn lds_variables(&self, name: &str, total_bytes: u32) -> Vec<LdsBuffer> {
        let Some(code) = self.function(name).ok().filter(|_| !self.lacks_lines()) else {
            return Vec::new();
        };
        let read = || Statics::read(&self.debug_sections().ok()?).ok();
        let statics = self.statics.get_or_init(|| read().unwrap_or_default());
        let mut found = statics.explain(code.dwarf_address, total_bytes);
        for frame in found.iter_mut().filter_map(|each| each.frame.as_mut()) {
            *frame = self.frame(&frame.file, frame.line);
        }
        found
    }

    fn debug_sections(&self) -> Result<gimli::Dwarf<EndianArcSlice<LittleEndian>>, Fault> {
        gimli::Dwarf::load(|id| {
            // Variable locations are most of a full DWARF, and say nothing of lines.
            let is_wanted =
                !matches!(id, gimli::SectionId::DebugLoc | gimli::SectionId::DebugLocLists);
            let data = if is_wanted { self.elf.debug_section(id.name())? } else { Vec::new() };
            Ok(EndianArcSlice::new(Arc::from(data), LittleEndian))
        })
    }

    fn dwarf(&self) -> &Result<Option<Dwarf>, Fault> {
        let load = || {
            let sections = self.debug_sections()?;
            let has_units = !gimli::Section::reader(&sections.debug_info).bytes().is_empty();
            let read = || {
                let checksums = checksums::read(&sections)?;
                Ok(Dwarf { lines: addr2line::Context::from_dwarf(sections)?, checksums })
            };
            has_units.then(read).transpose().map_err(damaged)
        };
        self.dwarf.get_or_init(load)
    }
}

/// Replaces `frames` with the files and lines of `address`.
fn find_frames<'a>(
    dwarf: &'a Dwarf,
    address: u64,
    frames: &mut Vec<(&'a str, u32)>,
) -> Result<(), Fault> {
    frames.clear();
    let mut found = dwarf.lines.find_frames(address).skip_all_loads().map_err(damaged)?;
    while let Some(frame) = found.next().map_err(damaged)? {
        let place = frame
            .location
            .and_then(|location| location.file.zip(location.line.filter(|&line| line > 0)));
        // Line 0 marks code that has no line; that of its caller would blame the wrong one.
        if place.is_none() && frames.is_empty() {
            break;
        }
        frames.extend(place);
    }
    Ok(())
}

fn damaged(error: gimli::Error) -> Fault {
    Fault::damaged(format!("the debug information is damaged: {error}"))
}

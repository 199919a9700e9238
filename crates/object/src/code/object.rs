//! The kernels of a code object: descriptors found by symbol, joined to the metadata notes.

use std::cell::OnceCell;

use foldhash::HashMap;
use gfxlens_asm::metadata::{self as yaml, Document};
use gfxlens_target::{Feature, Gpu, TargetId};
use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use super::descriptor::{self, V2_HEADER_BYTES};
use super::elf::{Elf, Symbol, Symbols};
use super::metadata::{self, Described, Unclaimed};
use super::{CodeTarget, Descriptor, Kernel, MAX_TRAP_INSTRUCTIONS, Module, Reservation};
use crate::field::{self, uint};
use crate::problem::{Fault, ProblemKind};

// The constants of LLVM's `AMDGPUUsage`, "ELF Code Object".
const OS_ABI_HSA: u8 = 64;
const OS_ABI_PAL: u8 = 65;
const OS_ABI_MESA: u8 = 66;
const NEWEST_VERSION: u32 = 6;
pub(super) const STT_AMDGPU_HSA_KERNEL: u8 = 10;
const NT_AMD_HSA_ISA_VERSION: u32 = 3;
pub(super) const NT_AMD_HSA_METADATA: u32 = 10;
pub(super) const NT_AMDGPU_METADATA: u32 = 32;
const RETIRED_GPUS: [(u8, &str); 2] = [(0x40, "gfx940"), (0x4b, "gfx941")];

/// An `s_endpgm` and one more instruction.
const MAX_STUB_BYTES: u64 = 12;
/// Of those that are no matrix or image instruction.
const MAX_INSTRUCTION_BYTES: usize = 12;

pub(super) fn read(data: &[u8], device: Option<&TargetId>) -> Result<Module, Fault> {
    let graphics = |driver| {
        Fault::new(ProblemKind::Graphics, format!("a code object for {driver}, not for HSA"))
    };
    match uint::<1>(data, 7, "the OS ABI")? as u8 {
        OS_ABI_HSA => {}
        OS_ABI_PAL => return Err(graphics("the graphics driver PAL")),
        OS_ABI_MESA => return Err(graphics("the graphics driver Mesa")),
        _ => return Err(graphics("no particular driver")),
    }
    let elf = Elf::parse(data)?;
    let version = u32::from(elf.abi_version()) + 2;
    if version > NEWEST_VERSION {
        return Err(Fault::new(
            ProblemKind::Unsupported,
            format!("code object of unsupported version {version}"),
        ));
    }
    let mut module = Module::new(target(&elf, version), Some(version));
    if !module.target.is_selected_by(device) {
        return Ok(module);
    }
    let mut v2_document = Document::default();
    let described =
        read_notes(&elf, &mut v2_document, &mut module.target).unwrap_or_else(|fault| {
            let reason = format!(
                "the metadata note is damaged, so only the descriptors were read: {}",
                fault.reason
            );
            module.warnings.push(Fault::new(ProblemKind::DamagedMetadata, reason));
            Vec::new()
        });
    read_kernels(&elf, data, described, &mut module)?;
    Ok(module)
}

fn target(elf: &Elf<'_>, version: u32) -> CodeTarget {
    let flags = elf.flags();
    let mach = flags as u8;
    let gpu = if version == 2 && mach < 0x20 { v2_gpu(elf) } else { Gpu::from_elf_mach(mach) };
    let Some(gpu) = gpu else {
        let retired = RETIRED_GPUS.iter().find(|retired| retired.0 == mach);
        return CodeTarget::Unknown(retired.map_or(format!("unknown-{mach:#04x}"), |r| r.1.into()));
    };
    // Each feature has two bits: unsupported, any, off, on. Before v4 it had one, which LLVM also
    // sets for "any", so nothing is taken from it.
    let setting = |low_bit: u32| {
        (version >= 4 && flags >> low_bit & 2 == 2).then_some(flags >> low_bit & 1 == 1)
    };
    let id = TargetId::new(gpu).with_setting(Feature::Xnack, setting(8));
    CodeTarget::Known(id.with_setting(Feature::Sramecc, setting(10)))
}

/// Early v2 files name the processor only in a note: two string lengths, then the ISA version.
fn v2_gpu(elf: &Elf<'_>) -> Option<&'static Gpu> {
    let notes = elf.notes().ok()?;
    let note = notes
        .iter()
        .find(|note| note.name() == b"AMD" && note.n_type(LE).0 == NT_AMD_HSA_ISA_VERSION)?;
    let part = |offset| uint::<4>(note.desc(), offset, "the ISA version").ok();
    Gpu::from_name(&format!("gfx{}{}{:x}", part(4)?, part(8)?, part(12)?))
}

/// Linking concatenates notes, so there can be several.
fn read_notes<'a>(
    elf: &Elf<'a>,
    v2_document: &'a mut Document,
    target: &mut CodeTarget,
) -> Result<Vec<Described<'a>>, Fault> {
    let mut described = Vec::new();
    for note in elf.notes()? {
        match (note.name(), note.n_type(LE).0) {
            (b"AMDGPU", NT_AMDGPU_METADATA) => {
                let triple = metadata::read_note(note.desc(), &mut described)?.map(field::text);
                // The note can name a GPU that is newer than our table.
                if let (CodeTarget::Unknown(_), Some(triple)) = (&*target, triple)
                    && let Some(named @ CodeTarget::Unknown(_)) =
                        super::listing::target_of(&triple).ok()
                {
                    *target = named;
                }
            }
            (b"AMD", NT_AMD_HSA_METADATA) => {
                let text = field::text(note.desc());
                let lines: Vec<_> = text.trim_end_matches('\0').lines().collect();
                v2_document.kernels.extend(yaml::parse(&lines, 1)?.kernels);
            }
            _ => {}
        }
    }
    for entries in &v2_document.kernels {
        described.push(Described::from_yaml(entries)?);
    }
    Ok(described)
}

/// Spares the decoding of nearly all short kernels. The words are `s_endpgm` and `s_trap` before gfx11,
/// and from then on.
fn may_only_trap(code: &[u8]) -> bool {
    let words = || code.as_chunks::<4>().0.iter().map(|&word| u32::from_le_bytes(word));
    code.len() <= MAX_INSTRUCTION_BYTES * MAX_TRAP_INSTRUCTIONS
        && (words().all(|word| !matches!(word, 0xbf81_0000 | 0xbfb0_0000))
            || words().any(|word| matches!(word >> 16, 0xbf92 | 0xbf90)))
}

fn read_kernels<'a>(
    elf: &Elf<'a>,
    data: &[u8],
    described: Vec<Described<'a>>,
    module: &mut Module,
) -> Result<(), Fault> {
    let is_v2 = module.version == Some(2);
    let symbols = elf.symbols()?;
    let mut descriptors: Vec<&Symbol> = Vec::with_capacity(described.len());
    let kind = if is_v2 { STT_AMDGPU_HSA_KERNEL } else { elf::STT_OBJECT.0 };
    descriptors.extend(symbols.defined().filter(|symbol| symbol.st_type().0 == kind));
    descriptors.sort_by_key(|symbol| (symbol.st_shndx(LE).0, symbol.st_value(LE)));

    let functions = Functions::new(&symbols);
    let mut unclaimed = Unclaimed::new(&described);
    module.kernels.reserve_exact(described.len());
    for symbol in descriptors {
        let name = symbols.name(symbol)?;
        let Some(function) = name.strip_suffix(if is_v2 { &b""[..] } else { b".kd" }) else {
            continue;
        };
        let mut kernel = Kernel::new(function, unclaimed.claim(function));
        let bytes = elf.bytes_of(symbol);
        let code = if is_v2 {
            Some(symbol)
        } else {
            let distance = bytes.as_ref().ok().and_then(|bytes| descriptor::code_distance(bytes));
            functions.find(function, symbol.st_value(LE).wrapping_add(distance.unwrap_or(0)))
        };
        let header_bytes = if is_v2 { V2_HEADER_BYTES } else { 0 };
        kernel.symbol_bytes = code.map(|code| code.st_size(LE).saturating_sub(header_bytes));
        kernel.is_stub = kernel.metadata.vgprs == Some(0)
            && kernel.symbol_bytes.is_some_and(|bytes| bytes <= MAX_STUB_BYTES);
        kernel.code_bytes = match kernel.symbol_bytes {
            Some(0) if !kernel.is_stub => {
                let room = code.and_then(|code| functions.room(elf, code));
                room.map(|bytes| bytes.saturating_sub(header_bytes))
            }
            stated => stated,
        };
        let start = code.and_then(|code| elf.bytes_of(code).ok()?.get(header_bytes as usize..));
        kernel.code_offset =
            start.and_then(|start| start.as_ptr().addr().checked_sub(data.as_ptr().addr()));
        kernel.may_only_trap = !kernel.is_stub && kernel.code(data).is_some_and(may_only_trap);
        if let (true, Ok(header)) = (is_v2, &bytes) {
            let field = |offset: usize, key: &str| {
                uint::<2>(header, offset as u64, key).ok().map(|value| value as u32)
            };
            [kernel.metadata.reserved_vgprs, kernel.metadata.reserved_sgprs] =
                Reservation::of_v2_header(field);
        }
        let decode = if is_v2 { Descriptor::from_v2_bytes } else { Descriptor::from_bytes };
        match module.target.gpu().map(|gpu| decode(bytes?, gpu)).transpose() {
            Ok(descriptor) => kernel.descriptor = descriptor,
            Err(fault) => module.warnings.push(fault.within(format!("kernel {}", kernel.name))),
        }
        module.kernels.push(kernel);
    }
    for described in unclaimed.rest() {
        let kernel = Kernel::new(described.function(), Some(described));
        module.warnings.push(Fault::damaged(format!(
            "kernel {} has metadata, but no exported descriptor",
            kernel.name
        )));
        module.kernels.push(kernel);
    }
    Ok(())
}

/// The function symbols. Names reach a kilobyte, so they are hashed only if an address does not lead to one.
struct Functions<'s, 'a> {
    symbols: &'s Symbols<'a>,
    by_address: Vec<&'a Symbol>,
    by_name: OnceCell<HashMap<&'a [u8], &'a Symbol>>,
}

impl<'s, 'a> Functions<'s, 'a> {
    /// Empty kernels share their address with the next one; real libraries have runs of up to 9.
    const MAX_CANDIDATES: usize = 64;

    fn new(symbols: &'s Symbols<'a>) -> Self {
        let mut by_address: Vec<_> =
            symbols.defined().filter(|symbol| symbol.st_type() != elf::STT_OBJECT).collect();
        by_address.sort_unstable_by_key(|symbol| symbol.st_value(LE));
        Self { symbols, by_address, by_name: OnceCell::new() }
    }

    /// The bytes from `function` to the next exported symbol of its section, or to the end of that.
    fn room(&self, elf: &Elf<'_>, function: &Symbol) -> Option<u64> {
        let address = function.st_value(LE);
        let later = self.by_address.partition_point(|symbol| symbol.st_value(LE) <= address);
        // The labels inside a hand-written kernel are local and have no type.
        let ends_it = |symbol: &&&Symbol| {
            symbol.st_shndx(LE) == function.st_shndx(LE)
                && (symbol.st_bind() != elf::STB_LOCAL || symbol.st_type() == elf::STT_FUNC)
        };
        let rest = elf.bytes_of(function).ok()?.len() as u64;
        let next = self.by_address[later..].iter().find(ends_it);
        Some(next.map_or(rest, |next| rest.min(next.st_value(LE) - address)))
    }

    /// The function `name`, which a linked file has at `address`.
    fn find(&self, name: &[u8], address: u64) -> Option<&'a Symbol> {
        let rest = &self.by_address
            [self.by_address.partition_point(|symbol| symbol.st_value(LE) < address)..];
        let mut there = rest
            .iter()
            .copied()
            .take_while(|symbol| symbol.st_value(LE) == address)
            .take(Self::MAX_CANDIDATES);
        let by_name = || {
            let named = |&symbol: &&'a Symbol| Some((self.symbols.name(symbol).ok()?, symbol));
            self.by_name
                .get_or_init(|| self.by_address.iter().filter_map(named).collect())
                .get(name)
                .copied()
        };
        there.find(|symbol| self.symbols.is_named(symbol, name)).or_else(by_name)
    }
}

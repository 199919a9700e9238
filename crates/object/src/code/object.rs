//! The kernels of a code object: descriptors found by symbol, joined to the metadata notes.

use foldhash::{HashMap, HashMapExt};
use gfxlens_asm::metadata::{self as yaml, Document};
use gfxlens_target::{Feature, Gpu, TargetId};
use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use super::descriptor::V2_HEADER_BYTES;
use super::elf::{Elf, Symbol};
use super::metadata::{self, Described};
use super::{CodeTarget, Descriptor, Kernel, Module};
use crate::field::{self, uint};
use crate::problem::{Fault, ProblemKind};

// The constants of LLVM's `AMDGPUUsage`, "ELF Code Object".
const OS_ABI_HSA: u8 = 64;
const OS_ABI_PAL: u8 = 65;
const OS_ABI_MESA: u8 = 66;
const NEWEST_VERSION: u32 = 6;
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
const NT_AMD_HSA_ISA_VERSION: u32 = 3;
const NT_AMD_HSA_METADATA: u32 = 10;
const NT_AMDGPU_METADATA: u32 = 32;
const RETIRED_GPUS: [(u8, &str); 2] = [(0x40, "gfx940"), (0x4b, "gfx941")];

/// An `s_endpgm` and one more instruction.
const MAX_STUB_BYTES: u64 = 12;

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
    read_kernels(&elf, described, &mut module)?;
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
    // Before v4 each feature has one bit; then two: unsupported, any, off, on.
    let setting = |old_bit: u32, low_bit: u32| match version {
        ..4 => (flags >> old_bit & 1 == 1).then_some(true),
        _ => (flags >> low_bit & 2 == 2).then_some(flags >> low_bit & 1 == 1),
    };
    let id = TargetId::new(gpu).with_setting(Feature::Xnack, setting(8, 8));
    CodeTarget::Known(id.with_setting(Feature::Sramecc, setting(9, 10)))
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

/// What the symbols and notes say under one name.
#[derive(Default)]
struct Parts<'a> {
    descriptor: Option<&'a Symbol>,
    function: Option<&'a Symbol>,
    described: Option<Described<'a>>,
}

fn read_kernels<'a>(
    elf: &Elf<'a>,
    described: Vec<Described<'a>>,
    module: &mut Module,
) -> Result<(), Fault> {
    let is_v2 = module.version == Some(2);
    let symbols = elf.symbols()?;
    let mut by_name: HashMap<&[u8], Parts<'_>> = HashMap::with_capacity(described.len());
    for kernel in described {
        let parts = by_name.entry(kernel.function()).or_default();
        parts.described = Some(kernel);
    }
    for symbol in
        symbols.all.iter().filter(|symbol| !symbol.is_undefined(LE) && !symbol.is_absolute(LE))
    {
        let name = symbols.name(symbol)?;
        let is_v2_kernel = is_v2 && symbol.st_type().0 == STT_AMDGPU_HSA_KERNEL;
        let is_descriptor = !is_v2 && symbol.st_type() == elf::STT_OBJECT;
        match name.strip_suffix(b".kd").filter(|_| is_descriptor).or(is_v2_kernel.then_some(name)) {
            Some(function) => by_name.entry(function).or_default().descriptor = Some(symbol),
            None => by_name.entry(name).or_default().function = Some(symbol),
        }
    }

    let is_kernel = |parts: &Parts<'_>| parts.descriptor.is_some() || parts.described.is_some();
    let mut found: Vec<_> = by_name.iter().filter(|(_, parts)| is_kernel(parts)).collect();
    let position = |symbol: &Symbol| (symbol.st_shndx(LE).0, symbol.st_value(LE));
    found.sort_unstable_by_key(|(name, parts)| (parts.descriptor.map(position), **name));
    module.kernels.reserve_exact(found.len());
    for (function, parts) in found {
        let described = parts.described.as_ref();
        let name = field::text(
            described.map(|d| d.name).filter(|name| !name.is_empty()).unwrap_or(function),
        );
        let descriptor = read_descriptor(elf, parts.descriptor, module).unwrap_or_else(|fault| {
            module.warnings.push(fault.within(format!("kernel {name}")));
            None
        });
        let symbol_bytes = match is_v2 {
            true => {
                parts.descriptor.map(|symbol| symbol.st_size(LE).saturating_sub(V2_HEADER_BYTES))
            }
            false => parts.function.map(|symbol| symbol.st_size(LE)),
        };
        let metadata = described.map(|described| described.metadata.clone()).unwrap_or_default();
        let is_stub =
            metadata.vgprs == Some(0) && symbol_bytes.is_some_and(|bytes| bytes <= MAX_STUB_BYTES);
        module.kernels.push(Kernel {
            name: name.into_owned(),
            metadata,
            descriptor,
            symbol_bytes,
            is_stub,
        });
    }
    Ok(())
}

fn read_descriptor(
    elf: &Elf<'_>,
    symbol: Option<&Symbol>,
    module: &Module,
) -> Result<Option<Descriptor>, Fault> {
    let symbol =
        symbol.ok_or_else(|| Fault::damaged("it has metadata, but no exported descriptor"))?;
    let decode =
        if module.version == Some(2) { Descriptor::from_v2_bytes } else { Descriptor::from_bytes };
    module.target.gpu().map(|gpu| decode(elf.bytes_of(symbol)?, gpu)).transpose()
}

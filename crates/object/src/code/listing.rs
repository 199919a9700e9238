//! The kernels of a listing: what the code object assembled from it would hold.

use foldhash::{HashMap, HashMapExt, HashSet};
use gfxlens_asm::metadata::{self as yaml, Document};
use gfxlens_asm::{Error, Kind, Program, Statement, StatementId, directives};
use gfxlens_target::{Gpu, TargetId, TargetIdError};

use super::metadata::{Described, Unclaimed};
use super::{
    CodeTarget, Descriptor, Kernel, Listing, MAX_TRAP_INSTRUCTIONS, Metadata, Module, Reservation,
    descriptor, needs,
};
use crate::field;
use crate::problem::{Fault, ProblemKind};

/// An `s_endpgm` and one more.
const MAX_STUB_INSTRUCTIONS: usize = 2;

pub(super) fn read(listing: &Listing, device: Option<&TargetId>) -> Result<Module, Fault> {
    // Conditionals can test the GPU, and the GPU can be named inside a conditional.
    let assumed = mentioned_gpu(listing.bytes()).or(device.map(TargetId::gpu));
    let named = named_target(&*listing.program(assumed)?)?;
    let target = named.or(device.copied().map(CodeTarget::Known)).ok_or_else(|| {
        Fault::new(ProblemKind::Unsupported, "the listing names no GPU; give one with --gpu")
    })?;
    let program = listing.program(target.gpu())?;
    let mut module = Module::new(target, None);
    if !module.target.is_selected_by(device) {
        return Ok(module);
    }

    let documents = read_metadata(&program);
    let described = documents.as_ref().map_err(Clone::clone).and_then(|documents| {
        let kernels = documents
            .iter()
            .flat_map(|(at, document)| document.kernels.iter().map(move |entries| (*at, entries)));
        kernels
            .map(|(at, entries)| {
                Described::from_yaml(entries).map_err(|error| program.metadata_error(at, error))
            })
            .collect::<Result<Vec<_>, _>>()
    });
    let described = described.unwrap_or_else(|error| {
        let reason = format!("the metadata was not read, only the descriptors: {error}");
        module.warnings.push(Fault::new(ProblemKind::DamagedMetadata, reason));
        Vec::new()
    });
    read_kernels(&program, &described, &mut module);
    if module.kernels.iter().any(|kernel| kernel.metadata.dynamic_stack == Some(true)) {
        let kernels: HashSet<&str> = module.kernels.iter().map(Kernel::function).collect();
        module.stack_frame = needs::largest_stack_frame(&program, |name| kernels.contains(name));
    }
    Ok(module)
}

/// Whether a listing without kernels has instructions, and no metadata in which a compiler says so.
pub(super) fn has_undescribed_code(listing: &Listing, module: &Module) -> bool {
    listing.program(module.target.gpu()).is_ok_and(|program| {
        program.statements().any(|(_, each)| each.kind == Kind::Instruction)
            && !program.statements().any(|(_, each)| each.is_directive(".amdgpu_metadata"))
    })
}

pub(super) fn target_of(triple: &str) -> Result<CodeTarget, TargetIdError> {
    match TargetId::from_triple(triple) {
        Err(TargetIdError::UnknownGpu(name)) => Ok(CodeTarget::Unknown(name)),
        parsed => parsed.map(CodeTarget::Known),
    }
}

/// The GPU of the target in `text`, if it has just one.
fn mentioned_gpu(text: &[u8]) -> Option<&'static Gpu> {
    const MARK: &[u8] = b"-amdhsa--";
    let mut gpus = memchr::memmem::find_iter(text, MARK).filter_map(|at| {
        let line =
            gfxlens_asm::byte_lines(text[..at].rsplit(|&byte| byte == b'\n').next()?).last()?;
        let name = text[at + MARK.len()..].split(|byte| b"\"':+\r\n ".contains(byte)).next()?;
        let is_code = matches!(line.trim_ascii_start(), [b'.' | b'a', ..]);
        Gpu::from_name(str::from_utf8(name).ok()?).filter(|_| is_code)
    });
    gpus.next().filter(|&first| gpus.all(|other| other == first))
}

fn named_target(program: &Program) -> Result<Option<CodeTarget>, Error> {
    let mut named = None;
    let mut v2_gpu = None;
    for (at, statement) in program.statements().filter(|(_, s)| s.kind == Kind::Directive) {
        match statement.name {
            ".amdgcn_target" | ".amd_amdgpu_isa" => {
                let target = target_of(statement.first_name())
                    .map_err(|e| program.error(at, e.to_string()))?;
                if named.replace(target.clone()).is_some_and(|earlier| earlier != target) {
                    return Err(
                        program.error(at, "a second target; give each target a listing of its own")
                    );
                }
            }
            ".hsa_code_object_isa" => {
                let mut parts =
                    statement.arguments.split(',').map(|part| program.evaluate(part, at).ok());
                let mut part = || parts.next().flatten();
                v2_gpu = (|| Gpu::from_name(&format!("gfx{}{}{:x}", part()?, part()?, part()?)))();
            }
            _ => {}
        }
    }
    let in_metadata = || {
        target_of(&read_metadata(program).ok()?.into_iter().find_map(|(_, each)| each.target)?).ok()
    };
    Ok(named.or_else(in_metadata).or(v2_gpu.map(|gpu| CodeTarget::Known(TargetId::new(gpu)))))
}

/// Each block, with the directive that opens it.
fn read_metadata(program: &Program) -> Result<Vec<(StatementId, Document)>, Error> {
    let opens = |(_, each): &(_, Statement<'_>)| {
        each.is_directive(".amdgpu_metadata") || each.is_directive(".amd_amdgpu_hsa_metadata")
    };
    let read = |(at, statement): (_, Statement<'_>)| {
        let document = yaml::parse(&program.metadata_lines(at), statement.origin.line + 1);
        Ok((at, document.map_err(|error| program.metadata_error(at, error))?))
    };
    program.statements().filter(opens).map(read).collect()
}

fn read_kernels(program: &Program, described: &[Described<'_>], module: &mut Module) {
    let mut unclaimed = Unclaimed::new(described);
    let short_functions = short_functions(program);
    let mut last_label = "";
    let mut has_failed = false;
    for (at, statement) in program.statements() {
        let function = match (statement.kind, statement.name) {
            (Kind::Label, label) if !label.starts_with(".L") => {
                last_label = label;
                continue;
            }
            (Kind::Directive, ".amdhsa_code_object_version") => {
                let version = program.evaluate(statement.arguments, at);
                module.version = version.ok().and_then(|version| version.try_into().ok());
                continue;
            }
            (Kind::Directive, ".amdhsa_kernel") => statement.first_name(),
            (Kind::Directive, ".amd_kernel_code_t") => {
                module.version = Some(2);
                last_label
            }
            (Kind::Directive, name)
                if !descriptor::is_known_directive(name) || directives::emits(name).is_none() =>
            {
                let reason =
                    program.error(at, format!("{name} is not known, and was ignored")).to_string();
                module.warnings.push(Fault::new(ProblemKind::UnknownDirective, reason));
                continue;
            }
            _ => continue,
        };
        let mut kernel = Kernel::new(function.as_bytes(), unclaimed.claim(function.as_bytes()));
        match read_descriptor(program, at, statement, &module.target, &mut kernel.metadata) {
            Ok(descriptor) => {
                let short = short_functions.get(function);
                kernel.is_stub = kernel.metadata.vgprs == Some(0)
                    && short.is_some_and(|short| short.instructions <= MAX_STUB_INSTRUCTIONS);
                kernel.may_only_trap =
                    !kernel.is_stub && short.is_some_and(|short| short.has_trap || !short.has_end);
                kernel.descriptor = descriptor;
                module.kernels.push(kernel);
            }
            Err(error) => {
                has_failed = true;
                module.warnings.push(error.into());
            }
        }
    }
    // After a failure, the missing descriptor is likely the one already reported.
    for kernel in unclaimed.rest().filter(|_| !has_failed) {
        let reason = format!(
            "kernel {} has metadata, but no descriptor in this file",
            field::text(kernel.name)
        );
        module.warnings.push(Fault::new(ProblemKind::Unsupported, reason));
    }
}

#[derive(Default)]
struct Outline {
    instructions: usize,
    has_trap: bool,
    has_end: bool,
}

/// The functions that have no more instructions than a stub may have.
fn short_functions(program: &Program) -> HashMap<&str, Outline> {
    let mut outlines: HashMap<_, Outline> = HashMap::new();
    let mut function = "";
    for (_, statement) in program.statements() {
        match statement.kind {
            Kind::Label if !statement.name.starts_with(".L") => {
                function = statement.name;
                outlines.insert(function, Outline::default());
            }

            _ if directives::has_bytes(&statement) => {
                let outline = outlines.entry(function).or_default();
                outline.instructions += 1;
                outline.has_trap |= statement.name.eq_ignore_ascii_case("s_trap");
                outline.has_end |= statement.name.eq_ignore_ascii_case("s_endpgm");
            }
            _ => {}
        }
    }
    outlines.retain(|_, outline| outline.instructions <= MAX_TRAP_INSTRUCTIONS);
    outlines
}

fn read_descriptor(
    program: &Program,
    start: StatementId,
    opener: Statement<'_>,
    target: &CodeTarget,
    metadata: &mut Metadata,
) -> Result<Option<Descriptor>, Error> {
    let is_v2 = opener.name == ".amd_kernel_code_t";
    let end = if is_v2 { ".end_amd_kernel_code_t" } else { ".end_amdhsa_kernel" };
    let mut keys = HashMap::new();
    let mut block = program.between(start.next()..program.end());
    loop {
        let next = block.next().filter(|(_, statement)| statement.name != opener.name);
        let (at, statement) =
            next.ok_or_else(|| program.error(start, format!("{end} is missing")))?;
        if statement.is_directive(end) {
            break;
        }
        keys.insert(statement.name, (at, statement));
    }
    // Only the keys that matter are evaluated: others, such as the prefetch size, need addresses.
    let value = |key: &str| {
        let Some(&(at, statement)) = keys.get(key) else { return Ok(None) };
        let value = program.evaluate(statement.arguments, at)?;
        u32::try_from(value)
            .map(Some)
            .map_err(|_| program.error(at, format!("{key} is {value}, which is out of range")))
    };
    match target {
        CodeTarget::Unknown(_) => Ok(None),
        CodeTarget::Known(id) if is_v2 => {
            [metadata.reserved_vgprs, metadata.reserved_sgprs] =
                Reservation::of_v2_header(|_, key| value(key).ok().flatten());
            Descriptor::from_v2_directives(&value, id.gpu()).map(Some)
        }
        CodeTarget::Known(id) => {
            Descriptor::from_directives(&value, opener.origin.line, id).map(Some)
        }
    }
}

//! The kernels of a listing: what the code object assembled from it would hold.

use foldhash::{HashMap, HashMapExt};
use gfxlens_asm::metadata::{self as yaml, Document};
use gfxlens_asm::{Error, Kind, Listing, Program, Statement};
use gfxlens_target::{Gpu, TargetId, TargetIdError};

use super::metadata::{Described, Unclaimed};
use super::{CodeTarget, Descriptor, Kernel, Metadata, Module, Reservation, descriptor};
use crate::field;
use crate::problem::{Fault, ProblemKind};

/// An `s_endpgm` and one more.
const MAX_STUB_INSTRUCTIONS: usize = 2;

pub(super) fn read(text: &str, device: Option<&TargetId>) -> Result<Module, Fault> {
    let listing = Listing::parse(text);
    // Conditionals can test the GPU, and the GPU can be named inside a conditional.
    let assumed = Program::new(&listing, device.map(TargetId::gpu))?;
    let target =
        named_target(&assumed)?.or(device.copied().map(CodeTarget::Known)).ok_or_else(|| {
            Fault::new(ProblemKind::Unsupported, "the listing names no GPU; give one with --gpu")
        })?;
    let program = Program::new(&listing, target.gpu())?;
    let mut module = Module::new(target, None);
    if !module.target.is_selected_by(device) {
        return Ok(module);
    }

    let document = read_metadata(&program);
    let described = document.as_ref().map_err(Clone::clone).and_then(|document| {
        let kernels = document.kernels.iter().map(|entries| Described::from_yaml(entries));
        kernels.collect::<Result<Vec<_>, _>>()
    });
    let described = described.unwrap_or_else(|error| {
        let reason = format!("the metadata was not read, only the descriptors: {error}");
        module.warnings.push(Fault::new(ProblemKind::DamagedMetadata, reason));
        Vec::new()
    });
    read_kernels(&program, &described, &mut module);
    Ok(module)
}

pub(super) fn target_of(triple: &str) -> Result<CodeTarget, TargetIdError> {
    match TargetId::from_triple(triple) {
        Err(TargetIdError::UnknownGpu(name)) => Ok(CodeTarget::Unknown(name)),
        parsed => parsed.map(CodeTarget::Known),
    }
}

fn named_target(program: &Program<'_>) -> Result<Option<CodeTarget>, Error> {
    let mut named = None;
    let mut v2_gpu = None;
    for (at, statement) in program.statements().filter(|(_, s)| s.kind == Kind::Directive) {
        match statement.name.as_ref() {
            ".amdgcn_target" | ".amd_amdgpu_isa" => {
                program.require_plain(at)?;
                let target = target_of(statement.first_name())
                    .map_err(|e| statement.error(e.to_string()))?;
                if named.replace(target.clone()).is_some_and(|earlier| earlier != target) {
                    return Err(
                        statement.error("a second target; give each target a listing of its own")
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
    let in_metadata = || target_of(&read_metadata(program).ok()?.target?).ok();
    Ok(named.or_else(in_metadata).or(v2_gpu.map(|gpu| CodeTarget::Known(TargetId::new(gpu)))))
}

fn read_metadata(program: &Program<'_>) -> Result<Document, Error> {
    let mut whole = Document::default();
    for (at, statement) in program.statements() {
        if statement.is_directive(".amdgpu_metadata")
            || statement.is_directive(".amd_amdgpu_hsa_metadata")
        {
            program.require_plain(at)?;
            let document =
                yaml::parse(program.listing().metadata_lines(at)?, statement.origin.line + 1)?;
            whole.target = whole.target.or(document.target);
            whole.kernels.extend(document.kernels);
        }
    }
    Ok(whole)
}

fn read_kernels(program: &Program<'_>, described: &[Described<'_>], module: &mut Module) {
    let mut unclaimed = Unclaimed::new(described);
    let short_functions = short_functions(program);
    let mut last_label = "";
    let mut has_failed = false;
    for (at, statement) in program.statements() {
        let function = match (statement.kind, statement.name.as_ref()) {
            (Kind::Label, label) if !label.starts_with(".L") => {
                last_label = label;
                continue;
            }
            (Kind::Directive, ".amdhsa_code_object_version") => {
                let version = program.evaluate(&statement.arguments, at);
                module.version = version.ok().and_then(|version| version.try_into().ok());
                continue;
            }
            (Kind::Directive, ".amdhsa_kernel") => statement.first_name(),
            (Kind::Directive, ".amd_kernel_code_t") => {
                module.version = Some(2);
                last_label
            }
            (Kind::Directive, name) if !descriptor::is_known_directive(name) => {
                let reason =
                    statement.error(format!("{name} is not known, and was ignored")).to_string();
                module.warnings.push(Fault::new(ProblemKind::UnknownDirective, reason));
                continue;
            }
            _ => continue,
        };
        let mut kernel = Kernel::new(function.as_bytes(), unclaimed.claim(function.as_bytes()));
        match read_descriptor(program, at, statement, &module.target, &mut kernel.metadata) {
            Ok(descriptor) => {
                let is_stub =
                    kernel.metadata.vgprs == Some(0) && short_functions.contains_key(function);
                (kernel.descriptor, kernel.is_stub) = (descriptor, is_stub);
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

/// The functions that have no more instructions than a stub.
fn short_functions<'a>(program: &Program<'a>) -> HashMap<&'a str, usize> {
    let mut instructions = HashMap::new();
    let mut function = "";
    for (_, statement) in program.statements() {
        match statement.kind {
            Kind::Label if !statement.name.starts_with(".L") => {
                function = &statement.name;
                instructions.insert(function, 0);
            }
            Kind::Instruction => *instructions.entry(function).or_default() += 1,
            _ => {}
        }
    }
    instructions.retain(|_, count| *count <= MAX_STUB_INSTRUCTIONS);
    instructions
}

fn read_descriptor(
    program: &Program<'_>,
    start: gfxlens_asm::StatementId,
    opener: &Statement<'_>,
    target: &CodeTarget,
    metadata: &mut Metadata,
) -> Result<Option<Descriptor>, Error> {
    program.require_plain(start)?;
    let is_v2 = opener.name == ".amd_kernel_code_t";
    let end = if is_v2 { ".end_amd_kernel_code_t" } else { ".end_amdhsa_kernel" };
    let mut keys = HashMap::new();
    let mut block = program.statements_from(start.next());
    loop {
        let next = block.next().filter(|(_, statement)| statement.name != opener.name);
        let (at, statement) = next.ok_or_else(|| opener.error(format!("{end} is missing")))?;
        if statement.is_directive(end) {
            break;
        }
        program.require_plain(at)?;
        keys.insert(statement.name.as_ref(), (at, statement));
    }
    // Only the keys that matter are evaluated: others, such as the prefetch size, need addresses.
    let value = |key: &str| {
        let Some(&(at, statement)) = keys.get(key) else { return Ok(None) };
        let value = program.evaluate(&statement.arguments, at)?;
        u32::try_from(value)
            .map(Some)
            .map_err(|_| statement.error(format!("{key} is {value}, which is out of range")))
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

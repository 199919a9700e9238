//! Whether a listing and the code object beside it still hold the same kernels.
//!
//! Times of files prove nothing, since copying resets them, so both are decoded. Data, debug
//! information and the operands that only the linker knows are not compared.

use std::collections::BTreeMap;

use gfxlens_isa::{Flow, Form, Function, InstId, Instruction, Name, Reader, Value};
use gfxlens_object::{Body, Code, Fault, Kernel, MachineCode, Module};
use gfxlens_target::{Gpu, TargetId};

use crate::functions::{self, Entry};

/// Why a file cannot be left to its twin.
pub(crate) enum Unlike {
    /// With the first difference.
    Different(String),
    /// With what kept the file from being compared.
    Unknown(String),
    /// The twin is damaged, which its own notice says.
    NoTwin,
}

use Unlike::{Different, NoTwin, Unknown};

/// Compares `source` with `product`, the code object that was made from it. Only code that would
/// load on `device` matters.
pub(crate) fn compare(
    source: &Code,
    product: Body,
    device: Option<&TargetId>,
) -> Result<(), Unlike> {
    let product = Code { body: product, doubt: None, ..source.clone() };
    let built = product.read(device).map_err(|_| NoTwin)?;
    let written = source.read(device).map_err(|problem| Unknown(problem.reason))?;
    if built.target.gpu() != written.target.gpu() {
        return Err(Different("it is for another GPU".into()));
    }
    match [&written, &built].map(|module| module.target.is_selected_by(device)) {
        [false, _] => return Ok(()),
        [true, false] => return Err(Different("it is for other settings of the GPU".into())),
        [true, true] => compare_kernels(&written, &built)?,
    }
    // Without tables no command reads the instructions, and those that need them say so.
    let Some(gpu) = built.target.gpu() else { return Ok(()) };
    let unlinked = match &source.body {
        Body::Elf(bytes) => Some(MachineCode::parse(bytes).map_err(|fault| Unknown(fault.reason))?),
        _ => None,
    };
    let compared = Reader::with(&product.body, gpu, |theirs| {
        Reader::with(&source.body, gpu, |ours| {
            compare_functions(
                gpu,
                [ours, theirs],
                [&written.kernels, &built.kernels],
                unlinked.as_ref(),
            )
        })
    });
    compared.map_err(|_| NoTwin)?.map_err(|fault| Unknown(fault.reason))?
}

fn compare_kernels(written: &Module, built: &Module) -> Result<(), Unlike> {
    let same_kinds = |fault: &&Fault| built.warnings.iter().any(|theirs| theirs.kind == fault.kind);
    if let Some(fault) = written.warnings.iter().find(|fault| !same_kinds(fault)) {
        return Err(Different(fault.reason.clone()));
    }
    let [ours, theirs] = [written, built].map(|module| {
        let mut kernels = Vec::from_iter(&module.kernels);
        kernels.sort_by_key(|kernel| &kernel.name);
        kernels
    });
    if !ours.iter().map(|kernel| &kernel.name).eq(theirs.iter().map(|kernel| &kernel.name)) {
        return Err(Different("it has other kernels".into()));
    }
    let differs =
        |(a, b): &(&&Kernel, &&Kernel)| (a.descriptor, &a.metadata) != (b.descriptor, &b.metadata);
    ours.iter().zip(&theirs).find(differs).map_or(Ok(()), |(kernel, _)| {
        Err(Different(format!("{} has another descriptor or other metadata", kernel.name)))
    })
}

fn compare_functions(
    gpu: &Gpu,
    [ours, theirs]: [&Reader<'_>; 2],
    [written, built]: [&[Kernel]; 2],
    unlinked: Option<&MachineCode<'_>>,
) -> Result<(), Unlike> {
    let others = functions::list(theirs, gpu, built);
    let others: foldhash::HashMap<&str, &Entry> =
        others.iter().map(|entry| (entry.symbol.function(), entry)).collect();
    for entry in functions::list(ours, gpu, written) {
        let name = entry.symbol.function();
        let Some(other) = others.get(name) else {
            // A linker drops the functions that nothing calls. A new call shows in its caller.
            if entry.is_callee() {
                continue;
            }
            return Err(Different(format!("only it has {name}")));
        };
        let decoded = [(ours, &entry), (theirs, other)]
            .map(|(reader, entry)| reader.function_in(&entry.symbol, other.wave_size));
        let (function, other) = match decoded {
            [Ok(function), Ok(other)] => (function, other),
            [Err(_), Err(_)] => continue,
            [Ok(_), Err(_)] => return Err(NoTwin),
            [Err(fault), Ok(_)] => return Err(Different(format!("{name}: {}", fault.reason))),
        };
        match (function.gaps.first(), other.gaps.is_empty()) {
            (Some(gap), true) => return Err(Different(gap.to_string())),
            (Some(gap), false) => return Err(Unknown(gap.to_string())),
            (None, _) => {}
        }
        let relocations = unlinked.and_then(|code| code.relocations(name).ok()).unwrap_or_default();
        if let Some(at) = first_difference(ours, &function, &relocations, &other) {
            let position = function.positions.get(at).map(|position| format!(" at {position}"));
            return Err(Different(format!(
                "{name} has other code{}",
                position.unwrap_or_default()
            )));
        }
    }
    Ok(())
}

/// The first instruction of `ours` that `theirs` does not have in its place.
fn first_difference(
    reader: &Reader<'_>,
    ours: &Function,
    relocations: &BTreeMap<u64, String>,
    theirs: &Function,
) -> Option<InstId> {
    let nops_from = |function: &Function, at: usize| {
        function.instructions.iter().skip(at).take_while(|each| each.mnemonic() == "s_nop").count()
    };
    // For each instruction of `theirs`, that of `ours` which it is or comes before.
    let mut counterparts = Vec::with_capacity(theirs.instructions.len());
    let mut flows = Vec::with_capacity(ours.instructions.len());
    for (at, instruction) in ours.instructions.entries() {
        let is_relocated = ours.positions[at].address().is_some_and(|start| {
            let end = start.saturating_add(instruction.size_bytes.into());
            relocations.range(start..end).next().is_some()
        });
        let is_at = |index: usize| {
            let other = theirs.instructions.get(InstId::new(index));
            other.is_some_and(|other| is_same(instruction, is_relocated, other))
        };
        let next = counterparts.len();
        if (!is_at(next) || instruction.mnemonic() == "s_nop") && is_aligned(reader, ours, at) {
            let padding = nops_from(theirs, next).saturating_sub(nops_from(ours, at.index()));
            counterparts.resize(next + padding, at);
        }
        if !is_at(counterparts.len()) {
            return Some(at);
        }
        flows.push(theirs.flows[InstId::new(counterparts.len())]);
        counterparts.push(at);
    }
    if counterparts.len() < theirs.instructions.len() {
        return Some(InstId::new(ours.instructions.len()));
    }
    let translate = |flow| match flow {
        Flow::Jump(target) => Flow::Jump(counterparts[target.index()]),
        Flow::Branch(target) => Flow::Branch(counterparts[target.index()]),
        flow => flow,
    };
    let mut pairs = ours.flows.entries().zip(flows);
    pairs.find(|&((_, &flow), other)| flow != translate(other)).map(|((at, _), _)| at)
}

/// Whether a directive makes the assembler put nops before the instruction. The reader leaves them out if the
/// function's own alignment does not tell their number.
fn is_aligned(reader: &Reader<'_>, function: &Function, at: InstId) -> bool {
    let Some(program) = reader.program().filter(|_| at != InstId::FIRST) else { return false };
    program.between(function.statements[at - 1]..function.statements[at]).any(|(_, statement)| {
        [".p2align", ".balign", ".align"].iter().any(|start| statement.name.starts_with(start))
    })
}

fn is_same(ours: &Instruction, is_relocated: bool, theirs: &Instruction) -> bool {
    ours == theirs || {
        let mut theirs = theirs.clone();
        for (other, own) in theirs.operands.iter_mut().zip(&ours.operands) {
            let is_open =
                own.value == Value::Symbolic || (is_relocated && own.form != Form::Direct);
            // Where a branch goes is compared with the flows.
            if is_open || own.name == Name::Target {
                (other.value, other.form) = (own.value, own.form);
            }
        }
        *ours == theirs
    }
}

//! From the code of one configuration to its variants.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroUsize;

use gfxlens_analysis::spills::SpillKind;
use gfxlens_analysis::timeline::{self, Path};
use gfxlens_isa::{Function, Reader};
use gfxlens_machine::Mix;
use gfxlens_object::Code;

use super::rank::{self, Loops};
use super::{Compiled, Expression, MainLoop, SweepOptions, Values, Variant};
use crate::functions::{self, Visit, Walk, analyse_each};
use crate::notice::{Completeness, Notices, Omission};
use crate::read::Input;
use crate::scan::{KernelRecord, ModuleScan, ScanSummary, scan_modules};

/// What follows it names the release, in a code object's `.comment` and in a listing's `.ident`.
const CLANG: &str = "clang version ";

/// What one configuration gave.
#[derive(Default)]
pub(super) struct Examined {
    pub kernels: Vec<Found>,
    pub notices: Notices,
    pub not_cached: Option<String>,
}

/// A variant whose score is not relative yet.
#[derive(Default)]
pub(super) struct Found {
    pub variant: Variant,
    /// Of its instructions and resources.
    pub code_hash: Option<u64>,
    pub compiler: Option<String>,
}

impl Examined {
    /// For files that are gone when the sweep ends.
    pub fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        for Found { variant, .. } in &mut self.kernels {
            variant.kernel.iter_mut().for_each(|kernel| kernel.file = rename(&kernel.file).into());
            variant.error.iter_mut().for_each(|error| *error = rename(error));
        }
        for notice in self.notices.skipped.iter_mut().chain(&mut self.notices.warnings) {
            notice.file = rename(&notice.file).into();
            (notice.place.file, notice.reason) = (notice.file.clone(), rename(&notice.reason));
        }
    }
}

/// The value of an option, which must be at least `least`.
pub(super) fn count<T: TryFrom<i64>>(
    option: &str,
    expression: Option<&Expression>,
    names: &Values,
    least: i64,
) -> Result<Option<T>, String> {
    let count = |expression: &Expression| {
        let value = expression.evaluate(names).map_err(|cause| format!("{option} {cause}"))?;
        let count = T::try_from(value).ok().filter(|_| value >= least);
        count.ok_or_else(|| format!("{option} cannot be {value}"))
    };
    expression.map(count).transpose()
}

pub(super) fn examine(compiled: &Compiled, options: &SweepOptions) -> Examined {
    let blank =
        Variant { values: compiled.values.clone(), cached: compiled.cached, ..Variant::default() };
    let code = compiled.code.as_ref().map_err(String::clone);
    code.and_then(|code| read(code, compiled, &blank, options)).unwrap_or_else(|error| {
        let variant = Variant { error: Some(error), ..blank };
        Examined { kernels: vec![Found { variant, ..Found::default() }], ..Examined::default() }
    })
}

fn read(
    code: &Input,
    compiled: &Compiled,
    blank: &Variant,
    options: &SweepOptions,
) -> Result<Examined, String> {
    let (launch, names) = (&compiled.launch, compiled.values.with(&compiled.constants));
    let mut scan = options.scan.clone();
    scan.read.jobs = Some(NonZeroUsize::MIN);
    scan.workgroup_size = count("--workgroup-size", launch.workgroup_size.as_ref(), &names, 1)?
        .or(scan.workgroup_size);
    scan.dynamic_lds_bytes = count("--dynamic-lds", launch.dynamic_lds_bytes.as_ref(), &names, 0)?
        .or(scan.dynamic_lds_bytes);

    let read = |module: &mut ModuleScan<'_>, kernels| {
        let compiler = compiler_of(module.code);
        let examine = |visit: &mut Visit<'_>| {
            let mut variant =
                Variant { kernel: Some(KernelRecord::clone(visit.record)), ..blank.clone() };
            let decoded = visit.decode().filter(|(_, decoded)| {
                let whole = functions::require_whole(&decoded.function.gaps);
                visit.note(whole.clone());
                whole.is_ok()
            });
            let code = decoded.as_ref().map(|(reader, decoded)| (*reader, &decoded.function));
            let loops = code.map(|(_, function)| Loops::of(function));
            if let Some(((reader, function), main)) =
                code.zip(loops.as_ref().and_then(|it| it.main.as_ref()))
            {
                variant.main_loop = main_loop(reader, function, main, visit.record);
            }
            rank::score(&mut variant, loops.as_ref(), launch, &names, options);
            let code_hash = code.and_then(|(reader, function)| code_hash(reader, function, visit));
            Found { variant, code_hash, compiler: compiler.clone() }
        };
        analyse_each(module, kernels, Walk::Kernels, examine).kernels
    };
    let (mut summary, mut kernels) = (ScanSummary::default(), Vec::new());
    let Ok(()) = scan_modules(std::slice::from_ref(code), &scan, &mut summary, read, |found| {
        kernels.extend(found);
        Ok::<(), Infallible>(())
    });
    if kernels.is_empty() {
        return Err(match (summary.omissions().first(), summary.notices.skipped.first()) {
            (Some(Omission::NoMatch(read)), _) => format!("-k matches none of its {read} kernels"),
            (Some(Omission::NoKernel(None)) | None, Some(notice)) => notice.to_string(),
            (omission, _) => omission.unwrap_or(&Omission::NoKernel(None)).to_string(),
        });
    }
    for Found { variant, code_hash, .. } in &mut kernels {
        let own = variant.kernel.as_ref().map(|kernel| kernel.workgroup_size);
        if let Some((given, own)) = scan.workgroup_size.zip(own).filter(|(given, own)| given != own)
        {
            let error = format!("the kernel is built for workgroups of {own}, not {given}");
            (*variant, *code_hash) = (Variant { error: Some(error), ..blank.clone() }, None);
        }
    }
    let mut notices = summary.notices;
    for notice in notices.skipped.iter_mut().chain(&mut notices.warnings) {
        notice.reason = format!("with {}: {}", compiled.values, notice.reason);
    }
    Ok(Examined { kernels, notices, not_cached: None })
}

impl<'a> Loops<'a> {
    fn of(function: &'a Function) -> Self {
        let weight = |path: &Path| {
            let ids = path.instructions(function);
            (
                ids.iter().filter(|&&at| function.instructions[at].opcode.is_matrix()).count(),
                ids.len(),
            )
        };
        let paths = timeline::paths(function).into_iter().filter(|path| !path.is_too_deep);
        // An outer loop passes through its inner ones, and would always outweigh them.
        let weighed = paths.map(|path| (weight(&path), path)).rev();
        let main =
            weighed.max_by_key(|(weight, path)| (weight.0 > 0, path.inner_loops == 0, *weight));
        Self { function, main: main.map(|each| each.1) }
    }
}

fn main_loop(
    reader: &Reader<'_>,
    function: &Function,
    path: &Path,
    kernel: &KernelRecord,
) -> Option<MainLoop> {
    let mut ids = path.instructions(function);
    let mut found = MainLoop {
        label: reader.label(function, *ids.first()?),
        instructions: ids.len(),
        ..MainLoop::default()
    };
    for &at in &ids {
        *found.classes.entry(Mix::of(&function.instructions[at]).name()).or_default() += 1;
    }
    ids.sort_unstable();
    found.spill_accesses = (functions::spill_code(function, kernel).iter())
        .filter(|(at, kind)| {
            matches!(kind, SpillKind::Store | SpillKind::Reload) && ids.binary_search(at).is_ok()
        })
        .count();
    Some(found)
}

/// `None` if the kernel may use code or constants outside itself, which can differ unseen.
fn code_hash(reader: &Reader<'_>, function: &Function, visit: &Visit<'_>) -> Option<u64> {
    let takes_address = |each| gfxlens_machine::Op::of(each) == gfxlens_machine::Op::GetPc;
    if function.instructions.iter().any(takes_address) {
        return None;
    }
    let (mut hasher, kernel) = (DefaultHasher::new(), visit.record);
    reader
        .identities(&visit.entry.symbol, function)
        .ok()?
        .iter()
        .for_each(|each| each.hash(&mut hasher));
    (
        &kernel.target,
        &kernel.name,
        kernel.workgroup_size,
        kernel.wave_size_requested,
        kernel.cu_mode,
    )
        .hash(&mut hasher);
    (kernel.vgprs_requested, kernel.total_lds_bytes(), kernel.scratch_bytes_requested)
        .hash(&mut hasher);
    Some(hasher.finish())
}

fn compiler_of(code: &Code) -> Option<String> {
    if let Some(launch) = &code.triton {
        return launch.triton_version.as_ref().map(|version| format!("Triton {version}"));
    }
    let bytes = code.body.bytes();
    let after = &bytes[memchr::memmem::find(bytes, CLANG.as_bytes())? + CLANG.len()..];
    let version = after.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'.');
    Some(format!("clang {}", String::from_iter(version.map(|&byte| char::from(byte)))))
}

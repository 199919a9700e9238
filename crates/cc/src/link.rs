//! A link of device bitcode, as with RDC and LTO. Only then do a kernel and its callees meet.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::ir::Ir;
use crate::job::{Action, Job};
use crate::link_inputs::Inputs;
use crate::options::{self, Options};
use crate::process::{Captured, Session, failed};
use crate::{Stop, backend, survey, words};

/// These tell the program that clang's linker wrapper runs as lld which clang and options to use.
const CLANG_VARIABLE: &str = "GFXLENS_CC_LINK_CLANG";
const OPTIONS_VARIABLE: &str = "GFXLENS_CC_LINK_OPTIONS";

const CPU_OPTION: &str = "-plugin-opt=mcpu=";

/// Options that would split the module, or keep its parts.
const PARTS: &[&str] = &["--lto-partitions*", "--lto=*", "--thinlto-cache-dir*"];

/// With these, lld stops before it links.
const EARLY_OUTPUTS: [&str; 4] =
    ["--lto-emit-asm", "-plugin-opt=emit-asm", "--lto-emit-llvm", "-plugin-opt=emit-llvm"];

/// Whether this process was started by a `cc`, in place of lld.
pub fn is_called_as_linker() -> bool {
    std::env::var_os(CLANG_VARIABLE).is_some()
}

/// `is_for_amdgpu` tells of the driver's own target. A link need not name its GPU.
pub(crate) fn is_device_link(job: &Job, is_for_amdgpu: bool) -> bool {
    let is_gpu =
        |cpu: &str| gfxlens_target::Gpu::from_name(cpu).is_some() || cpu.starts_with("gfx");
    let is_link = job.name().contains("lld") || job.has("--no-undefined");
    is_link && (is_for_amdgpu || job.has("elf64_amdgpu") || job.joined(CPU_OPTION).any(is_gpu))
}

/// The new driver hides its links in this, unless it only packs finished code.
pub(crate) fn is_wrapped_link(job: &Job) -> bool {
    job.name().starts_with("clang-linker-wrapper") && !job.has("--emit-fatbin-only")
}

pub(crate) fn run_wrapped(
    session: &mut Session<'_>,
    job: &Job,
    clang: &OsStr,
    options: Options,
) -> Result<(), Stop> {
    let mut ours = OsString::from("--device-compiler=amdgcn-amd-amdhsa=--ld-path=");
    ours.push(session.host.program);
    let mut command = session.command(&Job::new(&job.program, [ours]).with(&job.args))?;
    command.env(CLANG_VARIABLE, clang).env(OPTIONS_VARIABLE, options.spell());
    session.run_command(command)
}

pub(crate) fn run_as_linker(session: &mut Session<'_>, args: &[OsString]) -> Result<(), Stop> {
    let (clang, mut options) =
        (std::env::var_os(CLANG_VARIABLE).unwrap_or_default(), Options::default());
    for option in std::env::var(OPTIONS_VARIABLE).unwrap_or_default().split_whitespace() {
        options.take(option.as_ref())?;
    }
    let lld = session.capture(&Job::new(&clang, ["-print-prog-name=ld.lld"]))?.stdout;
    let job = Job::new(
        words::os_string(lld.trim_ascii().into()),
        args.iter().flat_map(|arg| options::expand(arg, 0)),
    );
    run(session, &job, &clang, options)
}

/// What lld makes of the bitcode of a link.
enum Merged {
    NoBitcode,
    /// Optimised.
    Module(PathBuf),
    /// ThinLTO leaves the modules apart.
    Thin,
    Failed(Captured),
}

fn merge(session: &mut Session<'_>, link: &Job) -> Result<Merged, Stop> {
    let module = session.temporary("bc")?;
    // Lld saves an index only if it has a ThinLTO module.
    let query = link.writing(&module).with(["--lto-emit-llvm", "--save-temps=combinedindex"]);
    Ok(match session.capture(&query)? {
        outcome if outcome.status != 0 => Merged::Failed(outcome),
        _ if module.with_extension("bc.index.bc").exists() => Merged::Thin,
        _ if module.exists() => Merged::Module(module),
        _ => Merged::NoBitcode,
    })
}

/// Without its summary, a ThinLTO module is merged like any other. One that clang cannot read
/// stays, as the link may not need it.
fn without_summary(
    session: &mut Session<'_>,
    generator: &Job,
    module: &[u8],
) -> Result<Vec<u8>, Stop> {
    let old = session.write_temporary("bc", module)?;
    let outcome = session.capture(&reading(generator, &old).making(Action::IrText, "-"))?;
    if outcome.status != 0 {
        return Ok(module.into());
    }
    // Modules must agree on this flag to be merged, and those for full LTO have it set.
    let text = String::from_utf8_lossy(&outcome.stdout)
        .replace("!\"EnableSplitLTOUnit\", i32 0", "!\"EnableSplitLTOUnit\", i32 1");
    let (source, path) =
        (session.write_temporary("ll", text.as_bytes())?, session.temporary("bc")?);
    session.run(&reading(generator, &source).quiet().making(Action::Bitcode, &path))?;
    std::fs::read(&path).map_err(failed(&path))
}

fn reading(generator: &Job, module: &Path) -> Job {
    generator.clone().with(["-x".as_ref(), "ir".as_ref(), module.as_os_str()])
}

pub(crate) fn run(
    session: &mut Session<'_>,
    job: &Job,
    clang: &OsStr,
    options: Options,
) -> Result<(), Stop> {
    let whole = Job::new(&job.program, job.args.iter().flat_map(|arg| options::expand(arg, 0)));
    let whole = whole.without(PARTS);
    let (inputs, generator) = (Inputs::of(&whole), code_generator(&whole, clang));
    if !inputs.may_have_bitcode() {
        return session.run(job);
    }
    let mut merged = merge(session, &whole)?;
    if matches!(merged, Merged::Thin) {
        let full = inputs.changed(session, |session, module| {
            without_summary(session, &generator, module).map(Some)
        })?;
        merged = merge(session, &full)?;
    }
    let hidden = || {
        Stop::Error(
            "the link takes bitcode from a linker script or a fat object, where it cannot be replaced; \
             name the bitcode on the command line".into(),
        )
    };
    let module = match merged {
        Merged::Module(module) => module,
        Merged::NoBitcode => return session.run(job),
        Merged::Thin => return Err(hidden()),
        Merged::Failed(outcome) => {
            // The user's own errors read best from the real link. If that has none, the fault is ours.
            session.run(job)?;
            return session.relay(&outcome);
        }
    };

    let (object, path) = (session.temporary("o")?, session.temporary("ll")?);
    let mut compile = reading(&generator, &module).writing(&object);
    session.run(&compile.quiet().making(Action::IrText, &path))?;
    let bytes = std::fs::read(&path).map_err(failed(&path))?;
    let text = String::from_utf8_lossy(&bytes);
    let ir = Ir::parse(&text);
    ir.check_wave_sizes(compile.text("-target-cpu"), "").map_err(Stop::Error)?;
    let mut requests = options.requests();
    (requests.by_kernel, requests.strips_lines) =
        (ir.requests(false), survey::has_only_line_directives(&text));
    if requests.is_empty() || ir.kernel_names().next().is_none() {
        return session.run(job);
    } else if let Some(option) = EARLY_OUTPUTS.iter().find(|option| whole.has(option)) {
        return Err(Stop::Error(format!(
            "the attributes and options cannot be applied in a link with {option}"
        )));
    }
    if !compile.has("-target-cpu") {
        compile = compile.with(ir.target_options().map_err(Stop::Error)?);
    }
    backend::to_machine_code(session, &compile, requests)?;
    let link = inputs.changed(session, |_, _| Ok(None))?.with([object]);
    if inputs.may_hide_bitcode() && !matches!(merge(session, &link)?, Merged::NoBitcode) {
        return Err(hidden());
    }
    session.run(&link)
}

/// A `-cc1` job, still without its input, that generates code as the linker would.
fn code_generator(link: &Job, clang: &OsStr) -> Job {
    let fixed = [
        "-cc1",
        "-triple",
        "amdgcn-amd-amdhsa",
        "-emit-obj",
        "-mrelocation-model",
        "pic",
        "-pic-level",
        "2",
        "-disable-llvm-passes",
    ];
    let level = link.joined("--lto-CGO").chain(link.joined("-plugin-opt=O")).next().unwrap_or("2");
    let mut job = Job::new(clang, fixed).with([format!("-O{level}")]);
    job = job.with(link.joined(CPU_OPTION).flat_map(|cpu| ["-target-cpu", cpu]));
    for option in link
        .joined("-plugin-opt=")
        .filter(|option| option.starts_with('-'))
        .chain(link.joined("-mllvm="))
        .chain(link.values("-mllvm").filter_map(OsStr::to_str))
    {
        job = match option.strip_prefix("-mattr=") {
            Some(features) => {
                job.with(features.split(',').flat_map(|feature| ["-target-feature", feature]))
            }
            None => job.with(["-mllvm", option]),
        };
    }
    job
}

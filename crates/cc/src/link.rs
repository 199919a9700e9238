//! A link of device bitcode, as with RDC and LTO. Only then do a kernel and its callees meet.

use std::ffi::{OsStr, OsString};
use std::io::Read;

use crate::ir::Ir;
use crate::job::{Action, Job};
use crate::options::{self, Options};
use crate::process::{Session, failed};
use crate::{Stop, backend, survey, words};

/// These tell the program that clang's linker wrapper runs as lld which clang and options to use.
const CLANG_VARIABLE: &str = "GFXLENS_CC_LINK_CLANG";
const OPTIONS_VARIABLE: &str = "GFXLENS_CC_LINK_OPTIONS";

const CPU_OPTION: &str = "-plugin-opt=mcpu=";
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

/// Whether this process was started by a `cc`, in place of lld.
pub fn is_called_as_linker() -> bool {
    std::env::var_os(CLANG_VARIABLE).is_some()
}

pub(crate) fn is_device_link(job: &Job) -> bool {
    job.name().contains("lld")
        && job
            .joined(CPU_OPTION)
            .any(|cpu| gfxlens_target::Gpu::from_name(cpu).is_some() || cpu.starts_with("gfx"))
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

/// Whether a file is bitcode, or an archive that holds some.
fn has_bitcode(path: &OsStr) -> bool {
    let mut bytes = Vec::new();
    let Ok(mut file) = std::fs::File::open(path) else { return false };
    let is_archive = (&mut file).take(8).read_to_end(&mut bytes).is_ok() && bytes == ARCHIVE_MAGIC;
    bytes.starts_with(BITCODE_MAGIC)
        || (is_archive
            && file.read_to_end(&mut bytes).is_ok()
            && memchr::memmem::find(&bytes, b"`\nBC\xc0\xde").is_some())
}

pub(crate) fn run(
    session: &mut Session<'_>,
    job: &Job,
    clang: &OsStr,
    options: Options,
) -> Result<(), Stop> {
    let is_input = |arg: &OsString| Some(arg.as_os_str()) != job.output() && has_bitcode(arg);
    if !job.args.iter().any(is_input) {
        return session.run(job);
    }
    // One optimised module, as text.
    let (module, path) = (session.temporary("bc")?, session.temporary("ll")?);
    let whole = job.without(&["--lto-partitions*"]);
    if session.capture(&whole.writing(&module).with(["--lto-emit-llvm"]))?.status != 0
        || !has_bitcode(module.as_os_str())
    {
        return session.run(job);
    }
    let object = session.temporary("o")?;
    let compile = code_generator(job, clang).writing(&object).with([
        "-x".as_ref(),
        "ir".as_ref(),
        module.as_os_str(),
    ]);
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
    }
    backend::to_machine_code(session, &compile, requests)?;
    let mut args: Vec<OsString> = whole.args.into_iter().filter(|arg| !is_input(arg)).collect();
    args.push(object.into());
    session.run(&Job::new(&job.program, args))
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

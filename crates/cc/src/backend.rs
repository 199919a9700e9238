//! Compiles a device job that has requests: to IR with their attributes, or to machine code by way of
//! a listing.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use gfxlens_object::{Module, ProblemKind};
use gfxlens_rewrite::instrument::{Instrumented, Refusal, Requests, Shortage, instrument};

use crate::ir::{self, Attribute, Ir, WAVES_PER_EU};
use crate::job::{Action, Job};
use crate::process::{Session, failed};
use crate::{Stop, mend};

/// After this many compiles with a cap, the allocator is taken to have failed.
const MAX_CAPPED_COMPILES: usize = 2;

/// LLVM then expands every branch over a quarter of the true range, which leaves room for the nops.
const SHORTER_BRANCHES: [&str; 2] = ["-mllvm", "-amdgpu-s-branch-bits=14"];

const STACK_USAGE: &str = "-stack-usage-file";

/// What the assembler takes over from a `-cc1` job: options with a value, and prefixes.
const ASSEMBLER_OPTIONS: [&str; 4] =
    ["-triple", "-target-cpu", "-target-feature", "-split-dwarf-output"];
const ASSEMBLER_PREFIXES: [&str; 4] =
    ["-dwarf-version=", "--compress-debug-sections", "-gdwarf64", "-fdebug-prefix-map="];

fn read(path: &Path) -> Result<Vec<u8>, Stop> {
    std::fs::read(path).map_err(failed(path))
}

/// The nops need the source lines. Says whether they were added for that.
fn with_lines(job: &Job, requests: &Requests) -> (Job, bool) {
    let adds = requests.has_nops()
        && job.joined("-debug-info-kind=").next().is_none()
        && job.source().is_some_and(|(language, _)| language != "ir");
    let more =
        ["-debug-info-kind=line-directives-only", "-dwarf-version=5"].into_iter().filter(|_| adds);
    (job.clone().with(more), adds)
}

/// For a job that makes IR. A later `cc` finds the requests there.
pub(crate) fn to_ir(session: &mut Session<'_>, job: &Job, requests: &Requests) -> Result<(), Stop> {
    let (given, _) = with_lines(job, requests);
    // Clang writes no ThinLTO summary for IR that it only converts.
    let mut job = given.clone();
    let thin = job.args.iter_mut().filter(|arg| *arg == "-flto=thin");
    thin.for_each(|arg| *arg = "-flto=full".into());
    let path = session.temporary("ll")?;
    session.run(&job.making(Action::IrText, &path))?;
    let bytes = read(&path)?;
    let attributes = |name: &str, is_kernel| {
        if is_kernel { ir::attributes_for(requests.of(name)) } else { Vec::new() }
    };
    let text = String::from_utf8_lossy(&bytes);
    let ir = Ir::parse(&text);
    if given.has("-flto=thin") && ir.kernel_names().next().is_none() {
        // Its link may have no request and be left to lld, which cannot mix the two kinds for HIP.
        return session.run(&given.quiet());
    }
    let text = ir.with_attributes(attributes);
    if job.action() == Some(Action::IrText) {
        return session.deliver(job.output().unwrap_or("-".as_ref()), text.as_bytes());
    }
    let path = session.write_temporary("ll", text.as_bytes())?;
    session.run(&job.reading_ir(&path))
}

/// For a job that makes an object or a listing. Returns the listing.
pub(crate) fn to_machine_code(
    session: &mut Session<'_>,
    job: &Job,
    mut requests: Requests,
) -> Result<Vec<u8>, Stop> {
    let (with_lines, has_added_lines) =
        with_lines(&job.without(&["-fno-verbose-asm", "-flto*"]), &requests);
    requests.strips_lines |= has_added_lines;
    let (output, object) = (job.output().unwrap_or("-".as_ref()), session.temporary("o")?);
    let mut compile = with_lines;
    for is_retry in [false, true] {
        let done = listing(session, &compile, requests.clone())?;
        let Instrumented { text, kernels, .. } = &done;
        let is_object = job.action() == Some(Action::Object);
        if is_object || requests.has_nops() {
            let source = session.write_temporary("s", text)?;
            let assembled = session.capture(&assembler(job, &source, &object))?;
            if !is_retry
                && memchr::memmem::find(&assembled.stderr, b"branch size exceeds simm16").is_some()
            {
                compile = compile.quiet().with(SHORTER_BRANCHES);
                continue;
            }
            if assembled.status != 0 {
                session.relay(&assembled)?;
            }
        }
        check_lines(session, job, &requests, &done)?;
        for kernel in kernels
            .iter()
            .filter(|kernel| kernel.waves_per_simd[1] < kernel.waves_per_simd[0] && !job.has("-w"))
        {
            let [before, after] = kernel.waves_per_simd;
            session.report(&format!(
                "gfxlens cc: warning: the reservation lowers kernel '{}' from {before} to {after} waves per SIMD on {}; \
                 --amdgpu-tools-keep-occupancy spills instead",
                kernel.name, job.text("-target-cpu"),
            ));
        }
        session.deliver(output, &if is_object { read(&object)? } else { text.clone() })?;
        return Ok(done.text);
    }
    Ok(Vec::new())
}

/// IR cannot be given its source lines afterwards. A source has them for all of the user's functions.
fn check_lines(
    session: &mut Session<'_>,
    job: &Job,
    requests: &Requests,
    done: &Instrumented,
) -> Result<(), Stop> {
    if job.source().is_none_or(|(language, _)| language != "ir") {
        return Ok(());
    }
    let has_attribute = |name: &&String| requests.by_kernel.get(*name).is_some_and(|own| own.nops);
    let names = || done.functions_without_lines.iter();
    let kernel = names().find(has_attribute);
    let Some(name) = kernel.or(names().next()) else { return Ok(()) };
    let others = match names().count() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let cause = format!(
        "no nops can be put in '{name}'{others}, for want of source lines; compile the source with -gline-directives-only"
    );
    if kernel.is_some() || done.sites == 0 {
        return Err(Stop::Error(cause));
    } else if !job.has("-w") {
        session.report(&format!("gfxlens cc: warning: {cause}"));
    }
    Ok(())
}

fn assembler(job: &Job, source: &Path, object: &Path) -> Job {
    let mut assembler =
        Job::new(&job.program, ["-cc1as", "-filetype", "obj", "-mrelocation-model", "pic"]);
    for option in ASSEMBLER_OPTIONS {
        assembler =
            assembler.with(job.values(option).flat_map(|value| [OsStr::new(option), value]));
    }
    // Without one, the compiler takes the oldest GPU that has HSA, and the assembler takes none.
    if !job.has("-target-cpu") && job.text("-triple").contains("amdhsa") {
        assembler = assembler.with(["-target-cpu", "gfx700"]);
    }
    let is_shared = |arg: &&std::ffi::OsString| {
        ASSEMBLER_PREFIXES
            .iter()
            .any(|prefix| arg.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    assembler.with(job.args.iter().filter(is_shared)).writing(object).with([source])
}

/// Compiles to a listing and instruments it, with a cap on the allocator if that leaves no room.
fn listing(
    session: &mut Session<'_>,
    job: &Job,
    mut requests: Requests,
) -> Result<Instrumented, Stop> {
    let path = session.temporary("s")?;
    session.run(&job.making(Action::Assembly, &path))?;
    if let Ok(done) = rewrite(job, &path, &mut requests)? {
        return Ok(done);
    }
    // The stack of a capped kernel grows, so its figure must come from the last compile.
    let stack_usage = || job.values(STACK_USAGE).flat_map(|file| [STACK_USAGE.as_ref(), file]);
    let ir_path = session.temporary("ll")?;
    session.run(&job.quiet().with(stack_usage()).making(Action::IrText, &ir_path))?;
    let text = String::from_utf8_lossy(&read(&ir_path)?).into_owned();
    let ir = Ir::parse(&text);
    requests.variables = ir.variables();

    let mut caps: HashMap<String, Vec<Attribute>> = HashMap::new();
    let mut recompile = |caps: &HashMap<String, Vec<Attribute>>| {
        // A private function has `.L` before its name in the listing.
        let caps_of = |name: &str, _| {
            caps.get(name).or(caps.get(&format!(".L{name}"))).cloned().unwrap_or_default()
        };
        let capped = session.write_temporary("ll", ir.with_attributes(caps_of).as_bytes())?;
        let compile = job.reading_ir(&capped).with(stack_usage()).making(Action::Assembly, &path);
        Ok::<_, Stop>(session.capture(&compile)?.status == 0)
    };
    let mut compiles = 0;
    let shortages = loop {
        let shortages = match rewrite(job, &path, &mut requests)? {
            Ok(done) => return Ok(done),
            Err(Refusal::NoRoom(shortages)) => shortages,
            Err(Refusal::Impossible(cause) | Refusal::Undefined(cause)) => {
                return Err(Stop::Error(cause));
            }
        };
        shortages.iter().for_each(|shortage| add_caps(&mut caps, shortage));
        compiles += 1;
        if compiles > MAX_CAPPED_COMPILES || !recompile(&caps)? {
            break shortages;
        }
    };

    // LLVM ignores a cap that would let more waves run than the maximum. Try whether that is the cause.
    let mut has_maximum = false;
    for (name, own) in &mut caps {
        let least = ir.least_waves_below_a_maximum(name.trim_start_matches(".L"));
        own.extend(least.map(|least| (WAVES_PER_EU, least.into())));
        has_maximum |= least.is_some();
    }
    let is_cause = has_maximum && recompile(&caps)? && rewrite(job, &path, &mut requests)?.is_ok();
    let line = |Shortage { kernel, cause, .. }: &Shortage| {
        let advice = match is_cause {
            true => ". The maximum of its amdgpu_waves_per_eu forbids fewer; give only the minimum",
            false => "",
        };
        format!(
            "cannot reserve registers in kernel '{kernel}': the register allocator could not make room: {cause}{advice}"
        )
    };
    Err(Stop::Error(shortages.iter().map(line).collect::<Vec<_>>().join("\n")))
}

/// A function that several kernels reach gets the lowest of their caps.
fn add_caps(caps: &mut HashMap<String, Vec<Attribute>>, shortage: &Shortage) {
    for function in &shortage.functions {
        let own = caps.entry(function.clone()).or_default();
        for &(key, cap) in &shortage.caps {
            let old = own
                .iter()
                .position(|(known, _)| *known == key)
                .and_then(|at| own.remove(at).1.parse().ok());
            own.push((key, cap.min(old.unwrap_or(cap)).to_string()));
        }
    }
}

/// A refusal is one that the IR may help with. Notes the counts of the first listing in `requests`.
fn rewrite(
    job: &Job,
    path: &Path,
    requests: &mut Requests,
) -> Result<Result<Instrumented, Refusal>, Stop> {
    let text = &mend::for_assembler(&read(path)?);
    let reserves = [requests.options]
        .iter()
        .chain(requests.by_kernel.values())
        .any(|request| request.vgprs | request.sgprs != 0);
    let triple = job.text("-triple");
    if reserves && !triple.contains("amdhsa") && !triple.contains("mesa") {
        return Err(Stop::Error(format!(
            "cannot reserve registers for the triple '{triple}', which has no kernel descriptors"
        )));
    }
    let cpu = job.text("-target-cpu");
    let device = gfxlens_target::Gpu::from_name(cpu).map(gfxlens_target::TargetId::new);
    let unreadable =
        |reason| Stop::Error(format!("the listing for '{cpu}' cannot be rewritten: {reason}"));
    let listing = gfxlens_object::Listing::new(text.to_vec());
    let module =
        Module::of_listing(&listing, device.as_ref()).map_err(|fault| unreadable(fault.reason))?;
    if let Some(fault) =
        module.warnings.iter().find(|fault| fault.kind != ProblemKind::UnknownDirective)
    {
        return Err(unreadable(fault.reason.clone()));
    }
    for kernel in &module.kernels {
        let first = requests.uncapped.entry(kernel.function().into());
        first.or_insert(kernel.descriptor.map_or([None; 2], |own| [own.vgprs, own.sgprs]));
    }
    match instrument(&listing, &module, requests) {
        Err(Refusal::Impossible(cause)) => Err(Stop::Error(cause)),
        outcome => Ok(outcome),
    }
}

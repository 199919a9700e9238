//! What a `-cc1` job's input asks for, found before anything is compiled.

use std::collections::BTreeSet;
use std::ffi::OsString;

use gfxlens_rewrite::instrument::Requests;
use memchr::memmem;

use crate::ir::Ir;
use crate::job::{Action, Job};
use crate::macros::{self, ATTRIBUTES, BORROWED, Mode, NOPS_PROBE};
use crate::options::Options;
use crate::process::{Captured, Session, failed};
use crate::{Stop, diagnostics, words};

/// With any of these in its files, a source may depend on our macros.
const MENTIONS: [&str; 2] = ["amdgpu_tools_", "AMDGPU_TOOLS_ATTRIBUTES"];

/// `__attribute__((target(...)))` gets these past the front end.
const WAVE_FEATURES: [&str; 2] = ["wavefrontsize32", "wavefrontsize64"];

/// Preprocessing for the search must give text, line markers and nothing else.
const PREPROCESSOR_OUTPUTS: &[&str] =
    &["-P", "-dM", "-dD", "-C", "-CC", "-Eonly", "-frewrite-includes", "-fdirectives-only"];

#[derive(Default)]
pub(crate) struct Survey {
    pub requests: Requests,
    /// Whether stock clang would read its source otherwise.
    pub needs_macros: bool,
    /// Whether its input is IR whose line directives are only there for the nops.
    pub has_lines_for_nops: bool,
    /// See [`Ir::target_options`].
    pub target: Vec<String>,
}

fn has_any(text: &[u8], needles: &[&str]) -> bool {
    needles.iter().any(|needle| memmem::find(text, needle.as_bytes()).is_some())
}

pub(crate) fn takes_macros(job: &Job) -> bool {
    matches!(
        job.source(),
        Some(("cl" | "clcpp" | "hip" | "cl-header" | "clcpp-header" | "hip-header", _))
    )
}

/// For the real compile.
pub(crate) fn inert_macros(job: &Job) -> Vec<String> {
    let source = job.source().filter(|_| takes_macros(job));
    source.map(|(language, _)| macros::inert(language)).unwrap_or_default()
}

/// `is_host` is for the host side of a HIP source whose device side is surveyed too.
pub(crate) fn survey(
    session: &mut Session<'_>,
    job: &Job,
    options: Options,
    is_host: bool,
) -> Result<Survey, Stop> {
    let Some((language, input)) = job.source() else { return Ok(Survey::default()) };
    let makes_code = job.is_for_amdgpu()
        && !matches!(
            job.action(),
            None | Some(Action::SyntaxOnly | Action::Preprocess | Action::Header)
        );
    let mut survey = Survey {
        requests: if makes_code { options.requests() } else { Requests::default() },
        ..Survey::default()
    };
    let mut needs_probe =
        language == "ir" || survey.requests.options.vgprs | survey.requests.options.sgprs != 0;
    let mut reader = job.clone();
    if takes_macros(job) && !is_host {
        let (text, mentions) = preprocess(session, job, input)?;
        let uses = has_any(&text, &[&ATTRIBUTES[..], &BORROWED, &NOPS_PROBE[..1]].concat());
        survey.needs_macros = mentions || uses;
        if uses {
            reader = without_precompiled_header(session, job)?;
        }
        if uses && job.action().is_some_and(|action| action != Action::Preprocess) {
            diagnostics::check(session, &reader)?;
        }
        // The options need a probe only for the least waves that a kernel asks for.
        needs_probe = uses
            || has_any(&text, &WAVE_FEATURES)
            || (needs_probe && has_any(&text, &["waves_per_eu"]));
    }
    if makes_code && needs_probe {
        probe(session, job, &reader, &mut survey)?;
    }
    Ok(survey)
}

/// The text of the source, and whether any of its files mentions the attributes.
fn preprocess(
    session: &mut Session<'_>,
    job: &Job,
    input: &std::ffi::OsStr,
) -> Result<(Vec<u8>, bool), Stop> {
    let source = session.read_input(input)?;
    let in_args = job
        .args
        .iter()
        .any(|arg| has_any(arg.as_encoded_bytes(), &[&MENTIONS[..], &["waves_per_eu"]].concat()));
    let is_whole = !has_any(&source, &["include", "import", "##"])
        && !job.has("-include")
        && !job.has("-include-pch")
        && !job.has("-imacros");
    let mentions = in_args || has_any(&source, &MENTIONS);
    if is_whole && !in_args {
        return Ok((source, mentions));
    }
    let search = job
        .quiet()
        .without(PREPROCESSOR_OUTPUTS)
        .making(Action::Preprocess, "-")
        .with(macros::defines([Mode::Probe; 3]));
    let Captured { status, stdout: mut text, .. } = session.capture(&search)?;
    if status != 0 {
        // Its source may be out of reach, but a precompiled header still has the names of its macros.
        for header in job.values("-include-pch") {
            let is_ours = session.read_input(header).is_ok_and(|bytes| has_any(&bytes, &MENTIONS));
            text.extend(if is_ours { ATTRIBUTES[0].as_bytes() } else { &[] });
        }
    }
    // A test such as `#ifdef` leaves no trace in the output, so the files themselves are searched.
    let files: BTreeSet<OsString> = entered_files(&text).collect();
    let mentions = mentions
        || files
            .iter()
            .any(|file| session.read_input(file).map_or(true, |bytes| has_any(&bytes, &MENTIONS)));
    Ok((text, mentions))
}

/// The files that the line markers of preprocessed text name.
fn entered_files(text: &[u8]) -> impl Iterator<Item = OsString> {
    let marker = |at: usize| words::take_line(&mut &text[at + 1..]).into_iter().nth(2);
    let files = memmem::find_iter(text, b"\n# 1 \"").filter_map(marker);
    files.filter(|file| !file.as_encoded_bytes().starts_with(b"<"))
}

/// A precompiled header has lost the attributes, so the job is to read the header itself.
fn without_precompiled_header(session: &mut Session<'_>, job: &Job) -> Result<Job, Stop> {
    let Some(compiled) = job.values("-include-pch").last() else { return Ok(job.clone()) };
    // To preprocess, clang reads the header in its place.
    let empty = session.write_temporary("c", b"")?.into_os_string();
    let query = Job::new(&job.program, ["-cc1", "-E", "-include-pch"]).with([compiled, &empty]);
    let answer = session.capture(&query)?;
    let Some(header) = entered_files(&answer.stdout).find(|file| *file != empty) else {
        return Err(Stop::Error(format!(
            "cannot find the source of the precompiled header '{}', to read its attributes",
            compiled.display()
        )));
    };
    // It comes before any other.
    let mut job = job.without(&[" -include-pch"]);
    job.args.splice(1..1, ["-include".into(), header]);
    Ok(job)
}

/// `reader` is the variant of `job` that sees the attributes.
fn probe(
    session: &mut Session<'_>,
    job: &Job,
    reader: &Job,
    survey: &mut Survey,
) -> Result<(), Stop> {
    let (path, is_source) = (session.temporary("ll")?, takes_macros(job));
    let defines = if is_source { macros::defines([Mode::Probe; 3]) } else { Vec::new() };
    let probe = reader
        .quiet()
        .without(&["-flto*", " -mlink-builtin-bitcode"])
        .making(Action::IrText, &path)
        .with(["-disable-llvm-passes"]);
    if job.source().is_some_and(|(_, input)| input == "-") {
        session.read_input("-".as_ref())?;
    }
    let outcome = session.capture(&probe.with(defines))?;
    if outcome.status != 0 {
        // The user's own errors read best from the real job. If that has none, the fault is ours.
        let inert = inert_macros(job);
        session.run(&job.making(Action::IrText, &path).with(inert))?;
        return session.relay(&outcome);
    }
    let bytes = std::fs::read(&path).map_err(failed(&path))?;
    let text = String::from_utf8_lossy(&bytes);
    let ir = Ir::parse(&text);
    let features: Vec<_> =
        job.values("-target-feature").filter_map(|feature| feature.to_str()).collect();
    ir.check_wave_sizes(job.text("-target-cpu"), &features.join(",")).map_err(Stop::Error)?;
    survey.requests.by_kernel = ir.requests(is_source);
    if !job.has("-target-cpu") && !survey.requests.is_empty() {
        survey.target = ir.target_options().map_err(Stop::Error)?;
    }
    survey.has_lines_for_nops = !is_source && has_only_line_directives(&text);
    Ok(())
}

pub(crate) fn has_only_line_directives(ir: &str) -> bool {
    let mut kinds =
        ir.split("emissionKind: ").skip(1).filter(|kind| !kind.starts_with("NoDebug")).peekable();
    kinds.peek().is_some() && kinds.all(|kind| kind.starts_with("DebugDirectivesOnly"))
}

//! One run of `cc`: survey the jobs, then replay them or leave the whole to clang.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::driver::{self, is_save_temps};
use crate::job::{Action, Job};
use crate::macros::{self, Mode};
use crate::options::Invocation;
use crate::process::Session;
use crate::survey::{self, Survey};
use crate::{FAILURE, Stop, backend, link};

pub(crate) fn run(session: &mut Session<'_>, invocation: Invocation) -> Result<(), Stop> {
    let plan = driver::plan(session, &invocation)?;
    let is_dry = invocation.expanded.iter().any(|arg| arg == "-###" || arg == "-fdriver-only");
    let mut build =
        Build { session, invocation, jobs: if is_dry { &[] } else { &plan.jobs }, done: 0 };
    let outcome = build.run(&plan.warnings);
    if outcome.is_err() {
        build.remove_outputs()?;
    }
    outcome
}

struct Build<'a, 'h> {
    session: &'a mut Session<'h>,
    invocation: Invocation,
    jobs: &'a [Job],
    /// The jobs whose outputs are to stay.
    done: usize,
}

impl Build<'_, '_> {
    fn run(&mut self, warnings: &[String]) -> Result<(), Stop> {
        let mut surveys = Vec::new();
        for job in self.jobs {
            let is_twin = |other: &Job| other.is_for_amdgpu() && other.source() == job.source();
            let is_host = !job.is_for_amdgpu() && self.jobs.iter().any(is_twin);
            surveys.push(survey::survey(self.session, job, self.invocation.options, is_host)?);
            if job.is("-cc1as")
                && job.is_for_amdgpu()
                && !self.invocation.options.request.is_empty()
            {
                return Err(Stop::Error(
                    "the options do not apply to assembly; use `gfxlens instrument` on it".into(),
                ));
            }
        }
        let is_concerned = |(job, survey): (&Job, &Survey)| {
            survey.needs_macros || !survey.requests.is_empty() || self.links_earlier_work(job)
        };
        if !self.jobs.iter().zip(&surveys).any(is_concerned) {
            // Only its own arguments give the same bytes: a HIP object holds a hash of them.
            let outcome =
                self.session.run(&Job::new(&self.invocation.clang, &self.invocation.args));
            // It removes what it must, unless a signal has ended it.
            self.done =
                if matches!(outcome, Err(Stop::Status(129..))) { 0 } else { self.jobs.len() };
            return outcome;
        }
        warnings.iter().for_each(|line| self.session.report(line));
        for (job, survey) in self.jobs.iter().zip(surveys) {
            match self.replay(job, survey) {
                // As for clang's driver, only a compiler's plain failure has surely been explained.
                Err(Stop::Status(status)) if status != FAILURE || job.source().is_none() => {
                    self.session.heed_signals()?;
                    let name = job.name();
                    self.session.report(&format!(
                        "gfxlens cc: error: '{name}' failed with status {status}"
                    ));
                    return Err(Stop::Status(status));
                }
                outcome => outcome?,
            }
            self.done += 1;
        }
        Ok(())
    }

    /// Whether it may link bitcode that an earlier run has given attributes.
    fn links_earlier_work(&self, job: &Job) -> bool {
        let is_compiled_here = |arg: &OsStr| {
            self.jobs.iter().any(|other| other.source().is_some() && other.output() == Some(arg))
        };
        let is_unbundled = || self.jobs.iter().any(|other| other.has("-unbundle"));
        let is_given = |arg: &&std::ffi::OsString| {
            Some(arg.as_os_str()) != job.output()
                && !is_compiled_here(arg)
                && Path::new(arg).is_file()
        };
        link::is_wrapped_link(job)
            || (link::is_device_link(job)
                && (is_unbundled() || job.args.iter().any(|arg| is_given(&arg))))
    }

    fn replay(&mut self, job: &Job, survey: Survey) -> Result<(), Stop> {
        let Invocation { options, ref clang, .. } = self.invocation;
        if link::is_device_link(job) {
            return link::run(self.session, job, clang, options);
        } else if link::is_wrapped_link(job) {
            return link::run_wrapped(self.session, job, clang, options);
        }
        let mode = if matches!(job.source(), Some(("cl", _))) {
            Mode::InertWithOneArgument
        } else {
            Mode::Inert
        };
        let mut job = job.clone().with(if survey::takes_macros(job) {
            macros::defines([mode; 3])
        } else {
            Vec::new()
        });
        let Survey { mut requests, has_lines_for_nops, .. } = survey;
        if requests.is_empty() {
            return self.session.run(&job);
        }
        requests.strips_lines = has_lines_for_nops;
        // Without RDC, the new HIP driver leaves code generation to a wrapper that also takes objects.
        let is_packed_at_once = self.jobs.iter().any(|other| other.has("--emit-fatbin-only"));
        if let Some(output) =
            job.output().filter(|_| is_packed_at_once && job.action() == Some(Action::Bitcode))
        {
            job = job.making(Action::Object, output);
        }
        if matches!(job.action(), Some(Action::IrText | Action::Bitcode)) {
            return backend::to_ir(self.session, &job, &requests);
        }
        let listing = backend::to_machine_code(self.session, &job, requests)?;
        self.saved_listing(&job)
            .map_or(Ok(()), |path| self.session.deliver(path.as_os_str(), &listing))
    }

    /// Where `-save-temps` keeps the listing of a job.
    fn saved_listing(&self, job: &Job) -> Option<PathBuf> {
        let option = self
            .invocation
            .expanded
            .iter()
            .rfind(|arg| is_save_temps(arg))
            .filter(|_| job.action() == Some(Action::Object))?;
        let (language, input) = job.source()?;
        let mut name = Path::new(input).file_stem()?.to_owned();
        name.push(if language == "hip" {
            format!("-hip-{}-{}.s", job.text("-triple"), job.text("-target-cpu"))
        } else {
            ".s".into()
        });
        let beside =
            self.jobs.last()?.output().filter(|_| option.as_encoded_bytes().ends_with(b"=obj"));
        Some(
            beside
                .and_then(|output| Path::new(output).parent())
                .unwrap_or(Path::new(""))
                .join(name),
        )
    }

    /// As clang does, so that no stale or half-written file passes for a result.
    fn remove_outputs(&mut self) -> Result<(), Stop> {
        let inputs: Vec<_> = self
            .jobs
            .iter()
            .filter_map(|job| Path::new(job.source()?.1).canonicalize().ok())
            .collect();
        for job in &self.jobs[self.done..] {
            let bundles = job.joined("-output=").map(OsStr::new);
            for output in job.output().into_iter().chain(bundles).map(Path::new) {
                // It may be gone by now.
                drafts(output).for_each(|draft| drop(std::fs::remove_file(draft)));
                let is_input = output.canonicalize().is_ok_and(|output| inputs.contains(&output));
                if !is_input && output.symlink_metadata().is_ok_and(|file| file.is_file()) {
                    std::fs::remove_file(output).map_err(crate::process::failed(output))?;
                }
            }
        }
        Ok(())
    }
}

/// Clang writes `out.o` as `out-1234abcd.o.tmp`. That stays if a signal comes too early, or twice, as one
/// from a terminal does when we pass it on.
fn drafts(output: &Path) -> impl Iterator<Item = PathBuf> {
    let stem = output.file_stem().unwrap_or_default().as_encoded_bytes();
    let extension = &output.file_name().unwrap_or_default().as_encoded_bytes()[stem.len()..];
    let is_draft = move |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let middle = name
            .strip_suffix(b".tmp")
            .and_then(|name| name.strip_suffix(extension)?.strip_prefix(stem));
        matches!(middle, Some([b'-', digits @ ..]) if digits.len() == 8 && digits.iter().all(u8::is_ascii_hexdigit))
    };
    let folder = Path::new(".").join(output.parent().unwrap_or(output));
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_draft)
}

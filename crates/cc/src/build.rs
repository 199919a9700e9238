//! One run of `cc`: survey the jobs, then replay them or leave the whole to clang.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::driver::{self, is_save_temps};
use crate::job::{Action, Job};
use crate::options::Invocation;
use crate::process::{Session, failed};
use crate::survey::{self, Survey};
use crate::{FAILURE, Stop, backend, database, link, link_inputs, outputs, pipes};

const DIRECTORY_OPTION: &str = "-working-directory";

pub(crate) fn run(session: &mut Session<'_>, mut invocation: Invocation) -> Result<(), Stop> {
    let mut plan = driver::plan(session, &invocation)?;
    if invocation.expanded.iter().any(|arg| arg == "-###" || arg == "-fdriver-only") {
        plan.jobs.clear();
    }
    if let Some(directory) = invocation.value(DIRECTORY_OPTION).filter(|_| !plan.jobs.is_empty()) {
        let clang = Path::new(&invocation.clang);
        if clang.components().count() > 1 {
            invocation.clang = std::path::absolute(clang).map_err(failed(clang))?.into();
        }
        let directory = session.enter(directory.as_ref())?;
        for job in plan.jobs.iter_mut().filter(|job| job.has(DIRECTORY_OPTION)) {
            *job = job
                .without(&[" -working-directory"])
                .with([DIRECTORY_OPTION.as_ref(), directory.as_os_str()]);
        }
    }
    let jobs: Vec<Job> =
        plan.jobs.iter().map(|job| pipes::replace(session, job)).collect::<Result<_, _>>()?;
    let mut build = Build {
        session,
        invocation,
        jobs: &jobs,
        states: vec![State::Waiting; jobs.len()],
        status: 0,
        has_macros: false,
        is_for_amdgpu: plan.is_for_amdgpu,
    };
    let outcome = build.run(&plan.warnings);
    if outcome.is_err() {
        let unfinished = jobs.iter().zip(build.states).filter(|(_, state)| *state != State::Done);
        outputs::remove(&unfinished.map(|(job, _)| job).collect::<Vec<_>>(), &jobs)?;
    }
    outcome
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Done,
    /// Or left out, for want of an input.
    Failed,
}

struct Build<'a, 'h> {
    session: &'a mut Session<'h>,
    invocation: Invocation,
    jobs: &'a [Job],
    states: Vec<State>,
    /// That of the first failure.
    status: u8,
    /// Whether any source needs them.
    has_macros: bool,
    is_for_amdgpu: bool,
}

impl Build<'_, '_> {
    fn run(&mut self, warnings: &[String]) -> Result<(), Stop> {
        let mut surveys = Vec::new();
        for (index, job) in self.jobs.iter().enumerate() {
            // An input that an earlier job makes is not there yet.
            let is_ready = !self.jobs[..index].iter().any(|earlier| {
                job.source()
                    .is_some_and(|(_, input)| earlier.output() == Some(input) && input != "-")
            });
            surveys.push(if is_ready {
                self.attempt(index, |build| build.survey(job))?
            } else {
                None
            });
        }
        self.has_macros = surveys.iter().flatten().any(|survey| survey.needs_macros);
        let is_concerned = self.has_macros
            || self.status != 0
            || self.session.has_drained_pipes()
            || surveys.iter().flatten().any(|survey| !survey.requests.is_empty())
            || self.jobs.iter().any(|job| self.links_earlier_work(job));
        if !is_concerned {
            return self.leave_to_clang();
        }
        warnings.iter().for_each(|line| self.session.report(line));
        database::write(self.session, &self.invocation)?;
        for (index, (job, survey)) in self.jobs.iter().zip(surveys).enumerate() {
            let replay = |build: &mut Self| {
                let survey = survey.map_or_else(|| build.survey(job), Ok)?;
                build.replay(job, survey)
            };
            if self.attempt(index, replay)?.is_some() {
                self.states[index] = State::Done;
            }
        }
        if self.status == 0 { Ok(()) } else { Err(Stop::Status(self.status)) }
    }

    /// Only its own arguments give the same bytes: a HIP object holds a hash of them.
    fn leave_to_clang(&mut self) -> Result<(), Stop> {
        let command = self
            .session
            .driver_command(&Job::new(&self.invocation.clang, &self.invocation.args))?;
        let outcome = self.session.run_command(command);
        // It removes what it must, unless a signal has ended it.
        if !matches!(outcome, Err(Stop::Status(129..))) {
            self.states.fill(State::Done);
        }
        outcome
    }

    /// As with clang's driver, a failure stops only the jobs that depend on it. A signal stops all.
    fn attempt<T>(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        let job = &self.jobs[index];
        let is_blocked = self.jobs.iter().zip(&self.states).any(|(other, &state)| {
            let is_twin = job.source().is_some() && other.source() == job.source();
            state == State::Failed
                && (is_twin || outputs::feeds(other, job) || driver::reads_script(job))
        });
        if !is_blocked && self.states[index] != State::Failed {
            let stop = match work(self) {
                Ok(value) => return Ok(Some(value)),
                Err(stop) => stop,
            };
            self.session.heed_signals()?;
            // Only a compiler's plain failure has surely been explained.
            if let Stop::Status(status) = stop
                && (status != FAILURE || job.source().is_none())
            {
                let name = job.name();
                self.session
                    .report(&format!("gfxlens cc: error: '{name}' failed with status {status}"));
            }
            let status = self.session.explain(stop);
            self.status = if self.status == 0 { status } else { self.status };
        }
        self.states[index] = State::Failed;
        Ok(None)
    }

    fn survey(&mut self, job: &Job) -> Result<Survey, Stop> {
        let options = self.invocation.options;
        if job.is("-cc1as") && job.is_for_amdgpu() && !options.request.is_empty() {
            return Err(Stop::Error(
                "the options do not apply to assembly; use `gfxlens instrument` on it".into(),
            ));
        }
        let is_twin = |other: &Job| other.is_for_amdgpu() && other.source() == job.source();
        let is_host = !job.is_for_amdgpu() && self.jobs.iter().any(is_twin);
        survey::survey(self.session, job, options, is_host)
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
                && (Path::new(arg).is_file() || arg.as_encoded_bytes().starts_with(b"@"))
        };
        link::is_wrapped_link(job)
            || (link::is_device_link(job, self.is_for_amdgpu)
                && (is_unbundled()
                    || link_inputs::names_library(job)
                    || job.args.iter().any(|arg| is_given(&arg))))
    }

    fn replay(&mut self, job: &Job, survey: Survey) -> Result<(), Stop> {
        let Invocation { options, ref clang, .. } = self.invocation;
        if link::is_device_link(job, self.is_for_amdgpu) {
            return link::run(self.session, job, clang, options);
        } else if link::is_wrapped_link(job) {
            return link::run_wrapped(self.session, job, clang, options);
        }
        let mut job =
            job.clone().with(survey::inert_macros(job).into_iter().filter(|_| self.has_macros));
        let Survey { mut requests, has_lines_for_nops, target, .. } = survey;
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
        let listing = backend::to_machine_code(self.session, &job.clone().with(target), requests)?;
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
}

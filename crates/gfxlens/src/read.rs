//! What every command that reads files has in common.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gfxlens_object::{
    AssemblerOptions, Body, Code, Doubt, Fault, Problem, ProblemKind, WalkOptions,
};
use gfxlens_target::TargetId;
use gfxlens_trace::{Found, Source};

use crate::erased::{Erased, Stopped, feed};
use crate::twins::{self, Unlike};

/// Each thread can hold an inflated bundle, and more threads than this only wait for the output.
const MAX_DEFAULT_JOBS: usize = 8;
const MAX_JOBS: usize = 256;

/// The saved scan of 400,000 kernels with long names has under 1 GiB.
const MAX_HELD_BYTES: u64 = 4 << 30;

pub(crate) const STOPPED: &str = "the work was stopped";
pub(crate) const IS_TRACE: &str = "it is a profiler's trace, which `timeline` and `report` read";

/// A library, code object, listing, archive, trace or folder. Its format is recognised by content.
#[derive(Clone, Debug)]
pub struct Input(gfxlens_object::Input);

impl Input {
    /// A file or folder.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self(gfxlens_object::Input::Path(path.into()))
    }

    /// The content of a file. Records give `name` as their `file`.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self(gfxlens_object::Input::Bytes(name.into(), bytes.into().into()))
    }

    /// The standard input of the process.
    pub fn stdin() -> Self {
        Self(gfxlens_object::Input::Stdin)
    }

    pub(crate) fn source(&self) -> &gfxlens_object::Input {
        &self.0
    }

    pub(crate) fn name(&self) -> String {
        self.0.name()
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(&self.0, gfxlens_object::Input::Path(path) if path.is_dir())
    }

    /// The traces of rocprofv3 that it is or holds.
    pub(crate) fn traces(&self) -> Found {
        match &self.0 {
            gfxlens_object::Input::Path(path) => gfxlens_trace::find(path),
            gfxlens_object::Input::Bytes(name, bytes) => {
                Found { traces: Vec::from_iter(Source::of_bytes(name, bytes)), ..Found::default() }
            }
            gfxlens_object::Input::Stdin => Found::default(),
        }
    }

    /// For a command that reads twice: a pipe is replaced by its content.
    pub(crate) fn repeatable(&self) -> io::Result<Self> {
        let is_stream = |path: &Path| path.exists() && !path.is_file() && !path.is_dir();
        let bytes = match &self.0 {
            gfxlens_object::Input::Stdin => read_bounded(io::stdin(), 0)?,
            gfxlens_object::Input::Path(path) if is_stream(path) => read_whole(path)?,
            _ => return Ok(self.clone()),
        };
        Ok(Self::bytes(self.name(), bytes))
    }
}

/// The file, or the member of an archive.
pub(crate) fn origin(file: &str, member: Option<&str>) -> String {
    member.map_or_else(|| file.into(), |member| format!("{file}!{member}"))
}

pub(crate) fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    read_bounded(File::open(path)?, path.metadata()?.len())
}

fn read_bounded(source: impl Read, expected_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected_bytes <= MAX_HELD_BYTES {
        bytes.reserve(expected_bytes as usize);
        if source.take(MAX_HELD_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_HELD_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other(format!("it is over the limit of {} GiB", MAX_HELD_BYTES >> 30)))
}

/// How to read the inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The device: it selects the code that would load there, and is the target of a listing that
    /// names none.
    pub gpu: Option<TargetId>,
    /// The threads that read. By default one for each core, up to 8. Results do not depend on it.
    pub jobs: Option<NonZeroUsize>,
    /// Also look for code objects that a file keeps as plain byte arrays.
    pub search_embedded: bool,
    /// Another thread may set this to end the work soon. The result then says that it is incomplete.
    pub stop: Option<Arc<AtomicBool>>,
    /// Where a listing's `.include` looks, as with an assembler's `-I`. The current folder comes before them,
    /// and that of the listing after them.
    pub include_dirs: Vec<PathBuf>,
    /// The symbols that each listing starts with, as with an assembler's `--defsym`.
    pub symbols: Vec<(String, i64)>,
}

impl ReadOptions {
    pub(crate) fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or_else(|| cores().min(MAX_DEFAULT_JOBS), NonZeroUsize::get).min(MAX_JOBS)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    /// Tells a listing what an assembler would be told.
    fn configure(&self, code: &mut Code, inputs: &[Input]) {
        let (Body::Listing(listing), place) = (&mut code.body, &code.place) else { return };
        let is_file = place.member.is_none()
            && matches!(inputs[place.input].0, gfxlens_object::Input::Path(_));
        let folder = Path::new(&*place.file).parent().filter(|_| is_file);
        let include_dirs =
            self.include_dirs.iter().cloned().chain(folder.map(PathBuf::from)).collect();
        let name = origin(&place.file, place.member.as_deref()).into();
        *listing = listing
            .with_options(name, AssemblerOptions { include_dirs, symbols: self.symbols.clone() });
    }

    /// Whether code that was found among other files is to be read, and what to say of it.
    fn admit(&self, code: &Code) -> (bool, Option<Fault>) {
        let passed_over = |cause: String| {
            let reason = format!("passed over: {cause}");
            (false, Some(Fault { kind: ProblemKind::PassedOver, reason }))
        };
        match &code.doubt {
            Some(Doubt::Bare) if self.gpu.is_none() => {
                passed_over("it has instructions but names no GPU; give one with --gpu".into())
            }
            None | Some(Doubt::Bare) => (true, None),
            Some(Doubt::Includes) => match &code.body {
                Body::Listing(listing) => {
                    listing.includes_gpu_code().map_or_else(passed_over, |does| (does, None))
                }
                Body::Elf(_) => (true, None),
            },
            Some(Doubt::Twin { name, bytes }) => {
                match twins::compare(code, Body::Elf(bytes.clone()), self.gpu.as_ref()) {
                    Ok(()) => (false, None),
                    Err(Unlike::NoTwin) => (true, None),
                    Err(Unlike::Unknown(cause)) => {
                        passed_over(format!("it cannot be compared with {name}: {cause}"))
                    }
                    Err(Unlike::Different(how)) => {
                        let reason = format!("it differs from {name}, so both are read: {how}");
                        (true, Some(Fault { kind: ProblemKind::Mismatch, reason }))
                    }
                }
            }
        }
    }

    pub(crate) fn walk<T: Send + 'static, E>(
        &self,
        inputs: &[Input],
        visit: impl Fn(Code) -> Result<T, Problem> + Sync,
        mut sink: impl FnMut(Result<T, Problem>) -> Result<(), E>,
    ) -> Result<(), E> {
        let restore = |result: Result<Erased, Problem>| {
            result.map(Erased::restore).transpose().map_or(Ok(()), &mut sink)
        };
        feed(restore, |sink| self.walk_erased(inputs, &|code| visit(code).map(Erased::new), sink))
    }

    fn walk_erased(
        &self,
        inputs: &[Input],
        visit: &(dyn Fn(Code) -> Result<Erased, Problem> + Sync),
        mut sink: &mut dyn FnMut(Result<Erased, Problem>) -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let options = WalkOptions {
            threads: self.threads(),
            search_embedded: self.search_embedded,
            stop: self.stop.clone(),
        };
        let explain = |mut problem: Problem| {
            if problem.kind == ProblemKind::NoGpuCode
                && !inputs[problem.place.input].traces().is_empty()
            {
                problem.reason = IS_TRACE.into();
            }
            problem
        };

        let sources: Vec<_> = inputs.iter().map(|input| input.0.clone()).collect();
        let visit = |mut code: Code| {
            self.configure(&mut code, inputs);
            let (is_read, remark) = self.admit(&code);
            (remark.map(|fault| fault.at(&code.place)), is_read.then(|| visit(code)))
        };
        gfxlens_object::walk(&sources, options, visit, |result| match result {
            Ok((remark, visited)) => {
                remark.map(Err).into_iter().chain(visited).try_for_each(&mut sink)
            }
            Err(problem) => sink(Err(explain(problem))),
        })
    }
}

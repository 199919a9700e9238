//! From a configuration to the files that the command writes for it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::cache::Cache;
use crate::template::Template;
use crate::{Values, process};

/// The folder in which `{out}` lies, and its name there.
const RESULTS: &str = "results";
const OUT: &str = "out";

/// A command, and how to run it.
pub struct Compiler {
    template: Template,
    timeout: Option<Duration>,
    cache: Option<Cache>,
}

/// What the cache did for a configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// The result came from it.
    Served,
    /// The command ran. Its result was stored, unless no cache was asked for.
    Compiled,
    /// The command ran, and for this reason its result could not be stored.
    NotStored(String),
}

/// The files of one configuration. They go when it is dropped.
pub struct Output {
    folder: TempDir,
    /// What the cache did.
    pub reuse: Reuse,
}

impl Compiler {
    /// `names` are those that each configuration has. `cache` is a folder, made when it is first needed.
    ///
    /// # Errors
    /// If the command uses another name, or lacks `{out}`.
    pub fn new(
        command: &[OsString],
        names: &[&str],
        timeout: Option<Duration>,
        cache: Option<&Path>,
    ) -> Result<Self, String> {
        Ok(Self { template: Template::new(command, names)?, timeout, cache: cache.map(Cache::new) })
    }

    /// # Errors
    /// In words, why the command gave no result.
    pub fn compile(
        &self,
        values: &Values,
        is_stopped: &(dyn Fn() -> bool + Sync),
    ) -> Result<Output, String> {
        let mut output = Output::new().map_err(|error| {
            format!("cannot make a folder in {}: {error}", std::env::temp_dir().display())
        })?;
        let (private, results) = (output.folder.path(), output.folder.path().join(RESULTS));
        let entry =
            self.cache.as_ref().map(|it| it.entry(&self.template.fill(values, "\0".as_ref())));
        if entry.as_ref().is_some_and(|entry| entry.restore(&results)) {
            output.reuse = Reuse::Served;
            return output.named_for_reading();
        }

        let arguments = self.template.fill(values, results.join(OUT).as_os_str());
        let (program, arguments) = arguments.split_first().ok_or("the command is empty")?;
        let cannot_run = |error| format!("cannot run '{}': {error}", program.display());
        let (log, mut command) = (private.join("log"), Command::new(program));
        if self.template.writes_into_out() {
            fs::create_dir(results.join(OUT)).map_err(cannot_run)?;
        }
        let printed = File::create(&log).map_err(cannot_run)?;
        command.args(arguments).env("TMPDIR", private).stdin(Stdio::null());
        command.stdout(printed.try_clone().map_err(cannot_run)?).stderr(printed);
        let run = || process::run(command, self.timeout, is_stopped);
        let (end, inputs) = match &self.cache {
            Some(cache) => cache.observe(private, run),
            None => (run(), Err(String::new())),
        };
        if let Some(failure) = end.map_err(cannot_run)?.failure(&log) {
            return Err(output.without_private_paths(&failure));
        }
        if WalkDir::new(&results).into_iter().flatten().all(|each| each.file_type().is_dir()) {
            return Err("the command succeeded, but wrote nothing to {out}".into());
        }
        if let Some(Err(cause)) = entry.map(|entry| entry.store(inputs?, &results)) {
            output.reuse = Reuse::NotStored(cause);
        }
        output.named_for_reading()
    }

    /// Drops the entries that were used longest ago, if the cache is over its size.
    pub fn trim_cache(&self) {
        self.cache.iter().for_each(Cache::trim);
    }
}

impl Output {
    fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("gfxlens-sweep-").tempdir()?;
        fs::create_dir(folder.path().join(RESULTS))?;
        Ok(Self { folder, reuse: Reuse::Compiled })
    }

    /// Triton's JSON is looked for only beside a file that is named as Triton names its code.
    fn named_for_reading(self) -> Result<Self, String> {
        let out = self.folder.path().join(RESULTS).join(OUT);
        let renamed = out.with_extension("hsaco");
        if out.is_file() && out.with_extension("json").is_file() && !renamed.exists() {
            fs::rename(&out, renamed).map_err(|error| format!("cannot rename {{out}}: {error}"))?;
        }
        Ok(self)
    }

    /// `{out}` if that is a file, or else the folder with all that starts with it.
    pub fn path(&self) -> PathBuf {
        let results = self.folder.path().join(RESULTS);
        Some(results.join(OUT)).filter(|out| out.is_file()).unwrap_or(results)
    }

    /// So that no message differs from run to run.
    pub fn without_private_paths(&self, text: &str) -> String {
        let results = self.folder.path().join(RESULTS);
        let names =
            [(&*results.join(OUT), "{out}"), (&results, "{out}"), (self.folder.path(), "$TMPDIR")];
        names
            .iter()
            .fold(text.into(), |text, (path, name)| text.replace(&*path.to_string_lossy(), name))
    }
}

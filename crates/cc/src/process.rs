//! Runs programs, never through a shell, in a private folder that goes when the run ends.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::job::Job;
use crate::{FAILURE, Host, Stop};

/// A shell gives this plus the signal's number for a program that a signal has ended.
const SIGNALLED: i32 = 128;

/// How often a wait for a pipe looks for a signal.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// What a program that ran in silence wrote.
pub(crate) struct Captured {
    pub status: u8,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A signal that has asked us to stop, and the program to pass it on to.
#[derive(Default)]
struct Interruption {
    signal: AtomicI32,
    child: AtomicU32,
}

pub(crate) struct Session<'a> {
    pub host: Host<'a>,
    folder: Option<tempfile::TempDir>,
    files: usize,
    /// Those of standard input and of pipes, which several jobs may read.
    copies: HashMap<OsString, PathBuf>,
    /// Where the run began, if it has moved since.
    first_directory: Option<PathBuf>,
    interruption: Arc<Interruption>,
    #[cfg(unix)]
    signals: Option<signal_hook::iterator::Handle>,
}

pub(crate) fn failed(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Stop {
    move |error| Stop::Error(format!("{}: {error}", path.as_ref().display()))
}

#[cfg(unix)]
impl Interruption {
    fn watch(self: Arc<Self>) -> Option<signal_hook::iterator::Handle> {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM]).ok()?;
        let handle = signals.handle();
        std::thread::spawn(move || {
            for signal in &mut signals {
                self.signal.store(signal, Ordering::SeqCst);
                self.pass_on();
            }
        });
        Some(handle)
    }

    fn pass_on(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        let child = Pid::from_raw(self.child.load(Ordering::SeqCst).cast_signed());
        if let Some((child, signal)) =
            child.zip(Signal::from_named_raw(self.signal.load(Ordering::SeqCst)))
        {
            // It may have ended already.
            let _ = kill_process(child, signal);
        }
    }
}

fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return (SIGNALLED + signal) as u8;
    }
    status.code().map_or(FAILURE, |code| code.try_into().unwrap_or(FAILURE))
}

impl<'a> Session<'a> {
    pub fn new(host: Host<'a>) -> Self {
        let interruption = Arc::<Interruption>::default();
        Self {
            host,
            folder: None,
            files: 0,
            copies: HashMap::new(),
            first_directory: None,
            #[cfg(unix)]
            signals: interruption.clone().watch(),
            interruption,
        }
    }

    pub fn report(&mut self, line: &str) {
        (self.host.report)(line);
    }

    /// Reports an error of our own, and returns the status.
    pub fn explain(&mut self, stop: Stop) -> u8 {
        match stop {
            Stop::Status(status) => status,
            Stop::Error(cause) => {
                cause.lines().for_each(|line| self.report(&format!("gfxlens cc: error: {line}")));
                FAILURE
            }
        }
    }

    /// As clang's driver does for `-working-directory`. Returns its absolute path.
    pub fn enter(&mut self, directory: &Path) -> Result<PathBuf, Stop> {
        let here = std::env::current_dir().map_err(failed("."))?;
        std::env::set_current_dir(directory).map_err(failed(directory))?;
        Ok(self.first_directory.insert(here).join(directory))
    }

    pub fn folder(&mut self) -> Result<PathBuf, Stop> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => tempfile::Builder::new()
                .prefix("gfxlens-cc-")
                .tempdir()
                .map_err(failed(std::env::temp_dir()))?,
        };
        Ok(self.folder.insert(folder).path().into())
    }

    /// A new name in the private folder.
    pub fn temporary(&mut self, extension: &str) -> Result<PathBuf, Stop> {
        self.files += 1;
        Ok(self.folder()?.join(format!("gfxlens-{}.{extension}", self.files)))
    }

    pub fn write_temporary(&mut self, extension: &str, bytes: &[u8]) -> Result<PathBuf, Stop> {
        let path = self.temporary(extension)?;
        std::fs::write(&path, bytes).map_err(failed(&path))?;
        Ok(path)
    }

    /// Writes the output of a job.
    pub fn deliver(&mut self, output: &OsStr, bytes: &[u8]) -> Result<(), Stop> {
        let written = if output == "-" {
            self.host.out.write_all(bytes)
        } else {
            gfxlens_rewrite::save(Path::new(output), bytes)
        };
        written.map_err(failed(output))
    }

    /// The file that holds all of a pipe, or of standard input for `-`.
    pub fn copy_of(&mut self, input: &OsStr) -> Result<PathBuf, Stop> {
        if let Some(copy) = self.copies.get(input) {
            return Ok(copy.clone());
        }
        let bytes = self.read_pipe(input)?;
        let copy = self.write_temporary("input", &bytes)?;
        self.copies.insert(input.into(), copy.clone());
        Ok(copy)
    }

    /// On a thread, since its writer may never come, and a signal must still end the run.
    fn read_pipe(&self, input: &OsStr) -> Result<Vec<u8>, Stop> {
        let ((sender, receiver), path) = (mpsc::channel(), input.to_owned());
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(match path == "-" {
                true => io::stdin().read_to_end(&mut bytes).map(|_| bytes),
                false => std::fs::read(path),
            })
        });
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Err(mpsc::RecvTimeoutError::Timeout) => self.heed_signals()?,
                read => {
                    return read
                        .map_err(io::Error::other)
                        .and_then(|read| read)
                        .map_err(failed(input));
                }
            }
        }
    }

    pub fn has_drained_pipes(&self) -> bool {
        self.copies.keys().any(|input| input != "-")
    }

    /// The text of a job's input.
    pub fn read_input(&mut self, input: &OsStr) -> Result<Vec<u8>, Stop> {
        let is_copied = input == "-" || self.copies.contains_key(input);
        let path = if is_copied { self.copy_of(input)? } else { input.into() };
        std::fs::read(&path).map_err(failed(&path))
    }

    pub fn command(&mut self, job: &Job) -> Result<Command, Stop> {
        let mut command = Command::new(&job.program);
        command.args(&job.args).env("TMPDIR", self.folder()?);
        if let Some(path) = self.copies.get(OsStr::new("-")) {
            command.stdin(File::open(path).map_err(failed(path))?);
        }
        Ok(command)
    }

    /// For the user's own arguments, which count from where the run began.
    pub fn driver_command(&mut self, job: &Job) -> Result<Command, Stop> {
        let mut command = self.command(job)?;
        if let Some(directory) = &self.first_directory {
            command.current_dir(directory);
        }
        Ok(command)
    }

    /// Runs a job on the streams of this process.
    pub fn run(&mut self, job: &Job) -> Result<(), Stop> {
        let command = self.command(job)?;
        self.run_command(command)
    }

    pub fn run_command(&mut self, command: Command) -> Result<(), Stop> {
        match self.wait_for(command)?.status {
            0 => Ok(()),
            status => Err(Stop::Status(status)),
        }
    }

    pub fn capture(&mut self, job: &Job) -> Result<Captured, Stop> {
        let command = self.command(job)?;
        self.capture_command(command)
    }

    pub fn capture_command(&mut self, mut command: Command) -> Result<Captured, Stop> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        self.wait_for(command)
    }

    /// Passes on what a captured program said, and its status.
    pub fn relay(&mut self, captured: &Captured) -> Result<(), Stop> {
        String::from_utf8_lossy(&captured.stderr).lines().for_each(|line| self.report(line));
        if captured.status == 0 { Ok(()) } else { Err(Stop::Status(captured.status)) }
    }

    fn wait_for(&mut self, mut command: Command) -> Result<Captured, Stop> {
        self.heed_signals()?;
        let program = command.get_program().to_owned();
        let cannot_run =
            |error: io::Error| Stop::Error(format!("cannot run '{}': {error}", program.display()));
        let child = command.spawn().map_err(cannot_run)?;
        self.interruption.child.store(child.id(), Ordering::SeqCst);
        #[cfg(unix)]
        self.interruption.pass_on();
        let output = child.wait_with_output();
        self.interruption.child.store(0, Ordering::SeqCst);
        self.heed_signals()?;
        let output = output.map_err(cannot_run)?;
        Ok(Captured { status: code(output.status), stdout: output.stdout, stderr: output.stderr })
    }

    pub fn heed_signals(&self) -> Result<(), Stop> {
        match self.interruption.signal.load(Ordering::SeqCst) {
            0 => Ok(()),
            signal => Err(Stop::Status((SIGNALLED + signal) as u8)),
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // It may be gone by now.
        let _ = self.first_directory.as_ref().map(std::env::set_current_dir);
        #[cfg(unix)]
        self.signals.iter().for_each(signal_hook::iterator::Handle::close);
    }
}

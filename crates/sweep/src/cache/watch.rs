//! Finds each path that a command and its children use, from their system calls.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};

use libc::{c_long, seccomp_notif};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::inputs::{Access, Inputs, Recorder};
use super::seccomp::{Listener, NATIVE_ARCH, read_memory};

/// Linux follows no more scripts that name another as their interpreter.
const MAX_INTERPRETERS: usize = 4;

/// With so many known processes, those that have ended are forgotten.
const MAX_PROCESSES: usize = 16;

/// The C library asks these for the names of users.
const NAME_SERVICES: [&str; 4] = ["/var/run/nscd", "/run/nscd", "/run/systemd", "/var/lib/sss"];

/// The numbers of the arguments that hold the folder which a path counts from, and the path.
type Place = (Option<usize>, usize);

const FIRST: Place = (None, 0);
const FIRST_AT: Place = (Some(0), 1);

#[derive(Clone, Copy)]
enum Call {
    Uses(Place, Access),
    /// Its flags follow the path.
    Open(Place),
    Execute(Place),
    /// It gives the file at the first place a name at the second.
    Names(Place, Place, Access),
    Connect,
    /// After it, what the command reads cannot be seen.
    Hides,
}

const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(FIRST_AT)),
    (libc::SYS_openat2, Call::Uses(FIRST_AT, Access::Read)),
    (libc::SYS_newfstatat, Call::Uses(FIRST_AT, Access::Probe)),
    (libc::SYS_statx, Call::Uses(FIRST_AT, Access::Probe)),
    (libc::SYS_faccessat, Call::Uses(FIRST_AT, Access::Probe)),
    (libc::SYS_faccessat2, Call::Uses(FIRST_AT, Access::Probe)),
    (libc::SYS_readlinkat, Call::Uses(FIRST_AT, Access::Probe)),
    (libc::SYS_chdir, Call::Uses(FIRST, Access::Probe)),
    (libc::SYS_mkdirat, Call::Uses(FIRST_AT, Access::Create)),
    (libc::SYS_execve, Call::Execute(FIRST)),
    (libc::SYS_execveat, Call::Execute(FIRST_AT)),
    (libc::SYS_renameat2, Call::Names(FIRST_AT, (Some(2), 3), Access::Create)),
    (libc::SYS_linkat, Call::Names(FIRST_AT, (Some(2), 3), Access::Create)),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_io_uring_setup, Call::Hides),
    (libc::SYS_chroot, Call::Hides),
    (libc::SYS_pivot_root, Call::Hides),
    (libc::SYS_mount, Call::Hides),
    (libc::SYS_move_mount, Call::Hides),
    (libc::SYS_setns, Call::Hides),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open(FIRST)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, Call::Uses(FIRST, Access::Probe)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, Call::Uses(FIRST, Access::Probe)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, Call::Uses(FIRST, Access::Probe)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_readlink, Call::Uses(FIRST, Access::Probe)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Call::Uses(FIRST, Access::Create)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Call::Names(FIRST, (None, 1), Access::Create)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Call::Names(FIRST, (None, 1), Access::Replace)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, Call::Names(FIRST_AT, (Some(2), 3), Access::Replace)),
];

/// Runs `work` in any case. Where it can be watched, no process that it has started outlives it.
pub(super) fn observe<T: Send>(
    private: &Path,
    work: impl FnOnce() -> T + Send,
) -> (T, Result<Inputs, String>) {
    // Some kernels take the filter and then cannot let a call go on, which would fail the command.
    static TRIAL: OnceLock<Result<(), String>> = OnceLock::new();
    let trial =
        TRIAL.get_or_init(|| watch(private, || drop(Path::new("/").metadata())).1.map(drop));
    match trial {
        Ok(()) => watch(private, work),
        Err(cause) => (work(), Err(cause.clone())),
    }
}

fn watch<T: Send>(private: &Path, work: impl FnOnce() -> T + Send) -> (T, Result<Inputs, String>) {
    let unwatched =
        |error| format!("this system does not tell which files a command reads ({error})");
    let (ended, is_running) = match io::pipe() {
        Ok(ends) => ends,
        Err(error) => return (work(), Err(unwatched(error))),
    };
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        // A filter stays with its thread for good.
        let worker = scope.spawn(move || {
            let _is_running = is_running;
            let _ =
                sender.send(Listener::install(&Vec::from_iter(CALLS.iter().map(|call| call.0))));
            work()
        });
        let mut watcher = Watcher { recorder: Recorder::new(private), processes: HashMap::new() };
        let listener = receiver.recv().map_err(io::Error::other).and_then(|listener| listener);
        let served = listener.and_then(|listener| watcher.serve(&listener, &ended));
        // Such as a server that has left the process group. Without a listener it could open no file.
        for process in watcher.processes.values().flatten() {
            let _ = pidfd_send_signal(process, Signal::KILL);
        }
        let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        (result, served.map_err(unwatched).and_then(|()| watcher.recorder.finish()))
    })
}

struct Watcher {
    recorder: Recorder,
    /// All that have made a call. `None` for a thread that is not the first of its process.
    processes: HashMap<u32, Option<OwnedFd>>,
}

impl Watcher {
    fn serve(&mut self, listener: &Listener, ended: &impl AsFd) -> io::Result<()> {
        loop {
            let mut ready =
                [PollFd::new(listener, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
            if !ready[1].revents().is_empty() || !ready[0].revents().contains(PollFlags::IN) {
                return Ok(());
            }
            listener.pass(|call| {
                self.remember(call.pid);
                if let Err(error) = self.look(call) {
                    self.recorder
                        .doubt(format!("a path that the command uses cannot be read ({error})"));
                }
            })?;
        }
    }

    fn remember(&mut self, pid: u32) {
        if self.processes.contains_key(&pid) {
            return;
        }
        if self.processes.len() >= MAX_PROCESSES {
            let is_alive = |process: &OwnedFd| {
                poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&Timespec::default()))
                    == Ok(0)
            };
            self.processes.retain(|_, process| process.as_ref().is_some_and(is_alive));
        }
        let process =
            Pid::from_raw(pid.cast_signed()).map(|pid| pidfd_open(pid, PidfdFlags::empty()));
        self.processes.insert(pid, process.and_then(Result::ok));
    }

    fn look(&mut self, call: &seccomp_notif) -> io::Result<()> {
        let known = CALLS.iter().find(|each| each.0 == c_long::from(call.data.nr));
        match known.filter(|_| call.data.arch == NATIVE_ARCH).map_or(Call::Hides, |each| each.1) {
            Call::Uses(place, access) => self.note(call, place, access),
            Call::Open(place) => {
                let flags = call.data.args[place.1 + 1] as i32;
                let has = |wanted| flags & wanted == wanted;
                let access = match flags {
                    _ if has(libc::O_PATH) || has(libc::O_TMPFILE) => Access::Probe,
                    _ if has(libc::O_CREAT | libc::O_EXCL) => Access::Create,
                    _ if has(libc::O_TRUNC) => Access::Replace,
                    _ if has(libc::O_WRONLY) => return Ok(()),
                    _ => Access::Read,
                };
                self.note(call, place, access)
            }
            Call::Execute(place) => {
                // The kernel opens a script's interpreter with no further call.
                let programs =
                    std::iter::successors(path_of(call, place)?, |it| interpreter(call.pid, it));
                programs
                    .take(1 + MAX_INTERPRETERS)
                    .for_each(|it| self.recorder.note(&it, Access::Read));
                Ok(())
            }
            Call::Names(old, new, access) => {
                self.note(call, old, Access::Read)?;
                self.note(call, new, access)
            }
            Call::Connect => self.connect(call),
            Call::Hides => {
                self.recorder.doubt("the command uses a container, io_uring or a 32-bit program");
                Ok(())
            }
        }
    }

    fn note(&mut self, call: &seccomp_notif, place: Place, access: Access) -> io::Result<()> {
        path_of(call, place)?.into_iter().for_each(|path| self.recorder.note(&path, access));
        Ok(())
    }

    /// A server, such as Docker's or sccache's, reads files in the command's stead.
    fn connect(&mut self, call: &seccomp_notif) -> io::Result<()> {
        let mut buffer = [0; size_of::<libc::sockaddr_un>()];
        let length = buffer.len().min(call.data.args[2] as usize);
        let address = read_memory(call.pid, call.data.args[1], &mut buffer[..length])?;
        let socket = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()).map(until_nul);
        if !socket.is_some_and(|socket| NAME_SERVICES.iter().any(|it| socket.starts_with(it))) {
            self.recorder.doubt("the command talks to a server, whose reading cannot be seen");
        }
        Ok(())
    }
}

fn until_nul(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).as_ref()
}

/// `None` if the call is about a file that is open already.
fn path_of(call: &seccomp_notif, (folder, path): Place) -> io::Result<Option<PathBuf>> {
    const USUAL_BYTES: usize = 256;
    let (mut buffer, address) = ([0; libc::PATH_MAX as usize], call.data.args[path]);
    if address == 0 {
        return Ok(None);
    }
    let mut bytes = read_memory(call.pid, address, &mut buffer[..USUAL_BYTES])?;
    if !bytes.contains(&0) {
        bytes = read_memory(call.pid, address, &mut buffer)?;
    }
    let path = Some(until_nul(bytes)).filter(|path| !path.as_os_str().is_empty());
    let folder = folder.map_or(libc::AT_FDCWD, |at| call.data.args[at] as i32);
    path.map(|path| absolute(call.pid, folder, path)).transpose()
}

fn absolute(pid: u32, folder: i32, path: &Path) -> io::Result<PathBuf> {
    let folder = match folder {
        _ if path.is_absolute() => PathBuf::new(),
        libc::AT_FDCWD => std::fs::read_link(format!("/proc/{pid}/cwd"))?,
        _ => std::fs::read_link(format!("/proc/{pid}/fd/{folder}"))?,
    };
    // Paths that compare as equal must mean the same, so a last slash goes.
    Ok(folder.join(path).components().collect())
}

fn interpreter(pid: u32, program: &Path) -> Option<PathBuf> {
    let mut start = [0; 256];
    let length = program.is_file().then(|| File::open(program).ok())??.read(&mut start).ok()?;
    let line = start[..length].strip_prefix(b"#!")?.trim_ascii_start();
    absolute(pid, libc::AT_FDCWD, until_nul(line.split(u8::is_ascii_whitespace).next()?)).ok()
}

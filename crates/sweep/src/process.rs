//! Runs one program, never through a shell, and ends whatever it has started.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// How often a wait looks at the clock, and at whether to stop.
const INTERVAL: Duration = Duration::from_millis(20);

/// So much is read from each end of what a program has printed.
const LOG_BYTES: u64 = 64 << 10;
const MAX_MESSAGE_CHARACTERS: usize = 400;

pub(crate) enum End {
    Exited(ExitStatus),
    TimedOut(Duration),
    Stopped,
}

pub(crate) fn run(
    mut command: Command,
    timeout: Option<Duration>,
    is_stopped: &(dyn Fn() -> bool + Sync),
) -> io::Result<End> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let (mut child, start) = (command.spawn()?, Instant::now());
    let cut_short = wait(&mut child, || match timeout {
        _ if is_stopped() => Some(End::Stopped),
        Some(timeout) if start.elapsed() >= timeout => Some(End::TimedOut(timeout)),
        _ => None,
    });
    let status = child.wait()?;
    Ok(cut_short.unwrap_or(End::Exited(status)))
}

/// Until the child ends or `cut_short` gives a reason. Its whole process group is then killed.
#[cfg(unix)]
fn wait(child: &mut Child, cut_short: impl Fn() -> Option<End>) -> Option<End> {
    use std::sync::mpsc::{self, RecvTimeoutError};

    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

    let (pid, (sender, receiver)) = (Pid::from_child(child), mpsc::channel());
    std::thread::scope(|scope| {
        // The child is not reaped yet, so that no other process can get its number.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        scope.spawn(move || {
            sender.send(rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options)).is_ok())
        });
        let mut end = None;
        while end.is_none() && receiver.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            end = cut_short();
        }
        // Either may be gone already.
        let _ = (kill_process_group(pid, Signal::KILL), child.kill());
        end
    })
}

#[cfg(not(unix))]
fn wait(child: &mut Child, cut_short: impl Fn() -> Option<End>) -> Option<End> {
    while matches!(child.try_wait(), Ok(None)) {
        if let Some(end) = cut_short() {
            let _ = child.kill();
            return Some(end);
        }
        std::thread::sleep(INTERVAL);
    }
    None
}

impl End {
    /// Why there is no result, with the line of `log` that tells most. `None` after a success.
    pub fn failure(&self, log: &Path) -> Option<String> {
        let status = match self {
            Self::Exited(status) if status.success() => return None,
            Self::Exited(status) => status,
            Self::TimedOut(after) => {
                return Some(format!("timed out after {} s", after.as_secs_f64()));
            }
            Self::Stopped => return Some("stopped".into()),
        };
        let how = match status.code() {
            Some(code) => format!("exit code {code}"),
            None => format!("crashed with {}", status.to_string().replacen(": ", " ", 1)),
        };
        let printed = ends_of(log).unwrap_or_default();
        log::debug!("{how}; it printed: {printed}");
        Some(match telling_line(&printed) {
            Some(line) => {
                format!("{how}: {}", String::from_iter(line.chars().take(MAX_MESSAGE_CHARACTERS)))
            }
            None => how,
        })
    }
}

fn ends_of(log: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    (&file).take(LOG_BYTES).read_to_end(&mut bytes)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_BYTES).max(LOG_BYTES)))?;
    file.take(LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// A compiler's first error is the cause of the others. Python prints the cause last.
fn telling_line(printed: &str) -> Option<&str> {
    let mut lines =
        printed.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
    let is_python = printed.contains("Traceback (most recent call last)");
    let first_error = lines.clone().find(|line| line.to_ascii_lowercase().contains("error:"));
    first_error.filter(|_| !is_python).or_else(|| lines.next_back())
}

#[cfg(test)]
mod tests {
    use super::telling_line;

    #[test]
    fn the_cause_is_picked_from_what_was_printed() {
        let clang = "a.c:1: warning: w\na.c:2: error: one\n  ^\na.c:3: error: two\n2 errors\n";
        assert_eq!(telling_line(clang), Some("a.c:2: error: one"));
        let python = "Traceback (most recent call last):\n  except OSError:\nValueError: v\n\n";
        assert_eq!(telling_line(python), Some("ValueError: v"));
        assert_eq!(telling_line("\n  ^\n"), None);
    }
}

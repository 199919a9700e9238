//! Lets Ctrl-C end a call. Only the main thread can run Python's signal handlers, and the work may
//! be blocked on a pipe, so it gets a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;

/// Taking the GIL from a busy thread costs 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// For stopped work to remove its temporary files. What takes longer ends in the background.
const GRACE: Duration = Duration::from_millis(400);

/// That of a main thread on Linux, where the command does the same work.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` without the GIL. If a signal handler raises, sets `stop` and raises that.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    stop: Option<Arc<AtomicBool>>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = mpsc::channel();
    let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
    let worker = builder.spawn(move || drop(sender.send(work())))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Disconnected) => {
                    let panic = worker.join().err();
                    std::panic::resume_unwind(panic.unwrap_or_else(|| Box::new("no result")))
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // A daemon thread cannot attach once the interpreter shuts down.
            if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                stop.inspect(|stop| stop.store(true, Ordering::Relaxed));
                let _ = receiver.recv_timeout(GRACE);
                return Err(raised);
            }
        }
    })
}

//! Holds Ctrl-C and its kin back until the compilers are ended and their files removed.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A signal sets the flag that `work` gets, and has its usual effect once `work` has returned.
#[cfg(unix)]
pub(super) fn deferred<T>(work: impl FnOnce(Arc<AtomicBool>) -> T) -> T {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{LazyLock, Once};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::{flag, low_level};

    // A handler cannot be taken away again, so between sweeps it does what the system would.
    static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        let hangup = Some(SIGHUP).filter(|_| !is_under_nohup());
        for signal in [SIGINT, SIGQUIT, SIGTERM].into_iter().chain(hangup) {
            // These fail only for a signal that cannot be handled.
            let _ = flag::register_conditional_default(signal, IS_IDLE.clone());
            let _ = flag::register_usize(signal, CAUGHT.clone(), signal as usize);
            let _ = flag::register(signal, STOP.clone());
        }
    });
    IS_IDLE.store(false, Ordering::SeqCst);
    let result = work(STOP.clone());
    IS_IDLE.store(true, Ordering::SeqCst);
    if let signal @ 1.. = CAUGHT.load(Ordering::SeqCst) {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
    result
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe call asks how a signal is handled")]
fn is_under_nohup() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// The console sends Ctrl-C to the compilers too.
#[cfg(not(unix))]
pub(super) fn deferred<T>(work: impl FnOnce(Arc<AtomicBool>) -> T) -> T {
    work(Arc::default())
}

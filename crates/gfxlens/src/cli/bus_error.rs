//! Says why the process ends when a mapped input is cut short under it, as `cp` over a library does.
#![expect(unsafe_code, reason = "only a handler of SIGBUS learns of that, and of the address")]

use std::ffi::{c_int, c_void};
use std::sync::Once;

use super::console::Status;
use super::text::printable;

pub(super) fn explain() {
    let handler: extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) = on_bus_error;
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature of `SA_SIGINFO`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    static REPORT: Once = Once::new();
    // SAFETY: the system passes valid information to a handler with `SA_SIGINFO`.
    let address = unsafe { (*info).si_addr() }.addr();
    // A thread that was reading an input is not inside the allocator, so this may allocate.
    if let Some(file) = gfxlens_object::file_mapped_at(address) {
        // Other threads that fault wait here for the end.
        REPORT.call_once(|| {
            let cause = "it was changed or became unreadable while it was being read";
            let line = format!("error: {}: {cause}; the output is incomplete\n", printable(&file));
            // SAFETY: the buffer is valid for its length, and both calls are safe in a handler.
            unsafe {
                libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len());
                libc::_exit(Status::CannotTell as c_int);
            }
        });
    }
    // SAFETY: both calls are safe in a handler. Any other bus error ends the process as usual.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

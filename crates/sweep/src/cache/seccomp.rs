//! Linux's way to be told of another thread's system calls: `seccomp_unotify(2)`, since Linux 5.5.
//!
//! It only watches, and is no sandbox: each call goes on unchanged.
#![expect(unsafe_code, reason = "the crates for this need the C library libseccomp")]

use std::io;
use std::mem::{offset_of, zeroed};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

/// `AUDIT_ARCH_X86_64` and `AUDIT_ARCH_AARCH64` of linux/audit.h.
pub(super) const NATIVE_ARCH: u32 =
    if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP` of linux/seccomp.h: hand the CPU straight to the other side.
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub(super) struct Listener(OwnedFd);

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Listener {
    /// From now on, these calls of this thread and of all that it starts wait for the listener, as does
    /// each call of a program for another architecture.
    pub fn install(calls: &[c_long]) -> io::Result<Self> {
        let step = |code: u32, k: u32, jt: usize, jf: usize| sock_filter {
            code: code as u16,
            jt: jt as u8,
            jf: jf as u8,
            k,
        };
        let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
        let if_equal =
            |value, then, otherwise| step(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise);
        let mut steps = vec![
            load(offset_of!(libc::seccomp_data, arch)),
            if_equal(NATIVE_ARCH, 0, calls.len() + 2),
            load(offset_of!(libc::seccomp_data, nr)),
        ];
        steps.extend(
            calls.iter().enumerate().map(|(at, &call)| if_equal(call as u32, calls.len() - at, 0)),
        );
        let actions = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF];
        steps.extend(actions.map(|action| step(BPF_RET | BPF_K, action, 0, 0)));
        let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };

        rustix::thread::set_no_new_privs(true)?;
        let install = |flags: libc::c_ulong| {
            // Without the second flag, older kernels turn off speculation, which slows the compiler.
            let flags = flags
                | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
                | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
            // SAFETY: `program` and its steps outlive the call, which copies them.
            checked(unsafe {
                libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    flags,
                    &raw const program,
                )
            })
        };
        // Since Linux 5.19, a signal need not interrupt a call that is being looked at.
        let descriptor =
            install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        let listener = Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) });
        // SAFETY: the request takes a number. Before Linux 6.6 it fails, which only costs time.
        unsafe {
            libc::ioctl(listener.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP)
        };
        Ok(listener)
    }

    /// Shows the next call to `look`, and then lets it go on.
    pub fn pass(&self, look: impl FnOnce(&libc::seccomp_notif)) -> io::Result<()> {
        let descriptor = self.0.as_raw_fd();
        // SAFETY: it holds only integers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { zeroed() };
        // SAFETY: `call` has the type that this request writes.
        let received =
            unsafe { libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) };
        let passed = checked(received.into()).and_then(|_| {
            look(&call);
            let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
            let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
            // SAFETY: `answer` has the type that this request reads.
            let send = || unsafe {
                libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer)
            };
            loop {
                match checked(send().into()) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    sent => return sent,
                }
            }
        });
        match passed {
            // The caller has gone meanwhile, or a signal came first.
            Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {
                Ok(())
            }
            other => other.map(drop),
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Fills as much of `buffer` as can be read at `address` in another process.
pub(super) fn read_memory(pid: u32, address: u64, buffer: &mut [u8]) -> io::Result<&[u8]> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: `local` describes `buffer`, and the kernel checks the other address.
    let read = unsafe { libc::process_vm_readv(pid.cast_signed(), &local, 1, &remote, 1, 0) };
    Ok(&buffer[..checked(read as c_long)? as usize])
}

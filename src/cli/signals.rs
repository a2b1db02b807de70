//! Leaving no litter when a signal ends the tool.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

/// The temporary file to remove, or null.
static LITTER: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

/// Makes passing `ulimit -f` an ordinary write error, and has large buffers go back to the system.
pub fn prepare() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // Left to itself, glibc raises these limits as it goes, and the heap fragments past `--memory`.
    #[cfg(target_env = "gnu")]
    // SAFETY: both only set parameters of the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

extern "C" fn clean_up(signal: c_int) {
    let path = LITTER.swap(ptr::null_mut(), SeqCst);
    // SAFETY: these three calls are async-signal-safe, and a path is never freed.
    unsafe {
        if !path.is_null() {
            libc::unlink(path);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Has `path` removed if a signal ends the process.
pub fn remove_on_signal(path: &Path) {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return };
    LITTER.store(path.into_raw(), SeqCst);
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGXCPU] {
        // SAFETY: the handler is async-signal-safe. A signal that is ignored, as under nohup, or
        // that the tool handles itself, is left as it is.
        unsafe {
            let mut old: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut old) == 0
                && old.sa_sigaction == libc::SIG_DFL
            {
                libc::signal(signal, clean_up as *const () as libc::sighandler_t);
            }
        }
    }
}

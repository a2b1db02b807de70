//! Turning signals into inputs of the main loop.

use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::{mem, ptr, thread};

use libc::c_int;

use super::{Input, Post};

/// Those that ask a process to end.
pub const ENDING: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

static PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn note(number: c_int, about: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel gives a valid `about`, `write` is async-signal-safe, and errno is put back.
    unsafe {
        let errno = *libc::__errno_location();
        let message = [number as u8, ((*about).si_code == libc::SI_KERNEL).into()];
        libc::write(PIPE.load(Relaxed), message.as_ptr().cast(), message.len());
        *libc::__errno_location() = errno;
    }
}

/// Has a signal posted. One that is ignored, as under nohup, stays so for the command to inherit.
pub fn catch(number: c_int) {
    // SAFETY: a sigaction is plain data, and the handler is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(number, ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_IGN || number == libc::SIGCHLD {
            action.sa_sigaction = note as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_NOCLDSTOP;
            libc::sigaction(number, &action, ptr::null_mut());
        }
    }
}

pub fn listen(post: Post) -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    let writer = writer.into_raw_fd();
    // SAFETY: the call takes only numbers.
    unsafe { libc::fcntl(writer, libc::F_SETFL, libc::O_NONBLOCK) };
    PIPE.store(writer, Relaxed);
    thread::Builder::new().spawn(move || {
        let mut message = [0; 2];
        while reader.read_exact(&mut message).is_ok() {
            let number = message[0].into();
            let is_typed = message[1] == 1 && number != libc::SIGHUP;
            let _the_run_is_over = post.send(Input::Signal { number, is_typed });
        }
    })?;
    ENDING
        .into_iter()
        .chain([libc::SIGUSR1, libc::SIGUSR2, libc::SIGCHLD, libc::SIGCONT])
        .for_each(catch);
    Ok(())
}

//! Having something done after the meter dies, even of SIGKILL.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::ptr;

use super::source::process::Process;
use super::system::checked;

/// A shell that waits for its input to end, which only the meter's end brings about. It has another
/// name and another process group than the meter, so what kills the meter passes it by.
pub struct Will(Child);

impl Will {
    /// `script` runs with the last words given to [`Will::set`] in `$words`, unless there are none.
    pub fn new(script: &str) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        let wait = "words=; while read -r line; do words=$line; done";
        shell.arg("-c").arg(format!("{wait}; [ -z \"$words\" ] || {{ {script}; }}"));
        let needs_tie = is_under_job_control();
        // SAFETY: `stand_apart` makes only async-signal-safe calls.
        unsafe { shell.pre_exec(move || stand_apart(needs_tie)) };
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().map(Self)
    }

    pub fn set(&mut self, words: &str) -> io::Result<()> {
        let input = self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{words}\n").as_bytes())
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }
}

/// Whether an ancestor in the same session keeps the meter's process group from being an orphan.
/// One that already is must get no tie, since the tie's end would orphan it anew.
fn is_under_job_control() -> bool {
    // SAFETY: the calls take only numbers.
    let place = |pid| unsafe { (libc::getpgid(pid), libc::getsid(pid)) };
    let parent = |pid: &i32| Some(Process::open(*pid)?.stat.parent).filter(|parent| *parent > 0);
    let (group, session) = place(0);
    let mut ancestors = std::iter::successors(Some(std::process::id() as i32), parent).map(place);
    ancestors.find(|other| other.0 != group).is_some_and(|other| other.1 == session)
}

/// Moves the shell to a group of its own, and leaves a child of it in the meter's group for as long
/// as the shell lives. Without that tie, the meter's death would orphan a group that has stopped
/// members, which the kernel answers with a SIGHUP that ends the program.
fn stand_apart(needs_tie: bool) -> io::Result<()> {
    // SAFETY: this runs between fork and exec, in one thread, with valid arguments.
    unsafe {
        for signal in
            [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGTSTP, libc::SIGTTOU]
        {
            libc::signal(signal, libc::SIG_IGN);
        }
        let mut tie = [0; 2];
        checked(libc::pipe(tie.as_mut_ptr()))?;
        if needs_tie && checked(libc::fork())? == 0 {
            libc::dup2(tie[0], 0);
            libc::close(tie[1]);
            let words = [c"sh".as_ptr(), c"-c".as_ptr(), c"read -r line".as_ptr(), ptr::null()];
            libc::execv(c"/bin/sh".as_ptr(), words.as_ptr());
            libc::_exit(1);
        }
        checked(libc::setpgid(0, 0)).map(drop)
    }
}

//! Having something done after the meter dies, even of SIGKILL.
//!
//! The watchdog is a shell that waits for its input to end, which only the meter's end brings about.
//! It has another name and another process group than the meter, so what kills the meter passes it by.
//!
//! Under job control it keeps a child, the tie, in the meter's group. Without that, the meter's death
//! would orphan a group that has stopped members, which the kernel answers with a SIGHUP that ends the
//! program. A shell cannot leave its group, so there the watchdog starts as a second `trace-meter`.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::{env, fs};

use super::source::process::Process;

/// The first argument of a `trace-meter` that is to become a watchdog. The second is its script.
const ROLE: &str = "--as-watchdog";
/// What a terminal or a batch system sends to a whole job.
const IGNORED: [libc::c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGTSTP, libc::SIGTTOU];

pub struct Watchdog(Child);

impl Watchdog {
    /// `script` runs with the last words given to [`Watchdog::set`] in `$words`, unless there are none.
    pub fn new(script: &str) -> io::Result<Self> {
        let wait = "words=; while read -r line; do words=$line; done";
        let script = format!("{wait}; [ -z \"$words\" ] || {{ {script}; }}");
        if !is_under_job_control() {
            return start(shell(&script).process_group(0).stdout(Stdio::null())).map(Self);
        }
        let mut child = start(own_program()?.args([ROLE, &script]).stdout(Stdio::piped()))?;
        // Its output ends when the tie is in place, or after the reason why that failed.
        let failure = io::read_to_string(child.stdout.take().expect("it is piped"))?;
        if !failure.is_empty() {
            child.wait()?;
            return Err(io::Error::other(failure));
        }
        Ok(Self(child))
    }

    pub fn set(&mut self, words: &str) -> io::Result<()> {
        let input = self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{words}\n").as_bytes())
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }
}

/// Does not return if this process was started to be a watchdog.
pub fn take_over_if_asked() {
    if let [_, role, script] = &env::args_os().collect::<Vec<_>>()[..]
        && role == ROLE
    {
        let Err(error) = become_tied_shell(script);
        let _the_meter_is_gone = write!(io::stdout(), "{error}");
        process::exit(1);
    }
}

fn become_tied_shell(script: &OsStr) -> io::Result<Infallible> {
    let (reader, writer) = io::pipe()?;
    // The tie ends with the watchdog, whose output it reads.
    shell("while read -r line; do :; done").stdin(reader).stdout(Stdio::null()).spawn()?;
    rustix::process::setpgid(None, None)?;
    Err(shell(script).stdout(writer).exec())
}

fn shell(script: impl AsRef<OsStr>) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(script);
    shell
}

/// The running program, even if its file has been replaced since.
fn own_program() -> io::Result<Command> {
    // After `ld.so OPTIONS trace-meter` that is the loader, which needs those words again.
    let line = fs::read("/proc/self/cmdline")?;
    let words = line.split(|&byte| byte == 0).map(OsStr::from_bytes);
    let loader_words = (words.clone().count() - 1).saturating_sub(env::args_os().len());
    let mut command = Command::new("/proc/self/exe");
    command.args(words.skip(1).take(loader_words));
    Ok(command)
}

fn start(command: &mut Command) -> io::Result<Child> {
    // SAFETY: ignoring a signal is async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            for signal in IGNORED {
                libc::signal(signal, libc::SIG_IGN);
            }
            Ok(())
        });
    }
    command.stdin(Stdio::piped()).spawn()
}

/// Whether an ancestor in the same session keeps the meter's process group from being an orphan.
/// One that already is must get no tie, since the tie's end would orphan it anew.
fn is_under_job_control() -> bool {
    // A group or a session from outside a container has the number 0, which rustix cannot return.
    // SAFETY: the calls take only numbers.
    let place = |pid| unsafe { (libc::getpgid(pid), libc::getsid(pid)) };
    let parent = |pid: &i32| Some(Process::open(*pid)?.stat.parent).filter(|parent| *parent > 0);
    let (group, session) = place(0);
    let mut ancestors = std::iter::successors(Some(process::id() as i32), parent).map(place);
    ancestors.find(|other| other.0 != group).is_some_and(|other| other.1 == session)
}

//! Small calls on the operating system.

use std::ffi::c_int;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};

use super::marks::ring;

/// The result of a call that returns -1 and sets `errno`.
pub fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Sends a signal to one process.
pub fn signal(pid: i32, signal: Signal) -> io::Result<()> {
    let pid = Pid::from_raw(pid.max(0)).expect("other numbers stand for groups of processes");
    Ok(kill_process(pid, signal)?)
}

/// Lets this process open as many files as its hard limit allows, and returns the limits it had.
pub fn allow_many_files() -> Rlimit {
    let old = getrlimit(Resource::Nofile);
    let _the_old_limit_stays = setrlimit(Resource::Nofile, Rlimit { current: old.maximum, ..old });
    old
}

/// Seconds since the meter started, on a clock that never steps.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    zero: u64,
    /// Time 0, in nanoseconds since 1970.
    pub origin_ns: i64,
}

impl Clock {
    pub fn start() -> Self {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { zero: ring::now(), origin_ns: since_1970.as_nanos() as i64 }
    }

    pub fn now(self) -> f64 {
        self.at(ring::now())
    }

    /// The time of a reading of `CLOCK_MONOTONIC`.
    pub fn at(self, nanoseconds: u64) -> f64 {
        nanoseconds.saturating_sub(self.zero) as f64 / 1e9
    }
}

//! How far the work has come, for a progress bar to poll.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Bytes done and bytes expected in the current pass.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    is_waiting: AtomicBool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// For another program.
    Waiting,
    /// With work that is not measured in bytes.
    Busy,
    /// So many bytes of a stream whose length is not known.
    Counted(u64),
    Measured {
        done: u64,
        total: u64,
    },
}

impl Progress {
    /// Announces work. After a finished pass the count starts afresh.
    pub fn expect(&self, bytes: u64) {
        if self.done.load(Relaxed) >= self.total.load(Relaxed) {
            self.done.store(0, Relaxed);
            self.total.store(0, Relaxed);
        }
        self.total.fetch_add(bytes, Relaxed);
    }

    pub fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    /// Ends the pass, and calls `wait`, during which another program is the one at work.
    pub fn wait_for<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.done.store(0, Relaxed);
        self.total.store(0, Relaxed);
        self.is_waiting.store(true, Relaxed);
        let result = wait();
        self.is_waiting.store(false, Relaxed);
        result
    }

    /// [`io::copy`], which counts the bytes as done. Between files and pipes the kernel copies.
    pub fn copy(&self, from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
        loop {
            match io::copy(&mut from.take(4 << 20), to)? {
                0 => return Ok(()),
                bytes => self.advance(bytes),
            }
        }
    }

    pub fn has_begun(&self) -> bool {
        self.total.load(Relaxed) > 0
    }

    pub fn stage(&self) -> Stage {
        match (self.done.load(Relaxed), self.total.load(Relaxed)) {
            _ if self.is_waiting.load(Relaxed) => Stage::Waiting,
            (done @ 1.., 0) => Stage::Counted(done),
            (done, total) if done < total => Stage::Measured { done, total },
            _ => Stage::Busy,
        }
    }
}

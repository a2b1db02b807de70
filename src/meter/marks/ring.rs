//! The memory through which programs hand marks to the meter. The meter and the marks library
//! both compile this file, so a change to the layout needs a new [`NAME`].

use std::sync::atomic::AtomicU64;

/// The environment variable that holds `PATH KEY`: where the ring is, and how to know it.
pub const VARIABLE: &str = "TRACE_METER_MARKS";
/// The ring is a memfd with this name, followed by the key.
pub const NAME: &str = "trace-meter-marks-1-";
pub const SLOTS: usize = 1 << 14;
/// The bytes for a colour, padded with NULs. The label has the rest of the text.
pub const COLOR_BYTES: usize = 24;
pub const TEXT_WORDS: usize = 14;

/// Writers never wait: a new mark overwrites the oldest, and the reader counts what it missed.
#[repr(C)]
pub struct Ring {
    /// How many marks have been begun.
    pub begun: AtomicU64,
    pub slots: [Slot; SLOTS],
}

#[repr(C, align(128))]
pub struct Slot {
    /// One more than the mark's number, or 0 while it is being written.
    pub whole: AtomicU64,
    pub nanoseconds: AtomicU64,
    /// A stop has no label.
    pub text: [AtomicU64; TEXT_WORDS],
}

/// `CLOCK_MONOTONIC` in nanoseconds.
pub fn now() -> u64 {
    // SAFETY: a timespec is plain numbers, which the call fills.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Maps the ring that `file` holds, for the rest of the process's life.
pub fn map(file: &std::fs::File) -> Option<&'static Ring> {
    use std::os::fd::AsRawFd;
    let size = size_of::<Ring>();
    file.metadata().ok().filter(|about| about.len() == size as u64)?;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the file is sealed at this size, any bytes are valid atomics, and it stays mapped.
    unsafe {
        let at =
            libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
        (at != libc::MAP_FAILED).then(|| &*at.cast())
    }
}

//! The memory through which programs hand marks to the meter. The meter and the marks library
//! both compile this file, so a change to the layout needs a new [`NAME`].

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::{io, ptr};

use rustix::mm::{MapFlags, ProtFlags, mmap};
use rustix::time::{ClockId, clock_gettime};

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
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Touching a page that was cut off a mapped file raises SIGBUS.
#[cfg(target_os = "linux")]
fn cannot_shrink(file: &File) -> bool {
    use rustix::fs::{SealFlags, fcntl_get_seals};
    fcntl_get_seals(file).is_ok_and(|seals| seals.contains(SealFlags::SHRINK))
}

#[cfg(not(target_os = "linux"))]
fn cannot_shrink(_file: &File) -> bool {
    false
}

/// Maps the ring that `file` holds, for the rest of the process's life.
pub fn map(file: &File) -> io::Result<&'static Ring> {
    let size = size_of::<Ring>();
    // The seal comes first, or the file could shrink between the two checks.
    if !cannot_shrink(file) || file.metadata()?.len() != size as u64 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the file keeps at least this size, any bytes are valid atomics, and it stays mapped.
    unsafe { Ok(&*mmap(ptr::null_mut(), size, access, MapFlags::SHARED, file, 0)?.cast()) }
}

//! Marks the phases of a program for `trace-meter`.
//!
//! Any thread may make any call. None of them blocks, and without a meter they do nothing.
//!
//! ```
//! trace_meter::start();
//! trace_meter::mark("SteelBlue", "assemble");
//! trace_meter::mark("#ff8800", "solve");
//! trace_meter::stop();
//! ```

mod ring;

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, fence};
use std::{env, fs, ptr};

use ring::{COLOR_BYTES, Ring, SLOTS, TEXT_WORDS};

/// The meter's ring, once it has been found.
static FOUND: AtomicPtr<Ring> = AtomicPtr::new(ptr::null_mut());
/// The same from a start to a stop, and otherwise null.
static ACTIVE: AtomicPtr<Ring> = AtomicPtr::new(ptr::null_mut());

fn find() -> Option<&'static Ring> {
    let value = env::var(ring::VARIABLE).ok()?;
    let (path, key) = value.split_once(' ')?;
    // A launcher may have copied the variable to a host where the path is some other file.
    let target = fs::read_link(path).ok()?;
    target.to_str()?.strip_prefix("/memfd:")?.strip_prefix(ring::NAME)?.strip_prefix(key)?;
    ring::map(&fs::OpenOptions::new().read(true).write(true).open(path).ok()?).ok()
}

#[inline]
fn active() -> Option<&'static Ring> {
    // SAFETY: it is null, or a ring that is never unmapped.
    unsafe { ACTIVE.load(Acquire).as_ref() }
}

fn post(ring: &Ring, color: &[u8], label: &[u8]) {
    let mut text = [0; TEXT_WORDS * 8];
    let (for_color, for_label) = text.split_at_mut(COLOR_BYTES);
    for (place, bytes) in [(for_color, color), (for_label, label)] {
        let size = bytes.len().min(place.len());
        place[..size].copy_from_slice(&bytes[..size]);
    }
    let nanoseconds = ring::now();
    let number = ring.begun.fetch_add(1, Relaxed);
    let slot = &ring.slots[number as usize % SLOTS];
    slot.whole.store(0, Relaxed);
    fence(Release);
    slot.nanoseconds.store(nanoseconds, Relaxed);
    for (word, bytes) in slot.text.iter().zip(text.as_chunks().0) {
        word.store(u64::from_ne_bytes(*bytes), Relaxed);
    }
    slot.whole.store(number.wrapping_add(1), Release);
}

fn begin_phase(ring: &Ring, color: &[u8], label: &[u8]) {
    post(ring, color, if matches!(label, [] | [0, ..]) { b"(no label)" } else { label });
}

/// Turns marks on, and tells whether the program runs under a meter.
pub fn start() -> bool {
    let mut ring = FOUND.load(Acquire);
    if ring.is_null() {
        ring = find().map_or(ring, |found| ptr::from_ref(found).cast_mut());
        FOUND.store(ring, Release);
    }
    ACTIVE.store(ring, Release);
    !ring.is_null()
}

/// Begins a phase, which lasts until the next mark or [`stop`].
///
/// `color` is an X11 name, `#rrggbb`, or empty to have one chosen. `label` is cut at 88 bytes.
#[inline]
pub fn mark(color: &str, label: &str) {
    if let Some(ring) = active() {
        begin_phase(ring, color.as_bytes(), label.as_bytes());
    }
}

/// Ends the phase, and turns marks off until the next [`start`].
pub fn stop() {
    if let Some(ring) = active() {
        ACTIVE.store(ptr::null_mut(), Release);
        post(ring, b"", b"");
    }
}

#[unsafe(no_mangle)]
extern "C" fn trace_meter_start() -> c_int {
    start().into()
}

/// # Safety
/// Each argument is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn trace_meter_mark(color: *const c_char, label: *const c_char) {
    let Some(ring) = active() else { return };
    let bytes = |text: *const c_char| match text.is_null() {
        true => &[][..],
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(text) }.to_bytes(),
    };
    begin_phase(ring, bytes(color), bytes(label));
}

#[unsafe(no_mangle)]
extern "C" fn trace_meter_stop() {
    stop();
}

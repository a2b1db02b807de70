//! Small services of the operating system.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::text::Text;

/// Takes the lock even if a thread panicked with it, so that the others go on.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length given is less than the buffer's, so a NUL ends it.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    Text::from_c_field(&name).to_string()
}

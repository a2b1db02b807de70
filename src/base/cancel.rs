//! Stopping work that nobody waits for any more.
//!
//! A server runs each job through [`Cancellation::run`]. Whatever reads a trace or an index calls
//! [`check`] now and then, so no operation has to know that it may be stopped.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::error::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Option<Cancellation>> = const { RefCell::new(None) };
}

/// Its clones share one flag.
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `job` on this thread, where [`check`] fails once it is cancelled.
    pub fn run<T>(self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let outer = CURRENT.replace(Some(self));
        let result = check().and_then(|()| job());
        CURRENT.set(outer);
        result
    }
}

pub fn check() -> Result<()> {
    match CURRENT.with_borrow(|current| current.as_ref().is_some_and(|own| own.0.load(Relaxed))) {
        true => Err(Error::Limit("the work was cancelled".to_owned())),
        false => Ok(()),
    }
}

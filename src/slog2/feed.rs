//! Handing drawables to the tree in batches, on a thread of its own where there is one.

use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

use super::tree::Tree;
use crate::trace::batch::Batch;
use crate::trace::drawable::Drawable;
use crate::trace::error::{Error, Result};

/// Large enough that wake-ups are rare, and small enough to stay in the cache.
const BATCH_BYTES: usize = 128 << 10;
const BATCHES_IN_FLIGHT: usize = 16;

struct Worker {
    batches: SyncSender<Batch>,
    returns: Receiver<Batch>,
    thread: JoinHandle<Result<Box<Tree>>>,
}

/// The error for going on after an error.
pub fn spent() -> Error {
    Error::Usage("the writer was used after an error".to_owned())
}

pub struct Feed {
    batch: Batch,
    greatest_end: f64,
    threaded: bool,
    /// Here until there is work enough for a worker, which then has it.
    tree: Option<Box<Tree>>,
    worker: Option<Worker>,
}

impl Feed {
    pub fn new(tree: Tree, threaded: bool) -> Self {
        Self {
            batch: Batch::default(),
            greatest_end: f64::NEG_INFINITY,
            threaded,
            tree: Some(tree.into()),
            worker: None,
        }
    }

    /// Whether a drawable that ends at `end` is still in order.
    #[inline]
    pub fn accepts(&self, end: f64) -> bool {
        end >= self.greatest_end
    }

    #[inline]
    pub fn push(&mut self, drawable: Drawable<'_>) -> Result<()> {
        self.greatest_end = drawable.end();
        self.batch.keep(drawable);
        if self.batch.bytes.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<()> {
        if let Some(mut tree) = self.tree.take_if(|_| self.threaded) {
            let ((batches, inbox), (outbox, returns)) =
                (sync_channel::<Batch>(BATCHES_IN_FLIGHT), channel());
            let thread = thread::spawn(move || {
                for batch in inbox {
                    tree.extend(&batch)?;
                    let _nobody_listens_at_the_end = outbox.send(batch);
                }
                Ok(tree)
            });
            self.worker = Some(Worker { batches, returns, thread });
        }
        match &self.worker {
            Some(worker) => {
                let spare = worker.returns.try_recv().unwrap_or_default();
                if worker.batches.send(mem::replace(&mut self.batch, spare)).is_err() {
                    return self.stop_worker();
                }
            }
            None => self.tree.as_mut().ok_or_else(spent)?.extend(&self.batch)?,
        }
        self.batch.clear();
        Ok(())
    }

    fn stop_worker(&mut self) -> Result<()> {
        if let Some(Worker { batches, thread, .. }) = self.worker.take() {
            drop(batches);
            self.tree =
                Some(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(())
    }

    /// The tree, with every drawable in it.
    pub fn finish(mut self) -> Result<Tree> {
        self.stop_worker()?;
        let mut tree = self.tree.take().ok_or_else(spent)?;
        tree.extend(&self.batch)?;
        Ok(*tree)
    }
}

impl Drop for Feed {
    /// Nothing may be written to an abandoned file once its owner has it back.
    fn drop(&mut self) {
        let _abandoned_anyway = self.stop_worker();
    }
}

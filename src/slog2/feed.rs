//! Handing drawables to the tree in batches, on a thread of its own where there is one.

use std::mem;

use super::tree::Tree;
use super::worker::{Worker, spent};
use crate::base::batch::Batch;
use crate::base::error::Result;
use crate::trace::drawable::{Drawable, Parts, Stamp};
use crate::trace::order::Order;

/// Large enough that wake-ups are rare, and small enough to stay in the cache.
const BATCH_BYTES: usize = 128 << 10;

pub struct Feed {
    batch: Batch,
    greatest_end: f64,
    threaded: bool,
    /// Here until there is work enough for a worker, which then has it.
    tree: Option<Box<Tree>>,
    worker: Option<Worker<Tree, Batch>>,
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
        self.flush_if_full()
    }

    #[inline(always)]
    pub fn add<const N: usize>(&mut self, stamp: Stamp, parts: Parts<'_, N>) -> Result<()> {
        self.greatest_end = stamp.end;
        let at = self.batch.bytes.len();
        parts.encode(&mut self.batch.bytes);
        self.batch.close(Order::Start.key(stamp), at);
        self.flush_if_full()
    }

    #[inline(always)]
    fn flush_if_full(&mut self) -> Result<()> {
        if self.batch.bytes.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<()> {
        if let Some(tree) = self.tree.take_if(|_| self.threaded) {
            self.worker = Some(Worker::spawn(tree, |tree, batch| tree.extend(batch)));
        }
        match &self.worker {
            Some(worker) => {
                let spare = worker.done.try_recv().unwrap_or_default();
                if worker.jobs.send(mem::replace(&mut self.batch, spare)).is_err() {
                    return self.stop_worker();
                }
            }
            None => self.tree.as_mut().ok_or_else(spent)?.extend(&self.batch)?,
        }
        self.batch.clear();
        Ok(())
    }

    fn stop_worker(&mut self) -> Result<()> {
        if let Some(worker) = self.worker.take() {
            self.tree = Some(worker.join()?);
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

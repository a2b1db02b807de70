//! Drawables in order, holding one path of the tree at a time.
//!
//! No drawable starts or ends before its node starts. So nodes are loaded in order of their starts,
//! each when the merge of those already loaded reaches it. That serves both orders.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::{mem, thread, vec};

use super::header::Head;
use super::node::NodeReader;
use super::reader::Reader;
use crate::trace::batch::{Batch, Key, Order, Row, sort_rows, time_key};
use crate::trace::drawable::Drawable;
use crate::trace::error::Result;
use crate::trace::resources::{Progress, Resources};

/// Nodes cross threads in groups of about this many bytes, to keep wake-ups rare.
const GROUP_BYTES: usize = 1 << 20;

/// Reads, filters and sorts nodes.
struct Loader {
    nodes: Arc<NodeReader>,
    heads: vec::IntoIter<Head>,
    order: Order,
    window: RangeInclusive<f64>,
    scratch: Vec<Row>,
    used: Receiver<Batch>,
    progress: Arc<Progress>,
}

impl Loader {
    fn next(&mut self) -> Option<Result<Batch>> {
        let head = self.heads.next()?;
        let size = head.block.size as usize;
        // A small node must not pin a large buffer for as long as it is on the path.
        let fits = |batch: &Batch| batch.bytes.capacity() <= 4 * size + (256 << 10);
        let mut batch = self.used.try_iter().find(fits).unwrap_or_default();
        let layout = match self.nodes.read(&head, self.order, &mut batch) {
            Ok(layout) => layout,
            Err(error) => return Some(Err(error)),
        };
        self.progress.advance(size as u64);
        if batch.bytes.len() == size && size - layout.previews_at > GROUP_BYTES {
            batch.bytes.truncate(layout.previews_at);
            batch.bytes.shrink_to_fit();
        }
        let (from, to) = self.window.clone().into_inner();
        if from > f64::NEG_INFINITY || to < f64::INFINITY {
            batch.rows.retain(|row| {
                let drawable = self.order.drawable(row.key, &[]);
                drawable.end() >= from && drawable.start() <= to
            });
        }
        sort_rows(&mut batch.rows, &mut self.scratch);
        Some(Ok(batch))
    }

    /// Moves to a thread that stays one group ahead, and ends when the receiver is dropped.
    fn spawn(mut self) -> Receiver<Vec<Result<Batch>>> {
        let (sender, receiver) = sync_channel(0);
        thread::spawn(move || {
            // The first group is one node, so that the first drawable comes at once.
            let (mut group, mut bytes) = (Vec::new(), GROUP_BYTES);
            while let Some(node) = self.next() {
                bytes += node.as_ref().map_or(GROUP_BYTES, |batch| batch.bytes.len());
                group.push(node);
                if bytes >= GROUP_BYTES || self.heads.len() == 0 {
                    bytes = 0;
                    if sender.send(mem::take(&mut group)).is_err() {
                        return;
                    }
                }
            }
        });
        receiver
    }
}

enum Supply {
    Here(Box<Loader>),
    Ahead(Receiver<Vec<Result<Batch>>>, vec::IntoIter<Result<Batch>>),
}

impl Supply {
    fn next(&mut self) -> Result<Batch> {
        let node = match self {
            Self::Here(loader) => loader.next(),
            Self::Ahead(groups, group) => group.next().or_else(|| {
                *group = groups.recv().ok()?.into_iter();
                group.next()
            }),
        };
        node.expect("the loader yields one node per head")
    }
}

/// A loaded node, and its next row.
#[derive(Default)]
struct Open {
    batch: Batch,
    at: usize,
}

impl Open {
    fn key(&self) -> Option<Key> {
        self.batch.rows.get(self.at).map(|row| row.key)
    }
}

/// A reading of a trace's drawables. Each is borrowed until the next call.
pub struct Drawables {
    order: Order,
    supply: Supply,
    used: Sender<Batch>,
    /// The start of each node still to load, latest first.
    starts: Vec<u64>,
    current: Open,
    /// The other loaded nodes, the one with the least next key last.
    waiting: Vec<Open>,
    /// Rows of `current` before this one are known to come next.
    run_end: usize,
}

impl Drawables {
    pub(crate) fn new(
        reader: &Reader,
        order: Order,
        window: RangeInclusive<f64>,
        resources: &Resources,
    ) -> Self {
        let overlaps = |head: &&Head| head.end >= *window.start() && head.start <= *window.end();
        let mut heads: Vec<Head> = reader.directory.iter().filter(overlaps).copied().collect();
        heads.sort_by_key(|head| time_key(head.start));
        let sizes = || heads.iter().map(|head| head.block.size as usize);
        let (total, largest) = (sizes().sum::<usize>(), sizes().max().unwrap_or(0));
        resources.progress.expect(total as u64);
        let starts = heads.iter().rev().map(|head| time_key(head.start)).collect();
        let (used, returns) = channel();
        let loader = Loader {
            nodes: reader.nodes.clone(),
            heads: heads.into_iter(),
            order,
            window,
            scratch: Vec::new(),
            used: returns,
            progress: resources.progress.clone(),
        };
        let supply = match resources.threads > 1
            && total > GROUP_BYTES
            && 12 * largest <= resources.memory
        {
            true => Supply::Ahead(loader.spawn(), Vec::new().into_iter()),
            false => Supply::Here(loader.into()),
        };
        Self {
            order,
            supply,
            used,
            starts,
            current: Open::default(),
            waiting: Vec::new(),
            run_end: 0,
        }
    }

    /// The next drawable, or `None` at the end.
    #[inline]
    #[allow(clippy::should_implement_trait)] // An iterator cannot lend from itself.
    pub fn next(&mut self) -> Result<Option<Drawable<'_>>> {
        if self.next_key()?.is_none() {
            return Ok(None);
        }
        let row = self.current.batch.rows[self.current.at];
        self.current.at += 1;
        Ok(Some(self.order.drawable(row.key, row.of(&self.current.batch.bytes))))
    }

    /// Hands each drawable that is left to `take`, until that fails.
    #[inline]
    pub fn for_each(mut self, mut take: impl FnMut(Drawable<'_>) -> Result<()>) -> Result<()> {
        while let Some(drawable) = self.next()? {
            take(drawable)?;
        }
        Ok(())
    }

    /// The key of the drawable that [`Drawables::next`] will give.
    #[inline]
    pub(crate) fn next_key(&mut self) -> Result<Option<Key>> {
        if self.current.at == self.run_end {
            self.find_run()?;
        }
        Ok(self.current.key())
    }

    /// Makes `current` the node with the least key, and finds how long it stays that.
    fn find_run(&mut self) -> Result<()> {
        self.run_end = 0;
        let mut open = mem::take(&mut self.current);
        let horizon = loop {
            match open.key() {
                Some(key) => {
                    let place = self.waiting.partition_point(|other| other.key() > Some(key));
                    self.waiting.insert(place, open);
                }
                None if self.starts.is_empty() => drop(open),
                None => drop(self.used.send(open.batch)),
            }
            let least = self.waiting.last().and_then(Open::key);
            match self.starts.last() {
                Some(&start) if least.is_none_or(|key| key[0] >= start) => {
                    let node = self.supply.next();
                    self.starts.truncate(if node.is_ok() { self.starts.len() - 1 } else { 0 });
                    open = Open { batch: node?, at: 0 };
                }
                start => break [start.copied().unwrap_or(u64::MAX), 0, 0],
            }
        };
        if let Some(least) = self.waiting.pop() {
            let limit =
                self.waiting.last().and_then(Open::key).map_or(horizon, |key| key.min(horizon));
            let later = least.batch.rows[least.at + 1..].iter().take_while(|row| row.key < limit);
            self.run_end = least.at + 1 + later.count();
            self.current = least;
        }
        Ok(())
    }
}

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
use super::reader::{ALL_TIME, Reader};
use crate::base::batch::{Batch, Key, Row, sort_rows, time_key};
use crate::base::budget::Share;
use crate::base::cancel;
use crate::base::error::Result;
use crate::base::resources::Resources;
use crate::base::sorter::{Sorted, Sorter};
use crate::trace::drawable::Drawable;
use crate::trace::order::Order;

/// Nodes cross threads in groups of about this many bytes, to keep wake-ups rare.
const GROUP_BYTES: usize = 1 << 20;
/// A node that is too large to hold is handed on in parts of this size.
const PART_BYTES: usize = 256 << 10;

/// Reads, filters and sorts nodes.
struct Loader {
    nodes: Arc<NodeReader>,
    heads: vec::IntoIter<Head>,
    order: Order,
    window: RangeInclusive<f64>,
    scratch: Vec<Row>,
    used: Receiver<Batch>,
    resources: Resources,
}

/// Whether a node of this size can be held whole, with its rows, beside all else.
fn fits(size: usize, resources: &Resources) -> bool {
    size <= (resources.share(Share::Node)).max(PART_BYTES)
}

impl Loader {
    fn next(&mut self) -> Option<Result<Open>> {
        let head = self.heads.next()?;
        let node = if fits(head.block.size as usize, &self.resources) {
            self.whole(&head)
        } else {
            self.in_parts(&head)
        };
        self.resources.progress.advance(head.block.size.into());
        Some(node)
    }

    fn overlaps(&self, row: &Row) -> bool {
        let drawable = self.order.drawable(row.key, &[]);
        drawable.end() >= *self.window.start() && drawable.start() <= *self.window.end()
    }

    fn whole(&mut self, head: &Head) -> Result<Open> {
        let size = head.block.size as usize;
        // A small node must not pin a large buffer for as long as it is on the path.
        let suits = |batch: &Batch| batch.bytes.capacity() <= 4 * size + PART_BYTES;
        let mut batch = self.used.try_iter().find(suits).unwrap_or_default();
        let layout = self.nodes.read(head, self.order, &mut batch)?;
        if batch.bytes.len() == size && size - layout.previews_at > GROUP_BYTES {
            batch.bytes.truncate(layout.previews_at);
            batch.bytes.shrink_to_fit();
        }
        if self.window != ALL_TIME {
            batch.rows.retain(|row| self.overlaps(row));
        }
        sort_rows(&mut batch.rows, &mut self.scratch);
        Ok(Open { batch, at: 0, rest: None })
    }

    fn in_parts(&mut self, head: &Head) -> Result<Open> {
        let mut sorter = Sorter::new(&self.resources, Share::Buffers);
        self.nodes.read_in_parts(head, self.order, |part| {
            let mut wanted = part.rows.iter().filter(|row| self.overlaps(row));
            wanted.try_for_each(|row| sorter.push(row.key, [row.of(&part.bytes)]))
        })?;
        let mut open = Open { rest: Some(sorter.finish()?.into()), ..Open::default() };
        open.refill()?;
        Ok(open)
    }

    /// Moves to a thread that stays one group ahead, and ends when the receiver is dropped.
    fn spawn(mut self) -> Receiver<Vec<Result<Open>>> {
        let (sender, receiver) = sync_channel(0);
        thread::spawn(move || {
            // The first group is one node, so that the first drawable comes at once.
            let (mut group, mut bytes) = (Vec::new(), GROUP_BYTES);
            while let Some(node) = self.next() {
                bytes += node.as_ref().map_or(GROUP_BYTES, |open| open.batch.bytes.len());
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
    Ahead(Receiver<Vec<Result<Open>>>, vec::IntoIter<Result<Open>>),
}

impl Supply {
    fn next(&mut self) -> Result<Open> {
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
    /// What is not in `batch` yet, of a node too large to hold.
    rest: Option<Box<Sorted>>,
}

impl Open {
    /// Takes the next part of a large node, once the last is used up.
    fn refill(&mut self) -> Result<()> {
        if let Some(rest) = self.rest.as_mut().filter(|_| self.at == self.batch.len()) {
            cancel::check()?;
            self.at = 0;
            self.batch.clear();
            while let Some((key, bytes)) =
                rest.peek().filter(|_| self.batch.bytes.len() < PART_BYTES)
            {
                self.batch.push(key, [bytes]);
                rest.advance()?;
            }
        }
        Ok(())
    }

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
            resources: resources.clone(),
        };
        let supply = match resources.threads > 1 && total > GROUP_BYTES && fits(largest, resources)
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
        open.refill()?;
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
                    let node = cancel::check().and_then(|()| self.supply.next());
                    self.starts.truncate(if node.is_ok() { self.starts.len() - 1 } else { 0 });
                    open = node?;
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

//! Events that mean something only together. The sort brings those of one chain side by side, in
//! order of time, so nothing waits in memory for a partner.

use byteorder::{ByteOrder, NativeEndian as Ne};
use foldhash::HashMap;

use super::Importer;
use crate::base::batch::{Batch, Key};
use crate::base::budget::Share;
use crate::base::error::{Error, Result};
use crate::base::resources::Resources;
use crate::base::sorter::Sorter;
use crate::formats::import::json::Raw;
use crate::formats::import::sink::{key_tick, tick_key};
use crate::trace::category::Topology;
use crate::trace::sequence::Sequencer;

/// How far down the stack an end looks for its name.
const FARTHEST: usize = 1000;
const MOST_OPEN_BYTES: usize = 32 << 20;
/// A process has at most this many rows for asynchronous events. The last takes the overflow.
const MOST_ROWS: usize = 256;

/// What an event is to its chain.
pub mod role {
    pub const BEGIN: u8 = b'B';
    pub const END: u8 = b'E';
    pub const ASYNC_BEGIN: u8 = b'b';
    pub const ASYNC_END: u8 = b'e';
    pub const ASYNC_INSTANT: u8 = b'n';
    pub const FLOW_START: u8 = b's';
    /// The start of any number of arrows.
    pub const FLOW_OUT: u8 = b'o';
    pub const FLOW_STEP: u8 = b't';
    pub const FLOW_FINISH: u8 = b'f';
    pub const SAMPLE: u8 = b'C';
}
use role::*;

const HEAD: usize = 14;

/// One event of a chain.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub chain: u64,
    pub time: i64,
    pub opened: u64,
    pub role: u8,
    pub reversed: bool,
    pub slot: u32,
    pub name: &'a [u8],
    pub cat: Raw<'a>,
    /// For a sample, the bytes of its value.
    pub args: Raw<'a>,
}

impl<'a> Link<'a> {
    #[inline]
    pub fn push_to(&self, sorter: &mut Sorter) -> Result<()> {
        let mut head = [self.role; HEAD];
        Ne::write_u32_into(
            &[self.slot, self.name.len() as u32, self.cat.0.len() as u32],
            &mut head[..12],
        );
        head[13] = self.reversed.into();
        sorter.push(
            [self.chain, tick_key(self.time), self.opened],
            [&head, self.name, self.cat.0, self.args.0],
        )
    }

    #[inline]
    fn decode([chain, time, opened]: Key, bytes: &'a [u8]) -> Self {
        let (name, rest) = bytes[HEAD..].split_at(Ne::read_u32(&bytes[4..]) as usize);
        let (cat, args) = rest.split_at(Ne::read_u32(&bytes[8..]) as usize);
        let (time, role, reversed, slot) =
            (key_tick(time), bytes[12], bytes[13] == 1, Ne::read_u32(bytes));
        Self { chain, time, opened, role, reversed, slot, name, cat: Raw(cat), args: Raw(args) }
    }

    fn at(batch: &'a Batch, place: usize) -> Option<Self> {
        batch.rows.get(place).map(|row| Self::decode(row.key, row.of(&batch.bytes)))
    }
}

struct Pairer<'a> {
    importer: &'a mut Importer,
    /// What waits in the current chain: a stack of begins, a flow's last point, or a sample.
    open: Batch,
    /// For each begin on that stack, its number in the order of entering, which the file's need not be.
    entries: Vec<u64>,
    entered: u64,
    sequencer: Sequencer,
    /// A flow's finish that came before any start.
    early: Batch,
    /// Asynchronous drawables, by the start of their outermost one.
    rowless: Sorter,
}

/// Makes the drawables of all chains.
pub fn pair(importer: &mut Importer, links: Sorter, resources: &Resources) -> Result<()> {
    let mut pairer = Pairer {
        importer,
        open: Batch::default(),
        entries: Vec::new(),
        entered: 0,
        sequencer: Sequencer::default(),
        early: Batch::default(),
        rowless: Sorter::new(resources, Share::SideSort),
    };
    let mut chain = None;
    links.finish()?.for_each(|key, bytes| {
        if chain.replace(key[0]) != Some(key[0]) {
            pairer.end_chain()?;
        }
        pairer.add(key, bytes)
    })?;
    pairer.end_chain()?;
    give_rows(pairer.importer, pairer.rowless)
}

impl Pairer<'_> {
    fn add(&mut self, key: Key, bytes: &[u8]) -> Result<()> {
        let (link, importer) = (Link::decode(key, bytes), &mut *self.importer);
        let waiting = Link::at(&self.open, 0);
        match link.role {
            BEGIN | ASYNC_BEGIN | ASYNC_INSTANT => {
                self.open.push(key, [bytes]);
                self.entered += 1;
                self.entries.resize(self.open.len(), self.entered);
                if self.open.footprint() > MOST_OPEN_BYTES {
                    let what = "the begin events that are open on one thread pass the limit of 32 MiB: are the ends missing?";
                    return Err(Error::input(&importer.file, what));
                }
                if link.role == ASYNC_INSTANT {
                    self.close(self.open.len() - 1, link.time, Raw::default())?;
                }
            }
            END | ASYNC_END => {
                let is_named = |&depth: &usize| {
                    Link::at(&self.open, depth).is_some_and(|open| open.name == link.name)
                };
                let innermost = || (0..self.open.len()).rev();
                let named = innermost()
                    .take(if link.name.is_empty() { 0 } else { FARTHEST })
                    .find(is_named);
                match named.or(innermost().next()) {
                    Some(depth) => self.close(depth, link.time, link.args)?,
                    None => importer.counts.lone_ends.add(link.slot),
                }
            }
            FLOW_FINISH | FLOW_STEP if waiting.is_some() => {
                let from = waiting.unwrap_or(link);
                importer.arrow(from, link)?;
                match (from.role, link.role) {
                    (_, FLOW_STEP) => self.replace(key, bytes),
                    (FLOW_OUT, _) => {}
                    _ => self.open.clear(),
                }
            }
            FLOW_FINISH => {
                if let Some(earlier) = Link::at(&self.early, 0) {
                    importer.counts.lone_finishes.add(earlier.slot);
                }
                self.early.clear();
                self.early.push(key, [bytes]);
            }
            _ => {
                match waiting {
                    Some(before) if before.role == SAMPLE => importer.sample(before, link.time)?,
                    Some(before) if before.role == FLOW_START => {
                        importer.counts.lone_starts.add(before.slot)
                    }
                    _ => {}
                }
                self.replace(key, bytes);
            }
        }
        Ok(())
    }

    fn replace(&mut self, key: Key, bytes: &[u8]) {
        self.open.clear();
        self.open.push(key, [bytes]);
    }

    /// Ends the begin at `depth` of the stack.
    fn close(&mut self, depth: usize, end: i64, more: Raw<'_>) -> Result<()> {
        let (Some(outermost), Some(begin)) = (Link::at(&self.open, 0), Link::at(&self.open, depth))
        else {
            return Ok(());
        };
        let topology = if begin.role == ASYNC_INSTANT { Topology::Event } else { Topology::State };
        let category =
            self.importer.category(begin.name, topology, begin.cat, [begin.args, more])?;
        let mut info = &self.importer.categories.info[..];
        if topology == Topology::State {
            // The chains come one after another, so their numbers do too, as if on one thread.
            let entry = self.entries.get(depth).copied().unwrap_or_default();
            info = self.sequencer.leave(|| 0, entry, begin.time != end, info);
        }
        if begin.role == BEGIN {
            self.importer.sink.state(
                category,
                (begin.time, begin.slot),
                end,
                begin.opened,
                info,
            )?;
        } else {
            let key = [tick_key(outermost.time), outermost.opened, !tick_key(end)];
            let words = [begin.time as u64, begin.opened, category as u64, outermost.slot.into()];
            self.rowless.push(key, [words.map(u64::to_ne_bytes).as_flattened(), info])?;
        }
        self.open.rows.remove(depth);
        if depth < self.entries.len() {
            self.entries.remove(depth);
        }
        self.open
            .bytes
            .truncate(self.open.rows.last().map_or(0, |row| (row.at + row.len) as usize));
        Ok(())
    }

    fn end_chain(&mut self) -> Result<()> {
        let importer = &mut *self.importer;
        let last = importer.last;
        match (Link::at(&self.open, 0), Link::at(&self.early, 0)) {
            // The clocks of two processes may differ by more than a message takes.
            (Some(from), Some(to)) => importer.arrow(from, to)?,
            (None, Some(link)) => importer.counts.lone_finishes.add(link.slot),
            (Some(link), None) if link.role == SAMPLE => importer.sample(link, last)?,
            (Some(link), None) if matches!(link.role, BEGIN | ASYNC_BEGIN) => {
                (0..self.open.len()).for_each(|_| importer.counts.unfinished.add(link.slot));
                (0..self.open.len())
                    .rev()
                    .try_for_each(|depth| self.close(depth, last, Raw::default()))?;
            }
            (Some(link), None) if link.role == FLOW_START => {
                importer.counts.lone_starts.add(link.slot)
            }
            (_, None) => {}
        }
        self.open.clear();
        self.entries.clear();
        self.early.clear();
        Ok(())
    }
}

impl Importer {
    fn arrow(&mut self, from: Link<'_>, to: Link<'_>) -> Result<()> {
        let category = self.category(from.name, Topology::Arrow, from.cat, [from.args, to.args])?;
        let ends =
            if from.reversed { [to, from] } else { [from, to] }.map(|end| (end.time, end.slot));
        self.sink.push(Topology::Arrow, category, ends, from.opened, &self.categories.info)
    }

    fn sample(&mut self, sample: Link<'_>, end: i64) -> Result<()> {
        let category = self.categories.counter(sample.name)?;
        self.sink.state(category, (sample.time, sample.slot), end, sample.opened, sample.args.0)
    }
}

/// Puts each asynchronous operation on the first row of its process that is free, so that
/// operations that merely overlap are not taken for nested.
fn give_rows(importer: &mut Importer, rowless: Sorter) -> Result<()> {
    let mut rows = HashMap::<usize, Vec<(i64, u32)>>::default();
    let (mut operation, mut slot) = (None, 0);
    rowless.finish()?.for_each(|key, bytes| {
        let mut words = [0; 4];
        Ne::read_u64_into(&bytes[..32], &mut words);
        let ([start, opened, category, thread], end) = (words, key_tick(!key[2]));
        if operation.replace(key[1]) != Some(key[1]) {
            let process = importer.tracks.process_of(thread as u32);
            let rows = rows.entry(process).or_default();
            let free = rows.iter().position(|&(busy_until, _)| busy_until <= key_tick(key[0]));
            let row = free.unwrap_or(rows.len().min(MOST_ROWS - 1));
            if row == rows.len() {
                rows.push((end, importer.tracks.add_row(process, row)));
            } else {
                importer.counts.crowded += u64::from(free.is_none());
            }
            (rows[row].0, slot) = (rows[row].0.max(end), rows[row].1);
        }
        let topology = importer.categories.get(category as i32).topology;
        importer.sink.push(
            topology,
            category as i32,
            [(start as i64, slot), (end, slot)],
            opened,
            &bytes[32..],
        )
    })
}

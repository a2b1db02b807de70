//! Matching sends with receives by MPI's rule: on one channel, in the order that they were posted.
//!
//! Nearly always the ends of a channel also arrive in that order, and are matched at once. Where
//! they do not, or too many wait, the trace is read again and all ends go through the sort.

use std::cmp::Ordering;
use std::collections::VecDeque;

use byteorder::{ByteOrder, NativeEndian as Ne};
use foldhash::{HashMap, HashSet};

use crate::base::batch::Key;
use crate::base::budget::Share;
use crate::base::error::Result;
use crate::base::report::Report;
use crate::base::resources::Resources;
use crate::base::sorter::Sorter;
use crate::formats::import::categories::Categories;
use crate::formats::import::lines::Line;
use crate::formats::import::sink::{Point, Sink, key_tick, tick_key};
use crate::trace::category::Topology;
use crate::trace::unmatched::Unmatched;

/// About what a channel with a short queue takes in a table that is growing, and a waiting end.
const CHANNEL_BYTES: usize = 400;
const END_BYTES: usize = 2 * size_of::<End>();

/// The sender's and the receiver's rank, and then the communicator and the tag.
type Channel = [u64; 2];

/// A send or a receive.
#[derive(Clone, Copy)]
pub struct End {
    pub is_send: bool,
    /// About when it was posted. No two of one location have the same.
    pub posted: i64,
    pub at: Point,
    pub size: u64,
}

#[derive(Default)]
struct Queue {
    /// All sends, or all receives.
    waiting: VecDeque<End>,
    /// When the last receive and the last send were posted.
    posted: [Option<i64>; 2],
}

#[derive(Default)]
pub struct Messages {
    category: Option<i32>,
    /// By channel. A tuple hashes faster than an array.
    queues: HashMap<(u64, u64), Queue>,
    waiting: usize,
    memory: usize,
    /// Receives and sends, in the second reading.
    sorters: Option<[Sorter; 2]>,
    /// When and where each cancelled send was posted.
    cancelled: HashSet<Point>,
    /// The first reading has failed.
    pub needs_sort: bool,
}

impl End {
    fn decode(is_send: bool, (key, bytes): (Key, &[u8])) -> Self {
        let at = (Ne::read_i64(bytes), Ne::read_u32(&bytes[8..]));
        Self { is_send, posted: key_tick(key[2]), at, size: Ne::read_u64(&bytes[12..]) }
    }
}

#[inline]
fn arrow(sink: &mut Sink, category: i32, tag: u32, send: End, receive: End) -> Result<()> {
    let mut info = [0; 12];
    info[..4].copy_from_slice(&tag.to_be_bytes());
    info[4..].copy_from_slice(&send.size.to_be_bytes());
    // The order of equal arrows depends on them alone, not on when they were matched.
    let order = 1 << 63 | u64::from(send.at.1) << 32 | u64::from(send.posted as u32);
    sink.push(Topology::Arrow, category, [send.at, receive.at], order, &info)
}

impl Messages {
    pub fn new(resources: &Resources, sorts: bool) -> Self {
        let sorters = sorts.then(|| [(); 2].map(|()| Sorter::new(resources, Share::SideSort)));
        Self { sorters, memory: resources.share(Share::Pending), ..Self::default() }
    }

    pub fn cancel(&mut self, send: Point) {
        self.cancelled.insert(send);
        self.needs_sort = self.sorters.is_none();
    }

    #[inline]
    pub fn add(
        &mut self,
        channel: Channel,
        end: End,
        categories: &mut Categories,
        sink: &mut Sink,
    ) -> Result<()> {
        let category = match self.category {
            Some(category) => category,
            None => {
                let category = categories.named(b"message", Topology::Arrow)?;
                categories.set_format(category, "msg_tag=%d, msg_size=%l");
                *self.category.insert(category)
            }
        };
        let side = usize::from(end.is_send);
        if let Some(sorters) = &mut self.sorters {
            let key = [channel[0], channel[1], tick_key(end.posted)];
            return sorters[side].push(
                key,
                [&end.at.0.to_ne_bytes(), &end.at.1.to_ne_bytes(), &end.size.to_ne_bytes()],
            );
        }
        self.needs_sort |=
            self.queues.len() * CHANNEL_BYTES + self.waiting * END_BYTES > self.memory;
        let queue = self.queues.entry(channel.into()).or_default();
        self.needs_sort |= queue.posted[side].replace(end.posted) > Some(end.posted);
        let Some(&other) = queue.waiting.front().filter(|other| other.is_send != end.is_send)
        else {
            queue.waiting.push_back(end);
            self.waiting += 1;
            return Ok(());
        };
        queue.waiting.pop_front();
        self.waiting -= 1;
        let (send, receive) = if end.is_send { (end, other) } else { (other, end) };
        arrow(sink, category, channel[1] as u32, send, receive)
    }

    /// Makes the arrows of the second reading, and counts the ends that are left.
    pub fn finish(self, sink: &mut Sink, lines: &[Line], report: &mut Report) -> Result<()> {
        let mut lone = <[Unmatched; 2]>::default();
        let mut cancelled = 0;
        self.queues
            .values()
            .flat_map(|queue| &queue.waiting)
            .for_each(|end| lone[usize::from(end.is_send)].add(end.at.1));
        if let Some(([receives, sends], category)) = self.sorters.zip(self.category) {
            let (mut receives, mut sends) = (receives.finish()?, sends.finish()?);
            while let Some(next) = sends.peek() {
                let (key, send) = (next.0, End::decode(true, next));
                match receives.peek().map(|receive| (key[..2].cmp(&receive.0[..2]), receive)) {
                    _ if self.cancelled.contains(&(send.posted, send.at.1)) => cancelled += 1,
                    None | Some((Ordering::Less, _)) => lone[1].add(send.at.1),
                    Some((Ordering::Greater, receive)) => {
                        lone[0].add(End::decode(false, receive).at.1);
                        receives.advance()?;
                        continue;
                    }
                    Some((Ordering::Equal, receive)) => {
                        arrow(sink, category, key[1] as u32, send, End::decode(false, receive))?;
                        receives.advance()?;
                    }
                }
                sends.advance()?;
            }
            while let Some(receive) = receives.peek() {
                lone[0].add(End::decode(false, receive).at.1);
                receives.advance()?;
            }
        }
        let locate = |lone: &Unmatched| lone.on_ranks(|slot| lines[slot as usize].rank);
        report.tally(
            "unmatched-sends",
            lone[1].count(),
            "unmatched send",
            &format!("dropped: the trace has no receive to go with, {}", locate(&lone[1])),
        );
        report.tally(
            "unmatched-receives",
            lone[0].count(),
            "unmatched receive",
            &format!("dropped: the trace has no send to go with, {}", locate(&lone[0])),
        );
        report.tally("cancelled-sends", cancelled, "cancelled send", "dropped");
        Ok(())
    }
}

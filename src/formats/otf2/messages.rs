//! Arrows by MPI's rule: the ends of one channel match in the order that they were posted.
//!
//! Nearly always they also arrive in that order, and are matched at once. Where they do not, or too
//! many wait, the trace is read again and all ends go through the sort.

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
use crate::trace::messages::{self, Leftovers, Matched, Matcher};
use crate::trace::unmatched::Unmatched;

/// About what a channel with a short queue takes in tables that are growing, and a waiting end.
const CHANNEL_BYTES: usize = 400;
const END_BYTES: usize = 2 * size_of::<End>();

/// The sender's and the receiver's rank, and then the communicator and the tag.
type Channel = (u64, u64);

/// A send or a receive.
#[derive(Clone, Copy)]
pub struct End {
    pub is_send: bool,
    /// About when it was posted. No two of one location have the same.
    pub posted: i64,
    pub at: Point,
    pub size: u64,
}

impl messages::End for End {
    type Channel = Channel;

    #[inline]
    fn is_send(&self) -> bool {
        self.is_send
    }

    fn place(&self) -> u32 {
        self.at.1
    }

    fn push_to(&self, channel: Channel, sorter: &mut Sorter) -> Result<()> {
        sorter.push(
            [channel.0, channel.1, tick_key(self.posted)],
            [&self.at.0.to_ne_bytes(), &self.at.1.to_ne_bytes(), &self.size.to_ne_bytes()],
        )
    }

    fn decode(is_send: bool, key: Key, bytes: &[u8]) -> (Channel, Self) {
        let at = (Ne::read_i64(bytes), Ne::read_u32(&bytes[8..]));
        let size = Ne::read_u64(&bytes[12..]);
        ((key[0], key[1]), Self { is_send, posted: key_tick(key[2]), at, size })
    }
}

pub struct Messages {
    matcher: Matcher<End>,
    category: Option<i32>,
    is_second_reading: bool,
    /// When the last receive and the last send of each channel were posted, in the first reading.
    posted: HashMap<Channel, [i64; 2]>,
    memory: usize,
    /// When and where each cancelled send was posted.
    cancelled: HashSet<Point>,
    /// The first reading has failed.
    pub needs_sort: bool,
}

#[inline]
fn arrow(sink: &mut Sink, category: i32, matched: Matched<End>) -> Result<()> {
    let Matched { channel, send, receive } = matched;
    let tag = channel.1 as u32;
    let mut info = [0; 12];
    info[..4].copy_from_slice(&tag.to_be_bytes());
    info[4..].copy_from_slice(&send.size.to_be_bytes());
    // The order of equal arrows depends on them alone, not on when they were matched.
    let order = 1 << 63 | u64::from(send.at.1) << 32 | u64::from(send.posted as u32);
    sink.push(Topology::Arrow, category, [send.at, receive.at], order, &info)
}

impl Messages {
    pub fn new(resources: &Resources, is_second_reading: bool) -> Self {
        Self {
            matcher: Matcher::new(resources, if is_second_reading { 0 } else { usize::MAX }),
            category: None,
            is_second_reading,
            posted: HashMap::default(),
            memory: resources.share(Share::Pending),
            cancelled: HashSet::default(),
            needs_sort: false,
        }
    }

    pub fn cancel(&mut self, send: Point) {
        self.cancelled.insert(send);
        self.needs_sort = !self.is_second_reading;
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
        if !self.is_second_reading {
            let held = self.posted.len() * CHANNEL_BYTES + self.matcher.waiting() * END_BYTES;
            let posted = match self.posted.get_mut(&channel) {
                Some(posted) => posted,
                None => self.posted.entry(channel).or_insert([i64::MIN; 2]),
            };
            let before = std::mem::replace(&mut posted[usize::from(end.is_send)], end.posted);
            self.needs_sort |= held > self.memory || before > end.posted;
        }
        self.matcher.add(channel, end)?.map_or(Ok(()), |matched| arrow(sink, category, matched))
    }

    /// Makes the arrows of the second reading, and counts the ends that are left.
    pub fn finish(self, sink: &mut Sink, lines: &[Line], report: &mut Report) -> Result<()> {
        let Some(category) = self.category else { return Ok(()) };
        let mut cancelled = 0;
        let is_cancelled = |send: &End| {
            let is_cancelled = self.cancelled.contains(&(send.posted, send.at.1));
            cancelled += u64::from(is_cancelled);
            is_cancelled
        };
        let Leftovers { sends, receives } =
            self.matcher.finish_without(is_cancelled, |matched| arrow(sink, category, matched))?;
        let locate = |lone: &Unmatched| lone.on_ranks(|slot| lines[slot as usize].rank);
        report.tally(
            "unmatched-sends",
            sends.count(),
            "unmatched send",
            &format!("dropped: the trace has no receive to go with, {}", locate(&sends)),
        );
        report.tally(
            "unmatched-receives",
            receives.count(),
            "unmatched receive",
            &format!("dropped: the trace has no send to go with, {}", locate(&receives)),
        );
        report.tally("cancelled-sends", cancelled, "cancelled send", "dropped");
        Ok(())
    }
}

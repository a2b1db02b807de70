//! Matching sends with receives by MPI's rule: on one channel, in the order that they were posted.
//!
//! Receives may complete in any order, and locations are read one after another, so both ends go
//! through the sort.

use std::cmp::Ordering;

use byteorder::{ByteOrder, NativeEndian as Ne};
use foldhash::HashSet;

use crate::formats::import::categories::Categories;
use crate::formats::import::sink::{Point, Sink, key_tick, tick_key};
use crate::trace::category::Topology;
use crate::trace::error::Result;
use crate::trace::report::Report;
use crate::trace::resources::Resources;
use crate::trace::sorter::Sorter;

/// A send or a receive.
pub struct End {
    /// The sender's and the receiver's.
    pub ranks: [i32; 2],
    pub communicator: u32,
    pub tag: u32,
    /// About when it was posted. No two of one location have the same.
    pub posted: i64,
    pub at: Point,
    pub size: u64,
}

pub struct Messages {
    sends: Sorter,
    receives: Sorter,
    /// When and where each cancelled request was posted.
    pub cancelled: HashSet<Point>,
}

impl Messages {
    pub fn new(resources: &Resources) -> Self {
        let [sends, receives] = [(); 2].map(|()| Sorter::new(resources, 8));
        Self { sends, receives, cancelled: HashSet::default() }
    }

    #[inline]
    pub fn add(&mut self, is_send: bool, end: End) -> Result<()> {
        let word = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let ranks = word(end.ranks[0] as u32, end.ranks[1] as u32);
        let key = [ranks, word(end.communicator, end.tag), tick_key(end.posted)];
        let sorter = if is_send { &mut self.sends } else { &mut self.receives };
        sorter
            .push(key, [&end.at.0.to_ne_bytes(), &end.at.1.to_ne_bytes(), &end.size.to_be_bytes()])
    }

    /// Makes the arrows.
    pub fn finish(
        self,
        categories: &mut Categories,
        sink: &mut Sink,
        report: &mut Report,
    ) -> Result<()> {
        let (mut sends, mut receives) = (self.sends.finish()?, self.receives.finish()?);
        let point = |bytes: &[u8]| (Ne::read_i64(bytes), Ne::read_u32(&bytes[8..]));
        let (mut lone_sends, mut lone_receives, mut cancelled) = (0, 0, 0);
        let (mut category, mut arrows) = (None, 0);
        while let Some((key, send)) = sends.peek() {
            let receive = receives.peek();
            match receive.map(|(other, bytes)| (key[..2].cmp(&other[..2]), bytes)) {
                _ if self.cancelled.contains(&(key_tick(key[2]), point(send).1)) => cancelled += 1,
                None | Some((Ordering::Less, _)) => lone_sends += 1,
                Some((Ordering::Greater, _)) => {
                    lone_receives += 1;
                    receives.advance()?;
                    continue;
                }
                Some((Ordering::Equal, receive)) => {
                    let index = category
                        .map_or_else(|| categories.named(b"message", Topology::Arrow), Ok)?;
                    let mut info = [0; 12];
                    info[..4].copy_from_slice(&(key[1] as u32).to_be_bytes());
                    info[4..].copy_from_slice(&send[12..]);
                    sink.push(
                        Topology::Arrow,
                        index,
                        [point(send), point(receive)],
                        arrows,
                        &info,
                    )?;
                    (category, arrows) = (Some(index), arrows + 1);
                    receives.advance()?;
                }
            }
            sends.advance()?;
        }
        receives.for_each(|_, _| {
            lone_receives += 1;
            Ok(())
        })?;
        if let Some(index) = category {
            categories.set_format(index, "msg_tag=%d, msg_size=%l");
        }
        report.tally(
            "unmatched-sends",
            lone_sends,
            "unmatched send",
            "dropped: the trace has no receive to go with",
        );
        report.tally(
            "unmatched-receives",
            lone_receives,
            "unmatched receive",
            "dropped: the trace has no send to go with",
        );
        report.tally("cancelled-sends", cancelled, "cancelled send", "dropped");
        Ok(())
    }
}

//! Matching sends with receives: the nth send of a channel goes with its nth receive.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use byteorder::{ByteOrder, NativeEndian as Ne};
use foldhash::HashMap;

use super::lines::Slot;
use super::record::{Message, Origin, Process};
use crate::base::batch::Key;
use crate::base::budget::Share;
use crate::base::error::Result;
use crate::base::resources::Resources;
use crate::base::sorter::Sorter;
use crate::trace::unmatched::Unmatched;

/// About what a waiting end takes in a hash table that is growing.
const BYTES_PER_END: usize = 256;

/// A send or a receive.
#[derive(Debug, Clone, Copy)]
pub struct End {
    pub time: f64,
    pub slot: Slot,
    pub size: i32,
    is_send: bool,
}

/// A message with both its ends.
#[derive(Debug, Clone, Copy)]
pub struct Matched {
    pub send: End,
    pub receive: End,
    pub tag: i32,
}

/// The ends that wait on one channel: all sends, or all receives. Most channels have one.
struct Queue {
    first: End,
    #[allow(clippy::box_collection)] // One word in the table instead of four.
    later: Option<Box<VecDeque<End>>>,
}

pub struct Messages {
    /// By sender, receiver and tag. An empty queue is removed, which keeps the table in the cache.
    /// A tuple hashes faster than an array.
    waiting: HashMap<(u64, u64, u64), Queue>,
    count: usize,
    resources: Resources,
    /// Receives and sends, once more of them wait than the memory holds.
    spilled: Option<[Sorter; 2]>,
}

impl End {
    fn push_to(self, channel: Key, sorters: &mut [Sorter; 2]) -> Result<()> {
        let Self { time, slot, size, is_send } = self;
        let (id, number) = (slot.id.to_ne_bytes(), slot.number.to_ne_bytes());
        sorters[usize::from(is_send)]
            .push(channel, [&time.to_ne_bytes(), &id, &number, &size.to_ne_bytes()])
    }

    fn decode(bytes: &[u8], is_send: bool) -> Self {
        let slot = Slot { id: Ne::read_i32(&bytes[8..]), number: Ne::read_u32(&bytes[12..]) };
        Self { time: Ne::read_f64(bytes), slot, size: Ne::read_i32(&bytes[16..]), is_send }
    }
}

impl Messages {
    pub fn new(resources: &Resources) -> Self {
        Self { waiting: HashMap::default(), count: 0, resources: resources.clone(), spilled: None }
    }

    /// Takes one end, and returns the message if that completes one.
    #[inline]
    pub fn add(
        &mut self,
        origin: &Origin,
        slot: Slot,
        message: Message,
    ) -> Result<Option<Matched>> {
        let Message { is_send, peer, tag, size } = message;
        let word = |p: Process| u64::from(p.comm as u32) << 32 | u64::from(p.rank as u32);
        let (from, to) = if is_send { (origin.process, peer) } else { (peer, origin.process) };
        let channel = [word(from), word(to), u64::from(tag as u32)];
        let end = End { time: origin.time, slot, size, is_send };
        if let Some(sorters) = &mut self.spilled {
            return end.push_to(channel, sorters).map(|()| None);
        }
        match self.waiting.entry(channel.into()) {
            Entry::Vacant(entry) => _ = entry.insert(Queue { first: end, later: None }),
            Entry::Occupied(mut entry) => {
                let queue = entry.get_mut();
                let other = queue.first;
                if other.is_send != is_send {
                    match queue.later.as_mut().and_then(|later| later.pop_front()) {
                        Some(next) => queue.first = next,
                        None => drop(entry.remove()),
                    }
                    self.count -= 1;
                    let (send, receive) = if is_send { (end, other) } else { (other, end) };
                    return Ok(Some(Matched { send, receive, tag }));
                }
                queue.later.get_or_insert_default().push_back(end);
            }
        }
        self.count += 1;
        if self.count * BYTES_PER_END > self.resources.share(Share::Main) {
            self.spill()?;
        }
        Ok(None)
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let sorters =
            self.spilled.insert([(); 2].map(|()| Sorter::new(&self.resources, Share::SideSort)));
        for (channel, Queue { first, later }) in std::mem::take(&mut self.waiting) {
            let channel = channel.into();
            first.push_to(channel, sorters)?;
            later
                .into_iter()
                .flat_map(|later| *later)
                .try_for_each(|end| end.push_to(channel, sorters))?;
        }
        Ok(())
    }

    /// Hands on the messages that were spilled. Returns the receives and the sends that have no
    /// partner, by the numbers of their lines.
    pub fn finish(self, mut take: impl FnMut(Matched) -> Result<()>) -> Result<[Unmatched; 2]> {
        let mut lone = <[Unmatched; 2]>::default();
        for Queue { first, later } in self.waiting.into_values() {
            for end in later.into_iter().flat_map(|later| *later).chain([first]) {
                lone[usize::from(end.is_send)].add(end.slot.number);
            }
        }
        if let Some([receives, sends]) = self.spilled {
            let mut ends = [receives.finish()?, sends.finish()?];
            loop {
                let behind = match (ends[0].peek(), ends[1].peek()) {
                    (None, None) => break,
                    (Some((channel, receive)), Some((other, send))) if channel == other => {
                        let (send, receive) =
                            (End::decode(send, true), End::decode(receive, false));
                        take(Matched { send, receive, tag: channel[2] as i32 })?;
                        ends.iter_mut().try_for_each(|sorted| sorted.advance())?;
                        continue;
                    }
                    (Some((channel, _)), send) => {
                        usize::from(send.is_some_and(|(other, _)| other < channel))
                    }
                    (None, Some(_)) => 1,
                };
                if let Some((_, bytes)) = ends[behind].peek() {
                    lone[behind].add(End::decode(bytes, behind == 1).slot.number);
                }
                ends[behind].advance()?;
            }
        }
        Ok(lone)
    }
}

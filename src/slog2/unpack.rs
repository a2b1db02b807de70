//! Start order with composites taken apart, so that members come when their own starts do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::cursor::Drawables;
use crate::base::batch::Key;
use crate::base::error::Result;
use crate::trace::drawable::{Drawable, Primitives, Stamp};
use crate::trace::order::Order;

/// A composite whose members are not all handed on yet.
struct Opened<T> {
    bytes: Vec<u8>,
    /// The next member.
    at: usize,
    len: usize,
    stamp: Stamp,
    tag: T,
}

struct Pending<T> {
    slots: Vec<Opened<T>>,
    free: Vec<usize>,
    next: BinaryHeap<Reverse<(Key, usize)>>,
}

/// The place of a drawable among the members that wait. A file does not keep the order between a
/// member and an equal drawable outside its composite, but states of no length have their sequence.
#[inline(always)]
pub fn place(drawable: Drawable<'_>) -> Key {
    let sequence = (drawable.start() == drawable.end()).then(|| drawable.sequence()).flatten();
    let opened = sequence.map_or(drawable.stamp.opened, |sequence| sequence.first | 1 << 63);
    Order::Start.key(Stamp { opened, ..drawable.stamp })
}

/// Hands `drawables`, which are in start order, to `take`. Where `open` returns a tag for a
/// composite, `take` gets each of its members with that tag instead.
pub fn unpack<T: Copy>(
    mut drawables: Drawables,
    mut open: impl FnMut(Drawable<'_>) -> Option<T>,
    mut take: impl FnMut(Drawable<'_>, Option<T>) -> Result<()>,
) -> Result<()> {
    let mut pending = Pending { slots: Vec::new(), free: Vec::new(), next: BinaryHeap::new() };
    while let Some(drawable) = drawables.next()? {
        if !pending.next.is_empty() {
            pending.hand_on(place(drawable), &mut take)?;
        }
        match drawable.is_composite().then(|| open(drawable)).flatten() {
            Some(tag) => pending.add(drawable, tag),
            None => take(drawable, None)?,
        }
    }
    pending.hand_on([u64::MAX; 3], &mut take)
}

impl<T: Copy> Pending<T> {
    fn add(&mut self, composite: Drawable<'_>, tag: T) {
        let mut members = composite.primitives();
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Opened {
                bytes: Vec::new(),
                at: 0,
                len: 0,
                stamp: composite.stamp,
                tag,
            });
            self.slots.len() - 1
        });
        let opened = &mut self.slots[slot];
        members.rest.clone_into(&mut opened.bytes);
        if let Some(first) = members.next() {
            (opened.at, opened.len, opened.tag) = (0, first.bytes.len(), tag);
            opened.stamp = first.stamp;
            self.next.push(Reverse((place(first), slot)));
        }
    }

    /// Hands on the members that come before `limit`.
    fn hand_on(
        &mut self,
        limit: Key,
        take: &mut impl FnMut(Drawable<'_>, Option<T>) -> Result<()>,
    ) -> Result<()> {
        while let Some(mut least) = self.next.peek_mut().filter(|least| least.0.0 < limit) {
            let slot = least.0.1;
            let opened = &mut self.slots[slot];
            let (bytes, rest) = opened.bytes[opened.at..].split_at(opened.len);
            take(Drawable { stamp: opened.stamp, bytes }, Some(opened.tag))?;
            if let Some(member) =
                (Primitives { rest, opened: opened.stamp.opened.wrapping_add(1) }).next()
            {
                least.0.0 = place(member);
                opened.stamp = member.stamp;
                (opened.at, opened.len) = (opened.at + opened.len, member.bytes.len());
            } else {
                PeekMut::pop(least);
                self.free.push(slot);
            }
        }
        Ok(())
    }
}

//! A track: (time, word) records in time order, each of which holds until the next.
//!
//! It lies in the index file in blocks. A list of [`Entry`]s says where, and when each begins. Only
//! the blocks that a question needs are read, and each is held against its checksum.

use std::fs::File;
use std::os::unix::fs::FileExt;

use byteorder::{ByteOrder, LittleEndian as Le};
use xxhash_rust::xxh3::xxh3_64;

use crate::trace::call_path::{PathId, ROOT};

/// The most bytes of a block: a whole number of records of either size. Reading one takes about
/// as long as mapping a page would.
pub const MAX_BLOCK: usize = 6 << 10;

/// Where a block is.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    /// The time of its first record.
    pub begin: f64,
    pub offset: u64,
    pub size: u32,
    pub checksum: u32,
}

impl Entry {
    pub const SIZE: usize = 24;

    pub fn of(block: &[u8], offset: u64) -> Self {
        let size = block.len() as u32;
        Self { begin: Le::read_f64(block), offset, size, checksum: xxh3_64(block) as u32 }
    }

    pub fn encode(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        Le::write_u64_into(&[self.begin.to_bits(), self.offset], &mut bytes[..16]);
        Le::write_u32_into(&[self.size, self.checksum], &mut bytes[16..]);
        bytes
    }

    pub fn decode(bytes: &[u8; Self::SIZE]) -> Self {
        Self {
            begin: Le::read_f64(bytes),
            offset: Le::read_u64(&bytes[8..]),
            size: Le::read_u32(&bytes[16..]),
            checksum: Le::read_u32(&bytes[20..]),
        }
    }
}

/// The index file no longer has the bytes that were written to it.
#[derive(Debug, Clone, Copy)]
pub struct Damaged;

/// A search narrows the records down to this many, and then counts.
const NEAR: usize = 16;

/// What a track says about a time.
pub trait Word: Copy {
    /// The bytes of a record, its time included.
    const RECORD: usize;
    /// What holds before the first record.
    const NONE: Self;
    fn read(bytes: &[u8]) -> Self;
    fn bits(self) -> u64;
}

impl Word for PathId {
    const RECORD: usize = 12;
    const NONE: Self = ROOT;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Le::read_u32(bytes)
    }

    #[inline]
    fn bits(self) -> u64 {
        self.into()
    }
}

impl Word for f64 {
    const RECORD: usize = 16;
    const NONE: Self = f64::NAN;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Le::read_f64(bytes)
    }

    #[inline]
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

/// A place in a track that only moves forward. Its words count only if [`Cursor::finish`] succeeds.
pub struct Cursor<'a, W> {
    file: &'a File,
    /// The blocks after this one, and when the first of them begins.
    later: std::vec::IntoIter<Entry>,
    later_begin: f64,
    block: Vec<u8>,
    /// Where the records that are still ahead begin in it.
    ahead: usize,
    word: W,
    is_damaged: bool,
}

impl<'a, W: Word> Cursor<'a, W> {
    pub fn new(file: &'a File, entries: Vec<Entry>) -> Self {
        Self {
            file,
            later_begin: begin(&entries),
            later: entries.into_iter(),
            block: Vec::new(),
            ahead: 0,
            word: W::NONE,
            is_damaged: false,
        }
    }

    /// The word that holds at `time`.
    #[inline]
    pub fn at(&mut self, time: f64) -> W {
        if time >= self.later_begin {
            self.enter_block(time);
        }
        if self.next_change() > time {
            return self.word;
        }
        let passed = count_until::<W>(&self.block[self.ahead..], time);
        if passed > 0 {
            self.pass(passed);
        }
        self.word
    }

    #[inline]
    fn pass(&mut self, records: usize) {
        self.ahead += records * W::RECORD;
        self.word = W::read(&self.block[self.ahead - W::RECORD + 8..]);
    }

    /// Tells the start, the length and the word of each stretch from `from` to `to`.
    #[inline]
    pub fn stretches(&mut self, mut from: f64, to: f64, mut take: impl FnMut(f64, f64, W)) {
        self.at(from);
        loop {
            let until = self.next_change();
            if !(until < to && until > from) {
                return take(from, to - from, self.word);
            }
            take(from, until - from, self.word);
            from = until;
            if self.ahead < self.block.len() {
                self.pass(1);
            } else {
                self.at(from);
            }
        }
    }

    #[inline]
    fn next_change(&self) -> f64 {
        self.block.get(self.ahead..self.ahead + W::RECORD).map_or(self.later_begin, Le::read_f64)
    }

    #[inline(never)]
    fn enter_block(&mut self, time: f64) {
        let begun = self.later.as_slice().partition_point(|entry| entry.begin <= time);
        if let Some(entry) = begun.checked_sub(1).and_then(|last| self.later.nth(last)) {
            self.ahead = 0;
            self.block.resize(entry.size as usize, 0);
            let read = self.file.read_exact_at(&mut self.block, entry.offset);
            if read.is_err() || xxh3_64(&self.block) as u32 != entry.checksum {
                self.is_damaged = true;
                self.block.clear();
            }
        }
        self.later_begin = begin(self.later.as_slice());
    }

    pub fn finish(self) -> Result<(), Damaged> {
        if self.is_damaged { Err(Damaged) } else { Ok(()) }
    }
}

fn begin(entries: &[Entry]) -> f64 {
    entries.first().map_or(f64::INFINITY, |entry| entry.begin)
}

/// How many of `records` are not after `time`. It is quickest when they are few.
#[inline]
fn count_until<W: Word>(records: &[u8], time: f64) -> usize {
    let is_due = |at: usize| Le::read_f64(&records[at * W::RECORD..]) <= time;
    let (count, mut low, mut reach) = (records.len() / W::RECORD, 0, NEAR);
    while low + reach < count && is_due(low + reach) {
        (low, reach) = (low + reach, 2 * reach);
    }
    while reach > NEAR {
        reach /= 2;
        low += if low + reach < count && is_due(low + reach) { reach } else { 0 };
    }
    let due = |near: &[u8]| {
        near.chunks_exact(W::RECORD).filter(|record| Le::read_f64(record) <= time).count()
    };
    let rest = &records[low * W::RECORD..];
    // A fixed length lets the compiler unroll the count.
    low + rest.get(..NEAR * W::RECORD).map_or_else(|| due(rest), due)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_right_at_any_distance() {
        for count in [0, 1, 15, 16, 17, 48, 49, 300] {
            let record = |n: u32| [&f64::from(n).to_le_bytes()[..], &[0; 4]].concat();
            let records: Vec<u8> = (1..=count).flat_map(record).collect();
            for time in 0..310 {
                assert_eq!(count_until::<PathId>(&records, time.into()), time.min(count) as usize);
            }
        }
    }
}

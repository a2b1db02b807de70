//! A track: (time, word) records in time order, each of which holds until the next.
//!
//! It lies in the index file in chunks. A list of [`Entry`]s says where, and when each begins.

use byteorder::{ByteOrder, LittleEndian as Le};

use crate::trace::call_path::{PathId, ROOT};

/// A chunk's first time, its offset and its size in bytes.
pub type Entry = [u8; 24];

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

/// A place in a track that only moves forward.
pub struct Cursor<'a, W> {
    file: &'a [u8],
    /// The chunks after this one, and when the first of them begins.
    later: &'a [Entry],
    later_begin: f64,
    /// The records of this chunk that are still ahead.
    ahead: &'a [u8],
    word: W,
}

impl<'a, W: Word> Cursor<'a, W> {
    pub fn new(file: &'a [u8], chunks: &'a [Entry]) -> Self {
        Self { file, later: chunks, later_begin: begin(chunks), ahead: &[], word: W::NONE }
    }

    /// The word that holds at `time`.
    #[inline]
    pub fn at(&mut self, time: f64) -> W {
        if time >= self.later_begin {
            self.enter_chunk(time);
        }
        if self.next_change() > time {
            return self.word;
        }
        let passed = count_until::<W>(self.ahead, time);
        if passed > 0 {
            let (behind, ahead) = self.ahead.split_at(passed * W::RECORD);
            (self.word, self.ahead) = (W::read(&behind[behind.len() - W::RECORD + 8..]), ahead);
        }
        self.word
    }

    /// Tells the start, the length and the word of each stretch from `from` to `to`.
    #[inline]
    pub fn stretches(&mut self, mut from: f64, to: f64, mut take: impl FnMut(f64, f64, W)) {
        self.at(from);
        loop {
            let until = self.next_change();
            // Only in a damaged file does time fail to advance.
            if !(until < to && until > from) {
                return take(from, to - from, self.word);
            }
            take(from, until - from, self.word);
            from = until;
            match self.ahead.split_off(..W::RECORD) {
                Some(record) => self.word = W::read(&record[8..]),
                None => drop(self.at(from)),
            }
        }
    }

    #[inline]
    fn next_change(&self) -> f64 {
        self.ahead.get(..W::RECORD).map_or(self.later_begin, Le::read_f64)
    }

    #[cold]
    fn enter_chunk(&mut self, time: f64) {
        let begun = self.later.partition_point(|entry| Le::read_f64(entry) <= time);
        let (passed, later) = self.later.split_at(begun);
        if let Some(entry) = passed.last() {
            let [at, size] = [8, 16].map(|field| Le::read_u64(&entry[field..]) as usize);
            self.ahead = self.file.get(at..at.saturating_add(size)).unwrap_or_default();
        }
        (self.later, self.later_begin) = (later, begin(later));
    }
}

fn begin(chunks: &[Entry]) -> f64 {
    chunks.first().map_or(f64::INFINITY, |entry| Le::read_f64(entry))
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

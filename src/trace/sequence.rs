//! The nesting that times cannot show.
//!
//! Under a coarse clock many calls have no length and share one instant, at which longer calls may
//! also end and start. A source of enter and leave records knows which of them is in which. Its
//! importer keeps that as a [`Sequence`] at the end of a state's info, where other readers take it
//! for the junk that may follow info values (docs/formats.md).

use byteorder::{BigEndian as Be, ByteOrder};

use super::drawable::MAX_COUNT;
use crate::base::int_map::IntMap;

const MARK: &[u8; 7] = b"\0\xffORDER";
/// The two numbers, the size of the padding, and the mark.
const TRAILER: usize = 8 + 8 + 1 + MARK.len();

/// An event of MPE's has this much info or none, whatever its format announces.
pub const CLOG2_INFO: u8 = 32;

/// Where a state is in the order in which the states of its thread were entered.
///
/// Only states of no length and those around them need one. The numbers still hold after a filter
/// has removed some states.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sequence {
    /// The state's own number.
    pub first: u64,
    /// No state of no length in it has a greater number, and all later ones do.
    pub last: u64,
}

impl Sequence {
    /// Whether the state of no length that has `inner` was entered while this one was open.
    pub fn holds(self, inner: Self) -> bool {
        self.first < inner.first && inner.first <= self.last
    }

    /// Parts stored info into the drawable's own bytes and its sequence.
    #[inline]
    pub fn split(stored: &[u8]) -> (&[u8], Option<Self>) {
        let Some((padded, trailer)) = stored.split_last_chunk::<TRAILER>() else {
            return (stored, None);
        };
        if !trailer.ends_with(MARK) {
            return (stored, None);
        }
        let own = &padded[..padded.len().saturating_sub(trailer[16].into())];
        (own, Some(Self { first: Be::read_u64(trailer), last: Be::read_u64(&trailer[8..]) }))
    }

    /// Appends itself to a state's info, unless SLOG2 has no room for that. Empty info first gets
    /// `padding` zeros, or Jumpshot would read the sequence as the values that the state lacks.
    pub fn append_to(self, info: &mut Vec<u8>, padding: u8) {
        let padding = if info.is_empty() { padding } else { 0 };
        if info.len() + TRAILER <= MAX_COUNT {
            info.resize(info.len() + usize::from(padding), 0);
            info.extend([self.first, self.last].map(u64::to_be_bytes).as_flattened());
            info.push(padding);
            info.extend(MARK);
        }
    }
}

/// Gives states their sequences as they are left, innermost first.
#[derive(Debug, Default)]
pub struct Sequencer {
    /// By thread, the greatest number of a state of no length. It is `None` before the first.
    latest: Option<IntMap<u64>>,
    padding: u8,
    info: Vec<u8>,
}

impl Sequencer {
    /// For a format in which a state may lack its category's values, which take up to `padding` bytes.
    pub fn with_padding(padding: u8) -> Self {
        Self { padding, ..Self::default() }
    }

    /// The info to store for a state that has just been left. `opened` grows with the order in which
    /// the states of one `thread` were entered.
    #[inline(always)]
    pub fn leave<'a>(
        &'a mut self,
        thread: impl FnOnce() -> i32,
        opened: u64,
        has_length: bool,
        info: &'a [u8],
    ) -> &'a [u8] {
        if has_length && self.latest.is_none() {
            return info;
        }
        self.number(thread(), opened, has_length, info)
    }

    #[inline(never)]
    fn number<'a>(
        &'a mut self,
        thread: i32,
        opened: u64,
        has_length: bool,
        info: &'a [u8],
    ) -> &'a [u8] {
        let latest = self.latest.get_or_insert_default();
        let last = match latest.get(thread).filter(|&last| last > opened) {
            Some(last) => last,
            None if has_length => return info,
            None => {
                latest.insert(thread, opened);
                opened
            }
        };
        info.clone_into(&mut self.info);
        Sequence { first: opened, last }.append_to(&mut self.info, self.padding);
        &self.info
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_state_of_no_length_and_those_around_it_get_a_sequence() {
        let mut sequencer = Sequencer::with_padding(4);
        let mut leave = |thread, opened, has_length, info: &[u8]| {
            let (own, sequence) =
                Sequence::split(sequencer.leave(|| thread, opened, has_length, info));
            assert_eq!(own, info);
            sequence.map(|sequence| (sequence.first, sequence.last))
        };
        assert_eq!(leave(0, 2, true, b""), None);
        assert_eq!(leave(0, 4, false, b"jid"), Some((4, 4)));
        assert_eq!(leave(0, 3, false, b""), Some((3, 4)));
        assert_eq!(leave(0, 5, true, b""), None);
        assert_eq!(leave(1, 0, true, b""), None);
        assert_eq!(leave(0, 1, true, b""), Some((1, 4)));
    }

    #[test]
    fn the_stored_bytes() {
        let mut info = Vec::new();
        Sequence { first: 2, last: 0x103 }.append_to(&mut info, 3);
        assert_eq!(info, b"\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\x01\x03\x03\0\xffORDER");
    }
}

//! OTF2's files as records, and records as numbers.

use std::fs::File;
use std::path::Path;

use crate::trace::error::{Error, InFile, Result};
use crate::trace::source::Source;

const END_OF_CHUNK: u8 = 0;
const END_OF_BUFFER: u8 = 1;
const END_OF_FILE: u8 = 2;
const CHUNK: u8 = 3;
const CHUNK_HEAD: usize = 18;
pub const TIMESTAMP: u8 = 5;

/// Bytes in the order of the machine that wrote them. A read past their end gives `None`.
#[derive(Debug, Clone, Copy)]
pub struct Bytes<'a> {
    pub rest: &'a [u8],
    big_endian: bool,
}

impl<'a> Bytes<'a> {
    /// What follows the two bytes that start a chunk or an anchor.
    pub fn after_mark(bytes: &'a [u8]) -> Option<Self> {
        match bytes {
            [CHUNK, order @ (0x42 | 0x23), rest @ ..] => {
                Some(Self { rest, big_endian: *order == 0x23 })
            }
            _ => None,
        }
    }

    #[inline]
    pub fn take(&mut self, size: usize) -> Option<Self> {
        Some(Self { rest: self.rest.split_off(..size)?, ..*self })
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// Eight bytes.
    #[inline]
    pub fn full(&mut self) -> Option<u64> {
        let bytes = *self.take(8)?.rest.first_chunk()?;
        Some(if self.big_endian { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) })
    }

    /// A length and that many bytes. The length 255 stands for all ones, which means undefined.
    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        let bytes = match self.byte()? {
            size @ ..=8 => self.take(size.into())?.rest.iter(),
            size => return (size == 0xff).then_some(u64::MAX),
        };
        let add = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Some(if self.big_endian { bytes.fold(0, add) } else { bytes.rfold(0, add) })
    }

    /// A number of 32 bits.
    #[inline]
    pub fn id(&mut self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }

    /// `count` numbers. Each takes a byte at least, so a false count allocates nothing.
    pub fn numbers(&mut self, count: u64) -> Option<Vec<u64>> {
        (0..count).map(|_| self.number()).collect()
    }

    /// The fields of the record whose kind was just read.
    #[inline]
    fn fields(&mut self, kind: u8, is_event: bool) -> Option<Self> {
        let size = match kind {
            TIMESTAMP if is_event => 8,
            // These are one number and have no length of their own.
            12 | 13 | 16 | 17 | 20 | 21 | 24 | 28..=30 if is_event => match *self.rest.first()? {
                0xff => 1,
                size => 1 + usize::from(size),
            },
            _ => match self.byte()? {
                0xff => self.full()?.try_into().ok()?,
                size => size.into(),
            },
        };
        self.take(size)
    }
}

/// Why a record was not taken.
pub enum Stop {
    /// What is wrong with it.
    Bad(&'static str),
    Failed(Box<Error>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.into())
    }
}

pub const MALFORMED: Stop = Stop::Bad("a record is malformed");

pub fn open(path: &Path) -> Result<Source> {
    let name = path.display().to_string();
    Source::new(&name, File::open(path).in_file(&name)?)
}

/// Hands the kind and the fields of each record of a file to `take`.
#[inline]
pub fn read(
    source: &Source,
    chunk_size: usize,
    is_event: bool,
    mut take: impl FnMut(u8, Bytes<'_>) -> Result<(), Stop>,
) -> Result<()> {
    let mut buffer = vec![0; source.len().min(chunk_size as u64) as usize];
    for start in (0..source.len()).step_by(chunk_size) {
        let chunk = &mut buffer[..(source.len() - start).min(chunk_size as u64) as usize];
        source.read_at(start, chunk)?;
        let damaged = |left: usize, what| {
            Error::damaged(source.name(), start + (chunk.len() - left) as u64, what)
        };
        let mut bytes = Bytes::after_mark(chunk)
            .and_then(|mut bytes| bytes.take(CHUNK_HEAD - 2).map(|_| bytes))
            .ok_or_else(|| damaged(chunk.len(), "a chunk has no header"))?;
        loop {
            let left = bytes.rest.len();
            let kind = match bytes.byte() {
                None | Some(END_OF_CHUNK) => break,
                Some(END_OF_BUFFER | END_OF_FILE) => return Ok(()),
                Some(kind) => kind,
            };
            let fields =
                bytes.fields(kind, is_event).ok_or(Stop::Bad("a record runs past the end"));
            match fields.and_then(|fields| take(kind, fields)) {
                Ok(()) => {}
                Err(Stop::Bad(what)) => return Err(damaged(left, what)),
                Err(Stop::Failed(error)) => return Err(*error),
            }
        }
    }
    Err(Error::damaged(source.name(), source.len(), "the end mark is missing"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_in_both_byte_orders() {
        let read = |bytes| Bytes::after_mark(bytes)?.numbers(3);
        assert_eq!(read(b"\x03\x42\x02\x01\x02\x00\xff"), Some(vec![0x201, 0, u64::MAX]));
        assert_eq!(read(b"\x03\x23\x02\x01\x02\x00\xff"), Some(vec![0x102, 0, u64::MAX]));
        assert_eq!(read(b"\x03\x42\x00\x00\x09123456789"), None);
        assert_eq!(read(b"\x03\x42\x00\x00\x02\x01"), None);
    }
}

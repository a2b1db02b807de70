//! A log's blocks and the records in them.

use std::marker::PhantomData;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use super::preamble::{PREAMBLE_SIZE, Preamble};
use crate::trace::drawable::MAX_TIME;
use crate::trace::error::{Error, Result};
use crate::trace::resources::Progress;
use crate::trace::source::Source;
use crate::trace::text::Text;

const HEAD_SIZE: usize = 24;
/// The size of the body of each type of record.
const BODY_SIZES: [usize; 12] = [0, 0, 112, 104, 40, 8, 40, 24, 16, 48, 48, 8];
const TABLE_ENTRY_SIZE: u64 = 40;
const READ_BYTES: usize = 128 << 10;
const SEND: i32 = -101;
const RECEIVE: i32 = -102;
/// The event id that marks a record as void.
const VOID: i32 = -1;

/// A process, as a communicator knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Process {
    pub comm: i32,
    pub rank: i32,
}

/// What every record starts with.
#[derive(Debug, Clone, Copy)]
pub struct Origin {
    /// The record's offset in the file.
    pub at: u64,
    pub time: f64,
    pub process: Process,
    pub thread: i32,
}

/// The description of a state, or of a solo event.
#[derive(Debug, Clone, PartialEq)]
pub struct Definition {
    pub event: i32,
    pub end_event: Option<i32>,
    pub color: Text,
    pub name: Text,
    pub format: Text,
}

#[derive(Debug, Clone, Copy)]
pub struct Message {
    pub is_send: bool,
    pub peer: Process,
    pub tag: i32,
    pub size: i32,
}

/// The record that a process joined a communicator.
#[derive(Debug, Clone, Copy)]
pub struct Membership<'a> {
    pub kind: i32,
    pub process: Process,
    pub world_rank: i32,
    /// The host of the process that made the communicator.
    pub host: &'a [u8],
}

/// What a scan tells. Records of other types are skipped.
pub trait Visitor {
    fn define(&mut self, definition: Definition) -> Result<()>;
    fn event(&mut self, _origin: Origin, _event: i32, _info: &[u8]) -> Result<()> {
        Ok(())
    }
    fn message(&mut self, _origin: Origin, _message: Message) -> Result<()> {
        Ok(())
    }
    fn membership(&mut self, _membership: Membership<'_>) {}
    /// Whether the scan should stop.
    fn has_enough(&self) -> bool {
        false
    }
}

impl Visitor for Vec<Definition> {
    fn define(&mut self, definition: Definition) -> Result<()> {
        self.push(definition);
        Ok(())
    }
}

/// An open log.
#[derive(Debug, Clone)]
pub struct Log {
    pub source: Source,
    pub preamble: Preamble,
}

impl Log {
    pub fn open(source: Source) -> Result<Self> {
        let preamble = Preamble::read(&source)?;
        Ok(Self { source, preamble })
    }

    /// Shows `visitor` every record up to the end-of-log record, which must be there.
    pub fn scan(&self, visitor: &mut impl Visitor, progress: &Progress) -> Result<()> {
        let size = self.preamble.block_size;
        let end = self.preamble.table_at.unwrap_or(u64::MAX).min(self.source.len());
        progress.expect(end - PREAMBLE_SIZE);
        let (mut at, mut buffer) = (PREAMBLE_SIZE, Vec::new());
        while at < end && !visitor.has_enough() {
            buffer.resize((end - at).min((READ_BYTES.div_ceil(size) * size) as u64) as usize, 0);
            self.source.read_at(at, &mut buffer)?;
            progress.advance(buffer.len() as u64);
            for bytes in buffer.chunks(size) {
                let file = self.source.name();
                let ended = match self.preamble.big_endian {
                    true => {
                        Block::<BigEndian> { file, at, bytes, order: PhantomData }.scan(visitor)?
                    }
                    false => Block::<LittleEndian> { file, at, bytes, order: PhantomData }
                        .scan(visitor)?,
                };
                if ended {
                    return self.check_length(at + size as u64);
                }
                at += bytes.len() as u64;
            }
        }
        if visitor.has_enough() {
            return Ok(());
        }
        Err(Error::damaged(self.source.name(), end, "the log stops without an end-of-log record"))
    }

    /// A finished log has all of its last block, and its communicator table after that.
    fn check_length(&self, last_block_end: u64) -> Result<()> {
        let len = self.source.len();
        let mut needed = self.preamble.table_at.unwrap_or(last_block_end);
        if self.preamble.table_at.is_some() && len > needed {
            let read =
                if self.preamble.big_endian { BigEndian::read_u32 } else { LittleEndian::read_u32 };
            let count = self.source.bytes(needed, 4)?.get(..4).map_or(0, read);
            needed += 4 + TABLE_ENTRY_SIZE * u64::from(count);
        }
        if len < needed {
            return Err(Error::damaged(
                self.source.name(),
                len,
                format!("the log should reach byte {needed}, but ends"),
            ));
        }
        Ok(())
    }

    /// Every definition in the log, in order.
    pub fn definitions(&self) -> Result<Vec<Definition>> {
        let mut definitions = Vec::new();
        self.scan(&mut definitions, &Progress::default())?;
        Ok(definitions)
    }
}

struct Block<'a, B> {
    file: &'a str,
    at: u64,
    bytes: &'a [u8],
    order: PhantomData<B>,
}

impl<B: ByteOrder> Block<'_, B> {
    #[cold]
    fn damaged(&self, at: usize, what: impl Into<String>) -> Error {
        Error::damaged(self.file, self.at + at as u64, what)
    }

    /// Returns whether the log ends in this block.
    #[inline]
    fn scan(&self, visitor: &mut impl Visitor) -> Result<bool> {
        let mut at = 0;
        loop {
            let cut = || self.damaged(at, "a record is cut off");
            let (head, rest) = self.bytes[at..].split_first_chunk::<HEAD_SIZE>().ok_or_else(cut)?;
            let kind = B::read_i32(&head[20..]);
            let Some(&size) = BODY_SIZES.get(kind as usize) else {
                return Err(self.damaged(at + 20, format!("a record has the unknown type {kind}")));
            };
            let body = rest.get(..size).ok_or_else(cut)?;
            let int = |n: usize| B::read_i32(&body[4 * n..]);
            let origin = || {
                let process =
                    Process { comm: B::read_i32(&head[8..]), rank: B::read_i32(&head[12..]) };
                let (time, thread) = (B::read_f64(head), B::read_i32(&head[16..]));
                match time.abs() <= MAX_TIME {
                    true => Ok(Origin { at: self.at + at as u64, time, process, thread }),
                    false => {
                        Err(self.damaged(at, format!("a record has the impossible time {time:?}")))
                    }
                }
            };
            match kind {
                5 | 6 if int(0) != VOID => visitor.event(origin()?, int(0), &body[8..])?,
                7 if int(0) != VOID => {
                    if !matches!(int(0), SEND | RECEIVE) {
                        return Err(self
                            .damaged(at + HEAD_SIZE, "a message is neither a send nor a receive"));
                    }
                    let peer = Process { comm: int(1), rank: int(2) };
                    visitor.message(
                        origin()?,
                        Message { is_send: int(0) == SEND, peer, tag: int(3), size: int(4) },
                    )?;
                }
                0 | 1 => return Ok(kind == 0),
                2 => visitor.define(definition(int(1), Some(int(2)), &body[16..]))?,
                3 => visitor.define(definition(int(0), None, &body[8..]))?,
                9 => {
                    let process = Process { comm: int(1), rank: int(2) };
                    visitor.membership(Membership {
                        kind: int(0),
                        process,
                        world_rank: int(3),
                        host: &body[28..],
                    });
                }
                _ => {}
            }
            at += HEAD_SIZE + size;
        }
    }
}

fn definition(event: i32, end_event: Option<i32>, texts: &[u8]) -> Definition {
    let [color, name, format] =
        [&texts[..24], &texts[24..56], &texts[56..]].map(Text::from_c_field);
    Definition { event, end_event, color, name, format }
}

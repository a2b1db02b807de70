//! The records in one block of a log.

use byteorder::{BigEndian, ByteOrder};

use crate::base::error::Result;
use crate::base::text::Text;
use crate::trace::drawable::MAX_TIME;

const SEND: i32 = -101;
const RECEIVE: i32 = -102;
/// The event id that marks a record as void.
const VOID: i32 = -1;
/// The size of the body of each type of CLOG2 record.
const BODY_SIZES: [usize; 12] = [0, 0, 112, 104, 40, 8, 40, 24, 16, 48, 48, 8];
const CLOG_HEAD_SIZE: usize = 24;

/// A process, as a communicator knows it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Process {
    pub comm: i32,
    pub rank: i32,
}

/// What every record starts with.
#[derive(Debug, Clone, Copy, Default)]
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
    /// The same on all its members. It ends with the host of the process that made it.
    pub id: &'a [u8],
}

/// What a scan tells. Records of other types are skipped.
pub trait Visitor {
    fn define(&mut self, definition: Definition);
    fn event(&mut self, _origin: Origin, _event: i32, _info: &[u8]) -> Result<()> {
        Ok(())
    }
    fn message(&mut self, _origin: Origin, _message: Message) -> Result<()> {
        Ok(())
    }
    fn membership(&mut self, _membership: Membership<'_>) -> Result<()> {
        Ok(())
    }
    /// The correction of the rank's clock from here on.
    fn shift(&mut self, _seconds: f64) {}
    /// Whether the scan should stop.
    fn has_enough(&self) -> bool {
        false
    }
}

impl Visitor for Vec<Definition> {
    fn define(&mut self, definition: Definition) {
        self.push(definition);
    }
}

/// Why the scan of a block stopped. Offsets are within the block.
#[derive(Debug, PartialEq)]
pub enum Stop {
    EndOfBlock,
    EndOfLog(usize),
    /// The bytes run out in the record here.
    Cut(usize),
    /// The record here makes no sense. The one at `next`, if that is known, may.
    Bad {
        at: usize,
        what: String,
        next: Option<usize>,
    },
}

/// One block, and its offset in the file.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
}

#[cold]
fn unknown_type(at: usize, kind: i32) -> Stop {
    Stop::Bad { at, what: format!("a record has the unknown type {kind}"), next: None }
}

#[cold]
fn bad_time(at: usize, time: f64, next: usize) -> Stop {
    Stop::Bad { at, what: format!("a record has the impossible time {time:?}"), next: Some(next) }
}

impl Block<'_> {
    /// Scans CLOG2 from offset `at`. `EARLY` is for 02.10 and 02.20, which know no communicators.
    #[inline]
    pub fn scan<B: ByteOrder, const EARLY: bool>(
        self,
        mut at: usize,
        visitor: &mut impl Visitor,
    ) -> Result<Stop> {
        let head_size = if EARLY { 16 } else { 24 };
        loop {
            let Some((head, rest)) = self.bytes[at..].split_at_checked(head_size) else {
                return Ok(Stop::Cut(at));
            };
            let word = |n: usize| B::read_i32(&head[8 + 4 * n..]);
            let kind = word(if EARLY { 0 } else { 3 });
            let size = match BODY_SIZES.get(kind as usize) {
                Some(_) if EARLY && kind == 9 => 16,
                Some(&size) => size,
                None => return Ok(unknown_type(at, kind)),
            };
            let Some(body) = rest.get(..size) else {
                return Ok(Stop::Cut(at));
            };
            let (int, next) = (|n: usize| B::read_i32(&body[4 * n..]), at + head_size + size);
            let (comm, thread) = if EARLY { (0, 0) } else { (word(0), word(2)) };
            let (time, process) = (B::read_f64(head), Process { comm, rank: word(1) });
            let origin = Origin { at: self.offset + at as u64, time, process, thread };
            match kind {
                5..=7 if int(0) == VOID => {}
                5..=7 if time.is_nan() || time.abs() > MAX_TIME => {
                    return Ok(bad_time(at, time, next));
                }
                5 | 6 => visitor.event(origin, int(0), &body[8..])?,
                7 if matches!(int(0), SEND | RECEIVE) => {
                    let (comm, tag) = if EARLY { (0, int(1)) } else { (int(1), int(3)) };
                    let peer = Process { comm, rank: int(2) };
                    visitor.message(
                        origin,
                        Message { is_send: int(0) == SEND, peer, tag, size: int(4) },
                    )?;
                }
                7 => {
                    return Ok(Stop::Bad {
                        at,
                        what: "a message is neither a send nor a receive".into(),
                        next: Some(next),
                    });
                }
                0 => return Ok(Stop::EndOfLog(at)),
                1 => return Ok(Stop::EndOfBlock),
                2 => visitor.define(definition(int(1), Some(int(2)), &body[16..], 32)),
                3 => visitor.define(definition(int(0), None, &body[8..], 32)),
                9 if !EARLY => {
                    let process = Process { comm: int(1), rank: int(2) };
                    visitor.membership(Membership {
                        kind: int(0),
                        process,
                        world_rank: int(3),
                        id: &body[16..],
                    })?;
                }
                11 => match B::read_f64(body) {
                    seconds if seconds.abs() <= MAX_TIME => visitor.shift(seconds),
                    seconds => return Ok(bad_time(at, seconds, next)),
                },
                _ => {}
            }
            at = next;
        }
    }

    /// Scans the CLOG that came before CLOG2, from offset `at`.
    pub fn scan_clog(self, mut at: usize, visitor: &mut impl Visitor) -> Result<Stop> {
        loop {
            let Some(head) = self.bytes[at..].get(..CLOG_HEAD_SIZE) else {
                return Ok(Stop::Cut(at));
            };
            let [kind, words, rank] = [8, 12, 16].map(|at| BigEndian::read_i32(&head[at..]));
            // A record states its length, since the sizes of its texts changed over the years.
            let least = match kind {
                -1 => return Ok(Stop::EndOfBlock),
                -2 => return Ok(Stop::EndOfLog(at)),
                1..=8 => [5, 6, 6, 5, 4, 8, 4, 4][kind as usize - 1],
                _ => return Ok(unknown_type(at, kind)),
            };
            if !(least..=32).contains(&words) {
                return Ok(Stop::Bad {
                    at,
                    what: format!("a record has the impossible length {words}"),
                    next: None,
                });
            }
            let (time, next) = (BigEndian::read_f64(head), at + 8 * words as usize);
            let Some(body) = self.bytes.get(at + CLOG_HEAD_SIZE..next) else {
                return Ok(Stop::Cut(at));
            };
            if time.is_nan() || time.abs() > MAX_TIME {
                return Ok(bad_time(at, time, next));
            }
            let int = |n: usize| BigEndian::read_i32(&body[4 * n..]);
            let origin = Origin {
                at: self.offset + at as u64,
                time,
                process: Process { comm: 0, rank },
                thread: 0,
            };
            let message = |rank, tag, size| Message {
                is_send: int(0) == SEND,
                peer: Process { comm: 0, rank },
                tag,
                size,
            };
            match (kind, int(0)) {
                (1, SEND | RECEIVE) => {
                    let text = Text::from_c_field(&body[16..]).to_str().into_owned();
                    let number = |n| {
                        text.split_whitespace()
                            .nth(n)
                            .and_then(|word| word.parse().ok())
                            .unwrap_or(0)
                    };
                    visitor.message(origin, message(int(1), number(0), number(1)))?;
                }
                (2, SEND | RECEIVE) => visitor.message(origin, message(int(2), int(1), int(4)))?,
                // Void records, and constants.
                (1, 0 | -201) => {}
                (1, event) => visitor.event(origin, event, &[])?,
                (5, event) => visitor.define(definition(
                    event,
                    None,
                    &[&[0; 24], &body[8..]].concat(),
                    body.len() - 8,
                )),
                (6, _) => {
                    visitor.define(definition(int(1), Some(int(2)), &body[16..], body.len() - 40))
                }
                _ => {}
            }
            at = next;
        }
    }
}

/// Whether these first bytes are CLOG's. It has no mark, so they must be records that make sense.
pub fn is_clog(start: &[u8]) -> bool {
    let stop =
        Block { offset: 0, bytes: &start[..start.len().min(512)] }.scan_clog(0, &mut Vec::new());
    let starts_with_content = start.get(8..12).is_some_and(|kind| BigEndian::read_i32(kind) > 0);
    starts_with_content && !matches!(stop, Ok(Stop::Bad { at: ..128, .. } | Stop::Cut(0)) | Err(_))
}

fn definition(event: i32, end_event: Option<i32>, texts: &[u8], name_size: usize) -> Definition {
    let (color, rest) = texts.split_at(24);
    let (name, format) = rest.split_at(name_size);
    let [color, name, format] = [color, name, format].map(Text::from_c_field);
    Definition { event, end_event, color, name, format }
}

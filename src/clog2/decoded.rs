//! The records of some blocks, decoded on one thread for a visitor on another.

use super::record::{Definition, Membership, Message, Origin, Process, Visitor};
use crate::base::batch::append;
use crate::base::error::Result;

/// Each kind has its own list, so that the most common records take the least room.
#[derive(Default)]
pub struct Decoded {
    records: Vec<Record>,
    infos: Vec<u8>,
    messages: Vec<Message>,
    others: Vec<Other>,
}

struct Record {
    origin: Origin,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Event { event: i32, info_size: u8 },
    Message,
    Other,
}

enum Other {
    Definition(Definition),
    Membership { kind: i32, process: Process, world_rank: i32, id: Vec<u8> },
    Shift(f64),
}

impl Visitor for Decoded {
    fn define(&mut self, definition: Definition) {
        self.push_other(Other::Definition(definition));
    }

    #[inline(always)]
    fn event(&mut self, origin: Origin, event: i32, info: &[u8]) -> Result<()> {
        append(&mut self.infos, info);
        self.records
            .push(Record { origin, kind: Kind::Event { event, info_size: info.len() as u8 } });
        Ok(())
    }

    #[inline(always)]
    fn message(&mut self, origin: Origin, message: Message) -> Result<()> {
        self.messages.push(message);
        self.records.push(Record { origin, kind: Kind::Message });
        Ok(())
    }

    fn membership(
        &mut self,
        Membership { kind, process, world_rank, id }: Membership<'_>,
    ) -> Result<()> {
        self.push_other(Other::Membership { kind, process, world_rank, id: id.to_vec() });
        Ok(())
    }

    fn shift(&mut self, seconds: f64) {
        self.push_other(Other::Shift(seconds));
    }
}

impl Decoded {
    fn push_other(&mut self, other: Other) {
        self.others.push(other);
        self.records.push(Record { origin: Origin::default(), kind: Kind::Other });
    }

    /// Shows `visitor` the records in their order, and forgets them.
    pub fn drain_into(&mut self, visitor: &mut impl Visitor) -> Result<()> {
        let mut infos = &self.infos[..];
        let mut messages = self.messages.drain(..);
        let mut others = self.others.drain(..);
        for Record { origin, kind } in self.records.drain(..) {
            match kind {
                Kind::Event { event, info_size } => {
                    let info = infos.split_off(..info_size.into()).unwrap_or_default();
                    visitor.event(origin, event, info)?;
                }
                Kind::Message => {
                    messages.next().map_or(Ok(()), |message| visitor.message(origin, message))?
                }
                Kind::Other => others.next().map_or(Ok(()), |other| other.show(visitor))?,
            }
        }
        self.infos.clear();
        Ok(())
    }
}

impl Other {
    #[cold]
    fn show(self, visitor: &mut impl Visitor) -> Result<()> {
        match self {
            Self::Definition(definition) => visitor.define(definition),
            Self::Membership { kind, process, world_rank, id } => {
                visitor.membership(Membership { kind, process, world_rank, id: &id })?;
            }
            Self::Shift(seconds) => visitor.shift(seconds),
        }
        Ok(())
    }
}

//! The fields of one trace event, as the file spells them.

use crate::formats::import::json::{Raw, Scanned, Scanner};

#[derive(Debug, Default)]
pub struct Event<'a> {
    pub phase: Raw<'a>,
    pub name: Raw<'a>,
    pub cat: Raw<'a>,
    pub ts: Raw<'a>,
    pub dur: Raw<'a>,
    pub pid: Raw<'a>,
    pub tid: Raw<'a>,
    pub args: Raw<'a>,
    pub id: Raw<'a>,
    pub id2: Raw<'a>,
    pub scope: Raw<'a>,
    pub bind_id: Raw<'a>,
    pub flow_in: Raw<'a>,
    pub flow_out: Raw<'a>,
    /// The last four are `trace-export`'s own.
    pub line: Raw<'a>,
    pub end_line: Raw<'a>,
    pub reversed: Raw<'a>,
    pub sequence: Raw<'a>,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn scan(scanner: &mut Scanner<'a>) -> Scanned<Self> {
        let mut event = Self::default();
        scanner.object(|key, scanner| {
            let value = scanner.value()?;
            *match key.bare() {
                b"ph" => &mut event.phase,
                b"name" => &mut event.name,
                b"cat" => &mut event.cat,
                b"ts" => &mut event.ts,
                b"dur" => &mut event.dur,
                b"pid" => &mut event.pid,
                b"tid" => &mut event.tid,
                b"args" => &mut event.args,
                b"id" => &mut event.id,
                b"id2" => &mut event.id2,
                b"scope" => &mut event.scope,
                b"bind_id" => &mut event.bind_id,
                b"flow_in" => &mut event.flow_in,
                b"flow_out" => &mut event.flow_out,
                b"line" => &mut event.line,
                b"end_line" => &mut event.end_line,
                b"reversed" => &mut event.reversed,
                b"sequence" => &mut event.sequence,
                _ => return Ok(()),
            } = value;
            Ok(())
        })?;
        // A table library that filled in the gaps of a column makes `7.0` of a 7.
        for id in [&mut event.pid, &mut event.tid, &mut event.id] {
            id.0 = id.0.strip_suffix(b".0").unwrap_or(id.0);
        }
        Ok(event)
    }

    /// The id that ties it to other events, and the process if the id holds only there.
    pub fn identity(&self, is_global: bool) -> [&'a [u8]; 2] {
        let member = |key| if self.id2.is_missing() { self.id2 } else { self.id2.member(key) };
        match (member("global"), member("local")) {
            (global, _) if !global.is_missing() => [global.bare(), b""],
            (_, local) if !local.is_missing() => [local.bare(), self.pid.bare()],
            _ => [self.id.bare(), if is_global { b"" } else { self.pid.bare() }],
        }
    }
}

pub fn is_true(value: Raw<'_>) -> bool {
    matches!(value.bare(), b"true" | b"1")
}

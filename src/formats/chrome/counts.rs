//! The events that were dropped or repaired.

use std::collections::BTreeMap;

use crate::trace::report::{Report, a_few};

#[derive(Default)]
pub struct Counts {
    pub lone_ends: u64,
    pub unfinished: u64,
    pub lone_starts: u64,
    pub lone_finishes: u64,
    pub crowded: u64,
    pub timeless: u64,
    pub valueless: u64,
    /// By phase.
    pub skipped: BTreeMap<u8, u64>,
}

impl Counts {
    pub fn report(&self, report: &mut Report) {
        let phases = a_few(
            self.skipped.iter().map(|(phase, count)| format!("{} ({count})", phase.escape_ascii())),
        );
        for (kind, count, noun, rest) in [
            (
                "skipped-records",
                self.skipped.values().sum(),
                "event",
                &format!("of phases that are not used skipped: {phases}")[..],
            ),
            ("timeless-events", self.timeless, "event", "without `ts` dropped"),
            ("valueless-samples", self.valueless, "counter value", "dropped: no number"),
            ("unmatched-ends", self.lone_ends, "end event", "without a begin dropped"),
            ("unmatched-starts", self.unfinished, "state", "without an end: ended with the trace"),
            ("unmatched-sends", self.lone_starts, "flow start", "without a finish dropped"),
            ("unmatched-receives", self.lone_finishes, "flow end", "without a start dropped"),
            (
                "crowded-rows",
                self.crowded,
                "asynchronous operation",
                "put on a row in use: a process has at most 256",
            ),
        ] {
            report.tally(kind, count, noun, rest);
        }
    }
}

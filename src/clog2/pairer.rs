//! Turning a log's records into drawables.

use std::collections::BTreeMap;

use super::catalog::{Catalog, MESSAGE, Part};
use super::convert::{ConvertOptions, Unfinished};
use super::lines::{Lines, Slot};
use super::log::Log;
use super::lookahead::Lookahead;
use super::messages::{End, matcher};
use super::preamble::Preamble;
use super::record::{Definition, Membership, Message, Origin, Visitor};
use super::states::{Open, States};
use crate::base::error::Result;
use crate::base::int_map::IntMap;
use crate::base::report::{Report, a_few};
use crate::slog2::writer::Writer;
use crate::trace::category::{Category, Topology};
use crate::trace::drawable::{Parts, Vertex};
use crate::trace::messages::{Leftovers, Matched, Matcher};
use crate::trace::metadata::Metadata;
use crate::trace::names::Finder;
use crate::trace::sequence::{CLOG2_INFO, Sequencer};
use crate::trace::unmatched::Unmatched;

/// How the records came to an end.
pub struct Ending<'a> {
    /// MPE did not get to finish the log, or it was damaged since.
    pub abrupt: bool,
    /// Whether a world rank's last records are lost.
    pub is_cut: &'a dyn Fn(i32) -> bool,
}

/// Where finished drawables go.
struct Output<'a> {
    writer: &'a mut Writer,

    lines: Lines,
    seen: IntMap<()>,
    used: BTreeMap<i32, Topology>,
}

impl Output<'_> {
    /// Writes a drawable, whose vertices are each a time on a line.
    #[inline(always)]
    fn add<const N: usize>(
        &mut self,
        topology: Topology,
        category: i32,
        info: &[u8],
        points: [(f64, Slot); N],
        opened: u64,
    ) -> Result<()> {
        self.seen.get_or_insert_with(category, || _ = self.used.insert(category, topology));
        let mut vertices = [Vertex::new(0.0, 0); N];
        for (vertex, (time, slot)) in vertices.iter_mut().zip(points) {
            self.lines.mark_used(slot);
            *vertex = Vertex::new(time, slot.id);
        }
        self.writer.add(Parts { topology, category, info, vertices, opened })
    }

    #[inline]
    fn arrow(&mut self, matched: Matched<End>) -> Result<()> {
        let Matched { channel: (.., tag), send, receive } = matched;
        let info = [tag as i32, send.size].map(i32::to_be_bytes);
        // Equal arrows do not nest. Their order depends on them alone, not on when they were matched.
        let order = u64::from(send.slot.id as u32) << 31
            ^ u64::from(receive.slot.id as u32)
            ^ u64::from(tag) << 16;
        let points = [(send.time, send.slot), (receive.time, receive.slot)];
        self.add(Topology::Arrow, MESSAGE, info.as_flattened(), points, order)
    }
}

pub struct Pairer<'a> {
    name: &'a str,
    options: &'a ConvertOptions,
    catalog: Catalog,
    defined_ahead: bool,
    lookahead: Lookahead<'a>,
    states: States,
    sequencer: Sequencer,
    messages: Matcher<End>,
    output: Output<'a>,
    lone_ends: BTreeMap<i32, Unmatched>,
    backward: u64,
}

impl Visitor for Pairer<'_> {
    fn define(&mut self, definition: Definition) {
        if !self.defined_ahead {
            self.catalog.define(definition);
        }
    }

    #[inline(always)]
    fn event(&mut self, origin: Origin, event: i32, info: &[u8]) -> Result<()> {
        let (role, output) = (self.catalog.role(event), &mut self.output);
        let (category, slot) = (role.category, output.lines.slot(&origin));
        match role.part {
            Part::Start => {
                if !info.is_empty() {
                    self.lookahead.note_start(category, event);
                }
                self.states.start(
                    slot,
                    Open::new(category, origin.time, origin.at, info),
                    &mut self.lookahead,
                )
            }
            Part::End => {
                let Some(open) = self.states.end(slot, category, info, &mut self.lookahead)? else {
                    self.lone_ends.entry(category).or_default().add(slot.number);
                    return Ok(());
                };
                self.backward += u64::from(origin.time < open.start);
                let info = if info.is_empty() { open.info() } else { info };
                let thread = || output.lines.thread(slot);
                let info =
                    self.sequencer.leave(thread, open.opened, open.start != origin.time, info);
                let points = [(open.start, slot), (origin.time, slot)];
                output.add(Topology::State, category, info, points, open.opened)
            }
            Part::Solo => {
                output.add(Topology::Event, category, info, [(origin.time, slot)], origin.at)
            }
        }
    }

    #[inline]
    fn message(&mut self, origin: Origin, message: Message) -> Result<()> {
        let slot = self.output.lines.slot(&origin);
        let (channel, end) = End::of(&origin, slot, message);
        self.messages.add(channel, end)?.map_or(Ok(()), |matched| self.output.arrow(matched))
    }

    fn membership(&mut self, membership: Membership<'_>) {
        self.output.lines.join(membership);
    }

    fn has_enough(&self) -> bool {
        self.catalog.contradicted
    }
}

impl<'a> Pairer<'a> {
    /// `ahead` is all the definitions, if they are known already.
    pub fn new(
        log: &'a Log,
        preamble: &Preamble,
        writer: &'a mut Writer,
        options: &'a ConvertOptions,
        ahead: Option<&[Definition]>,
    ) -> Self {
        let (seen, used) = Default::default();
        let mut catalog = Catalog::new(preamble.reserved);
        ahead.into_iter().flatten().for_each(|definition| catalog.define(definition.clone()));
        Self {
            name: log.source.name(),
            options,
            catalog,
            defined_ahead: ahead.is_some(),
            lookahead: Lookahead::new(log, &options.pair_by, ahead, writer.resources()),
            states: States::new(options.pairing),
            sequencer: Sequencer::with_padding(CLOG2_INFO),
            messages: matcher(writer.resources()),
            output: Output { writer, lines: Lines::new(preamble), seen, used },
            lone_ends: BTreeMap::new(),
            backward: 0,
        }
    }

    /// Whether a definition showed that earlier records were misread.
    pub fn is_contradicted(&self) -> bool {
        self.catalog.contradicted
    }

    /// Deals with what is still open, and describes what was written.
    pub fn finish(mut self, ending: &Ending<'_>) -> Result<(Metadata, Report)> {
        let Leftovers { sends, receives } =
            self.messages.finish(|matched| self.output.arrow(matched))?;
        if ending.abrupt {
            self.catalog.describe_known();
        }
        let keep =
            self.options.unfinished.map_or(ending.abrupt, |choice| choice == Unfinished::Keep);
        let mut open: Vec<_> = self.states.unfinished().collect();
        let last_times = self.output.lines.last_times();
        let last = |slot: &Slot| last_times[slot.number as usize];
        open.sort_by(|(a, x), (b, y)| {
            last(a).total_cmp(&last(b)).then((a.id, y.opened).cmp(&(b.id, x.opened)))
        });
        let mut lone_starts = BTreeMap::<i32, Unmatched>::new();
        for (slot, open) in open {
            lone_starts.entry(open.category).or_default().add(slot.number);
            if keep {
                let category = self.catalog.unfinished(open.category, !open.info().is_empty());
                let info = [&1i32.to_be_bytes(), open.info()].concat();
                let thread = || self.output.lines.thread(slot);
                let info =
                    self.sequencer.leave(thread, open.opened, open.start != last(&slot), &info);
                let points = [(open.start, slot), (last(&slot), slot)];
                self.output.add(Topology::State, category, info, points, open.opened)?;
            }
        }

        let mut report = Report::default();
        let starts = match keep {
            true => (
                "unfinished-states",
                "unfinished state",
                "closed at the last time of the rank, with the info unfinished=1",
            ),
            false => (
                "unmatched-starts",
                "unmatched start",
                "dropped (--unfinished keep keeps states that never end)",
            ),
        };
        let ends = ("unmatched-ends", "unmatched end", "dropped, of states that never started");
        let lines = &self.output.lines;
        for ((kind, noun, what), counts) in [(starts, &lone_starts), (ends, &self.lone_ends)] {
            let names = a_few(counts.iter().map(|(&index, lone)| {
                format!("{} ({}) {}", self.catalog.name(index), lone.count(), lines.locate(lone))
            }));
            let count = counts.values().map(Unmatched::count).sum();
            report.tally(kind, count, noun, &format!("{what}: {names}"));
        }
        let what = format!("dropped for want of a receive, {}", lines.locate(&sends));
        report.tally("unmatched-sends", sends.count(), "unmatched send", &what);
        let what = format!("dropped for want of a send, {}", lines.locate(&receives));
        report.tally("unmatched-receives", receives.count(), "unmatched receive", &what);
        report.tally(
            "backward-states",
            self.backward,
            "state",
            "with the end stamped before the start: kept as logged",
        );

        let categories = self.catalog.categories(self.output.used.into_iter(), &mut report);
        let mut metadata = Metadata { categories, ..Metadata::default() };
        self.output.lines.describe(&mut metadata, ending.is_cut, &mut report);
        let states: Vec<&Category> =
            metadata.categories.iter().filter(|c| c.topology == Topology::State).collect();
        let mut finder = Finder::new(self.name, &[], self.options.allow_missing);
        self.options
            .pair_by
            .chunks(1)
            .try_for_each(|key| finder.keys("--pair-by", key, &states))?;
        let report = report.and(finder.report);
        Ok((metadata, report))
    }
}

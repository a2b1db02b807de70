//! Turning a log's records into drawables.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::catalog::{Catalog, MESSAGE, Part};
use super::lines::Lines;
use super::messages::{Matched, Messages};
use super::record::{Definition, Log, Membership, Message, Origin, Visitor};
pub use super::states::Pairing;
use super::states::{Identities, Identity, Open, States};
use crate::slog2::writer::Writer;
use crate::trace::category::{Category, Topology};
use crate::trace::drawable::{Builder, Vertex};
use crate::trace::error::{Error, Result};
use crate::trace::info::Format;
use crate::trace::int_map::IntMap;
use crate::trace::metadata::Metadata;
use crate::trace::names::Finder;
use crate::trace::report::{Report, a_few};
use crate::trace::source::Source;

/// How to convert a CLOG2 log.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConvertOptions {
    /// Which open state an end event closes.
    pub pairing: Pairing,
    /// With [`Pairing::Auto`], the only info keys to compare, in the categories that have any of them.
    pub pair_by: Vec<String>,
    /// A key that no category has is a warning, not an error.
    #[serde(skip)]
    pub allow_missing: bool,
}

/// Converts one finished log.
pub fn convert(source: Source, mut writer: Writer, options: &ConvertOptions) -> Result<Report> {
    if options.pairing != Pairing::Auto && !options.pair_by.is_empty() {
        return Err(Error::Usage("--pair-by goes only with --pairing auto".to_owned()));
    }
    let log = Log::open(source)?;
    if log.preamble.version < 30 || !log.preamble.finalized {
        return Err(Error::input(
            log.source.name(),
            "only a finished log of CLOG-02.30 or later can be read",
        ));
    }
    let progress = writer.resources().progress.clone();
    let mut converter = Converter::new(&log, &mut writer, options);
    log.scan(&mut converter, &progress)?;
    if converter.catalog.contradicted {
        // The program chose its own event ids. Start again, knowing what they mean.
        writer.restart()?;
        converter = Converter::new(&log, &mut writer, options);
        log.definitions()?.into_iter().for_each(|definition| converter.catalog.define(definition));
        converter.defined_ahead = true;
        log.scan(&mut converter, &progress)?;
    }
    let (mut metadata, report) = converter.finish()?;
    metadata.annotations.record("convert", options);
    Ok(report.and(writer.finish(metadata)?))
}

/// Finds out, on demand, what identifies the states of a category.
struct Lookahead<'a> {
    log: &'a Log,
    keys: &'a [String],
    /// The last definition of each start event, once the log has been scanned for them.
    definitions: Option<HashMap<i32, Definition>>,
    start_events: IntMap<i32>,
    known: HashMap<i32, Identity>,
}

impl Identities for Lookahead<'_> {
    fn identity(&mut self, category: i32) -> Result<&Identity> {
        let definitions = match &mut self.definitions {
            Some(definitions) => definitions,
            none => {
                none.insert(self.log.definitions()?.into_iter().map(|d| (d.event, d)).collect())
            }
        };
        Ok(self.known.entry(category).or_insert_with(|| {
            let Some(definition) =
                self.start_events.get(category).and_then(|id| definitions.get(&id))
            else {
                return Identity::Raw;
            };
            let format = Format::parse(definition.format.as_bytes()).0;
            let position = |key| format.positions(std::slice::from_ref(key));
            let positions: Vec<_> = self.keys.iter().filter_map(position).flatten().collect();
            match (format.codes.is_empty(), positions.is_empty()) {
                (true, _) => Identity::Anonymous,
                (_, true) => Identity::Values(format),
                _ => Identity::Keys(format, positions),
            }
        }))
    }
}

/// Where finished drawables go.
struct Output<'a> {
    writer: &'a mut Writer,
    builder: Builder,
    lines: Lines,
    seen: IntMap<()>,
    used: BTreeMap<i32, Topology>,
}

impl Output<'_> {
    #[inline]
    fn mark_used(&mut self, category: i32, topology: Topology) {
        self.seen.get_or_insert_with(category, || _ = self.used.insert(category, topology));
    }

    #[inline]
    fn arrow(&mut self, Matched { send, receive, tag }: Matched) -> Result<()> {
        self.mark_used(MESSAGE, Topology::Arrow);
        let [from, to] = [send, receive].map(|end| {
            self.lines.mark_used(end.slot);
            Vertex::new(end.time, end.slot.id)
        });
        let info = [tag, send.size].map(i32::to_be_bytes);
        // Equal arrows do not nest. Their order depends on them alone, not on when they were matched.
        let order = u64::from(from.line as u32) << 31
            ^ u64::from(to.line as u32)
            ^ u64::from(tag as u32) << 16;
        self.writer.push(self.builder.opened(order).arrow(
            MESSAGE,
            from,
            to,
            info.as_flattened(),
        )?)
    }
}

struct Converter<'a> {
    options: &'a ConvertOptions,
    catalog: Catalog,
    defined_ahead: bool,
    lookahead: Lookahead<'a>,
    states: States,
    messages: Messages,
    output: Output<'a>,
    lone_ends: BTreeMap<i32, u64>,
    backward: u64,
}

impl Visitor for Converter<'_> {
    fn define(&mut self, definition: Definition) -> Result<()> {
        if !self.defined_ahead {
            self.catalog.define(definition);
        }
        Ok(())
    }

    #[inline(always)]
    fn event(&mut self, origin: Origin, event: i32, info: &[u8]) -> Result<()> {
        let (role, output) = (self.catalog.role(event), &mut self.output);
        let (category, slot) = (role.category, output.lines.slot(&origin));
        match role.part {
            Part::Start => {
                if !info.is_empty() {
                    self.lookahead.start_events.get_or_insert_with(category, || event);
                }
                self.states.start(
                    slot,
                    Open::new(category, origin.time, origin.at, info),
                    &mut self.lookahead,
                )
            }
            Part::End => {
                let Some(open) = self.states.end(slot, category, info, &mut self.lookahead)? else {
                    *self.lone_ends.entry(category).or_default() += 1;
                    return Ok(());
                };
                self.backward += u64::from(origin.time < open.start);
                output.mark_used(category, Topology::State);
                output.lines.mark_used(slot);
                let info = if info.is_empty() { open.info() } else { info };
                let start = Vertex::new(open.start, slot.id);
                output.writer.push(output.builder.opened(open.opened).state(
                    category,
                    start,
                    origin.time,
                    info,
                )?)
            }
            Part::Solo => {
                output.mark_used(category, Topology::Event);
                output.lines.mark_used(slot);
                let at = Vertex::new(origin.time, slot.id);
                output.writer.push(output.builder.opened(origin.at).event(category, at, info)?)
            }
        }
    }

    #[inline]
    fn message(&mut self, origin: Origin, message: Message) -> Result<()> {
        let slot = self.output.lines.slot(&origin);
        self.messages
            .add(&origin, slot, message)?
            .map_or(Ok(()), |matched| self.output.arrow(matched))
    }

    fn membership(&mut self, membership: Membership<'_>) {
        self.output.lines.join(membership);
    }

    fn has_enough(&self) -> bool {
        self.catalog.contradicted
    }
}

impl<'a> Converter<'a> {
    fn new(log: &'a Log, writer: &'a mut Writer, options: &'a ConvertOptions) -> Self {
        let (definitions, start_events, known) = Default::default();
        let (builder, seen, used) = Default::default();
        Self {
            options,
            catalog: Catalog::new(log.preamble.reserved),
            defined_ahead: false,
            lookahead: Lookahead { log, keys: &options.pair_by, definitions, start_events, known },
            states: States::new(options.pairing),
            messages: Messages::new(writer.resources()),
            output: Output { writer, builder, lines: Lines::new(&log.preamble), seen, used },
            lone_ends: BTreeMap::new(),
            backward: 0,
        }
    }

    fn finish(mut self) -> Result<(Metadata, Report)> {
        let (sends, receives) = self.messages.finish(|matched| self.output.arrow(matched))?;
        let mut lone_starts = BTreeMap::new();
        self.states
            .unfinished()
            .for_each(|(_, open)| *lone_starts.entry(open.category).or_default() += 1);
        let mut report = Report::default();
        for (kind, counts, noun, what) in [
            ("unmatched-starts", &lone_starts, "unmatched start", "of a state that never ends"),
            ("unmatched-ends", &self.lone_ends, "unmatched end", "of a state that never started"),
        ] {
            let names = a_few(
                counts.iter().map(|(&index, n)| format!("{} ({n})", self.catalog.name(index))),
            );
            report.tally(
                kind,
                counts.values().sum(),
                noun,
                &format!("dropped, each {what}: {names}"),
            );
        }
        report.tally(
            "unmatched-sends",
            sends,
            "unmatched send",
            "dropped: the log has no receive to go with",
        );
        report.tally(
            "unmatched-receives",
            receives,
            "unmatched receive",
            "dropped: the log has no send to go with",
        );
        report.tally(
            "backward-states",
            self.backward,
            "state",
            "with the end stamped before the start: kept as logged",
        );

        let categories = self.catalog.categories(self.output.used.into_iter(), &mut report);
        let mut metadata = Metadata { categories, ..Metadata::default() };
        self.output.lines.describe(&mut metadata, &mut report);
        let states: Vec<&Category> =
            metadata.categories.iter().filter(|c| c.topology == Topology::State).collect();
        let mut finder =
            Finder::new(self.lookahead.log.source.name(), &[], self.options.allow_missing);
        self.options
            .pair_by
            .chunks(1)
            .try_for_each(|key| finder.keys("--pair-by", key, &states))?;
        let report = report.and(finder.report);
        Ok((metadata, report))
    }
}

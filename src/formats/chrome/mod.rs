//! Chrome's trace event JSON. Times stay whole nanoseconds until the earliest one is known.

mod event;
mod pairs;
mod stream;
pub mod tables;
mod tracks;

use std::collections::BTreeMap;

use indexmap::IndexSet;
use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::import::categories::Categories;
use super::import::json::{Raw, Scanner, scaled};
use super::import::sink::{Outlet, Sink};
use super::import::{lines, unicode};
use crate::slog2::writer::Writer;
use crate::trace::category::Topology;
use crate::trace::error::{Error, Result};
use crate::trace::metadata::Metadata;
use crate::trace::report::{Report, a_few};
use crate::trace::sorter::Sorter;
use crate::trace::source::Source;
use event::{Event, is_true};
use pairs::{Link, role};
use stream::Stream;
use tables::Tables;
use tracks::{Kind, MOST_TRACKS, Tracks};

/// The `cat` of the marks that `trace-export` sets for the ends of an arrow to hold on to.
pub const ARROW_END: &str = "arrow end";

/// Whether this text starts like an array of objects, or an object.
pub fn is_json(start: &str) -> bool {
    let mut scanner = Scanner::new(start.as_bytes());
    match scanner.take(b'[') {
        true => matches!(scanner.peek(), None | Some(b'{' | b']')),
        false => scanner.take(b'{') && scanner.peek() == Some(b'"'),
    }
}

/// Whether this JSON has a key that only a Chrome trace has.
pub fn has_events(start: &str) -> bool {
    has_events_only(start.as_bytes())
        || memmem::find(start.as_bytes(), b"\"traceEvents\"").is_some()
}

/// Whether this JSON may be the rows of a table: objects that are in no array, and are no events.
pub fn may_be_rows(start: &str) -> bool {
    !Scanner::new(start.as_bytes()).take(b'[') && !has_events(start)
}

#[derive(Default)]
struct Counts {
    lone_ends: u64,
    unfinished: u64,
    lone_starts: u64,
    lone_finishes: u64,
    crowded: u64,
    timeless: u64,
    valueless: u64,
    /// By phase.
    skipped: BTreeMap<u8, u64>,
}

/// What a file from `trace-export` says of the trace that it was.
struct Exported {
    metadata: Metadata,
    zero: i64,
    /// The line of each slot.
    lines: IndexSet<i32>,
}

struct Importer {
    file: String,
    categories: Categories,
    sink: Sink,
    tracks: Tracks,
    exported: Option<Exported>,
    base_time: i64,
    rank: Option<i32>,
    opened: u64,
    /// The earliest and the latest time.
    first: i64,
    last: i64,
    counts: Counts,
}

/// With `salvage`, a file that ends inside an event is read up to that one.
pub fn import(source: Source, mut writer: Writer, salvage: bool) -> Result<Report> {
    let resources = writer.resources().clone();
    let (source, start) = unicode::narrow(source, &resources)?;
    let mut importer = Importer {
        file: source.name().to_owned(),
        categories: Categories::new(source.name()),
        sink: Sink::new(&resources),
        tracks: Tracks::default(),
        exported: None,
        base_time: 0,
        rank: None,
        opened: 0,
        first: i64::MAX,
        last: i64::MIN,
        counts: Counts::default(),
    };
    let (mut links, mut report) = (Sorter::new(&resources, 4), Report::default());
    let mut stream = Stream::new(&source, start, &resources.progress);
    let mut is_cut = false;
    let is_bare = has_events_only(&source.bytes(start, 1 << 16)?);
    let read = if is_bare || stream.take(b'[')? {
        importer.events(&mut stream, &mut links).map(|is_closed| is_closed || is_bare)
    } else {
        importer.object(&mut stream, &mut links)
    };
    let is_closed = match read {
        Err(Error::Damaged { .. }) if salvage => {
            is_cut = true;
            false
        }
        read => read?,
    };
    if stream.peek()?.is_some() {
        return Err(stream.expected("the end of the file (import joined traces one by one)"));
    }
    if !is_closed {
        report.say("unclosed-json", "the closing bracket is missing: read to the last whole event");
    }
    pairs::pair(&mut importer, links, &resources)?;
    importer.counts.report(&mut report);

    let Importer { categories, sink, tracks, first, base_time, .. } = importer;
    let (mut metadata, origin, ids) = match importer.exported {
        Some(Exported { metadata, zero, lines }) => (metadata, zero, Vec::from_iter(lines)),
        None => {
            let (mut metadata, is_used) = (Metadata::default(), |slot| sink.is_used(slot));
            let ids =
                lines::describe(&tracks.lines(importer.rank, is_used), is_used, &[], &mut metadata);
            // A trace that starts within a second of its own zero keeps its times.
            let origin =
                if first.unsigned_abs() < 1_000_000_000 || first == i64::MAX { 0 } else { first };
            metadata.annotations.origin_ns = origin.checked_add(base_time);
            (metadata, origin, ids)
        }
    };
    metadata.annotations.partial |= is_cut;
    categories.finish(&mut metadata, &mut report);
    metadata.annotations.record("import", &serde_json::json!({"format": "chrome"}));
    sink.drain(Outlet::new(&mut writer, origin, 1_000_000_000, &ids))?;
    Ok(report.and(writer.finish(metadata)?))
}

/// Whether the file is events one after another, with no array around them.
fn has_events_only(start: &[u8]) -> bool {
    Scanner::new(start).value().is_ok_and(|first| !first.member("ph").is_missing())
}

fn hash<const N: usize>(kind: u8, parts: [&[u8]; N]) -> u64 {
    parts.iter().fold(kind.into(), |seed, part| xxh3_64_with_seed(part, seed))
}

impl Importer {
    /// Reads the object form. Returns whether it is closed.
    fn object(&mut self, stream: &mut Stream<'_>, links: &mut Sorter) -> Result<bool> {
        stream.take(b'{')?;
        let mut has_events = false;
        while stream.peek()?.is_some_and(|next| next != b'}') {
            match &stream.scan(|scanner| scanner.key().map(Raw::string))?[..] {
                "traceEvents" if stream.take(b'[')? => {
                    has_events = true;
                    self.events(stream, links)?;
                }
                "baseTimeNanoseconds" => {
                    self.base_time = stream
                        .scan(|scanner| scanner.value()?.whole().ok_or("a number before this"))?;
                }
                "distributedInfo" => {
                    self.rank =
                        stream.scan(|scanner| Ok(scanner.value()?.member("rank").whole()))?
                }
                "slog2" if !has_events && self.exported.is_none() => self.tables(stream)?,
                _ => stream.skip()?,
            }
            if !stream.take(b',')? && stream.peek()?.is_some_and(|next| next != b'}') {
                return Err(stream.expected("`,` or `}`"));
            }
        }
        if !has_events {
            let what = format!(
                "not a trace: this JSON has no array `traceEvents` in its {} bytes: if it is rows of a table, name their keys with trace-import --columns",
                stream.position()
            );
            return Err(Error::input(&self.file, what));
        }
        stream.take(b'}')
    }

    fn tables(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        let at = stream.position();
        let tables =
            stream.scan(|scanner| Ok(serde_json::from_slice::<Tables>(scanner.value()?.0).ok()))?;
        let Some((zero, metadata)) =
            tables.and_then(|tables| Some((tables.zero_ns, tables.metadata()?)))
        else {
            let what = format!(
                "the `slog2` object at byte {at} is damaged or from a later release: remove it"
            );
            return Err(Error::input(&self.file, what));
        };
        self.categories.borrow(&metadata, str::to_owned);
        self.exported = Some(Exported { metadata, zero, lines: IndexSet::new() });
        Ok(())
    }

    /// Reads the rest of an array of events. Returns whether it is closed.
    fn events(&mut self, stream: &mut Stream<'_>, links: &mut Sorter) -> Result<bool> {
        loop {
            match stream.peek()? {
                None => return Ok(false),
                Some(b']') => return stream.take(b']'),
                Some(b',') => _ = stream.take(b',')?,
                Some(_) => {
                    let at = stream.position();
                    stream.scan(|scanner| Ok(self.add(&Event::scan(scanner)?, at, links)))??;
                }
            }
        }
    }

    /// A time in microseconds, as nanoseconds.
    #[inline]
    fn time(&self, key: &str, value: Raw<'_>, at: u64) -> Result<Option<i64>> {
        match scaled(value.bare(), 3) {
            None if !value.is_missing() => Err(self.bad_time(key, value, at)),
            time => Ok(time),
        }
    }

    #[cold]
    fn bad_time(&self, key: &str, value: Raw<'_>, at: u64) -> Error {
        let shown = value.bare()[..value.bare().len().min(40)].escape_ascii();
        let what = format!(
            "the event at byte {at} has {key} `{shown}`: expected microseconds within ±9e15"
        );
        Error::input(&self.file, what)
    }

    fn slot(&mut self, event: &Event<'_>, line: Raw<'_>) -> u32 {
        let Some(exported) = &mut self.exported else {
            return self.tracks.thread(event);
        };
        // An event that somebody added has no line. Its thread gets one that no export uses.
        let line = line.parse().unwrap_or_else(|| i32::MIN + self.tracks.thread(event) as i32);
        exported.lines.insert_full(line).0 as u32
    }

    /// The category for these values, which are left in `self.categories.info`. Of two values with
    /// one key, that of the second object is kept.
    #[inline]
    fn category(
        &mut self,
        name: &[u8],
        topology: Topology,
        cat: Raw<'_>,
        [args, more]: [Raw<'_>; 2],
    ) -> Result<i32> {
        let fields = &mut self.categories.fields;
        fields.clear();
        let has_cat = self.exported.is_none() && !cat.is_missing() && !cat.bare().is_empty();
        let mut add = |key: Raw<'_>, value: Raw<'_>| match &key.text()[..] {
            b"cat" if has_cat => fields.json(b"args.cat", value),
            key => fields.json(key, value),
        };
        if more.0.len() > 2 {
            let mut later = foldhash::HashSet::default();
            more.members(|key, _| _ = later.insert(key.0));
            args.members(|key, value| {
                if !later.contains(key.0) {
                    add(key, value);
                }
            });
            more.members(add);
        } else {
            args.members(add);
        }
        if has_cat {
            fields.text(b"cat", &cat.text());
        }
        self.categories.with_fields(name, topology)
    }

    fn skip(&mut self, phase: u8) -> Result<()> {
        *self.counts.skipped.entry(phase).or_default() += 1;
        Ok(())
    }

    /// Takes the event at byte `at`.
    fn add(&mut self, event: &Event<'_>, at: u64, links: &mut Sorter) -> Result<()> {
        if self.tracks.len() > MOST_TRACKS {
            return Err(Error::input(
                &self.file,
                format!(
                    "at byte {at} it passes the limit of 200,000 threads and counters: import the processes in several parts"
                ),
            ));
        }
        let phase = match event.phase.bare() {
            b"M" => {
                self.tracks.describe(event);
                return Ok(());
            }
            &[phase] if b"XBEiIRCbenSFTpstf".contains(&phase) => phase,
            other => return self.skip(*other.first().unwrap_or(&b'?')),
        };
        let Some(time) = self.time("ts", event.ts, at)? else {
            self.counts.timeless += 1;
            return Ok(());
        };
        let is_exported = self.exported.is_some();
        if is_exported && event.cat.bare() == ARROW_END.as_bytes() {
            return Ok(());
        }
        (self.first, self.last, self.opened) =
            (self.first.min(time), self.last.max(time), self.opened + 1);
        let (name, slot) = (event.name.text(), self.slot(event, event.line));
        let mut link = Link {
            chain: 0,
            time,
            opened: self.opened,
            role: phase,
            reversed: is_exported && is_true(event.reversed),
            slot,
            name: &name,
            cat: event.cat,
            args: event.args,
        };
        match phase {
            b'X' => self.complete(event, link, at, links)?,
            b'C' if is_exported => self.complete(event, link, at, links)?,
            b'C' => return self.samples(event, link, links),
            b'i' | b'I' | b'R' => {
                let category =
                    self.category(&name, Topology::Event, event.cat, [event.args, Raw::default()])?;
                self.sink.push(
                    Topology::Event,
                    category,
                    [(time, slot); 2],
                    self.opened,
                    &self.categories.info,
                )?;
            }
            b'B' | b'E' => Link { chain: slot.into(), ..link }.push_to(links)?,
            b's' | b't' | b'f' => {
                let [id, pid] = event.identity(true);
                // Flows that are numbered in order stay in order, which spares the sort and the cache.
                let (number, id) = Raw(id).parse::<u32>().map_or((0, id), |number| (number, &[]));
                let chain = hash(b's', [id, pid, event.cat.bare(), &name]) ^ u64::from(number);
                return Link { chain, ..link }.push_to(links);
            }
            _ => {
                // The old kind of asynchronous event does not nest, and its name is part of its id.
                let [id, pid] = event.identity(false);
                let own = if b"SFTp".contains(&phase) { &name[..] } else { b"" };
                link.chain = hash(b'b', [id, pid, event.cat.bare(), event.scope.bare(), own]);
                link.role = match phase {
                    b'b' | b'S' => role::ASYNC_BEGIN,
                    b'e' | b'F' => role::ASYNC_END,
                    _ => role::ASYNC_INSTANT,
                };
                // The slots of an export are its lines, and have no process to add a row to.
                return if is_exported { self.skip(phase) } else { link.push_to(links) };
            }
        }
        link.role = match (is_true(event.flow_in), is_true(event.flow_out)) {
            (false, false) => return Ok(()),
            (false, true) => role::FLOW_OUT,
            (true, true) => role::FLOW_STEP,
            (true, false) => role::FLOW_FINISH,
        };
        let chain = hash(b'o', [event.bind_id.bare()]);
        Link { chain, name: b"flow", args: Raw::default(), ..link }.push_to(links)
    }

    #[inline]
    fn complete(
        &mut self,
        event: &Event<'_>,
        link: Link<'_>,
        at: u64,
        links: &mut Sorter,
    ) -> Result<()> {
        let Some(duration) = self.time("dur", event.dur, at)?.filter(|&duration| duration >= 0)
        else {
            // It had not ended when the trace was written: a begin in a chain of its own.
            return Link {
                chain: hash(b'X', [&link.opened.to_le_bytes()]),
                role: role::BEGIN,
                ..link
            }
            .push_to(links);
        };
        let end =
            link.time.checked_add(duration).ok_or_else(|| self.bad_time("dur", event.dur, at))?;
        self.last = self.last.max(end);
        let stays = event.end_line.is_missing();
        let mut ends = [
            (link.time, link.slot),
            (end, if stays { link.slot } else { self.slot(event, event.end_line) }),
        ];
        if link.reversed {
            ends.reverse();
        }
        let category =
            self.category(link.name, Topology::State, link.cat, [link.args, Raw::default()])?;
        self.sink.push(Topology::State, category, ends, link.opened, &self.categories.info)
    }

    /// Each number in a counter event is a sample of a counter of its own.
    fn samples(&mut self, event: &Event<'_>, link: Link<'_>, links: &mut Sorter) -> Result<()> {
        let (mut values, pid) = (Vec::new(), event.pid.text());
        event.args.members(|key, value| values.push((key, value.parse::<f64>())));
        for &(key, value) in values.iter().take(MOST_TRACKS) {
            let Some(value) = value else {
                self.counts.valueless += 1;
                continue;
            };
            let name = match &key.text()[..] {
                key if key == b"value" || key == link.name => link.name.to_vec(),
                key => [link.name, b" ", key].concat(),
            };
            let track = [&name[..], b" ", event.id.bare()].concat();
            let slot = self.tracks.slot(&pid, Kind::Counter, &track);
            let args = Raw(&value.to_be_bytes());
            Link { chain: slot.into(), role: role::SAMPLE, slot, name: &name, args, ..link }
                .push_to(links)?;
        }
        Ok(())
    }
}

impl Counts {
    fn report(&self, report: &mut Report) {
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

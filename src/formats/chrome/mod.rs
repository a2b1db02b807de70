//! Chrome's trace event JSON. Times stay whole nanoseconds until the earliest one is known.

mod counts;
mod event;
mod pairs;
mod phases;
mod stream;
pub mod tables;
mod tracks;

use indexmap::IndexSet;
use memchr::memmem;

use super::import::categories::Categories;
use super::import::json::{Raw, Scanner};
use super::import::sink::{Outlet, Sink};
use super::import::{lines, unicode};
use crate::slog2::writer::Writer;
use crate::trace::error::{Error, Result};
use crate::trace::metadata::Metadata;
use crate::trace::report::Report;
use crate::trace::sorter::Sorter;
use crate::trace::source::Source;
use counts::Counts;
use event::Event;
use stream::Stream;
use tables::Tables;
use tracks::Tracks;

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
}

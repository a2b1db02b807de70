//! OTF2, as Score-P and EZTrace write it: an anchor file, global definitions, and a folder with the
//! definitions and events of each location.

mod definitions;
mod events;
mod kinds;
mod local;
mod messages;
mod places;
mod records;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::path::PathBuf;

use super::import::categories::Categories;
use super::import::lines;
use super::import::sink::{Outlet, Sink};
use crate::base::budget::Share;
use crate::base::error::{Error, Result};
use crate::base::report::{Report, a_few};
use crate::base::resources::Resources;
use crate::base::source::Source;
use crate::slog2::writer::Writer;
use crate::trace::metadata::Metadata;
use crate::trace::unmatched::Unmatched;
use definitions::{Clock, Definitions};
use events::Replay;
use local::Local;
use messages::Messages;
use places::Places;
use records::{Bytes, Cursor};

/// The number of the paradigm.
const MPI: u8 = 4;

pub fn is_anchor(start: &[u8]) -> bool {
    Bytes::after_mark(start).is_some_and(|bytes| bytes.rest.starts_with(b"OTF2\0"))
}

/// What all locations add to.
struct Trace<'d> {
    all: &'d Definitions,
    clock: Clock,
    places: Places,
    categories: Categories,
    sink: Sink,
    messages: Messages,

    /// The latest time of any event.
    last: i64,
    /// By the kind of record.
    skipped: [u64; 256],
    undefined_regions: BTreeSet<u32>,
    crossings: u64,
    lone_leaves: Unmatched,
    never_left: Unmatched,
    unknown_peers: u64,
    /// The files of local definitions that are absent, if other locations have theirs.
    missing: Vec<String>,
}

/// The sizes of the chunks of events and of definitions.
fn chunk_sizes(anchor: &Source) -> Result<[usize; 2]> {
    let fields = |bytes| {
        let mut f = Bytes::after_mark(bytes)?;
        let _magic_and_versions = f.take(10)?;
        Some(([f.full()?, f.full()?], f.byte()?, f.byte()?))
    };
    let (name, bytes) = (anchor.name(), anchor.bytes(0, 64)?);
    match fields(&bytes) {
        None => Err(Error::damaged(name, anchor.len(), "the anchor ends")),
        Some((sizes, ..)) if sizes.iter().any(|size| !(32..=1 << 24).contains(size)) => {
            Err(Error::damaged(name, 12, "a chunk size is outside OTF2's limits"))
        }
        Some((sizes, 1, 1)) => Ok(sizes.map(|size| size as usize)),
        Some(_) => Err(Error::input(
            name,
            "its events are compressed or in SION containers, which cannot be read: record with SCOREP_TRACING_USE_SION=false",
        )),
    }
}

/// Converts the archive of this anchor.
pub fn import(anchor: &Source, mut writer: Writer) -> Result<Report> {
    let [event_chunk, definition_chunk] = chunk_sizes(anchor)?;
    let alone = || {
        Error::input(
            anchor.name(),
            "an OTF2 anchor needs its .def file and its folder of events beside it: name the .otf2 file in a whole copy of the archive",
        )
    };
    let path = anchor.path().ok_or_else(alone)?;
    // The other files lie beside what a link points to.
    let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    let path = target.as_deref().unwrap_or(path);
    let (global, folder) = (path.with_extension("def"), path.with_extension(""));
    if !global.is_file() {
        return Err(alone());
    }
    let mut all = Definitions::default();
    let end = records::definitions(global, definition_chunk, |kind, f| all.add(kind, f))?;
    let clock = all.clock.ok_or_else(|| end.damaged("the definitions end without a clock"))?;
    let (archive, resources) =
        (Archive { folder, event_chunk, definition_chunk }, writer.resources().clone());
    let start = |sorts| Trace {
        all: &all,
        clock,
        places: Places::new(&all),
        categories: Categories::new(anchor.name(), &resources),
        sink: Sink::new(&resources).with_padding(events::COLLECTIVE_BYTES),
        messages: Messages::new(&resources, sorts),
        last: i64::MIN,
        skipped: [0; 256],
        undefined_regions: BTreeSet::new(),
        crossings: 0,
        lone_leaves: Unmatched::default(),
        never_left: Unmatched::default(),
        unknown_peers: 0,
        missing: Vec::new(),
    };
    let mut trace = start(false);
    archive.replay(
        &mut trace,
        Some(Outlet::new(&mut writer, 0, clock.per_second, &[])),
        &resources,
    )?;
    if trace.messages.needs_sort {
        writer.restart()?;
        trace = start(true);
        archive.replay(&mut trace, None, &resources)?;
    }

    let (mut metadata, mut report) = (Metadata::default(), trace.report());
    let Trace { places, categories, mut sink, messages, .. } = trace;
    messages.finish(&mut sink, &places.lines, &mut report)?;
    categories.finish(&mut metadata, &mut report);
    let used = (0..).zip(&places.lines).filter(|&(id, _)| sink.is_used(id as usize));
    lines::write_maps(used, &places.levels, &mut metadata);
    let on_own_clock = u128::from(clock.start) * 1_000_000_000 / u128::from(clock.per_second);
    metadata.annotations.origin_ns = clock.date.or(on_own_clock.try_into().ok());
    metadata.annotations.record("import", &serde_json::json!({"format": "otf2"}));
    sink.drain(Outlet::new(&mut writer, 0, clock.per_second, &[]))?;
    Ok(report.and(writer.finish(metadata)?))
}

/// The folder with the files of each location.
struct Archive {
    folder: PathBuf,
    event_chunk: usize,
    definition_chunk: usize,
}

impl Archive {
    /// Reads all locations side by side, always the one that is furthest behind, so that drawables come
    /// nearly in order and can leave through `outlet` at once. It stops if the messages need the sort.
    fn replay(
        &self,
        trace: &mut Trace<'_>,
        mut outlet: Option<Outlet<'_>>,
        resources: &Resources,
    ) -> Result<()> {
        let count = trace.places.locations.len().max(1);
        let (piece, turn) = (
            (resources.share(Share::Buffers) / count).clamp(1 << 10, 1 << 16),
            (16_384 / count).clamp(16, 1024),
        );
        let (mut readers, mut behind, mut counters) = (Vec::new(), BinaryHeap::new(), Vec::new());
        for (slot, (id, line)) in (0..).zip(trace.places.locations.iter().zip(&trace.places.lines))
        {
            let [own, events] =
                ["def", "evt"].map(|extension| self.folder.join(format!("{id}.{extension}")));
            if trace.all.locations[id].events == 0 && !events.exists() {
                continue;
            }
            let mut local = Local::default();
            if own.exists() {
                records::definitions(own, self.definition_chunk, |kind, f| local.add(kind, f))?;
            } else {
                trace.missing.push(own.display().to_string());
            }
            let cursor = Cursor::new(events, self.event_chunk, true, piece)?;
            resources.progress.expect(cursor.size);
            behind.push(Reverse((i64::MIN, readers.len())));
            readers.push((cursor, Replay::new(local, slot, line.rank)));
        }
        if trace.missing.len() == readers.len() {
            trace.missing.clear();
        }
        while let Some(Reverse((time, number))) =
            behind.pop().filter(|_| !trace.messages.needs_sort)
        {
            if let Some(outlet) = &mut outlet {
                trace.sink.settle(time, outlet)?;
            }
            let (cursor, replay) = &mut readers[number];
            let before = cursor.position();
            if cursor.read(turn, |kind, f| replay.event(trace, kind, f))? {
                behind.push(Reverse((replay.time, number)));
                resources.progress.advance(cursor.position() - before);
            } else {
                counters.extend(std::mem::take(replay).finish(trace)?);
                resources.progress.advance(cursor.size - before);
            }
        }
        let last = trace.last;
        counters.iter().try_for_each(|series| series.close(trace, last))
    }
}

impl Trace<'_> {
    fn report(&self) -> Report {
        let (mut report, mut families) = (Report::default(), BTreeMap::<&str, u64>::new());
        for (kind, count) in (0..=u8::MAX).zip(self.skipped).filter(|&(_, count)| count > 0) {
            *families.entry(kinds::family(kind)).or_default() += count;
        }
        let list: Vec<_> =
            families.iter().map(|(name, count)| format!("{name} ({count})")).collect();
        let skipped = format!("of kinds that are not used skipped: {}", list.join(", "));
        let undefined = self.undefined_regions.len() as u64;
        let missing = format!(
            "of local definitions missing, so names and times there may be wrong and messages lost: {}",
            a_few(&self.missing)
        );
        let locate = |lone: &Unmatched| lone.on_ranks(|slot| self.places.lines[slot as usize].rank);
        for (kind, count, noun, rest) in [
            ("missing-definitions", self.missing.len() as u64, "file", &missing[..]),
            ("skipped-records", families.values().sum(), "record", &skipped[..]),
            ("undefined-regions", undefined, "region", "in use but never defined: named by number"),
            (
                "crossing-states",
                self.crossings,
                "region",
                "left before an inner one: both kept, so they cross",
            ),
            (
                "unmatched-ends",
                self.lone_leaves.count(),
                "leave event",
                &format!(
                    "dropped, each of a region that is not open, {}",
                    locate(&self.lone_leaves)
                ),
            ),
            (
                "unmatched-starts",
                self.never_left.count(),
                "region",
                &format!(
                    "never left: ended at the location's last event, {}",
                    locate(&self.never_left)
                ),
            ),
            (
                "unknown-peers",
                self.unknown_peers,
                "message end",
                "dropped: the peer is in no defined communicator",
            ),
        ] {
            report.tally(kind, count, noun, rest);
        }
        report
    }
}

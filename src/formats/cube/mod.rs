//! Cube 4 profiles (`.cubex`), as Score-P and Scalasca write them.

mod anchor;
mod archive;
mod values;

use std::io::Read;
use std::sync::Mutex;
use std::thread;

use flate2::read::MultiGzDecoder;

use crate::trace::error::{Error, Result};
use crate::trace::profile::{ALL, Metric, Profile, TIME, check_size};
use crate::trace::report::{Report, a_few};
use crate::trace::resources::Resources;
use crate::trace::source::Source;
use anchor::{Anchor, Stored};
use archive::Member;
pub use archive::is_cube;
use values::Values;

const LARGEST_ANCHOR: u64 = 2 << 30;

pub fn read(source: &Source, resources: &Resources) -> Result<(Profile, Report)> {
    let (name, members) = (source.name(), archive::members(source)?);
    let anchor = members.get("anchor.xml");
    let anchor = anchor
        .ok_or_else(|| Error::damaged(name, source.len(), "the archive ends with no anchor.xml"))?;
    let anchor = anchor::parse(&format!("{name}: anchor.xml"), &anchor_text(source, *anchor)?)?;
    let files = |stored: &Stored| {
        ["index", "data"].map(|kind| members.get(&format!("{}.{kind}", stored.id)).copied())
    };
    let stored_rows = |stored| {
        files(stored)[0].map_or(0, |index| (index.len as usize / 4).min(anchor.paths.len()))
    };
    let rows: usize = anchor.metrics.iter().map(stored_rows).sum();
    check_size(
        name,
        rows.saturating_mul(anchor.ranks.len()) + 4 * anchor.metrics.len() * anchor.paths.len(),
        resources,
    )?;

    let mut loaded: Vec<_> = anchor.metrics.iter().map(|_| Ok(None)).collect();
    let jobs = Mutex::new(anchor.metrics.iter().zip(&mut loaded));
    let work = || {
        while let Some((stored, result)) = jobs.lock().ok().and_then(|mut jobs| jobs.next()) {
            *result = load(source, files(stored), stored, &anchor);
        }
    };
    thread::scope(|scope| {
        (1..resources.threads.min(anchor.metrics.len())).for_each(|_| drop(scope.spawn(work)));
        work();
    });

    let Anchor { metrics, paths, ranks, .. } = anchor;
    let mut profile =
        Profile { name: name.to_owned(), seconds: 0.0, ranks, paths, metrics: Vec::new() };
    let (mut places, mut left_out, mut invalid) = (Vec::<Option<usize>>::new(), Vec::new(), 0);
    for (stored, result) in metrics.iter().zip(loaded) {
        // The children of a metric that is left out move up.
        let parent = stored.metric.parent.and_then(|parent| places[parent]);
        let Some((metric, values)) = result? else {
            left_out.push(&stored.metric.name);
            places.push(parent);
            continue;
        };
        if metric.name == TIME && stored.is_inclusive {
            profile.seconds = values.longest;
        }
        invalid += values.invalid;
        places.push(Some(profile.add_metric(Metric { parent, ..metric })));
    }
    if profile.metrics.is_empty() {
        return Err(Error::input(
            name,
            "it has no metric that is stored as plain numbers: save it with one such as time",
        ));
    }
    let mut report = Report::default();
    let why = format!("left out, being derived or not plain numbers: {}", a_few(&left_out));
    report.tally("metrics-left-out", left_out.len() as u64, "metric", &why);
    report.tally(
        "invalid-values",
        invalid,
        "value",
        "taken as 0, being no number or a counter that ran backwards",
    );
    Ok((profile, report))
}

fn anchor_text(source: &Source, member: Member) -> Result<String> {
    let mut bytes = source.bytes(member.at, member.len as usize)?;
    if bytes.starts_with(b"\x1f\x8b") {
        let packed = std::mem::take(&mut bytes);
        let read = MultiGzDecoder::new(&packed[..]).take(LARGEST_ANCHOR).read_to_end(&mut bytes);
        read.map_err(|error| {
            Error::damaged(
                source.name(),
                member.at,
                format!("anchor.xml does not decompress ({error})"),
            )
        })?;
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// A metric with its rows, and what else reading them told. `None` if it cannot be read.
fn load(
    source: &Source,
    files: [Option<Member>; 2],
    stored: &Stored,
    anchor: &Anchor,
) -> Result<Option<(Metric, Values)>> {
    let (Some(scalar), paths) = (stored.scalar, &anchor.paths) else { return Ok(None) };
    let mut values = match files {
        [Some(index), Some(data)] => values::read(source, [index, data], stored, scalar, anchor)?,
        [None, None] => Values { rows: vec![None; paths.len()], longest: 0.0, invalid: 0 },
        [Some(one), None] | [None, Some(one)] => {
            let what = format!("`{}` has only one of its index and its data", stored.metric.name);
            return Err(Error::damaged(source.name(), one.at, what));
        }
    };
    let (metric, mut rows) = (stored.metric.clone(), std::mem::take(&mut values.rows));
    if !stored.is_inclusive {
        return Ok(Some((metric.with_own(rows, paths), values)));
    }
    for &outermost in paths.children(ALL) {
        let row = rows[outermost].clone();
        metric.fold.add(&mut rows[ALL], &row);
    }
    let own = values::exclusive(&rows, paths, metric.fold);
    Ok(Some((Metric { total: rows, own, ..metric }, values)))
}

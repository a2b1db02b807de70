//! Folded stacks: one line for each call path, with its self time.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::formats::print::Page;
use crate::slog2::reader::Reader;
use crate::trace::call_path::{Observer, PathId, Sweep, Visit};
use crate::trace::error::Result;
use crate::trace::metadata::PerCategory;
use crate::trace::report::Report;
use crate::trace::select::Selector;
use crate::trace::text::for_terminal;
use crate::trace::timelines::Rank;

/// Seconds by rank, if ranks are kept apart, and path.
struct Sums(HashMap<(Option<Rank>, PathId), f64>);

impl Observer<Option<Rank>> for Sums {
    fn closed(&mut self, _timeline: u32, visit: &Visit<Option<Rank>>) {
        *self.0.entry((visit.tag, visit.path)).or_default() += visit.self_time();
    }
}

/// A name that neither ends its frame nor its line.
fn frame(name: &str) -> String {
    match for_terminal(name).trim() {
        "" => "(unnamed)".to_owned(),
        name => name.replace(';', ":"),
    }
}

pub fn write(
    reader: &Reader,
    selector: &Selector,
    by_rank: bool,
    page: &mut Page<'_>,
) -> Result<Report> {
    let (metadata, timelines, window) = (reader.metadata(), &selector.timelines, &selector.window);
    let (mut sweep, mut sums) = (Sweep::new(timelines.len(), metadata), Sums(HashMap::default()));
    super::selected(reader, selector, |primitive| {
        if sweep.is_call(primitive) {
            let place = timelines.place(primitive.first().line)?;
            let interval =
                [primitive.start().max(*window.start()), primitive.end().min(*window.end())];
            sweep.state(
                place.timeline,
                primitive.category(),
                interval,
                by_rank.then_some(place.rank),
                &mut sums,
            );
        }
        Ok(())
    })?;
    sweep.finish(&mut sums);

    // Categories that share a name share a frame. Numbers stand for the names until they are written.
    let mut names: Vec<_> = metadata.categories.iter().map(|c| frame(&c.name.to_str())).collect();
    names.push("(undescribed)".to_owned());
    names.sort();
    let number = |name: &str| names.partition_point(|other| other.as_str() < name) as u32;
    let numbers =
        PerCategory::new(&metadata.categories, |c| Some(number(&frame(&c.name.to_str()))));
    let mut stacks = BTreeMap::<(Option<Rank>, Vec<u32>), f64>::new();
    for ((rank, path), seconds) in BTreeMap::from_iter(sums.0) {
        let named = |index| numbers.get(index).copied().unwrap_or_else(|| number("(undescribed)"));
        *stacks
            .entry((rank, sweep.paths.categories(path).into_iter().map(named).collect()))
            .or_default() += seconds;
    }
    for ((rank, stack), seconds) in stacks.into_iter().filter(|(_, seconds)| *seconds >= 0.5e-9) {
        let rank = rank.map(|rank| frame(&format!("rank {}", timelines.rank_name(rank))));
        let frames: Vec<&str> = rank
            .as_deref()
            .into_iter()
            .chain(stack.iter().map(|&n| &names[n as usize][..]))
            .collect();
        page.line(format_args!("{} {:.0}", frames.join(";"), seconds * 1e9))?;
    }
    Ok(Report::default())
}

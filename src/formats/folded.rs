//! Folded stacks: one line for each call path, with its self time.

use std::borrow::Cow;

use foldhash::HashMap;

use super::export::ExportOptions;
use crate::base::budget::claim::{Claim, Held};
use crate::base::error::Result;
use crate::base::report::Report;
use crate::base::text::for_terminal;
use crate::formats::print::Page;
use crate::slog2::reader::Reader;
use crate::trace::call_path::{CallPaths, Observer, PathId, Sweep, Visit, cut};
use crate::trace::profile::Budget;
use crate::trace::profile::naming::{SWEPT_PATH_BYTES, name_paths};
use crate::trace::profile::paths::check_listing;
use crate::trace::select::Selector;
use crate::trace::timelines::Rank;

/// Less than this rounds to 0 ns, and gets no line.
const MIN_SECONDS: f64 = 0.5e-9;

/// Seconds by rank, if ranks are kept apart, and path.
struct Sums {
    seconds: HashMap<(Option<Rank>, PathId), f64>,
    claim: Claim,
    room: Result<()>,
}

impl Observer<Option<Rank>> for Sums {
    fn closed(&mut self, _timeline: u32, visit: &Visit<Option<Rank>>) {
        match self.claim.make_room(&mut self.seconds) {
            Ok(()) => {
                *self.seconds.entry((visit.tag, visit.path)).or_default() += visit.self_time()
            }
            refusal => self.room = refusal,
        }
    }
}

/// The self time of one of the sweep's paths.
#[derive(Clone, Copy, Default)]
struct Part {
    rank: Option<Rank>,
    /// The place of its stack in the order that stacks are written in.
    place: u32,
    swept: PathId,
    seconds: f64,
}

/// A name that neither ends its frame nor its line.
fn frame(name: &str) -> String {
    match for_terminal(name).trim() {
        "" => "(unnamed)".to_owned(),
        name => name.replace(';', ":"),
    }
}

/// The sweep's paths, and their parts with no places yet.
fn sweep(
    reader: &Reader,
    selector: &Selector,
    by_rank: bool,
    claim: &mut Claim,
    budget: &Budget,
) -> Result<(CallPaths, Held<Part>)> {
    let (timelines, window) = (&selector.timelines, &selector.window);
    let mut sweep = Sweep::new(timelines.len(), reader.metadata());
    let mut sums = Sums { seconds: HashMap::default(), claim: budget.empty_claim(), room: Ok(()) };
    let mut claimed_paths = 0;
    crate::formats::export::selected(reader, selector, |primitive| {
        if sweep.is_call(primitive) {
            let place = timelines.place(primitive.first().line)?;
            let interval =
                [primitive.start().max(*window.start()), primitive.end().min(*window.end())];
            let path = sweep.call(
                place.timeline,
                primitive,
                interval,
                by_rank.then_some(place.rank),
                &mut sums,
            );
            if path > claimed_paths {
                claimed_paths = path;
                claim.grow(SWEPT_PATH_BYTES)?;
            }
        }
        std::mem::replace(&mut sums.room, Ok(()))
    })?;
    sweep.finish(&mut sums);
    sums.room?;
    let mut parts = budget.filled(sums.seconds.len(), Part::default())?;
    for (part, ((rank, swept), seconds)) in parts.iter_mut().zip(sums.seconds) {
        *part = Part { rank, place: 0, swept, seconds };
    }
    Ok((sweep.paths, parts))
}

fn name(category: Option<&str>) -> Cow<'_, str> {
    category.map_or("(undescribed)".into(), |name| frame(name).into())
}

pub fn write(
    reader: &Reader,
    selector: &Selector,
    options: &ExportOptions,
    page: &mut Page<'_>,
) -> Result<Report> {
    let budget = &Budget::new(&reader.resources).for_file(reader.name());
    let mut claim = budget.empty_claim();
    let (swept, mut parts) = sweep(reader, selector, options.by_rank, &mut claim, budget)?;
    // Categories that share a name share a frame.
    let (paths, named) = name_paths(&swept, reader.metadata(), name, budget)?;
    let shown = cut(swept.nodes()[1..].iter().map(|node| node.parent), options.depth);
    drop((swept, claim));
    let order = paths.walk(|children| children.sort_by_key(|&child| paths.name(child)))?;
    let mut places = budget.filled(paths.len(), 0)?;
    order.iter().zip(0..).for_each(|(&path, place)| places[path as usize] = place);
    for part in parts.iter_mut() {
        part.place = places[named[shown[part.swept as usize] as usize] as usize];
    }
    parts.sort_unstable_by_key(|part| (part.rank, part.place, part.swept));
    let stacks = || {
        let stacks = parts.chunk_by(|a, b| (a.rank, a.place) == (b.rank, b.place));
        let summed = stacks.map(|parts| {
            let seconds: f64 = parts.iter().map(|part| part.seconds).sum();
            (parts[0].rank, order[parts[0].place as usize] as usize, seconds)
        });
        summed.filter(|stack| stack.2 >= MIN_SECONDS)
    };
    let lengths = paths.text_lengths()?;
    check_listing(reader.name(), stacks().map(|stack| lengths[stack.1]), 1, "give --depth")?;
    let mut speller = paths.speller(';');
    for (rank, path, seconds) in stacks() {
        let rank =
            rank.map(|rank| frame(&format!("rank {}", selector.timelines.rank_name(rank))) + ";");
        let rank = rank.unwrap_or_default();
        page.line(format_args!("{rank}{} {:.0}", speller.spell(path), seconds * 1e9))?;
    }
    Ok(Report::default())
}

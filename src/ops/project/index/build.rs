//! The one pass that makes an index.
//!
//! With `n` lanes, track `lane` has the call paths and track `(k + 1) * n + lane` the `k`th measure
//! of the state shown. The counters' tracks follow.

use std::fs::File;

use foldhash::HashMap;

use super::Recipe;
use super::file::{Contents, IndexFile, TrackWriter};
use super::shard::Share;
use crate::ops::project::rows::{Lane, by_line};
use crate::slog2::reader::Reader;
use crate::slog2::unpack::unpack;
use crate::trace::batch::Order;
use crate::trace::call_path::{Observer, ROOT, Sweep, Visit};
use crate::trace::category::{Category, Topology};
use crate::trace::drawable::Drawable;
use crate::trace::error::Result;
use crate::trace::expr::Datum;
use crate::trace::info::Format;
use crate::trace::metadata::PerCategory;
use crate::trace::timelines::unmapped_line;

/// The measure that is no info key.
pub const DURATION: &str = "duration";

/// The info key that a measure names. `info.duration` is a key, as in expressions.
pub fn info_key(measure: &str) -> Option<&str> {
    let key = measure.strip_prefix("info.").unwrap_or(measure);
    (!measure.eq_ignore_ascii_case(DURATION)).then_some(key)
}

/// A number that states have.
enum Measure {
    Duration,
    Info(PerCategory<(Format, usize)>),
}

impl Measure {
    fn new(name: &str, categories: &[Category]) -> Self {
        let Some(key) = info_key(name) else { return Self::Duration };
        let key = [key.to_owned()];
        let place = |c: &Category| Some((c.format.clone(), c.format.positions(&key)?[0]));
        Self::Info(PerCategory::new(categories, place))
    }

    /// NaN for a state that lacks it.
    fn of(&self, state: Drawable<'_>) -> f64 {
        let Self::Info(places) = self else { return state.end() - state.start() };
        let place = places.get(state.category());
        let value = place.and_then(|(format, at)| format.values(state.info()).nth(*at));
        value.and_then(|v| Datum::from(v).number()).filter(|x| x.is_finite()).unwrap_or(f64::NAN)
    }
}

/// Writes what the sweep tells, for states that have `N` measures.
struct Recorder {
    tracks: TrackWriter,
    lanes: u32,
    depth: usize,
}

impl<const N: usize> Observer<[f64; N]> for Recorder {
    #[inline]
    fn changed(&mut self, lane: u32, time: f64, stack: &[Visit<[f64; N]>]) {
        self.tracks.record(lane, time, stack.last().map_or(ROOT, |top| top.path));
        for measure in 0..N {
            let shown = stack[..stack.len().min(self.depth)].last();
            let value = shown.map_or(f64::NAN, |state| state.tag[measure]);
            self.tracks.record((measure as u32 + 1) * self.lanes + lane, time, value);
        }
    }
}

/// By lane and category: the track, and the end of the last sample.
#[derive(Default)]
struct Counters(HashMap<(u32, i32), (u32, f64)>);

impl Counters {
    fn push(&mut self, lane: u32, sample: Drawable<'_>, value: f64, tracks: &mut TrackWriter) {
        let new = || (tracks.add_track(), sample.start());
        let (track, until) = self.0.entry((lane, sample.category())).or_insert_with(new);
        if *until < sample.start() {
            tracks.record(*track, *until, f64::NAN);
        }
        tracks.record(*track, sample.start(), value);
        *until = sample.end();
    }

    fn finish(self, tracks: &mut TrackWriter, contents: &mut Contents) {
        for ((lane, category), (track, until)) in self.0 {
            tracks.record(track, until, f64::NAN);
            contents.counters.push((lane, category, track));
            contents.only_counters.extend(tracks.is_unused(lane).then_some(lane));
        }
    }
}

/// What an index is made from.
pub struct Build<'a> {
    pub reader: &'a Reader,
    pub recipe: &'a Recipe,
    pub lanes: &'a [Lane],
    pub share: Share,
}

impl Build<'_> {
    /// Writes the index to `file`, which errors call `name`.
    pub fn run(&self, file: File, name: &str, fingerprint: u64) -> Result<IndexFile> {
        let (resources, per_lane) = (&self.reader.resources, self.recipe.measures.len() + 1);
        let own = self.lanes.iter().filter(|lane| self.share.has(lane)).count();
        let counts = [self.lanes.len(), own].map(|lanes| lanes * per_lane);
        let memory = resources.memory.saturating_sub(self.reader.footprint()) / 2;
        let mut recorder = Recorder {
            tracks: TrackWriter::new(file, name, counts, memory, resources)?,
            lanes: self.lanes.len() as u32,
            depth: self.recipe.depth.map_or(usize::MAX, |depth| depth as usize),
        };
        let measure = |name| Measure::new(name, &self.reader.metadata().categories);
        let contents = match &self.recipe.measures[..] {
            [] => self.pass([], &mut recorder),
            [only] => self.pass([measure(only)], &mut recorder),
            [first, second, ..] => self.pass([measure(first), measure(second)], &mut recorder),
        }?;
        recorder.tracks.finish(contents, fingerprint)
    }

    fn pass<const N: usize>(
        &self,
        measures: [Measure; N],
        recorder: &mut Recorder,
    ) -> Result<Contents> {
        let (reader, metadata) = (self.reader, self.reader.metadata());
        let (selector, drawables) = match self.recipe.window {
            Some([from, to]) => (
                Some(reader.selector(&self.recipe.selection())?),
                reader.window(Order::Start, from..=to),
            ),
            None => (None, reader.drawables(Order::Start)),
        };
        let lane_of = by_line(self.lanes.iter().map(|lane| &lane.lines));
        let is_own: Vec<bool> = self.lanes.iter().map(|lane| self.share.has(lane)).collect();
        let reading = Measure::new("value", &metadata.categories);
        let mut sweep = Sweep::new(self.lanes.len(), metadata);
        let (mut contents, mut counters) = (Contents::default(), Counters::default());
        let take = |primitive: Drawable<'_>, within| {
            if selector.as_ref().is_some_and(|selector| !selector.keeps(primitive, within)) {
                return Ok(());
            }
            match primitive.topology() {
                Topology::Arrow => contents.arrows += 1,
                Topology::Event => contents.events += 1,
                Topology::State => {
                    let line = primitive.first().line;
                    let lane =
                        lane_of.get(line).ok_or_else(|| unmapped_line(reader.name(), line))?;
                    if is_own[lane as usize] {
                        let tag = measures.each_ref().map(|measure| measure.of(primitive));
                        if sweep.push(lane, primitive, tag, recorder).is_none() {
                            let value = reading.of(primitive);
                            counters.push(lane, primitive, value, &mut recorder.tracks);
                        }
                    }
                }
            }
            recorder.tracks.check()
        };
        unpack(drawables, |composite| Some(composite.category()), take)?;
        sweep.finish(recorder);
        counters.finish(&mut recorder.tracks, &mut contents);
        let paths = sweep.paths.nodes()[1..].iter();
        contents.paths = paths.map(|node| (node.parent, node.category)).collect();
        Ok(contents)
    }
}

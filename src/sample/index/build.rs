//! The one pass that makes an index.
//!
//! With `n` lanes, track `lane` has the call paths and track `(k + 1) * n + lane` the `k`th measure
//! of the state shown. The counters' tracks follow.

use std::fs::File;

use foldhash::HashMap;

use super::Recipe;
use super::file::{Contents, IndexFile, TrackWriter};
use super::shard::Share;
use crate::base::error::{Error, Result};
use crate::sample::rows::{Lane, by_line};
use crate::slog2::reader::Reader;
use crate::slog2::unpack::unpack;
use crate::trace::call_path::{CallPaths, Observer, ROOT, Sweep, Visit};
use crate::trace::category::{Category, Topology};
use crate::trace::drawable::Drawable;
use crate::trace::expr::Datum;
use crate::trace::info::Format;
use crate::trace::metadata::PerCategory;
use crate::trace::order::Order;
use crate::trace::timelines::unmapped_line;

/// What a call path takes in the sweep, in the index and in a picture.
const BYTES_PER_PATH: usize = 120;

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

/// A state that waits for its turn in the sweep.
struct Call<const N: usize> {
    lane: u32,
    category: i32,
    times: [f64; 2],
    tag: [f64; N],
}

/// Feeds the sweep with the states of a few lanes at a time. In start order, each state of a wide
/// trace is on another lane, whose stack and block have left the processor's caches.
struct Queues<const N: usize> {
    sweep: Sweep<[f64; N]>,
    queues: Vec<Vec<Call<N>>>,
    /// A lane's number without so many bits is that of its queue.
    shift: u32,
    length: usize,
}

impl<const N: usize> Queues<N> {
    const COUNT: usize = 128;

    fn new(sweep: Sweep<[f64; N]>, lanes: usize, memory: usize) -> Self {
        Self {
            sweep,
            queues: (0..Self::COUNT).map(|_| Vec::new()).collect(),
            shift: lanes.div_ceil(Self::COUNT).next_power_of_two().ilog2(),
            length: (memory / 16 / Self::COUNT / size_of::<Call<N>>()).clamp(16, 4096),
        }
    }

    #[inline]
    fn push(&mut self, call: Call<N>, recorder: &mut Recorder) {
        let at = (call.lane >> self.shift) as usize;
        self.queues[at].push(call);
        if self.queues[at].len() >= self.length {
            self.drain(at, recorder);
        }
    }

    #[inline(never)]
    fn drain(&mut self, at: usize, recorder: &mut Recorder) {
        for Call { lane, category, times, tag } in self.queues[at].drain(..) {
            self.sweep.state(lane, category, times, tag, recorder);
        }
    }

    fn finish(mut self, recorder: &mut Recorder) -> CallPaths {
        (0..Self::COUNT).for_each(|at| self.drain(at, recorder));
        self.sweep.finish(recorder);
        self.sweep.paths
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
    /// The index that this one replaces while that is in use. The paths keep their numbers.
    pub damaged: Option<&'a IndexFile>,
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
        for &(parent, category) in self.damaged.iter().flat_map(|old| &old.contents.paths) {
            sweep.paths.child(parent, category);
        }
        let mut calls = Queues::new(sweep, self.lanes.len(), reader.resources.memory);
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
                    match (is_own[lane as usize], calls.sweep.is_call(primitive)) {
                        (false, _) => {}
                        // A state of no length covers no pixel.
                        (true, true) if primitive.start() == primitive.end() => {}
                        (true, true) => {
                            let tag = measures.each_ref().map(|measure| measure.of(primitive));
                            let (category, times) =
                                (primitive.category(), [primitive.start(), primitive.end()]);
                            calls.push(Call { lane, category, times, tag }, recorder);
                        }
                        (true, false) => {
                            let value = reading.of(primitive);
                            counters.push(lane, primitive, value, &mut recorder.tracks);
                        }
                    }
                }
            }
            let paths = calls.sweep.paths.nodes().len();
            let room = reader
                .resources
                .check_table(paths * BYTES_PER_PATH, || format!("its over {paths} call paths"));
            room.map_err(|why| Error::input(reader.name(), why))?;
            recorder.tracks.check()
        };
        unpack(drawables, |composite| Some(composite.category()), take)?;
        let paths = calls.finish(recorder);
        counters.finish(&mut recorder.tracks, &mut contents);
        let paths = paths.nodes()[1..].iter();
        contents.paths = paths.map(|node| (node.parent, node.category)).collect();
        Ok(contents)
    }
}

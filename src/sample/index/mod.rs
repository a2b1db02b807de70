//! The timeline index: for each row, sorted (time, call path) records that a view samples by
//! binary search. It may be spread over several processes, which changes no answer.

mod build;
mod cache;
mod file;
mod peers;
mod pixels;
mod shard;
mod track;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::rows::{Lane, Namer, Row, lanes};
use crate::base::cancel;
use crate::base::error::{Error, Result};
use crate::base::report::Report;
use crate::slog2::reader::Reader;
use crate::trace::call_path::{CallPaths, PathId, ROOT};
use crate::trace::select::Selection;
use crate::trace::timelines::{Timelines, choose_map};
pub use build::info_key;
use file::Contents;
#[cfg(feature = "mpi")]
pub use peers::Follower;
pub use peers::Peers;
use peers::{Request, answers, together};
use pixels::from_words;
pub use shard::namesakes;
use shard::{Question, Shard, Share};

/// The track of a row that has nothing of the kind asked for.
const NO_TRACK: u32 = u32::MAX / 2;

/// What stands for a pixel.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pick {
    /// What is at its centre.
    Centre,
    /// The category that covers most of it, once paths are cut to `depth`. For a counter, the mean.
    Most { depth: Option<u32> },
}

/// What goes into an index.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recipe {
    pub map: Option<String>,
    /// Without a window the index is of the whole trace, and is cached. The rest needs one.
    pub window: Option<[f64; 2]>,
    pub lines: Option<String>,
    pub ranks: Option<String>,
    pub category: Vec<String>,
    pub exclude: Vec<String>,
    pub condition: Option<String>,
    /// Up to two of `duration` and the info keys, to record for the state shown at `depth`.
    pub measures: Vec<String>,
    pub depth: Option<u32>,
}

impl Recipe {
    fn selection(&self) -> Selection {
        let Self { map, lines, ranks, category, exclude, condition, .. } = self.clone();
        let (time, allow_missing) = (None, true);
        Selection { time, ranks, lines, category, exclude, condition, map, allow_missing }
    }
}

/// Opens indexes. The default does so in this process alone.
#[derive(Clone, Default)]
pub struct Indexer {
    pub(crate) peers: Option<Arc<dyn Peers>>,
}

impl Indexer {
    /// The index of a whole trace for one line map, from the cache or else newly built.
    pub fn open(&self, reader: &Reader, map: Option<&str>) -> Result<Index> {
        self.make(reader, &Recipe { map: map.map(str::to_owned), ..Recipe::default() })
    }

    pub(crate) fn make(&self, reader: &Reader, recipe: &Recipe) -> Result<Index> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (metadata, map) = (reader.metadata(), recipe.map.as_deref());
        let (id, timelines) = (NEXT_ID.fetch_add(1, Relaxed), reader.timelines(map)?);
        let lanes = lanes(&timelines);
        // The others cannot see rank 0's temporary files.
        let path = cache::own_file(reader).map(|(path, _)| path);
        let peers = self.peers.clone().filter(|_| path.is_some());
        let share = Share { rank: 0, of: peers.as_ref().map_or(1, |peers| peers.size()) };
        let request = || {
            let (path, outline) = (path.unwrap_or_default().into(), cache::outline(reader));
            Request::Open { id, path, outline, recipe: recipe.clone() }
        };
        let own = || Shard::open(reader, recipe, &lanes, share);
        let (shard, replies) = together(peers.as_deref(), request, own)?;
        let shard = shard?;
        let others = replies.iter().map(|reply| serde_json::from_slice(reply));
        let others: Vec<Contents> =
            others.collect::<Result<_, _>>().map_err(|error| Error::Limit(error.to_string()))?;
        let file = shard.file();
        let all: Vec<&Contents> = [&file.contents].into_iter().chain(&others).collect();
        let map = choose_map(reader.name(), &metadata.line_maps, map)?;
        let (rows, tracks) = rows(&Namer { metadata, timelines: &timelines, map }, &lanes, &all);
        let ((paths, renumbered), lanes) = (unite(&all), lanes.len() as u32);
        Ok(Index { id, timelines, rows, tracks, lanes, paths, renumbered, shard, peers })
    }
}

/// The rows, and the track of each in its own shard.
fn rows(namer: &Namer<'_>, lanes: &[Lane], shards: &[&Contents]) -> (Vec<Row>, Vec<u32>) {
    let without_calls: BTreeSet<_> = shards.iter().flat_map(|c| &c.only_counters).collect();
    let calls = (0..lanes.len() as u32).filter(|lane| !without_calls.contains(lane));
    let mut tracks: BTreeMap<_, _> = calls.map(|lane| ((lane as usize, None), lane)).collect();
    let counters = shards.iter().flat_map(|contents| &contents.counters);
    tracks.extend(counters.map(|&(lane, index, track)| ((lane as usize, Some(index)), track)));
    let row = |((at, counter), track): ((usize, _), _)| {
        let lane = lanes.get(at)?;
        let mut beside = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| lanes.get(at));
        let has_siblings = beside.any(|other| other.timeline == lane.timeline);
        Some((namer.row(lane, has_siblings, counter), track))
    };
    tracks.into_iter().filter_map(row).unzip()
}

/// One tree of the paths of all shards, and for each shard the new numbers of its own. They go by
/// depth, parent and category, so they do not depend on the shares.
fn unite(shards: &[&Contents]) -> (CallPaths, Vec<Vec<PathId>>) {
    let mut by_depth = Vec::new();
    for (shard, contents) in (0u32..).zip(shards) {
        let mut depths = vec![0u32];
        for (path, &(parent, _)) in (1u32..).zip(&contents.paths) {
            depths.push(depths[parent as usize] + 1);
            by_depth.push((depths[path as usize], shard, path));
        }
    }
    by_depth.sort_unstable();
    let mut numbers: Vec<_> = shards.iter().map(|c| vec![ROOT; c.paths.len() + 1]).collect();
    let mut paths = CallPaths::default();
    for level in by_depth.chunk_by(|a, b| a.0 == b.0) {
        let step = |&(_, shard, path): &(u32, u32, u32)| {
            let (parent, category) = shards[shard as usize].paths[path as usize - 1];
            (numbers[shard as usize][parent as usize], category, shard, path)
        };
        let mut steps: Vec<_> = level.iter().map(step).collect();
        steps.sort_unstable();
        for (parent, category, shard, path) in steps {
            numbers[shard as usize][path as usize] = paths.child(parent, category);
        }
    }
    (paths, numbers)
}

/// The index of one trace for one line map. Rows are given by their places in [`Index::rows`].
pub struct Index {
    id: u64,
    timelines: Timelines,
    rows: Vec<Row>,
    tracks: Vec<u32>,
    lanes: u32,
    paths: CallPaths,
    renumbered: Vec<Vec<PathId>>,
    shard: Shard,
    peers: Option<Arc<dyn Peers>>,
}

impl Index {
    /// In the order of the map.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn timelines(&self) -> &Timelines {
        &self.timelines
    }

    pub fn paths(&self) -> &CallPaths {
        &self.paths
    }

    /// How many arrows and events went into it.
    pub(crate) fn arrows_and_events(&self) -> [u64; 2] {
        let contents = &self.shard.file().contents;
        [contents.arrows, contents.events]
    }

    /// Tells if this process has had to build its share again.
    pub(crate) fn report_repair(&self, report: &mut Report) {
        if self.shard.was_rebuilt() {
            report.say("index-rebuilt", "its index was damaged, and has been built again");
        }
    }

    /// For each row, a path for each pixel.
    pub fn sample(&self, rows: &[u32], grid: Grid, pick: Pick) -> Result<Vec<Vec<PathId>>> {
        let mut answers = self.ask(Question::Paths(grid, pick), rows)?;
        for (&row, paths) in rows.iter().zip(&mut answers) {
            self.renumber(row, paths.iter_mut());
        }
        Ok(answers)
    }

    /// For each row, its counter's value at each pixel, or NaN.
    pub fn counters(&self, rows: &[u32], grid: Grid, pick: Pick) -> Result<Vec<Vec<f64>>> {
        self.numbers(Question::Counter(grid, pick), rows)
    }

    /// For each row, the recipe's `nth` measure of the state at each pixel, or NaN.
    pub(crate) fn measure(
        &self,
        nth: u32,
        rows: &[u32],
        grid: Grid,
        pick: Pick,
    ) -> Result<Vec<Vec<f64>>> {
        self.numbers(Question::Measure(grid, pick, (nth + 1) * self.lanes), rows)
    }

    /// For each row, how long each path is its call path between two times.
    pub fn seconds(&self, rows: &[u32], from: f64, to: f64) -> Result<Vec<Vec<(PathId, f64)>>> {
        let by_pixel = self.seconds_by_pixel(rows, Grid::new(from, to, 1)?)?.into_iter();
        Ok(by_pixel.map(|row| row.into_iter().map(|part| (part.1, part.2)).collect()).collect())
    }

    /// For each row: pixel, path and seconds, for every path in every pixel.
    pub(crate) fn seconds_by_pixel(&self, rows: &[u32], grid: Grid) -> Result<Vec<Vec<Part>>> {
        let parts = |(&row, mut words): (&u32, Vec<u32>)| {
            self.renumber(row, words.iter_mut().skip(1).step_by(4));
            let part =
                |&[pixel, path, low, high]: &[u32; 4]| (pixel, path, from_words([low, high]));
            words.as_chunks().0.iter().map(part).collect()
        };
        Ok(rows.iter().zip(self.ask(Question::Seconds(grid), rows)?).map(parts).collect())
    }

    fn numbers(&self, question: Question, rows: &[u32]) -> Result<Vec<Vec<f64>>> {
        let numbers =
            |words: Vec<u32>| words.as_chunks().0.iter().map(|&w| from_words(w)).collect();
        Ok(self.ask(question, rows)?.into_iter().map(numbers).collect())
    }

    fn owner(&self, row: u32) -> usize {
        self.rows[row as usize].timeline as usize % self.renumbered.len()
    }

    fn renumber<'a>(&self, row: u32, paths: impl Iterator<Item = &'a mut PathId>) {
        let numbers = &self.renumbered[self.owner(row)];
        paths.for_each(|path| *path = numbers[*path as usize]);
    }

    fn ask(&self, question: Question, rows: &[u32]) -> Result<Vec<Vec<u32>>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        cancel::check()?;
        let mut tracks = vec![Vec::new(); self.renumbered.len()];
        for &row in rows {
            let unknown = || Error::Usage(format!("there is no row {row}"));
            let is_counter = self.rows.get(row as usize).ok_or_else(unknown)?.counter.is_some();
            let fits = is_counter == matches!(question, Question::Counter(..));
            tracks[self.owner(row)].push(if fits { self.tracks[row as usize] } else { NO_TRACK });
        }
        let request = || Request::Ask { id: self.id, question, tracks: tracks.clone() };
        let own = || self.shard.answer(question, &tracks[0]);
        let (own, replies) = together(self.peers.as_deref(), request, own)?;
        let all = [own?].into_iter().chain(replies.into_iter().map(|reply| answers(&reply)));
        let mut by_rank: Vec<_> = all.map(Vec::into_iter).collect();
        Ok(rows.iter().filter_map(|&row| by_rank[self.owner(row)].next()).collect())
    }
}

/// A pixel, a path in it, and its seconds there.
pub type Part = (u32, PathId, f64);

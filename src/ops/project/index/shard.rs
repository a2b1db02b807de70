//! One process's share of an index, and the questions that it answers about tracks.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::build::Build;
use super::cache::find_or_build;
use super::file::IndexFile;
use super::{Pick, Recipe};
use crate::ops::project::grid::Grid;
use crate::ops::project::rows::Lane;
use crate::slog2::reader::Reader;
use crate::trace::call_path::{PathId, cut};
use crate::trace::error::{Error, Result};
use crate::trace::int_map::IntMap;
use crate::trace::metadata::Metadata;
use crate::trace::timelines::choose_map;

/// Fewer tracks are not worth a thread.
const FEWEST_PER_THREAD: usize = 8;

/// Which timelines a process has: every `of`th, from number `rank`.
#[derive(Debug, Clone, Copy, Hash)]
pub struct Share {
    pub rank: u32,
    pub of: u32,
}

impl Share {
    pub fn has(self, lane: &Lane) -> bool {
        lane.timeline % self.of == self.rank
    }
}

/// A question about a track. The answer is in 32-bit words, of which a number takes two.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Question {
    /// A path for each pixel.
    Paths(Grid, Pick),
    /// For each pixel, the number on the track that is this many further on.
    Measure(Grid, Pick, u32),
    /// A counter's value for each pixel.
    Counter(Grid, Pick),
    /// Pixel, path and seconds, for every path in every pixel.
    Seconds(Grid),
}

pub fn to_words(number: f64) -> [u32; 2] {
    [number.to_bits() as u32, (number.to_bits() >> 32) as u32]
}

pub fn from_words([low, high]: [u32; 2]) -> f64 {
    f64::from_bits(u64::from(high) << 32 | u64::from(low))
}

/// Sums in the order of their first terms, so that ties do not depend on how paths are numbered.
type Sums<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

/// For each path, the one that is shown for it and the category of that.
type Shown = Vec<(PathId, Option<i32>)>;

/// For each category, the first that has its name and shape. A picture shows them as one.
pub fn namesakes(metadata: &Metadata) -> IntMap<i32> {
    let mut first = foldhash::HashMap::default();
    let all = metadata.categories.iter();
    all.map(|c| (c.index, *first.entry((&c.name, c.topology)).or_insert(c.index))).collect()
}

pub struct Shard {
    pub file: IndexFile,
    threads: usize,
    namesakes: IntMap<i32>,
    /// For the depth last asked for.
    shown: Mutex<Option<(Option<u32>, Arc<Shown>)>>,
}

impl Shard {
    pub fn open(reader: &Reader, recipe: &Recipe, lanes: &[Lane], share: Share) -> Result<Self> {
        let maps = &reader.metadata().line_maps;
        let chosen = choose_map(reader.name(), maps, recipe.map.as_deref())?;
        let map = maps.iter().position(|map| std::ptr::eq(map, chosen)).unwrap_or(0);
        let file = find_or_build(&Build { reader, recipe, lanes, share }, map)?;
        let (threads, namesakes) = (reader.resources.threads, namesakes(reader.metadata()));
        Ok(Self { file, threads, namesakes, shown: Mutex::default() })
    }

    /// An answer for each of `tracks`.
    pub fn answer(&self, question: Question, tracks: &[u32]) -> Vec<Vec<u32>> {
        let some = |tracks: &[u32]| -> Vec<_> {
            tracks.iter().map(|&track| self.answer_one(question, track)).collect()
        };
        let mut parts = tracks.chunks(tracks.len().div_ceil(self.threads).max(FEWEST_PER_THREAD));
        let own = parts.next().unwrap_or_default();
        thread::scope(|scope| {
            let others: Vec<_> = parts.map(|part| scope.spawn(move || some(part))).collect();
            let others = others.into_iter().flat_map(|other| other.join().expect("no panic"));
            some(own).into_iter().chain(others).collect()
        })
    }

    fn answer_one(&self, question: Question, track: u32) -> Vec<u32> {
        match question {
            Question::Paths(grid, Pick::Centre) => {
                let mut paths = self.file.track::<PathId>(track);
                grid.centres().map(|time| paths.at(time)).collect()
            }
            Question::Paths(grid, Pick::Most { depth }) => {
                self.winners(track, grid, depth).into_iter().map(|(path, _)| path).collect()
            }
            Question::Measure(grid, Pick::Most { depth }, further) => {
                let times = self.winners(track, grid, depth).into_iter().map(|(_, time)| time);
                self.numbers(track + further, times)
            }
            Question::Measure(grid, _, further) => self.numbers(track + further, grid.centres()),
            Question::Counter(grid, Pick::Centre) => self.numbers(track, grid.centres()),
            Question::Counter(grid, Pick::Most { .. }) => self.means(track, grid),
            Question::Seconds(grid) => self.seconds(track, grid),
        }
    }

    fn numbers(&self, track: u32, times: impl Iterator<Item = f64>) -> Vec<u32> {
        let mut numbers = self.file.track::<f64>(track);
        times.flat_map(|time| to_words(numbers.at(time))).collect()
    }

    /// The mean over the part of each pixel that has samples.
    fn means(&self, track: u32, grid: Grid) -> Vec<u32> {
        let mut numbers = self.file.track::<f64>(track);
        let mean = |pixel| {
            let (mut mean, mut seconds) = (f64::NAN, 0.0);
            numbers.stretches(grid.edge(pixel), grid.edge(pixel + 1), |_, length, value| {
                if !value.is_nan() {
                    seconds += length;
                    let step = (value - mean) * (length / seconds);
                    mean = if mean.is_nan() { value } else { mean + step };
                }
            });
            to_words(mean)
        };
        (0..grid.width).flat_map(mean).collect()
    }

    fn seconds(&self, track: u32, grid: Grid) -> Vec<u32> {
        let mut paths = self.file.track::<PathId>(track);
        let (mut sums, mut words) = (Sums::<PathId, f64>::default(), Vec::new());
        for pixel in 0..grid.width {
            paths.stretches(grid.edge(pixel), grid.edge(pixel + 1), |_, length, path| {
                *sums.entry(path).or_default() += length;
            });
            for (path, seconds) in sums.drain(..) {
                words.extend([[pixel, path], to_words(seconds)].as_flattened());
            }
        }
        words
    }

    /// For each pixel: of the category that covers most of it, the path that covers most, and a
    /// time in the longest stretch of that path. The earlier wins a tie.
    fn winners(&self, track: u32, grid: Grid, depth: Option<u32>) -> Vec<(PathId, f64)> {
        /// Seconds in all, and the length and start of the longest stretch.
        type Tally = (f64, f64, f64);
        let (shown, mut paths) = (self.shown(depth), self.file.track::<PathId>(track));
        let show = |path: PathId| shown.get(path as usize).copied().unwrap_or((path, None));
        let mut by_path = Sums::<PathId, Tally>::default();
        let mut by_category = Sums::<Option<i32>, f64>::default();
        let winner = |pixel| {
            by_path.clear();
            by_category.clear();
            paths.stretches(grid.edge(pixel), grid.edge(pixel + 1), |start, length, path| {
                let tally = by_path.entry(show(path).0).or_insert((0.0, length, start));
                tally.0 += length;
                if length > tally.1 {
                    (tally.1, tally.2) = (length, start);
                }
            });
            for (&path, tally) in &by_path {
                *by_category.entry(show(path).1).or_default() += tally.0;
            }
            let most = by_category.iter().min_by(|a, b| b.1.total_cmp(a.1)).map(|most| *most.0);
            let rivals = by_path.iter().filter(|(path, _)| Some(show(**path).1) == most);
            let (&path, tally) =
                rivals.min_by(|a, b| b.1.0.total_cmp(&a.1.0)).expect("a pixel has a stretch");
            (path, tally.2)
        };
        (0..grid.width).map(winner).collect()
    }

    fn shown(&self, depth: Option<u32>) -> Arc<Shown> {
        let mut last = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| last.0 != depth);
        let make = || {
            let paths = &self.file.contents.paths;
            let category = |path: PathId| {
                let own = paths[path.checked_sub(1)? as usize].1;
                Some(self.namesakes.get(own).unwrap_or(own))
            };
            let shown = cut(paths.iter().map(|path| path.0), depth).into_iter();
            (depth, Arc::new(shown.map(|path| (path, category(path))).collect()))
        };
        last.get_or_insert_with(make).1.clone()
    }

    /// The error for a record that names a path which the index lacks.
    pub fn damaged(&self) -> Error {
        Error::input(&self.file.name, "the index is damaged: delete it, and it will be rebuilt")
    }
}

//! One process's share of an index, and the questions that it answers about tracks.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::{Deserialize, Serialize};

use super::build::Build;
use super::cache::find_or_build;
use super::file::IndexFile;
use super::pixels::{Shown, means, numbers_at, seconds, winners};
use super::track::Damaged;
use super::{Pick, Recipe};
use crate::base::error::{Error, Result};
use crate::base::int_map::IntMap;
use crate::base::system::lock;
use crate::sample::grid::Grid;
use crate::sample::rows::Lane;
use crate::slog2::reader::Reader;
use crate::trace::call_path::{PathId, cut};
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

/// For each category, the first that has its name and shape. A picture shows them as one.
pub fn namesakes(metadata: &Metadata) -> IntMap<i32> {
    let mut first = foldhash::HashMap::default();
    let all = metadata.categories.iter();
    all.map(|c| (c.index, *first.entry((&c.name, c.topology)).or_insert(c.index))).collect()
}

pub struct Shard {
    /// Locked while a damaged one is replaced.
    file: Mutex<Arc<IndexFile>>,
    /// What it takes to build that again.
    reader: Reader,
    recipe: Recipe,
    lanes: Vec<Lane>,
    share: Share,
    map: usize,
    was_rebuilt: AtomicBool,
    namesakes: IntMap<i32>,
    /// For the depth last asked for.
    shown: Mutex<Option<(Option<u32>, Arc<Shown>)>>,
}

impl Shard {
    pub fn open(reader: &Reader, recipe: &Recipe, lanes: &[Lane], share: Share) -> Result<Self> {
        let maps = &reader.metadata().line_maps;
        let chosen = choose_map(reader.name(), maps, recipe.map.as_deref())?;
        let map = maps.iter().position(|map| std::ptr::eq(map, chosen)).unwrap_or(0);
        let file = find_or_build(&Build { reader, recipe, lanes, share, damaged: None }, map)?;
        Ok(Self {
            file: Mutex::new(file.into()),
            reader: reader.clone(),
            recipe: recipe.clone(),
            lanes: lanes.to_vec(),
            share,
            map,
            was_rebuilt: AtomicBool::new(false),
            namesakes: namesakes(reader.metadata()),
            shown: Mutex::default(),
        })
    }

    pub fn file(&self) -> Arc<IndexFile> {
        lock(&self.file).clone()
    }

    pub fn was_rebuilt(&self) -> bool {
        self.was_rebuilt.load(Relaxed)
    }

    /// An answer for each of `tracks`. An index that turns out to be damaged is built again first.
    pub fn answer(&self, question: Question, tracks: &[u32]) -> Result<Vec<Vec<u32>>> {
        let file = self.file();
        if let Ok(answers) = self.answer_from(&file, question, tracks) {
            return Ok(answers);
        }
        let file = self.replace(&file)?;
        self.answer_from(&file, question, tracks).map_err(|Damaged| {
            Error::input(
                &file.name,
                "the index is damaged as soon as it is written: check the disk",
            )
        })
    }

    /// The index that takes the place of a damaged one. Another thread may have built it already.
    fn replace(&self, damaged: &Arc<IndexFile>) -> Result<Arc<IndexFile>> {
        let mut current = lock(&self.file);
        if Arc::ptr_eq(&current, damaged) {
            let Self { reader, recipe, lanes, share, .. } = self;
            let build = Build { reader, recipe, lanes, share: *share, damaged: Some(damaged) };
            *current = find_or_build(&build, self.map)?.into();
            self.was_rebuilt.store(true, Relaxed);
        }
        Ok(current.clone())
    }

    fn answer_from(
        &self,
        file: &IndexFile,
        question: Question,
        tracks: &[u32],
    ) -> Result<Vec<Vec<u32>>, Damaged> {
        let some = |tracks: &[u32]| -> Vec<_> {
            tracks.iter().map(|&track| self.answer_one(file, question, track)).collect()
        };
        let per_thread = tracks.len().div_ceil(self.reader.resources.threads);
        let mut parts = tracks.chunks(per_thread.max(FEWEST_PER_THREAD));
        let own = parts.next().unwrap_or_default();
        thread::scope(|scope| {
            let others: Vec<_> = parts.map(|part| scope.spawn(move || some(part))).collect();
            let others = others.into_iter().flat_map(|other| other.join().expect("no panic"));
            some(own).into_iter().chain(others).collect()
        })
    }

    fn answer_one(
        &self,
        file: &IndexFile,
        question: Question,
        track: u32,
    ) -> Result<Vec<u32>, Damaged> {
        let winners = |grid, depth| {
            let shown = self.shown(file, depth);
            file.read(track, |paths| winners(paths, grid, &shown))
        };
        match question {
            Question::Paths(grid, Pick::Centre) => {
                file.read(track, |paths| grid.centres().map(|time| paths.at(time)).collect())
            }
            Question::Paths(grid, Pick::Most { depth }) => {
                Ok(winners(grid, depth)?.into_iter().map(|(path, _)| path).collect())
            }
            Question::Measure(grid, Pick::Most { depth }, further) => {
                let times = winners(grid, depth)?.into_iter().map(|(_, time)| time);
                file.read(track + further, |numbers| numbers_at(numbers, times))
            }
            Question::Measure(grid, _, further) => {
                file.read(track + further, |numbers| numbers_at(numbers, grid.centres()))
            }
            Question::Counter(grid, Pick::Centre) => {
                file.read(track, |numbers| numbers_at(numbers, grid.centres()))
            }
            Question::Counter(grid, Pick::Most { .. }) => {
                file.read(track, |numbers| means(numbers, grid))
            }
            Question::Seconds(grid) => file.read(track, |paths| seconds(paths, grid)),
        }
    }

    fn shown(&self, file: &IndexFile, depth: Option<u32>) -> Arc<Shown> {
        let mut last = lock(&self.shown);
        last.take_if(|last| last.0 != depth);
        let make = || {
            let paths = &file.contents.paths;
            let category = |path: PathId| {
                let own = paths[path.checked_sub(1)? as usize].1;
                Some(self.namesakes.get(own).unwrap_or(own))
            };
            let shown = cut(paths.iter().map(|path| path.0), depth).into_iter();
            (depth, Arc::new(shown.map(|path| (path, category(path))).collect()))
        };
        last.get_or_insert_with(make).1.clone()
    }
}

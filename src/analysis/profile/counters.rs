//! Counters as metrics, shared out among the call paths that each rank's first timeline is on.
//!
//! A level or a rate counts as its value times its seconds. A counter that only ever rises is a
//! running count, and each rise goes to the path that led up to the reading.

use std::collections::VecDeque;
use std::mem;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::trace::call_path::{PathId, ROOT};
use crate::trace::drawable::Drawable;
use crate::trace::expr::Datum;
use crate::trace::info::Format;
use crate::trace::metadata::{Metadata, PerCategory};
use crate::trace::profile::{Row, row};

/// Fewer rises than this may be chance.
const LEAST_RISES: u64 = 4;

/// What is not shared out yet of one sample.
#[derive(Debug, Clone, Copy)]
struct Sample {
    counter: usize,
    value: f64,
    rise: f64,
    start: f64,
    end: f64,
}

#[derive(Debug, Clone)]
struct Rank {
    /// The path from `since` on, and the one until then.
    path: PathId,
    since: f64,
    before: PathId,
    /// In start order.
    samples: VecDeque<Sample>,
}

#[derive(Debug, Clone, Default)]
struct Counter {
    /// By path, then by rank: value times seconds, and rises.
    sums: Vec<Vec<[f64; 2]>>,
    rises: u64,
    /// It has fallen, or its line says that it is a level or a rate.
    is_level: bool,
}

impl Counter {
    fn at(&mut self, path: PathId, rank: usize, ranks: usize) -> &mut [f64; 2] {
        self.sums.resize(self.sums.len().max(path as usize + 1), Vec::new());
        self.sums[path as usize].resize(ranks, [0.0; 2]);
        &mut self.sums[path as usize][rank]
    }
}

/// One counter's values by the sweep's paths.
pub struct Shared {
    pub name: String,
    pub is_running_count: bool,
    pub rows: Vec<Row>,
}

pub struct Counters<'a> {
    metadata: &'a Metadata,
    categories: PerCategory<(usize, &'a Format)>,
    /// For a timeline that is its rank's first, that rank.
    leads: Vec<Option<usize>>,
    ranks: Vec<Rank>,
    window: RangeInclusive<f64>,
    counters: IndexMap<String, Counter>,
    /// The last value of each counter on each line.
    readings: HashMap<(usize, i32), f64>,
    unfinished: Vec<Sample>,
}

impl<'a> Counters<'a> {
    /// `timelines` gives the rank of each. `None` if the trace has no counters.
    pub fn new(
        metadata: &'a Metadata,
        timelines: impl Iterator<Item = Option<usize>>,
        ranks: usize,
        window: RangeInclusive<f64>,
    ) -> Option<Self> {
        let mut counters = IndexMap::new();
        let sampled =
            metadata.categories.iter().filter(|c| metadata.annotations.counters.contains(&c.index));
        let categories = PerCategory::new(sampled, |category| {
            let name = category.name.to_str().trim().to_owned();
            Some((counters.insert_full(name, Counter::default()).0, &category.format))
        });
        let mut is_led = vec![false; ranks];
        let leads = timelines
            .map(|rank| rank.filter(|&rank| !mem::replace(&mut is_led[rank], true)))
            .collect();
        let ranks = vec![
            Rank {
                path: ROOT,
                since: f64::NEG_INFINITY,
                before: ROOT,
                samples: VecDeque::new()
            };
            ranks
        ];
        let (readings, unfinished) = Default::default();
        (!counters.is_empty()).then_some(Self {
            metadata,
            categories,
            leads,
            ranks,
            window,
            counters,
            readings,
            unfinished,
        })
    }

    /// Takes a primitive if it is a sample, and says so.
    pub fn sample(&mut self, rank: usize, primitive: Drawable<'_>) -> bool {
        let Some(&(counter, format)) = self.categories.get(primitive.category()) else {
            return false;
        };
        let value =
            format.values(primitive.info()).next().and_then(|value| Datum::from(value).number());
        let Some(value) = value.filter(|value| value.is_finite()) else { return true };
        let (line, of) = (primitive.first().line, &mut self.counters[counter]);
        let mut rise = value
            - self.readings.insert((counter, line), value).unwrap_or_else(|| {
                of.is_level |= self
                    .metadata
                    .annotations
                    .lines
                    .get(&line)
                    .is_some_and(|notes| notes.other.contains_key("unit"));
                value
            });
        of.is_level |= rise < 0.0;
        of.rises += u64::from(rise > 0.0);
        let start = primitive.start().max(*self.window.start());
        if start <= self.ranks[rank].since {
            of.at(self.ranks[rank].before, rank, self.ranks.len())[1] += mem::take(&mut rise);
        }
        let end = primitive.end().min(*self.window.end());
        self.ranks[rank].samples.push_back(Sample { counter, value, rise, start, end });
        true
    }

    /// From `time` on, a timeline is on `path`.
    pub fn changed(&mut self, timeline: u32, time: f64, path: PathId) {
        if let Some(rank) = self.leads[timeline as usize] {
            self.share_out(rank, time);
            let rank = &mut self.ranks[rank];
            rank.before = if time > rank.since { rank.path } else { rank.before };
            (rank.path, rank.since) = (path, time);
        }
    }

    fn share_out(&mut self, rank: usize, until: f64) {
        let (ranks, Rank { path, samples, .. }) = (self.ranks.len(), &mut self.ranks[rank]);
        while samples.front().is_some_and(|sample| sample.start <= until)
            && let Some(sample) = samples.pop_front()
        {
            let sums = self.counters[sample.counter].at(*path, rank, ranks);
            sums[0] += sample.value * (sample.end.min(until) - sample.start);
            sums[1] += sample.rise;
            self.unfinished.extend((sample.end > until).then_some(Sample {
                start: until,
                rise: 0.0,
                ..sample
            }));
        }
        self.unfinished.drain(..).for_each(|sample| samples.push_front(sample));
    }

    pub fn finish(mut self) -> Vec<Shared> {
        (0..self.ranks.len()).for_each(|rank| self.share_out(rank, f64::INFINITY));
        let shared = |(name, counter): (String, Counter)| {
            let is_running_count = !counter.is_level && counter.rises >= LEAST_RISES;
            let rows = counter
                .sums
                .iter()
                .map(|path| row(path.iter().map(|sums| sums[usize::from(is_running_count)])));
            Shared { name, is_running_count, rows: rows.collect() }
        };
        self.counters.into_iter().map(shared).collect()
    }
}

//! Counters as metrics: each sample's value times its seconds, shared out among the call paths
//! that the first timeline of its rank was on meanwhile.

use std::ops::RangeInclusive;

use indexmap::IndexMap;

use crate::trace::call_path::{PathId, ROOT};
use crate::trace::drawable::Drawable;
use crate::trace::expr::Datum;
use crate::trace::info::Format;
use crate::trace::metadata::{Metadata, PerCategory};
use crate::trace::profile::{Row, row};

#[derive(Debug, Clone, Copy)]
struct Sample {
    counter: usize,
    value: f64,
    /// The part that is not shared out yet.
    start: f64,
    end: f64,
}

#[derive(Debug, Clone, Default)]
struct Rank {
    path: PathId,
    /// In start order.
    samples: std::collections::VecDeque<Sample>,
}

pub struct Counters {
    categories: PerCategory<(usize, Format)>,
    /// For a timeline that is its rank's first, that rank.
    leads: Vec<Option<usize>>,
    ranks: Vec<Rank>,
    window: RangeInclusive<f64>,
    /// By name, then by path, then by rank.
    sums: IndexMap<String, Vec<Vec<f64>>>,
    unfinished: Vec<Sample>,
}

impl Counters {
    /// `timelines` gives the rank of each. `None` if the trace has no counters.
    pub fn new(
        metadata: &Metadata,
        timelines: impl Iterator<Item = Option<usize>>,
        ranks: usize,
        window: RangeInclusive<f64>,
    ) -> Option<Self> {
        let mut sums = IndexMap::new();
        let counters =
            metadata.categories.iter().filter(|c| metadata.annotations.counters.contains(&c.index));
        let categories = PerCategory::new(counters, |category| {
            let name = category.name.to_str().trim().to_owned();
            Some((sums.insert_full(name, Vec::new()).0, category.format.clone()))
        });
        let mut is_led = vec![false; ranks];
        let leads =
            timelines.map(|rank| rank.filter(|&rank| !std::mem::replace(&mut is_led[rank], true)));
        let (leads, ranks) = (leads.collect(), vec![Rank::default(); ranks]);
        (!sums.is_empty()).then_some(Self {
            categories,
            leads,
            ranks,
            window,
            sums,
            unfinished: Vec::new(),
        })
    }

    /// Takes a primitive if it is a sample, and says so.
    pub fn sample(&mut self, rank: usize, primitive: Drawable<'_>) -> bool {
        let Some((counter, format)) = self.categories.get(primitive.category()) else {
            return false;
        };
        let value =
            format.values(primitive.info()).next().and_then(|value| Datum::from(value).number());
        if let Some(value) = value.filter(|value| value.is_finite()) {
            let start = primitive.start().max(*self.window.start());
            let end = primitive.end().min(*self.window.end());
            self.ranks[rank].samples.push_back(Sample { counter: *counter, value, start, end });
        }
        true
    }

    /// From `time` on, a timeline is on `path`.
    pub fn changed(&mut self, timeline: u32, time: f64, path: PathId) {
        if let Some(rank) = self.leads[timeline as usize] {
            self.share_out(rank, time);
            self.ranks[rank].path = path;
        }
    }

    fn share_out(&mut self, rank: usize, until: f64) {
        let (count, Rank { path, samples }) = (self.ranks.len(), &mut self.ranks[rank]);
        while let Some(sample) = samples.pop_front_if(|sample| sample.start < until) {
            let paths = &mut self.sums[sample.counter];
            paths.resize(paths.len().max(*path as usize + 1), Vec::new());
            paths[*path as usize].resize(count, 0.0);
            paths[*path as usize][rank] += sample.value * (sample.end.min(until) - sample.start);
            self.unfinished
                .extend((sample.end > until).then_some(Sample { start: until, ..sample }));
        }
        self.unfinished.drain(..).for_each(|sample| samples.push_front(sample));
    }

    /// Each counter's name, and its rows by the sweep's paths.
    pub fn finish(mut self) -> Vec<(String, Vec<Row>)> {
        for rank in 0..self.ranks.len() {
            self.ranks[rank].path = ROOT;
            self.share_out(rank, f64::INFINITY);
        }
        self.sums
            .into_iter()
            .map(|(name, paths)| (name, paths.into_iter().map(row).collect()))
            .collect()
    }
}

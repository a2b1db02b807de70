//! Counters as metrics, shared out among the call paths that each rank's first timeline is on.
//!
//! A level or a rate counts as its value times its seconds. A counter that only ever rises is a
//! running count, and each rise goes to the path that led up to the reading.

use std::collections::VecDeque;
use std::mem;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::cells::{Cells, Summed};
use crate::base::budget::claim::Claim;
use crate::base::error::Result;
use crate::trace::call_path::{PathId, ROOT, Visit};
use crate::trace::drawable::Drawable;
use crate::trace::expr::Datum;
use crate::trace::info::Format;
use crate::trace::metadata::{Metadata, PerCategory};
use crate::trace::profile::Budget;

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

impl Sample {
    fn add_to(&self, sums: &mut [f64; 2], until: f64) {
        sums[0] += self.value * (self.end.min(until) - self.start);
        sums[1] += self.rise;
    }
}

#[derive(Debug, Clone)]
struct Rank {
    /// The path from `since` on, and the one until then.
    path: PathId,
    since: f64,
    before: PathId,
    /// When the innermost state of `path` ends.
    path_ends: f64,
    /// In start order.
    samples: VecDeque<Sample>,
}

/// One counter in one group of ranks.
struct Counter {
    /// By the sweep's paths: value times seconds, and rises.
    sums: Cells<[f64; 2]>,
    rises: u64,
    /// It has fallen, or its line says that it is a level or a rate.
    is_level: bool,
}

/// A trace's counters. Categories of one name are one.
pub struct Names<'a> {
    metadata: &'a Metadata,
    pub names: IndexSet<String>,
    categories: PerCategory<(usize, &'a Format)>,
}

impl<'a> Names<'a> {
    pub fn new(metadata: &'a Metadata) -> Self {
        let mut names = IndexSet::new();
        let sampled =
            metadata.categories.iter().filter(|c| metadata.annotations.counters.contains(&c.index));
        let categories = PerCategory::new(sampled, |category| {
            Some((names.insert_full(category.name.to_str().trim().to_owned()).0, &category.format))
        });
        Self { metadata, names, categories }
    }
}

/// The counters that a group has met, by their places among the names.
struct Met {
    counters: HashMap<usize, Counter>,
    ranks: usize,
    budget: Budget,
    claim: Claim,
}

impl Met {
    fn new_counter(ranks: usize, budget: &Budget) -> Counter {
        Counter { sums: Cells::new(ranks, budget), rises: 0, is_level: false }
    }

    fn get(&mut self, counter: usize) -> Result<&mut Counter> {
        self.claim.make_room(&mut self.counters)?;
        Ok(self
            .counters
            .entry(counter)
            .or_insert_with(|| Self::new_counter(self.ranks, &self.budget)))
    }
}

/// The sums of one counter by group, and whether it is a running count. The groups must be finished.
pub fn take_sums(
    groups: &mut [Counters<'_>],
    counter: usize,
) -> Result<(Vec<Summed<[f64; 2]>>, bool)> {
    let (mut sums, mut rises, mut is_level) = (Vec::new(), 0, false);
    for Met { counters, ranks, budget, .. } in groups.iter_mut().map(|group| &mut group.met) {
        let own = counters.remove(&counter).unwrap_or_else(|| Met::new_counter(*ranks, budget));
        rises += own.rises;
        is_level |= own.is_level;
        sums.push(own.sums.finish(budget)?);
    }
    Ok((sums, !is_level && rises >= LEAST_RISES))
}

/// The counters of one group of ranks.
pub struct Counters<'a> {
    names: &'a Names<'a>,
    /// For a timeline that is its rank's first, that rank.
    leads: Vec<Option<usize>>,
    ranks: Vec<Rank>,
    window: RangeInclusive<f64>,
    met: Met,
    /// The last value of each counter on each line.
    readings: HashMap<(usize, i32), f64>,
    unfinished: Vec<Sample>,
    /// For the ranks' samples, and for the readings.
    samples_claim: Claim,
    readings_claim: Claim,
}

impl<'a> Counters<'a> {
    /// `timelines` gives the rank of each. `None` if the trace has no counters.
    pub fn new(
        names: &'a Names<'a>,
        timelines: impl Iterator<Item = usize>,
        ranks: usize,
        window: RangeInclusive<f64>,
        budget: &Budget,
    ) -> Option<Self> {
        let mut is_led = vec![false; ranks];
        let lead = |rank: usize| (!mem::replace(&mut is_led[rank], true)).then_some(rank);
        let idle = Rank {
            path: ROOT,
            since: f64::NEG_INFINITY,
            before: ROOT,
            path_ends: f64::INFINITY,
            samples: VecDeque::new(),
        };
        (!names.names.is_empty()).then(|| Self {
            names,
            leads: timelines.map(lead).collect(),
            ranks: vec![idle; ranks],
            window,
            met: Met {
                counters: HashMap::default(),
                ranks,
                budget: budget.clone(),
                claim: budget.empty_claim(),
            },
            readings: HashMap::default(),
            unfinished: Vec::new(),
            samples_claim: budget.empty_claim(),
            readings_claim: budget.empty_claim(),
        })
    }

    /// Takes a primitive if it is a sample, and says so.
    pub fn sample(&mut self, rank: usize, primitive: Drawable<'_>) -> Result<bool> {
        let Some(&(counter, format)) = self.names.categories.get(primitive.category()) else {
            return Ok(false);
        };
        let value =
            format.values(primitive.info()).next().and_then(|value| Datum::from(value).number());
        let Some(value) = value.filter(|value| value.is_finite()) else { return Ok(true) };
        self.readings_claim.make_room(&mut self.readings)?;
        let (line, of) = (primitive.first().line, self.met.get(counter)?);
        let mut rise = value
            - self.readings.insert((counter, line), value).unwrap_or_else(|| {
                of.is_level |= self
                    .names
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
            of.sums.at(self.ranks[rank].before, rank)?[1] += mem::take(&mut rise);
        }
        let end = primitive.end().min(*self.window.end());
        self.share_out_ended(rank, start)?;
        let samples = &mut self.ranks[rank].samples;
        if samples.len() == samples.capacity() {
            let more = samples.len().max(1);
            self.samples_claim.grow(more * size_of::<Sample>())?;
            samples.reserve_exact(more);
        }
        samples.push_back(Sample { counter, value, rise, start, end });
        Ok(true)
    }

    /// From `time` on, a timeline is in the state `top`.
    pub fn changed(&mut self, timeline: u32, time: f64, top: Option<&Visit>) -> Result<()> {
        if let Some(rank) = self.leads[timeline as usize] {
            self.share_out(rank, time)?;
            let rank = &mut self.ranks[rank];
            rank.before = if time > rank.since { rank.path } else { rank.before };
            rank.path = top.map_or(ROOT, |top| top.path);
            rank.path_ends = top.map_or(f64::INFINITY, |top| top.end);
            rank.since = time;
        }
        Ok(())
    }

    /// Shares out the first samples if they ended by `now` on the present path, so that they do not
    /// pile up during a long state.
    fn share_out_ended(&mut self, rank: usize, now: f64) -> Result<()> {
        let Rank { path, path_ends, samples, .. } = &mut self.ranks[rank];
        while samples.front().is_some_and(|sample| sample.end <= now.min(*path_ends))
            && let Some(sample) = samples.pop_front()
        {
            sample.add_to(self.met.get(sample.counter)?.sums.at(*path, rank)?, sample.end);
        }
        Ok(())
    }

    fn share_out(&mut self, rank: usize, until: f64) -> Result<()> {
        let Rank { path, samples, .. } = &mut self.ranks[rank];
        while samples.front().is_some_and(|sample| sample.start <= until)
            && let Some(sample) = samples.pop_front()
        {
            sample.add_to(self.met.get(sample.counter)?.sums.at(*path, rank)?, until);
            self.unfinished.extend((sample.end > until).then_some(Sample {
                start: until,
                rise: 0.0,
                ..sample
            }));
        }
        self.unfinished.drain(..).for_each(|sample| samples.push_front(sample));
        Ok(())
    }

    /// Shares out the samples that are left.
    pub fn finish(&mut self) -> Result<()> {
        (0..self.ranks.len()).try_for_each(|rank| self.share_out(rank, f64::INFINITY))
    }
}

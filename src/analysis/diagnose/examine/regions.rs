//! Executions that are irregular, and regions whose load is uneven.
//!
//! Both go by self time, so a region is not blamed for its children. Time lost directly in a
//! container, such as an iteration, is better told as the late send or arrival that it causes, so
//! containers are examined last.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;

use super::counters::Reading;
use super::{Examiner, slice_of};
use crate::analysis::diagnose::features::{self, Region};
use crate::analysis::diagnose::judge::{Case, wall_time};
use crate::analysis::diagnose::roles::{Name, Role, UNTRACED};
use crate::analysis::diagnose::stats::{Norm, median, ratio};
use crate::analysis::diagnose::survey::{Execution, Survey};
use crate::trace::call_path::{PathId, ROOT};
use crate::trace::metadata::Metadata;

/// A region whose self time is typically a smaller share of its work is a container.
const CONTAINER: f64 = 0.25;
/// How many executions on either side are searched for peers.
const NEIGHBOURS: usize = 128;

/// A share of a region's length as a share of its work, going by how much the timeline waits.
fn work_share(survey: &Survey, timeline: u32, share: f64) -> f64 {
    let own = &survey.timelines[timeline as usize];
    share / (1.0 - own.blocked / (own.last - own.first)).max(0.05)
}

/// The excesses of executions by some key, the greatest first.
fn ranked<K: Eq + Hash>(
    long: &[(Execution, f64)],
    key: fn(&Execution) -> K,
) -> HashMap<K, Vec<f64>> {
    let mut all = HashMap::<_, Vec<f64>>::default();
    long.iter()
        .for_each(|(execution, excess)| all.entry(key(execution)).or_default().push(*excess));
    all.values_mut().for_each(|own| own.sort_by(|a, b| b.total_cmp(a)));
    all
}

/// How many of ranked excesses are at least half of `excess`.
fn as_great(ranked: Option<&Vec<f64>>, excess: f64) -> usize {
    ranked.map_or(0, |all| all.partition_point(|&other| other >= excess / 2.0))
}

/// One name on one timeline.
#[derive(Debug, Clone, Copy, Default)]
struct Load {
    role: Role,
    /// The path that has most of it, and how much.
    main: (f64, PathId),
    own: f64,
    inclusive: f64,
    calls: f64,
    variance: f64,
    unknown: f64,
    start: f64,
    end: f64,
}

pub struct Regions<'a> {
    norms: HashMap<(u32, PathId), Norm>,
    /// By path: how many timelines run it, and whether it is a container.
    paths: HashMap<PathId, (usize, bool)>,
    /// By source and name, and then by timeline.
    loads: BTreeMap<(i32, Name), BTreeMap<u32, Load>>,
    /// The executions that are notably long, with their excess, by path and then by start.
    long: Vec<(Execution, f64)>,
    /// Their excesses by timeline and path, the greatest first.
    excesses: HashMap<(u32, PathId), Vec<f64>>,
    /// The same by path and number, which holds even where ranks drift apart.
    in_step: HashMap<(PathId, u64), Vec<f64>>,
    readings: &'a [Option<Reading>],
    stretch: Vec<f64>,
    sampled: bool,
}

impl<'a> Regions<'a> {
    pub fn new(
        examiner: &Examiner<'a>,
        metadata: &Metadata,
        readings: &'a [Option<Reading>],
        stretch: Vec<f64>,
    ) -> Self {
        let survey = examiner.survey;
        let mut cells: Vec<_> = survey
            .cells
            .iter()
            .map(|(&(timeline, path), cell)| (path, timeline, cell, cell.own.norm()))
            .collect();
        cells.sort_by_key(|&(path, timeline, ..)| (path, timeline));
        let (mut norms, mut paths) = (HashMap::default(), HashMap::default());
        let mut loads = BTreeMap::<_, BTreeMap<u32, Load>>::new();
        for all in cells.chunk_by(|a, b| a.0 == b.0) {
            // A rank's own outliers must not widen its norm, so the spread is that of the typical rank.
            let relative = median(all.iter().map(|(.., norm)| norm.spread / norm.median));
            let self_share = median(all.iter().map(|&(_, timeline, cell, norm)| {
                work_share(survey, timeline, norm.median * cell.own.count as f64 / cell.inclusive)
            }));
            let has_children =
                all.iter().any(|(.., cell, _)| cell.own.total < 0.99 * cell.inclusive);
            paths.insert(all[0].0, (all.len(), has_children && self_share < CONTAINER));
            for &(path, timeline, cell, own) in all {
                let spread = if relative.is_finite() { relative * own.median } else { own.spread };
                norms.insert((timeline, path), Norm { spread, ..own });
                let source = survey.timelines[timeline as usize].rank.source;
                let none = Load {
                    role: cell.role,
                    start: cell.first,
                    end: cell.first,
                    main: (0.0, path),
                    ..Load::default()
                };
                let load = loads
                    .entry((source, cell.role.name))
                    .or_default()
                    .entry(timeline)
                    .or_insert(none);
                (load.own, load.inclusive) =
                    (load.own + cell.own.total, load.inclusive + cell.inclusive);
                load.calls += cell.own.count as f64;
                // Where a name has many paths of few calls each, their scatter is unknown.
                load.unknown +=
                    if cell.own.count < 4 { (cell.own.total / 2.0).powi(2) } else { 0.0 };
                load.variance += cell.own.count as f64 * (spread / 1.28).powi(2);
                (load.start, load.end) = (load.start.min(cell.first), load.end.max(cell.run.end));
                if cell.own.total > load.main.0 {
                    load.main = (cell.own.total, path);
                }
            }
        }
        // Time outside all states is work on a rank's one thread, if its MPI calls are traced.
        // Anywhere else it may well be waiting.
        let callers: BTreeSet<u32> =
            cells.iter().filter(|(.., cell, _)| cell.role.mpi).map(|cell| cell.1).collect();
        let mut threads = BTreeMap::<_, usize>::new();
        survey
            .timelines
            .iter()
            .for_each(|own| *threads.entry(own.rank).or_default() += usize::from(own.calls > 0));
        for timeline in
            callers.into_iter().filter(|&t| threads[&survey.timelines[t as usize].rank] == 1)
        {
            let own = &survey.timelines[timeline as usize];
            let (start, end) = (own.first, own.last);
            let load = Load {
                own: end - start - own.covered,
                inclusive: end - start,
                main: (0.0, ROOT),
                start,
                end,
                ..Load::default()
            };
            loads.entry((own.rank.source, UNTRACED)).or_default().insert(timeline, load);
        }
        let excess = |e: &Execution| Some((*e, e.own - norms.get(&(e.timeline, e.path))?.median));
        let mut long: Vec<_> = examiner
            .executions
            .iter()
            .filter_map(excess)
            .filter(|(e, excess)| *excess > 0.1 * e.own)
            .collect();
        long.sort_by(|a, b| a.0.path.cmp(&b.0.path).then(a.0.start.total_cmp(&b.0.start)));
        let excesses = ranked(&long, |e| (e.timeline, e.path));
        let in_step = ranked(&long, |e| (e.path, e.number));
        let mut history = metadata.annotations.history.iter();
        let sampled = history
            .any(|step| step.options.get("format").is_some_and(|format| format == "hpctoolkit"));
        Self { norms, paths, loads, long, excesses, in_step, readings, stretch, sampled }
    }

    /// Examines the containers, or else the rest.
    pub fn examine(&mut self, examiner: &mut Examiner<'a>, containers: bool) {
        for (execution, reading) in examiner.executions.iter().zip(self.readings) {
            if self.paths[&execution.path].1 == containers {
                self.execution(examiner, execution, reading.as_ref());
            }
        }
        let cases = examiner.judge.settle();
        examiner.delays.add(&cases);
        let mut explained = HashMap::<(u32, Option<Name>), f64>::default();
        for case in examiner.delays.0.iter().flatten() {
            *explained.entry((case.timeline, Some(case.name))).or_default() += case.cost;
            *explained.entry((case.timeline, None)).or_default() += case.cost;
        }
        // Whether a few long waits for a timeline make up most of its excess.
        let waits = examiner.waits;
        let is_uneven = |timeline: u32, excess: f64| {
            let own = slice_of(waits, timeline, |wait| wait.culprit).iter();
            let long = own.filter(|wait| wait.count == 1 && wait.own() >= excess / 8.0);
            wall_time(long.map(|wait| (wait.end, wait.own()))) >= excess / 2.0
        };
        let mut per_call = Vec::new();
        for (&(_, name), loads) in &mut self.loads {
            let less =
                |timeline: u32, name| explained.get(&(timeline, name)).copied().unwrap_or(0.0);
            let total = |(&timeline, load): (&u32, &Load)| {
                (load.own - less(timeline, Some(name))).max(0.0) * self.stretch[timeline as usize]
            };
            let totals: Vec<f64> =
                loads.iter().map(total).filter(|total| total.is_finite()).collect();
            let middle = median(totals.iter().copied());
            let typical = middle.min(totals.iter().sum::<f64>() / totals.len() as f64);
            // What the calls' own scatter gives, unless the timelines agree better than that.
            let unknown = |load: &Load| if load.calls >= 8.0 { load.unknown } else { 0.0 };
            let chance = median(loads.values().map(|load| (load.variance + unknown(load)).sqrt()));
            let scatter = 1.48 * median(totals.iter().map(|total| (total - middle).abs()));
            let noise = scatter.max(chance / 3.0).min(chance).max(0.01 * typical);
            let self_share = median(loads.iter().map(|(&timeline, load)| {
                work_share(examiner.survey, timeline, load.own / load.inclusive)
            }));
            let typical_calls = median(loads.values().map(|load| load.calls));
            for entry @ (&timeline, load) in loads.iter() {
                let mut total = total(entry);
                let stretch = self.stretch[timeline as usize];
                // Between the calls of a container, a few long gaps are no steady load.
                let has_gaps = load.own < 0.99 * load.inclusive || name == UNTRACED;
                let is_uneven =
                    has_gaps && load.calls <= 1.0 && is_uneven(timeline, total - typical);
                if containers != (has_gaps && (self_share < CONTAINER || is_uneven)) {
                    continue;
                }
                if containers {
                    let others = less(timeline, None) - less(timeline, Some(name))
                        + examiner.steady[timeline as usize].0;
                    total = (total - others * stretch).max(typical.min(total));
                }
                let excess = total - typical;
                let features = Region {
                    total,
                    typical,
                    excess,
                    ratio: ratio(total, typical),
                    score: ratio(excess, noise),
                    calls: load.calls,
                    typical_calls,
                    timelines: loads.len() as f64,
                    waits: load.role.waits,
                    tracer: load.role.tracer,
                };
                let (tag, path, start, end) = (per_call.len(), load.main.1, load.start, load.end);
                per_call.push(if has_gaps && load.calls <= 1.0 {
                    0.0
                } else {
                    excess / load.calls
                });
                let case = Case {
                    tag,
                    timeline,
                    name,
                    path,
                    start,
                    end,
                    cost: excess / stretch,
                    ..Case::default()
                };
                examiner.judge.consider(case, &features);
            }
        }
        for case in examiner.judge.settle() {
            let steady = &mut examiner.steady[case.timeline as usize];
            *steady = (steady.0 + case.cost, steady.1 + per_call[case.tag]);
        }
    }

    fn execution(
        &self,
        examiner: &mut Examiner<'a>,
        execution: &Execution,
        reading: Option<&'a Reading>,
    ) {
        let Execution { timeline, path, start, end, own, number } = *execution;
        let (cell, norm) =
            (&examiner.survey.cells[&(timeline, path)], self.norms[&(timeline, path)]);
        let excess = own - norm.median;
        let greater = as_great(self.excesses.get(&(timeline, path)), excess);
        let explained = examiner.delays.within(timeline, start, end).min(excess).max(0.0);
        let counter = |of: fn(&Reading) -> f64| reading.map_or(f64::NAN, of);
        let features = features::Execution {
            duration: end - start,
            self_time: own,
            typical: norm.median,
            excess,
            ratio: ratio(own, norm.median),
            score: norm.score(own),
            calls: cell.own.count as f64,
            number: number as f64,
            similar: greater.max(1) as f64,
            peers: if excess > 0.2 * own { self.peers(execution, excess) } else { 0.0 },
            explained,
            waits: cell.role.waits,
            tracer: cell.role.tracer,
            sampled: self.sampled,
            counter: reading.map_or("", |reading| &reading.name),
            counter_value: counter(|reading| reading.value),
            counter_typical: counter(|reading| reading.norm.median),
            counter_ratio: counter(|reading| ratio(reading.value, reading.norm.median)),
            counter_score: counter(|reading| reading.norm.score(reading.value)),
        };
        let case = Case {
            timeline,
            name: cell.role.name,
            path,
            start,
            end,
            cost: excess - explained,
            ..Case::default()
        };
        examiner.judge.consider(case, &features);
    }

    fn peers(&self, execution: &Execution, excess: f64) -> f64 {
        let all = slice_of(&self.long, execution.path, |(other, _)| other.path);
        let (before, after) =
            all.split_at(all.partition_point(|(other, _)| other.start < execution.start));
        let reach = 2.0 * (execution.end - execution.start);
        let is_near =
            |(other, _): &&(Execution, f64)| (other.start - execution.start).abs() <= reach;
        let near = before
            .iter()
            .rev()
            .take(NEIGHBOURS)
            .take_while(is_near)
            .chain(after.iter().take(NEIGHBOURS).take_while(is_near));
        let alike = near
            .filter(|(other, own)| other.timeline != execution.timeline && *own >= excess / 2.0)
            .count();
        let in_step = as_great(self.in_step.get(&(execution.path, execution.number)), excess);
        let others = self.paths[&execution.path].0 - 1;
        let at_once = ratio(alike as f64, others.min(NEIGHBOURS) as f64);
        at_once.max(ratio(in_step.saturating_sub(1) as f64, others as f64)).min(1.0)
    }
}

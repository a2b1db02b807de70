//! Regions whose load is uneven across the timelines that run them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Examiner, slice_of};
use crate::analysis::diagnose::features::Region;
use crate::analysis::diagnose::judge::{Case, wall_time};
use crate::analysis::diagnose::roles::{Name, Role, UNTRACED};
use crate::analysis::diagnose::stats::{Norm, median, ratio, upper_median};
use crate::analysis::diagnose::survey::{Cell, Survey};
use crate::trace::call_path::{PathId, ROOT};

/// A region whose self time is typically a smaller share of its work is a container.
pub const CONTAINER: f64 = 0.25;

/// A share of a region's length as a share of its work, going by how much the timeline waits.
pub fn work_share(survey: &Survey, timeline: u32, share: f64) -> f64 {
    let own = &survey.timelines[timeline as usize];
    share / (1.0 - own.blocked / (own.last - own.first)).max(0.05)
}

/// One name on one timeline.
#[derive(Debug, Clone, Copy, Default)]
struct Load {
    role: Role,
    /// The path that has most of it, how much, and what is usual for one call there.
    main: (f64, PathId),
    call: Norm,
    own: f64,
    inclusive: f64,
    calls: f64,
    variance: f64,
    unknown: f64,
    start: f64,
    end: f64,
}

/// What the timelines that run a region are measured against.
struct Level {
    typical: f64,
    /// What balancing would leave each, as far as it is more than `typical`.
    balanced: f64,
    noise: f64,
    /// A timeline that has the typical total.
    timeline: u32,
}

impl Level {
    fn of(totals: &[(u32, &Load, f64)], typical_calls: f64) -> Self {
        let all = || totals.iter().map(|&(.., total)| total).filter(|total| total.is_finite());
        let middle = median(all());
        // What the calls' own scatter gives, unless the timelines agree better than that.
        let unknown = |load: &Load| if load.calls >= 8.0 { load.unknown } else { 0.0 };
        let chance =
            median(totals.iter().map(|(_, load, _)| (load.variance + unknown(load)).sqrt()));
        let scatter = 1.48 * median(all().map(|total| (total - middle).abs()));
        // Where most timelines are slow, the norm is those that make the same calls in less time.
        let is_fast = |&&(_, load, total): &&(u32, &Load, f64)| {
            total < middle / 1.25 && (load.calls - typical_calls).abs() <= 0.1 * typical_calls
        };
        let fast: Vec<f64> = totals.iter().filter(is_fast).map(|&(.., total)| total).collect();
        let has_fast = 5 * fast.len() >= totals.len()
            && (fast.len() >= 2 || typical_calls >= 4.0)
            && scatter < 0.1 * middle;
        let (typical, balanced) = match has_fast {
            true => (median(fast), all().sum::<f64>() / all().count() as f64),
            false => (middle, middle),
        };
        let noise = scatter.max(chance / 3.0).min(chance).max(0.01 * typical);
        let timeline = totals.iter().find(|own| own.2 == typical).unwrap_or(&totals[0]).0;
        Self { typical, balanced, noise, timeline }
    }
}

pub struct Loads {
    /// By source and name, and then by timeline.
    regions: BTreeMap<(i32, Name), BTreeMap<u32, Load>>,
    /// By timeline: the names that it runs, and the factor that makes its totals those of a whole run.
    names: Vec<BTreeSet<Name>>,
    stretch: Vec<f64>,
}

impl Loads {
    pub fn new(stretch: Vec<f64>) -> Self {
        Self { regions: BTreeMap::new(), names: vec![BTreeSet::new(); stretch.len()], stretch }
    }

    pub fn add(
        &mut self,
        survey: &Survey,
        (timeline, path): (u32, PathId),
        cell: &Cell,
        norm: Norm,
    ) {
        let key = (survey.timelines[timeline as usize].rank.source, cell.role.name);
        let (role, start, end, main) = (cell.role, cell.first, cell.first, (0.0, path));
        let none = Load { role, start, end, main, ..Load::default() };
        let load = self.regions.entry(key).or_default().entry(timeline).or_insert(none);
        (load.own, load.inclusive) = (load.own + cell.own.total, load.inclusive + cell.inclusive);
        load.calls += cell.own.count as f64;
        // Where a name has many paths of few calls each, their scatter is unknown.
        load.unknown += if cell.own.count < 4 { (cell.own.total / 2.0).powi(2) } else { 0.0 };
        load.variance += cell.own.count as f64 * (norm.spread / 1.28).powi(2);
        (load.start, load.end) = (load.start.min(cell.first), load.end.max(cell.run.end));
        if cell.own.total > load.main.0 {
            (load.main, load.call) = ((cell.own.total, path), norm);
        }
        self.names[timeline as usize].insert(role.name);
    }

    /// Time outside all states is work on a rank's one thread, if its MPI calls are traced.
    /// Anywhere else it may well be waiting.
    pub fn add_untraced(&mut self, survey: &Survey) {
        let callers: BTreeSet<u32> =
            survey.cells.iter().filter(|(_, cell)| cell.role.mpi).map(|(key, _)| key.0).collect();
        let mut threads = BTreeMap::<_, usize>::new();
        for own in &survey.timelines {
            *threads.entry(own.rank).or_default() += usize::from(own.calls > 0);
        }
        for timeline in callers {
            let own = &survey.timelines[timeline as usize];
            if threads[&own.rank] == 1 {
                let (start, end, inclusive) = (own.first, own.last, own.last - own.first);
                let load = Load {
                    own: inclusive - own.covered,
                    inclusive,
                    main: (0.0, ROOT),
                    start,
                    end,
                    ..Load::default()
                };
                self.regions.entry((own.rank.source, UNTRACED)).or_default().insert(timeline, load);
            }
        }
    }

    /// Of the names of the timeline that has fewer, the share that the other runs too.
    fn likeness(&self, timelines: [u32; 2]) -> f64 {
        let [a, b] = timelines.map(|timeline| &self.names[timeline as usize]);
        ratio(a.intersection(b).count() as f64, a.len().min(b.len()) as f64)
    }

    /// Examines the containers, or else the rest.
    pub fn examine(&self, examiner: &mut Examiner<'_>, containers: bool) {
        let mut explained = HashMap::<(u32, Option<Name>), f64>::default();
        for case in examiner.delays.0.iter().flatten() {
            *explained.entry((case.timeline, Some(case.name))).or_default() += case.cost;
            *explained.entry((case.timeline, None)).or_default() += case.cost;
        }
        let less = |timeline: u32, name| explained.get(&(timeline, name)).copied().unwrap_or(0.0);
        // Whether a few long waits for a timeline make up most of its excess.
        let waits = examiner.waits;
        let is_uneven = |timeline: u32, excess: f64| {
            let own = slice_of(waits, timeline, |wait| wait.culprit).iter();
            let long = own.filter(|wait| wait.count == 1 && wait.own() >= excess / 8.0);
            wall_time(long.map(|wait| (wait.end, wait.own()))) >= excess / 2.0
        };
        let (mut steady, mut likeness) = (Vec::new(), HashMap::default());
        for (&(_, name), loads) in &self.regions {
            let typical_calls = median(loads.values().map(|load| load.calls));
            // A timeline that ends early lacks the calls that it has not made.
            let whole_calls = upper_median(loads.values().map(|load| load.calls));
            let stretch = |timeline: u32, load: &Load| match self.stretch[timeline as usize] {
                by_time if by_time > 1.0 && whole_calls > 1.0 => {
                    (whole_calls / load.calls).clamp(1.0, by_time)
                }
                by_time => by_time,
            };
            let totals = loads.iter().map(|(&timeline, load)| {
                let own = (load.own - less(timeline, Some(name))).max(0.0);
                (timeline, load, own * stretch(timeline, load))
            });
            let totals: Vec<_> = totals.collect();
            let level = Level::of(&totals, typical_calls);
            let self_share = median(loads.iter().map(|(&timeline, load)| {
                work_share(examiner.survey, timeline, load.own / load.inclusive)
            }));
            let typical_call = Norm {
                median: median(loads.values().map(|load| load.call.median)),
                spread: median(loads.values().map(|load| load.call.spread)),
            };
            for (timeline, load, mut total) in totals {
                let (typical, stretch) = (level.typical, stretch(timeline, load));
                // Between the calls of a container, a few long gaps are no steady load.
                let has_gaps = load.own < 0.99 * load.inclusive || name == UNTRACED;
                let is_single = has_gaps && load.calls <= 1.0;
                let is_uneven = is_single && is_uneven(timeline, total - typical);
                if containers != (has_gaps && (self_share < CONTAINER || is_uneven)) {
                    continue;
                }
                if containers {
                    let others = less(timeline, None) - less(timeline, Some(name))
                        + examiner.steady[timeline as usize].0;
                    total = (total - others * stretch).max(typical.min(total));
                }
                let (excess, pair) = (total - typical, [timeline, level.timeline]);
                let features = Region {
                    total,
                    typical,
                    excess,
                    ratio: ratio(total, typical),
                    score: ratio(excess, level.noise),
                    calls: load.calls,
                    typical_calls: whole_calls,
                    call_time: load.call.median,
                    call_ratio: ratio(load.call.median, typical_call.median),
                    call_score: typical_call.score(load.call.median) * load.calls.sqrt(),
                    timelines: loads.len() as f64,
                    alike: *likeness.entry(pair).or_insert_with(|| self.likeness(pair)),
                    waits: load.role.waits,
                    tracer: load.role.tracer,
                };
                let (tag, path, start, end) = (steady.len(), load.main.1, load.start, load.end);
                let per_call = (excess / load.calls).max(load.call.median - typical_call.median);
                steady.push((excess / stretch, if is_single { 0.0 } else { per_call }));
                let cost = (total - level.balanced.max(typical)) / stretch;
                let case = Case { tag, timeline, name, path, start, end, cost, ..Case::default() };
                examiner.judge.consider(case, &features);
            }
        }
        for case in examiner.judge.settle() {
            let (sum, (excess, per_call)) =
                (&mut examiner.steady[case.timeline as usize], steady[case.tag]);
            *sum = (sum.0 + excess.max(case.cost), sum.1 + per_call);
        }
    }
}

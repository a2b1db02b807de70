//! Executions that are irregular, and in their turn the regions whose [load](super::loads) is uneven.
//!
//! Both go by self time, so a region is not blamed for its children. Time lost directly in a
//! container, such as an iteration, is better told as the late send or arrival that it causes, so
//! containers are examined last.

use std::hash::Hash;

use foldhash::HashMap;

use super::counters::Reading;
use super::loads::Loads;
use super::{Examiner, slice_of};
use crate::analysis::diagnose::features;
use crate::analysis::diagnose::judge::Case;
use crate::analysis::diagnose::stats::ratio;
use crate::analysis::diagnose::survey::Execution;
use crate::base::error::Result;
use crate::trace::call_path::PathId;
use crate::trace::metadata::Metadata;

/// How many executions on either side are searched for peers.
const NEIGHBOURS: usize = 128;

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

pub struct Regions<'a> {
    loads: Loads,
    /// The executions that are notably long, with their excess, by path and then by start.
    long: Vec<(Execution, f64)>,
    /// Their excesses by timeline and path, the greatest first.
    excesses: HashMap<(u32, PathId), Vec<f64>>,
    /// The same by path and number, which holds even where ranks drift apart.
    in_step: HashMap<(PathId, u64), Vec<f64>>,
    readings: &'a [Option<Reading>],
    sampled: bool,
}

impl<'a> Regions<'a> {
    pub fn new(
        examiner: &Examiner<'a>,
        metadata: &Metadata,
        readings: &'a [Option<Reading>],
        stretch: Vec<f64>,
    ) -> Self {
        let kept = &examiner.outline.kept;
        let excess = |e: &Execution| (*e, e.own - kept[&(e.timeline, e.path)].norm.median);
        let mut long: Vec<_> = examiner
            .executions
            .iter()
            .map(excess)
            .filter(|(e, excess)| *excess > 0.1 * e.own)
            .collect();
        long.sort_by(|a, b| a.0.path.cmp(&b.0.path).then(a.0.start.total_cmp(&b.0.start)));
        let excesses = ranked(&long, |e| (e.timeline, e.path));
        let in_step = ranked(&long, |e| (e.path, e.number));
        let mut history = metadata.annotations.history.iter();
        let sampled = history
            .any(|step| step.options.get("format").is_some_and(|format| format == "hpctoolkit"));
        Self { loads: Loads::new(examiner, stretch), long, excesses, in_step, readings, sampled }
    }

    /// Examines the containers, or else the rest.
    pub fn examine(&self, examiner: &mut Examiner<'a>, containers: bool) -> Result<()> {
        for (execution, reading) in examiner.executions.iter().zip(self.readings) {
            if examiner.outline.kept[&(execution.timeline, execution.path)].is_container
                == containers
            {
                self.execution(examiner, execution, reading.as_ref());
            }
        }
        let cases = examiner.judge.settle();
        // Time in a call that waits is none of a rank's work, whatever a user's rule makes of it.
        let is_work = |case: &Case| {
            let role = examiner.survey.role_of(case.path);
            role.tracer || !role.waits
        };
        examiner.delays.add(&Vec::from_iter(cases.into_iter().filter(is_work)));
        self.loads.examine(examiner, containers)
    }

    fn execution(
        &self,
        examiner: &mut Examiner<'a>,
        execution: &Execution,
        reading: Option<&'a Reading>,
    ) {
        let Execution { timeline, path, start, end, own, number } = *execution;
        let cell = examiner.outline.kept[&(timeline, path)];
        let (norm, role) = (cell.norm, examiner.survey.role_of(path));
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
            tail: norm.tail(own),
            calls: cell.calls as f64,
            number: number as f64,
            similar: greater.max(1) as f64,
            peers: if excess > 0.2 * own {
                self.peers(execution, excess, cell.timelines - 1)
            } else {
                0.0
            },
            explained,
            waits: role.waits,
            tracer: role.tracer,
            sampled: self.sampled,
            counter: reading.map_or("", |reading| &reading.name),
            counter_value: counter(|reading| reading.value),
            counter_typical: counter(|reading| reading.norm.median),
            counter_ratio: counter(|reading| ratio(reading.value, reading.norm.median)),
            counter_score: counter(|reading| reading.norm.score(reading.value)),
        };
        let case = Case {
            timeline,
            name: role.name,
            path,
            start,
            end,
            cost: excess - explained,
            ..Case::default()
        };
        examiner.judge.consider(case, &features);
    }

    /// The share of the `others` that run its path which are about as slow at that time.
    fn peers(&self, execution: &Execution, excess: f64, others: usize) -> f64 {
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
        let at_once = ratio(alike as f64, others.min(NEIGHBOURS) as f64);
        at_once.max(ratio(in_step.saturating_sub(1) as f64, others as f64)).min(1.0)
    }
}

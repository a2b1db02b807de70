//! Turns a survey into examples, causes before effects: each kind knows what the problems found so
//! far explain, so that one delay is reported once.

mod bursts;
mod counters;
mod loads;
mod network;
mod outline;
mod ranks;
mod regions;
mod waits;

use std::collections::{BTreeMap, BTreeSet};

use super::judge::{Case, Judge};
use super::rules::Rules;
use super::survey::{Cells, Execution, Survey, Wait};
use super::{Example, Problem};
use crate::base::error::Result;
use crate::slog2::reader::Reader;
use crate::trace::select::Selector;
use outline::Outline;

/// By timeline, the delays that are reported already.
pub struct Delays(Vec<Vec<Case>>);

impl Delays {
    fn add(&mut self, cases: &[Case]) {
        let mut changed = BTreeSet::new();
        for case in cases.iter().filter(|case| case.repeats == 0) {
            self.0[case.timeline as usize].push(case.clone());
            changed.insert(case.timeline as usize);
        }
        changed.into_iter().for_each(|at| self.0[at].sort_by(|a, b| a.end.total_cmp(&b.end)));
    }

    /// The seconds of them between two times.
    fn within(&self, timeline: u32, from: f64, to: f64) -> f64 {
        let own = &self.0[timeline as usize];
        let later = own[own.partition_point(|case| case.end <= from)..].iter().take(64);
        later.map(|case| (case.end.min(to) - case.start.max(from)).clamp(0.0, case.cost)).sum()
    }
}

/// What each step reads and adds to.
pub struct Examiner<'a> {
    survey: &'a Survey,
    cells: &'a Cells,
    outline: &'a Outline,
    judge: Judge<'a>,
    /// By timeline, and then by start.
    executions: &'a [Execution],
    waits: &'a [Wait],
    delays: Delays,
    /// By timeline, its reported imbalance: in all, and for one call.
    steady: Vec<(f64, f64)>,
}

/// The problems, and up to `most_examples` examples of each subject.
pub fn examine(
    reader: &Reader,
    selector: &Selector,
    survey: &mut Survey,
    cells: &Cells,
    rules: &Rules,
    most_examples: usize,
) -> Result<(Vec<Problem>, Vec<Example>)> {
    let mut executions = survey.notable.executions.take_sorted();
    let runs = survey.notable.runs.take_sorted();
    let mut waits = survey.waits.take();
    let transfers = survey.transfers.take();
    executions.sort_by(|a, b| {
        a.timeline.cmp(&b.timeline).then(a.start.total_cmp(&b.start)).then(b.path.cmp(&a.path))
    });
    waits.extend(survey.small_waits.values());
    let order = |wait: &Wait| (wait.culprit, wait.waiter, wait.path, wait.count);
    waits.sort_by(|a, b| order(a).cmp(&order(b)).then(a.start.total_cmp(&b.start)));
    let (survey, count) = (&*survey, survey.timelines.len());
    let of_runs = runs.iter().filter_map(|run| Some((run.timeline, run.path?)));
    let kept = executions.iter().map(|one| (one.timeline, one.path)).chain(of_runs).collect();
    let outline = Outline::new(survey, cells, &kept)?;
    let readings = counters::read(reader, selector, survey, &executions)?;
    let label = |source| Some((source, selector.timelines.source_label(source)?));
    let labels: BTreeMap<_, _> =
        survey.timelines.iter().filter_map(|own| label(own.rank.source)).collect();
    let mut examiner = Examiner {
        survey,
        cells,
        outline: &outline,
        judge: Judge::new(rules, survey, &selector.timelines, &labels, most_examples > 0),
        executions: &executions,
        waits: &waits,
        delays: Delays(vec![Vec::new(); count]),
        steady: vec![(0.0, 0.0); count],
    };
    let metadata = reader.metadata();
    let host = |timeline| metadata.host(selector.timelines.lines(timeline)[0]).unwrap_or_default();
    let stretch = examiner.endings(metadata, &selector.timelines);
    let in_bursts = examiner.bursts(runs);
    examiner.traffic(&in_bursts);
    examiner.clocks();
    examiner.network(&transfers, host);
    let regions = regions::Regions::new(&examiner, metadata, &readings, stretch);
    regions.examine(&mut examiner, false)?;
    examiner.late(false);
    examiner.late(true);
    regions.examine(&mut examiner, true)?;
    let problems =
        examiner.judge.problems(|subject, cases| waits::evidence(survey, &waits, subject, cases));
    Ok((problems, examiner.judge.examples(most_examples)))
}

/// The part of `items`, which are sorted by `key`, that has the key `wanted`.
fn slice_of<T, K: Ord>(items: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    &items[items.partition_point(|item| key(item) < wanted)
        ..items.partition_point(|item| key(item) <= wanted)]
}

impl Examiner<'_> {
    fn rank_number(&self, timeline: u32) -> f64 {
        self.survey.timelines[timeline as usize].rank.number.into()
    }
}

//! Two runs compared: what changed on which ranks, and causes before the waiting they induce.

mod matching;
mod report;
mod tiers;

use foldhash::HashMap;

use crate::analysis::mpi::can_wait;
use crate::analysis::profile::variation::Spread;
use crate::trace::error::{Error, Result};
use crate::trace::profile::{ALL, Fold, Metric, Profile, Row, SECONDS, TIME, row, value};
use matching::{RankMatch, match_paths};
use tiers::{Tier, mean_at};

/// A change of less than this share of a rank's whole is not worth a line.
const FLOOR: f64 = 0.002;
/// Waiting up to this many times the delay that others had is put down to that delay.
const SLACK: f64 = 1.5;

/// What a finding means, in the order that they are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// More work, or more time in MPI than any change in work explains.
    Cause,
    /// More waiting, for ranks that are later or by ranks that are earlier.
    Waiting,
    Improved,
}

/// A change in the self value of one path on some ranks.
#[derive(Debug, Clone)]
struct Finding {
    new_path: Option<usize>,
    old_path: Option<usize>,
    tier: Tier,
    role: Role,
    /// Whether the path is a call that waits for others.
    waits: bool,
    /// The part of the change that no other finding explains.
    unexplained: f64,
    /// The mean visits before and after, if both profiles count them.
    visits: Option<[f64; 2]>,
}

impl Finding {
    fn grew_in_a_wait(&self) -> bool {
        self.waits && self.role != Role::Improved
    }

    /// Whether more calls, at their old cost, account for half of the change.
    fn has_more_calls(&self) -> bool {
        let Tier { old, .. } = self.tier;
        let explains = |[before, after]: [f64; 2]| {
            after > before && (after - before) * old >= before * self.tier.change() / 2.0
        };
        self.visits.is_some_and(explains)
    }
}

pub struct Comparison<'a> {
    old: &'a Profile,
    new: &'a Profile,
    metric: &'a Metric,
    /// The whole run before and after: its length for `time`, else the mean over its ranks.
    wholes: [f64; 2],
    /// The old run's mean over its ranks.
    old_mean: f64,
    unmatched_ranks: usize,
    findings: Vec<Finding>,
}

impl<'a> Comparison<'a> {
    /// Compares a metric of `new` with that of the same name in `old`.
    pub fn new(old: &'a Profile, new: &'a Profile, metric: usize) -> Result<Self> {
        let metric = &new.metrics[metric];
        let old_metric = old.metric(&metric.name).map(|at| &old.metrics[at]).ok_or_else(|| {
            Error::input(
                &old.name,
                format!(
                    "the baseline has no metric `{}`: choose another with --metric",
                    metric.name
                ),
            )
        })?;
        if let Some(empty) = [old, new].into_iter().find(|profile| profile.ranks.is_empty()) {
            return Err(Error::input(
                &empty.name,
                "it has no ranks to compare: select more, or name another run",
            ));
        }
        let means = [old_metric, metric].map(|of| Spread::of(&of.total[ALL], of.fold).mean);
        let ranks = RankMatch::new(old, new);
        let at = |rows: &[Row], path: Option<usize>| path.and_then(|path| rows[path].clone());
        let values = |of: [&Metric; 2], old_path, new_path| {
            let after = at(&of[1].own, new_path);
            [
                ranks.align(&at(&of[0].own, old_path)),
                (0..new.ranks.len()).map(|rank| value(&after, rank)).collect(),
            ]
        };
        let visits = |profile: &'a Profile| profile.metric("visits").map(|at| &profile.metrics[at]);
        let visits = visits(old).zip(visits(new)).filter(|_| metric.name != "visits");
        let is_time = metric.unit == SECONDS && metric.fold == Fold::Sum;
        let mut findings = Vec::new();
        for (old_path, new_path) in pairs(old, new) {
            let [before, after] = values([old_metric, metric], old_path, new_path);
            let (paths, path) =
                new_path.map_or((&old.paths, old_path.unwrap_or(ALL)), |path| (&new.paths, path));
            for tier in tiers::changed(&before, &after, FLOOR * means[0].abs()) {
                let visits = visits.map(|(a, b)| {
                    values([a, b], old_path, new_path).map(|all| mean_at(&all, &tier.ranks))
                });
                let waits = is_time && paths.ancestry(path).any(|at| can_wait(paths.name(at)));
                let role = if tier.change() > 0.0 { Role::Cause } else { Role::Improved };
                findings.push(Finding {
                    new_path,
                    old_path,
                    role,
                    waits,
                    unexplained: tier.change().abs(),
                    visits,
                    tier,
                });
            }
        }
        explain(&mut findings, new.ranks.len());
        sort(&mut findings);
        let has_length = metric.name == TIME && old.seconds > 0.0 && new.seconds > 0.0;
        let wholes = if has_length { [old.seconds, new.seconds] } else { means };
        Ok(Self {
            old,
            new,
            metric,
            wholes,
            old_mean: means[0],
            unmatched_ranks: ranks.unmatched(),
            findings,
        })
    }

    /// Takes what is cause and what is waiting from `old` and `new`, which have all the ranks that
    /// this comparison has selected from or summed. `parts` are the ranks of `new` in each of its own.
    ///
    /// A sum, some of the ranks or MPI's time alone would hide the work that ranks wait for.
    pub fn judge_on(&mut self, old: &Profile, new: &Profile, parts: &[Vec<usize>]) -> Result<()> {
        let Some(metric) = new.metric(&self.metric.name) else { return Ok(()) };
        let time = new.lineage(metric).find(|&at| new.metrics[at].name == TIME);
        let whole = Comparison::new(old, new, time.unwrap_or(metric))?;
        // By path and rank: how much is a cause, how much is waiting, and what nothing explains.
        let mut verdicts = HashMap::<String, Vec<[f64; 3]>>::default();
        for finding in whole.findings.iter().filter(|finding| finding.grew_in_a_wait()) {
            let verdict = match finding.role {
                Role::Cause => [finding.tier.change(), 0.0, finding.unexplained],
                _ => [0.0, finding.tier.change(), 0.0],
            };
            let none = || vec![[0.0; 3]; new.ranks.len()];
            let by_rank = verdicts.entry(whole.path(finding)).or_insert_with(none);
            finding.tier.ranks.iter().for_each(|&rank| by_rank[rank] = verdict);
        }
        for mut finding in std::mem::take(&mut self.findings) {
            if finding.grew_in_a_wait() {
                let Some(by_rank) = verdicts.get(&self.path(&finding)) else { continue };
                let Tier { ranks, .. } = &finding.tier;
                let [cause, waiting, unexplained] = [0, 1, 2].map(|at| {
                    let all = ranks.iter().flat_map(|&member| &parts[member]);
                    all.map(|&rank| by_rank[rank][at]).sum::<f64>() / ranks.len() as f64
                });
                let change = finding.tier.change();
                (finding.role, finding.unexplained) = match [cause, waiting] {
                    // Among all the ranks, it is noise.
                    [0.0, 0.0] => continue,
                    _ if cause > waiting => (Role::Cause, unexplained.min(change)),
                    _ => (Role::Waiting, change),
                };
            }
            self.findings.push(finding);
        }
        sort(&mut self.findings);
        Ok(())
    }

    /// The new run's path that is listed first, if it is a cause.
    pub fn first_cause(&self) -> Option<usize> {
        self.findings.first().filter(|first| first.role == Role::Cause)?.new_path
    }
}

/// The new run's paths and ranks, with how much more each has than in the old one.
pub fn difference(old: &Profile, new: &Profile) -> Profile {
    let (ranks, paths) = (RankMatch::new(old, new), match_paths(&old.paths, &new.paths));
    let mut change = new.clone();
    for metric in &mut change.metrics {
        let Some(before) = old.metric(&metric.name).map(|at| &old.metrics[at]) else { continue };
        for (after, before) in [(&mut metric.total, &before.total), (&mut metric.own, &before.own)]
        {
            for (after, path) in after.iter_mut().zip(&paths) {
                let before = ranks.align(path.map_or(&None, |path| &before[path]));
                *after = row(before
                    .iter()
                    .enumerate()
                    .map(|(rank, before)| value(after, rank) - before));
            }
        }
    }
    change
}

fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| a.role.cmp(&b.role).then(b.unexplained.total_cmp(&a.unexplained)));
}

/// Each path of either run, with its match in the other: (old, new).
fn pairs(old: &Profile, new: &Profile) -> Vec<(Option<usize>, Option<usize>)> {
    let matches = match_paths(&old.paths, &new.paths);
    let mut is_gone = vec![true; old.paths.len()];
    matches.iter().flatten().for_each(|&path| is_gone[path] = false);
    let kept = matches.into_iter().zip((0..).map(Some)).skip(1);
    kept.chain((1..is_gone.len()).filter(|&path| is_gone[path]).map(|path| (Some(path), None)))
        .collect()
}

/// Tells induced waiting from MPI calls that got slower by themselves.
///
/// A rank waits longer by as much as others work longer than it does, and as it works less than
/// they do. A change in work that all ranks share makes none of them wait.
fn explain(findings: &mut [Finding], ranks: usize) {
    let mut delays = vec![0.0; ranks];
    let mut work: Vec<_> = findings.iter().filter(|finding| !finding.waits).collect();
    work.sort_by_key(|finding| (finding.new_path, finding.old_path));
    for tiers in work.chunk_by(|a, b| (a.new_path, a.old_path) == (b.new_path, b.old_path)) {
        let mut changes = vec![0.0; ranks];
        for Finding { tier, .. } in tiers {
            tier.ranks.iter().for_each(|&rank| changes[rank] = tier.change());
        }
        let latest = changes.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        // A rank may have been late at another moment than the latest one, so each tier counts.
        let lesser: f64 =
            tiers.iter().map(|f| f.tier.change()).filter(|&c| c > 0.0 && c < latest).sum();
        for (delay, change) in delays.iter_mut().zip(changes) {
            *delay += latest - change + lesser
                - if change > 0.0 && change < latest { change } else { 0.0 };
        }
    }
    for finding in
        findings.iter_mut().filter(|finding| finding.waits && finding.role == Role::Cause)
    {
        let delay = mean_at(&delays, &finding.tier.ranks);
        match finding.tier.change() <= SLACK * delay && !finding.has_more_calls() {
            true => finding.role = Role::Waiting,
            false => finding.unexplained = (finding.unexplained - delay).max(0.0),
        }
    }
}

//! The profile of a trace, in one pass.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::cells::Summed;
use super::counters::{Counters, Names, take_sums};
use super::origins::Origins;
use super::reshape::{regroup, split_time};
use super::tally::{Common, Group, ROUNDING, Sums, Tally, Timeline};
use crate::base::error::Result;
use crate::base::int_map::IntMap;
use crate::base::report::{Report, counted};
use crate::slog2::reader::Reader;
use crate::slog2::shards::{Grouping, Route};
use crate::trace::call_path::{ROOT, unite};
use crate::trace::drawable::Drawable;
use crate::trace::metadata::Metadata;
use crate::trace::profile::naming::name_paths;
use crate::trace::profile::{
    ALL, BYTES, Budget, Filling, Fold, Member, Metric, Profile, SECONDS, TIME, UNTRACED,
};
use crate::trace::select::{Selection, Selector};

/// The unit of a counter's values multiplied by their seconds.
const TIMES_SECONDS: &str = "×s";

/// The selected ranks and timelines, in groups of ranks.
struct Layout {
    ranks: Vec<Member>,
    /// For each timeline of the trace, the place of its rank, if that is selected.
    rank_of: Vec<Option<usize>>,
    grouping: Grouping,
    groups: Vec<Vec<Timeline>>,
    /// For each selected line: its group, and the place of its timeline in that.
    places: IntMap<(u32, u32)>,
}

fn layout(selector: &Selector, metadata: &Metadata, end: f64) -> Layout {
    let kept = || selector.timelines.places().filter(|(line, _)| selector.keeps_line(*line));
    let mut numbers: BTreeMap<_, _> = kept().map(|(_, place)| (place.rank, 0)).collect();
    let mut ranks = Vec::new();
    for (rank, number) in &mut numbers {
        *number = ranks.len();
        ranks.push(Member { name: selector.timelines.rank_name(*rank), host: None });
    }
    let mut rank_of = vec![None; selector.timelines.len()];
    let mut ends = vec![None::<f64>; rank_of.len()];
    for (line, place) in kept() {
        let rank = numbers[&place.rank];
        rank_of[place.timeline as usize].get_or_insert(rank);
        ranks[rank].host = ranks[rank].host.take().or(metadata.host(line).map(str::to_owned));
        if let Some(time) = metadata.annotations.lines.get(&line).and_then(|notes| notes.data_ends)
        {
            let latest = &mut ends[place.timeline as usize];
            *latest = Some(latest.map_or(time, |latest| latest.max(time)));
        }
    }
    let grouping = Grouping::of(ranks.len());
    let first_ranks: Vec<_> = grouping.ranges().map(|ranks| ranks.start).collect();
    let mut groups = vec![Vec::new(); first_ranks.len()];
    let mut places = IntMap::default();
    for ((number, rank), data_ends) in (0..).zip(&rank_of).zip(ends) {
        let Some(rank) = *rank else { continue };
        let group = grouping.group(rank);
        for &line in
            selector.timelines.lines(number).iter().filter(|&&line| selector.keeps_line(line))
        {
            places.insert(line, (group as u32, groups[group].len() as u32));
        }
        let end = data_ends.map_or(end, |time| time.min(end));
        groups[group].push(Timeline::new(number, rank - first_ranks[group], end));
    }
    Layout { ranks, rank_of, grouping, groups, places }
}

struct ByRank<'a> {
    selector: &'a Selector,
    places: &'a IntMap<(u32, u32)>,
    is_everything: bool,
    /// For a sample, whether each timeline has been met.
    recorded: Option<&'a [AtomicBool]>,
}

impl Route for ByRank<'_> {
    #[inline(always)]
    fn shard(&self, primitive: Drawable<'_>, within: Option<i32>) -> Result<Option<usize>> {
        let Self { selector, places, is_everything, recorded } = *self;
        let line = primitive.first().line;
        if let Some(recorded) = recorded {
            recorded[selector.timelines.place(line)?.timeline as usize].store(true, Relaxed);
        }
        if !(is_everything || selector.keeps(primitive, within) && selector.keeps_line(line)) {
            return Ok(None);
        }
        match places.get(line) {
            Some((group, _)) => Ok(Some(group as usize)),
            None => selector.timelines.place(line).map(|_| None),
        }
    }
}

/// The profile of the selected part of a trace. States are cut at the ends of `--time`.
pub fn of_trace(
    reader: &Reader,
    selection: &Selection,
    budget: &Budget,
) -> Result<(Profile, Report)> {
    let budget = &budget.for_file(reader.name());
    // The nodes that are past their share of the memory are spilled.
    let mut claims = vec![budget.claim(reader.footprint().min(budget.limit() / 4))?];
    let (selector, metadata) = (reader.selector(selection)?, reader.metadata());
    let start = selector.window.start().max(*reader.span().start());
    let end = selector.window.end().min(*reader.span().end()).max(start);
    let Layout { ranks, rank_of, grouping, groups, places } = layout(&selector, metadata, end);
    let common = Common::new(metadata, [start, end], places);
    let groups = groups.into_iter().zip(grouping.ranges());
    let mut groups: Vec<_> = groups
        .map(|(timelines, ranks)| Group::new(&common, timelines, ranks.len(), budget))
        .collect();

    let is_everything = selection.is_everything();
    let is_sample = metadata.annotations.other.contains_key("sample");
    // A sample from `trace-project` has only some timelines, whatever is selected of them.
    let recorded: Vec<_> = rank_of.iter().map(|_| AtomicBool::new(!is_sample)).collect();
    let route = ByRank {
        selector: &selector,
        places: &common.places,
        is_everything,
        recorded: is_sample.then_some(&recorded),
    };
    reader.shards(&selector.window, &mut groups, route, || {})?;
    let is_recorded = |timeline: u32| recorded[timeline as usize].load(Relaxed);
    let (mut trees, mut tallies) = (Vec::new(), Vec::new());
    for mut group in groups {
        group.finish(is_recorded)?;
        trees.push((group.sweep.paths, group.firsts.keys));
        claims.push(group.firsts.claim);
        tallies.push(group.tally);
    }
    let mut is_present = vec![false; ranks.len()];
    let present = (0..).zip(rank_of).filter(|&(timeline, _)| is_recorded(timeline));
    present.filter_map(|(_, rank)| rank).for_each(|rank| is_present[rank] = true);

    let (swept, numbers) = unite::by_first_visit(trees);
    let (mut paths, mut places) =
        name_paths(&swept, metadata, |name| name.unwrap_or("").trim().into(), budget)?;
    drop((swept, claims));
    let untraced = paths.intern(UNTRACED)?;
    places[ROOT as usize] = paths.child(ALL, untraced)? as u32;
    let mut profile = Profile::new(reader.name(), ranks, paths, budget);
    profile.seconds = end - start;
    let origins = Origins::new(grouping, &numbers, &places, budget)?;
    drop((numbers, places));
    add_metrics(&mut profile, tallies, &common.counters, &origins)?;
    let mut report = selector.report.clone();
    if is_sample {
        profile = keep_sampled(profile, &is_present, &mut report)?;
    }
    if metadata.annotations.partial {
        report
            .say("partial", "the trace is partial: a rank's time after its data ends is left out");
    }
    Ok((profile, report))
}

/// A sample's profile without the ranks that the sample left out.
fn keep_sampled(profile: Profile, is_present: &[bool], report: &mut Report) -> Result<Profile> {
    let (mut kept, mut places) = (Vec::new(), Vec::new());
    for (rank, &is_present) in profile.ranks.iter().zip(is_present) {
        places.push(is_present.then_some(kept.len()));
        kept.extend(is_present.then(|| rank.clone()));
    }
    let mut note = "it is a sample from trace-project: times are estimates, visits count runs of \
        pixels, and messages are missing"
        .to_owned();
    if kept.len() < places.len() {
        let all = counted(places.len() as u64, "rank");
        note = format!("{note}; the profile has only the {} of {all} that it shows", kept.len());
    }
    report.say("sample", note);
    regroup(profile, &places, kept)
}

fn time(profile: &Profile, sums: &[Summed<Sums>], origins: &Origins) -> Result<Metric> {
    let paths = &profile.paths;
    let mut time = profile.filling()?;
    let Filling { store, draft, total, own, .. } = &mut time;
    origins.gather(sums, |sums| sums.total, |_| true, (store, draft, total))?;
    // A leaf keeps its total as its self time.
    own[1..].copy_from_slice(&total[1..]);
    let rounded = |sums: &Sums| if sums.own > sums.total * ROUNDING { sums.own } else { 0.0 };
    origins.gather(sums, rounded, |path| !paths.is_leaf(path), (store, draft, own))?;
    time.sum_outermost(paths, Fold::Sum)?;
    Ok(Metric::new(TIME, SECONDS, time.finish()?))
}

/// Adds the metric whose self values are one `field` of `cells`.
fn add_summed<T>(
    profile: &mut Profile,
    [name, unit]: [&str; 2],
    cells: &[Summed<T>],
    field: impl Fn(&T) -> f64,
    origins: &Origins,
) -> Result<()> {
    let values = if cells.iter().all(Summed::is_empty) {
        profile.zeros()?
    } else {
        let mut values = profile.filling()?;
        let Filling { store, draft, own, .. } = &mut values;
        origins.gather(cells, field, |_| true, (store, draft, own))?;
        values.sum_up(&profile.paths, Fold::Sum)?;
        values.finish()?
    };
    profile.add_metric(Metric::new(name, unit, values)).map(drop)
}

fn add_metrics(
    profile: &mut Profile,
    tallies: Vec<Tally<'_>>,
    names: &Names<'_>,
    origins: &Origins,
) -> Result<()> {
    let (mut sums, mut sent, mut counters) = (Vec::new(), Vec::new(), Vec::<Counters<'_>>::new());
    for tally in tallies {
        sums.push(tally.sums.finish(&profile.budget)?);
        sent.push(tally.sent.finish(&profile.budget)?);
        counters.extend(tally.counters);
    }
    profile.add_metric(time(profile, &sums, origins)?)?;
    split_time(profile)?;
    add_summed(profile, ["visits", ""], &sums, |sums| sums.visits, origins)?;
    drop(sums);
    add_summed(profile, ["messages", ""], &sent, |sent| sent.messages, origins)?;
    add_summed(profile, ["bytes", BYTES], &sent, |sent| sent.bytes, origins)?;
    for (counter, name) in names.names.iter().enumerate() {
        let (sums, is_running_count) = take_sums(&mut counters, counter)?;
        let (unit, field) = if is_running_count { ("", 1) } else { (TIMES_SECONDS, 0) };
        add_summed(profile, [name, unit], &sums, |sums| sums[field], origins)?;
    }
    Ok(())
}

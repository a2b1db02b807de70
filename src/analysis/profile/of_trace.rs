//! The profile of a trace, in one pass.

use std::collections::BTreeMap;
use std::mem;

use foldhash::HashMap;

use super::cells::{Cells, Summed};
use super::counters::Counters;
use super::origins::Origins;
use super::reshape::{regroup, split_time};
use crate::base::error::{Error, Result};
use crate::base::report::{Report, counted};
use crate::slog2::reader::Reader;
use crate::slog2::unpack::unpack;
use crate::trace::call_path::{Observer, PathId, ROOT, Sweep, Visit};
use crate::trace::category::{Category, Topology};
use crate::trace::drawable::Drawable;
use crate::trace::expr::Datum;
use crate::trace::metadata::{Metadata, PerCategory};
use crate::trace::order::Order;
use crate::trace::profile::naming::{SWEPT_PATH_BYTES, name_paths};
use crate::trace::profile::{
    ALL, BYTES, Budget, Filling, Fold, Member, Metric, Profile, SECONDS, TIME, UNTRACED,
};
use crate::trace::select::{Selection, Selector};

/// The unit of a counter's values multiplied by their seconds.
const TIMES_SECONDS: &str = "×s";
/// What is left of a time below this share of it is rounding.
const ROUNDING: f64 = 1e-12;

/// What one rank did on one path.
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    total: f64,
    own: f64,
    visits: f64,
}

/// What one rank sent from one path.
#[derive(Debug, Clone, Copy, Default)]
struct Sent {
    messages: f64,
    bytes: f64,
}

/// What is known of one timeline.
#[derive(Debug, Clone, Default)]
struct Timeline {
    /// The place of its rank in the profile, if that is selected.
    rank: Option<usize>,
    /// Where its data ends.
    end: f64,
    has_samples: bool,
    has_calls: bool,
    /// In a sample from `trace-project`, whether it has anything, selected or not.
    is_sampled: bool,
    /// The time and size of each message whose state may be still to come.
    sends: Vec<(f64, f64)>,
}

struct Tally<'a> {
    timelines: Vec<Timeline>,
    ranks: usize,
    sums: Cells<Sums>,
    sent: Cells<Sent>,
    window_end: f64,
    /// The states that end after the window, each after its children.
    overhanging: Vec<(u32, Visit)>,
    counters: Option<Counters<'a>>,
    /// What stopped the work that the sweep called for.
    failure: Option<Error>,
}

impl Observer for Tally<'_> {
    #[inline]
    fn changed(&mut self, timeline: u32, time: f64, stack: &[Visit]) {
        if let Some(counters) = &mut self.counters
            && let Err(error) = counters.changed(timeline, time, stack.last())
        {
            self.failure = Some(error);
        }
    }

    #[inline]
    fn closed(&mut self, timeline: u32, visit: &Visit) {
        if visit.end > self.window_end {
            self.overhanging.push((timeline, *visit));
        } else if let Err(error) =
            self.visit(timeline, visit.path, visit.end - visit.start, visit.self_time())
        {
            self.failure = Some(error);
        }
    }
}

impl Tally<'_> {
    #[inline]
    fn rank(&self, timeline: u32) -> usize {
        self.timelines[timeline as usize].rank.unwrap_or(0)
    }

    #[inline]
    fn visit(&mut self, timeline: u32, path: PathId, total: f64, own: f64) -> Result<()> {
        let sums = self.sums.at(path, self.rank(timeline))?;
        sums.total += total;
        sums.own += own;
        sums.visits += 1.0;
        Ok(())
    }

    #[inline]
    fn check(&mut self) -> Result<()> {
        if self.failure.is_none() { Ok(()) } else { self.failure.take().map_or(Ok(()), Err) }
    }

    /// Gives the messages sent before `time` to the paths that sent them.
    #[inline]
    fn settle_sends(&mut self, timeline: u32, time: f64, sweep: &Sweep) -> Result<()> {
        let due = |send: &mut (f64, f64)| send.0 < time;
        while let Some((sent, size)) = self.timelines[timeline as usize].sends.pop_if(due) {
            let sums = self.sent.at(sweep.path_at(timeline, sent), self.rank(timeline))?;
            sums.messages += 1.0;
            sums.bytes += size;
        }
        Ok(())
    }

    /// Cuts the states that end after the window, and gives [`ROOT`] the time outside all states.
    fn finish(&mut self, sweep: &Sweep, window_start: f64) -> Result<()> {
        self.check()?;
        let mut reach = HashMap::<(u32, PathId), f64>::default();
        let end = self.window_end;
        for (timeline, visit) in mem::take(&mut self.overhanging) {
            let bare_from = reach.remove(&(timeline, visit.path)).unwrap_or(end);
            let own = (visit.self_time() - (visit.end - bare_from)).max(0.0);
            self.visit(timeline, visit.path, end - visit.start, own)?;
            reach.insert((timeline, sweep.paths.nodes()[visit.path as usize].parent), visit.end);
        }
        let mut has_calls = vec![false; self.ranks];
        for timeline in self.timelines.iter().filter(|timeline| timeline.has_calls) {
            has_calls[timeline.rank.unwrap_or(0)] = true;
        }
        for timeline in 0..self.timelines.len() as u32 {
            let of = &self.timelines[timeline as usize];
            let Some(rank) = of.rank else { continue };
            // A counter's timeline is not a thread, even if the window has none of its samples.
            let is_counter = of.has_samples || self.counters.is_some() && has_calls[rank];
            if of.has_calls || !is_counter {
                let beyond = reach.get(&(timeline, ROOT)).map_or(0.0, |reach| reach - end);
                let untraced = of.end - window_start - (sweep.covered(timeline) - beyond);
                let is_rounding = untraced < (end - window_start) * ROUNDING;
                let sums = self.sums.at(ROOT, rank)?;
                sums.own += if is_rounding { 0.0 } else { untraced };
                sums.total = sums.own;
            }
        }
        Ok(())
    }
}

/// Where a message's info has its size. `None` for a category that is not one of messages.
fn size_position(category: &Category) -> Option<Option<usize>> {
    let position = category.format.keys().iter().position(|key| key == "msg_size");
    let is_message = position.is_some() || category.name == "message";
    (category.topology == Topology::Arrow && is_message).then_some(position)
}

/// The selected ranks in order, and each timeline with its rank's place among them.
fn layout(selector: &Selector, metadata: &Metadata, end: f64) -> (Vec<Member>, Vec<Timeline>) {
    let kept = || selector.timelines.places().filter(|(line, _)| selector.keeps_line(*line));
    let mut places: BTreeMap<_, _> = kept().map(|(_, place)| (place.rank, 0)).collect();
    let mut ranks = Vec::new();
    for (rank, place) in &mut places {
        *place = ranks.len();
        ranks.push(Member { name: selector.timelines.rank_name(*rank), host: None });
    }
    let mut timelines = vec![Timeline::default(); selector.timelines.len()];
    let mut ends = vec![None::<f64>; timelines.len()];
    for (line, place) in kept() {
        let rank = places[&place.rank];
        timelines[place.timeline as usize].rank.get_or_insert(rank);
        ranks[rank].host = ranks[rank].host.take().or(metadata.host(line).map(str::to_owned));
        if let Some(time) = metadata.annotations.lines.get(&line).and_then(|notes| notes.data_ends)
        {
            let latest = &mut ends[place.timeline as usize];
            *latest = Some(latest.map_or(time, |latest| latest.max(time)));
        }
    }
    for (timeline, data_ends) in timelines.iter_mut().zip(ends) {
        timeline.end = data_ends.map_or(end, |time| time.min(end));
    }
    (ranks, timelines)
}

/// The profile of the selected part of a trace. States are cut at the ends of `--time`.
pub fn of_trace(
    reader: &Reader,
    selection: &Selection,
    budget: &Budget,
) -> Result<(Profile, Report)> {
    let budget = &budget.for_file(reader.name());
    // A cursor spills the nodes that are past its share of the memory.
    let mut reading = budget.claim(reader.footprint().min(budget.limit() / 4))?;
    let mut claimed_paths = 0;
    let (selector, metadata) = (reader.selector(selection)?, reader.metadata());
    let start = selector.window.start().max(*reader.span().start());
    let end = selector.window.end().min(*reader.span().end()).max(start);
    let (ranks, timelines) = layout(&selector, metadata, end);
    let messages = PerCategory::new(&metadata.categories, |c| Some((&c.format, size_position(c)?)));
    let mut sweep = Sweep::new(timelines.len(), metadata);
    let mut tally = Tally {
        counters: Counters::new(
            metadata,
            timelines.iter().map(|t| t.rank),
            ranks.len(),
            start..=end,
            budget,
        ),
        timelines,
        ranks: ranks.len(),
        sums: Cells::new(ranks.len(), budget),
        sent: Cells::new(ranks.len(), budget),
        failure: None,
        window_end: end,
        overhanging: Vec::new(),
    };
    let is_everything = selection.is_everything();
    let is_sample = metadata.annotations.other.contains_key("sample");
    let take = |primitive: Drawable<'_>, within| {
        let from = primitive.first();
        if is_sample {
            let timeline = selector.timelines.place(from.line)?.timeline;
            tally.timelines[timeline as usize].is_sampled = true;
        }
        if !(is_everything || selector.keeps(primitive, within) && selector.keeps_line(from.line)) {
            return Ok(());
        }
        let timeline = selector.timelines.place(from.line)?.timeline;
        if sweep.is_call(primitive) {
            let begins = if primitive.start() < start { start } else { primitive.start() };
            tally.settle_sends(timeline, begins, &sweep)?;
            tally.timelines[timeline as usize].has_calls = true;
            let interval = [begins, primitive.end()];
            let path = sweep.call(timeline, primitive, interval, (), &mut tally);
            if path > claimed_paths {
                claimed_paths = path;
                reading.grow(SWEPT_PATH_BYTES)?;
            }
            tally.check()?;
        } else if let Some((format, position)) = messages.get(primitive.category()) {
            if (start..=end).contains(&from.time) {
                tally.settle_sends(timeline, primitive.start(), &sweep)?;
                let size = position
                    .and_then(|at| Datum::from(format.values(primitive.info()).nth(at)?).number());
                let sends = &mut tally.timelines[timeline as usize].sends;
                let place = sends.partition_point(|send| send.0 > from.time);
                sends.insert(place, (from.time, size.unwrap_or(0.0)));
            }
        } else if let Some(counters) = &mut tally.counters {
            let of = &mut tally.timelines[timeline as usize];
            of.has_samples |= counters.sample(of.rank.unwrap_or(0), primitive)?;
        }
        Ok(())
    };
    unpack(
        reader.window(Order::Start, selector.window.clone()),
        |whole| Some(whole.category()),
        take,
    )?;
    for timeline in 0..tally.timelines.len() as u32 {
        tally.settle_sends(timeline, f64::INFINITY, &sweep)?;
    }
    sweep.finish(&mut tally);
    let mut is_present = vec![false; ranks.len()];
    for timeline in &mut tally.timelines {
        timeline.rank = timeline.rank.filter(|_| timeline.is_sampled || !is_sample);
        timeline.rank.inspect(|&rank| is_present[rank] = true);
    }
    tally.finish(&sweep, start)?;

    let (mut paths, mut places) =
        name_paths(&sweep.paths, metadata, |name| name.unwrap_or("").trim().into(), budget)?;
    drop((sweep, reading));
    let untraced = paths.intern(UNTRACED)?;
    places[ROOT as usize] = paths.child(ALL, untraced)? as u32;
    let mut profile = Profile::new(reader.name(), ranks, paths, budget);
    profile.seconds = end - start;
    add_metrics(&mut profile, tally, &Origins::new(&places, budget)?)?;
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

fn time(profile: &Profile, sums: &Summed<Sums>, origins: &Origins) -> Result<Metric> {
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
    cells: &Summed<T>,
    field: impl Fn(&T) -> f64,
    origins: &Origins,
) -> Result<()> {
    let values = if cells.is_empty() {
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

fn add_metrics(profile: &mut Profile, tally: Tally<'_>, origins: &Origins) -> Result<()> {
    let sums = tally.sums.finish(&profile.budget)?;
    profile.add_metric(time(profile, &sums, origins)?)?;
    split_time(profile)?;
    add_summed(profile, ["visits", ""], &sums, |sums| sums.visits, origins)?;
    drop(sums);
    let sent = tally.sent.finish(&profile.budget)?;
    add_summed(profile, ["messages", ""], &sent, |sent| sent.messages, origins)?;
    add_summed(profile, ["bytes", BYTES], &sent, |sent| sent.bytes, origins)?;
    for (name, counter) in tally.counters.map(Counters::finish).transpose()?.unwrap_or_default() {
        let (unit, field) = if counter.is_running_count() { ("", 1) } else { (TIMES_SECONDS, 0) };
        let sums = counter.sums.finish(&profile.budget)?;
        add_summed(profile, [&name, unit], &sums, |sums| sums[field], origins)?;
    }
    Ok(())
}

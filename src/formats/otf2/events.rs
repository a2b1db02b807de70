//! From one location's events to states, counters and the ends of messages.

use foldhash::HashMap;

use super::Trace;
use super::definitions::Group;
use super::kinds::{self, *};
use super::local::{Local, Table};
use super::messages::End;
use super::records::{Bytes, MALFORMED, Stop, TIMESTAMP};
use crate::base::error::Result;
use crate::base::text::shorten;
use crate::formats::import::lines::{Line, joined};
use crate::trace::category::Topology;

const DEEPEST: usize = 100_000;
/// How far down the stack a leave looks for its region.
const FARTHEST: usize = 1000;
/// Requests that never complete are forgotten once there are this many.
const MOST_REQUESTS: usize = 1 << 18;
const COLLECTIVE: &str = "comm=%d, comm_name=%s, root=%d, bytes_sent=%l, bytes_received=%l";
/// What those values take when the name is empty.
pub const COLLECTIVE_BYTES: u8 = 4 + 2 + 4 + 8 + 8;

struct Open {
    category: i32,
    start: i64,
    opened: u64,
    /// Where its info begins in `Replay::infos`.
    info_at: usize,
}

/// One metric on one location.
pub struct Series {
    category: i32,
    slot: u32,
    factor: f64,
    looks_back: bool,
    last: Option<(i64, f64)>,
    samples: u64,
}

impl Series {
    /// Ends the last sample's interval.
    pub fn close(&self, trace: &mut Trace<'_>, end: i64) -> Result<()> {
        match self.last.filter(|_| !self.looks_back) {
            Some((start, value)) => self.interval(trace, start, end, value),
            None => Ok(()),
        }
    }

    fn interval(&self, trace: &mut Trace<'_>, start: i64, end: i64, value: f64) -> Result<()> {
        let opened = first_opened(self.slot) + self.samples;
        trace.sink.state(self.category, (start, self.slot), end, opened, &value.to_be_bytes())
    }
}

/// How far the events of one location have come.
#[derive(Default)]
pub struct Replay<'d> {
    local: Local,
    slot: u32,
    rank: i32,
    pub time: i64,
    opened: u64,
    /// The categories of the regions met last, by the location's own id.
    regions: Recent<u32, i32>,
    stack: Vec<Open>,
    infos: Vec<u8>,
    collective_began: Option<i64>,
    /// Where the peers of each communicator are listed.
    groups: HashMap<u32, Option<&'d Group>>,
    peers: Recent<(u32, u32), i32>,
    posted: i64,
    /// When each open request was posted, and whether it is a send.
    requests: HashMap<u64, (i64, bool)>,
    series: HashMap<u32, Vec<Series>>,
}

/// A cache whose size does not grow with the trace, since every location has one.
type Recent<K, V> = [Option<(K, V)>; 32];

/// The first place in the order of opening for one line, which is far from those of the others.
fn first_opened(slot: u32) -> u64 {
    u64::from(slot) << 36
}

impl<'d> Replay<'d> {
    pub fn new(local: Local, slot: u32, rank: i32) -> Self {
        Self { local, slot, rank, opened: first_opened(slot), posted: i64::MIN, ..Self::default() }
    }

    /// Takes one record. Nearly all are of three kinds, which are handled without a call.
    #[inline(always)]
    pub fn event(&mut self, trace: &mut Trace<'d>, kind: u8, mut f: Bytes<'_>) -> Result<(), Stop> {
        match kind {
            TIMESTAMP => {
                let time = self.local.correct(f.full().ok_or(MALFORMED)?);
                self.time = time.wrapping_sub(trace.clock.start) as i64;
                trace.last = trace.last.max(self.time);
            }
            ENTER | LEAVE => {
                let own = f.id().ok_or(MALFORMED)?;
                let category = match self.regions[own as usize % 32] {
                    Some((id, category)) if id == own => category,
                    _ => {
                        let category = self.region(trace, self.local.global(Table::Region, own))?;
                        self.regions[own as usize % 32] = Some((own, category));
                        category
                    }
                };
                if kind == ENTER { self.enter(category)? } else { self.leave(trace, category)? }
            }
            _ => self.other_event(trace, kind, f)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn other_event(
        &mut self,
        trace: &mut Trace<'d>,
        kind: u8,
        mut f: Bytes<'_>,
    ) -> Result<(), Stop> {
        match kind {
            CONTEXT_ENTER | CONTEXT_LEAVE => {
                let context = self.local.global(Table::Context, f.id().ok_or(MALFORMED)?);
                let region = trace.all.contexts.get(&context);
                let category = self
                    .region(trace, *region.ok_or(Stop::Bad("a calling context is undefined"))?)?;
                if kind == CONTEXT_ENTER {
                    self.enter(category)?
                } else {
                    self.leave(trace, category)?
                }
            }
            SEND | ISEND | RECV | IRECV => self.message(trace, kind, f).ok_or(MALFORMED)??,
            IRECV_REQUEST => _ = self.post(Some((f.number().ok_or(MALFORMED)?, false))),
            ISEND_COMPLETE | REQUEST_CANCELLED => {
                let posted = self.requests.remove(&f.number().ok_or(MALFORMED)?);
                if let Some((posted, true)) = posted.filter(|_| kind == REQUEST_CANCELLED) {
                    trace.messages.cancel((posted, self.slot));
                }
            }
            COLLECTIVE_BEGIN => self.collective_began = Some(self.time),
            COLLECTIVE_END | NONBLOCKING_COLLECTIVE_COMPLETE => {
                self.collective(trace, kind, f).ok_or(MALFORMED)??
            }
            METRIC => self.metric(trace, f)?,
            BUFFER_FLUSH => self.flush(trace, f.full().ok_or(MALFORMED)?)?,
            _ => trace.skipped[usize::from(kind)] += 1,
        }
        Ok(())
    }

    /// Regions of one name are one category, since EZTrace numbers them anew on each rank.
    #[inline(never)]
    fn region(&self, trace: &mut Trace<'d>, id: u32) -> Result<i32> {
        let (all, categories) = (trace.all, &mut trace.categories);
        match all.regions.get(&id) {
            Some(&name) => categories.named(all.string(name).as_bytes(), Topology::State),
            None => {
                trace.undefined_regions.insert(id);
                categories.named(format!("region {id}").as_bytes(), Topology::State)
            }
        }
    }

    #[inline]
    fn enter(&mut self, category: i32) -> Result<(), Stop> {
        if self.stack.len() == DEEPEST {
            return Err(Stop::Bad("regions nest past the limit of 100,000"));
        }
        self.opened += 1;
        let (start, opened, info_at) = (self.time, self.opened, self.infos.len());
        self.stack.push(Open { category, start, opened, info_at });
        Ok(())
    }

    #[inline(always)]
    fn leave(&mut self, trace: &mut Trace<'d>, category: i32) -> Result<()> {
        match self.stack.iter().rev().take(FARTHEST).position(|open| open.category == category) {
            Some(above) => {
                trace.crossings += u64::from(above > 0);
                self.close(trace, self.stack.len() - 1 - above)
            }
            None => {
                trace.lone_leaves.add(self.slot);
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn close(&mut self, trace: &mut Trace<'d>, depth: usize) -> Result<()> {
        let Open { category, start, opened, info_at } = self.stack[depth];
        let info = info_at..self.stack.get(depth + 1).map_or(self.infos.len(), |next| next.info_at);
        trace.sink.call(
            category,
            (start, self.slot),
            self.time,
            opened,
            &self.infos[info.clone()],
        )?;
        if depth + 1 == self.stack.len() {
            self.stack.pop();
            self.infos.truncate(info_at);
        } else {
            self.stack.remove(depth);
            self.stack[depth..].iter_mut().for_each(|above| above.info_at -= info.len());
            self.infos.drain(info);
        }
        Ok(())
    }

    /// The tracer wrote its buffer, from now until `stop` on the location's own clock.
    #[cold]
    fn flush(&mut self, trace: &mut Trace<'d>, stop: u64) -> Result<()> {
        let stop = self.local.correct(stop).wrapping_sub(trace.clock.start) as i64;
        let category = trace.categories.named(b"OTF2 buffer flush", Topology::State)?;
        self.opened += 1;
        trace.sink.state(category, (self.time, self.slot), stop.max(self.time), self.opened, &[])
    }

    /// Gives a send or a receive its place in the order of posting.
    fn post(&mut self, request: Option<(u64, bool)>) -> i64 {
        self.posted = self.time.max(self.posted.saturating_add(1));
        if let Some((request, is_send)) = request {
            if self.requests.len() == MOST_REQUESTS {
                self.requests.clear();
            }
            self.requests.insert(request, (self.posted, is_send));
        }
        self.posted
    }

    /// The world rank of a communicator's rank.
    fn peer(&mut self, trace: &mut Trace<'d>, communicator: u32, rank: u32) -> Option<i32> {
        let (all, ranks) = (trace.all, &trace.places.ranks);
        let world_rank = |group: &Group, place: u64| {
            ranks.get(all.communicating.get(&group.paradigm)?.get(place as usize)?).copied()
        };
        let group = (*self.groups.entry(communicator).or_insert_with(|| {
            let communicator = all.communicators.get(&communicator)?;
            let first = all.groups.get(&communicator.group)?;
            let is_here = |&place: &u64| world_rank(first, place) == Some(self.rank);
            match communicator.other {
                Some(other) if first.members.iter().any(is_here) => all.groups.get(&other),
                _ => Some(first),
            }
        }))?;
        match group {
            Group { is_self: true, .. } => Some(self.rank),
            Group { is_global: true, .. } => world_rank(group, rank.into()),
            _ => world_rank(group, *group.members.get(rank as usize)?),
        }
    }

    fn message(&mut self, trace: &mut Trace<'d>, kind: u8, mut f: Bytes<'_>) -> Option<Result<()>> {
        let (peer, communicator) = (f.id()?, self.local.global(Table::Communicator, f.id()?));
        let (tag, size) = (f.id()?, f.number()?);
        let posted = match kind {
            ISEND => self.post(Some((f.number()?, true))),
            IRECV => self
                .requests
                .remove(&f.number()?)
                .map_or_else(|| self.post(None), |request| request.0),
            _ => self.post(None),
        };
        let (key, place) = ((communicator, peer), (communicator ^ peer) as usize % 32);
        let recent = self.peers[place].filter(|recent| recent.0 == key).map(|recent| recent.1);
        let Some(peer) = recent.or_else(|| self.peer(trace, communicator, peer)) else {
            trace.unknown_peers += 1;
            return Some(Ok(()));
        };
        self.peers[place] = Some((key, peer));
        let is_send = matches!(kind, SEND | ISEND);
        let ranks = if is_send { [self.rank, peer] } else { [peer, self.rank] };
        let channel = [ranks.map(|rank| rank as u32), [communicator, tag]]
            .map(|[high, low]| u64::from(high) << 32 | u64::from(low));
        let end = End { is_send, posted, at: (self.time, self.slot), size };
        Some(trace.messages.add(channel.into(), end, &mut trace.categories, &mut trace.sink))
    }

    /// The values become the info of the MPI call around them, or else of a drawable of their own.
    fn collective(
        &mut self,
        trace: &mut Trace<'d>,
        kind: u8,
        mut f: Bytes<'_>,
    ) -> Option<Result<()>> {
        let (operation, id) = (f.byte()?, self.local.global(Table::Communicator, f.id()?));
        let (root, sent, received) = (f.id()?, f.number()?, f.number()?);
        let info_at = self.infos.len();
        let name = trace.all.communicators.get(&id).map_or("", |c| trace.all.string(c.name));
        let name = &shorten(name.as_bytes(), 200)[..];
        let size = (name.len() as u16).to_be_bytes();
        for part in [
            &id.to_be_bytes()[..],
            &size,
            name,
            &root.to_be_bytes(),
            &sent.to_be_bytes(),
            &received.to_be_bytes(),
        ] {
            self.infos.extend_from_slice(part);
        }
        let began = self.collective_began.take_if(|_| kind == COLLECTIVE_END);
        if let Some(call) =
            self.stack.last().filter(|call| kind == COLLECTIVE_END && call.info_at == info_at)
            && trace.categories.get(call.category).name.as_bytes().starts_with(b"MPI_")
        {
            trace.categories.set_format(call.category, COLLECTIVE);
            return Some(Ok(()));
        }
        let topology = if began.is_some() { Topology::State } else { Topology::Event };
        let name = format!("collective {}", kinds::operation(operation));
        let ends = [began.unwrap_or(self.time), self.time].map(|time| (time, self.slot));
        let pushed = trace.categories.named(name.as_bytes(), topology).and_then(|category| {
            trace.categories.set_format(category, COLLECTIVE);
            self.opened += 1;
            trace.sink.push(topology, category, ends, self.opened, &self.infos[info_at..])
        });
        self.infos.truncate(info_at);
        Some(pushed)
    }

    fn metric(&mut self, trace: &mut Trace<'d>, mut f: Bytes<'_>) -> Result<(), Stop> {
        const SIGNED: std::ops::RangeInclusive<u8> = 5..=8;
        const DOUBLE: u8 = 10;
        let (own, count) = f.id().zip(f.byte()).ok_or(MALFORMED)?;
        if !self.series.contains_key(&own) {
            let series = self.new_series(trace, self.local.global(Table::Metric, own))?;
            self.series.insert(own, series);
        }
        for series in self.series.get_mut(&own).into_iter().flatten().take(count.into()) {
            let value = match f.byte().zip(f.number()).ok_or(MALFORMED)? {
                (DOUBLE, bits) => f64::from_bits(bits),
                (kind, bits) if SIGNED.contains(&kind) => bits as i64 as f64,
                (_, bits) => bits as f64,
            } * series.factor;
            series.close(trace, self.time)?;
            series.samples += 1;
            if series.looks_back {
                let start = series.last.map_or(self.time, |(time, _)| time);
                series.interval(trace, start, self.time, value)?;
            }
            series.last = Some((self.time, value));
        }
        Ok(())
    }

    fn new_series(&mut self, trace: &mut Trace<'d>, id: u32) -> Result<Vec<Series>, Stop> {
        const UNDEFINED: Stop = Stop::Bad("a metric is undefined");
        let (all, lines) = (trace.all, &mut trace.places.lines);
        let members = all.classes.get(all.instances.get(&id).unwrap_or(&id)).ok_or(UNDEFINED)?;
        let series = |&member: &u64| {
            let metric = all.metrics.get(&(member as u32)).ok_or(UNDEFINED)?;
            let (name, own) = (all.string(metric.name), &lines[self.slot as usize]);
            lines.push(Line { is_counter: true, name: joined(&own.name, name), ..own.clone() });
            Ok(Series {
                category: trace.categories.counter(name.as_bytes())?,
                slot: lines.len() as u32 - 1,
                factor: metric.factor,
                looks_back: metric.looks_back,
                last: None,
                samples: 0,
            })
        };
        members.iter().map(series).collect()
    }

    /// Ends what is still open at the location's last event. Returns the counters.
    pub fn finish(mut self, trace: &mut Trace<'d>) -> Result<Vec<Series>> {
        self.stack.iter().for_each(|_| trace.never_left.add(self.slot));
        (0..self.stack.len()).rev().try_for_each(|depth| self.close(trace, depth))?;
        Ok(self.series.into_values().flatten().collect())
    }
}

//! The rows of a picture: each lane of each timeline, and each counter.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::int_map::IntMap;
use crate::trace::line_map::{LANE, LineMap, SOURCE};
use crate::trace::metadata::Metadata;
use crate::trace::timelines::{Rank, Timelines};

/// One row of a picture.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub timeline: u32,
    pub lane: i32,
    /// With the lane and the counter, where it takes them to tell rows apart.
    pub name: String,
    pub rank: Rank,
    pub lines: Vec<i32>,
    /// The category of the counter whose graph this is.
    pub counter: Option<i32>,
    /// In a partial trace, the time after which nothing is known of the row.
    pub data_ends: Option<f64>,
}

/// A lane of a timeline, before it is known what is on it.
#[derive(Debug, Clone, Hash)]
pub struct Lane {
    pub timeline: u32,
    pub number: i32,
    pub lines: Vec<i32>,
}

/// Every lane, timeline by timeline.
pub fn lanes(timelines: &Timelines) -> Vec<Lane> {
    let mut lines = BTreeMap::<_, Vec<i32>>::new();
    for (line, place) in timelines.places() {
        lines.entry((place.timeline, place.lane)).or_default().push(line);
    }
    lines.into_iter().map(|((timeline, number), lines)| Lane { timeline, number, lines }).collect()
}

/// For each line, the position of its list among `lists`.
pub fn by_line<'a>(lists: impl Iterator<Item = &'a Vec<i32>>) -> IntMap<u32> {
    (0..).zip(lists).flat_map(|(at, lines)| lines.iter().map(move |&line| (line, at))).collect()
}

/// Names rows after the annotations, or else after their paths in the map.
pub struct Namer<'a> {
    pub metadata: &'a Metadata,
    pub timelines: &'a Timelines,
    pub map: &'a LineMap,
}

impl Namer<'_> {
    /// The row for the calls on `lane`, or for one of its counters.
    pub fn row(&self, lane: &Lane, has_siblings: bool, counter: Option<i32>) -> Row {
        let annotations = &self.metadata.annotations;
        let notes = || {
            let lines = self.timelines.lines(lane.timeline).iter();
            lines.filter_map(|line| annotations.lines.get(line))
        };
        let place = self.timelines.get(lane.lines[0]);
        let rank = place.expect("a lane's lines are in the map").rank;
        let given: BTreeSet<_> = notes().filter_map(|notes| notes.name.as_deref()).collect();
        let mut name = match given.first() {
            Some(&only) if given.len() == 1 => only.to_owned(),
            _ => self.path(lane.lines[0]),
        };
        if let Some(source) = self.timelines.source_label(rank.source) {
            name = format!("{source}:{name}");
        }
        if has_siblings {
            name += &format!(" lane {}", lane.number);
        }
        let category = counter.and_then(|index| self.metadata.category(index));
        if let Some(label) = category.map(|c| c.name.to_str()).filter(|l| !name.contains(&**l)) {
            name += &format!(" {label}");
        }
        let data_ends = notes().filter_map(|notes| notes.data_ends).reduce(f64::max);
        Row {
            timeline: lane.timeline,
            lane: lane.number,
            name,
            rank,
            lines: lane.lines.clone(),
            counter,
            data_ends: data_ends.filter(|_| annotations.partial),
        }
    }

    fn path(&self, line: i32) -> String {
        let values = self.map.columns.iter().zip(&self.map.paths[&line]);
        let own = values.filter(|(column, _)| **column != SOURCE && **column != LANE);
        own.map(|(_, value)| value.to_string()).collect::<Vec<_>>().join("/")
    }
}

//! Finding an offset and a drift for each rank's clock from the messages between ranks.

mod solve;

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::int_map::IntMap;
use crate::base::report::{Report, counted};
use crate::base::units::show_duration;
use crate::slog2::reader::Reader;
use crate::trace::category::Topology;
use crate::trace::order::Order;
use crate::trace::timelines::{Rank, Timelines};
use solve::{Correction, Link, Point, lower_hull, solve};

/// So many pairs of ranks are always followed, and so many for each rank: twice the 26 neighbours of
/// a cube and more, since half are let go at a time.
/// The result must not depend on the memory, so neither do these.
const MIN_LINKS: usize = 1 << 17;
const LINKS_PER_RANK: usize = 64;
/// The corrections of more ranks than this are summed up.
const MOST_LISTED: usize = 32;

/// The correction of each line. The default corrects nothing.
#[derive(Debug, Default)]
pub struct Clocks {
    by_line: IntMap<Correction>,
    start: f64,
    duration: f64,
    /// No time moves back by more than this, which is not positive.
    pub least: f64,
}

impl Clocks {
    #[inline]
    pub fn correct(&self, time: f64, line: i32) -> f64 {
        self.by_line
            .get(line)
            .map_or(time, |own| time + own.at((time - self.start) / self.duration))
    }

    /// Reads the arrows, and reports the corrections that they call for.
    pub fn fit(reader: &Reader, timelines: &Timelines, report: &mut Report) -> Result<Self> {
        let (start, end) = reader.span().into_inner();
        let duration = (end - start).max(f64::MIN_POSITIVE);
        let mut numbers: BTreeMap<Rank, u32> =
            timelines.places().map(|(_, place)| (place.rank, 0)).collect();
        numbers.values_mut().zip(0..).for_each(|(number, next)| *number = next);
        let number_of: IntMap<u32> =
            timelines.places().map(|(line, place)| (line, numbers[&place.rank])).collect();

        let mut links = Links {
            hulls: HashMap::default(),
            most: MIN_LINKS.max(LINKS_PER_RANK * numbers.len()),
            slack: f64::INFINITY,
        };
        let (mut backward, mut worst) = (0, 0.0f64);
        reader.drawables(Order::Start).for_each(|drawable| {
            for arrow in
                drawable.primitives().filter(|primitive| primitive.topology() == Topology::Arrow)
            {
                let (send, receive) = (arrow.first(), arrow.last());
                let ranks = number_of
                    .get(send.line)
                    .zip(number_of.get(receive.line))
                    .filter(|(from, to)| from != to);
                let Some(ranks) = ranks else { continue };
                let (sent, received) =
                    ((send.time - start) / duration, (receive.time - start) / duration);
                links.add(ranks, Point { sent, received, delay: receive.time - send.time });
                (backward, worst) = (
                    backward + u64::from(receive.time < send.time),
                    worst.max(send.time - receive.time),
                );
            }
            Ok(())
        })?;
        if backward == 0 {
            report.say(
                "clocks-agree",
                "no message between ranks arrives before it was sent, so no clock was changed",
            );
            return Ok(Self::default());
        }
        report.tally(
            "backward-messages",
            backward,
            "arrow",
            &format!("between ranks ran backwards, by {} at most", show_duration(worst)),
        );

        // A corrected message takes at least this long, so that rounding cannot turn it round again.
        let margin = 16.0 * f64::EPSILON * start.abs().max(end.abs()).max(worst);
        let corrections = solve(numbers.len(), &links.finish(margin), duration);
        let mut moved: Vec<_> = numbers
            .keys()
            .zip(&corrections)
            .filter(|(_, own)| **own != Correction::default())
            .collect();
        let rest = moved.len().saturating_sub(MOST_LISTED);
        if rest > 0 {
            moved.sort_by(|a, b| b.1.size().total_cmp(&a.1.size()));
        }
        for &(&rank, own) in moved.iter().take(MOST_LISTED) {
            let (name, offset, drift) = (
                timelines.rank_name(rank),
                show_duration(own.first),
                1e6 * (own.last - own.first) / duration,
            );
            report.say(
                "corrected-clock",
                format!("rank {name}: offset {offset}, drift {drift:.3} ppm"),
            );
        }
        if let Some((_, next)) = moved.get(MOST_LISTED) {
            report.say(
                "corrected-clocks",
                format!(
                    "{} more moved by {} at most",
                    counted(rest as u64, "rank"),
                    show_duration(next.size())
                ),
            );
        }
        let least =
            corrections.iter().map(|own| own.first.min(own.last)).fold(0.0, f64::min) - margin;
        let by_line = timelines
            .places()
            .map(|(line, place)| (line, corrections[numbers[&place.rank] as usize]))
            .collect();
        Ok(Self { by_line, start, duration, least })
    }
}

/// For each pair of ranks, the only messages that can bind a straight correction: the lower hull
/// of delay over time.
struct Links {
    hulls: HashMap<(u32, u32), Vec<Point>>,
    most: usize,
    /// Once there are more than `most` pairs, those whose messages all take longer than this are let go.
    slack: f64,
}

fn least_delay(points: &[Point]) -> f64 {
    points.iter().map(|point| point.delay).fold(f64::INFINITY, f64::min)
}

impl Links {
    fn add(&mut self, ranks: (u32, u32), point: Point) {
        if point.delay >= self.slack && !self.hulls.contains_key(&ranks) {
            return;
        }
        let points = self.hulls.entry(ranks).or_default();
        if points.len() == points.capacity() && points.len() >= 8 {
            lower_hull(points);
            points.reserve(points.len());
        }
        points.push(point);
        if self.hulls.len() > self.most {
            let mut delays: Vec<_> =
                self.hulls.values().map(|points| least_delay(points)).collect();
            self.slack = *delays.select_nth_unstable_by(self.most / 2, f64::total_cmp).1;
            self.hulls.retain(|_, points| least_delay(points) < self.slack);
        }
    }

    fn finish(self, margin: f64) -> Vec<Link> {
        let link = |((from, to), mut points): ((u32, u32), Vec<Point>)| {
            lower_hull(&mut points);
            points.iter_mut().for_each(|point| point.delay -= margin);
            Link { from: from as usize, to: to as usize, points, tolerance: margin / 2.0 }
        };
        let mut links: Vec<_> = self.hulls.into_iter().map(link).collect();
        links.sort_by_key(|link| (link.from, link.to));
        links
    }
}

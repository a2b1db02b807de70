//! Bringing the inputs' clocks together.

use foldhash::HashMap;

use super::tables::Label;
use super::{Align, MergeOptions};
use crate::slog2::reader::Reader;
use crate::slog2::unpack::unpack;
use crate::trace::batch::Order;
use crate::trace::error::{Error, Result};
use crate::trace::metadata::PerCategory;
use crate::trace::report::{Report, counted};
use crate::trace::units::show_duration;

/// A drift beyond this is no clock's: the ends are not of the same occasions.
const GREATEST_DRIFT: f64 = 0.5;

/// The correction of one input: `pivot` moves to `target`, and time around it stretches by `drift`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Clock {
    pivot: f64,
    target: f64,
    drift: f64,
}

impl Clock {
    /// It never turns two times around, since each step of it rounds monotonically.
    #[inline]
    pub fn correct(self, time: f64) -> f64 {
        if self == Self::default() {
            time
        } else {
            (time - self.pivot) * (1.0 + self.drift) + self.target
        }
    }
}

/// Each input's correction, and the origin of the merged time if any input has one.
pub fn clocks(
    readers: &[Reader],
    labels: &[Label],
    options: &MergeOptions,
    report: &mut Report,
) -> Result<(Vec<Clock>, Option<i64>)> {
    let origins = || readers.iter().map(|reader| reader.metadata().annotations.origin_ns);
    let origin = if options.align.is_some() {
        origins().next().flatten()
    } else {
        origins().flatten().min()
    };
    let shift = |own: Option<i64>| {
        own.zip(origin).map_or(0.0, |(own, all)| (i128::from(own) - i128::from(all)) as f64 / 1e9)
    };
    let mut clocks: Vec<_> =
        origins().map(|own| Clock { target: shift(own), ..Clock::default() }).collect();
    match &options.align {
        None => {}
        Some(Align::Start) => {
            let target = *readers[0].span().start();
            for ((clock, reader), label) in clocks.iter_mut().zip(readers).zip(labels).skip(1) {
                let pivot = *reader.span().start();
                let moved = target - clock.correct(pivot);
                *clock = Clock { pivot, target, drift: 0.0 };
                report.say("aligned", format!("{}: moved by {}", label.text, show_duration(moved)));
            }
        }
        Some(Align::Category(name)) => {
            let reference = occasions(&readers[0], name, options, report)?;
            for ((clock, reader), label) in clocks.iter_mut().zip(readers).zip(labels).skip(1) {
                let own = occasions(reader, name, options, report)?;
                let pairs: Vec<_> = own.iter().copied().zip(reference.iter().copied()).collect();
                if pairs.is_empty() {
                    continue;
                }
                if own.len() != reference.len() {
                    let (counts, used) = (
                        format!("{} here and {} in {}", own.len(), reference.len(), labels[0].text),
                        pairs.len(),
                    );
                    report.say(
                        "uneven-alignment",
                        format!(
                            "{}: the ends of {name} number {counts}; the first {used} were used",
                            label.text
                        ),
                    );
                }
                let unaligned = std::mem::replace(clock, fit(&pairs));
                if clock.drift.is_nan() || clock.drift.abs() > GREATEST_DRIFT {
                    let what = format!(
                        "--align: the ends of {name} imply a drift of {:.0}%, so they are not the same occasions as in {}",
                        100.0 * clock.drift,
                        labels[0].text
                    );
                    return Err(Error::input(
                        reader.name(),
                        what + ": use another state, --align start or --offset",
                    ));
                }
                let left = pairs
                    .iter()
                    .map(|&(own, wanted)| (clock.correct(own) - wanted).abs())
                    .fold(0.0, f64::max);
                let (offset, ends) = (
                    show_duration(clock.correct(own[0]) - unaligned.correct(own[0])),
                    counted(pairs.len() as u64, "end"),
                );
                let drift = format!("{:.3} ppm", clock.drift * 1e6);
                report.say("aligned", format!("{}: offset {offset}, drift {drift}, from {ends} of {name}; at most {} remains", label.text, show_duration(left)));
            }
        }
    }
    for &(number, offset) in &options.offsets {
        let no_input = || {
            Error::Usage(format!(
                "--offset: there is no input {number}; they count from 0 to {}",
                readers.len() - 1
            ))
        };
        clocks.get_mut(number).ok_or_else(no_input)?.target += offset;
    }
    Ok((clocks, origin))
}

/// When the first, the second, and so on, of a state ended: the mean over the timelines.
fn occasions(
    reader: &Reader,
    name: &str,
    options: &MergeOptions,
    report: &mut Report,
) -> Result<Vec<f64>> {
    let mut finder = reader.finder(options.allow_missing);
    let wanted = PerCategory::new(finder.categories("--align", &[name.to_owned()])?, |_| Some(()));
    let timelines = reader.timelines(None)?;
    let (mut seen, mut means) = (HashMap::<u32, usize>::default(), Vec::<(f64, f64)>::new());
    let all = reader.drawables(Order::Start);
    unpack(
        all,
        |_| Some(()),
        |primitive, _| {
            if wanted.get(primitive.category()).is_some() {
                let nth =
                    seen.entry(timelines.place(primitive.first().line)?.timeline).or_default();
                means.resize(means.len().max(*nth + 1), (0.0, 0.0));
                let (mean, count) = &mut means[*nth];
                *count += 1.0;
                *mean += (primitive.end() - *mean) / *count;
                *nth += 1;
            }
            Ok(())
        },
    )?;
    if means.is_empty() && !wanted.is_empty() {
        finder.missing(format!("--align: the trace has no drawable of {name}: use another state, --align start or --offset"))?;
    }
    *report = std::mem::take(report).and(finder.report);
    Ok(means.into_iter().map(|(mean, _)| mean).collect())
}

/// The least-squares line through (own time, wanted time).
fn fit(pairs: &[(f64, f64)]) -> Clock {
    let mean = |of: fn(&(f64, f64)) -> f64| {
        let first = of(&pairs[0]);
        first + pairs.iter().map(|pair| of(pair) - first).sum::<f64>() / pairs.len() as f64
    };
    let (pivot, target) = (mean(|pair| pair.0), mean(|pair| pair.1));
    let spread: f64 = pairs.iter().map(|(own, _)| (own - pivot).powi(2)).sum();
    let together: f64 = pairs.iter().map(|(own, wanted)| (own - pivot) * (wanted - target)).sum();
    Clock { pivot, target, drift: if spread > 0.0 { together / spread - 1.0 } else { 0.0 } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_end_gives_an_offset_and_more_a_drift() {
        assert_eq!(fit(&[(5.0, 7.0)]).correct(6.0), 8.0);
        assert_eq!(fit(&[(0.0, 1.0), (4.0, 6.0), (8.0, 11.0)]).correct(16.0), 21.0);
    }
}

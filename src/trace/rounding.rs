//! Counting the times that lose nanoseconds on their way into a trace.

use crate::base::report::Report;
use crate::base::units::show_duration;

/// Up to this many seconds, about 48 days, an f64 is within half a nanosecond of any time.
const EXACT_SECONDS: f64 = (1 << 22) as f64;
/// A smaller error is gone once the time is rounded to nanoseconds.
const HARMLESS: f64 = 0.5e-9;

/// What rounding takes from `a + b`.
pub fn sum_error(a: f64, b: f64) -> f64 {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    small - ((a + b) - large)
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Rounding {
    count: u64,
    worst: f64,
    farthest: f64,
}

impl Rounding {
    /// Takes a time as it will be stored. `error` gives its distance from the true one.
    #[inline(always)]
    pub fn note(&mut self, time: f64, error: impl FnOnce() -> f64) {
        if time.abs() > EXACT_SECONDS {
            self.add(time.abs(), error().abs());
        }
    }

    fn add(&mut self, time: f64, error: f64) {
        if error > HARMLESS {
            self.count += 1;
            self.worst = self.worst.max(error);
            self.farthest = self.farthest.max(time);
        }
    }

    pub fn report(self, report: &mut Report) {
        let what = format!(
            "rounded by up to {}, since SLOG2 has 16 digits for times that lie {:.0} days from the \
             trace's zero: remove a stray early event, or bring the clocks together",
            show_duration(self.worst),
            self.farthest / 86_400.0
        );
        report.tally("rounded-times", self.count, "time", &what);
    }
}

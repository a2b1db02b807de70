//! How views vary across the ranks, and which are worth a look.

use foldhash::HashMap;

use crate::trace::profile::{ALL, Fold, Profile, Row, SECONDS};

/// One view in a few numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spread {
    /// All ranks folded into one value.
    pub whole: f64,
    pub mean: f64,
    pub max: f64,
    /// The first rank that has `max`.
    pub worst: usize,
    /// The variation coefficient: the population's deviation over its mean.
    pub q: f64,
}

/// Joins the terms of all values in eight independent chains, which the processor runs side by side.
#[inline]
fn reduce(
    values: &[f64],
    start: f64,
    term: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((chunks, rest), mut chains) = (values.as_chunks::<8>(), [start; 8]);
    for chunk in chunks {
        chains.iter_mut().zip(chunk).for_each(|(chain, &value)| *chain = join(*chain, term(value)));
    }
    chains.into_iter().chain(rest.iter().map(|&value| term(value))).fold(start, join)
}

impl Spread {
    pub fn of(row: &Row, fold: Fold) -> Self {
        row.as_deref().map_or(Self::default(), |values| Self::of_values(values, fold))
    }

    pub fn of_values(values: &[f64], fold: Fold) -> Self {
        let sum = reduce(values, 0.0, |value| value, |a, b| a + b);
        let max =
            reduce(values, f64::NEG_INFINITY, |value| value, |a, b| if b > a { b } else { a });
        let worst = values.iter().position(|&value| value == max).unwrap_or(0);
        let count = values.len() as f64;
        // Equal values have no deviation, whatever rounding did to their sum.
        let mean = if values.iter().all(|&value| value == max) { max } else { sum / count };
        let squares = reduce(values, 0.0, |value| (value - mean).powi(2), |a, b| a + b);
        let q = if mean == 0.0 { 0.0 } else { (squares / count).sqrt() / mean.abs() };
        let whole = match fold {
            Fold::Sum => sum,
            _ => values.iter().fold(0.0, |whole, &value| fold.apply(whole, value)),
        };
        Self { whole, mean, max, worst, q }
    }

    /// What the worst rank would save if all had the mean.
    pub fn saving(&self) -> f64 {
        self.max - self.mean
    }
}

/// A view that is not zero throughout.
#[derive(Debug, Clone, Copy)]
pub struct View {
    pub metric: usize,
    pub path: usize,
    pub spread: Spread,
}

/// The non-zero views of `metrics`. Times come first, by what balancing could save. The others,
/// whose units do not compare, follow by that saving as a share of their metric.
pub fn views(profile: &Profile, metrics: &[usize], own: bool) -> Vec<View> {
    let mut all = Vec::new();
    // Metrics share rows with their parents.
    let mut known = HashMap::default();
    for &metric in metrics {
        let of = &profile.metrics[metric];
        let is_time = of.unit == SECONDS && of.fold == Fold::Sum;
        let scale = if is_time { 1.0 } else { Spread::of(&of.total[ALL], of.fold).mean.abs() };
        for (path, row) in of.rows(own).iter().enumerate().skip(1) {
            let Some(values) = row else { continue };
            let key = (values.as_ptr(), of.fold as u8);
            let spread = *known.entry(key).or_insert_with(|| Spread::of_values(values, of.fold));
            let weight = spread.saving() / scale.max(f64::MIN_POSITIVE);
            all.push(((!is_time, of.fold != Fold::Sum), weight, View { metric, path, spread }));
        }
    }
    // Of two that save the same, the one that is further down the call tree says more.
    all.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(b.2.path.cmp(&a.2.path)));
    all.into_iter().map(|(.., view)| view).collect()
}

/// Whether a view has the same values as that of a path below it, or of the metric above it if
/// that is `among` those shown.
pub fn repeats(profile: &Profile, view: &View, among: &[usize], own: bool) -> bool {
    let metric = &profile.metrics[view.metric];
    let row = &metric.rows(own)[view.path];
    let above = metric.parent.filter(|parent| among.contains(parent));
    above.is_some_and(|parent| profile.metrics[parent].rows(own)[view.path] == *row)
        || !own
            && profile.paths.children(view.path).iter().any(|&child| metric.total[child] == *row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn q_is_the_population_deviation_over_the_mean() {
        let spread = Spread::of_values(&[2.0, 4.0, 4.0, 9.0, 4.0, 5.0, 5.0, 7.0], Fold::Sum);
        assert_eq!(spread, Spread { whole: 40.0, mean: 5.0, max: 9.0, worst: 3, q: 0.4 });
        assert_eq!(Spread::of_values(&[0.1; 3], Fold::Sum).q, 0.0);
        assert_eq!(Spread::of_values(&[-1.0, 1.0], Fold::Sum).q, 0.0);
        assert_eq!(Spread::of_values(&[3.0, 0.0, 2.0], Fold::Min).whole, 2.0);
    }
}

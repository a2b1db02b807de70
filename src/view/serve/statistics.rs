//! Exact figures for a range of time and some rows. Each answer is a list of `Line` in
//! web/statistics.js, with one entry for the categories that share a name.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use foldhash::HashMap;
use futures_util::StreamExt;
use serde::Serialize;

use super::reply::{self, Refusal, in_order};
use super::traces::{Area, Mapped, Reading, Traces};
use crate::ops::project::index::namesakes;
use crate::trace::drawable::Drawable;
use crate::trace::error::Result;

const BAND_ROWS: usize = 32;

/// Takes a category to the one that stands for its name.
fn naming(mapped: &Mapped) -> impl Fn(i32) -> i32 + use<> {
    let firsts = namesakes(mapped.reader.metadata());
    move |category| firsts.get(category).unwrap_or(category)
}

#[derive(Default, Serialize)]
struct Times {
    category: i32,
    /// As the innermost state.
    own: f64,
    /// Anywhere in the call path; recursion counts once.
    total: f64,
    /// The greatest total of one row, and that row.
    most: f64,
    row: u32,
}

fn add_times(sums: &mut BTreeMap<i32, Times>, more: Times) {
    let sum = sums.entry(more.category).or_default();
    (sum.category, sum.own, sum.total) =
        (more.category, sum.own + more.own, sum.total + more.total);
    if more.most > sum.most {
        (sum.most, sum.row) = (more.most, more.row);
    }
}

fn band_times(
    area: &Area,
    rows: &[u32],
    name: impl Fn(i32) -> i32,
) -> Result<BTreeMap<i32, Times>> {
    let (index, mut sums, mut names) = (&area.mapped.index, BTreeMap::new(), Vec::new());
    let paths = index.paths();
    for (&row, parts) in rows.iter().zip(index.seconds(rows, area.from, area.to)?) {
        let mut on_row = HashMap::<i32, (f64, f64)>::default();
        for (path, seconds) in parts {
            names.clear();
            names.extend(paths.ancestry(path).map(|id| name(paths.nodes()[id as usize].category)));
            let Some(&innermost) = names.first() else { continue };
            on_row.entry(innermost).or_default().0 += seconds;
            names.sort_unstable();
            names.dedup();
            names.iter().for_each(|&name| on_row.entry(name).or_default().1 += seconds);
        }
        for (category, (own, total)) in on_row {
            add_times(&mut sums, Times { category, own, total, most: total, row });
        }
    }
    Ok(sums)
}

/// From the index.
pub async fn times(State(traces): State<Arc<Traces>>, area: Area) -> Result<Response, Refusal> {
    area.grid(1)?;
    let shared = Arc::new((naming(&area.mapped), area));
    let bands: Vec<_> = shared.1.rows.chunks(BAND_ROWS).map(<[u32]>::to_vec).collect();
    let jobs = bands.into_iter().map(move |rows| {
        let shared = shared.clone();
        move || band_times(&shared.1, &rows, &shared.0)
    });
    let (mut bands, mut sums) = (pin!(in_order(jobs, traces.ahead)), BTreeMap::new());
    while let Some(band) = bands.next().await {
        band?.into_values().for_each(|times| add_times(&mut sums, times));
    }
    Ok(reply::json(&sums.into_values().collect::<Vec<_>>()))
}

#[derive(Serialize)]
struct Counts {
    category: i32,
    count: u64,
    longest: f64,
}

/// From the drawables that overlap the range, ends included. A composite counts as its members.
pub async fn counts(State(traces): State<Arc<Traces>>, area: Area) -> Result<Response, Refusal> {
    area.grid(1)?;
    let (from, to, touches, name) = (area.from, area.to, area.touches(), naming(&area.mapped));
    let add = move |sums: &mut HashMap<i32, Counts>, mapped: &Mapped, drawable: Drawable<'_>| {
        for one in drawable.primitives() {
            if one.end() >= from && one.start() <= to && touches(mapped.ends(one)) {
                let category = name(one.category());
                let sum =
                    sums.entry(category).or_insert(Counts { category, count: 0, longest: 0.0 });
                sum.count += 1;
                sum.longest = sum.longest.max(one.end() - one.start());
            }
        }
        ControlFlow::Continue(())
    };
    let sums = traces.read(Reading::Long, area.mapped, from..=to, HashMap::default(), add).await?;
    let mut lines: Vec<_> = sums.into_values().collect();
    lines.sort_by_key(|line| line.category);
    Ok(reply::json(&lines))
}

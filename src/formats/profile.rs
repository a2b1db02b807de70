//! Files that hold a profile: Cube's, and our own JSON (docs/profile.md).

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::cube;
use crate::trace::error::{Error, Result};
use crate::trace::profile::{Fold, Member, Metric, PathTree, Profile, Row, check_size, row, value};
use crate::trace::report::Report;
use crate::trace::resources::Resources;
use crate::trace::source::Source;
use crate::trace::text_file;

const FORMAT: &str = "slog2-tools profile";
const VERSION: u32 = 1;

/// Whether a file that starts so holds a profile.
pub fn is_profile(start: &[u8]) -> bool {
    cube::is_cube(start) || {
        let text = text_file::decode(start);
        text.trim_start().starts_with('{') && text.contains(&format!("\"{FORMAT}\""))
    }
}

/// A Cube profile, or one that `trace-profile` saved.
pub fn read(source: &Source, resources: &Resources) -> Result<(Profile, Report)> {
    if cube::is_cube(&source.bytes(0, 512)?) {
        return cube::read(source, resources);
    }
    let (name, text) = (source.name(), text_file::decode(&source.bytes(0, usize::MAX)?));
    let refuse = |what: String| {
        Error::input(
            name,
            format!(
                "not a valid saved profile: {what}: save it again with trace-profile -o FILE.json"
            ),
        )
    };
    let Versioned { version } =
        serde_json::from_str(&text).map_err(|error| refuse(error.to_string()))?;
    if version > VERSION {
        return Err(Error::input(
            name,
            format!(
                "the profile has version {version}, and this release reads {VERSION}: upgrade slog2-tools"
            ),
        ));
    }
    let saved: Saved = serde_json::from_str(&text).map_err(|error| refuse(error.to_string()))?;
    check_size(name, saved.metrics.len().saturating_mul(4 * saved.paths.len()), resources)?;
    Ok((saved.into_profile(name).map_err(refuse)?, Report::default()))
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: String,
    version: u32,
    name: String,
    seconds: f64,
    ranks: Vec<Member>,
    metrics: Vec<SavedMetric>,
    paths: Vec<SavedPath>,
    #[serde(skip_serializing)]
    views: Vec<SavedView>,
}

#[derive(Serialize, Deserialize)]
struct SavedMetric {
    name: String,
    parent: Option<String>,
    unit: String,
    fold: Fold,
}

#[derive(Serialize, Deserialize)]
struct SavedPath {
    name: String,
    parent: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct SavedView {
    metric: String,
    /// For people and scripts. A name may have a `/` in it, so `node` is what counts.
    #[serde(default)]
    path: String,
    node: usize,
    #[serde(default)]
    q: f64,
    total: Vec<f64>,
    #[serde(rename = "self")]
    own: Vec<f64>,
}

impl Saved {
    fn into_profile(self, name: &str) -> Result<Profile, String> {
        let mut paths = PathTree::default();
        for (at, path) in self.paths.iter().enumerate().skip(1) {
            let parent = path.parent.filter(|&parent| parent < at);
            if parent.is_none_or(|parent| paths.child(parent, &path.name) != at) {
                return Err(format!("path {at} is there twice, or does not come after its parent"));
            }
        }
        let (name, seconds, nothing) = (name.to_owned(), self.seconds, vec![None; paths.len()]);
        let mut profile = Profile { name, seconds, ranks: self.ranks, paths, metrics: Vec::new() };
        for SavedMetric { name, parent, unit, fold } in self.metrics {
            let parent = parent.and_then(|parent| profile.metric(&parent));
            profile.add_metric(Metric {
                name,
                parent,
                unit,
                fold,
                total: nothing.clone(),
                own: nothing.clone(),
            });
        }
        for (at, view) in self.views.into_iter().enumerate() {
            let fits = view.node < nothing.len()
                && [view.total.len(), view.own.len()] == [profile.ranks.len(); 2];
            let metric = profile.metric(&view.metric).filter(|_| fits);
            let metric =
                metric.ok_or(format!("view {at} does not fit the metrics, paths and ranks"))?;
            profile.metrics[metric].total[view.node] = row(view.total);
            profile.metrics[metric].own[view.node] = row(view.own);
        }
        if profile.metrics.is_empty() { Err("it has no metrics".to_owned()) } else { Ok(profile) }
    }
}

/// Writes the `chosen` metrics as JSON, one view to a line, each with what `q` makes of its totals.
pub fn write(
    profile: &Profile,
    chosen: &[usize],
    q: impl Fn(&Row) -> f64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (paths, metrics) = (&profile.paths, || chosen.iter().map(|&at| &profile.metrics[at]));
    let describe = |metric: &Metric| SavedMetric {
        name: metric.name.clone(),
        parent: metric
            .parent
            .filter(|at| chosen.contains(at))
            .map(|at| profile.metrics[at].name.clone()),
        unit: metric.unit.clone(),
        fold: metric.fold,
    };
    let path = |at| SavedPath {
        name: paths.name(at).to_owned(),
        parent: (at > 0).then(|| paths.parent(at)),
    };
    let head = serde_json::to_string(&Saved {
        format: FORMAT.to_owned(),
        version: VERSION,
        name: profile.name.clone(),
        seconds: profile.seconds,
        ranks: profile.ranks.clone(),
        metrics: metrics().map(describe).collect(),
        paths: (0..paths.len()).map(path).collect(),
        views: Vec::new(),
    })?;
    write!(out, "{},\"views\":[", &head[..head.len() - 1])?;
    let mut comma = "";
    for metric in metrics() {
        for node in
            (0..paths.len()).filter(|&at| metric.total[at].is_some() || metric.own[at].is_some())
        {
            let values = |rows: &[Row]| {
                (0..profile.ranks.len()).map(|rank| value(&rows[node], rank)).collect()
            };
            let (total, own, q) =
                (values(&metric.total), values(&metric.own), q(&metric.total[node]));
            let view = SavedView {
                metric: metric.name.clone(),
                path: paths.full_name(node),
                node,
                q,
                total,
                own,
            };
            write!(out, "{comma}\n{}", serde_json::to_string(&view)?)?;
            comma = ",";
        }
    }
    writeln!(out, "]}}")
}

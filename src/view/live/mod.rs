//! The viewer's panel for `trace-meter`: a run as it happens, or a recording played back.

mod playback;

use std::ops::Range;
use std::sync::Arc;
use std::thread;

use axum::Router;
use axum::body::Bytes;
use axum::extract::Query;
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};

use super::Indexer;
use super::serve::reply::{blocking, json};
use super::serve::{Editions, Panel, Server, Site};
use crate::base::error::{Error, Result};
use crate::base::resources::Resources;
use crate::meter::track::Track;
use crate::meter::{Metric, Remote, probe};
use crate::slog2::reader::Reader;
use playback::Playback;

const FILES: &[(&str, &str)] = &[
    ("meter/panel.js", include_str!("../../../web/meter/panel.js")),
    ("meter/controls.js", include_str!("../../../web/meter/controls.js")),
    ("meter/graph.js", include_str!("../../../web/meter/graph.js")),
    ("meter/panel.css", include_str!("../../../web/meter/panel.css")),
];

/// The small graphs on one page.
const PAGE: usize = 64;

/// What the page wants to draw. Processes go by their positions in rank order.
#[derive(Deserialize)]
#[serde(default)]
struct Ask {
    /// Any other name gets the first.
    metric: String,
    /// The end of the window, in a playback.
    at: Option<f64>,
    /// The window's length in seconds.
    span: f64,
    page: u32,
    /// The process that is enlarged.
    focus: u32,
}

impl Default for Ask {
    fn default() -> Self {
        Self { metric: String::new(), at: None, span: 30.0, page: 0, focus: 0 }
    }
}

impl Ask {
    fn page(&self) -> Range<usize> {
        self.page as usize * PAGE..(self.page as usize + 1) * PAGE
    }

    fn focus(&self) -> Range<usize> {
        self.focus as usize..self.focus as usize + 1
    }

    fn metric(&self, metrics: &[(String, String)]) -> String {
        let chosen = metrics.iter().find(|(name, _)| *name == self.metric).or(metrics.first());
        chosen.map(|(name, _)| name.clone()).unwrap_or_default()
    }
}

#[derive(Default, Serialize)]
struct Frame {
    /// The first and the last time of a recording. A live run has none.
    extent: Option<[f64; 2]>,
    /// The end of the window.
    at: f64,
    metric: String,
    /// The name and the unit of each.
    metrics: Vec<(String, String)>,
    /// The metrics that could be sampled too.
    others: Vec<String>,
    count: usize,
    page_size: usize,
    paused: usize,
    tracks: Vec<Track>,
    focus: Option<Track>,
    news: String,
}

fn panel(routes: Router, frame: impl Fn(&Ask) -> Result<Frame> + Send + Sync + 'static) -> Panel {
    let frame = Arc::new(frame);
    let answer = move |Query(ask): Query<Ask>| {
        blocking(move || {
            if !(ask.span > 0.0 && ask.span.is_finite() && ask.at.is_none_or(f64::is_finite)) {
                return Err(Error::Usage("span and at must be finite, and span above 0".into()));
            }
            Ok(json(&Frame { page_size: PAGE, ..frame(&ask)? }))
        })
    };
    Panel {
        module: FILES[0].0,
        files: FILES,
        routes: routes.route("/api/meter/frame", get(answer)),
    }
}

/// The panel that plays back the first of the traces that a meter recorded, if any.
pub fn playback(traces: &[Reader]) -> Option<Panel> {
    let playback = traces.iter().find_map(Playback::new)?;
    Some(panel(Router::new(), move |ask| playback.frame(ask)))
}

/// Serves a running meter from a thread of its own, for as long as the process lives.
pub fn serve(mut server: Server, remote: Remote, resources: &Resources) {
    let steered = remote.clone();
    let control = move |body: Bytes| {
        blocking(move || {
            let order = serde_json::from_slice(&body);
            steered.order(order.map_err(|why| Error::Usage(format!("that is no order: {why}")))?)
        })
    };
    let possible: Vec<_> = Metric::all().filter(|m| probe(m).is_ok()).map(|m| m.name).collect();
    let frame = move |ask: &Ask| {
        let board = remote.board();
        let (metrics, at) = (board.metrics(), board.clock.now());
        let metric = ask.metric(&metrics);
        let is_other = |name: &&String| metrics.iter().all(|(own, _)| own != *name);
        Ok(Frame {
            at,
            others: possible.iter().filter(is_other).cloned().collect(),
            count: board.courses().len(),
            paused: board.courses().filter(|course| course.status.paused).count(),
            tracks: board.tracks(&metric, at, ask.span, ask.page()),
            focus: board.tracks(&metric, at, ask.span, ask.focus()).pop(),
            news: board.news.clone(),
            metric,
            metrics,
            ..Frame::default()
        })
    };
    let panels = vec![panel(Router::new().route("/api/meter/control", post(control)), frame)];
    let resources = resources.clone();
    server.ends_on_signal = false;
    thread::spawn(move || {
        let site = Site { panels, ..Site::default() };
        let never_reopened = || Ok(Site::default());
        server.serve(Editions::new(site, never_reopened, Indexer::default(), &resources), || Ok(()))
    });
}

//! Indexing and drawing a 5 GB trace of 8,192 timelines, and a tenth of it, beside Jumpshot.

mod common;

use std::fs::File;
use std::time::Instant;

use common::{Bench, Cost, row, scaled, solver, table, wanted};
use slog2_tools::{Order, Resources};

const SIZE: &str = "--width 2560 --height 1567";
const VIEWS: [(&str, &str); 3] = [
    ("home", ""),
    ("zoom to a tenth of the time", "--time 45%:55%"),
    ("zoom to a hundredth and 512 ranks", "--time 50%:51% --ranks 1800-2311"),
];

/// What one trace costs.
struct Costs {
    trace_megabytes: f64,
    index_megabytes: f64,
    copy: f64,
    read: f64,
    painted: Cost,
    build: Cost,
    views: [Cost; VIEWS.len()],
    cold_home: Cost,
    cold_start: Cost,
    jumpshot: Result<Cost, String>,
}

fn main() {
    if !wanted("view") {
        return;
    }
    let both = [solver::STEPS / 10, solver::STEPS].map(|steps| measure(scaled(steps)));
    let sizes = both.each_ref().map(|costs| format!("{:.0} MB trace", costs.trace_megabytes));
    table("Pictures of 8,192 timelines: PNG, 2560×1567", &["", &sizes[0], &sizes[1], "ratio"]);
    let line = |name: &str, cell: &dyn Fn(&Costs) -> (f64, String)| {
        let [small, large] = both.each_ref().map(cell);
        row(&[&name, &small.1, &large.1, &format!("{:.1}×", large.0 / small.0)]);
    };
    let time = |seconds: f64| (seconds, format!("{seconds:.2} s"));
    line("cp", &|costs| time(costs.copy));
    line("plain read of all drawables", &|costs| time(costs.read));
    line("first picture: no index", &|c| (c.painted.seconds, c.painted.to_string()));
    line("building the index", &|costs| {
        let reads = costs.build.seconds / costs.read;
        (costs.build.seconds, format!("{} ({reads:.1} reads)", costs.build))
    });
    line("size of the index", &|c| (c.index_megabytes, format!("{:.0} MB", c.index_megabytes)));
    for (at, (name, _)) in VIEWS.into_iter().enumerate() {
        line(name, &|costs| time(costs.views[at].seconds));
    }
    line("home, files not in memory", &|costs| time(costs.cold_home.seconds));
    line("first picture: no index, trace not in memory", &|costs| time(costs.cold_start.seconds));
    let [small, large] =
        both.map(|costs| costs.jumpshot.map_or_else(|why| why, |cost| cost.to_string()));
    row(&[&"Jumpshot's first picture", &small, &large, &"-"]);
}

fn measure(steps: u64) -> Costs {
    let (bench, trace, index) = (&Bench::new(), "solver.slog2", "solver.slog2.index");
    solver::write(&bench.path(trace), steps);
    let draw = |flags: &str| format!("trace-project {trace} {SIZE} {flags} -o view.png");
    let forget = |files: &[&str]| files.iter().for_each(|file| evict(bench, file));
    forget(&[trace]);
    let cold_start = bench.once(&draw(""));
    let read = plain_read(bench, trace).min(plain_read(bench, trace));
    let copy = bench.copy(trace).0;
    let painted = bench.best(2, &draw(""), "view.png");
    let tiny = format!("trace-project {trace} --width 1 --height 1 --depth 1 --format csv");
    let build = bench.best(2, &tiny, index);
    let views = VIEWS.map(|(_, flags)| bench.best(5, &draw(flags), "view.png"));
    let jumpshot = jumpshot(bench, trace);
    forget(&[trace, index]);
    let cold_home = bench.once(&draw(""));
    let [trace_megabytes, index_megabytes] = [trace, index].map(|name| bench.megabytes(name));
    Costs {
        trace_megabytes,
        index_megabytes,
        copy,
        read,
        painted,
        build,
        views,
        cold_home,
        cold_start,
        jumpshot,
    }
}

/// The seconds that the library takes to hand over every drawable.
fn plain_read(bench: &Bench, name: &str) -> f64 {
    let began = Instant::now();
    let reader = slog2_tools::open(bench.path(name), &Resources::default()).unwrap();
    let look = |drawable: slog2_tools::Drawable<'_>| {
        std::hint::black_box(drawable);
        Ok(())
    };
    reader.drawables(Order::Start).for_each(look).unwrap();
    began.elapsed().as_secs_f64()
}

/// Takes a file out of the page cache.
fn evict(bench: &Bench, name: &str) {
    let file = File::open(bench.path(name)).unwrap();
    file.sync_all().unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

/// What Jumpshot takes until its timeline window shows data, or why that is not known.
fn jumpshot(bench: &Bench, name: &str) -> Result<Cost, String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/jumpshot-first-picture");
    let output = std::process::Command::new(script).arg(bench.path(name)).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let numbers = text.split_once(' ').and_then(|(s, k)| s.parse().ok().zip(k.parse::<f64>().ok()));
    numbers.map(|(seconds, kib)| Cost { seconds, megabytes: kib * 1024.0 / 1e6 }).ok_or(text)
}

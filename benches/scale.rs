//! Memory on awkward traces, time on large ones, and a merge of many.

mod common;

use std::path::Path;

use common::clog2::{Log, halo};
use common::{Bench, Cost, row, scaled, table, wanted};

const MEMORY: &str = "128M";

/// Each tool after the converter, its input and its output. `GROUPING` stands for how to group.
const TOOLS: [(&str, &str, &str); 8] = [
    ("print", "slog2-print in.slog2 --format csv --order end", ""),
    ("merge", "slog2-merge in.slog2", "out"),
    ("composite", "slog2-composite in.slog2 GROUPING", "grouped"),
    ("lineidmap", "slog2-lineidmap grouped --states", "out"),
    ("arrows", "slog2-arrows grouped", "out"),
    ("filter", "slog2-filter in.slog2 --time 10%:90% --clip", "out"),
    ("edit", "slog2-edit in.slog2 --fix-clocks", "out"),
    ("project", "trace-project in.slog2 --format png", "out"),
];
const BY_ITERATION: &str = "--major iteration --minor 'compute,exchange,MPI_*'";

fn main() {
    let bench = Bench::new();
    if wanted("memory") {
        memory(&bench);
    }
    if wanted("wide") {
        wide(&bench);
    }
    if wanted("growth") {
        growth(&bench);
    }
    if wanted("many-inputs") {
        many_inputs(&bench);
    }
}

/// Converts `log` and runs every tool on it. Prints a row of their seconds, or else of their memory.
fn run_all(bench: &Bench, title: &str, memory: &str, grouping: &str, is_timed: bool) {
    let show = |cost: Cost| match is_timed {
        true => format!("{:.2}", cost.seconds),
        false => format!("{:.0}", cost.megabytes),
    };
    let mut cells = Vec::from_iter(is_timed.then(|| format!("{:.2}", bench.copy("log").0)));
    cells.push(show(bench.once(&format!("clog2-to-slog2 log --memory {memory} -o in.slog2"))));
    for (_, command, output) in TOOLS {
        let to = if output.is_empty() { String::new() } else { format!("-o {output}") };
        cells.push(show(bench.best(
            1,
            &format!("{} --memory {memory} {to}", command.replace("GROUPING", grouping)),
            output,
        )));
    }
    row(&[&title, &format!("{:.0} MB", bench.megabytes("log")), &cells.join(" | ")]);
}

fn heads(first: &[&'static str]) -> Vec<&'static str> {
    [first, &["convert"], &TOOLS.map(|tool| tool.0)].concat()
}

fn memory(bench: &Bench) {
    table(
        &format!("Peak memory in MB with `--memory {MEMORY}`, which allows 201"),
        &heads(&["trace", "log"]),
    );
    type Make = fn(&Path);
    let cases: [(&str, Make, &str); 5] = [
        ("a state over the whole run", spanning, "--major main --minor Job"),
        ("a million messages in flight", in_flight, "--by-info msg_tag"),
        ("3 million keys", spanning, "--by-info jid"),
        ("65,536 ranks", |path| halo(path, 65_536, scaled(8_000_000)), BY_ITERATION),
        ("all-to-all among 4,096", all_to_all, "--by-info msg_tag"),
    ];
    for (title, make, grouping) in cases {
        make(&bench.path("log"));
        run_all(bench, title, MEMORY, grouping, false);
    }
}

fn wide(bench: &Bench) {
    table(
        "Peak memory in MB with the default `--memory`, which allows 604",
        &heads(&["trace", "log"]),
    );
    halo(&bench.path("log"), 65_536, scaled(8_000_000));
    run_all(bench, "65,536 ranks", "512M", BY_ITERATION, false);
}

fn growth(bench: &Bench) {
    table(
        "Seconds on a halo exchange of 64 ranks, at two sizes",
        &heads(&["drawables", "log", "cp"]),
    );
    for millions in [4, 42] {
        halo(&bench.path("log"), 64, scaled(millions * 1_000_000));
        run_all(bench, &format!("{millions} million"), "512M", BY_ITERATION, true);
    }
    bench.once("rm log grouped");
    table("A file past 4 GB", &["command", "file", "cp", "ours"]);
    let cost = bench.best(1, "slog2-merge in.slog2 in.slog2 in.slog2 -o out", "out");
    let size = bench.input("out");
    row(&[&"`slog2-merge` of three", &size, &cost]);
    for flags in ["--check", "--time 99.9%: --format csv"] {
        row(&[
            &format!("`slog2-print {flags}`"),
            &size,
            &bench.once(&format!("slog2-print out {flags}")),
        ]);
    }
}

fn many_inputs(bench: &Bench) {
    table("Merge under `ulimit -n 1024`", &["inputs", "size", "cp", "ours"]);
    halo(&bench.path("log"), 4, 2000);
    bench.once("clog2-to-slog2 log -o one; for n in $(seq 2000); do cp one $n.slog2; echo $n.slog2; done > list");
    let cost = bench.best(
        1,
        &format!("ulimit -n 1024; slog2-merge @list --memory {MEMORY} -o out"),
        "out",
    );
    row(&[&"2,000", &bench.input("$(cat list)"), &cost]);
}

/// On each of 16 ranks, a `main` around a long series of jobs that each have their own id.
fn spanning(path: &Path) {
    let (mut log, jobs) = (Log::create(path, 16, 2), scaled(3_000_000) as i32);
    (0..16).for_each(|rank| log.event(0.0, rank, 600));
    for job in 0..jobs {
        log.event_with(f64::from(job) + 0.25, job % 16, 602, &job.to_be_bytes());
        log.event_with(f64::from(job) + 0.75, job % 16, 603, &job.to_be_bytes());
    }
    (0..16).for_each(|rank| log.event(jobs.into(), rank, 601));
    log.define_state((600, 601), "main", "");
    log.define_state((602, 603), "Job", "jid=%d");
    log.finish();
}

/// Every message has its own tag, and all are sent before the first is received.
fn in_flight(path: &Path) {
    let (mut log, count) = (Log::create(path, 16, 0), scaled(1_000_000) as i32);
    (0..count).for_each(|n| log.send(n.into(), n % 16, (n + 1) % 16, n, 8));
    (0..count).for_each(|n| log.receive(f64::from(count + n), (n + 1) % 16, n % 16, n, 8));
    log.finish();
}

/// In round `k`, each rank sends to the one `k` further on.
fn all_to_all(path: &Path) {
    let mut log = Log::create(path, 4096, 0);
    for round in 1..scaled(4096).min(4096) as i32 {
        let time = |rank: i32| f64::from(round) + f64::from(rank) * 1e-4;
        (0..4096).for_each(|rank| log.send(time(rank), rank, (rank + round) % 4096, 0, 8));
        (0..4096).for_each(|rank| log.receive(time(rank) + 0.5, (rank + round) % 4096, rank, 0, 8));
    }
    log.finish();
}

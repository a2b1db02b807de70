//! Converting, printing and the operations, on a halo exchange of 4 million drawables.

mod common;

use common::{Bench, beside, clog2, mpe, row, scaled, table, wanted};

const CONVERT: &str = "clog2-to-slog2 halo.clog2 -o halo.slog2";

fn main() {
    let (bench, drawables) = (Bench::new(), scaled(4_000_000));
    if mpe("").is_none() {
        println!("MPE_LIB is not set, so MPE's columns are empty.");
    }
    if wanted("convert") {
        convert(&bench, drawables);
    }
    if wanted("print") {
        print(&bench, drawables);
    }
    if wanted("filter") {
        filter(&bench, drawables);
    }
    if wanted("operations") {
        operations(&bench, drawables);
    }
}

fn convert(bench: &Bench, drawables: u64) {
    table("Convert", &["ranks", "log", "cp", "ours", "file", "MPE", "MPE's file", "speed-up"]);
    for ranks in [16, 1024, 8192] {
        clog2::halo(&bench.path("halo.clog2"), ranks, drawables);
        let log = bench.input("halo.clog2");
        let ours = bench.best(5, CONVERT, "halo.slog2");
        let peer = mpe("clog2TOslog2")
            .map(|jar| bench.best(2, &format!("{jar} -o mpe.slog2 halo.clog2"), "mpe.slog2"));
        let size = |name| format!("{:.0} MB", bench.megabytes(name));
        let peers_file = peer.map_or("-".to_owned(), |_| size("mpe.slog2"));
        let (peer, ratio) = beside(peer, ours);
        row(&[&ranks, &log, &ours, &size("halo.slog2"), &peer, &peers_file, &ratio]);
    }
}

fn print(bench: &Bench, drawables: u64) {
    table(
        "Print every drawable, 16 ranks",
        &["format", "trace", "cp", "ours", "a second", "MPE", "speed-up"],
    );
    clog2::halo(&bench.path("halo.clog2"), 16, drawables);
    bench.once(CONVERT);
    let peer = mpe("slog2printserial").map(|jar| bench.once(&format!("{jar} halo.slog2")));
    let trace = bench.input("halo.slog2");
    for format in ["csv", "jsonl", "text"] {
        let ours = bench.best(3, &format!("slog2-print halo.slog2 --format {format}"), "none");
        let ((peer, ratio), rate) =
            (beside(peer, ours), format!("{:.1} million", drawables as f64 / ours.seconds / 1e6));
        row(&[&format, &trace, &ours, &rate, &peer, &ratio]);
    }
}

fn filter(bench: &Bench, drawables: u64) {
    table("Filter, 16 ranks", &["work", "trace", "cp", "ours", "MPE", "speed-up"]);
    clog2::halo(&bench.path("halo.clog2"), 16, drawables);
    bench.once(CONVERT);
    let trace = bench.input("halo.slog2");
    let ours = bench.best(5, "slog2-filter halo.slog2 --exclude compute -o out.slog2", "out.slog2");
    let peer = mpe("slog2filter")
        .map(|jar| bench.best(2, &format!("{jar} -r 302 -o out.slog2 halo.slog2"), "out.slog2"));
    let (peer, ratio) = beside(peer, ours);
    row(&[&"remove a category", &trace, &ours, &peer, &ratio]);
    let ours = bench.best(5, "slog2-filter halo.slog2 --time 50%:51% -o out.slog2", "out.slog2");
    row(&[&"keep 1% of the time", &trace, &ours, &"-", &"-"]);
}

fn operations(bench: &Bench, drawables: u64) {
    table("Operations", &["ranks", "command", "input", "cp", "ours", "against converting"]);
    for ranks in [16, 1024, 8192] {
        for (name, ranks, drawables) in
            [("half", ranks / 2, drawables / 2), ("halo", ranks, drawables)]
        {
            clog2::halo(&bench.path("halo.clog2"), ranks, drawables);
            bench.once(&format!("clog2-to-slog2 halo.clog2 -o {name}.slog2"));
        }
        bench.once("cp half.slog2 twin.slog2");
        let converting = bench.best(5, CONVERT, "halo.slog2").seconds;
        for (command, inputs, output) in [
            ("slog2-merge", "half.slog2 twin.slog2", "out"),
            (
                "slog2-composite",
                "halo.slog2 --major iteration --minor 'compute,exchange,MPI_*'",
                "grouped",
            ),
            ("slog2-lineidmap", "grouped", "out"),
            ("slog2-lineidmap --states", "halo.slog2", "out"),
            ("slog2-arrows", "grouped", "out"),
        ] {
            let file = inputs.split(" --").next().unwrap();
            let ours = bench.best(3, &format!("{command} {inputs} -o {output}"), output);
            row(&[
                &ranks,
                &format!("`{command}`"),
                &bench.input(file),
                &ours,
                &format!("{:.1}×", ours.seconds / converting),
            ]);
        }
    }
}

//! The main jobs against `cp`, and what more cores would give.

mod common;

use common::cores::{cores_row, cores_table};
use common::{Bench, clog2, scaled, solver, wanted};

const CONVERT: &str = "clog2-to-slog2 log -o out";

fn main() {
    if !wanted("cores") {
        return;
    }
    let bench = &Bench::new();
    cores_table("The main jobs against `cp`");
    let mut widest = 0.0;
    for ranks in [16, 1024, 8192] {
        clog2::halo(&bench.path("log"), ranks, scaled(4_000_000));
        widest = cores_row(bench, &format!("convert, {ranks} ranks"), "log", CONVERT, 5).seconds;
    }
    bench.once("mv out trace");
    let rename = "slog2-edit trace --rename compute=work -o out";
    cores_row(bench, "`slog2-edit --rename`, 8192 ranks", "trace", rename, 5);

    clog2::halo(&bench.path("log"), 8192, scaled(10_000_000));
    bench.once("clog2-to-slog2 log -o trace");
    cores_row(bench, "`trace-profile`, 8192 ranks", "trace", "trace-profile trace", 5);

    clog2::halo(&bench.path("log"), 8192, scaled(40_000_000));
    let tenfold = cores_row(bench, "convert ten times the log, 8192 ranks", "log", CONVERT, 2);
    bench.once("rm log trace out");

    solver::write(&bench.path("trace"), scaled(solver::STEPS * 8 / 25));
    let picture = "trace-project trace --width 2560 --height 1567 --format png -q -o out";
    cores_row(bench, "first picture, 2560×1567", "trace", picture, 5);
    println!("\nTen times the log takes {:.1} times as long.", tenfold.seconds / widest);
}

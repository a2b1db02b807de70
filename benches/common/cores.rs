//! How well a tool uses the cores: its time against `cp`, its serial share, and a projection.

use super::{Bench, Cost, row, table};

const PROJECTED_CORES: f64 = 16.0;

pub fn cores_table(title: &str) {
    let columns = [
        "work",
        "input",
        "cp",
        "ours",
        "× cp",
        "one thread",
        "serial share",
        "16 cores (projected)",
    ];
    table(title, &columns);
}

/// Prints the row for one `tool` with its arguments, which reads `input` and writes `out`.
///
/// The serial share is measured with 16 threads: the main thread then has all the serial work, and
/// a sixteenth of the rest. Amdahl's law gives the projection from that and the time on one thread.
pub fn cores_row(bench: &Bench, work: &str, input: &str, tool: &str, runs: usize) -> Cost {
    let (copy, megabytes) = bench.copy(input);
    let ours = bench.best(runs, tool, "out");
    let alone = bench.best(runs.div_ceil(2), &format!("{tool} -j 1"), "out").seconds;
    let measure = |_| {
        bench.once("rm -f out");
        let (main, all) = bench.cpu_seconds(&format!("{tool} -j {PROJECTED_CORES}"));
        ((main / all * PROJECTED_CORES - 1.0) / (PROJECTED_CORES - 1.0)).max(0.0)
    };
    let serial = (0..runs.div_ceil(2)).map(measure).sum::<f64>() / runs.div_ceil(2) as f64;
    let projected = alone * (serial + (1.0 - serial) / PROJECTED_CORES);
    row(&[
        &work,
        &format!("{megabytes:.0} MB"),
        &format!("{copy:.2} s"),
        &ours,
        &format!("{:.1}", ours.seconds / copy),
        &format!("{alone:.2} s"),
        &format!("{:.0}%", 100.0 * serial),
        &format!("{projected:.2} s"),
    ]);
    ours
}

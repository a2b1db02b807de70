//! Importing OTF2 beside `otf2-print`, Chrome JSON beside Perfetto's engine, tables, and exporting.

mod common;
#[path = "../tests/import/engine.rs"]
mod engine;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;

use common::cores::{cores_row, cores_table};
use common::{Bench, Cost, beside, clog2, row, scaled, table, wanted};

fn main() {
    let bench = Bench::new();
    if wanted("import-otf2") {
        otf2(&bench);
    }
    if wanted("import-chrome") {
        chrome(&bench);
    }
    if wanted("import-tables-export") {
        tables_and_export(&bench);
    }
}

fn otf2(bench: &Bench) {
    let programs = "command -v eztrace && command -v mpicc.mpich && command -v otf2-print";
    if !Command::new("sh").args(["-c", programs]).output().unwrap().status.success() {
        return println!("\nOTF2 is left out: it needs eztrace, MPICH and otf2-print.");
    }
    table(
        "Import OTF2 that EZTrace recorded on 2 ranks",
        &["events", "archive", "cp", "ours", "`otf2-print --silent`", "speed-up"],
    );
    bench.once(concat!(
        "mpicc.mpich '",
        env!("CARGO_MANIFEST_DIR"),
        "/tests/import/ring.c' -o ring"
    ));
    for events in [1_000_000, 16_000_000].map(scaled) {
        // In a round each rank enters and leaves three calls, sends and receives.
        bench.once(&format!(
            "rm -rf ring_trace; mpiexec.mpich -n 2 eztrace -t mpich ./ring {}",
            events / 16
        ));
        let ours = bench.best(5, "trace-import ring_trace -o out", "out");
        let (peer, ratio) = beside(
            Some(bench.best(3, "otf2-print --silent ring_trace/eztrace_log.otf2", "out")),
            ours,
        );
        row(&[
            &format!("{} million", events as f64 / 1e6),
            &bench.input("ring_trace"),
            &ours,
            &peer,
            &ratio,
        ]);
    }
    cores_table("OTF2 against `cp`");
    cores_row(bench, "import OTF2", "ring_trace", "trace-import ring_trace -o out", 3);
    bench.once("rm -rf ring_trace");
}

/// Writes about `bytes` of what PyTorch's profiler does: nested operators, and flows to kernels.
fn write_events(bench: &Bench, bytes: u64) {
    let mut out = BufWriter::new(File::create(bench.path("t.json")).unwrap());
    write!(
        out,
        r#"{{"traceEvents":[{{"ph":"M","name":"process_name","pid":1,"args":{{"name":"python3"}}}}"#
    )
    .unwrap();
    for n in 0..bytes / 665 {
        let (ts, tid, op) = (4_203_669_603_018 + n * 10, 10 + n % 8, n % 50);
        write!(
            out,
            r#",
{{"ph":"X","cat":"cpu_op","name":"aten::op{op}","pid":1,"tid":{tid},"ts":{ts}.125,"dur":61.5,"args":{{"External id":{n},"Input Dims":[[64,128]]}}}},
{{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":1,"tid":{tid},"ts":{ts}.5,"dur":12.25,"args":{{"External id":{n},"correlation":{n}}}}},
{{"ph":"s","cat":"ac2g","name":"ac2g","id":{n},"pid":1,"tid":{tid},"ts":{ts}.5}},
{{"ph":"X","cat":"kernel","name":"void at::native::elementwise_kernel<{op}>(int, float*)","pid":2,"tid":7,"ts":{late},"dur":8.75,"args":{{"stream":7,"correlation":{n}}}}},
{{"ph":"f","cat":"ac2g","name":"ac2g","id":{n},"pid":2,"tid":7,"ts":{late},"bp":"e"}}"#,
            late = ts + 500
        )
        .unwrap();
    }
    out.write_all(b"]}\n").and_then(|()| out.flush()).unwrap();
}

fn chrome(bench: &Bench) {
    let engine = engine::perfetto();
    if engine.is_none() {
        println!("\nPerfetto's columns are empty: .ci/checks/import installs its engine.");
    }
    table(
        "Import Chrome JSON",
        &[
            "file",
            "cp",
            "`--memory`",
            "ours",
            "Perfetto v52 as WebAssembly, loading alone",
            "speed-up",
        ],
    );
    for (bytes, memory, runs) in [(60_000_000, "512M", 5), (2_000_000_000, "256M", 1)] {
        write_events(bench, scaled(bytes));
        let ours =
            bench.best(runs, &format!("trace-import t.json --memory {memory} -o out"), "out");
        let peer = engine.as_ref().filter(|_| runs > 1).map(|engine| {
            let whole = bench.once(&format!("{engine} t.json >seconds"));
            Cost {
                seconds: fs::read_to_string(bench.path("seconds")).unwrap().trim().parse().unwrap(),
                ..whole
            }
        });
        let (peer, ratio) = beside(peer, ours);
        row(&[&bench.input("t.json"), &memory, &ours, &peer, &ratio]);
    }
    bench.once("rm t.json out");
    write_events(bench, scaled(60_000_000));
    cores_table("Chrome JSON against `cp`");
    cores_row(bench, "import Chrome JSON", "t.json", "trace-import t.json -o out", 5);
}

fn tables_and_export(bench: &Bench) {
    let drawables = scaled(2_000_000);
    table(
        &format!("Tables and export, {} million drawables", drawables as f64 / 1e6),
        &["command", "the larger file", "cp", "ours"],
    );
    clog2::halo(&bench.path("halo.clog2"), 16, drawables);
    bench.once("clog2-to-slog2 halo.clog2 -o t; for f in csv jsonl; do slog2-print t --format $f -o t.$f; done");
    for (command, larger, output) in [
        ("trace-import t.csv", "t.csv", "out"),
        ("trace-import t.jsonl", "t.jsonl", "out"),
        ("trace-export t", "t.json", "t.json"),
        ("trace-export t", "t", "t.json.gz"),
        ("trace-export t", "t", "t.folded"),
    ] {
        let command = format!("{command} -o {output}");
        let ours = bench.best(2, &command, output);
        row(&[&format!("`{command}`"), &bench.input(larger), &ours]);
    }
}

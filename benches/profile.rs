//! Profiling a trace beside reading it, a Cube profile beside pycubexr, and a picture of a large mesh.

mod common;
#[path = "../tests/profile/cubex.rs"]
mod cubex;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::{env, hint};

use common::{Bench, beside, clog2, row, scaled, table, wanted};
use cubex::{Cube, Metric};
use slog2_tools::{Order, Resources};

/// With this variable, the benchmark's own program only reads the trace that it names.
const READ: &str = "BENCH_READ";

fn main() {
    if let Some(path) = env::var_os(READ) {
        let trace = slog2_tools::open(path, &Resources::default()).unwrap();
        return trace
            .drawables(Order::Start)
            .for_each(|drawable| Ok(_ = hint::black_box(drawable.first())))
            .unwrap();
    }
    let bench = Bench::new();
    if wanted("profile trace") {
        traces(&bench);
    }
    if wanted("profile cube") {
        cubes(&bench);
    }
    if wanted("profile mesh") {
        meshes(&bench);
    }
}

fn traces(bench: &Bench) {
    let drawables = scaled(10_000_000);
    table(
        &format!("Profile a trace of {drawables} drawables"),
        &["ranks", "file", "cp", "plain read", "`trace-profile`", "against reading"],
    );
    for ranks in [16, 1024, 8192] {
        clog2::halo(&bench.path("halo.clog2"), ranks, drawables);
        bench.once("clog2-to-slog2 halo.clog2 -o halo.slog2 && rm halo.clog2");
        let read = bench.best(
            5,
            &format!("{READ}=halo.slog2 '{}'", env::current_exe().unwrap().display()),
            "none",
        );
        let ours = bench.best(5, "trace-profile halo.slog2", "none");
        let size = bench.input("halo.slog2");
        row(&[&ranks, &size, &read, &ours, &format!("{:.2}×", ours.seconds / read.seconds)]);
    }
}

/// Score-P's usual metrics and one hardware counter, on a tree in which each call makes four more.
fn cube(paths: usize, ranks: usize, is_compressed: bool) -> Cube {
    let (mut calls, mut stack) = (Vec::new(), vec![(0, 0)]);
    while let Some((depth, node)) = stack.pop() {
        let children = (4 * node + 1..paths.min(4 * node + 5)).rev();
        let is_mpi = children.len() == 0 && node % 4 == 0;
        calls.push((
            depth,
            if is_mpi { "MPI_Waitall".to_owned() } else { format!("function{node}") },
        ));
        stack.extend(children.map(|child| (depth + 1, child)));
    }
    let rows = |step: usize| {
        let value = |path: usize, rank: usize| {
            ((paths - path) * 1000 + (rank * 7919 + path * 31) % 997) as f64
        };
        (0..paths)
            .step_by(step)
            .map(|path| (path as u32, (0..ranks).map(|rank| value(path, rank)).collect()))
            .collect()
    };
    let metrics = vec![
        Metric("visits".into(), "EXCLUSIVE", "UINT64", rows(1)),
        Metric("time".into(), "INCLUSIVE", "DOUBLE", rows(1)),
        Metric("PAPI_TOT_INS".into(), "INCLUSIVE", "UINT64", rows(1)),
        Metric("bytes_sent".into(), "EXCLUSIVE", "UINT64", rows(8)),
        Metric("bytes_received".into(), "EXCLUSIVE", "UINT64", rows(8)),
    ];
    Cube {
        calls,
        ranks,
        ranks_per_host: 32,
        threads: 1,
        metrics,
        is_compressed,
        is_big_endian: false,
    }
}

fn cubes(bench: &Bench) {
    let root = env!("CARGO_MANIFEST_DIR");
    let python = Some(format!("{root}/target/profile-peers/bin/python"))
        .filter(|path| Path::new(path).exists());
    if python.is_none() {
        println!("pycubexr is not installed (run .ci/checks/profile), so its columns are empty.");
    }
    table(
        "Find the varying views of a Cube profile",
        &["call paths", "ranks", "file", "cp", "ours", "pycubexr", "speed-up"],
    );
    for (paths, ranks, is_compressed) in
        [(200, 64, false), (5000, 128, false), (1000, 4096, false), (1000, 1024, true)]
    {
        let paths = (scaled(paths) as usize).max(1);
        cube(paths, ranks, is_compressed).write(&bench.path("profile.cubex"));
        let ours = bench.best(5, "trace-profile profile.cubex --suggest", "none");
        let script =
            |python| format!("'{python}' '{root}/tests/profile/peers.py' suggest profile.cubex");
        let (peer, ratio) =
            beside(python.as_ref().map(|python| bench.best(2, &script(python), "none")), ours);
        let ranks = format!("{ranks}{}", if is_compressed { ", compressed" } else { "" });
        row(&[&paths, &ranks, &bench.input("profile.cubex"), &ours, &peer, &ratio]);
    }
}

/// A torus of `side` by `side` pairs of triangles in 64 by 64 parts, as legacy VTK text.
fn torus(path: &Path, side: usize) -> std::io::Result<()> {
    let (mut out, points) = (BufWriter::new(File::create(path)?), side * side);
    let places = || (0..points).map(|at| (at / side, at % side));
    writeln!(
        out,
        "# vtk DataFile Version 3.0\ntorus\nASCII\nDATASET POLYDATA\nPOINTS {points} float"
    )?;
    for (u, v) in places() {
        let [around, across] = [u, v].map(|at| std::f64::consts::TAU * at as f64 / side as f64);
        let radius = 3.0 + across.cos();
        writeln!(
            out,
            "{:.6} {:.6} {:.6}",
            radius * around.cos(),
            radius * around.sin(),
            across.sin()
        )?;
    }
    writeln!(out, "POLYGONS {} {}", 2 * points, 8 * points)?;
    for (u, v) in places() {
        let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)]
            .map(|(du, dv)| (u + du) % side * side + (v + dv) % side);
        writeln!(out, "3 {a} {b} {c}\n3 {a} {c} {d}")?;
    }
    writeln!(out, "CELL_DATA {}\nSCALARS rank int\nLOOKUP_TABLE default", 2 * points)?;
    places().try_for_each(|(u, v)| writeln!(out, "{0} {0}", u * 64 / side * 64 + v * 64 / side))?;
    out.flush()
}

fn meshes(bench: &Bench) {
    let side = ((scaled(500_000) as f64).sqrt().ceil() as usize).max(64);
    torus(&bench.path("torus.vtk"), side).unwrap();
    cube(50, 4096, false).write(&bench.path("profile.cubex"));
    table(
        &format!("A mesh of {} triangles and 4,096 ranks", 2 * side * side),
        &["from", "size", "cp", "to", "ours"],
    );
    for (from, to) in [
        ("torus.vtk", "view.png"),
        ("torus.vtk", "view.vtu"),
        ("view.vtu", "view.png"),
        ("torus.vtk", "report.html"),
    ] {
        let ours = bench.best(3, &format!("trace-profile profile.cubex --mesh {from} -o {to}"), to);
        let from = format!("`{from}` | {}", bench.input(from));
        let to = format!("`{to}`, {:.1} MB", bench.megabytes(to));
        row(&[&from, &to, &ours]);
    }
}

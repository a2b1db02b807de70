//! Traces of awkward shapes, whose profiles must stay within `--memory` or be refused.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::common::Shell;
use crate::{json, numbers, view, views};

/// Starts a script in which no program may map more than 256 MiB.
const LIMITED: &str = "ulimit -v 262144;";
const SMALL: &str = "--threads 1 --memory 32M";

/// Writes the trace `name` from each state's start, end, name and rank.
fn trace(shell: &Shell, name: &str, states: impl Iterator<Item = (usize, usize, String, usize)>) {
    let mut table = "start,end,name,rank\n".to_owned();
    for (start, end, name, rank) in states {
        writeln!(table, "{start},{end},{name},{rank}").unwrap();
    }
    fs::write(shell.path("table.csv"), table).unwrap();
    shell.ok(&format!("trace-import table.csv -o {name}"));
}

/// A function that recurses, with 2 s of its own at each level.
fn recursion(shell: &Shell, name: &str, levels: usize) {
    trace(shell, "deep", (0..levels).map(|at| (at, 2 * levels - at, name.to_owned(), 0)));
}

/// Each rank runs one task of its own, and rank 7's takes `seventh` seconds in place of 1.
fn tasks(shell: &Shell, name: &str, ranks: usize, seventh: usize) {
    let task = |rank| (0, if rank == 7 { seventh } else { 1 }, format!("task{rank}"), rank);
    trace(shell, name, (0..ranks).map(task));
}

#[test]
fn a_long_name_is_held_once() {
    let shell = Shell::new();
    recursion(&shell, "f", 12_000);
    shell.ok(&format!("slog2-edit deep --rename f={} -o deep", "x".repeat(30_000)));
    let tree = shell.ok(&format!("{LIMITED} trace-profile deep {SMALL}")).out;
    assert_eq!(tree.matches("x…").count(), 12_000);
    shell.ok(&format!("{LIMITED} trace-profile deep {SMALL} -o report.html"));
    shell.fails(1, &format!("{LIMITED} trace-profile deep {SMALL} --path y"), "no call path");
    // Only the innermost of these has any self time, so there is just one stack, of 11.4 MiB.
    trace(&shell, "same", (0..400).map(|_| (0, 1, "x".repeat(30_000), 0)));
    shell.fails(1, "trace-export same --format folded", "longest call path takes 11.4 MiB");
}

#[test]
fn a_listing_that_would_fill_a_disk_is_refused_with_its_remedy() {
    let shell = Shell::new();
    // The paths of levels 1 to 2,000 have 2,001,000 names of 10,000 bytes: 18.6 GiB.
    recursion(&shell, "f", 2000);
    shell.ok(&format!("slog2-edit deep --rename f={} -o deep", "x".repeat(10_000)));
    for command in ["trace-profile --format csv", "trace-export --format folded"] {
        let said = shell.fails(1, &format!("{command} deep -o out"), "takes 18.6 GiB").err;
        assert!(said.contains("--depth") && !shell.path("out").exists(), "{said}");
        shell.ok(&format!("{command} deep --depth 3"));
    }
    shell.fails(1, "trace-profile deep --views", "--depth");
    shell.fails(1, "trace-profile deep --suggest --threshold 0 --format csv", "--top");
}

#[test]
fn folded_stacks_keep_deeper_time_at_the_cut() {
    let shell = Shell::new();
    recursion(&shell, "f", 5);
    let folded = shell.ok("trace-export deep --format folded --depth 2").out;
    assert_eq!(folded, "f 2000000000\nf;f 8000000000\n");
    shell.fails(2, "trace-export deep --depth 2", "only with --format folded");
}

#[test]
fn a_deep_profile_is_saved_with_short_paths_and_opens_whole() {
    let shell = Shell::new();
    recursion(&shell, &"x".repeat(200), 1000);
    let said = shell.ok("trace-profile deep -o deep.json").err;
    assert!(said.contains("without its middle"), "{said}");
    let saved: Value = serde_json::from_slice(&fs::read(shell.path("deep.json")).unwrap()).unwrap();
    assert_eq!(saved["version"], 1);
    assert_eq!(saved["views"][1000]["path"], format!("{}…{}", "x".repeat(24), "x".repeat(72)));
    assert_eq!(saved["views"][1000]["total"], json!([2.0]));
    shell.ok(
        "trace-profile deep | tail -n +2 > a; trace-profile deep.json | tail -n +2 > b; cmp a b",
    );
}

#[test]
fn ranks_with_paths_of_their_own_take_no_room_for_the_others() {
    let shell = Shell::new();
    tasks(&shell, "old", 4097, 1);
    tasks(&shell, "new", 4097, 3);
    let run = |arguments: &str| shell.ok(&format!("{LIMITED} trace-profile {SMALL} {arguments}"));
    // One value among n ranks has a q of the root of n - 1.
    let best = run("new --suggest --top 1 --metric computation --format csv").out;
    let cells: Vec<_> = best.lines().nth(1).unwrap().split(',').collect();
    assert!((cells[3].parse::<f64>().unwrap() - 64.0).abs() < 1e-9, "{best}");
    assert_eq!([cells[2], cells[4], cells[6]], ["3", "7", "task7"]);

    assert!(run("old -o old.json").err.contains("version 2"));
    assert!(fs::metadata(shell.path("old.json")).unwrap().len() < 2 << 20);
    let found = run("new --baseline old.json --metric computation").out;
    assert!(found.contains("task7 is 200% slower on rank 7: +2"), "{found}");
    let part = views(&shell, "old.json --ranks 6-8");
    assert_eq!(view(&part, "time", "task7")[0], [0.0, 1.0, 0.0]);
}

#[test]
fn a_saved_profile_may_have_its_keys_in_any_order_and_sparse_views() {
    let shell = Shell::new();
    let saved = r#"{"views":[{"self":{},"total":{"2":4.5},"node":1,"metric":"time"}],
        "paths":[{"name":"(all)"},{"name":"f","parent":0}],"seconds":5,"version":2,
        "metrics":[{"name":"time","unit":"s","fold":"sum"}],
        "ranks":[{"name":"0"},{"name":"1"},{"name":"2"}],"format":"slog2-tools profile"}"#;
    fs::write(shell.path("p.json"), saved).unwrap();
    assert_eq!(numbers(&json(&shell, "p.json --path f"), "total"), [0.0, 0.0, 4.5]);
    shell.ok("iconv -t UTF-16 p.json > wide.json");
    assert_eq!(numbers(&json(&shell, "wide.json --path f"), "total"), [0.0, 0.0, 4.5]);
    fs::write(shell.path("p.json"), saved.replace(r#""2":"#, r#""3":"#)).unwrap();
    shell.fails(1, "trace-profile p.json", "view 0 does not fit");
}

#[test]
fn a_profile_past_the_memory_is_refused() {
    let shell = Shell::new();
    // 1,500 counters on each of 1,000 paths.
    let calls = (0..1000).map(
        |at| json!({"ph": "X", "name": format!("f{at}"), "pid": 0, "tid": 0, "ts": at, "dur": 1}),
    );
    let sample = |at| json!({"ph": "C", "name": format!("c{}", at / 2), "pid": 0, "ts": at % 2 * 1000, "args": {"v": 1}});
    let events: Value = calls.chain((0..3000).map(sample)).collect();
    fs::write(shell.path("t.json"), events.to_string()).unwrap();
    shell.fails(
        1,
        "trace-profile t.json --memory 16M",
        "more than 16.0 MiB of memory: raise --memory",
    );
    assert!(shell.ok("trace-profile t.json --memory 64M").out.contains("and 1003 more"));
}

#[test]
fn an_anchor_is_unpacked_no_further_than_the_memory() {
    let shell = Shell::new();
    for (filler, copies) in [(" ", 400), ("<a/>", 1)] {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(filler.repeat(1 << 20).as_bytes()).unwrap();
        fs::write(shell.path("anchor.xml"), packer.finish().unwrap().repeat(copies)).unwrap();
        let script = format!("tar -cf p.cubex anchor.xml; {LIMITED} trace-profile p.cubex {SMALL}");
        shell.fails(1, &script, "raise --memory");
    }
}

#[test]
fn a_large_picture_has_no_seams() {
    let shell = Shell::new();
    shell.ok(
        "trace-profile halo.clog2 --grid 8x1 --camera 90,90 --width 1000 --height 8000 -o v.png",
    );
    let file = std::io::BufReader::new(fs::File::open(shell.path("v.png")).unwrap());
    let mut png = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    png.next_frame(&mut pixels).unwrap();
    // Down a column beside the labels, below the title: white, then eight blocks, each with its
    // upper edge, its inside and its lower edge, then white.
    let mut column: Vec<_> = pixels.chunks(3 * 1000).skip(100).map(|row| &row[600..603]).collect();
    column.dedup();
    let lengths = 2 + 8 * 3 - 7..=2 + 8 * 3;
    assert!(lengths.contains(&column.len()), "neighbours may share an edge's colour: {column:?}");
    assert_eq!(column.iter().filter(|&&color| color == [253, 231, 37]).count(), 1, "rank 3");
}

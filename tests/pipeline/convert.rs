//! `clog2-to-slog2` on whole logs.

use std::fs;

use serde_json::json;
use slog2_tools::{Resources, open};

use crate::common::clog2::{Log, halo};
use crate::common::{Row, Shell, fixture, mpe};
use crate::{count, unordered};

fn spans(rows: &[Row]) -> Vec<(f64, f64)> {
    rows.iter().map(|row| (row.start, row.end)).collect()
}

#[test]
fn server_jobs_get_their_true_starts() {
    let truth = fs::read_to_string(fixture("pvfs2-server.truth.tsv")).unwrap();
    let truth: Vec<Vec<_>> = truth.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(truth.len(), 418);
    let wrong = |flags: &str| {
        let rows = Shell::new().rows(&format!("<(clog2-to-slog2 pvfs2-server.clog2 {flags})"));
        let is = |row: &Row, t: &[&str]| {
            (row.rank.to_string(), &row.category[..], row.info["jid"].to_string())
                == (t[0].into(), t[1], t[2].into())
                && (Ok(row.start), Ok(row.end)) == (t[3].parse(), t[4].parse())
        };
        truth.iter().filter(|t| !rows.iter().any(|row| is(row, t))).count()
    };
    assert_eq!([wrong(""), wrong("--pair-by jid"), wrong("--pairing fifo")], [0, 0, 177]);
}

#[test]
fn fifo_pairing_equals_mpes_conversion() {
    let shell = Shell::new();
    for name in ["ring", "threads", "comms", "info", "pvfs2-server", "mpi-write-test"] {
        assert_eq!(
            shell.ok(&format!("clog2-to-slog2 {name}.clog2 --pairing fifo -o ours")).err,
            ""
        );
        shell.check("ours");
        assert_eq!(
            unordered(&shell.rows("ours")),
            unordered(&shell.rows(&format!("{name}.slog2")))
        );
        let [ours, theirs] = ["ours", &format!("{name}.slog2")].map(|file| {
            let trace = open(shell.path(file), &Resources::default()).unwrap();
            let categories = trace.metadata().categories.iter();
            let mut categories: Vec<_> = categories
                .map(|c| (c.index, c.name.clone(), c.topology, c.color, c.width, c.format.keys()))
                .collect();
            categories.sort();
            (categories, trace.metadata().line_maps.clone())
        });
        assert_eq!(ours, theirs, "{name}");
    }
}

#[test]
fn recursion_nests_and_info_survives() {
    let rows = Shell::new().rows("info.clog2 --ranks 0");
    let recursive: Vec<_> = rows.iter().filter(|row| row.category == "recursive").collect();
    let micros = |row: &&Row| [row.start, row.end].map(|time| (time * 1e6).round() as i32);
    let expected = [[15_312, 22_893], [16_395, 21_813], [17_477, 20_732], [18_562, 19_650]];
    assert_eq!(recursive.iter().map(micros).collect::<Vec<_>>(), expected);
    for (name, info) in [
        ("ints", json!({"h": -12, "d": 123_456, "l": 9_007_199_254_740_993i64})),
        ("hexes", json!({"x": 0xdead_beef_u32, "X": 0xfedc_ba98_7654_3210_u64})),
        ("text", json!({"s": "say \"hi\", a\\b <&>", "n": 0})),
        ("leading", json!({"0": 42, "1": "queue"})),
        ("both_ends", json!({"v": 2})),
        ("no_payload", json!({})),
        ("ev_floats", json!({"e": 0.1, "E": 6.022_140_76e23})),
    ] {
        assert_eq!(rows.iter().find(|row| row.category == name).unwrap().info, info);
    }
}

#[test]
fn a_message_that_arrives_before_it_leaves_keeps_its_size() {
    let rows = Shell::new().rows("halo-skewed.clog2 --category message");
    assert_eq!(rows.iter().filter(|row| row.end < row.start).count(), 418);
    let sized = |size: i32| rows.iter().filter(|row| row.info["msg_size"] == size).count();
    assert_eq!([4096, 8, 1024].map(sized), [480, 400, 1]);
}

#[test]
fn messages_on_communicators_join_the_right_world_ranks() {
    let shell = Shell::new();
    let truth = fs::read_to_string(fixture("comms.messages.tsv")).unwrap();
    let mut truth: Vec<_> =
        truth.lines().skip(1).map(|line| line.split_once('\t').unwrap().1.to_owned()).collect();
    let trace = open(fixture("comms.clog2"), &Resources::default()).unwrap();
    let rank = |line| trace.metadata().line_maps[0].value(line, "world_rank").unwrap();
    let show = |r: &Row| {
        format!(
            "{}\t{}\t{}\t{}",
            rank(r.line),
            rank(r.end_line),
            r.info["msg_tag"],
            r.info["msg_size"]
        )
    };
    let mut found: Vec<_> = shell.rows("comms.clog2 --category message").iter().map(show).collect();
    truth.sort();
    found.sort();
    assert_eq!(found, truth);
}

#[test]
fn what_stops_mpe_is_converted_and_reported() {
    let shell = Shell::new();
    for (name, note) in [
        ("undescribed", "2 categories used but never described"),
        ("emptycolour", "2 categories given a default colour"),
    ] {
        assert!(shell.ok(&format!("clog2-to-slog2 info-{name}.clog2 -o out")).err.contains(note));
        let rows = shell.rows("out");
        assert_eq!((count(&rows, "state"), count(&rows, "event")), (16, 10));
        shell.check("out");
    }
}

#[test]
fn each_rank_keeps_its_host() {
    let shell = Shell::new();
    halo(&shell.path("log"), 40, 400);
    let trace = open(shell.path("log"), &Resources::default()).unwrap();
    assert_eq!([31, 32].map(|line| trace.metadata().host(line)), [Some("node0"), Some("node1")]);
}

#[test]
fn whatever_is_unmatched_is_counted() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 2, 1);
    [(1.0, 601), (2.0, 600), (3.0, 600), (4.0, 600), (5.0, 601)]
        .iter()
        .for_each(|&(time, id)| log.event(time, 0, id));
    (0..3).for_each(|_| log.send(6.0, 0, 1, 7, 8));
    (0..4).for_each(|_| log.receive(7.0, 1, 0, 8, 8));
    log.define_state((600, 601), "half", "50% of %q then %d");
    log.finish();
    let err = shell.ok("clog2-to-slog2 log -o out").err;
    for note in [
        "2 unmatched starts",
        "1 unmatched end",
        "3 unmatched sends",
        "4 unmatched receives",
        "% code",
    ] {
        assert!(err.contains(note), "{note}: {err}");
    }
    assert_eq!(spans(&shell.rows("out")), [(4.0, 5.0)]);
    assert_eq!(shell.ok("clog2-to-slog2 -q log -o out").err, "");
}

#[test]
fn pairing_looks_at_values_not_junk_and_only_at_the_keys_asked_for() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 1, 2);
    let info = |jid: u8, status: u8, junk: u8| [0, 0, 0, jid, 0, 0, 0, status, junk];
    for (time, event, info) in [
        (1.0, 600, info(1, 0, 11)),
        (2.0, 600, info(2, 0, 12)),
        (3.0, 601, info(1, 0, 13)),
        (4.0, 601, info(2, 0, 14)),
    ] {
        log.event_with(time, 0, event, &info);
    }
    for (time, event, info) in [
        (5.0, 602, info(1, 0, 0)),
        (6.0, 602, info(2, 0, 0)),
        (7.0, 603, info(1, 9, 0)),
        (8.0, 603, info(2, 9, 0)),
    ] {
        log.event_with(time, 0, event, &info);
    }
    log.define_state((600, 601), "junk", "jid=%d status=%d");
    log.define_state((602, 603), "changes", "jid=%d status=%d");
    log.finish();
    let with = |flags: &str| spans(&shell.rows(&format!("<(clog2-to-slog2 log {flags})")));
    assert_eq!(with(""), [(1.0, 3.0), (2.0, 4.0), (5.0, 8.0), (6.0, 7.0)]);
    assert_eq!(with("--pair-by jid"), [(1.0, 3.0), (2.0, 4.0), (5.0, 7.0), (6.0, 8.0)]);
    assert_eq!(with("--pairing lifo"), [(1.0, 4.0), (2.0, 3.0), (5.0, 8.0), (6.0, 7.0)]);
    shell.fails(1, "clog2-to-slog2 log --pair-by jod -o out", "the nearest: jid");
}

#[test]
fn a_program_may_choose_its_own_event_ids() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 1, 0);
    [(1.0, 1), (2.0, 3), (3.0, 4), (4.0, 2)].iter().for_each(|&(time, id)| log.event(time, 0, id));
    log.define_state((1, 2), "outer", "");
    log.define_state((3, 4), "inner", "");
    log.finish();
    assert_eq!(shell.ok("clog2-to-slog2 log -o out").err, "");
    assert_eq!(spans(&shell.rows("out")), [(1.0, 4.0), (2.0, 3.0)]);
}

#[test]
fn odd_clocks_and_names_work() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 2, 2);
    for start in [1.7e9, -5.0, 3.0] {
        for _ in 0..1000 {
            [(start, 602), (start, 600), (start + 0.5, 601), (start + 0.5, 603)]
                .iter()
                .for_each(|&(time, id)| log.event(time, 1, id));
        }
    }
    log.define_state((600, 601), "inner", "");
    log.define_state((602, 603), b"caf\xe9", "");
    log.finish();
    shell.ok("clog2-to-slog2 log --leaf-size 1K -o out");
    shell.check("out");
    let rows = shell.rows("out");
    assert_eq!(rows.len(), 6000);
    // Equal intervals stay in the order they were opened.
    assert!(
        rows.chunks(2).all(|pair| pair[0].category == "caf\u{fffd}" && pair[1].category == "inner")
    );
    assert!(fs::read(shell.path("out")).unwrap().windows(4).any(|bytes| bytes == b"caf\xe9"));
}

#[test]
fn an_empty_log_is_an_empty_trace_for_every_tool() {
    let shell = Shell::new();
    Log::create(&shell.path("log"), 2, 0).finish();
    shell.ok("clog2-to-slog2 log | slog2-merge | slog2-composite --major x --allow-missing | slog2-lineidmap --states | slog2-arrows -o out");
    shell.check("out");
    assert_eq!(shell.rows("out"), []);
}

#[test]
fn messages_in_flight_may_outgrow_the_memory() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 2, 0);
    (0..3000).for_each(|n| log.send(n.into(), 0, 1, n % 7, n));
    (0..2990).for_each(|n| log.receive(f64::from(5000 + n), 1, 0, n % 7, 0));
    log.finish();
    let err = shell.ok("clog2-to-slog2 log -q -o roomy; clog2-to-slog2 log --memory 16K -o tight; cmp roomy tight").err;
    assert!(err.contains("10 unmatched sends"));
    let rows = shell.rows("tight");
    assert_eq!(rows.len(), 2990);
    assert!(rows.iter().all(
        |row| row.end == row.start + 5000.0 && row.info["msg_size"].as_f64() == Some(row.start)
    ));
}

#[test]
fn mpes_reader_finds_every_drawable_in_all_four_orders() {
    let Some(print) = mpe("slog2printserial") else { return };
    let shell = Shell::new();
    shell.ok(&crate::PIPELINE.replace("-o out.slog2", "--leaf-size 1K --fan-out 3 -o out.slog2"));
    shell.ok("clog2-to-slog2 halo-skewed.clog2 --leaf-size 500 -o halo.slog2");
    for (file, primitives) in [("out", 502 + 116), ("halo", 2266 + 16 + 881)] {
        for order in ["-is", "-ds", "-ie", "-de"] {
            let out = shell.ok(&format!("{print} {order} {file}.slog2")).out;
            assert_eq!(out.matches("Primitive[").count(), primitives, "{file} {order}");
            assert!(!out.contains("*****"), "{file} {order} is out of order");
        }
    }
}

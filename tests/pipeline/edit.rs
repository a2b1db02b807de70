//! `slog2-filter` and `slog2-edit`.

use std::fs;

use slog2_tools::{Resources, open};

use crate::common::clog2::{Log, halo};
use crate::common::traces::{Item, JOB, SEND, STEP, write};
use crate::common::{Row, Shell};
use crate::{PIPELINE, count, unordered};

fn spans(rows: &[Row]) -> Vec<(&str, f64, f64)> {
    rows.iter().map(|row| (&row.category[..], row.start, row.end)).collect()
}

#[test]
fn a_filtered_file_holds_the_selection() {
    let shell = Shell::new();
    shell.ok(PIPELINE);
    for (file, flags) in [
        ("halo.clog2", "--time 30%:0.9s --ranks 2,5 --exclude iteration"),
        ("out.slog2", "--category BMI,next --where 'duration > 9ms'"),
        ("out.slog2", "--time 9s:"),
    ] {
        shell.ok(&format!("slog2-filter {file} {flags} --leaf-size 1K -o part"));
        shell.check("part");
        let plain = |rows: Vec<Row>| {
            unordered(
                &rows
                    .into_iter()
                    .map(|row| Row { composite: row.composite.and(Some(0)), ..row })
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(shell.rows("part").is_empty(), flags == "--time 9s:", "{flags}");
        assert_eq!(plain(shell.rows("part")), plain(shell.rows(&format!("{file} {flags}"))));
    }
    assert!(
        shell
            .ok("slog2-filter ring.slog2 --ranks 1 | slog2-print --summary")
            .out
            .contains("ranks      0-2\n")
    );
}

#[test]
fn a_filter_reads_only_the_nodes_it_needs() {
    let shell = Shell::new();
    shell.ok("clog2-to-slog2 halo.clog2 --leaf-size 2K -o in; cp in spoilt; printf '%0200d' 9 | dd of=spoilt bs=1 seek=150 conv=notrunc");
    shell.fails(1, "slog2-filter spoilt -o out", "node (0, 0)");
    let late = shell.rows("in --time 1s:");
    assert!(!late.is_empty());
    assert_eq!(shell.rows("<(slog2-filter spoilt --time 1s:)"), late);
}

#[test]
fn clipping_cuts_states_and_keeps_their_nesting() {
    let shell = Shell::new();
    let arrow = Item { category: SEND, from: (3.0, 0), to: (9.0, 1), id: 0 };
    write(
        &shell.path("in"),
        &[
            Item::state(STEP, 0, 1.0, 8.0, 0),
            Item::state(JOB, 0, 0.0, 9.0, 0),
            Item::state(STEP, 0, 4.0, 7.0, 0),
            arrow,
        ],
    );
    let expected = [("Job", 2.0, 5.0), ("Step", 2.0, 5.0), ("Send", 3.0, 9.0), ("Step", 4.0, 5.0)];
    for first in ["slog2-filter in", "slog2-composite in --major Job --minor Step"] {
        assert_eq!(
            spans(&shell.rows(&format!("<({first} | slog2-filter --time 2:5 --clip)"))),
            expected
        );
    }
}

#[test]
fn categories_are_renamed_recoloured_split_and_shaded() {
    let shell = Shell::new();
    write(
        &shell.path("in"),
        &[1, 2, 3, 4, 5, 6].map(|n| Item::state(JOB, 0, f64::from(10 * n), f64::from(11 * n), n)),
    );
    let names = |flags: &str| {
        shell
            .rows(&format!("<(slog2-edit in {flags})"))
            .into_iter()
            .map(|row| row.category)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names(
            "--split 'Job:duration >= 5=Long' --split 'job:id == 1=a:b' --rename Job=Step --rename Step=Job"
        ),
        ["a:b", "Step", "Step", "Step", "Long", "Long"]
    );
    assert_eq!(
        names("--shade Job:id*2 --shades 3")[1..4],
        ["Job 1: id*2 2 to 4", "Job 2: id*2 6 to 8", "Job 2: id*2 6 to 8"]
    );
    let text = shell
        .ok("slog2-edit in --palette grey --rename Job=Work --color work=SteelBlue | slog2-print")
        .out;
    assert!(text.contains("#4682b4  Work") && text.contains("#282828  Step"), "{text}");
    shell.fails(1, "slog2-edit in --rename Jab=x -o out", "the nearest: Job");
    shell.fails(2, "slog2-edit in --split 'Job:id >=x' -o out", "CATEGORY:EXPRESSION=NEW");
    shell.fails(2, "slog2-edit in --split 'Job:id=3' -o out", "with a comparison");
    shell.fails(2, "slog2-edit in -o out", "say what to edit");
    assert_eq!(
        spans(&shell.rows("<(slog2-edit in --scale 2 --shift -500ms)"))[0],
        ("Job", 19.5, 21.5)
    );
}

#[test]
fn timelines_are_named_and_grouped() {
    let shell = Shell::new();
    halo(&shell.path("log"), 34, 400);
    fs::write(
        shell.path("racks.csv"),
        "Where they ran\r\n\r\nRank;Rack;Slot\r\n0;r10;4\r\n33;r9;5\r\n99;r9;6\r\n",
    )
    .unwrap();
    let err = shell.ok("echo '33,\"I/O, east\"' > names; slog2-edit log --names names --add-map host --add-map racks.csv -o out").err;
    assert!(err.contains("0 = r9, 1 = r10") && err.contains("does not have: 99"), "{err}");
    shell.check("out");
    assert!(shell.ok("slog2-print out").out.contains("33  I/O, east  on node1"));
    let trace = open(shell.path("out"), &Resources::default()).unwrap();
    let paths =
        |at: usize| [0, 1, 33].map(|line| trace.metadata().line_maps[at].paths[&line].clone());
    assert_eq!(paths(2), [[0, 0], [0, 1], [1, 33]]);
    assert_eq!(paths(3), [[1, 4, 0], [-1, -1, 1], [0, 5, 33]]);
    shell.fails(
        1,
        "printf 'rank,name\\n1,a\\nx,b\\n' > bad; slog2-edit log --names bad -o x",
        "bad: line 3: `x` is no rank",
    );
}

#[test]
fn fixing_clocks_leaves_no_backward_arrow() {
    let shell = Shell::new();
    let err = shell.ok("slog2-edit halo-skewed.clog2 --fix-clocks -o out").err;
    assert!(
        err.contains("418 arrows between ranks ran backwards")
            && err.contains("no arrow runs backwards now"),
        "{err}"
    );
    shell.check("out");
    let (before, after) = (shell.rows("halo-skewed.clog2 --category compute"), shell.rows("out"));
    assert_eq!(before.len(), 8 * 30);
    assert!(after.len() == 3163 && after.iter().all(|row| row.end >= row.start));
    // The skew is some tens of microseconds, and so is the most that anything may move.
    assert!(before.iter().all(|old| {
        after.iter().any(|new| {
            (new.line, &new.category) == (old.line, &old.category)
                && (new.start - old.start).abs() < 2e-4
        })
    }));
    assert_eq!(shell.rows("<(slog2-edit halo.clog2 --fix-clocks)"), shell.rows("halo.clog2"));
}

#[test]
fn fixing_clocks_finds_drift() {
    for (ranks, both_ways) in [(24, true), (5, false)] {
        let shell = Shell::new();
        let mut log = Log::create(&shell.path("log"), ranks, 0);
        // Offsets of up to 0.6 s and drifts of up to 80 ppm over 100 s, against 5 us on the wire.
        let clock = |rank: i32, time: f64| {
            time * (1.0 + 2e-5 * f64::from(rank * 3 % 5)) + 0.1 * f64::from(rank * 5 % 7)
        };
        for (step, from) in
            (0..100).flat_map(|step| (0..ranks).map(move |rank| (f64::from(step), rank)))
        {
            for to in [from + 1, from + ranks - 1]
                .map(|rank| rank % ranks)
                .into_iter()
                .take(1 + usize::from(both_ways))
            {
                log.send(clock(from, step), from, to, 0, 8);
                log.receive(clock(to, step + 5e-6), to, from, 0, 8);
            }
        }
        log.finish();
        shell.ok("slog2-edit log --fix-clocks -o out");
        let rows = shell.rows("out");
        assert_eq!(rows.len(), 100 * ranks as usize * (1 + usize::from(both_ways)));
        assert!(rows.iter().all(|row| (0.0..3e-5).contains(&(row.end - row.start))));
    }
}

#[test]
fn solo_events_become_states_and_counters() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 2, 0);
    for (time, event, jid) in [
        (1.0, 5000, 1),
        (2.0, 5000, 2),
        (3.0, 5001, 1),
        (4.0, 5001, 2),
        (5.0, 5001, 3),
        (6.0, 5000, 4),
    ] {
        log.event_with(time, 1, event, &[0, 0, 0, jid, 0, 7 * jid]);
    }
    log.define_event(5000, "Job (start)", "jid=%d");
    log.define_event(5001, "Job (end)", "jid=%d rc=%h");
    log.finish();
    let err =
        shell.ok("slog2-edit log --pair-events 'Job (start)' 'Job (end)' --match jid -o out").err;
    assert!(err.contains("1 start event without") && err.contains("1 end event without"), "{err}");
    assert_eq!(
        spans(&shell.rows("out")),
        [("Job", 1.0, 3.0), ("Job", 2.0, 4.0), ("Job (end)", 5.0, 5.0), ("Job (start)", 6.0, 6.0)]
    );

    assert_eq!(shell.rows("out")[1].info, serde_json::json!({"jid": 2, "rc": 14}));

    shell.ok("slog2-edit log --counter 'Job (end):jid' -o out");
    shell.check("out");
    let samples = shell.rows("out --category jid");
    assert_eq!(spans(&samples), [("jid", 3.0, 4.0), ("jid", 4.0, 5.0), ("jid", 5.0, 6.0)]);
    assert!(
        samples.iter().zip(1..).all(|(row, n)| row.info["value"] == f64::from(n) && row.rank == 1)
    );
    assert_eq!(count(&shell.rows("out"), "event"), 6);
    assert!(shell.ok("slog2-print out --summary").out.contains("timelines  2 (1 rank"));
}

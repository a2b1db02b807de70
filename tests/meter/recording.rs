//! `FILE.part`, whole, cut and damaged.

use std::fs;

use slog2_tools::{Resources, open};

use crate::common::Shell;
use crate::{of, script, shell, value};

const PART: &str = "meter-1.slog2.part";

#[test]
fn a_recording_of_version_1_opens() {
    let shell = Shell::new();
    let rows = shell.rows(PART);
    let spans = |name| of(&rows, name).iter().map(|row| (row.start, row.end)).collect::<Vec<_>>();
    assert_eq!(spans("assemble"), [(0.0, 1.0)]);
    assert_eq!(spans("solve"), [(1.0, 4.0)]);
    assert_eq!(spans("(paused)"), [(2.0, 3.0)]);
    assert_eq!(spans("<b>wait</b>"), [(0.5, 3.0)], "as far as rank 1 is known");
    let ipc =
        of(&rows, "ipc").into_iter().map(|row| (value(row), row.info["counted"].as_f64().unwrap()));
    assert_eq!(ipc.collect::<Vec<_>>(), [(2.0, 1.0), (0.5, 0.4), (1.5, 1.0)]);
    assert_eq!(of(&rows, "alarm")[0].info["reason"], "cpu < 0.5; cpu is 0.250 cores");

    let trace = open(shell.path(PART), &Resources::default()).unwrap();
    assert_eq!(
        ["dropped-samples", "unfinished-ranks"].map(|kind| trace.report().count(kind)),
        [1, 1]
    );
    let map = &trace.metadata().line_maps[0];
    let place = |name| {
        ["world_rank", "counter"].map(|column| map.value(of(&rows, name)[0].line, column).unwrap())
    };
    assert_eq!([place("solve"), place("ipc"), place("<b>wait</b>")], [[0, 0], [0, 2], [1, 0]]);
    assert_eq!(trace.metadata().host(of(&rows, "<b>wait</b>")[0].line), Some("n2"));
    assert!(shell.ok(&format!("slog2-print --summary {PART}")).out.contains("1700000000000000000"));
}

#[test]
fn any_cut_after_the_header_opens_and_no_damage_panics() {
    let shell = Shell::new();
    let whole = fs::read(shell.path(PART)).unwrap();
    let header = whole.iter().position(|&byte| byte == b'\n').unwrap();
    let opens = |bytes: &[u8]| {
        fs::write(shell.path("x"), bytes).unwrap();
        open(shell.path("x"), &Resources::default()).is_ok()
    };
    for at in (1..whole.len()).step_by(7) {
        assert_eq!(opens(&whole[..at]), at >= header, "cut at {at}");
        let mut damaged = whole.clone();
        damaged[at] = b"9-e\""[at % 4];
        opens(&damaged);
    }
    assert!(opens(&[whole, vec![0; 200_000]].concat()), "a crash can leave NULs at the end");
}

#[test]
fn damage_is_named_and_can_be_salvaged() {
    let shell = Shell::new();
    shell.ok(&format!("sed '10s/from/x/' {PART} > bad; sed '1s/:1,/:2,/' {PART} > later"));
    shell.fails(1, "slog2-print bad", "line 10 is no entry");
    assert!(shell.ok("slog2-print --salvage bad").err.contains("1 damaged line left out"));
    shell.fails(1, "slog2-print later", "version 2");
}

#[test]
fn a_recording_survives_the_meters_death() {
    let shell = shell();
    let ran = script(
        &shell,
        "trace-meter -o a -- ./work until=go &
         eventually grep -q '\"number\":5' a.part
         trace-meter -o a -- true || echo $?
         kill -KILL $!; touch go; test ! -e a",
    );
    assert!(ran.out == "1\n" && ran.err.contains("another meter is recording"), "{}", ran.err);
    assert!(of(&shell.rows("a.part"), "cpu").len() >= 6);
    assert!(
        shell.ok("slog2-merge a.part ring.clog2 -o both").err.contains("recorded only in part")
    );
}

#[test]
fn a_full_disk_ends_the_recording_and_not_the_program() {
    let shell = shell();
    let script =
        "ulimit -f 1; trace-meter --interval 10ms -o a -- sh -c 'sleep 1.5; echo finished'";
    assert_eq!(shell.fails(1, script, "the recording stops here").out, "finished\n");
    assert!(!shell.rows("a.part").is_empty());
}

#[test]
fn a_pipe_gets_the_trace() {
    let shell = Shell::new();
    assert!(
        shell
            .ok("trace-meter -o /dev/stdout -- sleep 0.2 | slog2-print --summary")
            .out
            .contains("cpu")
    );
}

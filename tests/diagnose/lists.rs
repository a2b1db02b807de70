//! The problem list, written by `trace-diagnose` and read by `trace-project`.

use std::fs;

use crate::common::Shell;

#[test]
fn the_list_has_the_keys_of_the_format() {
    let shell = Shell::new();
    let list = shell.ok("trace-diagnose halo.clog2 --format problems").out;
    let late = list.split("\n\n").nth(2).unwrap();
    assert!(late.starts_with("ProblemId 2\nProblemClass "));
    let folder = format!("TraceFilePath \"{}\"", shell.path("").canonicalize().unwrap().display());
    for line in [
        "ProblemName \"Late sender: rank 5\"",
        &folder,
        "TraceFileName \"halo.clog2\"",
        "StartTimeStamp 0.40895",
        "Thread 2 5\n",
    ] {
        assert!(late.contains(line), "{line} in {late}");
    }
}

#[test]
fn marks_are_at_their_time_and_row() {
    let shell = Shell::new();
    fs::write(shell.path("list"), "ProblemId: 4\r\nProblemName = \"Mine\"\r\nStartTimeStamp 255 ms\r\nStopTimeStamp 0.495s\r\nThread 2 99\r\n").unwrap();
    let picture = "trace-project halo.clog2 --time 0:1 --width 100 --mark list";
    let text = shell.ok(&format!("NO_COLOR=1 {picture} --format term")).out;
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[2].starts_with("2 │") && text.contains("[1] Mine."), "{text}");
    assert_eq!(lines[3], format!("  │{}└──────────[1]──────────┘", " ".repeat(25)));
    assert!(shell.ok(&format!("{picture} --format svg")).out.contains("#d00000"));
    shell.fails(2, &format!("{picture} -o sample.slog2"), "--mark needs a picture");
    shell.ok("echo 'StartTimeStamp 100' >> list");
    shell.fails(
        1,
        &format!("{picture} -o a.png"),
        "list: line 6, column 16: a time without a unit",
    );
}

#[test]
fn only_the_problems_of_this_trace_are_marked() {
    let shell = Shell::new();
    shell.ok("trace-diagnose halo.clog2 -o both.problems; printf 'ProblemId 9\\nProblemName \"Elsewhere\"\\nTraceFileName \"calm.clog2\"' >> both.problems");
    let ran = shell.ok("trace-project halo.clog2 --mark both.problems --format term");
    assert!(ran.out.contains("[3] Late sender") && !ran.out.contains("Elsewhere"));
    assert!(ran.err.contains("1 problem of --mark left out"));
}

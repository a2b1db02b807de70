//! Calls of no length stay in the calls that made them.

use crate::common::clog2::Log;
use crate::common::{Shell, mpe};
use crate::shell_with;

/// A run under a coarse clock: a name enters, `/` leaves, and `.` is a tick.
const RUN: &str = "main . a / a b / / long . b / / a / next a / . / b / . /";
/// Its call paths with their visits, read off that line.
const VISITS: [&str; 8] = [
    "main 1",
    "main/a 3",
    "main/a/b 1",
    "main/b 1",
    "main/long 1",
    "main/long/b 1",
    "main/next 1",
    "main/next/a 1",
];
const NAMES: [&str; 5] = ["main", "a", "b", "long", "next"];

/// The time, the name, and whether it enters.
fn records() -> Vec<(u32, &'static str, bool)> {
    let (mut time, mut open, mut records) = (0, Vec::new(), Vec::new());
    for word in RUN.split(' ') {
        match word {
            "." => time += 1,
            "/" => records.push((time, open.pop().unwrap(), false)),
            name => {
                open.push(name);
                records.push((time, name, true));
            }
        }
    }
    records
}

#[track_caller]
fn visits(shell: &Shell, input: &str) -> Vec<String> {
    let csv =
        shell.ok(&format!("{input} | trace-profile --views --metric visits --format csv")).out;
    let rows = csv.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>());
    let rows = rows.filter(|cells| !cells[1].starts_with('('));
    let mut rows: Vec<_> = rows.map(|cells| format!("{} {}", cells[1], cells[4])).collect();
    rows.sort();
    rows
}

fn chrome() -> Shell {
    let event = |(time, name, enters)| {
        let phase = if enters { "B" } else { "E" };
        format!(r#"{{"ph":"{phase}","name":"{name}","pid":0,"tid":0,"ts":{time}}}"#)
    };
    let events: Vec<_> = records().into_iter().map(event).collect();
    shell_with(&[("t.json", &format!("[{}]", events.join(",")))])
}

#[test]
fn begin_and_end_events_keep_their_nesting_through_every_tool() {
    let shell = chrome();
    for tools in [
        "cat t.json",
        "trace-import t.json --leaf-size 1",
        "slog2-edit t.json --shift 1ms --scale 2",
        "slog2-merge t.json | slog2-lineidmap --states",
        "slog2-composite -q t.json --major long --minor b",
        "trace-export t.json",
    ] {
        assert_eq!(visits(&shell, tools), VISITS, "{tools}");
    }
    let without_a = ["main 1", "main/b 2", "main/long 1", "main/long/b 1", "main/next 1"];
    assert_eq!(visits(&shell, "slog2-filter t.json --exclude a"), without_a);
    assert!(shell.rows("t.json").iter().all(|row| row.info == serde_json::json!({})));
}

#[test]
fn asynchronous_events_and_events_out_of_order_keep_their_nesting() {
    let shell = chrome();
    let as_async = r#"sed 's/"ph":"B"/"ph":"b","id":1/g; s/"ph":"E"/"ph":"e","id":1/g' t.json"#;
    assert_eq!(visits(&shell, as_async), VISITS);
    let late_first = r#"[{"ph":"B","name":"a","ts":1},{"ph":"E","ts":1},{"ph":"E","ts":1},
        {"ph":"B","name":"main","ts":0}]"#;
    assert_eq!(visits(&shell, &format!("echo '{late_first}'")), ["main 1", "main/a 1"]);
}

fn clog2() -> Shell {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 1, 5);
    let start = |name| 600 + 2 * NAMES.iter().position(|&known| known == name).unwrap() as i32;
    for (time, name, enters) in records() {
        log.event(time.into(), 0, start(name) + i32::from(!enters));
    }
    // The states lack the value that their format announces.
    NAMES
        .into_iter()
        .for_each(|name| log.define_state((start(name), start(name) + 1), name, "to=%s"));
    log.finish();
    shell
}

#[test]
fn a_log_keeps_its_nesting() {
    let shell = clog2();
    assert_eq!(visits(&shell, "clog2-to-slog2 log"), VISITS);
    assert!(shell.rows("log").iter().all(|row| row.info == serde_json::json!({})));
    shell.ok("clog2-to-slog2 log -o t.slog2");
    shell.check("t.slog2");
}

#[test]
fn mpe_reads_the_states_that_have_a_sequence() {
    let Some(print) = mpe("slog2printserial") else { return };
    let ran = clog2().ok(&format!("clog2-to-slog2 log -o t.slog2; {print} t.slog2"));
    assert_eq!((ran.out.matches("Primitive[").count(), &ran.err[..]), (10, ""), "{}", ran.out);
}

#[test]
fn paired_events_keep_their_nesting() {
    let row =
        |(time, name, enters)| format!("{time},{name} {}\n", if enters { "in" } else { "out" });
    let rows: String = records().into_iter().map(row).collect();
    let shell = shell_with(&[("t.csv", &format!("start,name\n{rows}"))]);
    let pairs = NAMES.map(|name| format!("--pair-events '{name} in' '{name} out'")).join(" ");
    let script = format!("trace-import t.csv --columns start=start | slog2-edit {pairs}");
    assert_eq!(visits(&shell, &script), VISITS);
}

#[test]
fn without_an_order_they_are_siblings() {
    let table = "start,end,name\n0,2,main\n1,1,a\n1,1,b\n1,1,a\n2,2,a\n";
    let expected = ["main 1", "main/a 3", "main/b 1"];
    assert_eq!(visits(&shell_with(&[("t.csv", table)]), "cat t.csv"), expected);
}

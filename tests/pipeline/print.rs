//! `slog2-print`, and the selection flags.

use std::fs;

use crate::common::Shell;
use crate::common::clog2::Log;
use crate::{PIPELINE, count};

#[test]
fn the_summary_has_the_known_totals() {
    let shell = Shell::new();
    let out = shell.ok("slog2-print halo.clog2 --summary").out;
    assert!(
        out.contains("2266 states, 16 events, 881 arrows") && out.contains("timelines  8 "),
        "{out}"
    );
    assert!(shell.ok("slog2-print comms.slog2 --summary").out.contains("6 (6 ranks, 18 lines)"));
    let row =
        shell.ok("slog2-print halo.clog2 --summary --ranks 1 --category compute --format csv").out;
    assert!(row.starts_with("category,topology,count,time\ncompute,state,30,1.202"), "{row}");
    let time =
        |flags| shell.ok(&format!("slog2-print halo.clog2 --summary {flags} | grep compute")).out;
    assert_eq!(time(""), time("--time 0%:"));
}

#[test]
fn selections() {
    let shell = Shell::new();
    for (flags, rows) in [
        ("--category 'mpi_s*()'", 12),
        ("--category 'MPI_*' --exclude '*_comm_*,nothing' --ranks 0,2-3", 3 * 16),
        ("--where 'msg_size >= 512 and msg_tag != 12'", 4),
        ("--where 'category == \"message\" and rank == 3 and end_rank == 0'", 3),
        ("--lines 0 --category message", 6),
        ("--time 1s:", 0),
        ("--time -1s:100% --category Nope --allow-missing", 0),
    ] {
        assert_eq!(shell.rows(&format!("ring.slog2 {flags}")).len(), rows, "{flags}");
    }
    let outlier = shell.rows("halo.clog2 --category compute --where 'duration > 200ms'");
    assert_eq!((outlier.len(), &outlier[0].rank), (1, &6.into()));
    let touching =
        format!("halo.clog2 --time {0}:{0} --ranks 6 --category compute", outlier[0].end);
    assert_eq!(shell.rows(&touching), outlier);
    shell.fails(1, "slog2-print ring.slog2 --category MPI_Sned", "the nearest: MPI_Send");
    shell.fails(1, "slog2-print ring.slog2 --where 'msg_sise > 1'", "the nearest: msg_size");
    shell.fails(
        1,
        r#"slog2-print ring.slog2 --where "not category == 'mpi_send'""#,
        "the nearest: MPI_Send",
    );
    shell.fails(2, r#"slog2-print ring.slog2 --where "rank in (1, 'a:2')""#, "rank is a number");
    assert!(shell.ok("slog2-print ring.slog2 --time 50%:1ms").err.contains("none of the trace"));
    shell.fails(1, "slog2-print ring.slog2 --ranks server:1", "no source");
    shell.fails(2, "slog2-print ring.slog2 --where 'duration >'", "column 11");
    shell.fails(2, "slog2-print ring.slog2 --time 2s:1s", "ends before it starts");
}

#[test]
fn rows_are_in_the_order_asked_for_even_inside_composites() {
    let shell = Shell::new();
    shell.ok(PIPELINE);
    assert!(shell.rows("out.slog2").is_sorted_by_key(|row| row.start));
    let by_end = shell.rows("out.slog2 --order end");
    assert!(by_end.is_sorted_by_key(|row| row.end) && by_end.len() == 618);
    assert_eq!(count(&shell.rows("out.slog2 --category 'COMP_*'"), "state"), 418);
    let text = shell.ok("slog2-print out.slog2 --ranks stdin:0 --time :3ms").out;
    assert!(text.contains("COMP_TYPJob  jid=1  (composite 1, 1 member)\n    0.002083776     0.053118140  51.03 ms  4             Job  jid=1\n"), "{text}");
}

#[test]
fn csv_and_jsonl_say_the_same() {
    let shell = Shell::new();
    let out = shell.ok("slog2-print info.slog2 --format csv").out;
    let mut table = csv::Reader::from_reader(out.as_bytes());
    assert_eq!(
        out.lines().next(),
        Some("start,end,topology,category,line,end_line,rank,composite,info")
    );
    let rows = shell.rows("info.slog2");
    assert_eq!(rows.len(), 42);
    for (record, row) in table.records().map(Result::unwrap).zip(&rows) {
        assert_eq!(
            (record[0].parse(), record[1].parse(), &record[3]),
            (Ok(row.start), Ok(row.end), &row.category[..])
        );
        assert_eq!(serde_json::from_str::<serde_json::Value>(&record[8]).unwrap(), row.info);
    }
}

#[test]
fn names_stay_text() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 1, 1);
    log.event(1.0, 0, 600);
    log.event_with(2.0, 0, 601, b"\0\x04\x1b\xc2\x9b\"");
    log.define_state((600, 601), "=cmd|\x1b[2J,\"x\"", "\x07s=%s");
    log.finish();
    for flags in ["", "--summary", "--format csv", "--format jsonl", "--summary --format csv"] {
        let out = shell.ok(&format!("slog2-print log {flags}")).out;
        assert!(!out.contains(|c: char| c.is_control() && c != '\n'), "{flags}: {out:?}");
    }
    assert!(shell.ok("slog2-print log --format csv").out.contains(",\"'=cmd|␛[2J,\"\"x\"\"\","));
    assert_eq!(shell.rows("log")[0].category, "=cmd|\x1b[2J,\"x\"");
}

#[test]
fn the_check_fails_on_breaches_and_warns_of_mpes_habits() {
    let shell = Shell::new();
    assert!(shell.ok("slog2-print halo-skewed.slog2 --check").err.contains("warning"));
    let whole = fs::read(shell.path("ring.slog2")).unwrap();
    // The largest block size, the root's own start, and the first drawable's category and line.
    for (at, breach) in [
        (20, "largest block size"),
        (108, "directory entry"),
        (149, "undefined category"),
        (165, "lacks lines"),
    ] {
        let mut bytes = whole.clone();
        bytes[at + usize::from(at == 20) * 2] = if at == 20 { 0 } else { 0x41 };
        fs::write(shell.path("bad"), bytes).unwrap();
        shell.fails(1, "slog2-print bad --check", breach);
    }
}

#[test]
fn the_tree_lists_parents_before_children() {
    let out = Shell::new().ok("clog2-to-slog2 ring.clog2 --leaf-size 1000 | slog2-print --tree --format csv | cut -d, -f1,2").out;
    assert!(out.starts_with("depth,position\n2,0\n1,0\n0,0\n0,1\n1,1\n0,2\n"), "{out}");
}

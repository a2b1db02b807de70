//! What `-o` may replace, and what it leaves behind.

use std::fs;

use crate::common::{Shell, has_program};
use crate::shell_with;

const TABLE: &str = "start,end,name,rank\n0,1,a,0\n0,2,a,1\n";
const MESH: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

/// Runs `script`, whose `-o` replaces the input `file`, and checks that the input is kept.
#[track_caller]
fn keeps(shell: &Shell, script: &str, file: &str) {
    let before = fs::read(shell.path(file)).unwrap();
    let err = shell.ok(script).err;
    assert!(err.contains(&format!("is kept as {file}.orig\n")), "{script}: {err}");
    assert!(fs::read(shell.path(file)).unwrap() != before, "{script}");
    assert!(fs::read(shell.path(&format!("{file}.orig"))).unwrap() == before, "{script}");
    shell.ok(&format!("mv {file}.orig {file}"));
}

#[test]
fn an_input_that_is_replaced_by_something_else_is_kept() {
    let shell =
        shell_with(&[("t.csv", TABLE), ("0.obj", MESH), ("1.obj", MESH), ("names", "0,a\n")]);
    shell.ok("trace-diagnose --print-rules -o rules.toml; echo '# mine' >> rules.toml
              cp stored/labels-1.csv labels.csv; cp stored/list-1.problems list; cp ring.clog2 log
              cp -rL eztrace-ring archive; echo ring.slog2 > paths; ln -s ring.slog2 link.slog2");
    for (script, file) in [
        ("trace-project ring.slog2 -o ring.slog2", "ring.slog2"),
        ("trace-project ring.slog2 -o link.slog2", "./ring.slog2"),
        ("trace-project -o ring.slog2 < ring.slog2", "ring.slog2"),
        ("trace-project link.slog2 --format png -o ring.slog2", "ring.slog2"),
        ("trace-project halo.clog2 --mark list --format svg -o list", "list"),
        ("trace-diagnose torch-rank-0.json -o torch-rank-0.json", "torch-rank-0.json"),
        ("trace-diagnose --rules rules.toml --print-rules -o rules.toml", "rules.toml"),
        ("trace-diagnose --learn labels.csv -o labels.csv", "labels.csv"),
        ("trace-export torch-rank-0.json -o torch-rank-0.json", "torch-rank-0.json"),
        ("trace-profile t.csv --mesh 0.obj 1.obj --format vtu -o 1.obj", "1.obj"),
        ("trace-profile halo.clog2 --baseline t.csv -o t.csv", "t.csv"),
        ("trace-import t.csv --like ring.slog2 -o ring.slog2", "ring.slog2"),
        ("trace-import archive -o archive/eztrace_log.def", "archive/eztrace_log.def"),
        ("slog2-print ring.clog2 --format csv -o ring.clog2", "ring.clog2"),
        ("slog2-edit ring.slog2 --names names -o names", "names"),
        ("slog2-merge @paths -o paths", "paths"),
        ("slog2-filter log -o log", "log"),
        ("slog2-filter --salvage ring.slog2 -o ring.slog2", "ring.slog2"),
        ("trace-meter --no-graph -o log -- cat log > /dev/null", "log"),
    ] {
        keeps(&shell, script, file);
    }
}

#[test]
fn an_earlier_original_is_not_replaced() {
    let shell = shell_with(&[("t.csv", TABLE), ("t.csv.orig", "mine")]);
    assert!(shell.ok("slog2-print t.csv -o t.csv").err.contains("kept as t.csv.orig.2"));
    assert_eq!(shell.ok("cat t.csv.orig t.csv.orig.2").out, format!("mine{TABLE}"));
}

#[test]
fn a_trace_is_rewritten_in_place_unless_it_is_write_protected() {
    let shell = Shell::new();
    let ran = shell.ok("gzip -k ring.slog2; slog2-filter ring.slog2.gz --ranks 0 -o ring.slog2.gz
        slog2-edit ring.slog2 --shift 1s -o ring.slog2; slog2-filter --ranks 0-1 -o ring.slog2 < ring.slog2
        slog2-merge comms.slog2 ring.slog2 -o ring.slog2; trace-import ring.slog2 -o ring.slog2
        slog2-print ring.slog2 -o other.txt; slog2-print ring.slog2 -o other.txt; find . -name '*.orig*'");
    assert_eq!((&ran.out[..], &ran.err[..]), ("", ""));
    keeps(
        &shell,
        "chmod a-w ring.slog2; slog2-edit ring.slog2 --shift 1s -o ring.slog2",
        "ring.slog2",
    );
}

#[test]
fn the_extension_of_a_format_that_is_not_written_is_refused() {
    let shell = Shell::new();
    for command in [
        "slog2-print ring.slog2 -o x.feather",
        "slog2-print ring.slog2 --check -o x.csv",
        "slog2-filter ring.slog2 -o x.folded",
        "slog2-filter ring.slog2 -o x.txt",
        "trace-export ring.slog2 -o x.pftrace",
        "trace-profile ring.slog2 -o x.h5",
        "trace-project ring.slog2 -o x.mp4",
        "trace-diagnose ring.slog2 -o x.sqlite.gz",
        "trace-diagnose --print-rules -o x.json",
    ] {
        shell.fails(2, command, "-o x.");
    }
    assert_eq!(shell.ok("find . -name 'x.*'").out, "");
    shell.ok("slog2-print ring.slog2 -o x.rank0; slog2-print ring.slog2 --format csv -o x.feather");
}

/// A scratch folder with `out/x`, and the start of a script whose tools need a named temporary file.
fn without_tmpfile() -> Option<(Shell, &'static str)> {
    let shell = shell_with(&[("shim.c", include_str!("no_tmpfile.c"))]);
    has_program("cc").then(|| {
        shell
            .ok("cc -shared -fPIC shim.c -o shim.so; mkdir out; echo old > out/x; chmod 640 out/x");
        (shell, "export LD_PRELOAD=$PWD/shim.so TMPDIR=out;")
    })
}

#[test]
fn a_named_temporary_file_becomes_the_output_or_is_removed() {
    let Some((shell, start)) = without_tmpfile() else { return };
    let left = || shell.ok("ls -A out; stat -c %a out/x; head -c 3 out/x").out;
    shell.fails(
        1,
        &format!("{start} head -c 3000 ring.slog2 | slog2-filter -o out/x"),
        "cut short",
    );
    shell.fails(
        1,
        &format!("{start} ulimit -f 40; slog2-print halo-skewed.slog2 -o out/x"),
        "too large",
    );
    assert_eq!(left(), "x\n640\nold");
    shell.ok(&format!("{start} cat ring.clog2 | slog2-print --format csv -o out/x"));
    assert_eq!(left(), "x\n640\nsta");
}

#[test]
fn a_signal_removes_a_named_temporary_file() {
    let Some((shell, start)) = without_tmpfile() else { return };
    for (signal, status) in [("TERM", 143), ("XCPU", 152)] {
        // Opening the FIFO waits for the tool, which by then has opened its output.
        let script = format!(
            "{start} ulimit -c 0; rm -f fifo; mkfifo fifo; slog2-merge fifo -o out/x & exec 3> fifo
             ls -A out; kill -{signal} $!; wait $!"
        );
        let during = shell.fails(status, &script, "").out;
        assert!(during.contains(".slog2-tools-"), "{during}");
        assert_eq!(shell.ok("ls -A out; cat out/x").out, "x\nold\n");
    }
}

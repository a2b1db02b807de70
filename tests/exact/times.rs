//! Times that are rounded, aligned or backwards.

use crate::shell_with;

/// The second event is 54 years after the first, where an f64 has steps of 238 ns.
const STRAY: &str = r#"[{"ph":"i","name":"boot","pid":0,"tid":0,"ts":0},
    {"ph":"X","name":"a","pid":0,"tid":0,"ts":1700000000000000.1,"dur":0.9}]"#;
const STRAY_ROWS: &str =
    "start_ns,end_ns,name\n0,0,boot\n1700000000000000100,1700000000000001000,a\n";
const SHORT: &str = "start_ns,end_ns,name\n100,1000,a\n";

#[test]
fn lost_nanoseconds_are_reported() {
    let shell =
        shell_with(&[("stray.json", STRAY), ("stray.csv", STRAY_ROWS), ("short.csv", SHORT)]);
    // 100 ns become 0, and 1,000 ns become 4 steps or 954 ns.
    for script in [
        "trace-import stray.json",
        "trace-import stray.csv",
        "slog2-edit short.csv --shift 1700000000s",
        "slog2-merge short.csv short.csv --offset 1=1700000000s",
    ] {
        let err = shell.ok(&format!("{script} -o out")).err;
        assert!(err.contains("2 times rounded by up to 100.0 ns"), "{script}: {err}");
    }
    for script in [
        "grep -v boot stray.csv | trace-import",
        "slog2-edit short.csv --shift 86400s",
        "slog2-edit -q short.csv --shift 1700000000s | slog2-merge | slog2-edit --shift -1700000000s",
    ] {
        assert_eq!(shell.ok(&format!("{script} -o out")).err, "", "{script}");
    }
}

/// A table of a `gemm` of 100 ms, and of barriers that end at these milliseconds.
fn barriers(ends: &[f64]) -> String {
    let rows: String = ends.iter().map(|end| format!("{},{end},barrier,1\n", end - 1.0)).collect();
    format!("start_ms,end_ms,name,rank\n0,100,gemm,0\n{rows}")
}

#[test]
fn a_drift_that_no_clock_has_is_not_applied() {
    let ends: Vec<f64> = (0..200).map(|n| f64::from(100 * n + 1)).collect();
    let shell = shell_with(&[
        ("long", &barriers(&ends)),
        ("late", &barriers(&[&ends[..195], &ends[196..]].concat())),
        ("a", &barriers(&[1.0, 101.0, 201.0, 301.0])),
        ("missed", &barriers(&[1.0, 201.0, 301.0, 401.0])),
        ("jitter", &barriers(&[5.0, 108.0, 206.0, 309.0])),
    ]);
    shell.fails(
        1,
        "slog2-merge a missed --align barrier -o out",
        "missed: --align: the ends of barrier are not the same",
    );
    shell.fails(
        1,
        "slog2-merge long late --align barrier -o out",
        "there are 199 here and 200 there",
    );
    let err = shell.ok("slog2-merge a jitter --align barrier -o out").err;
    assert!(
        err.contains("offset -6.000 ms, no drift") && err.contains("2.000 ms remains"),
        "{err}"
    );
    let gemm = &shell.rows("out --ranks jitter: --category gemm")[0];
    assert!((gemm.start + 0.006).abs() + (gemm.end - 0.094).abs() < 1e-12, "{gemm:?}");
}

#[test]
fn the_check_warns_of_what_runs_backwards() {
    let table = "start,end,topology,category,line,end_line\n0.9,0.8,state,work,1,1\n\
                 1.0,0.998,arrow,message,0,1\n2.0,1.999,arrow,message,1,0\n2,3,arrow,message,1,0\n";
    let ran = shell_with(&[("t.csv", table)]).ok("trace-import -q t.csv | slog2-print --check");
    assert_eq!(ran.out, "ok\n");
    assert!(
        ran.err.contains("2 backward arrows by up to 2.000 ms, from rank 0 to rank 1"),
        "{}",
        ran.err
    );
    assert!(ran.err.contains("1 backward state by up to 100.0 ms, on rank 1"), "{}", ran.err);
}

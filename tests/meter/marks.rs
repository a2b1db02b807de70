//! The marks library, as its Makefile installs it.

use std::process::Command;
use std::sync::LazyLock;

use slog2_tools::{Resources, open};

use crate::common::{Shell, has_program};
use crate::{PROGRAMS, of};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/marks");
const PREFIX: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/meter-marks");

static INSTALLED: LazyLock<()> = LazyLock::new(|| {
    let mut make = Command::new("make");
    make.args([
        "-C",
        FOLDER,
        "install",
        &format!("PREFIX={PREFIX}"),
        concat!("CARGO=", env!("CARGO")),
    ]);
    let output = make.env("CARGO_TARGET_DIR", format!("{PREFIX}/target")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
});

/// A folder in which `build` has made `./app`.
fn built(build: &str) -> Shell {
    LazyLock::force(&INSTALLED);
    let shell = Shell::new();
    shell.ok(&format!("P='{PREFIX}' SOURCES='{PROGRAMS}'; {build}"));
    shell
}

const STATIC_C: &str =
    r#"cc -I"$P/include" "$SOURCES/marks.c" "$P/lib/libtrace_meter.a" -pthread -ldl -o app"#;

#[track_caller]
fn assert_marks_arrive(shell: &Shell) {
    assert_eq!(shell.ok("./app").out, "0\n");
    assert_eq!(shell.ok("trace-meter -m cpu -o a -- ./app").out, "1\n");
    let rows = shell.rows("--exclude cpu a");
    let [first, second] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!([&first.category, &second.category], ["assemble", "solve"]);
    assert!(first.end - first.start >= 0.2 && second.end - second.start >= 0.1);
    assert_eq!((first.end, first.line), (second.start, second.line));
    let trace = open(shell.path("a"), &Resources::default()).unwrap();
    let color = |name| trace.metadata().categories.iter().find(|c| c.name == name).unwrap().color;
    assert_eq!([color("assemble"), color("solve")], [0xff46_82b4, 0xffff_8800]);
    shell.check("a");
}

#[test]
fn marks_arrive_from_c_with_either_library() {
    assert_marks_arrive(&built(STATIC_C));
    assert_marks_arrive(&built(
        r#"cc -I"$P/include" "$SOURCES/marks.c" -L"$P/lib" -Wl,-rpath,"$P/lib" -ltrace_meter -o app
           [[ $(ldd app) == *libtrace_meter.so* ]]"#,
    ));
}

#[test]
fn marks_arrive_from_fortran() {
    if has_program("gfortran") {
        assert_marks_arrive(&built(
            r#"gfortran "$P/include/trace_meter.f90" "$SOURCES/marks.f90" "$P/lib/libtrace_meter.a" -pthread -ldl -o app"#,
        ));
    }
}

#[test]
fn marks_arrive_from_rust() {
    let build = format!("'{}' build --locked --manifest-path '{FOLDER}/Cargo.toml'", env!("CARGO"));
    let copy = r#"cp "$P/target/marks/examples/phases" app"#;
    assert_marks_arrive(&built(&format!(
        r#"{build} --profile marks --example phases --target-dir "$P/target"; {copy}"#
    )));
}

#[test]
fn a_flood_of_marks_blocks_nothing_and_is_counted() {
    let shell = built(STATIC_C);
    // The meter is stopped throughout, so only the newest 16,384 of 100,003 marks are left.
    let stalled = "kill -STOP $PPID; until grep -q ^State:.T /proc/$PPID/status; do :; done; ./app 100000; kill -CONT $PPID";
    let ran = shell.ok(&format!("trace-meter -m cpu -o a -- sh -c '{stalled}'"));
    assert!(ran.err.contains("16384 marks, 83619 marks dropped"), "{}", ran.err);
    let rows = shell.rows("a");
    assert_eq!(["burst", "assemble", "solve"].map(|label| of(&rows, label).len()), [16_381, 1, 1]);
}

#[test]
fn an_alarm_knows_the_phase() {
    let shell = built(STATIC_C);
    shell.fails(
        3,
        "trace-meter --interval 10ms --alarm \"phase == 'assemble'\" -- ./app",
        "1 alarm",
    );
}

#[test]
fn an_address_from_another_host_touches_no_file() {
    let shell = built(STATIC_C);
    let script =
        "ln -s ring.clog2 link; TRACE_METER_MARKS='link 00' ./app; TRACE_METER_MARKS=x ./app";
    assert_eq!(shell.ok(script).out, "0\n0\n");
}

//! `trace-meter` on real programs.

#[path = "../common/mod.rs"]
mod common;

mod alarms;
mod collect;
mod command;
mod counts;
mod marks;
mod recording;
mod sender;
mod terminal;

use std::process::Command;
use std::sync::LazyLock;

use common::{Ran, Row, Shell, has_program};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/meter/programs");

static WORK: LazyLock<String> = LazyLock::new(|| {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/meter-work");
    let source = format!("{PROGRAMS}/work.c");
    assert!(
        Command::new("cc").args(["-pthread", "-o", program, &source]).status().unwrap().success()
    );
    program.to_owned()
});

/// A scratch folder with `./work`. Rust links with `cc`, so that is there.
fn shell() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("cp '{}' work", *WORK));
    shell
}

/// Runs a script that must succeed, with the functions of helpers.sh.
#[track_caller]
fn script(shell: &Shell, script: &str) -> Ran {
    shell.ok(&format!(". '{PROGRAMS}/helpers.sh'\n{script}"))
}

fn value(row: &Row) -> f64 {
    row.info["value"].as_f64().unwrap()
}

fn of<'a>(rows: &'a [Row], category: &str) -> Vec<&'a Row> {
    rows.iter().filter(|row| row.category == category).collect()
}

/// The count that a rate adds up to.
fn total(rows: &[Row], metric: &str) -> f64 {
    of(rows, metric).iter().map(|row| value(row) * (row.end - row.start)).sum()
}

#[test]
fn help_examples_run() {
    if has_program("mpiexec") {
        Shell::new().help_examples("trace-meter");
    }
}

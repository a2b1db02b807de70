//! The library example.

use crate::common::{Row, Shell};

#[allow(dead_code)] // Its `main`.
#[path = "../../examples/long_waits.rs"]
mod long_waits;

#[test]
fn the_example_copies_a_log_and_marks_its_long_waits() {
    let shell = Shell::new();
    let path = |name| shell.path(name).display().to_string();
    let marked = long_waits::mark_long_waits(&path("halo.clog2"), &path("waits.slog2")).unwrap();
    shell.check("waits.slog2");
    assert_eq!(shell.rows("waits.slog2 --exclude 'long wait'"), shell.rows("halo.clog2"));

    // Seven ranks wait for the late sender, and seven for the outlier.
    assert_eq!(marked, 14);
    let calls = shell.rows("halo.clog2 --category 'MPI_*' --where 'duration > 100ms'");
    let marks = shell.rows("waits.slog2 --category 'long wait'");
    let call = |row: &Row| (row.line, row.start, row.end - row.start);
    let mark = |row: &Row| (row.line, row.start, row.info["seconds"].as_f64().unwrap());
    assert_eq!(Vec::from_iter(marks.iter().map(mark)), Vec::from_iter(calls.iter().map(call)));
}

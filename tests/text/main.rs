//! Text as people and programs really save it: its encoding, its side tables, its JSON and its names.

#[path = "../common/mod.rs"]
mod common;

mod encodings;
mod json;
mod names;
mod notes;
mod side_tables;

use common::Shell;

/// A shell whose folder has these files too.
fn shell_with<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Shell {
    let shell = Shell::new();
    for (name, content) in files {
        std::fs::write(shell.path(name), content).unwrap();
    }
    shell
}

/// The category of each row that `slog2-print` gives with these arguments.
#[track_caller]
fn categories(shell: &Shell, arguments: &str) -> Vec<String> {
    shell.rows(arguments).into_iter().map(|row| row.category).collect()
}

/// The name of each timeline of a trace, which may be a process substitution.
#[track_caller]
fn timeline_names(shell: &Shell, trace: &str) -> Vec<String> {
    let rows = shell.ok(&format!("trace-project {trace} --format csv --width 1")).out;
    rows.lines().map(|row| row.split(',').next().unwrap().to_owned()).collect()
}

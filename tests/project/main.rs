//! trace-project, as a user runs it.

#[path = "../common/mod.rs"]
mod common;

mod annotated;
mod cache;
#[cfg(feature = "mpi")]
mod mpi;
mod painting;
mod pictures;
mod pixels;
mod sample;
mod usage;

use common::Shell;
use common::traces::{Item, write};

/// A scratch folder in which `t.slog2` has these items.
fn shell_with(items: &[Item]) -> Shell {
    let shell = Shell::new();
    write(&shell.path("t.slog2"), items);
    shell
}

/// The CSV that `trace-project` gives with these arguments.
#[track_caller]
fn csv(shell: &Shell, arguments: &str) -> String {
    shell.ok(&format!("trace-project --format csv {arguments}")).out
}

//! The tools that read and write SLOG2 and CLOG2.

#[path = "../common/mod.rs"]
mod common;

mod contract;
mod convert;
mod damaged;
mod edit;
mod inputs;
mod mpe_names;
mod operations;
mod print;
mod properties;
mod voice;

/// The README's pipeline. It leaves `out.slog2`.
const PIPELINE: &str = "clog2-to-slog2 mpi-write-test.clog2 -o client.slog2
    clog2-to-slog2 pvfs2-server.clog2 | slog2-merge client.slog2 - \
    | slog2-composite --major Job --minor BMI,Trove,Flow --same jid | slog2-lineidmap \
    | slog2-arrows -o out.slog2";

/// Rows without regard to their order.
fn unordered(rows: &[common::Row]) -> Vec<String> {
    let mut all: Vec<_> = rows.iter().map(|row| format!("{row:?}")).collect();
    all.sort();
    all
}

/// How many rows have this topology or category.
fn count(rows: &[common::Row], name: &str) -> usize {
    rows.iter().filter(|row| row.topology == name || row.category == name).count()
}

//! What cannot spill is refused before it outgrows the memory.

use slog2_tools::{Category, Metadata, Topology};

use crate::common::Shell;
use crate::common::traces::{Item, JOB, make, write};

#[test]
fn tables_past_the_limit_are_refused_until_the_memory_is_raised() {
    let shell = Shell::new();
    let mut metadata = Metadata::default();
    metadata
        .categories
        .extend((0..300_000).map(|index| Category::new(index, "f", Topology::State)));
    make(&shell.path("t"), |writer| writer.finish(metadata));
    shell.fails(1, "slog2-print t --tree --memory 64M", "t: its 300001 categories and");
    shell.ok("slog2-print t --tree --memory 300M");
}

#[test]
fn lanes_past_the_limit_are_refused() {
    let shell = Shell::new();
    let crossing = (0..250_000).map(|n| Item::state(JOB, 0, n.into(), (n + 250_000).into(), 0));
    write(&shell.path("t"), &Vec::from_iter(crossing));
    shell.fails(
        1,
        "slog2-lineidmap --states t -o out --memory 64M",
        "lanes take more than 256.0 MiB",
    );
    assert!(!shell.path("out").exists());
}

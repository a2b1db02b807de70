//! The index file.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::common::{Shell, clog2};
use crate::csv;

/// Makes `big.slog2`, which is large enough for its index to be kept.
pub fn big(shell: &Shell, ranks: i32) {
    clog2::halo(&shell.path("big.clog2"), ranks, 40_000);
    shell.ok("clog2-to-slog2 big.clog2 -o big.slog2");
}

#[test]
fn the_index_is_reused_until_it_does_not_fit() {
    let shell = Shell::new();
    big(&shell, 5);
    let (first, index) = (csv(&shell, "big.slog2 --memory 4K"), shell.path("big.slog2.index"));
    assert_eq!(first, csv(&shell, "big.clog2"));
    let written = || fs::metadata(&index).map(|file| (file.mtime(), file.mtime_nsec())).unwrap();
    let before = written();
    csv(&shell, "big.slog2 --time 1%:2% --ranks 1 --depth 1 --exact");
    assert_eq!((csv(&shell, "big.slog2"), written()), (first.clone(), before));
    for size in [0, 10, 5000] {
        shell.ok(&format!("truncate -s {size} big.slog2.index"));
        assert_eq!(csv(&shell, "big.slog2"), first);
        assert!(fs::metadata(&index).unwrap().len() > 5000);
    }
    big(&shell, 7);
    assert_eq!(csv(&shell, "big.slog2"), csv(&shell, "big.clog2"));
}

#[test]
fn where_it_cannot_be_beside_the_trace_it_is_in_the_cache_folder() {
    let shell = Shell::new();
    big(&shell, 5);
    shell.ok("echo my own notes >big.slog2.index; chmod 600 big.slog2");
    assert_eq!(csv(&shell, "big.slog2"), csv(&shell, "big.clog2"));
    let found = shell.ok("cat big.slog2.index; stat -c %a .cache/slog2-tools/*.index").out;
    assert_eq!(found, "my own notes\n600\n");
}

#[test]
fn a_small_or_piped_trace_leaves_no_file() {
    let shell = Shell::new();
    big(&shell, 5);
    csv(&shell, "ring.slog2");
    csv(&shell, "<big.slog2");
    assert_eq!(shell.ok("find . -name '*.index'").out, "");
}

#[test]
fn damaged_records_are_an_error_that_says_what_to_do() {
    let shell = Shell::new();
    big(&shell, 5);
    csv(&shell, "big.slog2");
    let mut bytes = fs::read(shell.path("big.slog2.index")).unwrap();
    bytes[100..50_000].fill(0xbb);
    fs::write(shell.path("big.slog2.index"), bytes).unwrap();
    shell.fails(1, "trace-project big.slog2 --format csv", "the index is damaged: delete it");
}

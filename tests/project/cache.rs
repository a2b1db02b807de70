//! The index file.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::common::{Shell, clog2};

/// With `--depth` a picture takes call paths, and so the index.
fn csv(shell: &Shell, arguments: &str) -> String {
    crate::csv(shell, &format!("--depth 99 {arguments}"))
}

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
    csv(&shell, "big.slog2 --time 1%:2% --ranks 1 --exact");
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
fn a_plain_picture_and_a_small_or_piped_trace_leave_no_file() {
    let shell = Shell::new();
    big(&shell, 5);
    shell.ok("trace-project big.slog2 -o x.png");
    csv(&shell, "ring.slog2");
    csv(&shell, "<big.slog2");
    assert_eq!(shell.ok("find . -name '*.index'").out, "");
}

#[test]
fn a_damaged_index_is_rebuilt_and_never_drawn() {
    let shell = Shell::new();
    big(&shell, 5);
    // This picture reads every record.
    let draw = || shell.ok("trace-project big.slog2 --format csv --exact -j 1");
    let (expected, index) = (draw().out, shell.path("big.slog2.index"));
    let whole = fs::read(&index).unwrap();
    let tail = [1, 9, 17, 25, 40, 400, 1000].map(|back| whole.len() - back);
    for at in (100..whole.len() - 5000).step_by(whole.len() / 5).chain(tail) {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        fs::write(&index, bytes).unwrap();
        let ran = draw();
        assert!(ran.out == expected && fs::read(&index).unwrap() == whole, "byte {at}");
        assert!(ran.err.contains("index was damaged") || tail.contains(&at), "byte {at}");
    }
}

#[test]
fn a_path_that_is_not_utf8_gets_its_index() {
    let shell = Shell::new();
    big(&shell, 5);
    shell.ok(
        r"mv big.slog2 $'caf\xe9'; trace-project $'caf\xe9' --exact -o x.png; test -s $'caf\xe9.index'",
    );
}

#[test]
fn the_index_is_smaller_than_half_the_trace() {
    let shell = Shell::new();
    big(&shell, 5);
    csv(&shell, "big.slog2");
    let [trace, index] =
        ["big.slog2", "big.slog2.index"].map(|name| shell.path(name).metadata().unwrap().len());
    assert!(2 * index < trace, "{index} of {trace}");
}

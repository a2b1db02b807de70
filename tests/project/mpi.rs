//! Three ranks give the bytes that one process gives.

use crate::annotated::metered;
use crate::cache::big;
use crate::common::{Shell, has_program};

#[test]
fn three_ranks_give_the_same_bytes() {
    if !has_program("mpiexec") {
        return;
    }
    let shell = Shell::new();
    big(&shell, 7);
    metered(&shell);
    for arguments in [
        "big.slog2",
        "big.slog2 --format png --worst compute --height 4",
        "big.slog2 --format csv --view summary --exact",
        "big.slog2 --format csv --view depth --ranks 5",
        "big.slog2 --format svg --time 1%:2% --color-by duration --exclude exchange --exact",
        "metered.slog2 --format svg",
        "pvfs2-server.clog2 --format csv",
    ] {
        shell.ok(&format!("trace-project {arguments} -o one"));
        shell.ok(&format!("mpiexec -n 3 trace-project {arguments} -o three; cmp one three"));
    }
    let shares = shell.ok("ls big.slog2.*of3.index").out;
    assert_eq!(shares.lines().count(), 3);
}

#[test]
fn an_error_ends_every_rank_and_is_told_once() {
    if has_program("mpiexec") {
        let script = "mpiexec -n 3 trace-project ring.slog2 --worst nothing -o x.png";
        assert_eq!(Shell::new().fails(1, script, "nothing").err.matches("--worst").count(), 1);
    }
}

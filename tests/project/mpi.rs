//! Three ranks give the bytes that one process gives.

use crate::annotated::metered;
use crate::cache::big;
use crate::common::{Shell, clog2, has_program};

#[test]
fn three_ranks_give_the_same_bytes() {
    if !has_program("mpiexec") {
        return;
    }
    let shell = Shell::new();
    big(&shell, 7);
    metered(&shell);
    for arguments in [
        "big.slog2 --format png",
        "big.slog2 --format svg --width 2 --color-by duration --exclude exchange",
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

#[test]
fn each_rank_paints_from_its_own_share_of_the_nodes() {
    if !has_program("mpiexec") {
        return;
    }
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 7, 400_000);
    shell.ok("clog2-to-slog2 log -o t.slog2");
    // A shell's count of the bytes read includes its children's.
    let count = "trace-project t.slog2 --format csv -o t.csv; sed -n s/^rchar:.//p /proc/$$/io";
    let out = shell.ok(&format!("mpiexec -n 3 sh -c '{count}'")).out;
    let size = shell.path("t.slog2").metadata().unwrap().len() as f64;
    let shares: Vec<_> = out.lines().map(|bytes| bytes.parse::<f64>().unwrap() / size).collect();
    assert!(
        shares.len() == 3 && shares.iter().all(|share| (0.25..0.6).contains(share)),
        "{shares:?}"
    );
}

//! Several inputs, which are opened side by side.

use crate::common::{Shell, clog2};

#[test]
fn bytes_and_messages_keep_the_order_of_the_inputs() {
    let shell = Shell::new();
    // The first input is the last to be done.
    clog2::halo(&shell.path("long.clog2"), 4, 50_000);
    let merge = "slog2-merge long.clog2 killed eztrace-ring - torch-rank-0.json \
        <(gzip <pvfs2-server.clog2) ring.slog2 comms.gz hpctoolkit info.clog2 <threads.clog2";
    shell.ok("gzip <comms.slog2 >comms.gz");
    let serial = shell.ok(&format!("{merge} -j 1 -o one")).err;
    assert!(serial.lines().count() > 2, "{serial}");
    for flags in ["-j 2", "-j 16 --memory 100K"] {
        assert_eq!(shell.ok(&format!("{merge} {flags} | cmp - one")).err, serial);
    }
}

#[test]
fn the_error_is_that_of_the_first_bad_input() {
    let shell = Shell::new();
    clog2::halo(&shell.path("long.clog2"), 4, 50_000);
    shell.ok("head -c -5000 long.clog2 >cut.clog2");
    let run = |threads| {
        let merge = format!("slog2-merge killed cut.clog2 absent killed -j {threads} -o out");
        shell.fails(1, &merge, "cut.clog2").err
    };
    assert!(run(1).contains("killed: ") && !run(1).contains("absent"));
    assert_eq!(run(4), run(1));
    shell.fails(1, "slog2-merge small.cubex absent -j 4 -o out", "it is a profile");
}

#[test]
fn a_fifo_is_opened_only_in_its_turn() {
    let shell = Shell::new();
    shell.ok("mkfifo a b");
    shell.fails(1, "slog2-merge ring.clog2 absent a -j 4 -o out", "absent");
    shell.ok("{ cat ring.clog2 >a; cat info.clog2 >b; } & slog2-merge a halo.clog2 b -j 4 -o out");
}

#[test]
fn many_threads_do_not_take_more_file_descriptors() {
    let shell = Shell::new();
    shell.ok(
        "for n in $(seq 100); do printf 'ring.clog2\\nper-rank\\notf2-two-ranks\\n'; done >list",
    );
    shell.ok("ulimit -n 160; slog2-merge @list -q -j 64 -o out");
}

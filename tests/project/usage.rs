//! Help, errors and edges.

use crate::common::Shell;
use crate::{csv, shell_with};

#[test]
fn the_help_examples_run() {
    Shell::new().help_examples("trace-project");
}

#[test]
fn what_cannot_be_drawn_is_refused_and_leaves_no_file() {
    let shell = Shell::new();
    for (status, flags, words) in [
        (2, "--width 0", "--width 0: expected 1 to 65536"),
        (2, "--height 65537", "--height 65537: expected 1 to 65536"),
        (2, "--width 60000 --height 60000", "raise --memory"),
        (2, "--depth 0", "1 or more"),
        (2, "--time 1ms:1ms", "is empty"),
        (2, "--time 0:1e300", "past the limit"),
        (1, "--time 100s:200s", "the window is empty: the trace runs from"),
        (1, "--worst MPI_Rcv", "MPI_Recv"),
        (1, "--color-by nothing", "`nothing` is no info key"),
        (2, "--color-by duration --view depth", "need --view timeline"),
        (2, "--format slog2 --view summary", "need a picture"),
    ] {
        shell.fails(status, &format!("trace-project ring.slog2 {flags} -o x.png"), words);
        assert!(!shell.path("x.png").exists());
    }
    for flag in ["--color-by", "--height-by"] {
        let words =
            "only states can be shaded or given a height, and `msg_size` is an info key of arrows";
        shell.fails(1, &format!("trace-project halo.clog2 {flag} msg_size -o x.png"), words);
    }
    shell.fails(2, "trace-project ring.slog2 -o x.pdf", "no such format");
    shell.fails(1, "trace-project ring.slog2 --format svg -o /dev/full", "No space left");
}

#[test]
fn nothing_to_show_is_no_error() {
    let shell = shell_with(&[]);
    for input in ["t.slog2", "ring.slog2 --ranks 99"] {
        for flags in
            ["timeline -o x.png", "depth -o x.svg", "summary -o x.png", "depth --format term"]
        {
            shell.ok(&format!("trace-project {input} --view {flags}"));
        }
        shell.ok(&format!("trace-project {input} -o s.slog2"));
        assert_eq!(shell.rows("s.slog2"), []);
    }
    assert_eq!(csv(&shell, "t.slog2 --width 2"), "0,,\n1,,\n2,,\n");
}

#[test]
fn a_reader_may_leave_early() {
    for format in ["csv", "svg", "png", "term"] {
        let script =
            format!("trace-project halo.clog2 --width 30000 --format {format} | head -c 1");
        assert_eq!(Shell::new().ok(&format!("{script} >/dev/null")).err, "");
    }
}

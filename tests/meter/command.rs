//! The command runs as it would without the meter.

use crate::{script, shell};

#[test]
fn input_output_and_status_pass_through() {
    let shell = shell();
    let ran = shell.run("echo in | trace-meter -q -o a -- sh -c 'cat; echo err >&2; exit 42'");
    assert_eq!((ran.status, &ran.out[..], &ran.err[..]), (Some(42), "in\n", "err\n"));
    shell.ok("slog2-print --check a; test ! -e a.part");
    assert_eq!(shell.run("trace-meter -q sh -c 'kill -USR1 $$'").status, Some(138));
    shell.fails(127, "trace-meter -o b -- ./absent", "cannot run ./absent");
    shell.fails(126, "trace-meter -o b -- ./ring.clog2", "Permission denied");
    shell.ok("test ! -e b -a ! -e b.part");
}

#[test]
fn the_command_inherits_nothing_of_the_meters() {
    let look = "sh -c 'ulimit -n; grep -E \"^Sig(Ign|Blk)\" /proc/self/status; ls /proc/self/fd'";
    let [bare, metered] = ["", "trace-meter -o a --"]
        .map(|meter| shell().ok(&format!("ulimit -S -n 200; trap '' HUP; {meter} {look}")).out);
    assert_eq!(bare, metered);
}

#[test]
fn a_signal_to_the_meter_reaches_the_command_and_the_trace_is_whole() {
    let shell = shell();
    let ran = script(
        &shell,
        "trace-meter -o a -- ./work pid=pid until=never &
         eventually test -s pid
         kill $!; wait $! || echo $?",
    );
    assert_eq!(ran.out, "143\n");
    shell.check("a");
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let shell = shell();
    for (status, flags, words) in [
        (2, "-m cpus", "the nearest: cpu"),
        (2, "--interval 100000", "from 1ms to 1h"),
        (2, "--alarm 'cpu <'", "column 6"),
        (2, "--alarm cpu", "expected a comparison"),
        (2, "--alarm 'icp < 1'", "`icp` is no metric"),
        (2, "--violations 2", "--alarm"),
        (2, "--to somewhere", "HOST:PORT"),
        (2, "--port 1", "--serve"),
        (2, "-o -", "expected a file"),
        (2, "-o .", "expected a file"),
        (1, "-o no/such/a", "there is no folder no/such"),
    ] {
        shell.fails(status, &format!("trace-meter {flags} -- touch ran"), words);
    }
    shell.fails(2, "trace-meter", "Usage");
    shell.ok("test ! -e ran");
}

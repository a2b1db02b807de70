//! Many senders, one trace.

use std::io::Write;
use std::net::TcpStream;
use std::thread;

use crate::common::{Shell, has_program};
use crate::sender::{Sender, TOKEN};
use crate::{of, script, shell, total};

#[test]
fn four_mpi_ranks_give_one_trace() {
    if !has_program("mpiexec") {
        return;
    }
    let shell = shell();
    let rank =
        "sh -c 'exec ./work touch=$((3000 * (1 + ${PMI_RANK:-$OMPI_COMM_WORLD_RANK}))) sleep=0.3'";
    let apart = format!(
        "trace-meter --collect --senders 4 -o a 2> log &
         mpiexec -n 4 trace-meter --to $(address log) -- {rank}; wait $!
         test -z \"$(ls .cache/slog2-tools)\""
    );
    for command in
        [apart, format!("trace-meter --collect -o a -- mpiexec -n 4 trace-meter -- {rank}")]
    {
        script(&shell, &command);
        shell.check("a");
        for rank in 0..4 {
            let extra = total(&shell.rows(&format!("--ranks {rank} a")), "page_faults")
                - 3000.0 * f64::from(rank + 1);
            assert!((0.0..1000.0).contains(&extra), "rank {rank}: {extra}");
        }
    }
}

#[test]
fn clocks_are_corrected_losses_are_counted_and_no_peer_holds_up_another() {
    let shell = Shell::new();
    thread::scope(|scope| {
        let collect =
            format!("TRACE_METER_TOKEN='{TOKEN}' trace-meter --collect --senders 3 -o a 2> log");
        let shell = &shell;
        scope.spawn(move || shell.ok(&collect));
        let address = script(shell, "address log").out;
        let [_silent, mut half] = [(); 2].map(|()| TcpStream::connect(address.trim()).unwrap());
        half.write_all(b"{\"hello\":").unwrap();
        let join = |(rank, skew)| Sender::join(address.trim(), rank, skew, &["x"]);
        let [mut ahead, mut behind, mut dying] = [(0, 5000.0), (1, -700.0), (2, 0.0)].map(join);
        dying.sample(0, &[1.0]);
        drop(dying);
        for (sender, dropped) in [(&mut ahead, 0), (&mut behind, 7)] {
            sender.sample(0, &[1.0]);
            sender.sample(dropped, &[2.0]);
            sender.end();
        }
        [ahead, behind].into_iter().for_each(Sender::await_receipt);
    });
    let log = shell.ok("cat log").out;
    assert!(log.contains("5 samples, 7 samples dropped, 1 rank lost before the end"), "{log}");
    let rows = shell.rows("a");
    assert!(rows.len() == 5 && rows.iter().all(|row| (-1.0..100.0).contains(&row.end)), "{rows:?}");
}

#[test]
fn without_the_token_or_a_collector_the_program_still_runs() {
    let shell = shell();
    let ran = script(
        &shell,
        "trace-meter --collect -o a 2> log & to=$(address log)
         stat -c %a .cache/slog2-tools/*.token
         TRACE_METER_TOKEN=guess trace-meter --to $to -- echo refused
         echo $! > pid; kill -STOP $!; eventually stopped pid
         trace-meter --to $to -- echo stalled; kill -CONT $!
         kill $!; wait $! || test $? = 1
         trace-meter --to $to -o own -- echo alone
         grep -c 'refused: ' log",
    );
    assert_eq!(ran.out, "600\nrefused\nstalled\nalone\n1\n");
    for words in
        ["the same TRACE_METER_TOKEN; at least ", "does not answer", "no collector of yours"]
    {
        assert!(ran.err.contains(words), "{}", ran.err);
    }
    assert!(!shell.path("a").exists() && !shell.rows("own").is_empty());
}

#[test]
fn the_collectors_options_reach_senders_and_its_death_frees_them() {
    let shell = shell();
    let ran = script(
        &shell,
        "trace-meter --collect --serve -m threads --alarm 'rss > 0' -o a 2> log & collector=$!
         eventually grep -q collecting log
         trace-meter --to $(address <(grep collecting log)) -m cpu -- ./work pid=pid until=go &
         eventually stopped pid; eventually grep -q '\"paused\":true' a.part
         kill -KILL $collector
         eventually running pid; touch go; wait $! || echo $?",
    );
    assert_eq!(ran.out, "3\n");
    let rows = shell.rows("a.part");
    assert!(of(&rows, "alarm").len() == 1 && !of(&rows, "threads").is_empty());
}

#[test]
fn senders_that_claim_one_rank_get_two() {
    let shell = shell();
    let ran = shell.ok(
        "trace-meter --collect -o a -- sh -c 'for n in 1 2; do trace-meter --rank 5 true; done'",
    );
    assert!(ran.err.contains("rank 0: it came as rank 5"), "{}", ran.err);
    assert_eq!(
        of(&shell.rows("--ranks 0,5 a"), "cpu")
            .iter()
            .map(|row| row.line)
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        2
    );
}

#[test]
fn a_collector_without_senders_fails_and_keeps_the_old_trace() {
    let shell = Shell::new();
    shell.ok("echo old > keep");
    shell.fails(1, "trace-meter -o keep --collect -- true", "no sender came");
    shell.fails(7, "trace-meter -o keep --collect -- sh -c 'exit 7'", "no sender came");
    assert_eq!(shell.ok("cat keep*").out, "old\n");
}

#[test]
fn an_alarm_that_a_sender_cannot_measure_is_said_to_be_off() {
    let shell = shell();
    let has_ipc = shell.ok("./work has-counters").out == "yes\n";
    let ran = shell
        .run("trace-meter --collect --alarm 'ipc<0.5' --alarm 'rss > 0' -- trace-meter -- sleep 1");
    assert_eq!(ran.err.contains("the alarm `ipc<0.5` is off"), !has_ipc, "{}", ran.err);
    assert!(ran.err.contains("rss > 0; rss is"), "{}", ran.err);
    assert_eq!(ran.status, Some(3), "{}", ran.err);
}

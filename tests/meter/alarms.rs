//! Alarms stop real processes, and nothing is left stopped.

use crate::{of, script, shell};

/// Starts a shell and its child, and waits until an alarm has stopped both.
const PAUSED: &str = "
    trace-meter -o a --alarm 'cpu < 0.5 and time > 0.5' --violations 3 --on-alarm pause -- \\
      sh -c 'echo $$ > parent; ./work pid=child until=go; touch finished' &
    eventually stopped parent; eventually stopped child
    touch go; sleep 0.3; test ! -e finished\n";

#[test]
fn an_alarm_stops_the_tree_until_it_is_resumed() {
    for whom in ["$!", "$(<parent)"] {
        let shell = shell();
        let ran =
            script(&shell, &format!("{PAUSED} kill -CONT {whom}; wait $! || echo $?; ls finished"));
        assert_eq!(ran.out, "3\nfinished\n");
        assert!(ran.err.contains("paused until `kill -CONT"), "{}", ran.err);
        let rows = shell.rows("a");
        let (alarms, pauses) = (of(&rows, "alarm"), of(&rows, "(paused)"));
        assert_eq!((alarms.len(), pauses.len()), (1, 1));
        let violations =
            of(&rows, "cpu").into_iter().filter(|row| row.end > 0.5 && row.end <= alarms[0].start);
        assert_eq!(violations.count(), 3);
        assert!(pauses[0].end - pauses[0].start > 0.2);
    }
}

#[test]
fn a_killed_meter_leaves_nothing_stopped() {
    // With job control, as in a user's shell, the meter's death also orphans its process group.
    for mode in ["", "set -m"] {
        script(&shell(), &format!("{mode}\n{PAUSED} kill -KILL $!; eventually test -e finished"));
    }
}

#[test]
fn the_watchdog_is_tied_to_the_job_and_ends_with_it() {
    // The loader is how a program is run with another C library than the system's.
    for loader in ["", "$(grep -m 1 -o '/.*/ld-.*' /proc/$$/maps) --inhibit-cache"] {
        let text = format!(
            r#"set -m
            {loader} "$(type -P trace-meter)" --alarm 'rss > 0' --on-alarm pause -- ./work pid=pid until=go &
            meter=$!; eventually stopped pid
            children() {{ cat /proc/"$1"/task/*/children | xargs -n 1; }}
            group() {{ cut -d ' ' -f 5 "/proc/$1/stat"; }}
            children $meter | grep -vx "$(<pid)" > watchdog; children "$(<watchdog)" > tie
            test "$(group "$(<watchdog)")" = "$(<watchdog)"; test "$(group "$(<tie)")" = $meter
            eventually grep -x sh "/proc/$(<watchdog)/comm"
            kill -KILL $meter; eventually running pid
            eventually ended watchdog; eventually ended tie; running pid; touch go"#
        );
        script(&shell(), &text);
    }
}

#[test]
fn an_attached_process_goes_on_however_the_meter_ends() {
    for signal in ["KILL", "TERM"] {
        let text = format!(
            "./work pid=pid until=go & work=$!
             trace-meter --pid $work --alarm 'rss > 0' --on-alarm pause &
             eventually stopped pid; kill -{signal} $!
             eventually running pid; touch go; wait $work"
        );
        script(&shell(), &text);
    }
}

#[test]
fn with_no_one_to_resume_it_only_reports() {
    let shell = shell();
    shell.fails(3, "trace-meter -m cpu --alarm 'rss > 1K' -- sleep 0.5", "rss > 1K; rss is ");
    shell.fails(7, "trace-meter --alarm 'rss > 1K' -- sh -c 'sleep 0.5; exit 7'", "1 alarm");
    shell.ok("trace-meter --alarm 'rss > 1K' --violations 1000 --alarm 'rss > 1T' -- sleep 0.3");
}

#[test]
fn an_alarm_can_kill_or_run_a_command() {
    let shell = shell();
    let ran = script(
        &shell,
        "trace-meter --alarm 'threads > 1' --on-alarm kill -- sh -c './work until=never; touch finished' || echo $?
         test ! -e finished
         trace-meter --alarm 'rss > 0' --on-alarm 'echo $TRACE_METER_PID $TRACE_METER_ALARM > told' -- \\
           ./work pid=pid until=told || echo $?
         grep -c \"^$(<pid) rss > 0; rss is\" told",
    );
    assert_eq!(ran.out, "3\n3\n1\n");
}

#[test]
fn a_pause_disturbs_no_other_process_of_a_batch_job() {
    if !crate::common::has_program("setsid") {
        return;
    }
    // A new session's first group is an orphan, as a batch job's is.
    let job = "./work pid=other until=done & other=$!
        eventually test -s other; kill -STOP $other; eventually stopped other
        trace-meter --alarm 'rss > 0' --on-alarm pause -- ./work pid=pid until=go &
        eventually stopped pid; touch go; kill -CONT $!; wait $! || sleep 0.5
        stopped other && echo untouched; kill -KILL $other";
    let shell = shell();
    std::fs::write(shell.path("job"), format!(". '{}/helpers.sh'\n{job}", crate::PROGRAMS))
        .unwrap();
    assert_eq!(shell.run("setsid -w bash job").out, "untouched\n");
}

//! The values, against what the programs themselves measure.

use std::fs;

use crate::common::{Shell, has_program};
use crate::{of, script, shell, total, value};

/// Ways to start the meter: as it is, without perf events, and as root also without privilege.
fn meters(shell: &Shell) -> Vec<&'static str> {
    let mut meters = vec!["trace-meter", "./work without-perf trace-meter"];
    if shell.ok("id -u").out == "0\n" && has_program("setpriv") {
        shell.ok("cp \"$(command -v trace-meter)\" .; chmod 777 .");
        meters.push("setpriv --reuid=65534 --regid=65534 --clear-groups ./trace-meter");
    }
    meters
}

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

#[track_caller]
fn assert_near(measured: f64, truth: f64, share: f64, what: &str) {
    assert!((measured - truth).abs() <= share * truth, "{what}: {measured}, not {truth}");
}

#[test]
fn cpu_shows_a_spin_and_then_a_sleep() {
    let shell = shell();
    for meter in meters(&shell) {
        let ran =
            shell.ok(&format!("rm -f a; {meter} -o a -- ./work spin=0.2 thread=0.3 sleep=1 usage"));
        let rows = shell.rows("a");
        let (cpu, end) = (of(&rows, "cpu"), rows.iter().map(|row| row.end).fold(0.0, f64::max));
        assert_near(total(&rows, "cpu"), numbers(&ran.out)[0], 0.2, meter);
        let asleep: Vec<_> =
            cpu.iter().filter(|row| row.start > end - 0.7 && row.end < end - 0.1).collect();
        assert!(
            !asleep.is_empty() && asleep.iter().all(|row| value(row) < 0.02),
            "{meter}: {cpu:?}"
        );
        assert!(cpu.windows(2).all(|pair| pair[0].end == pair[1].start));
        shell.check("a");
    }
}

#[test]
fn faults_agree_with_getrusage_and_children_count_once() {
    let shell = shell();
    for meter in meters(&shell) {
        let work = "./work child=8000 touch=10000 child=4000 sleep=0.3 usage";
        let ran = shell.ok(&format!("rm -f a; {meter} --interval 50ms -o a -- {work}"));
        let (rows, truth) = (shell.rows("a"), numbers(&ran.out)[1]);
        assert!(truth > 22_000.0);
        assert_near(total(&rows, "page_faults"), truth, 0.05, meter);
        let page = numbers(&shell.ok("getconf PAGESIZE").out)[0];
        let levels: Vec<_> = of(&rows, "rss").iter().map(|row| value(row) / page).collect();
        assert!(
            levels.iter().any(|pages| (10_000.0..11_000.0).contains(pages)),
            "{meter}: {levels:?}"
        );
    }
}

#[test]
fn switches_and_io_are_right_without_privilege_too() {
    let shell = shell();
    for meter in meters(&shell) {
        let ran = shell.ok(&format!(
            "rm -f a; {meter} -m cs,io-write -o a -- ./work naps=400 write=3e6 usage"
        ));
        let rows = shell.rows("a");
        assert_near(total(&rows, "context_switches"), numbers(&ran.out)[2], 0.05, meter);
        assert_near(total(&rows, "io_write"), 3e6, 0.001, meter);
    }
}

#[test]
fn an_orphan_still_counts() {
    let shell = shell();
    let command = "(./work touch=5000 sleep=0.5 pid=done &); ./work until=done";
    shell.ok(&format!("./work without-perf trace-meter -o a -- sh -c '{command}'"));
    assert!((5000.0..6500.0).contains(&total(&shell.rows("a"), "page_faults")));
}

#[test]
fn a_running_process_is_metered_from_then_on() {
    let shell = shell();
    script(
        &shell,
        "./work touch=9000 pid=pid until=go child=3000 touch=3000 sleep=0.5 &
         eventually test -s pid
         trace-meter --pid $! -o a &
         eventually grep -q sample a.part
         touch go; wait $!",
    );
    assert_near(total(&shell.rows("a"), "page_faults"), 6000.0, 0.05, "faults");
    shell.fails(1, "trace-meter --pid 2147483647 -o b", "there is no such process");
    assert!(!fs::exists(shell.path("b.part")).unwrap());
}

/// The kernel says which it must be. Without perf events, no machine has counters.
#[test]
fn hardware_counters_count_or_say_why_not() {
    let shell = shell();
    for start in ["", "./work without-perf"] {
        let has_counters = shell.ok(&format!("{start} ./work has-counters")).out == "yes\n";
        let list = shell.ok(&format!("{start} trace-meter --list")).out;
        let (available, missing) = list.split_once("Not available: ").unwrap_or((&list, ""));
        let is_listed = [available, missing].map(|part| part.contains("\nipc "));
        assert_eq!(is_listed, [has_counters, !has_counters], "{list}");
        if has_counters {
            shell.ok(&format!("{start} trace-meter -m ipc,PAPI_TOT_INS -o a -- ./work spin=0.3"));
            let rows = shell.rows("a");
            let ipc = of(&rows, "ipc");
            assert!(total(&rows, "instructions") > 1e6);
            assert!(!ipc.is_empty() && ipc.iter().all(|row| (0.0..10.0).contains(&value(row))));
        } else {
            let meter = format!("{start} trace-meter -m cpu,ipc -o b -- touch ran");
            shell.fails(1, &meter, "ipc cannot be measured: ");
            shell.ok("test ! -e ran -a ! -e b -a ! -e b.part");
        }
    }
}

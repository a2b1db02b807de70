//! What `trace-meter` costs a program, and whether a collector keeps up with its senders.

mod common;
#[path = "../tests/meter/sender.rs"]
mod sender;

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use common::{Bench, row, scaled, table, wanted};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sender::{Sender, TOKEN};

const METER: &str = env!("CARGO_BIN_EXE_trace-meter");
const PERF: &str = "perf stat -I 100 -o perf.txt -e task-clock,page-faults,context-switches --";
const METRICS: [&str; 6] = ["cpu", "rss", "page_faults", "context_switches", "io_read", "io_write"];

/// The CPU seconds of a process's threads so far.
fn cpu_seconds(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let first = |text: String| text.split(' ').next()?.parse::<f64>().ok();
    let nanoseconds =
        threads.filter_map(|t| first(fs::read_to_string(t.path().join("schedstat")).ok()?));
    nanoseconds.sum::<f64>() / 1e9
}

/// The program that is metered. It writes its own time, and its parent's CPU time meanwhile.
fn work(steps: u64) {
    let parent = std::os::unix::process::parent_id();
    let (began, before) = (Instant::now(), cpu_seconds(parent));
    let mut table = vec![1u64; 1 << 15];
    let mut state = 1u64;
    for _ in 0..steps {
        let slot = &mut table[(state >> 49) as usize];
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(*slot | 1);
        *slot = state;
    }
    std::hint::black_box(state);
    let text = format!("{} {}", began.elapsed().as_secs_f64(), cpu_seconds(parent) - before);
    fs::write("times", text).unwrap();
}

fn overhead(bench: &Bench) {
    let has_perf =
        Command::new("perf").args(["stat", "true"]).output().is_ok_and(|ran| ran.status.success());
    let mut meters = vec![
        ("none", ""),
        ("`trace-meter`, recording its 6 usual metrics", "trace-meter -o run.slog2 --"),
        ("`trace-meter`, recording 3 events", "trace-meter -m cpu,faults,cs -o run.slog2 --"),
    ];
    meters.extend(has_perf.then_some(("`perf stat -I 100`, the same 3 events", PERF)));
    let program =
        format!("'{}' --work {}", env::current_exe().unwrap().display(), scaled(1_000_000_000));
    // By turns, so that a slow spell of the machine falls on all alike.
    let mut runs = vec![Vec::new(); meters.len()];
    for _ in 0..5 {
        for ((_, meter), runs) in meters.iter().zip(&mut runs) {
            let whole = bench.once(&format!("{meter} {program}")).seconds;
            let times = fs::read_to_string(bench.path("times")).unwrap();
            let [own, cpu] =
                [0, 1].map(|at| times.split(' ').nth(at).unwrap().parse::<f64>().unwrap());
            runs.push([own, cpu / own, whole - own]);
        }
    }
    let median = |meter: usize, at: usize| {
        runs[meter].clone().select_nth_unstable_by(2, |a, b| a[at].total_cmp(&b[at])).1[at]
    };
    let columns =
        ["meter", "the program's time", "slowdown", "the meter's use of a core", "start and end"];
    table("Metering a busy program every 100 ms (medians of 5)", &columns);
    for (at, (name, _)) in meters.iter().enumerate() {
        row(&[
            name,
            &format!("{:.3} s", median(at, 0)),
            &format!("{:+.2}%", 100.0 * (median(at, 0) / median(0, 0) - 1.0)),
            &format!("{:.2}%", 100.0 * median(at, 1)),
            &format!("{:.0} ms", 1e3 * median(at, 2)),
        ]);
    }
    if !has_perf {
        println!("\n`perf stat` is absent or forbidden here, so it was not timed.");
    }
}

/// Has `count` senders send `rounds` samples each, one every `interval`.
fn collect(bench: &Bench, count: usize, rounds: u32, interval: Duration) {
    let mut command = Command::new(METER);
    command.args(["--collect", "--senders", &count.to_string(), "-o"]).arg(bench.path("all.slog2"));
    let mut collector =
        command.env("TRACE_METER_TOKEN", TOKEN).stderr(Stdio::piped()).spawn().unwrap();
    let (mut messages, mut text) =
        (BufReader::new(collector.stderr.take().unwrap()), String::new());
    messages.read_line(&mut text).unwrap();
    let address = text.split(' ').find(|word| word.starts_with("127.")).expect(&text).to_owned();
    let join = |rank| Sender::join(&address, rank, 1000.0 * rank as f64, &METRICS);
    let mut senders: Vec<_> = (0..count).map(join).collect();
    let (began, before) = (Instant::now(), cpu_seconds(collector.id()));
    for round in 1..=rounds {
        thread::sleep((interval * round).saturating_sub(began.elapsed()));
        let values =
            [0.987_654, 1.5e9, 1234.567, 89.012, 3.456e6, 7.89e5].map(|v| v * f64::from(round));
        senders.iter_mut().for_each(|sender| sender.sample(0, &values));
    }
    let (sent, cpu) = (began.elapsed(), cpu_seconds(collector.id()) - before);
    senders.iter().for_each(Sender::end);
    senders.into_iter().for_each(Sender::await_receipt);
    let received = began.elapsed();
    messages.read_to_string(&mut text).unwrap();
    assert!(collector.wait().unwrap().success(), "{text}");
    let samples = count * rounds as usize;
    assert!(text.contains(&format!(" {samples} samples\n")), "{text}");
    row(&[
        &count,
        &if interval.is_zero() { "none".to_owned() } else { format!("{interval:?}") },
        &format!("{samples}, none dropped"),
        &format!("{:.0}", samples as f64 / received.as_secs_f64()),
        &format!("{:.0}%", 100.0 * cpu / sent.as_secs_f64()),
        &format!("{} ms", (received - sent).as_millis()),
        &format!("{:.2} s", (began.elapsed() - received).as_secs_f64()),
    ]);
}

fn main() {
    if let [_, flag, steps] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--work"
    {
        return work(steps.parse().unwrap());
    }
    let bench = Bench::new();
    if wanted("meter overhead") {
        overhead(&bench);
    }
    if wanted("meter collector") {
        // Each sender takes a descriptor.
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
        let columns = [
            "senders",
            "interval",
            "samples",
            "samples/s",
            "use of a core",
            "lag at the end",
            "writing the trace",
        ];
        table("A collector, with simulated senders of 6 metrics over loopback", &columns);
        collect(&bench, 1000, scaled(200).max(2) as u32, Duration::from_millis(100));
        collect(&bench, 1000, scaled(500).max(2) as u32, Duration::ZERO);
    }
}

use proptest::prelude::*;

use crate::common::traces::{self, Item, JOB, STEP};
use crate::common::{Shell, skip};
use crate::engine::perfetto;
use crate::{brief, ns, with_file};

/// Loads the export of `trace` into Perfetto, which must have every primitive and no complaint.
pub fn perfetto_keeps_everything(shell: &Shell, trace: &str) {
    let Some(engine) = perfetto() else {
        return skip("Perfetto's engine, which .ci/checks/import installs");
    };
    let queries = [
        "select ''||ifnull(group_concat(name||'='||value),'') from stats where value > 0 and severity != 'info'",
        "select count(*)||' '||ifnull(sum(dur),0) from slice where category is null or category != 'arrow end'",
        "select count(*)||' '||ifnull(sum(abs(b.ts-a.ts)),0) from flow join slice a on a.id=slice_out join slice b on b.id=slice_in",
        "select ''||count(*) from counter",
        "select ''||count(*) from thread join process using(upid) where tid>0 and utid in (select utid from thread_track) and (thread.name is null or process.name is null)",
    ];
    let answers = shell
        .ok(&format!(
            "trace-export {trace} -o out.json.gz; {engine} out.json.gz \"{}\"",
            queries.join("\" \"")
        ))
        .out;
    let rows = shell.rows(trace);
    assert!(!rows.is_empty(), "{trace}");
    let (counters, rest): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| row.info["value"].is_f64());
    let tally = |is_arrow: bool| {
        let own = || rest.iter().filter(|row| (row.topology == "arrow") == is_arrow);
        format!(
            "{} {}",
            own().count(),
            own().map(|row| (ns(row.end) - ns(row.start)).abs()).sum::<i64>()
        )
    };
    assert_eq!(
        answers.lines().collect::<Vec<_>>(),
        ["", &tally(false), &tally(true), &counters.len().to_string(), "0"],
        "{trace}"
    );
}

#[test]
fn perfetto_drops_nothing_of_real_logs() {
    let shell = Shell::new();
    shell.ok(
        "slog2-merge mpi-write-test.clog2 pvfs2-server.clog2 eztrace-ring comms.clog2 halo-skewed.clog2 |
         slog2-composite --major Job --minor BMI,Trove,Flow --same jid | slog2-lineidmap -o all",
    );
    perfetto_keeps_everything(&shell, "all");
    assert!(shell.ok("trace-export all").out.contains(" lane 1"));
}

#[test]
fn perfetto_drops_nothing_of_ties_crossings_and_backward_arrows() {
    let shell = Shell::new();
    let item = |n: i32| {
        let (category, start) = (n % 4, f64::from(n * 7 % 41) / 4.0 - 3.0);
        let end = start + f64::from([n % 5, n % 13, 0, n % 7 - 3][category as usize]) / 4.0;
        Item {
            category,
            from: (start, n % 3),
            to: (end, if category == 3 { n / 4 % 4 } else { n % 3 }),
            id: n,
        }
    };
    traces::write(&shell.path("t"), &(0..600).map(item).collect::<Vec<_>>());
    perfetto_keeps_everything(&shell, "t");
}

#[test]
fn exporting_and_importing_keeps_lines_ranks_colours_and_values() {
    let shell = Shell::new();
    shell.ok("slog2-merge info.clog2 threads.clog2 comms.clog2 eztrace-ring -o before; trace-export before | trace-import -o after");
    let [before, after] = ["before", "after"].map(|name| {
        let rows = shell.rows(name);
        let mut all: Vec<_> =
            brief(&rows).into_iter().zip(rows.iter().map(|row| row.rank.to_string())).collect();
        all.sort();
        let metadata =
            slog2_tools::open(shell.path(name), &Default::default()).unwrap().metadata().clone();
        let categories: Vec<_> =
            metadata.categories.into_iter().map(|c| (c.name, c.color, c.format)).collect();
        (all, categories, metadata.line_maps.into_iter().map(|map| map.paths).collect::<Vec<_>>())
    });
    assert!(!before.0.is_empty());
    assert_eq!(before, after);
}

#[test]
fn the_origin_and_counters_leave_and_come_back() {
    let events = r#"[{"ph":"C","name":"load","ts":1672924880617000,"args":{"value":2}},{"ph":"X","name":"a","ts":1672924881307000,"dur":0.05}]"#;
    let shell = with_file("t.json", events);
    let json: serde_json::Value =
        serde_json::from_str(&shell.ok("trace-export t.json").out).unwrap();
    let event = |name| {
        json["traceEvents"].as_array().unwrap().iter().find(|event| event["name"] == name).unwrap()
    };
    assert_eq!(json["baseTimeNanoseconds"], 1_672_924_880_617_000_000i64);
    assert_eq!(
        (&event("a")["ts"], &event("a")["dur"], &event("load")["ph"]),
        (&690_000.into(), &0.05.into(), &"C".into())
    );
    assert_eq!(shell.ok("trace-export t.json | trace-export --format folded").out, "a 50\n");
    assert!(
        shell.ok("trace-export t.json | slog2-print --summary").out.contains("1672924880617000000")
    );
}

proptest! {
    #![proptest_config(traces::seeded())]

    #[test]
    fn any_trace_survives_each_text_format(items in traces::items(60)) {
        prop_assume!(!items.is_empty());
        let shell = Shell::new();
        traces::write(&shell.path("t"), &items);
        shell.ok("trace-export t | trace-import -o chrome; for f in csv jsonl; do slog2-print t --format $f | trace-import --like t -o $f; done");
        for format in ["chrome", "csv", "jsonl"] {
            let back = slog2_tools::open(shell.path(format), &Default::default()).unwrap();
            prop_assert_eq!(traces::primitives(&back), traces::sorted(items.clone()), "{}", format);
        }
    }
}

#[test]
fn folded_stacks_have_self_times_within_the_selection() {
    let shell = Shell::new();
    let states =
        [(JOB, 0, 0.0, 10.0), (STEP, 3, 2.0, 5.0), (JOB, 1, 0.0, 1.0), (STEP, 1, 4.0, 4.5)];
    traces::write(
        &shell.path("t"),
        &states.map(|(category, line, start, end)| Item::state(category, line, start, end, 0)),
    );
    assert_eq!(
        shell.ok("trace-export t -o t.folded.gz; zcat t.folded.gz").out,
        "Job 8000000000\nJob;Step 3000000000\nStep 500000000\n"
    );
    let part = shell.ok("trace-export t --format folded --by-rank --time 4.25s:6s").out;
    assert_eq!(part, "rank 0;Job 1000000000\nrank 0;Job;Step 750000000\nrank 1;Step 250000000\n");
    let odd = with_file("t.json", r#"[{"ph":"X","name":"a;b\nc 1","ts":0,"dur":1}]"#);
    assert_eq!(odd.ok("trace-export t.json --format folded").out, "a:b\\nc 1 1000\n");
    shell.fails(2, "trace-export t --by-rank", "only with --format folded");
}

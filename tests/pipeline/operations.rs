//! Merging, grouping, lanes and arrows, on real logs and on cases worked out by hand.

use std::collections::{BTreeMap, BTreeSet};

use slog2_tools::{Resources, open};

use crate::common::traces::{Item, JOB, STEP, write};
use crate::common::{Row, Shell};
use crate::{PIPELINE, count};

/// A shell with the file `in`, of (category, line, start, end, id).
fn with_states(states: &[(i32, i32, i32, i32, i32)]) -> Shell {
    let shell = Shell::new();
    let state = |&(category, line, start, end, id): &(_, _, i32, i32, _)| {
        Item::state(category, line, start.into(), end.into(), id)
    };
    write(&shell.path("in"), &states.iter().map(state).collect::<Vec<_>>());
    shell
}

/// The ids in each composite.
fn groups(rows: &[Row]) -> Vec<Vec<i64>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter().filter(|row| row.composite.is_some()) {
        all.entry(row.composite).or_default().push(row.info["id"].as_i64().unwrap());
    }
    all.into_values().collect()
}

fn arrows(rows: &[Row]) -> Vec<(f64, i32, f64, i32)> {
    rows.iter()
        .filter(|row| row.topology == "arrow")
        .map(|row| (row.start, row.line, row.end, row.end_line))
        .collect()
}

#[test]
fn the_pipeline_shows_every_job() {
    let shell = Shell::new();
    assert_eq!(shell.ok(PIPELINE).err, "");
    shell.check("out.slog2");
    let rows = shell.rows("out.slog2");
    // 64 and 422 states, and an arrow between each two of a server's 30 jobs.
    assert_eq!(["state", "event", "arrow"].map(|kind| count(&rows, kind)), [486, 16, 4 * 29]);
    let jobs: Vec<_> = rows.iter().filter(|row| row.category == "Job").collect();
    assert_eq!(jobs.iter().map(|job| job.line).collect::<BTreeSet<_>>(), (4..24).collect());
    for job in &jobs {
        assert!(
            jobs.iter().all(|o| o == job
                || o.line != job.line
                || o.end <= job.start
                || job.end <= o.start)
        );
        let members: Vec<_> = rows.iter().filter(|row| row.composite == job.composite).collect();
        assert!(
            matches!(members.len(), 3 | 4)
                && members.iter().all(|m| (&m.info, m.line) == (&job.info, job.line))
        );
    }
    shell.ok("slog2-lineidmap out.slog2 | cmp - out.slog2");
}

#[test]
fn a_merge_keeps_lines_apart_and_joins_categories() {
    let shell = Shell::new();
    shell.ok("slog2-merge ring.slog2 threads.slog2 ring.slog2 --offset 2=1s -o out");
    shell.check("out");
    let trace = open(shell.path("out"), &Resources::default()).unwrap();
    let map = &trace.metadata().line_maps[0];
    assert_eq!(map.columns, ["source", "world_rank", "thread"]);
    assert_eq!([3, 11, 12].map(|line| map.paths[&line].clone()), [[0, 3, 0], [1, 1, 3], [2, 0, 0]]);
    assert_eq!(trace.metadata().categories.iter().filter(|c| c.name == "message").count(), 1);
    let starts = |ranks: &str| {
        shell.rows(&format!("out --ranks {ranks}")).iter().map(|row| row.start).collect::<Vec<_>>()
    };
    assert_eq!(starts("ring:0-3").len(), 72 + 8 + 12);
    assert_eq!(
        starts("ring:0-3").iter().map(|time| time + 1.0).collect::<Vec<_>>(),
        starts("ring-2:")
    );

    let rows = shell.rows("<(slog2-merge out info.slog2 --label old,new --prefix)");
    assert_eq!((count(&rows, "old:message"), count(&rows, "new:recursive")), (36, 8));
    assert!(rows.iter().any(|row| row.rank == "old/threads:1"));
    shell.fails(2, "slog2-merge ring.slog2 --offset 1=1s -o x", "no input 1");
    shell.fails(2, "slog2-merge - - -o x < ring.slog2", "only once");
}

#[test]
fn aligning_undoes_offset_and_drift() {
    let shell = with_states(&[(JOB, 0, 0, 10, 0), (STEP, 0, 12, 14, 0), (JOB, 0, 15, 20, 0)]);
    let fast = [(JOB, 100.0, 110.01), (STEP, 112.012, 114.014), (JOB, 115.015, 120.02)];
    write(
        &shell.path("fast"),
        &fast.map(|(category, start, end)| Item::state(category, 0, start, end, 0)),
    );
    let err = shell.ok("slog2-merge in fast --align job -o out").err;
    assert!(err.contains("fast: offset -100.0 s, drift -999.001 ppm, from 2 ends"), "{err}");
    let step = &shell.rows("out --ranks fast:0 --category Step")[0];
    assert!((step.start - 12.0).abs() + (step.end - 14.0).abs() < 1e-12);
    let moved = shell.rows("<(slog2-merge in fast --align start) --ranks fast:0")[1].start;
    assert!((moved - 12.012).abs() < 1e-12);
    shell.fails(
        1,
        "slog2-merge in ring.slog2 --align Job -o out",
        "ring.slog2: --align: no category matches",
    );
}

#[test]
fn a_merge_takes_more_inputs_than_it_may_have_files_open() {
    let shell = Shell::new();
    shell.ok("gzip -k ring.slog2; for n in $(seq 300); do printf 'ring.slog2\\r\\nring.slog2.gz\\r\\n'; done > list");
    shell.ok("ulimit -n 128; slog2-merge @list -o out");
    assert!(
        shell
            .ok("slog2-print out --summary")
            .out
            .contains("43200 states, 4800 events, 7200 arrows")
    );
}

#[test]
fn a_minor_goes_to_the_first_major_that_holds_it() {
    let majors = [(JOB, 0, 0, 8, 1), (JOB, 0, 0, 10, 2), (JOB, 0, 5, 20, 3), (JOB, 1, 0, 30, 4)];
    // Line 3 is on the timeline of line 0.
    let minors =
        [(STEP, 3, 0, 10, 11), (STEP, 0, 6, 7, 3), (STEP, 0, 9, 20, 13), (STEP, 0, 19, 21, 14)];
    let shell = with_states(&[&minors[..], &majors].concat());
    let err = shell.ok("slog2-composite in --major JOB --minor step -o out").err;
    assert!(err.contains("1 minor inside several majors") && err.contains("--same id"), "{err}");
    assert_eq!(groups(&shell.rows("out")), [vec![4], vec![11, 2, 3], vec![1], vec![3, 13]]);
    let again = shell.rows("<(slog2-composite out --major Job --minor Step --same id)");
    assert_eq!(groups(&again), [vec![4], vec![2], vec![1], vec![3, 3]]);
    assert_eq!(
        groups(&shell.rows("<(slog2-composite in --by-info id --unless 1,2,4,11,13 --unless -1)")),
        [vec![3, 3], vec![14]]
    );
    shell.fails(1, "slog2-composite in --major Jbo -o x", "the nearest: Job");
    shell.fails(1, "slog2-composite in --major Job --same jid -o x", "the nearest: id");
    assert!(
        shell.ok("slog2-composite in --major Job --minor Step,Flow -o x").err.contains("`Flow`")
    );
}

#[test]
fn a_huge_composite_is_split_and_stays_one() {
    let mut states = vec![(JOB, 0, 0, 70_000, 7), (JOB, 0, 50_000, 80_000, 8)];
    states.extend((0..70_000).map(|n| (STEP, 0, n, n + 1, 7)));
    let shell = with_states(&states);
    for how in ["--major Job --minor Step", "--by-info id"] {
        let err = shell
            .ok(&format!("slog2-composite in {how} | slog2-lineidmap | slog2-arrows -o out"))
            .err;
        assert!(err.contains("1 composite split"));
        assert!(shell.ok("slog2-print out --summary").out.contains(" 2 composites"));
        let rows = shell.rows("out");
        assert_eq!(groups(&rows).iter().map(Vec::len).collect::<Vec<_>>(), [70_001, 1]);
        assert!(rows.iter().all(|row| row.line == i32::from(row.info["id"] == 8)));
        assert_eq!(arrows(&rows), [(50_000.0, 0, 50_000.0, 1)]);
    }
    shell.check("out");
}

#[test]
fn lanes_are_numbered_by_line_and_then_lane() {
    let jobs =
        (0..5).map(|n| (JOB, 0, n, 10 + n, n)).chain((0..4).map(|n| (JOB, 1, n, 10 + n, 5 + n)));
    let shell =
        with_states(&jobs.chain([(JOB, 0, 10, 11, 0), (STEP, 1, 3, 30, 5)]).collect::<Vec<_>>());
    shell.ok("slog2-composite in --major Job | slog2-lineidmap -o out");
    let rows = shell.rows("out");
    assert!(rows.len() == 11 && rows.iter().all(|row| row.info["id"] == row.line));
    let trace = open(shell.path("out"), &Resources::default()).unwrap();
    assert_eq!(trace.metadata().line_maps[0].paths[&8], [1, 3]);

    assert!(shell.ok("slog2-lineidmap in -o same").err.contains("--states"));
    assert_eq!(shell.rows("same"), shell.rows("in"));
    assert_eq!(shell.rows("<(slog2-lineidmap in --states) --category Step")[0].line, 8);
}

#[test]
fn arrows_chain_composites_or_link_values() {
    let shell = with_states(&[
        (JOB, 0, 0, 4, 1),
        (JOB, 0, 2, 5, 2),
        (JOB, 0, 7, 9, 3),
        (STEP, 1, 1, 2, 1),
        (STEP, 2, 6, 8, 1),
        (STEP, 2, 8, 9, 9),
    ]);
    let chained = shell.rows("<(slog2-composite in --major Job | slog2-lineidmap | slog2-arrows)");
    assert_eq!(arrows(&chained), [(2.0, 0, 2.0, 1), (5.0, 1, 7.0, 0)]);
    let err = shell
        .ok("slog2-arrows in --from Job --to Step --match id --name asks --color '#102030' -o out")
        .err;
    assert!(
        err.contains("2 drawables of --from left") && err.contains("1 drawable of --to left"),
        "{err}"
    );
    assert_eq!(arrows(&shell.rows("out --category asks")), [(1.0, 0, 1.0, 1), (4.0, 0, 6.0, 2)]);
    assert!(shell.ok("slog2-print out").out.contains("#102030  asks"));
    let own = shell.rows(
        "<(slog2-arrows pvfs2-server.clog2 --from BMI --to Trove --match jid,rank) --category link",
    );
    assert!(own.len() == 120 && own.iter().all(|row| row.line == row.end_line));
}

//! The projection as a trace.

use proptest::prelude::*;

use crate::common::Shell;
use crate::common::traces::{Item, JOB, SEND, STEP, TICK, items, seeded};
use crate::{csv, shell_with};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn projecting_again_changes_nothing(
        items in items(80),
        width in 1..70,
        height in 1..4,
        flags in prop::sample::select(vec!["", "--exact", "--depth 2", "--worst Step", "--ranks 1-2"]),
    ) {
        let (shell, grid) = (shell_with(&items), format!("--width {width} --height {height}"));
        shell.ok(&format!("trace-project t.slog2 {grid} {flags} -o s.slog2"));
        shell.ok(&format!("trace-project s.slog2 {grid} {flags} | cmp - s.slog2"));
        shell.ok(&format!("trace-project {grid} <s.slog2 | cmp - s.slog2"));
        let direct = csv(&shell, &format!("t.slog2 {grid} {flags} | sort"));
        prop_assert_eq!(csv(&shell, &format!("s.slog2 {grid} | sort")), direct);
    }
}

#[test]
fn equal_neighbours_become_nested_states() {
    let shell = shell_with(&[
        Item::state(JOB, 1, 0.0, 8.0, 0),
        Item::state(STEP, 1, 1.2, 2.9, 0),
        Item::state(STEP, 1, 3.1, 4.2, 0),
        Item::state(STEP, 1, 6.6, 7.4, 0),
        Item::state(TICK, 1, 7.0, 7.0, 0),
        Item { category: SEND, from: (1.0, 0), to: (2.0, 1), id: 0 },
    ]);
    let said = shell.ok("trace-project t.slog2 --width 8 -o s.slog2").err;
    assert!(said.contains("1 arrow left out") && said.contains("1 event left out"), "{said}");
    shell.check("s.slog2");
    let states = shell.rows("s.slog2").into_iter().map(|r| (r.category, r.line, r.start, r.end));
    let expected = [("Job".into(), 1, 0.0, 8.0), ("Step".into(), 1, 1.0, 4.0)];
    assert_eq!(states.collect::<Vec<_>>(), expected);
    let mark =
        r#""sample":{"arrows_left_out":1,"events_left_out":1,"from":0.0,"to":8.0,"width":8}"#;
    shell.ok(&format!("grep -qF '{mark}' s.slog2"));
    let said = shell.ok("trace-project t.slog2 --time 5: -o late.slog2").err;
    assert!(!said.contains("arrow") && said.contains("1 event left out"), "{said}");
}

#[test]
fn a_sample_keeps_the_tables_and_ignores_the_resources() {
    let shell = Shell::new();
    shell.ok("trace-project comms.slog2 -o s.slog2");
    shell.ok("trace-project comms.slog2 -j1 --memory 4K | cmp - s.slog2");
    shell.check("s.slog2");
    let open = |name| slog2_tools::open(shell.path(name), &Default::default()).unwrap();
    let [trace, sample] = ["comms.slog2", "s.slog2"].map(|name| open(name).metadata().clone());
    assert_eq!(sample.line_maps, trace.line_maps);
    let looks = |c: &slog2_tools::Category| (c.index, c.name.clone(), c.color);
    assert!(sample.categories.iter().map(looks).eq(trace.categories.iter().map(looks)));
}

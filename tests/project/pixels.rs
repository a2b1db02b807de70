//! Each pixel against an answer found by brute force.

use proptest::prelude::*;

use crate::common::traces::{CATEGORIES, Item, JOB, STEP, items, seeded};
use crate::{csv, shell_with};

/// Made traces change only at multiples of this.
const TICK: f64 = 0.25;
const TICKS: usize = 96;

/// The states of a rank's call path at `time`, outermost first.
fn path_at(items: &[Item], rank: i32, time: f64) -> Vec<Item> {
    let is_own = |item: &&Item| item.category <= STEP && item.from.1 % 3 == rank;
    let mut states: Vec<Item> = items.iter().filter(is_own).copied().collect();
    states.sort_by(|a, b| (a.start(), b.end()).partial_cmp(&(b.start(), a.end())).unwrap());
    let top = states.iter().rposition(|state| state.start() <= time && time < state.end());
    let parent = |&at: &usize| states[..at].iter().rposition(|s| s.end() >= states[at].end());
    let mut path: Vec<_> = std::iter::successors(top, parent).map(|at| states[at]).collect();
    path.reverse();
    path
}

fn name(state: Option<&Item>) -> &'static str {
    state.map_or("", |state| CATEGORIES[state.category as usize].0)
}

fn shown(items: &[Item], rank: i32, time: f64, depth: usize) -> &'static str {
    name(path_at(items, rank, time).iter().take(depth).next_back())
}

/// A trace, the start of a window of [`TICKS`] over it, and the flags for that.
fn window(items: &[Item]) -> (crate::Shell, f64, String) {
    let from = items.iter().map(Item::start).fold(f64::MAX, f64::min).min(2e9).floor() - 1.0;
    // Two states that fix the span, so that the window is never outside it.
    let ends = [from, from + 40.0].map(|time| Item::state(JOB, 0, time, time, 0));
    let flags = format!("t.slog2 --time {from}:{}", from + TICK * TICKS as f64);
    (shell_with(&[items, &ends].concat()), from, flags)
}

/// A table of rows whose cells `cell` gives by row and pixel.
fn table(
    rows: impl Iterator<Item = i32>,
    width: usize,
    cell: impl Fn(i32, usize) -> String,
) -> String {
    let cells = |row| (0..width).map(|x| format!(",{}", cell(row, x))).collect::<String>();
    rows.map(|row| format!("{row}{}\n", cells(row))).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_pixel_has_the_state_at_its_centre(
        items in items(150),
        width in prop::sample::select(vec![1, 3, 12, 48, 192]),
        depth in prop::sample::select(vec![1, 2, 3, 999, 9999, 9999, 9999]),
        memory in prop::sample::select(vec!["4K", "512M"]),
    ) {
        let (shell, from, flags) = window(&items);
        let centre = |x: usize| from + (x as f64 + 0.5) * (TICK * TICKS as f64 / width as f64);
        let expected = |items: &[Item]| {
            table(0..3, width, |rank, x| shown(items, rank, centre(x), depth).into())
        };
        // Without a depth, it is painted.
        let cut = if depth < 9999 { format!("--depth {depth}") } else { String::new() };
        let flags = format!("{flags} --width {width} {cut} --memory {memory}");
        prop_assert_eq!(csv(&shell, &flags), expected(&items));
        let some: Vec<_> = items.iter().filter(|i| i.id < 3 && i.from.1 < 3).copied().collect();
        let selected = csv(&shell, &format!("{flags} --where 'id < 3' --lines 0-2"));
        prop_assert_eq!(selected, expected(&some));
    }

    #[test]
    fn an_exact_pixel_has_the_category_that_covers_most(
        items in items(150),
        width in prop::sample::select(vec![1, 6, 32]),
        depth in prop::sample::select(vec![1, 2, 999]),
        memory in prop::sample::select(vec!["4K", "512M"]),
    ) {
        let (shell, from, flags) = window(&items);
        let ticks = |rank, x: usize| -> Vec<_> {
            let own = x * TICKS / width..(x + 1) * TICKS / width;
            own.map(|tick| shown(&items, rank, from + tick as f64 * TICK, depth)).collect()
        };
        let count = |all: &[&str], name: &str| all.iter().filter(|other| **other == name).count();
        let most = |rank, x| {
            let all = ticks(rank, x);
            all.iter().rev().max_by_key(|name| count(&all, name)).unwrap().to_string()
        };
        let flags = format!("{flags} --width {width} --depth {depth} --exact --memory {memory}");
        prop_assert_eq!(csv(&shell, &flags), table(0..3, width, most));
        let summary = csv(&shell, &format!("{flags} --view summary"));
        for name in ["Job", "Step"] {
            let row = summary.lines().find_map(|row| row.strip_prefix(name)).unwrap_or("");
            for x in 0..width {
                let all: Vec<_> = (0..3).flat_map(|rank| ticks(rank, x)).collect();
                let share: f64 = row.split(',').nth(x + 1).map_or(0.0, |s| s.parse().unwrap());
                prop_assert!((share - count(&all, name) as f64 / all.len() as f64).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn the_depth_view_has_the_whole_path(items in items(100)) {
        let (shell, from, flags) = window(&items);
        let path = |x: usize| path_at(&items, 1, from + (x as f64 + 0.5) * TICK);
        let levels = (0..TICKS).map(|x| path(x).len() as i32).fold(1, i32::max);
        let expected = table(1..=levels, TICKS, |level, x| name(path(x).get(level as usize - 1)).into());
        for mode in ["", "--exact"] {
            let flags = format!("{flags} --width {TICKS} --view depth --ranks 1 {mode}");
            prop_assert_eq!(&csv(&shell, &flags), &expected);
        }
    }
}

#[test]
fn exact_pixels_do_not_alias() {
    let blip = |n: i32| Item::state(STEP, 0, f64::from(n) + 0.4, f64::from(n) + 0.6, 0);
    let items: Vec<_> =
        [Item::state(JOB, 0, 0.0, 3.0, 0)].into_iter().chain((0..3).map(blip)).collect();
    let shell = shell_with(&items);
    assert_eq!(csv(&shell, "t.slog2 --width 3 --ranks 0"), "0,Step,Step,Step\n");
    assert_eq!(csv(&shell, "t.slog2 --width 3 --ranks 0 --exact"), "0,Job,Job,Job\n");
}

#[test]
fn the_worst_rows_are_the_extremes() {
    let mut items = vec![Item::state(STEP, 2, 0.0, 3.5, 0)];
    items.extend([2.0, 1.0, 4.0].into_iter().zip(0..).map(|(t, r)| Item::state(JOB, r, 0.0, t, 0)));
    let shell = shell_with(&items);
    assert_eq!(csv(&shell, "t.slog2 --width 1 --worst job"), "2,Step\n0,\n1,\n");
    assert_eq!(csv(&shell, "t.slog2 --width 1 --worst job --height 2"), "2,Step\n1,\n");
    let ran = shell.ok("trace-project t.slog2 --format csv --width 1 --height 1");
    assert_eq!(ran.out, "1,\n");
    assert!(ran.err.contains("2 rows of 3 left out"), "{}", ran.err);
}

#[test]
fn a_row_that_leaves_the_category_to_another_of_its_rank_is_no_extreme() {
    let job = |rank, end| Item::state(JOB, rank, 0.0, end, 0);
    let shell =
        shell_with(&[job(0, 3.0), job(1, 4.0), job(2, 1.0), Item::state(STEP, 1, 3.0, 5.0, 0)]);
    shell.ok("slog2-lineidmap --states t.slog2 -o lanes.slog2");
    let ran = shell.ok("trace-project lanes.slog2 --format csv --width 1 --worst job");
    assert_eq!(ran.out, "1 lane 0,Job\n0,Job\n2,\n");
    assert!(ran.err.contains("1 row left out: never in the --worst category"), "{}", ran.err);
    assert_eq!(csv(&shell, "lanes.slog2 --width 1 --worst job --height 2"), "1 lane 0,Job\n2,\n");
}

#[test]
fn calls_may_be_hundreds_deep() {
    let call = |n: i32| Item::state(n % 2, 0, f64::from(n), f64::from(1000 - n), 0);
    let shell = shell_with(&(0..500).map(call).collect::<Vec<_>>());
    assert_eq!(csv(&shell, "t.slog2 --width 1 --ranks 0 --depth 499"), "0,Job\n");
    assert_eq!(csv(&shell, "t.slog2 --width 1 --view depth").lines().last(), Some("500,Step"));
    shell.ok("trace-project t.slog2 --width 1 -o s.slog2");
    assert_eq!(shell.rows("s.slog2").len(), 500);
}

#[test]
fn composites_change_no_pixel_and_lanes_add_rows() {
    let shell = shell_with(&[Item::state(JOB, 1, 0.0, 3.0, 0), Item::state(JOB, 1, 2.0, 4.0, 0)]);
    shell.ok("slog2-composite pvfs2-server.clog2 --major Job --minor BMI,Trove,Flow -o jobs.slog2");
    assert_eq!(csv(&shell, "jobs.slog2"), csv(&shell, "pvfs2-server.clog2"));
    shell.ok("slog2-lineidmap --states t.slog2 -o lanes.slog2");
    let expected = "1 lane 0,Job,Job,Job,\n1 lane 1,,,Job,Job\n";
    assert_eq!(csv(&shell, "lanes.slog2 --width 4 --ranks 1"), expected);
}

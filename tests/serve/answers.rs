//! What the routes answer, against brute force and figures worked out by hand.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::client::{Pixels, Served};
use crate::common::Shell;
use crate::common::traces::{Item, JOB, SEND, STEP, TICK, items, seeded, write};

/// Lines 0, 1 and 2 are rows 0, 1 and 2, and line 3 is row 0 too.
fn serve_items(items: &[Item]) -> (tempfile::TempDir, Served) {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("t.slog2"), items);
    let served = Served::start(folder.path(), "exec trace-serve t.slog2");
    (folder, served)
}

/// The categories at an instant, innermost first: the state that started last, and its containers.
fn call_path(items: &[Item], on_row: impl Fn(i32) -> bool, time: f64) -> Vec<i64> {
    let holds = |item: &&Item| {
        item.category <= STEP && on_row(item.from.1) && (item.start()..item.end()).contains(&time)
    };
    let mut states: Vec<_> = items.iter().filter(holds).collect();
    states.sort_by(|a, b| a.start().total_cmp(&b.start()).then(b.end().total_cmp(&a.end())));
    let mut end = f64::NEG_INFINITY;
    let contains = |state: &&Item| (state.end() >= end).then(|| end = state.end()).is_some();
    states.into_iter().rev().filter(contains).map(|state| state.category.into()).collect()
}

fn categories(tables: &Value, path: usize) -> Vec<i64> {
    let ancestry =
        std::iter::successors(Some(path), |&path| Some(tables["parents"][path].as_u64()? as usize));
    ancestry
        .take_while(|&path| path > 0)
        .map(|path| tables["categories"][path].as_i64().unwrap())
        .collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_painted_pixel_is_the_innermost_state_at_its_centre(items in items(80), width in 1..400u32, length in 0.01..30.0) {
        let (_folder, served) = serve_items(&items);
        let from = items.first().map_or(0.0, Item::start) - 2.0;
        let to = from + length;
        let tables = served.json("api/rows?painted=true");
        prop_assert_eq!(&tables["rows"], &served.json("api/rows")["rows"]);
        let rows = served.get(&format!("api/view?painted=true&from={from}&to={to}&width={width}&rows=0,2")).rows();
        prop_assert_eq!(rows.len(), 2);
        for (row, pixels) in [0, 2].into_iter().zip(rows) {
            let Pixels::Paths(paths) = pixels else { panic!("a row of states") };
            prop_assert_eq!(paths.len(), width as usize);
            for (x, path) in (0..).zip(paths) {
                let time = from + (f64::from(x) + 0.5) * ((to - from) / f64::from(width));
                let mut expected = call_path(&items, |line| line % 3 == row, time);
                expected.truncate(1);
                prop_assert_eq!(categories(&tables, path), expected);
            }
        }
    }

    #[test]
    fn each_pixel_is_the_call_path_at_its_centre(mut items in items(80), width in 1..400u32, skip in 0.0..12.0, length in 0.01..30.0, map in 0..2) {
        items.sort_by(|a, b| a.end().total_cmp(&b.end()));
        let (_folder, served) = serve_items(&items);
        let from = items.first().map_or(0.0, Item::start) + skip - 2.0;
        let (to, tables) = (from + length, served.json(&format!("api/rows?map={map}")));
        let rows = served.get(&format!("api/view?map={map}&from={from}&to={to}&width={width}&rows=0,2")).rows();
        prop_assert_eq!(rows.len(), 2);
        for (row, pixels) in [0, 2].into_iter().zip(rows) {
            let Pixels::Paths(paths) = pixels else { panic!("row {row} is no counter") };
            prop_assert_eq!(paths.len(), width as usize);
            for (x, path) in (0..).zip(paths) {
                let time = from + (f64::from(x) + 0.5) * ((to - from) / f64::from(width));
                prop_assert_eq!(categories(&tables, path), call_path(&items, |line| line % (3 + map) == row, time));
            }
        }
    }
}

fn worked_example() -> Vec<Item> {
    vec![
        Item::state(STEP, 0, 1.0, 3.0, 11),
        Item::state(TICK, 2, 4.0, 4.0, 12),
        Item { category: SEND, from: (5.0, 1), to: (4.5, 2), id: 13 },
        Item::state(JOB, 0, 5.0, 6.0, 14),
        Item::state(STEP, 1, 0.0, 7.0, 15),
        Item::state(JOB, 3, 0.0, 10.0, 16),
    ]
}

#[test]
fn statistics_are_cut_to_the_range_and_count_recursion_once() {
    let (_folder, served) = serve_items(&worked_example());
    assert_eq!(
        served.json("api/times?from=2&to=8"),
        json!([
            {"category": JOB, "own": 5.0, "total": 6.0, "most": 6.0, "row": 0},
            {"category": STEP, "own": 6.0, "total": 6.0, "most": 5.0, "row": 1},
        ])
    );
    assert_eq!(
        served.json("api/counts?from=3.5&to=8&rows=0,2"),
        json!([
            {"category": JOB, "count": 2, "longest": 10.0},
            {"category": TICK, "count": 1, "longest": 0.0},
            {"category": SEND, "count": 1, "longest": 0.5},
        ])
    );
}

#[test]
fn a_click_finds_the_drawables_themselves() {
    let (_folder, served) = serve_items(&worked_example());
    let state = |category, times, id| json!({"category": category, "kind": "state", "times": times, "rows": [0, 0], "info": [["id", id]]});
    assert_eq!(
        served.json("api/drawables?row=0&time=1"),
        json!([state(JOB, [0.0, 10.0], "16"), state(STEP, [1.0, 3.0], "11")])
    );
    assert_eq!(served.json("api/drawables?row=2&time=1"), json!([]));
    let backward = json!({"category": SEND, "kind": "arrow", "times": [5.0, 4.5], "rows": [1, 2], "info": [["id", "13"]]});
    assert_eq!(served.json("api/drawables?row=1&time=5")[1], backward);
}

#[test]
fn marks_come_all_or_not_at_all() {
    let arrow =
        |n| Item { category: SEND, from: (f64::from(n), 0), to: (f64::from(n) + 0.5, 1), id: n };
    let (_folder, served) =
        serve_items(&[worked_example(), (10..511).map(arrow).collect()].concat());
    assert_eq!(
        served.json("api/marks?rows=2"),
        json!({"arrows": [[SEND, 5.0, 1, 4.5, 2]], "events": [[TICK, 4.0, 2]]})
    );
    assert_eq!(served.json("api/marks"), json!({"arrows": null, "events": [[TICK, 4.0, 2]]}));
    assert_eq!(served.json("api/marks?from=11")["arrows"].as_array().unwrap().len(), 500);
}

#[test]
fn a_view_of_many_bands_is_its_rows_in_order_on_any_number_of_threads() {
    let shell = Shell::new();
    shell.ok("slog2-merge $(yes halo-skewed.slog2 | head -20) -o wide.slog2");
    let [one, many] = [1, 5].map(|threads| {
        Served::start(&shell.path(""), &format!("exec trace-serve -j {threads} wide.slog2"))
    });
    let whole = one.get("api/view?width=4000");
    assert!(whole.body == many.get("api/view?width=4000").body);
    let singly =
        (0..160).flat_map(|row| one.get(&format!("api/view?width=4000&rows={row}")).rows());
    assert!(whole.rows() == singly.collect::<Vec<_>>());
}

#[test]
fn states_of_one_colour_are_told_apart_and_arrows_keep_theirs() {
    let (_shell, served) = crate::serve("halo.clog2");
    let session = served.json("api/session");
    let categories = session["traces"][0]["categories"].as_array().unwrap();
    let colors = |key, value| &categories.iter().find(|c| c[key] == value).unwrap()["colors"];
    // In this log, both are pure green.
    assert_eq!(colors("name", "compute")[0], "#00ff00");
    assert_eq!(colors("name", "MPI_Recv")[0], "#99ff99");
    assert_eq!(colors("kind", "arrow"), &json!(["#ffffff", "#ffffff", "#ffffff"]));
}

//! What holds for any trace.

use assert_cmd::Command;
use proptest::prelude::*;
use slog2_tools::ops::{self, ArrowOptions, CompositeOptions, LaneOptions, MergeOptions};
use slog2_tools::{Order, Reader};
use tempfile::{TempDir, tempdir};

use crate::common::traces::{
    Item, JOB, SEND, TICK, items, make, primitives, read, seeded, sorted, write,
};

fn grouped(dir: &TempDir, input: &Reader, by_info: bool) -> Reader {
    let mut options = CompositeOptions::default();
    if by_info {
        options.by_info = Some("id".into());
    } else {
        (options.major, options.minor) = (vec!["Job".into()], vec!["Step,Tick,Send".into()]);
    }
    make(&dir.path().join(format!("grouped-{by_info}")), |writer| {
        ops::composite(input, writer, &options)
    })
    .0
}

/// The primitives, on the lines that they had before any operation. The identity map keeps those.
fn on_first_lines(reader: &Reader) -> Vec<Item> {
    let identity = reader.metadata().line_maps.last().unwrap();
    let back = |(time, line)| (time, identity.value(line, "LineID").unwrap());
    sorted(
        primitives(reader)
            .into_iter()
            .map(|item| Item { from: back(item.from), to: back(item.to), ..item })
            .collect(),
    )
}

/// The warnings of `slog2-print --check`, which must find no breach.
#[track_caller]
fn check(reader: &Reader) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_slog2-print"));
    let checked = command.args(["--check", reader.name()]).assert().success();
    String::from_utf8_lossy(&checked.get_output().stderr).into_owned()
}

fn span(items: &[Item]) -> (f64, f64) {
    items.iter().fold((f64::MAX, f64::MIN), |(start, end), item| {
        (start.min(item.start()), end.max(item.end()))
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_window_read_equals_a_filtered_full_read(all in items(150), from in 0..100, length in 0..30) {
        let dir = tempdir().unwrap();
        let reader = write(&dir.path().join("in"), &all);
        let warnings = check(&reader);
        let backward = all.iter().filter(|item| item.to.0 < item.from.0).count();
        prop_assert_eq!(warnings.lines().count(), usize::from(backward > 0), "{}", warnings);
        prop_assert!(backward == 0 || warnings.contains(&format!(": {backward} backward arrow")), "{warnings}");
        prop_assert_eq!(primitives(&reader), sorted(all.clone()));
        let from = reader.span().start() + f64::from(from) / 4.0;
        let to = from + f64::from(length) / 4.0;
        for order in [Order::Start, Order::End] {
            let (mut found, mut drawables) = (Vec::new(), reader.window(order, from..=to));
            while let Some(drawable) = drawables.next().unwrap() {
                found.push(Item::of(drawable));
            }
            let key = |i: &Item| if order == Order::Start { (i.start(), -i.end()) } else { (i.end(), -i.start()) };
            prop_assert!(found.is_sorted_by_key(key));
            let expected = all.iter().copied().filter(|item| item.end() >= from && item.start() <= to);
            prop_assert_eq!(sorted(found), sorted(expected.collect()));
        }
    }

    #[test]
    fn no_operation_loses_or_alters_a_primitive(all in items(120), by_info: bool, states: bool) {
        let dir = tempdir().unwrap();
        let input = write(&dir.path().join("in"), &all);
        let regrouped = grouped(&dir, &grouped(&dir, &input, !by_info), by_info);
        let mut options = LaneOptions::default();
        options.states = states;
        let laned = make(&dir.path().join("laned"), |writer| ops::lanes(&regrouped, writer, &options)).0;
        let linked = make(&dir.path().join("linked"), |writer| ops::arrows(&laned, writer, &ArrowOptions::default())).0;
        let merged = make(&dir.path().join("merged"), |writer| ops::merge(&[laned.clone(), input.clone()], writer, &MergeOptions::default())).0;
        for reader in [&regrouped, &laned, &linked] {
            let own = on_first_lines(reader).into_iter().filter(|item| item.id >= 0);
            prop_assert_eq!(own.collect::<Vec<_>>(), sorted(all.clone()));
            check(reader);
        }
        prop_assert_eq!(on_first_lines(&merged), sorted([&all[..], &all].concat()));
        make(&dir.path().join("again"), |writer| ops::lanes(&laned, writer, &options));
        let bytes = |name| std::fs::read(dir.path().join(name)).unwrap();
        prop_assert!(bytes("again") == bytes("laned"), "a second run changed the file");
    }

    #[test]
    fn a_minor_is_with_the_earliest_and_longest_major_around_it(all in items(120)) {
        let dir = tempdir().unwrap();
        for (is_composite, members) in read(&grouped(&dir, &write(&dir.path().join("in"), &all), false)) {
            prop_assert_eq!(members.iter().filter(|m| m.category == JOB).count(), usize::from(is_composite));
            for minor in members.iter().filter(|member| member.category != JOB) {
                let here = |job: &&Item| [minor.from.1 % 3, minor.to.1 % 3] == [job.from.1 % 3; 2];
                let around = all.iter().filter(|job| job.category == JOB && job.start() <= minor.start() && minor.end() <= job.end());
                let best = around.filter(here).map(|job| (job.start(), -job.end())).min_by(|a, b| a.partial_cmp(b).unwrap());
                prop_assert_eq!(best.map(|(start, end)| (start, -end)), is_composite.then(|| span(&members)));
            }
        }
    }

    #[test]
    fn nothing_overlaps_or_crosses_in_a_lane(all in items(120), states: bool) {
        let dir = tempdir().unwrap();
        let mut options = CompositeOptions::default();
        (options.major, options.minor, options.same) = (vec!["Job".into()], vec!["Step".into()], vec!["id".into()]);
        let input = write(&dir.path().join("in"), &all);
        let input = make(&dir.path().join("grouped"), |writer| ops::composite(&input, writer, &options)).0;
        let mut options = LaneOptions::default();
        options.states = states;
        let laned = make(&dir.path().join("laned"), |writer| ops::lanes(&input, writer, &options)).0;
        let row = |items: &[Item]| laned.metadata().line_maps[0].paths[&items[0].from.1].clone();
        let drawables: Vec<_> = read(&laned).into_iter().filter(|(_, items)| ![TICK, SEND].contains(&items[0].category)).collect();
        for (at, (is_composite, items)) in drawables.iter().enumerate() {
            prop_assert!(items.chunks(1).all(|member| row(member) == row(items)));
            let overlaps = |other: &[Item]| span(other).0 < span(items).1 && span(items).0 < span(other).1;
            let earlier = || drawables[..at].iter().filter(|(_, other)| row(other)[0] == row(items)[0] && overlaps(other));
            for (is_other_composite, other) in earlier().filter(|(_, other)| row(other) == row(items)) {
                prop_assert!(!(*is_composite && *is_other_composite));
                let cross = |a: &Item, b: &Item| a.start() < b.start() && b.start() < a.end() && a.end() < b.end();
                prop_assert!(!states || !items.iter().any(|a| other.iter().any(|b| cross(a, b) || cross(b, a))));
            }
            // First fit: every lower lane is taken.
            for lane in 0..row(items).get(1).copied().unwrap_or(0) {
                prop_assert!(earlier().any(|(_, other)| row(other)[1] == lane));
            }
        }
    }
}

use std::collections::BTreeSet;

use crate::{categories, shell_with};

/// Two names that differ only in the middle of what is past SLOG2's limit.
fn twins() -> [String; 2] {
    ["a", "b"].map(|letter| format!("{}{letter}{}", "é".repeat(20_000), "x".repeat(1000)))
}

fn distinct(names: Vec<String>) -> usize {
    names.into_iter().collect::<BTreeSet<_>>().len()
}

#[test]
fn names_that_differ_after_the_cut_stay_apart_in_every_tool() {
    let [a, b] = twins();
    let event = |name, ts| format!(r#"{{"ph":"X","name":"{name}","ts":{ts},"dur":1}}"#);
    let shell = shell_with(&[
        ("csv", format!("start,end,name\n0,1,{a}\n1,2,{b}\n")),
        ("json", format!("[{},{}]", event(&a, 0), event(&b, 1))),
        ("short", "start,end,name\n0,1,a\n1,2,b\n".to_owned()),
        ("a", a.clone()),
        ("b", b),
    ]);
    assert!(shell.ok("trace-import csv -o t").err.contains("2 category names cut"));
    let names = categories(&shell, "t");
    assert_ne!(names[0], names[1]);
    assert!(names.iter().all(|name| name.len() <= 32_767 && name.starts_with(&a[..32_000])));
    assert!(names.iter().all(|name| !name.contains('\u{fffd}')));
    shell.ok("slog2-edit short --rename \"a=$(<a)\" --rename \"b=$(<b)\" -o renamed
              trace-export t -o exported.json; slog2-print t --format csv >printed");
    for trace in ["json", "renamed", "exported.json", "printed"] {
        assert_eq!(categories(&shell, trace), names, "{trace}");
    }
    assert_eq!(categories(&shell, "t --category \"$(<b)\""), names[1..]);
    assert_eq!(shell.ok("trace-export t --format folded").out.lines().count(), 2);
    let profile = shell.ok("trace-profile t --format json").out;
    assert!(names.iter().all(|name| profile.contains(name)));
    shell.ok("slog2-merge csv json -o merged");
    assert_eq!(distinct(categories(&shell, "merged")), 2);
}

#[test]
fn keys_values_and_phases_that_differ_after_the_cut_stay_apart() {
    let [a, b] = twins();
    let event =
        |text| format!(r#"{{"ph":"i","name":"e","ts":1,"args":{{"{text}":1,"v":"{text}"}}}}"#);
    let mark =
        |n, label| format!(r#"{{"rank":0,"at":{n},"mark":{{"number":{n},"label":"{label}"}}}}"#);
    let header = r#"{"format":"slog2-tools recording","version":1,"origin_ns":0}"#;
    let shell = shell_with(&[
        ("json", format!("[{},{}]", event(&a), event(&b))),
        ("recording", format!("{header}\n{}\n{}\n{}\n", mark(0, &a[..]), mark(1, &b), mark(2, &a))),
    ]);
    let rows = shell.rows("json");
    assert_ne!(rows[0].info["v"], rows[1].info["v"]);
    let keys = rows.iter().flat_map(|row| row.info.as_object().unwrap().keys().cloned());
    assert_eq!(distinct(keys.collect()), 3);
    assert_eq!(distinct(categories(&shell, "recording")), 2);
}

#[test]
fn names_that_do_not_fit_in_memory_are_refused() {
    let long = "x".repeat(1 << 20);
    let rows: String = (0..12).map(|n| format!("0,1,{n}{long}\n")).collect();
    let threads: String =
        (0..12).map(|n| format!(r#"{{"ph":"i","ts":1,"tid":"{n}{long}"}},"#)).collect();
    for text in [
        format!("start,end,name\n{rows}"),
        format!("start,end,line\n{rows}"),
        format!("[{threads}]"),
    ] {
        let shell = shell_with(&[("t", text)]);
        shell.fails(1, "trace-import t --memory 64M -o out", "32 MiB in memory: raise --memory");
        shell.ok("trace-import t --memory 128M -o out");
    }
}

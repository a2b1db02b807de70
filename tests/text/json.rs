use serde_json::Value;

use crate::common::Shell;
use crate::{categories, shell_with};

#[test]
fn rows_may_be_in_an_array_or_on_many_lines() {
    let first = r#"{"start":0.5,"end":1.25,"name":"forward","rank":0}"#;
    let second = "{\n  \"name\": \"backward\",\n  \"end\": 2.5,\n  \"start\": 1.25\n}";
    for text in [format!("[{first},\n {second}]\n"), format!("{second}\n{first}")] {
        let renamed = text.replace("start", "t0").replace("end", "t1");
        let shell = shell_with(&[("t", text), ("renamed", renamed)]);
        shell.ok("trace-import renamed --columns start=t0,end=t1 -o out");
        for trace in ["t", "out"] {
            let times: Vec<_> = shell.rows(trace).iter().map(|row| (row.start, row.end)).collect();
            assert_eq!(times, [(0.5, 1.25), (1.25, 2.5)]);
            assert_eq!(categories(&shell, trace), ["forward", "backward"]);
        }
        shell.fails(1, "slog2-print renamed", "name their keys with trace-import --columns");
    }
    shell_with(&[("t", format!("[{first},"))]).fails(1, "slog2-print t", "never closes");
}

/// JSON with spaces in it, and the keys of each object in descending order.
fn descending(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", join(items.iter().map(descending).collect())),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(&key[..]), descending(value))
            };
            format!("{{{}}}", join(members.iter().rev().map(member).collect()))
        }
        plain => plain.to_string(),
    }
}

/// Writes the values in `file` again, with their keys in ascending and in descending order.
fn reorder(shell: &Shell, file: &str) -> [&'static str; 2] {
    let text = std::fs::read_to_string(shell.path(file)).unwrap();
    let values = || serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap);
    for (name, write) in [("up", Value::to_string as fn(&Value) -> String), ("down", descending)] {
        let lines: String = values().map(|value| write(&value) + "\n").collect();
        std::fs::write(shell.path(name), lines).unwrap();
    }
    ["up", "down"]
}

#[test]
fn a_saved_profile_opens_with_its_keys_in_any_order() {
    let rows: String = (0..40).map(|n| format!("{n},{},f{n},{}\n", n + 1, n % 2)).collect();
    let shell = shell_with(&[("t", format!("start,end,name,rank\n{rows}"))]);
    shell.ok("trace-profile t -o saved.json");
    let table = |file| shell.ok(&format!("trace-profile --format csv <{file}")).out;
    let expected = table("saved.json");
    assert!(expected.contains("f39"));
    for file in reorder(&shell, "saved.json") {
        assert_eq!(table(file), expected);
    }
}

#[test]
fn exports_rows_and_recordings_open_with_their_keys_in_any_order() {
    let recording = r#"{"format":"slog2-tools recording","version":1,"origin_ns":5}
        {"rank":3,"at":1,"mark":{"number":0,"label":"solve"}}
        {"rank":3,"at":2,"end":{"samples":0,"marks":1}}"#;
    let long =
        format!(r#"{{"ph":"i","ts":1,"name":"a","args":{{"text":"{}"}}}}"#, "x".repeat(70_000));
    let shell = shell_with(&[("recording", recording), ("long", &long)]);
    shell.ok("trace-export ring.slog2 -o export.json; slog2-print ring.slog2 --format jsonl >rows");
    for original in ["export.json", "rows", "recording", "long"] {
        let expected = shell.rows(original);
        assert!(!expected.is_empty());
        for file in reorder(&shell, original) {
            assert_eq!(shell.rows(file), expected, "{original} {file}");
        }
    }
}

#[test]
fn salvage_skips_one_bad_event() {
    let event = |name: &str, ts| format!(r#"{{"ph":"X","name":"{name}","ts":{ts},"dur":5}}"#);
    let good = [event("first", 0), event("last", 16)];
    for bad in [
        r#"{"ph":"M","name":"process_name","args":{"name":"python -c print("hi")"}}"#,
        r#"{"ph":"X","name":"open,"args":{"list":[{"a":1}]},"ts":1}"#,
        r#"{"ph":"X","name":"cut","ar"#,
        r#"{"ph":"X","name":"slow","ts":1,"dur":"long"}"#,
        "Segmentation fault",
    ] {
        for between in [",\n", ","] {
            let events = [&good[0], bad, &good[1]].join(between);
            let text = format!(r#"{{"traceEvents":[{events}],"distributedInfo":{{"rank":7}}}}"#);
            let shell = shell_with(&[("t", text)]);
            shell.fails(1, "slog2-print t", "--salvage skips such events");
            let said = shell.ok("trace-import t --salvage -o out").err;
            assert!(said.contains("1 damaged event skipped"), "{bad}: {said}");
            assert_eq!(categories(&shell, "out --ranks 7"), ["first", "last"], "{bad}");
        }
    }
    let ends_badly =
        format!(r#"{{"traceEvents":[{},{{"a":"""}}],"distributedInfo":{{"rank":7}}}}"#, good[0]);
    assert_eq!(categories(&shell_with(&[("t", ends_badly)]), "t --salvage --ranks 7"), ["first"]);
    assert_eq!(categories(&shell_with(&[("t", format!("[,{}\n]", good[0]))]), "t"), ["first"]);
}

#[test]
fn salvage_skips_bad_rows() {
    let csv = "start,end,name\n0,1,first\n1,soon,a\n1,2,b,c\n2,3,last\n3,4";
    let json = r#"{"start":0,"end":1,"name":"first"}
        {"start":1,"end":"soon"}
        {"start":1,"end":2,"name":"say "b""}
        {"start":2,"end":3,"name":"last"}
        {"start":3,"#;
    for (text, line) in [(csv, 3), (json, 2)] {
        let shell = shell_with(&[("t", text)]);
        let first = format!("line {line}: end is `soon`");
        shell.fails(1, "slog2-print t", "t: line ");
        for flags in ["", "--time-unit s"] {
            let said = shell.ok(&format!("trace-import t {flags} --salvage -o out")).err;
            assert!(
                said.contains(&format!("3 damaged rows skipped; the first: {first}")),
                "{said}"
            );
            assert_eq!(categories(&shell, "out"), ["first", "last"]);
        }
    }
}

#[test]
fn a_number_in_quotes_compares_as_a_number() {
    let rows = r#"{"start":0,"end":1,"name":"large","bytes":"4096","n":1,"warm":true}
        {"start":1,"end":2,"name":"small","bytes":"512","n":2,"warm":false}
        {"start":2,"end":3,"name":"plain","bytes":2000}
        {"start":3,"end":4,"name":"unknown","bytes":"many"}"#;
    let shell = shell_with(&[("t", rows)]);
    assert_eq!(categories(&shell, "t --where 'bytes > 1000'"), ["large", "plain"]);
    assert_eq!(
        categories(&shell, "t --where 'bytes / 2 == 256 or warm == true'"),
        ["large", "small"]
    );
    assert!(shell.ok("slog2-print t --where 'bytes > 1000'").err.contains("bytes is text"));
    shell.fails(1, "slog2-print t --where 'n == \"one\"'", "n is a number");
}

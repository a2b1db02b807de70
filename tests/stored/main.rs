//! Files of earlier releases still open, and today's still have what scripts read.
//! tests/fixtures/stored/README.md says how each was made.

#[path = "../common/mod.rs"]
mod common;

mod diagnosis;
mod tables;
mod traces;

use serde_json::Value;

use common::Shell;

/// A scratch folder that also has `job.slog2`, from which most of the files were made.
fn shell() -> Shell {
    let shell = Shell::new();
    shell.ok("trace-import stored/rows-1.csv -o job.slog2");
    shell
}

#[track_caller]
fn json(shell: &Shell, script: &str) -> Value {
    serde_json::from_str(&shell.ok(script).out).unwrap()
}

/// Asserts that `new` is `old`, but for further keys in its objects.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value, place: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            for (key, old) in old {
                let place = format!("{place}.{key}");
                assert_keeps(new.get(key).unwrap_or_else(|| panic!("no {place}")), old, &place);
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            for (at, (new, old)) in new.iter().zip(old).enumerate() {
                assert_keeps(new, old, &format!("{place}[{at}]"));
            }
        }
        (Value::Number(new), Value::Number(old)) => {
            assert_eq!(new.as_f64(), old.as_f64(), "{place}")
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn a_later_version_is_refused() {
    let shell = shell();
    let later = r#"s/"version":1/"version":2/"#;
    for (file, change, tool, words) in [
        ("stored/trace-1.slog2", "s/SLOG 2.0.6/SLOG 2.0.7/", "slog2-print", "this is SLOG 2.0.7"),
        ("stored/export-1.json", later, "slog2-print", "later release"),
        ("stored/profile-1.json", r#"s/"version":1/"version":3/"#, "trace-profile", "version 3"),
        ("meter-1.slog2.part", later, "slog2-print", "version 2"),
        (
            "stored/rules-1.toml",
            "s/version = 1/version = 2/",
            "trace-diagnose job.slog2 --rules",
            "rules of version 1",
        ),
    ] {
        let script = format!("LC_ALL=C sed '{change}' {file} > newer; {tool} newer");
        let ran = shell.fails(1, &script, words);
        assert!(ran.err.contains("newer: ") && ran.out.is_empty(), "{}", ran.err);
    }
}

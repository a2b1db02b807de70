use crate::{categories, shell_with, timeline_names};

const TWO_RANKS: &str = "start,end,name,rank\n0,1,a,0\n0,1,a,1\n";

/// The names that a file gives to two ranks, and what the tool said.
fn named(names: &str) -> (Vec<String>, String) {
    let shell = shell_with(&[("t", TWO_RANKS), ("names", names)]);
    let said = shell.ok("slog2-edit t --names names -o out").err;
    (timeline_names(&shell, "out"), said)
}

#[test]
fn a_name_may_start_with_a_number_sign() {
    let (names, said) = named("name,rank\n#1 master,0\nworker,1\n");
    assert_eq!(names, ["#1 master", "worker"]);
    assert!(said.contains("with a leading # taken as data: line 2"), "{said}");
    let table = shell_with(&[("t", "name,start,end,note\n# a comment\n#1 step,0,1\n")]);
    assert_eq!(categories(&table, "t"), ["#1 step"]);
}

#[test]
fn a_spreadsheets_error_is_no_comment() {
    let shell = shell_with(&[("t", TWO_RANKS), ("names", "rank,name\n#N/A,master\n1,worker\n")]);
    shell.fails(1, "slog2-edit t --names names -o out", "line 2: `#N/A` is no rank");
}

#[test]
fn labels_may_have_marks_between_thousands() {
    let table = |row: fn(&str, u32) -> String, header: &str| {
        let rows = (1..=40).map(|n| row(if n > 20 { "yes" } else { "no" }, n));
        format!("{header}\n{}\n", rows.collect::<Vec<_>>().join("\n"))
    };
    let shell = shell_with(&[
        (
            "plain",
            table(|label, n| format!("{label},execution,0.5,{n}250"), "label,on,duration,ratio"),
        ),
        (
            "english",
            table(
                |label, n| format!("{label},Execution,0.5,\"{n},250\""),
                "label,on,duration,ratio",
            ),
        ),
        (
            "german",
            table(|label, n| format!("{label};execution;0,5;{n}.250"), "Label;On;Duration;Ratio"),
        ),
    ]);
    let rule = |file| shell.ok(&format!("trace-diagnose --learn {file} | grep ^when")).out;
    let expected = rule("plain");
    let threshold = expected.split(|c: char| !c.is_ascii_digit()).find_map(|n| n.parse().ok());
    assert!((20_250..=21_250).contains(&threshold.unwrap_or(0)), "{expected}");
    assert_eq!([rule("english"), rule("german")], [&expected[..]; 2]);
}

#[test]
fn names_as_people_type_them() {
    for text in [
        "0,master\n1,worker",
        "# who is who\n0 master\n#1 old\n  1   worker\n",
        "# name,rank\nmaster,0.0\nworker,1.0\n",
        "name;World Rank\n#old;0\nmaster;0\n\nname;World Rank\nworker;=\"1\"\n",
        "Run 7 of Monday\n\n,rank,name\n5,0,master\n6,1,worker\n",
        "sep=|\nline id|Name\n0|master\n1|worker\n",
    ] {
        assert_eq!(named(text), (vec!["master".into(), "worker".into()], String::new()), "{text}");
    }
}

#[test]
fn a_rank_map_as_people_type_it() {
    let mesh = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2 3\nf 1 2 3\n";
    for map in [
        "0\n1\n1\n",
        "# rank element\n1.0e+00 2.0e+00\n0.0e+00 0.0e+00\n1.0e+00 1.0e+00\n",
        "Mesh 2 of run 7\n0,0\n# checked 1 2 3 4 5 6 7\n1,1\n2,1\n",
        "Element ID\tweight\tMPI rank\n1\t0,5\t0\n2\t0,5\t1\n3\t1,5\t1\n",
    ] {
        let shell = shell_with(&[("t", TWO_RANKS), ("mesh", mesh), ("map", map)]);
        let out = shell.ok("trace-profile t --mesh mesh --rank-map map --format json --path a").out;
        let table: serde_json::Value = serde_json::from_str(&out).unwrap();
        let rows = table["rows"].as_array().unwrap();
        let sizes: Vec<_> = rows.iter().map(|row| row["elements"].as_f64()).collect();
        assert_eq!(sizes, [Some(1.0), Some(2.0)], "{map}");
    }
}

#[test]
fn a_quote_that_never_closes_is_an_error_in_every_side_table() {
    let shell = shell_with(&[
        ("t", TWO_RANKS),
        ("mesh", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"),
        ("names", "rank,name\n\n0,\"master\n1,worker\n"),
        ("map", "element,rank,note\n0,0,a\n1,1,\"b\n2,1,c\n"),
        ("labels", "label,on,note\n\nyes,execution,\"slow\nno,execution,\n"),
    ]);
    for command in [
        "slog2-edit t --names names -o out",
        "trace-profile t --mesh mesh --rank-map map",
        "trace-diagnose --learn labels",
    ] {
        shell.fails(1, command, "line 3: a quote opens here and never closes");
    }
}

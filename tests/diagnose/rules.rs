//! Rules as data, and learning them.

use std::fs;

use crate::common::Shell;
use crate::generated::machine::{Fault, Machine};
use crate::generated::simulate;
use crate::generated::tuning::TUNING;
use crate::{assert_near, found, verdicts};

#[test]
fn printed_rules_give_the_same_diagnosis() {
    let shell = Shell::new();
    let printed = shell.ok("trace-diagnose --print-rules | tee all.toml").out;
    assert_eq!(shell.ok("trace-diagnose --print-rules --rules all.toml").out, printed);
    assert_eq!(
        shell.ok("trace-diagnose halo.clog2 --rules all.toml").out,
        shell.ok("trace-diagnose halo.clog2").out
    );
}

#[test]
fn rules_are_added_changed_and_turned_off() {
    let shell = Shell::new();
    let rules = r#"
        [[rule]]
        id = "long-receive"
        on = "execution"
        when = "category ~ 'mpi_recv' and duration > 100ms"
        cost = "duration"
        text = "{{{path}}} took {duration}"
        [[rule]]
        id = "message-burst"
        enabled = false
        [[rule]]
        id = "load-imbalance"
        remedy = "Ask for {ranks}."
        [[rule]]
        id = "late-sender"
        min_share = "20%"
    "#;
    fs::write(shell.path("own.toml"), format!("\u{feff}{}", rules.replace('\n', "\r\n"))).unwrap();
    let all = found(&shell, "halo.clog2 --rules own.toml");
    let of = |rule: &str| all.iter().find(|problem| problem.rule == rule);
    assert!(of("message-burst").or(of("late-sender")).is_none());
    assert_eq!(of("load-imbalance").unwrap().remedy, "Ask for ranks 1,3.");
    assert_eq!(of("long-receive").unwrap().text, "{iteration > MPI_Recv} took 150.2 ms");
    assert_near(of("long-receive").unwrap().cost, 0.15016, 1e-5);
}

#[test]
fn a_bad_rule_names_its_line_and_column() {
    let shell = Shell::new();
    for (line, words) in [
        ("when = \"wait >\"", "line 3, column 15: expected a value"),
        (
            "when = 'wait > 1 and wiat < 2'",
            "line 3, column 22: `wiat` is no feature of `wait`; the nearest: wait",
        ),
        ("when = \"\"\"\nwait > 1 and\n  \\t(\"\"\"", "line 5, column 6: expected a value"),
        ("text = \"é {wait\"", "line 3, column 11: this brace"),
        ("on = \"waits\"", "line 3, column 7: `on` is one of execution"),
        ("on = \"link\"", "line 2, column 6: the new rule `late-sender` needs `when`"),
        ("min_share = \"2\"", "line 3, column 14: expected a share"),
        ("wen = \"true\"", "line 3, column 1: unknown field `wen`"),
        ("when = ", "line 3, column 8"),
        (
            "when = 'wait > 1 and doing > 3'",
            "line 3, column 22: `doing` is text, and is used as a number",
        ),
        ("when = \"wait == 'long'\"", "line 3, column 9: `wait` is a number, and is used as text"),
        ("when = 'wait'", "line 3, column 9: expected what is true or false"),
        ("cost = '2 * doing'", "line 3, column 13: `doing` is text"),
        ("cost = 'wait > 1'", "line 3, column 9: expected what is a number"),
    ] {
        fs::write(shell.path("bad.toml"), format!("[[rule]]\nid = \"late-sender\"\n{line}\n"))
            .unwrap();
        shell.fails(1, "trace-diagnose halo.clog2 --rules bad.toml", &format!("bad.toml: {words}"));
    }
}

/// The user minds executions of `fft` that are a third too long, which the built-in rules let pass.
#[test]
fn what_is_learned_on_one_run_is_found_in_another() {
    let shell = Shell::new();
    let write = |name: &str, seed, strikes: Vec<(usize, usize)>| {
        let fault = |(rank, step)| Fault {
            rule: "irregular-duration",
            ranks: vec![rank],
            step,
            size: 0.0027,
            span: None,
        };
        let mut machine = simulate(
            &TUNING[2],
            Machine::new(seed, 4, 0.01, "fft", strikes.into_iter().map(fault).collect()),
            40,
        );
        machine.write(&shell.path(name));
        machine
            .faults
            .iter()
            .map(|fault| (fault.ranks[0].to_string(), fault.span.unwrap()[0]))
            .collect::<Vec<_>>()
    };
    let strikes = write("first", 1, (0..12).map(|n| (n % 4, 3 * n + 1)).collect());
    write("second", 2, vec![(2, 17)]);
    assert!(found(&shell, "second").is_empty());
    let table = shell.ok("trace-diagnose first --features").out;
    assert!(table.starts_with("label,rule,on,category,rank,source,start,"));
    let label = |line: &str| match line.split(',').collect::<Vec<_>>()[..] {
        [_, _, "execution", _, rank, _, start, ..] => {
            let is_struck = strikes.contains(&(rank.to_owned(), start.parse().unwrap()));
            format!("{}{line}\n", if is_struck { "yes" } else { "No" })
        }
        _ => format!("{line}\n"),
    };
    let labelled: String = table.lines().map(label).collect();
    fs::write(shell.path("labels.csv"), &labelled).unwrap();
    let ran = shell.ok("trace-diagnose --learn labels.csv | tee learned.toml");
    let least = ran.out.split("min_share = \"").nth(1).and_then(|rest| rest.split('%').next());
    assert!((0.05..0.5).contains(&least.unwrap().parse::<f64>().unwrap()), "{}", ran.out);
    assert!(ran.err.contains("10-fold cross-validation on 800 examples"), "{}", ran.err);
    assert_eq!(
        verdicts(&found(&shell, "second --rules learned.toml")),
        [("learned-execution", &[2][..])]
    );
    // As a German spreadsheet saves it.
    fs::write(
        shell.path("german.csv"),
        format!("\u{feff}{}", labelled.replace(',', ";").replace('.', ",").replace('\n', "\r\n")),
    )
    .unwrap();
    assert_eq!(shell.ok("trace-diagnose --learn german.csv").out, ran.out);
    assert_eq!(shell.ok("trace-diagnose --learn <(sed '1y/_/ /' labels.csv)").out, ran.out);
    assert!(ran.out.contains("when = \"not waits and ("), "{}", ran.out);
}

#[test]
fn a_false_alarm_turns_its_rule_off() {
    let shell = Shell::new();
    shell.ok("trace-diagnose halo.clog2 --features | sed s/^,late-sender/no,late-sender/ > no.csv
              trace-diagnose --learn no.csv -o off.toml");
    let rules = shell.ok("trace-diagnose --print-rules --rules off.toml").out;
    assert!(rules.contains("late-arrival") && !rules.contains("late-sender"), "{rules}");
}

#[test]
fn labels_that_teach_nothing_are_refused() {
    let shell = Shell::new();
    shell.ok("trace-diagnose halo.clog2 --features -o all.csv");
    shell.fails(1, "trace-diagnose --learn all.csv", "no example is labelled");
    shell.fails(1, "trace-diagnose --learn <(sed 2s/^/yes/ all.csv)", "is labelled no");
    shell.fails(
        1,
        "trace-diagnose --learn <(sed 3s/^/maybe/ all.csv)",
        "line 3, column 1 (label): expected yes, no",
    );
    shell.fails(1, "trace-diagnose --learn halo.clog2", "expected the columns `label` and `on`");
}

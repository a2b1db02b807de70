//! `trace-diagnose`, and the problem list in the other tools.

#[path = "../common/mod.rs"]
mod common;
mod generated;

mod advice;
mod causes;
mod lists;
mod outputs;
mod planted;
mod rules;

use common::Shell;
use serde::Deserialize;

/// One object of `--format json`.
#[derive(Debug, Deserialize)]
struct Found {
    rule: String,
    name: String,
    text: String,
    remedy: String,
    category: String,
    ranks: Vec<i32>,
    start: f64,
    end: f64,
    cost: f64,
    count: u64,
    command: String,
}

#[track_caller]
fn found(shell: &Shell, arguments: &str) -> Vec<Found> {
    serde_json::from_str(&shell.ok(&format!("trace-diagnose --format json {arguments}")).out)
        .unwrap()
}

/// The rule and the ranks of each problem.
fn verdicts(problems: &[Found]) -> Vec<(&str, &[i32])> {
    problems.iter().map(|problem| (&problem.rule[..], &problem.ranks[..])).collect()
}

#[track_caller]
fn assert_near(value: f64, expected: f64, slack: f64) {
    assert!((value - expected).abs() <= slack, "{value} is not within {slack} of {expected}");
}

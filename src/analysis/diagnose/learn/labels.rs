//! The table of examples that `--features` writes and the user labels.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::tree::{Labelled, Value};
use crate::analysis::diagnose::Example;
use crate::analysis::diagnose::features::{SUBJECTS, Subject, Unit};
use crate::analysis::table::{Cell, Table};
use crate::trace::error::{Error, Result};
use crate::trace::text::starts_formula;
use crate::trace::text_file;
use crate::trace::units::parse_percent;

const YES: &str = "yes y 1 true x problem bad";
const NO: &str = "no n 0 false ok fine good normal";

/// The examples of one subject, each with the rule that took it.
pub type Lesson = Vec<(Labelled, String)>;

/// One row for each example, with an empty `label`.
pub fn features_table(examples: &[Example]) -> Table {
    let mut table = Table::new("label,rule,on");
    let names: IndexSet<_> = SUBJECTS
        .iter()
        .flat_map(|subject| subject.features())
        .map(|feature| feature.name)
        .collect();
    table.columns.extend(&names);
    for example in examples {
        let cell = |name| match example.features.get(name) {
            Some(Json::String(text)) => Cell::text(text),
            Some(Json::Bool(truth)) => Cell::count(usize::from(*truth)),
            other => {
                other.and_then(Json::as_f64).map_or(Cell::Empty, |x| Cell::Number(x, String::new()))
            }
        };
        let own = [
            Cell::Empty,
            example.rule.as_ref().map_or(Cell::Empty, Cell::text),
            Cell::text(example.on),
        ];
        table.rows.push(own.into_iter().chain(names.iter().map(cell)).collect());
    }
    table
}

fn is_among(words: &str, cell: &str) -> bool {
    words.split(' ').any(|word| word.eq_ignore_ascii_case(cell))
}

fn value(cell: &str, unit: Unit) -> Option<Value> {
    let number = || {
        cell.replace(',', ".")
            .parse()
            .ok()
            .or_else(|| parse_percent(cell))
            .filter(|x: &f64| x.is_finite())
    };
    Some(match unit {
        _ if cell.is_empty() => Value::Missing,
        Unit::Text => Value::Text(
            cell.strip_prefix('\'').filter(|_| starts_formula(cell)).unwrap_or(cell).to_owned(),
        ),
        Unit::Flag if is_among("true false", cell) => {
            Value::Number(f64::from(is_among("true", cell)))
        }
        _ if is_among("nan na", cell) => Value::Missing,
        _ => Value::Number(number()?),
    })
}

/// Adds the labelled rows of a file to `lessons`.
pub fn read(path: &Path, lessons: &mut IndexMap<&'static str, Lesson>) -> Result<()> {
    let (name, text) = (path.display().to_string(), text_file::read(path)?);
    let rows = |delimiter| {
        csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes())
            .into_records()
    };
    let column = |row: &csv::StringRecord, name: &str| {
        row.iter().position(|cell| cell.eq_ignore_ascii_case(name))
    };
    let header = |delimiter| {
        let mut rows = rows(delimiter);
        let header = rows
            .by_ref()
            .take(20)
            .flatten()
            .find(|row| column(row, "label").and(column(row, "on")).is_some())?;
        Some((header, rows))
    };
    let lacking = || {
        text_file::error_at(
            &name,
            &text,
            0,
            "expected the columns `label` and `on`, as --features writes them",
        )
    };
    let (header, rows) = b",;\t|".iter().copied().find_map(header).ok_or_else(lacking)?;
    let header: csv::StringRecord =
        header.iter().map(|cell| cell.replace([' ', '-'], "_")).collect();
    for row in rows {
        let row = row.map_err(|error| Error::input(&name, error.to_string()))?;
        let cell =
            |name: &str| column(&header, name).and_then(|at| row.get(at)).unwrap_or_default();
        let error = |heading: &str, expected: &str| {
            let (line, at) = (
                row.position().map_or(0, csv::Position::line),
                column(&header, heading).unwrap_or(0) + 1,
            );
            Error::input(
                &name,
                format!(
                    "line {line}, column {at} ({heading}): expected {expected}, found `{:.40}`",
                    cell(heading)
                ),
            )
        };
        let is_problem = match cell("label") {
            "" | "?" | "label" => continue,
            label if is_among(YES, label) => true,
            label if is_among(NO, label) => false,
            _ => return Err(error("label", "yes, no or nothing")),
        };
        let subject = Subject::named(cell("on"))
            .ok_or_else(|| error("on", "a kind of example, such as execution"))?;
        let values = subject.features().map(|feature| {
            value(cell(feature.name), feature.unit).ok_or_else(|| error(feature.name, "a number"))
        });
        let example = Labelled { values: values.collect::<Result<_>>()?, is_problem };
        lessons.entry(subject.name).or_default().push((example, cell("rule").to_owned()));
    }
    Ok(())
}

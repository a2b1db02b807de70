//! One table as aligned text, as CSV or as JSON.

use std::io::{self, Write};

use crate::formats::print::{csv_cell, json_string};
use crate::trace::profile::{BYTES, SECONDS};
use crate::trace::text::for_terminal;
use crate::trace::units::{show_duration, show_size};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TableFormat {
    /// For people
    #[default]
    Text,
    /// Rows under a header, with every digit
    Csv,
    /// One object
    Json,
}

#[derive(Debug, Clone)]
pub enum Cell {
    Text(String),
    /// A value, and how people see it.
    Number(f64, String),
    Empty,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn amount(value: f64, unit: &str) -> Self {
        Self::Number(value, show_amount(value, unit))
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64, count.to_string())
    }

    /// A ratio with three decimals.
    pub fn ratio(value: f64) -> Self {
        Self::Number(value, format!("{value:.3}"))
    }

    /// A fraction, which people see as a percentage.
    pub fn share(value: f64) -> Self {
        Self::Number(value, format!("{:.1}%", value * 100.0))
    }
}

/// A value with about four digits, and its unit.
pub fn show_amount(value: f64, unit: &str) -> String {
    let size = value.abs();
    match unit {
        SECONDS => show_duration(value),
        BYTES if size >= 1024.0 => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, show_size(size as u64))
        }
        _ => {
            let number = match size {
                _ if value.fract() == 0.0 && size < 1e9 => format!("{value}"),
                0.01..1e9 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
                _ => format!("{value:.3e}"),
            };
            format!("{number} {unit}").trim_end().to_owned()
        }
    }
}

/// Appends the shortest digits that give `value` back, with no `.0`.
pub fn push_number(text: &mut String, value: f64) {
    let mut digits = zmij::Buffer::new();
    let digits = digits.format(value + 0.0);
    text.push_str(digits.strip_suffix(".0").unwrap_or(digits));
}

#[derive(Debug, Clone, Default)]
pub struct Table {
    /// Sentences for people, above and below the rows.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// What JSON has beside `rows`.
    pub facts: Vec<(&'static str, Cell)>,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table with these columns, which have commas between them.
    pub fn new(columns: &'static str) -> Self {
        Self { columns: columns.split(',').collect(), ..Self::default() }
    }

    /// Takes out a column.
    pub fn remove(&mut self, column: &str) {
        if let Some(at) = self.columns.iter().position(|name| *name == column) {
            self.columns.remove(at);
            self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
        }
    }

    pub fn write(&self, format: TableFormat, out: &mut dyn Write) -> io::Result<()> {
        match format {
            TableFormat::Text => self.write_text(out),
            TableFormat::Csv => {
                writeln!(out, "{}", self.columns.join(","))?;
                self.rows.iter().try_for_each(|row| {
                    let cells: Vec<_> = row.iter().map(|cell| exact(cell, csv_cell, "")).collect();
                    writeln!(out, "{}", cells.join(","))
                })
            }
            TableFormat::Json => {
                let pair =
                    |key: &str, cell| format!("\"{key}\":{}", exact(cell, json_string, "null"));
                let facts: String =
                    self.facts.iter().map(|(key, cell)| pair(key, cell) + ",").collect();
                write!(out, "{{{facts}\"rows\":[")?;
                for (at, row) in self.rows.iter().enumerate() {
                    let pairs: Vec<_> =
                        self.columns.iter().zip(row).map(|(k, c)| pair(k, c)).collect();
                    write!(out, "{}\n{{{}}}", if at == 0 { "" } else { "," }, pairs.join(","))?;
                }
                writeln!(out, "]}}")
            }
        }
    }

    /// Numbers go to the right, and a column that is empty throughout is left out.
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = vec![String::new(); self.rows.len() + 1];
        for (at, name) in self.columns.iter().enumerate() {
            let cells = || self.rows.iter().map(|row| &row[at]);
            if cells().all(|cell| matches!(cell, Cell::Empty)) {
                continue;
            }
            let shown = cells().map(|cell| match cell {
                Cell::Text(text) | Cell::Number(_, text) => for_terminal(text),
                Cell::Empty => "".into(),
            });
            let shown: Vec<_> =
                std::iter::once(name.replace('_', " ").into()).chain(shown).collect();
            let is_numeric = cells().any(|cell| matches!(cell, Cell::Number(..)));
            let widest = shown.iter().map(|text| text.chars().count()).max().unwrap_or(0);
            let width = widest.min(WIDEST_PADDING);
            for (line, text) in lines.iter_mut().zip(shown) {
                *line += &if is_numeric {
                    format!("{text:>width$}  ")
                } else {
                    format!("{text:width$}  ")
                };
            }
        }
        let lines = if self.rows.is_empty() { &[] } else { &lines[..] };
        let blocks = [&self.before[..], lines, &self.after].into_iter().filter(|b| !b.is_empty());
        for (at, block) in blocks.enumerate() {
            out.write_all(if at == 0 { b"" } else { b"\n" })?;
            block.iter().try_for_each(|line| writeln!(out, "{}", for_terminal(line.trim_end())))?;
        }
        Ok(())
    }
}

/// One long cell does not push a whole column off the screen.
const WIDEST_PADDING: usize = 48;

fn exact(cell: &Cell, quote: fn(&str) -> String, nothing: &str) -> String {
    match cell {
        Cell::Text(text) => quote(text),
        Cell::Number(value, _) if value.is_finite() => {
            let mut text = String::new();
            push_number(&mut text, *value);
            text
        }
        _ => nothing.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_have_about_four_digits() {
        let shown = [(30.0, ""), (1234.56, ""), (0.12345, "J"), (3e12, ""), (-2048.0, BYTES)];
        let shown = shown.map(|(value, unit)| show_amount(value, unit));
        assert_eq!(shown, ["30", "1235", "0.1235 J", "3.000e12", "-2.0 KiB"]);
    }
}

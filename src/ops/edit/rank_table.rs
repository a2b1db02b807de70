//! A user's table that says something about each rank or line, as a spreadsheet may have saved it.

use std::collections::BTreeMap;
use std::path::Path;

use crate::trace::error::{Error, Result};
use crate::trace::report::{Report, a_few};
use crate::trace::text_file;
use crate::trace::timelines::Timelines;

/// Titles of the column that tells whom a row is about.
const RANK_TITLES: [&str; 3] = ["rank", "world_rank", "world rank"];
const LINE_TITLES: [&str; 3] = ["line", "lineid", "line id"];

pub struct RankTable {
    /// The titles of the other columns, in lower case.
    pub titles: Vec<String>,
    /// The other cells, for each line that a row is about.
    pub rows: BTreeMap<i32, Vec<String>>,
}

/// `3`, `3.0` or `server:3`, as `--ranks` would spell it.
fn spelled(cell: &str) -> Option<String> {
    let (source, number) = cell
        .rsplit_once(':')
        .map_or((String::new(), cell), |(s, n)| (format!("{}:", s.trim()), n.trim()));
    let number =
        number.replace(',', ".").parse::<f64>().ok().filter(|number| number.fract() == 0.0)?;
    Some(format!("{source}{number}"))
}

type Row = (u64, Vec<String>);

/// The rows that have anything in them, with their line numbers.
fn split(text: &str, delimiter: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        (
            record.position().map_or(0, csv::Position::line),
            record.iter().map(|cell| cell.trim().to_owned()).collect(),
        )
    };
    let rows = reader.records().map_while(|record| record.ok()).map(row);
    rows.filter(|(_, cells): &Row| {
        cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with('#')
    })
    .collect()
}

/// The key column, whether it holds line ids, and the row of titles if there is one.
fn layout(rows: &[Row]) -> (usize, bool, Option<usize>) {
    let is_one_of = |titles: &[&str], cell: &String| titles.contains(&&*cell.to_lowercase());
    for (at, (_, cells)) in rows.iter().enumerate().filter(|(_, (_, cells))| cells.len() > 1) {
        for (titles, by_line) in [(RANK_TITLES, false), (LINE_TITLES, true)] {
            if let Some(column) = cells.iter().position(|cell| is_one_of(&titles, cell)) {
                return (column, by_line, Some(at));
            }
        }
    }
    let first_data = rows.iter().position(|(_, cells)| spelled(&cells[0]).is_some());
    (0, false, first_data.and_then(|at| at.checked_sub(1)))
}

impl RankTable {
    pub fn read(path: &Path, timelines: &Timelines, report: &mut Report) -> Result<Self> {
        let (name, text) = (path.display().to_string(), text_file::read(path)?);
        let usable = |rows: &Vec<Row>| {
            let key = layout(rows).0;
            rows.iter()
                .filter(|(_, cells)| {
                    cells.len() > 1 && cells.get(key).is_some_and(|cell| spelled(cell).is_some())
                })
                .count()
        };
        let rows = b" |,;\t"
            .map(|delimiter| split(&text, delimiter))
            .into_iter()
            .max_by_key(usable)
            .unwrap_or_default();
        if usable(&rows) == 0 {
            return Err(Error::input(
                &name,
                "found no row like `3,text`: expected a CSV file with a rank in its first column",
            ));
        }
        let (key, by_line, head) = layout(&rows);
        let data = &rows[head.map_or(0, |at| at + 1)..];
        let is_filled = |column: &usize| {
            data.iter().any(|(_, cells)| cells.get(*column).is_some_and(|cell| !cell.is_empty()))
        };
        let width = data.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
        let title = |column: usize| {
            head.and_then(|at| rows[at].1.get(column))
                .filter(|title| !title.is_empty())
                .map(|title| title.to_lowercase())
        };
        // A data frame's index has no title, and comes before the key.
        let columns: Vec<_> = (0..width)
            .filter(|&column| column > key || (column < key && title(column).is_some()))
            .filter(is_filled)
            .collect();

        let mut lines_of = BTreeMap::<String, Vec<i32>>::new();
        for (line, place) in timelines.places() {
            let mut names = vec![timelines.rank_name(place.rank), place.rank.number.to_string()];
            names.dedup();
            for name in if by_line { vec![line.to_string()] } else { names } {
                lines_of.entry(name).or_default().push(line);
            }
        }
        let (mut table, mut absent) = (BTreeMap::new(), Vec::new());
        for (number, cells) in
            data.iter().filter(|(_, cells)| head.is_none_or(|at| *cells != rows[at].1))
        {
            let cell = |column: usize| cells.get(column).cloned().unwrap_or_default();
            let what = if by_line { "line id" } else { "rank" };
            let wrong = |why: String| Error::input(&name, format!("line {number}: {why}"));
            let whom = spelled(&cell(key)).ok_or_else(|| {
                wrong(format!("`{}` is no {what}: expected one like 3 or server:3", cell(key)))
            })?;
            let values: Vec<_> = columns.iter().map(|&column| cell(column)).collect();
            for &line in lines_of.get(&whom).map_or(&[][..], |lines| lines) {
                if table.insert(line, values.clone()).is_some_and(|earlier| earlier != values) {
                    return Err(wrong(format!(
                        "an earlier row says something else of {what} {whom}: keep one of them"
                    )));
                }
            }
            absent.extend((!lines_of.contains_key(&whom)).then_some(whom));
        }
        report.tally(
            "absent-ranks",
            absent.len() as u64,
            "row",
            &format!("of {name} about what the trace does not have: {}", a_few(&absent)),
        );
        let titles = columns
            .iter()
            .enumerate()
            .map(|(n, &column)| title(column).unwrap_or(format!("group{}", n + 1)))
            .collect();
        Ok(Self { titles, rows: table })
    }
}

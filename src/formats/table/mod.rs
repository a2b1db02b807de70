//! Tables of intervals, as CSV or JSON Lines: `slog2-print`'s own, and anyone's.

mod cells;
mod columns;
mod composites;
mod lines;
mod rows;

use std::borrow::Cow;
use std::cell::Cell;

use foldhash::HashMap;
use serde::Serialize;

use super::import::categories::Categories;
use super::import::json::{Raw, Scanner};
use super::import::unicode;
use crate::slog2::writer::Writer;
use crate::trace::category::Topology;
use crate::trace::drawable::{Builder, MAX_TIME, Vertex};
use crate::trace::error::{Error, Result};
use crate::trace::metadata::Metadata;
use crate::trace::report::Report;
use crate::trace::source::Source;
use crate::trace::text::{for_spreadsheet, starts_formula};
use crate::trace::timelines::Timelines;
pub use cells::{DateOrder, Decimal};
use cells::{Form, Moment, Style};
pub use columns::Unit;
use columns::{Role, Wanted};
use composites::Composites;
use lines::{Lines, MOST_LINES, Repeats, split_rank, whole};
use rows::{HEAD_BYTES, Layout, Row, at_row, decode};

/// From this many seconds on, the times of somebody else's table count from its earliest.
const FAR_FROM_ZERO: f64 = 1e6;
/// The numbers by which a spreadsheet knows the years 2000 to 2049.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 36_526.0..54_789.0;
const TIMES: [Role; 3] = [Role::Start, Role::End, Role::Duration];
/// What a row that sums up the others is called.
const TOTALS: [&str; 7] = ["total", "totals", "grand total", "subtotal", "sum", "average", "mean"];

/// How to read a table.
#[derive(Debug, Clone, Default, Serialize)]
pub struct TableOptions {
    /// `ROLE=COLUMN`, where the column is a heading or a number from 1.
    pub columns: Vec<String>,
    pub unit: Option<Unit>,
    pub decimal: Option<Decimal>,
    pub dates: Option<DateOrder>,
    /// The tables of the trace that was printed.
    #[serde(skip)]
    pub like: Option<Metadata>,
}

impl TableOptions {
    /// Whether any option is set.
    pub fn is_given(&self) -> bool {
        !self.columns.is_empty()
            || self.unit.is_some()
            || self.decimal.is_some()
            || self.dates.is_some()
            || self.like.is_some()
    }
}

/// Whether this text has a header that needs no `--columns`.
pub fn is_table(start: &str) -> bool {
    Layout::find(start.as_bytes(), &Wanted::default()).is_ok()
}

/// Undoes [`for_spreadsheet`].
fn unguard(cell: Cow<'_, str>) -> Cow<'_, str> {
    let is_picture = |c| ('\u{2400}'..='\u{241f}').contains(&c);
    if !cell.starts_with('\'') && (cell.is_ascii() || !cell.contains(is_picture)) {
        return cell;
    }
    let text = cell.strip_prefix('\'').filter(|rest| starts_formula(rest)).unwrap_or(&cell);
    text.chars()
        .map(|c| if is_picture(c) && !"␉␊".contains(c) { char::from(c as u32 as u8) } else { c })
        .collect()
}

/// What gives the cells of one file their meaning.
struct Table {
    source: Source,
    start: u64,
    layout: Layout,
    style: Style,
    /// For start, end and duration.
    units: [Unit; 3],
    /// `slog2-print` wrote it.
    is_printed: bool,
    origin: Option<i64>,
    /// With `--like`, the rank of each of that trace's lines, as a table spells it.
    like: Option<HashMap<i32, String>>,
    /// For each [`Form`], whether a start or an end had it. A number that may count from 1970 has none.
    forms: [Cell<bool>; 3],
    /// How many rows of totals the last reading passed over.
    totals: Cell<u64>,
}

impl Table {
    fn open(source: Source, start: u64, options: &TableOptions) -> Result<Self> {
        let advice =
            "say which column is which with --columns start=...,end=...,category=...,line=...";
        let layout =
            Layout::find(&source.bytes(start, HEAD_BYTES)?, &Wanted::parse(&options.columns)?)
                .map_err(|what| Error::input(source.name(), format!("{what}: {advice}")))?;
        let unit =
            |role: Role| columns::split_unit(&layout.headings[layout.places[role as usize]?]).1;
        let units =
            TIMES.map(|role| unit(role).or(options.unit).or(unit(Role::Start)).unwrap_or(Unit::S));
        let (is_printed, style) = (
            layout.has(Role::Topology) && layout.has(Role::EndLine),
            Style { decimal: options.decimal, dates: options.dates },
        );
        let mut table = Self {
            source,
            start,
            layout,
            style,
            units,
            is_printed,
            origin: None,
            like: None,
            forms: Default::default(),
            totals: Cell::new(0),
        };
        if let Some(like) = &options.like {
            let timelines = Timelines::new("--like", like, None)?;
            let rank = |rank| table.spell(&timelines.rank_name(rank));
            table.like = Some(timelines.places().map(|(line, at)| (line, rank(at.rank))).collect());
        }
        table.learn_style()?;
        if !table.is_printed && options.like.is_none() {
            table.find_origin()?;
        }
        Ok(table)
    }

    /// A name of the trace that was printed, as this table has it.
    fn spell(&self, name: &str) -> String {
        if self.is_printed && self.layout.delimiter.is_some() {
            unguard(for_spreadsheet(name).into()).into_owned()
        } else {
            name.to_owned()
        }
    }

    /// Hands `take` each row but those that are surely totals, until it returns false.
    fn rows(&self, mut take: impl FnMut(&Row<'_>) -> Result<bool>) -> Result<()> {
        self.totals.set(0);
        self.layout.read(&self.source, self.start, |row| {
            let has_no_start =
                || !self.cell(row, Role::Start).contains(|c: char| c.is_ascii_digit());
            if self.says_total(row) && (self.is_nameless(row) || has_no_start()) {
                self.totals.set(self.totals.get() + 1);
                return Ok(true);
            }
            take(row)
        })
    }

    #[inline]
    fn says_total(&self, row: &Row<'_>) -> bool {
        let is_label = |cell: &Raw<'_>| {
            let word = cell.0.trim_ascii();
            let word = word.strip_suffix(b":").unwrap_or(word);
            TOTALS.iter().any(|total| word.eq_ignore_ascii_case(total.as_bytes()))
        };
        !self.is_printed
            && row.cells.iter().chain(row.others.first().map(|(_, cell)| cell)).any(is_label)
    }

    #[inline]
    fn is_nameless(&self, row: &Row<'_>) -> bool {
        !self.is_printed
            && self.layout.has(Role::Category)
            && row.cells[Role::Category as usize].0.trim_ascii().is_empty()
    }

    fn saw(&self, form: Form) -> bool {
        self.forms[form as usize].get()
    }

    /// The heading of a column that has no role and holds this row's date.
    fn unused_date(&self, row: &Row<'_>) -> Option<String> {
        let mut cells = row.others.iter().map(|&(key, cell)| (self.text(key), self.text(cell)));
        let is_date = |key: &str| ["date", "day"].iter().any(|word| key.eq_ignore_ascii_case(word));
        let (key, _) = cells.find(|(key, cell)| is_date(key) || cells::is_date(cell.trim()))?;
        Some(key.into_owned())
    }

    /// The heading of a time that ends in brackets with no known unit in them.
    fn unknown_unit(&self) -> Option<&String> {
        let places = TIMES.iter().filter_map(|&role| self.layout.places[role as usize]);
        let mut headings = places.map(|at| &self.layout.headings[at]);
        headings.find(|text| text.ends_with([')', ']']) && columns::split_unit(text).1.is_none())
    }

    /// Reads until the times have shown how they are written. Failing that, other numbers may.
    fn learn_style(&mut self) -> Result<()> {
        let (mut style, mut others, mut has_comma) = (self.style, Style::default(), false);
        self.rows(|row| {
            let cells = TIMES.map(|role| self.cell(row, role));
            cells.iter().for_each(|cell| style.learn(cell));
            has_comma |= cells.iter().any(|cell| cell.contains(','));
            let is_number = |cell: &Cow<'_, str>| {
                !cell.contains(char::is_alphabetic) && self.layout.delimiter.is_some()
            };
            let is_early = row.at < HEAD_BYTES as u64;
            row.others
                .iter()
                .filter(|_| is_early)
                .map(|(_, cell)| decode(cell.0))
                .filter(is_number)
                .for_each(|cell| others.learn(cell.trim()));
            Ok(style.decimal.is_none()
                || cells.iter().any(|cell| !cell.is_empty() && style.time(cell, Unit::S).is_err()))
        })?;
        style.decimal =
            style.decimal.or(others.decimal.filter(|_| self.layout.delimiter != Some(b',')));
        // Only where semicolons part the cells is a lone point likely to stand between thousands.
        let is_european = self.layout.delimiter == Some(b';');
        let likely = (is_european == has_comma).then_some(if has_comma {
            Decimal::Comma
        } else {
            Decimal::Point
        });
        self.style = Style { decimal: style.decimal.or(likely), ..style };
        Ok(())
    }

    fn find_origin(&mut self) -> Result<()> {
        let mut origin = None;
        self.rows(|row| {
            let Some(start) = self.moment(row, Role::Start)? else { return Ok(true) };
            let far = start.nanoseconds.filter(|_| start.seconds.abs() >= FAR_FROM_ZERO);
            origin = far.map(|time| time.min(origin.unwrap_or(time)));
            Ok(far.is_some())
        })?;
        self.origin = origin;
        Ok(())
    }

    #[inline]
    fn text<'a>(&self, cell: Raw<'a>) -> Cow<'a, str> {
        match self.layout.delimiter.map_or_else(|| cell.text(), |_| cell.0.into()) {
            Cow::Borrowed(bytes) => decode(bytes),
            Cow::Owned(bytes) => decode(&bytes).into_owned().into(),
        }
    }

    /// A cell without the spaces around it.
    #[inline]
    fn cell<'a>(&self, row: &Row<'a>, role: Role) -> Cow<'a, str> {
        match self.text(row.cells[role as usize]) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }

    /// A cell of text, as it was before `slog2-print` made it safe.
    #[inline]
    fn name<'a>(&self, row: &Row<'a>, role: Role) -> Cow<'a, str> {
        match (self.is_printed, self.layout.delimiter) {
            (false, _) => self.cell(row, role),
            (true, None) => self.text(row.cells[role as usize]),
            (true, Some(_)) => unguard(self.text(row.cells[role as usize])),
        }
    }

    #[cold]
    fn bad(&self, row: &Row<'_>, role: Role, why: &str) -> Error {
        let shown: String = self.cell(row, role).chars().take(60).collect();
        at_row(&self.source, row.at, &format!("{} is `{shown}`: {why}", role.name()))
    }

    #[inline]
    fn moment(&self, row: &Row<'_>, role: Role) -> Result<Option<Moment>> {
        let cell = self.cell(row, role);
        if cell.is_empty() {
            return Ok(None);
        }
        let read = if role == Role::Duration { Style::duration } else { Style::time };
        let moment = read(&self.style, &cell, self.units[role as usize])
            .map_err(|why| self.bad(row, role, why))?;
        let size = moment.seconds.abs();
        if size.is_nan() || size > MAX_TIME / 4.0 {
            return Err(self.bad(
                row,
                role,
                "it is past the limit for a time: check the column and --time-unit",
            ));
        }
        if role != Role::Duration && (moment.form != Form::Number || size < FAR_FROM_ZERO) {
            self.forms[moment.form as usize].set(true);
            if self.saw(Form::Date) && (self.saw(Form::Clock) || self.saw(Form::Number)) {
                let why = "the table mixes dates with times that have no date: give every start and end its date";
                return Err(self.bad(row, role, why));
            }
        }
        Ok(Some(moment))
    }

    /// A row's start, and its end if it has one, in seconds after the origin.
    #[inline]
    fn interval(&self, row: &Row<'_>) -> Result<(f64, Option<f64>)> {
        let start = self
            .moment(row, Role::Start)?
            .ok_or_else(|| self.bad(row, Role::Start, "every row needs one"))?;
        let after = |duration: Moment| {
            // Sums of whole nanoseconds are exact, so intervals that touch in the table still do.
            let is_whole = |moment: Moment| {
                self.origin.is_some()
                    || moment.nanoseconds.is_some_and(|n| n as f64 / 1e9 == moment.seconds)
            };
            let nanoseconds =
                start.nanoseconds.zip(duration.nanoseconds).and_then(|(a, b)| a.checked_add(b));
            let exact = nanoseconds.filter(|_| is_whole(start) && is_whole(duration));
            Moment {
                seconds: exact.map_or(start.seconds + duration.seconds, |n| n as f64 / 1e9),
                nanoseconds,
                form: start.form,
            }
        };
        let end = match self.moment(row, Role::End)? {
            None => self.moment(row, Role::Duration)?.map(after),
            end => end,
        };
        let seconds = |moment: Moment| match (self.origin, moment.nanoseconds) {
            (Some(origin), Some(time)) => time.saturating_sub(origin) as f64 / 1e9,
            (origin, _) => moment.seconds - origin.unwrap_or(0) as f64 / 1e9,
        };
        Ok((seconds(start), end.map(seconds)))
    }

    /// The category of a row, whose info is left in `categories.info`.
    #[inline]
    fn category(
        &self,
        row: &Row<'_>,
        topology: Topology,
        categories: &mut Categories,
    ) -> Result<i32> {
        let (fields, info) = (&mut categories.fields, self.cell(row, Role::Info));
        fields.clear();
        if info.starts_with('{') {
            let mut scanner = Scanner::new(info.as_bytes());
            let scanned = scanner.object(|key, scanner| {
                scanner.value().map(|value| fields.json(&key.text(), value))
            });
            if scanned.is_err() || scanner.peek().is_some() {
                return Err(self.bad(row, Role::Info, "expected one JSON object"));
            }
        } else if !info.is_empty() {
            fields.text(b"info", info.as_bytes());
        }
        for &(key, value) in row.others {
            if self.layout.delimiter.is_none() {
                fields.json(&key.text(), value);
                continue;
            }
            let cell = decode(value.0);
            let cell = cell.trim();
            // An id such as 007 is text.
            let is_padded = matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
            let number = self
                .style
                .number(cell)
                .ok()
                .filter(|_| !is_padded && cell.ends_with(|c: char| c.is_ascii_digit()));
            if !cell.is_empty()
                && !number.is_some_and(|number| {
                    fields.number(key.0, number.trim_start_matches('+').as_bytes())
                })
            {
                fields.text(key.0, cell.as_bytes());
            }
        }
        let name = if self.layout.has(Role::Category) {
            self.name(row, Role::Category)
        } else {
            topology.name().into()
        };
        categories.with_fields(name.as_bytes(), topology)
    }

    /// The lines of a row's two ends.
    #[inline]
    fn lines(&self, row: &Row<'_>, lines: &mut Lines) -> Result<[i32; 2]> {
        let rank = self.name(row, Role::Rank);
        let line =
            if self.layout.has(Role::Line) { self.cell(row, Role::Line) } else { rank.clone() };
        let end_line = self.cell(row, Role::EndLine);
        if let Some(like) = &self.like {
            let find = |role, cell: &str| {
                let id = if cell.is_empty() { Some(0) } else { whole(cell) };
                let why =
                    "the trace of --like has no such line: was the table printed from another?";
                id.and_then(|id| like.get_key_value(&id)).ok_or_else(|| self.bad(row, role, why))
            };
            let role = if self.layout.has(Role::Line) { Role::Line } else { Role::Rank };
            let ((&first, own), rank) = (find(role, line.trim())?, rank.trim_end());
            if !rank.is_empty() && rank != own && split_rank(rank) != split_rank(own) {
                let why = format!(
                    "the trace of --like has line {first} under rank {own}: was the table printed from another?"
                );
                return Err(self.bad(row, Role::Rank, &why));
            }
            let last = if end_line.is_empty() { first } else { *find(Role::EndLine, &end_line)?.0 };
            return Ok([first, last]);
        }
        let first =
            lines.id(line.trim(), rank.trim_end()).map_err(|why| self.bad(row, Role::Rank, why))?;
        if lines.len() > MOST_LINES {
            return Err(self.bad(
                row,
                Role::Line,
                "the table is past the limit of 200,000 lines: is that the right column?",
            ));
        }
        let other = Some(end_line).filter(|end_line| !end_line.is_empty() && *end_line != line);
        Ok([first, other.and_then(|other| lines.id(&other, "").ok()).unwrap_or(first)])
    }
}

pub fn import(source: Source, mut writer: Writer, options: &TableOptions) -> Result<Report> {
    let resources = writer.resources().clone();
    let (source, start) = unicode::narrow(source, &resources)?;
    let table = Table::open(source, start, options)?;
    let mut categories = Categories::new(table.source.name());
    let mut lines = Lines::new(match table.layout.has(Role::EndLine) {
        _ if table.is_printed => Repeats::Same,
        true => Repeats::Refused,
        false => Repeats::Apart,
    });
    if let Some(like) = &options.like {
        categories.borrow(like, |name| table.spell(name));
    }
    let (mut composites, mut builder) =
        (Composites::new(options.like.as_ref(), &resources), Builder::default());
    let (mut done, mut backward, mut endless) = (0, 0, 0);
    let (mut nameless, mut totals, mut ends_in_total, mut unused_date) = (0, 0u64, false, None);
    let mut may_be_days = !table.is_printed
        && options.unit.is_none()
        && table.units[0] == Unit::S
        && table.origin.is_none();
    writer.expect_any_order();
    resources.progress.expect(table.source.len());
    table.rows(|row| {
        if done == 0 {
            unused_date = table.unused_date(row);
        }
        ends_in_total = table.says_total(row);
        totals += u64::from(ends_in_total);
        nameless += u64::from(table.is_nameless(row));
        resources.progress.advance(row.at - std::mem::replace(&mut done, row.at));
        let ((start, end), [first, last]) = (table.interval(row)?, table.lines(row, &mut lines)?);
        let topology = match &table.cell(row, Role::Topology)[..] {
            "" if first != last => Topology::Arrow,
            "" if end.is_none() => Topology::Event,
            "" => Topology::State,
            word => Topology::named(word.as_bytes())
                .ok_or_else(|| table.bad(row, Role::Topology, "expected state, event or arrow"))?,
        };
        endless += u64::from(
            end.is_none() && (table.layout.has(Role::End) || table.layout.has(Role::Duration)),
        );
        let ends = [Vertex::new(start, first), Vertex::new(end.unwrap_or(start), last)];
        backward += u64::from(topology == Topology::State && ends[1].time < start);
        may_be_days &= ends.iter().all(|end| SPREADSHEET_DAYS.contains(&end.time));
        let category = table.category(row, topology, &mut categories)?;
        let drawable = match topology {
            Topology::Event if ends[0] == ends[1] => {
                builder.event(category, ends[0], &categories.info)?
            }
            Topology::Event => {
                return Err(table.bad(row, Role::End, "an event ends when and where it starts: leave its end empty, or make it a state"));
            }
            _ => builder.primitive(topology, category, &categories.info, ends)?,
        };
        match &table.cell(row, Role::Composite)[..] {
            "" => writer.push(drawable)?,
            serial => composites.add(
                whole(serial)
                    .ok_or_else(|| table.bad(row, Role::Composite, "expected a whole number"))?,
                drawable,
            )?,
        }
        Ok(true)
    })?;
    resources.progress.advance(table.source.len() - done);
    composites.finish(&mut categories, &mut writer)?;

    let (mut metadata, mut report) = (options.like.clone().unwrap_or_default(), Report::default());
    if options.like.is_none() {
        lines.describe(&mut metadata);
        metadata.annotations.origin_ns = table.origin;
    }
    if may_be_days && done > 0 {
        report.say("time-unit", "the times were taken as seconds: if they are a spreadsheet's dates, give --time-unit d");
    }
    let is_assumed = options.unit.is_none() && !table.saw(Form::Date) && !table.saw(Form::Clock);
    if let Some(heading) =
        table.unknown_unit().filter(|_| is_assumed && table.units == [Unit::S; 3])
    {
        report.say("time-unit", format!("`{heading}` names no known unit, so its numbers were taken as seconds: --time-unit gives another"));
    }
    if let Some(heading) = unused_date.filter(|_| table.saw(Form::Clock)) {
        report.say("unused-date", format!("the times of day were all put on one day, without the column `{heading}`: to use it, put the date in each start and end"));
    }
    report.tally("total-rows", table.totals.get(), "row", "of totals skipped");
    if ends_in_total && totals == 1 {
        report.say(
            "total-rows",
            "the last row was kept, but may be a total of the others: if so, remove it",
        );
    }
    report.tally("nameless-rows", nameless, "row", "without a category: kept under an empty name");
    report.tally("endless-rows", endless, "row", "without an end: kept as instants");
    report.tally(
        "backward-states",
        backward,
        "state",
        "with the end before the start: kept as given",
    );
    categories.finish(&mut metadata, &mut report);
    metadata.annotations.record("import", options);
    Ok(report.and(writer.finish(metadata)?))
}

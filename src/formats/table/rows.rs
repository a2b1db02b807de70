//! CSV and JSON Lines as rows of cells.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use csv::{ByteRecord, ReaderBuilder};

use super::columns::{ByRole, Role, Wanted};
use crate::formats::import::json::{Raw, Scanner};
use crate::trace::error::{Error, InFile, Result};
use crate::trace::names::nearest;
use crate::trace::source::Source;

const LONGEST_ROW: u64 = 4 << 20;
/// The header is looked for within this many bytes and rows.
pub const HEAD_BYTES: usize = 256 << 10;
const HEAD_ROWS: usize = 100;

/// How a file's rows are laid out.
pub struct Layout {
    /// `None` for JSON Lines.
    pub delimiter: Option<u8>,
    /// Where the header ends.
    body: u64,
    pub headings: Vec<String>,
    pub places: ByRole<Option<usize>>,
}

/// One row. The cells of JSON are as the file spells them.
pub struct Row<'a> {
    /// Where it starts in the file.
    pub at: u64,
    pub cells: ByRole<Raw<'a>>,
    /// The cells that have no role, each after its heading.
    pub others: &'a [(Raw<'a>, Raw<'a>)],
}

/// UTF-8 if it is valid, else Windows-1252.
#[inline]
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes)
        .map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

fn csv_reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

impl Layout {
    /// Finds the header in the start of a file, below any title. The error says what is missing.
    pub fn find(head: &[u8], wanted: &Wanted) -> Result<Self, String> {
        let mut candidates: Vec<(Option<u8>, u64, Vec<String>)> = Vec::new();
        if head.trim_ascii_start().starts_with(b"{") {
            // A key may be absent from the first rows.
            let (mut scanner, mut keys) = (Scanner::new(head), indexmap::IndexSet::new());
            while scanner
                .object(|key, scanner| scanner.value().map(|_| _ = keys.insert(key.string())))
                .is_ok()
            {}
            candidates.push((None, 0, keys.into_iter().collect()));
        } else {
            for delimiter in *b",;\t|" {
                let (mut reader, mut record) = (csv_reader(delimiter, head), ByteRecord::new());
                for _ in 0..HEAD_ROWS {
                    let before = reader.position().byte();
                    if !reader.read_byte_record(&mut record).unwrap_or(false) {
                        break;
                    }
                    let cell = |cell| {
                        decode(cell)
                            .trim()
                            .trim_start_matches('#')
                            .trim_matches([' ', '"'])
                            .to_owned()
                    };
                    let mut headings: Vec<String> = record.iter().map(cell).collect();
                    let mut body = reader.position().byte();
                    // Without a header, the first row that starts with a time is data.
                    if let Some(start) = wanted
                        .find(&headings)
                        .ok()
                        .filter(|_| wanted.is_by_number())
                        .and_then(|places| places[0])
                        && headings[start]
                            .starts_with(|c: char| c.is_ascii_digit() || "-.".contains(c))
                    {
                        (body, headings) =
                            (before, (1..=headings.len()).map(|n| format!("column{n}")).collect());
                    }
                    candidates.push((Some(delimiter), body, headings));
                }
            }
        }
        let found = candidates.iter().filter_map(|c| Some((c, wanted.find(&c.2).ok()?)));
        let best = found.min_by_key(|((_, body, _), places)| {
            (std::cmp::Reverse(places.iter().flatten().count()), *body)
        });
        if let Some(((delimiter, body, headings), places)) = best {
            return Ok(Self {
                delimiter: *delimiter,
                body: *body,
                headings: headings.clone(),
                places,
            });
        }
        let widest = candidates.iter().rev().max_by_key(|c| c.2.len()).map_or(&[][..], |c| &c.2);
        let missing = wanted.find(widest).err().unwrap_or_default();
        Err(format!(
            "no column is called `{missing}`; {}",
            nearest(&missing, widest.iter().cloned())
        ))
    }

    pub fn has(&self, role: Role) -> bool {
        self.places[role as usize].is_some()
    }

    /// Hands each row to `take`, until that returns false. The text starts at `start`.
    pub fn read(
        &self,
        source: &Source,
        start: u64,
        take: impl FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<()> {
        let (mut text, base) = (source.stream()?, start + self.body);
        io::copy(&mut text.by_ref().take(base), &mut io::sink()).in_file(source.name())?;
        match self.delimiter {
            Some(delimiter) => {
                self.read_csv(source, base, csv_reader(delimiter, text.take(LONGEST_ROW)), take)
            }
            None => self.read_json(source, base, BufReader::with_capacity(1 << 16, text), take),
        }
    }

    fn read_csv(
        &self,
        source: &Source,
        base: u64,
        mut reader: csv::Reader<io::Take<impl Read>>,
        mut take: impl FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut record = ByteRecord::new();
        let others: Vec<usize> = (0..self.headings.len())
            .filter(|&at| !self.places.contains(&Some(at)) && !self.headings[at].is_empty())
            .collect();
        loop {
            let at = base + reader.position().byte();
            reader.get_mut().set_limit(LONGEST_ROW);
            if !reader
                .read_byte_record(&mut record)
                .map_err(io::Error::from)
                .in_file(source.name())?
            {
                return Ok(());
            }
            if reader.get_ref().limit() == 0 {
                return Err(at_row(
                    source,
                    at,
                    "the row is past the limit of 4 MiB: is a quote missing?",
                ));
            }
            let is_blank = |cell: &[u8]| cell.trim_ascii().is_empty();
            let is_header = || {
                record
                    .iter()
                    .zip(&self.headings)
                    .all(|(cell, heading)| cell.trim_ascii() == heading.as_bytes())
            };
            if record.iter().all(is_blank)
                || record[0].starts_with(b"#") && record.len() < self.headings.len()
                || is_header()
            {
                continue;
            }
            if !record.iter().skip(self.headings.len()).all(is_blank) {
                let what = format!(
                    "the row has {} cells and the header {}",
                    record.len(),
                    self.headings.len()
                );
                return Err(at_row(
                    source,
                    at,
                    &format!("{what}: put quotes around a cell that has the separator in it"),
                ));
            }
            if base + reader.position().byte() == source.len() {
                self.check_last(source, at, &record)?;
            }
            let cell = |place: usize| Raw(record.get(place).unwrap_or_default());
            let others: Vec<_> =
                others.iter().map(|&at| (Raw(self.headings[at].as_bytes()), cell(at))).collect();
            let cells = self.places.map(|place| place.map(cell).unwrap_or_default());
            if !take(&Row { at, cells, others: &others })? {
                return Ok(());
            }
        }
    }

    /// The CSV reader takes a last row that is cut short, or whose quote never closes, for whole.
    fn check_last(&self, source: &Source, at: u64, record: &ByteRecord) -> Result<()> {
        let text = source.bytes(at, LONGEST_ROW as usize)?;
        // Inside quotes, one more line would not be a row of its own.
        let longer = [&text[..], b"\nx"].concat();
        if csv_reader(self.delimiter.unwrap_or(b','), &longer[..]).byte_records().count() == 1 {
            return Err(at_row(source, at, "a quote opens here and never closes"));
        }
        if record.len() < self.headings.len() && !matches!(text.last(), Some(b'\n' | b'\r')) {
            let what = format!(
                "the row has {} cells and no line end: is the file cut short?",
                record.len()
            );
            return Err(at_row(source, at, &what));
        }
        Ok(())
    }

    fn read_json(
        &self,
        source: &Source,
        mut at: u64,
        mut text: impl BufRead,
        mut take: impl FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<()> {
        let keys = self.places.map(|place| place.map(|place| self.headings[place].as_bytes()));
        let mut line = Vec::new();
        loop {
            at += line.len() as u64;
            line.clear();
            match text
                .by_ref()
                .take(LONGEST_ROW)
                .read_until(b'\n', &mut line)
                .in_file(source.name())? as u64
            {
                0 => return Ok(()),
                LONGEST_ROW => {
                    return Err(at_row(
                        source,
                        at,
                        "the row is past the limit of 4 MiB: put each object on a line of its own",
                    ));
                }
                _ => {}
            }
            let mut scanner = Scanner::new(&line);
            while scanner.peek().is_some() {
                let (mut cells, mut others) = (ByRole::<Raw<'_>>::default(), Vec::new());
                let scanned = scanner.object(|key, scanner| {
                    let (value, text) = (scanner.value()?, key.text());
                    match keys.iter().position(|&known| known == Some(&text)) {
                        _ if value.is_missing() => {}
                        Some(role) => cells[role] = value,
                        None => others.push((key, value)),
                    }
                    Ok(())
                });
                if let Err(expected) = scanned {
                    return Err(at_row(
                        source,
                        at,
                        &format!("bad JSON at column {}: expected {expected}", scanner.at + 1),
                    ));
                }
                if !take(&Row { at, cells, others: &others })? {
                    return Ok(());
                }
            }
        }
    }
}

/// The error for the row that starts at byte `at`, or after the empty lines there.
#[cold]
pub fn at_row(source: &Source, at: u64, what: &str) -> Error {
    let (mut line, mut previous) = (1u64, 0);
    let bytes = source
        .stream()
        .into_iter()
        .flat_map(|text| BufReader::new(text).bytes().map_while(Result::ok));
    for (_, byte) in
        (0..).zip(bytes).take_while(|&(place, byte)| place < at || b"\r\n".contains(&byte))
    {
        line += u64::from(byte == b'\r' || byte == b'\n' && previous != b'\r');
        previous = byte;
    }
    Error::input(source.name(), format!("line {line}: {what}"))
}

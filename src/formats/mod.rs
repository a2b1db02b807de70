//! Opening a trace of any known format, and writing traces as text.

mod cube;

pub mod chrome;
mod folder;
mod hpctoolkit;
mod import;
mod input;
#[allow(missing_docs, reason = "only hidden items show any of it")]
pub mod mesh;
mod numbers;
mod otf2;
#[allow(missing_docs, reason = "only hidden items show any of it")]
pub mod print;
pub mod problems;
pub mod profile;
mod rank_files;
pub mod recording;
#[allow(missing_docs, reason = "only hidden items show any of it")]
pub mod table;
mod xml;

use std::path::Path;

use crate::clog2::convert::ConvertOptions;
use crate::clog2::{self, is_log, log::Log};
use crate::slog2::header::{Header, VERSION, is_slog2};
use crate::slog2::reader::Reader;
use crate::slog2::salvage::salvage;
use crate::slog2::writer::Writer;
use crate::trace::error::{Error, Result};
use crate::trace::report::Report;
use crate::trace::resources::Resources;
use crate::trace::source::Source;
use crate::trace::text_file;
pub use input::display_name;
use table::TableOptions;

/// The formats that the first bytes of a file can reveal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Slog2,
    /// Or the older CLOG.
    Clog2,
    /// Cube's, or one that `trace-profile` saved.
    Profile,
    /// What `trace-meter` writes while it runs.
    Recording,
    /// The anchor file.
    Otf2,
    /// Any file of a database.
    HpcToolkit,
    Chrome,
    /// CSV or JSON Lines.
    Table,
}

impl Kind {
    /// What a user can give, for the error that refuses anything else.
    const KNOWN: &str = "SLOG2, CLOG2, OTF2, an HPCToolkit database, Chrome trace JSON, a \
        trace-meter recording, a table with the columns start and end (trace-import --columns takes \
        other names), or for trace-profile and trace-serve a Cube or saved profile; a file may be \
        compressed with gzip or zstd";

    fn of(start: &[u8]) -> Option<Self> {
        if is_slog2(start) {
            Some(Self::Slog2)
        } else if is_log(start) {
            Some(Self::Clog2)
        } else if profile::is_profile(start) {
            Some(Self::Profile)
        } else if recording::is_recording(start) {
            Some(Self::Recording)
        } else if otf2::is_anchor(start) {
            Some(Self::Otf2)
        } else if hpctoolkit::is_database(start) {
            Some(Self::HpcToolkit)
        } else {
            Self::of_text(&text_file::decode(start))
        }
    }

    fn of_text(start: &str) -> Option<Self> {
        match chrome::is_json(start) {
            true if chrome::has_events(start) => Some(Self::Chrome),
            _ if table::is_table(start) => Some(Self::Table),
            is_json => is_json.then_some(Self::Chrome),
        }
    }
}

/// Opens a trace, whose format it tells by content. `-` is standard input.
///
/// What is not current SLOG2 is converted to a temporary file first, and [`Reader::report`] tells
/// how that went.
pub fn open(path: impl AsRef<Path>, resources: &Resources) -> Result<Reader> {
    open_with(path.as_ref(), resources, &ConvertOptions::default())
}

/// [`open`], with a say in the conversion.
pub fn open_with(path: &Path, resources: &Resources, options: &ConvertOptions) -> Result<Reader> {
    match open_any(path, resources, options)? {
        Opened::Trace(reader) => Ok(*reader),
        Opened::Profile(source) => Err(no_timeline(&source)),
    }
}

/// What a tool that also takes profiles was given.
pub enum Opened {
    /// Ready to read.
    Trace(Box<Reader>),
    /// Not yet parsed.
    Profile(Source),
}

fn no_timeline(profile: &Source) -> Error {
    Error::input(
        profile.name(),
        "it is a profile, which has no timeline: trace-profile and trace-serve show it",
    )
}

/// `open_with`, for a tool that also takes profiles.
pub fn open_any(path: &Path, resources: &Resources, options: &ConvertOptions) -> Result<Opened> {
    let (name, opened) = (display_name(path), |reader| Opened::Trace(Box::new(reader)));
    let path = &folder::entry(path)?;
    if path.is_dir() {
        return Reader::through(&name, resources, |writer| convert(&[path], writer, options))
            .map(opened);
    }
    let (kind, source) = input::open(path, resources, options.salvage)?;
    if kind == Kind::Profile {
        return Ok(Opened::Profile(source));
    }
    if kind == Kind::Slog2 && !options.salvage && Header::read(&source)?.version == VERSION {
        return Reader::new(source, resources).map(opened);
    }
    Reader::through(&name, resources, |writer| import(kind, source, writer, options)).map(opened)
}

/// Writes a trace of any format that [`open`] reads as SLOG2. Several paths are the CLOG2 files
/// that the ranks of one run left.
pub fn convert(
    paths: &[impl AsRef<Path>],
    writer: Writer,
    options: &ConvertOptions,
) -> Result<Report> {
    let single = if let [path] = paths { Some(folder::entry(path.as_ref())?) } else { None };
    match single.filter(|path| !path.is_dir()) {
        Some(path) => {
            let (kind, source) = input::open(&path, writer.resources(), options.salvage)?;
            import(kind, source, writer, options)
        }
        None => {
            let (logs, report) = rank_files::gather(paths, writer.resources(), options.salvage)?;
            Ok(report.and(clog2::convert::convert(&logs, writer, options)?))
        }
    }
}

/// Writes a table as SLOG2, whatever its columns are called.
pub fn convert_table(path: &Path, writer: Writer, options: &TableOptions) -> Result<Report> {
    let kind_of = |start: &[u8]| match Kind::of(start) {
        Some(Kind::Chrome) if chrome::may_be_rows(&text_file::decode(start)) => Some(Kind::Table),
        None if !input::is_compressed(start) => Some(Kind::Table),
        kind => kind,
    };
    match input::open_as(&folder::entry(path)?, writer.resources(), false, kind_of)? {
        (Kind::Table, source) => table::import(source, writer, options),
        (_, source) => Err(Error::Usage(format!(
            "{} is no table: leave out --columns, --time-unit, --decimal, --dates and --like, which are for tables",
            source.name()
        ))),
    }
}

fn import(kind: Kind, source: Source, writer: Writer, options: &ConvertOptions) -> Result<Report> {
    match kind {
        Kind::Profile => Err(no_timeline(&source)),
        Kind::Clog2 => {
            clog2::convert::convert(&[Log::open(source, options.salvage)?], writer, options)
        }
        Kind::Otf2 => otf2::import(&source, writer),
        Kind::HpcToolkit => hpctoolkit::import(&source, writer),
        Kind::Chrome => chrome::import(source, writer, options.salvage),
        Kind::Table => table::import(source, writer, &TableOptions::default()),
        Kind::Recording => recording::import(&source, writer, options.salvage),
        Kind::Slog2 if options.salvage => salvage(source, writer),
        Kind::Slog2 => {
            let reader = Reader::new(source, writer.resources())?;
            Ok(reader.report().clone().and(reader.copy_to(writer, reader.metadata().clone())?))
        }
    }
}

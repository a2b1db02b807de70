//! Opening a trace of any known format, and writing traces as text.

mod cube;
mod input;
pub mod mesh;
mod numbers;
pub mod print;
pub mod profile;
mod rank_files;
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
pub use input::display_name;

/// The formats that the first bytes of a file can reveal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Slog2,
    /// Or the older CLOG.
    Clog2,
    /// Cube's, or one that `trace-profile` saved.
    Profile,
}

impl Kind {
    /// What a user can give, for the error that refuses anything else.
    const KNOWN: &str = "SLOG2 or CLOG2, plain or compressed with gzip or zstd";

    fn of(start: &[u8]) -> Option<Self> {
        if is_slog2(start) {
            Some(Self::Slog2)
        } else if is_log(start) {
            Some(Self::Clog2)
        } else if profile::is_profile(start) {
            Some(Self::Profile)
        } else {
            None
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
    Trace(Box<Reader>),
    Profile(Source),
}

fn no_timeline(profile: &Source) -> Error {
    Error::input(
        profile.name(),
        "it is a profile, which has no timeline: trace-profile and trace-serve show it",
    )
}

/// [`open_with`], for a tool that also takes profiles.
pub fn open_any(path: &Path, resources: &Resources, options: &ConvertOptions) -> Result<Opened> {
    let (name, opened) = (display_name(path), |reader| Opened::Trace(Box::new(reader)));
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
    match paths {
        [path] if !path.as_ref().is_dir() => {
            let (kind, source) = input::open(path.as_ref(), writer.resources(), options.salvage)?;
            import(kind, source, writer, options)
        }
        _ => {
            let (logs, report) = rank_files::gather(paths, writer.resources(), options.salvage)?;
            Ok(report.and(clog2::convert::convert(&logs, writer, options)?))
        }
    }
}

fn import(kind: Kind, source: Source, writer: Writer, options: &ConvertOptions) -> Result<Report> {
    match kind {
        Kind::Profile => Err(no_timeline(&source)),
        Kind::Clog2 => {
            clog2::convert::convert(&[Log::open(source, options.salvage)?], writer, options)
        }
        Kind::Slog2 if options.salvage => salvage(source, writer),
        Kind::Slog2 => {
            let reader = Reader::new(source, writer.resources())?;
            Ok(reader.report().clone().and(reader.copy_to(writer, reader.metadata().clone())?))
        }
    }
}

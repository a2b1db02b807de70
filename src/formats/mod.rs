//! Opening a trace of any known format, and writing traces as text.

mod input;
pub mod print;

use std::path::Path;
use std::sync::Arc;

pub use input::display_name;

use crate::clog2::convert::ConvertOptions;
use crate::clog2::{self, preamble::is_clog2};
use crate::slog2::header::is_slog2;
use crate::slog2::reader::Reader;
use crate::slog2::writer::{TreeOptions, Writer};
use crate::trace::batch::Order;
use crate::trace::error::{InFile, Result};
use crate::trace::report::Report;
use crate::trace::resources::Resources;
use crate::trace::source::Source;

/// Past this many inputs, the rest share one temporary file instead of keeping a descriptor each.
const MOST_OPEN_FILES: usize = 200;

/// The formats that the first bytes of a file can reveal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Slog2,
    Clog2,
}

impl Kind {
    /// What a user can give, for the error that refuses anything else.
    const KNOWN: &str = "SLOG2 or CLOG2, plain or compressed with gzip or zstd";

    fn of(start: &[u8]) -> Option<Self> {
        if is_slog2(start) {
            Some(Self::Slog2)
        } else if is_clog2(start) {
            Some(Self::Clog2)
        } else {
            None
        }
    }
}

/// Opens a trace, whose format it tells by content. `-` is standard input.
///
/// What is not SLOG2 is converted to a temporary file first; [`Reader::report`] tells how that went.
pub fn open(path: impl AsRef<Path>, resources: &Resources) -> Result<Reader> {
    let (kind, source) = input::open(path.as_ref(), resources)?;
    if kind == Kind::Slog2 {
        return Reader::new(source, resources);
    }
    let (name, temp_name) = (source.name().to_owned(), resources.temp_name());
    let file = resources.temp_file()?;
    let writer = Writer::new(
        file.try_clone().in_file(&temp_name)?,
        &temp_name,
        &TreeOptions::default(),
        resources,
    )?;
    let report = import(kind, source, writer, &ConvertOptions::default())?;
    let mut reader = Reader::new(Source::new(&name, file)?, resources)?;
    reader.report = report;
    Ok(reader)
}

/// Opens any number of traces on a bounded number of file descriptors.
pub fn open_all(paths: &[impl AsRef<Path>], resources: &Resources) -> Result<Vec<Reader>> {
    let (mut readers, mut shelf) = (Vec::new(), None);
    for path in paths {
        let mut reader = open(path, resources)?;
        if readers.len() >= MOST_OPEN_FILES {
            let shelf = match &shelf {
                Some(shelf) => shelf,
                None => shelf.insert(Arc::new(resources.temp_file()?)),
            };
            Arc::make_mut(&mut reader.nodes).source.shelve(shelf, resources)?;
        }
        readers.push(reader);
    }
    Ok(readers)
}

/// Writes the trace at `path`, of any format that [`open`] reads, as SLOG2.
pub fn convert(path: impl AsRef<Path>, writer: Writer, options: &ConvertOptions) -> Result<Report> {
    let (kind, source) = input::open(path.as_ref(), writer.resources())?;
    import(kind, source, writer, options)
}

fn import(
    kind: Kind,
    source: Source,
    mut writer: Writer,
    options: &ConvertOptions,
) -> Result<Report> {
    match kind {
        Kind::Clog2 => clog2::convert::convert(source, writer, options),
        Kind::Slog2 => {
            let reader = Reader::new(source, writer.resources())?;
            reader.drawables(Order::End).for_each(|drawable| writer.push(drawable))?;
            Ok(reader.report().clone().and(writer.finish(reader.metadata().clone())?))
        }
    }
}

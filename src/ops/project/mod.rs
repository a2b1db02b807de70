//! Sampling a trace on a grid of pixels (docs/pictures.md).

#[allow(missing_docs, reason = "only hidden items show any of it")]
pub(crate) mod grid;
#[allow(missing_docs, reason = "only hidden items show any of it")]
pub(crate) mod index;
pub(crate) mod projection;
#[allow(missing_docs, reason = "only hidden items show any of it")]
pub(crate) mod rows;
mod sample;

use serde::Serialize;

use crate::slog2::reader::Reader;
use crate::slog2::writer::Writer;
use crate::trace::error::Result;
use crate::trace::report::Report;
use crate::trace::select::Selection;
use index::Indexer;
use projection::Projection;

/// The options of [`project`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProjectOptions {
    /// Pixels along the time axis, 1 to 65,536. The default is 1,200.
    pub width: u32,
    /// The most rows, 1 to 65,536. The default is 800.
    pub height: u32,
    /// Keep only this many levels of nesting.
    pub depth: Option<u32>,
    /// Give a pixel the category that covers most of it, not the one at its centre.
    pub exact: bool,
    /// Order the rows by their time in these categories, and keep the extremes.
    pub worst: Vec<String>,
    /// The part of the trace to sample.
    #[serde(flatten)]
    pub selection: Selection,
}

impl Default for ProjectOptions {
    fn default() -> Self {
        let (worst, selection) = Default::default();
        Self { width: 1200, height: 800, depth: None, exact: false, worst, selection }
    }
}

/// Writes a sample of a trace, whose size depends on the pixels alone: `trace-project`.
///
/// The index of a trace of 1 MiB or more is kept beside it, or else in the user's cache folder.
pub fn project(reader: &Reader, writer: Writer, options: &ProjectOptions) -> Result<Report> {
    Indexer::default().project(reader, writer, options)
}

impl Indexer {
    /// [`project`], on the processes of this indexer.
    pub fn project(
        &self,
        reader: &Reader,
        writer: Writer,
        options: &ProjectOptions,
    ) -> Result<Report> {
        sample::write(Projection::new(reader, self, options, Vec::new())?, writer)
    }
}

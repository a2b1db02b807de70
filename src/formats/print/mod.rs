//! A trace as readable text, as a table, or as a summary.

mod mpe;
pub mod rows;
mod summary;
mod text;

use std::io::Write;

use crate::base::error::{InFile, Result};
use crate::base::report::Report;
use crate::slog2::reader::Reader;
use crate::trace::order::Order;
use crate::trace::select::Selection;
pub use mpe::MpeFlags;
pub use rows::{csv_cell, json_string, without_controls};

/// Small enough that `| head` is served at once, large enough that writes are few.
const WRITE_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PrintFormat {
    /// For people
    #[default]
    Text,
    /// One row per primitive, under a header
    Csv,
    /// One JSON object per primitive
    Jsonl,
    /// The text of MPE's slog2print
    Mpe,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PrintView {
    #[default]
    Drawables,
    Summary,
    Tree,
}

#[derive(Debug, Clone, Default)]
pub struct PrintOptions {
    pub view: PrintView,
    pub format: PrintFormat,
    pub order: Order,
    pub mpe: MpeFlags,
    pub selection: Selection,
}

/// Text on its way out.
pub struct Page<'a> {
    pub text: Vec<u8>,
    out: &'a mut dyn Write,
    name: &'a str,
}

impl<'a> Page<'a> {
    /// Errors call `out` by `name`.
    pub fn new(out: &'a mut dyn Write, name: &'a str) -> Self {
        Self { text: Vec::new(), out, name }
    }

    pub fn line(&mut self, line: std::fmt::Arguments<'_>) -> Result<()> {
        self.text.write_fmt(line).in_file(self.name)?;
        self.end_line()
    }

    #[inline]
    pub fn end_line(&mut self) -> Result<()> {
        self.text.push(b'\n');
        if self.text.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.write_all(&self.text).in_file(self.name)?;
        self.text.clear();
        Ok(())
    }
}

/// Prints to `out`, which errors call `name`.
pub fn print(
    reader: &Reader,
    out: &mut dyn Write,
    name: &str,
    options: &PrintOptions,
) -> Result<Report> {
    let selector = reader.selector(&options.selection)?;
    let mut page = Page::new(out, name);
    match (options.view, options.format) {
        (_, PrintFormat::Mpe) => mpe::print(reader, &selector, options, &mut page)?,
        (PrintView::Summary, _) => summary::print(reader, &selector, options, &mut page)?,
        (PrintView::Tree, format) => text::tree(reader, &selector, format, &mut page)?,
        (PrintView::Drawables, PrintFormat::Text) => {
            text::print(reader, &selector, options.order, &mut page)?
        }
        (PrintView::Drawables, _) => rows::print(reader, &selector, options, &mut page)?,
    }
    page.flush()?;
    Ok(selector.report)
}

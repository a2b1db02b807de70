//! What the targets in `fuzz/` need beyond the documented API. It may change in any release.

use std::io;
use std::path::Path;

use crate::analysis::diagnose::Rules;
use crate::formats::mesh::MeshOptions;
use crate::formats::print::{PrintFormat, PrintOptions};
use crate::formats::table::TableOptions;
use crate::formats::{self, Opened};
use crate::trace::profile::Budget;
use crate::{ConvertOptions, Reader, Report, Resources, Result, Writer};

/// The breaches of the format that `slog2-print --check` finds.
pub fn breaches(reader: &Reader) -> Result<Vec<String>> {
    Ok(crate::slog2::check::check(reader)?.errors)
}

/// Prints a trace as text and as CSV, as far as it can be read.
pub fn print(reader: &Reader) {
    for format in [PrintFormat::Text, PrintFormat::Csv] {
        let options = PrintOptions { format, ..PrintOptions::default() };
        let _may_refuse = formats::print::print(reader, &mut io::sink(), "sink", &options);
    }
}

pub fn convert_table(path: &Path, writer: Writer) -> Result<Report> {
    formats::convert_table(path, writer, &TableOptions::default())
}

pub fn read_profile(path: &Path, resources: &Resources) -> Result<()> {
    match formats::open_any(path, resources, &ConvertOptions::default())? {
        Opened::Profile(source) => {
            formats::profile::read_within(&source, resources, &Budget::new(resources)).map(drop)
        }
        Opened::Trace(_) => Ok(()),
    }
}

pub fn read_mesh(path: &Path) -> Result<()> {
    let options = MeshOptions { files: vec![path.into()], ..MeshOptions::default() };
    formats::mesh::read(&options).map(drop)
}

pub fn read_problems(path: &Path) -> Result<()> {
    formats::problems::read(path).map(drop)
}

pub fn read_rules(path: &Path) -> Result<()> {
    Rules::load(&[path.into()]).map(drop)
}

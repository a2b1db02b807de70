//! What the fuzz targets share: bytes as a file, and a tool's whole work on it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use slog2_tools::unstable::{PrintFormat, PrintOptions, check, print};
use slog2_tools::{Reader, Resources, TreeOptions, Writer, open};
use tempfile::NamedTempFile;

/// A small, sound trace for options to be tried on.
pub static RING: LazyLock<Reader> =
    LazyLock::new(|| open(fixture("ring.slog2"), &resources()).unwrap());

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

pub fn resources() -> Resources {
    let mut resources = Resources::default();
    (resources.threads, resources.memory) = (1, 1 << 20);
    resources
}

pub fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// A writer, and the file that it writes.
pub fn writer() -> (Writer, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    (
        Writer::new(file.reopen().unwrap(), "out", &TreeOptions::default(), &resources()).unwrap(),
        file,
    )
}

/// Reads all of a trace, as far as it can be read.
pub fn exercise(reader: &Reader) {
    let _ = check(reader);
    for format in [PrintFormat::Text, PrintFormat::Csv] {
        let _ = print(
            reader,
            &mut io::sink(),
            "sink",
            &PrintOptions { format, ..PrintOptions::default() },
        );
    }
}

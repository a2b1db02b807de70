//! What the end of the name after `-o` says about the output.

use std::path::Path;

use crate::trace::error::{Error, Result};

/// Formats that a reader of the name would expect to find in the file.
const FORMATS: &str = "slog2 clog2 otf2 cubex csv tsv xls xlsx json jsonl ndjson parquet xml yaml \
    yml html htm png svg pdf eps ps jpg jpeg gif webp tif tiff bmp vtk vtu vtp pvtu obj stl ply";
/// Compression and archives that are not written.
const PACKINGS: &str = "zst zstd xz bz2 lz4 br zip 7z tar tgz";

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_among(endings: &str, ending: &str) -> bool {
    endings.split(' ').any(|one| one == ending)
}

/// Whether the name asks for gzip. Any other compression is refused.
pub fn is_gzip(path: &Path) -> Result<bool> {
    match ending(path) {
        ending if is_among(PACKINGS, &ending) => Err(Error::Usage(format!(
            "-o {}: cannot write .{ending}: end the name in .gz, or pipe the output to a packer",
            path.display()
        ))),
        ending => Ok(ending == "gz"),
    }
}

fn format_ending(path: &Path) -> Result<String> {
    Ok(if is_gzip(path)? { ending(&path.with_extension("")) } else { ending(path) })
}

/// Refuses the name of another format for a trace. It may be that of the raw log.
pub fn check_slog2(path: &Path) -> Result<()> {
    match format_ending(path)? {
        own if own != "slog2" && is_among(FORMATS, &own) => Err(Error::Usage(format!(
            "-o {}: this tool writes SLOG2, so end the name in .slog2; slog2-print, trace-export and trace-project make other formats of that",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// The format that `--format` gave, or else the one of `endings` that the name of `output` has,
/// before any `.gz`. The name of a format that is not among them is refused.
pub fn choose_format<F: Copy>(
    given: Option<F>,
    output: Option<&Path>,
    endings: &[(&str, F)],
) -> Result<Option<F>> {
    let (None, Some(path)) = (given, output) else { return Ok(given) };
    let own = format_ending(path)?;
    match endings.iter().find(|(ending, _)| *ending == own) {
        None if is_among(FORMATS, &own) => {
            let known: Vec<_> = endings.iter().map(|(ending, _)| format!(".{ending}")).collect();
            Err(Error::Usage(format!(
                "-o {}: this tool writes no such format: give --format, or end the name in one of {}",
                path.display(),
                known.join(" ")
            )))
        }
        found => Ok(found.map(|&(_, format)| format)),
    }
}

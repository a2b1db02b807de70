//! Small text files as editors and spreadsheets save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::error::{Error, InFile, Result};

const LARGEST: u64 = 256 << 20;

/// The text of a file, whatever its encoding and line ends, with `\n` between lines.
pub fn read(path: &Path) -> Result<String> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .in_file(&name)?;
    if bytes.len() as u64 > LARGEST {
        return Err(Error::input(
            &name,
            "it is past the limit of 256 MiB for a list or a table: is it the right file?",
        ));
    }
    Ok(decode(&bytes))
}

/// UTF-16 if a byte-order mark says so, else UTF-8 if it is valid, else Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    let plain =
        if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    plain.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// An error that names the line and column of a byte offset in the text of the file `name`.
pub fn error_at(name: &str, text: &str, at: usize, what: &str) -> Error {
    let before = &text[..text.floor_char_boundary(at)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Error::input(name, format!("line {line}, column {column}: {what}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_ends_do_not_matter() {
        for bytes in [&b"\xef\xbb\xbf\xc3\xa9\r\nb"[..], b"\xe9\rb", b"\xff\xfe\xe9\0\n\0b\0"] {
            assert_eq!(decode(bytes), "é\nb");
        }
    }
}

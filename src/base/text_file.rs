//! From the bytes of a text file to UTF-8. Every text format is decoded here, where its file is opened.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{Error, InFile, Result};
use super::files::open_input;
use super::report::Report;
use super::resources::Resources;
use super::source::Source;

/// A file that is read whole is a list or a side table, which is never this large.
const MAX_BYTES: u64 = 256 << 20;
/// More different characters than this are no text, and would only fill the memory.
const MAX_SAMPLED: usize = 1 << 16;
/// The bytes that may go on with the character before them.
const CONTINUATION: std::ops::Range<u8> = 0x80..0xc0;
/// The detector takes its hint as a country's domain. This one favours Windows-1252.
const WESTERN: &[u8] = b"fr";

/// The text of a small file, whatever its encoding and line ends, with `\n` between lines.
pub fn read(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    open_input(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .in_file(&name)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::input(
            &name,
            "it is past the limit of 256 MiB for a list or a table: is it the right file?",
        ));
    }
    Ok(decode(&bytes))
}

/// The text of a file or of its start, with `\n` between lines.
pub fn decode(bytes: &[u8]) -> String {
    let text = decode_keeping_line_ends(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

/// [`decode`] for a format that takes any line end, which spares a copy of UTF-8.
pub fn decode_keeping_line_ends(bytes: &[u8]) -> Cow<'_, str> {
    guess(bytes).expect("reading a slice cannot fail").decode(bytes).0
}

/// A file of any size as UTF-8: itself if it is that, or else a temporary copy. Line ends stay.
pub fn decode_source(source: Source, resources: &Resources) -> Result<(Source, Report)> {
    let mut report = Report::default();
    let mut decoder = DecodeReaderBytesBuilder::new();
    if Encoding::for_bom(&source.bytes(0, 3)?).is_none() {
        let bytes = BufReader::with_capacity(1 << 16, source.stream()?);
        let encoding = guess(bytes).in_file(source.name())?;
        if encoding == UTF_8 {
            return Ok((source, report));
        }
        let name = encoding.name();
        let what = format!("the text is not UTF-8, and was read as {name}");
        report.say("guessed-encoding", what + ": if names look wrong, convert it to UTF-8, or drop stray bytes with iconv -c -f UTF-8");
        decoder.encoding(Some(encoding));
    }
    let mut text = decoder.build(source.stream()?);
    Ok((Source::spool(source.name(), b"", &mut text, resources)?, report))
}

fn guess(text: impl BufRead) -> io::Result<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample(text)?, true);
    Ok(detector.guess(Some(WESTERN), Utf8Detection::Allow))
}

/// The characters outside ASCII, wherever they are, each once and on a line of its own.
///
/// The detector is made for prose. It is too slow for a whole trace, and misjudges names and units in
/// Windows-1252: it takes a column of `µs` for Chinese. It is right on their letters one by one.
fn sample(mut text: impl BufRead) -> io::Result<Vec<u8>> {
    let mut seen = BTreeSet::new();
    let mut character = Vec::<u8>::new();
    while seen.len() < MAX_SAMPLED {
        let rest = text.fill_buf()?;
        let Some(&byte) = rest.first() else { break };
        let is_full = character.first().is_some_and(|b| b.leading_ones() == character.len() as u32);
        if is_full || !CONTINUATION.contains(&byte) {
            if !character.is_empty() && !seen.contains(&character) {
                seen.insert(character.clone());
            }
            character.clear();
        }
        let ascii = Encoding::ascii_valid_up_to(rest);
        character.extend((ascii == 0).then_some(byte));
        text.consume(ascii.max(1));
    }
    // The last one may be cut, so it counts only if there is no other.
    if seen.is_empty() {
        return Ok(character);
    }
    Ok(Vec::from_iter(seen).join(&b'\n').into_iter().chain([b'\n']).collect())
}

/// An error that names the line and column of a byte offset in the text of the file `name`.
pub fn error_at(name: &str, text: &str, at: usize, what: &str) -> Error {
    let before = &text[..text.floor_char_boundary(at)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Error::input(name, format!("line {line}, column {column}: {what}"))
}

/// The number of the line that byte `at` is on, or of the first after it that is not empty.
pub fn line_at(source: &Source, at: u64) -> u64 {
    let text = source.stream().into_iter();
    let bytes = text.flat_map(|text| BufReader::new(text).bytes().map_while(Result::ok));
    let mut line = 1;
    let mut previous = 0;
    for (place, byte) in (0..).zip(bytes) {
        if place >= at && !b"\r\n".contains(&byte) {
            break;
        }
        line += u64::from(byte == b'\r' || byte == b'\n' && previous != b'\r');
        previous = byte;
    }
    line
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;

    use super::*;

    #[test]
    fn encodings_and_line_ends_do_not_matter() {
        for bytes in [&b"\xef\xbb\xbf\xc3\xa9\r\nb"[..], b"\xe9\rb", b"\xff\xfe\xe9\0\n\0b\0"] {
            assert_eq!(decode(bytes), "é\nb");
        }
    }

    #[track_caller]
    fn assert_western(text: &str) {
        assert_eq!(decode(&WINDOWS_1252.encode(text).0), text);
    }

    #[test]
    fn any_one_character_of_windows_1252_is_enough() {
        let high: Vec<u8> = (0x80..=0xff).collect();
        for c in WINDOWS_1252.decode(&high).0.chars().filter(|c| !c.is_control()) {
            for shape in ["_", "a_", "_s", "ma_ta", "A_B", "1_2"] {
                let name = shape.replace('_', &c.to_string());
                assert_western(&name);
                assert_western(&format!("0,1,{name}\n").repeat(100));
            }
        }
    }

    #[test]
    fn any_two_western_names_are_enough() {
        let names = "µs|5 µm|é|été|créée|naïve|œuvre|«Ça»|Größe|Übergröße|ÄÖÜ|áéíóú|5\u{a0}µs|3\u{a0}€|°°|“café”|ação|funções|¿qué?|\
            Ñandú|così|smørrebrød|jäätelö|Þú|20 °C|m²|±1|£5|3 €|“it’s”|a – b…|1\u{a0}234";
        for first in names.split('|') {
            names.split('|').for_each(|second| assert_western(&format!("{first},{second}\n")));
        }
        assert_western(names);
    }

    #[test]
    fn utf8_may_be_cut_inside_a_character() {
        assert_eq!(decode(&"µs,é".as_bytes()[..5]), "µs,\u{fffd}");
        for padding in ["", "é", "éé"] {
            let long = format!("{padding}{}", "計算".repeat(200));
            assert_eq!(decode(long.as_bytes()), long);
        }
    }
}

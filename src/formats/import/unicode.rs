//! Text that was saved with a byte-order mark, or as UTF-16.

use std::io::Write;

use encoding_rs::{Encoding, UTF_8};

use crate::trace::error::{InFile, Result};
use crate::trace::resources::Resources;
use crate::trace::source::Source;

const PIECE: usize = 1 << 20;

/// `source`, or a copy in UTF-8 if it is UTF-16, and where its text begins.
pub fn narrow(source: Source, resources: &Resources) -> Result<(Source, u64)> {
    let mut decoder = match Encoding::for_bom(&source.bytes(0, 3)?) {
        None => return Ok((source, 0)),
        Some((encoding, size)) if encoding == UTF_8 => return Ok((source, size as u64)),
        Some((encoding, _)) => encoding.new_decoder(),
    };
    let (mut file, mut text) = (resources.temp_file()?, String::with_capacity(2 * PIECE));
    for at in (0..source.len()).step_by(PIECE) {
        text.clear();
        let is_last = at + PIECE as u64 >= source.len();
        let _has_room = decoder.decode_to_string(&source.bytes(at, PIECE)?, &mut text, is_last);
        file.write_all(text.as_bytes()).in_file(&resources.temp_name())?;
    }
    Ok((Source::new(source.name(), file)?, 0))
}

//! Composites with more members than SLOG2 can count.
//!
//! Such a composite is stored in parts. The info of each ends with [`MARK`] and a number that the
//! parts share; viewers take that for the junk that may follow info values.

use byteorder::{BigEndian as Be, ByteOrder};

use super::drawable::{Drawable, MAX_COUNT};
use super::info::Format;

const MARK: &[u8; 8] = b"\0\xffPARTOF";
const TRAILER: usize = MARK.len() + 8;

/// The info for every part of the composite `id`, whose own info is `info`.
pub fn part_info(format: &Format, info: &[u8], id: u64) -> Vec<u8> {
    let mut bytes = format.trim(info).to_vec();
    // Zeros stand for missing values, or a viewer would take the mark for one.
    let missing = format.codes.len() - format.values(info).count();
    bytes.resize(bytes.len() + 8 * missing, 0);
    if bytes.len() > MAX_COUNT - TRAILER {
        bytes = vec![0; (8 * format.codes.len()).min(MAX_COUNT - TRAILER)];
    }
    [&bytes, &MARK[..], &id.to_be_bytes()].concat()
}

/// What the parts of one composite have in common, together with their timeline: the category and
/// the number. `None` for a drawable that is no part.
#[inline]
pub fn part_of(drawable: Drawable<'_>) -> Option<(i32, u64)> {
    let trailer = drawable.is_composite().then(|| drawable.info().last_chunk::<TRAILER>())??;
    Some((drawable.category(), Be::read_u64(trailer.strip_prefix(MARK)?)))
}

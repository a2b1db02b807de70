//! What users type: expressions, lists, globs, edits, and the table of `--names`.
#![no_main]

use slog2_fuzz::{RING, file_of, writer};
use slog2_tools::ops::{EditOptions, FilterOptions, edit, filter};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((which, rest)) = bytes.split_first() else { return };
    let (text, table) = (String::from_utf8_lossy(rest).into_owned(), file_of(rest));
    let (mut kept, mut edits) = (FilterOptions::default(), EditOptions::default());
    match which % 8 {
        0 => kept.selection.condition = Some(text),
        1 => kept.selection.time = Some(text),
        2 => kept.selection.ranks = Some(text),
        3 => kept.selection.category = vec![text],
        4 => edits.splits = vec![text],
        5 => edits.shades = vec![text],
        6 => edits.names = Some(table.path().into()),
        _ => edits.csv_maps = vec![table.path().into()],
    }
    let _ = if which % 8 < 4 {
        filter(&RING, writer().0, &kept)
    } else {
        edit(&RING, writer().0, &edits)
    };
});

//! What users type: expressions, lists, globs, edits, and the side tables of `slog2-edit`.
//!
//! An input is a line with the option's name, and then its value.
#![no_main]

use libfuzzer_sys::Corpus;
use slog2_fuzz::{RING, file_of, first_line, write};
use slog2_tools::ops::{EditOptions, FilterOptions, edit, filter};

fn try_filter(set: impl FnOnce(&mut FilterOptions)) {
    let mut options = FilterOptions::default();
    set(&mut options);
    write(|writer| filter(&RING, writer, &options));
}

fn try_edit(set: impl FnOnce(&mut EditOptions)) {
    let mut options = EditOptions::default();
    set(&mut options);
    write(|writer| edit(&RING, writer, &options));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| -> Corpus {
    let Some((option, value)) = first_line(input) else { return Corpus::Reject };
    let text = String::from_utf8_lossy(value).into_owned();
    let table = file_of(value);
    match option {
        "where" => try_filter(|options| options.selection.condition = Some(text)),
        "time" => try_filter(|options| options.selection.time = Some(text)),
        "ranks" => try_filter(|options| options.selection.ranks = Some(text)),
        "category" => try_filter(|options| options.selection.category = vec![text]),
        "split" => try_edit(|options| options.splits = vec![text]),
        "shade" => try_edit(|options| options.shades = vec![text]),
        "names" => try_edit(|options| options.names = Some(table.path().into())),
        "map" => try_edit(|options| options.csv_maps = vec![table.path().into()]),
        _ => return Corpus::Reject,
    }
    Corpus::Keep
});

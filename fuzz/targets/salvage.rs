//! Whatever is salvaged must open and be sound.
#![no_main]

use slog2_fuzz::{exercise, file_of, write};
use slog2_tools::{ConvertOptions, convert};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = ConvertOptions::default();
    options.salvage = true;
    if let Some(reader) = write(|writer| convert(&[file_of(bytes).path()], writer, &options)) {
        exercise(&reader);
    }
});

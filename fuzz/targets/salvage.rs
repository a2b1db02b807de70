//! Whatever is salvaged must open.
#![no_main]

use slog2_fuzz::{exercise, file_of, resources, writer};
use slog2_tools::{ConvertOptions, convert, open};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut options, (writer, output)) = (ConvertOptions::default(), writer());
    options.salvage = true;
    if convert(&[file_of(bytes).path()], writer, &options).is_ok() {
        exercise(&open(output.path(), &resources()).unwrap());
    }
});

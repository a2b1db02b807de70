//! Any file that `open()` may be given.
#![no_main]

use slog2_fuzz::{exercise, file_of, resources, write};
use slog2_tools::ops::{LaneOptions, lanes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(reader) = slog2_tools::open(file_of(bytes).path(), &resources()) {
        exercise(&reader);
        let mut options = LaneOptions::default();
        options.states = true;
        write(|writer| lanes(&reader, writer, &options));
    }
});

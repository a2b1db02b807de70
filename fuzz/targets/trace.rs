//! Any file that `open()` may be given.
#![no_main]

use slog2_fuzz::{exercise, file_of, resources, writer};
use slog2_tools::ops::{LaneOptions, lanes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(reader) = slog2_tools::open(file_of(bytes).path(), &resources()) {
        exercise(&reader);
        let mut options = LaneOptions::default();
        options.states = true;
        let _ = lanes(&reader, writer().0, &options);
    }
});

//! Anyone's table of intervals.
#![no_main]

use slog2_fuzz::{file_of, writer};
use slog2_tools::unstable::{TableOptions, convert_table};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = convert_table(file_of(bytes).path(), writer().0, &TableOptions::default());
});

//! Anyone's table of intervals.
#![no_main]

use slog2_fuzz::{file_of, write};
use slog2_tools::fuzzing::convert_table;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    write(|writer| convert_table(file_of(bytes).path(), writer));
});

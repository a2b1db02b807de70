//! What the analyses read beside a trace: profiles, meshes, rules and problem lists.
#![no_main]

use slog2_fuzz::{file_of, resources};
use slog2_tools::fuzzing::{read_mesh, read_problems, read_profile, read_rules};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = file_of(bytes);
    let _ = read_profile(file.path(), &resources());
    let _ = read_mesh(file.path());
    let _ = read_problems(file.path());
    if bytes.starts_with(b"[") || bytes.starts_with(b"#") {
        let _ = read_rules(file.path());
    }
});

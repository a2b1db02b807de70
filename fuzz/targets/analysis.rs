//! What the analyses read beside a trace: profiles, meshes, rules and problem lists.
#![no_main]

use slog2_fuzz::{file_of, resources};
use slog2_tools::ConvertOptions;
use slog2_tools::unstable::diagnose::Rules;
use slog2_tools::unstable::parsers::{
    MeshOptions, Opened, open_any, read_mesh, read_problems, read_profile,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = file_of(bytes);
    if let Ok(Opened::Profile(source)) =
        open_any(file.path(), &resources(), &ConvertOptions::default())
    {
        let _ = read_profile(&source, &resources());
    }
    let _ = read_mesh(&MeshOptions { files: vec![file.path().into()], ..MeshOptions::default() });
    let _ = read_problems(file.path());
    if bytes.starts_with(b"[") || bytes.starts_with(b"#") {
        let _ = Rules::load(&[file.path().into()]);
    }
});

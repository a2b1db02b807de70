//! A trace that is a folder (OTF2, HPCToolkit), with one of its files replaced.
//!
//! An input is a line with the file's path among the fixtures, and then the file's new bytes.
#![no_main]

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libfuzzer_sys::Corpus;
use slog2_fuzz::{assert_sound, first_line, fixture, resources};
use tempfile::TempDir;

static COPY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// The sound bytes of each file in the fixtures' folders, which are copied to `COPY`.
static FILES: LazyLock<HashMap<PathBuf, Vec<u8>>> = LazyLock::new(|| {
    let mut files = HashMap::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        fs::create_dir_all(COPY.path().join(&folder)).unwrap();
        for entry in fs::read_dir(fixture("").join(&folder)).unwrap().map(Result::unwrap) {
            let path = folder.join(entry.file_name());
            if entry.path().is_dir() {
                folders.push(path);
            } else if folder != Path::new("") {
                let bytes = fs::read(entry.path()).unwrap();
                fs::write(COPY.path().join(&path), &bytes).unwrap();
                files.insert(path, bytes);
            }
        }
    }
    files
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| -> Corpus {
    let Some((name, bytes)) = first_line(input) else { return Corpus::Reject };
    let Some((path, sound)) = FILES.get_key_value(Path::new(name)) else { return Corpus::Reject };
    let file = COPY.path().join(path);
    let trace = COPY.path().join(path.iter().next().unwrap());
    fs::write(&file, bytes).unwrap();
    match slog2_tools::open(trace, &resources()) {
        Ok(reader) => assert_sound(&reader),
        Err(error) => assert!(bytes != sound, "a fixture is refused: {error}"),
    }
    fs::write(&file, sound).unwrap();
    Corpus::Keep
});

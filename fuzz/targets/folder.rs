//! A trace that is a folder (OTF2, HPCToolkit), with one of its files changed.
//!
//! `FUZZ_FOLDER` names the sound folder. An input is a file's number, then edits of three bytes:
//! an offset and a new byte.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use slog2_fuzz::{fixture, resources};

/// Each file's path within the folder, and its bytes.
static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    let root = env::var_os("FUZZ_FOLDER").map_or(fixture("eztrace-ring"), PathBuf::from);
    let (mut files, mut paths) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                files.push((path.strip_prefix(&root).unwrap().into(), fs::read(path).unwrap()))
            }
        }
    }
    files.sort();
    files
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&which, edits)) = bytes.split_first() else { return };
    let folder = tempfile::tempdir().unwrap();
    for (number, (path, sound)) in FILES.iter().enumerate() {
        let mut content = sound.clone();
        for edit in edits.chunks_exact(3).filter(|_| number == usize::from(which) % FILES.len()) {
            content[usize::from(u16::from_le_bytes([edit[0], edit[1]])) % sound.len()] = edit[2];
        }
        fs::create_dir_all(folder.path().join(path.parent().unwrap_or(Path::new("")))).unwrap();
        fs::write(folder.path().join(path), content).unwrap();
    }
    let _ = slog2_tools::open(folder.path(), &resources());
});

//! Which files the process has read, and whether a file is still what it was.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;

use super::system::lock;

/// A file, by whatever name it is reached: its device and its inode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self(file.dev(), file.ino())
    }

    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }
}

/// What changes when a file is written to or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version {
    id: FileId,
    size: u64,
    modified: (i64, i64),
}

impl Version {
    pub fn of(file: &Metadata) -> Self {
        Self { id: FileId::of(file), size: file.len(), modified: (file.mtime(), file.mtime_nsec()) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }
}

/// An input may be a folder, a list of paths or a file that names others. So only the opening of
/// a file tells for certain that it is one.
static INPUTS: Mutex<BTreeSet<FileId>> = Mutex::new(BTreeSet::new());

/// Opens a file of the user's for reading. Every input goes through here or [`note_input`], so that
/// no output destroys it.
pub fn open_input(path: impl AsRef<Path>) -> io::Result<File> {
    let file = File::open(path)?;
    note_input(FileId::of(&file.metadata()?));
    Ok(file)
}

pub fn note_input(id: FileId) {
    lock(&INPUTS).insert(id);
}

pub fn is_input(id: FileId) -> bool {
    lock(&INPUTS).contains(&id)
}

//! Noticing that an input has been written again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::trace::files::Version;
use crate::trace::system::lock;

/// An input as it was at one time.
#[derive(Debug, Clone)]
pub struct Watched {
    pub path: PathBuf,
    versions: Vec<Version>,
}

/// That of a file, or those of the entries of a folder. A pipe has none.
fn versions(path: &Path) -> Vec<Version> {
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let own = (path != "-" && path.is_file()).then(|| path.to_owned());
    entries.chain(own).filter_map(|path| Version::at(&path)).collect()
}

impl Watched {
    /// Call it before the input is read.
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), versions: versions(path) }
    }

    /// An input that is gone has not changed: what was read of it is still all there is.
    pub fn has_changed(&self) -> bool {
        let now = versions(&self.path);
        !now.is_empty() && now != self.versions
    }
}

/// The inputs of a site. Its clones share them.
#[derive(Debug, Clone, Default)]
pub struct Watch(Arc<Mutex<Vec<Watched>>>);

impl Watch {
    pub fn add(&self, input: Watched) {
        lock(&self.0).push(input);
    }

    pub fn has_changed(&self) -> bool {
        lock(&self.0).iter().any(Watched::has_changed)
    }
}

//! Noticing that an input has been written again.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::base::files::Version;
use crate::base::system::lock;

/// An input as it was at one time.
#[derive(Debug, Clone)]
pub struct Watched {
    pub path: PathBuf,
    versions: Vec<(Version, [i64; 2])>,
}

/// An OTF2 archive has its events in a folder within its folder.
const MAX_DEPTH: usize = 2;

/// That of a file, or those of the files in a folder. A pipe has none. Each comes with the time of
/// its inode's last change, which gives away a copy that was made to look old.
fn versions(path: &Path, depth: usize) -> Vec<(Version, [i64; 2])> {
    match path.metadata().ok().filter(|_| path != "-") {
        Some(file) if file.is_file() => {
            vec![(Version::of(&file), [file.ctime(), file.ctime_nsec()])]
        }
        Some(_) if depth < MAX_DEPTH => {
            let entries = path.read_dir().into_iter().flatten().flatten();
            entries.flat_map(|entry| versions(&entry.path(), depth + 1)).collect()
        }
        _ => Vec::new(),
    }
}

impl Watched {
    /// Call it before the input is read.
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), versions: versions(path, 0) }
    }

    /// An input that is gone has not changed: what was read of it is still all there is.
    pub fn has_changed(&self) -> bool {
        let now = versions(&self.path, 0);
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

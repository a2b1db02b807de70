//! The threads, memory and scratch space that an operation may use.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use super::error::{InFile, Result};
use super::pool::Pool;
pub use super::progress::Progress;

pub const DEFAULT_MEMORY: usize = 512 << 20;

/// Limits for one run. They never change the bytes of the result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Resources {
    /// With 1, all work stays on the calling thread. The default is the cores this process may use.
    pub threads: usize,
    /// Bytes to hold before spilling to `tmpdir`. The default is 512 MiB.
    pub memory: usize,
    /// The folder for temporary files, which have no name there. The default is `$TMPDIR`.
    pub tmpdir: PathBuf,
    /// The user gave `--memory`, so it also limits what cannot spill: analyses and tables.
    pub(crate) is_memory_chosen: bool,
    /// A temporary conversion gets previews, as only a tool that shows the tree needs.
    pub(crate) converts_with_previews: bool,
    /// All of `--memory`, where `memory` is only a [part](Self::part) of it.
    pub(crate) undivided: Option<usize>,
    pub(crate) progress: Arc<Progress>,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory: DEFAULT_MEMORY,
            tmpdir: std::env::temp_dir(),
            is_memory_chosen: false,
            converts_with_previews: false,
            undivided: None,
            progress: Arc::default(),
        }
    }
}

impl Resources {
    pub(crate) fn pool(&self) -> Pool {
        Pool::new(self.threads)
    }

    /// How errors name a temporary file.
    pub(crate) fn temp_name(&self) -> String {
        format!("temporary file in {} (--tmpdir)", self.tmpdir.display())
    }

    pub(crate) fn temp_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.tmpdir).in_file(&self.temp_name())
    }
}

/// The tools' folder in the user's cache. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|p| p.has_root());
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?;
    Some(cache.join("slog2-tools"))
}

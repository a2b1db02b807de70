//! The threads, memory and scratch space that an operation may use.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use super::error::{InFile, Result};
pub use super::progress::Progress;
use super::system::address_space;
use super::units::show_size;

/// A `--memory` below this is meant to make other work spill, and ordinary analyses still fit.
pub const MIN_LIMIT: usize = 16 << 20;
/// The limit where the user gave no `--memory`: a Cube profile of a large run is this big.
const DEFAULT_LIMIT: usize = 2 << 30;
/// No tool can work without a trace's tables. This holds those of the most names or lines that an import takes.
const MIN_TABLE_LIMIT: usize = 256 << 20;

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
    pub(crate) progress: Arc<Progress>,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory: 512 << 20,
            tmpdir: std::env::temp_dir(),
            is_memory_chosen: false,
            progress: Arc::default(),
        }
    }
}

impl Resources {
    /// The most bytes of an analysis that cannot spill.
    pub(crate) fn limit(&self) -> usize {
        let limit = match self.is_memory_chosen {
            true => self.memory,
            // The other half is for the program, its threads and the trace's tables.
            false => DEFAULT_LIMIT.max(self.memory).min(address_space() / 2),
        };
        limit.max(MIN_LIMIT)
    }

    /// Refuses a table that takes about `bytes`, if that is past the limit. `what` names its entries.
    #[inline]
    pub(crate) fn check_table(
        &self,
        bytes: usize,
        what: impl FnOnce() -> String,
    ) -> Result<(), String> {
        if bytes <= MIN_TABLE_LIMIT || bytes <= self.limit() {
            return Ok(());
        }
        let limit = show_size(self.limit().max(MIN_TABLE_LIMIT) as u64);
        Err(format!(
            "{} take more than {limit} of memory: raise --memory, or take a part of the trace",
            what()
        ))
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

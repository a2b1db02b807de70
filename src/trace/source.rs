//! Input bytes that can be read at any offset, from any thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::error::{InFile, Result};
use super::resources::Resources;

/// A stretch of a seekable file, with the name that messages give it.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    file: Arc<File>,
    base: u64,
    len: u64,
}

impl Source {
    /// All of `file`.
    pub fn new(name: &str, file: File) -> Result<Self> {
        let len = file.metadata().in_file(name)?.len();
        let (name, file, base) = (name.to_owned(), Arc::new(file), 0);
        Ok(Self { name, file, base, len })
    }

    /// A temporary copy of `stream`.
    pub fn spool(name: &str, stream: &mut impl Read, resources: &Resources) -> Result<Self> {
        let mut file = resources.temp_file()?;
        let both = format!("{name}, while copying it to a {}", resources.temp_name());
        io::copy(stream, &mut file).in_file(&both)?;
        Self::new(name, file)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Fills `buffer` from offset `at`.
    pub fn read_at(&self, at: u64, buffer: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(buffer, self.base + at).in_file(&self.name)
    }

    /// Up to `most` bytes from offset `at`.
    pub fn bytes(&self, at: u64, most: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.saturating_sub(at).min(most as u64) as usize];
        self.read_at(at, &mut bytes)?;
        Ok(bytes)
    }

    /// The bytes from the start, as a stream.
    pub fn stream(&self) -> Result<io::Take<&File>> {
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(self.base)).in_file(&self.name)?;
        Ok(file.take(self.len))
    }

    /// Copies the bytes to the end of `shelf` and lets go of their own file, so that any number of
    /// sources can stay open on one descriptor.
    pub fn shelve(&mut self, shelf: &Arc<File>, resources: &Resources) -> Result<()> {
        let name = resources.temp_name();
        let base = (&**shelf).seek(SeekFrom::End(0)).in_file(&name)?;
        io::copy(&mut self.stream()?, &mut &**shelf).in_file(&name)?;
        (self.file, self.base) = (shelf.clone(), base);
        Ok(())
    }
}

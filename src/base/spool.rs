//! Bytes that are put aside and read back, in memory while they are few.

use std::io::{Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::budget::Share;
use super::error::{InFile, Result};
use super::resources::Resources;

pub struct Spool {
    /// Made at the first write.
    file: Option<SpooledTempFile>,
    pending: Vec<u8>,
    len: usize,
    share: Share,
}

impl Default for Spool {
    fn default() -> Self {
        Self::new(Share::Level)
    }
}

impl Spool {
    /// Writes are gathered up to this size, and reads give this much at a time.
    pub const CHUNK: usize = 72 << 10;

    pub fn new(share: Share) -> Self {
        Self { file: None, pending: Vec::new(), len: 0, share }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8], resources: &Resources) -> Result<()> {
        self.len += bytes.len();
        if self.pending.len() + bytes.len() <= Self::CHUNK {
            self.pending.extend_from_slice(bytes);
            return Ok(());
        }
        let file = self.file.get_or_insert_with(|| {
            SpooledTempFile::new_in(resources.share(self.share), &resources.tmpdir)
        });
        file.write_all(&self.pending)
            .and_then(|()| file.write_all(bytes))
            .in_file(&resources.temp_name())?;
        self.pending.clear();
        Ok(())
    }

    /// Hands on everything and leaves the spool empty.
    pub fn drain(
        &mut self,
        resources: &Resources,
        take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.read(resources, take)?;
        self.file = None;
        self.pending.clear();
        self.len = 0;
        Ok(())
    }

    /// Hands on everything. Records of one size stay whole if that size divides [`Spool::CHUNK`].
    pub fn read(
        &mut self,
        resources: &Resources,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if let Some(file) = &mut self.file {
            let (name, mut chunk) = (resources.temp_name(), vec![0; Self::CHUNK]);
            file.rewind().in_file(&name)?;
            let stored = self.len - self.pending.len();
            for at in (0..stored).step_by(Self::CHUNK) {
                let part = &mut chunk[..Self::CHUNK.min(stored - at)];
                file.read_exact(part).in_file(&name)?;
                take(part)?;
            }
        }
        take(&self.pending)
    }
}
